"""Episode order and bounded memory. Expected steps come from a plain sort of the rows."""

import numpy as np
import polars as pl
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from math_ai_agents import InputError
from math_ai_agents.worlds.logs import load_log, store


def episodes(lengths, n_states=5):
    """Rows of unbroken episodes, whose ids fall. Each row's reward is its own."""
    length = np.repeat(lengths, lengths)
    row = np.arange(len(length))
    step = row - np.repeat(np.cumsum(lengths) - lengths, lengths)
    episode = np.repeat(np.arange(len(lengths))[::-1], lengths)
    return pl.DataFrame(
        {
            "episode": episode,
            "step": step,
            "state": row * 7 % n_states,
            "action": row % 2,
            "reward": row / 4,
            "next_state": (row + 1) * 7 % n_states,
            "terminated": (step == length - 1) & (episode % 2 == 0),
            "action_probability": 1 / (1 + row),
        }
    )


def with_words(frame):
    return frame.with_columns(episode=pl.format("game-{}", "episode"))


def check(log, frame):
    first = pl.col("row").min().over("episode")
    if frame.select((pl.col("step").diff().over("episode") < 0).any()).item():  # shuffled
        opening = pl.col("row").sort_by("step").first().over("episode")
        first = pl.col("episode") if frame["episode"].dtype.is_integer() else opening
    expected = frame.with_row_index("row").with_columns(first=first).sort("first", "step")
    for _ in range(2):
        chunks = list(log.chunks())
        found = {
            **{
                n: [getattr(c, n) for c in chunks] for n in ("row", "action_probability", "episode")
            },
            **{n: [getattr(c.experience, n) for c in chunks] for n in chunks[0].experience._fields},
        }
        found = {name: np.concatenate(parts) for name, parts in found.items()}
        for name in ("row", "reward", "terminated", "action_probability"):
            assert np.array_equal(found[name], expected[name])
        for name in ("state", "next_state"):
            assert np.array_equal(np.array(log.states)[found[name]], expected[name])
        episode = expected["first"].rank("dense").to_numpy().astype(int) - 1
        assert np.array_equal(found["episode"], episode)
        last = np.diff(episode, append=-1) != 0
        assert np.array_equal(found["truncated"], last & ~found["terminated"])
    assert (log.n_steps, log.n_episodes) == (len(frame), episode[-1] + 1)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=6), st.integers(1, 7), st.integers(0, 9))
def test_any_order_of_rows_in_batches_of_any_size(use_batches_of, lengths, batch_rows, seed):
    frame = episodes(lengths)
    interleaved = frame.sort("step", maintain_order=True)
    with pytest.MonkeyPatch.context() as patch:
        use_batches_of(patch, batch_rows)
        patch.setattr(store, "MEMORY_BYTES", 200)
        for rows in (frame, frame.sample(fraction=1, shuffle=True, seed=seed), frame.reverse()):
            check(load_log(rows), rows)
            check(load_log(with_words(rows)), with_words(rows))
        check(load_log(interleaved.drop("step")), interleaved)


def test_many_small_row_groups_need_few_open_files(tmp_path, monkeypatch, use_batches_of):
    process = psutil.Process()
    count = getattr(process, "num_fds", None) or process.num_handles
    use_batches_of(monkeypatch, 10)
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    interleaved = episodes(np.arange(1, 80)).sort("step", maintain_order=True)
    interleaved.write_parquet(tmp_path / "log.parquet", row_group_size=10)
    before = count()
    log = load_log(tmp_path / "log.parquet")
    chunks = list(log.chunks())
    assert len(chunks) > 300 and count() - before < 30
    check(log, interleaved)


@pytest.mark.parametrize("batch_rows", [1, 2, 3])
def test_a_fault_where_two_batches_meet(batch_rows, monkeypatch, use_batches_of):
    use_batches_of(monkeypatch, batch_rows)
    rows = episodes([6]).to_dicts()
    rows[3]["state"] = 99
    with pytest.raises(InputError, match=r"row 3 .* state 99, .* row 2 "):
        load_log(rows)


@pytest.fixture(scope="module")
def many_names():
    """Several batches of rows, with thousands of states that are words."""

    def name(column):
        number = pl.col(column)
        letter = {n: chr(65 + n) for n in range(50)}
        parts = [(number // by % 50).replace_strict(letter) for by in (1, 50)]
        return pl.format("number_{}_level_{}{}", *parts, number // 2500).alias(column)

    return episodes(np.full(50_000, 3), 3001).with_columns(
        map(name, ("episode", "state", "next_state"))
    )


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.slow
def test_a_large_file_with_many_names(suffix, many_names, tmp_path):
    path = tmp_path / f"log{suffix}"
    getattr(many_names, f"write_{suffix[1:]}")(path)
    log = load_log(path)
    check(log, many_names)
    mentions = many_names.select("state", "next_state").to_numpy().ravel()
    assert log.states == tuple(dict.fromkeys(mentions))


@pytest.mark.parametrize(
    ("row", "message"),
    [("x,0,a,0,1,,false,1", "next_state is empty"), ("x,0,a,0,soon,b,true,1", "found 'soon'")],
)
@pytest.mark.slow
def test_a_fault_at_the_end_of_a_large_file(row, message, many_names, saved):
    path = saved("Title\n\n" + many_names.head(60_000).write_csv() + "\n" + row)
    with pytest.raises(InputError, match=f"line 60005: .*{message}"):
        load_log(path)
