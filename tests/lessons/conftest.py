import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from math_ai_agents.chapters import catalogue

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session", params=catalogue(), ids=lambda entry: entry.tag)
def lesson(request):
    """A chapter's notebook as stored: each cell's kind, source, tags and outputs by media type."""
    entry = request.param
    path = ROOT / "notebooks" / f"{entry.name}.ipynb"
    document = json.loads(path.read_text(encoding="utf-8"))
    cells = [
        SimpleNamespace(
            kind=cell["cell_type"],
            source="".join(cell["source"]),
            tags=cell["metadata"].get("tags", []),
            outputs=[
                {kind: "".join(content) for kind, content in data.items()}
                for output in cell.get("outputs", [])
                for data in [output.get("data") or {"text/plain": output.get("text", "")}]
            ],
        )
        for cell in document["cells"]
    ]
    return SimpleNamespace(entry=entry, root=ROOT, metadata=document["metadata"], cells=cells)
