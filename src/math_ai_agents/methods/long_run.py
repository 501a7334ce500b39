"""Where an endless stream of play spends its time. A game that ends is followed by a new one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from math_ai_agents.methods.evaluation import policy_chain
from math_ai_agents.methods.reachability import never_ending, reachable
from math_ai_agents.worlds.values import Floats, Ints
from math_ai_agents.worlds.world import World

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TINY = 1e-280  # a state that is visited at all keeps a positive share


def habitats(world: World, policy: Floats) -> list[Ints]:
    """The sets of states that the stream may stay in for ever. One run ends up in exactly one.

    If every game ends, that is all the reachable states. Otherwise some game is sooner or later
    caught in a loop with no way out, and there is a set for each such loop.
    """
    from scipy.sparse.csgraph import connected_components

    visited = reachable(world, policy)
    endless = np.flatnonzero(visited & never_ending(world, policy))
    if not len(endless):
        return [np.flatnonzero(visited)]
    chain = policy_chain(world, policy)[0][endless][:, endless]
    count, component = connected_components(chain, connection="strong")
    origin, arrival = (component[end] for end in chain.nonzero())
    leaks = np.bincount(origin[origin != arrival], minlength=count) > 0
    order = np.argsort(component, kind="stable")
    members = np.split(endless[order], np.flatnonzero(np.diff(component[order])) + 1)
    return sorted((members[each] for each in np.flatnonzero(~leaks)), key=lambda states: states[0])


def long_run_shares(world: World, policy: Floats, homes: list[Ints]) -> Iterator[Floats]:
    """For each of the `habitats`: [state] -> its share of the steps, once play is there."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    chain, endless = policy_chain(world, policy)[0], never_ending(world, policy)
    for states in homes:
        inside, arrivals = chain[states][:, states], world.start[states]
        if endless[states[0]]:
            # With no games to count, count the visits between two returns to one state.
            anchor = _busy_state(inside)
            arrivals = 1.0 * (np.arange(len(states)) == anchor)
            inside = inside.multiply(1 - arrivals)
        system = (eye_array(len(states)) - inside.T).tocsc()
        visits = np.atleast_1d(spsolve(system, arrivals))
        shares = np.zeros(world.n_states)
        shares[states] = np.maximum(visits / visits.sum(), TINY)
        yield shares


def _busy_state(chain: "csr_array") -> int:
    """A state that is often returned to. Counting from a rare one would lose every digit."""
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import spsolve

    size = chain.shape[0]
    return int(np.argmax(spsolve((eye_array(size) - (1 - 1e-9) * chain.T).tocsc(), np.ones(size))))
