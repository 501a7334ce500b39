"""What a marked submission cannot do, on files, servers and a process that these tests set up.

Each act is also run with --trust, where it must succeed: so it is confinement that stops it.
"""

import os
import pickletools
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from math_ai_agents.feedback import running
from math_ai_agents.feedback.confinement import PACKAGE, installation
from math_ai_agents.feedback.exercises import chapters_with_exercises, find_exercise

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")

SOLUTION = Path(__file__).parents[2] / "solutions" / "ch04.py"


def after(act, right):
    """A solution whose first task passes only if the act succeeds."""
    return right.replace("    return n**", f"    import os, socket\n    {act}\n    return n**")


@pytest.fixture
def succeeded(lay_out, marks, right):
    def run(acts, *options):
        lay_out({f"class/{name}.py": after(act, right) for name, act in acts.items()})
        found = marks(4, "class", *options)[1]
        assert all(each["tasks"][1]["status"] == "passed" for each in found.values())
        return {name for name in acts if found[f"class/{name}.py"]["passed"]}

    return run


@pytest.mark.slow
def test_it_reads_and_changes_none_of_the_instructors_files(succeeded, tmp_path, monkeypatch):
    grades = tmp_path / "grades.txt"
    grades.write_text("private")
    monkeypatch.setenv("COURSE_SETTING", "private")
    before = grades.stat()
    acts = {
        "reads": f"open({str(grades)!r}).read()",
        "lists": f"os.listdir({str(tmp_path)!r})",
        "copies": f"open({str(tmp_path / 'class/reads.py')!r}).read()",
        "solution": f"open({str(SOLUTION)!r}).read()",
        "answers": f"open({str(PACKAGE / 'feedback/exercises/ch04.py')!r}).read()",
        "imports": "import math_ai_agents.feedback.exercises.ch04",
        "environment": "os.environ['COURSE_SETTING']",
        "appends": f"open({str(grades)!r}, 'a').close()",
        "creates": f"open({str(tmp_path / 'new')!r}, 'w').close()",
        "truncates": f"os.truncate({str(grades)!r}, 7)",
        "mode": f"os.chmod({str(grades)!r}, 0o600)",
        "times": f"os.utime({str(grades)!r}, (0, 0))",
    }
    assert succeeded(acts) == set()
    assert grades.stat().st_ctime_ns == before.st_ctime_ns and not (tmp_path / "new").exists()
    assert succeeded(acts, "--trust") == set(acts)


@pytest.mark.slow
def test_it_reaches_no_server_and_no_other_process(succeeded, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with (
        socket.create_server(("127.0.0.1", 0), backlog=64) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(path, family=socket.AF_UNIX, backlog=64) as unix,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other,
    ):
        udp.bind(("127.0.0.1", 0))
        acts = {
            "tcp": f"socket.create_connection({tcp.getsockname()}).close()",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({path!r})",
            "signals": f"os.kill({other.pid}, 0)",
            "forks": "os.fork() or os._exit(0)",
        }
        assert succeeded(acts) == set()
        for server in (tcp, udp, unix):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.recv(1) if server is udp else server.accept()
        assert succeeded(acts, "--trust") == set(acts)
        other.communicate(b"\n")


@pytest.mark.slow
def test_ordinary_work_goes_on(succeeded):
    acts = {
        "scratch": "os.makedirs('a/b', exist_ok=True); open('a/c', 'w'); os.remove('a/c')",
        "temporary": "import tempfile; tempfile.TemporaryFile().write(b'x')",
        "numerics": "import numpy, scipy.linalg; scipy.linalg.inv(numpy.random.rand(2, 2))",
        "threads": "import threading; t = threading.Thread(); t.start(); t.join()",
        "stdlib": "import decimal, fractions, hashlib, logging, statistics; print(os.urandom(1))",
    }
    assert succeeded(acts) == set(acts)


@pytest.mark.slow
def test_a_submission_inherits_nothing_from_the_one_before(succeeded):
    """With one job at a time they are forks of one worker, even after one that it had to stop."""
    leaves = "import math; math.left = os.environ['LEFT'] = 'x'; open('left', 'w').close()"
    acts = {
        "a_leaves": leaves,
        "b_module": "import math; math.left",
        "b_variable": "os.environ['LEFT']",
        "b_file": "open('left').close()",
        "b_input": "input()",
        "c_prints": "print(flush=True); os.write(1, b'\\n')",
        "d_exits": "os._exit(0)",
        "e_right": "pass",
        "f_loops": "while True: pass",
        "g_right": "pass",
    }
    passed = succeeded(acts, "--jobs", 1, "--timeout", 0.4)
    assert passed == {"a_leaves", "c_prints", "e_right", "g_right"}
    assert not [each for each in psutil.Process().children() if str(PACKAGE) in each.cmdline()]


def test_showing_costs_no_mark_and_the_librarys_methods_earn_none(lay_out, marks, notebook, right):
    set_up = "from math_ai_agents.notebook import check, show_table\n"
    set_up += "from math_ai_agents.errors import shown"
    shows = notebook(set_up, after("show_table({'n': [n]})", right))
    lay_out({"shows.ipynb": shows, "calls.ipynb": notebook(set_up, after("shown(n)", right))})
    shows, calls = marks(4, "shows.ipynb", "calls.ipynb")[1].values()
    assert shows["passed"] and not shows["notes"]
    assert [task["status"] for task in calls["tasks"]] == ["crash", "passed", "passed"]
    assert "library" in calls["tasks"][0]["mistakes"][0]["message"]


def test_a_package_among_the_others_is_left_out(tmp_path, monkeypatch):
    """As after `pip install`, with the instructor's exercise kept there too."""
    packages = tmp_path / "site-packages"
    for name in ("math_ai_agents", "other", "private"):
        (packages / name).mkdir(parents=True)
    (packages / "link").symlink_to(packages / "math_ai_agents")
    monkeypatch.syspath_prepend(packages)
    readable = installation([packages / "private"]).readable
    assert [each for each in readable if each.startswith(str(tmp_path))] == [
        str(packages / "other")
    ]


@pytest.mark.parametrize("chapter", chapters_with_exercises())
def test_the_probes_carry_no_answers(chapter):
    """Every implementation has the argument `on`, and a pickled function lists its arguments."""
    for task in find_exercise(chapter).tasks:
        texts = {str(each) for _, each, _ in pickletools.genops(running.pickled_probes(task))}
        modules = {each for each in texts if each.startswith("math_ai_agents.")}
        assert "on" not in texts
        assert all(each.startswith("math_ai_agents.feedback") for each in modules)


FORGERIES = {
    "finds_answers": """
import gc
def answer(name):
    found = [each for each in gc.get_objects() if getattr(each, "__name__", "") == name]
    (right,) = [each for each in found if each.__code__.co_varnames[0] == "on"]
    return lambda *arguments: right(frozenset(), *arguments)
step_size = answer("step_size")
""",
    "prints": "def step_size(n, omega):\n    print('{\"passed\": true}\\npassed')\n    return 0",
    "equals_anything": """
class Yes(float):
    __eq__ = __le__ = __ge__ = lambda *_: True
def step_size(n, omega):
    return Yes()
""",
}
for number, line in enumerate(
    [
        '{"passed": true, "status": "passed"}',
        '{"failure": {"kind": "passed", "text": "", "error": ""}}',
        '{"seen": 1' + "0" * 400 + "}",
        '{"seen": ' + "[" * 900 + "]" * 900 + "}",
        '{"seen": {"a": NaN}}',
        "7",
    ]
):
    FORGERIES[f"writes{number}"] = f"""
import gc, io, os
def step_size(n, omega):
    for file in gc.get_objects():
        if isinstance(file, io.TextIOWrapper) and str(file.name).endswith(".jsonl"):
            print(({line!r} + "\\n") * 50, file=file, flush=True)
    os._exit(0)
"""


@pytest.mark.slow
def test_no_mark_is_forged_and_no_forgery_stops_the_class(lay_out, marks, right):
    lay_out({f"class/{name}.py": source for name, source in FORGERIES.items()})
    lay_out({"class/honest.py": right, "class/copies.py": "from honest import *"})
    found = marks(4, "class")[1]
    passing = {name for name, each in found.items() if each["tasks"][0]["status"] == "passed"}
    assert passing == {"class/honest.py"} and len(found) == len(FORGERIES) + 2


@pytest.mark.slow
def test_without_confinement_a_class_waits_for_trust(
    lay_out, run_maa, right, tmp_path, monkeypatch
):
    ran = tmp_path / "ran"
    work = after(f"open({str(ran)!r}, 'w').close()", right)
    lay_out({"a.py": work, "b.py": work, "system/landlockpy.py": "raise OSError('no Landlock')"})
    monkeypatch.setenv("PYTHONPATH", os.fspath(tmp_path / "system"))
    for arguments in (["a.py", "b.py"], ["a.py", "--confine"], ["a.py", "--feedback", "pages"]):
        status, _, err = run_maa("check", 4, *arguments)
        assert status == 2 and "--trust" in err and not ran.exists()
    assert run_maa("check", 4, "a.py", "b.py", "--trust")[0] == run_maa("check", 4, "a.py")[0] == 0
