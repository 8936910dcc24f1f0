"""Inside the student's process: tells the grader why it died, and hears from its helpers."""

import contextlib
import faulthandler
import functools
import os
import signal
import sys

from . import incidents, last_words, programs
from .last_words import FROM_A_FORK, OWN_EXIT, SENT_SIGNALS

_MAY_SIGNAL = ("os.kill", "os.killpg", "signal.pthread_kill", "subprocess.Popen", "os.system")


def report_to(error_output: int, can_signal: bool) -> None:
    """`error_output` is a copy of standard error that stays, wherever the notebook sends the original."""

    pid, heard = os.getpid(), 0
    of_helpers: dict[tuple[str, str], None] = {}

    def say(words: str, *unused: object) -> None:
        with contextlib.suppress(OSError):
            os.write(error_output, f"\n{words}\n".encode())

    @functools.wraps(real_exit := os._exit)
    def exit_at_once(status: int) -> None:
        caller = sys._getframe(1)  # it is ours if the answer is this very function
        if os.getpid() == pid and (
            incidents.is_students(caller) or caller.f_globals.get("__package__") == __package__
        ):
            say(OWN_EXIT)
        real_exit(status)

    def hear_helpers() -> None:
        """Take up what forks and programs have written since the last reply."""
        nonlocal heard
        with contextlib.suppress(OSError):
            if (size := os.fstat(error_output).st_size) > heard:
                written, heard = last_words.read(error_output, heard), size
                programs.notice_complaint(written)
                of_helpers.update(dict.fromkeys(last_words.of_helpers(written)))
        # No text shows which variables a helper was to fill, so its incidents bear on all that follows.
        for kind, what in of_helpers:
            incidents.note(kind, what)

    def become_a_fork() -> None:
        faulthandler.unregister(signal.SIGTERM)  # a pool ends its workers that way
        incidents.forward = lambda kind, what: say(f"{FROM_A_FORK}{kind} {what}")

    incidents.collect = hear_helpers
    vars(os)["_exit"] = exit_at_once
    if can_signal:
        incidents.listeners.update(dict.fromkeys(_MAY_SIGNAL, functools.partial(say, SENT_SIGNALS)))
    # On a crash, or when the grader ends it, Python says which line it was on, even from inside C code.
    faulthandler.enable(error_output)
    faulthandler.register(signal.SIGTERM, error_output, chain=True)
    os.register_at_fork(after_in_child=become_a_fork)
