import signal

import pytest

from math_ai_agents.cli import main


def pytest_configure():
    """A background job starts with Ctrl-C ignored, and would pass that on to the tests of it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def run_maa(capsys):
    """Run the command in this process: (exit status, standard output, standard error)."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code or 0, *capsys.readouterr())

    return run
