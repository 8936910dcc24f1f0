"""The warm interpreter: loads the libraries once, then forks a child for each submission.

It is told only which libraries to load and where to fork. Student code goes straight to the child, so
no child inherits a check, an expected value or a classmate's work.
"""

import contextlib
import gc
import importlib
import json
import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from typing import NoReturn

from ..confine import syscalls
from . import incidents, judging, substitutes
from . import server as child
from .shell import Shell

Confine = Callable[[int], None]


def main() -> None:
    """As the origin, make a copy for each socket that arrives."""
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for a copy
    while sockets := socket.recv_fds(control, 1, 1)[1]:
        if not os.fork():
            control.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _serve(socket.socket(fileno=sockets[0]))
            break
        os.close(sockets[0])
    os._exit(0)


def _serve(control: socket.socket) -> None:
    def reply(value: object) -> None:
        control.sendall(json.dumps(value).encode() + b"\n")

    setup, rules, *_ = socket.recv_fds(control, 65536, 1)
    if not setup:
        return None
    _, home, path = json.loads(setup)
    os.chdir(home)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "MPLCONFIGDIR", "IPYTHONDIR"), home))
    try:
        confine = _confine_self(*rules) if rules else None
    except Exception as error:
        return reply(f"{type(error).__name__}: {error}")
    sys.path[:] = ["", *path]
    del os.environ["PYTHONPATH"]
    for name in [name for name in sys.modules if name.partition(".")[0] == "autograder"]:
        del sys.modules[name]
    shell = Shell.start()
    incidents.watch(bool(confine))
    if confine:
        substitutes.install()
    child.rehearse(shell)
    reply(None)

    pid = branch = 0
    with contextlib.suppress(ConnectionError):
        while (received := socket.recv_fds(control, 65536, 4))[0]:
            match json.loads(received[0]):
                case ["load", modules]:
                    for module in modules:
                        with contextlib.suppress(Exception):  # a notebook's own import will say why
                            importlib.import_module(module)
                    judging.remember_comparisons()
                    gc.freeze()  # a child's collector then leaves these pages shared
                    reply(os.getpid())
                case ["branch"]:  # a copy of this interpreter, which answers on another socket
                    if branch := os.fork():
                        os.close(received[1][0])
                        reply(None)
                    else:
                        control.close()
                        control = socket.socket(fileno=received[1][0])
                case ["fork", scratch, folder, limits]:
                    if not (pid := os.fork()):
                        control.close()
                        _become_child(shell, received[1], scratch, folder, limits, confine)
                    for descriptor in received[1]:
                        os.close(descriptor)
                    reply(pid)
                case ["reap"]:
                    status, pid = _reap(pid), 0
                    reply(status)
    if pid:
        _reap(pid)
    if branch:
        os.waitpid(branch, 0)
    return None


def _confine_self(rules: int) -> Confine:
    """Apply the long list of file rules once, and return the short step that each child adds."""
    from ..confine import landlock

    filter_system_calls = syscalls.prepare()
    landlock.restrict(rules)

    def confine(own_rules: int) -> None:
        landlock.restrict(own_rules)
        filter_system_calls()

    return confine


def _become_child(
    shell: Shell,
    descriptors: list[int],
    scratch: str,
    folder: str,
    limits: list[tuple[int, int]],
    confine: Confine | None,
) -> NoReturn:
    try:
        os.chdir(folder)
        os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "IPYTHONDIR"), scratch))
        shell.move_to(scratch)
        for kind, limit in limits:
            resource.setrlimit(kind, (limit, limit))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        if confine:
            confine(descriptors.pop())
        child.serve(shell, *descriptors)
    finally:
        os._exit(1)


def _reap(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
