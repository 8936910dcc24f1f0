"""Finds the released file that a path from the student's own computer plainly means.

In a first run, `missing` only notes such a path. If that costs points, the grader runs the notebook again
with the paths resolved. So a notebook that works as it is, and may rely on a file's absence, is left alone.
"""

import builtins
import functools
import io
import os
import re
import shutil
from collections.abc import Callable, Collection
from pathlib import PureWindowsPath
from typing import Any
from unicodedata import normalize

import numpy.lib._datasource

COPIES = ".copies-of-released-files"  # a folder in the temporary one
_SECOND_DOWNLOAD = re.compile(r" ?\(\d+\)(?=\.[\w.]+$)")  # a browser saves it as "phase (1).csv"


def meant_by(path: str, released: Collection[str]) -> str | None:
    """The one released file that has the path's name, and whose folders the path does not contradict."""
    if not (asked := _parts(path)) or COPIES in asked:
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


def is_named_in(path: str, code: str) -> bool:
    """Whether a string in the code is the beginning of the path, or has the path for its beginning."""
    path = _with_slashes(path)
    return any(path.startswith(text) or text.startswith(path) for text in _strings_in(code))


@functools.lru_cache(maxsize=1024)
def _strings_in(code: str) -> list[str]:
    """What follows each quotation mark, as far as it may be the fixed part of a path."""
    return [
        text for found in re.findall(r"""['"]([^'"{*%\n]+)""", code) if len(text := _with_slashes(found)) > 2
    ]


def _with_slashes(path: str) -> str:
    return re.sub(r"\\+", "/", path).removeprefix("./")


def resolve(released: Collection[str], temporary: str, namespace: dict[str, Any]) -> None:
    """From now on, reading a missing path that means a released file in the working folder reads that file.

    A library that opens files without Python's help still finds none, and such work stays held.
    """
    working, written = os.getcwd(), set[str]()

    @functools.cache
    def copy_of(name: str) -> str:
        """A second file, as on their computer, so that they may copy it to the working folder."""
        os.makedirs(os.path.dirname(copy := os.path.join(temporary, COPIES, name)), exist_ok=True)
        return shutil.copyfile(os.path.join(working, name), copy)

    def stand_in(path: Any) -> Any:
        if not isinstance(path, str | os.PathLike) or "\0" in str(path) or os.access(path, os.F_OK):
            return path
        meant = meant_by(os.fsdecode(path), released)
        return copy_of(meant) if meant and os.access(os.path.join(working, meant), os.F_OK) else path

    def resolving(function: Callable[..., Any], name: str) -> Callable[..., Any]:
        """The function, with the stand-in for its first argument, which is called `name`."""

        @functools.wraps(function)
        def resolved(*arguments: Any, **options: Any) -> Any:
            path, *rest = arguments or [options.pop(name, None)]
            mode = rest[0] if rest else options.get("mode", "r")
            reads = isinstance(mode, str) and mode.startswith("r") and options.get("dir_fd") is None
            if isinstance(mode, str) and not mode.startswith("r"):
                written.add(str(path))  # then it is their own output, even if it could not be saved
            is_input = reads and str(path) not in written
            return function(stand_in(path) if is_input else path, *rest, **options)

        return resolved

    vars(builtins)["open"] = vars(io)["open"] = resolving(open, "file")
    namespace["open"] = resolving(namespace["open"], "file")  # IPython's own
    vars(numpy.lib._datasource)["open"] = resolving(numpy.lib._datasource.open, "path")
    vars(os)["stat"] = stat = resolving(os.stat, "path")
    for supported in (os.supports_follow_symlinks, os.supports_fd, os.supports_dir_fd):
        supported.add(stat)
