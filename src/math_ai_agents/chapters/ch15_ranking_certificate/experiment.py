"""A model's certificates at every horizon, scored against the truth where it is known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from math_ai_agents.compiled import compiled, stop_if_interrupted
from math_ai_agents.errors import check_limit
from math_ai_agents.methods.envelope import check_work
from math_ai_agents.methods.model_error import ModelError
from math_ai_agents.methods.ranking import (
    Adversary,
    Certificates,
    Dynamics,
    Ranking,
    action_envelopes,
    certificates,
    dynamics,
    expected,
    largest,
    lead,
    passes_equation,
    rank,
)
from math_ai_agents.methods.value_bounds import (
    discounted_bound,
    finite_horizon_bound,
    rounding_allowance,
)
from math_ai_agents.progress import report_progress
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.world import World

MAX_CELLS = 10_000_000
# A horizon here, with the search for a smaller ε, costs about this many of chapter 14's.
BACKUPS = 20
BATCH_WORK = 3_000_000  # entries between two chances to report progress or hear Ctrl-C


class Tables(NamedTuple):
    """[horizon − 1, acting state], for the model's first best action there."""

    gap: Floats  # equation 14.3: 0 for a tie, ∞ for the only action
    sure_gap: Floats  # less rounding
    by_envelope: Bools
    flipped: Bools  # the model has one best action, and in truth another is better
    loss_bound: Floats  # [horizon − 1] -> the largest over states
    real_loss: Floats


class Stage(NamedTuple):
    """All that one horizon hands on to the next."""

    proved: Certificates
    true: Ranking
    real_loss: Floats  # [successor]
    chosen: Bools  # [pair] -> whether it is the first of the model's best


@compiled
def _same(before: tuple[Floats, ...], after: tuple[Floats, ...]) -> bool:
    """A step that changed no digit will change none the next time."""
    for index in range(len(before)):
        for old, new in zip(before[index], after[index]):  # noqa: B905, as numba has no `strict`
            if old != new:
                return False
    return True


@compiled
def _carried(stage: Stage) -> tuple[Floats, ...]:
    ranking, _, lower, upper, earned, loss = stage.proved
    true = stage.true.values, stage.true.rounding, stage.real_loss
    return (ranking.values, ranking.rounding, lower, upper, earned, loss, *true)


@compiled
def _advance(
    model: Dynamics, truth: Dynamics, adversary: Adversary, later: Stage, tables: Tables, rows: Ints
) -> tuple[Stage, int]:
    """Fill in these rows. Returns the last stage, and its row if nothing will change again."""
    first_pair = model.first_pair
    for row in rows:
        proved, true = certificates(model, adversary, later.proved), rank(truth, later.true)
        values, rounding, best = proved.ranking
        gap = lead(first_pair, values, values)
        sure_gap = lead(first_pair, values - rounding, values + rounding)
        regret = -lead(first_pair, true.values, true.values)
        lost, chosen, column = expected(truth, later.real_loss), np.zeros(len(best), np.bool_), 0
        for state in range(len(first_pair) - 1):
            for pair in range(first_pair[state], first_pair[state + 1]):
                if best[pair]:
                    chosen[pair], tied = True, sure_gap[pair] <= 0
                    lost[pair] += 0.0 if true.best[pair] else regret[pair]
                    tables.gap[row, column] = 0.0 if tied else gap[pair]
                    tables.sure_gap[row, column] = sure_gap[pair]
                    tables.by_envelope[row, column] = proved.envelope_lead[pair] > 0
                    tables.flipped[row, column] = not (tied or true.best[pair])
                    column += 1
                    break
        now = Stage(proved, true, largest(truth, lost, chosen), chosen)
        tables.loss_bound[row], tables.real_loss[row] = max(proved.loss), max(now.real_loss)
        if row and _same(_carried(later), _carried(now)):
            return now, row
        later = now
    return later, -1


def _adversary(error: ModelError, share: float = 1.0) -> Adversary:
    """What the model's errors could do, had every one of them been this share of what it is."""
    shrunk = replace(error, reward_difference=share * error.reward_difference)
    return Adversary(share * error.distance, *shrunk.reward_moves())


@compiled
def _envelopes_after(model: Dynamics, adversary: Adversary, steps: int) -> tuple[Floats, Floats]:
    """[pair] -> the limits on its value with that many rewards to go."""
    low = high = np.zeros(len(model.reward))
    for _ in range(steps):
        stop_if_interrupted()
        before = low, high
        low, high = action_envelopes(model, adversary, largest(model, low), largest(model, high))
        if _same(before, (low, high)):
            break
    return low, high


class Certification:
    """Both certificates for H = 1 to `horizon`. See `Tables`; a state acts if it has an action."""

    def __init__(self, world: World, error: ModelError, discount: float, horizon: int) -> None:
        cells = world.n_states * horizon
        check_limit("States × max_horizon", cells, MAX_CELLS, "Shorten the horizon.")
        check_work(error, BACKUPS * horizon, "max_horizon")
        self.world, self.error, self.horizon = world, error, horizon
        self.model = dynamics(world, error.model, discount)
        self.acting = np.flatnonzero(~world.terminal)
        # [acting state] -> whether it has several actions, and is not merely where episodes end
        self.has_choice = (~world.spent & (world.action_counts > 1))[self.acting]
        self.last, tables = self._run()
        self.gap, sure_gap, self.by_envelope, self.flipped, loss_bound, self.real_loss = tables
        self.chosen, self.tied = np.flatnonzero(self.last.chosen), self.gap == 0
        horizons = np.arange(1, horizon + 1)
        self.by_equation = passes_equation(sure_gap, error, horizons[:, None])
        self.required_gap = 2 * finite_horizon_bound(error, horizons)
        classical = np.minimum(self.required_gap, 2 * discounted_bound(error, discount))
        allowance = 2 * rounding_allowance(error, discount, horizon)
        # Never above the classical bound, so that a perfect model loses 0 and not a rounding error.
        loss_bound = np.minimum(loss_bound, classical)
        self.loss_bound = loss_bound + allowance * (loss_bound > 0)
        self.classical_loss_bound = classical[-1] + allowance

    def _run(self) -> tuple[Stage, Tables]:
        world, error, model, horizon = self.world, self.error, self.model, self.horizon
        truth = model if error.truth is None else dynamics(world, error.truth, model.discount)
        shape = 2, horizon, len(self.acting)
        tables = Tables(*np.zeros(shape), *np.zeros(shape, bool), *np.zeros((2, horizon)))
        none, nothing = np.zeros(world.n_pairs), np.zeros(len(model.first) - 1)
        unranked = Ranking(none, none, none == 0)
        unproved = Certificates(unranked, none, nothing, nothing, nothing, nothing)
        stage, adversary = Stage(unproved, unranked, nothing, unranked.best), _adversary(error)
        size = max(1, BATCH_WORK // (error.model.entries + 20 * len(error.distance)))
        for rows in np.split(np.arange(horizon), range(size, horizon, size)):
            report_progress(f"horizon {rows[0] + 1:,} of {horizon:,}")
            stage, settled = _advance(model, truth, adversary, stage, tables, rows)
            if settled >= 0:
                for table in tables:
                    table[settled:] = table[settled]
                break
        return stage, tables

    def certifying_shares(self, wanted: Bools) -> Floats:
        """[wanted state] -> the first of ½, ¼, … of the errors at which the envelope certifies it.

        NaN where ten halvings are not enough, and at the other acting states.
        """
        shares, rounding = np.full(len(wanted), np.nan), self.last.proved.ranking.rounding
        for share in 0.5 ** np.arange(1, 11):
            if not (pending := wanted & np.isnan(shares)).any():
                break
            report_progress(f"trying {share:g} of the model's error")
            low, high = _envelopes_after(self.model, _adversary(self.error, share), self.horizon)
            ahead = lead(self.model.first_pair, low - rounding, high + rounding)[self.chosen]
            shares[pending & (ahead > 0)] = share
        return shares
