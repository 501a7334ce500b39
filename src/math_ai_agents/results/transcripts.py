"""What is kept of a transcript: how many steps it took, and which tools it called. No text."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import pyarrow as pa

from math_ai_agents.results.attempts import Attempts
from math_ai_agents.results.from_table import COUNTED_STEPS, attempts_in
from math_ai_agents.tables.cells import member
from math_ai_agents.tables.records import Block, open_records
from math_ai_agents.tables.schema import Schema
from math_ai_agents.tables.table import Place, Table, counted_row

Calls = Sequence[tuple[str, bool]]  # a tool's name, and whether it erred

_CHATS = {"traj", "messages"}
_TAU_TITLE = re.compile(r"# (airline|retail) agent policy", re.IGNORECASE)


def _erred(message: Mapping[str, Any]) -> bool:
    """Inspect records a tool's error. In tau-bench, only the reply's first word shows one."""
    if message.get("error") or "function" in message:
        return bool(message.get("error"))
    reply = message.get("content")
    return isinstance(reply, str) and reply.startswith(("Error", "Unknown action"))


def summarise(messages: Iterable[Any]) -> tuple[int, Calls]:
    """The assistant's messages, counted, and each call that a tool answered."""
    steps, calls, asked = 0, [], {}
    for message in messages:
        role = message.get("role") if isinstance(message, dict) else None
        if role is None or message.get("source") == "input":  # an example within the prompt
            continue
        role = str(role).strip().lower()
        if role in ("assistant", "model", "ai"):
            steps += 1
            for call in message.get("tool_calls") or ():
                if isinstance(call, dict):
                    function = call.get("function")
                    name = function.get("name") if isinstance(function, dict) else function
                    asked[str(call.get("id"))] = name
        elif role == "tool":
            name = message.get("name") or message.get("function")
            name = name or asked.get(str(message.get("tool_call_id"))) or "(unnamed)"
            calls.append((str(name).strip(), _erred(message)))
    return steps, calls


def _tau_domain(messages: Sequence[Any]) -> str:
    """tau-bench's domains number their tasks alike. Only the prompt's title tells them apart."""
    prompt = messages[0].get("content") if messages and isinstance(messages[0], dict) else None
    title = _TAU_TITLE.match(prompt) if isinstance(prompt, str) else None
    return f"tau-bench {title[1].lower()}" if title else ""


def attempts_in_rows(
    blocks: Callable[[], Iterable[Block]], schema: Schema, name: str, place: Place = counted_row
) -> Attempts:
    """From rows that are objects. Each may hold a chat, as tau-bench's do."""
    calls: dict[int, Calls] = {}
    domains = set()

    def without_chat(row: Any, number: int) -> Any:
        chat = row.get("traj", row.get("messages")) if isinstance(row, dict) else None
        if not isinstance(chat, list):
            return row
        steps, calls[number] = summarise(chat)
        domains.add(_tau_domain(chat))
        crashed = row.get("traj") == [] and member(row, ("info", "error")) is not None
        known = steps or not chat  # a prompt alone, or roles of other names, show no length
        row = {key: cell for key, cell in row.items() if key not in _CHATS}
        return (
            row | {COUNTED_STEPS: steps if known else None} | ({"reward": None} if crashed else {})
        )

    def summarised() -> Iterator[Block]:
        before = 0
        for block in blocks():
            if isinstance(block, pa.Table) and _CHATS.isdisjoint(block.column_names):
                yield block
            else:
                rows = block.to_pylist() if isinstance(block, pa.Table) else block
                yield list(map(without_chat, rows, count(before)))
            before += len(block)

    found = attempts_in(Table(open_records(summarised, schema, name, place), schema))
    domain = "" if "benchmark" in schema.chosen else " and ".join(sorted(domains - {""}))
    made = [(row, *call) for row, each in calls.items() for call in each]
    return replace(found, calls=made, benchmark=found.benchmark or domain)
