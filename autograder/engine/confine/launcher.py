"""The grader's handle on the warm interpreter, which starts a process for each submission."""

import contextlib
import math
import os
import re
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from ...course.settings import Limits
from ...storage import Files, write_files
from . import files
from .line import WarmLine
from .machine import cannot_confine, resource_limits
from .origin import Origin
from .process import Process

# Besides numpy, these are loaded ahead for a notebook that mentions their last word.
_LIBRARIES = (
    *("matplotlib.pyplot", "pandas", "sympy", "ipywidgets", "tqdm", "seaborn", "sklearn", "networkx"),
    *("numpy.testing", "pytest", "nose.tools", "unittest"),
    *(f"scipy.{part}" for part in ("special", "optimize", "linalg", "stats", "integrate", "sparse")),
    *(f"scipy.{part}" for part in ("interpolate", "signal")),
    *(f"sklearn.{part}" for part in ("linear_model", "model_selection", "metrics", "datasets", "ensemble")),
)


class Sandbox:
    """Starts student processes, one at a time, with their files under `folder`. Forks may use it too."""

    def __init__(self, origin: Origin, folder: Path, secrets: Sequence[Path], confined: bool) -> None:
        if confined and sys.platform != "linux":
            raise cannot_confine("it is not Linux")
        self.folder, self.confined = folder, confined
        folder.mkdir()
        self._origin, self._control = origin, WarmLine(origin.copy(), origin)
        self.deadline = math.inf  # on the monotonic clock; past it, a process raises GaveWay
        path = files.import_path()
        readable = files.readable_paths([*secrets, folder.parent]) if confined else []
        with self._rules(readable, path, folder) as rules:
            problem = self._control.ask([str(folder), path], rules)
        if problem:
            raise cannot_confine(problem)

    @contextlib.contextmanager
    def _rules(self, readable: list[str], listable: list[str], writable: Path) -> Iterator[list[int]]:
        """Make a Landlock ruleset, unless nothing is confined. Doing so here spares each fork page faults."""
        if not self.confined:
            yield []
            return
        from . import landlock

        ruleset = landlock.ruleset(readable, listable, writable)
        try:
            yield [ruleset]
        finally:
            os.close(ruleset)

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Stop the job's clock, during work that serves every submission and must not be thrown away."""
        left, self.deadline = self.deadline - time.monotonic(), math.inf
        try:
            yield
        finally:
            self.deadline = time.monotonic() + left

    def start(self, given: Files, code: str, limits: Limits, inside: str = "") -> Process:
        """Start a process whose scratch folder holds `given`, at work in the subfolder `inside`."""
        ours, theirs = socket.socketpair()
        with theirs:
            self._control.send(_libraries_for(code), [theirs.fileno()])
        line = WarmLine(ours, self._origin, started=True)
        with self.off_the_clock():
            loaded = psutil.Process(line.reply()).memory_info().vms
        scratch = self.folder / "work"  # the same each time, so that no result depends on its name
        scratch.mkdir()
        write_files(scratch, given)
        if inside:
            (scratch / inside).mkdir(parents=True, exist_ok=True)
        fork = [str(scratch), str(scratch / inside), resource_limits(loaded, limits.memory_mb)]
        with self._rules(["/"], [], scratch) as rules:
            process = Process(line, fork, rules, scratch, given, limits.wait_seconds)
        process.deadline = self.deadline
        return process

    def close(self) -> None:
        self._control.close()


def _libraries_for(code: str) -> list[list[str]]:
    """What to load before forking, in groups. pyplot has its own, which most notebooks can then share."""
    wanted = [module for module in _LIBRARIES if _mentions(code, module.rpartition(".")[2])]
    groups = [m for m in wanted if m == _LIBRARIES[0]], [m for m in wanted if m != _LIBRARIES[0]]
    return [group for group in groups if group]


def _mentions(code: str, word: str) -> bool:
    return word in code and bool(re.search(rf"^[ \t]*(?:import|from) .*\b{word}\b|\.{word}\.", code, re.M))
