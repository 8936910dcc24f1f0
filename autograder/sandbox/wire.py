"""The plain data that crosses to and from a student's process: one line of JSON, never a pickle.

Encoding runs beside student code and is trusted with nothing. Decoding accepts any bytes: it returns
built-in values, fractions, numeric arrays and `Opaque` markers, or raises `Garbled`.
"""

import base64
import contextlib
import json
import math
import numbers
import re
from collections.abc import Mapping, MutableSequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 8_000_000
MAX_DEPTH = 32
_MAX_TERM = 2**10_000  # of a fraction in a result; reducing one takes quadratic time
_DTYPE = re.compile(r"[<>|][biufc]\d\d?")
_PYTHON_NUMBERS = {"b": bool, "i": int, "u": int, "f": float, "c": complex}


class Garbled(Exception):
    """Bytes that `dumps` cannot have written."""


class TooLarge(Exception):
    """A value past MAX_BYTES or MAX_DEPTH."""


@dataclass(frozen=True, eq=False)
class Opaque:
    """Stands for an object that is not plain data."""

    type_name: str


def dumps(value: object, strict: bool = False) -> bytes:
    """`strict` is for a check's arguments, which arrive exactly as they are, or not at all.

    Without it, a numpy scalar or a Decimal becomes Python's own number, which is what a check expects of a
    result, and an object that is not plain data becomes an `Opaque`.
    """
    most = math.inf if strict else MAX_BYTES

    def encode(value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise TooLarge
        if strict and isinstance(value, np.number | np.bool_):
            return {"scalar": _array(np.asarray(value))}
        if value is None or isinstance(value, bool | str | float):
            return value
        if isinstance(value, int):
            return value if value.bit_length() < 64 else {"int": hex(value)}
        if isinstance(value, complex):
            return {"complex": [value.real, value.imag]}
        if isinstance(value, bytes):
            return {"bytes": base64.b64encode(value).decode()}
        if isinstance(value, MutableSequence) and not (strict or isinstance(value, list)):  # such as a deque
            value = list(islice(value, MAX_BYTES))
        if isinstance(value, dict if strict else Mapping):
            return {"dict": [[encode(k, depth + 1), encode(v, depth + 1)] for k, v in value.items()]}
        if isinstance(value, list | tuple | set | frozenset):
            if len(value) > most / 2:
                raise TooLarge
            items = [encode(item, depth + 1) for item in value]
            if isinstance(value, list):
                return items
            return {next(kind.__name__ for kind in (tuple, set, frozenset) if isinstance(value, kind)): items}
        if hasattr(type(value), "__array__"):  # numpy's arrays and scalars, pandas and the like
            array = np.asarray(value)
            if array.size > most / 8:
                raise TooLarge
            if not _DTYPE.fullmatch(array.dtype.str):
                return encode(array.tolist(), depth + 1)
            if array.ndim or strict:
                return {"array": _array(array)}
            return encode(_PYTHON_NUMBERS[array.dtype.kind](array), depth + 1)
        if isinstance(value, numbers.Rational):
            above, below = int(value.numerator), int(value.denominator)
            if below == 1 and not strict:
                return encode(above, depth + 1)
            if strict or max(abs(above), below) < _MAX_TERM:
                return {"fraction": [hex(above), hex(below)]}
        if strict and isinstance(value, Decimal):
            return {"decimal": str(value)}
        if strict:
            raise TypeError(f"a {type(value).__name__} is not plain data and cannot be sent to student code")
        if hasattr(type(value), "__float__"):  # Decimal, a sympy number
            with contextlib.suppress(TypeError):  # sympy has the method on expressions with symbols too
                return float(value)
        return {"opaque": type(value).__name__}

    line = json.dumps(encode(value, 0)).encode() + b"\n"
    if len(line) > most:
        raise TooLarge
    return line


def _array(array: NDArray[Any]) -> list[object]:
    return [array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()]


def loads(line: bytes, strict: bool = False) -> Any:
    try:
        return _decode(json.loads(line), 0, strict)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise Garbled(str(error)) from None


def _decode(data: object, depth: int, strict: bool) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    match data:
        case None | bool() | int() | float() | str():
            return data
        case list():
            return [_decode(item, depth + 1, strict) for item in data]
        case {"array": [str(dtype), list(shape), str(content)]} if _DTYPE.fullmatch(dtype):
            return np.frombuffer(base64.b64decode(content), dtype).reshape(shape).copy()
        case {"tuple": list(items)}:
            return tuple(_decode(items, depth, strict))
        case {"dict": list(pairs)}:
            return {_decode(k, depth + 1, strict): _decode(v, depth + 1, strict) for k, v in pairs}
        case {"set": list(items)}:
            return set(_decode(items, depth, strict))
        case {"frozenset": list(items)}:
            return frozenset(_decode(items, depth, strict))
        case {"int": str(digits)}:
            return int(digits, 16)
        case {"complex": [float(real), float(imag)]}:
            return complex(real, imag)
        case {"bytes": str(content)}:
            return base64.b64decode(content)
        case {"fraction": [str(above), str(below)]}:
            terms = int(above, 16), int(below, 16)
            if strict or max(map(abs, terms)) < _MAX_TERM:
                return Fraction(*terms)
        case {"scalar": array} if strict:
            return _decode({"array": array}, depth, strict)[()]
        case {"decimal": str(digits)} if strict:
            return Decimal(digits)
        case {"opaque": str(name)}:
            return Opaque(name[:60])
    raise ValueError("unknown tag")
