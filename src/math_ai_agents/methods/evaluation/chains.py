"""The total reward of a Markov chain, to near rounding, whatever its size and shape.

The equations V = r + γPV are written as

    leak(s) V(s) + Σ flow(s, t) (V(s) − V(t)) = r(s),

where flow is γP between different states, and leak is the rest: 1 − γ, plus γ times the chance
of ending. In this form no probability is subtracted from 1, so a residual stays accurate when an
episode lasts a billion steps. Any rough inverse can then be refined until the answer stops moving.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from math_ai_agents.errors import InputError
from math_ai_agents.methods.reachability import strong_components
from math_ai_agents.progress import report_progress
from math_ai_agents.values import EPSILON, Floats, Ints

Inverse = Callable[[Floats], Floats]

_ALWAYS_DENSE = 150  # states
_DENSE_LIMIT = 2_000  # states
_FACTOR_LIMIT = 1e12  # operations, as estimated by `_elimination_work`
_POLISHING_SWEEPS = 1_000
_TOO_SLOW = (
    "The episodes of this policy last too long for their rewards to be totalled in double "
    "precision. Use a smaller discount."
)


class TooSlowToEnd(InputError):
    """The episodes of a policy last so long that double precision cannot total their rewards."""


@dataclass(frozen=True, eq=False)
class Chain:
    """The left side of the equations. Every state must lead to one with a positive leak."""

    origin: Ints
    arrival: Ints
    flow: Floats
    leak: Floats

    @property
    def size(self) -> int:
        return len(self.leak)

    @cached_property
    def diagonal(self) -> Floats:
        return self.leak + np.bincount(self.origin, self.flow, self.size)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """I − γP, with each row divided by its diagonal entry."""
        entries = self.flow / self.diagonal[self.origin], (self.origin, self.arrival)
        return sparse.eye_array(self.size, format="csr") - sparse.csr_array(
            entries, shape=(self.size,) * 2
        )

    def dense_flow(self) -> Floats:
        cells = self.origin.astype(np.intp) * self.size + self.arrival
        return np.bincount(cells, self.flow, self.size**2).astype(float).reshape(self.size, -1)

    def residual(self, values: Floats, reward: Floats) -> Floats:
        gained = self.flow * (values[self.arrival] - values[self.origin])
        return reward - self.leak * values + np.bincount(self.origin, gained, self.size)


def chain_values(chain: Chain, reward: Floats) -> Floats:
    """[state] -> the expected total of the rewards from there on."""
    with np.errstate(all="ignore"):  # an inverse that overflows fails the checks, and is replaced
        for invert in _inverters(chain):
            try:
                values = _refined(chain, reward, invert(chain))
            except (np.linalg.LinAlgError, RuntimeError):  # singular to rounding, or stalled
                continue
            if values is not None:
                return values
        if chain.size <= _DENSE_LIMIT and np.isfinite(totals := _eliminated(chain, reward)).all():
            return totals
    raise TooSlowToEnd(_TOO_SLOW)


def chain_visits(chain: Chain, arrivals: Floats) -> Floats:
    """[state] -> its expected visits, however rare: the same equations, transposed."""
    inflow = np.bincount(chain.arrival, chain.flow, chain.size)
    reverse = Chain(chain.arrival, chain.origin, chain.flow, chain.diagonal - inflow)
    for invert in _inverters(reverse):
        try:
            inverse = invert(reverse)
            visits = inverse(arrivals)
            visits = np.abs(visits + inverse(reverse.residual(visits, arrivals)))
        except (np.linalg.LinAlgError, RuntimeError):
            continue
        # A sweep subtracts nothing, so it mends small entries that a Krylov method left rough.
        for _ in range(_POLISHING_SWEEPS):
            entering = np.bincount(chain.arrival, chain.flow * visits[chain.origin], chain.size)
            before, visits = visits, (arrivals + entering) / chain.diagonal
            if np.all(np.abs(visits - before) <= 1e-12 * visits):
                break
        return visits
    raise TooSlowToEnd(_TOO_SLOW)


def _refined(chain: Chain, reward: Floats, inverse: Inverse) -> Floats | None:
    """Iterative refinement. None if the inverse is too rough for it to converge."""
    # Totalling the leaks must give 1 everywhere. Where it does not, part of the chain holds
    # the episode for longer than the inverse can see, and corrections would be falsely small.
    if chain.leak.min() < 1e-10 and not np.abs(inverse(chain.leak) - 1).max() < 0.01:
        return None
    values = inverse(reward)
    last = np.abs(values).max()
    while True:
        correction = inverse(chain.residual(values, reward))
        values = values + correction
        change, scale = np.abs(correction).max(), np.abs(values).max()
        if change == 0 or change / last * change <= EPSILON * scale:  # what the next would be
            return values
        if not change < last / 2:  # either the rounding in the residual is all that is left, or not
            return values if change <= 1e-12 * inverse(np.abs(reward)).max() else None
        last = change


def _inverters(chain: Chain) -> Iterator[Callable[[Chain], Inverse]]:
    """Ways to invert the chain, the likeliest to be quick first.

    Elimination suits chains that are thin, such as corridors and grids. On those that mix fast
    it fills the matrix in, and there a Krylov method needs only a few dozen products.
    """
    size, edges = chain.size, len(chain.flow)
    if size <= _ALWAYS_DENSE or (size <= _DENSE_LIMIT and edges > size**2 / 10):
        yield _dense_inverse
        return
    component = strong_components(size, chain.origin, chain.arrival)
    if component.max() == size - 1 and np.all(component[chain.origin] > component[chain.arrival]):
        yield lambda chain: _substitution(chain, np.argsort(component))
        return
    work = 0.0 if np.bincount(chain.origin).max() == 1 else _elimination_work(chain)
    thin = work <= size * (4 * size + 20_000)  # a plane grid's is about size² / 2
    if not thin:
        yield lambda chain: _krylov(chain, cycles=10)
    if thin or work <= _FACTOR_LIMIT:
        yield _sparse_inverse
    else:
        yield lambda chain: _krylov(chain, cycles=300, guide=_spanning_tree_inverse(chain))


def _dense_inverse(chain: Chain) -> Inverse:
    # Dominant columns need no row exchanges, so tiny values keep their relative accuracy.
    matrix = np.diag(chain.diagonal) - chain.dense_flow()
    return (np.linalg.inv(matrix) if chain.leak.min() < 0 else np.linalg.inv(matrix.T).T).dot


def _factors(matrix: Any, ordering: str) -> Any:
    # Pivoting on the diagonal is safe for these matrices, and subtracts no flow from another.
    return sparse.linalg.splu(
        matrix.tocsc(), permc_spec=ordering, diag_pivot_thresh=0, options={"SymmetricMode": True}
    )


def _sparse_inverse(chain: Chain) -> Inverse:
    report_progress(f"factorising the equations of {chain.size:,} states")
    # Minimum degree fills in least, but takes quadratic time if a state has very many neighbours.
    factors = _factors(chain.matrix, "COLAMD" if _degrees(chain).max() > 200 else "MMD_AT_PLUS_A")
    return lambda reward: factors.solve(reward / chain.diagonal)


def _substitution(chain: Chain, order: Ints) -> Inverse:
    """The inverse of a chain in which every move leads to a state earlier in the order."""
    lower, place = chain.matrix[order][:, order], np.argsort(order)
    return lambda reward: sparse.linalg.spsolve_triangular(lower, (reward / chain.diagonal)[order])[
        place
    ]


def _degrees(chain: Chain) -> Ints:
    return np.bincount(np.append(chain.origin, chain.arrival), minlength=chain.size)


def _elimination_work(chain: Chain) -> float:
    """About how many operations elimination takes at most: the squared widths of its band."""
    # A few hubs, such as a state that every other can fall back to, are eliminated last, cheaply.
    hub = _degrees(chain) > 10 * np.sqrt(chain.size)
    kept = ~(hub[chain.origin] | hub[chain.arrival]) | (hub.sum() > 50)
    origin, arrival = chain.origin[kept], chain.arrival[kept]
    graph = sparse.csr_array(
        (np.ones(len(origin), bool), (origin, arrival)), shape=(chain.size,) * 2
    )
    place = np.argsort(sparse.csgraph.reverse_cuthill_mckee(graph))
    width = np.zeros(chain.size, np.intp)
    here, there = place[origin], place[arrival]
    np.maximum.at(width, np.maximum(here, there), np.abs(here - there))
    return float(np.square(width, dtype=float).sum())


def _krylov(chain: Chain, cycles: int, guide: Any = None) -> Inverse:
    def inverse(reward: Floats) -> Floats:
        target = reward / chain.diagonal
        scale = np.abs(target).max() or 1.0
        values, stalled = sparse.linalg.gcrotmk(
            chain.matrix,
            target / scale,
            rtol=min(1e-9 + 50 * EPSILON / chain.leak.mean(), 1e-3),  # what rounding allows
            maxiter=cycles,
            M=guide,
            callback=lambda _: report_progress(f"evaluating a policy on {chain.size:,} states"),
            m=15,
            k=15,
        )
        if stalled:
            raise RuntimeError("the Krylov method stalled")
        return values * scale

    return inverse


def _spanning_tree_inverse(chain: Chain) -> Any:
    """The inverse of the chain's strongest tree of links, which is exact along its corridors."""
    identity = sparse.eye_array(chain.size, format="csr")
    links = chain.matrix - identity  # negative, so the least tree is the strongest
    tree = sparse.csgraph.minimum_spanning_tree(links + links.T) != 0
    factors = _factors(identity + links.multiply(tree + tree.T), "COLAMD")
    return sparse.linalg.LinearOperator(links.shape, factors.solve)


def _eliminated(chain: Chain, reward: Floats) -> Floats:
    """Remove the states one at a time, passing each one's flows on to those that lead to it.

    Slow, but no flow or leak is ever subtracted, so it is accurate however long an episode lasts.
    """
    table = np.column_stack([reward, chain.leak, chain.dense_flow()])
    for state in reversed(range(chain.size)):
        row = table[state, : state + 2]  # its reward, its leak, and its flows to the states left
        row /= row[1:].sum()
        entering = np.flatnonzero(table[:state, state + 2])
        table[entering, : state + 2] += np.outer(table[entering, state + 2], row)
    values = np.zeros(chain.size)
    for state in range(chain.size):
        values[state] = table[state, 0] + table[state, 2 : state + 2] @ values[:state]
    return values
