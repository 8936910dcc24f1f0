"""Makes one side's copy of an argument say what the other side's now does."""

import io
import sys
from collections import deque
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from . import tensors

_GENERATORS = (np.random.Generator, np.random.RandomState)


def is_generator(value: object) -> bool:
    return isinstance(value, _GENERATORS)


def can_change(value: object) -> bool:
    if type(value) in (int, float, str, MethodType, FunctionType):  # most operands, and quicker to tell
        return False
    if type(value) is tuple:
        return any(map(can_change, value))
    containers = (np.ndarray, list, dict, set, deque, bytearray, io.IOBase, *_GENERATORS)
    return isinstance(value, containers) or _is_table(value) or tensors.can_change(value)


def _is_table(value: object) -> bool:
    pandas, sparse = sys.modules.get("pandas"), sys.modules.get("scipy.sparse")
    return bool(
        (pandas and type(value) in (pandas.DataFrame, pandas.Series)) or (sparse and sparse.issparse(value))
    )


def overwrite(old: Any, new: Any) -> Any:
    """Give `old` the content of `new` in place, and the rows and arrays inside it too.

    Returns `old`, or `new` if that cannot be done.
    """
    if type(old) is not type(new) or not can_change(old) or old is new:
        return new
    if isinstance(old, tuple):
        return tuple(map(overwrite, old, new)) if len(old) == len(new) else new
    if tensors.can_change(old):
        return old if tensors.overwrite(old, new) else new
    if isinstance(old, list):
        distinct = len({*map(id, old)}) == len(old) == len(new)
        old[:] = [*map(overwrite, old, new)] if distinct else new
    elif isinstance(old, dict) and not _is_table(old):
        distinct = len({*map(id, old.values())}) == len(old)
        merged = {key: overwrite(old.get(key), item) if distinct else item for key, item in new.items()}
        old.clear()
        old.update(merged)
    elif isinstance(old, np.ndarray):
        if (old.size, old.dtype) != (new.size, new.dtype) or not old.flags.writeable:
            return new
        if old.shape != new.shape:
            if not old.flags.forc:
                return new
            old.resize(new.shape, refcheck=False)
        old[...] = new
    elif isinstance(old, set | deque | bytearray):
        old.clear()
        old.update(new) if isinstance(old, set) else old.extend(new)
    elif isinstance(old, io.IOBase):
        old.seek(0)
        old.truncate()
        old.writelines([new.getvalue()])
        old.seek(new.tell())
    elif isinstance(old, np.random.RandomState):
        old.set_state(new.get_state(legacy=False))
    elif isinstance(old, np.random.Generator):
        state, before = new.bit_generator.state, old.bit_generator.state
        if _stream(state) == _stream(before):
            old.bit_generator.state = state
    else:
        vars(old).clear()
        vars(old).update(vars(new))
    return old


def _stream(state: Any) -> object:
    """What drawing never changes. Some other increments would give nothing but zeros."""
    return state["bit_generator"], state["state"].get("inc")
