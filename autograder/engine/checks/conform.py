"""Gives a check the kind of result that it was written for, which is the kind that the model answer gave.

Where that was a value, an object of the student's counts only as the value that it stands for, so that it
cannot lie. A table becomes an array where the model gave no table, and so on.
"""

import sys
from collections import deque
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, cast

import numpy as np

from .. import wire
from ..wire import tensors
from .handles import Handle, about, restricted, tensor_of, value_of
from .trace import Failed, Precedent, Trace, trace

_BASIC = {type(None), bool, int, float, complex, str, bytes, Fraction}
_MOST_DENSE = 10**7


def as_expected(value: Any, only_basic: bool, key: tuple[str, str], now: Trace) -> Any:
    """Turn a result into the kind that the model gave for `key`: an operation, and its object's name."""
    precedent = now.precedent
    if now.learning:
        if precedent.manner == "plain" and not (callable(value) or key[0] == "iter"):
            value = conform(value, 0)
        known = precedent.results.get(key)
        precedent.is_rich |= not only_basic and richness(value) > 0
        precedent.has_formulas |= not only_basic and "sympy" in sys.modules
        if known is None or (not only_basic and richness(value) > richness(known)):
            precedent.results[key] = _as_an_example(value)
        precedent.outlines.setdefault(key, set()).add(_outline(value))
        return value
    like = precedent.results[key] if key in precedent.results else _item_of_a_value(precedent, key)
    if like is not None and (not only_basic or precedent.has_formulas):
        value = conform(value, like)
    if key in precedent.outlines and _outline(value) not in precedent.outlines[key] and richness(like):
        kind = "wrong_labels" if family(value) == family(like) == "pandas" else "misfit"
        now.misfit = Failed("no_return" if value is None and now.called else kind)
    return value


class _SomeObject:
    """Stands in a precedent for an object of the model answer's, whose process is gone."""


class _SomeTensor:
    """Stands in a precedent for a tensor. A real one would start its library in the process that forks."""

    def __init__(self, tensor: object) -> None:
        self.library = tensors.library_of(tensor)


def _as_an_example(value: object) -> object:
    """What must be remembered of a model's result. Any of Python's own values is as good as another."""
    if not richness(value):
        return None if value is None else 0
    with tensors.as_objects():
        return wire.copy(value, _stand_in)


def _stand_in(thing: object) -> object:
    if issubclass(type(thing), Handle):
        return _SomeObject()
    return _SomeTensor(thing) if tensors.library_of(thing) else Exception


def _item_of_a_value(precedent: Precedent, key: tuple[str, str]) -> object:
    """An example for a generator's items, where the model answer gave a list in its place."""
    if key[0] in ("next", "getitem"):
        for (_, step), like in precedent.results.items():
            if step == key[1] and like is not None and family(like) != "object":
                return max(like, key=richness, default=0) if type(like) in (list, tuple, set) else 0
    return None


def family(value: object) -> str:
    """Which library's notion it is, or "" for Python's own values and arrays."""
    if (kind := type(value)) in _BASIC:
        return ""
    if issubclass(kind, Handle | _SomeObject):
        return "object"
    if kind is _SomeTensor:
        return cast(_SomeTensor, value).library
    if kind in (Decimal, deque, np.matrix, np.ma.MaskedArray, type) or (
        isinstance(value, np.ndarray) and value.dtype.kind in "OUS"
    ):
        return kind.__name__
    return tensors.library_of(value) or _library_of(cast(Any, kind))


@lru_cache
def _library_of(kind: Any) -> str:
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__ if base.__module__}
    return "".join(packages & {"pandas", "scipy", "sympy"})


def richness(value: object) -> int:
    """2 if it holds an object, 1 if it holds a library's value, and otherwise 0."""
    if type(value) in _BASIC:
        return 0
    if own := family(value):
        return 2 if own == "object" else 1
    if isinstance(value, list | tuple | set | frozenset | dict):
        return max(map(richness, value.items() if isinstance(value, dict) else value), default=0)
    return 0


def conform(value: Any, like: Any) -> Any:
    kind, own = type(value), family(value)
    if isinstance(value, str | bytes) and own != "object" and family(like) == "sympy":
        raise Failed("misfit")  # sympy would run it as code
    if kind in _BASIC or family(like) == "object":
        return value
    if own == "object":
        if family(like) == "torch" and "torch.Tensor" in about(value).classes:
            copy = tensor_of(value)  # a check may look whether it was detached
            has_graph = value.requires_grad is True and (copy.is_floating_point() or copy.is_complex())
            return copy.requires_grad_().clone() if has_graph else copy
        flat = value_of(value)
        if not isinstance(flat, Handle):
            return conform(flat, like)
        if family(like) and "".join(about(flat).classes[:1]).startswith(f"{family(like)}."):
            trace.get().incidents.append(("uncopied", ""))
        return restricted(flat)
    if own and own != family(like):
        simpler = _simpler(value, own)
        return value if simpler is value else conform(simpler, like)
    if own == "ndarray" and value.dtype.kind == "O":
        example = max(like.flat, key=richness, default=0)
        return np.fromiter((conform(x, example) for x in value.flat), object, value.size).reshape(value.shape)
    if own == "pandas" and hasattr(value, "iloc") and hasattr(like, "iloc"):
        return _without_objects(value, like)
    if own:
        return value
    if isinstance(value, dict):
        example = max(like.values(), key=richness, default=0) if isinstance(like, dict) else _if_formula(like)
        known, key_like = (like, max(like, key=richness, default=0)) if isinstance(like, dict) else ({}, 0)
        items = [
            (conform(key, key_like), conform(item, known.get(key, example))) for key, item in value.items()
        ]
        value.clear()
        for key, item in items:  # not `update`, which a Counter has its own meaning for
            value[key] = item
    elif kind in (list, tuple, set, frozenset):
        others = list(like) if type(like) in (list, tuple, set, frozenset, deque) else [_if_formula(like)]
        if type(like) is not tuple or len(others) != len(value):
            others = [max(others, key=richness, default=0)] * len(value)
        return kind(map(conform, value, others))
    return value


def _if_formula(like: object) -> object:
    return like if family(like) == "sympy" else 0


def _without_objects(table: Any, like: Any) -> Any:
    def holds_objects(each: Any) -> bool:
        kinds = each.dtypes if each.ndim == 2 else [each.dtype]
        return any(kind == np.dtype(object) for kind in kinds) and richness(each.to_numpy().tolist()) == 2

    return table.map(lambda x: conform(x, 0)) if holds_objects(table) and not holds_objects(like) else table


def plain(value: object) -> Any:
    """Turn a value into Python's own values and arrays, as far as it has such a form."""
    return conform(dict(value) if isinstance(value, dict) and not family(value) else value, 0)


def _simpler(value: Any, own: str) -> Any:
    if tensors.library_of(value):
        array = tensors.as_array(value)
        return array if array.ndim else array.item()
    if own == "Decimal":
        return float("nan") if value.is_nan() else float(value)
    if own == "MaskedArray":  # numpy's assertions would pass over what is masked
        return (
            np.where(value.mask, np.nan, value.data)
            if value.mask.any() and value.dtype.kind in "biufc"
            else value.data
        )
    if own in ("deque", "ndarray"):
        return list(value) if own == "deque" else value.tolist()
    if own == "matrix" or (own == "pandas" and hasattr(value, "__array__")):
        return np.asarray(value)
    if own == "scipy" and value.shape[0] * value.shape[1] <= _MOST_DENSE:
        return value.toarray()
    if own == "sympy":
        return _number(value)
    return value


def _number(formula: Any) -> Any:
    if getattr(formula, "is_Matrix", False):
        return formula.tolist()
    if getattr(formula, "is_Rational", False):
        return int(formula.p) if formula.q == 1 else Fraction(int(formula.p), int(formula.q))
    if type(formula).__name__ in ("BooleanTrue", "BooleanFalse"):
        return bool(formula)
    try:
        number = complex(formula) if formula.is_number is True else formula
    except (TypeError, ValueError, ArithmeticError, AttributeError):
        return formula
    return number.real if isinstance(number, complex) and not number.imag else number


def aligned(got: Any, expected: Any) -> Any:
    """Put a table's rows and columns into the order of the expected table. Other values stay as they are."""
    if not all(family(each) == "pandas" and hasattr(each, "iloc") for each in (got, expected)):
        return got
    if got.ndim != expected.ndim:
        raise Failed("misfit")
    for axis, (theirs, ours) in enumerate(zip(got.axes, expected.axes, strict=True)):
        if not theirs.equals(ours):
            unique = theirs.is_unique and ours.is_unique and len(theirs) == len(ours)
            if not unique or ((order := theirs.get_indexer(ours)) < 0).any():
                raise Failed("wrong_columns" if axis else "wrong_rows")
            got = got.take(order, axis=axis)
    return got


def _outline(value: Any) -> Hashable:
    """What a check may take for granted about a result without looking."""
    own = family(value)
    if own == "object":
        return own, about(value).abilities - {"__eq__"}
    if own == "pandas" and hasattr(value, "iloc"):
        return own, *((axis.nlevels, frozenset(map(repr, axis[:1000]))) for axis in value.axes)
    if tensors.library_of(value):
        return own, tuple(value.shape)
    if own == "scipy" or (own == "sympy" and getattr(value, "is_Matrix", False)):
        return own, value.shape
    if own == "sympy":
        return own, frozenset({"Expr", "Relational", "Set"} & {base.__name__ for base in type(value).__mro__})
    return own or (tuple(map(_outline, value[:10])) if isinstance(value, list | tuple) else value is None)
