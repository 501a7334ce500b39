"""Feedback as data, and as text for a learner."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from math_ai_agents.errors import printable
from math_ai_agents.feedback.advice import SLIPS
from math_ai_agents.feedback.diagnosis import Finding, Place

WIDTH = 88
VERDICTS = {True: "right", False: "not so", None: "not understood"}
# For each role in an outline, what its line of text begins with, given its label.
LEADS = {
    "headline": "",
    "heading": "",
    "item": "  {} ",
    "task": "  ",
    "reason": "    ",
    "mistake": "    - ",
    "evidence": "      {:7}",
}


class Feedback(dict[str, Any]):
    """Feedback on one submission: a JSON-safe dict that prints, and shows in a cell, as text."""

    @property
    def passed(self) -> bool:
        """Whether every task passed."""
        return self["passed"]

    @property
    def passed_tasks(self) -> list[str]:
        """The names of the tasks that passed."""
        return [task["name"] for task in self["tasks"] if task["status"] == "passed"]

    def __str__(self) -> str:
        lines = [printable(f"{exercise_title(self['chapter'], self['title'])}: {self['file']}")]
        for role, label, text in outline(self):
            lead = LEADS[role].format(label)
            lines += [""] * (role == "heading") + textwrap.wrap(
                printable(text),
                WIDTH,
                initial_indent=lead,
                subsequent_indent=" " * len(lead),
                break_on_hyphens=False,
            )
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def as_entry(finding: Finding) -> dict[str, Any]:
    """A mistake as it stands in the feedback, with its evidence also in one paragraph."""
    entry = {key: getattr(finding, key) for key in ("id", "reason", "given", "yours", "right")}
    places = [place._asdict() for place in finding.places]
    entry |= places[0] if len(places) == 1 else dict.fromkeys(Place._fields)
    entry["lines"] = places
    shown = f"Given {finding.given}. Yours: {finding.yours}. Right: {finding.right}."
    where = [f"{label} {text}" for label, text in _places(entry)]
    entry["message"] = " ".join([shown] * bool(finding.given) + [*where, finding.reason])
    return entry


def _places(mistake: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for number, place in enumerate(mistake["lines"]):
        cell = f" of cell {place['cell']}" if place["cell"] else ""
        text = f"line {place['line']}{cell}, `{place['code']}`. {SLIPS[place['slip']]}"
        yield "Or:" if number else "Where:", text


def exercise_title(chapter: int | None, title: str) -> str:
    return f"Chapter {chapter}, {title}" if chapter else title


def _headline(feedback: Feedback) -> str:
    """How it went, in a sentence or two."""
    if feedback["not_marked"]:
        return f"Not marked: it {feedback['not_marked']}."
    statuses = [task["status"] for task in feedback["tasks"]]
    passed, waiting = statuses.count("passed"), statuses.count("not-attempted")
    if passed == len(statuses):
        return "Every task passes. Well done."
    if waiting == len(statuses):
        return "Nothing to check yet, and that is fine. Start with the first task."
    count = f"{passed} of {len(statuses)} tasks passed."
    if passed + waiting == len(statuses):
        return f"{count} All that you have written is right."
    return count


def outline(feedback: Feedback) -> Iterator[tuple[str, str, str]]:
    """All that a learner is told, as text or on a page: each part's role, label and text."""
    yield "headline", "", _headline(feedback)
    if feedback["not_marked"]:
        return
    if feedback["strengths"]:
        yield "heading", "", "What you got right"
        yield from (("item", "+", strength) for strength in feedback["strengths"])
    yield "heading", "", "Tasks"
    for task in feedback["tasks"]:
        yield "task", "", f"{task['name']}: {task['status']}"
        for mistake in task["mistakes"]:
            if not mistake["given"]:
                yield "reason", "", mistake["reason"]
                continue
            is_slip = mistake["id"] == "unrecognised" and mistake["lines"]
            yield "mistake", "", "a slip" if is_slip else mistake["id"]
            shown = [(f"{key.title()}:", mistake[key]) for key in ("given", "yours", "right")]
            for label, text in [*shown, *_places(mistake), ("Why:", mistake["reason"])]:
                yield "evidence", label, text
    if feedback["notes"]:
        yield "heading", "", "Notes"
        yield from (("item", "*", note) for note in feedback["notes"])
    if feedback["predictions"]:
        yield "heading", "", "Your predictions (they never fail a submission)"
    for each in feedback["predictions"]:
        said = f"You said {each['answer']}: {VERDICTS[each['correct']]}."
        yield "item", f"{each['name']} ", f"{each['question']} {said} {each['message']}"
