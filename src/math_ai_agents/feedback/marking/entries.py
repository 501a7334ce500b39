"""All that lies in some files, folders and zips. A zip is read in memory, and never unpacked."""

import io
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from math_ai_agents.errors import InputError, check_limit
from math_ai_agents.feedback.marking.roster import Student
from math_ai_agents.feedback.submission import MAX_FILE_BYTES, Submission, from_bytes, from_file
from math_ai_agents.files import expanded

MAX_ENTRIES = 50_000
MAX_READ_BYTES = 2**32  # of scripts, notebooks and inner zips, as they are when unpacked
MAX_CODE_BYTES = 2**29  # which is all kept in memory
MAX_DEPTH = 32  # of folders
MAX_ZIP_DEPTH = 3

NOT_WORK = ("__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini", "site-packages", "venv")
LITTER = "is hidden, or was left by a program"
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]{1,200}) +)?import\b *(.{0,200})", re.MULTILINE)
_DAMAGED = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)
Parts = tuple[str, ...]


@dataclass(eq=False)
class Entry:
    """A file, or a folder that is not looked into. If it is not code, `work.refused` says so."""

    path: Parts
    """Below the folder that holds the whole class. A course site's renaming is later undone."""
    work: Submission
    role: str = "code"
    """`code`, even if it cannot be read; `other`, such as a PDF; `litter`, such as .DS_Store; or
    `beside`: a module that was not named, but that a named file imports."""

    # The rest is settled by `hand_ins`.
    defines_task: bool = False
    owner: str = ""
    """The student's name, folder or file, as it was handed in."""
    key: Hashable = None
    """The same for all of one student's files."""
    students: frozenset[Student] = frozenset()
    """Those on the roster whose it may be."""
    aside: str = ""
    """Why it needs no mark, if so. Any other that is refused may be somebody's lost work."""

    @cached_property
    def imports(self) -> set[Parts]:
        """The paths that its imports may mean, were the modules beside it."""
        return {(*self.path[:-1], *each) for each in _imported_paths(self.work.text)}

    @property
    def is_code(self) -> bool:
        return not self.work.refused

    @property
    def is_module(self) -> bool:
        return self.is_code and self.path[-1].endswith(".py")


def _imported_paths(text: str) -> set[Parts]:
    """The paths, from its own folder, that a module's imports may mean."""
    found = set()
    for package, names in _IMPORT.findall(text):
        for name in re.findall(r"(?:^|,)\s*([\w.]+)", names) or [""]:
            parts = (*filter(None, f"{package}.{name}".split(".")),)
            for end, last in enumerate(parts):
                found |= {(*parts[:end], f"{last}.py"), (*parts[:end], last, "__init__.py")}
    return found


def entries(names: Sequence[str], ours: Sequence[Path] = ()) -> list[Entry]:
    """What the named files, folders and zips hold. `ours` are the command's other files."""
    paths = [Path(os.path.abspath(os.path.expanduser(name))) for name in names]
    top = 0
    with suppress(ValueError):  # Windows's drives have no folder in common
        top = len(Path(os.path.commonpath(paths)).parts)
    reader = _Reader({expanded(each).resolve() for each in ours})
    found: list[Entry] = []
    named: list[tuple[Path, Entry]] = []
    for name, path in zip(names, paths, strict=True):
        parts = path.parts[top:]
        if path.is_dir():
            inside = list(reader.folder(expanded(name), parts))
        elif path.suffix.lower() == ".zip" and path.is_file():
            inside = list(reader.archive(name, path, parts, 1))
        else:
            found.append(Entry(parts or (path.name,), from_file(name)))
            named.append((path, found[-1]))
            continue
        if len(names) == 1 and not any(each.role == "code" and each.path for each in inside):
            why = "".join(f" {each.work.name} {each.work.refused}." for each in inside[:3])
            raise InputError(f"{name} holds no script or notebook to mark.{why}")
        found += inside
    listed = {each.path for each in found}
    for path, entry in named:
        for relative in sorted(_imported_paths(entry.work.text)):
            parts, module = (*entry.path[:-1], *relative), path.parent.joinpath(*relative)
            real = path.parent.resolve().joinpath(*relative)
            is_own = os.path.isfile(module) and module.resolve() == real and real not in reader.ours
            if is_own and parts not in listed:
                listed.add(parts)
                found.append(Entry(parts, from_file(module), "beside"))
                named.append((module, found[-1]))
    return found


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in NOT_WORK


def _is_code(name: str) -> bool:
    """Browsers and Notepad add their own endings."""
    return name.lower().removesuffix(".txt").removesuffix(".json").endswith((".py", ".ipynb"))


def _skipped(name: object, parts: Parts, reason: str, role: str = "code") -> Entry:
    return Entry(parts, Submission(str(name), refused=reason), role)


class _Reader:
    """It keeps count of what was read, since the limits are on the whole."""

    def __init__(self, ours: set[Path]) -> None:
        self.ours = ours
        self.totals: Counter[str] = Counter()

    def count(self, what: str, amount: int, limit: int, name: object) -> None:
        self.totals[what] += amount
        check_limit(what, self.totals[what], limit, f"The last was {name}.")

    def folder(self, folder: Path, parts: Parts) -> Iterator[Entry]:
        try:
            paths = sorted(folder.iterdir())
        except OSError as error:
            yield _skipped(folder, parts, f"cannot be read: {error.strerror}")
            return
        if not paths:
            yield _skipped(folder, parts, "is an empty folder", "other")
        for path in paths:
            self.count("Files handed in", 1, MAX_ENTRIES, path)
            below = (*parts, path.name)
            if _is_litter(path.name):
                yield _skipped(path, below, LITTER, "litter")
            elif path.is_symlink():
                yield _skipped(path, below, "is a link, which could lead to anyone's file")
            elif path.resolve() in self.ours:
                yield _skipped(path, below, "is one of this command's own files", "litter")
            elif path.is_dir() and len(below) < MAX_DEPTH:
                yield from self.folder(path, below)
            elif path.is_file():
                for each in self.file(str(path), below, partial(path.open, "rb"), 0):
                    beside = [str(folder.resolve())] if each.path == below else []
                    yield replace(each, work=replace(each.work, import_from=beside))
            else:
                yield _skipped(path, below, "is not a regular file, or is nested too deeply")

    def file(
        self, name: str, parts: Parts, opened: Callable[[], IO[Any]], zips: int
    ) -> Iterator[Entry]:
        is_zip = name.lower().endswith(".zip")
        if not (is_zip or _is_code(name)):
            yield _skipped(name, parts, "is not a script, a notebook or a zip", "other")
            return
        try:
            with opened() as file:
                if is_zip and not zips:
                    yield from self.archive(name, file, parts, 1)
                    return
                content = file.read(MAX_FILE_BYTES + 1)
        except InputError:
            raise
        except _DAMAGED as error:
            yield _skipped(name, parts, f"cannot be read: {getattr(error, 'strerror', error)}")
            return
        self.count("Bytes handed in, once unpacked", len(content), MAX_READ_BYTES, name)
        if is_zip and len(content) <= MAX_FILE_BYTES:
            yield from self.archive(name, io.BytesIO(content), parts, zips + 1)
        else:
            work = from_bytes(name, content)
            self.count("Characters of code handed in", len(work.text), MAX_CODE_BYTES, name)
            yield Entry(parts, work)

    def archive(
        self, name: str, file: Path | IO[bytes], parts: Parts, zips: int
    ) -> Iterator[Entry]:
        if zips > MAX_ZIP_DEPTH:
            yield _skipped(name, parts, f"is a zip within {MAX_ZIP_DEPTH} others")
            return
        try:
            archive = zipfile.ZipFile(file)
        except _DAMAGED:
            yield _skipped(name, parts, "is not a zip, or is damaged")
            return
        with archive:
            members = sorted(
                ((_path(each), each) for each in archive.infolist()), key=lambda x: x[0]
            )
            if parts and len(members) > MAX_ENTRIES // 10:  # one student must not stop the class
                yield _skipped(name, parts, f"holds more than {MAX_ENTRIES // 10:,} files")
                return
            if not members:
                yield _skipped(name, parts, "is an empty zip", "other")
            filled = {folder for path, _ in members for folder in path.parents[:MAX_DEPTH]}
            litter = set()
            for path, member in members:
                shown, below = f"{name}/{path}", (*parts, *path.parts)
                self.count("Files handed in", 1, MAX_ENTRIES, shown)
                hidden = [at for at, part in enumerate(path.parts, 1) if _is_litter(part)]
                if path.is_absolute() or ".." in path.parts or len(below) > MAX_DEPTH:
                    yield _skipped(shown, (*parts, path.name), "has a path that is not allowed")
                elif hidden:
                    litter.add(path.parts[: hidden[0]])
                elif member.is_dir():
                    if path not in filled:
                        yield _skipped(shown, below, "is an empty folder", "other")
                elif member.flag_bits & 1:
                    yield _skipped(shown, below, "is locked with a password")
                elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # zipfile sets no bound on what one read of the other kinds unpacks.
                    yield _skipped(shown, below, "is compressed in an unusual way")
                else:
                    yield from self.file(shown, below, partial(archive.open, member), zips)
        for each in sorted(litter):
            yield _skipped("/".join((name, *each)), (*parts, *each), LITTER, "litter")


def _path(member: zipfile.ZipInfo) -> PurePosixPath:
    name = member.filename.replace("\\", "/")
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):  # most programs write UTF-8 without saying so
            name = name.encode("cp437").decode()
    return PurePosixPath(name)
