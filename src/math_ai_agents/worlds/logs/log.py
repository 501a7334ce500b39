"""The Log type."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from math_ai_agents.errors import InputError
from math_ai_agents.tables.table import counted_row
from math_ai_agents.values import Bools, Floats, Ints, Label
from math_ai_agents.worlds.experience import Experience

CHUNK_STEPS = 1 << 16  # few enough for a chunk's scratch arrays to stay in the processor's cache
STEP_TYPES = (np.int32, np.int32, np.float64, np.int32, np.bool_, np.bool_)  # of an Experience

Columns = dict[str, NDArray[Any]]


class Chunk(NamedTuple):
    """Consecutive steps of a log. The arrays may be the log's own, so do not change them."""

    experience: Experience
    action_probability: Floats | None  # the logged chance of the action taken, in (0, 1]
    episode: Ints  # int64, numbered from 0 in order of first appearance
    row: Ints  # int64, the row of the source; `Log.place` turns it into a line
    task: Ints | None = None  # int32, a position in `Log.tasks`; constant within an episode


class Lost(NamedTuple):
    """Tries that a log lacks because they did not end their episodes. Bounds allow for them."""

    state: Ints
    action: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Checked steps, one whole episode after another. Make one with `load_log`.

    Within an episode each step starts where the one before it finished. Exactly one of
    `terminated` and `truncated` is true at an episode's last step, and neither is elsewhere.
    """

    states: Sequence[Label]
    actions: Sequence[Label]
    # The fields of an Experience, and any of `action_probability`, `task` and `row`. Each is a
    # whole column, which in a large log is mapped from a temporary file.
    steps: Columns
    notes: tuple[str, ...] = ()  # how the steps were made or read; reports repeat these
    path: Path | None = None
    interleaved: bool = False  # the source's episodes took turns, so its rows tell the time
    timed: bool = True  # its episodes come in an order of time, as far as the source shows
    place: Callable[[int], str] = counted_row  # row -> "line 12"; slow, so only for a message
    tasks: Sequence[Label] | None = None  # the names in the column `task`, if there is one
    played: bool = False  # simulated or recorded here, so its choices are not confounded
    origin: Mapping[str, str] = field(default_factory=dict)  # for provenance
    # If steps were left out for want of a next state, the log that has them, for their rewards.
    # There a truncated step's next state is only a stand-in.
    whole: "Log | None" = None
    lost: Lost | None = None

    @staticmethod
    def from_experience(
        states: Sequence[Label],
        actions: Sequence[Label],
        experience: Experience | Iterable[Experience],
        action_probability: Floats | None = None,
        notes: tuple[str, ...] = (),
        *,
        task: Ints | None = None,
        played: bool = False,
    ) -> "Log":
        """Wrap steps that a sampler made, in memory and with no further checks.

        Unlike `load_log`, it keeps the states and actions as given, visited or not, so positions
        are those of the world that was played. An unflagged last step counts as truncated.
        `task` has a number for each step, which is also its task's name.
        """
        chunks = [experience] if isinstance(experience, Experience) else list(experience)
        if not any(len(chunk.state) for chunk in chunks):
            raise InputError("The log has no steps.")
        steps = {
            name: np.concatenate(parts, dtype=kind)
            for name, kind, *parts in zip(Experience._fields, STEP_TYPES, *chunks, strict=True)
        }
        if action_probability is not None:
            steps["action_probability"] = np.ascontiguousarray(action_probability, np.float64)
        tasks = None
        if task is not None:
            numbers, positions = np.unique(task, return_inverse=True)
            tasks, steps["task"] = tuple(numbers.tolist()), positions.astype(np.int32)
        n_steps = len(steps["state"])
        for name, column in steps.items():
            if len(column) != n_steps:
                raise InputError(f"{name}: found {len(column)} entries for {n_steps} steps.")
        steps["truncated"][-1] = True
        steps["truncated"] &= ~steps["terminated"]
        return Log(states, actions, steps, notes, tasks=tasks, played=played)

    @property
    def name(self) -> str | None:
        """The name of the file, if the log came from one."""
        return self.path.name if self.path else None

    @property
    def n_steps(self) -> int:
        return len(self.steps["state"])

    @cached_property
    def n_episodes(self) -> int:
        return int(np.count_nonzero(self.last))

    @property
    def has_action_probability(self) -> bool:
        return "action_probability" in self.steps

    @cached_property
    def last(self) -> Bools:
        """[step] -> whether it is the last of its episode."""
        return self.steps["terminated"] | self.steps["truncated"]

    @cached_property
    def first(self) -> Bools:
        """[step] -> whether it is the first of its episode."""
        return np.append(True, self.last[:-1])

    @cached_property
    def reward_range(self) -> tuple[float, float]:
        """The least and the most that a logged step paid."""
        return float(self.steps["reward"].min()), float(self.steps["reward"].max())

    @cached_property
    def repeats(self) -> Ints | None:
        """[task] -> its episodes; None unless some task has several."""
        if self.tasks is None:
            return None
        episodes = np.bincount(self.steps["task"][self.last], minlength=len(self.tasks))
        return episodes if episodes.max() > 1 else None

    def place_of(self, step: int) -> str:
        """Where a step stands in the source, for a message."""
        return self.place(int(self.steps["row"][step] if "row" in self.steps else step))

    def experience(self) -> Iterator[Experience]:
        """The steps, in chunks of bounded size. An episode may span two chunks."""
        for part in slices(self.n_steps):
            yield Experience._make(self.steps[name][part] for name in Experience._fields)

    def chunks(self) -> Iterator[Chunk]:
        """The same steps, each with its action's probability, its episode and its row."""
        episode = np.array([-1])
        for part, experience in zip(slices(self.n_steps), self.experience(), strict=True):
            own = {name: column[part] for name, column in self.steps.items()}
            episode = episode[-1] + np.cumsum(self.first[part])
            row = own["row"] if "row" in own else np.arange(part.start, part.stop)
            yield Chunk(experience, own.get("action_probability"), episode, row, own.get("task"))

    def fingerprint(self) -> str:
        """A SHA-256 of the names and the steps: the same log has the same one in any format."""
        return self._fingerprint

    @cached_property
    def _fingerprint(self) -> str:
        if self.whole:
            return hashlib.sha256(f"{self.whole.fingerprint()} cut".encode()).hexdigest()
        names = (*Experience._fields, "action_probability", "task")
        columns = (self.steps[name] for name in names if name in self.steps)
        labels = [list(map(str, each)) for each in (self.states, self.actions, self.tasks) if each]
        parts = [labels, [hashlib.sha256(column.data).hexdigest() for column in columns]]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def __repr__(self) -> str:
        return (
            f"Log({self.n_steps} steps, {self.n_episodes} episodes, "
            f"{len(self.states)} states, {len(self.actions)} actions)"
        )


def slices(n_steps: int) -> Iterator[slice]:
    """The steps of a log a chunk at a time, so that scratch arrays need not grow with it."""
    return (slice(at, min(at + CHUNK_STEPS, n_steps)) for at in range(0, n_steps, CHUNK_STEPS))
