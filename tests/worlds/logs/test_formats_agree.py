"""One log, saved by different programs and at different sizes, is read as one log."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from math_ai_agents import InputError, analyze
from math_ai_agents.worlds.logs import load_log
from math_ai_agents.worlds.tables import database
from math_ai_agents.worlds.tables.schema import LOG
from math_ai_agents.worlds.tables.sources import read_table
from math_ai_agents.worlds.values import INTEGER_LIMIT


@pytest.fixture(params=["small", "large"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(database, "SMALL_FILE_BYTES", 0)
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
    rows += [f"{100 + n},a,go,0,end,1" for n in range(1_500)]
    rows += [f"{first},a,go,0,b,0", f"{second},b,go,0,end,1"]
    (folder / "a.csv").write_text("\n".join(rows), encoding="utf-8")
    assert load_log(folder / "a.csv").n_episodes == 1_500 + episodes


def test_utf_16_without_its_mark_is_named(tmp_path):
    (tmp_path / "a.csv").write_bytes(pl.DataFrame(walk(0, 1)).write_csv().encode("utf-16-le"))
    with pytest.raises(InputError, match="UTF-16"):
        load_log(tmp_path / "a.csv")


def test_shuffled_rows_are_no_sign_that_the_world_changed(folder):
    """Long episodes are the likeliest to have a row near the top."""
    rng, rows = np.random.default_rng(0), []
    for episode, length in enumerate(rng.geometric(0.3, 2_000)):
        rows += [(episode, t, "s", "go", 0, "s", t == length - 1) for t in range(length)]
    columns = ["episode", "step", "state", "action", "reward", "next_state", "terminated"]
    played = pl.DataFrame(rows, columns, orient="row")
    shuffled = played.sample(fraction=1, shuffle=True, seed=0)
    shuffled.write_csv(folder / "a.csv")
    assert load_log(folder / "a.csv").fingerprint() == load_log(played).fingerprint()
    named = shuffled.with_columns(episode=pl.format("game-{}", "episode"))
    report = analyze(16, {"log": named, "discount": 0.9})
    assert report["quantities"]["checks"]["stationary"]["passed"]
    assert "do not tell the time" in str(report)


def test_ids_that_are_words_are_never_put_in_the_order_of_their_hashes(folder):
    """About one pair of 64-bit hashes in a hundred is small enough to pass for two numbers."""
    ids = [f"game-{number}" for number in range(1_000)]
    pl.DataFrame(walk(*range(1_001)) | {"episode": ids}).write_csv(folder / "a.csv")

    def keys(table):
        return np.concatenate([part["episode"].keys() for part in table.columns()])

    assert np.abs(read_table(folder / "a.csv", LOG, keys)).min() >= INTEGER_LIMIT
