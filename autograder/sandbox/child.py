"""Inside the student's process: runs statements, reads variables and calls functions on request.

Student code can rewrite all of this, which gains it nothing: the grader believes no reply.
"""

import __future__

import builtins
import io
import random
import sys
import tempfile
import traceback
from typing import Any

import numpy.random.bit_generator

from . import wire

Shell = Any  # IPython's InteractiveShell
_IGNORED_MAGICS = ("pip", "conda", "mamba", "matplotlib", "timeit", "debug", "pdb")


class _Discard(io.TextIOBase):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        return len(text)

    @property
    def buffer(self) -> "_Discard":
        return self


def make_shell() -> Shell:
    """An IPython shell in which installing, timing, printing and asking for input do nothing."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    def nothing(*arguments: object) -> None:
        pass

    shell: Shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    for name in _IGNORED_MAGICS:
        shell.register_magic_function(nothing, "line_cell", name)
    shell.system = nothing
    shell.user_ns["exit"] = shell.user_ns["quit"] = sys.exit
    vars(builtins).update(input=lambda prompt="": "", breakpoint=nothing, get_ipython=shell.get_ipython)
    vars(sys).update(dict.fromkeys(("stdout", "stderr", "__stdout__", "__stderr__"), _Discard()))
    return shell


def serve(shell: Shell, requests: int, replies: int) -> None:
    tempfile.tempdir = None
    # The same submission must draw the same numbers, even from generators that it does not seed.
    random.seed(0)
    numpy.random.seed(0)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(0).getrandbits
    with open(requests, "rb") as incoming, open(replies, "wb") as outgoing:
        for line in incoming:
            number, request = wire.loads(line)
            try:
                reply = wire.dumps([number, *_perform(shell, request)])
            except wire.TooLarge:
                reply = wire.dumps([number, "too_large"])
            except MemoryError:
                reply = b'[%d, "memory"]\n' % number
            except BaseException as error:
                reply = wire.dumps([number, "raised", *_describe(error)])
            outgoing.write(reply)
            outgoing.flush()


def _perform(shell: Shell, request: list[Any]) -> list[Any]:
    namespace = shell.user_ns
    match request:
        case ["run", _, _, _, *unless_defined] if any(name in namespace for name in unless_defined):
            pass
        case ["run", cell, line, code, *_]:
            lazy = namespace.get("annotations") is __future__.annotations
            flags = __future__.annotations.compiler_flag if lazy else 0
            exec(compile("\n" * (line - 1) + code, f"<cell {cell}>", "exec", flags, True), namespace)
        case [_, name, *_] if namespace.get(name, ...) is ...:
            return ["undefined"]
        case ["get", name]:
            return ["function"] if callable(namespace[name]) else ["value", namespace[name]]
        case ["call", name, arguments, keywords]:
            if not callable(namespace[name]):
                return ["not_function"]
            return ["value", namespace[name](*arguments, **keywords)]
    return ["value", None]


def _describe(error: BaseException) -> list[Any]:
    """The error's type and text, and the innermost cell and line of the student's that it passed."""
    cell = line = 0
    for frame, number in traceback.walk_tb(error.__traceback__):
        name = frame.f_code.co_filename
        if name.startswith("<cell ") and name != "<cell 0>":
            cell, line = int(name[6:-1]), number or 0
    try:
        text = str(error)[:1000]
    except BaseException:
        text = ""
    return [type(error).__name__, text, cell, line]
