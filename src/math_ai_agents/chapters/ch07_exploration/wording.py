"""Chapter 7's sentences and panels."""

from collections.abc import Mapping

import numpy as np

from math_ai_agents.chapters.ch07_exploration.experiment import Ledger
from math_ai_agents.experiments.bands import mean_band, spread_band
from math_ai_agents.interval import numeral
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats

Ledgers = Mapping[str, Ledger]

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


def ranked(ledgers: Ledgers) -> list[str]:
    """The methods, from the least mean regret to the most."""
    return sorted(ledgers, key=lambda name: ledgers[name].regret[:, -1].mean())


def verdict(ledgers: Ledgers, unit: str) -> str:
    """Which method paid least, if the runs can tell."""
    best, *others = ranked(ledgers)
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


def on_luck(ledgers: Ledgers) -> str:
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


def on_the_rates(ledgers: Ledgers, constant: float, dithering: float) -> list[str]:
    """The two exact rates: what ε-greedy must pay, and what any sound rule must in the end."""
    steps = int(ledgers["ucb"].marks[-1])
    floor = constant * np.log(steps)
    below = [NAMES[name] for name in ranked(ledgers) if ledgers[name].regret[:, -1].mean() < floor]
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


def on_the_testbed(ledgers: Ledgers) -> str:
    """What the best arm was worth, against what the methods were earning at the end."""
    any_ledger = ledgers["ucb"]
    best = (any_ledger.reward + any_ledger.regret)[:, -1].mean() / any_ledger.marks[-1]
    late = ", ".join(
        f"{NAMES[n]} {each.late(each.reward).mean():.2f}" for n, each in ledgers.items()
    )
    return f"The best arm averages {best:.2f} in these runs. Late pulls earn: {late}."


def on_totals(ledgers: Ledgers, most: float, endless: bool) -> str:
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
    if ledgers[ranked(ledgers)[0]].reward[:, -1].mean() < richest - 1e-9 * abs(richest):
        known += (
            " These rank differently: regret judges each episode, and totals favour quick ones."
        )
    return f"Mean total rewards: {', '.join(totals)}.{known}"


def panels(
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
