"""Reads, from outside, what a student's code uses: of one process, or of a small machine's whole group."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import psutil

from ...storage import Files

MAX_TASKS = 256  # threads and processes together
MAX_FILES = 2000
MAX_FILE_BYTES = 64_000_000
MAX_WRITTEN = 512_000_000
_ONE_START_UP, _ALL_START_UPS = 3.0, 30.0  # seconds of CPU time
_FORKED_ONLY = 0x40  # the flag of a process that has loaded no program of its own
_SOCKET_BYTES = 256 * 1024  # what the kernel may buffer for one
_WEIGHING_SECONDS, _STARTING_SECONDS = 0.1, 0.25
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_BUSY = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class Quota(NamedTuple):
    """The limits of one run, with what it starts out with added in."""

    memory: int  # bytes
    disk: int  # bytes
    files: int

    @classmethod
    def of(cls, memory: int, given: Files) -> "Quota":
        whole_pages = sum(len(data) + 4096 for data in given.values())
        return cls(memory, MAX_WRITTEN + whole_pages, MAX_FILES + sum(name.count("/") + 1 for name in given))


class Usage(Protocol):
    def cpu(self) -> float:
        """The CPU time so far, in seconds."""

    def start_up_cpu(self) -> float:
        """The part of that time which is not charged, as it went on starting other Pythons."""

    def is_in_view(self) -> bool:
        """Whether the grader can read what it needs to. If not, no limit would ever seem to be passed."""

    def is_busy(self) -> bool:
        """Whether any thread is running, or would be if a processor were free."""

    def excess(self) -> str:
        """The limit that is passed, as the key of a message, or "" if none is."""


def _own_cpu(pid: int) -> float:
    """One process's CPU time. Linux's own clock for it is finer than psutil's hundredths."""
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform == "linux":
            return time.clock_gettime(~pid << 3 | 2)
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    return 0.0  # it has ended, which the meter will see


class ProcessGroup:
    """Every process of a submission's small machine, as its own /proc shows them.

    The kernel keeps the group within its limits on files and tasks, and each process within that on memory.
    What is left to count here is the sum of their time and of their memory.
    """

    _INIT, _STUDENT = "1", "2"

    def __init__(self, pid: int, quota: Quota) -> None:
        self._pid, self._quota, self._proc = pid, quota, f"/proc/{pid}/root/proc"
        self._cpu = self._uncounted = 0.0
        self._start_ups: dict[str, float] = {}  # by process

    def cpu(self) -> float:
        processes, ticks = self._list(""), 0
        for process in processes:
            own_and_reaped = self._stat(process)[11:15]
            ticks += sum(map(int, own_and_reaped[2 if process in (self._INIT, self._STUDENT) else 0 :]))
        total = self._uncounted + _own_cpu(self._pid) + ticks / _TICKS_A_SECOND
        # A child's time passes to the parent that reaps it. If none does, the total falls, and is made good.
        if total < self._cpu and processes == self._list(""):
            self._uncounted += self._cpu - total
        self._cpu = max(self._cpu, total)
        return self._cpu

    def start_up_cpu(self) -> float:
        """Each of joblib's workers imports the libraries anew, so that eight would use up a call's time."""
        for process in self._list("")[2:]:
            stat = self._stat(process)
            if (
                stat
                and not int(stat[6]) & _FORKED_ONLY
                and self._read(f"{process}/comm").startswith("python")
            ):
                self._start_ups[process] = min(sum(map(int, stat[11:13])) / _TICKS_A_SECOND, _ONE_START_UP)
        return min(sum(self._start_ups.values()), _ALL_START_UPS)

    def is_in_view(self) -> bool:
        return self._STUDENT in self._list("") and bool(
            self._sizes(self._STUDENT, "smaps_rollup", "Pss_Anon")
        )

    def is_busy(self) -> bool:
        threads = (f"{p}/task/{thread}" for p in self._list("") for thread in self._list(f"{p}/task"))
        return any(self._stat(thread)[:1] in (["R"], ["D"]) for thread in threads)

    def excess(self) -> str:
        # Forked workers share pages. The exact shares are slow to read, so only if the plain sum is too much.
        plain = self._memory({"status": "RssAnon|VmSwap|VmPTE"})
        exact = self._memory({"smaps_rollup": "Pss_Anon|SwapPss", "status": "VmPTE"})
        too_much = all(any(so_far > self._quota.memory for so_far in sums) for sums in (plain, exact))
        return "memory" if too_much else ""

    def _memory(self, fields: dict[str, str]) -> Iterator[int]:
        """The running total in bytes: of the sockets' buffers, then of these fields for each process."""
        sockets = re.findall(r"sockets: used (\d+)", self._read(f"{self._STUDENT}/net/sockstat"))
        yield (total := _SOCKET_BYTES * sum(map(int, sockets)))
        for process in self._list("")[1:]:
            if process == self._STUDENT or not self._is_new(process):
                total += sum(self._sizes(process, file, names) for file, names in fields.items())
                yield total

    def _is_new(self, process: str) -> bool:
        """Whether it has just started. Until it has loaded its program, it may show its parent's memory."""
        started = sum(map(int, self._stat(process)[19:20])) / _TICKS_A_SECOND
        return time.clock_gettime(time.CLOCK_BOOTTIME) - started < _STARTING_SECONDS

    def _sizes(self, process: str, file: str, names: str) -> int:
        for thread in self._list(f"{process}/task"):  # once a thread has ended, only the others show memory
            text = self._read(f"{process}/task/{thread}/{file}")
            if sizes := re.findall(rf"^(?:{names}):\s*(\d+) kB", text, re.M):
                return 1024 * sum(map(int, sizes))
        return 0

    def _list(self, folder: str) -> list[str]:
        """The numbers of the processes or threads in a folder of /proc, oldest first."""
        with contextlib.suppress(OSError):  # here and below: it has just ended
            return [name for name in os.listdir(f"{self._proc}/{folder}") if name.isdigit()]
        return []

    def _read(self, name: str) -> str:
        with contextlib.suppress(OSError), open(f"{self._proc}/{name}", "rb", 0) as file:
            return file.read().decode(errors="replace")
        return ""

    def _stat(self, task: str) -> list[str]:
        """The fields of a task's `stat`, from its state on. No fields for one that is being reaped."""
        fields = self._read(f"{task}/stat").rpartition(")")[2].split()
        return [] if fields[:1] == ["X"] else fields


class OneProcess:
    """A process that has the machine's own disk, so that its threads and files must be counted too."""

    def __init__(self, pid: int, scratch: Path, quota: Quota) -> None:
        self._pid, self._scratch, self._quota = pid, scratch, quota
        self._weighed = time.monotonic()

    @cached_property
    def _process(self) -> psutil.Process:
        """Most processes end before the meter's first look."""
        return psutil.Process(self._pid)

    def cpu(self) -> float:
        return _own_cpu(self._pid)

    def start_up_cpu(self) -> float:
        return 0.0

    def is_in_view(self) -> bool:
        return Path(f"/proc/{self._pid}/io").exists()

    def is_busy(self) -> bool:
        """A process's own status is only that of its first thread, which may be waiting for the others."""
        with contextlib.suppress(psutil.Error):
            if self._process.status() in _BUSY:
                return True
            for thread in self._process.threads() if sys.platform == "linux" else []:
                with contextlib.suppress(psutil.Error):
                    if psutil.Process(thread.id).status() in _BUSY:
                        return True
        return False

    def excess(self) -> str:
        with contextlib.suppress(psutil.Error):  # it is ending, which the meter will see
            if self._process.num_threads() > MAX_TASKS:
                return "too_many_threads"
            if sys.platform == "linux":
                memory = self._process.memory_info()
                if memory.rss - memory.shared > self._quota.memory:
                    return "memory"
                if self._process.io_counters().write_chars > self._quota.disk:
                    return "disk"
        return "disk" if self._holds_too_much() else ""

    def _holds_too_much(self) -> bool:
        """Whether the files are too many or too large. A mapped file can fill without a write."""
        waiting, found, size = [str(self._scratch)], 0, self._deleted_bytes()
        while waiting and found <= self._quota.files:
            try:
                entries = list(os.scandir(waiting.pop()))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # nested too deeply to count
                return True
            waiting += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            found += len(entries)
            size += sum(map(_bytes_on_disk, entries))
        return found > self._quota.files or size > self._quota.disk

    def _deleted_bytes(self) -> int:
        """A bound on the deleted files that it keeps open or mapped. Looking takes a millisecond."""
        if sys.platform != "linux" or time.monotonic() - self._weighed < _WEIGHING_SECONDS:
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
