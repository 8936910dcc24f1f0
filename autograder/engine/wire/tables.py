"""pandas's labelled tables and scipy's sparse matrices, as simpler parts and back again.

Neither library is imported until one of its values is met.
"""

import re
from typing import Any

import numpy as np

from .standard import Allowance, Unsuited, zone_name, zone_named

_SPARSE = re.compile(r"(csr|csc|coo|lil|dok|dia|bsr)_(matrix|array)")
_EXTENSION = re.compile(
    r"U?Int\d+|Float\d+|boolean|str|string|period\[[\w-]+\]|interval\[[\w\[\]]+, (left|right|both|neither)\]"
)
_MAX_SIDE = 2_000_000


def take_apart(value: Any) -> list[Any]:
    kind = type(value)
    if kind.__module__.startswith("scipy"):
        if not _SPARSE.fullmatch(kind.__name__) or value.ndim != 2 or max(value.shape) > _MAX_SIDE:
            raise Unsuited
        entries = value.tocoo()
        return ["sparse", kind.__name__, *map(int, value.shape), entries.data, entries.row, entries.col]
    import pandas as pd

    if kind is pd.DataFrame:
        return ["frame", _labels(value.index), _labels(value.columns), [_column(c) for _, c in value.items()]]
    if kind is pd.Series:
        return ["series", _labels(value.index), value.name, _column(value)]
    if isinstance(value, pd.Index):
        return ["index", _labels(value)]
    if isinstance(value, pd.api.extensions.ExtensionArray):
        return ["array", _column(value)]
    if value is pd.NA or value is pd.NaT:
        return ["missing", value is pd.NaT]
    if kind is pd.Timestamp:
        return ["timestamp", value.asm8, zone_name(value.tzinfo)]
    if kind is pd.Timedelta:
        return ["timedelta", value.asm8]
    if kind is pd.Period:
        return ["period", value.ordinal, value.freqstr]
    if kind is pd.Interval:
        return ["interval", value.left, value.right, value.closed]
    raise Unsuited


def _labels(index: Any) -> list[Any]:
    import pandas as pd

    if type(index) is pd.RangeIndex:
        return ["range", range(index.start, index.stop, index.step), index.name]
    if type(index) is pd.MultiIndex:
        return ["levels", [_labels(level) for level in index.levels], [*map(np.array, index.codes)]]
    spacing = index.freqstr if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None
    return ["labels", _column(index), index.name, spacing]


def _column(column: Any) -> list[Any]:
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return ["numpy", np.asarray(column)]
    array = getattr(column, "array", column)
    if isinstance(dtype, pd.CategoricalDtype):
        return ["categories", _labels(dtype.categories), np.asarray(array.codes), bool(dtype.ordered)]
    if isinstance(dtype, pd.DatetimeTZDtype):
        return ["zoned", np.asarray(array.tz_convert(None)), zone_name(dtype.tz)]
    if _EXTENSION.fullmatch(str(dtype)):
        return ["extension", str(dtype), array.tolist()]
    raise Unsuited


def build(parts: list[Any], allowance: Allowance) -> object:
    match parts:
        case ["sparse", str(kind), int(height), int(width), *entries] if _SPARSE.fullmatch(kind):
            return _sparse(kind, (height, width), entries, allowance)
    import pandas as pd

    match parts:
        case ["frame", index, names, list(columns)]:
            rows = pd.RangeIndex(len(index := _index(index)))
            frame = pd.DataFrame({n: _series(column, rows) for n, column in enumerate(columns)}, rows)
            return frame.set_axis(index).set_axis(_index(names), axis=1)
        case ["series", index, name, column]:
            series = _series(column, _index(index))
            series.name = name
            return series
        case ["index", index]:
            return _index(index)
        case ["array", column]:
            return _array(column)
        case ["missing", bool(is_time)]:
            return pd.NaT if is_time else pd.NA
        case ["timestamp", np.datetime64() as moment, zone]:
            stamp = pd.Timestamp(moment)
            return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(zone_named(zone))
        case ["timedelta", np.timedelta64() as length]:
            return pd.Timedelta(length)
        case ["period", int(ordinal), str(spacing)]:
            return pd.Period(ordinal=ordinal, freq=spacing)
        case ["interval", left, right, str(closed)]:
            return pd.Interval(left, right, closed)
    raise ValueError("unknown parts")


def _series(column: object, index: Any) -> Any:
    import pandas as pd

    array = _array(column)
    return pd.Series(array, index, dtype=array.dtype)  # or pandas would take objects for text


def _index(parts: object) -> Any:
    import pandas as pd

    match parts:
        case ["range", range() as numbers, name]:
            return pd.RangeIndex(numbers, name=name)
        case ["levels", list(levels), list(codes)] if all(type(each) is np.ndarray for each in codes):
            levels = [_index(level) for level in levels]
            return pd.MultiIndex(levels, codes, names=[level.name for level in levels])
        case ["labels", column, name, None | str() as spacing]:
            array = _array(column)
            index = pd.Index(array, dtype=array.dtype, name=name, tupleize_cols=False)
            return type(index)(index, freq=spacing) if spacing else index
    raise ValueError("unknown labels")


def _array(parts: object) -> Any:
    import pandas as pd

    match parts:
        case ["numpy", np.ndarray(ndim=1) as array]:
            return array
        case ["categories", categories, np.ndarray() as codes, bool(ordered)]:
            return pd.Categorical.from_codes(codes, _index(categories), ordered)
        case ["zoned", np.ndarray() as moments, zone]:
            return pd.DatetimeIndex(moments).tz_localize("UTC").tz_convert(zone_named(zone)).array
        case ["extension", str(dtype), list(items)] if _EXTENSION.fullmatch(dtype):
            return pd.array(items, dtype=dtype)
    raise ValueError("unknown column")


def _sparse(kind: str, shape: tuple[int, int], entries: list[Any], allowance: Allowance) -> object:
    """Build a sparse matrix from coordinates, which scipy checks. It trusts any other layout."""
    from scipy import sparse

    data, rows, columns = entries
    if not all(type(each) is np.ndarray for each in entries) or max(shape) > _MAX_SIDE:
        raise ValueError("not a sparse matrix")
    allowance.spend(sum(shape) * (len(np.unique(rows - columns)) if kind.startswith("dia") else 1))
    return getattr(sparse, kind)(sparse.coo_array((data, (rows, columns)), shape=shape))
