"""Reads what a student's processes wrote to standard error, where Python and libraries report a crash."""

import os
import re
import signal
import tempfile

from ..wire.protocol import OWN_EXIT, SENT_SIGNALS

_MOST_BYTES = 1 << 16
_PYTHONS_REPORT = "Fatal Python error: "
_PART_OF_A_STACK = re.compile(
    r"\s*(File \"|(Current thread|Thread) 0x|Stack \(|Extension modules|<no Python|\.\.\.)"
)
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class ErrorOutput:
    """A nameless file, which is standard error for one submission's processes. Its text is untrusted."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.descriptor = self._file.fileno()
        os.fchmod(self.descriptor, 0o666)  # a shell opens /dev/stderr anew, and may be another user's
        self._taken = 0

    def tail(self, start: int = 0) -> str:
        """The end of what was written, from `start` on."""
        start = max(start, os.fstat(self.descriptor).st_size - _MOST_BYTES)
        return os.pread(self.descriptor, _MOST_BYTES, start).decode(errors="replace")

    def take(self) -> str:
        """The end of what was written since the last call."""
        start, self._taken = self._taken, os.fstat(self.descriptor).st_size
        return self.tail(start)

    def close(self) -> None:
        self._file.close()


def was_killed_from_outside(status: int, written: str) -> bool:
    return -status in _FROM_OUTSIDE and SENT_SIGNALS not in written


def of_a_death(status: int, written: str) -> str:
    """How the student's process died, and what was said last. Empty if their own code asked it to exit."""
    if status >= 0 and OWN_EXIT in written:
        return ""
    cause = f"exit code {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"
    return ": ".join(filter(None, [cause, _last_lines(written.split(_PYTHONS_REPORT)[0])]))


def of_a_helper(written: str) -> str:
    """The same for a process that the student's has started. Empty if none has crashed."""
    before, report, cause = written.partition(_PYTHONS_REPORT)
    return ": ".join(filter(None, [cause.partition("\n")[0][:60], _last_lines(before)])) if report else ""


def _last_lines(written: str) -> str:
    lines = (line.strip() for line in written.splitlines() if not _PART_OF_A_STACK.match(line))
    return " / ".join([line for line in lines if line not in ("", SENT_SIGNALS, OWN_EXIT)][-3:])[-300:]
