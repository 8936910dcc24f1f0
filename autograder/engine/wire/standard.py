"""The standard library's values, and numpy's rarer ones, as simpler parts and back again.

`build`, here as in `tables` and `formulas`, is handed whatever a student's process sent.
"""

import base64
import io
import math
import re
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy import ma  # now, and not in every fork

_MAX_TERM = 2**10_000  # of a fraction; reducing one takes quadratic time
_MAX_RANGE = 10**7
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (set, frozenset)}
_MAPPINGS: dict[str, Any] = {kind.__name__: kind for kind in (Counter, OrderedDict)}
_DEFAULTS = {kind.__name__: kind for kind in (int, float, str, list, set, dict)}
_ENGINES = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


class Unsuited(Exception):
    """The object cannot be copied without loss."""


class Allowance:
    """Limits the size of what is built, since a few bytes can describe a huge range or matrix."""

    def __init__(self) -> None:
        self._left = 2 * _MAX_RANGE

    def spend(self, items: int) -> None:
        self._left -= abs(items)
        if self._left < 0:
            raise ValueError("too large")


def take_apart(value: Any) -> list[Any]:
    kind = type(value)
    if kind is complex:
        return ["complex", value.real, value.imag]
    if kind in (bytes, bytearray):
        return [kind.__name__, base64.b64encode(value).decode()]
    if kind in (set, frozenset):
        return [kind.__name__, list(value)]
    if kind in (Counter, OrderedDict):
        return [kind.__name__, dict(value)]
    if kind is defaultdict and any(value.default_factory is each for each in _DEFAULTS.values()):
        return ["defaultdict", value.default_factory.__name__, dict(value)]
    if kind is deque:
        return ["deque", list(value), value.maxlen]
    if kind is Fraction and max(abs(value.numerator), value.denominator) < _MAX_TERM:
        return ["fraction", int(value.numerator), int(value.denominator)]
    if kind is Decimal and abs(value.adjusted()) < 10_000:
        return ["decimal", str(value)]
    if kind is slice or (kind is range and not value[_MAX_RANGE:]):
        return [kind.__name__, value.start, value.stop, value.step]
    if kind in (io.StringIO, io.BytesIO) and not value.closed:
        return ["stream", value.getvalue(), value.tell()]
    if value is ...:
        return ["ellipsis"]
    if kind is date:
        return ["date", value.isoformat()]
    if kind in (datetime, time):
        return [kind.__name__, value.replace(tzinfo=None).isoformat(), zone_name(value.tzinfo), value.fold]
    if kind is timedelta:
        return ["timedelta", value.days, value.seconds, value.microseconds]
    return _numpy_parts(value)


def _numpy_parts(value: Any) -> list[Any]:
    kind = type(value)
    if kind in (np.str_, np.bytes_):
        return ["string", value.item()]
    if kind is np.ndarray and value.dtype.kind in "OUS":
        return ["items", value.dtype.str, value.shape, value.ravel().tolist()]
    if kind is np.ndarray and value.dtype.names:
        return ["records", value.shape, {name: value[name] for name in value.dtype.names}]
    if kind is np.matrix:
        return ["matrix", np.asarray(value)]
    if kind is ma.MaskedArray:
        return ["masked", value.shape, np.ravel(value.data), ma.getmaskarray(value).ravel()]
    if isinstance(value, np.dtype) and value.kind in "biufcmMOUS":
        return ["dtype", value.str]
    if kind is np.random.Generator and type(value.bit_generator).__name__ in _ENGINES:
        return ["generator", value.bit_generator.state]
    if kind is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] == "MT19937":
        return ["random state", value.get_state(legacy=False)]
    raise Unsuited


def build(parts: list[Any], allowance: Allowance) -> object:
    match parts:
        case ["complex", float(real), float(imag)]:
            return complex(real, imag)
        case ["bytes" | "bytearray" as kind, str(text)]:
            return base64.b64decode(text) if kind == "bytes" else bytearray(base64.b64decode(text))
        case [str(kind), list(items)] if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](items)
        case [str(kind), dict(items)] if kind in _MAPPINGS:
            return _MAPPINGS[kind](items)
        case ["defaultdict", str(default), dict(items)]:
            return defaultdict(_DEFAULTS[default], items)
        case ["deque", list(items), None | int() as most]:
            return deque(items, most)
        case ["fraction", int(above), int(below)] if max(abs(above), abs(below)) < _MAX_TERM:
            return Fraction(above, below)
        case ["decimal", str(digits)] if abs(Decimal(digits).adjusted()) < 10_000:
            return Decimal(digits)
        case ["range", int(start), int(stop), int(step)]:
            allowance.spend(len(range(start, stop, step)))
            return range(start, stop, step)
        case ["slice", start, stop, step]:
            return slice(start, stop, step)
        case ["stream", str() | bytes() as content, int(position)] if position <= len(content):
            stream = io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)
            stream.seek(position)
            return stream
        case ["ellipsis"]:
            return ...
        case ["date", str(text)]:
            return date.fromisoformat(text)
        case ["datetime" | "time" as kind, str(text), zone, int(fold)]:
            clock = datetime.fromisoformat(text) if kind == "datetime" else time.fromisoformat(text)
            return clock.replace(tzinfo=zone_named(zone), fold=fold)
        case ["timedelta", int(days), int(seconds), int(microseconds)]:
            return timedelta(days, seconds, microseconds)
    return _build_numpy(parts, allowance)


def _build_numpy(parts: list[Any], allowance: Allowance) -> object:
    match parts:
        case ["string", str() | bytes() as text]:
            return np.str_(text) if isinstance(text, str) else np.bytes_(text)
        case ["items", str(dtype), tuple(shape), list(items)] if re.fullmatch(r"[<>|](O|[US]\d+)", dtype):
            allowance.spend(len(items) * np.dtype(dtype).itemsize // 8)
            if dtype == "|O":
                return np.fromiter(items, object, len(items)).reshape(_sizes(shape))
            if all(type(item) in (str, bytes) for item in items):
                return np.array(items, dtype).reshape(_sizes(shape))
        case ["records", tuple(shape), dict(fields)] if all(type(f) is np.ndarray for f in fields.values()):
            layout = np.dtype([(name, f.dtype, f.shape[len(shape) :]) for name, f in fields.items()])
            allowance.spend(math.prod(_sizes(shape)) * max(1, layout.itemsize // 8))
            records = np.zeros(shape, layout)
            for name, field in fields.items():
                records[name] = field
            return records
        case ["matrix", np.ndarray() as array]:
            return np.matrix(array)
        case ["masked", tuple(shape), np.ndarray() as array, np.ndarray() as mask]:
            return ma.MaskedArray(array, mask).reshape(_sizes(shape))
        case ["dtype", str(name)] if re.fullmatch(r"[<>|]\w+(\[\w+\])?", name):
            return np.dtype(name)
        case ["generator", {"bit_generator": str(name)} as state] if name in _ENGINES:
            engine = getattr(np.random, name)(0)
            engine.state = _in_bounds(state)
            return np.random.Generator(engine)
        case ["random state", {"bit_generator": "MT19937"} as state]:
            generator = np.random.RandomState(0)
            generator.set_state(_in_bounds(state))
            return generator
    raise ValueError("unknown parts")


def _in_bounds(state: Any) -> Any:
    """numpy reads its buffers at these positions without looking."""
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("no generator has this state")
    return state


def _sizes(shape: tuple[object, ...]) -> list[int]:
    if not all(type(size) is int for size in shape):
        raise ValueError("not a shape")
    return [size for size in shape if isinstance(size, int)]


def zone_name(zone: tzinfo | None) -> str | float | None:
    """A time zone's key, or its offset in seconds."""
    if type(zone) is timezone:
        return zone.utcoffset(None).total_seconds()
    if zone is None:
        return None
    if key := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(key)
    raise Unsuited


def zone_named(name: object) -> tzinfo | None:
    if isinstance(name, float):
        return timezone(timedelta(seconds=name))
    return ZoneInfo(name) if isinstance(name, str) else None
