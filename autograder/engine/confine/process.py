"""The grader's handle on one student's process: ask, and close."""

import contextlib
import math
import os
import pickle
import select
import signal
import tempfile
import time
from typing import Any

from ...errors import GaveWay, GraderFault
from .. import wire
from ..kernel import last_words
from .confinement import Confinement, Furnishing
from .line import WarmLine
from .machine import cannot_start
from .meter import TICK, Meter, Stopped
from .usage import Quota

_STUCK, _OVERTIME = 0.3, 3.0  # seconds without a reply; and past the deadline
_GRACE = 1.0  # seconds in which interrupted code may clean up


class Process:
    def __init__(
        self,
        line: WarmLine,
        confinement: Confinement,
        quota: Quota,
        furnishing: Furnishing,
        wait_seconds: float,
    ) -> None:
        """Have the warm interpreter at the end of `line` start the process, and wait until it is confined."""
        self._line, self.confinement, self._wait_seconds = line, confinement, wait_seconds
        (requests, self._requests), (self._replies, replies) = os.pipe(), os.pipe()
        self._error_output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        os.fchmod(
            self._error_output.fileno(), 0o666
        )  # a shell opens /dev/stderr anew, and may be another user's
        self._pid = line.ask(tuple(quota), [requests, replies, self._error_output.fileno()])
        os.close(requests)
        os.close(replies)
        with contextlib.suppress(BrokenPipeError), open(self._requests, "wb", closefd=False) as pipe:
            pickle.dump(tuple(furnishing), pipe)  # the child has forgotten our modules' names
        os.set_blocking(self._requests, False)
        self.meter = Meter(self._pid, confinement.usage(self._pid, quota))
        self._asked, self._open, self._received = 0, True, bytearray()
        self._ticked = self._interrupted = 0.0
        self.deadline = math.inf
        self.interrupts = False  # at a time limit, try Ctrl-C first, as Jupyter does
        self.overran: Stopped | None = None  # why it was interrupted during this request
        try:
            self.ask([], 60)  # it speaks first
        except Stopped as stopped:
            raise cannot_start(dict(stopped.incidents).get("crash", stopped.kind)) from None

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
            stopped.stack = written = self._stack()
            status = self.close() or 0
            if stopped.kind != "crashed":  # a pool waits for ever for a worker that has crashed
                stopped.incidents = last_words.of_helpers(written)
            elif last_words.was_killed_from_outside(status, written):
                raise GraderFault("the student's process was killed from outside; grade again") from None
            elif words := last_words.of_a_death(status, written):
                stopped.incidents = [("crash", words)]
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
            os.killpg(self._pid, signal.SIGINT)

    def _stack(self) -> str:
        """The end of its error output, which says where it crashed, or is now. Asking ends the process."""
        os.kill(self._pid, signal.SIGTERM)
        poll = select.poll()
        poll.register(self._replies, select.POLLHUP)
        poll.poll(1000)
        return last_words.read(self._error_output.fileno())

    def close(self) -> int | None:
        """End the process and all that it has started, remove its files, and return its exit code."""
        if not self._open:
            return None
        self._open = False
        status: int = self._line.ask("end")
        self._line.close()
        os.close(self._requests)
        os.close(self._replies)
        self._error_output.close()
        self.confinement.clean_up()
        return status
