"""Reads what a student's processes wrote to standard error, where Python and libraries report a crash.

The student's process reads this as it runs, and the grader once that process has ended. It is untrusted.
"""

import os
import re
import signal

# Lines that the student's process writes there, for the grader to find if the process dies
OWN_EXIT, SENT_SIGNALS = "(the notebook called os._exit)", "(the notebook may have sent a signal)"
FROM_A_FORK = "(incident in a fork) "

_MOST_BYTES = 1 << 16
_PYTHONS_REPORT = "Fatal Python error: "
_NOT_A_LIBRARYS = re.compile(
    r"\s*(File \"|(Current thread|Thread) 0x|Stack \(|Extension modules|<no Python|\.\.\.|$)|"
    + "|".join(map(re.escape, (OWN_EXIT, SENT_SIGNALS, FROM_A_FORK)))
)
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def read(descriptor: int, start: int = 0) -> str:
    """The end of the file that is standard error, from `start` on."""
    start = max(start, os.fstat(descriptor).st_size - _MOST_BYTES)
    return os.pread(descriptor, _MOST_BYTES, start).decode(errors="replace")


def was_killed_from_outside(status: int, written: str) -> bool:
    return -status in _FROM_OUTSIDE and SENT_SIGNALS not in written


def of_a_death(status: int, written: str) -> str:
    """How the student's process died, and what was said last. Empty if their own code asked it to exit."""
    if status >= 0 and OWN_EXIT in written:
        return ""
    cause = f"exit code {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"
    return ": ".join(filter(None, [cause, _last_lines(written.split(_PYTHONS_REPORT)[0])]))


def of_helpers(written: str) -> list[tuple[str, str]]:
    """The incidents in the processes that the student's has started, a crash among them."""
    incidents = re.findall(rf"^{re.escape(FROM_A_FORK)}(\w+) (.*)", written, re.M)[:20]
    before, report, cause = written.partition(_PYTHONS_REPORT)
    words = ": ".join(filter(None, [cause.partition("\n")[0][:60], _last_lines(before)]))
    return [*incidents, ("crash", words)] if report else incidents


def _last_lines(written: str) -> str:
    lines = [line.strip() for line in written.splitlines() if not _NOT_A_LIBRARYS.match(line)]
    return " / ".join(lines[-3:])[-300:]
