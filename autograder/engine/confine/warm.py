"""The warm interpreter: loads the libraries once, then forks a child for each submission.

It is told only which libraries to load and where to fork. Student code goes straight to the child, so
no child inherits a check, an expected value or a classmate's work.
"""

import contextlib
import gc
import importlib
import json
import os
import pickle
import random
import resource
import signal
import socket
import sys
from collections.abc import Iterable
from pathlib import Path

from ...storage import write_files
from ..kernel import crashes, incidents, judging, missing, paths, programs, server, substitutes
from ..kernel.shell import Shell
from .confinement import Confinement, Furnishing, fork_to
from .usage import Quota

_MOST_COPIES = 5
_MOST_CORES = 4  # libraries start a thread for each core that they may use


def main() -> None:
    """Run the origin, which makes a warm interpreter for each socket that arrives."""
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nobody waits for a copy

    def become_warm() -> None:
        control.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _serve(socket.socket(fileno=sockets[0]))

    while sockets := socket.recv_fds(control, 1, 1)[1]:
        fork_to(become_warm)
        os.close(sockets[0])
    os._exit(0)


def _serve(control: socket.socket) -> None:
    """Confine this interpreter as the grader's first message says, start its shell, and serve."""
    if not (setup := control.recv(65536)):
        return None
    try:
        confinement: Confinement = pickle.loads(setup)
        home = confinement.enter()
    except Exception as error:
        return _reply(control, getattr(error, "strerror", None) or f"{type(error).__name__}: {error}")
    os.chdir(home)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "IPYTHONDIR"), home))
    sys.path[:] = ["", *confinement.import_path]
    os.environ["PYTHONPATH"] = os.pathsep.join(confinement.import_path)  # for a Python that a notebook starts
    for name in [name for name in sys.modules if name.partition(".")[0] == "autograder"]:
        del sys.modules[name]
    shell = Shell.start()
    incidents.watch(confinement.folders, confinement.allows_network, confinement.allows_processes)
    missing.watch()
    programs.install(confinement.allows_processes)
    if not confinement.allows_processes:
        substitutes.install()
    server.warm_up(shell)
    _load([])
    _reply(control, None)
    return _dispatch(control, shell, confinement)


def _dispatch(control: socket.socket, shell: Shell, confinement: Confinement) -> None:
    """Serve each socket that arrives, or pass it on to a copy that has loaded the libraries that it names.

    A copy loads one group of libraries and no more, so no child holds what only a classmate has imported.
    """
    copies: dict[tuple[str, ...], tuple[int, socket.socket]] = {}  # the last to be used comes last
    with contextlib.suppress(ConnectionError):
        while (received := socket.recv_fds(control, 65536, 1))[0]:
            private = [control, *(each for _, each in copies.values())]  # no fork may keep these
            with socket.socket(fileno=received[1][0]) as line:
                if not (groups := pickle.loads(received[0])):
                    _serve_one_child(line, private, shell, confinement)
                    continue
                modules = tuple(groups[0])
                if modules not in copies:
                    ours, theirs = socket.socketpair()
                    if not (pid := os.fork()):
                        for inherited in (line, ours, *private):
                            inherited.close()
                        _load(modules)
                        _dispatch(theirs, shell, confinement)
                        os._exit(0)
                    theirs.close()
                    copies[modules] = pid, ours
                copies[modules] = copies.pop(modules)
                socket.send_fds(copies[modules][1], [pickle.dumps(groups[1:])], [line.fileno()])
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
    line: socket.socket, private: Iterable[socket.socket], shell: Shell, confinement: Confinement
) -> None:
    """Fork a child as `line` asks, and end that child once `line` says so or closes."""

    def run() -> None:
        for inherited in (line, *private):
            inherited.close()
        _become_child(shell, confinement, *descriptors)

    with contextlib.suppress(ConnectionError):
        _reply(line, _memory_in_use())
        request, descriptors, *_ = socket.recv_fds(line, 65536, 3)
        if not request:
            return
        child = confinement.fork(run, Quota(*pickle.loads(request)))
        try:
            for descriptor in descriptors:
                os.close(descriptor)
            _reply(line, child.pid)
            line.recv(64)
        finally:
            status = child.end()
        _reply(line, status)


def _memory_in_use() -> tuple[int, int]:
    """This interpreter's bytes of address space, and of private data. Only Linux limits them."""
    if sys.platform != "linux":
        return 0, 0
    pages = Path("/proc/self/statm").read_bytes().split()
    return int(pages[0]) * resource.getpagesize(), int(pages[5]) * resource.getpagesize()


def _reply(line: socket.socket, value: object) -> None:
    line.sendall(json.dumps(value).encode() + b"\n")


def _become_child(
    shell: Shell, confinement: Confinement, requests: int, replies: int, error_output: int
) -> None:
    """Take the submission's files from the grader, give up all rights, and serve the grader's requests."""
    os.setsid()  # so that a signal to its own group reaches nothing of ours
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor, source in enumerate((nowhere, nowhere, error_output)):
        os.dup2(source, descriptor)
    for descriptor in (requests, replies, error_output):
        os.set_inheritable(descriptor, False)
    with open(requests, "rb", closefd=False) as pipe:
        furnishing = Furnishing(*pickle.load(pipe))
    content, home, temporary = confinement.folders
    write_files(Path(content), furnishing.files)
    os.makedirs(working := os.path.join(content, furnishing.inside), exist_ok=True)
    os.chdir(working)
    os.environ.update(HOME=home, IPYTHONDIR=home, TMPDIR=temporary)
    shell.move_to(home)
    missing.released = furnishing.released
    if furnishing.resolves_paths:
        paths.resolve(furnishing.released, temporary, shell.user_ns)
    for kind, limit in furnishing.limits:
        resource.setrlimit(kind, (limit, limit))
    del furnishing
    if sys.platform == "linux" and len(cores := os.sched_getaffinity(0)) > _MOST_CORES:
        os.sched_setaffinity(0, random.SystemRandom().sample(sorted(cores), _MOST_CORES))
    confinement.restrict()
    crashes.report_to(error_output, confinement.allows_processes)
    server.serve(shell, requests, replies)
