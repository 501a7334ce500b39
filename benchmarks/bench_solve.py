"""`solve` against QuantEcon and Storm, each held to an error of 1e-6 against the same reference.

A user builds a world and solves it once, so against QuantEcon both sides start from the same
arrays and building counts. QuantEcon gets its best method and settings, found in the same run.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import stormpy
from quantecon.markov import DiscreteDP
from scipy import sparse

from benchmarks import models
from benchmarks.harness import Row, Timing, best_of, duration, require
from math_ai_agents import World, load_world, solve

TOLERANCE = 1e-6
BY_SWEEPS = [{"method": "mpi", "k": k} for k in (0, 2, 5, 12, 30, 100)]
BY_EQUATIONS = {"method": "pi"}


def our_world(arrays: models.Arrays, copy: bool) -> World:
    if len(arrays) == 4:
        return World.from_state_action(*arrays)
    return World.from_arrays(*arrays[::-1], copy=copy)


def their_program(arrays: models.Arrays, discount: float) -> DiscreteDP:
    return DiscreteDP(*arrays[:2], discount, *arrays[2:])


def reference_values(program: DiscreteDP, guess: np.ndarray, by_equations: bool) -> np.ndarray:
    """QuantEcon's answer to 1e-9. It starts from our values only to save time."""
    if by_equations:
        return program.solve("pi", v_init=guess).v
    found = program.solve("mpi", v_init=guess, epsilon=2e-9, max_iter=10**4)
    require(found.num_iter < 10**4, "the reference did not converge")
    return found.v


def error(values: Any, reference: np.ndarray) -> float:
    return float(np.abs(np.asarray(values) - reference).max())


def quantecon(
    arrays: models.Arrays, discount: float, reference: np.ndarray, settings: dict[str, Any]
) -> float:
    most = 250 if settings is BY_EQUATIONS else 10**6  # ties can keep it switching for ever

    def run() -> np.ndarray:  # its values are within epsilon / 2
        program = their_program(arrays, discount)
        return program.solve(**settings, epsilon=2 * TOLERANCE, max_iter=most).v

    timing = best_of(run, repeats=15, budget=0.3)
    require(error(timing.result, reference) <= TOLERANCE, f"QuantEcon missed, with {settings}")
    return timing.seconds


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
    name: str, arrays: models.Arrays, discount: float, tried: list[dict[str, Any]]
) -> Iterator[Row]:
    """A row against QuantEcon's best settings; and one against Storm, on a world already built."""
    build = partial(our_world, arrays, copy="copy=False" not in name)
    made = best_of(build, repeats=15, budget=0.3)
    ours = best_of(lambda: solve(build(), discount, TOLERANCE), repeats=15, budget=1.0)
    program, bound = their_program(arrays, discount), ours.result.error_bound
    reference = reference_values(program, ours.result.values, BY_EQUATIONS in tried)
    outcomes = made.result.probability.size
    work = f"{name}, γ {discount} ({outcomes:,} outcomes)"
    require(bound <= TOLERANCE, f"{work}: our bound is {bound}")
    require(error(ours.result.values, reference) <= bound + 1e-9, f"{work}: our bound is wrong")
    seconds = [quantecon(arrays, discount, reference, settings) for settings in tried]
    best = tried[int(np.argmin(seconds))]
    peer = "policy iteration" if best is BY_EQUATIONS else f"k = {best['k']}"
    note = f"{ours.result.method}; building is {duration(made.seconds)} of ours"
    target = 2 if outcomes >= 10**6 else 1
    yield Row(work, f"QuantEcon, {peer}", ours.seconds, min(seconds), target, note)
    if name.startswith("Grid"):
        alone = best_of(lambda w: solve(w, discount), lambda: replace(made.result), budget=1.0)
        timing, precision = storm(program, reference)
        yield Row(work, f"Storm, precision {precision:g}", alone.seconds, timing.seconds, 2)


def grid(goal: str) -> models.Arrays:
    world = load_world({"name": "slippery-grid", "options": {"size": 300, "goal": goal}})
    return models.as_sparse(world, shuffled=True)


def cases() -> Iterator[tuple[str, Callable[[], models.Arrays], float, list[dict[str, Any]]]]:
    """Settings that are far from QuantEcon's best are left out where they would take minutes."""
    every, long = [*BY_SWEEPS, BY_EQUATIONS], [*BY_SWEEPS[-2:], BY_EQUATIONS]
    for n in (1_000, 10_000, 100_000, 1_000_000):
        yield f"Random, {n:,} states", lambda n=n: models.random_sparse(n), 0.99, BY_SWEEPS[2:4]
    for n in (100, 300, 600):
        yield f"Inventory, capacity {n}", lambda n=n: models.inventory(n), 0.99, every[2:]
    yield "Inventory, dense arrays", lambda: models.as_dense(models.inventory(100)), 0.95, every
    for n, discount in ((1_000, 0.95), (10_000, 0.999), (100_000, 0.99)):
        yield f"Queue, capacity {n:,}", lambda n=n: models.queue(n), discount, long
    for n, discount in ((200, 0.95), (2_000, 0.9999), (200_000, 0.99)):
        yield f"Replacement, {n:,} states", lambda n=n: models.replacement(n), discount, long
    yield "Taxi", lambda: models.as_sparse(load_world("gymnasium:Taxi-v4")), 0.99, every
    yield "Tandem queues, capacity 30", lambda: models.tandem_queues(30), 0.99, every[2:]
    yield "Tandem queues, capacity 300", lambda: models.tandem_queues(300), 0.95, BY_SWEEPS[3:]
    for n in (500, 1_600):
        yield f"Growth, {n:,} levels", lambda n=n: models.growth(n), 0.95, every[3:]
    for by_action, paid in ((True, ""), (False, ", rewards ignore the action")):
        for shared in ("", ", copy=False"):
            dense = partial(models.random_dense, 1_000, 10, by_action)
            yield f"Dense, 1,000 states, 10 actions{paid}{shared}", dense, 0.95, every[:3]
    for goal in ("corner", "centre"):
        name = f"Grid, 300×300, shuffled, goal in the {goal}"
        yield name, lambda goal=goal: grid(goal), 0.999, BY_SWEEPS[2:4]


def rows() -> Iterator[Row]:
    for name, arrays, discount, tried in cases():
        yield from compared(name, arrays(), discount, tried)
