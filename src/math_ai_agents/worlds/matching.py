"""Matching by name: what is written for each state of a world, or a second description of it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, listed, nearest, shown
from math_ai_agents.values import Floats, Ints, NameIndex, as_number
from math_ai_agents.worlds.world import World


def entries_by_state(world: World, spec: Any, where: str, forms: str) -> dict[int, Any]:
    """Each state's entry, from a mapping or a Series, or from a list in state order.

    A list may leave out the terminal states. `forms` says what would do, for a message.
    """
    if hasattr(spec, "to_list") and len(spec.shape) == 1:  # a pandas or polars Series
        labels = list(getattr(spec, "index", range(len(spec))))
        numbered = labels == list(range(len(spec)))
        spec = spec.to_list() if numbered else dict(zip(labels, spec.to_list(), strict=True))
    if isinstance(spec, Mapping):
        entries = {world.state_index(name, where): entry for name, entry in spec.items()}
        if len(entries) < len(spec):
            raise InputError(f"{where}: one state is listed twice, under two spellings.")
        return entries
    spec = spec.tolist() if isinstance(spec, np.ndarray) else spec
    if not isinstance(spec, list | tuple | range):
        raise InputError(f"{where}: found {shown(spec)}; expected {forms}.")
    acting = np.flatnonzero(~world.terminal).tolist()
    if len(spec) not in (world.n_states, len(acting)):
        raise InputError(
            f"{where}: found {len(spec)} entries; the world has {world.n_states} states, "
            f"{len(acting)} of them with an action to choose."
        )
    return dict(zip(acting, spec, strict=True) if len(spec) == len(acting) else enumerate(spec))


def numbers_by_state(world: World, spec: Any, where: str) -> Floats:
    """[state] -> its number, from any of those forms; NaN where it is left out."""
    numbers = np.full(world.n_states, np.nan)
    for state, entry in entries_by_state(world, spec, where, "a number for each state").items():
        numbers[state] = as_number(entry, f"{where}[{shown(world.states[state])}]")
    return numbers


def in_order_of(model: World, truth: World, sides: tuple[str, str] = ("model", "truth")) -> World:
    """The truth with the model's numbering, so that pair k is the same choice in both.

    Either may have endings that the other lacks, since an ending's name changes no value. One
    that only the truth has takes the number of the model's last state.
    `sides` is what messages call the two.
    """
    named = _state_positions(model, truth, sides)
    state = named % model.n_states
    width = len(model.actions) + 1  # the last number stands for any action that the model lacks
    action = NameIndex(model.actions).positions(truth.actions) % width
    keys = state[truth.pair_state] * width + action[truth.pair_action]
    wanted = model.pair_state.astype(np.int64) * width + model.pair_action
    order = np.argsort(keys)
    if not np.array_equal(keys[order], wanted):
        place = int(np.setxor1d(keys, wanted)[0] // width)
        ours, theirs = model.actions_at(place), truth.actions_at(int(np.argmax(named == place)))
        raise InputError(
            f"State {shown(model.states[place])} has the actions {listed(ours) or '(none)'} in "
            f"{sides[0]}, but {listed(theirs) or '(none)'} in {sides[1]}. "
            "Both must offer the same actions."
        )
    counts = np.diff(truth.first_outcome)[order]
    first = np.append(0, np.cumsum(counts))
    outcomes = np.arange(first[-1]) + np.repeat(truth.first_outcome[order] - first[:-1], counts)
    return replace(
        model,
        first_outcome=first.astype(np.int32),
        probability=truth.probability[outcomes],
        next_state=state[truth.next_state[outcomes]].astype(np.int32),
        reward=truth.reward[outcomes],
        terminated=truth.terminated[outcomes],
        start=np.bincount(state, truth.start, model.n_states).astype(float),
        notes=truth.notes,
    )


def _state_positions(model: World, truth: World, sides: tuple[str, str]) -> Ints:
    """[state of the truth] -> the position of its namesake in the model, or −1 for an ending."""
    found = NameIndex(model.states).positions(truth.states)
    only_model = [
        model.states[s] for s in np.setdiff1d(np.flatnonzero(~model.terminal), found)[:100]
    ]
    strangers = (found < 0) & (~truth.terminal | (truth.start > 0))
    only_truth = [truth.states[s] for s in np.flatnonzero(strangers)[:100]]
    problems = [
        f"Only {side} has the state{'s' * (len(names) > 1)} {listed(names)}."
        for side, names in ((sides[1], only_truth), (sides[0], only_model))
        if names
    ]
    if problems:
        hint = nearest(only_truth[0], only_model) if len(problems) == 2 else ""
        hint = hint if hint.endswith("?") else "States are matched by name, so both need them all."
        raise InputError(" ".join([*problems, hint]))
    return found
