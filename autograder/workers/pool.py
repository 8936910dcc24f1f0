"""Spreads jobs over worker processes, one for each core."""

import contextlib
import os
import pickle
import selectors
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import BinaryIO, Literal, Self, TypeVar

import psutil

from ..course.assignment import Assignment
from ..course.folder import Course
from ..course.results import Job, Result
from ..course.rubric import Item
from ..engine.forking import cause_of_death
from ..errors import Refusal
from .nursery import Nursery

Isolation = Literal["confined", "unconfined", "describe"]  # the last runs no notebook at all
Tag = TypeVar("Tag")


class Worker:
    """One worker process, started when first needed and again after it dies."""

    def __init__(self, nursery: Nursery, secrets: Sequence[Path], isolation: Isolation) -> None:
        self._nursery, self._secrets, self._isolation = nursery, secrets, isolation
        self._pipes: tuple[BinaryIO, BinaryIO] | None = None  # for jobs, and for results
        self._holds: tuple[str, str] | None = None
        self._dismissed = False

    def holds(self, assignment: Assignment) -> bool:
        return self._holds == (assignment.fingerprint, assignment.language)

    def do(self, assignment: Assignment, job: Job) -> Result:
        jobs, results = self._pipes or self._start()
        _send((None if self.holds(assignment) else assignment, job), jobs)
        self._holds = assignment.fingerprint, assignment.language
        try:
            reply = pickle.load(results)
        except (EOFError, pickle.UnpicklingError):
            reply = None
        if isinstance(reply, Result):
            return reply
        status = self.close()
        if isinstance(reply, Refusal):
            raise reply
        return Result("grader_error", fault=reply or cause_of_death(status))

    def _start(self) -> tuple[BinaryIO, BinaryIO]:
        self._folder = Path(tempfile.mkdtemp(prefix="spingrade-")).resolve()
        (their_jobs, jobs), (results, their_results) = os.pipe(), os.pipe()
        self._pid = self._nursery.fork([their_jobs, their_results])
        os.close(their_jobs)
        os.close(their_results)
        self._pipes = pipes = open(jobs, "wb"), open(results, "rb")  # noqa: SIM115
        _send((self._folder, self._secrets, self._isolation), pipes[0])
        if self._dismissed:
            self.dismiss()
        return pipes

    def dismiss(self) -> None:
        """Tell it to drop its job, clean up and exit. Safe from any thread."""
        self._dismissed = True
        self._hang_up()

    def _hang_up(self) -> None:
        if pipes := self._pipes:
            with contextlib.suppress(BrokenPipeError):
                pipes[0].close()

    def close(self) -> int | None:
        """Give it ten seconds to clean up, and return its exit code."""
        self._hang_up()
        pipes, self._pipes, self._holds = self._pipes, None, None
        if not pipes:
            return None
        with pipes[1] as results, selectors.DefaultSelector() as selector:
            selector.register(results, selectors.EVENT_READ)
            while selector.select(10) and os.read(results.fileno(), 1 << 16):
                pass
        status = self._nursery.reap(self._pid)
        shutil.rmtree(self._folder, ignore_errors=True)
        return status


def _send(value: object, pipe: BinaryIO) -> None:
    with contextlib.suppress(BrokenPipeError, ValueError):  # its last words, if any, wait in the other pipe
        pickle.dump(value, pipe)
        pipe.flush()


class Pool:
    """Subclasses say where a job runs; this keeps them busy without reading a whole class into memory."""

    size: int  # how many jobs to have under way
    workers: int  # how many of them run at once
    _announce: Callable[[str], object] | None = None

    def announcing(self, announce: Callable[[str], object]) -> Self:
        """Have `announce` called with the sentence in which each result names its sandbox."""
        self._announce = announce
        return self

    def _announced(self, result: Result) -> Result:
        if result.sandbox and self._announce:
            self._announce(result.sandbox)
        return result

    def submit(self, assignment: Assignment, job: Job) -> Future[Result]:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def check_alive(self) -> None:
        """Raise Refusal if the running jobs can never finish."""

    def result(self, future: Future[Result]) -> Result:
        return self._announced(future.result())

    def run(self, assignment: Assignment, jobs: Iterable[tuple[Tag, Job]]) -> Iterator[tuple[Tag, Result]]:
        """Results as they finish, each with the tag of its job."""
        running: dict[Future[Result], Tag] = {}

        def until(remaining: int) -> Iterator[tuple[Tag, Result]]:
            while len(running) > remaining:
                finished = wait(running, 1, FIRST_COMPLETED).done
                self.check_alive()
                for future in finished:
                    yield running.pop(future), self.result(future)

        for tag, job in jobs:
            running[self.submit(assignment, job)] = tag
            yield from until(2 * self.size)
        yield from until(0)

    def one(self, assignment: Assignment, job: Job) -> Result:
        return self.result(self.submit(assignment, job))

    def rubric(self, assignment: Assignment) -> tuple[Item, ...]:
        result = self.one(assignment, Job())
        if not result.rubric:
            raise Refusal(f"{assignment.name}: {result.fault}")
        return result.rubric

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class LocalPool(Pool):
    """Runs jobs in worker processes on this machine."""

    def __init__(
        self,
        course: Course,
        isolation: Isolation,
        size: int | None = None,
        serving: bool = False,
        nursery: Nursery | None = None,
    ) -> None:
        """For `serving` there is a worker more, and all of them give way to the site itself."""
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        most = max(course.settings.limits_for(name).memory_mb for name in ["", *course.settings.assignments])
        affordable = psutil.virtual_memory().total // (most * 2**20)
        self.size = self.workers = (size or max(1, min(cores, affordable))) + serving
        self._threads = ThreadPoolExecutor(self.size)
        self._nursery = nursery or Nursery(isolation != "describe", 5 if serving else 0)
        secrets = [course.root, course.exchange]
        self._workers = [Worker(self._nursery, secrets, isolation) for _ in range(self.size)]
        self._idle, self._choosing = self._workers[:], threading.Lock()

    def submit(self, assignment: Assignment, job: Job) -> Future[Result]:
        return self._threads.submit(self._do, assignment, job)

    def _do(self, assignment: Assignment, job: Job) -> Result:
        with self._choosing:  # the last to be used, of those that have these checks loaded if any has
            worker = max(reversed(self._idle), key=lambda worker: worker.holds(assignment))
            self._idle.remove(worker)
        try:
            return worker.do(assignment, job)
        finally:
            with self._choosing:
                self._idle.append(worker)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.dismiss()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()
        self._nursery.close()
