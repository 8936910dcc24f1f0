"""The grader's handle on the warm interpreter, which starts a process for each submission."""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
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
# The warm interpreter loads each of these once some notebook mentions its last word.
_LIBRARIES = (
    *("numpy", "matplotlib.pyplot", "pandas", "sympy", "ipywidgets", "tqdm"),
    *(f"scipy.{part}" for part in ("special", "optimize", "linalg", "stats", "integrate", "sparse")),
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
        self._control, theirs = socket.socketpair()
        self._log = folder.with_name("warm.log")
        with theirs, open(self._log, "wb") as log:
            self._warm = subprocess.Popen(
                [sys.executable, "-P", "-c", "from autograder.sandbox.warm import main; main()"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd=folder,
                env=environment,
                umask=0o077,
                start_new_session=True,
            )
        self._replies = self._control.makefile("rb")
        readable = files.readable_paths([*secrets, folder.parent]) if confined else []
        setup = {"confined": confined, "readable": readable, "path": files.import_path()}
        with contextlib.suppress(ConnectionError):  # its first reply will say why
            self._control.sendall(json.dumps(setup).encode() + b"\n")
        self._loaded: set[str] = set()
        self._size = 0  # of the warm interpreter's address space; 0 until it has started

    def start(self, given: Files, code: str, limits: Limits, inside: str = "") -> Process:
        """A fresh process whose scratch folder holds `given`, at work in its subfolder `inside`."""
        if not self._size and (problem := self._reply()):
            raise cannot_confine(problem)
        wanted = [m for m in _LIBRARIES if m not in self._loaded and _mentions(code, m.rpartition(".")[2])]
        if wanted or not self._size:
            self.command("load", wanted)
            self._loaded.update(wanted)
            self._size = psutil.Process(self._warm.pid).memory_info().vms
        scratch = Path(tempfile.mkdtemp(dir=self.folder))
        write_files(scratch, given)
        (scratch / inside).mkdir(parents=True, exist_ok=True)
        fork = ["fork", str(scratch), str(scratch / inside), resource_limits(self._size, limits.memory_mb)]
        return Process(self.command, fork, scratch, given, limits.wait_seconds, self.confined)

    def command(self, *words: object, descriptors: Sequence[int] = ()) -> Any:
        socket.send_fds(self._control, [json.dumps(words).encode()], descriptors)
        return self._reply()

    def _reply(self) -> Any:
        with contextlib.suppress(ConnectionError):
            if line := self._replies.readline():
                return json.loads(line)
        self._warm.wait()
        last_words = "".join(self._log.read_text(errors="replace").strip().splitlines()[-1:])
        if self._size and not last_words:
            raise GraderFault("the sandbox's warm interpreter was killed from outside; grade again")
        raise cannot_start(last_words)

    def close(self) -> None:
        self._replies.close()
        self._control.close()
        self._warm.wait()


def _mentions(code: str, word: str) -> bool:
    return word in code and bool(re.search(rf"^[ \t]*(?:import|from) .*\b{word}\b|\.{word}\.", code, re.M))
