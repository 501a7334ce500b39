"""Writing files whole or not at all, and never over anyone's work.

A path that a user names for a result is an `Output`, or goes to `creating` if it must be new.
`write_file` is for files whose owner the caller has already settled.
"""

import csv
import io
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from math_ai_agents.errors import InputError

PathLike = str | os.PathLike[str]
Check = Callable[[PathLike], None]  # raises if the path may not be written


@contextmanager
def _drafting(path: PathLike, check: Check, new: bool) -> Iterator[Path]:
    check(path)
    target = Path(os.path.realpath(os.path.expanduser(path)))
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with open(draft, "rb+") as file:
            os.fsync(file.fileno())
        check(path)  # the block may have taken long
        if new:
            target.touch(exist_ok=False)  # the system lets only one writer do this
        elif target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def check_new(path: PathLike) -> None:
    """Refuse a name that is taken. Call it before long work; `creating` calls it again."""
    if os.path.lexists(os.path.expanduser(path)):
        raise InputError(f"{path} already exists. Choose another name, or remove it first.")


def is_writable(path: PathLike) -> bool:
    """Whether this is a regular file that its owner left writable."""
    # The mode is read too, since the administrator's account has access to everything.
    return (
        os.path.isfile(path)
        and os.access(path, os.W_OK)
        and bool(os.stat(path).st_mode & stat.S_IWUSR)
    )


def check_writable(path: PathLike) -> None:
    """Refuse to replace anything but a writable, regular file."""
    target = os.path.expanduser(path)
    if os.path.exists(target) and not is_writable(target):
        cause = "read-only" if os.path.isfile(target) else "not a regular file"
        raise InputError(f"Cannot write {path}: it is {cause}.")


def creating(path: PathLike) -> AbstractContextManager[Path]:
    """A temporary path that becomes the new file `path`. Of two writers, the second is refused."""
    return _drafting(path, check_new, new=True)


def write_file(
    path: PathLike, content: str | bytes, check: Check = check_writable, new: bool = False
) -> None:
    """Write the whole file or leave it as it was. Text is UTF-8 with LF line ends."""
    with _drafting(path, check, new) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


class Output:
    """Where a user asked for a result. Make it before the work, so that a refusal comes at once.

    A file that is already there is replaced only if it is none of the `inputs` under any name, is
    writable, and `ours(its bytes)` says that it is an earlier result of the same kind.
    """

    def __init__(
        self, path: PathLike, ours: Callable[[bytes], object], inputs: Iterable[PathLike] = ()
    ) -> None:
        self.path = Path(os.path.expanduser(path))
        self._ours = ours
        self._inputs = [os.path.expanduser(each) for each in inputs]
        self._check(self.path)

    def _check(self, path: PathLike) -> None:
        if not os.path.exists(path):
            return
        for each in self._inputs:
            if os.path.exists(each) and os.path.samefile(each, path):
                raise InputError(f"Cannot write {path}: it is the input {each}.")
        check_writable(path)
        if not self._ours(Path(path).read_bytes()):
            raise InputError(
                f"{path} exists, and was edited or made by something other than this command. "
                "Move it, or choose another name."
            )

    def write(self, content: str | bytes) -> None:
        """Write the whole result or nothing."""
        write_file(self.path, content, self._check, new=not self.path.exists())


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell that a spreadsheet will not run as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def spreadsheet_csv(rows: Iterable[Iterable[object]]) -> str:
    """A table as CSV in which no text is run as a formula. Numbers keep every digit."""
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return table.getvalue()
