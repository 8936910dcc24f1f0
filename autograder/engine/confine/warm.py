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
from collections.abc import Callable, Iterable
from typing import NoReturn

from ..kernel import incidents, judging, server, substitutes
from ..kernel.shell import Shell
from . import syscalls

Confine = Callable[[int], None]
_MOST_COPIES = 5


def main() -> None:
    """Run the origin, which makes a warm interpreter for each socket that arrives."""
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
    """Confine this interpreter as the grader's first message says, start its shell, and serve."""
    setup, rules, *_ = socket.recv_fds(control, 65536, 1)
    if not setup:
        return None
    home, path = json.loads(setup)
    os.chdir(home)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "MPLCONFIGDIR", "IPYTHONDIR"), home))
    try:
        confine = _confine_self(*rules) if rules else None
    except Exception as error:
        return _reply(control, f"{type(error).__name__}: {error}")
    sys.path[:] = ["", *path]
    del os.environ["PYTHONPATH"]
    for name in [name for name in sys.modules if name.partition(".")[0] == "autograder"]:
        del sys.modules[name]
    shell = Shell.start()
    incidents.watch(bool(confine))
    if confine:
        substitutes.install()
    server.warm_up(shell)
    _load([])
    _reply(control, None)
    return _dispatch(control, shell, confine)


def _dispatch(control: socket.socket, shell: Shell, confine: Confine | None) -> None:
    """Serve each socket that arrives, or pass it on to a copy that has loaded the libraries that it names.

    A copy loads one group of libraries and no more, so no child holds what only a classmate has imported.
    """
    copies: dict[tuple[str, ...], tuple[int, socket.socket]] = {}  # the last to be used comes last
    with contextlib.suppress(ConnectionError):
        while (received := socket.recv_fds(control, 65536, 1))[0]:
            private = [control, *(each for _, each in copies.values())]  # no fork may keep these
            with socket.socket(fileno=received[1][0]) as line:
                if not (groups := json.loads(received[0])):
                    _serve_one_child(line, private, shell, confine)
                    continue
                modules = tuple(groups[0])
                if modules not in copies:
                    ours, theirs = socket.socketpair()
                    if not (pid := os.fork()):
                        for inherited in (line, ours, *private):
                            inherited.close()
                        _load(modules)
                        _dispatch(theirs, shell, confine)
                        os._exit(0)
                    theirs.close()
                    copies[modules] = pid, ours
                copies[modules] = copies.pop(modules)
                socket.send_fds(copies[modules][1], [json.dumps(groups[1:]).encode()], [line.fileno()])
            if len(copies) > _MOST_COPIES:
                _dismiss(*copies.pop(next(iter(copies))))
    for copy in copies.values():
        _dismiss(*copy)


def _load(modules: Iterable[str]) -> None:
    for module in modules:
        with contextlib.suppress(Exception):  # a notebook's own import will say why
            importlib.import_module(module)
    judging.remember_comparisons()
    gc.freeze()  # a child's collector then leaves these pages shared


def _dismiss(pid: int, control: socket.socket) -> None:
    control.close()
    os.waitpid(pid, 0)


def _serve_one_child(
    line: socket.socket, private: Iterable[socket.socket], shell: Shell, confine: Confine | None
) -> None:
    """Fork a child as `line` asks, and end that child once `line` says so or closes."""
    with contextlib.suppress(ConnectionError):
        _reply(line, os.getpid())
        request, descriptors, *_ = socket.recv_fds(line, 65536, 4)
        if not request:
            return
        if not (pid := os.fork()):
            for inherited in (line, *private):
                inherited.close()
            scratch, folder, limits = json.loads(request)
            _become_child(shell, descriptors, scratch, folder, limits, confine)
        try:
            for descriptor in descriptors:
                os.close(descriptor)
            _reply(line, pid)
            line.recv(64)
        finally:
            os.kill(pid, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        _reply(line, status)


def _reply(line: socket.socket, value: object) -> None:
    line.sendall(json.dumps(value).encode() + b"\n")


def _confine_self(rules: int) -> Confine:
    """Apply the long list of file rules once, and return the short step that each child adds."""
    from . import landlock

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
        server.serve(shell, *descriptors)
    finally:
        os._exit(1)
