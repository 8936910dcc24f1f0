"""Text that student code wrote is shown only if its process had seen no input that decides the grade."""

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import wire
from ..wire import tensors
from ..wire.mutable import is_generator
from .conform import family
from .trace import Failed

Input = tuple[str, Hashable]  # an answer's name, and one number or text that it was given


class Secrecy:
    """Remembers the inputs that one run has sent, and the text that came back."""

    def __init__(self, graded: Sequence["Secrecy"] = ()) -> None:
        """With the `graded` runs, this is a rehearsal, which fails a check rather than send their inputs."""
        self.exposed = False  # whether the present process has seen such an input
        self.rehearsing = bool(graded)
        self._sent: list[tuple[str, object]] = []
        self._graded = {each for run in graded for name, data in run._sent for each in _inputs(name, [data])}
        self._returned: set[str] = set()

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
        # What a function will say cannot be known beforehand, so all count as the same input.
        value = wire.Decoder(lambda reference: None if "object" in reference else "a function").decode(data)
        for part in _parts(value):
            if not (part is None or isinstance(part, bool) or (part in (0, 1, -1) and part is not value)):
                yield name, part


def _parts(value: Any) -> Iterator[Hashable]:
    """The numbers and texts in it, one of which may be fixed although the rest are random."""
    if isinstance(value, list | tuple | set | frozenset | deque | dict) and not hasattr(value, "shape"):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
    elif tensors.library_of(value):
        yield from tensors.as_array(value).ravel().tolist()
    elif hasattr(value, "shape") and family(value) != "sympy":
        array = np.asarray(value.tocoo().data if family(value) == "scipy" else value)
        items = array.ravel().tolist()
        yield from _parts(items) if array.dtype.kind in "OV" else items
    elif is_generator(value):
        yield str(wire.encode(value))
    else:
        yield value if isinstance(value, int | float | str | None) else str(wire.encode(value))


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
