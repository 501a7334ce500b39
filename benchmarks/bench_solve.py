"""`solve` against QuantEcon and Storm, each held to an error of 1e-6 against the same reference.

Every timed solve gets a newly built world, so any reordering counts and no cache helps. Each peer
gets its best settings, found in the same run. All the worlds but Taxi are constructed.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import stormpy
from quantecon.markov import DiscreteDP
from scipy import sparse

from benchmarks.harness import Row, Timing, best_of, duration, require
from math_ai_agents import World, load_world, solve
from math_ai_agents.worlds.building import from_columns

TOLERANCE = 1e-6


def random_rows(states: int, actions: int = 4, successors: int = 5) -> tuple[Any, ...]:
    """Reward, transition, state and action for each pair: QuantEcon's sparse form."""
    rng, pairs = np.random.default_rng(0), states * actions
    chances = rng.dirichlet(np.ones(successors), pairs).ravel()
    columns = rng.integers(0, states, pairs * successors, np.int32)
    first = np.arange(0, len(columns) + 1, successors, dtype=np.int32)
    transition = sparse.csr_array((chances, columns, first), shape=(pairs, states))
    transition.sum_duplicates()
    return rng.random(pairs), transition, *np.divmod(np.arange(pairs), actions)


def shuffled(world: World) -> Callable[[], World]:
    """A builder of the same world with its states renumbered at random."""
    name = np.random.default_rng(0).permutation(world.n_states)
    pair = world.outcome_pair
    moves = name[world.pair_state[pair]], world.pair_action[pair], name[world.next_state]
    rest = world.probability, world.reward, world.terminated
    return lambda: from_columns(world.states, world.actions, *moves, *rest)


def as_rows(world: World) -> tuple[Any, ...]:
    """The peers have no terminated outcomes, so an ended game goes to a new absorbing state."""
    end = world.n_states
    resting = np.append(np.flatnonzero(world.terminal), end)
    pair = np.append(world.outcome_pair, world.n_pairs + np.arange(len(resting)))
    landing = np.append(np.where(world.terminated, end, world.next_state), [end] * len(resting))
    chances = np.append(world.probability, np.ones(len(resting)))
    transition = sparse.csr_array((chances, (pair.astype(np.int32), landing.astype(np.int32))))
    state, nothing = np.append(world.pair_state, resting), np.zeros(len(resting), int)
    order = np.argsort(state, kind="stable")
    reward = np.append(world.expected_reward, nothing)
    return (
        reward[order],
        transition[order],
        state[order],
        np.append(world.pair_action, nothing)[order],
    )


def sparse_program(rows: tuple[Any, ...], discount: float) -> Callable[[], DiscreteDP]:
    reward, transition, state, action = rows
    return lambda: DiscreteDP(reward, transition, discount, state, action)


def reference_values(program: DiscreteDP, guess: np.ndarray) -> np.ndarray:
    """QuantEcon's answer to 1e-9. It starts from our values only to save time."""
    start = np.append(guess, np.zeros(program.num_states - len(guess)))
    found = program.solve("mpi", v_init=start, epsilon=2e-9, max_iter=10**6)
    require(found.num_iter < 10**6, "the reference did not converge")
    return found.v[: len(guess)]


def error(values: Any, reference: np.ndarray) -> float:
    return float(np.abs(np.asarray(values)[: len(reference)] - reference).max())


def quantecon(program: DiscreteDP, reference: np.ndarray, **settings: Any) -> Timing:
    # Its values are within epsilon / 2.
    settings |= {"epsilon": 2 * TOLERANCE, "max_iter": 10**6}
    timing = best_of(lambda: program.solve(**settings).v, repeats=15, budget=1.0)
    require(error(timing.result, reference) <= TOLERANCE, f"QuantEcon missed, with {settings}")
    return timing


def storm_model(program: DiscreteDP) -> Any:
    matrix = sparse.csr_array(program.Q).sorted_indices()
    builder = stormpy.datastructures.SparseMatrixBuilder(
        rows=0, columns=0, entries=0, force_dimensions=False, has_custom_row_grouping=True
    )
    row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    entries = row, matrix.indices, matrix.data, program.a_indptr[:-1]
    builder.add_next_values(*(column.tolist() for column in entries))
    labels = stormpy.models.StateLabeling(program.num_states)
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    rewards = stormpy.models.SparseRewardModel(
        optional_state_action_reward_vector=program.R.tolist()
    )
    return stormpy.models.SparseMdp(
        stormpy.models.SparseModelComponents(builder.build(), labels, {"reward": rewards})
    )


def storm(program: DiscreteDP, reference: np.ndarray) -> tuple[Timing, float]:
    """Storm at the loosest precision that is accurate enough, and that precision."""
    model = storm_model(program)
    (formula,) = stormpy.parse_properties(f"Rmax=? [Cdiscount={program.beta}]")
    environment = stormpy.Environment()

    def check() -> Any:
        return stormpy.model_checking(model, formula, environment=environment)

    for precision in 10.0 ** -np.arange(1, 13):
        environment.solver().min_max().precision = stormpy.Rational(float(precision))
        if error(check().get_value_vector(), reference) <= TOLERANCE:
            return best_of(check, budget=1.0), precision
    raise RuntimeError("Storm missed the tolerance at every precision")


def compared(
    work: str,
    target: float | None,
    build: Callable[[], World],
    build_program: Callable[[], DiscreteDP],
    ks: tuple[int, ...],
    also: str = "",
    copied: bool = False,
) -> Iterator[Row]:
    """A row against modified policy iteration with its best k, and one for any other peer."""
    built = best_of(build_program, budget=0.5)
    program = built.result
    made = best_of(build, budget=0.5)
    # Building a tiny world empties the processor's cache, which the peer's runs never suffer.
    # A copy shares only its table, so nothing that `solve` derives from it is kept.
    fresh = (lambda: replace(made.result)) if copied else build
    ours = best_of(lambda world: solve(world, program.beta, TOLERANCE), fresh, 15, budget=3.0)
    reference, bound = reference_values(program, ours.result.values), ours.result.error_bound
    require(bound <= TOLERANCE, f"{work}: our bound is {bound}")
    require(error(ours.result.values, reference) <= bound + 1e-9, f"{work}: our bound is wrong")
    by_k = {k: quantecon(program, reference, method="mpi", k=k).seconds for k in ks}
    k = min(by_k, key=by_k.__getitem__)
    note = (
        f"{ours.result.method}; built in {duration(made.seconds)}, "
        f"QuantEcon's in {duration(built.seconds)}"
    )
    yield Row(
        work, f"QuantEcon, modified policy iteration, k = {k}", ours.seconds, by_k[k], target, note
    )
    if also == "Storm":
        timing, precision = storm(program, reference)
        yield Row(work, f"Storm, precision {precision:g}", ours.seconds, timing.seconds, target)
    if also == "value iteration":
        timing = quantecon(program, reference, method="vi")
        yield Row(work, "QuantEcon, value iteration", ours.seconds, timing.seconds, target)


def random_worlds() -> Iterator[Row]:
    for states, target in ((1_000, None), (10_000, None), (100_000, 2.5), (1_000_000, None)):
        rows = random_rows(states)
        yield from compared(
            f"`solve`, random sparse, {states:,} states, γ 0.99",
            target,
            lambda rows=rows: World.from_state_action(*rows),
            sparse_program(rows, 0.99),
            ks=(3, 5, 8, 12) if states < 10**6 else (5, 8),
        )


def grids() -> Iterator[Row]:
    for goal in ("corner", "centre"):
        grid = load_world({"name": "slippery-grid", "options": {"size": 300, "goal": goal}})
        build = shuffled(grid)
        work = f"`solve`, shuffled 300×300 slippery grid, goal in the {goal}, γ 0.999"
        program = sparse_program(as_rows(build()), 0.999)
        yield from compared(work, 3, build, program, ks=(2, 5, 12), also="Storm")


def dense_worlds() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    transition = rng.random((1_000, 10, 1_000))
    transition /= transition.sum(axis=2, keepdims=True)
    by_action = rng.random((1_000, 10))
    for kind, reward in (("", by_action), (", rewards ignore the action", by_action[:, [0] * 10])):
        yield from compared(
            f"`solve`, dense, 1,000 states, 10 actions{kind}, γ 0.95",
            2,
            lambda reward=reward: World.from_arrays(transition, reward),
            lambda reward=reward: DiscreteDP(reward, transition, 0.95),
            ks=(0, 1, 2, 3, 5),
        )


def taxi() -> Iterator[Row]:
    def build() -> World:
        return load_world("gymnasium:Taxi-v4")

    program = sparse_program(as_rows(build()), 0.99)
    yield from compared(
        "`solve`, Taxi, γ 0.99", 3, build, program, (0, 1, 5), "value iteration", copied=True
    )


def rows() -> Iterator[Row]:
    for group in (random_worlds, grids, dense_worlds, taxi):
        yield from group()
