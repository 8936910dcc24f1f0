"""What one check has handed to student code: functions to call back, and arguments that it may change."""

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


@dataclass
class _Loan:
    value: Any
    sent: object  # its content as the student's process last knew it
    stale: bool = False  # that process has changed it, and the change was not brought back


class Loans:
    def __init__(self, link: Link, stand_ins: StandIns, callbacks: list[Callable[..., Any]]) -> None:
        """`callbacks` outlives the check, as the objects that hold one may."""
        self._link, self._stand_ins, self._callbacks = link, stand_ins, callbacks
        self._loans: dict[int, _Loan] = {}
        self._count = 0
        self._numbers: dict[object, int] = {}
        self._shown: dict[int, object] = {}  # by id, an argument's content once a change had come back
        self.changed: list[object] = []  # by the last request
        self._originals: dict[int, tuple[object, object]] = {}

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
            self._numbers[key] = len(self._callbacks)
            self._callbacks.append(function)
        return self._numbers[key]

    def lend(self, values: Sequence[object], encoded: Sequence[object]) -> dict[str, Any]:
        """The options of a request with these operands."""
        options: dict[str, Any] = {"loans": self._count, "first": not self._count, "refresh": []}
        for number, loan in self._loans.items():
            if json.dumps(content := self.encode(loan.value)) != json.dumps(loan.sent):
                options["refresh"].append([number, content])
                loan.sent = content
        for number, (value, content) in enumerate(zip(values, encoded, strict=True), self._count):
            if is_mutable(value):
                self._loans[number] = _Loan(
                    value, self._shown.get(id(value), content) if trace.get().changes != "kept" else content
                )
        self._count += len(values)
        return options

    def settle(self, effects: dict[str, Any], decode: Callable[[object], Any], nested: bool) -> Any:
        """Bring changes back. Returns the argument that the student's code returned, if it did, or None."""
        self.changed = []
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
            if now.changes == "dropped" or (content is None and now.changes != "kept"):
                loan.stale = True
                return
        if content is None:
            raise Failed("too_large")
        new = conform(decode(content), value)
        self._originals.setdefault(id(value), (value, _copy(value)))
        if overwrite(value, new) is not value and not isinstance(value, tuple):
            raise Failed("changed_argument")
        loan.sent = self._shown[id(value)] = self.encode(value)
        self.changed.append(value)

    def as_sent(self, value: object) -> Any:
        """The encoding of an operand, without a change that was only shown to the check."""
        content = self.encode(value)
        probing = trace.get().changes in ("shown", "repeated") and not is_generator(value)
        if probing and id(value) in self._shown and json.dumps(self._shown[id(value)]) == json.dumps(content):
            return self.encode(self._originals[id(value)][1])
        return content

    def close(self) -> None:
        """Undo every change, since a fixture's values serve the next student too."""
        for value, original in reversed(self._originals.values()):
            overwrite(value, original)


def is_mutable(value: object) -> bool:
    """Whether it crosses as a copy that the other side could change."""
    return not issubclass(type(value), Handle) and can_change(value)


def _copy(value: object) -> object:
    """Of the values in it, around the same objects."""
    objects: list[object] = []

    def refer(thing: object) -> object:
        objects.append(thing)
        return {"object": len(objects) - 1}

    data = wire.encode(value, refer)
    return wire.Decoder(lambda reference: objects[reference["object"]]).decode(data)


def _list(data: object) -> list[Any]:
    return data if isinstance(data, list) else []


def _name(function: object) -> str:
    return str(getattr(function, "__name__", "function"))


def _parameters(function: Callable[..., Any]) -> list[tuple[str, int]] | None:
    with contextlib.suppress(TypeError, ValueError):
        return [(p.name, int(p.kind)) for p in inspect.signature(function).parameters.values()]
    return None
