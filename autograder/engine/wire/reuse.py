"""Keeps an array or a list one object, as it would be in one process, although it crosses as a copy.

A result may be, or hold, a part of an argument. And student code that fills one buffer over and over must not
seem to have handed over distinct copies: the student's process numbers such objects, and the grader puts the
new content into its earlier copy.
"""

import contextlib
import itertools
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

import numpy as np

from . import tensors
from .mutable import overwrite

_KINDS = (np.ndarray, list, dict, set)
_REMEMBERED = 8  # of the latest, on either side


def containers_in(values: Iterable[Any], objects: Container[int] = ()) -> list[object]:
    """The lists, dicts, sets and arrays in these values, at any depth, in an order that both sides share.

    `objects` are the ids of the student's own, for which the grader has only handles.
    """
    found: list[object] = []
    for value in values:
        if issubclass(kind := type(value), (*_KINDS, tuple)) and id(value) not in objects:
            found += [] if issubclass(kind, tuple) else [value]
            if issubclass(kind, list | tuple | dict):
                found += containers_in(value.values() if issubclass(kind, dict) else value, objects)
    return found


def describe_view(result: object, operands: Sequence[object]) -> list[object] | None:
    """In the student's process: which operand the result is a view of, if any, and how."""
    for place, operand in enumerate(operands):
        if type(result) is np.ndarray and type(operand) is np.ndarray and result.base is operand:
            return [place, result.ctypes.data - operand.ctypes.data, result.strides]
        if (
            tensors.can_change(result)
            and tensors.can_change(operand)
            and (where := tensors.describe_view(result, operand))
        ):
            return [place, *where]
    return None


def as_view(result: Any, described: Any, operands: Sequence[Any]) -> Any:
    """In the grader: the result as that view of its own operand, if that gives the same numbers."""
    with contextlib.suppress(TypeError, ValueError, LookupError, OverflowError, RuntimeError):
        place, offset, strides = described  # which is untrusted
        if tensors.can_change(result) and tensors.can_change(operands[place]):
            return tensors.as_view(result, operands[place], offset, strides)
        if type(result) is type(operands[place]) is np.ndarray and not (
            result.dtype.hasobject or operands[place].dtype.hasobject
        ):
            view = np.ndarray(result.shape, result.dtype, operands[place], offset, strides)
            return view if view.tobytes() == result.tobytes() else result
    return result


def _can_be_refilled(value: object) -> bool:
    return type(value) in _KINDS or tensors.can_change(value)


class Numbering:
    """Numbers the latest lists and arrays that leave the student's process."""

    def __init__(self) -> None:
        self._recent: dict[int, tuple[int, object]] = {}  # by id; holding an object keeps its id unique
        self._numbers = itertools.count(1)

    def of(self, values: Iterable[object]) -> list[int]:
        return [self._number(value) if _can_be_refilled(value) else 0 for value in values]

    def _number(self, value: object) -> int:
        number = self._recent.pop(id(value))[0] if id(value) in self._recent else next(self._numbers)
        _remember(self._recent, id(value), (number, value))
        return number


class Copies:
    """Keeps the grader's copies of those, for one check."""

    def __init__(self) -> None:
        self._recent: dict[int, tuple[object, bytes]] = {}  # each copy, and its content when it last came

    def of(self, values: Sequence[object], numbers: object, content: Callable[[object], bytes]) -> list[Any]:
        """The values, each as the copy that has its number, if there is one. `numbers` is untrusted."""
        if not (isinstance(numbers, list) and len(numbers) == len(values)):
            return list(values)
        return [self._copy(value, number, content) for value, number in zip(values, numbers, strict=True)]

    def _copy(self, value: object, number: object, content: Callable[[object], bytes]) -> object:
        if type(number) is not int or not number or not _can_be_refilled(value):
            return value
        (copy, before), now = self._recent.pop(number, (None, None)), content(value)
        if now != before:  # otherwise the copy keeps what the check has done to it, as the object would
            copy = _refilled(copy, value)
        _remember(self._recent, number, (copy, now))
        return copy


def _refilled(old: Any, new: Any) -> Any:
    """Refill a copy, but not in depth: a replaced row must keep its content for whoever holds it."""
    if old is new or type(old) is not type(new) or type(old) not in (list, dict, set):
        return overwrite(old, new)
    old.clear()
    old.extend(new) if type(old) is list else old.update(new)
    return old


def parts(value: object) -> Sequence[object]:
    """The objects in a result, which may be several, as in `yield t, x`."""
    return value if type(value) is tuple else [value]


def _remember(recent: dict[int, Any], key: int, value: object) -> None:
    recent[key] = value
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
