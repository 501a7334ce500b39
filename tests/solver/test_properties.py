"""`solve` against exact rational arithmetic, on random worlds small enough to try every policy.

The reference shares no code with the library: it evaluates each deterministic policy by Gaussian
elimination on fractions, and takes the best at each state.
"""

import itertools
import os
import random
from fractions import Fraction
from operator import mul

import numpy as np
import pytest
from scipy.sparse import csr_array

from math_ai_agents import InputError, World, load_world, solve
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.solver import proofs, routes
from math_ai_agents.solver.backups import Backup
from math_ai_agents.solver.components import by_components
from math_ai_agents.solver.modified_iteration import _highest_mean
from math_ai_agents.worlds.policies import deterministic_policy

WORLDS = int(os.environ.get("MAA_RANDOM_WORLDS", "100"))  # for each test
SLOW = pytest.mark.slow
REWARDS = {
    "integers": [-2, -1, 0, 0, 1, 2],
    "tenths": [Fraction(n, 10) for n in (-3, -1, 0, 1, 2, 3)],
    "costs": [0, 0, -1, -3],
    "prizes": [0, 0, 0, 0, 1],
    "scales": [10**9, -(10**9), 1, 0, Fraction(-1, 10**9)],
}


def random_table(generator, ending):
    """[state][action] -> outcomes (probability, next state or None, reward), as fractions."""
    size, rewards = generator.randint(1, 4), generator.choice(list(REWARDS.values()))

    def outcomes():
        weights = [generator.choice([1, 1, 2, 7]) for _ in range(generator.choice([1, 1, 2, 3]))]
        return [
            (
                Fraction(weight, sum(weights)),
                None if generator.random() < ending else generator.randrange(size),
                Fraction(generator.choice(rewards)),
            )
            for weight in weights
        ]

    return [[outcomes() for _ in range(generator.randint(1, 3))] for _ in range(size)]


def as_world(table):
    return load_world(
        [
            {
                "state": state,
                "action": action,
                "next_state": landing or 0,
                "probability": float(chance),
                "reward": float(reward),
                "terminated": landing is None,
            }
            for state, actions in enumerate(table)
            for action, outcomes in enumerate(actions)
            for chance, landing, reward in outcomes
        ]
    )


def backed_up(outcomes, values, discount):
    return sum(p * (r + (0 if t is None else discount * values[t])) for p, t, r in outcomes)


def exact_values(table, policy, discount):
    size = len(table)
    rows = [[Fraction(s == t) for t in range(size + 1)] for s in range(size)]
    for state, action in enumerate(policy):
        for chance, landing, reward in table[state][action]:
            rows[state][size] += chance * reward
            if landing is not None:
                rows[state][landing] -= discount * chance
    for s in range(size):
        rows[s] = [entry / rows[s][s] for entry in rows[s]]
        for t in set(range(size)) - {s}:
            rows[t] = [x - rows[t][s] * y for x, y in zip(rows[t], rows[s], strict=True)]
    return [row[size] for row in rows]


def every_policy(table):
    return itertools.product(*(range(len(actions)) for actions in table))


def optimal_values(table, discount):
    every = [exact_values(table, policy, discount) for policy in every_policy(table)]
    return [max(column) for column in zip(*every, strict=True)]


def distance(values, exact):
    return max(abs(Fraction(value) - true) for value, true in zip(values, exact, strict=True))


def check_ties(solution, table, ahead, discount, blur=0):
    """Every true tie is listed, and nothing that is clearly worse than the best."""
    scale = max(abs(r) for actions in table for row in actions for _, _, r in row)
    clearly = (scale + max(map(abs, ahead))) / 10**11
    for actions, listed in zip(table, solution.optimal_actions, strict=True):
        q = [backed_up(outcomes, ahead, discount) for outcomes in actions]
        assert {a for a in range(len(q)) if q[a] >= max(q) - blur} <= set(listed)
        assert all(q[a] >= max(q) - clearly - blur for a in listed)


@pytest.fixture(params=["small", *(pytest.param(r, marks=SLOW) for r in ("components", "sweeps"))])
def route(request, monkeypatch):
    """Tiny worlds are sent down the compiled routes too."""
    if request.param != "small":
        monkeypatch.setattr(routes, "SMALL_WORLD", 0)
        monkeypatch.setattr(proofs, "SMALL_WORLD", 0)
    if request.param == "sweeps":
        monkeypatch.setattr("math_ai_agents.solver.policy_evaluation._FEW_STATES", 0)
        monkeypatch.setattr(routes, "_QUICK_TO_FACTORISE", 0)
        monkeypatch.setattr(routes, "_by_components", lambda *arguments: None)
    return request.param


def test_the_bound_covers_the_values_and_the_policy(route):
    for seed in range(WORLDS):
        generator = random.Random(seed)
        table = random_table(generator, ending=generator.choice([0, 0.2]))
        discount = Fraction(generator.choice(["0", "0.5", "0.9", "0.99", "0.999999"]))
        tolerance = generator.choice([10, 1e-2, 1e-6, 1e-10, 1e-30])
        solution = solve(as_world(table), float(discount), tolerance)
        exact, bound = optimal_values(table, discount), solution.error_bound
        assert distance(solution.values, exact) <= bound, seed
        assert distance(solution.values, exact_values(table, solution.policy, discount)) <= bound
        assert (bound <= tolerance) == (solution.reason is None)
        if bound > tolerance:  # only where rounding really is in the way
            assert bound < 1e-13 * (np.abs(solution.world.reward).max() + 1) / (1 - discount) ** 2
        check_ties(solution, table, exact, discount)


@pytest.mark.parametrize("route", ["small", "sweeps"], indirect=True)
def test_the_residual_bound_holds_where_only_the_discounts_rounding_is_left(route):
    """One state that pays 1 is worth 1/(1 − γ). Its residual is nothing, but γ was rounded."""
    world, pairs, tightest = as_world([[[(1, 0, 1)]]]), np.zeros(1, int), 0
    for gap in range(1, 400):
        discount = 1 - Fraction(gap, 10**6)
        values = np.array([1 / (1 - float(discount))])
        bound = proofs.residual_bound(Backup(world, float(discount)), values, pairs)
        tightest = max(tightest, distance(values, [1 / (1 - discount)]) / Fraction(bound))
    assert 0.4 < tightest <= 1


@pytest.mark.parametrize("route", ["small", "sweeps"], indirect=True)
def test_finite_horizons_match_exact_backward_induction(route):
    for seed in range(WORLDS):
        generator = random.Random(seed)
        table, horizon = random_table(generator, ending=0.2), generator.choice([1, 2, 7, 30])
        discount = Fraction(generator.choice(["0", "0.9", "1"]))
        exact = [0] * len(table)
        for _ in range(horizon):
            ahead = exact
            exact = [max(backed_up(row, ahead, discount) for row in rows) for rows in table]
        solution = solve(as_world(table), float(discount), horizon=horizon)
        assert distance(solution.values, exact) <= solution.error_bound, seed
        check_ties(solution, table, ahead, discount)


def test_discount_one_is_the_limit_of_discounts_below_it(route):
    nearly_one, verdicts = 1 - Fraction(1, 10**60), set()
    for seed in range(WORLDS):
        generator = random.Random(seed)
        table = random_table(generator, ending=generator.choice([0.1, 0.3]))
        world, limit = as_world(table), optimal_values(table, nearly_one)
        try:
            solution = solve(world, 1)
        except InputError as error:
            verdicts.add("refused")
            if max(map(abs, limit)) < 10**30:  # finite only by a loop whose rewards cancel
                assert "undefined" in str(error), seed
                assert world.reward.min() < 0 < world.reward.max(), seed
            continue
        verdicts.add("unproven" if solution.error_bound is None else "proven")
        rough = 1e-12 * np.abs(world.reward).max()
        allowed = (solution.error_bound or rough) + Fraction(1, 10**40)
        assert distance(solution.values, limit) <= allowed, seed
        earned = exact_values(table, solution.policy, nearly_one)
        assert distance(solution.values, earned) <= allowed, seed
        evaluated = policy_values(world, deterministic_policy(world, solution.pairs), 1)
        assert distance(evaluated, earned) <= rough + 1e-40, seed
        check_ties(solution, table, limit, 1, blur=Fraction(1, 10**40))
    assert {"refused", "proven"} <= verdicts


def rare_table(generator):
    """Like `random_table`, with outcomes so rare that one step cannot show what they are worth."""
    size, rewards = generator.randint(2, 4), generator.choice([[0], [0], *REWARDS.values()][:6])
    prizes = rewards if any(rewards) else [0, 1, 1, Fraction(87, 100)]
    chances = [1, 2, *(Fraction(n, 10**k) for n, k in ((1, 9), (1, 15), (1, 18), (3, 18)))]

    def outcome(chance):
        if generator.random() < (0.15 if chance > 0.1 else 0.5):
            return chance, None, Fraction(generator.choice(prizes))
        return chance, generator.randrange(size), Fraction(generator.choice(rewards))

    def outcomes():
        weights = [Fraction(1), *generator.choices(chances, k=generator.choice([0, 1, 1, 2]))]
        return [outcome(weight / sum(weights)) for weight in weights]

    return [[outcomes() for _ in range(generator.randint(1, 3))] for _ in range(size)]


@pytest.mark.slow
def test_rare_outcomes_at_discount_one_get_the_right_value_or_a_refusal(route):
    nearly_one, methods = 1 - Fraction(1, 10**150), set()
    for seed in range(WORLDS):
        table = rare_table(random.Random(seed))
        limit = optimal_values(table, nearly_one)
        size = max(map(abs, limit))
        try:
            solution = solve(as_world(table), 1)
        except InputError as error:
            assert size > 10**100 or "undefined" in str(error), seed
            continue
        methods.add(solution.method)
        allowed = (solution.error_bound or 1e-14 * size) + Fraction(1, 10**60)
        assert distance(solution.values, limit) <= allowed, seed
        if solution.world.reward.min() >= 0:  # nothing cancels, so rounded inputs matter little
            assert allowed <= 1e-6 * max(size, 1), seed
        earned = exact_values(table, solution.policy, nearly_one)
        assert distance(solution.values, earned) <= allowed, seed
    assert "exact fractions" in methods


def layered_table(generator):
    """Up to 24 states in a few blocks, most of which lead only to themselves and to later ones."""
    size, block = generator.randint(2, 24), generator.choice([1, 2, 5, 24])
    kind = generator.choice(["chance of success", "chance of failure", "time", "costs", "mixed"])
    ending, lengths = generator.choice([0.02, 0.2]), generator.choice([[1, 1, 2], [2, 3, 8]])
    steps = {"time": [1, 0], "costs": [0, -1, Fraction(-3, 10)], "mixed": [-2, -1, Fraction(1, 10)]}
    prizes = {"chance of success": [1, 1, 0], "chance of failure": [-1, -1, -1, 0]}

    def outcome(state, chance):
        if generator.random() < ending:
            return chance, None, Fraction(generator.choice(prizes.get(kind) or steps[kind]))
        landing = generator.randrange(state - state % block, min(size, state + block + 2))
        return chance, landing, Fraction(generator.choice(steps.get(kind, [0])))

    def outcomes(state):
        weights = generator.choices([1, 1, 2, 7, 1000], k=generator.choice(lengths))
        return [outcome(state, Fraction(weight, sum(weights))) for weight in weights]

    table = [[outcomes(s) for _ in range(generator.randint(1, 3))] for s in range(size)]
    table[-1][0] = [(Fraction(1), None, Fraction(0))]
    return table


def improved_exactly(table, policy, discount):
    """V*, by policy iteration in fractions."""
    while True:
        values = exact_values(table, policy, discount)
        scores = [[backed_up(row, values, discount) for row in rows] for rows in table]
        if all(max(q) == value for q, value in zip(scores, values, strict=True)):
            return values
        policy = [q.index(max(q)) for q in scores]


@pytest.mark.slow
def test_whatever_the_components_prove_is_true():
    proven = 0
    for seed in range(WORLDS):
        generator = random.Random(seed)
        table, discount = layered_table(generator), generator.choice(["1", "1", "0.9", "0.99999"])
        world = as_world(table)
        if (found := by_components(world, float(discount), len(table))) is None:
            continue
        values, pairs, bound = found
        policy, near = (
            pairs - world.first_pair[:-1],
            min(Fraction(discount), 1 - Fraction(1, 10**70)),
        )
        allowed = Fraction(bound) + Fraction(1, 10**30)
        assert distance(values, exact_values(table, policy, near)) <= allowed, seed
        assert distance(values, improved_exactly(table, policy, near)) <= allowed, seed
        proven += bound <= 1e-9 * max(np.abs(values).max(), 1)
    assert proven > WORLDS / 2


def matrix_table(generator):
    """Rows that are full, consecutive or scattered, long or short, and sum to 1 only nearly."""
    size, kind = generator.choice([3, 8, 11]), generator.choice(["full", "runs", "scattered"])
    rewards = generator.choice(list(REWARDS.values()))

    def outcomes():
        count = size if kind == "full" else generator.choice([1, size - 2, size, size])
        start = generator.randint(0, size - count)
        states = range(start, start + count)
        states = generator.sample(range(size), count) if kind == "scattered" else states
        weights = generator.choices([1, 1, 2, 3, 10_000], k=count)
        reward = Fraction(generator.choice(rewards))
        return [
            (Fraction(w, sum(weights)), s, reward) for w, s in zip(weights, states, strict=True)
        ]

    return [[outcomes() for _ in range(3)] for _ in range(size)]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["dense", "shared", "sparse"])
@pytest.mark.parametrize("eliminating", [False, True])
def test_the_bound_holds_from_matrices(form, eliminating, monkeypatch):
    monkeypatch.setattr(routes, "SMALL_WORLD", 0)
    monkeypatch.setattr("math_ai_agents.worlds.arrays._WORTH_COMPILING", 0)
    if not eliminating:
        monkeypatch.setattr("math_ai_agents.solver.policy_evaluation._FEW_STATES", 0)
    for seed in range(WORLDS // 2):
        generator = random.Random(seed)
        table, scale = matrix_table(generator), generator.choice([1, 1, 1 + 4e-16, 1 - 1e-6])
        transition = np.zeros((len(table), 3, len(table)))
        reward = np.zeros(transition.shape[:2])
        for state, action in np.ndindex(len(table), 3):
            for chance, landing, paid in table[state][action]:
                transition[state, action, landing] = float(chance) * scale
                reward[state, action] = paid
        if form == "sparse":
            rows = csr_array(transition.reshape(reward.size, -1))
            world = World.from_state_action(reward.ravel(), rows, *np.divmod(range(reward.size), 3))
        else:
            world = World.from_arrays(transition, reward, copy=form == "dense")
        discount = Fraction(generator.choice(["0", "0.5", "0.9", "0.99", "0.999999"]))
        solution = solve(world, float(discount), generator.choice([10, 1e-2, 1e-6, 1e-30]))
        bound, policy = solution.error_bound, solution.policy
        assert distance(solution.values, exact_values(table, policy, discount)) <= bound, seed
        assert distance(solution.values, improved_exactly(table, policy, discount)) <= bound, seed


def test_the_ceiling_on_a_full_row_holds_even_where_it_is_nearly_attained():
    """Even rows attain it with a level change; a row that is all but certain, with a spike."""
    for seed in range(WORLDS):
        rng = np.random.default_rng(seed)
        size, evenness = rng.integers(23, 30), rng.choice([0.01, 1, 1e12])
        rows = rng.dirichlet(np.full(size, evenness), (size, 2)) + 1e-30
        world = World.from_arrays(rows, np.zeros(size))
        assert world.peak == pytest.approx(rows.max(), rel=1e-4)
        spike = np.arange(size) == rows.argmax() % size
        for shape in (spike, np.zeros(size), rng.normal(size=size)):
            change = (shape + rng.choice([0, -1, 1e6])) * rng.choice([1e-200, 1, 1e90])
            chances = [*map(Fraction, rows.reshape(-1, size)[rows.argmax() // size])]
            exact = sum(map(mul, chances, map(Fraction, change))) / sum(chances)
            assert exact <= _highest_mean(world, change) <= change.max(), seed
