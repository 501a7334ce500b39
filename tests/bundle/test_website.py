"""`maa site` on a small constructed bundle. tests/browser reads the real course's site."""

import base64
import html
import json
import re
from types import SimpleNamespace

import nbformat
import pytest
from bs4 import BeautifulSoup
from docutils import nodes

from math_ai_agents.bundle import website
from math_ai_agents.bundle.website.formulas import breakable
from math_ai_agents.bundle.website.lessons import separate_panels
from math_ai_agents.errors import InputError
from math_ai_agents.panels import Grid, Plot, Series
from math_ai_agents.plotting import describe, figure_svg

CHAPTER = {
    "number": 1,
    "title": "Counting",
    "question": "How many?",
    "notebook": "notebooks/01.ipynb",
    "solutions": "solutions/ch01.md",
    "exercise": "exercises/ch01.py",
    "example": "data/examples/ch01.json",
    "skill": "skills/one/SKILL.md",
}
DOT = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs="
LESSON = """# Counting

[Answers](../solutions/ch01.md), [exercise](../exercises/ch01.py), [start](00.ipynb),
[a folder](../data/), [outside](../../outside.txt) and [hidden](../.env).

## Questions

1. Who digs, as on [the start page](00.ipynb)?
2. What is
   one and one?

[Worked solutions](../solutions/ch01.md)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory, maa):
    top = tmp_path_factory.mktemp("site")
    never_run = nbformat.v4.new_code_cell("raise SystemExit")
    never_run.outputs = [nbformat.v4.new_output("stream", name="stdout", text="<b>stored</b>")]
    widget = {"application/vnd.jupyter.widget-view+json": {"model_id": "1"}, "text/plain": "still"}
    never_run.outputs.append(nbformat.v4.new_output("display_data", widget))
    pasted = nbformat.v4.new_markdown_cell("![a dot](attachment:dot.gif)")
    pasted.attachments = {"dot.gif": {"image/gif": DOT}}

    def notebook(text):
        cells = [nbformat.v4.new_markdown_cell(text), never_run, pasted]
        return nbformat.writes(nbformat.v4.new_notebook(cells=cells))

    manifest = {"format": 1, "start": "notebooks/00.ipynb", "chapters": [CHAPTER]}
    for name, text in {
        "lab-manifest.json": json.dumps(manifest),
        "START-HERE.md": "# Setting up",
        "notebooks/00.ipynb": notebook("# Start"),
        "notebooks/01.ipynb": notebook(LESSON),
        "solutions/ch01.md": "# Solutions\n\n## 1. First\n\nAardvarks.\n\n## 2. Second\n\nTwo.",
        "exercises/ch01.py": "pass",
        "data/private.csv": "confidential",
        ".env": "confidential",
        "../outside.txt": "confidential",
    }.items():
        (top / "lab" / name).parent.mkdir(parents=True, exist_ok=True)
        (top / "lab" / name).write_text(text)
    done = maa("site", "../pages", cwd=top / "lab")
    assert done.returncode == 0, done.stderr
    return top / "lab", top / "pages", done


def article(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").article


@pytest.mark.slow
def test_a_lesson_shows_stored_outputs_and_its_links_lead_somewhere(built):
    root, pages, done = built
    lesson = article(pages / "notebooks/01.html")
    assert "<b>stored</b>" in lesson.text and "still" in lesson.text
    assert lesson.img["src"] == f"data:image/gif;base64,{DOT}"
    links = {a.text.strip(): pages / "notebooks" / a["href"] for a in lesson.select("p a")}
    assert list(links) == [
        "Download this notebook",
        "Answers",
        "exercise",
        "start",
        "the start page",
        "Worked solutions",
    ]
    assert all(path.is_file() for path in links.values())
    assert links["Download this notebook"].read_bytes() == (root / CHAPTER["notebook"]).read_bytes()
    assert "../data/" in done.stderr


@pytest.mark.slow
def test_nothing_is_published_but_what_a_page_links_to_in_the_bundle(built):
    files = [path for path in built[1].rglob("*") if path.is_file()]
    assert [path for path in files if b"confidential" in path.read_bytes()] == []


@pytest.mark.slow
def test_each_answer_is_behind_a_click_and_out_of_the_search(built):
    answers = article(built[1] / "solutions/ch01.html").select("details:not([open]) p")
    assert [answer.text for answer in answers] == ["Aardvarks.", "Two."]
    index = (built[1] / "searchindex.js").read_text(encoding="utf-8").lower()
    assert "aardvark" not in index and "counting" in index


@pytest.mark.slow
def test_each_answer_follows_its_question_whose_links_still_work(built):
    first, second = article(built[1] / "solutions/ch01.html").select("section > .question")
    targets = [link["href"] for link in first.select("a")]
    assert targets == ["../notebooks/00.html", "../notebooks/01.html#questions"]
    assert second.p.text.split() == ["What", "is", "one", "and", "one?"]


@pytest.mark.slow
def test_a_handout_stays_one_until_the_solutions_are_asked_for(built, maa, tmp_path):
    for options, solved in [(["--handout"], False), ([], False), (["--no-handout"], True)]:
        assert maa("site", tmp_path, *options, cwd=built[0]).returncode == 0
        files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
        assert any(b"Aardvarks" in content for content in files) == solved
        assert any(b"Worked solutions" in content for content in files) == solved


@pytest.mark.parametrize(
    ("tex", "pieces"),
    [
        (r"a = -b + c \tag{1.1}", ["a", "{}= -b", "{}+ c"]),
        (r"x^+ \le P(X \le y), \qquad z", ["x^+", r"{}\le P(X \le y),", "z"]),
        (r"\frac{a + b}{c} - \left(d - e\right)", [r"\frac{a + b}{c}", r"{}- \left(d - e\right)"]),
        (
            r"\begin{aligned} a &= b \\ &= c \end{aligned}",
            [r"\begin{aligned} a &= b \\ &= c \end{aligned}"],
        ),
        (r"a = b \\ c = d", []),
    ],
)
def test_a_formula_may_break_only_between_its_outermost_terms(tex, pieces):
    found = (node.astext() for node in breakable(tex).findall(nodes.math))
    assert [piece.removeprefix(r"\displaystyle").strip() for piece in found] == pieces


@pytest.mark.slow
def test_a_rebuild_keeps_files_that_the_user_added(built, maa):
    root, pages, _ = built
    (pages / "CNAME").write_text("mine")
    (root / "START-HERE.md").write_text("# Setting up afresh")
    assert maa("site", pages, cwd=root).returncode == 0
    assert (pages / "CNAME").read_text() == "mine"
    assert "afresh" in article(pages / "START-HERE.html").text


@pytest.mark.slow
def test_a_folder_that_is_not_a_site_is_left_alone(built, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="did not make"):
        website.build_site(built[0], tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
def test_only_the_real_mathjax_is_published(built, tmp_path, monkeypatch):
    monkeypatch.setattr(website, "MATHJAX_SHA256", "0" * 64)
    with pytest.raises(InputError, match="MathJax"):
        website.build_site(built[0], tmp_path)


def test_a_figure_comes_apart_into_described_panels():
    curve = Series("<b> & error", [1, 10, 100], [0.5, 0.125, 2000], "measured")
    panels = [Plot("First", "steps", "loss", [curve]), Grid("Second", "value", [[1, 7], [None, 3]])]
    images = separate_panels(figure_svg([*panels, panels[0]]))
    first, second, third = (
        SimpleNamespace(svg=base64.b64decode(data), description=html.unescape(words))
        for data, words in re.findall(r'base64,([^"]+)"[^>]* alt="([^"]*)"', images)
    )
    assert "<b> & error" in first.description == describe(panels[0])
    assert b"First" in first.svg and b"Second" not in first.svg
    assert b"Second" in second.svg and second.description == describe(panels[1])
    assert set(re.findall(rb'href="#(\w+)"', third.svg)) <= set(
        re.findall(rb'id="(\w+)"', third.svg)
    )
    assert separate_panels("<svg/>") == separate_panels("<svg") == ""
