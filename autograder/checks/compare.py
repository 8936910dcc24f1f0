"""Comparisons that say what is wrong, in order: type, shape, finiteness, value."""

import hashlib
import math
import pprint
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..messages import Message
from ..notebook.tracing import Incident
from ..sandbox.wire import Opaque

# A student's own class could be named after a graded input, so only these names are shown.
_KNOWN_TYPES = {
    *("NoneType", "str", "bytes", "dict", "set", "frozenset", "range", "ellipsis", "function", "method"),
    *("generator", "coroutine", "map", "zip", "filter", "dict_values", "dict_keys", "type", "module"),
}


@dataclass(frozen=True)
class WrongValue:
    """What a failed comparison saw. Students who made the same mistake fail with the same one."""

    step: int  # which comparison of the check
    value: NDArray[Any]
    tolerance: NDArray[Any]

    def resembles(self, other: "WrongValue") -> bool:
        if (self.step, self.value.shape) != (other.step, other.value.shape):
            return False
        ours, theirs = _floats(self.value), _floats(other.value)
        tolerance = self.tolerance if self.tolerance.shape == ours.shape else self.tolerance.max(initial=0)
        with np.errstate(all="ignore"):
            close = np.abs(ours - theirs) <= _floats(np.asarray(tolerance))
        return bool((close | (self.value == other.value) | (np.isnan(ours) & np.isnan(theirs))).all())

    def rounded(self) -> str:
        """The value to about the tolerance, for grouping equal results."""
        step = _floats(self.tolerance).real.max(initial=0)
        with np.errstate(all="ignore"):
            return str((self.step, (np.round(_floats(self.value) / (step or 1e-9)) + 0j).tolist()))


class Failed(BaseException):
    """The student's answer fails the running check. A check's `except Exception` cannot swallow it."""

    def __init__(self, kind: str, seen: WrongValue | None = None, **details: object) -> None:
        self.message = Message(kind, {"name": trace.get().last_name, **details})
        self.seen = seen
        self.classes: list[str] = []  # of what their code raised, by name
        self.missing = ""  # the name that their code lacked
        self.withheld = False  # the message leaves out text that might repeat the graded inputs


@dataclass
class Trace:
    """What one run of one check has touched and measured."""

    measuring: bool = False  # go on past a miss, to find the largest
    names: list[str] = field(default_factory=list)
    called: bool = False  # whether the last name was a function
    incidents: list[Incident] = field(default_factory=list)
    steps: int = 0
    margin: float = 0.0  # the largest error so far, in tolerances
    first_miss: Failed | None = None

    @property
    def last_name(self) -> str:
        return self.names[-1] if self.names else "The answer"


trace: ContextVar[Trace] = ContextVar("trace")


def as_array(value: object, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
    """A student's result as an array of finite numbers, so that a check can compute with it safely."""
    array = _numbers(value)
    if shape is not None and array.shape != tuple(shape):
        raise _wrong_shape(array.shape, tuple(shape))
    if not _is_finite(array):
        raise Failed("not_finite")
    return array


def assert_close(
    got: object, expected: ArrayLike, *, atol: float = 0, rtol: float = 0, where: ArrayLike | None = None
) -> None:
    """Fail unless `got` has the shape of `expected`, and |got − expected| ≤ atol + rtol·|expected|.

    Without a tolerance the values must be equal; integers of any size compare exactly.
    `where` is a mask of the entries that count.
    """
    wanted, now = _widened(np.asarray(expected)), trace.get()
    numeric = wanted.dtype.kind in "biufc" or all(isinstance(x, int | float | Fraction) for x in wanted.flat)
    if not numeric or not _is_finite(wanted) or not 0 <= atol + rtol < math.inf:
        raise ValueError("assert_close needs finite numbers; for text, dicts and sets, use assert_equal")
    array = _numbers(got)
    if array.dtype.kind == "b" and wanted.dtype.kind != "b":
        raise Failed("wrong_type", got="bool")
    now.steps += 1
    if array.shape != wanted.shape:
        raise _wrong_shape(array.shape, wanted.shape, WrongValue(now.steps, array, np.asarray(atol)))
    counted = np.ones(wanted.shape, bool) if where is None else np.asarray(where, bool)
    array, wanted = array[counted], wanted[counted]
    if not wanted.size:
        raise ValueError("assert_close was given nothing to compare")
    if not _is_finite(array):
        raise Failed("not_finite", WrongValue(now.steps, array, np.asarray(atol)))

    with np.errstate(all="ignore"):
        if _may_round(array) or _may_round(wanted):
            exact = np.frompyfunc(lambda x: Fraction(x.real), 1, 1)
            error = np.abs(exact(array) - exact(wanted)) + exact(np.abs(_floats(array).imag))
            tolerance = Fraction(atol) + Fraction(rtol) * np.abs(exact(wanted))
        else:
            error, tolerance = np.abs(_floats(array) - wanted), atol + rtol * np.abs(wanted)
        ratios = np.where(error > 0, _floats(error).real / _floats(tolerance).real, 0)
    worst = int(ratios.argmax())
    now.margin = max(now.margin, float(ratios[worst]))
    if (error > tolerance).any():
        size = _decade(error[worst])
        if rtol and not atol and wanted[worst]:
            size = _decade(100 * rtol * min(float(ratios[worst]), 1e300), "%")
        seen = WrongValue(now.steps, array, tolerance)
        if atol or rtol >= 1e-5:
            parts = [text for given, text in ((atol, f"{atol:g}"), (rtol, f"{100 * rtol:g}%")) if given]
            miss = Failed("off", seen, **size, tolerance=" + ".join(parts))
        elif rtol:
            miss = Failed("imprecise", seen, **size, digits=math.ceil(-math.log10(rtol) - 1e-9))
        else:
            miss = Failed("inexact", seen, **size)
        now.first_miss = now.first_miss or miss
        if not now.measuring:
            raise miss


def assert_equal(got: object, expected: object) -> None:
    """Fail unless the plain data are equal. Lists, tuples and arrays count as one kind."""
    got, now = _plain(got), trace.get()
    now.steps += 1
    if not _equal(got, _plain(expected)):
        try:
            text = pprint.pformat(got)  # which sorts a dict's keys
        except ValueError:  # an integer too long to print
            text = ""
        digest = np.frombuffer(hashlib.sha256(ascii(text).encode()).digest(), np.uint8)
        raise Failed("assertion", WrongValue(now.steps, digest, np.asarray(0)))


def _equal(got: object, expected: object) -> bool:
    """A fraction also equals the float nearest to it."""
    if isinstance(got, Fraction) and isinstance(expected, float):
        return abs(got) < 1e308 and float(got) == expected
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(_equal, got, expected))
    if isinstance(got, dict) and isinstance(expected, dict):
        return got.keys() == expected.keys() and all(_equal(got[key], expected[key]) for key in got)
    return got == expected


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def assert_raises(error: type[BaseException], function: Callable[..., object], *arguments: object) -> None:
    """Fail unless the student's function raises an error of this type, or of one derived from it."""
    try:
        function(*arguments)
    except Failed as failed:
        if error.__name__ not in failed.classes:
            raise
    else:
        raise Failed("did_not_raise", error=error.__name__)


def _numbers(value: object) -> NDArray[Any]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list | tuple):
            waiting += item
        elif value is None:
            raise Failed("no_return" if trace.get().called else "is_none")
        elif not isinstance(item, int | float | complex | Fraction | np.ndarray | np.number | np.bool_):
            name = item.type_name if isinstance(item, Opaque) else type(item).__name__
            raise Failed("wrong_type", got=name if name in _KNOWN_TYPES else "")
    try:
        array = np.asarray(value)
    except ValueError:
        raise Failed("ragged") from None
    if array.dtype.kind == "O" and any(isinstance(x, Fraction) for x in array.flat):
        floats = _floats(array)
        return floats if floats.imag.any() else floats.real
    return _widened(array)


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    """In 64 bits, so that arithmetic on a uint8 or a float16 does not wrap round or overflow."""
    wide = {"i": np.int64, "u": np.int64 if array.itemsize < 8 else np.uint64, "f": float, "c": complex}
    with np.errstate(all="ignore"):
        return array.astype(wide.get(array.dtype.kind, array.dtype), copy=False)


def _wrong_shape(got: tuple[int, ...], wanted: tuple[int, ...], seen: WrongValue | None = None) -> Failed:
    """Only the usual slips are spelt out: any other size could be the digits of a graded input."""
    usual = {0, 1, 2, math.prod(wanted), *(size + step for size in wanted for step in (-1, 0, 1))}
    shown = len(got) <= len(wanted) + 2 and usual.issuperset(got)
    return Failed("wrong_shape", seen, got=str(got) if shown else "", wanted=str(wanted))


def _may_round(array: NDArray[Any]) -> bool:
    """Whether it holds integers that a float cannot."""
    return array.dtype.kind == "O" or (array.dtype.kind in "iu" and np.abs(array / 2**53).max() >= 1)


def _floats(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind != "O":
        return array if array.dtype.kind in "fc" else array.astype(float)
    clipped = [x if isinstance(x, float | complex) else max(-1e308, min(x, 1e308)) for x in array.flat]
    return np.array(clipped, complex).reshape(array.shape)


def _is_finite(array: NDArray[Any]) -> bool:
    return bool(np.isfinite(_floats(array)).all())


def _decade(error: float | Fraction, unit: str = "") -> dict[str, str]:
    """The powers of ten on either side: the error itself would give the expected value away."""
    ratio = Fraction(1e308 if error == math.inf else error)
    power = math.floor(math.log10(ratio.numerator) - math.log10(ratio.denominator) + 1e-12)
    low, high = (f"{10.0**p:g}" if -5 < p < 6 else f"1e{p}" for p in (power, power + 1))
    return {"low": low + unit, "high": high + unit}
