"""What the checks have handed to student code: functions to call back, and arguments that it may change."""

import contextlib
import inspect
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from ...errors import GraderFault
from .. import wire
from ..wire.mutable import can_change, is_generator, overwrite
from ..wire.protocol import dotted_name
from .conform import conform
from .handles import Handle, Link, about, link_of, loaded
from .stand_ins import StandIns
from .trace import Failed, trace

_BASES: tuple[Any, ...] = (str, int, float, list, tuple, dict)
Originals = dict[int, tuple[object, object]]  # by id, a changed argument and a copy of its first content


@dataclass
class _Loan:
    value: Any
    sent: object  # its content as the student's process last knew it
    stale: bool = False  # that process has changed it, and the change was not brought back


class Loans:
    """Encodes what checks send, and keeps the arguments that student code holds in step with their own."""

    def __init__(self, link: Link, stand_ins: StandIns, originals: Originals) -> None:
        """Before an argument is changed, its content goes into `originals`."""
        self._link, self._stand_ins, self._originals = link, stand_ins, originals
        self.callbacks: list[Callable[..., Any]] = []
        self._loans: dict[int, _Loan] = {}
        self._count = 0
        self._numbers: dict[object, int] = {}

    def forget(self) -> None:
        """Stop following the arguments that student code still holds. Its callbacks stay valid."""
        self._loans, self._count = {}, 0

    def encode(self, value: object) -> Any:
        return self._refer(value) if type(value).__base__ is Handle else wire.encode(value, self._refer)

    def _refer(self, thing: Any) -> Any:
        if isinstance(thing, Handle):
            if link_of(thing) is not self._link:
                raise GraderFault("a check kept an object from a process that has ended")
            return {"object": about(thing).number}
        if isinstance(thing, type) and thing in self._stand_ins.numbers:
            return {"object": self._stand_ins.numbers[thing]}
        name = dotted_name(thing)
        if isinstance(thing, type) and name.startswith(("builtins.", "numpy.")) and loaded(name) is thing:
            return {"named": name}
        if isinstance(thing, Iterator) and not (isinstance(thing, io.IOBase) or callable(thing)):
            return {"iterator": self._callback(thing, thing.__next__)}
        if callable(thing):
            return {"callback": [self._callback(thing, thing), _name(thing), _parameters(thing)]}
        for base in _BASES:  # a named tuple, say
            if isinstance(thing, base):
                return self.encode(base(thing))
        if isinstance(thing, np.ndarray) and type(thing) is not np.ndarray:
            return self.encode(np.asarray(thing))
        raise TypeError(
            f"a {type(thing).__name__} is not plain data or a function, and cannot be sent to student code; "
            "make it there, through a name of the notebook's, as in student.plt.subplots()"
        )

    def _callback(self, thing: object, function: Callable[..., Any]) -> int:
        # Each look at x.f makes a new object, equal to the last.
        key = thing if isinstance(thing, MethodType | BuiltinMethodType) else id(thing)
        if key not in self._numbers:
            self._numbers[key] = len(self.callbacks)
            self.callbacks.append(function)
        return self._numbers[key]

    def lend(self, values: Sequence[object], encoded: Sequence[object]) -> dict[str, Any]:
        """The options of a request with these operands."""
        options: dict[str, Any] = {"loans": self._count, "refresh": []}
        for number, loan in self._loans.items():
            if json.dumps(content := self.encode(loan.value)) != json.dumps(loan.sent):
                options["refresh"].append([number, content])
                loan.sent = content
        for number, (value, content) in enumerate(zip(values, encoded, strict=True), self._count):
            if is_mutable(value):
                self._loans[number] = _Loan(value, content)
                trace.get().precedent.lends |= trace.get().learning
        self._count += len(values)
        return options

    def settle(self, effects: dict[str, Any], decode: Callable[[object], Any], nested: bool) -> Any:
        """Bring changes back. Returns the argument that the student's code returned, if it did, or None."""
        for change in _list(effects.get("changed")):
            match change:
                case [int(number), content] if loan := self._loans.get(number):
                    self._take(loan, content, decode)
        same = self._loans.get(effects["same"]) if isinstance(effects.get("same"), int) else None
        if not nested:
            kept = _list(effects.get("kept"))[:100]
            self._loans = {number: loan for number, loan in self._loans.items() if number in kept}
        return same.value if same and not same.stale else None

    def _take(self, loan: _Loan, content: object, decode: Callable[[object], Any]) -> None:
        value, now = loan.value, trace.get()
        if not is_generator(value):
            now.changed = now.last_name
            if not now.sees_changes:
                loan.stale = True
                return
        if content is None:
            raise Failed("too_large")
        new = conform(decode(content), value)
        self._originals.setdefault(id(value), (value, wire.copy(value)))
        if overwrite(value, new) is not value and not isinstance(value, tuple):
            raise Failed("changed_argument")
        loan.sent = self.encode(value)


def is_mutable(value: object) -> bool:
    """Whether it crosses as a copy that the other side could change."""
    return not issubclass(type(value), Handle) and can_change(value)


def _list(data: object) -> list[Any]:
    return data if isinstance(data, list) else []


def _name(function: object) -> str:
    return str(getattr(function, "__name__", "function"))


def _parameters(function: Callable[..., Any]) -> list[tuple[str, int]] | None:
    with contextlib.suppress(TypeError, ValueError):
        return [(p.name, int(p.kind)) for p in inspect.signature(function).parameters.values()]
    return None
