"""Comparisons that say what is wrong, in order: type, shape, finiteness, value."""

import math
from collections.abc import Callable
from fractions import Fraction
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..running.outcome import WrongValue, as_floats
from .conform import aligned, family, plain
from .handles import Handle, about
from .trace import Failed, failure_in, trace

# A student's own class could be named after a graded input, so only these names are shown.
_KNOWN_TYPES = {
    *("NoneType", "str", "bytes", "dict", "set", "frozenset", "ellipsis", "function", "method"),
    *("generator", "coroutine", "map", "zip", "filter", "dict_values", "dict_keys", "type", "module"),
}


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
    `where` is a mask of the entries that count. Two tables are compared by their labels, in any order.
    """
    got = aligned(got, expected)
    wanted, now = _widened(np.asarray(plain(expected))), trace.get()
    if family(expected) == "pandas" and wanted.dtype.kind == "f" and (gaps := np.isnan(wanted)).any():
        if (array := _numbers(got)).shape == gaps.shape and not np.isnan(as_floats(array))[gaps].all():
            raise Failed("assertion")  # a table's missing values must be missing
        wanted, where = np.where(gaps, 0, wanted), ~gaps if where is None else ~gaps & np.asarray(where, bool)
    numeric = wanted.dtype.kind in "biufc" or all(isinstance(x, int | float | Fraction) for x in wanted.flat)
    if isinstance(atol, list | tuple) or getattr(atol + rtol, "size", 1) > 1:
        raise ValueError("atol and rtol are single numbers")
    if not numeric or not _is_finite(wanted) or not 0 <= atol + rtol < math.inf:
        raise ValueError("assert_close needs finite numbers; for text, dicts and sets, use assert_equal")
    if where is not None and got is not None:
        got = _none_as_nan(plain(got))
    array = _numbers(got, keep_fractions=wanted.dtype.kind == "O")
    if array.dtype.kind == "b" and wanted.dtype.kind != "b":
        raise Failed("wrong_type", got="bool")
    now.steps += 1
    if array.shape != wanted.shape:
        raise _wrong_shape(array.shape, wanted.shape, WrongValue(now.steps, array, np.asarray(atol)))
    counted = ... if where is None else np.asarray(where, bool)
    array, wanted = array[counted].flatten(), wanted[counted].ravel()
    if not wanted.size:
        raise ValueError("assert_close was given nothing to compare")
    if not _is_finite(array):
        raise Failed("not_finite", WrongValue(now.steps, array, np.asarray(atol)))

    with np.errstate(all="ignore"):
        if _may_round(array) or _may_round(wanted):
            exact = np.frompyfunc(lambda x: Fraction(x.real), 1, 1)
            error = np.abs(exact(array) - exact(wanted)) + exact(np.abs(as_floats(array).imag))
            tolerance = Fraction(atol) + Fraction(rtol) * np.abs(exact(wanted))
        else:
            error, tolerance = np.abs(as_floats(array) - wanted), atol + rtol * np.abs(wanted)
        ratios = np.where(error > 0, as_floats(error).real / as_floats(tolerance).real, 0)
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


def assert_estimate(
    got: object, expected: ArrayLike, *, error: ArrayLike, false_failures: float = 1e-6
) -> None:
    """Fail unless a Monte Carlo result lies as near to `expected` as its standard `error` lets one expect.

    A correct answer whose errors are normal and no larger fails with a chance of at most `false_failures`.
    """
    wanted, now = np.asarray(plain(expected), float), trace.get()
    spread = np.broadcast_to(np.asarray(error, float), wanted.shape)
    if not (wanted.size and _is_finite(wanted + spread) and (spread > 0).all() and 0 < false_failures < 1):
        raise ValueError("assert_estimate needs finite numbers, a positive error and a chance below 1")
    array = as_floats(as_array(aligned(got, expected), wanted.shape))
    now.steps += 1
    most = -NormalDist().inv_cdf(false_failures / (2 * wanted.size))
    with np.errstate(all="ignore"):
        distance = float((np.abs(array - wanted) / spread).max())
    # A mistake that lies within two standard errors of the limit would pass one time in forty.
    now.gauge = f"{distance:.2g} of {most:.2g} standard errors", most < distance < most + 2
    if distance > most:
        # Two students with one mistake each draw their own numbers, and differ by √2 errors at a time.
        raise Failed("unlikely", WrongValue(now.steps, array, 4 * math.sqrt(2) * spread))


def assert_equal(got: object, expected: object) -> None:
    """Fail unless the values are equal. Lists, tuples and arrays count as one kind."""
    got, now = _listed(plain(aligned(got, expected))), trace.get()
    now.steps += 1
    if not _equal(got, _listed(plain(expected))):
        raise Failed("assertion", WrongValue.exactly(now.steps, got))


def _equal(got: object, expected: object) -> bool:
    """Whether two values are equal, counting a fraction as its nearest float, and NaN as NaN."""
    if type(got) is Fraction and isinstance(expected, float):
        return abs(got) < 1e308 and float(got) == expected
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(_equal, got, expected))
    if isinstance(got, dict) and isinstance(expected, dict):
        return got.keys() == expected.keys() and all(_equal(got[key], expected[key]) for key in got)
    if type(got) is float and isinstance(expected, float) and math.isnan(got):
        return math.isnan(expected)
    return got is expected or (isinstance(equal := got == expected, bool | np.bool_) and bool(equal))


def _listed(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return _listed(value.tolist()) if value.dtype.kind == "O" else value.tolist()
    if type(value) is dict:
        return {key: _listed(item) for key, item in value.items()}
    return [_listed(item) for item in value] if type(value) is list or type(value) is tuple else value


def assert_raises(error: type[BaseException], function: Callable[..., object], *arguments: object) -> None:
    """Fail unless the student's function raises an error of this type, or of one derived from it."""
    try:
        function(*arguments)
    except BaseException as raised:
        if not (failed := failure_in(raised)) or error.__name__ not in failed.classes:
            raise
    else:
        raise Failed("did_not_raise", error=error.__name__)


def _numbers(value: object, keep_fractions: bool = False) -> NDArray[Any]:
    waiting = [value := plain(value)]
    while waiting:
        item = waiting.pop()
        if type(item) is list or type(item) is tuple:
            waiting += item
        elif value is None:
            raise Failed("no_return" if trace.get().called else "is_none")
        elif isinstance(item, Handle) or not _is_numeric(item):
            raise _wrong_type(item)
    try:
        array = np.asarray(value)
    except ValueError:
        raise Failed("ragged") from None
    if array.dtype.kind == "O" and not keep_fractions and any(isinstance(x, Fraction) for x in array.flat):
        floats = as_floats(array)
        return floats if floats.imag.any() else floats.real
    return _widened(array)


def _none_as_nan(value: object) -> object:
    if type(value) is list or type(value) is tuple:
        return [*map(_none_as_nan, value)]
    return math.nan if value is None else value


def _is_numeric(item: object) -> bool:
    if isinstance(item, np.ndarray | np.generic):
        return item.dtype.kind in "biufc"
    return isinstance(item, int | float | complex | Fraction | range)


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    """The array in 64 bits, so that arithmetic on a uint8 or a float16 does not overflow."""
    wide = {"i": np.int64, "u": np.int64 if array.itemsize < 8 else np.uint64, "f": float, "c": complex}
    if array.dtype == (wanted := wide.get(array.dtype.kind, array.dtype)):
        return array
    with np.errstate(all="ignore"):
        return array.astype(wanted)


def _wrong_type(value: object) -> Failed:
    name = about(value).type_name if isinstance(value, Handle) else type(value).__name__
    return Failed("wrong_type", got=name if name in _KNOWN_TYPES else "")


def _wrong_shape(got: tuple[int, ...], wanted: tuple[int, ...], seen: WrongValue | None = None) -> Failed:
    """The failure for a wrong shape. It names only the usual slips: other sizes could spell an input."""
    usual = {0, 1, 2, math.prod(wanted), *(size + step for size in wanted for step in (-1, 0, 1))}
    shown = len(got) <= len(wanted) + 2 and usual.issuperset(got)
    return Failed("wrong_shape", seen, got=str(got) if shown else "", wanted=str(wanted))


def _may_round(array: NDArray[Any]) -> bool:
    """Whether it holds integers that a float cannot."""
    return array.dtype.kind == "O" or (array.dtype.kind in "iu" and np.abs(array / 2**53).max() >= 1)


def _is_finite(array: NDArray[Any]) -> bool:
    return bool(np.isfinite(as_floats(array)).all())


def _decade(error: float | Fraction, unit: str = "") -> dict[str, str]:
    """The powers of ten on either side: the error itself would give the expected value away."""
    ratio = Fraction(1e308 if error == math.inf else error)
    power = math.floor(math.log10(ratio.numerator) - math.log10(ratio.denominator) + 1e-12)
    low, high = (f"{10.0**p:g}" if -5 < p < 6 else f"1e{p}" for p in (power, power + 1))
    return {"low": low + unit, "high": high + unit}
