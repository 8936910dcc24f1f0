"""Inside the student's process: runs cells, and works on objects, at the grader's request.

Student code can rewrite all of this, which gains it nothing: the grader believes no reply.
"""

import builtins
import contextlib
import errno
import io
import os
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy

from .. import wire
from ..seeding import seed_generators
from ..wire import reuse, tensors
from ..wire.protocol import FORKED_CALLBACK, JUDGE, Piece, Raised, do_request, run_request
from . import forbidding, incidents, snapshot
from . import missing as missing_paths
from .judging import Judge
from .lending import Arguments
from .objects import OPERATIONS, Objects, encode_flattened
from .recorder import Recorder
from .shell import Shell
from .streams import Transcript

Effects = dict[str, Any]


def serve(shell: Shell, requests: int, replies: int) -> None:
    tempfile.tempdir = None
    seed_generators(0)
    with open(requests, "rb") as incoming, open(replies, "wb") as outgoing:
        _Server(shell, incoming, outgoing).serve()


def warm_up(shell: Shell) -> None:
    """Pay once, and not in every fork, for what is imported, compiled and optimised on first use."""
    code = "import math as _m\ndef _f(x): return x * 2\n_f(1.5)"
    sent = [1, 2.5, numpy.ones(2), numpy.float64(1)]
    requests = [
        run_request([Piece(0, code, [(index, []) for index in range(3)], 3, code, numbered=False)]),
        run_request([Piece(0, "_f(1)", [(0, [])], numbered=False)]),
        do_request("get", "_f"),
        *(["do", "call", [{"named": "builtins.abs"}, wire.encode(value)], {}, {}] for value in sent),
        run_request([Piece(0, "del _f, _m", [(0, [])], numbered=False)]),
    ]
    server = _Server(shell, io.BytesIO(b"".join(wire.pack([0, each]) for each in requests) * 8), io.BytesIO())
    for _ in requests * 8:
        server.handle(server.receive())


class _Server:
    """Answers the grader's requests, one at a time."""

    def __init__(self, shell: Shell, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._shell, self._incoming, self._outgoing = shell, incoming, outgoing
        self._number, self._depth = 1, 0
        self._talking = self._interrupted = self._is_fork = False
        self._turn = threading.RLock()  # the student's threads may all have the same callback
        self._objects = Objects(self._ask)
        self._arguments = Arguments(self._objects)
        self._replaced: dict[str, object] = {}  # the notebook's own values of the names that a check has set

    def serve(self) -> None:
        signal.signal(signal.SIGINT, self._interrupt)
        os.register_at_fork(after_in_child=self._hang_up)
        self._reply("value")
        while True:
            request, self._interrupted = self.receive(), False
            self.handle(request)

    def _hang_up(self) -> None:
        """Keep a fork that the student's code has made, such as a pool's worker, off the grader's line."""
        if not self._is_fork:
            self._is_fork, self._talking = True, False
            with open(os.devnull, "r+b") as nowhere:
                for pipe in (self._incoming, self._outgoing):
                    os.dup2(nowhere.fileno(), pipe.fileno(), inheritable=False)

    def _interrupt(self, *unused: object) -> None:
        """Interrupt the student's code as Ctrl-C does, but never in the middle of a message."""
        self._interrupted = bool(self._depth and self._talking)
        if self._depth and not self._talking:
            raise KeyboardInterrupt

    def handle(self, request: list[Any]) -> None:
        self._depth += 1
        try:
            if request[0] == "run":
                self._shell.run_pieces([Piece(*piece) for piece in request[1]], self._report)
            elif self._depth > 1:  # from inside a callback, and so inside the context already
                self._do(*request[1:])
            else:
                self._shell.context.run(self._do, *request[1:])
        finally:
            self._depth -= 1

    def _do(self, operation: str, operands: list[Any], keywords: dict[str, Any], options: Effects) -> None:
        effects: Effects = {}
        try:
            kind, payload = self._perform(operation, operands, keywords, options, effects)
        except wire.TooLarge:
            kind, payload = "too_large", None
        except BaseException as error:
            kind, payload = _failure(error)
            with contextlib.suppress(wire.TooLarge):
                effects["error"] = self._objects.encode([type(error), error, error.args])
            if self._objects.has_callbacks and "pickle" in payload.text:  # a pool was to send one to a worker
                incidents.note("callback")
            effects["thrown"] = vars(error).get("_thrown")
            traceback.clear_frames(error.__traceback__)
        try:
            self._reply(kind, payload, effects | self._arguments.effects())
        except wire.TooLarge:
            self._reply("too_large")

    def _perform(
        self,
        operation: str,
        operands: list[Any],
        keywords: dict[str, Any],
        options: Effects,
        effects: Effects,
    ) -> tuple[str, object]:
        namespace = self._shell.user_ns
        tensors.let_cross(options.get("tensors", ()))
        values = [*map(self._objects.decode, [*operands, *keywords.values()])]
        for earlier, place in options.get("twice", ()):
            values[place] = values[earlier]
        given, named = values[: len(operands)], dict(zip(keywords, values[len(operands) :], strict=True))
        if options.get("first") and (pyplot := sys.modules.get("matplotlib.pyplot")):
            pyplot.close("all")  # each check finds what a new cell would
        self._arguments.begin(values, options)
        match operation, given:
            case "get", [name] if namespace.get(name, ...) is ...:
                return "undefined", None
            case "get", [name]:
                return "value", self._objects.encode(namespace[name])
            case "set", [name, value]:
                self._replaced.setdefault(name, namespace.get(name, ...))
                return "value", namespace.update({name: value})
            case "restore", [name]:
                return "value", namespace.update({name: self._replaced.pop(name, ...)})
            case "flatten", [thing]:
                return "value", encode_flattened(thing, self._objects.refer)
            case "flatten", [tensor, True]:  # to a plain tensor
                torch = sys.modules["torch"]
                return "value", self._objects.encode(torch.Tensor.as_subclass(tensor.detach(), torch.Tensor))
            case "snapshot", []:
                return "value", snapshot.take(namespace)
            case "judging", []:
                self._prepare_for_tests()
                return "value", None
            case "record", []:
                self._recorder = Recorder()  # type: ignore[no-untyped-call]
                self._recorder.start(self._shell)
                return "value", None
            case "recorded", []:
                return "value", self._recorder.stop(self._shell)
            case "show", [code]:
                return "value", self._shell.shown(code)
        watched = options.get("listen") or options.get("forbid")
        with self._watching(given[0], options, effects) if watched else contextlib.nullcontext():
            result = OPERATIONS[operation](*given, **named)
        if (
            options.get("again")
            and self._arguments.have_changed()
            and self._arguments.number_of(result) is None
        ):
            given, named = wire.copy((given, named))
            result = OPERATIONS[operation](*given, **named)
        if operation in ("next", "call"):
            effects["numbers"] = self._objects.numbering.of(reuse.parts(result))
        effects["same"] = self._arguments.number_of(result)
        if self._arguments.have_changed():
            return "value", self._objects.encode(result)
        effects["view"] = reuse.describe_view(result, values)
        return "value", self._objects.encode(result, values)

    @contextlib.contextmanager
    def _watching(self, called: object, options: Effects, effects: Effects) -> Iterator[None]:
        with contextlib.ExitStack() as watches:
            if options.get("listen"):
                transcripts = [Transcript() for _ in self._shell.streams]
                for stream, transcript in zip(self._shell.streams, transcripts, strict=True):
                    watches.callback(setattr, stream, "listener", stream.listener)
                    stream.listener = transcript.add
                watches.callback(lambda: effects.update(printed=[each.getvalue() for each in transcripts]))
            if options.get("forbid"):
                used: set[str] = set()
                watches.callback(lambda: effects.update(forbidden=sorted(used)))
                watches.enter_context(
                    forbidding.watching(options["forbid"], self._shell.user_ns, called, used)
                )
            yield

    def _prepare_for_tests(self) -> None:
        vars(builtins)[JUDGE] = judge = Judge(self._ask)
        self._shell.streams[1].listener = judge.on_error_output
        # Not 0, or a test that the student has seeded with it would pass by itself.
        seed_generators(0x5EED5EED)
        os.environ["NBGRADER_EXECUTION"] = "autograde"

    def _ask(self, question: list[Any]) -> Any:
        """Put a question to the grader, and serve any requests that it makes before it answers."""
        if self._is_fork:
            raise RuntimeError(FORKED_CALLBACK)
        with self._turn:
            if not self._depth:
                raise RuntimeError("the check that gave this function is not waiting for it")
            talking, self._talking = self._talking, True
            try:
                self._reply("callback", question)
                while (request := self.receive())[0] not in ("return", "throw"):
                    self.handle(request)
            finally:
                self._talking = talking
        if self._interrupted:
            self._interrupt()
        if request[0] == "return":
            return request[1]
        error = vars(builtins)[request[1]](request[2])
        error._thrown = True
        raise error

    def receive(self) -> list[Any]:
        if not (line := self._incoming.readline()):
            os._exit(0)
        self._number, request = wire.unpack(line)
        return list(request)

    def _report(self, error: BaseException | None) -> None:
        self._reply(*(("value", None) if error is None else _failure(error)))

    def _reply(self, kind: str, payload: object = None, effects: Effects | None = None) -> None:
        if self._is_fork:  # it has run on past the statement that made it
            os._exit(0)
        talking, self._talking = self._talking, True
        try:
            with self._turn:
                reply = [self._number, kind, payload, incidents.take(), effects or {}]
                self._outgoing.write(wire.pack(reply, wire.MAX_BYTES))
                self._outgoing.flush()
                self._number += 1
        finally:
            self._talking = talking


def _stack(error: BaseException) -> str:
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno or 1))
    ours = [f'File "{name}", line {line}' for name, line in reversed(frames) if name.startswith("<ipython")]
    return "\n".join(ours[:20])


def _failure(error: BaseException) -> tuple[str, Raised]:
    text = missing = ""
    if not isinstance(error, MemoryError):
        with contextlib.suppress(BaseException):  # the error's methods are the student's code too
            text = str(error.msg if isinstance(error, SyntaxError) else error)[:1000]
            missing = str(error.name or "")[:200] if isinstance(error, NameError) else ""
            incidents.note_causes(error)
            if isinstance(error, OSError | RuntimeError) and not getattr(error, "errno", None):
                missing_paths.notice_in(text)
    # Python has classes of its own, such as _IncompleteInputError, that no student has heard of.
    kinds = [
        k for k in type(error).__mro__ if not (k.__module__ == "builtins" and k.__name__.startswith("_"))
    ]
    builtin = next(kind for kind in kinds if kind.__module__ == "builtins")
    raised = Raised(kinds[0].__name__, builtin.__name__, text, _stack(error), missing)
    return _limit_met(error, text) or "raised", raised


def _limit_met(error: BaseException, text: str) -> str:
    """The limit that the kernel enforced with this error, if any."""
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return "memory"
    if number == errno.ENOSPC:
        return "disk"
    return "too_many_threads" if text.startswith("can't start new thread") else ""
