"""Inside the student's process: notices a search for a path that only the student's own computer has.

Such a search often raises no error, as with `glob` or `os.path.exists`, or raises one that does not say why.
"""

import functools
import os
import re
import sys
from collections.abc import Collection
from pathlib import PureWindowsPath
from typing import Any

from . import incidents
from .paths import is_named_in, meant_by

_FILE_EVENTS = ("sqlite3.connect", "ctypes.dlopen")
_FOLDER_EVENTS = ("os.scandir", "os.listdir", "os.chdir")
_WORD = re.compile(r"""[^\s'"=(),]+""")
_WRITES = os.O_WRONLY | os.O_RDWR
_stat = os.stat

released: Collection[str] = ()
sources: list[str] = []  # of the cells that have run


def watch() -> None:
    @functools.wraps(_stat)
    def stat(path: Any, *arguments: Any, **options: Any) -> os.stat_result:
        try:
            return _stat(path, *arguments, **options)
        except FileNotFoundError:
            # Whether a folder exists is how a notebook asks if it is in Colab, and it has a way for both.
            if sys._getframe(1).f_code.co_name not in ("exists", "isdir") or os.path.splitext(str(path))[1]:
                _notice(path)
            raise

    def on_open(path: object, mode: object, flags: int) -> None:
        _notice(path, is_read=not flags & _WRITES)

    for supported in (os.supports_follow_symlinks, os.supports_fd, os.supports_dir_fd):
        supported.add(stat)
    vars(os)["stat"] = stat
    incidents.listeners["open"] = on_open
    incidents.listeners.update(dict.fromkeys(_FILE_EVENTS, _notice))
    incidents.listeners.update(dict.fromkeys(_FOLDER_EVENTS, functools.partial(_notice, is_folder=True)))


def notice_in(text: str) -> None:
    """Look at each word of an error's text that may be a path."""
    for word in _WORD.findall(text[:10_000]):
        if "/" in word or "\\" in word:
            _notice(word.rstrip(".:"))


def _notice(given: object, is_read: bool = True, is_folder: bool = False) -> None:
    if not (sources and isinstance(given, str | os.PathLike)):
        return
    path = os.fsdecode(given)
    if not path or "\0" in path or os.access(path, os.F_OK):
        return
    # A relative folder may be where they keep the released files.
    is_foreign = not _is_here(path) if PureWindowsPath(path).anchor else is_folder and bool(released)
    # If the notebook does not name it, a library is only looking round.
    is_theirs = is_foreign and any(is_named_in(path, source) for source in sources)
    if is_theirs or (is_read and meant_by(path, released)):
        incidents.note("sought", path)


def _is_here(path: str) -> bool:
    """Whether it lies where student code may make it. Colab's Drive is below /content, but is not here."""
    is_own = path.startswith(tuple(f"{folder}/" for folder in incidents.own_folders))
    return is_own and not re.match(r"/content/\w*drive\b", path)
