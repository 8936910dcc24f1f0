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

from . import child, files, incidents, judging, substitutes, syscalls
from .shell import Shell


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def reply(value: object) -> None:
        control.sendall(json.dumps(value).encode() + b"\n")

    with control.makefile("rb") as lines:
        setup = json.loads(lines.readline())
    try:
        confine = _confine_self(setup["readable"], setup["path"]) if setup["confined"] else None
    except Exception as error:
        return reply(f"{type(error).__name__}: {error}")
    sys.path[:] = ["", *setup["path"]]
    del os.environ["PYTHONPATH"]
    for name in [name for name in sys.modules if name.partition(".")[0] == "autograder"]:
        del sys.modules[name]
    shell = Shell.start()
    incidents.watch(setup["confined"])
    if confine:
        substitutes.install()
    reply(None)

    pid = branch = 0
    with contextlib.suppress(ConnectionError):
        while (received := socket.recv_fds(control, 65536, 3))[0]:
            match json.loads(received[0]):
                case ["load", modules]:
                    for module in modules:
                        with contextlib.suppress(Exception):  # a notebook's own import will say why
                            importlib.import_module(module)
                    judging.remember_comparisons()
                    gc.freeze()  # a child's collector then leaves these pages shared
                    reply(None)
                case ["branch"]:  # a copy of this interpreter, which answers on another socket
                    if branch := os.fork():
                        os.close(received[1][0])
                        reply(branch)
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
    os._exit(0)


def _confine_self(readable: list[str], listable: list[str]) -> Callable[[str], None]:
    """Apply the long list of file rules once, and return the short step that each child adds."""
    filter_system_calls = syscalls.prepare()
    files.restrict(readable, listable, os.getcwd())

    def confine(scratch: str) -> None:
        files.restrict(["/"], [], scratch)
        filter_system_calls()

    return confine


def _become_child(
    shell: Shell,
    pipes: list[int],
    scratch: str,
    folder: str,
    limits: list[tuple[int, int]],
    confine: Callable[[str], None] | None,
) -> NoReturn:
    try:
        os.chdir(folder)
        os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "IPYTHONDIR"), scratch))
        shell.move_to(scratch)
        for kind, limit in limits:
            resource.setrlimit(kind, (limit, limit))
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        if confine:
            confine(scratch)
        child.serve(shell, *pipes)
    finally:
        os._exit(1)


def _reap(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
