"""`maa init`, `skills install`, `site`, `build` and `lab`: the course, where it will be used."""

from pathlib import Path
from typing import Annotated

import typer

from math_ai_agents.bundle.copying import Copied
from math_ai_agents.bundle.handout import is_handout, spoilers
from math_ai_agents.bundle.location import (
    enclosing_bundle,
    find_bundle,
    is_checkout,
    shipped_bundle,
)
from math_ai_agents.bundle.workspace import install_skills, lay_out_workspace
from math_ai_agents.cli._options import warn
from math_ai_agents.errors import InputError, printable, require_extra
from math_ai_agents.files import expanded
from math_ai_agents.writing import write_file

Handout = Annotated[
    bool | None,
    typer.Option(help="Leave out the solutions. A handout stays one.", show_default=False),
]


def _report(what: str, folder: Path, copied: Copied) -> None:
    counts = ", ".join(f"{len(names)} {fate}" for fate, names in vars(copied).items() if names)
    print(f"{what} in {printable(folder.resolve())} (files: {counts or 'none'})")
    if copied.kept:
        print("These differ from ours and stay as they are. To get ours, rename yours and repeat:")
        print("\n".join(f"  {printable(name)}" for name in copied.kept))
    if is_handout(folder):
        print(
            "This is a handout, with no solutions. The installed library still holds right answers."
        )
        if left := [f"  {path}" for path in spoilers(folder, copied.kept)]:
            warn("But these, edited or added, hold solutions or link to them:", *left)
            raise typer.Exit(1)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or an earlier workspace.")],
    handout: Handout = None,
) -> None:
    """Lay out a workspace, or update one. Your edits are kept."""
    _report("Workspace", expanded(folder), lay_out_workspace(expanded(folder), handout))
    print("Next, in that folder: maa lab")


def install(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Such as .claude/skills or .agents/skills.")
    ],
) -> None:
    """Put the skills where an assistant looks. Your edits are kept."""
    _report("Skills", expanded(folder), install_skills(expanded(folder)))


def site(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier site.")
    ],
    handout: Handout = None,
) -> None:
    """Build the course as web pages that need no network."""
    require_extra("site", "myst_nb", "furo", "sphinx-mathjax-offline")
    from math_ai_agents.bundle.website import build_site

    root, folder = enclosing_bundle(Path.cwd()) or shipped_bundle(), expanded(folder)
    warn(f"Building the site of {root}")
    copied, warnings = build_site(root, folder, handout)
    warn(*warnings)
    _report("Site", folder, copied)
    print(f"Open {(folder / 'index.html').resolve().as_uri()}")


def build(
    check: Annotated[bool, typer.Option("--check", help="Write nothing; fail on drift.")] = False,
) -> None:
    """Generate the manifest, the example inputs and the skills from the chapter modules."""
    from math_ai_agents.bundle.generated import drifted

    root = find_bundle()
    if not check and not is_checkout(root):
        raise InputError(
            f"{root} is a workspace, where `maa build` would overwrite your edits. "
            "`maa init` brings a workspace up to date and keeps them."
        )
    paths = drifted(root)
    for path, text in paths.items():
        if not check:
            write_file(root / path, text)
        print(f"{'out of date' if check else 'wrote'}: {path}")
    if not paths:
        print("The generated files are up to date.")
    raise typer.Exit(int(check and bool(paths)))


def lab(
    port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="The first port to try.")
    ] = 8888,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open JupyterLab on the start notebook."""
    require_extra("notebooks", "jupyterlab", "ipykernel")
    from math_ai_agents.bundle.lab import serve

    def announce(address: str) -> None:
        warn("JupyterLab is at this address, for this computer only. Ctrl-C stops it.")
        print(address, flush=True)

    serve(find_bundle(), port, browser, announce)
