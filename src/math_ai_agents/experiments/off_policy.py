"""The four estimators on one log, and on many logs of a known world."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from math_ai_agents.experiments.bands import log_checkpoints, mean_band
from math_ai_agents.experiments.runs import many_runs
from math_ai_agents.methods.importance import (
    Guess,
    Steps,
    Weighed,
    cross_fitted_guess,
    effective_sample_size,
    estimator_terms,
    relative_weights,
    weigh,
)
from math_ai_agents.methods.logged_policies import Replay
from math_ai_agents.methods.logs.numbering import Numbering, packed
from math_ai_agents.worlds.sampler import UNLIMITED, joined, make_sampler, play, policy_lottery
from math_ai_agents.worlds.values import Floats, Ints
from math_ai_agents.worlds.world import World

ESTIMATORS = ("ordinary", "weighted", "per-decision", "doubly-robust")


class Estimates(NamedTuple):
    """What one log says, or a stack of these with the run first. NaN marks what it cannot say."""

    intervals: Floats  # [estimator] -> estimate, lower, upper
    effective_size: Floats
    mean_weight: Floats
    running: Floats  # [ordinary or weighted, checkpoint] -> the estimate from the episodes so far
    held: Floats  # [checkpoint] -> the share of all weight in that many of the heaviest episodes


def checkpoints(episodes: int) -> Ints:
    """The numbers of episodes at which the curves are read."""
    return log_checkpoints(episodes, 40)


def estimates(episodes: Weighed) -> Estimates:
    """Each estimate with its usual 95% interval: the mean of its terms, ± t standard errors."""
    terms, weights = estimator_terms(episodes), relative_weights(episodes.log_weight)
    counts = checkpoints(len(weights))
    with np.errstate(all="ignore"):
        band = mean_band(np.array([terms[name] for name in ESTIMATORS]).T)
        ends = [np.full(4, np.nan)] * 2 if band.lower is None else [band.lower, band.upper]
        ordinary = terms["ordinary"].cumsum()[counts - 1] / counts
        weighted = ((weights * episodes.collected).cumsum() / weights.cumsum())[counts - 1]
        found = (
            np.array([band.centre, *ends]).T,
            np.array(effective_sample_size(episodes.log_weight)),
            np.exp(episodes.log_weight).mean(),
            np.array([ordinary, weighted]),
            np.sort(weights)[::-1].cumsum()[counts - 1] / weights.sum(),
        )
    return Estimates._make(np.where(np.isfinite(each), each, np.nan) for each in found)


def _weigh_all(batches: Iterable[Steps], guess: Guess, discount: float) -> Weighed:
    parts = (weigh(steps, guess, discount) for steps in batches)
    return Weighed._make(map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Study:
    """A known world, in which the behaviour writes logs for the estimators to read."""

    world: World
    target: Floats
    behaviour: Floats
    discount: float
    horizon: int | None = None

    def runs(self, episodes: int, runs: int, seed: int, same_data: bool = False) -> Estimates:
        """`same_data` makes the mistake of correcting each half's model with that same half."""
        world, sampler = self.world, make_sampler(self.world)
        lottery, pairs = policy_lottery(sampler, self.behaviour), Numbering()
        pairs(packed(world.pair_state, world.pair_action))  # from here on it is only read
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.log(self.target) - np.log(self.behaviour)
        fit = self.target, world.pair_state, world.n_states, self.discount, self.horizon
        max_steps = self.horizon or UNLIMITED

        def run(rng: Generator) -> Estimates:
            played = joined(play(sampler, lottery, rng, episodes=episodes, max_steps=max_steps))
            state, action, reward, next_state, terminated, truncated = played
            pair, last = pairs(packed(state, action)), terminated | truncated
            episode = last.cumsum() - last
            steps = Steps(episode, state, pair, reward, next_state, terminated, log_ratio[pair])
            guess = cross_fitted_guess([steps], *fit)
            if same_data:
                guess = Guess(guess.q[::-1].copy(), guess.v[::-1].copy())
            return estimates(weigh(steps, guess, self.discount))

        return Estimates._make(map(np.array, zip(*many_runs(run, runs, seed), strict=True)))


def covers(intervals: Floats, truth: float) -> Floats:
    """[run, estimator] -> 1 if its interval holds the truth, up to rounding. No interval misses."""
    slack = 1e-9 * max(abs(truth), float(np.nanmedian(np.append(np.abs(intervals), 0))))
    holds = (intervals[..., 1] - slack <= truth) & (truth <= intervals[..., 2] + slack)
    return holds.astype(np.float64)


@dataclass(frozen=True)
class LogResult:
    """`unseen` is the discounted number of steps that the target would play past the log's cuts."""

    found: Estimates
    horizon: int | None
    unfinished: Ints  # the lengths of the episodes that were cut before the horizon
    unseen: float
    usable: int  # episodes with any weight
    logged_return: float


def episode_ends(batches: Iterable[Steps]) -> tuple[Ints, Ints]:
    """[episode] -> its length, and whether its game ended."""
    lengths, ended = [], []
    for steps in batches:
        lengths.append(np.bincount(steps.episode - steps.episode[0]))
        ended.append(steps.terminated[lengths[-1].cumsum() - 1])
    return np.concatenate(lengths), np.concatenate(ended)


def from_log(replay: Replay, discount: float, horizon: int | None) -> LogResult:
    """If any episode was cut short, the log speaks of no more steps than its longest has."""
    lengths, ended = episode_ends(replay.steps(horizon))
    if horizon is None and not ended.all():
        horizon = int(lengths.max())
    seen = replay.seen
    fit = replay.target.on(seen), seen.pair_state, seen.n_states, discount, horizon
    guess = cross_fitted_guess(replay.steps(horizon), *fit)
    episodes = _weigh_all(replay.steps(horizon), guess, discount)
    cut = ~ended & (lengths < (horizon or 0))
    played, last = lengths[cut], horizon or 0
    left = last - played if discount == 1 else (discount**played - discount**last) / (1 - discount)
    with np.errstate(all="ignore"):
        unseen = np.exp(episodes.log_weight[cut] + np.log(left)).sum() / len(lengths)
    usable = int((episodes.log_weight > -np.inf).sum())
    mean = float(episodes.collected.mean())
    return LogResult(estimates(episodes), horizon, played, float(unseen), usable, mean)
