"""Worlds whose state the agent cannot see, and the ways of writing one down.

A step goes: the agent acts, is paid, the state moves, and the new state gives an observation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, check_limit, refuse_unknown, shown
from math_ai_agents.files import beside, names_a_file, read_json
from math_ai_agents.values import (
    Floats,
    Label,
    NameIndex,
    as_array,
    as_label,
    as_number,
    as_probabilities,
)
from math_ai_agents.worlds.builtin.options import number_option, with_options
from math_ai_agents.worlds.loading import load_world

MAX_NAMES = 1_000  # of states, of actions and of observations
MAX_ENTRIES = 5_000_000  # actions × states × (states + observations)
FIELDS = ("states", "actions", "observations", "transition", "observation", "reward")
NOTHING = "nothing"


@dataclass(frozen=True, eq=False)
class HiddenWorld:
    """A partially observable decision process. Its arrays are dense."""

    states: Sequence[Label]
    actions: Sequence[Label]
    observations: Sequence[Label]
    transition: Floats  # [action, state, next state]
    observation: Floats  # [action, next state, observation]
    reward: Floats  # [action, state] -> the mean
    start: Floats
    showing: int | None = None  # the observation on view at the start, if there is one
    notes: tuple[str, ...] = ()


def read_belief(states: Sequence[Label], spec: Any, where: str) -> Floats:
    """From "uniform", one state, a probability for each state, or a mapping from states."""
    if isinstance(spec, str) and spec == "uniform" and spec not in states:
        return np.full(len(states), 1 / len(states))
    if not isinstance(spec, list | tuple | np.ndarray):
        chances, index = np.zeros(len(states)), NameIndex(states, "state")
        for name, chance in spec.items() if isinstance(spec, Mapping) else [(spec, 1)]:
            chances[index.position(name, where)] += as_number(chance, where)
        spec = chances
    belief = as_probabilities(spec, where)
    if len(belief) != len(states):
        raise InputError(f"{where}: found {len(belief)} probabilities for {len(states)} states.")
    return belief


def tiger(accuracy: float = 0.85) -> dict[str, Any]:
    """The Tiger problem (Kaelbling, Littman and Cassandra, 1998), written as a reader would."""
    right = number_option(accuracy, "accuracy", 0, 1)
    coin = [[0.5, 0.5], [0.5, 0.5]]
    opened = {"open-left": coin, "open-right": coin}
    return {
        "states": ["tiger-left", "tiger-right"],
        "actions": ["listen", "open-left", "open-right"],
        "observations": ["hear-left", "hear-right"],
        "transition": {"listen": [[1, 0], [0, 1]], **opened},
        "observation": {"listen": [[right, 1 - right], [1 - right, right]], **opened},
        "reward": {"listen": -1, "open-left": [-100, 10], "open-right": [10, -100]},
    }


def load_hidden_world(source: Any) -> HiddenWorld:
    """From "tiger", matrices for each action, a world and what its states show, or a JSON file."""
    if isinstance(source, HiddenWorld):
        return source
    if names_a_file(source):
        content = read_json(source)
        try:
            return _from_mapping(beside(source, content))
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    return _from_mapping({"name": source} if isinstance(source, str) else source)


def _from_mapping(spec: Any) -> HiddenWorld:
    if not isinstance(spec, Mapping):
        raise InputError(f"found {shown(spec)}; expected 'tiger', a .json file, or an object.")
    if "world" in spec:
        refuse_unknown(spec, ("world", "shows", "description"), "The model")
        return _from_world(spec["world"], spec.get("shows", {}))
    if "name" not in spec or "states" in spec:
        return _from_matrices(spec)
    refuse_unknown(spec, ("name", "options"), "The model")
    if str(spec["name"]).strip().lower() != "tiger":
        raise InputError(
            f"found {shown(spec['name'])}; the built-in model is 'tiger'. To hide the state of a "
            'world, write {"world": …, "shows": {state: observation, …}}.'
        )
    return _from_matrices(with_options(tiger, spec.get("options")))


def _check_size(states: int, actions: int, observations: int) -> None:
    check_limit("States, actions or observations", max(states, actions, observations), MAX_NAMES)
    entries = actions * states * (states + observations)
    check_limit("actions × states × (states + observations)", entries, MAX_ENTRIES)


def _names(spec: Any, where: str) -> list[Label]:
    spec = spec.tolist() if isinstance(spec, np.ndarray) else spec
    if not isinstance(spec, list | tuple | range) or not spec:
        raise InputError(f"{where}: found {shown(spec)}; expected a list of names.")
    check_limit(where, len(spec), MAX_NAMES)
    names: dict[str, Label] = {}
    for name in spec:
        label = as_label(name, where)
        if str(label) in names:
            raise InputError(f"{where}: {shown(label)} is listed twice.")
        names[str(label)] = label
    return list(names.values())


def _by_action(spec: Any, actions: Sequence[Label], field: str) -> list[tuple[Any, str]]:
    """Each action's entry, and its place. Names spare us guessing an array's axes."""
    if not isinstance(spec, Mapping):
        raise InputError(
            f"{field}: found {shown(spec)}; expected an entry for each action, by name, such as "
            f'{{"{actions[0]}": …}}.'
        )
    named = NameIndex(actions, "action")
    entries = {named.position(name, field): entry for name, entry in spec.items()}
    if len(entries) < len(spec):
        raise InputError(f"{field}: one action is listed twice, under two spellings.")
    for index, action in enumerate(actions):
        if index not in entries:
            raise InputError(f"{field}: there is no entry for action {shown(action)}.")
    return [(entries[index], f"{field}[{shown(name)}]") for index, name in enumerate(actions)]


def _chances(entry: Any, where: str, shape: tuple[int, int], columns: str) -> Floats:
    matrix = as_array(entry, where, [2])
    if matrix.shape != shape:
        raise InputError(
            f"{where}: found {matrix.shape[0]} rows of {matrix.shape[1]}; expected a row for each "
            f"of the {shape[0]} states, with a chance for each of the {shape[1]} {columns}."
        )
    return as_probabilities(matrix, where, [2])


def _mean_reward(entry: Any, where: str, transition: Floats) -> Floats:
    if not isinstance(entry, list | tuple | np.ndarray):
        return np.full(len(transition), as_number(entry, where))
    reward = as_array(entry, where, [1, 2])
    if reward.shape != transition.shape[: reward.ndim]:
        raise InputError(
            f"{where}: found shape {reward.shape}; expected one number, one for each of the "
            f"{len(transition)} states, or one for each state and next state."
        )
    return reward if reward.ndim == 1 else (transition * reward).sum(axis=1)


def _from_matrices(spec: Mapping[str, Any]) -> HiddenWorld:
    refuse_unknown(spec, (*FIELDS, "start", "description"), "The model")
    for field in FIELDS:
        if field not in spec:
            raise InputError(f"the field {shown(field)} is missing. It needs {', '.join(FIELDS)}.")
    states, actions, observations = (_names(spec[field], field) for field in FIELDS[:3])
    size, kinds = len(states), len(observations)
    _check_size(size, len(actions), kinds)
    moves, sights, pay = (_by_action(spec[field], actions, field) for field in FIELDS[3:])
    transition = np.array([_chances(*entry, (size, size), "next states") for entry in moves])
    observation = np.array([_chances(*entry, (size, kinds), "observations") for entry in sights])
    reward = np.array([_mean_reward(*entry, transition[a]) for a, entry in enumerate(pay)])
    start = read_belief(states, spec.get("start", "uniform"), "start")
    return HiddenWorld(states, actions, observations, transition, observation, reward, start)


def _from_world(source: Any, shows: Any) -> HiddenWorld:
    """A state that `shows` leaves out shows nothing. The ending is one more state, in view."""
    world = load_world(source)
    if not isinstance(shows, Mapping):
        raise InputError(f"shows: found {shown(shows)}; expected states and their observations.")
    acting, count = np.flatnonzero(~world.terminal), len(world.actions)
    _check_size(len(acting) + 1, count, len(set(map(str, shows.values()))) + 2)
    for state in acting[world.action_counts[acting] < count]:
        raise InputError(
            f"world: state {shown(world.states[state])} lacks some of the actions. An agent that "
            "cannot see the state needs the same actions everywhere."
        )
    seen = {
        world.state_index(name, "shows"): as_label(what, "shows") for name, what in shows.items()
    }
    states = [world.states[s] for s in acting.tolist()]
    sights = [str(seen.get(s, NOTHING)) for s in acting.tolist()]
    if world.terminated.any():
        ended = "ended"
        while ended in (*states, *sights):
            ended += "'"
        states, sights = [*states, ended], [*sights, ended]
    observations, size = list(dict.fromkeys(sights)), len(states)
    place, pair = np.cumsum(~world.terminal) - 1, world.outcome_pair
    transition, reward = np.zeros((count, size, size)), np.zeros((count, size))
    transition[:, len(acting) :, -1] = 1
    arrival = np.where(world.terminated, size - 1, place[world.next_state])
    moves = world.pair_action[pair], place[world.pair_state[pair]], arrival
    np.add.at(transition, moves, world.probability)
    reward[world.pair_action, place[world.pair_state]] = world.expected_reward
    sight = np.array([observations.index(each) for each in sights])
    observation = np.tile(np.eye(len(observations))[sight], (count, 1, 1))
    start = np.pad(world.start[acting], (0, size - len(acting)))
    first = set(sight[start > 0].tolist())
    notes = ("Nothing is observed until after the first action.",) * (len(first) > 1)
    arrays = transition, observation, reward, start
    showing = first.pop() if len(first) == 1 else None
    return HiddenWorld(states, world.actions, observations, *arrays, showing, world.notes + notes)
