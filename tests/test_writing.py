"""No way of writing loses a file that someone else owns."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from math_ai_agents import InputError
from math_ai_agents.writing import Output, creating, write_file


def ours(content):
    return content.startswith(b"ours")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_file(tmp_path / "a", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        write_file(tmp_path / "a", "new")
    assert contents(tmp_path) == {"a": "old"}


def test_an_output_replaces_an_earlier_one(tmp_path):
    Output(tmp_path / "a", ours).write("ours 1")
    Output(tmp_path / "a", ours).write("ours 2")
    assert contents(tmp_path) == {"a": "ours 2"}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_output_is_never_an_input_under_another_name(tmp_path, link):
    (tmp_path / "log").write_text("ours, to look at")
    link(tmp_path / "log", tmp_path / "page")
    with pytest.raises(InputError, match="input"):
        Output(tmp_path / "page", ours, [tmp_path / "absent", tmp_path / "log"])


def test_a_read_only_file_stays(tmp_path):
    (tmp_path / "a").write_text("ours")
    (tmp_path / "a").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        Output(tmp_path / "a", ours)
    with pytest.raises(InputError, match="read-only"):
        write_file(tmp_path / "a", "new")


def test_a_foreign_file_stays_even_if_it_came_during_the_work(tmp_path):
    output = Output(tmp_path / "a", ours)
    (tmp_path / "a").write_text("theirs")
    with pytest.raises(InputError):
        output.write("ours")
    with pytest.raises(InputError):
        Output(tmp_path / "a", ours)
    assert contents(tmp_path) == {"a": "theirs"}


def test_of_racing_writers_exactly_one_creates_the_file(tmp_path):
    together = threading.Barrier(8)

    def attempt(name):
        try:
            with creating(tmp_path / "log") as draft:
                draft.write_text(name)
                together.wait()
        except InputError:
            return None
        return name

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(attempt, "abcdefgh"))
    assert contents(tmp_path) == {"log": winner}
