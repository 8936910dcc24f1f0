"""Answers the checks' questions about one notebook, without letting its code repeat their inputs."""

from collections.abc import Collection, Iterator
from typing import Any

from ..messages import Message
from ..sandbox import wire
from .compare import Failed, trace
from .execution import Execution
from .replies import Reply

FUNCTION = object()  # what `get` gives for a name that can be called

Call = tuple[str, tuple[object, ...], dict[str, object]]
Input = tuple[str, bytes]  # a function's name, and one argument that it was given


class Replanned(BaseException):
    """The plan was mended to supply a missing name, so the checks must start again."""


def inputs_of(calls: Collection[Call]) -> Iterator[Input]:
    for name, arguments, keywords in calls:
        for argument in (*arguments, *keywords.values()):
            if not (argument is None or isinstance(argument, bool)):
                yield name, wire.dumps(argument, strict=True)


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, bytes):
        yield repr(value)
    elif isinstance(value, wire.Opaque):
        yield value.type_name
    elif isinstance(value, list | tuple | set | frozenset | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts_in(item)


class Session:
    """Text that student code wrote is shown only if its process had seen no input that decides the grade."""

    def __init__(self, execution: Execution, functions: Collection[str], call_seconds: float) -> None:
        self.execution, self.functions, self._call_seconds = execution, set(functions), call_seconds
        self.calls: list[Call] = []
        self._exposed = False
        self._graded_inputs: Collection[Input] | None = None  # set once the inputs sent are no longer those
        self._returned: set[str] = set()

    def rehearse(self, graded_inputs: Collection[Input]) -> None:
        """From now on, use a fresh process, and fail a check rather than show it one of these inputs."""
        self.execution.close()
        self._graded_inputs = graded_inputs

    def get(self, name: str) -> Any:
        return self._request(name, ["get", name], None)

    def call(self, name: str, arguments: tuple[object, ...], keywords: dict[str, object]) -> Any:
        return self._request(name, ["call", name, arguments, keywords], (name, arguments, keywords))

    def without_returned_text(self, words: str) -> str:
        for text in sorted(self._returned, key=len, reverse=True):
            words = words.replace(repr(text), "…").replace(text, "…")
        return words

    def _request(self, name: str, request: list[object], call: Call | None) -> Any:
        """The value that the student's process gives, or Failed with the reason why it gave none."""
        now = trace.get()
        now.names.append(name)
        now.called = bool(call)
        if not self.execution.process:
            self.execution.load()
            self._exposed = False
        if call and self._graded_inputs is None:
            self.calls.append(call)
            self._exposed |= bool(call[1] or call[2])
        elif call and any(each in (self._graded_inputs or ()) for each in inputs_of([call])):
            raise Failed("assertion")
        reply = self.execution.ask(request, self._call_seconds)
        now.incidents += reply.incidents
        if not reply.error:
            if self._exposed:
                self._returned.update(text for text in _texts_in(reply.value) if len(text) > 1)
            return reply.value
        if reply.error.kind == "function":
            self.functions.add(name)
            return FUNCTION
        lacked = name if reply.error.kind == "undefined" else self.execution.lacked(reply)
        if lacked and self._graded_inputs is None and self.execution.rescue(lacked):
            raise Replanned
        raise self._failure(name, reply, reply.error)

    def _failure(self, name: str, reply: Reply, error: Message) -> Failed:
        kind, details = error.kind, dict(error.details)
        if reply.builtin == "NotImplementedError":
            kind, details = "stub", {key: details[key] for key in ("cell", "line") if key in details}
        withheld = kind == "raised" and self._exposed
        if withheld:
            details |= {"error": reply.builtin, "text": ""}
        failed = Failed(kind, None, **details)
        failed.classes, failed.withheld = reply.classes.split(), withheld
        failed.missing = name if kind == "undefined" else reply.missing
        return failed
