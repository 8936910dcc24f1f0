"""The same jobs on a Dask cluster. Each Dask thread drives an ordinary, confined worker process."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from typing import Any

from ..course.assignment import Assignment
from ..course.results import Job, Result
from ..engine.version import source_digest
from ..errors import Refusal
from .nursery import Nursery
from .pool import Pool, Worker

_WAIT_SECONDS = 30  # for the scheduler, and for its first worker
_thread, _nursery = threading.local(), Nursery()


def grade_remotely(engine: str, assignment: Assignment, job: Job) -> Result:
    if engine != source_digest():
        raise Refusal("A Dask worker has another version of spingrade. Install the same one everywhere.")
    if not hasattr(_thread, "worker"):
        _thread.worker = Worker(_nursery, [], "confined")
    result: Result = _thread.worker.do(assignment, job)
    return result


def _hold(assignment: Assignment) -> Assignment:
    return assignment


async def _knock(address: str) -> None:
    """Try the address first: a Client that fails to connect hangs for a minute as Python exits."""
    from distributed import Security
    from distributed.comm.core import connect

    connection = await connect(address, _WAIT_SECONDS, **Security().get_connection_args("client"))
    await connection.close()


class ClusterPool(Pool):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise Refusal("--scheduler needs Dask: install spingrade with its [cluster] extra.") from None
        for name in ("distributed", "distributed.client", "tornado.application"):
            logging.getLogger(name).setLevel(logging.CRITICAL)  # we report a lost connection ourselves
        try:
            asyncio.run(_knock(address))
            self._client: Any = Client(address, timeout=_WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise Refusal(f"Cannot use the Dask scheduler at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            self.close()
            raise Refusal(f"The Dask scheduler at {address} has no workers.") from None
        self.workers = sum(self._client.nthreads().values())
        self.size = 4 * self.workers  # deep enough to hide the round trips
        self._executor = self._client.get_executor(pure=False)
        self._held: dict[str, Any] = {}

    def submit(self, assignment: Assignment, job: Job) -> Future[Result]:
        if assignment.fingerprint not in self._held:
            # A task, not scattered data: Dask can make it again if the worker that held it dies.
            self._held[assignment.fingerprint] = self._client.submit(_hold, assignment, pure=False)
        future: Future[Result]
        future = self._executor.submit(
            grade_remotely, source_digest(), self._held[assignment.fingerprint], job
        )
        return future

    def check_alive(self) -> None:
        if self._client.status != "running":
            raise Refusal(
                "The Dask scheduler went away. Finished results are saved,"
                " and the next try picks up from them."
            )

    def result(self, future: Future[Result]) -> Result:
        try:
            return super().result(future)
        except Refusal as refusal:
            raise Refusal(f"A Dask worker refused the job. {refusal}") from None
        except Exception as error:
            return Result("grader_error", fault=f"the cluster lost this job: {type(error).__name__}: {error}")

    def close(self) -> None:
        self._client.close()
