"""The plain data that crosses to and from a student's process: one line of JSON, never a pickle.

Encoding runs beside student code and is trusted with nothing. Decoding accepts any bytes: it returns
built-in values, numeric arrays and `Opaque` markers, or raises `Garbled`.
"""

import base64
import json
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

MAX_BYTES = 8_000_000
MAX_DEPTH = 32
_DTYPES = {"b": "|b1", "i": "<i8", "u": "<u8", "f": "<f8", "c": "<c16"}


class Garbled(Exception):
    """Bytes that `dumps` cannot have written."""


class TooLarge(Exception):
    """A value past MAX_BYTES or MAX_DEPTH."""


@dataclass(frozen=True, eq=False)
class Opaque:
    """Stands for an object that is not plain data."""

    type_name: str


def dumps(value: object, strict: bool = False) -> bytes:
    """With `strict`, an object that is not plain data is an error instead of an `Opaque`."""

    def encode(value: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise TooLarge
        if value is None or isinstance(value, bool | str | float):
            return value
        if isinstance(value, int):
            return value if value.bit_length() < 64 else {"int": hex(value)}
        if isinstance(value, complex):
            return {"complex": [value.real, value.imag]}
        if isinstance(value, dict):
            return {"dict": [[encode(k, depth + 1), encode(v, depth + 1)] for k, v in value.items()]}
        if isinstance(value, list | tuple | set | frozenset):
            if len(value) > MAX_BYTES / 2:
                raise TooLarge
            items = [encode(item, depth + 1) for item in value]
            return (
                items if isinstance(value, list) else {"tuple" if isinstance(value, tuple) else "set": items}
            )
        if hasattr(type(value), "__array__"):  # numpy's arrays and scalars, pandas and the like
            array = np.asarray(value)
            if array.size > MAX_BYTES / 8:
                raise TooLarge
            if array.dtype.kind not in _DTYPES:
                return encode(array.tolist(), depth + 1)
            array = array.astype(_DTYPES[array.dtype.kind])
            if not array.ndim:
                return encode(array.item(), depth + 1)
            return {"array": [array.dtype.kind, array.shape, base64.b64encode(array.tobytes()).decode()]}
        if isinstance(value, numbers.Rational) and value.denominator == 1:
            return encode(int(value.numerator), depth + 1)
        if hasattr(type(value), "__float__"):  # Fraction, Decimal, a sympy number
            return float(value)
        if strict:
            raise TypeError(f"a {type(value).__name__} is not plain data and cannot be sent to student code")
        return {"opaque": type(value).__name__}

    line = json.dumps(encode(value, 0)).encode() + b"\n"
    if len(line) > MAX_BYTES:
        raise TooLarge
    return line


def loads(line: bytes) -> Any:
    try:
        return _decode(json.loads(line), 0)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise Garbled(str(error)) from None


def _decode(data: object, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    match data:
        case None | bool() | int() | float() | str():
            return data
        case list():
            return [_decode(item, depth + 1) for item in data]
        case {"dict": list(pairs)}:
            return {_decode(k, depth + 1): _decode(v, depth + 1) for k, v in pairs}
        case {"tuple": list(items)}:
            return tuple(_decode(items, depth))
        case {"set": list(items)}:
            return set(_decode(items, depth))
        case {"int": str(digits)}:
            return int(digits, 16)
        case {"complex": [float(real), float(imag)]}:
            return complex(real, imag)
        case {"array": [str(kind), list(shape), str(content)]} if kind in _DTYPES:
            return np.frombuffer(base64.b64decode(content), _DTYPES[kind]).reshape(shape).copy()
        case {"opaque": str(name)}:
            return Opaque(name[:60])
    raise ValueError("unknown tag")
