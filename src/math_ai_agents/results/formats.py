"""Which kind of results a file holds, told from its contents."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from math_ai_agents.errors import listed, shown
from math_ai_agents.files import file_kind
from math_ai_agents.results.attempts import Attempts
from math_ai_agents.results.from_table import attempts_in
from math_ai_agents.results.harnesses.inspect_logs import inspect_run, read_eval, sample_attempt
from math_ai_agents.results.harnesses.lm_eval import lm_eval_run
from math_ai_agents.results.harnesses.runs import Run, expecting
from math_ai_agents.results.harnesses.swe_bench import swe_bench_run
from math_ai_agents.results.harnesses.terminal_bench import (
    harbor_job,
    harbor_trial,
    terminal_bench_run,
)
from math_ai_agents.results.transcripts import attempts_in_rows
from math_ai_agents.tables.columns import as_lists
from math_ai_agents.tables.json_files import holds_rows, json_blocks, json_place, json_rows
from math_ai_agents.tables.json_stream import JsonStream
from math_ai_agents.tables.opening import open_table
from math_ai_agents.tables.schema import OtherKindError, Schema
from math_ai_agents.tables.unpacking import open_text


def _read_object(path: Path, columns: Mapping[str, str]) -> dict[str, Any]:
    """A JSON object, in which each sample of an Inspect log is already cut down to an Attempt."""
    document: dict[str, Any] = {}
    with open_text(path) as file:
        stream = JsonStream(file, path)
        if stream.peek() != "{":
            raise OtherKindError(f"{path} holds only {shown(stream.value())}; expected results.")
        for key in stream.members():
            if key == "samples" and "eval" in document and stream.peek() == "[":
                document[key] = [sample_attempt(each, columns) for each in stream.items()]
            else:
                document[key] = stream.value()
        stream.end()
    return document


def _from_object(path: Path, schema: Schema) -> Run | Attempts:
    columns = schema.chosen
    document = _read_object(path, columns)
    keys, rows = document.keys(), document.get("results")
    first = rows[0] if isinstance(rows, list) and rows and isinstance(rows[0], dict) else {}
    if isinstance(document.get("eval"), dict) and keys & {"status", "samples"}:
        samples = document.get("samples") or []
        late = (sample_attempt(s, columns) if isinstance(s, dict) else s for s in samples)
        return inspect_run(path, document, list(late))  # if the samples came before `eval`
    if {"task_id", "is_resolved"} <= (first or document).keys():
        return terminal_bench_run(path, document, columns)
    if {"task_name", "trial_name", "agent_info"} <= keys:
        return harbor_trial(path, document, columns)
    if "n_total_trials" in keys:
        return harbor_job(path, document, columns)
    if "resolved_ids" in keys:
        return swe_bench_run(path, document)
    if first:
        return attempts_in_rows(lambda: [document["results"]], schema, str(path))
    if {"results", "configs"} <= keys:
        raise OtherKindError(
            f"{path} holds only lm-evaluation-harness's averages. Run it with --log_samples, and "
            "give the samples_*.jsonl files."
        )
    instance = any(isinstance(each, dict) and "patch_exists" in each for each in document.values())
    if instance or {"resolved", "no_generation"} <= keys:
        raise OtherKindError(
            f"{path} does not list every instance that was attempted, so it would overstate the "
            "score. Give the SWE-bench harness's final report, MODEL.RUN.json."
        )
    lists = [key for key, each in as_lists(document).items() if isinstance(each, list)]
    if not lists:
        raise OtherKindError(f"{path} is in no known format of results; it has {listed(keys)}.")
    schema.match(lists, str(path))
    return attempts_in(open_table(document, schema, str(path)))


def read_file(path: Path, schema: Schema) -> Run | Attempts:
    """A harness's run, or the attempts in a table."""
    kind = file_kind(path)
    with expecting(path):
        if kind == ".eval":
            return read_eval(path, schema.chosen)
        if holds_rows(path):
            first = next(json_rows(path), None)
            if isinstance(first, dict) and {"doc_id", "filtered_resps"} <= first.keys():
                return lm_eval_run(path, json_rows(path), schema.chosen)
            blocks, place = partial(json_blocks, path), partial(json_place, path)
            return attempts_in_rows(blocks, schema, str(path), place)
        if kind == ".json":
            return _from_object(path, schema)
    return attempts_in(open_table(path, schema))
