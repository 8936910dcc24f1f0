"""Inside the student's process: the objects that the grader holds handles on, and what it can do to them."""

import contextlib
import copy
import inspect
import numbers
import operator
import pkgutil
import sys
from collections.abc import Callable, Mapping, MutableSequence, Sequence, Set
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from .. import wire
from ..wire import tensors
from ..wire.mutable import overwrite
from ..wire.protocol import ABILITIES, ARITHMETIC, dotted_name
from ..wire.reuse import Numbering, containers_in

Ask = Callable[[list[Any]], Any]  # puts a question to the grader, and returns its answer

_BASES: tuple[Any, ...] = (int, float, complex, bytes, list, tuple, set, frozenset)
_OPERATORS = (
    *("getitem", "setitem", "delitem", "contains", "neg", "pos", "abs", "invert", "index", "call"),
    *ARITHMETIC,
    *(f"i{name}" for name in ARITHMETIC),
)
_FUNCTIONS = (getattr, setattr, delattr, iter, next, len, reversed, bool, str, repr, format, dir, hash)


def _exit(manager: Any, error: Any, text: str) -> bool:
    """Leave a `with` block. `error` is None, one of the student's own, or the class of the check's."""
    error = error(text) if isinstance(error, type) else error
    return bool(manager.__exit__(None if error is None else type(error), error, None))


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, f"__{name}__") for name in _OPERATORS},
    **{f.__name__: f for f in (*_FUNCTIONS, float, int, complex, isinstance, copy.copy, copy.deepcopy)},
    "enter": lambda manager: manager.__enter__(),
    "exit": _exit,
}


def flattened(thing: Any) -> Any:
    """The value that an object stands for: a subclass's base, a Mapping's dict, anything numeric's number.

    An object that stands for none is returned itself. Whatever it says, it says without knowing what it will
    be compared with.
    """
    if isinstance(thing, type):
        return thing
    with contextlib.suppress(Exception):
        if isinstance(thing, str):
            return str.__str__(thing)
        for base in _BASES:
            if isinstance(thing, base):
                return base(thing)
        for kind in (pandas.DataFrame, pandas.Series) if (pandas := sys.modules.get("pandas")) else ():
            if isinstance(thing, kind):
                return kind(thing) if type(thing) is not kind else np.asarray(thing)
        if isinstance(thing, Mapping):
            return dict(islice(thing.items(), wire.MAX_BYTES))
        if isinstance(thing, Set | MutableSequence):
            return (set if isinstance(thing, Set) else list)(islice(thing, wire.MAX_BYTES))
        if (sympy := sys.modules.get("sympy")) and isinstance(thing, sympy.Poly):
            return thing.as_expr()
        if tensors.library_of(thing):
            return tensors.as_array(thing)
        if hasattr(type(thing), "__array__"):
            return np.asarray(thing)
        if isinstance(thing, numbers.Integral):
            return int(thing)
        if isinstance(thing, numbers.Rational) and type(thing) is not Fraction:
            return Fraction(int(thing.numerator), int(thing.denominator))
        if hasattr(type(thing), "__float__"):
            return float(thing)
    return thing


def encode_flattened(value: object, refer: Callable[[Any], Any], most: float = wire.MAX_BYTES) -> Any:
    """Encode a value, with each object in it replaced by the value that it stands for, if any."""
    inside: list[object] = []

    def flatten(thing: object) -> Any:
        if len(inside) > wire.MAX_DEPTH:
            raise wire.TooLarge
        if type(flat := flattened(thing)) is type(thing):
            return refer(thing)
        inside.append(thing)
        try:
            return wire.encode(flat, flatten, most)
        finally:
            inside.pop()

    return wire.encode(value, flatten, most)


class Objects:
    """Encodes and decodes values, and keeps alive each object that the grader has a handle on."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._held: dict[int, object] = {}
        self._callbacks: dict[int, object] = {}  # a function that is given again is the same one
        self.numbering = Numbering()

    @property
    def has_callbacks(self) -> bool:
        return bool(self._callbacks)

    def encode(self, value: object, operands: Sequence[object] = ()) -> Any:
        """Encode a value for the grader. What it shares with the request's `operands` is only named."""
        known = containers_in(operands, self._held)
        return wire.encode(value, self.refer, wire.MAX_BYTES, aliases=True, known=known)

    def decode(self, data: object) -> Any:
        return wire.Decoder(self._resolve).decode(data) if type(data) in (dict, list) else data

    def refer(self, thing: Any) -> Any:
        self._held[id(thing)] = thing
        if isinstance(thing, type) and issubclass(thing, BaseException):
            if thing.__module__ == "builtins":
                return {"named": dotted_name(thing)}
            bases = [self.refer(base) for base in thing.__bases__ if issubclass(base, BaseException)]
            return {"error": [id(thing), dotted_name(thing), bases]}
        named = isinstance(thing, type | FunctionType | BuiltinFunctionType)
        kind: Any = type(thing)
        return {"object": [id(thing), *_described(kind), dotted_name(thing) if named else ""]}

    def _resolve(self, data: Any) -> object:
        match data:
            case {"object": number}:
                return self._held[number]
            case {"named": name}:
                return pkgutil.resolve_name(name)
            case {"iterator": number}:
                return _Iterator(self._callback(number, "next", None))
        if (number := data["callback"][0]) not in self._callbacks:
            self._callbacks[number] = self._callback(*data["callback"])
        return self._callbacks[number]

    def _callback(
        self, number: int, name: str, parameters: list[tuple[str, int]] | None
    ) -> Callable[..., Any]:
        def callback(*arguments: object, **keywords: object) -> Any:
            numbers = self.numbering.of([*arguments, *keywords.values()])
            result, changed, same = self._ask([number, self.encode([arguments, keywords]), numbers])
            given = dict[object, object]([*enumerate(arguments), *keywords.items()])
            for place, content in changed:
                overwrite(given[place], self.decode(content))
            return self.decode(result) if same is None else given[same]

        callback.__name__ = callback.__qualname__ = name
        if parameters is not None:  # curve_fit, for one, counts them
            listed = [inspect.Parameter(name, kind) for name, kind in parameters]  # type: ignore[arg-type]
            vars(callback)["__signature__"] = inspect.Signature(listed)
        return callback


class _Iterator:
    def __init__(self, advance: Callable[[], object]) -> None:
        self._advance = advance

    def __iter__(self) -> "_Iterator":
        return self

    def __next__(self) -> object:
        return self._advance()


@lru_cache(maxsize=256)
def _described(kind: Any) -> tuple[str, list[str], list[str]]:
    def has(name: str) -> bool:
        return any(vars(base).get(name) for base in kind.__mro__[:-1])

    abilities = [name for name in (*ABILITIES, "__eq__") if has(name)]
    return kind.__name__, [dotted_name(base) for base in kind.__mro__[:-1]], abilities
