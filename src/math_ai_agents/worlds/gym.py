"""Worlds from the transition tables of Gymnasium's discrete environments."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from math_ai_agents.errors import InputError, nearest, shown
from math_ai_agents.worlds.building import check_size, from_outcomes
from math_ai_agents.worlds.values import as_flag, as_label, as_number
from math_ai_agents.worlds.world import Layout, World

_ARROWS = {"FrozenLakeEnv": ("←", "↓", "→", "↑"), "CliffWalkingEnv": ("↑", "→", "↓", "←")}


def make_environment(name: Any, options: Any = None) -> Any:
    """A registered environment. An id that would make Gymnasium import a module is refused."""
    import gymnasium

    options = {} if options is None else options
    if not isinstance(name, str) or ":" in name:
        raise InputError(
            f"gymnasium: found {shown(name)}; expected a registered id such as 'Taxi-v4'. "
            "An id with a colon would import a module, and an input never runs code: "
            "make the environment in Python and pass the object."
        )
    if not isinstance(options, Mapping):
        raise InputError(f"options: found {shown(options)}; expected names and their values.")
    if "render_mode" in options:
        raise InputError("options: render_mode would open a window, and has no effect on values.")
    if name not in gymnasium.registry:
        family = re.sub(r"-v\d+$", "", name)
        current = [spec.id for spec in gymnasium.registry.values() if spec.name == family]
        hint = f"Use {shown(current[-1])}." if current else nearest(name, gymnasium.registry)
        raise InputError(f"gymnasium: {shown(name)} is not a current id. {hint}")
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(name, **options)
    except Exception as error:  # an environment may raise anything at options it dislikes
        raise InputError(
            f"gymnasium: {name} cannot be made with the options {shown(dict(options))}: "
            f"{type(error).__name__}: {error}"
        ) from None


def _refuse_changed_steps(environment: Any, name: str) -> None:
    """Refuse what changes the steps without changing the table."""
    import gymnasium
    from gymnasium import wrappers

    if getattr(environment.unwrapped, "fickle_passenger", False):
        raise InputError(
            f"gymnasium: with fickle_passenger, the table of {name} does not describe its steps."
        )
    harmless = (
        wrappers.TimeLimit,
        wrappers.OrderEnforcing,
        wrappers.PassiveEnvChecker,
        wrappers.RecordEpisodeStatistics,
    )
    while isinstance(environment, gymnasium.Wrapper):
        if not isinstance(environment, harmless):
            raise InputError(
                f"gymnasium: the wrapper {type(environment).__name__} may change the steps of "
                f"{name}, which its table would not describe. Pass `.unwrapped`, or record a log."
            )
        environment = environment.env


def from_environment(environment: Any) -> World:
    """The world that an environment's table `P` describes."""
    inner = environment.unwrapped
    name = environment.spec.id if environment.spec else type(inner).__name__
    table = getattr(inner, "P", None)
    if not isinstance(table, Mapping):
        raise InputError(
            f"gymnasium: {name} has no transition table (`P`), so it has no exact values. "
            "Record a log from it with record_log instead."
        )
    _refuse_changed_steps(environment, name)
    check_size(len(table), 0)
    where = f"The table of {name}"
    outcomes = [
        (
            as_label(state, where),
            as_label(action, where),
            as_label(next_state, where),
            as_number(probability, where),
            as_number(reward, where),
            as_flag(terminated, where),
        )
        for state, by_action in table.items()
        for action, row in by_action.items()
        for probability, next_state, reward, terminated in row
    ]
    start = getattr(inner, "initial_state_distrib", None)
    notes = []
    if start is None:
        notes.append(f"{name} lists no start distribution, so games start at its first state.")
    if limit := environment.spec and environment.spec.max_episode_steps:
        notes.append(
            f"Gymnasium cuts a game of {name} off after {limit} steps. That time limit is not "
            "in its table, so it is not part of this world."
        )
    world = from_outcomes(outcomes, start, states=(as_label(state, where) for state in table))
    return replace(world, layout=_layout(inner), notes=tuple(notes))


def _layout(inner: Any) -> Layout | None:
    arrows = _ARROWS.get(type(inner).__name__)
    if arrows is None:
        return None
    rows, columns = inner.desc.shape if hasattr(inner, "desc") else inner.shape
    return Layout((rows, columns), np.argwhere(np.ones((rows, columns))), arrows)
