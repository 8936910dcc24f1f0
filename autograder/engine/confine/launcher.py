"""The grader's handle on the warm interpreter, which starts a process for each submission."""

import contextlib
import math
import re
import socket
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...course.settings import Limits
from ...errors import Refusal
from ...storage import Files
from . import files
from .confinement import Confinement, Furnishing
from .line import WarmLine
from .machine import resource_limits
from .origin import Origin
from .process import Process
from .usage import Quota

# Besides numpy, these are loaded ahead for a notebook that mentions their last word.
_LIBRARIES = (
    *("matplotlib.pyplot", "pandas", "sympy", "ipywidgets", "tqdm", "seaborn", "sklearn", "networkx"),
    *("pylab", "torch"),
    *("numpy.testing", "pytest", "nose.tools", "unittest"),
    *(f"scipy.{part}" for part in ("special", "optimize", "linalg", "stats", "integrate", "sparse")),
    *(f"scipy.{part}" for part in ("interpolate", "signal")),
    *(f"sklearn.{part}" for part in ("linear_model", "model_selection", "metrics", "datasets", "ensemble")),
)


class Unavailable(Exception):
    """A way of confining student code does not work on this machine."""


class Sandbox:
    """Starts student processes, one at a time. Forks may use it too."""

    def __init__(
        self, origin: Origin, kind: type[Confinement], folder: Path, secrets: Sequence[Path]
    ) -> None:
        """`folder` is made for the sandbox's own use. Student code can read nothing beside it."""
        folder.mkdir()
        self.confinement = kind(folder, files.import_path(), [*secrets, folder.parent])
        self._origin, self._control = origin, WarmLine(origin.copy(), origin)
        self.deadline = math.inf  # on the monotonic clock; past it, a process raises GaveWay
        if problem := self._control.ask(self.confinement):
            self.close()
            raise Unavailable(problem)

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Stop the job's clock, during work that serves every submission and must not be thrown away."""
        left, self.deadline = self.deadline - time.monotonic(), math.inf
        try:
            yield
        finally:
            self.deadline = time.monotonic() + left

    def start(
        self,
        given: Files,
        code: str,
        limits: Limits,
        inside: str = "",
        released: Sequence[str] = (),
        resolves_paths: bool = False,
    ) -> Process:
        """Start a process that has the `given` files. `code` shows which libraries it will need.

        `Furnishing` explains the last three arguments.
        """
        ours, theirs = socket.socketpair()
        with theirs:
            self._control.send(_libraries_for(code), [theirs.fileno()])
        line = WarmLine(ours, self._origin, started=True)
        try:
            with self.off_the_clock():
                addresses, data = line.reply()  # what the loaded libraries take
            own_limits = resource_limits(addresses, data, limits.memory_mb, self.confinement.largest_file)
        except Refusal:
            line.close()
            raise
        quota = Quota.of(data + limits.memory_mb * 2**20, given)
        furnishing = Furnishing(given, inside, own_limits, released, resolves_paths)
        process = Process(line, self.confinement, quota, furnishing, limits.wait_seconds)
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
    return word in code and bool(re.search(rf"^[ \t]*(?:import |from |%).*\b{word}\b|\.{word}\.", code, re.M))
