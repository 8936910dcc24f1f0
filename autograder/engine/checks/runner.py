"""Loads an assignment's hidden checks once, and forks for each run of them.

No check ever runs in the process that loaded them. So whatever a check does to a module, a library or a file
in its folders ends with its fork, and nothing needs resetting.
"""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import psutil

from ...course.assignment import Assignment
from ...errors import GraderFault
from ..forking import in_a_fork
from .collected import CollectedChecks, collect
from .one_run import Run, Task, run_once
from .workspace import Workspace

_Value = TypeVar("_Value")


class CheckRunner:
    def __init__(
        self, workspace: Workspace, seed: int, collected: CollectedChecks, held: set[object]
    ) -> None:
        """`held` is what the process had open before it loaded the checks."""
        self._workspace, self._seed, self._collected, self._held = workspace, seed, collected, held
        self.items, self.modules, self.problem = collected.items, collected.modules, collected.problem
        self._can_inherit: bool | None = None  # whether forks may use the loaded checks; None until needed

    @classmethod
    def open(cls, assignment: Assignment, folder: Path, use: Callable[["CheckRunner"], _Value]) -> _Value:
        """Load the checks under `folder`, and call `use`. This changes the process for good."""
        held, seed = _shared_with_forks(), assignment.seed
        with contextlib.closing(Workspace(assignment, folder)) as workspace:
            return collect(workspace, seed, lambda collected: use(cls(workspace, seed, collected, held)))

    def run(self, task: Task) -> Run:
        """Run the task's checks to their end, in as many forks as that takes."""
        if self._can_inherit is None:
            self._can_inherit = self._collected.make_wide_fixtures() and _shared_with_forks() <= self._held
            self._workspace.save()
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
        if self._can_inherit and seed == self._seed and not task.loads_afresh:
            return use(self._collected)
        return collect(self._workspace, seed, use)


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
