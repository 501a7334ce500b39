"""Whose each entry is, and whether it is to be marked, lent as a helper, or only named."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import replace

from math_ai_agents.feedback.exercise import Exercise
from math_ai_agents.feedback.marking.entries import Entry, Parts
from math_ai_agents.feedback.marking.roster import Roster
from math_ai_agents.feedback.submission import Submission

# Moodle: `Jane Doe_123_assignsubmission_file/ch04.py`, or with `_` for the slash.
_MOODLE = re.compile(r"(?P<name>.*?)_(?P<number>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
# Canvas: `doejane_LATE_123_456_ch04-1.py`. The numbers are the user's and the attachment's.
_CANVAS = re.compile(
    r"(?P<name>[^A-Z. ]*?)_?(?:LATE_)?(?P<number>(?<=_)\d+|anon_[^\W_]+)_"
    r"(?:(?P<attachment>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)
MOST_FILES = 20  # that are marked for one student


def hand_ins(
    exercise: Exercise, files: Sequence[Entry], roster: Roster | None = None
) -> list[Entry]:
    """The entries that were handed in, each with its owner and what is to become of it."""
    names = "|".join(re.escape(task.name) for task in exercise.tasks)
    defines = re.compile(
        rf"\bdef\s+({names})\b|^({names})\s*=|^from \S+ import .{{0,200}}\b({names})\b", re.M
    )
    for file in files:
        file.defines_task = bool(defines.search(file.work.text))
    _find_owners(files, roster)
    groups = defaultdict(list)
    for file in files:
        groups[file.key].append(file)
    modules = {each.path: each for each in files if each.is_module}
    taken = {each.key for each in files if each.defines_task or each.students}
    lent: dict[Entry, Entry] = {}
    for group in groups.values():
        given = [each for each in group if each.is_code and each.role != "beside"]
        chosen = [each for each in _main_files(group) if each.role != "beside"] or given[:1]
        for file in set(group) - set(chosen):
            if file.role == "litter" or (file.role == "other" and chosen):
                file.aside = file.work.refused
            elif file.is_code:
                file.aside = "is not needed for the tasks"
        for file in chosen[:MOST_FILES]:
            lent |= dict.fromkeys(_lend_helpers(file, group, modules, taken), file)
        for file in chosen[MOST_FILES:]:
            file.work = Submission(file.work.name, refused="is one solution too many")
    for file, user in lent.items():
        if file.aside or file.key not in taken:
            file.aside = f"is a helper of {user.work.name}"
    return [each for each in files if each.role != "beside"]


def _find_owners(files: Sequence[Entry], roster: Roster | None) -> None:
    """By the name that a course's site gave the file, by the roster, or else by its folder."""
    sites = {file: _named_by_site(file.path) for file in files}
    on_canvas = {
        site[0]: site["attachment"] for _, site in sites.values() if site and site.re is _CANVAS
    }
    attachments = list(filter(None, on_canvas.values()))
    # hw_4_1_ann.py and hw_4_1_bo.py only look like Canvas's.
    is_canvas = len(set(attachments)) == len(attachments)
    for file, (depth, site) in sites.items():
        if site and (is_canvas or site.re is _MOODLE):
            name, number = site["name"], site["number"]
            file.key, file.owner = (name, number), f"{name} {number}".strip()
            own = re.sub(r"-\d+(?=\.py$)", "", site["file"] or "")  # Canvas numbers a second try
            file.path = (file.owner, *filter(None, [own]), *file.path[depth + 1 :])
            if roster:
                on_site = roster.on_moodle if site.re is _MOODLE else roster.on_canvas
                file.students = frozenset(on_site(name, number))
        elif roster:
            for depth, part in enumerate(file.path, 1):
                if students := frozenset(roster.in_name(part)):
                    file.students, file.owner = students, "/".join(file.path[:depth])
                    file.key = students if len(students) == 1 else file.owner
                    break
    _own_folders([file for file in files if file.key is None], 1)


def _named_by_site(path: Parts) -> tuple[int, re.Match[str] | None]:
    """The outermost part of a path that a site named. The student named what lies within it."""
    for depth, part in enumerate(path):
        if site := _MOODLE.fullmatch(part) or _CANVAS.fullmatch(part):
            return depth, site
    return 0, None


def _own_folders(files: Sequence[Entry], depth: int) -> None:
    """A folder is one student's, unless it holds several solutions that stand on their own."""
    folders = defaultdict(list)
    for file in files:
        if len(file.path) > depth:
            folders[file.path[:depth]].append(file)
        else:
            file.key, file.owner = file, "/".join(file.path)
    for folder, inside in folders.items():
        if len(_main_files(inside)) > 1:
            _own_folders(inside, depth + 1)
            continue
        for file in inside:
            file.key, file.owner = folder, "/".join(folder)


def _main_files(files: Sequence[Entry]) -> list[Entry]:
    """Those that define a task, or import a module that does, and that no other such imports."""
    course = {each.path[:-1] for each in files if each.path[-1:] == ("lab-manifest.json",)}
    code = [
        each
        for each in files
        if each.is_code and not (each.path[-2:-1] == ("solutions",) and each.path[:-2] in course)
    ]
    modules = {each.path for each in code if each.defines_task}
    solutions = [each for each in code if each.defines_task or each.imports & modules]
    imported = {path for each in solutions for path in each.imports - {each.path}}
    return [each for each in solutions if each.path not in imported] or solutions


def _lend_helpers(
    file: Entry, own: Sequence[Entry], modules: Mapping[Parts, Entry], taken: Set[Hashable]
) -> list[Entry]:
    """Give a submission the modules that it may import, and return them.

    Those are the student's own, and any that it names whose owner is not `taken` to be a student.
    """
    folder = file.path[:-1]
    users = [file, *(each for each in own if each.is_module and each is not file)]
    users = [each for each in users if each.path[: len(folder)] == folder]
    notes = set()
    for user in users:
        for module in filter(None, map(modules.get, sorted(user.imports))):
            if module.key != file.key and module.key in taken:
                notes.add(
                    f"{module.path[-1]} is taken for another's work, so it cannot be imported."
                )
            elif module not in users:
                users.append(module)
    paths = {each: each.path[len(folder) :] for each in users[1:]}
    texts = {"/".join(path): each.work.text for each, path in paths.items() if _is_plain(path)}
    file.work = replace(file.work, helpers=texts, withheld=sorted(notes))
    return users[1:]


def _is_plain(path: Parts) -> bool:
    """Only such a path is written in a scratch folder, so that none can lead out of it."""
    return all(part.removesuffix(".py").isidentifier() for part in path)
