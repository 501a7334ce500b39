"""The readers against the standard library's, wherever a file is cut into pieces."""

import csv
import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from math_ai_agents import InputError
from math_ai_agents.tables import delimited, json_files, json_stream, unpacking
from math_ai_agents.tables.cells import coded
from math_ai_agents.tables.numbers import Numbers
from math_ai_agents.tables.opening import open_table
from math_ai_agents.tables.schema import Column, Schema

SCHEMA = Schema("table", {"x": Column(required=True), "y": Column(required=True)})
QUICK = settings(max_examples=150, deadline=None, derandomize=True)


def outcome(read, *errors):
    try:
        return read()
    except errors:
        return "refused"


def rows_in(path):
    rows = []
    for batch in open_table(path, SCHEMA).batches():
        columns = [coded(batch[name].cells) for name in "xy"]
        rows += zip(*([c.values[code].strip() for code in c.codes] for c in columns), strict=True)
    return rows


def rows_by_csv(body):
    rows = csv.reader(io.StringIO(body), skipinitialspace=True, strict=True)
    rows = [[cell.strip() for cell in row] for row in rows]
    rows = [row for row in rows if any(row)]
    if not rows or any(len(row) < 2 or any(row[2:]) for row in rows):
        raise csv.Error
    return [tuple(row[:2]) for row in rows]


CELL = st.sampled_from(["a", "é", "", " ", '"a,b"', '"a\nb"', '"a""b"', ' "a"', 'a"', '"a', '"a"b'])
BODY = st.lists(st.lists(CELL, min_size=2, max_size=2) | st.lists(CELL, max_size=3), max_size=5)


@QUICK
@given(BODY, st.integers(1, 40))
def test_delimited_text_means_what_the_csv_module_says(tmp_path_factory, rows, block):
    body = "\n".join(map(",".join, rows))
    path = tmp_path_factory.getbasetemp() / "a.csv"
    path.write_text("x,y\n" + body, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        found = outcome(lambda: rows_in(path), InputError)
    assert found == outcome(lambda: rows_by_csv(body), csv.Error)


@QUICK
@given(st.lists(st.text("+-0123456789.,eEinfa ", min_size=1, max_size=6), min_size=1, max_size=3))
def test_a_number_is_the_same_in_arrow_s_text_and_in_python_s(cells):
    def read(column):
        table = open_table({"x": column, "y": column}, SCHEMA)
        numbers = Numbers(table)
        found = np.concatenate([numbers.read(batch["x"]) for batch in table.batches()])
        numbers.refuse_ambiguous()
        return found.tolist()

    by_arrow = outcome(lambda: read(pa.array(cells)), InputError)
    assert by_arrow == outcome(lambda: read(cells), InputError)


VALUES = st.recursive(
    st.none() | st.floats(allow_nan=False) | st.integers() | st.text(max_size=50),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


@settings(QUICK, max_examples=40)
@given(st.lists(VALUES, max_size=4), st.integers(1, 50))
def test_a_json_list_in_pieces(tmp_path_factory, items, piece):
    path = tmp_path_factory.getbasetemp() / "a.json"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "READ_CHARACTERS", piece)
        path.write_text(json.dumps(items, indent=piece % 2 or None))
        assert list(json_files.json_rows(path)) == items
        path.write_text(json.dumps(items)[:-1])
        with pytest.raises(InputError, match="cut short"):
            list(json_files.json_rows(path))


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_UNPACKED_BYTES", 0)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x,y\n" + b"1,1\n" * 500_000))
    with pytest.raises(InputError, match="Unpacked bytes"):
        rows_in(tmp_path / "a.csv.gz")
