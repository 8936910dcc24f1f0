"""Inside the student's process: notes whatever went differently here than it might in their own Jupyter.

An incident is a kind and what it concerned. Whether one cost points, and whose doing it was, is for the
grader to decide.
"""

import builtins
import errno
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType, ModuleType

_REFUSED_EVENTS = {
    **dict.fromkeys(("os.fork", "os.system", "os.exec", "os.posix_spawn", "subprocess.Popen"), "process"),
    **dict.fromkeys(("socket.__new__", "socket.getaddrinfo", "socket.gethostbyname"), "network"),
}
# What the libraries say, in one version, of code that another accepts.
_CHANGED = {
    r"only 0-dimensional arrays can be converted": "an array of one element as a number",
    r"no longer supported|(has been|was|were) removed"
    r"|Invalid frequency: \d*([MHTSYAQ])\b": "a removed feature",
    r"(fillna|replace)\(\) got an unexpected keyword argument '(method|downcast|limit)'"
    r"|unexpected keyword argument '(interpolation|newshape|normed|sym_pos|delim_whitespace|squeeze|squared"
    r"|multi_class|use_line_collection|tick_labels|device)'": "a keyword argument",
}
_noted: dict[tuple[str, str], None] = {}


def note(kind: str, what: object = "") -> None:
    if len(_noted) < 20:
        _noted[kind, str(what)[:200]] = None


def take() -> list[tuple[str, str]]:
    """The incidents since the last call."""
    taken = list(_noted)
    _noted.clear()
    return taken


def is_students(frame: FrameType) -> bool:
    return is_students_file(frame.f_code.co_filename)


def is_students_file(name: str) -> bool:
    return name.startswith(("<ipython-input", "<timed", os.environ.get("HOME", "<")))


def watch(confined: bool) -> None:
    """Notice failures even where the student's code, or a library, swallows the error."""
    sys.meta_path.append(_LastFinder())
    vars(warnings)["showwarning"] = partial(_on_warning, warnings.showwarning)
    if confined:
        sys.addaudithook(_on_event)


def _callers() -> Iterator[FrameType]:
    """The frames that led into this module, innermost first."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return (frame for frame in frames if frame.f_globals is not globals())


class _LastFinder:
    """Notes a missing module. Python asks it only after every other finder has failed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        importer = next(frame for frame in _callers() if "importlib" not in frame.f_code.co_filename)
        # Libraries probe for optional modules all the time, and notebooks for Colab.
        if is_students(importer) and name.partition(".")[0] != "google":
            note("module", name)


def _on_event(event: str, arguments: tuple[object, ...]) -> None:
    if event in _REFUSED_EVENTS:
        for frame in _callers():
            if is_students(frame):
                return note(_REFUSED_EVENTS[event])
            if "importlib" in frame.f_code.co_filename:  # a library looking round as it loads
                return None
    return None


def _on_warning(
    show: Callable[..., None], message: object, category: type, *rest: object, **named: object
) -> None:
    if category.__name__ == "ChainedAssignmentError":  # pandas 3 ignores what pandas 2 carried out
        note("changed", "chained assignment in pandas")
    show(message, category, *rest, **named)


def note_causes(error: BaseException) -> None:
    """Note what an uncaught error, and those that led to it, say about this environment."""
    waiting, seen = [error], 0
    while waiting and (seen := seen + 1) < 20:
        error = waiting.pop()
        waiting += [*filter(None, [error.__cause__ or error.__context__])]
        match error:
            case builtins.BaseExceptionGroup():
                waiting += error.exceptions
            case ModuleNotFoundError() if error.name:
                note("module", "google.colab" if error.name == "google" else error.name)
            case ImportError() if named := re.match(
                r"cannot import name '(\w+)' from '([\w.]+)'", str(error)
            ):
                note("attribute", f"{named[2]}.{named[1]}")
            case ImportError() if not (error.__cause__ or "relative import" in str(error)):
                note("library", error)
            case AttributeError() if error.name:
                kind = type(error.obj)
                owner = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
                note(
                    "attribute",
                    f"{error.obj.__name__ if isinstance(error.obj, ModuleType) else owner}.{error.name}",
                )
            case TypeError() | ValueError() if changed := _changed_behaviour(error):
                note("changed", changed)
            case FileNotFoundError():
                note("absent", error.filename or str(error).removesuffix(" not found."))
            case OSError() if error.errno in (errno.EPERM, errno.EACCES, errno.EXDEV):
                files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
                if any("/multiprocessing/" in name for name in files):  # a pool asks for semaphores first
                    note("process")
                note("refused", error.filename or "")


def _changed_behaviour(error: BaseException) -> str:
    text = str(error)[:1000]
    return next((what for said, what in _CHANGED.items() if re.search(said, text)), "")
