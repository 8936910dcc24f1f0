"""Stand-ins for the objects that stay in the student's process.

A handle forwards attributes, calls, items, iteration and arithmetic. It never asks its object to compare
itself: it compares the value that the object stands for, or failing that, its identity.
"""

import operator
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import FunctionType, GeneratorType
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..wire import tensors
from ..wire.protocol import ABILITIES, ARITHMETIC, dotted_name
from .trace import Failed, trace

_own = object.__getattribute__  # a handle's own would ask the student's process


class Route(NamedTuple):
    """How a check reached an object, which is what its failures are named after."""

    answer: str  # the notebook's name from which the check reached the object
    step: str  # the last name on the way


class Link(Protocol):
    def do(self, operation: str, route: Route, /, *operands: object, **keywords: object) -> Any: ...


class About(NamedTuple):
    """What the student's process says of an object."""

    number: int
    type_name: str
    classes: tuple[str, ...]
    abilities: frozenset[str]
    own_name: str


def make_handle(link: Link, about: About, route: Route, restricted: bool = False) -> "Handle":
    abilities = frozenset(about.abilities.intersection(ABILITIES))
    handle: Handle = object.__new__(Restricted if restricted else _with_abilities(about.type_name, abilities))
    for slot, value in zip(Handle.__slots__, (link, about, route), strict=True):
        object.__setattr__(handle, slot, value)
    return handle


def about(handle: "Handle") -> About:
    return _own(handle, "_spingrade_about")  # type: ignore[no-any-return]


def link_of(handle: "Handle") -> Link:
    return _own(handle, "_spingrade_link")  # type: ignore[no-any-return]


def _route(handle: "Handle") -> Route:
    return _own(handle, "_spingrade_route")  # type: ignore[no-any-return]


def reached_by(handle: "Handle", route: Route) -> "Handle":
    object.__setattr__(handle, "_spingrade_route", route)
    return handle


def restricted(handle: "Handle") -> "Handle":
    return make_handle(link_of(handle), about(handle), _route(handle), restricted=True)


def value_of(handle: "Handle") -> Any:
    """What it stands for, such as a named tuple's tuple. If nothing, a handle again."""
    return handle if type(handle) is Restricted else _do("flatten", handle)


def tensor_of(handle: "Handle") -> Any:
    """A tensor of torch's with the numbers of one that stayed behind."""
    if "torch" not in tensors.loaded():
        raise Failed("misfit")
    if not tensors.library_of(plain := _do("flatten", handle, True)):
        raise Failed("misfit")
    return plain


def _do(operation: str, handle: "Handle", /, *operands: object, **keywords: object) -> Any:
    return link_of(handle).do(operation, _route(handle), handle, *operands, **keywords)


def _forwarding(operation: str, due: type = object) -> Callable[..., Any]:
    def forward(self: "Handle", /, *operands: object, **keywords: object) -> Any:
        if not isinstance(result := _do(operation, self, *operands, **keywords), due):
            raise Failed("misfit")
        return result

    return forward


def _reflected(operation: str) -> Callable[..., Any]:
    return lambda self, other: link_of(self).do(operation, _route(self), other, self)


def _ordering(compare: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def ordered(self: "Handle", other: object) -> Any:
        if isinstance(value := value_of(self), Handle):
            _refuse_to_ask(compare.__name__)
            raise Failed("misfit")
        return compare(value, other)

    return ordered


def _refuse_to_ask(method: str) -> None:
    if trace.get().learning:
        raise TypeError(
            "a student's object does not decide a comparison; "
            f"compare its attributes, or call a.__{method}__(b)"
        )


class Handle:
    __slots__ = ("_spingrade_link", "_spingrade_about", "_spingrade_route")
    __array_priority__ = 1000

    def __getattribute__(self, name: str) -> Any:
        """Ask the student's object for an attribute. `a.__eq__(b)` comes this way, and `a == b` does not."""
        if name.startswith(("__array", "__torch_", "__pytest", "_pytest", "__deepcopy__", "__copy__")):
            return _own(self, name)
        if name == "__class__":
            return _library_class(about(self).classes) or type(self)
        if type(self) is Restricted:
            raise Failed("misfit")
        return link_of(self).do("getattr", Route(_route(self).answer, name), self, name)

    def __eq__(self, other: object) -> Any:
        if isinstance(other, Handle) and about(other).number == about(self).number:
            return True
        if about(self).own_name and not isinstance(other, Handle):  # a class or function that both sides know
            return about(self).own_name == dotted_name(other)
        if not isinstance(value := value_of(self), Handle):
            return value == other
        if other is not None and "__eq__" in about(self).abilities:
            _refuse_to_ask("eq")
        return False

    def __ne__(self, other: object) -> Any:
        return not equal if isinstance(equal := self == other, bool) else ~equal

    def __hash__(self) -> int:
        if "builtins.tuple" in about(self).classes or "builtins.str" in about(self).classes:
            return hash(value) if not isinstance(value := value_of(self), Handle) else 0
        return hash(about(self).number)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        if isinstance(value := value_of(self), Handle):
            raise Failed("misfit")
        return np.asarray(value, dtype)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], kinds: object, arguments: Any = (), options: Any = None
    ) -> Any:
        """Let torch's functions, such as allclose, work on the numbers of a tensor that stayed behind."""

        def copied(each: Any) -> Any:
            if type(each) in (list, tuple):
                return type(each)(map(copied, each))
            if not issubclass(type(each), Handle):
                return each
            if "torch.Tensor" in about(each).classes:
                return tensor_of(each)
            if isinstance(value := value_of(each), Handle):
                raise Failed("misfit")
            return value

        return function(*copied(arguments), **{name: copied(each) for name, each in (options or {}).items()})

    def __repr__(self) -> str:
        return str(_do("repr", self))

    def __deepcopy__(self, memo: object) -> Any:
        return _do("deepcopy", self)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None:
            return _do("exit", self, None, "") is True
        if not isinstance(error, Exception):  # the check has failed already
            return False
        builtin = next(base for base in type(error).__mro__ if base.__module__ == "builtins")
        return _do("exit", self, vars(error).get("_original", builtin), str(error)) is True

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, Handle) and (
            link_of(self).do("isinstance", _route(self), instance, self) is True
        )

    __lt__, __le__, __gt__, __ge__ = map(_ordering, (operator.lt, operator.le, operator.gt, operator.ge))


_RESULTS: dict[str, type] = {
    **dict.fromkeys(
        ("getitem", "setitem", "delitem", "setattr", "delattr", "reversed", "enter", "copy"), object
    ),
    **dict.fromkeys(
        ("neg", "pos", "abs", "invert", *ARITHMETIC, *(f"i{name}" for name in ARITHMETIC)), object
    ),
    "bool": bool,
    "contains": bool,
    "str": str,
    "format": str,
    "dir": list,
    "int": int,
    "index": int,
    "float": float,
    "complex": complex,
}
for _name, _due in _RESULTS.items():
    setattr(Handle, f"__{_name}__", _forwarding(_name, _due))
for _name in ARITHMETIC:
    setattr(Handle, f"__r{_name}__", _reflected(_name))


def _iterate(self: Handle) -> Iterator[Any]:
    iterator = _do("iter", self)
    if not isinstance(iterator, Handle) or "__next__" not in about(iterator).abilities:
        raise Failed("misfit")
    return iterator


_ABLE = {
    "__call__": _forwarding("call"),
    "__iter__": _iterate,
    "__next__": _forwarding("next"),
    "__len__": _forwarding("len", int),
}


@lru_cache
def _with_abilities(name: str, abilities: frozenset[str]) -> type[Handle]:
    return type(name, (Handle,), {"__slots__": (), **{each: _ABLE[each] for each in abilities}})


class Restricted(Handle):
    """An object that stands for no value, where the model answer gave one. It can only be iterated."""

    __slots__ = ()
    __iter__, __next__, __len__ = _ABLE["__iter__"], _ABLE["__next__"], _ABLE["__len__"]

    def __hash__(self) -> int:
        return hash(about(self).number)

    def __repr__(self) -> str:
        return "<an object>"

    def __contains__(self, wanted: object) -> bool:
        return any(item == wanted for item in _iterate(self))

    def _refuse(self, *unused: object, **keywords: object) -> Any:
        raise Failed("misfit")


for _name in {*_RESULTS, *(f"r{name}" for name in ARITHMETIC), "call", "eq", "ne"} - {"getitem", "contains"}:
    setattr(Restricted, f"__{_name}__", vars(Restricted)["_refuse"])


def loaded(name: str) -> Any:
    """What a dotted name means in a library that is loaded already. Nothing is imported for a student."""
    module, _, own = name.rpartition(".")
    return vars(sys.modules[module]).get(own) if module in sys.modules and module != "__main__" else None


def _library_class(classes: tuple[str, ...]) -> type | None:
    """The nearest that the check may know, so that isinstance(axes, Axes) holds."""
    for name in classes:
        if name == "builtins.generator":
            return GeneratorType
        if name == "builtins.function":
            return FunctionType
        if isinstance(kind := loaded(name), type) and not name.startswith("autograder"):
            return kind
    return None
