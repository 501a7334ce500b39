"""Holding a simulator against a log. States and actions are matched by name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from math_ai_agents.errors import InputError, listed, shown
from math_ai_agents.methods.logs.counting import Counts
from math_ai_agents.methods.logs.numbering import packed, unpacked
from math_ai_agents.methods.logs.ranges import ROUNDING, Range
from math_ai_agents.methods.logs.value_bounds import PlausibleWorlds
from math_ai_agents.methods.reachability import spread
from math_ai_agents.values import Bools, Floats, Ints, Label, NameIndex, places_in
from math_ai_agents.worlds.world import World


def _spelling(name: Label) -> str:
    """What two programs' ways of writing one name share, such as `True` and `true`."""

    def number(found: re.Match[str]) -> str:
        return f"{float(found[0]):z.7g}"

    return re.sub(r"-?\d+\.\d+", number, str(name)).casefold().replace(" ", "")


def _refuse_respelt(what: str, logged: Sequence[Label], known: Sequence[Label]) -> None:
    """Two spellings of one state would prove the simulator wrong wherever it leads there."""
    ours, theirs = dict.fromkeys(map(str, logged)), dict.fromkeys(map(str, known))
    unmatched = {_spelling(name): name for name in ours if name not in theirs}
    for name in theirs if unmatched else ():
        if name not in ours and (twin := unmatched.get(_spelling(name))):
            raise InputError(
                f"model: it has the {what} {shown(name)} where the log has {shown(twin)}. "
                "They are matched by name, so write them alike."
            )


def _match(seen: World, plain_names: Sequence[Label], model: World) -> tuple[Ints, Ints]:
    """The log's states and pairs in the simulator's numbering, or −1 where it lacks them."""
    _refuse_respelt(
        "state", plain_names, [model.states[s] for s in np.flatnonzero(~model.terminal).tolist()]
    )
    _refuse_respelt("action", seen.actions, model.actions)
    state = NameIndex(model.states, "state").positions(plain_names)
    action = NameIndex(model.actions, "action").positions(seen.actions)
    pair = model.pairs_of(state[seen.pair_state], action[seen.pair_action])
    if (pair < 0).all():
        raise InputError(
            "model: it shares no (state, action) with the log, and they are matched by name. "
            f"The log has the states {listed(dict.fromkeys(plain_names), 4)} and the actions "
            f"{listed(seen.actions, 4)}; the model has {listed(model.states, 4)} and "
            f"{listed(model.actions, 4)}."
        )
    return state, pair


@dataclass(frozen=True, eq=False)
class Comparison:
    """An *event* is a logged outcome, or several that the simulator cannot tell apart."""

    model: World
    state: Ints  # [the log's state] -> the simulator's, or −1 if it lacks that
    pair: Ints  # likewise
    first_event: Ints  # pair i has the events `first_event[i] : first_event[i + 1]`
    outcome: Ints  # [event] -> one of its outcomes
    any_ending: Bools  # [event] -> whether it stands for all endings, whatever their names
    logged: Floats  # [event] -> its share in the log
    simulated: Floats  # [event] -> its probability in the simulator
    impossible: Bools  # [pair] -> whether the simulator gives one of its events no chance
    wrong_outcomes: Bools  # [pair]
    wrong_reward: Bools  # [pair]


def _can_earn(world: World, paying: Bools, assumed: Bools) -> Bools:
    """[state] -> whether it leads to one of the `paying` outcomes, or to an `assumed` state."""
    origin, going_on = world.outcome_state, ~world.terminated
    sources = assumed | (np.bincount(origin[paying], minlength=world.n_states) > 0)
    return spread(sources, world.next_state[going_on], origin[going_on])


def _events(counts: Counts, model: World, state: Ints) -> tuple[Ints, Ints]:
    """A code for each outcome of the log, and for each of the simulator. Equal codes are one event.

    A state from which nothing more can be earned is an ending. An ending's name changes no value,
    so where the two do not use the same names, all endings have the code 0.
    """
    seen = counts.seen
    live = _can_earn(model, model.reward != 0, np.zeros(model.n_states, bool))
    ends, origin = model.terminated | ~live[model.next_state], model.outcome_state
    # For each of the log's states: what the simulator says of it, and what the log does.
    known, absorbing = state >= 0, (~live & ~model.terminal)[state]
    paying = (counts.least_reward != 0) | (counts.most_reward != 0)
    idle = ~_can_earn(seen, paying, counts.unexplored & (~known | live[state]))
    over = known & absorbing | idle & ~(known & live[state])
    arrival, ended = state[seen.next_state], seen.terminated | over[seen.next_state]
    named = ended & ~over[seen.outcome_state]
    offered = ends & live[origin]
    if not np.isin(arrival[named], model.next_state[offered]).all():
        named[:] = offered[:] = False
    return (
        np.where(ended & ~named, 0, 2 * (arrival + 2) + ended),
        np.where(ends & ~offered, 0, 2 * (model.next_state + 2) + ends),
    )


def compare(
    plausible: PlausibleWorlds, names: Sequence[Label], model: World, rewards: Range
) -> Comparison:
    """Which of the simulator's pairs lie outside the log's confidence sets.

    A simulator often lists a mean in place of a random reward, so only a pair's mean reward is
    compared. That part alone needs the range. `names` has each state's name without its memory.
    """
    counts, seen = plausible.counts, plausible.counts.seen
    state, own_pair = _match(seen, names, model)
    code, model_code = _events(counts, model, state)
    keys, outcome, event = np.unique(packed(seen.outcome_pair, code), True, True)
    pair = seen.outcome_pair[outcome]
    offered, which = np.unique(packed(model.outcome_pair, model_code), False, True)
    chance = np.append(np.bincount(which, model.probability), 0.0)
    simulated = chance[places_in(offered, packed(own_pair[pair], unpacked(keys)[1]))]

    first = np.searchsorted(pair, np.arange(seen.n_pairs + 1))
    repeats = np.bincount(event, counts.count - 1)
    weight = repeats / np.maximum(np.add.reduceat(repeats, first[:-1]), 1)[pair]
    distance = np.add.reduceat(xlogy(weight, weight) - xlogy(weight, simulated), first[:-1])
    impossible = np.logical_or.reduceat(simulated == 0, first[:-1])

    lowest, highest = plausible.mean_rewards(rewards)
    promised, slack = model.expected_reward[own_pair], ROUNDING * max(map(abs, rewards))
    known = own_pair >= 0
    return Comparison(
        model,
        state,
        own_pair,
        first,
        outcome,
        code[outcome] == 0,
        np.bincount(event, counts.count) / counts.visits[pair],
        simulated,
        known & impossible,
        known & (impossible | (distance > plausible.radius)),
        known & ((promised < lowest - slack) | (promised > highest + slack)),
    )
