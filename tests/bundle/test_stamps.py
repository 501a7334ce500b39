"""What makes a stamp stale, which files are notebooks, and the state of the shipped ones."""

import json
import re
import sys
from pathlib import Path

import pytest

from math_ai_agents.bundle import stamps
from math_ai_agents.bundle.location import read_manifest, shipped_bundle
from math_ai_agents.bundle.notebook_file import read_notebook, runnable
from math_ai_agents.errors import InputError


@pytest.fixture
def stamped(tmp_path, write_notebook):
    """A bundle with a library and data of its own, and one stamped notebook."""
    for name in ("core.py", "cli/run.py"):
        (tmp_path / "src/math_ai_agents" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src/math_ai_agents" / name).write_text("x = 1")
    (tmp_path / "lab-manifest.json").write_text('{"format": 1}')
    (tmp_path / "data").mkdir()
    (tmp_path / "data/log.csv").write_text("1")
    path = write_notebook(tmp_path / "notebooks/a.ipynb", "read(LAB_ROOT / 'data' / 'log.csv')")
    file = read_notebook(path)
    data = stamps.data_files(file, set(), set())
    file.document["metadata"]["lab_execution"] = stamps.new_stamp(file, file.cells, data, 1, "ipc")
    path.write_text(json.dumps(file.document))
    stamps.library_sha256.cache_clear()
    return path


@pytest.mark.parametrize(
    ("name", "old", "new", "reasons"),
    [
        ("src/math_ai_agents/core.py", "1", "2", ["the library has changed"]),
        ("src/math_ai_agents/cli/run.py", "1", "2", []),
        ("data/log.csv", "1", "2", ["../data/log.csv has changed"]),
        ("notebooks/a.ipynb", "read(", "load(", ["its cells have changed"]),
        ("notebooks/a.ipynb", '"numpy": "', '"numpy": "9', []),
        ("notebooks/a.ipynb", "lab_execution", "other", ["it has no stamp"]),
    ],
)
def test_what_makes_a_stamp_stale(stamped, tmp_path, name, old, new, reasons):
    text = (tmp_path / name).read_text()
    assert old in text
    (tmp_path / name).write_text(text.replace(old, new))
    assert stamps.staleness(read_notebook(stamped)) == reasons
    assert stamps.needs_running(read_notebook(stamped)) == bool(reasons)


def test_a_notebook_whose_outputs_were_replaced_needs_running(stamped):
    file = read_notebook(stamped)
    file.cells[0]["outputs"].append({"output_type": "stream", "name": "stdout", "text": "forged"})
    assert stamps.needs_running(file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_notebook_saved_by_a_windows_editor_is_the_same_notebook(stamped, encoding):
    text = json.dumps(json.loads(stamped.read_text()), indent=1).replace("\n", "\r\n")
    stamped.write_bytes(text.encode(encoding))
    assert not stamps.needs_running(read_notebook(stamped))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('{"cells"', '<<<<<<< HEAD\n{"cells"', "not valid JSON"),
        ('"nbformat": 4', '"nbformat": 3', "format 3"),
        ('"cells"', '"rows"', "needs 'cells'"),
        ('"source"', '"text"', "cell 1"),
        ('"language": "python"', '"language": "R"', "only Python"),
        ('"outputs": []', '"outputs": 3', "cells/0"),
    ],
)
def test_a_damaged_notebook_is_refused_by_cause(stamped, old, new, cause):
    stamped.write_text(stamped.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        runnable(read_notebook(stamped))


ROOT = shipped_bundle()
MANIFEST = read_manifest(ROOT)


@pytest.mark.parametrize(
    "name", [MANIFEST["start"], *(c["notebook"] for c in MANIFEST["chapters"])]
)
def test_a_shipped_notebook_is_current_and_holds_nothing_of_its_machine(name):
    file = read_notebook(ROOT / name)
    assert stamps.staleness(file) == [] and not stamps.needs_running(file)
    assert file.document["metadata"]["kernelspec"]["name"] == "maa-lab"
    outputs = [output for cell in file.cells for output in cell.get("outputs", [])]
    assert [each for each in outputs if each.get("name") == "stderr" or "ename" in each] == []
    places = [re.escape(str(place)) + "/" for place in (ROOT, Path.home(), Path(sys.prefix))]
    local = rf"(?<![\w/+.])({'|'.join(places)}|/tmp/|/home/|/Users/)|site-packages|widget-view"
    assert not re.findall(local, file.saved.decode())
