import pytest

from math_ai_agents.worlds.tables import database


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """Run a test twice: as it is, and with its text files sent the way that large ones go."""
    if request.param == "large":
        monkeypatch.setattr(database, "SMALL_FILE_BYTES", 0)


@pytest.fixture
def saved(tmp_path):
    """Save text exactly as given, and return the path."""

    def save(text, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save
