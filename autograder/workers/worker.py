"""A worker process: owns a sandbox, and answers jobs from a pipe.

The worker itself never loads a check. A fork of it does, for one assignment, and ends when a job for another
assignment arrives. Jobs and results are pickled: both ends are ours, and student code reaches neither.
"""

import contextlib
import errno
import os
import pickle
import shutil
import signal
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, NoReturn

from ..course.assignment import Assignment
from ..course.results import Job, Result
from ..engine.checks.runner import CannotFork, Catalogue, CheckRunner
from ..engine.confine.choice import open_sandbox
from ..engine.confine.launcher import Sandbox
from ..engine.confine.line import Lost
from ..engine.confine.machine import disk_full
from ..engine.confine.origin import Origin
from ..engine.forking import ForkFailed, in_a_fork, restart_watchdog
from ..engine.grader import Grader
from ..errors import GraderFault, Refusal


class Order(NamedTuple):
    """The first job of a fork that serves one assignment."""

    assignment: Assignment
    job: Job
    catalogue: Catalogue | None = None  # given if that fork must not load the checks itself


def work(pipes: Sequence[int], origin: Origin | None) -> NoReturn:
    """Serve until the pipe of jobs closes, even in the middle of a job."""
    for pipe in pipes:
        os.set_inheritable(pipe, False)
    jobs, results = open(pipes[0], "rb"), open(pipes[1], "wb")  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not (settings := _receive(jobs)):  # the coordinator was killed as it started us
        os._exit(0)
    folder, secrets, isolation = settings
    sandbox, described = None, ""

    def reply(result: Result) -> None:
        _send(replace(result, sandbox=described), results)

    try:
        if isolation != "describe":
            sandbox, described = open_sandbox(origin or Origin(), folder, secrets, isolation == "confined")
        order = Order(*received) if (received := _receive(jobs)) else None
        while order:
            order = in_a_fork(partial(_serve, order, folder, sandbox, jobs, reply), lifeline=pipes[0])
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except BaseException as error:
        with contextlib.suppress(BrokenPipeError):
            _send(_last_words(error), results)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if sandbox:
            sandbox.close()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _serve(
    first: Order, folder: Path, sandbox: Sandbox | None, jobs: BinaryIO, reply: Callable[[Result], None]
) -> Order | None:
    """Answer the jobs of one assignment. Return the first job of the next, or None if the pipe has closed."""

    def answer(runner: CheckRunner) -> Order | None:
        grader, job = Grader(first.assignment, runner, sandbox), first.job
        while True:
            restart_watchdog()
            try:
                reply(grader.do(job))
            except CannotFork as stuck:
                return Order(first.assignment, job, stuck.catalogue)
            if not (received := _receive(jobs)):
                return None
            assignment, job = received
            if assignment:  # it is sent only when it differs from the last
                return Order(assignment, job)

    return CheckRunner.open(first.assignment, folder / "checks", answer, first.catalogue)


def _receive(pipe: BinaryIO) -> Any:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        return pickle.load(pipe)
    return None


def _send(value: object, pipe: BinaryIO) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _last_words(error: BaseException) -> Refusal | str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_full()
    if isinstance(error, Refusal):
        return error
    return str(error) if isinstance(error, GraderFault | Lost | ForkFailed) else traceback.format_exc()
