"""`solve` on worlds whose answers are published, worked by hand, or found by another solver."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from quantecon.markov import DiscreteDP
from scipy import sparse
from scipy.optimize import linprog

from benchmarks import models
from math_ai_agents import InputError, World, load_world, solve
from math_ai_agents.methods.evaluation import policy_values
from math_ai_agents.methods.policies import resolve_policy
from math_ai_agents.progress import showing_progress
from math_ai_agents.worlds.building import from_columns, from_outcomes
from math_ai_agents.worlds.policies import read_policy

BY_COMPONENTS = "policy iteration by components"


def certain(*moves):
    """A world from (state, action, next state or None for the end, reward)."""
    return from_outcomes((s, a, t or s, 1.0, r, t is None) for s, a, t, r in moves)


def built_in(name, **options):
    return load_world({"name": name, "options": options})


def earned(solution):
    world = solution.world
    return policy_values(world, read_policy(world, solution.policy), solution.discount)


def corridor(size, left_prize=0.0):
    """Step left or right. Leaving on the right pays 1, and leaving on the left `left_prize`."""
    state = np.repeat(np.arange(size), 2)
    landing = state + np.tile([-1, 1], size)
    reward = (landing == size) + left_prize * (landing < 0)
    moves = state, np.tile([0, 1], size), np.clip(landing, 0, size - 1), np.ones(2 * size)
    return from_columns(range(size), ("left", "right"), *moves, reward, reward != 0)


def random_world(size, successors=5, ending=0.0, seed=0):
    rng, outcomes = np.random.default_rng(seed), size * 3 * successors
    state, action = np.divmod(np.arange(outcomes) // successors, 3)
    chances = rng.dirichlet(np.ones(successors), size * 3).ravel()
    rest = rng.integers(0, size, outcomes), chances, -rng.random(outcomes)
    return from_columns(range(size), range(3), state, action, *rest, rng.random(outcomes) < ending)


def by_quantecon(world, discount):
    """QuantEcon's value iteration, whose stopping rule holds for rows that sum to less than 1."""
    acting = ~world.terminal
    going_on = world.continuation.copy()[:, acting]
    state = (np.cumsum(acting) - 1)[world.pair_state]
    program = DiscreteDP(world.expected_reward, going_on, discount, state, world.pair_action)
    values = np.zeros(world.n_states)
    for _ in range(10**5):
        before, values[acting] = values[acting], program.bellman_operator(values[acting])
        if np.abs(values[acting] - before).max() < 1e-12:
            return values
    raise AssertionError("the reference did not converge")


# Worked out independently from Gymnasium's tables; ignoring `terminated` gives 835.04 and −100.
@pytest.mark.parametrize(
    ("name", "discount", "horizon", "expected"),
    [
        ("Taxi-v4", 0.99, None, 6.327464),
        ("CliffWalking-v1", 0.99, None, -12.247898),
        ("Taxi-v4", 1, None, 7.93),
        ("CliffWalking-v1", 1, None, -13),
        ("FrozenLake-v1", 1, None, 14 / 17),
        ("FrozenLake-v1", 1, 100, 0.744190),
    ],
)
def test_gymnasium_start_values(name, discount, horizon, expected):
    solution = solve(f"gymnasium:{name}", discount, horizon=horizon)
    assert solution.start_value == pytest.approx(expected, abs=5e-7)
    assert solution.error_bound < 1e-9
    if horizon is None:
        assert earned(solution) == pytest.approx(solution.values, abs=1e-11)


def test_the_policy_does_not_walk_into_a_wall_for_ever():
    solution = solve({"gymnasium": "FrozenLake-v1", "options": {"is_slippery": False}}, 1)
    assert 0 in solution.optimal_actions[0]  # left, into the wall, ties with the way to the goal
    assert solution.start_value == earned(solution)[0] == 1


def test_the_gamblers_ties_are_those_of_exact_arithmetic():
    # Bold play is optimal for an unfavourable coin, which the assertion on the least
    # shortfall checks. Its values are iterated far past double precision.
    win, bold = Fraction(2, 5), [Fraction(0)] * 100 + [Fraction(1)]
    stakes = [range(1, min(capital, 100 - capital) + 1) for capital in range(101)]

    def score(capital, stake):
        return win * bold[capital + stake] + (1 - win) * bold[capital - stake]

    for _ in range(150):
        bold[1:100] = [score(capital, stakes[capital][-1]) for capital in range(1, 100)]
    solution = solve("gambler", 1)
    for capital in range(1, 100):
        shortfall = {stake: bold[capital] - score(capital, stake) for stake in stakes[capital]}
        assert min(shortfall.values()) > -1e-30
        assert solution.optimal_actions[capital] == [s for s in shortfall if shortfall[s] < 1e-30]
        assert abs(solution.values[capital] - bold[capital]) <= solution.error_bound
    assert solution.optimal_actions[51] == [1, 49]


def test_a_missing_action_is_not_worth_zero():
    solution = solve(certain(("a", "x", None, -1), ("b", "y", None, 0)), 0.9)
    assert solution.values.tolist() == [-1, 0]
    assert solution.policy == ["x", "y"]


@pytest.mark.parametrize("discount", [0, 0.9, 0.999999])
def test_rewards_that_differ_by_rounding_tie_and_the_first_is_chosen(discount):
    moves = ("a", "x", "a", 0.3), ("a", "y", "a", 0.1 + 0.2), ("a", "z", "a", 0.29999)
    solution = solve(certain(*moves), discount)
    assert solution.optimal_actions == [["x", "y"]]
    assert solution.policy == ["x"]


def test_a_tie_survives_large_rewards_that_cancel_further_on():
    moves = ("a", "x", None, 0.1), ("a", "y", "b", 0), ("b", "x", "c", 0)
    world = certain(*moves, ("c", "x", "d", 1e6 + 0.1), ("d", "x", None, -1e6))
    assert solve(world, 1).optimal_actions[0] == ["x", "y"]


def test_a_huge_penalty_that_is_never_paid_does_not_loosen_the_bound():
    solution = solve(certain(("a", "x", "a", 1), ("a", "never", "a", -1e30)), 0.9)
    assert abs(solution.values[0] - 10) <= solution.error_bound < 1e-12


@pytest.mark.slow
@pytest.mark.parametrize(("size", "discount"), [(2_000, 0.9), (30_000, 0.99)])
def test_tiny_values_far_from_the_goal_still_rank_the_actions(size, discount):
    solution = solve(corridor(size), discount, tolerance=0.1)
    assert solution.optimal_actions == [["right"]] * size
    assert solution.sharpened.values[0] == pytest.approx(discount ** (size - 1), rel=1e-10, abs=0)
    assert set(solution.policy) == {"right"}


@pytest.mark.slow
def test_a_lesser_goal_at_the_far_end_of_a_long_corridor():
    size, discount = 60_000, 0.99995
    steps = np.arange(size)
    expected = np.maximum(0.2 * discount**steps, discount ** steps[::-1])
    solution = solve(corridor(size, left_prize=0.2), discount)
    assert np.abs(solution.values - expected).max() <= solution.error_bound <= 1e-6


@pytest.mark.slow
def test_a_far_prize_that_takes_a_long_swim_upstream():
    # Drifting left pays a little at once. At this discount, swimming right is best everywhere.
    last = 20_000
    moves = ("left", -1, 1.0), ("right", -1, 0.1), ("right", 0, 0.6), ("right", 1, 0.3)
    prizes = {(0, "left"): 0.005, (last, "right"): 1.0}
    world = from_outcomes(
        (s, a, min(max(s + move, 0), last), chance, prizes.get((s, a), 0.0), False)
        for s in range(last + 1)
        for a, move, chance in moves
    )
    solution = solve(world, 0.99999, tolerance=1e-3)
    assert set(solution.policy) == {"right"}
    assert np.abs(solution.values - earned(solution)).max() <= solution.error_bound <= 1e-3


def test_a_loose_tolerance_changes_no_tie():
    world = built_in("slippery-grid", size=70)
    loose, tight = solve(world, 0.9, tolerance=1), solve(world, 0.9, tolerance=1e-12)
    assert loose.optimal_actions == tight.optimal_actions
    assert loose.optimal_actions[71 * 66] == ["right", "down"]  # on the diagonal, by symmetry
    assert loose.optimal_actions[-2] == ["right"]


def test_a_tolerance_below_rounding_is_reported_and_not_chased():
    solution = solve(certain(("a", "x", "a", 1e12)), 0.999)
    assert abs(solution.values[0] - 10**15) <= solution.error_bound < 1e4
    assert "finer than double precision" in solution.reason


def test_short_episodes_keep_a_tight_bound_at_a_discount_next_to_one():
    solution = solve("asteroid-hop", 1 - 1e-15)
    assert solution.error_bound < 1e-12
    assert solution.start_value == pytest.approx(1, abs=1e-12)


def test_sharpening_still_meets_the_tolerance():
    assert solve("gymnasium:Taxi-v4", 0.9999, tolerance=3e-10).sharpened.error_bound <= 3e-10


def dense_world(by_action):
    rng = np.random.default_rng(1)
    transition = rng.dirichlet(np.full(120, 2.0), (120, 4))
    return World.from_arrays(transition, rng.normal(size=(120, 4) if by_action else 120))


def from_matrix(arrays):
    return World.from_state_action(*arrays)


LARGE = {
    "fast mixing": (lambda: random_world(4_000), "modified policy iteration"),
    "rarely ending": (lambda: random_world(4_000, ending=0.002), "modified policy iteration"),
    "certain moves": (lambda: random_world(15_000, successors=1), "modified policy iteration"),
    "dense": (lambda: dense_world(True), "modified policy iteration"),
    "dense, rewards by state": (lambda: dense_world(False), "modified policy iteration"),
    "grid": (lambda: built_in("slippery-grid", size=64, goal="centre"), "Gauss–Seidel sweeps"),
    "corridor": (lambda: corridor(3_000, left_prize=0.5), BY_COMPONENTS),
    "queue": (lambda: from_matrix(models.queue(3_000)), "modified policy iteration"),
    "two queues": (lambda: from_matrix(models.tandem_queues(40)), "modified policy iteration"),
    "inventory": (lambda: from_matrix(models.inventory(60)), "modified policy iteration"),
    "middling": (lambda: random_world(700), "modified policy iteration"),
}


@pytest.mark.parametrize("kind", LARGE)
def test_each_route_agrees_with_quantecon(kind):
    build, method = LARGE[kind]
    world = build()
    reference = by_quantecon(world, 0.95)  # within 2e-11
    for tolerance in (1e-2, 1e-6):
        solution = solve(world, 0.95, tolerance)
        assert solution.error_bound <= tolerance
        assert np.abs(solution.values - reference).max() <= solution.error_bound + 2e-11
        assert np.abs(solution.values - earned(solution)).max() <= solution.error_bound
    assert solution.method == method
    assert (
        np.abs(solution.sharpened.values - reference).max()
        <= solution.sharpened.error_bound + 2e-11
    )


@pytest.mark.parametrize("seed", range(5))
def test_discount_one_agrees_with_a_linear_program(seed):
    world = random_world(200, successors=2, ending=0.05, seed=seed)
    own = sparse.eye_array(world.n_states, format="csr")[world.pair_state]
    program = linprog(
        np.ones(world.n_states), world.continuation - own, -world.expected_reward, bounds=(None, 0)
    )
    assert solve(world, 1).values == pytest.approx(program.x, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "method"), [(60, BY_COMPONENTS), (200, "sweeps")])
def test_a_grid_with_no_discount_is_swept_once_it_is_too_wide_to_eliminate(size, method):
    solution = solve(built_in("slippery-grid", size=size), 1)
    assert solution.method == method
    assert np.abs(solution.values - earned(solution)).max() <= solution.error_bound < 1e-8


@pytest.mark.slow
def test_a_long_random_walk_with_no_discount():
    solution = solve(built_in("random-walk", states=30_000), 1)
    assert (
        np.abs(solution.values - np.arange(30_002) % 30_001 / 30_001).max() <= solution.error_bound
    )
    assert solution.error_bound < 1e-6


def test_a_loop_that_pays_nothing_is_worth_zero():
    # Value iteration stops at 1 here, with a residual of 0.
    world = certain(("a", "take", "b", 1), ("a", "wait", "a", 0), ("b", "pay", None, -2))
    solution = solve(world, 1)
    assert solution.values.tolist() == [0, -2]
    assert solution.policy == ["wait", "pay"]
    assert solution.error_bound < 1e-13


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ([("b", "x", "b", 1e-12), ("b", "y", None, 5)], "'b' is unbounded"),
        ([("b", "x", "c", 3), ("c", "x", "b", -2), ("b", "y", None, 0)], "'b' is unbounded"),
        ([("b", "x", "b", -1)], "'b' is unbounded or undefined"),
        ([("b", "x", "c", 1), ("c", "x", "b", -1)], "'b' is unbounded or undefined"),
        ([("b", "x", "c", 1), ("c", "x", "b", -1), ("b", "y", None, -5)], "'b' is undefined"),
    ],
)
def test_a_value_that_does_not_exist_is_refused_by_name(moves, message):
    with pytest.raises(InputError, match=message):
        solve(certain(("a", "x", None, 0), *moves), 1)


def test_a_loop_that_gains_less_than_it_loses_is_fine():
    solution = solve(certain(("a", "x", "b", 2), ("b", "x", "a", -3), ("b", "y", None, -1)), 1)
    assert solution.values.tolist() == [1, -1]
    assert solution.error_bound < 1e-13


def test_a_loop_that_cancels_gives_values_without_a_bound():
    solution = solve(certain(("a", "x", "b", 1), ("b", "x", "a", -1), ("b", "y", None, 10)), 1)
    assert solution.values.tolist() == earned(solution).tolist() == [11, 10]
    assert solution.error_bound is None
    assert "cancel" in solution.reason


def worth_the_wait(size):
    """Settle for 0.87, or go round a ring that pays 1 with a chance of 1e-18 a step."""
    moves = ("settle", 1.0, 0.87, True), ("wait", 1.0, 0.0, False), ("wait", 1e-18, 1.0, True)
    return from_outcomes((s, a, (s + 1) % size, *rest) for s in range(size) for a, *rest in moves)


@pytest.mark.parametrize("size", [1, 2, 20, 40_000])
def test_a_lead_too_small_to_see_in_one_step_is_found(size):
    solution = solve(worth_the_wait(size), 1)
    assert np.abs(solution.values - 1).max() <= solution.error_bound < 1e-12
    assert set(solution.policy) == {"wait"}


@pytest.mark.slow
def test_such_a_world_is_refused_if_it_is_too_large_for_exact_arithmetic():
    rare = [(s, "wait", 0, 1e-18, 0.9 + s % 2 / 10, True) for s in range(40_000)]
    usual = ("settle", 1.0, 0.87, True), ("wait", 1.0, 0.0, False)
    ring = [(s, a, (s + 1) % 40_000, *rest) for s in range(40_000) for a, *rest in usual]
    world = from_outcomes(ring + rare)  # waiting is worth 0.95
    with pytest.raises(InputError, match=r"^discount"):
        solve(world, 1)


def test_a_gain_hidden_among_large_rewards_is_refused():
    moves = ("a", "x", "b", 1e9), ("b", "x", "c", -1e9), ("c", "x", "a", 1e-9)
    with pytest.raises(InputError, match="unbounded"):
        solve(certain(*moves, ("a", "y", None, 1e9)), 1)


@pytest.mark.parametrize("goal", [100, 3_000])
def test_a_sure_prize_is_proven_however_long_it_may_take(goal):
    solution = solve(built_in("asteroid-hop", goal=goal, jump_probability=0.1), 1)
    assert np.abs(solution.values[:-1] - 1).max() <= solution.error_bound < 1e-12


def test_a_discount_that_is_mostly_rounding_is_refused():
    with pytest.raises(InputError, match=r"^discount"):
        solve(certain(("a", "x", "a", 1)), 1 - 1e-16)


def test_the_best_first_step_depends_on_the_horizon():
    # JUMP less THRUST at state 7, by hand for the first three.
    leads = [
        np.diff(solve("asteroid-hop", 0.9, horizon=h).action_values[14:16]) for h in range(1, 6)
    ]
    assert np.ravel(leads) == pytest.approx([0.6, 0.06, -0.093, -0.035, 0.003], abs=5e-4)
    longest = solve("asteroid-hop", 0.9, horizon=10**6)
    assert longest.values == pytest.approx(solve("asteroid-hop", 0.9).values, abs=1e-13)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("discount", bad) for bad in (-0.1, 1.01, np.nan, None, True, "high")),
        *(("tolerance", bad) for bad in (0, -1, np.inf)),
        *(("horizon", bad) for bad in (0, 2.5, -3, 10**7)),
    ],
)
def test_bad_arguments_are_refused_by_name(name, value):
    with pytest.raises(InputError, match=f"^{name}"):
        solve("asteroid-hop", **({"discount": 0.9} | {name: value}))


def test_a_policy_by_name_is_the_solvers():
    world = load_world("asteroid-hop")
    policy = solve(world, np.float32(0.9)).policy
    assert policy == ["JUMP"] * 8 + ["THRUST"] * 2 + [None]
    assert np.array_equal(resolve_policy(world, "optimal", 0.9), resolve_policy(world, policy, 0.9))


@pytest.mark.parametrize("junk", [np.nan, np.inf, 1e30])
def test_the_proof_does_not_trust_an_evaluation(junk, monkeypatch):
    world = from_matrix(models.queue(300))
    right = solve(world, 0.99)
    spoiled = "math_ai_agents.solver.policy_rows.eliminate"
    monkeypatch.setattr(spoiled, lambda *arguments: arguments[3].put(7, junk) or 0)
    with np.errstate(all="ignore"):
        found = solve(world, 0.99)
    assert np.abs(found.values - right.values).max() <= found.error_bound + right.error_bound < 2e-6


@pytest.mark.parametrize("gap", [1e-13, 5e-13, 1e-12, 3e-12, 1e-9])
@pytest.mark.parametrize("tolerance", [1e-9, 1e-10, 1e-11])
def test_an_extrapolation_near_rounding_is_not_taken_for_a_backup(gap, tolerance):
    """Two closed classes whose mean costs differ by `gap`. Action 1 is a dearer action 0."""
    first, transition = np.arange(256) < 160, np.zeros((256, 2, 256))
    transition[:160, :, :160], transition[160:, :, 160:] = 1 / 160, 1 / 96
    reward = np.tile([-1.25, -0.75], 128) - gap * ~first
    world = World.from_arrays(transition, np.column_stack([reward, reward - 0.001]))
    solution = solve(world, 0.99, tolerance)
    truth = reward + 99 * np.where(first, reward[:160].mean(), reward[160:].mean())
    assert np.abs(solution.values - truth).max() <= solution.error_bound < 1e-9
    assert set(solution.policy) == {0}


def test_sweeps_settle_a_world_of_period_two():
    """Over an even number of sweeps, its alternating error looks like a steady one."""
    rng, (state, action) = np.random.default_rng(0), np.divmod(np.arange(8_000), 2)
    landing = 2 * rng.integers(0, 2_000, (8_000, 5)) + 1 - state[:, None] % 2
    rows = sparse.csr_array((np.full(40_000, 0.2), landing.ravel(), np.arange(0, 40_001, 5)))
    world = World.from_state_action(rng.random(8_000) + state % 2, rows, state, action)
    solution = solve(world, 0.9)
    assert solution.method == "modified policy iteration"
    assert np.abs(solution.values - earned(solution)).max() <= solution.error_bound <= 1e-6


def test_a_long_solve_reports_progress(capsys):
    with showing_progress(every=0):
        solve(built_in("slippery-grid", size=64), 0.99)
    assert "sweep 5" in capsys.readouterr().err


@pytest.mark.slow
def test_small_worlds_do_not_import_numba():
    script = (
        "import sys; from math_ai_agents import solve; "
        "solve('asteroid-hop', 0.9).optimal_actions; solve('random-walk', 1); "
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_number_of_threads_changes_no_digit(monkeypatch):
    """Every pass is shared out, with states that do not divide evenly."""
    monkeypatch.setattr("math_ai_agents.threads._WORTH_A_THREAD", 1)
    rng = np.random.default_rng(0)
    transition = rng.dirichlet(np.full(701, 0.5), (701, 3))
    world, found = World.from_arrays(transition, rng.random(701)), []
    for threads in ("1", "3"):
        monkeypatch.setenv("MAA_THREADS", threads)
        found.append(solve(world, 0.95))
    assert found[0].values.tolist() == found[1].values.tolist()
    assert found[0].policy == found[1].policy
    assert found[0].error_bound == found[1].error_bound <= 1e-6
