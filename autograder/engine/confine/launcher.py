"""The grader's handle on the warm interpreter, which starts a process for each submission."""

import contextlib
import json
import math
import os
import re
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from ...course.settings import Limits
from ...storage import Files, write_files
from . import files
from .machine import cannot_confine, cannot_start, resource_limits
from .origin import Origin
from .process import Process

# Besides numpy, a warm interpreter loads each of these once some notebook mentions its last word.
_LIBRARIES = (
    *("matplotlib.pyplot", "pandas", "sympy", "ipywidgets", "tqdm", "seaborn", "sklearn", "networkx"),
    *("numpy.testing", "pytest", "nose.tools", "unittest"),
    *(f"scipy.{part}" for part in ("special", "optimize", "linalg", "stats", "integrate", "sparse")),
    *(f"scipy.{part}" for part in ("interpolate", "signal")),
    *(f"sklearn.{part}" for part in ("linear_model", "model_selection", "metrics", "datasets", "ensemble")),
)


class Lost(ConnectionError):
    """A warm interpreter has died, so its worker must make way for another."""


class Sandbox:
    """Starts student processes, one at a time, with their files under `folder`."""

    def __init__(self, origin: Origin, folder: Path, secrets: Sequence[Path], confined: bool) -> None:
        if confined and sys.platform != "linux":
            raise cannot_confine("it is not Linux")
        self.folder, self.confined = folder, confined
        folder.mkdir()
        # A fork costs in proportion to what is loaded, so most notebooks come from the lighter of two.
        self._light = _Warm(origin.copy(), origin)
        self._heavy: _Warm | None = None
        self.deadline = math.inf  # on the monotonic clock; past it, a process raises GaveWay
        path = files.import_path()
        readable = files.readable_paths([*secrets, folder.parent]) if confined else []
        with self._rules(readable, path, folder) as rules:
            self._light.send("settle", str(folder), path, descriptors=rules)

    @contextlib.contextmanager
    def _rules(self, readable: list[str], listable: list[str], writable: Path) -> Iterator[list[int]]:
        """A ruleset, unless nothing is confined. Making one here spares each fork the page faults."""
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
        """For work that serves every submission, and must not be thrown away."""
        left, self.deadline = self.deadline - time.monotonic(), math.inf
        try:
            yield
        finally:
            self.deadline = time.monotonic() + left

    def start(self, given: Files, code: str, limits: Limits, inside: str = "") -> Process:
        """A fresh process whose scratch folder holds `given`, at work in its subfolder `inside`."""
        with self.off_the_clock():
            warm = self._warm_for(code)
        scratch = Path(tempfile.mkdtemp(dir=self.folder))
        write_files(scratch, given)
        if inside:
            (scratch / inside).mkdir(parents=True, exist_ok=True)
        fork = ["fork", str(scratch), str(scratch / inside), resource_limits(warm.size, limits.memory_mb)]
        with self._rules(["/"], [], scratch) as rules:
            process = Process(warm.command, fork, rules, scratch, given, limits.wait_seconds)
        process.deadline = self.deadline
        return process

    def _warm_for(self, code: str) -> "_Warm":
        warm = self._light
        if not warm.size:
            if problem := warm.reply():
                raise cannot_confine(problem)
            warm.load([])
        if wanted := [module for module in _LIBRARIES if _mentions(code, module.rpartition(".")[2])]:
            warm = self._heavy = self._heavy or warm.branch()
            if not warm.loaded.issuperset(wanted):
                warm.load(wanted)
        return warm

    def close(self) -> None:
        for warm in filter(None, [self._heavy, self._light]):
            warm.close()


class _Warm:
    """The line to one warm interpreter."""

    def __init__(self, control: socket.socket, origin: Origin) -> None:
        self._control, self._replies, self._origin = control, control.makefile("rb"), origin
        self.loaded: set[str] = set()
        self.size = 0  # of its address space; 0 until it has started

    def load(self, modules: list[str]) -> None:
        pid = self.command("load", modules)
        self.loaded.update(modules)
        self.size = psutil.Process(pid).memory_info().vms

    def branch(self) -> "_Warm":
        control, theirs = socket.socketpair()
        with theirs:
            self.command("branch", descriptors=[theirs.fileno()])
        return _Warm(control, self._origin)

    def command(self, *words: object, descriptors: Sequence[int] = ()) -> Any:
        self.send(*words, descriptors=descriptors)
        return self.reply()

    def send(self, *words: object, descriptors: Sequence[int] = ()) -> None:
        with contextlib.suppress(ConnectionError):  # its reply will say why
            socket.send_fds(self._control, [json.dumps(words).encode()], descriptors)

    def reply(self) -> Any:
        with contextlib.suppress(ConnectionError):
            if line := self._replies.readline():
                return json.loads(line)
        last_words = self._origin.last_words()
        if self.size and not last_words:
            raise Lost("the sandbox's warm interpreter was killed from outside; grade again")
        raise cannot_start(last_words)

    def close(self) -> None:
        """Returns once it has ended, and its child before it."""
        with contextlib.suppress(OSError), self._control, self._replies:
            self._control.shutdown(socket.SHUT_WR)
            self._replies.read()


def _mentions(code: str, word: str) -> bool:
    return word in code and bool(re.search(rf"^[ \t]*(?:import|from) .*\b{word}\b|\.{word}\.", code, re.M))
