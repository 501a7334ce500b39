"""Accidents in a submission hurt only their own task or file, and leave nothing behind."""

import os
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from math_ai_agents.feedback import check, locating, running

SOLUTION = (Path(__file__).parents[2] / "solutions" / "ch02.py").read_text(encoding="utf-8")
RIGHT = SOLUTION + "\nPREDICTIONS = {}\n"


@pytest.fixture
def checked(tmp_path, monkeypatch):
    monkeypatch.setattr(locating, "SEARCH_SECONDS", 0.1)

    def run(source, encoding="utf-8", **options):
        path = tmp_path / "my.py"
        path.write_bytes(source.encode(encoding))
        return check(2, path, **options)

    return run


def statuses(feedback):
    return [task["status"] for task in feedback["tasks"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("while True: print('x' * 1000)", "timeout", "0.4 s"),
        ("return 9**9**9**9", "timeout", "0.4 s"),
        ("import time; time.sleep(600)", "timeout", "0.4 s"),
        ("import os; os._exit(0)", "crash", "ended the Python process"),
        ("raise SystemExit(0)", "crash", "exit"),
        ("raise KeyboardInterrupt", "crash", "KeyboardInterrupt"),
        ("return input()", "crash", "waited for input"),
        ("return hop(state, action, u)", "crash", "RecursionError"),
        ("return 1 / 0", "crash", f"ZeroDivisionError on line {RIGHT.count(chr(10)) + 2}"),
        ("raise ValueError('\\x1b[2J')", "crash", r"\x1b[2J"),
        ("pass", "not-attempted", "hop"),
        ("...", "not-attempted", "hop"),
        ("state += 1", "failed", "`return`"),
        ("return state + 1", "failed", "returned"),
        ("return float('nan'), 0, False", "failed", "nan"),
        ("return range(10**12), 0, False", "failed", "returned"),
    ],
)
def test_an_accident_hurts_only_its_task(checked, body, status, words):
    limit = {"timeout": 0.4} if status == "timeout" else {}
    others = RIGHT.replace("def hop(", "def unused(")
    feedback = checked(f"{others}def hop(state, action, u):\n    {body}\n", **limit)
    assert statuses(feedback) == [status, "passed", "passed"]
    assert words in " ".join(each["message"] for each in feedback["tasks"][0]["mistakes"])
    assert not feedback.passed
    assert "Traceback" not in str(feedback) and "math_ai_agents" not in str(feedback)


@pytest.mark.slow
def test_memory_is_limited(checked, monkeypatch):
    monkeypatch.setattr(running, "MAX_MEMORY_BYTES", 100 * 2**20)
    hog = "def hop(*_):\n    held = b'x' * 2**27\n    while True: pass\n"
    feedback = checked(RIGHT + hog)
    assert statuses(feedback) == ["crash", "passed", "passed"]
    assert "100 MB of memory" in str(feedback)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "status"),
    [
        ("import os\nGOAL = os._exit(0)", "crash"),
        ("while True:\n    GOAL = 10", "timeout"),
        ("#" * 2**20, "not-marked"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_will_not_load_never_passes(checked, start, status):
    feedback = checked(f"{start}\n{RIGHT}", timeout=0.4 if status == "timeout" else 3)
    assert statuses(feedback) == [status] * 3 and not feedback.passed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_a_file_saved_on_windows_passes(checked, encoding):
    assert checked(("# café – naïve\n" + RIGHT).replace("\n", "\r\n"), encoding).passed


def test_a_helper_module_beside_the_file_is_found_and_left_clean(checked, tmp_path):
    (tmp_path / "helper.py").write_text(RIGHT, encoding="utf-8")
    assert checked("from helper import *").passed
    assert sorted(os.listdir(tmp_path)) == ["helper.py", "my.py"]


def test_files_and_processes_are_cleared_away(checked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    note = tmp_path / "note"
    litter = f"""
import os, subprocess, sys, threading, time
open("litter.txt", "w").close()
threading.Thread(target=time.sleep, args=[600]).start()
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
with open({str(note)!r}, "w") as note:
    print(child.pid, os.getcwd(), file=note, end="")
"""
    needed = f"def litter():{textwrap.indent(litter, '    ')}    return 10\nGOAL = litter()\n"
    assert checked(RIGHT + needed).passed
    pid, scratch = note.read_text().split(" ", 1)
    assert not Path(scratch).exists() and not (tmp_path / "litter.txt").exists()
    if os.name == "posix":
        deadline = time.monotonic() + 5
        while is_running(int(pid)):
            assert time.monotonic() < deadline
            time.sleep(0.02)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_error_in_calling_it_names_no_line_of_the_tutors(checked):
    (mistake,) = checked("def hop(state):\n    return state")["tasks"][0]["mistakes"]
    assert "TypeError" in mistake["yours"] and "line" not in mistake["yours"]
