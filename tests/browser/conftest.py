import os
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is in the 'test' extra")
    names = [os.environ.get("MAA_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, filter(None, names))), None)
    if program is None:
        pytest.skip("no Chromium on the PATH: install it, or name one in MAA_CHROMIUM")
    api.expect.set_options(timeout=60_000)
    with api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page with the network blocked. A test fails if the page asks for anything outside."""
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    context.set_default_timeout(60_000)
    outside = []

    def is_outside(url):
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and parts.hostname != "127.0.0.1"

    def block(route):
        outside.append(route.request.url)
        route.abort()

    context.route(is_outside, block)
    yield context.new_page()
    context.close()
    assert outside == []


@pytest.fixture
def faults(page):
    """The page's script errors and the files that it could not load, as they happen."""
    found = []
    page.on("pageerror", lambda error: found.append(f"{page.url}: {error}"))
    page.on("requestfailed", lambda request: found.append(f"{page.url}: {request.url}"))
    return found


@pytest.fixture(scope="session")
def maa():
    def run(*arguments, cwd):
        command = [sys.executable, "-m", "math_ai_agents", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done

    return run
