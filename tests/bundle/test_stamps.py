"""What makes a stamp stale, which files are notebooks, and the state of the shipped ones."""

import ast
import io
import json
import re
import shutil
import sys
import tokenize
from collections import defaultdict
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_output

from math_ai_agents.bundle import stamps
from math_ai_agents.bundle.location import read_manifest, shipped_bundle
from math_ai_agents.bundle.notebook_format import read_notebook
from math_ai_agents.errors import InputError

LIBRARY = {
    "__init__.py": "",
    "core.py": "# Plain.\nx = 1\nink = 'a \\' # red'\n\ndef listed():\n    return 3  # Shown.\n",
    "worker.py": "print(5)",
    "page.css": "p {}",
    "quoted.py": '"""Is it quoted?"""',
    "opened.py": '"""Only opened."""',
    "other.py": "y = 1",
}
CELL = """\
import inspect, pathlib, subprocess, sys
sys.path.insert(0, "../src")
from math_ai_agents import core
home = pathlib.Path(core.__file__).resolve().parent
texts = [(home / name).read_text() for name in ("quoted.py", "opened.py", "page.css")]
print(inspect.getsource(core.listed), texts[0])
subprocess.run([sys.executable, "-m", "math_ai_agents.worker"], cwd=home.parent, check=True)
def unseen(): read(LAB_ROOT / 'data' / 'log.csv')
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, write_notebook, maa):
    """A bundle with a library and data of its own, and stamped notebooks."""
    root = tmp_path_factory.mktemp("bundle")
    files = {f"src/math_ai_agents/{name}": text for name, text in LIBRARY.items()}
    for name, text in (files | {"lab-manifest.json": "{}", "data/log.csv": "1"}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    write_notebook(root / "notebooks/a.ipynb", CELL)
    isolated = "import subprocess, sys; subprocess.run([sys.executable, '-I', '-c', '']);"
    write_notebook(root / "notebooks/isolated.ipynb", isolated)
    write_notebook(root / "notebooks/alone.ipynb", "1")
    assert maa("execute", cwd=root).returncode == 0
    return root


@pytest.fixture
def stamped(bundle, tmp_path):
    shutil.copytree(bundle, tmp_path, dirs_exist_ok=True)
    return tmp_path / "notebooks/a.ipynb"


CHANGED = ["the library has changed"]


@pytest.mark.parametrize(
    ("name", "old", "new", "reasons"),
    [
        ("src/math_ai_agents/core.py", "1", "2", CHANGED),
        ("src/math_ai_agents/core.py", "1", "1.0", CHANGED),
        ("src/math_ai_agents/core.py", "1", "'(", CHANGED),
        ("src/math_ai_agents/core.py", "# Plain.\nx = 1", "\n# Isn't.\n\n\nx = 1  # More. ", []),
        ("src/math_ai_agents/core.py", "\n", "\r\n", []),
        ("src/math_ai_agents/core.py", "# red", "# blue", CHANGED),
        ("src/math_ai_agents/core.py", "():\n", "():\n    # New.\n", CHANGED),
        ("src/math_ai_agents/core.py", "Shown", "Seen", CHANGED),
        ("src/math_ai_agents/worker.py", "5", "6", CHANGED),
        ("src/math_ai_agents/page.css", "p", "a", CHANGED),
        ("src/math_ai_agents/quoted.py", "Is", "Was", CHANGED),
        ("src/math_ai_agents/opened.py", "Only", "Just", []),
        ("src/math_ai_agents/other.py", "1", "2", []),
        ("data/log.csv", "1", "2", ["../data/log.csv has changed"]),
        ("notebooks/a.ipynb", "read(", "load(", ["its cells have changed"]),
        ("notebooks/a.ipynb", '"numpy": "', '"numpy": "9', []),
        ("notebooks/a.ipynb", "lab_execution", "other", ["it has no stamp"]),
    ],
)
@pytest.mark.slow
def test_what_makes_a_stamp_stale(stamped, tmp_path, name, old, new, reasons):
    text = (tmp_path / name).read_text()
    assert old in text
    (tmp_path / name).write_text(text.replace(old, new))
    assert stamps.staleness(read_notebook(stamped)) == reasons
    assert stamps.is_current(stamped) == (not reasons)


@pytest.mark.slow
def test_a_python_that_cannot_be_watched_may_have_used_anything(stamped, tmp_path):
    (tmp_path / "src/math_ai_agents/other.py").write_text("y = 2")
    assert stamps.staleness(read_notebook(stamped.with_stem("isolated"))) == CHANGED


@pytest.mark.slow
def test_a_stamp_of_the_first_release_stands_if_the_notebook_uses_no_library(stamped, maa):
    for path in (stamped, stamped.with_stem("alone")):
        document = json.loads(path.read_text())
        del document["metadata"]["lab_library"]
        document["metadata"]["lab_execution"]["library_sha256"] = "0" * 64
        path.write_text(json.dumps(document))
    done = maa("verify", "a.ipynb", "alone.ipynb", cwd=stamped.parent)
    assert "1 failed" in done.stdout and "a.ipynb failed" in done.stderr


@pytest.mark.slow
def test_a_notebook_whose_outputs_were_replaced_needs_running(stamped):
    document = json.loads(stamped.read_text())
    document["cells"][0]["outputs"].append({"output_type": "stream", "name": "stdout", "text": "9"})
    stamped.write_text(json.dumps(document))
    assert stamps.staleness(read_notebook(stamped)) == [] and not stamps.is_current(stamped)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.slow
def test_a_notebook_saved_by_a_windows_editor_is_the_same_notebook(stamped, encoding):
    text = json.dumps(json.loads(stamped.read_text()), indent=1).replace("\n", "\r\n")
    stamped.write_bytes(text.encode(encoding))
    assert stamps.is_current(stamped)


def test_a_stamp_is_checked_alike_on_the_plain_file_and_on_the_whole_reading(
    tmp_path, write_notebook
):
    file = read_notebook(write_notebook(tmp_path / "a.ipynb", "x = 1\nshow(x)", ""))
    data = {"text/plain": "a\nb\n", "application/json": {"names": ["a", "b"], "none": []}}
    file.cells[0]["outputs"] = [new_output("display_data", data), new_output("stream", text="")]
    journal = defaultdict(set, ran={Path(stamps.__file__)})
    file.document.metadata.update(
        stamps.stamped(file, stamps.Run(file.document, 1, "ipc", journal))
    )
    nbformat.write(file.document, file.path)
    assert file.document.metadata.lab_library == "bundle/stamps.py"
    assert stamps.is_current(file.path) and stamps.staleness(read_notebook(file.path)) == []
    for old, new in [("x = 1", "x = 2"), ("b\\n", "c\\n"), ('"cells"', '"rows"'), ("{", "")]:
        (tmp_path / "b.ipynb").write_text(file.path.read_text().replace(old, new))
        assert not stamps.is_current(tmp_path / "b.ipynb")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('{"cells"', '<<<<<<< HEAD\n{"cells"', "not valid JSON"),
        ('"nbformat": 4', '"nbformat": 3', "format 3"),
        ('"cells"', '"rows"', "needs 'cells'"),
        ('"source"', '"text"', "cells/0"),
        ('"language": "python"', '"language": "R"', "only Python"),
        ('"outputs": []', '"outputs": 3', "cells/0"),
    ],
)
def test_a_damaged_notebook_is_refused_by_cause(tmp_path, write_notebook, old, new, cause):
    path = write_notebook(tmp_path / "a.ipynb", "1")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_notebook(path)


ROOT = shipped_bundle()
MANIFEST = read_manifest(ROOT)


@pytest.mark.parametrize(
    "name", [MANIFEST["start"], *(c["notebook"] for c in MANIFEST["chapters"])]
)
@pytest.mark.slow
def test_a_shipped_notebook_is_current_and_holds_nothing_of_its_machine(name):
    file = read_notebook(ROOT / name)
    assert stamps.staleness(file) == [] and stamps.is_current(ROOT / name)
    assert file.document["metadata"]["kernelspec"]["name"] == "maa-lab"
    outputs = [output for cell in file.cells for output in cell.get("outputs", [])]
    assert [each for each in outputs if each.get("name") == "stderr" or "ename" in each] == []
    places = [re.escape(str(place)) + "/" for place in (ROOT, Path.home(), Path(sys.prefix))]
    local = rf"(?<![\w/+.])({'|'.join(places)}|/tmp/|/home/|/Users/)|site-packages|widget-view"
    assert not re.findall(local, file.saved.decode())


@pytest.mark.slow
def test_only_comments_and_blank_lines_are_left_out_of_the_librarys_hash():
    """Python's own parser is the judge, on every module."""
    for path in (ROOT / "src").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        code, _ = stamps._code_and_definitions(source)
        assert ast.dump(ast.parse(code)) == ast.dump(ast.parse(source)), path
        assert tokenize.COMMENT not in {
            t.type for t in tokenize.generate_tokens(io.StringIO(code).readline)
        }
