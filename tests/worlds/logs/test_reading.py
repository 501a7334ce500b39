"""Logs as people save them. Expected steps and line numbers are read off the texts by eye."""

import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from math_ai_agents import InputError
from math_ai_agents.worlds.logs import load_log

HEADER = "episode,state,action,reward,next_state,terminated\n"
BODY = "1,café,go,0.5,b,false\n1,b,stay,-1.25,end,true\n2,café,go,1234.5,end,true\n"
CLEAN = HEADER + BODY
STEPS = [
    ("café", "go", 0.5, "b", False, False),
    ("b", "stay", -1.25, "end", True, False),
    ("café", "go", 1234.5, "end", True, False),
]
COLUMNS = {
    "episode": [1, 1, 2],
    **{
        name: [step[at] for step in STEPS]
        for at, name in enumerate(("state", "action", "reward", "next_state", "terminated"))
    },
}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


def steps_of(source):
    log = load_log(source)
    return [
        (log.states[state], log.actions[action], reward, log.states[next_state], *flags)
        for chunk in log.experience()
        for state, action, reward, next_state, *flags in zip(
            *(column.tolist() for column in chunk), strict=True
        )
    ]


def with_header(header):
    return header + "\n" + BODY


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "german thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Runs of state, action and reward\n\n,,,,,\nExported 2027\n" + CLEAN,
    "title with other line ends": "Runs\r\n" + CLEAN.replace("\n", "\r\n").replace("\r", "", 1),
    "title over two lines": '"Runs\nof May"\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n , , , , , \n"),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted after spaces": each_line(lambda line: '"' + line.replace(",", '",  "') + '"'),
    "padded": CLEAN.replace(",", " , "),
    "trailing commas": HEADER + BODY.replace("\n", ",,\n"),
    "index column": each_line(lambda line: ("," if line[0] == "e" else "9,") + line),
    "other columns": each_line(lambda line: line + (",note" if line[0] == "e" else ',"a,\nb"')),
    "reversed columns": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "spellings": with_header("Episode,STATE, Action ,Reward (points),Next State,Terminated?"),
    "aliases": with_header("ep,s,a,r,s',done"),
    "craam": with_header("episode_id,idstatefrom,idaction,reward,idstateto,terminal"),
    "capital flags": CLEAN.replace("true", "TRUE").replace("false", "FALSE"),
    "yes and no": CLEAN.replace("true", "Yes").replace("false", "no"),
    "one and zero": CLEAN.replace("true", "1").replace("false", "0.0"),
    "fractions": CLEAN.replace("0.5", "1/2").replace("-1.25", "−125%"),
    "accent stored apart": CLEAN.replace("é", "e\u0301", 1),
    "named episodes": CLEAN.replace("\n1,", "\nrun 7,").replace("\n2,", "\nrun 07,"),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, saved, either_size):
    assert steps_of(saved(text)) == STEPS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "windows-1252"])
def test_encodings(encoding, saved, either_size):
    assert steps_of(saved(CLEAN, encoding=encoding)) == STEPS
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\r\n\r\n" for row in ROWS)
    assert steps_of(saved(lines, "log.jsonl", encoding)) == STEPS


def test_every_format_gives_the_same_log(tmp_path, saved):
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "log.parquet")
    np.savez(tmp_path / "log.npz", **COLUMNS)
    sources = [
        ROWS,
        COLUMNS,
        pd.DataFrame(COLUMNS, index=[5, 3, 4]),
        pd.DataFrame(COLUMNS).convert_dtypes().astype({"state": "category"}),
        pl.DataFrame(COLUMNS),
        tmp_path / "log.parquet",
        tmp_path / "log.npz",
        saved(json.dumps(ROWS), "rows.json"),
        saved(json.dumps(COLUMNS), "columns.json"),
        str(saved(CLEAN, "LOG.CSV")),
    ]
    for source in sources:
        assert steps_of(source) == STEPS
    assert len({load_log(source).fingerprint() for source in sources}) == 1
    log = load_log(sources[-1])
    assert (log.states, log.actions) == (("café", "b", "end"), ("go", "stay"))
    assert (log.n_steps, log.n_episodes, log.name, log.notes) == (3, 2, "LOG.CSV", ())
    assert load_log(log) is log
    assert load_log({**COLUMNS, "reward": [0.5, -1.25, 0]}).fingerprint() != log.fingerprint()


def test_names_stay_as_written(saved, either_size):
    names = ["007", "7", "7.0", "NA", "null", "nan", "None", "<b>", "a,b", "it's", "1e3"]
    rows = "".join(f'{n},"{name}",x,0,"{name}",1\n' for n, name in enumerate(names))
    assert load_log(saved(HEADER + rows)).states == tuple(names)


def test_whole_numbers_are_ordered_by_value_even_from_a_float_column(saved, either_size):
    columns = {**COLUMNS, "state": [10, 9, 10], "next_state": [9.0, -1.0, -1.0]}
    for source in (columns, pd.DataFrame(columns), saved(pd.DataFrame(columns).to_csv())):
        assert load_log(source).states == (-1, 9, 10)


def test_a_list_names_a_state(tmp_path, saved, either_size):
    columns = {**COLUMNS, "state": [[0, 1], [1, 1], [0, 1]], "next_state": [[1, 1], [2, 2], [2, 2]]}
    frame = pl.DataFrame(columns)
    frame.write_parquet(tmp_path / "log.parquet")
    for source in (
        columns,
        frame,
        tmp_path / "log.parquet",
        saved(frame.write_ndjson(), "l.jsonl"),
    ):
        assert load_log(source).states == ("(0, 1)", "(1, 1)", "(2, 2)")


def test_a_terminated_step_need_not_name_its_next_state(tmp_path, saved, either_size):
    frame = pl.DataFrame({**COLUMNS, "state": [4, 3, 4], "next_state": [3, None, None]})
    frame.write_parquet(tmp_path / "log.parquet")
    for source in (frame, tmp_path / "log.parquet", saved(frame.write_csv())):
        assert load_log(source).states == (3, 4, "(end)")


def test_a_flag_written_only_where_it_is_true(saved, either_size):
    rows = [*ROWS[:2], {**ROWS[2], "terminated": False, "truncated": True}]
    log = load_log(saved("\n".join(map(json.dumps, rows)), "log.jsonl"))
    assert steps_of(log)[-1][-2:] == (False, True)
    assert log.notes == ()


def test_a_step_with_both_flags_is_terminated():
    assert steps_of({**COLUMNS, "truncated": [False, True, True]}) == STEPS


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN.replace("end,true", "end,false", 1), "count as truncated: 1 of 2"),
        (SAME["other columns"], "not read: 'note'"),
        (SAME["aliases"], "'done' is read as 'terminated'"),
        (CLEAN.replace("stay", "G").replace("go", "g"), "'g', 'G'"),
    ],
)
def test_what_was_assumed_is_noted(text, note, saved):
    (found,) = load_log(saved(text)).notes
    assert note in found


TITLED = "My runs\n\n" + HEADER + "\n"  # the first row below this is line 5
STEPPED = TITLED.replace("terminated", "terminated,step")
BROKEN = {
    "1,a,x,+-1,b,1": "line 5: reward: found '\\+-1'",
    "1,a,x,true,b,1": "line 5: reward: found 'true'",
    "1,a,x,0,b,1\nNaN,a,x,0,b,1": "line 6: episode is empty",
    '1,a,x,0,b,"1\n2,a,x,0,b,1': "line 5: a quotation mark is not closed",
    "1,a,x,,b,1": "line 5: reward is empty",
    "1,a,x,0,b,0\n\n,,,,,\n1,b,x,lots,c,1": "line 8: reward: found 'lots'",
    '1,"a\nb",x,0,b,0\n1,b,x,inf,c,1': "line 7: reward: found",
    "1,a,x,0,b,maybe": "line 5: terminated: found 'maybe'",
    "1,a,x,0,b,2": "line 5: terminated: found '2'",
    "1,a,x,0,b,": "line 5: terminated is empty",
    " ,a,x,0,b,1": "line 5: episode is empty",
    "1,,x,0,b,1": "line 5: state is empty",
    "1,a,x,0,,0": "line 5: next_state is empty.*only a terminated step",
    "1,a,x,0,b,1\n2,a,x,0,b": "line 6: found 5 cells.*line 3 has 6",
    "1,a,x,0,5,b,1": "line 5: found 7 cells.*double quotes",
    '1,a,x,0,b,1\n2,"a,x,0,b,1\n3,a,x,0,b,1': "line 6: a quotation mark is not closed",
    '1,a,x,"1,234",b,1': "line 5: reward: '1,234' is ambiguous.*1234 or 1.2340",
    '1,a,x,0.5,b,1\n2,a,x,"1,234",b,1': "line 6: reward: '1,234' is ambiguous",
    '1,a,x,"0,5",b,1\n2,a,x,1.234,b,1': "line 6: reward: '1.234' is ambiguous",
    '1,a,x,"1,2,3",b,1': "line 5: reward: found '1,2,3'",
    "1,a,x,0,b,1\n2,a,x,0,b,1\n1,b,x,0,c,1": r"line 7: .* ended \(terminated on line 5\)",
    "1,a,x,0,b,0\n2,a,x,0,b,1\n\n1,c,x,0,d,1": "line 8: .* state 'c'.* line 5, finished in 'b'",
    "1,a,x,0,b,1\n" + HEADER: "line 6: the header is repeated",
    "": "has its columns but no rows",
}
BROKEN_STEPS = {
    "1,a,x,0,a,0,0\n1,a,x,0,a,0,2": "line 6: step 2 follows step 0 .* line 5, so a row is missing",
    "1,a,x,0,a,0,1\n1,a,x,0,a,0,0\n1,a,x,0,a,0,1": "line 7: step 1 .* also on line 5",
    "1,a,x,0,a,0,1\n1,a,x,0,a,1,0": r"line 5: .* ended \(terminated on line 6\)",
    "1,a,x,0,a,0,0.5": "line 5: step: found 0.5",
    "1,a,x,0,a,1,0\n2,a,x,0,a,1,3\n3,a,x,0,a,1,0": "line 6: .*first steps are missing",
}


@pytest.mark.parametrize(
    ("text", "message"),
    [(TITLED + rows, message) for rows, message in BROKEN.items()]
    + [(STEPPED + rows, message) for rows, message in BROKEN_STEPS.items()]
    + [
        (HEADER.replace(",", ";") + "1;a;x;1.234;b;1", "line 2: reward: '1.234' is ambiguous"),
        ("ep,s,a,r,s2,done,terminal\n", "line 1: the columns 'done' and 'terminal' both mean"),
        (HEADER[:-1] + ",Reward\n", "line 1: the columns 'reward' and 'Reward' both mean"),
        (HEADER[:-1] + ",State\n", "both mean 'state'"),
        (HEADER[:-1] + ",truncatd\n", "unknown column 'truncatd'. Did you mean 'truncated'"),
        (HEADER.replace("reward", "rewrad"), "Did you mean 'reward'"),
        ("Title\n" + HEADER.replace("action,", ""), "line 2: no column for 'action'"),
        (BODY, "found no header"),
        (BODY + CLEAN, "line 1: this looks like a row of data"),
        ("\n \n", "is empty"),
        (HEADER[:-1] + ",propensity\n1,a,x,0,b,1,0", "line 2: action_probability: found 0.0"),
        (HEADER[:-1] + ",propensity\n1,a,x,0,b,1,60", "line 2: action_probability: found 60"),
        (HEADER[:-1] + ",truncated\n1,a,x,0,a,0,1\n1,a,x,0,a,0,0", "truncated on line 2"),
        ("ep,s,a,r,s2,done,truncated\n1,a,x,0,a,1,0\n2,a,x,0,a,1,1", "line 3: 'done' is true at"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(text, message, saved, either_size):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        load_log(saved(text))


def test_other_cells_settle_what_a_comma_means(saved, either_size):
    text = HEADER.replace(",", ";") + "1;a;x;1,234;b;1\n2;a;x;0,5;b;1"
    assert [step[2] for step in steps_of(saved(text))] == [1.234, 0.5]
    assert steps_of(saved(HEADER + "1,a,x,1.234,b,1"))[0][2] == 1.234


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{oops}", "line 3, column 2: not valid JSON"),
        ("[1, 2]", "line 3: found .* expected an object"),
        (json.dumps(ROWS[1])[:-1] + ', "reward": 2}', "line 3: the key 'reward' appears twice"),
        (json.dumps({**ROWS[1], "reward": None}), "line 3: reward is empty"),
        (json.dumps({**ROWS[1], "reward": True}), "line 3: reward: found True"),
        (json.dumps({**ROWS[1], "episode": float("nan")}), "line 3: episode is empty"),
        (json.dumps(ROWS[1])[:-1] + ",}", "line 3, .*not valid JSON"),
        (json.dumps({**ROWS[1], "truncatd": True}), "Did you mean 'truncated'"),
    ],
)
def test_broken_json_lines(line, message, saved, either_size):
    with pytest.raises(InputError, match=message):
        load_log(saved(f"{json.dumps(ROWS[0])}\n\n{line}\n", "log.jsonl"))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({**COLUMNS, "reward": [1, 2]}, "'reward' has 2 entries, but .* has 3"),
        ({**COLUMNS, "reward": 1}, "found 1 for 'reward'; expected a list"),
        (pd.DataFrame({**COLUMNS, "reward": [1, np.nan, 2]}), r"row 1 \(.*reward is empty"),
        (pd.DataFrame({**COLUMNS, "state": ["café", None, "b"]}).convert_dtypes(), "row 1.*empty"),
        (pl.DataFrame({**COLUMNS, "terminated": [False, True, None]}), "row 2.*is empty"),
        (pl.DataFrame(COLUMNS).lazy(), "expected a log"),
        ([], "no rows"),
        ([ROWS[0], 5], "row 1.*expected an object"),
        (None, "expected a log"),
        ("absent.csv", "does not exist"),
        ("https://example.invalid/log.parquet", "does not exist"),
    ],
)
def test_other_sources_are_refused_with_a_cause(source, message):
    with pytest.raises(InputError, match=message):
        load_log(source)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("log.parquet", "cannot be read as Parquet"),
        ("log.xlsx", "cannot be read as a workbook"),
        ("log.h5", "cannot be read as HDF5"),
        ("log.csv.gz", "damaged"),
        ("log.pkl", "this kind of file is not read"),
    ],
)
def test_a_file_of_another_kind(name, message, saved):
    with pytest.raises(InputError, match=message):
        load_log(saved(CLEAN, name))


@pytest.mark.parametrize("name", ["it's [a]", "state=9/a"])
def test_a_file_name_is_only_a_name(name, tmp_path, saved, either_size):
    """Not a pattern that matches the decoy, a piece of SQL, or a partition that adds a column."""
    (tmp_path / "state=9").mkdir()
    saved(HEADER + "1,decoy,x,0,b,1", "it's a.csv")
    frame = pl.DataFrame({**COLUMNS, 'x"); DROP TABLE y; --': [1, 2, 3]})
    with open(tmp_path / f"{name}.parquet", "wb") as file:
        frame.write_parquet(file)
    assert steps_of(saved(frame.write_csv(), f"{name}.csv")) == STEPS
    assert steps_of(tmp_path / f"{name}.parquet") == STEPS


def test_a_column_s_own_name_wins_over_an_alias(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(
        "t,done,episode,step,state,action,reward,next_state,terminated,truncated\n"
        "12:00,1,1,0,a,x,0,a,0,1\n"
    )
    log = load_log(path)
    (steps,) = log.experience()
    assert steps.truncated[0] and not steps.terminated[0]
    assert any("'t', 'done'" in note for note in log.notes)


def test_a_name_in_two_cases_is_two_names_and_is_pointed_out(saved):
    log = load_log(saved(CLEAN.replace("stay", "Go")))
    assert log.actions == ("go", "Go")
    assert any("'go'" in note and "'Go'" in note for note in log.notes)
