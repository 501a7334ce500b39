"""The exact worth of many learned policies at once, including those that never end.

Every policy gets its own copy of the world, and the copies are solved as one sparse system. That
is many times quicker than thousands of small solves.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from math_ai_agents.experiments.bands import Band, spread_band
from math_ai_agents.experiments.runs import in_threads
from math_ai_agents.methods.action_choice import epsilon_greedy_policy
from math_ai_agents.methods.episode_length import steps_that_matter, stopwatch
from math_ai_agents.methods.evaluation import action_values, idle_loops, policy_values
from math_ai_agents.methods.reachability import never_ending, reachable
from math_ai_agents.solver import Solution
from math_ai_agents.values import Bools, Floats, Ints
from math_ai_agents.worlds.policies import deterministic_policy, uniform_policy
from math_ai_agents.worlds.world import World

BATCH_OUTCOMES = 100_000
MAX_SCORED = 30_000_000  # action values, over all the tables of one experiment
LONGEST_EPISODE = 1e9  # steps; past this, rounding swamps a value at discount 1
NO_VALUE = (
    "At discount 1 the policy's rewards go on for ever, or for over a billion steps, so it has "
    "no value that can be stated."
)


class PolicyScores(NamedTuple):
    """One entry for each policy."""

    value: Floats  # of an episode from the start; minus infinity where there is NO_VALUE
    loops: Bools  # whether an episode can reach a state from which it never ends


def _side_by_side(world: World, copies: int) -> World:
    """Copies of a world that never meet. An episode starts in any one of them."""

    def shifted(positions: Ints, size: int) -> Ints:
        return (positions + size * np.arange(copies, dtype=positions.dtype)[:, None]).ravel()

    def firsts(first: Ints) -> Ints:
        return np.append(first[:1], shifted(first[1:], first[-1]))

    return World(
        states=range(world.n_states * copies),
        actions=world.actions,
        first_pair=firsts(world.first_pair),
        pair_action=np.tile(world.pair_action, copies),
        first_outcome=firsts(world.first_outcome),
        probability=np.tile(world.probability, copies),
        next_state=shifted(world.next_state, world.n_states),
        reward=np.tile(world.reward, copies),
        terminated=np.tile(world.terminated, copies),
        start=np.tile(world.start / copies, copies),
    )


def _score_batch(world: World, policies: Floats, discount: float) -> tuple[Floats, Bools]:
    count = len(policies)
    copies = _side_by_side(world, count)
    visited = reachable(copies, policies.ravel())
    policy = policies.ravel() * visited[copies.pair_state]  # elsewhere it may do as it likes
    loops = (visited & never_ending(copies, policy)).reshape(count, -1).any(axis=1)
    valueless = np.zeros(count, bool)
    if discount == 1:
        valueless = (
            steps_that_matter(copies, policy).reshape(count, -1).max(axis=1) > LONGEST_EPISODE
        )
        policy *= np.repeat(~valueless, world.n_pairs)
    values = policy_values(copies, policy, discount).reshape(count, -1) @ world.start
    return np.where(valueless, -np.inf, values), np.asarray(loops)


def score_tables(world: World, tables: Floats, discount: float, epsilon: float = 0) -> PolicyScores:
    """Score acting ε-greedily, with random ties, on each of `tables[..., pair]`."""
    flat = tables.reshape(-1, world.n_pairs)
    # Tables with the same greedy actions give the same policy, which is scored once.
    parts = np.array_split(flat, min(len(flat), 1 + flat.size // 1_000_000))
    masks = (epsilon_greedy_policy(part, world.first_pair) > 0 for part in parts)
    greedy = np.concatenate([np.packbits(mask, axis=1) for mask in masks])
    keys = np.ascontiguousarray(greedy).view(f"V{greedy.shape[1]}").ravel()
    _, distinct, which = np.unique(keys, return_index=True, return_inverse=True)
    size = max(1, BATCH_OUTCOMES // len(world.probability))

    def score(batch: int) -> tuple[Floats, Bools]:
        chosen = flat[distinct[batch * size : (batch + 1) * size]]
        policies = epsilon_greedy_policy(chosen, world.first_pair, epsilon)
        return _score_batch(world, policies, discount)

    scores = in_threads(score, -(-len(distinct) // size), "batches of policies valued")
    columns = (np.concatenate(column)[which] for column in zip(*scores, strict=True))
    return PolicyScores(*(column.reshape(tables.shape[:-1]) for column in columns))


def believed_values(world: World, tables: Floats) -> Floats:
    """What each of `tables[..., pair]` says that an episode is worth: its best start value."""
    acting = ~world.terminal
    return np.maximum.reduceat(tables, world.first_pair[:-1][acting], axis=-1) @ world.start[acting]


def usual_pairs(world: World, tables: Floats) -> Bools:
    """[pair] -> whether no other pair of its state is greedy in more of `tables[run, pair]`."""
    votes = epsilon_greedy_policy(tables, world.first_pair).sum(axis=0)
    return epsilon_greedy_policy(votes, world.first_pair) > 0


def typical_length(solution: Solution, max_steps: int) -> float:
    """About how long a learner's episodes may be: the longer of random and of optimal play."""
    counting = stopwatch(solution.world)
    policies = uniform_policy(counting), deterministic_policy(counting, solution.pairs)
    # A chance of 1/max_steps that any step is the last stands in for the time limit.
    lengths = (policy_values(counting, policy, 1 - 1 / max_steps) for policy in policies)
    return max(float(counting.start @ each) for each in lengths)


def value_band(values: Floats) -> Band:
    """The median run and the middle 90%. A run with NO_VALUE ranks last, so nothing is averaged."""
    return spread_band(values, interpolate=False)


def median_value(values: Floats) -> float:
    """The median run's value."""
    return float(value_band(values).centre)


def value_tolerance(solution: Solution) -> float:
    """Start values of this world that are closer than this count as equal.

    Rounding grows with the rewards and values that optimal play meets, each weighed by its chance.
    So a huge penalty that is avoided, or that almost never comes, hides no real difference.
    """
    world = solution.world
    policy = deterministic_policy(world, solution.pairs)
    policy *= reachable(world, policy)[world.pair_state]
    sizes = np.abs(world.reward) + np.abs(solution.values[world.pair_state])[world.outcome_pair]
    if solution.discount == 1:  # a loop that is never left pays nothing on average
        policy *= ~idle_loops(world, policy)[world.pair_state]
    met = policy_values(replace(world, reward=sizes), policy, solution.discount)
    return 1e-13 * float(world.start @ met)


def action_gaps(solution: Solution) -> Floats:
    """[pair] -> V*(s) − Q*(s, a), which is exactly 0 for a best action."""
    shortfall = solution.values[solution.world.pair_state] - solution.action_values
    return np.where(solution.optimal_pairs, 0.0, np.maximum(shortfall, 0))


def optimal_share(solution: Solution, values: Floats) -> float:
    """The share of these start values that are the optimum."""
    return float(np.mean(solution.start_value - values <= value_tolerance(solution)))


def worth(value: float) -> str:
    """A policy's value as the end of a sentence about it."""
    return f"is worth {value:.4g}" if np.isfinite(value) else "goes on too long to be valued"


def best_epsilon_greedy_value(solution: Solution, discount: float, epsilon: float) -> float:
    """The most that an episode can be worth when a share ε of all actions is chosen at random.

    This is policy iteration among ε-greedy policies (Sutton and Barto, section 5.4).
    """
    world, tolerance = solution.world, value_tolerance(solution)
    if epsilon == 0:
        return solution.start_value
    within_reach = reachable(world)[world.pair_state]
    policy = (1 - epsilon) * deterministic_policy(world, solution.pairs)
    policy = within_reach * (policy + epsilon * uniform_policy(world))
    values = np.full(world.n_states, -np.inf)
    while discount < 1 or steps_that_matter(world, policy).max() <= LONGEST_EPISODE:
        previous, values = values, policy_values(world, policy, discount)
        if np.sum(values - previous) <= tolerance:
            return float(world.start @ values)
        q = action_values(world, values, discount)
        policy = within_reach * epsilon_greedy_policy(q, world.first_pair, epsilon)
    return -np.inf
