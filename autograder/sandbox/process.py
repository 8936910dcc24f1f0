"""The grader's handles on the warm interpreter and on one student's process."""

import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from ..course.settings import Limits
from ..errors import GraderFault, Refusal
from ..storage import Files, write_files
from . import files, wire
from .meter import TICK, Meter, Stopped

_SPARE_DISK = 16_000_000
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
    *("numpy", "matplotlib.pyplot", "pandas", "sympy", "ipywidgets"),
    *(f"scipy.{part}" for part in ("special", "optimize", "linalg", "stats", "integrate", "sparse")),
)


def cannot_confine(reason: str) -> Refusal:
    return Refusal(
        f"Student code cannot be confined on this system ({reason}).\n"
        "Grade on Linux 5.13 or later with Landlock and libseccomp (WSL 2 will do), "
        "or pass --no-sandbox if you trust every submission with your files."
    )


def disk_full() -> Refusal:
    return Refusal(f"The disk that holds {tempfile.gettempdir()} is full. Free some space, or set TMPDIR.")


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
            "MPLBACKEND": "agg",
            **_MALLOC,
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        self._control, theirs = socket.socketpair()
        with theirs:
            self._warm = subprocess.Popen(
                [sys.executable, "-P", "-c", "from autograder.sandbox.warm import main; main()"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=folder,
                env=environment,
                umask=0o077,
                start_new_session=True,
            )
        self._replies = self._control.makefile("rb")
        readable = files.readable_paths([*secrets, folder.parent]) if confined else []
        setup = {"confined": confined, "readable": readable, "path": files.import_path()}
        self._control.sendall(json.dumps(setup).encode() + b"\n")
        self._loaded: set[str] = set()
        self._size = 0  # of the warm interpreter's address space; 0 until it has started

    def start(self, given: Files, code: str, limits: Limits) -> "Process":
        """A fresh process whose working folder holds `given`, warmed up for `code`."""
        if not self._size and (problem := self._reply()):
            raise cannot_confine(problem)
        wanted = [m for m in _LIBRARIES if m not in self._loaded and _mentions(code, m.rpartition(".")[2])]
        if wanted or not self._size:
            self.command("load", wanted)
            self._loaded.update(wanted)
            self._size = psutil.Process(self._warm.pid).memory_info().vms
        return Process(self, given, self._size + limits.memory_mb * 2**20, limits.wait_seconds)

    def command(self, *words: object, descriptors: Sequence[int] = ()) -> Any:
        socket.send_fds(self._control, [json.dumps(words).encode()], descriptors)
        return self._reply()

    def _reply(self) -> Any:
        if not (line := self._replies.readline()):
            raise ConnectionError("the sandbox's warm interpreter stopped")
        return json.loads(line)

    def close(self) -> None:
        self._replies.close()
        self._control.close()
        self._warm.wait()


def _mentions(code: str, word: str) -> bool:
    return word in code and bool(re.search(rf"^[ \t]*(?:import|from) .*\b{word}\b|\.{word}\.", code, re.M))


class Process:
    def __init__(self, sandbox: Sandbox, given: Files, address_space: int, wait_seconds: float) -> None:
        self._sandbox, self._wait_seconds = sandbox, wait_seconds
        self.scratch = Path(tempfile.mkdtemp(dir=sandbox.folder))
        write_files(self.scratch, given)
        (their_requests, self._requests), (self._replies, their_replies) = os.pipe(), os.pipe()
        theirs = [their_requests, their_replies]
        pid = sandbox.command("fork", str(self.scratch), address_space, descriptors=theirs)
        for descriptor in theirs:
            os.close(descriptor)
        os.set_blocking(self._requests, False)
        self.meter = Meter(pid, self.scratch, sum(name.count("/") + 1 for name in given))
        self._asked, self._open = 0, True
        try:
            self.ask(["ready"], 60)
        except Stopped:
            raise GraderFault("a sandboxed process ended before any student code ran") from None

    def ask(self, request: list[object], cpu_seconds: float) -> list[Any]:
        """Send one request and return the untrusted reply. After Stopped, the process is closed."""
        self._asked += 1
        line = wire.dumps([self._asked, request], strict=True)
        try:
            self.meter.begin(cpu_seconds, self._wait_seconds)
            match wire.loads(self._exchange(line)):
                case [int(number), *reply] if number == self._asked:
                    self.meter.inspect()
                    return reply
            raise wire.Garbled
        except wire.Garbled:
            self.close()
            raise Stopped("garbled") from None
        except Stopped as stopped:
            # Confined code cannot send signals, so a SIGKILL came from the system or from a person.
            if self.close() == -signal.SIGKILL and stopped.kind == "crashed" and self._sandbox.confined:
                raise GraderFault("the student's process was killed from outside; grade again") from None
            raise

    def _exchange(self, line: bytes) -> bytes:
        unsent, received = memoryview(line), bytearray()
        poll = select.poll()
        poll.register(self._requests, select.POLLOUT)
        poll.register(self._replies, select.POLLIN)
        last_tick = time.monotonic()
        while not received.endswith(b"\n"):
            for descriptor, events in poll.poll(TICK * 1000):
                if descriptor == self._requests:
                    try:
                        unsent = unsent[os.write(descriptor, unsent) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        poll.unregister(descriptor)
                elif events and (chunk := os.read(descriptor, 1 << 16)):
                    received += chunk
                else:  # closed: a tick will find it dead, or at a limit
                    poll.unregister(descriptor)
            if len(received) > wire.MAX_BYTES:
                raise wire.Garbled
            if (passed := time.monotonic() - last_tick) >= TICK:
                last_tick += passed
                self.meter.tick(min(passed, 10 * TICK))  # a suspended laptop is not the student's wait
        return bytes(received)

    def close(self) -> int | None:
        """End the process, remove its files and return its exit code."""
        if not self._open:
            return None
        self._open = False
        status: int = self._sandbox.command("reap")
        os.close(self._requests)
        os.close(self._replies)
        spare = shutil.disk_usage(self.scratch).free
        try:
            shutil.rmtree(self.scratch)
        except (OSError, RecursionError):
            subprocess.run(["rm", "-rf", self.scratch], check=True)  # handles any depth
        if spare < _SPARE_DISK:
            raise disk_full()  # the student's code may have failed for that reason alone
        return status
