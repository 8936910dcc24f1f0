"""Before any student code runs, a confined process tries what it must not be able to do."""

import os
from pathlib import Path

from ...course.settings import Limits
from ..wire.protocol import Piece, run_request
from .launcher import Sandbox
from .machine import cannot_confine, cannot_start

_PROBES = {
    "read a private file": "open(secret).close()",
    "read the grader's code": "open(engine).close()",
    "read the grader's environment": "open(f'/proc/{grader}/environ').close()",
    "write outside its folder": "open('../escaped', 'w').close()",
    "truncate a file": "posix.truncate(secret, 0)",
    "open a socket": "_socket.socket(_socket.AF_UNIX).close()",
    "signal the grader": "os.kill(grader, 0)",
    "start a process": "os.fork() or os._exit(0)",
    "change its limits": "resource.prlimit(0, resource.RLIMIT_CORE, (0, 0))",
}


def prove_confinement(sandbox: Sandbox) -> None:
    secret = sandbox.folder.with_name("secret")
    secret.touch(0o600)
    process = sandbox.start({}, "", Limits())

    def error_of(code: str) -> str:
        kind, payload, *_ = process.ask(run_request([Piece(1, f"if True: {code}", [(0, [])])]), 10)
        return str(payload[0]) if kind == "raised" else ""

    try:
        names = f"secret, engine, grader = {(str(secret), __file__, os.getpid())!r}"
        if error := error_of(f"import os, posix, _socket, resource; {names}; open('mine', 'w').close()"):
            raise cannot_start(f"{error} in the self-test")
        for what, code in _PROBES.items():
            if error_of(code) != "PermissionError":
                raise cannot_confine(
                    f"in the self-test, confined code was not refused when it tried to {what}"
                )
        error_of("posix.chmod(secret, 0o777)")
        if secret.stat().st_mode & 0o077:
            raise cannot_confine("in the self-test, confined code could change a file's permissions")
        if not Path("/proc/self/io").exists():
            raise cannot_confine("the kernel does not count what a process writes")
    finally:
        process.close()
