import pytest

from math_ai_agents.tables import delimited, json_files, json_stream, table
from math_ai_agents.worlds.logs import log


@pytest.fixture(scope="session")
def use_batches_of():
    def use(patch, rows):
        patch.setattr(table, "BATCH_ROWS", rows)
        patch.setattr(log, "CHUNK_STEPS", rows)
        patch.setattr(delimited, "BLOCK_CHARACTERS", rows)
        patch.setattr(json_files, "BLOCK_CHARACTERS", rows)
        patch.setattr(json_stream, "READ_CHARACTERS", rows)

    return use


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch, use_batches_of):
    """Run a test twice: as it is, and with its tables cut into many batches, as large ones are."""
    if request.param == "large":
        use_batches_of(monkeypatch, 1)


@pytest.fixture
def saved(tmp_path):
    """Save text exactly as given, and return the path."""

    def save(text, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save
