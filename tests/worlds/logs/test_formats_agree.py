"""One log, saved by different programs and at different sizes, is read as one log."""

import bz2
import gzip
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from math_ai_agents import InputError
from math_ai_agents.tables.unpacking import zstd
from math_ai_agents.worlds.logs import load_log


@pytest.fixture
def folder(tmp_path, either_size):
    return tmp_path


def walk(*states):
    steps = len(states) - 1
    return {
        "episode": [1] * steps,
        "state": list(states[:-1]),
        "action": [0] * steps,
        "reward": [0.5] * steps,
        "next_state": list(states[1:]),
        "terminated": [False] * (steps - 1) + [True],
    }


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_floats_name_the_same_states_in_every_format(folder, dtype):
    frame = pl.DataFrame(walk(0.1, 1.0, 1e-7, 2.0)).cast({"state": dtype, "next_state": dtype})
    pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns}).to_csv(folder / "a.csv")
    frame.write_parquet(folder / "a.parquet")
    frame.write_ndjson(folder / "a.jsonl")
    for source in (frame, *folder.iterdir()):
        assert load_log(source).states == ("0.1", "1", "1e-07", "2"), source


def test_lists_of_floats_name_the_same_states_in_parquet(tmp_path):
    frame = pl.DataFrame(walk([0.0, 1.5], [10.0, 1.0]))
    frame.write_parquet(tmp_path / "a.parquet")
    assert (
        load_log(tmp_path / "a.parquet").states == load_log(frame).states == ("(0, 1.5)", "(10, 1)")
    )


@pytest.mark.parametrize(
    "style", [{"sep": ";", "decimal": ","}, {"float_format": "%.4f"}, {"float_format": "%.18e"}]
)
def test_whole_numbers_and_flags_that_were_held_as_floats(folder, style):
    clean = walk(0, 1, None)
    pd.DataFrame(clean).astype({"terminated": float}).to_csv(folder / "a.csv", **style)
    assert load_log(folder / "a.csv").fingerprint() == load_log(clean).fingerprint()


@pytest.mark.parametrize(
    "names", [("1,0", "2,0", "3,0"), ("1.1", "1.10", "2.0"), ("7", "7.0", "007")]
)
def test_names_that_only_look_like_floats_are_kept(folder, names):
    pl.DataFrame(walk(*names)).write_csv(folder / "a.csv")
    assert load_log(folder / "a.csv").states == names


@pytest.mark.parametrize(
    ("first", "second", "episodes"),
    [("-1", "-1.0", 1), ("é", "\xa0é\xa0 ", 1), ("x", '  "x"', 1), ("7", "007", 2), ("à", "á", 2)],
)
def test_what_tells_episodes_apart_far_down_a_file(folder, first, second, episodes):
    rows = ["episode,state,action,reward,next_state,terminated"]
    rows += [f"{100 + n},a,go,0,end,1" for n in range(15)]
    rows += [f"{first},a,go,0,b,0", f"{second},b,go,0,end,1"]
    (folder / "a.csv").write_text("\n".join(rows), encoding="utf-8")
    assert load_log(folder / "a.csv").n_episodes == 15 + episodes


def test_utf_16_without_its_mark(tmp_path):
    (tmp_path / "a.csv").write_bytes(pl.DataFrame(walk(0, 1)).write_csv().encode("utf-16-le"))
    assert load_log(tmp_path / "a.csv").states == (0, 1)


def test_shuffled_rows_are_no_sign_that_the_world_changed(tmp_path):
    """Long episodes are the likeliest to have a row near the top."""
    rng, rows = np.random.default_rng(0), []
    for episode, length in enumerate(rng.geometric(0.3, 2_000)):
        rows += [(episode, t, "s", "go", 0, "s", t == length - 1) for t in range(length)]
    columns = ["episode", "step", "state", "action", "reward", "next_state", "terminated"]
    played = pl.DataFrame(rows, columns, orient="row")
    shuffled = played.sample(fraction=1, shuffle=True, seed=0)
    shuffled.write_csv(tmp_path / "a.csv")
    assert load_log(tmp_path / "a.csv").fingerprint() == load_log(played).fingerprint()
    named = shuffled.with_columns(episode=pl.format("game-{}", "episode"))
    assert load_log(shuffled).timed and not load_log(named).timed


FILES = Path(__file__).parents[1] / "files"


def test_ids_never_pass_through_floats():
    ids = (1700000000000000001, 1700000000000000002)
    assert {*load_log(FILES / "decimal_ids.parquet").states} == {*map(str, ids), "end"}
    columns = walk(*ids, None)
    nullable = pd.DataFrame({**columns, "next_state": pd.array(columns["next_state"], "Int64")})
    for source in (columns, nullable, pl.DataFrame(columns)):
        assert load_log(source).states == (*map(str, ids), "(end)")
    with pytest.raises(InputError, match="held as a float"):
        load_log(pd.DataFrame(columns))


def test_numpy_s_printed_scalars_and_the_pair_from_reset(either_size):
    assert set(load_log(FILES / "numpy2.csv").states) == {"(0, 0)", "(1, 0)", "(0, 1)"}
    for source in (FILES / "reset.csv", walk((0, {"prob": 1}), 1)):
        with pytest.raises(InputError, match=r"env\.reset"):
            load_log(source)
    with pytest.raises(InputError, match="written in two ways"):
        load_log(walk("(0, 1)", "[0 1]"))


@pytest.mark.parametrize(
    "names",
    [
        [[1, None], [None, 1], [1], []],
        [[[1, 2], [3]], [[1], [2, 3]], [[1, 2, 3]]],
        [["a, b"], ["a", "b"], ["None"], [None], [""]],
        [{"x": 1, "y": None}, {"x": None, "y": 1}],
        [[True, False], [False, True]],
        [True, False],
    ],
)
def test_different_cells_are_different_names_and_the_same_in_every_format(names, folder):
    columns = walk(*names)
    frame = pl.DataFrame(columns)
    frame.write_parquet(folder / "a.parquet")
    frame.write_ndjson(folder / "a.jsonl")
    sources = (columns, frame, pd.DataFrame(columns), frame.to_arrow(), *folder.iterdir())
    (states,) = {load_log(source).states for source in sources}
    assert len(states) == len(names)


def test_true_is_not_the_number_one():
    assert load_log(walk(1, True)).states == ("1", "True")
    with pytest.raises(InputError, match="reward: found True"):
        load_log(walk(0, 1, 2) | {"reward": [1, True]})


@pytest.mark.parametrize("name", ["log.xlsx", "log.csv.gz", "parts.parquet"])
def test_containers(name):
    log = load_log(FILES / name)
    row = {"state": "a", "action": "go", "reward": 1, "next_state": "b", "terminated": True}
    assert log.fingerprint() == load_log([row, row]).fingerprint()


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_compressed_text_whole_and_cut_short(module, tmp_path):
    suffix = {gzip: "gz", bz2: "bz2", lzma: "xz", zstd: "zst"}[module]
    frame = pl.DataFrame(walk(*range(500)))
    for kind in ("csv", "ndjson", "json"):
        path = tmp_path / f"a.{kind}.{suffix}"
        path.write_bytes(module.compress(getattr(frame, f"write_{kind}")().encode()))
        assert load_log(path).fingerprint() == load_log(frame).fingerprint()
        path.write_bytes(path.read_bytes()[:-20])
        with pytest.raises(InputError, match="cut short"):
            load_log(path)


def test_parts_come_in_the_order_of_their_numbers_and_partitions_are_columns(tmp_path):
    frame = pl.DataFrame(walk(*range(13)))
    (tmp_path / "task=a%2Fb").mkdir()
    (tmp_path / "_SUCCESS").touch()
    for row in range(12):
        frame[row].write_parquet(tmp_path / "task=a%2Fb" / f"part-{row}.parquet")
    whole = frame.with_columns(task=pl.lit("a/b"))
    assert load_log(tmp_path).fingerprint() == load_log(whole).fingerprint()
    (tmp_path / "more.csv").touch()
    with pytest.raises(InputError, match=r"more\.csv"):
        load_log(tmp_path)


def test_a_nested_column_can_be_named(folder):
    clean = walk(0, 1, 2)
    frame = pl.DataFrame(clean | {"info": [{"paid": {"usd": 0.5}, "x": 1}] * 2, "reward": [9, 9]})
    frame.write_parquet(folder / "a.parquet")
    frame.write_ndjson(folder / "a.jsonl")
    frame.with_columns(pl.col("info").struct.json_encode()).write_csv(folder / "a.csv")
    for source in (frame, frame.to_dicts(), frame.to_pandas(), *folder.iterdir()):
        log = load_log(source, {"reward": "info.paid.usd"})
        assert log.fingerprint() == load_log(clean).fingerprint()
    for columns in ({"reward": "inof.paid"}, {"rewrad": "info"}, ["reward"]):
        with pytest.raises(InputError):
            load_log(frame, columns)
