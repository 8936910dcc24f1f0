"""What the sandbox asks of a way to confine student code. Its two ways are `namespaces` and `landlock`."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...storage import Files
from .machine import disk_full
from .usage import MAX_FILE_BYTES, OneProcess, Quota, Usage

_SPARE_DISK = 16_000_000


class Folders(NamedTuple):
    """Where student code may write, by the names that it sees."""

    content: str  # holds the submission
    home: str
    temporary: str

    @classmethod
    def under(cls, top: Path) -> "Folders":
        return cls(*(str(top / name) for name in ("content", "home", "tmp")))


class Furnishing(NamedTuple):
    """What the grader sends straight to a new child, so that no warm interpreter ever holds it."""

    files: Files
    inside: str  # the working folder, among the files
    limits: list[tuple[int, int]]  # for setrlimit
    released: Sequence[str]  # the files to open in place of a missing path that plainly means one of them
    resolves_paths: bool  # whether to do that, or only to note such a path


class Child(NamedTuple):
    """A student's process, as the warm interpreter knows it."""

    pid: int  # by which the grader knows it
    end: Callable[[], int]  # ends it, with all that it has started, and returns its exit code


class Confinement:
    """The interface, which by itself confines nothing: this is `--no-sandbox`.

    The grader makes one and sends a copy to the warm interpreter, so each method says where it runs.
    """

    name = "none"
    allows_network = allows_processes = True
    largest_file = MAX_FILE_BYTES

    def __init__(self, folder: Path, import_path: Sequence[str], secrets: Sequence[Path]) -> None:
        """`folder` is an empty one, for the confinement's own use. No student may read the `secrets`."""
        self.folder, self.import_path, self.secrets = folder, import_path, secrets
        self._scratch = folder / "work"  # the same each time, so that no result depends on its name
        self.folders = Folders.under(self._scratch)

    def enter(self) -> str:
        """In the warm interpreter, once: confine the interpreter itself, and return a home folder for it."""
        return str(self.folder)

    def fork(self, run: Callable[[], None], quota: Quota) -> Child:
        """In the warm interpreter: start a child that has empty `folders`, and that calls `run`."""
        for folder in self.folders:
            os.makedirs(folder)
        pid = fork_to(run)
        return Child(pid, lambda: end(pid))

    def restrict(self) -> None:
        """In the child, before any student code: give up the rights that preparing the child needed."""

    def usage(self, pid: int, quota: Quota) -> Usage:
        """In the grader: the means to see what a child uses."""
        return OneProcess(pid, self._scratch, quota)

    def as_shown(self, text: str) -> str:
        """In the grader: a child's text, with a path into its folders the same on every machine."""
        return text.replace(self.folders.content, ".").replace(str(self._scratch), "")

    def clean_up(self) -> None:
        """In the grader, once a child has ended: remove the child's files."""
        spare = shutil.disk_usage(self._scratch).free
        try:
            shutil.rmtree(self._scratch)
        except (OSError, RecursionError):
            subprocess.run(["rm", "-rf", self._scratch], check=True)  # handles any depth
        if spare < _SPARE_DISK:
            raise disk_full()  # the student's code may have failed for that reason alone


def fork_to(run: Callable[[], object]) -> int:
    """Call `run` in a child that never returns to its parent's code, and return the child's pid.

    An error goes to standard error, where the grader looks for last words.
    """
    if pid := os.fork():
        return pid
    try:
        run()
    except Exception as error:
        os.write(2, f"{type(error).__name__}: {error}\n".encode())
    finally:
        os._exit(1)


def end(pid: int) -> int:
    """Kill a child and its process group, and return its exit code."""
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
