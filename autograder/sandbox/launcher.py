"""The grader's handle on the warm interpreter, which starts a process for each submission."""

import contextlib
import json
import math
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from ..course.settings import Limits
from ..errors import GraderFault
from ..storage import Files, write_files
from . import files
from .machine import cannot_confine, cannot_start, resource_limits
from .process import Process

_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # libraries may need them to work
# Reuse freed arrays rather than fault in new pages, and reserve no address space for each thread.
_MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "67108864",
    "MALLOC_ARENA_MAX": "1",
}
# Besides numpy, a warm interpreter loads each of these once some notebook mentions its last word.
_LIBRARIES = (
    *("matplotlib.pyplot", "pandas", "sympy", "ipywidgets", "tqdm", "seaborn", "sklearn", "networkx"),
    *("numpy.testing", "pytest", "nose.tools", "unittest"),
    *(f"scipy.{part}" for part in ("special", "optimize", "linalg", "stats", "integrate", "sparse")),
    *(f"scipy.{part}" for part in ("interpolate", "signal")),
    *(f"sklearn.{part}" for part in ("linear_model", "model_selection", "metrics", "datasets", "ensemble")),
)


class Sandbox:
    """Starts student processes, one at a time, with their files under `folder`."""

    def __init__(self, folder: Path, secrets: Sequence[Path], confined: bool) -> None:
        if confined and sys.platform != "linux":
            raise cannot_confine("it is not Linux")
        self.folder, self.confined = folder, confined
        folder.mkdir()
        environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **dict.fromkeys(_THREADS, "1"),
            **dict.fromkeys(("HOME", "TMPDIR", "MPLCONFIGDIR", "IPYTHONDIR"), str(folder)),
            "LANG": "C.UTF-8",
            "PYTHONUTF8": "1",
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "USER": "student",
            **_MALLOC,
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        control, theirs = socket.socketpair()
        log = folder.with_name("warm.log")
        with theirs, open(log, "wb") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", "from autograder.sandbox.warm import main; main()"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=folder,
                env=environment,
                umask=0o077,
                start_new_session=True,
            )
        readable = files.readable_paths([*secrets, folder.parent]) if confined else []
        setup = {"confined": confined, "readable": readable, "path": files.import_path()}
        with contextlib.suppress(ConnectionError):  # its first reply will say why
            control.sendall(json.dumps(setup).encode() + b"\n")
        # A fork costs in proportion to what is loaded, so most notebooks come from the lighter of two.
        self._light = _Warm(control, log, self._process.pid)
        self._heavy: _Warm | None = None
        self.deadline = math.inf  # on the monotonic clock; past it, a process raises GaveWay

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
        (scratch / inside).mkdir(parents=True, exist_ok=True)
        fork = ["fork", str(scratch), str(scratch / inside), resource_limits(warm.size, limits.memory_mb)]
        process = Process(warm.command, fork, scratch, given, limits.wait_seconds, self.confined)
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
        self._process.wait()


class _Warm:
    """The line to one warm interpreter."""

    def __init__(self, control: socket.socket, log: Path, pid: int) -> None:
        self._control, self._replies, self._log, self._pid = control, control.makefile("rb"), log, pid
        self.loaded: set[str] = set()
        self.size = 0  # of its address space; 0 until it has started

    def load(self, modules: list[str]) -> None:
        self.command("load", modules)
        self.loaded.update(modules)
        self.size = psutil.Process(self._pid).memory_info().vms

    def branch(self) -> "_Warm":
        control, theirs = socket.socketpair()
        with theirs:
            return _Warm(control, self._log, self.command("branch", descriptors=[theirs.fileno()]))

    def command(self, *words: object, descriptors: Sequence[int] = ()) -> Any:
        with contextlib.suppress(ConnectionError):
            socket.send_fds(self._control, [json.dumps(words).encode()], descriptors)
        return self.reply()

    def reply(self) -> Any:
        with contextlib.suppress(ConnectionError):
            if line := self._replies.readline():
                return json.loads(line)
        last_words = "".join(self._log.read_text(errors="replace").strip().splitlines()[-1:])
        if self.size and not last_words:
            raise GraderFault("the sandbox's warm interpreter was killed from outside; grade again")
        raise cannot_start(last_words)

    def close(self) -> None:
        self._replies.close()
        self._control.close()


def _mentions(code: str, word: str) -> bool:
    return word in code and bool(re.search(rf"^[ \t]*(?:import|from) .*\b{word}\b|\.{word}\.", code, re.M))
