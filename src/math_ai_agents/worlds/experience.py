"""Recorded steps: all that a learner sees of a world, whether they were simulated or logged."""

from typing import NamedTuple

from math_ai_agents.values import Bools, Floats, Ints


class Experience(NamedTuple):
    """Steps in the order they were taken, one episode after another.

    States and actions are positions (int32). An episode's last step is `terminated` (the episode
    ended, so nothing follows) or `truncated` (the recording stopped, and the episode would have
    gone on). Long experience comes as a series of these, and an episode may span two of them.
    """

    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    terminated: Bools
    truncated: Bools


def part_of(steps: Experience, index: slice | Ints | Bools) -> Experience:
    """Some of the steps."""
    return Experience._make(column[index] for column in steps)
