"""A class's results for its instructor: a summary, and a table of files or of students."""

import csv
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from math_ai_agents.errors import printable
from math_ai_agents.feedback.exercise import Exercise
from math_ai_agents.feedback.marking.entries import Entry
from math_ai_agents.feedback.marking.roster import Roster, Student
from math_ai_agents.feedback.wording import Feedback
from math_ai_agents.writing import spreadsheet_csv, spreadsheet_text

MARKED, NOTHING, TWICE, NOT_MARKED, UNKNOWN = (
    *("marked", "nothing handed in", "handed in twice", "not marked", "not on the roster"),
)
UNATTEMPTED = "no task attempted"


@dataclass
class Record:
    """All that one student handed in. With no place on a roster, `student` is None."""

    label: str
    student: Student | None
    doubt: str = ""
    positions: list[int] = field(default_factory=list)
    """Of their files among all that are to be marked."""
    results: list[Feedback] = field(default_factory=list)

    @property
    def name(self) -> str:
        named = self.student and self.student.name not in ("", self.label)
        return f"{self.student.name} ({self.label})" if self.student and named else self.label

    @property
    def needs_a_look(self) -> bool:
        return self.status != MARKED

    @property
    def status(self) -> str:
        marked = [each for each in self.results if not each["not_marked"]]
        if not self.student:
            return self.doubt or UNKNOWN
        if len(marked) < len(self.results):
            return NOT_MARKED
        tried = [
            each
            for each in marked
            if any(task["status"] != "not-attempted" for task in each["tasks"])
        ]
        if not tried:
            return UNATTEMPTED if marked else NOTHING
        return TWICE if len(tried) > 1 else MARKED


def records(handed: Sequence[Entry], roster: Roster | None) -> list[Record]:
    """One for each student on the roster, and then one for each other owner."""
    found: dict[Student | str, Record] = {
        each: Record(each.id, each) for each in (roster.students if roster else ())
    }
    for position, each in enumerate(handed):
        key = next(iter(each.students)) if len(each.students) == 1 else each.owner
        ids = " or ".join(sorted(student.id for student in each.students))
        stranger = Record(each.owner, None, ids and f"may be from {ids}")
        found.setdefault(key, stranger).positions.append(position)
    return list(found.values())


def _mistake_ids(feedback: Feedback) -> list[str]:
    found = (mistake["id"] for task in feedback["tasks"] for mistake in task["mistakes"])
    return list(dict.fromkeys(found))


def summary(
    results: Sequence[Feedback], asides: Sequence[Entry], on_roster: Sequence[Record]
) -> Iterator[str]:
    """How many passed, how many made each mistake, and everything that needs a look."""
    yield from (printable(f"Set aside: {each.work.name} {each.aside}.") for each in asides)
    marked = [each for each in results if not each["not_marked"]]
    yield f"{sum(each.passed for each in marked)} of {len(marked)} submissions passed."
    counts = Counter(name for feedback in marked for name in _mistake_ids(feedback))
    if counts:
        yield "Submissions with each mistake:"
    for name, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        yield f"  {count:4} {count / len(marked):5.0%}  {name}"
    for feedback in results:
        if feedback["not_marked"]:
            yield printable(f"Not marked: {feedback['file']} {feedback['not_marked']}.")
    for record in on_roster:
        if record.status not in (MARKED, NOT_MARKED):
            yield printable(f"{record.status[0].upper()}{record.status[1:]}: {record.name}")


def _csv(rows: Iterable[Sequence[object]]) -> str:
    return spreadsheet_csv(map(printable, row) for row in rows)


def files_csv(exercise: Exercise, results: Sequence[Feedback]) -> str:
    """A row for each submission: its file, whether it passed, each task's status, its mistakes."""
    rows = [["file", "passed", "tasks_passed", *(task.name for task in exercise.tasks), "mistakes"]]
    for each in results:
        statuses = [task["status"] for task in each["tasks"]]
        counts = [str(each.passed).lower(), str(len(each.passed_tasks))]
        rows.append([each["file"], *counts, *statuses, " ".join(_mistake_ids(each))])
    return _csv(rows)


def gradebook_csv(exercise: Exercise, found: Sequence[Record]) -> str:
    """A row for each student. Of several files, the best counts. With none marked, no points."""

    def points(feedback: Feedback, others: Sequence[Feedback] = ()) -> list[float]:
        """A task that this file does not attempt may be in one of the others."""
        left = {task["name"] for task in feedback["tasks"] if task["status"] == "not-attempted"}
        passed = {name for each in others for name in each.passed_tasks if name in left}
        passed.update(feedback.passed_tasks)
        return [task.points * (task.name in passed) for task in exercise.tasks]

    names = [task.name for task in exercise.tasks]
    full = sum(task.points for task in exercise.tasks)
    rows = [["id", "name", *names, "total", "status", "files", "mistakes", "checksum"]]
    for record in found:
        marked = [each for each in record.results if not each["not_marked"]]
        best = max(marked, key=lambda each: sum(points(each, marked)), default=None)
        earned = points(best, marked) if best else [0.0] * len(names)
        unknown = bool(record.results and not best)  # a 0 would look like a mark
        files = sorted(record.results, key=lambda each: each is not best)
        row = [
            *((record.student.id, record.student.name) if record.student else ("", record.label)),
            *("" if unknown else f"{each:g}" for each in [*earned, sum(earned)]),
            record.status,
            "; ".join(each["file"] for each in files),
            " ".join(_mistake_ids(best) if best and sum(earned) < full else ()),
        ]
        rows.append([*row, _checksum([spreadsheet_text(printable(cell)) for cell in row])])
    # The mark at the start is what makes Excel read accented names as UTF-8.
    text = _csv(rows)
    return text if text.isascii() else "\ufeff" + text


def _checksum(cells: Sequence[str]) -> str:
    return f"x{zlib.crc32(repr(list(cells)).encode()):08x}"


def is_unedited(content: bytes) -> bool:
    """Whether this is a table as it was written. An edit makes a row contradict itself."""
    try:
        header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), ""))
    except (ValueError, csv.Error):
        return False
    if not all(len(row) == len(header) for row in rows):
        return False
    if header[:2] + header[-1:] == ["id", "name", "checksum"]:
        return all(row[-1] == _checksum(row[:-1]) for row in rows)
    ours = header[:3] + header[-1:] == ["file", "passed", "tasks_passed", "mistakes"]
    return ours and all(_is_consistent(*row[1:]) for row in rows)


def _is_consistent(passed: str, count: str, *cells: str) -> bool:
    *statuses, mistakes = cells
    return (
        set(statuses) <= {"passed", "failed", "not-attempted", "crash", "timeout", "not-marked"}
        and passed == str(set(statuses) == {"passed"}).lower()
        and count == str(statuses.count("passed"))
        and bool(mistakes) != (set(statuses) <= {"passed", "not-marked"})
        and re.fullmatch(r"[\w -]*", mistakes) is not None
    )
