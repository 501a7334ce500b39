"""Confining the process that runs a submission, on Linux 5.13 and later.

Landlock limits the files that it can open: it reads Python's installation, less this package, and
writes in its scratch folder. Landlock does not cover a file's mode and owner, and only new kernels
let it cover sockets and signals. So a seccomp filter also refuses every system call but those
that computing needs.
"""

import errno
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).resolve().parents[1]
SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo"),
    *("/etc/ld.so.cache", "/etc/localtime", "/dev/urandom", "/proc/cpuinfo"),
    "/sys/devices/system/cpu",
)
SYSTEM_CALLS = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    fsync fdatasync ftruncate flock poll ppoll select pselect6 sendfile
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    readlink readlinkat getdents getdents64 getcwd chdir fchdir umask
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise mbind get_mempolicy membarrier
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall setitimer getitimer alarm
    clock_gettime clock_getres gettimeofday time times nanosleep clock_nanosleep getrusage
    getpid getppid gettid getuid geteuid getgid getegid getgroups uname sysinfo getrandom
    exit exit_group
"""
CLONE_THREAD = 0x10000


class Confinement(NamedTuple):
    """What a submission may read, and the folders that it may only list."""

    readable: list[str]
    listable: list[str]


def installation(private: Iterable[str | os.PathLike[str]]) -> Confinement:
    """Python, its packages and the system's libraries, but nothing private that lies among them."""
    numpy = find_spec("numpy")
    places: list[str | Path] = [
        *SYSTEM,
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib")),
        *(Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)),
        *(folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))),
        *([Path(numpy.origin).parents[1]] if numpy and numpy.origin else []),
    ]
    roots = {Path(place).resolve() for place in places if os.path.exists(place)}
    hidden = {PACKAGE, *(Path(each).resolve() for each in private)}
    for root in roots:  # another copy of the package holds the same answers
        for pattern in (PACKAGE.name, f"python*/*-packages/{PACKAGE.name}"):
            hidden.update(each.resolve() for each in root.glob(pattern))
    above = {folder for each in hidden for folder in each.parents}

    def parts(path: Path) -> Iterator[str]:
        if path in above:
            for child in path.iterdir():
                target = child.resolve()
                if target == child or not (target in above or hidden & {target, *target.parents}):
                    yield from parts(child)
        elif path not in hidden:
            yield str(path)

    readable = sorted({part for root in roots for part in parts(root)})
    return Confinement(readable, sorted(map(str, roots & above)))


def is_offered() -> bool:
    """Whether the kernel can confine. Asking also makes both libraries find libc, which is slow."""
    import landlockpy
    import seccompy

    return landlockpy.supported() and seccompy.supported()


def confine(allowed: Confinement, scratch: Path) -> None:
    """Confine this process for good. Call it before any thread starts. It raises if it cannot."""
    from landlockpy import AccessFS, Ruleset, Scope
    from seccompy import Action, ArgCmp, CmpOp, Filter

    read = AccessFS.READ_FILE | AccessFS.READ_DIR
    write = AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.MAKE_REG | AccessFS.MAKE_DIR
    remove = AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR | AccessFS.REFER
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as files:
        for path in allowed.readable:
            with suppress(FileNotFoundError, PermissionError):
                files.allow_path(path, read if os.path.isdir(path) else AccessFS.READ_FILE)
        for path in allowed.listable:
            files.allow_path(path, AccessFS.READ_DIR)
        files.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        files.allow_path(scratch, read | write | remove)
        files.restrict()

    import fcntl
    import termios

    calls = Filter(default=Action.ERRNO | errno.EPERM)
    for name in SYSTEM_CALLS.split():
        with suppress(ValueError):  # ARM lacks the older ones
            calls.allow(name)
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets a file that is opened only for reading be emptied.
        empties = ArgCmp(flags, CmpOp.MASKED_EQ, os.O_TRUNC, mask=os.O_TRUNC | os.O_ACCMODE)
        with suppress(ValueError):
            calls.errno(name, errno.EACCES, args=[empties])
            calls.allow(name)
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD_CLOEXEC):
        calls.allow("fcntl", args={1: command})
    for request in (termios.FIOCLEX, termios.FIONCLEX):
        calls.allow("ioctl", args={1: request})
    calls.allow("prlimit64", args={2: 0})  # to read a limit, not to raise it
    # Threads, but no new process. A filter cannot see clone3's flags, and libc then uses clone.
    calls.allow("clone", args=[ArgCmp(0, CmpOp.MASKED_EQ, CLONE_THREAD, mask=CLONE_THREAD)])
    calls.errno("clone3", errno.ENOSYS)
    calls.load()
