"""What commands meet outside themselves: odd file names, and a request to stop."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [
        ("data/results/constructed-new.csv", "score", "--html ~page.html"),
        ("data/logs/pump.csv", "audit", "--discount 0.9 --html ~page.html"),
        ("data/examples/ch14.json", "run 14 --input", "--figure ~figure.svg"),
        pytest.param("solutions/ch02.py", "check 2", "--csv ~marks.csv", marks=pytest.mark.slow),
    ],
)
def test_a_name_may_begin_with_a_tilde(run_maa, tmp_path, monkeypatch, source, before, after):
    monkeypatch.chdir(tmp_path)
    name = shutil.copy(ROOT / source, f"~draft{Path(source).suffix}")
    status, _, errors = run_maa(*before.split(), name, *after.split())
    assert status == 0, errors
    assert (tmp_path / after.split()[-1]).stat().st_size


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send this signal to one process")
def test_terminating_a_check_ends_its_workers_and_removes_their_folders(tmp_path):
    started, scratch = tmp_path / "started", tmp_path / "scratch"
    scratch.mkdir()
    right = (ROOT / "solutions/ch02.py").read_text(encoding="utf-8")
    endless = f"def hop(*given):\n    open({str(started)!r}, 'w')\n    while True: pass\n"
    (tmp_path / "my.py").write_text(f"{right}\n{endless}", encoding="utf-8")
    command = [sys.executable, "-m", "math_ai_agents", "check", "2", "my.py", "--timeout=60"]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"TMPDIR": str(scratch)}) as run:
        while run.poll() is None and not started.exists():
            time.sleep(0.05)
        workers = psutil.Process(run.pid).children(recursive=True)
        run.terminate()
    assert run.returncode == 130 and workers
    assert psutil.wait_procs(workers, timeout=10)[1] == []
    assert list(scratch.iterdir()) == []
