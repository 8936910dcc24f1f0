"""Answers the checks' questions about one notebook."""

import builtins
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from ...errors import GraderFault
from ...messages import Message, printable
from .. import wire
from ..running.by_statement import Execution
from ..running.replies import Reply
from ..wire import reuse
from ..wire.mutable import is_generator
from ..wire.protocol import do_request
from .conform import as_expected
from .handles import Handle, Route, about, reached_by
from .loans import Loans, is_mutable
from .secrecy import Input, Secrecy
from .stand_ins import StandIns, as_raised
from .trace import Failed, Trace, trace

_NO_INPUTS = ("get", "getattr", "flatten")  # their operands are only names


class Replanned(BaseException):
    """The plan was mended to supply a missing name, so the checks must start again."""


class Session:
    def __init__(self, execution: Execution, functions: Collection[str], call_seconds: float) -> None:
        self.execution, self.secrecy = execution, Secrecy()
        self._functions, self._call_seconds = functions, call_seconds
        self._link: _Link | None = None

    def rehearse(self, graded_inputs: Collection[Input]) -> None:
        """From now on, use a fresh process, and fail a check rather than show it one of these inputs."""
        self.execution.close()
        self.secrecy.rehearse(graded_inputs)

    def get(self, name: str) -> Any:
        link, route = self._linked(), Route(name, name)
        if name in link.functions and not link.depth:  # inside a callback, the name may be bound anew already
            _touch(trace.get(), name, called=True)
            return reached_by(link.functions[name], route)
        value = link.do("get", route, name)
        if name in self._functions:
            if not (isinstance(value, Handle) and "__call__" in about(value).abilities):
                raise Failed("not_function")
            link.functions[name] = value
        return value

    def set(self, name: str, value: object) -> None:
        """Until `restore`, or the end of the check."""
        link = self._linked()
        link.replaced.add(name)
        link.do("set", Route(name, name), name, value)

    def restore(self, name: str) -> None:
        if self._link and name in self._link.replaced:
            self._link.restore(name)

    def end_check(self) -> None:
        if self._link:
            self._link.end_check()

    def _linked(self) -> "_Link":
        if not (self._link and self.execution.process):
            self.end_check()
            self.execution.load()
            self.secrecy.exposed = False
            self._link = _Link(self.execution, self.secrecy, self._functions, self._call_seconds)
        return self._link


def _touch(now: Trace, name: str, called: bool) -> None:
    if name in now.names:
        now.names.remove(name)
    now.names.append(name)
    now.called = called


def _repeated(values: Sequence[object]) -> list[tuple[int, int]]:
    """The places of an object that is given twice, as in add(x, x)."""
    first: dict[int, int] = {}
    places = ((first.setdefault(id(value), place), place) for place, value in enumerate(values))
    return [(earlier, place) for earlier, place in places if earlier != place and is_mutable(values[place])]


class _Link:
    """The line to one process, on which its handles depend."""

    def __init__(
        self, execution: Execution, secrecy: Secrecy, model_functions: Collection[str], call_seconds: float
    ) -> None:
        assert execution.process
        self._execution, self._process, self._secrecy = execution, execution.process, secrecy
        self._model_functions, self._call_seconds = model_functions, call_seconds
        self.functions: dict[str, Handle] = {}
        self.replaced: set[str] = set()
        self._stand_ins = StandIns(self)
        self._callbacks: list[Callable[..., Any]] = []
        self._loans = Loans(self, self._stand_ins, self._callbacks)
        self._copies = reuse.Copies()
        self._methods: dict[object, tuple[object, Handle]] = {}  # by owner's id and name; with the owner
        self._thrown: Exception | None = None
        self.depth = self._requests = self._decoding = 0
        self._overtime = 0.0

    def restore(self, name: str) -> None:
        self.replaced.remove(name)
        self._forget_names()
        if self._execution.process is self._process:
            self._execution.ask(do_request("restore", name), self._call_seconds)

    def _forget_names(self) -> None:
        self.functions.clear()
        self._methods.clear()

    def end_check(self) -> None:
        for name in sorted(self.replaced):
            self.restore(name)
        self._methods.clear()
        self._loans.close()
        self._loans = Loans(self, self._stand_ins, self._callbacks)
        self._requests, self._overtime, self._thrown, self._copies = 0, 0.0, None, reuse.Copies()

    def do(self, operation: str, route: Route, /, *operands: object, **keywords: object) -> Any:
        """The result, or the student's error, or Failed with the reason why there is neither."""
        now = trace.get()
        if self._execution.process is not self._process:
            raise GraderFault("a check kept an object from a process that has ended")
        if operation != "flatten":
            if self._decoding:  # an object that poses as a part of a value
                raise wire.Garbled
            _touch(now, route.answer, called=operation not in ("get", "getattr"))
        # Inside a callback, student code has run since the last word on its methods.
        method = (id(operands[0]), operands[1]) if operation == "getattr" and not self.depth else None
        if method in self._methods:
            return reached_by(self._methods[method][1], route)
        values = [*operands, *keywords.values()]
        encoded = [self._loans.as_sent(value) for value in values]
        if operation not in _NO_INPUTS:
            self._secrecy.sending(route.answer, encoded[1:])
        options = self._loans.lend(values, encoded)
        if twice := _repeated(values):
            options["twice"] = twice
        if operation == "call" and (now.printed is not None or now.forbidden):
            options |= {"listen": now.printed is not None, "forbid": now.forbidden}
        named = dict(zip(keywords, encoded[len(operands) :], strict=True))
        reply = self._ask(["do", operation, encoded[: len(operands)], named, options], route, now)
        if reply.effects.get("rebound") or reply.error:
            self._forget_names()
        now.incidents += reply.incidents[: max(0, 100 - len(now.incidents))]
        try:
            result = self._outcome(reply, operation, route, now)
            if method and reply.effects.get("method") and issubclass(type(result), Handle):
                self._methods[method] = operands[0], result
            if now.changes != "repeated":
                return result
            changed = [
                v for v in values if not is_generator(v) and any(v is each for each in self._loans.changed)
            ]
            if not changed or any(result is each for each in changed):
                return result
            now.changes = "dropped"
            try:
                return self.do(operation, route, *operands, **keywords)
            finally:
                now.changes = "repeated"
        except wire.Garbled as garbled:
            self._execution.close()
            now.incidents += [("uncopied", "")] if isinstance(garbled, wire.Unbuilt) else []
            raise Failed("garbled") from None

    def _ask(self, request: list[object], route: Route, now: Trace) -> Reply:
        meter, began = self._process.meter, time.thread_time()
        cpu = meter.cpu_so_far() if now.cpu is not None and not self.depth else None
        seconds = None if self.depth else min(self._call_seconds, now.cpu_limit)
        self.depth += 1
        try:
            reply = self._execution.ask(request, seconds, partial(self._call_back, route, began))
        except BaseException:  # from inside a callback, which the process is still waiting for
            self._execution.close()
            raise
        finally:
            self.depth -= 1
        if cpu is not None and now.cpu is not None and not reply.ended:
            now.cpu += meter.cpu_so_far() - cpu
        self._requests += 1
        if now.learning:
            now.precedent.requests = self._requests
        elif self._requests > 2 * now.precedent.requests + 10:
            # Each step of an endless generator is quick, so those past the model's share one limit.
            self._overtime += time.thread_time() - began + meter.used
            if self._overtime > self._call_seconds:
                raise Failed("out_of_time", limit=self._call_seconds)
        return reply

    def _outcome(self, reply: Reply, operation: str, route: Route, now: Trace) -> Any:
        effects = reply.effects
        if now.printed is not None and isinstance(printed := effects.get("printed"), list):
            heard = zip(now.printed, map(str, [*printed, "", ""]), strict=False)
            now.printed = [(before + text)[:2_000_000] for before, text in heard]
            self._secrecy.received(now.printed)
        if isinstance(used := effects.get("forbidden"), list):
            for name in (name for name in now.forbidden if name in used):
                raise Failed("forbidden", function=name.removeprefix("builtins."))
        same = self._loans.settle(effects, lambda data: self._decode(data, route)[0], nested=bool(self.depth))
        if reply.error:
            raise self._error(reply, reply.error, operation, route)
        value, only_basic = (same, False) if same is not None else self._decode(reply.payload, route)
        self._secrecy.received(value)
        if operation == "flatten" or same is not None:
            return value
        if operation == "get" and route.answer in self._model_functions:
            return value
        value = as_expected(value, only_basic, (operation, route.step), now)
        if operation != "next":
            return value
        parts = self._copies.of(reuse.parts(value), effects.get("numbers"))
        return tuple(parts) if type(value) is tuple else parts[0]

    def _decode(self, data: object, route: Route) -> tuple[Any, bool]:
        decoder = self._stand_ins.decoder(route)
        self._decoding += 1
        try:
            return decoder.decode(data), decoder.only_basic
        finally:
            self._decoding -= 1

    def _error(self, reply: Reply, error: Message, operation: str, route: Route) -> BaseException:
        lacked = route.answer if error.kind == "undefined" else self._execution.lacked(reply)
        if lacked and not self._secrecy.rehearsing and self._execution.rescue(lacked):
            return Replanned()
        kind, details = error.kind, dict(error.details)
        if reply.builtin == "NotImplementedError":
            kind, details = "stub", {key: details[key] for key in ("cell", "line") if key in details}
        if withheld := kind == "raised" and self._secrecy.exposed:
            details |= {"error": reply.builtin, "text": ""}
        if operation == "getattr" and reply.builtin == "AttributeError" and "cell" not in details:
            kind, details, withheld = "no_attribute", {"attribute": printable(route.step, 60)}, False
        failed = Failed(kind, None, **details)
        failed.withheld, failed.missing = withheld, route.answer if kind == "undefined" else reply.missing
        if error.kind != "raised" or (kind == "stub" and self._execution.is_placeholder(error)):
            return failed
        self._secrecy.received(reply.text)
        if self._thrown and reply.effects.get("thrown") and not isinstance(self._thrown, StopIteration):
            vars(self._thrown)["_failed"] = failed  # a callback's own error, which the check may expect
            return self._thrown
        described, _ = self._decode(reply.effects.get("error"), route._replace(step="error"))
        return as_raised(failed, described, reply.builtin, reply.text, iterating=operation == "next")

    def _call_back(self, route: Route, began: float, question: object) -> list[object]:
        match question:
            case [int(number), data, numbers] if 0 <= number < len(self._callbacks):
                given, only_basic = self._decode(data, route._replace(step="argument"))
            case _:
                raise wire.Garbled
        if time.thread_time() - began > 2 * self._call_seconds:
            raise Failed("out_of_time", limit=self._call_seconds)
        match given:
            case [tuple(arguments), dict(keywords)] if all(type(key) is str for key in keywords):
                self._secrecy.received(given)
                expected: dict[Any, Any] = {
                    place: as_expected(each, only_basic, ("callback", f"{route.step} {place}"), trace.get())
                    for place, each in (*enumerate(arguments), *keywords.items())
                }
            case _:
                raise wire.Garbled
        expected = dict(zip(expected, self._copies.of([*expected.values()], numbers), strict=True))
        lent = {
            place: (v, wire.pack(self._loans.encode(v))) for place, v in expected.items() if is_mutable(v)
        }
        try:
            result = self._callbacks[number](*[expected.pop(n) for n in range(len(arguments))], **expected)
        except GraderFault:
            raise
        except Exception as error:
            self._thrown = error
            simple = (k for k in type(error).__mro__ if vars(builtins).get(k.__name__) is k)
            builtin = next(k for k in simple if k is UnicodeError or not issubclass(k, UnicodeError))
            return ["throw", builtin.__name__, str(error)[:1000]]
        contents = ((place, self._loans.encode(value), before) for place, (value, before) in lent.items())
        changed = [[place, content] for place, content, before in contents if wire.pack(content) != before]
        same = next((place for place, (value, _) in lent.items() if value is result), None)
        return ["return", [self._loans.encode(result), changed, same]]
