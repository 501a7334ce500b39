"""What if the state is hidden?

A Bayes filter turns a history into a belief, and alpha vectors give the optimal value of every
belief. That value is set beside those of seeing everything, seeing nothing and remembering nothing.
"""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch11_belief_states.experiment import BeliefInputs, Study
from math_ai_agents.errors import listed, shown
from math_ai_agents.experiments.runs import interruptibly
from math_ai_agents.interval import AtMost, numeral
from math_ai_agents.methods.memoryless import MemorylessProblem
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate, largest, thinned
from math_ai_agents.reports.findings import Chapter, Findings, Skill, Table, Unknown
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats

VALUE = "value (reward units)"
MOST_LINES = 6
TOO_MUCH = Unknown("Working this out would pass the limit on work.")


def _rule_rows(problem: MemorylessProblem, rule: Floats) -> dict[str, Any]:
    """A memoryless rule by name: for each observation, an action or the chances of several."""
    world, named = problem.world, {}
    for row in np.flatnonzero(problem.value_and_slope(rule)[1].any(axis=1)):  # those that matter
        chances = {str(a): p for a, p in zip(world.actions, rule[row], strict=True) if p > 1e-9}
        seen = str([*world.observations, "(first step)"][row])
        named[seen] = chances if len(chances) > 1 else world.actions[int(rule[row].argmax())]
    return named


def _verdict(study: Study) -> str:
    """What to do now, and what that is worth."""
    best = study.best_actions
    choice = f"the best action is {shown(best[0])}"
    if len(best) > 1:
        choice = f"the actions {listed(best)} tie for best, as far as the error bound can tell"
    return (
        f"With {counted(study.horizon, 'step')} to go, {choice}. The belief is worth "
        f"{study.value:.6g}, to within {numeral(AtMost(study.error_bound), digits=2)}. It takes "
        f"{counted(len(study.stages[-1].vectors), 'alpha vector')} to value every belief."
    )


def _on_the_history(study: Study) -> str:
    """Where the filter has arrived, and its biggest surprise."""
    if not (chances := study.chances):
        return ""
    state, step = int(study.belief.argmax()), int(np.argmin(chances))
    return (
        f"After {counted(len(chances), 'observation')}, no state is likelier than "
        f"{shown(study.world.states[state])}, at {study.belief[state]:.4g}. The least expected "
        f"observation was number {step + 1:,}, with a chance of {chances[step]:.2g}."
    )


def _on_information(study: Study) -> str:
    """What the observations add to nothing, and what perfect ones would add to them."""
    more, blind = study.gap(study.seen[-1], study.value), study.blind_value
    text = "Seeing the state itself would add nothing."
    if more:
        text = f"Seeing the state itself would add {more:.4g}, and no sensor can be worth more."
    if study.error_bound > 1e-3 * np.abs(study.world.reward).max():
        text += f" Each difference here may be off by up to {study.error_bound:.2g}."
    if blind is None:
        return text
    gain = study.gap(study.value, blind)
    worth = f"{gain:.4g}: without them the best is {blind:.4g}" if gain else "nothing here"
    return f"The coming observations are worth {worth}. {text}"


def _on_memory(study: Study) -> str:
    """What is lost by reacting to the latest observation alone."""
    if study.memoryless is None:
        return ""
    value, plain = study.memoryless[0], study.deterministic
    loss = study.gap(study.value, value)
    if not loss:
        return "A rule that reacts only to the latest observation does as well: it needs no memory."
    text = (
        f"The best rule found that reacts only to the latest observation earns {value:.4g}, and so "
        f"loses {loss:.4g}."
    )
    if plain is not None and value > plain:
        text += f" It acts at random: no deterministic rule earns more than {plain:.4g}."
    return text


def _value_panel(study: Study) -> Plot:
    """The value as one state's chance goes from 0 to 1, the others keeping their proportions."""
    world, belief, plans = study.world, study.belief, study.stages[-1]
    state = 0 if len(belief) == 2 else int(belief.argmax())
    certain = np.eye(len(belief))[state]
    others = belief * (1 - certain) if belief[state] < 1 - 1e-12 else 1 - certain
    others = others / others.sum() if others.any() else certain
    chance = np.linspace(0, 1, 201)
    worth = np.outer(1 - chance, plans.vectors @ others) + np.outer(chance, plans.vectors @ certain)
    top, action = worth.max(axis=1), plans.first_action[worth.argmax(axis=1)]
    series: list[Series] = []
    for each in np.unique(action):
        own = action == each
        own[1:] |= own[:-1].copy()  # one point further, so that the pieces meet
        label = str(world.actions[each]) if len(series) < 2 * MOST_LINES else ""
        series.append(Series(label, chance, np.where(own, top, np.nan), "exact", colour=int(each)))
    now = [Rule("the belief now", belief[state], "x")]
    axis = f"chance of {shown(world.states[state])}"
    return Plot("The value of a belief, by best action", axis, VALUE, series, now)


def _horizon_panel(study: Study) -> Plot:
    series = []
    curves = {"seeing the state": study.seen, "on beliefs": study.values, "blind": study.blind}
    for (label, curve), colour in zip(curves.items(), (4, 0, 6), strict=True):
        kept = thinned(len(curve), 100)
        series.append(Series(label, kept + 1, curve[kept], "exact", colour=colour))
    last = [study.horizon]
    if found := study.memoryless:
        series.append(Series("memoryless", last, [found[0]], "exact", "points", colour=3))
    if study.played is not None:
        series.append(estimate("played", last, study.played, mark="points", colour=0))
    return Plot("What seeing is worth", "steps to go", VALUE, series)


def _panels(study: Study) -> list[Panel]:
    """The value function, the ladder of values, the vectors kept, and the filter or the choice."""
    world, beliefs, kept = study.world, study.beliefs, thinned(len(study.values), 100)
    counts = [len(study.stages[left + 1].vectors) for left in kept]
    vectors = [Series("", kept + 1, counts, "measured", colour=7)]
    if len(beliefs) > 1:
        steps, states = thinned(len(beliefs)), largest(beliefs.max(axis=0), MOST_LINES)
        lines = [Series(str(world.states[s]), steps, beliefs[steps, s], "exact") for s in states]
        last = Plot("The belief, step by step", "observations", "probability", lines)
    else:
        picked = largest(study.action_values)
        names, heights = [world.actions[action] for action in picked], study.action_values[picked]
        bars = Series("", range(len(picked)), heights, "exact", "bars", colour=5)
        last = Plot("Each action, taken now", "action", VALUE, [bars], x_names=names)
    return [
        _value_panel(study),
        _horizon_panel(study),
        Plot("Plans that survive pruning", "steps to go", "alpha vectors", vectors),
        last,
    ]


def _memoryless(study: Study) -> dict[str, Any]:
    if study.memoryless is None:
        names = "memoryless_value", "memoryless_loss", "deterministic_memoryless_value"
        return dict.fromkeys((*names, "memoryless_rule"), TOO_MUCH)
    (value, rule), plain = study.memoryless, study.deterministic
    return {
        "memoryless_value": value,
        "memoryless_loss": study.gap(study.value, value),
        "deterministic_memoryless_value": TOO_MUCH if plain is None else plain,
        "memoryless_rule": _rule_rows(study.problem, rule),
    }


def _quantities(study: Study) -> dict[str, Any]:
    world, plans, blind = study.world, study.stages[-1], study.blind_value
    return {
        "value": study.value,
        "error_bound": study.error_bound,
        "best_actions": study.best_actions,
        "action_values": dict(zip(map(str, world.actions), study.action_values, strict=True)),
        "played_value": TOO_MUCH if study.played is None else study.played.summary(),
        "states": world.states,
        "belief": study.belief,
        "observation_chances": study.chances,
        "seen_value": study.seen[-1],
        "blind_value": TOO_MUCH if blind is None else blind,
        "value_of_observations": TOO_MUCH if blind is None else study.gap(study.value, blind),
        "value_of_seeing": study.gap(study.seen[-1], study.value),
        **_memoryless(study),
        "horizons": range(1, len(study.stages)),
        "values": study.values,
        "vector_counts": [len(each.vectors) for each in study.stages[1:]],
        "vectors": plans.vectors,
        "vector_actions": [world.actions[action] for action in plans.first_action],
    }


def evaluate(inputs: BeliefInputs) -> Findings:
    study, last = interruptibly(Study, inputs), inputs.horizon - 1
    rows = [last, *range(0, last, last // 15 + 1)]
    paragraphs = _verdict, _on_the_history, _on_information, _on_memory
    return Findings(
        quantities=_quantities(study),
        interpretation=[paragraph(study) for paragraph in paragraphs],
        assumptions=[
            f"The model is right, γ is {inputs.discount:g}, and nothing counts after the horizon. "
            "An observation depends on the action and on the state that it led to. Rewards are not "
            "observed.",
            "`played_value` is the mean return of sampled episodes, with its 95% interval. "
            f"`error_bound` covers pruning, at a tolerance of {inputs.tolerance:g}, and rounding.",
            *inputs.model.notes,
        ],
        limitations=[
            "A belief is only as good as the model: a wrong one gives confident, wrong beliefs.",
            "A memoryless rule is the same at every step. `memoryless_value` is exact for the best "
            "rule found, but a better random one may exist, so the loss may be smaller.",
        ],
        panels=_panels(study),
        tables=[Table(("horizons", "values", "vector_counts"), rows=rows)],
    )


EXAMPLE = {"model": "tiger", "discount": 0.95, "horizon": 15}

_WEAR = [[0.85, 0.15, 0], [0, 0.7, 0.3], [0, 0, 1]]
_PUMP = {
    "description": "A constructed pump, with invented numbers. Its wear cannot be seen.",
    "states": ["sound", "worn", "failing"],
    "actions": ["run", "test", "replace"],
    "observations": ["quiet", "noisy"],
    "transition": {
        "run": _WEAR,
        "test": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
        "replace": [[1, 0, 0], [1, 0, 0], [1, 0, 0]],
    },
    "observation": {
        "run": [[0.8, 0.2], [0.6, 0.4], [0.3, 0.7]],
        "test": [[0.98, 0.02], [0.1, 0.9], [0, 1]],
        "replace": [[1, 0], [1, 0], [1, 0]],
    },
    "reward": {"run": [10, 6, -12], "test": -1, "replace": -20},
    "start": "sound",
}

CHAPTER = Chapter(
    title="Beliefs, alpha vectors and the value of information",
    inputs=BeliefInputs,
    cases={
        "example": EXAMPLE,
        "changed": EXAMPLE | {"model": {"name": "tiger", "options": {"accuracy": 0.65}}},
        "transfer": {
            "model": _PUMP,
            "history": [["run", "quiet"], ["run", "noisy"], ["run", "quiet"], ["run", "noisy"]],
            "discount": 0.95,
            "horizon": 12,
        },
    },
    evaluate=evaluate,
    skill=Skill(
        description=(
            "Solves a small POMDP exactly over a finite horizon, filters a history into a belief, "
            "and prices observations and memory. Use when a state is hidden or sensors are noisy, "
            "or when asked whether to check before acting, or what a sensor is worth."
        ),
        use_when=[
            "The user can write down hidden states, and how likely each observation is in each.",
            "An agent acts on its latest observation, and the user asks what memory would gain.",
        ],
        reporting=[
            "Give `belief`, `best_actions` and `value` with the horizon. They hold for this model.",
            "`value_of_observations` is the gain over observing nothing. `value_of_seeing` is the "
            "most that any better sensor could add.",
            "`memoryless_loss` is that of the best rule found, so it is an upper limit.",
            "If the work limit is passed, raise `tolerance` and quote `error_bound`.",
        ],
    ),
    headline="value",
    playground={"runs": 200},
)
