"""Inside the student's process: notices what their code does to the arguments that a check gave it."""

import json
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import wire
from ..wire.mutable import can_change, is_generator, overwrite
from .objects import Objects

_MOST_KEPT = 8  # each is looked at after every request


@dataclass
class _Argument:
    value: object
    content: object


class Arguments:
    """The grader numbers each argument. One that student code holds on to is watched till the check ends."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._loans: dict[int, _Argument] = {}

    def begin(self, values: list[object], options: dict[str, Any]) -> None:
        """Start to watch a request's operands, and take over the check's own changes to earlier ones."""
        if options.get("loans") == 0:
            self._loans.clear()
        for number, data in options.get("refresh", ()):
            if loan := self._loans.get(number):
                overwrite(loan.value, self._objects.decode(data))
                loan.content = self._content(loan.value)
        for number, value in enumerate(values, options.get("loans", 0)):
            if can_change(value):
                self._loans[number] = _Argument(value, self._content(value))

    def number_of(self, value: object) -> int | None:
        return next((number for number, loan in self._loans.items() if loan.value is value), None)

    def have_changed(self) -> bool:
        """Whether the running request has changed an argument, other than by drawing from a generator."""
        data = (loan for loan in self._loans.values() if not is_generator(loan.value))
        return any(self._content(loan.value) != loan.content for loan in data)

    def effects(self) -> dict[str, Any]:
        """What has changed, or None where that is too large to send, and what is still held."""
        if not self._loans:
            return {}
        changed = []
        for number, loan in self._loans.items():
            if (content := self._content(loan.value)) != loan.content:
                loan.content = content
                changed.append([number, self._sendable(loan.value)])
        kept = [number for number, loan in self._loans.items() if sys.getrefcount(loan.value) > 2]
        self._loans = {number: self._loans[number] for number in kept[-_MOST_KEPT:]}
        return {"changed": changed, "kept": list(self._loans)}

    def _content(self, value: object) -> object:
        """Something to compare, by which a change to the value shows."""
        if type(value) is np.ndarray and value.dtype.kind != "O":
            return value.shape, value.dtype, value.tobytes()
        try:
            return json.dumps(wire.encode(value, self._objects.refer))
        except wire.TooLarge:
            return None

    def _sendable(self, value: object) -> object:
        try:
            wire.pack(data := self._objects.encode(value), wire.MAX_BYTES / 2)
        except wire.TooLarge:
            return None
        return data
