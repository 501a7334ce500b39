"""Where an endless stream of experience spends its time. A new episode follows each that ends."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from math_ai_agents.methods.evaluation import policy_chain
from math_ai_agents.methods.evaluation.chains import Chain, chain_visits
from math_ai_agents.methods.reachability import (
    moves,
    never_ending,
    reachable,
    recurring,
    strong_components,
)
from math_ai_agents.values import Floats, Ints
from math_ai_agents.worlds.world import World

TINY = 1e-280  # a state that is visited at all keeps a positive share


def recurrent_classes(world: World, policy: Floats) -> list[Ints]:
    """The sets of states that the stream may never leave. One run ends up in exactly one.

    If every episode ends, that is all the reachable states. Otherwise one is sooner or later
    caught in a loop with no way out, and there is a set for each such loop.
    """
    visited = reachable(world, policy)
    endless = visited & never_ending(world, policy)
    if not endless.any():
        return [np.flatnonzero(visited)]
    trapped = np.flatnonzero(recurring(world, policy, endless))
    component = strong_components(world.n_states, *moves(world, policy > 0))[trapped]
    order = np.argsort(component, kind="stable")
    members = np.split(trapped[order], np.flatnonzero(np.diff(component[order])) + 1)
    return sorted(members, key=lambda states: states[0])


def long_run_shares(world: World, policy: Floats, classes: list[Ints]) -> Iterator[Floats]:
    """For each recurrent class: [state] -> its share of the steps, once the stream is there."""
    chain, endless = policy_chain(world, policy)[0], never_ending(world, policy)
    for states in classes:
        inside, arrivals = chain[states][:, states], world.start[states]
        if endless[states[0]]:
            # With no episodes to count, count the visits between two returns to one state.
            # It must be a busy state: counting from a rare one would lose every digit.
            anchor = expected_visits((1 - 1e-9) * inside, np.ones(len(states))).argmax()
            arrivals = 1.0 * (np.arange(len(states)) == anchor)
            inside = inside.multiply(1 - arrivals)
        visits = expected_visits(inside, arrivals)
        shares = np.zeros(world.n_states)
        shares[states] = np.maximum(visits / visits.sum(), TINY)
        yield shares


def expected_visits(chain: csr_array, arrivals: Floats) -> Floats:
    """[state] -> its visits in one episode, which must end: η = arrivals + Pᵀη."""
    if not arrivals.any():
        return arrivals
    links = chain.tocoo()
    moved = (links.row != links.col) & (links.data > 0)
    leak = np.maximum(1 - chain.sum(axis=1), 0)
    equations = Chain(links.row[moved], links.col[moved], links.data[moved], leak)
    return chain_visits(equations, arrivals)
