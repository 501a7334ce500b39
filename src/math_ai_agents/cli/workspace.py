"""`maa init`, `maa skills install` and `maa site`: the course, put where it will be used."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from math_ai_agents.errors import printable, require_extra

if TYPE_CHECKING:
    from math_ai_agents.bundle.copying import Copied


def _report(what: str, folder: Path, copied: "Copied") -> None:
    counts = ", ".join(f"{len(names)} {fate}" for fate, names in vars(copied).items() if names)
    print(f"{what} in {printable(folder.expanduser().resolve())} (files: {counts or 'none'})")
    if copied.kept:
        print("These differ from ours and stay as they are. To get ours, rename yours and repeat:")
        for name in copied.kept:
            print(f"  {printable(name)}")


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or an earlier workspace.")],
) -> None:
    """Lay out a workspace, or update one. Your edits are kept."""
    from math_ai_agents.bundle.workspace import lay_out_workspace

    _report("Workspace", folder, lay_out_workspace(folder.expanduser()))
    print("Next, in that folder: maa lab")


def install(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Such as .claude/skills or .agents/skills.")
    ],
) -> None:
    """Put the skills where an assistant looks. Your edits are kept."""
    from math_ai_agents.bundle.workspace import install_skills

    _report("Skills", folder, install_skills(folder.expanduser()))


def site(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier site.")
    ],
) -> None:
    """Build the course as web pages that need no network."""
    require_extra("site", "myst_nb", "furo", "sphinx-mathjax-offline")

    from math_ai_agents.bundle.location import enclosing_bundle, shipped_bundle
    from math_ai_agents.bundle.website import build_site

    root = enclosing_bundle(Path.cwd()) or shipped_bundle()
    print(f"Building the site of {printable(root)}", file=sys.stderr)
    copied, warnings = build_site(root, folder.expanduser())
    for warning in warnings:
        print(printable(warning), file=sys.stderr)
    _report("Site", folder, copied)
    print(f"Open {(folder.expanduser() / 'index.html').resolve().as_uri()}")


def register(app: typer.Typer) -> None:
    skills = typer.Typer(help="Skills for an AI assistant.", no_args_is_help=True)
    skills.command()(install)
    app.command()(init)
    app.command()(site)
    app.add_typer(skills, name="skills")
