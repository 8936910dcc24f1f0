"""Inside the student's process: notes whatever went differently here than it might in their own Jupyter.

An incident is a kind and what it concerned. Whether one cost points, and whose doing it was, is for the
grader to decide.
"""

import builtins
import errno
import linecache
import os
import re
import socket
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import FrameType, ModuleType

from ..wire.protocol import ASKS_FOR_HARDWARE, FORKED_CALLBACK

_STARTS_A_PROCESS = ("os.fork", "os.system", "os.exec", "os.posix_spawn", "subprocess.Popen")
_LOOKS_UP_A_HOST = ("socket.getaddrinfo", "socket.gethostbyname")
_REFUSALS = (errno.EPERM, errno.EACCES, errno.EXDEV, errno.EROFS, errno.EMFILE, errno.ENOSYS)
# Libraries have no class of error for missing hardware. So it is known by the hardware's name, whichever
# library says it: in the error, in the name of the file that raised it, or in the student's own line.
_HARDWARE = re.compile(
    r"(?<![a-z])(cuda|cudnn|nccl|nvidia|[gtxnh]pus?(?![a-z])|mps(?![a-z])|rocm|opencl|vulkan|accelerator)"
    r"|number of threads must be|\bno .{0,30}\b(device|driver)s?\b",
    re.IGNORECASE,
)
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
listeners: dict[str, Callable[..., object]] = {}  # by the name of an audit event; each gets its arguments
forward: Callable[[str, str], object] | None = None  # in a fork, tells its parent of an incident
collect: Callable[[], object] | None = None  # notes the incidents that other processes have told of
own_folders: list[str] = []  # the submission's, and then the others that student code may write to


def note(kind: str, what: object = "") -> None:
    if len(_noted) < 20 and (incident := (kind, str(what)[:400])) not in _noted:
        _noted[incident] = None
        if forward:
            forward(*incident)


def note_failed_command(command: object) -> None:
    words = command if isinstance(command, list | tuple) else [command]
    note("command", " ".join(os.fsdecode(w) if isinstance(w, bytes) else str(w) for w in words).strip())


def take() -> list[tuple[str, str]]:
    """The incidents since the last call."""
    if collect:
        collect()
    taken = list(_noted)
    _noted.clear()
    return taken


def is_students(frame: FrameType) -> bool:
    return is_students_file(frame.f_code.co_filename)


def is_students_file(name: str) -> bool:
    return name.startswith(("<ipython-input", "<timed", *(f"{folder}/" for folder in own_folders[:1])))


def is_asked_for_by_student() -> bool:
    """Whether the student's code led to the running call, other than by importing a library."""
    for frame in _callers():
        if is_students(frame) or "importlib" in frame.f_code.co_filename:
            return is_students(frame)
    return False


def watch(folders: Sequence[str], allows_network: bool, allows_processes: bool) -> None:
    """Notice failures even where the student's code, or a library, swallows the error."""
    own_folders[:] = folders
    sys.meta_path.append(_LastFinder())
    vars(warnings)["showwarning"] = partial(_on_warning, warnings.showwarning)
    sys.addaudithook(_on_event)

    def on_socket(unused: object, family: int, *rest: object) -> None:
        if family != socket.AF_UNIX or not allows_processes:
            _on_refusal("process" if family == socket.AF_UNIX else "network")

    if not allows_network:
        listeners["socket.__new__"] = on_socket
        listeners.update(dict.fromkeys(_LOOKS_UP_A_HOST, partial(_on_refusal, "network")))
    if not allows_processes:
        listeners.update(dict.fromkeys(_STARTS_A_PROCESS, partial(_on_refusal, "process")))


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
    if event in listeners:
        listeners[event](*arguments)


def _on_refusal(kind: str, *unused: object) -> None:
    if is_asked_for_by_student():
        note(kind)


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
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        if _wants_hardware(error, files):
            note("hardware", f"{type(error).__name__}: {error}")
        if FORKED_CALLBACK in str(error):
            note("callback")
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
            case subprocess.CalledProcessError():
                note_failed_command(error.cmd)
            case FileNotFoundError() if files and files[-1] == subprocess.__file__:
                note("command", error.filename)
            case FileNotFoundError():
                note("absent", error.filename or _missing_path_in(str(error)))
            case OSError(errno=None) if os.strerror(errno.ENOENT) in str(error):  # as from ctypes
                note("absent", str(error).partition(":")[0])
            case OSError() if error.errno in _REFUSALS:
                # A pool asks for semaphores first, and %%bash starts its process from another thread.
                is_for_process = any("/multiprocessing/" in name or "magics/script" in name for name in files)
                if is_for_process and "os.fork" in listeners:
                    note("process")
                note("refused", error.filename or "")


def _missing_path_in(text: str) -> str:
    """The path in a library's own wording, such as numpy's "a.csv not found."."""
    quoted = re.search(r"'(.+?)'", text)
    return quoted[1] if quoted else text.removesuffix(" not found.")


def _wants_hardware(error: BaseException, files: Sequence[str]) -> bool:
    if isinstance(error, NameError | SyntaxError | KeyError):
        return False
    places = ((f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__))
    own_lines = [
        linecache.getline(name, line).partition("#")[0] for name, line in places if is_students_file(name)
    ]
    line, module = "".join(own_lines[-1:]), "".join(files[-1:]).partition("-packages/")[2]
    asks = bool(ASKS_FOR_HARDWARE.search(line)) and "is_available" not in line
    return asks or any(map(_HARDWARE.search, [str(error)[:2000], module]))


def _changed_behaviour(error: BaseException) -> str:
    text = str(error)[:1000]
    return next((what for said, what in _CHANGED.items() if re.search(said, text)), "")
