"""Watches, from outside, what a student's process uses."""

import contextlib
import os
import re
import sys
import time
from functools import cached_property
from pathlib import Path

import psutil

from ...errors import GraderFault
from ...storage import Files

TICK = 0.02  # seconds between looks
MAX_THREADS = 64
MAX_FILES = 2000
MAX_FILE_BYTES = 64_000_000
MAX_WRITTEN = 512_000_000
_BUSY = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class Stopped(Exception):
    """The process died or must be ended. `kind` is the key of the message that says why."""

    def __init__(self, kind: str, **details: str | float) -> None:
        self.kind, self.details = kind, details
        self.stack = ""  # where the process was, if it could say


class Meter:
    """Counts one process's time, threads and writes, and raises Stopped at a limit."""

    def __init__(self, pid: int, scratch: Path, given: Files) -> None:
        self._pid = pid
        self._scratch, self._given_bytes = scratch, sum(map(len, given.values()))
        self._max_files = MAX_FILES + sum(name.count("/") + 1 for name in given)
        self._inspected = self._weighed = time.monotonic()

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
        """The process's CPU time. Linux's own clock for it is finer than psutil's hundredths."""
        if sys.platform != "linux":
            return self._cpu_time()
        return time.clock_gettime(~self._pid << 3 | 2)

    def tick(self, seconds: float, replied: bool = False) -> None:
        """Account for `seconds`, and raise Stopped past a limit. If it has `replied`, it is waiting for us.

        Time in the queue for a processor counts as neither CPU nor waiting, so load changes no grade.
        """
        with self._process.oneshot():
            status = self._process.status()
            if status == psutil.STATUS_ZOMBIE:
                raise Stopped("crashed")
            before, self._cpu = self._cpu, self._cpu_time()
        if not self._elapsed:  # most requests end before their first tick, so the CPU clock starts here
            before = self._cpu_at_start = self._cpu
        self._elapsed += seconds
        if not replied and status not in _BUSY and not self._has_busy_thread():
            self._waited += max(0.0, seconds - (self._cpu - before))
        if self._cpu - self._cpu_at_start > self._cpu_limit:
            raise Stopped("out_of_time", limit=self._cpu_limit)
        if self._waited > self._wait_limit:
            raise Stopped("waited", limit=self._wait_limit)
        if self._elapsed > 100 * self._cpu_limit + self._wait_limit + 60:
            raise GraderFault("this machine was too busy to run the submission; grade again")
        self.inspect()

    def inspect(self) -> None:
        """Check threads and disk use, once a tick at most."""
        if time.monotonic() - self._inspected < TICK:
            return
        self._inspected = time.monotonic()
        if self._process.num_threads() > MAX_THREADS:
            raise Stopped("too_many_threads", limit=MAX_THREADS)
        if self._written() > MAX_WRITTEN or self._holds_too_much():
            raise Stopped("disk", limit=MAX_WRITTEN // 10**6, files=MAX_FILES)

    def _has_busy_thread(self) -> bool:
        """The process's own status is only that of its first thread, which may be waiting for the others."""
        with contextlib.suppress(psutil.Error):
            for thread in self._process.threads() if sys.platform == "linux" else []:
                with contextlib.suppress(psutil.Error):
                    if psutil.Process(thread.id).status() in _BUSY:
                        return True
        return False

    def _cpu_time(self) -> float:
        with contextlib.suppress(psutil.ZombieProcess):
            return float(sum(self._process.cpu_times()[:2]))
        raise Stopped("crashed")

    def _written(self) -> int:
        if not hasattr(self._process, "io_counters"):  # macOS, where there is no sandbox either
            return 0
        try:
            counters = self._process.io_counters()
        except psutil.Error:  # it is exiting; the next tick will see that
            return 0
        return int(counters.write_chars)

    def _holds_too_much(self) -> bool:
        """Whether the files are too many or too large. A mapped file can fill without a write."""
        waiting, found, size = [str(self._scratch)], 0, self._deleted_bytes()
        while waiting and found <= self._max_files:
            try:
                entries = list(os.scandir(waiting.pop()))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # nested too deeply to count
                return True
            waiting += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            found += len(entries)
            size += sum(map(_bytes_on_disk, entries))
        return found > self._max_files or size > MAX_WRITTEN + self._given_bytes

    def _deleted_bytes(self) -> int:
        """A bound on the deleted files that it keeps open or mapped. Looking takes a millisecond."""
        if sys.platform != "linux" or time.monotonic() - self._weighed < 5 * TICK:
            return 0
        self._weighed, proc = time.monotonic(), Path(f"/proc/{self._pid}")
        try:
            mapped = re.findall(
                rb"^\S+ ...s \S+ \S+ (\d+) .*\(deleted\)$", (proc / "maps").read_bytes(), re.M
            )
            sizes = dict.fromkeys(map(int, mapped), MAX_FILE_BYTES)
            for descriptor in (proc / "fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    if not (status := descriptor.stat()).st_nlink:
                        sizes[status.st_ino] = 512 * status.st_blocks
        except OSError:  # it is exiting; the next tick will see that
            return 0
        return sum(sizes.values())


def _bytes_on_disk(entry: os.DirEntry[str]) -> int:
    try:
        return 512 * entry.stat(follow_symlinks=False).st_blocks
    except OSError:
        return 0
