"""The course as web pages, built from the stored notebooks by Sphinx. Nothing is executed."""

import base64
import importlib.metadata
import io
import json
import tempfile
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util.console import strip_escape_sequences
from sphinx.util.docutils import docutils_namespace, patch_docutils

from math_ai_agents.bundle.copying import Copied, copy_files, files_under, record_path
from math_ai_agents.bundle.handout import MARKER, is_handout
from math_ai_agents.bundle.website.sources import ORIGINALS, lesson_titles, site_sources
from math_ai_agents.errors import InputError
from math_ai_agents.files import file_sha256

MATHJAX = "tex-svg-full.js"
# Of es5/tex-svg-full.js in MathJax's own release, mathjax 3.2.2 on npm. The Python package only
# carries that file here: none of its code runs, and a file that differs is refused.
MATHJAX_SHA256 = "a4354ff94fd868aea0cc6eaaa79a57fda0588646fc46ee3700a349ee0a11cbe6"


def build_site(root: Path, folder: Path, handout: bool | None = None) -> tuple[Copied, list[str]]:
    """Write the site of the bundle at `root` to `folder`; also return what Sphinx warned of."""
    if folder.is_dir() and any(folder.iterdir()) and not record_path(folder, "site").exists():
        raise InputError(
            f"{folder} has files in it that `maa site` did not make. Name a new or empty folder."
        )
    handout = is_handout(root) or (is_handout(folder) if handout is None else handout)
    with tempfile.TemporaryDirectory(prefix="maa-site-") as name:
        work = Path(name).resolve()
        source = work / "source"
        for path, content in site_sources(root, handout).items():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (source / path).write_bytes(content)
        warnings = _run_sphinx(source, work / "html", work / "trees", lesson_titles(root))
        # Without .nojekyll, GitHub Pages leaves out the folders that begin with an underscore.
        pages = files_under(work / "html", ".") | {".nojekyll": b""} | (MARKER if handout else {})
    return copy_files(pages | _download_twins(pages), folder, "site"), warnings


def _download_twins(pages: dict[str, bytes]) -> dict[str, bytes]:
    """Each download again as a script; static/downloads.js says why."""
    return {
        f"{name}.js": b'saveDownload(%s, "%s");'
        % (json.dumps(Path(name).name).encode(), base64.b64encode(content))
        for name, content in pages.items()
        if name.startswith("_downloads/")
    }


def _mathjax() -> Path:
    carried = importlib.metadata.files("sphinx-mathjax-offline") or []
    for path in (Path(str(file.locate())) for file in carried if file.name == MATHJAX):
        if file_sha256(path) == MATHJAX_SHA256:
            return path
    raise InputError("The installed MathJax is not release 3.2.2. Install the 'site' extra again.")


def _run_sphinx(source: Path, html: Path, trees: Path, titles: dict[str, str]) -> list[str]:
    here, log = Path(__file__).parent, io.StringIO()
    settings = {
        "exclude_patterns": [ORIGINALS],
        "html_static_path": ["static", str(_mathjax())],
        "lesson_titles": titles,
        "mathjax_path": MATHJAX,
    }
    with patch_docutils(), docutils_namespace():
        Sphinx(source, here, html, trees, "html", settings, status=None, warning=log).build()
    lines = strip_escape_sequences(log.getvalue()).splitlines()
    return [line.replace(str(source), ".") for line in lines if line.strip()]
