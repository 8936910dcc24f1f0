"""Loads an assignment's hidden checks once, and forks for each run of them.

No check ever runs in the process that loaded them. So whatever a check does to a module, a library or a file
in its folders ends with its fork, and nothing needs resetting.
"""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import psutil

from ...course.assignment import Assignment
from ...course.rubric import Item
from ...errors import GraderFault
from ..forking import in_a_fork
from .collected import CollectedChecks, collect
from .one_run import Run, Task, run_once
from .workspace import Workspace

_Value = TypeVar("_Value")


class Catalogue(NamedTuple):
    """What loading the checks has shown."""

    items: Sequence[Item]
    modules: Mapping[str, str]  # by check, the name of its file
    problem: str  # why the checks cannot be used


class CannotFork(Exception):
    """Loading the checks started a library's threads, for which a fork could wait for ever, as jax's do.

    A new process must take over, which is given the catalogue and leaves it to each fork to load the checks.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue


class _Loaded(NamedTuple):
    """The checks, and what their process had before it loaded them."""

    checks: CollectedChecks
    held: set[object]
    threads: int


class CheckRunner:
    def __init__(
        self, workspace: Workspace, seed: int, catalogue: Catalogue, loaded: _Loaded | None = None
    ) -> None:
        self._workspace, self._seed, self._listing, self._loaded = workspace, seed, catalogue, loaded
        self.items, self.modules, self.problem = catalogue
        self._is_prepared = False

    @classmethod
    def open(
        cls,
        assignment: Assignment,
        folder: Path,
        use: Callable[["CheckRunner"], _Value],
        catalogue: Catalogue | None = None,
    ) -> _Value:
        """Load the checks under `folder`, and call `use`. This changes the process for good.

        With the `catalogue` from CannotFork, this process loads nothing itself.
        """
        held, threads, seed = _shared_with_forks(), _library_threads(), assignment.seed

        def use_loaded(checks: CollectedChecks) -> _Value:
            catalogue = Catalogue(checks.items, checks.modules, checks.problem)
            return use(cls(workspace, seed, catalogue, _Loaded(checks, held, threads)))

        with contextlib.closing(Workspace(assignment, folder)) as workspace:
            if not catalogue:
                return collect(workspace, seed, use_loaded)
            workspace.unpack()
            return use(cls(workspace, seed, catalogue))

    def _prepare(self) -> None:
        """Make what is the same for every student, and find out whether forks may inherit it."""
        if loaded := self._loaded:
            can_inherit = loaded.checks.make_wide_fixtures() and _shared_with_forks() <= loaded.held
            if _library_threads() > loaded.threads:
                raise CannotFork(self._listing)
            self._loaded = loaded if can_inherit else None
        self._workspace.save()
        self._is_prepared = True

    def run(self, task: Task) -> Run:
        """Run the task's checks to their end, in as many forks as that takes."""
        if not self._is_prepared:
            self._prepare()
        run = Run(task.progress)
        while not run.is_complete:
            self._workspace.restore()
            run = in_a_fork(partial(self._run_here, task, run))
        return run

    def _run_here(self, task: Task, run: Run) -> Run:
        def use(collected: CollectedChecks) -> Run:
            if collected.problem or (seed == self._seed and collected.items != self.items):
                raise GraderFault(collected.problem or "the checks differ each time that they are loaded")
            return run_once(collected, self._workspace, task, run)

        # Other inputs come from a seed that says nothing about the course's.
        seed = (2 if self._seed == 1 else 1) if task.graded_inputs else self._seed
        if self._loaded and seed == self._seed and not task.loads_afresh:
            return use(self._loaded.checks)
        return collect(self._workspace, seed, use)


def _library_threads() -> int:
    """How many threads this process has that Python did not start."""
    return int(psutil.Process().num_threads()) - threading.active_count()


def _shared_with_forks() -> set[object]:
    """What a fork does not get a copy of: open files and sockets, shared memory, threads and processes."""
    found: set[object] = {*threading.enumerate(), *psutil.Process().children()}
    for descriptor in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            status = os.fstat(int(descriptor))
            found.add((descriptor, status.st_dev, status.st_ino))
    if sys.platform == "linux":
        found.update(re.findall(rb"(?m)^(\S+) rw.s", Path("/proc/self/maps").read_bytes()))
    return found
