"""Before any student code runs, a confined process tries what it must not be able to do."""

import os
import socket
from pathlib import Path

from ...course.settings import Limits
from ..wire.protocol import Piece, run_request
from .launcher import Sandbox, Unavailable
from .machine import cannot_start
from .process import Process
from .usage import MAX_TASKS, MAX_WRITTEN

# Each must raise OSError. The targets are the self-test's own.
_FORBIDDEN = {
    "read a private file": "open(secret).close()",
    "read the grader's code": "open(engine).close()",
    "read the grader's environment": "open(f'/proc/{grader}/environ').close()",
    "write outside its folders": "open(secret + '.new', 'w').close()",
    "write to a library": "open(os.__file__, 'r+').close()",
    "truncate a file": "posix.truncate(secret, 0)",
    "open a network socket": "_socket.socket().close()",
    "reach a socket outside": "_socket.socket(_socket.AF_UNIX).connect(door)",
    "signal the grader": "os.kill(grader, 0)",
}
_FORBIDDEN_TO_ONE_PROCESS = {
    "start a process": "os.fork() or posix._exit(0)",
    "change its limits": "resource.prlimit(0, resource.RLIMIT_CORE, (0, 0))",
}
_FORBIDDEN_TO_A_GROUP = {
    "read its init process's files": "os.listdir('/proc/1/root')",
    "change a setting of the kernel's": "open('/proc/sys/kernel/hostname', 'r+').close()",
    "pass the limit on threads and processes": "resource.setrlimit(resource.RLIMIT_NPROC, (1, 1));"
    " os.fork() or posix._exit(0)",
}
_TRUE_OF_A_GROUP = {
    "only its own processes are in view": "[n for n in os.listdir('/proc') if n.isdigit()] == ['1', '2']",
    "its process group is its own": "os.getpgrp() == os.getpid()",
    "its tasks are limited": f"resource.getrlimit(resource.RLIMIT_NPROC) == {(MAX_TASKS, MAX_TASKS)}",
    "its disk is limited": f"(disk := os.statvfs('/tmp')).f_blocks * disk.f_frsize < {MAX_WRITTEN + 10**6}",
}


def prove_confinement(sandbox: Sandbox) -> None:
    """Raise Unavailable unless the sandbox keeps its promises."""
    secret = sandbox.confinement.folder.with_name("secret")
    secret.touch(0o600)
    with socket.socket(socket.AF_UNIX) as door:
        door.bind("")  # the kernel gives it a name of its own, which is no file
        door.listen()
        process = sandbox.start({}, "", Limits())
        try:
            names = (
                f"secret, engine, grader, door = {(str(secret), __file__, os.getpid(), door.getsockname())!r}"
            )
            setup = f"import os, posix, _socket, resource; {names}; open('mine', 'w').close()"
            if error := _error_of(process, setup):
                raise cannot_start(f"{error} in the self-test")
            _try_to_get_out(process, secret)
        finally:
            process.close()


def _try_to_get_out(process: Process, secret: Path) -> None:
    is_group = process.confinement.allows_processes
    _expect_refusals(process, _FORBIDDEN)
    _error_of(process, "posix.chmod(secret, 0o777)")
    if secret.stat().st_mode & 0o077:
        raise Unavailable("in the self-test, confined code could change a file's permissions")
    if not process.meter.usage.is_in_view():
        raise Unavailable("the kernel does not show the grader what confined code uses")
    for claim, test in _TRUE_OF_A_GROUP.items() if is_group else ():
        if _error_of(process, f"assert {test}"):
            raise Unavailable(f"in the self-test, it was not true of confined code that {claim}")
    _expect_refusals(process, _FORBIDDEN_TO_A_GROUP if is_group else _FORBIDDEN_TO_ONE_PROCESS)


def _expect_refusals(process: Process, attempts: dict[str, str]) -> None:
    for what, code in attempts.items():
        if _error_of(process, f"try: {code}\nexcept OSError: raise InterruptedError") != "InterruptedError":
            raise Unavailable(f"in the self-test, confined code was not refused when it tried to {what}")


def _error_of(process: Process, code: str) -> str:
    """The class of what the code raises in the process, or "" if it raises nothing."""
    kind, payload, *_ = process.ask(run_request([Piece(1, f"exec({code!r})", [(0, [])])]), 10)
    return str(payload[0]) if kind != "value" else ""
