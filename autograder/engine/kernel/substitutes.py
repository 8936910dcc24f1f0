"""Inside the student's process: ordinary things, done without the system calls that Landlock refuses.

None of this confines anything. It spares the lesser sandbox from allowing more; namespaces need none of it.
"""

import asyncio.selector_events
import errno
import functools
import multiprocessing.process
import multiprocessing.synchronize
import os
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from . import incidents


def install() -> None:
    # An event loop wakes itself through a pair of sockets. A pipe does as well.
    vars(asyncio.selector_events)["socket"] = SimpleNamespace(**vars(socket) | {"socketpair": _pipe})
    # ThreadPool and tqdm take locks that live in /dev/shm, which no second process is here to share.
    vars(multiprocessing.synchronize).update(
        Lock=lambda ctx: threading.Lock(), RLock=lambda ctx: threading.RLock()
    )
    multiprocessing.process.BaseProcess.start = _refuse_a_process  # type: ignore[method-assign]
    vars(os).update(
        rename=_across_folders(os.rename), replace=_across_folders(os.replace), truncate=_truncate
    )
    signal.signal(signal.SIGXFSZ, lambda *unused: incidents.note("refused", "a large file"))
    vars(os)["umask"] = lambda mask: 0o077  # dbm and shelve read it by setting it
    for name in ("chmod", "utime"):
        original = vars(os)[name]
        vars(os)[name] = _ignored(original)
        for supported in (os.supports_follow_symlinks, os.supports_fd, os.supports_dir_fd):
            if original in supported:
                supported.add(vars(os)[name])


def _refuse_a_process(self: object) -> None:
    """Refuse at once. Further on, the error would only say that the locks above cannot be pickled."""
    incidents.note("process")
    raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))


class _PipeEnd:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def fileno(self) -> int:
        return self._descriptor

    def setblocking(self, flag: bool) -> None:
        pass

    def recv(self, size: int) -> bytes:
        return os.read(self._descriptor, size)

    def send(self, data: bytes) -> int:
        return os.write(self._descriptor, data)

    def close(self) -> None:
        os.close(self._descriptor)


def _pipe() -> list[_PipeEnd]:
    return [_PipeEnd(end) for end in os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)]


def _across_folders(rename: Callable[..., None]) -> Callable[..., None]:
    """Make a rename work between folders, which Landlock forbids before Linux 5.19."""

    @functools.wraps(rename)
    def move(src: Any, dst: Any, **options: Any) -> None:
        try:
            rename(src, dst, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or options:
                raise
            if os.path.isdir(src):
                if os.path.lexists(dst):
                    os.rmdir(dst)  # as with a rename, only an empty folder gives way
                shutil.copytree(src, dst)
                shutil.rmtree(src)
            else:
                shutil.copyfile(src, dst)
                os.unlink(src)

    return move


def _truncate(path: Any, length: int) -> None:
    """Truncate through a descriptor, because before Linux 6.2 Landlock does not guard a path's length."""
    with open(path, "r+b", closefd=not isinstance(path, int)) as file:
        file.truncate(length)


def _ignored(function: Callable[..., None]) -> Callable[..., None]:
    """The sandbox reports success for any path, but Path.touch() relies on hearing that a file is missing."""

    @functools.wraps(function)
    def ignored(path: Any, *arguments: Any, **options: Any) -> None:
        os.stat(path, dir_fd=options.get("dir_fd"))
        if incidents.is_students(sys._getframe(1)):
            incidents.note("refused", f"os.{function.__name__}")

    return ignored
