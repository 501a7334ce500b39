"""`maa execute` and `maa verify` on real kernels. Expected outputs are worked out by hand."""

import hashlib
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import nbformat
import psutil
import pytest

pytestmark = pytest.mark.slow

START_CHILDREN = """\
import os, subprocess, sys
sleep = [sys.executable, "-c", "import time; time.sleep(300)"]
children = [subprocess.Popen(sleep), subprocess.Popen(sleep, start_new_session=True)]
pids = " ".join(map(str, [os.getpid(), *(child.pid for child in children)]))
with open("draft", "w") as file:
    file.write(pids)
os.replace("draft", "pids")
"""


def survivors(pid_file):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    pids, deadline = [int(pid) for pid in pid_file.read_text().split()], time.monotonic() + 10
    while any(map(alive, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return [pid for pid in pids if alive(pid)]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


FAILING = {
    "raises": (["x = 1", "1 / 0"], "cell 2 (1 / 0) raised ZeroDivisionError: division by zero"),
    "exits": ([START_CHILDREN + "os._exit(3)", "1"], "ended the kernel's process (exit status 3)"),
    "asks": (["input('name?')"], "asks for typed input"),
    "floods": (["while True: print('x' * 10_000)"], "past the limit of 20 MB"),
    "skips": (["1", ("2", "skip-execution")], "cell 2 (2) is tagged skip-execution"),
    "garbles": (["display({'text/plain': 5}, raw=True)"], "an output that no notebook can hold"),
    "hides": (
        ["import ipywidgets\nwith ipywidgets.Output():\n    int('x')"],
        "raised ValueError",
    ),
}


@pytest.fixture(scope="module")
def failures(tmp_path_factory, maa, write_notebook):
    folder = tmp_path_factory.mktemp("failures")
    before = {
        name: write_notebook(folder / f"{name}.ipynb", *cells).read_bytes()
        for name, (cells, _) in FAILING.items()
    }
    write_notebook(folder / "sound.ipynb", "print(6 * 7)")
    write_notebook(folder / "edited.ipynb", "open('edited.ipynb', 'a').write('\\n\\n')")
    return SimpleNamespace(folder=folder, before=before, done=maa("execute", ".", cwd=folder))


@pytest.mark.parametrize("name", FAILING)
def test_a_failure_is_named_plainly_and_the_file_is_untouched(failures, name):
    account = failures.done.stderr.split(f"\n{name}.ipynb failed")[1].split("\n\n")[0]
    assert FAILING[name][1] in account
    assert (failures.folder / f"{name}.ipynb").read_bytes() == failures.before[name]


def test_failures_do_not_stop_the_rest(failures):
    assert failures.done.returncode == 1
    assert failures.done.stdout == "Executed 1 of 9 notebooks; 8 failed.\n"
    assert "Traceback" not in failures.done.stderr and "\x1b" not in failures.done.stderr
    assert printed(nbformat.read(failures.folder / "sound.ipynb", 4).cells[0]) == "42\n"


def test_a_dead_kernel_leaves_no_process(failures):
    assert survivors(failures.folder / "pids") == []


def test_an_edit_during_the_run_is_kept(failures):
    assert (failures.folder / "edited.ipynb").read_text().endswith("}\n\n")
    assert "edited while it ran" in failures.done.stderr


def test_the_time_limit_kills_a_cell_that_swallows_interrupts(tmp_path, maa, write_notebook):
    stubborn = "import time\nwhile True:\n    try: time.sleep(1)\n    except BaseException: pass"
    write_notebook(tmp_path / "a.ipynb", START_CHILDREN + stubborn)
    done = maa("execute", "a.ipynb", "--timeout", 4, cwd=tmp_path)
    assert done.returncode == 1 and "timed out after 4 s" in done.stderr
    assert survivors(tmp_path / "pids") == []


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send these signals to one process")
@pytest.mark.parametrize(("name", "times"), [("SIGINT", 1), ("SIGTERM", 1), ("SIGINT", 6)])
def test_a_signal_ends_the_kernels_and_leaves_notebooks_whole(
    tmp_path, write_notebook, name, times
):
    paths = [
        write_notebook(tmp_path / "a.ipynb", START_CHILDREN + "while True: children[0].wait()"),
        write_notebook(tmp_path / "b.ipynb", "print('queued')"),
    ]
    before = [path.read_bytes() for path in paths]
    command = [sys.executable, "-m", "math_ai_agents", "execute", ".", "--jobs=1", "--timeout=60"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as runner:
        while runner.poll() is None and not (tmp_path / "pids").exists():
            time.sleep(0.05)
        for _ in range(times):
            runner.send_signal(getattr(signal, name))
            time.sleep(0.002)
        errors = runner.communicate(timeout=30)[1]
    assert runner.returncode == 130 and "Interrupted" in errors and "Traceback" not in errors
    assert survivors(tmp_path / "pids") == []
    assert [path.read_bytes() for path in paths] == before


LESSON = {
    "python": "import sys; print(sys.executable)",
    "leak": "print('leaked' in dir())",
    "greek": "print('γ', open('greek.txt').read())",
    "helper": "import helper; print(helper.THIRD)",
    "table": "import duckdb; duckdb.sql(\"select * from 'table.csv'\").fetchall()",
    "chunks": "for i in range(3_000): print(i, flush=True)",
    "accidents": "import warnings; warnings.warn('careful'); object(), {'a', 'b', 'c', 'd'}",
    "figure": "%config InlineBackend.figure_formats = ['svg']\n"
    "import matplotlib.pyplot as plt; plt.plot([1, 2], 'o-'); plt.title('Rising');",
    "notice": "import logging; logging.getLogger('matplotlib.font_manager').warning("
    "'Matplotlib is building the font cache; this may take a moment.')",
    "widget": "import ipywidgets; ipywidgets.IntSlider(3)",
    "expected": ("int('x')", "raises-exception"),
    "writes": "import time; kept = open('result.txt', 'w'); kept.write(str(time.time()));",
}


@pytest.fixture(scope="module")
def lesson(tmp_path_factory, maa, write_notebook):
    """One notebook, run among settings that must not reach it."""
    folder, home = tmp_path_factory.mktemp("lesson"), tmp_path_factory.mktemp("home")
    (folder / "greek.txt").write_text("α", encoding="utf-8")
    (folder / "helper.py").write_text("THIRD = 1 / 3")
    (folder / "table.csv").write_text("n\n5\n")
    (folder / "unread.txt").write_text("nothing reads this")
    startup, shadow = home / "profile_default/startup/leak.py", home / "kernels/maa-lab/kernel.json"
    for path, text in {startup: "leaked = 1", shadow: '{"argv": ["false"]}'}.items():
        path.parent.mkdir(parents=True)
        path.write_text(text)
    path = write_notebook(folder / "a.ipynb", *LESSON.values())
    hostile = {"IPYTHONDIR": str(home), "JUPYTER_PATH": str(home), "PYTHONSTARTUP": str(startup)}
    hostile |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "MPLBACKEND": "pdf"}
    done = maa("execute", path, cwd=home, **hostile)
    assert done.returncode == 0, done.stderr
    notebook = nbformat.read(path, 4)
    cells = dict(zip(LESSON, notebook.cells, strict=True))
    return SimpleNamespace(path=path, cells=cells, notebook=notebook, done=done)


@pytest.fixture
def copy(lesson, tmp_path):
    shutil.copytree(lesson.path.parent, tmp_path / "copy")
    return tmp_path / "copy"


def test_the_kernel_is_this_interpreter_and_inherits_no_variables(lesson):
    assert printed(lesson.cells["python"]) == sys.executable + "\n"
    assert printed(lesson.cells["leak"]) == "False\n"


def test_text_is_utf8_with_lf_in_any_locale(lesson):
    assert printed(lesson.cells["greek"]) == "γ α\n"
    assert "γ α".encode() in lesson.path.read_bytes() and b"\r" not in lesson.path.read_bytes()


def test_a_stream_is_stored_whole_and_once(lesson):
    (output,) = lesson.cells["chunks"].outputs
    assert output.text == "".join(f"{i}\n" for i in range(3_000))


def test_a_file_left_open_is_flushed(lesson):
    assert float(lesson.path.with_name("result.txt").read_text()) > 0


def test_stored_outputs_hold_nothing_of_this_run(lesson):
    assert lesson.cells["notice"].outputs == []
    assert printed(lesson.cells["accidents"]).startswith("<cell>:1: UserWarning: careful")
    assert "wrote to standard error" in lesson.done.stderr
    assert lesson.cells["widget"].outputs[0].data == {"text/plain": "IntSlider(value=3)"}
    assert "widgets" not in lesson.notebook.metadata
    nbformat.validate(lesson.notebook)


def test_the_stamp_tells_the_truth(lesson):
    stamp = lesson.notebook.metadata.lab_execution
    # The recipe of docs/notebooks.md.
    cells = json.loads(lesson.path.read_bytes())["cells"]
    pairs = [[cell["cell_type"], "".join(cell["source"])] for cell in cells]
    assert stamp.source_sha256 == hashlib.sha256(json.dumps(pairs).encode()).hexdigest()
    assert stamp.code_cells == len(LESSON) and stamp.python == platform.python_version()
    assert stamp.network_transport_tested == (os.name == "nt")
    assert list(stamp.data_sha256) == ["greek.txt", "helper.py", "table.csv"]
    assert stamp.data_sha256["helper.py"] == hashlib.sha256(b"THIRD = 1 / 3").hexdigest()


def test_a_second_run_does_not_rewrite_the_notebook(copy, maa):
    before = (copy / "a.ipynb").stat().st_mtime_ns
    done = maa("execute", "a.ipynb", cwd=copy)
    assert done.returncode == 0 and "unchanged" in done.stderr
    assert (copy / "a.ipynb").stat().st_mtime_ns == before


def replace_in(path, *pairs):
    text = path.read_text(encoding="utf-8")
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text, encoding="utf-8")
    return path.read_bytes()


def test_verify_passes_another_machine_and_writes_nothing(copy, maa):
    before = replace_in(
        copy / "a.ipynb",
        ("0.3333333333333333", "0.3333333333333337"),
        ('d=\\"M 0 ', 'd=\\"M 0.4 '),
        (f'"python": "{platform.python_version()}"', '"python": "3.99.0"'),
    )
    done = maa("verify", "a.ipynb", cwd=copy)
    assert (done.returncode, done.stdout) == (0, "Verified 1 of 1 notebooks.\n"), done.stderr
    assert (copy / "a.ipynb").read_bytes() == before


def test_verify_names_every_difference_and_a_stale_stamp(copy, maa):
    changes = [("0.3333333333333333", "0.3333343333333333"), ("<!-- Rising", "<!-- Falling")]
    before = replace_in(copy / "a.ipynb", *changes)
    (copy / "table.csv").write_text("m\n5\n")
    done = maa("verify", "a.ipynb", cwd=copy)
    assert done.returncode == 1
    for expected in ("cell 4", "0.333334", "cell 8", "Falling", "table.csv has changed"):
        assert expected in done.stderr
    assert (copy / "a.ipynb").read_bytes() == before


def test_changed_runs_only_what_changed(copy, maa, write_notebook):
    (copy / "unread.txt").write_text("edited")
    done = maa("execute", ".", "--changed", cwd=copy)
    assert done.stdout == "Up to date, and not run: 1 of 1.\n"
    write_notebook(copy / "b.ipynb", "1", kernel="never-installed")
    done = maa("execute", ".", "--changed", cwd=copy)
    assert done.stdout == "Executed 1 of 1 notebooks.\nUp to date, and not run: 1 of 2.\n"


def test_twelve_kernels_at_once_under_a_long_temporary_folder(tmp_path, maa, write_notebook):
    deep = tmp_path / ("long" * 30)
    deep.mkdir()
    paths = [write_notebook(tmp_path / f"{i}.ipynb", "import os; os.getpid()") for i in range(12)]
    done = maa("execute", ".", "--jobs", 12, cwd=tmp_path, TMPDIR=str(deep))
    assert done.returncode == 0 and "TCP" not in done.stderr
    pids = {nbformat.read(path, 4).cells[0].outputs[0].data["text/plain"] for path in paths}
    assert len(pids) == 12 and list(deep.iterdir()) == []


def test_bad_input_runs_nothing(tmp_path, maa, write_notebook):
    write_notebook(tmp_path / "a.ipynb", "open('ran', 'w')")
    for arguments, cause in [
        (["a.ipynb", "absent.ipynb"], "absent.ipynb does not exist"),
        (["a.ipynb", "--timeout", "nan"], "above 0"),
        (["~absent.ipynb"], "~absent.ipynb does not exist"),
        ([], "maa init"),
    ]:
        done = maa("execute", *arguments, cwd=tmp_path)
        assert done.returncode == 2 and cause in done.stderr
    assert not (tmp_path / "ran").exists()


def test_untidy_notebooks_run_and_damaged_ones_stop_no_others(tmp_path, maa, write_notebook):
    cell = {"cell_type": "code", "id": None, "source": "print(2 + 2)"}
    metadata = {"kernelspec": {"language": "python"}}
    untidy = {"cells": [cell], "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    (tmp_path / "untidy.ipynb").write_text(json.dumps(untidy))
    (tmp_path / "cut.ipynb").write_text(json.dumps(untidy)[:-9])
    (tmp_path / "invalid.ipynb").write_text(json.dumps(untidy | {"cells": [cell | {"outputs": 3}]}))
    for command in (["execute"], ["verify"], ["execute", "--changed"]):
        done = maa(*command, ".", cwd=tmp_path)
        assert done.returncode == 1 and "2 failed" in done.stdout
        assert "cut.ipynb failed" in done.stderr and "invalid.ipynb failed" in done.stderr
    notebook = nbformat.read(tmp_path / "untidy.ipynb", 4)
    nbformat.validate(notebook)
    assert printed(notebook.cells[0]) == "4\n"


def test_the_markers_of_nbval_are_heeded(tmp_path, maa, write_notebook):
    clock = "import time; print(time.time_ns())"
    cells = [(clock, "nbval-ignore-output"), f"# NBVAL_IGNORE_OUTPUT\n{clock}"]
    cells += ["#NBVAL_SKIP\nopen('ran', 'w')", "# NBVAL_RAISES_EXCEPTION\n1 / 0"]
    write_notebook(tmp_path / "marked.ipynb", *cells)
    write_notebook(tmp_path / "unmarked.ipynb", clock)
    assert maa("execute", ".", cwd=tmp_path).returncode == 0
    done = maa("verify", ".", cwd=tmp_path)
    assert "1 failed" in done.stdout and "unmarked.ipynb failed" in done.stderr
    assert not (tmp_path / "ran").exists()
    assert nbformat.read(tmp_path / "marked.ipynb", 4).metadata.lab_execution.code_cells == 3
