"""What does finding out cost?

Rules for exploring are run on arms, or in a world with states, and each choice is charged its
exact gap to the best one. On arms the regret is set beside the Lai–Robbins rate.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch07_exploration.experiment import (
    Arms,
    ExplorationInputs,
    Ledgers,
    against_totals,
    bandit_runs,
    best_totals,
    check_world_work,
    step_marks,
    world_runs,
)
from math_ai_agents.errors import check_limit
from math_ai_agents.experiments.bands import mean_band, spread_band
from math_ai_agents.experiments.limits import check_reward_scale
from math_ai_agents.interval import AtLeast, AtMost, numeral
from math_ai_agents.methods.bandits import (
    EPSILON_GREEDY,
    THOMPSON,
    UCB,
    arm_gaps,
    divergences,
    lai_robbins,
)
from math_ai_agents.methods.optimism import value_ceiling
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate
from math_ai_agents.reports.findings import Chapter, Findings, Gaps, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted
from math_ai_agents.solver import solve
from math_ai_agents.values import Floats
from math_ai_agents.worlds.world import World

MAX_ARM_WORK = 3e9  # runs × steps × arms
NO_INTERVAL = (
    "An interval needs runs that differ, and `at_most` needs a limit on one run's regret, which "
    "the testbed and an endless world lack."
)
NAMES = {
    "greedy": "greedy",
    "epsilon-greedy": "ε-greedy",
    "ucb": "UCB",
    "thompson": "Thompson sampling",
    "optimistic-start": "the optimistic start",
    "r-max": "R-max",
}
COLOURS = {"greedy": 6, "epsilon-greedy": 1, "ucb": 0, "optimistic-start": 0}  # the rest are 2
ENDLESS_REGRET = "No episode ends, so regret is `best_total_reward` less the rewards, undiscounted."
EPISODE_REGRET = (
    "Regret charges each step its gap V*(s) − Q*(s, a). Total rewards are undiscounted."
)
LIMITATIONS = (
    "The ranking holds for these settings and this length of run. Either can reverse it.",
    "`lower` and `upper` are Student's approximate 95% interval for the mean regret. `at_most` is "
    "a 95% bound that also allows for a costly run too rare to have been seen. "
    "`unlucky_regret` is the 95th percentile of runs; the `late` columns cover the last tenth.",
)


def _ranked(ledgers: Ledgers) -> list[str]:
    """The methods, from the least mean regret to the most."""
    return sorted(ledgers, key=lambda name: ledgers[name].regret[:, -1].mean())


def _verdict(ledgers: Ledgers, unit: str) -> str:
    """Which method paid least, if the runs can tell."""
    best, *others = _ranked(ledgers)
    final = {name: ledger.regret[:, -1] for name, ledger in ledgers.items()}
    steps = ledgers[best].marks[-1]
    opening = f"In {counted(steps, unit.removesuffix('s'))}"
    if not any(regrets.any() for regrets in final.values()):
        return f"{opening} no method did worse than an optimal policy, so none has any regret."
    rest = ", ".join(f"{NAMES[name]} {numeral(final[name].mean())}" for name in others)
    text = (
        f"{opening}, {NAMES[best]} has the least mean regret: {numeral(final[best].mean())}, "
        f"against {rest}."
    )
    if len(final[best]) == 1:
        return f"{text} That is one run, which cannot rank them."
    close = [NAMES[name] for name in others if mean_band(final[name] - final[best]).lower <= 0]
    if close:
        return f"{text} These {len(final[best]):,} runs cannot tell it from {' or '.join(close)}."
    if final[others[0]].mean() < (bound := ledgers[best].regret_bound()) < np.inf:
        text += (
            " A costly run too rare to appear here could change that: the guaranteed bound on its "
            f"mean is {bound:.3g}."
        )
    elif len(final[best]) < 30:
        text += " So few runs can miss a rare, costly one."
    return text


def _on_luck(ledgers: Ledgers) -> str:
    """The method whose mean hides the widest split between its runs, if any does."""
    stuck = {name: np.mean(each.late(each.best_choices) < 0.1) for name, each in ledgers.items()}
    fine = {name: np.mean(each.late(each.best_choices) > 0.8) for name, each in ledgers.items()}
    name = max(ledgers, key=lambda name: min(stuck[name], fine[name]))
    if min(stuck[name], fine[name]) < 0.05:
        return ""
    return (
        f"For {NAMES[name]}, luck decides: {fine[name]:.0%} of runs settle on best choices, and "
        f"{stuck[name]:.0%} on worse ones."
    )


def _on_the_rates(ledgers: Ledgers, constant: float, dithering: float) -> list[str]:
    """The two exact rates: what ε-greedy must pay, and what any sound rule must in the end."""
    steps = int(ledgers["ucb"].marks[-1])
    floor = constant * np.log(steps)
    below = [NAMES[name] for name in _ranked(ledgers) if ledgers[name].regret[:, -1].mean() < floor]
    rate = (
        f"In the long run, a rule that learns every bandit pays at least {numeral(constant)} × "
        f"ln T on these arms (Lai and Robbins). At this T that would be {numeral(floor)}."
    )
    if below:
        rate += f" It is no bound yet: the mean regret is below it for {', '.join(below)}."
    return [
        f"ε-greedy's random pulls alone cost {numeral(dithering)} a pull on average, for ever: "
        f"{numeral(dithering * steps)} so far." * bool(dithering),
        rate if constant else "The Lai–Robbins constant is 0: regret need not grow like ln T here.",
    ]


def _on_the_testbed(ledgers: Ledgers) -> str:
    """What the best arm was worth, against what the methods were earning at the end."""
    any_ledger = ledgers["ucb"]
    best = (any_ledger.reward + any_ledger.regret)[:, -1].mean() / any_ledger.marks[-1]
    late = ", ".join(
        f"{NAMES[n]} {each.late(each.reward).mean():.2f}" for n, each in ledgers.items()
    )
    return f"The best arm averages {best:.2f} in these runs. Late pulls earn: {late}."


def _on_totals(ledgers: Ledgers, most: float, endless: bool) -> str:
    """The rewards collected, against the most that knowing the world would give."""
    totals = (
        f"{NAMES[name]} {numeral(each.reward[:, -1].mean())}" for name, each in ledgers.items()
    )
    known = f" An agent that knew the world could expect {numeral(most)}."
    if not endless:
        known += (
            " Episodes end here, so regret is not that shortfall: it adds up each choice's gap."
        )
    richest = max(each.reward[:, -1].mean() for each in ledgers.values())
    if ledgers[_ranked(ledgers)[0]].reward[:, -1].mean() < richest - 1e-9 * abs(richest):
        known += (
            " These rank differently: regret judges each episode, and totals favour quick ones."
        )
    return f"Mean total rewards: {', '.join(totals)}.{known}"


def _panels(
    ledgers: Ledgers, unit: str, constant: float | None, best_rate: float | None = None
) -> list[Panel]:
    """Regret, its spread, and what each stretch of steps chose and earned."""
    marks = next(iter(ledgers.values())).marks
    time, lengths = marks[1:], np.diff(marks)
    regrets, shares, rewards, spreads = [], [], [], []

    def curve(name: str, samples: Floats) -> Series:
        label = NAMES[name].removeprefix("the ")
        return estimate(label, time, mean_band(samples), colour=COLOURS.get(name, 2))

    for place, (name, each) in enumerate(ledgers.items()):
        regrets.append(curve(name, each.regret[:, 1:]))
        shares.append(curve(name, 100 * np.diff(each.best_choices) / lengths))
        rewards.append(curve(name, np.diff(each.reward) / lengths))
        spread = spread_band(each.regret[:, -1:])
        spreads.append(estimate("", [place], spread, mark="points", colour=COLOURS.get(name, 2)))
    names = [series.label.removesuffix(" sampling") for series in regrets]
    if constant:
        regrets.append(Series("C ln T", time, constant * np.log(time), "reference", colour=-1))
    most = [] if best_rate is None else [Rule("best average", best_rate, kind="exact")]
    regret = "regret (reward units)"
    return [
        Plot("Mean regret so far", unit, regret, regrets),
        Plot("One run's final regret: median and range", "method", regret, spreads, x_names=names),
        Plot("How often the choice is a best one", unit, f"share of {unit} (%)", shares),
        Plot("What each step earns", unit, "mean reward (reward units)", rewards, most),
    ]


def _quantities(ledgers: Ledgers) -> dict[str, Any]:
    rows, regrets = [], {}
    for name, ledger in ledgers.items():
        regret = mean_band(ledger.regret[:, -1])
        varies, least = np.ptp(ledger.regret[:, -1]) > 0, min(ledger.regret[:, -1].min(), 0)
        regrets[name.replace("-", "_")] = regret.centre
        rows.append(
            {
                "method": name,
                "regret": regret.centre,
                "lower": AtLeast(max(regret.lower, least)) if varies else None,
                "upper": AtMost(regret.upper) if varies else None,
                "at_most": ledger.regret_bound(),
                "unlucky_regret": np.quantile(ledger.regret[:, -1], 0.95),
                "total_reward": ledger.reward[:, -1].mean(),
                "late_reward": ledger.late(ledger.reward).mean(),
                "late_best_share": ledger.late(ledger.best_choices).mean(),
            }
        )
    best = _ranked(ledgers)[0]
    return {
        "methods": Gaps(rows, NO_INTERVAL),
        "best_method": best if any(regrets.values()) else Unknown("No method has any regret."),
        "least_regret": ledgers[best].regret[:, -1].mean(),
        "regret": regrets,
    }


def _on_arms(inputs: ExplorationInputs, arms: Arms) -> Findings:
    work = inputs.runs * inputs.steps * max(len(arms.names), 3)
    check_limit("runs × steps × arms", work, MAX_ARM_WORK, "Ask for fewer runs or steps.")
    noise = inputs.noise or float(arms.means is None)
    c = (2 * noise or 1.0) if inputs.ucb_c is None else inputs.ucb_c
    rules = {
        "greedy": (EPSILON_GREEDY, 0.0),
        "epsilon-greedy": (EPSILON_GREEDY, inputs.epsilon),
        "ucb": (UCB, c),
        "thompson": (THOMPSON, 0.0),
    }
    ledgers = bandit_runs(arms.means, noise, rules, inputs.steps, inputs.runs, inputs.seed)
    quantities, tables, constant = _quantities(ledgers), [Table(["methods"], 4)], None
    if arms.means is None:
        no_rate = Unknown(
            "The testbed's arms change with each run, and the rate's mean is infinite."
        )
        quantities |= dict.fromkeys(("lai_robbins_constant", "lai_robbins_regret"), no_rate)
        theory = [_on_the_testbed(ledgers)]
    else:
        gaps, constant = arm_gaps(arms.means), lai_robbins(arms.means, noise)
        quantities |= {
            "lai_robbins_constant": constant,
            "lai_robbins_regret": constant * np.log(inputs.steps),
            "dithering_regret": inputs.epsilon * gaps.mean() * inputs.steps,
            "arms": arms.names,
            "means": arms.means,
            "gaps": gaps,
            "divergences": Gaps(
                divergences(arms.means, noise), "It is infinite: one pull can rule the arm out."
            ),
        }
        tables.append(Table(["arms", "means", "gaps", "divergences"], 4))
        theory = _on_the_rates(ledgers, constant, inputs.epsilon * gaps.mean())
    paying = f"Gaussian with a standard deviation of {noise:g}" if noise else "1 or 0"
    return Findings(
        quantities=quantities,
        interpretation=[_verdict(ledgers, "pulls"), _on_luck(ledgers), *theory],
        assumptions=[
            f"Rewards are independent and {paying}, and the arms' means never change.",
            "Regret charges each pull its arm's gap to the best mean, and the reward columns book "
            "it at its arm's mean. The rules see only sampled rewards.",
            f"Averages start at 0 and ties are broken at random. ε is {inputs.epsilon:g} and UCB's "
            f"c is {c:g}. Thompson sampling knows the kind of reward, and has a flat prior.",
        ],
        limitations=[
            "The Lai–Robbins rate describes the limit of long runs. It is not a bound at any "
            "finite number of pulls.",
            *LIMITATIONS,
        ],
        panels=_panels(ledgers, "pulls", constant),
        tables=tables,
    )


def _in_a_world(inputs: ExplorationInputs, world: World) -> Findings:
    check_reward_scale(world)
    check_world_work(inputs, world)
    solution, steps = solve(world, inputs.discount).sharpened, inputs.steps
    ceiling = inputs.optimistic_value
    if ceiling is None:
        ceiling = value_ceiling(world.reward, world.terminated, inputs.discount)
    ledgers, trying = world_runs(inputs, solution, ceiling)
    most, endless = best_totals(world, step_marks(steps)), not world.terminated.any()
    if endless:
        ledgers = {name: against_totals(ledger, most) for name, ledger in ledgers.items()}
    top = solution.values[~world.terminal].max()
    return Findings(
        quantities=_quantities(ledgers)
        | {
            "best_total_reward": most[-1],
            "optimistic_value": ceiling,
            "optimal_start_value": solution.start_value,
        },
        interpretation=[
            _verdict(ledgers, "steps"),
            _on_totals(ledgers, most[-1], endless),
            _on_luck(ledgers),
            f"R-max had not finished looking: {trying.mean():.0%} of its last tenth of steps went "
            f"on an action's first {inputs.tries:,} tries. Its cost comes first and its gain later."
            * bool(trying.mean() > 0.05),
            f"The value {ceiling:,.6g} is not optimistic here: a state is really worth {top:,.6g}."
            * bool(ceiling < top - 1e-6 * abs(top)),
        ],
        assumptions=[
            "A run is one unbroken life: an episode that ends is followed by a new one, and none "
            "is cut short.",
            f"{ENDLESS_REGRET if endless else EPISODE_REGRET} Each step is booked "
            "at its mean reward. The learners, and what counts as a best choice, use γ = "
            f"{inputs.discount:g}.",
            f"ε-greedy is Q-learning from 0, with ε = {inputs.epsilon:g} and α = {inputs.alpha:g}. "
            f"The optimistic start is Q-learning from {ceiling:,.6g} with ε = 0. R-max keeps that "
            f"value for an action's first {inputs.tries:,} tries, and then plans with its counts.",
            *world.notes,
        ],
        limitations=[
            "The learners seek discounted return, which need not be the most reward for each step.",
            *LIMITATIONS,
        ],
        panels=_panels(ledgers, "steps", None, most[-1] / steps),
        tables=[Table(["methods"], 4)],
    )


def evaluate(inputs: ExplorationInputs) -> Findings:
    if inputs.arms is not None:
        return _on_arms(inputs, inputs.arms)
    assert inputs.world is not None
    return _in_a_world(inputs, inputs.world)


EXAMPLE = {"arms": [0.9, 0.8, 0.5], "steps": 10_000, "epsilon": 0.1, "runs": 200, "seed": 0}

CHAPTER = Chapter(
    title="Exploration and its regret",
    inputs=ExplorationInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"arms": [0.9, 0.895, 0.5]},
        "transfer": {
            "world": "riverswim",
            "discount": 0.95,
            "steps": 5_000,
            "runs": 200,
            "seed": 0,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Compares ε-greedy, UCB and Thompson sampling on Bernoulli or Gaussian arms, or "
            "ε-greedy with optimism in a finite world, by regret over many runs. Use when asked "
            "what exploring costs, which bandit rule to use, or why a learner never finds a reward."
        ),
        use_when=[
            "The user is choosing among options by trial, and can guess their mean rewards.",
            "A learner settles for a small reward, and the user suspects its exploration.",
        ],
        reporting=[
            "Give each method's `regret` with `lower` and `upper`, and `unlucky_regret` for the "
            "worst run in twenty. `at_most` is the guaranteed bound. Name a winner only if the "
            "interpretation does.",
            "`lai_robbins_regret` is a long-run rate. Never call it a bound at this many steps.",
            "The arms are the user's supposition. This does not analyse a finished experiment.",
        ],
    ),
    headline="least_regret",
    playground={"steps": 2_000, "runs": 100, "ucb_c": 1.0},
)
