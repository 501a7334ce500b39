"""Whether linear TD(0) converges, from its expected update w ← w + α(g − Aw).

With features X, a diagonal D of how often each state is updated, and the target policy's
transitions P and rewards r: A = XᵀD(I − γP)X and g = XᵀDr. The weights settle, for a small enough
step, exactly when every eigenvalue of A that can act on them has a positive real part.

Two kinds of zero eigenvalue must be told apart. An update only ever adds multiples of x(s), so
any direction outside the span of the updated states' features is *frozen*: it gives a zero that
does no harm. Those are split off first. A zero that remains is a real loss of restoring force.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space, qr, solve_triangular

from math_ai_agents.methods.evaluation import policy_chain
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.world import World

ROUNDING = 1e-11  # a relative size below this is taken for zero
RESOLUTION = 1e-13  # an eigenvalue this far below the largest has no trustworthy sign

Verdict = Literal["stable", "unstable", "neutral", "drifting", "circling", "undecided"]


@dataclass(frozen=True, eq=False)
class Updates:
    """What an average update sees: a row for each state that is updated, the commonest first."""

    states: Ints
    share: Floats  # the diagonal of D
    here: Floats  # X
    ahead: Floats  # PX
    reward: Floats

    def matrix(self, discount: float) -> Floats:
        """A"""
        return self.here.T @ (self.share[:, None] * (self.here - discount * self.ahead))

    @cached_property
    def vector(self) -> Floats:
        """g"""
        return self.here.T @ (self.share * self.reward)

    @cached_property
    def basis(self) -> Floats:
        """Orthonormal columns that span the directions in which the weights can move."""
        size = np.abs(self.here).max(axis=0, initial=0)
        used = np.flatnonzero(size)
        rows = self.here[:, used] / size[used]  # rank must not depend on any feature's units
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        _, singular, directions = np.linalg.svd(rows, full_matrices=False)
        spanning = directions[singular > ROUNDING * singular.max(initial=0)].T * size[used, None]
        basis = np.zeros((len(size), spanning.shape[1]))
        square = len(used) == spanning.shape[1]
        basis[used] = np.eye(len(used)) if square else np.linalg.qr(spanning)[0]
        return basis

    @cached_property
    def _factors(self) -> tuple[Floats, Floats, Floats]:
        """The basis B reordered, and QR = √D X B. Pivoting keeps the digits of small rows."""
        weighted = np.sqrt(self.share)[:, None] * self.here @ self.basis
        q, r, order = qr(weighted, mode="economic", pivoting=True)
        return self.basis[:, order], q, r

    @cached_property
    def fitting(self) -> Floats:
        """The matrix that takes values to the weights that fit them best, by least squares in D."""
        basis, q, r = self._factors
        return basis @ solve_triangular(r, q.T * np.sqrt(self.share))

    @cached_property
    def reduced(self) -> tuple[Floats, Floats, Floats]:
        """A basis B, a triangle R and the fitted backup K, such that BᵀAB = RᵀR(I − γK).

        RᵀR carries all the spread of sizes in D and X, and K is free of it.
        """
        basis, _, r = self._factors
        return basis, r, basis.T @ self.fitting @ self.ahead @ basis

    @cached_property
    def to_values(self) -> Floats:
        """A triangle T such that weights Bz give values whose length is that of Tz."""
        return np.asarray(np.linalg.qr(self.here @ self.reduced[0], mode="r"))

    @cached_property
    def tabular(self) -> bool:
        """Whether every updated state has one feature, all to itself, that no other state has."""
        nonzero = self.here != 0
        return bool(np.all(nonzero.sum(axis=1) == 1) and np.all(nonzero.sum(axis=0) <= 1))


def expected_updates(
    world: World, features: Floats, policy: Floats, behaviour: Floats, shares: Floats
) -> Updates:
    """The average of importance-weighted updates, when states turn up with these shares.

    An action that the behaviour never takes drops out: what is left of the target policy is
    rescaled, and its state is updated that much less.
    """
    covered = policy * (behaviour > 0)
    coverage = world.sum_by_state(covered)
    chain, reward = policy_chain(world, covered / np.where(coverage, coverage, 1)[world.pair_state])
    weight = shares * coverage * features.any(axis=1)
    states = np.argsort(-weight, kind="stable")[: np.count_nonzero(weight)]
    return Updates(
        states, weight[states], features[states], chain[states] @ features, reward[states]
    )


@dataclass(frozen=True)
class Stability:
    """`neutral`: it settles, at a point that depends on the start. `drifting`: it moves off at a
    steady or polynomial pace. `circling`: it orbits, and any finite step spirals outwards.
    """

    verdict: Verdict
    eigenvalues: NDArray[np.complex128]  # of A within the basis, the least real part first
    fixed_point: Floats | None  # where the expected update is zero, as reached from the start

    @property
    def largest_step(self) -> float:
        """Below this α every |1 − αλ| is under 1. It is for a stable or neutral verdict."""
        active = self.eigenvalues[self.eigenvalues.real > 0]
        return float(np.min(2 * (1 / active).real, initial=np.inf))


def stability(updates: Updates, discount: float, start: Floats) -> Stability:
    """The fate of the expected update, for small steps, from the weights `start`."""
    if not len(updates.states):
        return Stability("neutral", np.zeros(0, complex), start)
    basis, r, backup = updates.reduced
    gap = np.eye(len(r)) - discount * backup
    errors = updates.reward + (discount * updates.ahead - updates.here) @ start
    # A fixed point is start + basis·z, with gap·z = pull.
    pull = basis.T @ (updates.fitting @ errors)
    still, blind = _null_spaces(gap, updates.to_values)
    if still.size:
        return _without_restoring_force(updates, gap, pull, still, blind, start)
    eigenvalues = np.sort(np.linalg.eigvals(r.T @ r @ gap).astype(np.complex128))
    verdict = _by_sign(eigenvalues)
    if verdict != "stable" and _provably_stable(updates, gap):
        verdict = "stable"
    return Stability(verdict, eigenvalues, start + basis @ np.linalg.solve(gap, pull))


def _null_spaces(gap: Floats, to_values: Floats) -> tuple[Floats, Floats]:
    """Columns that span the right and the left null space.

    They are judged in units of value, which depend neither on the features' units nor on D.
    """
    natural = solve_triangular(to_values, (to_values @ gap).T, trans="T").T
    left, singular, right = np.linalg.svd(natural)
    zeros = np.count_nonzero(singular <= ROUNDING * max(1, singular[0]))
    if zeros:  # a matrix that is far from symmetric can look singular with no eigenvalue near 0
        zeros = min(zeros, np.count_nonzero(np.abs(np.linalg.eigvals(natural)) < 1e-3))
    last = slice(len(gap) - zeros, None)
    return solve_triangular(to_values, right[last].T), to_values.T @ left[:, last]


def _by_sign(eigenvalues: NDArray[np.complex128]) -> Verdict:
    size = np.abs(eigenvalues)
    noise = RESOLUTION * size.max(initial=0)
    if np.any(eigenvalues.real < -noise - ROUNDING * size):
        return "unstable"
    if np.any(size <= noise):
        return "undecided"
    return "circling" if np.any(eigenvalues.real <= ROUNDING * size) else "stable"


def _provably_stable(updates: Updates, gap: Floats) -> bool:
    """Two theorems that need no small eigenvalue: for a table, and for a positive definite A."""
    basis, r, backup = updates.reduced
    if updates.tabular:
        # In units of value the backup must shrink: no frozen state may borrow a table entry.
        size = np.abs(updates.here @ basis).max(axis=0)
        if np.max(size * (np.abs(backup) @ (1 / size))) <= 1 + ROUNDING:
            return True
    whitened = solve_triangular(r, (r @ gap).T, trans="T")
    return bool(np.linalg.eigvalsh(whitened + whitened.T)[0] > ROUNDING)


def _without_restoring_force(
    updates: Updates, gap: Floats, pull: Floats, still: Floats, blind: Floats, start: Floats
) -> Stability:
    """A has true zeros. The weights rest only if nothing pushes them along those directions."""
    basis, r, _ = updates.reduced
    rest, zeros = r.T @ r @ gap, np.linalg.qr(still)[0]
    floor = ROUNDING * np.linalg.norm(rest)
    # No update changes the weights' component along `kept`.
    kept = np.linalg.qr(solve_triangular(r, solve_triangular(r, blind, trans="T")))[0]
    # If a zero direction is also one that updates move along, A has a Jordan block.
    chained = np.linalg.svd(kept.T @ zeros, compute_uv=False)[-1] < ROUNDING
    peeled = zeros
    while peeled.size:
        others = null_space(peeled.T)
        rest = others.T @ rest @ others
        _, singular, right = np.linalg.svd(rest)
        peeled = right[(singular <= floor) & chained].T
    eigenvalues = np.linalg.eigvals(rest).astype(complex)
    sizes = np.abs(updates.reward) + (np.abs(updates.here) + np.abs(updates.ahead)) @ np.abs(start)
    rounding = ROUNDING * np.abs(blind.T @ basis.T @ updates.fitting).sum(axis=1) * sizes.max()
    pushed = np.any(np.abs(blind.T @ pull) > rounding)
    verdict = _by_sign(eigenvalues)
    if verdict == "stable":
        verdict = "drifting" if pushed or chained else "neutral"
    fixed_point = None
    if not pushed:
        system, wanted = np.vstack([gap, kept.T]), np.append(pull, np.zeros(kept.shape[1]))
        fixed_point = start + basis @ np.linalg.lstsq(system, wanted)[0]
    padded = np.append(eigenvalues, np.zeros(len(gap) - len(eigenvalues)))
    return Stability(verdict, np.sort_complex(padded), fixed_point)


def fitted_iteration_growth(updates: Updates, discount: float) -> float:
    """What an error is multiplied by, in the long run, if each sweep refits the weights exactly."""
    if not len(updates.states):
        return 0.0
    return discount * float(np.abs(np.linalg.eigvals(updates.reduced[2])).max())


def expected_path(
    updates: Updates, discount: float, alpha: float, start: Floats, counts: Ints
) -> Floats:
    """[checkpoint] -> the weights after that many expected updates. They may overflow."""
    size = len(start)
    step = np.eye(size + 1)  # the extra 1 carries g
    step[:size] += alpha * np.column_stack([-updates.matrix(discount), updates.vector])
    strides, path = np.diff(counts, prepend=0).tolist(), [np.append(start, 1)]
    with np.errstate(over="ignore", invalid="ignore"):
        leaps = {stride: np.linalg.matrix_power(step, stride) for stride in set(strides)}
        for stride in strides:
            at_rest = np.array_equal(step @ path[-1], path[-1])  # spares it infinity times zero
            path.append(path[-1] if at_rest else leaps[stride] @ path[-1])
    return np.array(path)[1:, :size]
