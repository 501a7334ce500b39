"""A class, from its files to its gradebook. All students and files here are constructed.

The zips' names follow Moodle's mod/assign/classes/downloader.php and Canvas's
lib/content_zipper.rb, and Canvas's roster follows its lib/gradebook_exporter.rb.
"""

import csv
import io
import sys
import zipfile
from pathlib import Path

import pytest

from math_ai_agents.errors import InputError
from math_ai_agents.feedback.confinement import PACKAGE
from math_ai_agents.feedback.exercises import find_exercise
from math_ai_agents.feedback.marking import entries as reading
from math_ai_agents.feedback.marking.hand_ins import hand_ins
from math_ai_agents.feedback.marking.roster import Roster, Student
from math_ai_agents.feedback.marking.roster_file import read_roster

TRUST = [] if sys.platform == "linux" else ["--trust"]


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def fates(*names):
    """For each entry: marked, aside or refused."""
    found = hand_ins(find_exercise(4), reading.entries(names))
    return {
        Path(each.work.name).as_posix().partition("/")[2]: (
            "aside" if each.aside else "refused" if each.work.refused else "marked"
        )
        for each in found
    }


def table(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_scripts_notebooks_and_subfolders_are_all_marked(lay_out, marks, notebook, right):
    files = {
        "class/student1.py": right,
        "class/student2.ipynb": notebook(right),
        "class/student3/ch04.py": right,
        "class/student4.PY": right,
        "class/student5.py": "get_ipython().run_line_magic('matplotlib', 'inline')\n" + right,
    }
    lay_out(files)
    status, found = marks(4, "class", *TRUST)
    assert status == 0 and list(found) == list(files)
    lay_out({"class/student6.pdf": "%PDF"})
    status, found = marks(4, "class", "--csv", "class/grades.csv", *TRUST)
    assert status == 1 and found["class/student6.pdf"]["not_marked"]
    assert table("class/grades.csv")[-1]["step_size"] == "not-marked"


@pytest.mark.parametrize("container", ["folder", "zip"])
def test_every_entry_is_accounted_for(lay_out, notebook, right, container):
    expected = {
        "a.ipynb.json": (notebook(right), "marked"),
        "b.py.txt": (right.encode("utf-16"), "marked"),
        "c.py": ("print('wrong names')", "marked"),
        "d.ipynb": (notebook(right)[:-9], "refused"),
        "e.py": ("<!doctype html>", "refused"),
        "f.docx": ("", "refused"),
        "g.zip": ("not a zip", "refused"),
        "h/ch04.py": ("from mine import *", "marked"),
        "h/mine.py": (right, "aside"),
        "h/plots.py": ("x = 1", "aside"),
        "h/report.pdf": ("", "aside"),
        "i/lab-manifest.json": ("{}", "aside"),
        "i/exercises/ch04.py": (right, "marked"),
        "i/solutions/ch04.py": (right, "aside"),
        "j.py": ("#" * 2**20 + "\n" + right, "refused"),
        "section/k.py": (right, "marked"),
        "section/l.py": (right, "marked"),
        "section/m.pdf": ("", "refused"),
        ".DS_Store": ("", "aside"),
    }
    files = {name: content for name, (content, _) in expected.items()}
    files |= {"n.zip": zipped({"work/ch04.py": right}), "h/.ipynb_checkpoints/old.py": right}
    name = "class.zip" if container == "zip" else "class"
    inside = {f"class/{each}": content for each, content in files.items()}
    lay_out({name: zipped(files)} if container == "zip" else inside)
    assert fates(name) == {name: fate for name, (_, fate) in expected.items()} | {
        "n.zip/work/ch04.py": "marked",
        "h/.ipynb_checkpoints": "aside",
    }


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_a_link_in_a_folder_is_not_followed(lay_out, right):
    lay_out({"class/a.py": right})
    Path("class/b.py").symlink_to("a.py")
    assert fates("class") == {"a.py": "marked", "b.py": "refused"}


def test_a_zip_writes_nothing_and_has_limits(lay_out, right, tmp_path, monkeypatch):
    nested = zipped({"deep.py": right})
    for _ in range(2):
        nested = zipped({"in.zip": nested})
    files = {"a.py": right, "../up.py": right, f"{tmp_path}/root.py": right, "b.zip": nested}
    files |= {"big.py": bytes(2**26 + 1), "c.zip": zipped({"c.py": right}, zipfile.ZIP_BZIP2)}
    lay_out({"inner/class.zip": zipped(files)})
    found = list(fates("inner/class.zip").values())
    assert sorted(found) == ["marked"] + ["refused"] * 5
    assert [each.name for each in tmp_path.rglob("*") if each.is_file()] == ["class.zip"]
    for limit in ("MAX_ENTRIES", "MAX_READ_BYTES", "MAX_CODE_BYTES"):
        with monkeypatch.context() as patch, pytest.raises(InputError, match="limit"):
            patch.setattr(reading, limit, 3)
            fates("inner/class.zip")


@pytest.mark.slow
def test_a_students_own_helpers_import_and_anothers_do_not(lay_out, marks, right):
    uses = "from tools import power\n" + right.replace("n**-omega", "power(n, omega)")
    tools = "def power(n, omega):\n    return n**-omega\n"
    files = {
        "ann/ch04.py": uses,
        "ann/tools.py": tools,
        "bo/ch04.py": "from lib.all import *\nfrom lib.all import step_size",
        "bo/lib/all.py": right,
        "cy.py": uses.replace("tools", "shared"),
        "shared.py": tools,
        "di_1_2_ch04-1.py": uses,
        "di_1_3_tools-1.py": tools,
        "ed.py": uses,
        "flo.py": uses.replace("tools", "ann.tools"),
    }
    lay_out({"class.zip": zipped(files)})
    found = marks(4, "class.zip", *TRUST)[1]
    failed = {name for name, each in found.items() if not each["passed"]}
    assert failed == {"class.zip/ed.py", "class.zip/flo.py"} and len(found) == 6


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_files_that_are_named_one_by_one_keep_their_helpers(lay_out, marks, right):
    uses = "import tools\n" + right.replace("n**-omega", "tools.power(n, omega)")
    named = {"a/ch04.py": "from mine import *", "b.py": uses, "c.py": "from answers import *"}
    lay_out(named | {"a/mine.py": right, "answers.py": right, "tools.py": "from more import power"})
    lay_out({"more.py": "def power(n, omega):\n    return n**-omega\n"})
    found = marks(4, *named)[1]
    assert [each["passed"] for each in found.values()] == [True, True, False]
    assert found["c.py"]["notes"]
    (own,) = marks(4, "c.py")[1].values()
    assert own["passed"] and not own["notes"]


def test_names_within_a_students_zip_change_nobodys_owner(lay_out, right):
    inner = zipped({"bo_2_20_a.py": right, "bo_2_20_b.py": right})
    lay_out({"class.zip": zipped({"ann_1_10_work.zip": inner, "bo_2_20_a.py": right})})
    found = hand_ins(find_exercise(4), reading.entries(["class.zip"]))
    assert [each.owner for each in found] == ["ann 1", "ann 1", "bo 2"]


def moodle(right, notebook):
    files = {
        "Zoë Ng_31_assignsubmission_file/lesson.ipynb": notebook(right),
        "Zoë Ng_31_assignsubmission_onlinetext/onlinetext.html": "Here it is.",
        "Sam Roe_32_assignsubmission_file_/ch04.py": right.replace("n**-", "n**"),
        "Sam Roe_32_assignsubmission_file_/final.py": right.replace("n**-", "2 * n**"),
        "Sam Roe_33_assignsubmission_file_ch04.pdf": "",
        "Not Enrolled_99_assignsubmission_file/Zoë Ng.py": right,
    }
    roster = "\ufeffIdentifier,Full name,Email address,Status,Grade\n" + "".join(
        f'"Participant {n}","{name}",u{n}@example.org,Submitted,\n'
        for n, name in ((31, "Zoë Ng"), (32, "Sam Roe"), (33, "Sam Roe"), (34, "=Al Poe"))
    )
    return files, roster, [f"Participant {n}" for n in range(31, 35)]


def canvas(right, notebook):
    files = {
        "ngzoë_LATE_31_7001_lesson-1.ipynb": notebook(right),
        "roesam_32_7002_ch04.py": right.replace("n**-", "n**"),
        "roesam_32_7003_final.py": right.replace("n**-", "2 * n**"),
        "roesam_33_text.html": "",
        "enrollednot_99_7004_ngzoë_31_1_ch04.py": right,
    }
    roster = (
        "Student,ID,SIS User ID,SIS Login ID,Section,Week 4 (77)\n,,,,,Manual Posting\n"
        "    Points Possible,,,,,3.00\n"
    ) + "".join(
        f'"{name}",{n},00{n}9,u{n},A,\n'
        for n, name in ((31, "Ng, Zoë"), (32, "Roe, Sam"), (33, "Roe, Sam"), (34, "=Poe, Al"))
    )
    return files, roster, ["31", "32", "33", "34"]


def by_hand(right, notebook):
    files = {
        "week 4/Zoe_Ng_ch04.ipynb": notebook(right),
        "week 4/0032/ch04.py": right.replace("n**-", "n**"),
        "late/hw4-0032.py": right.replace("n**-", "2 * n**"),
        "week 4/0033.pdf": "",
        "week 4/untitled.py": right,
    }
    roster = "Class list\nStudent ID;First name;Last name\n"
    roster += "0031;Zoë;Ng\n0032;Sam;Roe\n0033;Sam;Roe\n0034;=Al;Poe\n"
    return files, roster, ["0031", "0032", "0033", "0034"]


@pytest.mark.slow
@pytest.mark.parametrize("site", [moodle, canvas, by_hand])
def test_a_gradebook_and_a_page_for_each_student(lay_out, run_maa, right, notebook, site):
    files, roster, ids = site(right, notebook)
    lay_out({"class.zip": zipped(files), "roster.csv": roster})
    command = ["check", 4, "class.zip", "--roster", "roster.csv", "--csv", "grades.csv", *TRUST]
    assert run_maa(*command, "--feedback", "pages")[0] == 1
    rows = table("grades.csv")
    assert [(row["id"], row["step_size"], row["total"], row["status"]) for row in rows] == [
        (ids[0], "1", "3", "marked"),
        (ids[1], "0", "2", "handed in twice"),
        (ids[2], "", "", "not marked"),
        (ids[3], "0", "0", "nothing handed in"),
        ("", "1", "3", "not on the roster"),
    ]
    assert rows[3]["name"].startswith("'=")
    pages = {path.stem: path.read_text("utf-8") for path in Path("pages").iterdir()}
    own = pages[ids[1].replace(" ", "_")]
    assert len(pages) == 5 and "growing-steps" in own and "Ng" not in own and "class.zip" not in own

    assert run_maa(*command, "--feedback", "pages")[0] == 1  # its own outputs are replaced
    for path in (Path("grades.csv"), Path("pages", ids[1].replace(" ", "_") + ".html")):
        original = path.read_bytes()
        path.write_bytes(
            edited := original.replace(b",0,1,1,2,", b",1,1,1,3,").replace(b"</h1>", b"!</h1>")
        )
        assert run_maa(*command, "--feedback", "pages")[0] == 2 and path.read_bytes() == edited
        path.write_bytes(original)


@pytest.mark.slow
def test_tasks_in_separate_files_add_up_and_a_blank_file_needs_a_look(lay_out, run_maa, right):
    first, second, third = right.split("\n\n\n")
    lay_out({"class/ann/1.py": first, "class/ann/2.py": second, "class/ann/3.py": third})
    lay_out({"class/bob/1.py": right.replace("n**-", "n**"), "class/bob/2.py": first})
    lay_out({"class/cat/1.py": right.replace("n**-", "n**")})
    lay_out({"class/cat/2.py": right.replace("xs[:k]", "xs")})
    lay_out({"class/dan.py": "def hop(): ...", "roster.csv": "id\nann\nbob\ncat\ndan\n"})
    run_maa("check", 4, "class", "--roster", "roster.csv", "--csv", "grades.csv", *TRUST)
    rows = table("grades.csv")
    assert [row["total"] for row in rows] == ["3", "3", "2", "0"]
    assert rows[3]["status"] == "no task attempted"


@pytest.mark.slow
@pytest.mark.parametrize("options", [TRUST, ["--trust"]])
def test_a_page_names_none_of_the_instructors_folders(lay_out, run_maa, tmp_path, options):
    bodies = [
        "from math_ai_agents import no_such_name",
        "import math_ai_agents.core; 1 / 0",
        "from numpy import no_such_name",
        "from json import no_such_name",
        "from tools import no_such_name",
        "import os; open(os.path.abspath(__file__) + '.csv')",
    ]
    work = [f"def step_size(n, omega):\n    {body}" for body in bodies]
    work.append("from math_ai_agents import no_such_name\nstep_size = lambda *_: no_such_name")
    lay_out({f"class/s{n}.py": each for n, each in enumerate(work)} | {"class/tools.py": ""})
    run_maa("check", 4, tmp_path / "class", "--feedback", "pages", *options)
    pages = [path.read_text("utf-8") for path in Path("pages").iterdir()]
    assert len(pages) == len(work) and all("Error" in page for page in pages)
    for folder in (PACKAGE.parent, sys.prefix, sys.base_prefix, tmp_path):
        assert not [page for page in pages if str(folder) in page]


def test_a_students_text_stays_text_in_a_page(lay_out, run_maa):
    lay_out({"my.py": "def step_size(n, omega):\n    raise ValueError('`<script>`')"})
    run_maa("check", 4, "my.py", "--feedback", "pages", *TRUST)
    (page,) = (path.read_text("utf-8") for path in Path("pages").iterdir())
    assert "&lt;script&gt;" in page and "<script" not in page


def test_a_doubtful_name_is_never_guessed():
    ann, smith, other = (
        Student("1", "Ann Lee"),
        Student("200", "Ann Lee Smith"),
        Student("300", "Bo Li"),
    )
    roster = Roster([ann, smith, other])
    assert roster.in_name("ann_lee_smith.py") == {smith} and roster.in_name("Lee, Ann.py") == {ann}
    assert roster.in_name("1.py") == {ann} and not roster.in_name("week_1.py")
    assert (
        roster.in_name("ann lee and bo li.py") == roster.on_canvas("leeann", "300") == {ann, other}
    )
    assert not roster.on_moodle("Somebody Else", "300")
    assert not Roster([Student("Participant 7", "Bo Li")]).on_moodle("Group A", "7")
    assert Roster([Student("Participant 7")]).on_moodle("Participant", "7")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,name\n7,A\n7,B\n", "more than once"),
        ("id,name\n7,A\n,A\n", "no id"),
        ("x,y\na,b\n", "id"),
    ],
)
def test_a_roster_must_tell_its_students_apart(lay_out, text, cause):
    lay_out({"roster.csv": text})
    with pytest.raises(InputError, match=cause):
        read_roster("roster.csv")


def test_no_output_replaces_an_input_or_an_edited_table(lay_out, run_maa, right):
    lay_out({"my.py": right, "work.txt": right, "roster.csv": "id\nmy\n", "marks.csv": "A,7\n"})
    assert [run_maa("check", 4, "my.py", "--csv", "grades.csv")[0] for _ in range(2)] == [0, 0]
    Path("grades.csv").write_text(Path("grades.csv").read_text().replace(",3,", ",2,"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for name in ("my.py", "work.txt", "roster.csv", "marks.csv", "grades.csv"):
        assert run_maa("check", 4, "work.txt", "--roster", "roster.csv", "--csv", name)[0] == 2
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
