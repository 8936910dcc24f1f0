"""Answers the checks' questions about one notebook."""

import builtins
import operator
import time
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from ...errors import GraderFault
from ...messages import Message, printable
from .. import wire
from ..running.by_statement import StatementRunner
from ..running.error_text import for_the_student, in_full
from ..running.replies import Reply
from ..wire import reuse, tensors
from ..wire.mutable import overwrite
from ..wire.protocol import do_request
from .conform import as_expected
from .handles import Handle, Route, about
from .loans import Loans, Originals, is_mutable
from .secrecy import Secrecy
from .stand_ins import StandIns, as_raised
from .trace import Failed, Trace, trace

_NO_INPUTS = ("get", "getattr", "flatten")  # their operands are only names


class Replanned(BaseException):
    """The plan was mended to supply a missing name, so the checks must start again."""


class Session:
    """Serves the checks of one run. If the student's process is lost, it loads the notebook again."""

    def __init__(self, notebook: StatementRunner, secrecy: Secrecy, functions: Collection[str]) -> None:
        """`functions` are the answers that must be callable."""
        self.notebook, self.secrecy, self._functions = notebook, secrecy, functions
        self._link: _Link | None = None
        self._originals: Originals = {}

    def undo_changes(self) -> None:
        """Give back their first content to the arguments that student code changed in earlier checks."""
        for value, original in reversed(self._originals.values()):
            overwrite(value, original)
        self._originals.clear()
        if self._link:
            self._link.loans.forget()

    def get(self, name: str) -> Any:
        value = self._linked().do("get", Route(name, name), name)
        if name in self._functions and not (
            isinstance(value, Handle) and "__call__" in about(value).abilities
        ):
            raise Failed("not_function")
        return value

    def set(self, name: str, value: object) -> None:
        """Replace one of the notebook's names, until `restore` or the end of the check."""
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
        if not (self._link and self.notebook.process):
            self.notebook.load()
            self.secrecy.exposed = False
            self._link = _Link(self.notebook, self.secrecy, self._functions, self._originals)
        return self._link


def _repeated(values: Sequence[object]) -> list[tuple[int, int]]:
    """The places of an object that is given twice, as in add(x, x)."""
    first: dict[int, int] = {}
    places = ((first.setdefault(id(value), place), place) for place, value in enumerate(values))
    return [(earlier, place) for earlier, place in places if earlier != place and is_mutable(values[place])]


class _Link:
    """The line to one process, on which its handles depend."""

    def __init__(
        self, notebook: StatementRunner, secrecy: Secrecy, functions: Collection[str], originals: Originals
    ) -> None:
        assert notebook.process
        self._notebook, self._process, self._secrecy = notebook, notebook.process, secrecy
        self._model_functions, self._call_seconds = functions, notebook.place.limits.call_seconds
        self.replaced: set[str] = set()
        self._stand_ins = StandIns(self)
        self.loans = Loans(self, self._stand_ins, originals)
        self._copies = reuse.Copies()
        self._thrown: Exception | None = None
        self._depth = self._requests = self._decoding = 0
        self._overtime = 0.0

    def restore(self, name: str) -> None:
        self.replaced.remove(name)
        if self._notebook.process is self._process:
            self._notebook.ask(do_request("restore", name), self._call_seconds)

    def end_check(self) -> None:
        for name in sorted(self.replaced):
            self.restore(name)
        self._requests, self._overtime, self._thrown, self._copies = 0, 0.0, None, reuse.Copies()

    def do(self, operation: str, route: Route, /, *operands: object, **keywords: object) -> Any:
        """Do something in the student's process. Raises their code's error, or Failed with the reason."""
        now = trace.get()
        if self._notebook.process is not self._process:
            raise GraderFault("a check kept an object from a process that has ended")
        if operation != "flatten":
            if self._decoding:  # an object that poses as a part of a value
                raise wire.Garbled
            now.names = [*(name for name in now.names if name != route.answer), route.answer]
            now.called = operation not in ("get", "getattr")
        values = [*operands, *keywords.values()]
        encoded = [self.loans.encode(value) for value in values]
        if operation not in _NO_INPUTS:
            self._secrecy.sending(route.answer, encoded[1:])
        options = self.loans.lend(values, encoded)
        options |= {"first": not (self._requests or self._depth), "twice": _repeated(values)}
        options |= {"tensors": tensors.loaded()}
        if operation == "call":
            options |= {"listen": now.printed is not None, "forbid": now.forbidden, "again": now.calls_again}
        named = dict(zip(keywords, encoded[len(operands) :], strict=True))
        reply = self._ask(["do", operation, encoded[: len(operands)], named, options], route, now)
        now.incidents += reply.incidents[: max(0, 100 - len(now.incidents))]
        try:
            return self._outcome(reply, operation, values, route, now)
        except wire.Garbled as garbled:
            self._notebook.close()
            now.incidents += [("uncopied", "")] if isinstance(garbled, wire.Unbuilt) else []
            raise Failed("garbled") from None

    def _ask(self, request: list[object], route: Route, now: Trace) -> Reply:
        meter, began = self._process.meter, time.thread_time()
        cpu = meter.cpu_so_far() if now.cpu is not None and not self._depth else None
        seconds = None if self._depth else min(self._call_seconds, now.cpu_limit)
        self._depth += 1
        try:
            reply = self._notebook.ask(request, seconds, partial(self._call_back, route, began))
        except BaseException:  # from inside a callback, which the process is still waiting for
            self._notebook.close()
            raise
        finally:
            self._depth -= 1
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

    def _outcome(self, reply: Reply, operation: str, operands: list[object], route: Route, now: Trace) -> Any:
        effects = reply.effects
        if now.printed is not None and isinstance(printed := effects.get("printed"), list):
            heard = zip(now.printed, map(str, [*printed, "", ""]), strict=False)
            now.printed = [(before + text)[:2_000_000] for before, text in heard]
            self._secrecy.received(now.printed)
        if isinstance(used := effects.get("forbidden"), list):
            for name in (name for name in now.forbidden if name in used):
                raise Failed("forbidden", function=name.removeprefix("builtins."))
        same = self.loans.settle(effects, lambda data: self._decode(data, route)[0], nested=bool(self._depth))
        if reply.error:
            raise self._error(reply, reply.error, operation, route)
        known = reuse.containers_in(operands)
        value, only_basic = (same, False) if same is not None else self._decode(reply.payload, route, known)
        self._secrecy.received(value)
        if operation == "flatten" or same is not None:
            return value
        if operation == "get" and route.answer in self._model_functions:
            return value
        value = as_expected(value, only_basic, (operation, route.step), now)
        now.worked_in_place |= value is None and bool(now.changed and effects.get("changed"))
        if operation != "next" and (operation != "call" or now.precedent.manner == "copies"):
            return value
        view, fresh = reuse.as_view(value, effects.get("view"), operands), reuse.parts(value)
        if view is not value or not {*map(id, known)}.isdisjoint(map(id, fresh)):
            return view  # it shares the check's own data, which no later result may refill
        parts = self._copies.of(fresh, effects.get("numbers"), self._content)
        now.reused_a_result |= any(map(operator.is_not, parts, fresh))
        return tuple(parts) if type(value) is tuple else parts[0]

    def _content(self, value: object) -> bytes:
        return wire.pack(self.loans.encode(value))

    def _decode(self, data: object, route: Route, known: Sequence[object] = ()) -> tuple[Any, bool]:
        decoder = self._stand_ins.decoder(route, known)
        self._decoding += 1
        try:
            return decoder.decode(data), decoder.only_basic
        finally:
            self._decoding -= 1

    def _error(self, reply: Reply, error: Message, operation: str, route: Route) -> BaseException:
        """What the check is to raise for a failed request."""
        undefined = route.answer if error.kind == "undefined" else ""
        if not self._secrecy.rehearsing and self._notebook.rescue(reply, undefined):
            return Replanned()
        message = for_the_student(reply, withhold=self._secrecy.exposed)
        if operation == "getattr" and reply.builtin == "AttributeError" and "cell" not in error.details:
            message = Message("no_attribute", {"attribute": printable(route.step, 60)})
        failed = Failed(message.kind, None, **message.details)
        failed.withheld = message.kind == "raised" and self._secrecy.exposed
        trace.get().incidents += in_full(reply) if failed.withheld else []
        failed.missing = undefined or reply.missing
        if error.kind != "raised" or (message.kind == "stub" and self._notebook.is_placeholder(error)):
            return failed
        self._secrecy.received(reply.text)
        if self._thrown and reply.effects.get("thrown") and not isinstance(self._thrown, StopIteration):
            vars(self._thrown)["_failed"] = failed  # a callback's own error, which the check may expect
            return self._thrown
        described, _ = self._decode(reply.effects.get("error"), route._replace(step="error"))
        return as_raised(failed, described, reply.builtin, reply.text, iterating=operation == "next")

    def _call_back(self, route: Route, began: float, question: object) -> list[object]:
        match question:
            case [int(number), data, numbers] if 0 <= number < len(self.loans.callbacks):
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
        expected = dict(
            zip(expected, self._copies.of([*expected.values()], numbers, self._content), strict=True)
        )
        lent = {place: (v, self._content(v)) for place, v in expected.items() if is_mutable(v)}
        try:
            result = self.loans.callbacks[number](
                *[expected.pop(n) for n in range(len(arguments))], **expected
            )
        except GraderFault:
            raise
        except Exception as error:
            self._thrown = error
            simple = (k for k in type(error).__mro__ if vars(builtins).get(k.__name__) is k)
            builtin = next(k for k in simple if k is UnicodeError or not issubclass(k, UnicodeError))
            return ["throw", builtin.__name__, str(error)[:1000]]
        contents = ((place, self.loans.encode(value), before) for place, (value, before) in lent.items())
        changed = [[place, content] for place, content, before in contents if wire.pack(content) != before]
        same = next((place for place, (value, _) in lent.items() if value is result), None)
        return ["return", [self.loans.encode(result), changed, same]]
