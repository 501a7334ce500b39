"""The faulty line. Each slip is made here in right code, so its line is known."""

import linecache
from pathlib import Path

import pytest

from math_ai_agents.feedback import check
from math_ai_agents.feedback.advice import TRAITS, advice
from math_ai_agents.feedback.observing import NO_RESULT, Failure

Q_LEARNING = """\
def q_learning(steps, q, alpha, gamma):
    for s, a, r, t, ended, cut in steps:
        later = 0 if ended else max(q[t])
        q[s][a] += alpha * (r + gamma * later - q[s][a])
    return q
"""
VALUE_ITERATION = """\
def value_iteration(model, gamma, tolerance):
    v = [0.0] * len(model)
    while True:
        change, old = 0, list(v)
        for s, actions in enumerate(model):
            worths = [sum(p * (r + (0 if d else gamma * old[t])) for p, t, r, d in o)
                      for o in actions.values()]
            v[s] = max(worths or [0])
            change = max(change, abs(v[s] - old[s]))
        if change < tolerance:
            return v
"""


@pytest.fixture
def mistakes(tmp_path):
    def run(chapter, source):
        (tmp_path / "my.py").write_text(source, encoding="utf-8")
        tasks = check(chapter, tmp_path / "my.py")["tasks"]
        return [
            each for task in tasks for each in task["mistakes"] if each["id"] != "not-attempted"
        ]

    return run


@pytest.mark.parametrize(
    ("text", "slip", "line", "kind", "name"),
    [
        ("r + gamma", "r - gamma", 4, "sign", "unrecognised"),
        ("alpha * (", "alpha / (", 4, "operator", "unrecognised"),
        ("+=", "=", 4, "assignment", "unrecognised"),
        ("gamma * later - q[s][a]", "gamma * (later - q[s][a])", 4, "bracket", "unrecognised"),
        (" - q[s][a])", ")", 4, "term", "unrecognised"),
        ("alpha * (", "(", 4, "factor", "unrecognised"),
        ("- q[s][a]", "- q[t][a]", 4, "index", "unrecognised"),
        ("max(q[t])", "q[t][a]", 3, "function", "unrecognised"),
        ("    return", "        return", 5, "indentation", "unrecognised"),
        ("    return q\n", "", 4, "return", "unrecognised"),
        ("max(q[t])", "max(q[nxt])", 3, "index", "crash"),
        ("max(q[t])", "max(q[s])", 3, "index", "max-at-wrong-state"),
    ],
)
def test_a_slip_gets_its_line_and_kind(mistakes, text, slip, line, kind, name):
    source = Q_LEARNING.replace(text, slip)
    (mistake,) = mistakes(6, source)
    assert (mistake["id"], mistake["line"], mistake["slip"]) == (name, line, kind)
    if kind not in ("indentation", "return"):
        assert Q_LEARNING.split("\n")[line - 1].strip() not in str(mistake)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "slip", "line", "name"),
    [
        ("max(change, abs(v[s] - old[s]))", "abs(v[s] - old[s])", 9, "unrecognised"),
        ("list(v)", "v", 4, "one-sweep"),
        ("change < tolerance", "change < -tolerance", 10, "timeout"),
    ],
)
def test_a_loop_that_ends_too_soon_or_never(mistakes, text, slip, line, name):
    (mistake,) = mistakes(1, VALUE_ITERATION.replace(text, slip))
    assert (mistake["id"], mistake["line"]) == (name, line)


def test_a_function_is_sought_in_math_too_where_numpy_has_its_name(mistakes):
    source = """import numpy
def ordinary(episodes, gamma):
    total = 0
    for steps in episodes:
        weight = sum(pi / b for pi, b, _ in steps)
        total += weight * numpy.dot([r for *_, r in steps], gamma ** numpy.arange(len(steps)))
    return total / len(episodes)
"""
    assert [(each["line"], each["slip"]) for each in mistakes(8, source)] == [(5, "function")]


def test_each_of_two_known_mistakes_gets_its_own_line(mistakes):
    found = mistakes(6, Q_LEARNING.replace("q[t]", "q[s]").replace("gamma * ", ""))
    lines = {each["id"]: [place["line"] for place in each["lines"]] for each in found}
    assert lines["max-at-wrong-state"] == [3] and 4 in lines["missing-discount"]


@pytest.mark.slow
def test_two_unknown_faults_get_no_line(mistakes):
    (mistake,) = mistakes(6, Q_LEARNING.replace("max(q[t])", "q[0][0]").replace("r + ", "7 * r + "))
    assert (mistake["id"], mistake["line"], mistake["lines"]) == ("unrecognised", None, [])


def test_a_cells_helper_is_searched_too(monkeypatch):
    cells = {
        "<first>": "ONE = 1\n\ndef power(n, omega):\n    return ONE / n * omega\n",
        "<second>": "def mine(n, omega):\n    return power(n, omega)\n",
    }
    names = {"__name__": "__main__"}
    for name, text in cells.items():
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), names)
    (mistake,) = check(4, step_size=names["mine"])["tasks"][0]["mistakes"]
    assert (mistake["line"], mistake["code"]) == (4, "return ONE / n * omega")


@pytest.mark.slow
def test_only_a_function_that_remembers_is_told_so(mistakes):
    remembers = "def running_averages(xs, seen=[]):\n    seen += xs\n    xs = seen\n"
    remembers += "    return [sum(xs[:k]) / k for k in range(1, len(xs) + 1)]\n"
    assert "seen += xs" in [each["code"] for each in mistakes(4, remembers)]
    counts = "calls = iter(range(99))\ndef step_size(n, omega):\n"
    counts += "    n += 2 * next(calls) ** 3\n    return n**-omega * (1 + (n > 50))\n"
    assert [each["reason"] for each in mistakes(4, counts)] == [TRAITS["remembered"]]
    forgets = "def step_size(n, omega):\n    x = 7 / n\n    x += 3\n"
    assert [each["reason"] for each in mistakes(4, forgets)] == [advice(NO_RESULT, 1, 0)]


def test_each_kind_of_evidence_has_its_own_advice():
    seen = [NO_RESULT, Failure("crash", ""), Failure("timeout", ""), Failure("unrecognised", "")]
    seen += [[1], [float("nan"), 1], [2, 1], [-1, -2], [3, 6], [6, 7], [5, 9]]
    said = [advice(each, [1, 2], 1e-6) for each in seen]
    assert len(set(said)) == len(seen) and "3 times" in said[-3] and "by 5" in said[-2]


def test_the_benchmarks_slips_still_fit_their_solutions(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.tutor_slips import slips

    assert len(list(slips())) >= 200
