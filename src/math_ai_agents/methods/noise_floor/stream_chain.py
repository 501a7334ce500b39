"""Episode after episode under one policy, seen as a single Markov chain that never stops.

This is the stream that a TD learner watches. When an episode ends, the chain goes to a start state.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from math_ai_agents.methods.reachability import spread
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.world import World


@dataclass(frozen=True)
class StreamChain:
    """The visited states, renumbered from 0, and the *edges* between them, sorted by source.

    An edge gathers a state's outcomes that go on to one successor, or all those that end the
    episode. Its *surprise* is the TD error that the true values would have: r + γV(s') − V(s).
    """

    start: Floats
    first_edge: Ints
    source: Ints
    successor: Ints  # the source itself on an edge that ends the episode
    probability: Floats
    reach: Floats  # the successor's weight in the target: γ, or 0 when the episode ends
    restart: Floats  # the chance that a new episode starts after the edge
    surprise: Floats
    squared_surprise: Floats

    @property
    def size(self) -> int:
        return len(self.start)

    def by_source(self, per_edge: Floats) -> Floats:
        """[state, …] -> the expectation over its edges."""
        return np.add.reduceat((per_edge.T * self.probability).T, self.first_edge[:-1])

    def to_successors(self, weight: Floats) -> Floats:
        """[edge, state] -> the edge's weight, at its successor."""
        matrix = np.zeros((len(self.source), self.size))
        matrix[np.arange(len(self.source)), self.successor] = weight
        return matrix

    @cached_property
    def landing(self) -> Floats:
        """[edge, state] -> the chance that the stream is there next."""
        return self.to_successors(1 - self.restart) + np.outer(self.restart, self.start)

    @cached_property
    def share(self) -> Floats:
        """[state] -> its long-run share of the steps.

        States are eliminated one at a time with no subtraction (the method of Grassmann, Taksar
        and Heyman), so that a share of 1e-12 is as accurate as one of a half.
        """
        moves = self.by_source(self.landing)
        for last in range(self.size - 1, 0, -1):
            moves[:last, last] /= moves[last, :last].sum()
            moves[:last, :last] += np.outer(moves[:last, last], moves[last, :last])
        share = np.ones(self.size)
        for state in range(1, self.size):
            share[state] = share[:state] @ moves[:state, state]
        return share / share.sum()

    @cached_property
    def drift(self) -> Floats:
        """The matrix D(I − γP): on average, a step moves the errors e by −α · drift · e."""
        ahead = self.by_source(self.to_successors(self.reach))
        return self.share[:, None] * (np.eye(self.size) - ahead)

    @cached_property
    def noisy(self) -> Bools:
        """[state] -> whether its target is random, or leans on a state whose target is."""
        random, leans = self.by_source(self.squared_surprise) > 0, self.reach > 0
        return spread(random, self.successor[leans], self.source[leans])


def surprises(world: World, values: Floats, discount: float) -> Floats:
    """[outcome] -> r + γV(s') − V(s). What is only the rounding of `values` counts as zero."""
    future, here = discount * world.value_ahead(values), values[world.outcome_state]
    surprise = world.reward + future - here
    return np.where(np.abs(surprise) > 1e-11 * (np.abs(future) + np.abs(here)), surprise, 0.0)


def stream_chain(
    world: World, policy: Floats, visited: Bools, values: Floats, discount: float, cut_chance: float
) -> StreamChain:
    """The chain of a policy whose episodes end, or are cut short with `cut_chance` at each step."""
    states = np.flatnonzero(visited)
    number = np.cumsum(visited) - 1
    origin = world.outcome_state
    chance = policy[world.outcome_pair] * world.probability
    used = visited[origin] & (chance > 0)
    chance, surprise = chance[used], surprises(world, values, discount)[used]
    ending = len(states)
    arrival = np.where(world.terminated, ending, number[world.next_state])[used]
    keys, edge = np.unique(number[origin[used]] * (ending + 1) + arrival, return_inverse=True)
    source, arrival = np.divmod(keys, ending + 1)
    probability, ends = np.bincount(edge, chance).astype(float), arrival == ending
    return StreamChain(
        start=world.start[states],
        first_edge=np.searchsorted(source, np.arange(len(states) + 1)),
        source=source,
        successor=np.where(ends, source, arrival),
        probability=probability,
        reach=np.where(ends, 0.0, discount),
        restart=np.where(ends, 1.0, cut_chance),
        surprise=np.bincount(edge, chance * surprise) / probability,
        squared_surprise=np.bincount(edge, chance * surprise**2) / probability,
    )
