"""Chapter 11's sentences and panels."""

from typing import Any

import numpy as np

from math_ai_agents.chapters.ch11_belief_states.experiment import HiddenValues
from math_ai_agents.errors import listed, shown
from math_ai_agents.interval import AtMost, numeral
from math_ai_agents.methods.memoryless import Reacting
from math_ai_agents.panels import Panel, Plot, Rule, Series, estimate, largest, thinned
from math_ai_agents.reports.wording import counted
from math_ai_agents.values import Floats
from math_ai_agents.worlds.hidden import HiddenWorld

VALUE = "value (reward units)"
MOST_LINES = 6


def rule_rows(problem: Reacting, rule: Floats) -> dict[str, Any]:
    """A memoryless rule by name: for each observation, an action or the chances of several."""
    world, named = problem.world, {}
    for row in np.flatnonzero(problem.value_and_slope(rule)[1].any(axis=1)):  # those that matter
        chances = {str(a): p for a, p in zip(world.actions, rule[row], strict=True) if p > 1e-9}
        seen = str([*world.observations, "(first step)"][row])
        named[seen] = chances if len(chances) > 1 else world.actions[int(rule[row].argmax())]
    return named


def verdict(found: HiddenValues) -> str:
    """What to do now, and what that is worth."""
    best = [found.problem.world.actions[action] for action in found.best_actions]
    choice = f"the best action is {shown(best[0])}"
    if len(best) > 1:
        choice = f"the actions {listed(best)} tie for best, as far as the error bound can tell"
    return (
        f"With {counted(found.problem.horizon, 'step')} to go, {choice}. The belief is worth "
        f"{found.value:.6g}, to within {numeral(AtMost(found.error_bound), digits=2)}. It takes "
        f"{counted(len(found.stages[-1].vectors), 'alpha vector')} to value every belief."
    )


def on_the_history(world: HiddenWorld, beliefs: Floats, chances: list[float]) -> str:
    """Where the filter has arrived, and its biggest surprise."""
    if not chances:
        return ""
    state, step = int(beliefs[-1].argmax()), int(np.argmin(chances))
    return (
        f"After {counted(len(chances), 'observation')}, no state is likelier than "
        f"{shown(world.states[state])}, at {beliefs[-1, state]:.4g}. The least expected "
        f"observation was number {step + 1:,}, with a chance of {chances[step]:.2g}."
    )


def on_information(found: HiddenValues) -> str:
    """What the observations add to nothing, and what perfect ones would add to them."""
    more, blind = found.gap(found.seen[-1], found.value), found.blind_value
    text = "Seeing the state itself would add nothing."
    if more:
        text = f"Seeing the state itself would add {more:.4g}, and no sensor can be worth more."
    if found.error_bound > 1e-3 * np.abs(found.problem.world.reward).max():
        text += f" Each difference here may be off by up to {found.error_bound:.2g}."
    if blind is None:
        return text
    gain = found.gap(found.value, blind)
    worth = f"{gain:.4g}: without them the best is {blind:.4g}" if gain else "nothing here"
    return f"The coming observations are worth {worth}. {text}"


def on_memory(found: HiddenValues) -> str:
    """What is lost by reacting to the latest observation alone."""
    if found.memoryless is None:
        return ""
    value, plain = found.memoryless[0], found.deterministic
    loss = found.gap(found.value, value)
    if not loss:
        return "A rule that reacts only to the latest observation does as well: it needs no memory."
    text = (
        f"The best rule found that reacts only to the latest observation earns {value:.4g}, and so "
        f"loses {loss:.4g}."
    )
    if plain is not None and value > plain:
        text += f" It acts at random: no deterministic rule earns more than {plain:.4g}."
    return text


def _value_panel(found: HiddenValues) -> Plot:
    """The value as one state's chance goes from 0 to 1, the others keeping their proportions."""
    world, belief, plans = found.problem.world, found.problem.belief, found.stages[-1]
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


def _horizon_panel(found: HiddenValues) -> Plot:
    series = []
    curves = {"seeing the state": found.seen, "on beliefs": found.values, "blind": found.blind}
    for (label, curve), colour in zip(curves.items(), (4, 0, 6), strict=True):
        kept = thinned(len(curve), 100)
        series.append(Series(label, kept + 1, curve[kept], "exact", colour=colour))
    last = [found.problem.horizon]
    if found.memoryless is not None:
        series.append(
            Series("memoryless", last, [found.memoryless[0]], "exact", "points", colour=3)
        )
    if found.played is not None:
        series.append(estimate("played", last, found.played, mark="points", colour=0))
    return Plot("What seeing is worth", "steps to go", VALUE, series)


def panels(found: HiddenValues, beliefs: Floats) -> list[Panel]:
    """The value function, the ladder of values, the vectors kept, and the filter or the choice."""
    world, kept = found.problem.world, thinned(len(found.values), 100)
    counts = [len(found.stages[left + 1].vectors) for left in kept]
    vectors = [Series("", kept + 1, counts, "measured", colour=7)]
    if len(beliefs) > 1:
        steps, states = thinned(len(beliefs)), largest(beliefs.max(axis=0), MOST_LINES)
        lines = [Series(str(world.states[s]), steps, beliefs[steps, s], "exact") for s in states]
        last = Plot("The belief, step by step", "observations", "probability", lines)
    else:
        picked = largest(found.action_values)
        bars = Series(
            "", range(len(picked)), found.action_values[picked], "exact", "bars", colour=5
        )
        names = [world.actions[action] for action in picked]
        last = Plot("Each action, taken now", "action", VALUE, [bars], x_names=names)
    return [
        _value_panel(found),
        _horizon_panel(found),
        Plot("Plans that survive pruning", "steps to go", "alpha vectors", vectors),
        last,
    ]
