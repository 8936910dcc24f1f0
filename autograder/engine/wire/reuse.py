"""Keeps an array or a list one object when student code returns it, yields it or passes it on again.

Student code that fills one buffer over and over would otherwise seem to have handed over distinct copies.
The student's process numbers such objects, and the grader puts the new content into its earlier copy.
"""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .mutable import overwrite

_KINDS = (np.ndarray, list, dict, set)
_REMEMBERED = 8  # of the latest, on either side


class Numbering:
    """In the student's process."""

    def __init__(self) -> None:
        self._recent: dict[int, tuple[int, object]] = {}  # by id; holding an object keeps its id unique
        self._numbers = itertools.count(1)

    def of(self, values: Iterable[object]) -> list[int]:
        return [self._number(value) if type(value) in _KINDS else 0 for value in values]

    def _number(self, value: object) -> int:
        number = self._recent.pop(id(value))[0] if id(value) in self._recent else next(self._numbers)
        _remember(self._recent, id(value), (number, value))
        return number


class Copies:
    """In the grader, for one check."""

    def __init__(self) -> None:
        self._recent: dict[int, tuple[object, bytes]] = {}  # each copy, and its content when it last came

    def of(self, values: Sequence[object], numbers: object, content: Callable[[object], bytes]) -> list[Any]:
        """The values, each as the copy that has its number, if there is one. `numbers` is untrusted."""
        if not (isinstance(numbers, list) and len(numbers) == len(values)):
            return list(values)
        return [self._copy(value, number, content) for value, number in zip(values, numbers, strict=True)]

    def _copy(self, value: object, number: object, content: Callable[[object], bytes]) -> object:
        if type(number) is not int or not number or type(value) not in _KINDS:
            return value
        (copy, before), now = self._recent.pop(number, (None, None)), content(value)
        if now != before:  # otherwise the copy keeps what the check has done to it, as the object would
            copy = _refilled(copy, value)
        _remember(self._recent, number, (copy, now))
        return copy


def _refilled(old: Any, new: Any) -> Any:
    """Not in depth: a row that was replaced must keep its content for whoever holds it."""
    if old is new or type(old) is not type(new) or type(old) is np.ndarray:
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
