"""`check` as a notebook uses it, and `maa check`. Expected verdicts are from the reference run:
state 6 is its worst, 7 is the noisiest and 8 the least visited."""

import csv
import threading
from pathlib import Path

import pytest

from math_ai_agents.core import analyze
from math_ai_agents.errors import InputError
from math_ai_agents.feedback import check
from math_ai_agents.feedback.checking import real_run
from math_ai_agents.feedback.exercise import least
from math_ai_agents.feedback.exercises import find_exercise

SUBMISSIONS = Path(__file__).parent / "submissions" / "ch02"
RIGHT = SUBMISSIONS / "right_classes.py"
WRONG = SUBMISSIONS / "wrong_misfire-distance+no-floor.py"


@pytest.fixture
def cell():
    """The names of a notebook in which a right solution was typed."""
    names = {"__name__": "__main__"}
    source = (SUBMISSIONS / "right_numpy.py").read_text(encoding="utf-8")
    exec(compile(source, "<cell>", "exec"), names)
    return names


def test_functions_are_given_by_position_or_by_name(cell):
    feedback = check(2, cell["hop"], cell["error_summary"], td_prediction=cell["td_prediction"])
    assert feedback.passed
    praise = {each.praise for task in find_exercise(2).tasks for each in task.mistakes}
    assert set(feedback["strengths"]) == praise - {""}


def test_cached_functions_and_helpers_are_copied_too(cell):
    source = """
from functools import cache, lru_cache
plain = hop
@lru_cache(maxsize=8)
def helper(state, action, u, depth=2):
    return helper(state, action, u, depth - 1) if depth else plain(state, action, u)
@cache
def cached_hop(state, action, u):
    return helper(state, action, u)
"""
    exec(source, cell)
    assert check(2, hop=cell["cached_hop"])["tasks"][0]["status"] == "passed"


def test_an_unknown_fault_is_shown_where_it_is_wrong_and_draws_no_other_name():
    def hop(state, action, u):
        landing = state + 1 if action == "THRUST" else min(state + 3, 9)
        landing = max(state - 2, 0) if action == "JUMP" and u >= 0.6 else landing
        return landing, float(landing == 10), landing == 10

    (mistake,) = check(2, hop)["tasks"][0]["mistakes"]
    assert (mistake["id"], mistake["given"]) == ("unrecognised", "hop(7, 'JUMP', 0.1)")


def test_an_unfinished_exercise_is_not_a_failure(cell):
    assert {task["status"] for task in check(2)["tasks"]} == {"not-attempted"}
    feedback = check(2, hop=cell["hop"])
    assert not feedback.passed
    assert [task["status"] for task in feedback["tasks"]] == ["passed"] + ["not-attempted"] * 2


@pytest.mark.slow
def test_an_endless_loop_does_not_hang_the_caller():
    def hop(state, action, u):
        while True:
            pass

    assert check(2, hop, timeout=0.4)["tasks"][0]["status"] == "timeout"


def test_a_wrong_prediction_fails_nothing(cell):
    functions = {name: cell[name] for name in ("hop", "td_prediction", "error_summary")}
    feedback = check(2, predictions={"P1": True, "P2": "the big one"}, **functions)
    assert feedback.passed
    assert [each["correct"] for each in feedback["predictions"]] == [False, None]


@pytest.mark.parametrize(
    ("answer", "correct"),
    [(6, True), (7, True), ("7", True), (6.0, True), (0, False), (8, False), (11, None)]
    + [(words, False) for words in ("least-visited", "Least visited", "least_visited")],
)
def test_the_worst_state_is_judged_fairly(answer, correct):
    exercise = find_exercise(2)
    verdict, message = exercise.predictions[1].judge(answer, real_run(exercise))
    assert verdict is correct
    assert correct is None or "0.054" in message


@pytest.mark.parametrize(
    ("answer", "correct"),
    [("Q learning", True), ("sarsa", True), ("1/n", False), ("q", None), (["sarsa"], None)],
)
def test_a_choice_is_judged_by_its_loss_however_it_is_spelled(answer, correct):
    losses = {"q-learning": 1, "SARSA": 1, "harmonic": 2}
    judge = least(lambda run: (run, "so it went"), aliases={"1/n": "harmonic"})
    assert judge(answer, losses)[0] is correct


@pytest.mark.slow
def test_the_light_run_is_the_chapters_own():
    quantities = analyze(2)["quantities"]
    for name, value in real_run(find_exercise(2)).items():
        assert value == pytest.approx(quantities[name], abs=1e-9), name


def test_bad_calls_are_refused_by_name(cell):
    lock = threading.Lock()
    for words, arguments, keywords in [
        ("has no exercise", [99], {}),
        ("Did you mean 'hop'", [2], {"hops": cell["hop"]}),
        ("uncalled", [2], {"hop": (1, 0, False)}),
        ("does not exist", [2, "no-such-file.py"], {}),
        ("either a file or functions", [2, RIGHT], {"hop": cell["hop"]}),
        ("timeout", [2, RIGHT], {"timeout": float("nan")}),
        ("cannot be copied", [2], {"hop": lambda *_: lock}),
    ]:
        with pytest.raises(InputError, match=words):
            check(*arguments, **keywords)


def test_json_has_an_entry_for_each_file(marks):
    status, found = marks(2, RIGHT, WRONG)
    right, wrong = found.values()
    assert status == 1
    assert right["file"] == str(RIGHT) and right["passed"] and right["strengths"]
    assert not wrong["passed"] and wrong["predictions"] == []
    misfire, floor = wrong["tasks"][0]["mistakes"]
    assert (misfire["id"], floor["id"]) == ("misfire-distance", "no-floor")
    # By hand: a misfire from 5 lands on 3, and three down is 2.
    evidence = [misfire[key] for key in ("given", "yours", "right")]
    assert evidence == ["hop(5, 'JUMP', 0.9)", "next_state = 2", "next_state = 3"]
    assert marks(2, RIGHT)[0] == 0


@pytest.mark.slow
def test_a_class_gets_a_table_and_a_summary(tmp_path, monkeypatch, run_maa):
    monkeypatch.chdir(tmp_path)
    for name, source in {"=1+1.py": WRONG, "b, c.py": WRONG, "d.py": RIGHT}.items():
        Path(name).write_bytes(source.read_bytes())
    status, out, _ = run_maa("check", 2, "=1+1.py", "b, c.py", "d.py", "--csv", "grades.csv")
    assert status == 1 and ["2", "67%", "no-floor"] in map(str.split, out.splitlines())
    rows = list(csv.DictReader(Path("grades.csv").read_text(encoding="utf-8").splitlines()))
    assert [(row["file"], row["passed"], row["hop"]) for row in rows] == [
        ("'=1+1.py", "false", "failed"),
        ("b, c.py", "false", "failed"),
        ("d.py", "true", "passed"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "slip", "named"),
    [
        ("V[s] += alpha * (G - V[s])", "V[s] += alpha * G - V[s] / 2", {"unrecognised"}),
        ("V[s] += alpha * (G - V[s])", "V[s] + alpha * (G - V[s])", {"never-learns"}),
        ("while not done", "while done", {"never-learns"}),
        ("    return V", "        return V", {"one-game-only"}),
        ("s, done = 0, False", "s, done, V = 0, False, [0.0] * 11", {"table-reset"}),
        ("G = r if done", "G = 0 if done", {"skips-last-step"}),
        ("return V", "return [V]", {"unrecognised"}),
        ("return V", "return V[:10] + [float('nan')]", {"unrecognised"}),
    ],
)
def test_one_slip_is_not_taken_for_other_mistakes(tmp_path, right, slip, named):
    source = """
def td_prediction(step, policy, episodes, alpha, gamma):
    V = [0.0] * 11
    for _ in range(episodes):
        s, done = 0, False
        while not done:
            n, r, done = step(s, policy[s])
            G = r if done else r + gamma * V[n]
            V[s] += alpha * (G - V[s])
            s = n
    return V
"""
    (tmp_path / "my.py").write_text(source.replace(right, slip))
    assert {each["id"] for each in check(2, tmp_path / "my.py")["tasks"][1]["mistakes"]} == named
