"""`maa lab`."""

import sys
from typing import Annotated

import typer

from math_ai_agents.errors import require_extra


def lab(
    port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="The first port to try.")
    ] = 8888,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open JupyterLab on the start notebook."""
    from math_ai_agents.bundle.lab import prepare_server
    from math_ai_agents.bundle.location import find_bundle

    require_extra("notebooks", "jupyterlab", "ipykernel")
    server, address = prepare_server(find_bundle(), port, browser)
    print(
        "JupyterLab is at this address, for this computer only. Ctrl-C stops it.", file=sys.stderr
    )
    print(address, flush=True)
    server.start()


def register(app: typer.Typer) -> None:
    app.command()(lab)
