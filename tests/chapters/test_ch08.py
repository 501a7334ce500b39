"""Chapter 8 as its users call it. Expected values are hand calculations or exact values."""

import re

import numpy as np
import pytest

from math_ai_agents import InputError, analyze, figure_svg, report_text
from math_ai_agents.worlds.logs import load_log

GO = {"A": "go", "B": "go"}
FOUR_GAMES = {
    "episode": [1, 1, 2, 2, 3, 4, 4],
    "state": list("ABABAAB"),
    "action": ["go", "go", "go", "stop", "stop", "go", "go"],
    "reward": [1, 3, 1, 0, 0, 1, 5],
    "next_state": ["B", "end", "B", "end", "end", "B", "end"],
    "terminated": [False, True, False, True, True, False, True],
    "action_probability": [0.5] * 7,
}
NO_COLUMN = {name: column for name, column in FOUR_GAMES.items() if name != "action_probability"}


def rows(report):
    return {row["estimator"]: row for row in report["quantities"]["estimators"]}


def on_log(log, policy, **more):
    report = analyze(8, {"log": log, "policy": policy, "discount": 1} | more)
    assert report_text(report)
    return report


def one_state(*episodes, ends=True):
    """A log in which each step is (action, probability) and pays 1."""
    return [
        {"episode": number, "state": "s", "action": action, "reward": 1, "next_state": "s"}
        | {"terminated": ends and t == len(episode), "action_probability": chance}
        for number, episode in enumerate(episodes)
        for t, (action, chance) in enumerate(episode, 1)
    ]


def test_a_near_behaviour_gives_honest_intervals():
    report = analyze(8)
    found = rows(report)
    assert report["quantities"]["true_value"] == pytest.approx(0.52199202)
    for row in found.values():
        assert row["coverage"] > 0.9
        assert row["mean"] == pytest.approx(0.52199202, abs=4 * row["rms_error"] / 20)
    assert found["doubly-robust"]["rms_error"] < found["ordinary"]["rms_error"] / 2
    assert found["per-decision"]["mean"] == pytest.approx(found["ordinary"]["mean"])


def test_a_random_behaviour_does_not_and_the_report_says_so():
    report = analyze(8, case="changed")
    found = rows(report)
    assert found["ordinary"]["median"] < 0.522 < found["weighted"]["median"]
    assert found["weighted"]["coverage"] < 0.5
    assert report["quantities"]["weight_variance"] is None
    assert found["ordinary"]["coverage"] < 0.9


def test_the_behaviour_as_target_is_the_plain_mean():
    found = on_log(
        {"simulate": "tool-assistant", "episodes": 200}, "uniform", world="tool-assistant"
    )
    assert found["quantities"]["effective_sample_size"] == pytest.approx(200)
    for name in ("ordinary", "weighted", "per-decision"):
        assert rows(found)[name]["estimate"] == pytest.approx(found["quantities"]["logged_return"])


@pytest.mark.parametrize(
    "source", [{"log": FOUR_GAMES}, {"log": NO_COLUMN, "behaviour": "uniform"}]
)
def test_four_episodes_by_hand(source):
    report = on_log(policy=GO | {"never logged": "fly"}, **source)
    assert [row["estimate"] for row in rows(report).values()][:3] == pytest.approx([10, 5, 9.5])
    assert report["quantities"]["effective_sample_size"] == pytest.approx(2)
    assert report["quantities"]["value"] is None


@pytest.mark.slow
def test_intervals_from_logs_cover_the_exact_value():
    hits = 0
    for seed in range(60):
        log = {"simulate": "tool-assistant", "episodes": 1_000, "seed": seed}
        policy = {"draft": "verify", "verified": "submit", "error": "retry"}
        value = on_log(log, policy | dict.fromkeys(("flagged", "outage"), "escalate"))
        hits += (
            rows(value)["doubly-robust"]["lower"] < 0.61792 < rows(value)["doubly-robust"]["upper"]
        )
    assert hits >= 52  # a true 95% interval falls short of this three times in 1,000


@pytest.mark.parametrize("horizon", [None, 4])
def test_chunks_do_not_show(horizon, monkeypatch):
    log = load_log({"simulate": "asteroid-hop", "steps": 600})
    policy = [{"JUMP": 0.6, "THRUST": 0.4}] * 10
    whole = on_log(log, policy, horizon=horizon)
    monkeypatch.setattr("math_ai_agents.worlds.logs.log.CHUNK_STEPS", 7)
    cut = on_log(log, policy, horizon=horizon)
    for name, row in rows(whole).items():
        assert rows(cut)[name] == pytest.approx(row)


def test_a_time_limit_becomes_the_horizon():
    found = on_log(one_state(*[[("a", 1)] * 3] * 40, ends=False), {"s": "a"}, discount=0.5)
    assert found["quantities"]["horizon"] == 3
    assert rows(found)["doubly-robust"]["estimate"] == pytest.approx(1.75)


def test_ragged_cuts_widen_the_intervals_to_hold_the_truth():
    log = one_state(*[[("a", 1)] * n for n in [2, 10] * 100], ends=False)
    found = on_log(log, {"s": "a"})
    assert found["quantities"]["value"] is None
    assert all(row["lower"] <= 10 <= row["upper"] for row in rows(found).values())
    assert rows(on_log(log, {"s": "a"}, horizon=2))["ordinary"]["estimate"] == pytest.approx(2)
    for horizon, truth in ((None, 2), (5, 1.9375)):  # 1 + ½ + ¼ + …
        value = bounded(log, {"s": "a"}, (0, 2), discount=0.5, horizon=horizon)
        assert 0.7 < value["lower"] < truth <= value["upper"]


def bounded(log, policy, return_range=(0, 1), **more):
    found = on_log(log, policy, return_range=return_range, **more)["quantities"]
    assert found["guaranteed"] == (found["value"] is not None)
    return found["value"]


def bandit(action, reward, chance, **more):
    size = len(action)
    return {
        "episode": np.arange(size),
        "state": ["home"] * size,
        "action": action,
        "reward": reward,
        "next_state": ["home"] * size,
        "terminated": np.ones(size, bool),
        "action_probability": np.broadcast_to(chance, size),
    } | more


def test_rare_clicks_get_bounds_or_no_interval_at_all():
    """Sixty actions pay 0.01 each. Most are never seen to pay, and some once or twice."""
    random = np.random.default_rng(0)
    log = load_log(
        bandit(random.integers(60, size=2_400), (random.random(2_400) < 0.01) * 1.0, 1 / 60)
    )
    for action in range(0, 60, 4):
        plain = on_log(log, {"home": action})
        assert plain["quantities"]["value"] is None
        assert all(row["lower"] is row["upper"] is None for row in rows(plain).values())
        value = bounded(log, {"home": action})
        assert 0 <= value["lower"] <= 0.01 <= value["upper"] < 0.25
        if rows(plain)["ordinary"]["estimate"] == 0:  # Clopper–Pearson for none, times the weight
            assert value["upper"] == pytest.approx(60 * (1 - 0.02 ** (1 / 2_400)))


def test_the_logging_policy_gets_clopper_pearson():
    value = bounded(bandit([0] * 10, [1] * 7 + [0] * 3, 1.0), {"home": 0})
    assert (value["lower"], value["upper"]) == pytest.approx((0.3475, 0.9333), abs=5e-5)


def test_repeated_tasks_count_once():
    task = np.arange(1_000) % 10
    value = bounded(bandit([0] * 1_000, (task < 7) * 1.0, 1.0, task=task), {"home": 0})
    assert list(value.values()) == pytest.approx([0.7, 0.3475, 0.9333], abs=5e-5)


def test_no_largest_weight_is_taken_from_probabilities_that_vary():
    """Where action 1 is rare it always pays, so it is worth 0.3, though no logged try paid."""
    random = np.random.default_rng(0)
    rare = random.random(2_000) < 0.3
    action = (~rare & (random.random(2_000) < 0.5)) * 1
    log = bandit(action, 0.0 * action, np.where(rare, 1 - 1e-6, 0.5))
    assert 0.3 < bounded(log, {"home": 1})["upper"] < 0.4


def test_wrong_probabilities_and_wrong_ranges_give_no_bounds():
    assert bounded(one_state(*[[("a", 0.5)]] * 40), {"s": "a"}) is None
    assert bounded(bandit(np.arange(400) % 10 // 9, np.ones(400), 0.5), {"home": 1}) is None
    for declared in ((0, 5), (6, 0), (6, 6)):
        with pytest.raises(InputError, match="return_range"):
            bounded(FOUR_GAMES, GO, declared)


@pytest.mark.parametrize("episodes", [2, 20, 300])
@pytest.mark.parametrize(
    "setting",
    [
        {"epsilon": 1},
        {"world": "one-state-loop", "epsilon": 1, "discount": 1},
        {"world": "one-state-loop", "epsilon": 1, "discount": 1, "horizon": 2},
    ],
)
@pytest.mark.slow
def test_bounds_cover_where_students_intervals_do_not(setting, episodes):
    found = analyze(8, **setting, episodes=episodes, runs=200, return_range=(0, 1), confidence=0.8)
    assert found["quantities"]["guaranteed_bounds"]["coverage"] >= 0.8
    assert found["quantities"]["guaranteed_bounds"]["median_width"] < 1 or episodes < 300


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (one_state(*[[("a", 0.001)] * 200] * 40), "too large for floating point"),
        (one_state(*[[("a", 0.5), ("b", 0.5)]] * 40), "No logged episode"),
        (one_state(*[[("a", 0.5)]] * 40), "average 2, and should average 1"),
        (one_state([("a", 1)]), "only 1.0"),
    ],
)
def test_a_useless_log_gives_no_value(log, words):
    report = on_log(log, {"s": "a"})
    assert report["quantities"]["value"] is None
    assert words in report["interpretation"]
    assert figure_svg(report)


@pytest.mark.parametrize(
    ("log", "policy", "more", "words"),
    [
        (FOUR_GAMES, GO | {"B": "fly"}, {"assume_overlap": True}, "'B', action 'fly'.*no room"),
        (one_state([("a", 0.5)]), {"s": "b"}, {}, "'s', action 'b'.*only unlucky"),
        (one_state([("a", 1), ("b", 1)]), "uniform", {}, "'s', action 'b'.*probability 1"),
        (NO_COLUMN, GO | {"A": "fly"}, {"behaviour": "uniform"}, "'A', action 'fly'.*forbids"),
        (FOUR_GAMES, {"A": "go", "b": "go"}, {}, "no action is given for state 'B'.*mean 'b'"),
        (FOUR_GAMES, {"A": {"go": 0.7}}, {}, "sum to 0.7"),
        (FOUR_GAMES, "optimal", {}, "Give `world`"),
        (FOUR_GAMES, GO, {"behaviour": GO}, "behaviour: it gives state 'A', action 'go'"),
        (FOUR_GAMES, "uniform", {"world": "cliff"}, "`world` has no state 'A'"),
        (NO_COLUMN, GO, {}, "action_probability"),
    ],
)
def test_refusals_on_a_log(log, policy, more, words):
    with pytest.raises(InputError, match=words):
        on_log(log, policy, **more)


def test_overlap_is_needed_only_where_the_target_goes():
    assert on_log(FOUR_GAMES, {"A": "stop", "B": "fly"})
    assert on_log(FOUR_GAMES, {"A": "go", "B": "fly"}, horizon=1)
    policy, behaviour = ["JUMP"] * 9 + ["THRUST"], ["JUMP"] * 10
    assert analyze(8, policy=policy, behaviour=behaviour, epsilon=0, horizon=3, runs=2)
    with pytest.raises(InputError, match="No overlap at state 9, action 'THRUST'"):
        analyze(8, policy=policy, behaviour=behaviour, epsilon=0, horizon=4)


def test_assumed_overlap_is_stated():
    report = on_log(one_state([("a", 0.5)]), {"s": {"a": 0.5, "b": 0.5}}, assume_overlap=True)
    assert "state 's', action 'b'" in " ".join(report["assumptions"])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"world": "riverswim"}, "behaviour: its episode never ends"),
        ({"world": "gymnasium:Taxi-v4", "policy": [0] * 500}, "policy: its episode never ends"),
        ({"world": "cliff", "epsilon": 1, "episodes": 10**6}, "past the limit"),
        ({"behaviour": None}, "`behaviour`"),
    ],
)
def test_refusals_in_a_world(changes, words):
    with pytest.raises(InputError, match=words):
        analyze(8, **changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"discount": 0},
        {"runs": 1, "episodes": 2},
        {"world": "cliff", "epsilon": 1, "episodes": 2, "runs": 3},
        {"world": "riverswim", "horizon": 2_000, "epsilon": 1, "episodes": 3, "runs": 2},
    ],
)
@pytest.mark.slow
def test_edge_cases_still_report_and_draw(changes):
    report = analyze(8, **changes)
    assert np.isfinite(report["quantities"]["true_value"])
    assert not re.search(r"\b(nan|inf)\b", report_text(report))
    assert figure_svg(report)
