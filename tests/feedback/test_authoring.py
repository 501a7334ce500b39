"""An instructor's own exercise, starting from the manual's example."""

import re
import sys
from pathlib import Path

import pytest

from math_ai_agents.errors import InputError
from math_ai_agents.feedback import check

MANUAL = (Path(__file__).parents[2] / "docs" / "exercises.md").read_text(encoding="utf-8")
(EXAMPLE,) = (each for each in re.findall(r"```python\n(.*?)```", MANUAL, re.S) if "@task" in each)
HEAD = "from math_ai_agents.feedback import task\n"
RETURN = """\
def discounted_return(rewards, gamma):
    total = 0
    for t, reward in enumerate(rewards):
        total += gamma**t * reward
    return total
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_the_manuals_example_marks_a_class(lay_out, marks):
    work = {
        "right": RETURN,
        "known": RETURN.replace("(rewards):", "(rewards, 1):"),
        "slip": RETURN.replace("+=", "="),
        "copies": "from my_exercise import discounted_return",
    }
    lay_out({f"class/{name}.py": text for name, text in work.items()})
    lay_out({"class/my_exercise.py": EXAMPLE + "print('ready')\n"})
    found = marks("class/my_exercise.py", "class")[1]
    said = {
        Path(name).stem: [(each["id"], each["line"]) for each in feedback["tasks"][0]["mistakes"]]
        for name, feedback in found.items()
    }
    assert said == {
        "right": [],
        "known": [("discounts-first-reward", 3)],
        "slip": [("unrecognised", 4)],
        "copies": [("crash", None)],
    }


@pytest.mark.parametrize(
    ("result", "wrong"),
    [
        ("{'a': x}", "{'a': x, 'b': 0}"),
        ("{}", "5"),
        ("10**9 + x", "10**9"),
        ("'a' * 300 + str(x)", "'a' * 300"),
    ],
)
def test_a_near_miss_does_not_pass(lay_out, result, wrong):
    lay_out({"own.py": f"{HEAD}@task([1])\ndef f(x):\n    return {result}"})
    assert check("own.py", f=eval(f"lambda x: {result}")).passed
    assert not check("own.py", f=eval(f"lambda x: {wrong}")).passed


def test_the_manuals_fuller_form_is_the_same_as_its_records(lay_out):
    (fuller,) = (
        each for each in re.findall(r"```python\n(.*?)```", MANUAL, re.S) if "EXERCISE" in each
    )
    records = """
from math_ai_agents.feedback.exercise import Task, call
(task,) = EXERCISE.tasks
probes = [call([4], 0.5), call([1, 0, 8], 0.5)]
EXERCISE = Exercise(99, "returns", (Task(task.name, discounted_return, probes, task.mistakes),))
"""
    lay_out({"a.py": fuller, "b.py": fuller + records})
    for name in ("a.py", "b.py"):
        feedback = check(
            name, discounted_return=lambda r, g: sum(g**t * x for t, x in enumerate(r[::-1], 1))
        )
        found = [each["id"] for each in feedback["tasks"][0]["mistakes"]]
        assert found == ["reversed-rewards", "discounts-first-reward"]


def test_an_input_may_be_a_function_and_a_task_may_call_another(lay_out):
    source = "@task([2])\ndef f(x):\n    return x + 1\n"
    source += "@task([(lambda y: 2 * y, 3)])\ndef g(h, x):\n    return h(f(x))\n"
    lay_out({"own.py": HEAD + source})
    assert check("own.py", g=lambda h, x: h(x + 1)).passed_tasks == ["g"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "no task"),
        ("@task([1 / 0])\ndef f(x): return x", "ZeroDivisionError on line 2"),
        ("@task\ndef f(x): return x", "inputs"),
        ("@task([])\ndef f(x): return x", "no inputs"),
        ("@task([0])\ndef f(x): return 1 / x", "ZeroDivisionError"),
        ("@task([0])\ndef f(x): x += 1", "nothing"),
        ("@task([0])\ndef f(x): return object()", "object"),
        ("import random\n@task([0])\ndef f(x): return random.random()", "differently"),
        ("@task([2])\ndef f(x): return x + x\n@f.mistake('No.')\ndef g(x): return x * x", "tells"),
    ],
)
def test_an_unfair_exercise_is_refused(lay_out, source, cause):
    lay_out({"own.py": HEAD + source})
    with pytest.raises(InputError, match=cause):
        check("own.py")


def test_a_submission_is_not_run_as_the_exercise(lay_out, run_maa):
    """As by `maa check class/*.py`, with the chapter forgotten."""
    work = "from math_ai_agents.feedback import check\nopen('ran', 'w')"
    lay_out({"a.py": work, "b.py": work})
    assert run_maa("check", "a.py", "b.py")[0] == 2 and not Path("ran").exists()
