"""Finds the released file that a path from the student's own computer plainly means.

In a first run, such a path is only noted. If that costs points, the grader runs the notebook again with the
paths resolved. So a notebook that works as it is, and may rely on a file's absence, is never interfered with.
"""

import builtins
import functools
import io
import os
import re
from collections.abc import Callable, Collection
from pathlib import PureWindowsPath
from typing import Any
from unicodedata import normalize

import numpy.lib._datasource

from . import incidents

_SECOND_DOWNLOAD = re.compile(r" ?\(\d+\)(?=\.[\w.]+$)")  # a browser saves it as "phase (1).csv"
_WRITES = os.O_WRONLY | os.O_RDWR


def meant_by(path: str, released: Collection[str]) -> str | None:
    """The one released file that has the path's name, and whose folders the path does not contradict."""
    if not (asked := _parts(path)):
        return None
    for name in (asked[-1], _SECOND_DOWNLOAD.sub("", asked[-1])):
        wanted = (*asked[:-1], name)
        if fitting := [each for each in released if _end_alike(_parts(each), wanted)]:
            whole = [each for each in fitting if len(_parts(each)) <= len(wanted)]
            if whole:
                return max(whole, key=len)
            return fitting[0] if len(fitting) == 1 else None
    return None


@functools.lru_cache(maxsize=4096)
def _parts(path: str) -> tuple[str, ...]:
    """The names in a path, as Windows and macOS would compare them. Colab's own folder is the working one."""
    parsed = PureWindowsPath(normalize("NFC", path).casefold().removeprefix("/content/"))
    return tuple(part for part in parsed.parts if part not in (parsed.anchor, ".."))


def _end_alike(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))


def watch(released: Collection[str], resolves: bool, namespace: dict[str, Any]) -> None:
    """Note each missing path that means one of the files in the working folder, or else resolve it."""
    if not released:
        return
    folder, stat = os.getcwd(), os.stat

    def stand_in(path: Any) -> str | None:
        try:
            if isinstance(path, str | os.PathLike):
                stat(path)
        except FileNotFoundError:
            meant = meant_by(os.fsdecode(path), released)
            return meant and os.path.join(folder, meant)
        except (OSError, ValueError):
            pass
        return None

    def on_open(path: object, mode: object, flags: int) -> None:
        if not flags & _WRITES and stand_in(path):
            incidents.note("absent", path)

    def resolving(function: Callable[..., Any], name: str) -> Callable[..., Any]:
        """The function, reading the released file where its first argument, `name`, is such a path."""

        @functools.wraps(function)
        def resolved(*arguments: Any, **options: Any) -> Any:
            path, *rest = arguments or [options.pop(name, None)]
            mode = rest[0] if rest else options.get("mode", "r")
            reads = isinstance(mode, str) and mode.startswith("r") and options.get("dir_fd") is None
            return function((stand_in(path) if reads else None) or path, *rest, **options)

        return resolved

    if not resolves:
        incidents.listeners["open"] = on_open
        return
    # A library that opens files by other means still finds none, and that work stays held.
    vars(builtins)["open"] = vars(io)["open"] = resolving(open, "file")
    namespace["open"] = resolving(namespace["open"], "file")  # IPython's own
    vars(os)["stat"] = resolving(stat, "path")
    vars(numpy.lib._datasource)["open"] = resolving(numpy.lib._datasource.open, "path")
