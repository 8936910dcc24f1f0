"""Holds a student's code to its limits, by looking from outside many times a second."""

import time
from functools import cached_property

import psutil

from ...errors import GraderFault
from .usage import Usage

TICK = 0.02  # seconds between looks


class Stopped(Exception):
    """The process died or must be ended. `kind` is the key of the message that says why."""

    def __init__(self, kind: str, **details: str | float) -> None:
        self.kind, self.details = kind, details
        self.stack = ""  # where the process was, if it could say
        self.incidents: list[tuple[str, str]] = []  # such as a crash, with its last words


class Meter:
    """Counts the time of each request to one student's process, and raises Stopped at any limit."""

    def __init__(self, pid: int, usage: Usage) -> None:
        self._pid, self.usage = pid, usage
        self._inspected = time.monotonic()

    @cached_property
    def _process(self) -> psutil.Process:
        """Most processes end before their first tick."""
        return psutil.Process(self._pid)

    def begin(self, cpu_limit: float, wait_limit: float) -> None:
        """Start the clocks for one request."""
        self._cpu_limit, self._wait_limit, self._began = cpu_limit, wait_limit, time.monotonic()
        self._cpu_at_start = self._cpu = self._waited = self._elapsed = 0.0

    @property
    def used(self) -> float:
        """The CPU and waiting time of the request, to within a tick."""
        return self._cpu - self._cpu_at_start + self._waited + min(time.monotonic() - self._began, TICK)

    def cpu_so_far(self) -> float:
        return self.usage.cpu()

    def tick(self, seconds: float, replied: bool = False) -> None:
        """Account for `seconds`, and raise Stopped past a limit. If it has `replied`, it is waiting for us.

        Time in the queue for a processor counts as neither CPU nor waiting, so load changes no grade.
        """
        if self._process.status() == psutil.STATUS_ZOMBIE:
            raise Stopped("crashed")
        before, self._cpu = self._cpu, self.usage.cpu() - self.usage.start_up_cpu()
        if not self._elapsed:  # most requests end before their first tick, so the CPU clock starts here
            before = self._cpu_at_start = self._cpu
        self._elapsed += seconds
        if not replied and not self.usage.is_busy():
            self._waited += max(0.0, seconds - max(0.0, self._cpu - before))
        if self._cpu - self._cpu_at_start > self._cpu_limit:
            raise Stopped("out_of_time", limit=self._cpu_limit)
        if self._waited > self._wait_limit:
            raise Stopped("waited", limit=self._wait_limit)
        if self._elapsed > 100 * self._cpu_limit + self._wait_limit + 60:
            raise GraderFault("this machine was too busy to run the submission; grade again")
        self.inspect()

    def inspect(self) -> None:
        """Check the limits other than time, once a tick at most."""
        if time.monotonic() - self._inspected >= TICK:
            self._inspected = time.monotonic()
            if excess := self.usage.excess():
                raise Stopped(excess)
