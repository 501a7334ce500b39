"""Running TD(0) a chunk at a time, and scoring a learner from its trace in bounded memory."""

from collections.abc import Iterable

import numpy as np

from math_ai_agents.compiled import compiled
from math_ai_agents.methods.td import td0
from math_ai_agents.progress import report_progress
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.experience import Experience


@compiled
def _replay(table: Floats, states: Ints, trace: Floats, stops: Ints, truth: Floats) -> Floats:
    """[stop] -> the worst and the root-mean-square error after that many steps of the trace."""
    scores, done = np.zeros((len(stops), 2)), 0
    written, in_play = np.full(len(table), -1), np.count_nonzero(~np.isnan(truth))
    for index, stop in enumerate(stops):
        # Only a state's last update counts, so read backwards until every state has been met.
        t, unmet = stop, in_play
        while t > done and unmet > 0:
            t -= 1
            if written[states[t]] != index:
                table[states[t]], written[states[t]] = trace[t], index
                unmet -= not np.isnan(truth[states[t]])
        done = stop
        for state in range(len(table)):
            if not np.isnan(truth[state]):
                error = abs(table[state] - truth[state])
                scores[index, 0] = max(scores[index, 0], error)
                scores[index, 1] += error**2
        scores[index, 1] = np.sqrt(scores[index, 1] / in_play)
    return scores


class ErrorCurve:
    """A learner's worst and root-mean-square error at checkpoints, in steps or in episodes."""

    def __init__(self, checkpoints: Ints, true_values: Floats, scored: Bools) -> None:
        self._checkpoints, self._truth = checkpoints, np.where(scored, true_values, np.nan)
        self._scores = np.empty((len(checkpoints), 2))
        self._clock = self._reached = 0
        self.worst, self.root_mean_square = self._scores.T

    def watch(self, before: Floats, states: Ints, trace: Floats, ends: Bools | None = None) -> None:
        """Score one chunk, using up `before`, a copy of the values that it started from.

        With `ends`, which marks the last step of each episode, the checkpoints count episodes.
        """
        earlier, first = self._clock, self._reached
        self._clock += len(states) if ends is None else int(np.count_nonzero(ends))
        self._reached = int(self._checkpoints.searchsorted(self._clock, side="right"))
        if self._reached > first:
            stops = self._checkpoints[first : self._reached] - earlier
            if ends is not None:
                stops = np.flatnonzero(ends)[stops - 1] + 1
            self._scores[first : self._reached] = _replay(before, states, trace, stops, self._truth)


@compiled
def _newest(room: Ints, states: Ints, trace: Floats) -> tuple[Ints, Floats]:
    """The last records of each state, while it has room. `room` counts down, also past zero."""
    kept_states, kept_trace, first = np.empty_like(states), np.empty_like(trace), len(states)
    for t in range(len(states) - 1, -1, -1):
        room[states[t]] -= 1
        # A record with no room is overwritten by the next, which is quicker than a branch.
        kept_states[first - 1], kept_trace[first - 1] = states[t], trace[t]
        first -= room[states[t]] >= 0
    return kept_states[first:], kept_trace[first:]


class RecentRecords:
    """Each state's visits, and its values just after the last `window` of them."""

    def __init__(self, n_states: int, window: int) -> None:
        self._window, self._dropped = window, np.zeros(n_states, np.int64)
        self._chunks: list[tuple[Ints, Floats]] = []

    def _trimmed(self, chunks: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
        """The records in these chunks that have not left the window."""
        room = np.full(len(self._dropped), self._window)
        states, traces = zip(*(_newest(room, *chunk) for chunk in chunks[::-1]), strict=True)
        self._dropped += np.maximum(-room, 0)
        return np.concatenate(states[::-1]), np.concatenate(traces[::-1])

    def watch(self, states: Ints, trace: Floats) -> None:
        """Take one chunk."""
        self._chunks.append(self._trimmed([(states, trace)]))
        if sum(len(kept) for kept, _ in self._chunks) > 8 * len(self._chunks[0][0]):
            self._records()

    def _records(self) -> tuple[Ints, Floats]:
        if len(self._chunks) > 1:
            self._chunks = [self._trimmed(self._chunks)]
        return self._chunks[0]

    def of_state(self, state: int) -> Floats:
        """One state's records, oldest first."""
        states, trace = self._records()
        return trace[states == state]

    def summary(self) -> tuple[Ints, Floats, Floats]:
        """[state] -> visits, and its records' mean and population spread (NaN if it has none)."""
        (states, trace), size = self._records(), len(self._dropped)
        counts = np.bincount(states, minlength=size)
        latest = np.zeros(size)
        latest[states] = trace
        offsets = trace - latest[states]  # so that a constant record has a spread of exactly 0
        with np.errstate(invalid="ignore"):
            shift = np.bincount(states, offsets, size) / counts
            variance = np.bincount(states, (offsets - shift[states]) ** 2, size) / counts
        return self._dropped + counts, latest + shift, np.sqrt(variance)


def learn(
    experience: Iterable[Experience],
    n_states: int,
    alpha: float,
    discount: float,
    curve: ErrorCurve | None = None,
    recent: RecentRecords | None = None,
) -> Floats:
    """The values that TD(0) learns from zero, on simulated episodes or on a log."""
    values, step_size, steps = np.zeros(n_states), np.empty(0), 0
    for chunk in experience:
        if len(step_size) < len(chunk.state):
            step_size = np.full(len(chunk.state), alpha)
        before = values.copy()
        trace = td0(values, chunk, step_size, discount)
        if curve:
            curve.watch(before, chunk.state, trace, chunk.terminated | chunk.truncated)
        if recent:
            recent.watch(chunk.state, trace)
        steps += len(trace)
        report_progress(f"{steps:,} steps learned from")
    return values


def worst_state_share(errors: Floats) -> Floats:
    """[state] -> the share of runs in which its absolute error is the largest. Ties share."""
    size = np.abs(errors)
    worst = size == size.max(axis=1, keepdims=True)
    return (worst / worst.sum(axis=1, keepdims=True)).mean(axis=0)
