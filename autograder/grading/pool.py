"""Spreads jobs over worker processes, one for each core."""

import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Literal, Self, TypeVar

import psutil

from ..course.assignment import Assignment
from ..course.folder import Course
from ..course.results import Job, Result
from ..course.rubric import Item
from ..errors import Refusal

Isolation = Literal["confined", "unconfined", "describe"]  # the last runs no notebook at all
Tag = TypeVar("Tag")


class Worker:
    """One worker process, started when first needed and again after it dies."""

    def __init__(self, secrets: Sequence[Path], isolation: Isolation, niceness: int = 0) -> None:
        self._secrets, self._isolation, self._niceness = secrets, isolation, niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._holds: tuple[str, str] | None = None
        self._dismissed = False

    def holds(self, assignment: Assignment) -> bool:
        return self._holds == (assignment.fingerprint, assignment.language)

    def do(self, assignment: Assignment, job: Job) -> Result:
        process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            pickle.dump((None if self.holds(assignment) else assignment, job), process.stdin)
            process.stdin.flush()
        except (BrokenPipeError, ValueError):
            pass  # its last words, if any, are waiting in the other pipe
        self._holds = assignment.fingerprint, assignment.language
        try:
            reply = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            too_slow = process.wait() == -signal.SIGPROF
            reply = (
                "the checks, or reading the notebook, took too long"
                if too_slow
                else f"a worker died ({process.returncode})"
            )
        if isinstance(reply, Result):
            return reply
        self.close()
        if isinstance(reply, Refusal):
            raise reply
        return Result("grader_error", fault=reply)

    def _start(self) -> subprocess.Popen[bytes]:
        self._folder = Path(tempfile.mkdtemp(prefix="spingrade-")).resolve()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "autograder.grading.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C reaches the coordinator alone, which then dismisses it
        )
        assert process.stdin
        os.setpriority(os.PRIO_PROCESS, process.pid, os.getpriority(os.PRIO_PROCESS, 0) + self._niceness)
        pickle.dump((self._folder, self._secrets, self._isolation), process.stdin)
        process.stdin.flush()
        if self._dismissed:
            self.dismiss()
        return process

    def dismiss(self) -> None:
        """Tell it to drop its job, clean up and exit. Safe from any thread."""
        self._dismissed = True
        self._hang_up()

    def _hang_up(self) -> None:
        if (process := self._process) and process.stdin:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()

    def close(self) -> None:
        self._hang_up()
        if (process := self._process) and process.stdout:
            process.stdout.close()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            shutil.rmtree(self._folder, ignore_errors=True)
        self._process = self._holds = None


class Pool:
    """Subclasses say where a job runs; this keeps them busy without reading a whole class into memory."""

    size: int  # how many jobs to have under way
    workers: int  # how many of them run at once

    def submit(self, assignment: Assignment, job: Job) -> Future[Result]:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def check_alive(self) -> None:
        """Raise Refusal if the running jobs can never finish."""

    def result(self, future: Future[Result]) -> Result:
        return future.result()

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
    def __init__(
        self, course: Course, isolation: Isolation, size: int | None = None, serving: bool = False
    ) -> None:
        """For `serving` there is a worker more, and all of them give way to the site itself."""
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        most = max(course.settings.limits_for(name).memory_mb for name in ["", *course.settings.assignments])
        affordable = psutil.virtual_memory().total // (most * 2**20)
        self.size = self.workers = (size or max(1, min(cores, affordable))) + serving
        self._threads = ThreadPoolExecutor(self.size)
        self._workers = [
            Worker([course.root, course.exchange], isolation, 5 if serving else 0) for _ in range(self.size)
        ]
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
