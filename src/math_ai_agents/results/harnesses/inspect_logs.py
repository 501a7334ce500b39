"""Logs of Inspect: a zip archive of JSON (`.eval`), or one JSON object."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from math_ai_agents.errors import InputError, check_limit, shown
from math_ai_agents.files import MAX_TEXT_BYTES, decode, parse_json
from math_ai_agents.results.harnesses.runs import Attempt, Run, chosen_in, total
from math_ai_agents.results.transcripts import summarise
from math_ai_agents.tables.unpacking import DAMAGE, check_unpacked

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # Inspect compresses with Zstandard

# A very large sample may be a folder, whose `sample.json` has all but the messages.
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(\.json|/sample\.json)", re.DOTALL)


def _scores(sample: Mapping[str, Any]) -> dict[str, Any]:
    """By scorer. One that gives several values has `scorer.key` for each."""
    scores: dict[str, Any] = {}
    for name, score in (sample.get("scores") or {}).items():
        value = score["value"]
        parts = value.items() if isinstance(value, dict) else ()
        scores |= {f"{name}.{key}": part for key, part in parts} or {name: value}
    return {} if sample.get("invalidation") else scores


def sample_attempt(sample: Mapping[str, Any], columns: Mapping[str, str]) -> Attempt:
    """What is kept of a sample."""
    usage = (sample.get("model_usage") or {}).values()
    prices = [each.get("total_cost") for each in usage]
    steps, calls = summarise(sample.get("messages") or ())
    return Attempt(
        task=sample["id"],
        scores=_scores(sample),
        trial=sample["epoch"],
        tokens=total(0, *(each.get("total_tokens") for each in usage)),
        usd=None if None in prices else total(0, *prices),
        steps=steps if "messages" in sample else None,
        calls=calls,
        chosen=chosen_in(sample, columns),
    )


def inspect_run(path: Path, header: Mapping[str, Any], attempts: list[Attempt]) -> Run:
    """The samples in the dataset's order: those that finish first are no fair sample."""
    spec, status = header["eval"], header.get("status", "started")
    ids = (spec.get("dataset") or {}).get("sample_ids") or ()
    planned = len(ids) * ((spec.get("config") or {}).get("epochs") or 1)
    if status != "success" and not (
        status == "error" and len(attempts) == planned and _ran(header)
    ):
        raise InputError(
            f"{path}: this evaluation did not finish (its status is {shown(status)}), so its "
            "samples may be only the quick ones. Finish it with `inspect eval-retry`."
        )
    if not attempts:
        raise InputError(f"{path} holds no samples, as when it is written with --no-log-samples.")
    position = {str(each): at for at, each in enumerate(ids)}
    attempts.sort(key=lambda a: (position.get(str(a.task), 0), str(a.task).zfill(20), a.trial))
    identity = spec.get("eval_id") or f"{spec.get('run_id')} {spec.get('task_id')}"
    attempts = [replace(each, agent=spec["model"]) for each in attempts]
    short = f"{path.name} holds only {len(attempts):,} of the {planned:,} attempts that it planned."
    notes = [short] * (len(attempts) < planned)
    return Run(path, attempts, spec["task"].rpartition("/")[2], str(identity), notes=notes)


def _ran(header: Mapping[str, Any]) -> bool:
    """Whether a log that ended in error still ran every sample, as with --continue-on-fail."""
    return bool((header["eval"].get("config") or {}).get("continue_on_fail"))


def read_eval(path: Path, columns: Mapping[str, str]) -> Run:
    """An `.eval` archive, one sample in memory at a time. Nothing is unpacked to disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is written again, and the later one stands.
            members = {member.filename: member for member in archive.infolist()}
            check_unpacked(path, sum(member.file_size for member in members.values()))

            def read(name: str) -> Any:
                where = f"{path}, {name}"
                check_limit(f"Bytes in {where}", members[name].file_size, MAX_TEXT_BYTES)
                with archive.open(name) as file:
                    return parse_json(decode(file.read(MAX_TEXT_BYTES)), where)

            header = read("header.json" if "header.json" in members else "_journal/start.json")
            samples = map(read, filter(_SAMPLE.fullmatch, members))
            attempts = [sample_attempt(each, columns) for each in samples]
    except (zipfile.BadZipFile, RuntimeError, *DAMAGE) as error:
        raise InputError(f"{path} is cut short or damaged, or is no Inspect log: {error}") from None
    return inspect_run(path, header, attempts)
