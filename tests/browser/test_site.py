"""The real course's site, read from file:// in Chromium with the network blocked."""

import re
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from math_ai_agents.bundle.location import read_manifest, shipped_bundle

ROOT = shipped_bundle()
CHAPTERS = read_manifest(ROOT)["chapters"]

# What is wrong with the page as it is drawn. MathJax paints a command that it does not know red.
INSPECT = """async () => {
    await window.MathJax?.startup?.promise;
    const all = selector => [...document.querySelectorAll(selector)];
    const bad = 'mjx-container :is([data-mjx-error], [data-mml-node=mtext][fill=red])';
    return [
        ...all('.math').filter(e => !e.querySelector('mjx-container svg') || e.querySelector(bad))
            .map(e => 'not typeset: ' + e.textContent),
        ...all('img').filter(e => !e.naturalWidth).map(e => 'no image: ' + e.src.slice(0, 80)),
        ...(document.documentElement.scrollWidth > innerWidth ? ['wider than the screen'] : []),
    ];
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, maa):
    folder = tmp_path_factory.mktemp("site")
    done = maa("site", folder, cwd=ROOT)
    pages = {
        path: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
        for path in sorted(folder.rglob("*.html"))
    }
    return SimpleNamespace(folder=folder, pages=pages, warnings=done.stderr.splitlines()[1:])


def test_the_whole_course_builds_without_a_warning(site):
    assert site.warnings == []
    names = [chapter[part] for chapter in CHAPTERS for part in ("notebook", "solutions", "skill")]
    names += [f"docs/{path.name}" for path in ROOT.glob("docs/*.md")]
    assert {(site.folder / name).with_suffix(".html") for name in names} <= set(site.pages)


def test_no_link_is_broken(site):
    ids = {path: {tag["id"] for tag in soup.select("[id]")} for path, soup in site.pages.items()}
    broken = []
    for path, soup in site.pages.items():
        for tag in soup.select("a[href], link[href], script[src], img[src]"):
            link = urlsplit(tag.get("href") or tag.get("src"))
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            anchored = not link.fragment or unquote(link.fragment) in ids.get(target, ())
            if not link.scheme and not (target.is_file() and anchored):
                broken.append(f"{path.name}: {link.geturl()}")
    assert broken == []


def test_no_formula_is_left_as_dollars_or_tex(site):
    left = [
        f"{path.name}: {text.strip()[:60]}"
        for path, soup in site.pages.items()
        for text in soup.article.find_all(string=re.compile(r"\$.*\$|\$\$|\\[a-z]{3,}"))
        if not text.find_parent(["pre", "code", "script"]) and not text.find_parent(class_="math")
    ]
    assert left == []


def test_every_page_is_typeset_and_fits_a_phone(site, page, faults):
    page.set_viewport_size({"width": 375, "height": 700})
    formulas = 0
    for path in site.pages:
        page.goto(path.as_uri())
        faults += [f"{path.name}: {fault}" for fault in page.evaluate(INSPECT)]
        formulas += page.locator("mjx-container").count()
    assert faults == [] and formulas > len(CHAPTERS)


def test_a_reader_searches_reads_downloads_and_reveals_an_answer(site, page, faults):
    (chapter,) = (each for each in CHAPTERS if each["number"] == 2)
    page.goto((site.folder / "index.html").as_uri())
    page.locator("input.sidebar-search").fill("bootstrapping noise")
    page.keyboard.press("Enter")
    page.locator("#search-results a[href*='02-td-prediction']").first.click()
    with page.expect_download() as download:
        page.get_by_text("Download this notebook").click()
    assert download.value.path().read_bytes() == (ROOT / chapter["notebook"]).read_bytes()
    page.locator("article a[href*='solutions/ch02.html']").first.click()
    page.wait_for_url("**/solutions/ch02.html*")
    answer = page.locator("details.answer p").first
    assert not answer.is_visible()
    page.get_by_text("Show the answer").first.click()
    assert answer.is_visible() and faults == []
