"""Text that student code wrote is shown only if its process had seen no input that decides the grade."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from .conform import family
from .trace import Failed

Input = tuple[str, str]  # an answer's name, and one argument that it was given


class Secrecy:
    def __init__(self) -> None:
        self.exposed = False  # whether the present process has seen such an input
        self.rehearsing = False
        self._sent: list[tuple[str, object]] = []
        self._graded: Collection[Input] = ()
        self._returned: set[str] = set()

    @property
    def inputs(self) -> set[Input]:
        return {each for name, data in self._sent for each in _inputs(name, [data])}

    def rehearse(self, graded: Collection[Input]) -> None:
        """From now on, fail a check rather than send one of these inputs."""
        self.rehearsing, self._graded = True, graded

    def sending(self, name: str, encoded: Collection[object]) -> None:
        if not self.rehearsing:
            self._sent += [(name, data) for data in encoded][: max(0, 100_000 - len(self._sent))]
            self.exposed |= bool(encoded)
        elif any(each in self._graded for each in _inputs(name, encoded)):
            raise Failed("assertion")

    def received(self, value: object) -> None:
        if self.exposed and len(self._returned) < 100_000:
            self._returned.update(text for text in _texts_in(value) if len(text) > 1)

    def without_returned_text(self, words: str) -> str:
        for text in sorted(self._returned, key=len, reverse=True):
            words = words.replace(repr(text), "…").replace(text, "…")
        return words


def _inputs(name: str, encoded: Iterable[object]) -> Iterator[Input]:
    for data in encoded:
        if not (data is None or isinstance(data, bool) or (isinstance(data, dict) and "object" in data)):
            # What a function will say cannot be known beforehand, so all count as the same input.
            yield name, re.sub(r'("callback": \[|"iterator": )\d+', r"\1", json.dumps(data))


def _texts_in(value: Any) -> Iterator[str]:
    own = family(value)
    if own == "object":
        return
    if isinstance(value, str):
        yield from (value, value.strip(), *value.splitlines()[:100])
    elif isinstance(value, bytes):
        yield repr(value)
    elif isinstance(value, list | tuple | set | frozenset | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif own == "sympy":
        yield from map(str, getattr(value, "free_symbols", ()))
    elif own in ("pandas", "ndarray") and hasattr(value, "__array__"):
        for part in (value, *getattr(value, "axes", ())):
            if (array := np.asarray(part)).dtype.kind in "OUS":
                yield from _texts_in(array.tolist())
