"""Logs that are played on demand, and the limits on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.progress import report_progress
from math_ai_agents.tables.cells import Cells, Coded, coded
from math_ai_agents.tables.schema import Field
from math_ai_agents.tables.table import Source, Table
from math_ai_agents.values import Ints, Label, as_number
from math_ai_agents.worlds.columns import LOG
from math_ai_agents.worlds.experience import Experience
from math_ai_agents.worlds.logs.log import Log
from math_ai_agents.worlds.logs.reading import read_log
from math_ai_agents.worlds.policies import read_policy
from math_ai_agents.worlds.sampler import make_sampler, play
from math_ai_agents.worlds.world import World

MAX_SIMULATED_STEPS = 100_000_000
DEFAULT_MAX_STEPS = 10_000  # so that a policy that never ends an episode still ends its log
COLUMNS = ("episode", *Experience._fields, "action_probability")


def _whole_number(value: Any, where: str, least: int) -> int:
    number = as_number(value, where)
    if number < least or number != int(number):
        raise InputError(f"{where}: found {shown(value)}; expected a whole number from {least} up.")
    return value if isinstance(value, int) else int(number)


class Amount(NamedTuple):
    """How much to play. Play stops at whichever of `episodes` and `steps` comes first."""

    episodes: int
    steps: int
    max_steps: int
    seed: int

    @staticmethod
    def checked(episodes: Any, steps: Any, max_steps: Any, seed: Any, limit: int) -> "Amount":
        """If only episodes are asked for, `steps` is one past the limit."""
        if (episodes is None) == (steps is None):
            raise InputError("Give either 'episodes' or 'steps', to say how long the log is.")
        name, value = ("episodes", episodes) if steps is None else ("steps", steps)
        count = _whole_number(value, name, 1)
        check_limit(name, count, limit)
        max_steps = DEFAULT_MAX_STEPS if max_steps is None else max_steps
        return Amount(
            episodes=count,
            steps=limit + 1 if steps is None else count,
            max_steps=min(_whole_number(max_steps, "max_steps", 1), limit + 1),
            seed=_whole_number(seed, "seed", 0),
        )


def check_played(steps: int, limit: int) -> None:
    check_limit("Steps in the log", steps, limit, "Ask for fewer episodes, or lower max_steps.")
    report_progress(f"{steps:,} steps played")


def played_log(batches: Iterator[Mapping[str, Cells]], note: str) -> Log:
    """Played steps go through the reader too, so the log equals its own saved copy."""

    def read(fields: Sequence[Field], rows: int) -> Iterator[list[Cells]]:
        return ([batch[COLUMNS[each.position]] for each in fields] for batch in batches)

    as_named = LOG.choosing({"state": "state", "action": "action"})  # even if they look alike
    return replace(read_log(Table(Source("The log", COLUMNS, read), as_named), [note]), played=True)


def _named(positions: Ints, labels: Sequence[Label]) -> Coded:
    cells = coded(positions)
    return Coded([labels[position] for position in cells.values], cells.codes)


def simulate_log(
    world: World,
    policy: Any = "uniform",
    *,
    episodes: int | None = None,
    steps: int | None = None,
    max_steps: int | None = None,
    seed: int = 0,
) -> Log:
    """A constructed log of a written policy playing a world."""
    amount = Amount.checked(episodes, steps, max_steps, seed, MAX_SIMULATED_STEPS)
    if isinstance(policy, str) and policy == "optimal":
        raise InputError(
            "policy: a simulated log needs 'uniform' or a written policy, because what is "
            "optimal depends on a discount. Solve the world, and give the actions that it finds."
        )
    chances = read_policy(world, policy)

    def batches() -> Iterator[dict[str, Cells]]:
        n_steps = n_episodes = 0
        for chunk in play(
            make_sampler(world),
            chances,
            np.random.default_rng(amount.seed),
            episodes=amount.episodes,
            steps=amount.steps,
            max_steps=amount.max_steps,
        ):
            last = chunk.terminated | chunk.truncated
            yield chunk._asdict() | {
                "episode": n_episodes + np.cumsum(last) - last,
                "state": _named(chunk.state, world.states),
                "action": _named(chunk.action, world.actions),
                "next_state": _named(chunk.next_state, world.states),
                "action_probability": chances[world.pairs_of(chunk.state, chunk.action)],
            }
            n_steps, n_episodes = n_steps + len(last), n_episodes + int(last.sum())
            check_played(n_steps, MAX_SIMULATED_STEPS)

    note = f"This log is constructed: it was simulated from a known world with seed {amount.seed}."
    return played_log(batches(), note)
