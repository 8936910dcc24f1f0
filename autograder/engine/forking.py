"""Does a piece of work in a forked copy of this process, so that only its result outlives it."""

import contextlib
import importlib
import os
import select
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

import psutil

from ..errors import GaveWay, GraderFault, Refusal
from ..notebook.cells import Unreadable

CPU_SECONDS = 120  # for one step of the grader's own work, such as a hidden check
_EXPECTED_ERRORS = (GaveWay, GraderFault, Refusal, Unreadable, OSError)
_Value = TypeVar("_Value")


class ForkFailed(Exception):
    """A fork died or met a bug. It may have left files behind, so its worker must make way for another."""


def restart_watchdog() -> None:
    """Have the system end this process once it has used CPU_SECONDS more."""
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)


def in_a_fork(work: Callable[[], _Value], lifeline: int | None = None) -> _Value:
    """Return what `work` returns in a fork, or raise what it raises. Any process that it started is ended.

    `lifeline` is the reading end of a pipe. If the other end closes, the work ends in KeyboardInterrupt.
    """
    reader, writer = Pipe(duplex=False)
    if not (pid := os.fork()):
        reader.close()
        _do_and_exit(work, writer)
    writer.close()
    with contextlib.suppress(OSError):  # the fork does this too, since either may run first
        os.setpgid(pid, pid)
    reply = None
    try:
        with contextlib.suppress(EOFError):
            reply = _await_reply(pid, reader, lifeline)
    except KeyboardInterrupt:
        _signal_group(pid, signal.SIGSTOP)
        for descendant in psutil.Process(pid).children(recursive=True):  # a fork's fork has its own group
            with contextlib.suppress(psutil.Error):
                descendant.kill()
        raise
    finally:
        reader.close()
        _signal_group(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if reply is None:
        raise ForkFailed(cause_of_death(status))
    value: _Value = reply[0]
    if error := reply[1]:
        raise error
    return value


def preload(modules: Iterable[str]) -> None:
    """Import here the libraries that one fork needed, so that later forks need not."""
    for name in modules:
        if name not in sys.modules:
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                importlib.import_module(name)


def cause_of_death(status: int | None) -> str:
    if status == -signal.SIGPROF:
        return "the checks, or reading the notebook, took too long"
    return f"a worker died ({status})"


def _do_and_exit(work: Callable[[], object], writer: Connection) -> NoReturn:
    try:
        os.setpgid(0, 0)
        restart_watchdog()
        writer.send((work(), None))
    except (*_EXPECTED_ERRORS, ForkFailed) as error:
        writer.send((None, error))
    except BaseException:
        writer.send((None, ForkFailed(traceback.format_exc())))
    finally:
        os._exit(0)


def _await_reply(pid: int, reader: Connection, lifeline: int | None) -> Any:
    """Wait for the fork's reply. None if it died, which a process that it started could hide."""
    poll = select.poll()
    poll.register(reader, select.POLLIN)
    if lifeline is not None:
        poll.register(lifeline, select.POLLHUP)
    while not (ready := dict(poll.poll(1000))):
        if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE and not reader.poll():
            return None
    if reader.fileno() not in ready:
        raise KeyboardInterrupt
    return reader.recv()


def _signal_group(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
