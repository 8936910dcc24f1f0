"""The values that cross to and from a student's process: JSON, never a pickle, and never evaluated.

A value arrives with its own type. Only an object of exactly such a type is a value: anything else, a subclass
too, stays where it is and crosses as a reference. Encoding runs beside student code and is trusted with
nothing. Decoding accepts any data, and returns a value or raises `Garbled`.
"""

import base64
import json
import math
import re
import warnings
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import formulas, standard, tables, tensors
from .standard import Allowance, Unsuited

MAX_BYTES = 8_000_000
MAX_DEPTH = 32
_DTYPE = re.compile(r"[<>|]([biufc]\d\d?|[mM]8(\[\w{1,4}\])?)")
_PYTHON_NUMBERS = {"b": bool, "i": int, "u": int, "f": float, "c": complex}
_AS_THEY_ARE = {type(None), bool, float, str}
_to_json = json.JSONEncoder(check_circular=False).encode
_KITS = {"standard": standard, "table": tables, "formula": formulas, "tensor": tensors}
_KIT_OF_PACKAGE = {"pandas": "table", "scipy": "table", "sympy": "formula"}


class Garbled(Exception):
    """Data that `encode` cannot have written."""


class Unbuilt(Garbled):
    """A library refused to put its value together again, which may be nobody's fault."""


class TooLarge(Exception):
    """A value past MAX_BYTES or MAX_DEPTH."""


def _no_references(value: object) -> Any:
    raise TypeError(f"a {type(value).__name__} is not a value")


def encode(
    value: object,
    refer: Callable[[Any], Any] = _no_references,
    most: float = math.inf,
    aliases: bool = False,
    known: Sequence[object] = (),
) -> Any:
    """Data for `json`. `refer` gives that of any object that is not a value; `most` bounds each part.

    With `aliases`, a part that it holds twice, as `[[0] * n] * n` does, is one in the copy too. A part that
    is among the `known` is written as its position there, for a Decoder that has the same list.
    """
    if type(value) in _AS_THEY_ARE:
        return value
    make = partial(_Encoder, refer, most, aliases, {id(part): place for place, part in enumerate(known)})
    data = (encoder := make(())).written(value, 0)
    return make(encoder.repeated).written(value, 0) if encoder.repeated else data


class _Encoder:
    def __init__(
        self,
        refer: Callable[[Any], Any],
        most: float,
        aliases: bool,
        known: dict[int, int],
        labelled: Container[int],
    ) -> None:
        self._refer, self._most, self._aliases, self._labelled = refer, most, aliases, labelled
        self._known = known
        self._seen: dict[int, object] = {}
        self.repeated: set[int] = set()

    def written(self, value: Any, depth: int) -> Any:
        if (kind := type(value)) in _AS_THEY_ARE:
            return value
        if kind is int:
            return value if value.bit_length() < 64 else {"int": hex(value)}
        if not (self._aliases and kind in (list, dict, set, np.ndarray)):
            return self._in_full(value, depth)
        if id(value) in self._known:
            return {"known": self._known[id(value)]}
        if (label := id(value)) in self._seen:
            self.repeated.add(label)
            return {"again": label}
        data = self._in_full(value, depth)  # one that holds itself gets too deep first
        self._seen[label] = value
        return {"label": [label, data]} if label in self._labelled else data

    def _in_full(self, value: Any, depth: int) -> Any:
        kind, written = type(value), self.written
        if depth > MAX_DEPTH:
            raise TooLarge
        if kind in (list, tuple, dict):
            if len(value) > self._most / 2:
                raise TooLarge
            if kind is dict:
                return {"dict": [[written(k, depth + 1), written(v, depth + 1)] for k, v in value.items()]}
            items = [written(item, depth + 1) for item in value]
            return items if kind is list else {"tuple": items}
        if kind is np.ndarray or (issubclass(kind, np.generic) and kind.__module__ == "numpy"):
            if value.size > self._most / 8:
                raise TooLarge
            if _DTYPE.fullmatch(dtype := value.dtype.str):
                content = [dtype, list(value.shape), base64.b64encode(value.tobytes()).decode()]
                return {"array" if kind is np.ndarray else "scalar": content}
        if formulas.is_unknown_function(value):
            kit = "formula"
        elif tensors.is_value(value):
            kit = "tensor"
        elif callable(value):
            return self._refer(value)
        else:
            kit = _KIT_OF_PACKAGE.get(str(kind.__module__).partition(".")[0], "standard")
        try:
            parts = _KITS[kit].take_apart(value)
        except Unsuited:
            return self._refer(value)
        if kit == "formula":
            return {kit: [encode(part, self._refer, self._most) for part in parts]}
        return {kit: [written(part, depth + 1) for part in parts]}


class Decoder:
    """Builds values from data. Unless it is `exact`, numpy's numbers become Python's, as checks expect."""

    def __init__(
        self, resolve: Callable[[Any], Any] = _no_references, exact: bool = True, known: Sequence[object] = ()
    ) -> None:
        self._resolve, self._exact, self._known = resolve, exact, known
        self._allowance = Allowance()
        self._labelled: dict[int, tuple[object, int]] = {}  # each with its size when written out
        self._repeats = 0
        self.only_basic = True  # it has met only Python's own numbers, text and containers, and arrays

    def decode(self, data: object) -> Any:
        try:
            return self._read(data, 0)
        except Unbuilt:
            raise
        except Exception as error:  # libraries refuse nonsense with errors of every kind
            raise Garbled(str(error)) from None

    def _read(self, data: Any, depth: int) -> Any:
        if not isinstance(data, dict | list):
            return data
        if depth > MAX_DEPTH:
            raise ValueError("nested too deeply")
        if isinstance(data, list):
            return [self._read(item, depth + 1) for item in data]
        [(tag, content)] = data.items()
        match tag, content:
            case "array" | "scalar", [str(dtype), list(shape), str(text)] if _DTYPE.fullmatch(dtype):
                array = np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
                if not (self._exact or shape) and array.dtype.kind in _PYTHON_NUMBERS:
                    return _PYTHON_NUMBERS[array.dtype.kind](array)
                return array if tag == "array" else array.reshape(())[()]
            case "tuple", list():
                return tuple(self._read(content, depth))
            case "dict", list():
                return {self._read(k, depth + 1): self._read(v, depth + 1) for k, v in content}
            case "int", str():
                return int(content, 16)
            case "label", [int(label), inner]:
                before = self._repeats
                value = self._read(inner, depth + 1)
                self._labelled[label] = value, len(json.dumps(inner)) // 4 + self._repeats - before
                return value
            case "known", int():
                self._allowance.spend(_entries(known := self._known[content]))
                return known
            case "again", int():
                value, size = self._labelled[content]
                self._allowance.spend(size)
                self._repeats += size
                return value
        self.only_basic = False
        if tag not in _KITS:
            return self._resolve(data)
        parts = Decoder()._read(content, depth) if tag == "formula" else self._read(content, depth)
        if tag == "standard":
            return standard.build(parts, self._allowance)
        try:
            with warnings.catch_warnings(action="ignore"):
                return _KITS[tag].build(parts, self._allowance)
        except Exception as error:
            raise Unbuilt(str(error)) from None


def _entries(value: Any) -> int:
    """Roughly how many numbers a check would meet in the value, if it looked at them all."""
    if type(value) in (list, tuple, dict):
        return 1 + sum(map(_entries, value.values() if type(value) is dict else value))
    return int(value.size) if type(value) is np.ndarray else 1


def copy(value: object, replace: Callable[[object], object] = lambda thing: thing) -> Any:
    """A deep copy of the values in `value`. Any other object in it stays the same, or is `replace`d."""
    objects: list[object] = []

    def refer(thing: object) -> object:
        objects.append(replace(thing))
        return {"object": len(objects) - 1}

    return Decoder(lambda reference: objects[reference["object"]]).decode(encode(value, refer))


def pack(data: object, most: float = math.inf) -> bytes:
    if len(line := _to_json(data).encode()) >= most:
        raise TooLarge
    return line + b"\n"


def unpack(line: bytes) -> Any:
    try:
        return json.loads(line.decode())
    except (ValueError, RecursionError) as error:
        raise Garbled(str(error)) from None
