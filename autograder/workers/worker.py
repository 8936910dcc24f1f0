"""A worker process: holds pytest and a sandbox, and answers jobs from a pipe.

Jobs and results are pickled. Both ends are ours; student code never reaches these pipes.
"""

import contextlib
import errno
import os
import pickle
import queue
import shutil
import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from ..engine.checks.collected import CHECK_SECONDS
from ..engine.checks.runner import Checks
from ..engine.confine.launcher import Lost, Sandbox
from ..engine.confine.machine import disk_full
from ..engine.confine.origin import Origin
from ..engine.confine.selftest import prove_confinement
from ..engine.grader import Grader
from ..errors import GraderFault, Refusal


def work(pipes: Sequence[int], origin: Origin | None) -> NoReturn:
    for pipe in pipes:
        os.set_inheritable(pipe, False)
    incoming, outgoing = open(pipes[0], "rb"), open(pipes[1], "wb")  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        folder, secrets, isolation = pickle.load(incoming)
    except (EOFError, pickle.UnpicklingError):  # the coordinator was killed as it started us
        os._exit(0)

    def send(value: object) -> None:
        pickle.dump(value, outgoing)
        outgoing.flush()

    sandbox = None
    try:
        if isolation != "describe":
            sandbox = Sandbox(
                origin or Origin(), folder / "sandbox", secrets, confined=isolation == "confined"
            )
        _serve(folder, sandbox, _requests(incoming), send)
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except BaseException as error:
        with contextlib.suppress(BrokenPipeError):
            send(_last_words(error))
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if sandbox:
            sandbox.close()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _last_words(error: BaseException) -> Refusal | str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_full()
    if isinstance(error, Refusal):
        return error
    return str(error) if isinstance(error, GraderFault | Lost) else traceback.format_exc()


def _serve(folder: Path, sandbox: Sandbox | None, requests: Iterator[Any], send: Any) -> None:
    unproved = sandbox if sandbox and sandbox.confined else None

    def answer(assignment: Any, jobs: Iterator[Any], checks: Checks) -> None:
        nonlocal unproved
        grader = Grader(assignment, checks, sandbox)
        if unproved:  # only now, since the sandbox was warming up while pytest collected
            prove_confinement(unproved)
            unproved = None
        for _, job in jobs:
            signal.setitimer(signal.ITIMER_PROF, CHECK_SECONDS)  # its signal ends this process
            send(grader.do(job))

    signal.setitimer(signal.ITIMER_PROF, CHECK_SECONDS)
    for assignment, jobs in groupby(requests, key=lambda request: request[0]):
        Checks.open(assignment, folder, partial(answer, assignment, jobs))


def _requests(incoming: BinaryIO) -> Iterator[Any]:
    """(assignment, job) pairs. When the pipe closes, even in mid-job, the main thread is interrupted."""
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(incoming))
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    threading.Thread(target=listen, daemon=True).start()
    assignment = None
    while True:
        changed, job = inbox.get()
        assignment = changed or assignment
        yield assignment, job
