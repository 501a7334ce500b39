"""Outcomes listed by state-action pair, and the checks that every form of world goes through."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from math_ai_agents.errors import InputError, check_limit, nearest, shown
from math_ai_agents.values import MAX_NAMES, Bools, Floats, Ints, Label, check_sums

MAX_OUTCOMES = 100_000_000
LONG_ROW = 8  # outcomes: enough to repay reading them several at a time


class Pairs(NamedTuple):
    """Pairs sorted by state and then action. Pair k owns `first_outcome[k]` up to the next's."""

    states: Sequence[Label]
    actions: Sequence[Label]
    state: Ints  # [pair]
    action: Ints
    first_outcome: Ints
    next_state: Ints  # [outcome]
    probability: Floats
    reward: Floats
    terminated: Bools

    def describe(self, pair: int) -> str:
        return describe_pair(self.states[self.state[pair]], self.actions[self.action[pair]])

    def describe_owner(self, outcome: int) -> str:
        return self.describe(int(np.searchsorted(self.first_outcome, outcome, "right")) - 1)


def describe_pair(state: Label, action: Label) -> str:
    """A pair as a message names it."""
    return f"state {shown(state)}, action {shown(action)}"


def check_size(states: int, outcomes: int) -> None:
    """Refuse a world past the limits, before its arrays are made."""
    check_limit("States in the world", states, MAX_NAMES)
    check_limit("Outcomes in the world", outcomes, MAX_OUTCOMES)


def checked(pairs: Pairs) -> dict[str, Any]:
    """A `World`'s names and arrays, with probabilities that sum to one, and no repeats.

    It takes the pairs' arrays for its own, and changes them.
    """
    check_size(len(pairs.states), len(pairs.probability))
    _rescale(pairs)
    pairs = _without_idle_outcomes(pairs)
    _refuse_dead_ends(pairs)
    return {
        "states": pairs.states,
        "actions": pairs.actions,
        "first_pair": offsets(np.bincount(pairs.state, minlength=len(pairs.states))),
        "pair_action": pairs.action.astype(np.int32),
        "first_outcome": pairs.first_outcome.astype(np.int32),
        "next_state": pairs.next_state.astype(np.int32, copy=False),
        "probability": pairs.probability,
        "reward": pairs.reward,
        "terminated": pairs.terminated,
    }


def offsets(counts: Ints) -> Ints:
    """[item] -> the total of the counts before it; and then the total of all."""
    first = np.zeros(len(counts) + 1, np.int32)
    np.add.accumulate(counts, dtype=np.int32, out=first[1:])
    return first


def _rescale(pairs: Pairs) -> None:
    probability, first = pairs.probability, pairs.first_outcome
    counts = np.diff(first)
    if probability.size and probability.min() < 0:
        outcome = int(probability.argmin())
        raise InputError(
            f"{pairs.describe_owner(outcome)}: found the probability {probability[outcome]:g}; "
            "a probability cannot be negative."
        )
    sums = np.add.reduceat(probability, first[:-1]) if counts.all() else (counts > 0).astype(float)
    check_sums(sums, pairs.describe, lambda k: probability[first[k] : first[k + 1]])
    if np.any(sums != 1):
        probability /= np.repeat(sums, counts)


def _without_idle_outcomes(pairs: Pairs) -> Pairs:
    """Drop impossible outcomes, and add each repeated one to its first listing."""
    probability, next_state, first = pairs.probability, pairs.next_state, pairs.first_outcome
    doubtful = _in_pairs_with_repeats(pairs)
    if doubtful.size:
        pair = np.searchsorted(first, doubtful, "right")
        columns = (*(c[doubtful] for c in (pairs.terminated, pairs.reward, next_state)), pair)
        order = np.lexsort(columns)
        differs = np.any([c[order[1:]] != c[order[:-1]] for c in columns], axis=0)
        heads, outcomes = np.flatnonzero(np.append(True, differs)), doubtful[order]
        totals = np.add.reduceat(probability[outcomes], heads)
        probability[outcomes] = 0
        probability[outcomes[heads]] = totals
    if probability.all():
        return pairs
    keep = probability > 0
    return pairs._replace(
        first_outcome=first - np.searchsorted(np.flatnonzero(~keep), first),
        probability=probability[keep],
        next_state=next_state[keep],
        reward=pairs.reward[keep],
        terminated=pairs.terminated[keep],
    )


def _in_pairs_with_repeats(pairs: Pairs) -> Ints:
    """The outcomes of the pairs that name some successor twice."""
    next_state, counts = pairs.next_state, np.diff(pairs.first_outcome)
    rising = next_state[1:] > next_state[:-1]
    rising[pairs.first_outcome[1:-1] - 1] = True
    if rising.all():
        return np.empty(0, int)
    key = np.repeat(np.arange(len(counts), dtype=np.int64) * len(pairs.states), counts)
    key += next_state
    key.sort()
    repeats = np.zeros(len(counts), bool)
    repeats[key[1:][key[1:] == key[:-1]] // len(pairs.states)] = True
    return np.flatnonzero(np.repeat(repeats, counts))


def _refuse_dead_ends(pairs: Pairs) -> None:
    """Refuse an outcome that goes on to a state with no action."""
    terminal = np.ones(len(pairs.states), bool)
    terminal[pairs.state] = False
    if terminal.any() and (stuck := terminal[pairs.next_state] & ~pairs.terminated).any():
        outcome = int(stuck.argmax())
        name = pairs.states[pairs.next_state[outcome]]
        acting = (pairs.states[s] for s in np.flatnonzero(~terminal).tolist())
        raise InputError(
            f"State {shown(name)} has no action, but {pairs.describe_owner(outcome)} enters it "
            "without ending the episode. Mark that outcome as terminated, or mend the name. "
            f"{nearest(name, acting)}"
        )
