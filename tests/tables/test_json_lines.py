"""Arrow reads the regular blocks of JSON Lines. That must never change what a log means."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from math_ai_agents import InputError, load_log
from math_ai_agents.tables import json_files

USUAL = {
    "episode": ["{n}", '"e{n}"', "{n}.0", '"{n}"'],
    "state": ["1", '"a"', "1.5", "[1, 2]", '"2020-01-01"', "true"],
    "action": ["0", '"go"', "2.0"],
    "reward": ["1", "0.1", '"0.5"'],
    "terminated": ["true", "1", "1.0", '"yes"'],
}
ODD = [
    *[
        "null",
        "NaN",
        "Inf",
        "-Infinity",
        "1e999",
        "-0",
        "-0.0",
        "01",
        "1.",
        "7",
        "7.0",
        "1e2",
        "false",
        "{}",
        "[]",
        "[null]",
        "[1.0]",
        "[[1]]",
    ],
    *['""', '" a "', '"1,234"', '"7.0"', r'"\udc00"', r'"\ud800"', r'"\u0000"', '"\t"', '"é"'],
    *["9007199254740993", "9007199254740993.0", "9223372036854775808", "0.30000000000000004"],
    *['1, "reward": 2', '1, "truncated": true', '1, "x": 1, "x": 2', "1}{", "\n1", "1}\n\n{"],
]


def outcome(path):
    try:
        log = load_log(path)
    except InputError as error:
        return str(error).partition(": ")[0]  # the place
    return log.fingerprint(), log.states, log.actions, log.notes


@pytest.mark.slow
@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.fixed_dictionaries({key: st.sampled_from(cells) for key, cells in USUAL.items()}),
    st.dictionaries(
        st.tuples(st.integers(0, 3), st.sampled_from(list(USUAL))), st.sampled_from(ODD), max_size=2
    ),
    st.sampled_from([1, 100, 1000]),
)
def test_the_same_log_either_way(tmp_path_factory, usual, odd, block):
    rows = [
        ", ".join(f'"{key}": {odd.get((n, key), cell.format(n=n))}' for key, cell in usual.items())
        for n in range(4)
    ]
    path = tmp_path_factory.getbasetemp() / "a.jsonl"
    path.write_text("".join(f"{{{row}}}\n" for row in rows), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "BLOCK_CHARACTERS", block)
        patch.setattr(json_files, "_SAMPLE", 1)
        by_arrow = outcome(path)
        patch.setattr(json_files, "_as_table", lambda *_: None)
        assert outcome(path) == by_arrow


def test_a_plain_block_goes_to_arrow(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"a": 1, "b": [0, 1]}\n{"a": 0.5, "c": "x"}')
    assert [type(block) for block in json_files.json_blocks(path)] == [pa.Table]
