"""Recording a log from the real steps of any discrete Gymnasium environment."""

import os
import re
from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cache
from itertools import accumulate, islice, product
from math import prod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from math_ai_agents.errors import InputError, check_limit, nearest, refuse_unknown, shown
from math_ai_agents.tables.cells import Cells, cells_of, plain
from math_ai_agents.tables.names import name_in
from math_ai_agents.values import as_number, as_probabilities
from math_ai_agents.worlds.gym import make_environment
from math_ai_agents.worlds.logs.log import Log
from math_ai_agents.worlds.logs.playing import COLUMNS, Amount, check_played, played_log
from math_ai_agents.worlds.logs.writing import check_destination, write_log

MAX_RECORDED_STEPS = 10_000_000
MAX_ACTIONS = 100_000

# The possible actions, their probabilities, and the thresholds between them.
_Distribution = tuple[list[int], list[float], list[float]]


def record_log(
    environment: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    policy: Any = None,
    seed: int = 0,
    max_steps: int | None = None,
) -> Log:
    """Play an environment for so many episodes or steps, and return the log.

    `environment` is an object, "gymnasium:ID" or {"gymnasium": ID, "options": {...}}. Its
    observations and actions must be discrete, or tuples of discretes, named like "(14, 10, 0)".

    `policy` is uniform by default. It may be a list in state order, a mapping from states or a
    function of the observation, and gives an action or a mapping from actions to probabilities.
    The log has `action_probability` unless a function returns a bare action, whose chance is
    unknown. With `path`, the log is also saved there; an existing file is never replaced.
    """
    amount = Amount.checked(episodes, steps, max_steps, seed, MAX_RECORDED_STEPS)
    target = None if path is None else check_destination(path)
    given = hasattr(environment, "unwrapped")
    with nullcontext(environment) if given else closing(_make(environment)) as playing:
        name = playing.spec.id if playing.spec else type(playing.unwrapped).__name__
        _ranges(playing.observation_space, f"observations of {name}")
        agent = _Agent(playing, name, policy, amount.seed)
        note = f"This log was recorded from Gymnasium's {name} with seed {amount.seed}."
        log = played_log(_in_batches(_steps(playing, agent, amount)), note)
    origin = {"environment": name, "gymnasium_version": gymnasium.__version__}
    if not agent.knows_chances:
        del log.steps["action_probability"]
    log = replace(log, path=target, origin=origin)
    if target:
        write_log(log, target)
    return log


def _in_batches(steps: Iterator[tuple[Any, ...]]) -> Iterator[dict[str, Cells]]:
    while some := list(islice(steps, 1 << 15)):
        yield dict(zip(COLUMNS, map(cells_of, zip(*some, strict=True)), strict=True))


def _make(environment: Any) -> Any:
    if isinstance(environment, Mapping):
        refuse_unknown(environment, ("gymnasium", "options"), "The environment")
        return make_environment(environment.get("gymnasium"), environment.get("options"))
    if isinstance(environment, str):
        environment = environment.removeprefix("gymnasium:")
    return make_environment(environment)


def _ranges(space: Any, what: str) -> list[range]:
    """The values that each part of a discrete space takes."""
    if isinstance(space, spaces.Discrete):
        return [range(space.start, space.start + space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return list(map(range, space.start.flat, (space.start + space.nvec).flat))
    if isinstance(space, spaces.MultiBinary):
        return [range(2)] * prod(space.shape)
    if isinstance(space, spaces.Tuple):
        return [values for part in space for values in _ranges(part, what)]
    raise InputError(
        f"The {what} are of type {type(space).__name__}; a log needs Discrete ones, or tuples of "
        "them. A wrapper such as gymnasium.wrappers.DiscretizeObservation can make them so."
    )


def _elements(space: Any, what: str) -> list[Any]:
    """Everything in a discrete space, in the form that the environment takes."""
    ranges = _ranges(space, what)
    check_limit(f"The number of {what}", prod(map(len, ranges)), MAX_ACTIONS)
    if isinstance(space, spaces.Discrete):
        return list(ranges[0])
    if isinstance(space, spaces.Tuple):
        return list(product(*(_elements(part, what) for part in space)))
    return [np.array(parts, space.dtype).reshape(space.shape) for parts in product(*ranges)]


def _plain(element: Any) -> Any:
    """An observation or action as Python's integers, safe from an environment's later edits."""
    if isinstance(element, int | np.integer) or not (
        isinstance(element, tuple) or np.ndim(element)
    ):
        return int(element)
    return tuple(map(_plain, element))


def _name(written: Any, where: str) -> str:
    """A state or an action as a policy writes it; spaces and brackets do not matter."""
    parts = plain(np.asarray(written) if hasattr(written, "__array__") else written)
    name = name_in(parts, where).replace("True", "1").replace("False", "0")
    return re.sub(r"[\s()\[\]]", "", name)


class _Agent:
    """Draws each action from a policy, and knows its probability."""

    def __init__(self, environment: Any, name: str, policy: Any, seed: int) -> None:
        self.actions = _elements(environment.action_space, f"actions of {name}")
        self.names = list(map(_plain, self.actions))
        self.knows_chances = True
        self._numbers = {_name(action, "action"): at for at, action in enumerate(self.names)}
        # Not the seed itself, or the agent would draw the same numbers as the environment.
        self._uniform = np.random.default_rng(np.random.SeedSequence(seed).spawn(1)[0]).random
        self._function = policy if callable(policy) else None
        if policy is None or (isinstance(policy, str) and policy == "uniform"):
            uniform = self._distribution(dict.fromkeys(self.names, 1 / len(self.names)), None)
            self._distribution_at: Callable[[Any], _Distribution] = lambda state: uniform
        elif not self._function:
            entry_at = self._written(policy, environment.observation_space)
            self._distribution_at = cache(lambda state: self._distribution(entry_at(state), state))

    def _written(self, policy: Any, space: Any) -> Callable[[Any], Any]:
        if isinstance(policy, list | tuple | np.ndarray) and hasattr(space, "start"):
            policy = dict(enumerate(policy, int(np.min(space.start))))
        if not isinstance(policy, Mapping):
            raise InputError(
                f"policy: found {shown(policy)}; expected 'uniform', a mapping from states to "
                "actions, a list of actions for numbered states, or a function."
            )
        entries = {_name(state, "policy"): entry for state, entry in policy.items()}
        return lambda state: entries.get(_name(state, "state"))

    def _number(self, action: Any, where: str) -> int:
        if (name := _name(action, where)) not in self._numbers:
            raise InputError(
                f"{where}: there is no action {shown(action)}. {nearest(name, self.names)}"
            )
        return self._numbers[name]

    def _is_action(self, entry: Any) -> bool:
        listed = isinstance(entry, list | tuple) or np.ndim(entry) > 0
        return not isinstance(entry, Mapping) and (not listed or isinstance(self.names[0], tuple))

    def _distribution(self, entry: Any, state: Any) -> _Distribution:
        where = f"policy, state {shown(state)}"
        if entry is None:
            raise InputError(f"{where}: no action is given.")
        if self._is_action(entry):
            return [self._number(entry, where)], [1.0], []
        if isinstance(entry, Mapping):
            written, entry = entry, np.zeros(len(self.actions))
            for action, chance in written.items():
                entry[self._number(action, where)] += as_number(chance, where)
        chances = as_probabilities(entry, where)
        if len(chances) != len(self.actions):
            raise InputError(
                f"{where}: found {len(chances)} probabilities for {len(self.actions)} actions."
            )
        possible = np.flatnonzero(chances)
        kept = chances[possible].tolist()
        return possible.tolist(), kept, list(accumulate(kept[:-1]))

    def choose(self, observation: Any, state: Any) -> tuple[int, float]:
        if self._function:
            entry = self._function(observation)
            self.knows_chances &= not self._is_action(entry)
            possible, chances, thresholds = self._distribution(entry, state)
        else:
            possible, chances, thresholds = self._distribution_at(state)
        drawn = bisect(thresholds, self._uniform())
        return possible[drawn], chances[drawn]


def _steps(environment: Any, agent: _Agent, amount: Amount) -> Iterator[tuple[Any, ...]]:
    played = 0
    for episode in range(amount.episodes):
        observation, _ = environment.reset(seed=None if episode else amount.seed)
        state = _plain(observation)
        for taken in range(1, amount.max_steps + 1):
            choice, chance = agent.choose(observation, state)
            observation, reward, terminated, truncated, _ = environment.step(agent.actions[choice])
            played += 1
            next_state, action = _plain(observation), agent.names[choice]
            cut = bool(truncated) or taken == amount.max_steps or played == amount.steps
            yield episode, state, action, float(reward), next_state, bool(terminated), cut, chance
            state = next_state
            if terminated or cut:
                break
        check_played(played, MAX_RECORDED_STEPS)
        if played == amount.steps:
            return
