"""Scripts and notebooks as students save them: only what the tasks need is run."""

import json
import sys
from pathlib import Path

import pytest

from math_ai_agents.errors import shown
from math_ai_agents.feedback import check, program
from math_ai_agents.feedback.exercises import chapters_with_exercises, find_exercise
from math_ai_agents.feedback.submission import from_bytes

ROOT = Path(__file__).parents[2]
F = "def f():\n    return 1\n"


def loaded(*cells):
    """The names after loading what `f` needs. `ran` is set by code that must not run."""
    whole = program.statements(program.Cell(f"<cell {n}>", each) for n, each in enumerate(cells, 1))
    program.run(program.needed(whole, ["f"]), names := {})
    assert "ran" not in names
    return names


@pytest.mark.parametrize(
    "cells",
    [
        ["%matplotlib inline\n!pip install it's\nfiles = !ls\nf?\n" + F],
        ["%%time\n" + F],
        ["%%writefile my.py\n" + F],
        [F, "%%script false\ndef f():\n    return 2"],
        ["%time one = 1", "def f():\n    !echo hello\n    return (one\n        % 2)"],
        ["get_ipython().run_line_magic('matplotlib', 'inline')\n" + F],
        [f"get_ipython().run_cell_magic('time', '', {F!r})"],
        ["    def f():\n        return 1"],
        [F, "1 / 0", "ran = f()\nwhile True: pass"],
        ["def broken(:\n    pass\n" + F + "def unclosed():\n    return (1\n"],
        ["def unclosed():\n    return (1\n" + F],
        ["def empty():\n" + F],
        ['"""A text\nof lines\n"""\nnot python at all\n' + F],
        ["import no_such_module as one\none = 1\ndef f():\n    return one"],
        ["def f():\n    return 0", F],
        [F, 'def f():\n    """Your turn."""\n    raise NotImplementedError'],
        [F, "f = f()"],
        [F, "from math_ai_agents.notebook import check\nran = mine = check(1, f)\nf = mine.f"],
        ["def f():\n    return 0\ndef second_try():\n    return 1\nf = second_try"],
        ["for x in range(3):\n    ran = 1", "def f():\n    return sum(x for x in [1])"],
        ["T = {}\nT['a'] = []\nT['a'].append(1)\ndef f():\n    return T['a'][0]"],
        ["def start():\n    global one\n    one = 1\nstart()\ndef f():\n    return one"],
        ["def fill(t):\n    t.append(1)\nT = []\nfill(T)\ndef f():\n    return T[0]"],
        ["def f(x: Undefined = 1) -> Undefined:\n    return x"],
        [F + "if __name__ == '__main__':\n    ran = f = 2"],
        [F + 'def f():\n    """Your turn."""\n    raise NotImplementedError'],
        ["def f():\n    return comb(1, 1)\nif __name__ == '__main__':\n    from math import comb"],
        ["from statistics import mean", "def f():\n    return mean([1])", "mean, ran = f(), 0"],
        ["def rows():\n    return 1\ndef f():\n    return rows()", "ran = rows = [2]"],
        ["from math import pi\npi = [1]", "def f():\n    return pi[0]"],
        ["def g():\n    return 0\ndef f():\n    return g()", "g = lambda: 1"],
        ["def g():\n    return 0\ndef f():\n    return g", "g = callable(g)"],
    ],
)
def test_a_right_function_survives_what_surrounds_it(cells):
    assert loaded(*cells)["f"]() == 1


@pytest.mark.slow
@pytest.mark.parametrize("chapter", chapters_with_exercises())
def test_a_lesson_earns_nothing_until_it_is_filled_in(chapter):
    """And of a filled-in one, only the cells to be filled in are run."""
    for path in (ROOT / "notebooks").glob(f"{chapter:02d}-*.ipynb"):
        cells = json.loads(path.read_bytes())["cells"]
        if not any("your-turn" in cell["metadata"].get("tags", []) for cell in cells):
            pytest.skip("This lesson has no cell to fill in.")
        statuses = {task["status"] for task in check(chapter, path)["tasks"]}
        assert statuses == {"not-attempted"}
        whole = program.statements(from_bytes(path.name, path.read_bytes()).cells)
        assert not [each.code for each in whole if not hasattr(each.code, "co_name")]
        tasks = [task.name for task in find_exercise(chapter).tasks]
        for statement in program.needed(whole, tasks):
            tags = cells[int(statement.cell[6:-1]) - 1]["metadata"].get("tags", [])
            assert "your-turn" in tags and not statement.imports_library


@pytest.mark.slow
def test_a_notebooks_own_means_are_there(lay_out, marks, notebook, right):
    tools = "def power(n, omega):\n    return n**-omega\n"
    uses = right.replace("n**-omega", "power(n, omega)")
    files = {
        "a/my.ipynb": notebook("%run tools.py", uses),
        "b/my.py": "get_ipython().run_line_magic('run', 'tools.py')\n" + uses,
        "c/my.ipynb": notebook("%%writefile mine.py\n" + tools, "from mine import power", uses),
        "d/my.ipynb": notebook("%%writefile m.py\n" + tools, "import m\npower = m.power", uses),
        "e/my.ipynb": notebook(right.replace("    return n**", "    display(n)\n    return n**")),
        "f/my.ipynb": notebook("%run train.py", right),
    }
    files |= {"a/tools.py": tools, "b/tools.py": tools, "f/train.py": "while True: pass"}
    lay_out({f"class/{name}": text for name, text in files.items()})
    status, found = marks(4, "class", *([] if sys.platform == "linux" else ["--trust"]))
    assert status == 0 and len(found) == 6


def test_a_function_from_a_cell_is_warned_of_the_library():
    assert check(4, step_size=lambda n, omega: int(shown(n)) ** -omega)["notes"]
    assert not check(4, step_size=lambda n, omega: n**-omega)["notes"]


@pytest.mark.slow
def test_every_way_of_showing_is_discarded_from_a_cell_too():
    from math_ai_agents import notebook

    assert {name for name in notebook.__all__ if name.startswith("show_")} < {*program.SHOWING}
    show = notebook.show_table
    feedback = check(4, step_size=lambda n, omega: show(None) or n**-omega)
    assert feedback.passed_tasks == ["step_size"] and not feedback["notes"]


def test_a_mistake_in_a_notebook_has_its_cell(lay_out, notebook, right):
    wrong = right.replace("n**-omega", "n**-omega[0]").replace("sum(xs[:k])", "sum(xs[1:k])")
    lay_out({"my.ipynb": notebook("import time; time.sleep(600)", wrong)})
    crashed, passed, failed = check(4, "my.ipynb")["tasks"]
    assert "line 2 of cell 3" in crashed["mistakes"][0]["yours"] and passed["status"] == "passed"
    assert [failed["mistakes"][0][key] for key in ("cell", "line")] == [3, 15]


def test_code_that_is_not_python_costs_only_the_tasks_that_need_it(lay_out, right):
    lay_out({"my.py": right.replace("seen[s] += 1", "seen[s] +=")})
    feedback = check(4, "my.py")
    assert [task["status"] for task in feedback["tasks"]] == ["passed", "crash", "passed"]
    assert "line 8" in feedback["tasks"][1]["mistakes"][0]["message"] and feedback["notes"]


def test_a_failed_import_is_named_as_the_cause(lay_out, right):
    lay_out({"my.py": "from no_such_module import power\n" + right.replace("n**-", "power(n)*")})
    assert "no_such_module" in check(4, "my.py")["tasks"][0]["mistakes"][0]["message"]


def test_ones_own_file_may_use_the_library_and_is_warned(lay_out, right):
    uses = "from math_ai_agents.errors import shown\n" + right.replace("n**", "int(shown(n))**")
    lay_out({"my.py": uses, "plain.py": "from math_ai_agents import solve\n" + right})
    own, plain = check(4, "my.py"), check(4, "plain.py")
    assert own.passed and own["notes"] and plain.passed and not plain["notes"]


def test_a_lesson_can_name_a_file_from_the_top_of_the_course(lay_out, right, monkeypatch):
    lay_out({"lab-manifest.json": "{}", "exercises/ch04.py": right, "notebooks/04.ipynb": ""})
    monkeypatch.chdir("notebooks")
    assert check(4, "exercises/ch04.py").passed
