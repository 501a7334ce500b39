import json
import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def maa():
    """Run the command in a process of its own, as a user does."""

    def run(*arguments, cwd, **variables):
        return subprocess.run(
            [sys.executable, "-m", "math_ai_agents", *map(str, arguments)],
            cwd=cwd,
            env=os.environ | variables,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )

    return run


@pytest.fixture(scope="session")
def write_notebook():
    """Write a notebook of code cells, each a source or a (source, tag) pair. Cells have no ids."""

    def write(path, *sources, kernel="maa-lab"):
        cells = [
            {
                "cell_type": "code",
                "execution_count": None,
                "metadata": {"tags": tags},
                "outputs": [],
                "source": source,
            }
            for source, *tags in ([each] if isinstance(each, str) else each for each in sources)
        ]
        metadata = {"kernelspec": {"name": kernel, "display_name": kernel, "language": "python"}}
        document = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(document), encoding="utf-8")
        return path

    return write
