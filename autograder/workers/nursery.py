"""A process that loads pytest and the engine once, and forks every worker of a pool.

It needs to know nothing of the course, so a command can start it before its own imports.
"""

import contextlib
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence

from ..engine.confine.origin import Origin, python_running


class Nursery:
    """Forks workers on request, from any thread. It starts when first needed, and again if it dies."""

    def __init__(self, runs_notebooks: bool = True, niceness: int = 0) -> None:
        self._arguments, self._turn = [str(runs_notebooks), str(niceness)], threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._children: set[int] = set()

    def start(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self.close()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "0"}
        environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*python_running(__name__), *self._arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,  # what a check prints goes nowhere
                env=environment,
                start_new_session=True,  # Ctrl-C reaches the coordinator alone, which then dismisses it
            )

    def fork(self, pipes: Sequence[int]) -> int | None:
        """The pid of a worker that reads jobs from one pipe and writes results to the other."""
        with self._turn:
            self.start()
            if pid := self._ask(0, pipes):
                self._children.add(pid)
            return pid

    def reap(self, pid: int | None) -> int | None:
        """End a worker, and return its exit code unless that was lost."""
        with self._turn:
            if pid is None or pid not in self._children:
                return None
            self._children.remove(pid)
            return self._ask(pid)

    def _ask(self, pid: int, pipes: Sequence[int] = ()) -> int | None:
        with contextlib.suppress(ConnectionError, ValueError):
            socket.send_fds(self._control, [b"%d" % pid], pipes)
            return int(self._control.recv(32))
        return None

    def close(self) -> None:
        if self._process:
            self._control.close()
            self._process.kill()
            self._process.wait()
        self._process = None
        self._children.clear()


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    runs_notebooks, niceness = sys.argv[1] == "True", int(sys.argv[2])
    os.nice(niceness)
    origin = _new_origin() if runs_notebooks else None
    from .worker import work  # pytest loads here while IPython does there

    gc.freeze()  # the collector need not walk the libraries again and again
    gc.set_threshold(20_000)
    gc.enable()
    with contextlib.suppress(ConnectionError):
        while (received := socket.recv_fds(control, 32, 2))[0]:
            if pid := int(received[0]):
                os.kill(pid, signal.SIGKILL)
                control.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
                continue
            if origin and origin.process.poll() is not None:
                origin = _new_origin()
            if not (pid := os.fork()):
                control.close()
                work(received[1], origin)
            for pipe in received[1]:
                os.close(pipe)
            control.sendall(b"%d" % pid)
    os._exit(0)


def _new_origin() -> Origin | None:
    with contextlib.suppress(OSError):  # the worker will try too, and say what is wrong
        return Origin()
    return None
