"""The grader's handle on one student's process: ask, and close."""

import math
import os
import select
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import GaveWay, GraderFault
from ...storage import Files
from .. import wire
from .line import WarmLine
from .machine import disk_full
from .meter import TICK, Meter, Stopped

_SPARE_DISK = 16_000_000
_STUCK, _OVERTIME = 0.3, 3.0  # seconds without a reply; and past the deadline
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_GRACE = 1.0  # seconds in which interrupted code may clean up


class Process:
    def __init__(
        self,
        line: WarmLine,
        fork: Sequence[object],
        rules: Sequence[int],
        scratch: Path,
        given: Files,
        wait_seconds: float,
    ) -> None:
        """Send `fork` down the `line`, so that its warm interpreter starts this process under `rules`."""
        self._line, self._wait_seconds, self._confined = line, wait_seconds, bool(rules)
        self.scratch = scratch
        (requests, self._requests), (self._replies, replies) = os.pipe(), os.pipe()
        self._last_words, last_words = os.pipe()
        theirs = [requests, replies, last_words]
        self._pid = line.ask(fork, [*theirs, *rules])
        for descriptor in theirs:
            os.close(descriptor)
        os.set_blocking(self._requests, False)
        self.meter = Meter(self._pid, scratch, given)
        self._asked, self._open, self._received = 0, True, bytearray()
        self._ticked = self._interrupted = 0.0
        self.deadline = math.inf
        self.interrupts = False  # at a time limit, try Ctrl-C first, as Jupyter does
        self.overran: Stopped | None = None  # why it was interrupted during this request
        try:
            self.ask([], 60)  # it speaks first, once it is confined
        except Stopped:
            raise GraderFault("a sandboxed process ended before any student code ran") from None

    def ask(self, request: list[object], cpu_seconds: float | None) -> list[Any]:
        """Send the request, unless it is empty, and return the next reply, which is untrusted.

        With None for the seconds, the last request's clocks run on. After Stopped, the process is closed.
        """
        self._asked += 1
        line = wire.pack([self._asked, request]) if request else b""
        try:
            if cpu_seconds is not None:
                self.meter.begin(cpu_seconds, self._wait_seconds)
                self._ticked, self.overran = time.monotonic(), None
            match wire.unpack(self._exchange(line, resumed=cpu_seconds is None)):
                case [int(number), *reply] if number == self._asked:
                    if request and request[0] != "run":  # otherwise it may be in a later statement by now
                        self.meter.inspect()
                    return reply
            raise wire.Garbled
        except wire.Garbled:
            self.close()
            raise Stopped("garbled") from None
        except Stopped as stopped:
            stopped.stack = self._stack()
            # Confined code cannot send signals, so one of these came from the system or from a person.
            if -(self.close() or 0) in _FROM_OUTSIDE and stopped.kind == "crashed" and self._confined:
                raise GraderFault("the student's process was killed from outside; grade again") from None
            raise

    def _exchange(self, line: bytes, resumed: bool) -> bytes:
        unsent, received = memoryview(line), self._received
        poll = select.poll()
        poll.register(self._replies, select.POLLIN)
        if unsent and (unsent := self._write(unsent)):
            poll.register(self._requests, select.POLLOUT)
        end = received.find(b"\n") + 1
        # A notebook that keeps answering is no endless loop, and may finish a little late.
        give_way = min(max(self.deadline, time.monotonic() + _STUCK), self.deadline + _OVERTIME)
        while not end:
            if time.monotonic() > give_way:
                raise GaveWay
            if (searched := len(received)) > wire.MAX_BYTES:
                raise wire.Garbled
            for descriptor, _ in poll.poll(max(0, self._ticked + TICK - time.monotonic()) * 1000):
                if not (self._read() if descriptor == self._replies else (unsent := self._write(unsent))):
                    poll.unregister(descriptor)  # sent, or closed: a tick will find it dead, or at a limit
            replied = received.find(b"\n", searched) >= 0
            if (passed := time.monotonic() - self._ticked) >= TICK and (resumed or not replied):
                self._ticked += passed
                self._tick(min(passed, 10 * TICK), replied, resumed)  # a suspended laptop is not their wait
            end = received.find(b"\n", searched) + 1
        reply = bytes(received[:end])
        del received[:end]
        return reply

    def _write(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._requests, unsent) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            return unsent[:0]

    def _read(self) -> bytes:
        self._received += (chunk := os.read(self._replies, 1 << 16))
        return chunk

    def _tick(self, seconds: float, replied: bool, resumed: bool) -> None:
        try:
            self.meter.tick(seconds, replied)
        except Stopped as stopped:
            # If the reply has come meanwhile, what the meter saw may be the next statement's doing.
            poll = select.poll()
            poll.register(self._replies, select.POLLIN)
            if not resumed and poll.poll(0) and b"\n" in self._read():
                return
            if self.overran or not (self.interrupts and stopped.kind in ("out_of_time", "waited")):
                raise self.overran or stopped from None
            self.overran = stopped
            self.meter.begin(_GRACE, _GRACE)
        if self.overran and time.monotonic() - self._interrupted > _GRACE / 4:
            self._interrupted = time.monotonic()
            os.kill(self._pid, signal.SIGINT)

    def _stack(self) -> str:
        """Where the process was when it crashed, or is now. Asking ends it."""
        os.kill(self._pid, signal.SIGTERM)
        poll, said, deadline = select.poll(), b"", time.monotonic() + 1
        poll.register(self._last_words, select.POLLIN)
        while len(said) < 1 << 20 and poll.poll(max(0, deadline - time.monotonic()) * 1000):
            if not (chunk := os.read(self._last_words, 1 << 16)):
                break
            said += chunk
        return said.decode(errors="replace")

    def close(self) -> int | None:
        """End the process, remove its files and return its exit code."""
        if not self._open:
            return None
        self._open = False
        status: int = self._line.ask("end")
        self._line.close()
        for descriptor in (self._requests, self._replies, self._last_words):
            os.close(descriptor)
        spare = shutil.disk_usage(self.scratch).free
        try:
            shutil.rmtree(self.scratch)
        except (OSError, RecursionError):
            subprocess.run(["rm", "-rf", self.scratch], check=True)  # handles any depth
        if spare < _SPARE_DISK:
            raise disk_full()  # the student's code may have failed for that reason alone
        return status
