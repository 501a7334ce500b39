"""Faults of the machine, which only a test inside the process can bring about."""

import errno
import json
import os
import threading
import time

import pytest
from nbclient.output_widget import OutputWidget

from math_ai_agents.bundle import execution, kernel, runner
from math_ai_agents.bundle.copying import copy_files
from math_ai_agents.bundle.notebook_format import read_notebook
from math_ai_agents.bundle.stamps import staleness


def execute(path, seconds=60):
    return runner.run_all(runner.execute, [path], 1, seconds, lambda outcome: None)[0]


@pytest.mark.slow
def test_output_that_never_arrives_is_a_failure(tmp_path, write_notebook, monkeypatch):
    monkeypatch.setattr(execution, "OUTPUT_DELAY_SECONDS", 1)
    mute = "get_ipython().kernel._publish_status = lambda *args, **options: None"
    assert (
        "not all of its output" in execute(write_notebook(tmp_path / "a.ipynb", mute)).problems[0]
    )


@pytest.mark.slow
def test_a_reply_that_comes_while_a_widget_is_answered_is_not_missed(
    tmp_path, write_notebook, monkeypatch
):
    answer = OutputWidget.sync_state

    def late(widget):
        time.sleep(1)  # as on a busy machine: the cell ends meanwhile
        answer(widget)

    monkeypatch.setattr(OutputWidget, "sync_state", late)
    cell = "import ipywidgets\nwith ipywidgets.Output():\n    print(1)"
    assert execute(write_notebook(tmp_path / "a.ipynb", cell), seconds=20).problems == []


@pytest.mark.slow
def test_a_full_disk_leaves_the_notebook_whole(tmp_path, write_notebook, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write_notebook(tmp_path / "a.ipynb", "1")
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in execute(path).problems[0]
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.slow
def test_without_ipc_the_stamp_says_tcp(tmp_path, write_notebook, monkeypatch):
    monkeypatch.setattr(kernel, "has_ipc", lambda private: False)
    path = write_notebook(tmp_path / "a.ipynb", "1")
    assert execute(path).problems == []
    stamp = read_notebook(path).stamp
    assert stamp["network_transport_tested"] is True and "TCP" in stamp["method"]


@pytest.fixture
def failing_starts(tmp_path, monkeypatch):
    """Make the first few kernel processes die as they start; a file counts the starts."""

    def arrange(count):
        tally = tmp_path / "starts"
        (tmp_path / "sitecustomize.py").write_text(
            f"import os\nfile = open({str(tally)!r}, 'a')\nfile.write('x')\nfile.flush()\n"
            f"if file.tell() <= {count}: os.write(2, b'address in use'); os._exit(1)\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        return tally

    return arrange


@pytest.mark.slow
def test_only_start_up_is_retried(tmp_path, write_notebook, failing_starts):
    tally = failing_starts(1)
    outcome = execute(write_notebook(tmp_path / "a.ipynb", "import os; os._exit(1)"))
    assert "cell 1" in outcome.problems[0] and tally.read_text() == "xx"


@pytest.mark.slow
def test_a_kernel_that_never_starts_says_why(tmp_path, write_notebook, failing_starts):
    tally = failing_starts(99)
    outcome = execute(write_notebook(tmp_path / "a.ipynb", "1"))
    assert "address in use" in outcome.problems[0]
    assert tally.read_text() == "x" * execution.START_ATTEMPTS


def test_the_longest_notebook_starts_first(tmp_path, write_notebook):
    paths = []
    for name, seconds in {"quick": 1, "slow": 30, "new": None}.items():
        path = write_notebook(tmp_path / f"{name}.ipynb", "1")
        document = json.loads(path.read_text())
        document["metadata"]["lab_execution"] = {"elapsed_seconds": seconds}
        path.write_text(json.dumps(document))
        paths.append(path)
    started = []

    def note(file, limits):
        started.append(file.path.stem)
        return runner.Outcome(file.path, "noted")

    runner.run_all(note, paths, 1, 60, lambda outcome: None)
    assert started == ["new", "slow", "quick"]


@pytest.mark.slow
def test_new_outputs_do_not_stop_an_upgrade_but_an_edit_does(tmp_path, write_notebook):
    lesson = write_notebook(tmp_path / "shipped" / "a.ipynb", "1").read_bytes()
    folder, names = tmp_path / "workspace", ["edited.ipynb", "plain.ipynb"]
    copy_files({"lab-manifest.json": b"{}", **dict.fromkeys(names, lesson)}, folder, "workspace")
    write_notebook(folder / "edited.ipynb", "2")
    assert all(execute(folder / name).verdict.startswith("updated") for name in names)
    copied = copy_files(dict.fromkeys(names, b"new"), folder, "workspace")
    assert (copied.kept, copied.updated) == (["edited.ipynb"], ["plain.ipynb"])


@pytest.mark.slow
def test_a_file_opened_for_update_is_an_input(tmp_path, write_notebook):
    (tmp_path / "data.txt").write_text("1")
    path = write_notebook(tmp_path / "a.ipynb", "open('data' + '.txt', 'r+').read()")
    assert execute(path).problems == []
    assert list(read_notebook(path).stamp["data_sha256"]) == ["data.txt"]


@pytest.mark.slow
def test_a_new_file_in_a_listed_folder_and_a_changed_one_elsewhere_are_seen(
    tmp_path, write_notebook
):
    far = tmp_path / "far" / "log.csv"
    for path in (far, tmp_path / "here" / "runs" / "1.txt"):
        path.parent.mkdir(parents=True)
        path.write_text("1")
    code = f"import glob; glob.glob('runs/*'), open({str(far)!r}).read()"
    path = write_notebook(tmp_path / "here" / "a.ipynb", code)
    assert execute(path).problems == [] and staleness(read_notebook(path)) == []
    for changed in (far, tmp_path / "here" / "runs" / "2.txt"):
        changed.write_text("2")
    assert staleness(read_notebook(path)) == ["../far/log.csv has changed", "runs has changed"]


@pytest.mark.slow
def test_a_kernel_ends_by_itself_even_if_its_control_thread_would_hang(tmp_path):
    hang = (
        "import sys, threading, time\n"
        "def flush(sleep=time.sleep, thread=threading.current_thread):\n"
        "    sleep(60 * (thread().name == 'Control'))\n"
        "sys.stdout.flush = sys.__stdout__.flush = flush"
    )
    with kernel.fresh_kernel(tmp_path, kernel.Limits(60, 1, threading.Event())) as started:
        started.greet()
        list(started.answers(started.client.execute(hang), 60, 60))
    assert started.process.returncode == 0
