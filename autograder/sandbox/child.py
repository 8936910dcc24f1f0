"""Inside the student's process: runs cells, reads variables and calls functions on request.

Student code can rewrite all of this, which gains it nothing: the grader believes no reply.
"""

import contextlib
import faulthandler
import json
import os
import random
import signal
import tempfile
import traceback
from typing import Any, BinaryIO

import numpy.random.bit_generator

from . import incidents, wire
from .protocol import Piece, Raised
from .shell import Shell


def serve(shell: Shell, requests: int, replies: int, last_words: int) -> None:
    tempfile.tempdir = None
    # The same submission must draw the same numbers, even from generators that it does not seed.
    random.seed(0)
    numpy.random.seed(0)
    vars(numpy.random.bit_generator)["randbits"] = random.Random(0).getrandbits
    # On a crash, or when the grader ends it, Python says which line it was on, even from inside C code.
    faulthandler.enable(last_words)
    faulthandler.register(signal.SIGTERM, last_words, chain=True)
    with open(requests, "rb") as incoming, open(replies, "wb") as outgoing:
        _Server(shell, incoming, outgoing).serve()


class _Server:
    def __init__(self, shell: Shell, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._shell, self._incoming, self._outgoing = shell, incoming, outgoing
        self._number = 0

    def serve(self) -> None:
        while True:
            request = self._receive()
            if request[0] == "run":
                self._shell.run_pieces([Piece(*piece) for piece in json.loads(request[1])], self._report)
                continue
            try:
                self._reply(*self._shell.context.run(_perform, self._shell.user_ns, request))
            except wire.TooLarge:
                self._reply("too_large")
            except BaseException as error:
                self._report(error)

    def _receive(self) -> list[Any]:
        if not (line := self._incoming.readline()):
            os._exit(0)
        self._number, request = wire.loads(line, strict=True)
        return list(request)

    def _report(self, error: BaseException | None) -> None:
        if isinstance(error, MemoryError):
            self._reply("memory", _stack(error))
        elif error is not None:
            self._reply("raised", _describe(error))
        else:
            self._reply("value")

    def _reply(self, kind: str, payload: object = None) -> None:
        self._outgoing.write(wire.dumps([self._number, kind, payload, incidents.take()]))
        self._outgoing.flush()
        self._number += 1


def _perform(namespace: dict[str, Any], request: list[Any]) -> tuple[str, object]:
    match request:
        case [_, name, *_] if namespace.get(name, ...) is ...:
            return "undefined", None
        case ["get", name]:
            return ("function", None) if callable(namespace[name]) else ("value", namespace[name])
        case ["call", name, arguments, keywords] if callable(namespace[name]):
            return "value", namespace[name](*arguments, **keywords)
    return "not_function", None


def _stack(error: BaseException) -> str:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno or 1))
    ours = [f'File "{name}", line {line}' for name, line in reversed(frames) if name.startswith("<ipython")]
    return "\n".join(ours[:20])


def _describe(error: BaseException) -> Raised:
    text = missing = ""
    with contextlib.suppress(BaseException):  # the error's methods are the student's code too
        text = str(error.msg if isinstance(error, SyntaxError) else error)[:1000]
        missing = str(error.name or "")[:200] if isinstance(error, NameError) else ""
        incidents.note_causes(error)
    classes = " ".join(kind.__name__ for kind in type(error).__mro__)[:2000]
    builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return Raised(type(error).__name__, builtin.__name__, text, _stack(error), missing, classes)
