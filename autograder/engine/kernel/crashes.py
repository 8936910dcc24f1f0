"""Inside the student's process: leaves word on standard error, by which the grader can tell why it died."""

import contextlib
import faulthandler
import functools
import os
import signal
import sys

from ..wire.protocol import OWN_EXIT, SENT_SIGNALS
from . import incidents

_MAY_SIGNAL = ("os.kill", "os.killpg", "signal.pthread_kill", "subprocess.Popen", "os.system")


def report_to(error_output: int, can_signal: bool) -> None:
    """`error_output` is a copy of standard error that stays, wherever the notebook sends the original."""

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

    pid = os.getpid()
    vars(os)["_exit"] = exit_at_once
    if can_signal:
        incidents.listeners.update(dict.fromkeys(_MAY_SIGNAL, functools.partial(say, SENT_SIGNALS)))
    # On a crash, or when the grader ends it, Python says which line it was on, even from inside C code.
    faulthandler.enable(error_output)
    faulthandler.register(signal.SIGTERM, error_output, chain=True)
    os.register_at_fork(after_in_child=lambda: faulthandler.unregister(signal.SIGTERM))
