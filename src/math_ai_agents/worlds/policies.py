"""Policies as people write them, turned into a probability for each pair of a world."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, nearest, shown
from math_ai_agents.values import Floats, Ints, as_number, check_sums
from math_ai_agents.worlds.matching import entries_by_state
from math_ai_agents.worlds.world import World

FORMS = "'optimal', 'uniform', a list of actions in state order, or a mapping from states to them"


def uniform_policy(world: World) -> Floats:
    """Every available action, equally often."""
    return 1 / world.action_counts[world.pair_state]


def deterministic_policy(world: World, pairs: Ints) -> Floats:
    """The policy that always takes `pairs[state]`, which is ignored at a terminal state."""
    policy = np.zeros(world.n_pairs)
    policy[pairs[~world.terminal]] = 1
    return policy


def read_policy(world: World, spec: Any, where: str = "policy") -> Floats:
    """From "uniform", a list of actions in state order, or a mapping from states.

    An entry is an action, a mapping from actions to probabilities, or a list with a probability
    for each of the world's actions. Terminal states may be left out; their entries are ignored.
    So may states where nothing more can happen, which then take their first action.
    """
    if isinstance(spec, str) and spec == "uniform":
        return uniform_policy(world)
    if isinstance(spec, str):
        hint = nearest(spec, ["optimal", "uniform"])
        raise InputError(f"{where}: found {shown(spec)}; expected {FORMS}. {hint}")
    policy, entries = np.zeros(world.n_pairs), entries_by_state(world, spec, where, FORMS)
    for state in np.flatnonzero(~world.terminal).tolist():
        entry = entries.get(state)
        if entry is None and world.spent[state]:
            policy[world.first_pair[state]] = 1
            continue
        if entry is None:
            raise InputError(f"{where}: no action is given for state {shown(world.states[state])}.")
        if not isinstance(entry, Mapping | list | tuple | np.ndarray):
            policy[world.pair_index(state, entry, where)] = 1
            continue
        place = f"{where}, state {shown(world.states[state])}"
        if not isinstance(entry, Mapping):
            if len(entry) != len(world.actions):
                raise InputError(
                    f"{place}: found {shown(entry)}; expected an action, or a probability for "
                    f"each of the {len(world.actions)} actions."
                )
            entry = dict(zip(world.actions, entry, strict=True))
        for action, written in entry.items():
            chance = as_number(written, place)
            if chance < 0:
                raise InputError(f"{place}: found {chance:g}; a probability cannot be negative.")
            if chance:
                policy[world.pair_index(state, action, where)] += chance
    sums = np.where(world.terminal, 1.0, world.sum_by_state(policy))
    check_sums(
        sums,
        lambda state: f"{where}, state {shown(world.states[state])}",
        lambda state: policy[world.first_pair[state] : world.first_pair[state + 1]],
    )
    return policy / sums[world.pair_state]
