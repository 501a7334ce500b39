"""The page of `maa audit --html`, opened from file:// with the network blocked."""

import subprocess
import sys

import pytest

from math_ai_agents.bundle.location import shipped_bundle

HOSTILE = "<img src=http://example.org/x onerror=document.title=1>"


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    """The audit of the pump's constructed log, with one action renamed to look like markup."""
    folder = tmp_path_factory.mktemp("audit")
    log = (shipped_bundle() / "data/logs/pump.csv").read_text(encoding="utf-8")
    header, first = (line.split(",") for line in log.splitlines()[:2])
    action = first[header.index("action")]
    (folder / "log.csv").write_text(log.replace(f",{action},", f",{HOSTILE},"), encoding="utf-8")
    command = [sys.executable, "-m", "math_ai_agents", "audit", "log.csv", "--discount", "0.9"]
    command += ["--reward-range", "-100", "100", "--html", "audit.html"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "audit.html"


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_the_page_stands_alone_and_keeps_names_as_text(audit, page, faults, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto(audit.as_uri())
    widths = page.locator("img").evaluate_all("images => images.map(each => each.naturalWidth)")
    assert widths and all(widths)
    assert page.locator("img:not([src^='data:']), script, link[href^=http]").count() == 0
    assert "<img src=http" in page.locator("body").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for link in page.locator("a[href^='#']").all():
        assert page.locator(f"[id='{link.get_attribute('href')[1:]}']").count() == 1
    assert faults == []
