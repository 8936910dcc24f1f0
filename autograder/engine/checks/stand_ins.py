"""Decodes what a student's process sends, with handles for its objects and look-alikes for its errors."""

import builtins
from collections.abc import Callable, Sequence
from typing import Any

import pytest

from .. import wire
from .handles import About, Handle, Link, Route, loaded, make_handle, reached_by
from .trace import Failed, trace

_LIBRARIES = {
    *("builtins", "numpy", "scipy", "pandas", "sympy", "sklearn", "networkx"),
    *("json", "decimal", "statistics", "dataclasses", "queue", "re"),
}


class StandIns:
    """Makes the stand-ins for one process's objects. Each object gets only one, so `is` works."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._made: dict[int, Any] = {}
        self.numbers: dict[type, int] = {}  # of the classes of errors

    def decoder(self, route: Route, known: Sequence[object] = ()) -> wire.Decoder:
        return wire.Decoder(lambda data: self._resolve(data, route), exact=False, known=known)

    def _resolve(self, data: object, route: Route) -> object:
        match data:
            case {"object": [int(number), str(name), list(classes), list(abilities), str(own_name)]}:
                if not isinstance(known := self._made.get(number), Handle):
                    about = About(number, name, tuple(map(str, classes)), frozenset(abilities), own_name)
                    known = self._made[number] = make_handle(self._link, about, route)
                return reached_by(known, route)
        return self._error_class(data, 0)

    def _error_class(self, data: object, depth: int) -> type[BaseException]:
        match data:
            case {"named": str(name)}:
                return _library_error(name) or Exception
            case {"error": [int(number), str(name), list(bases)]} if depth < 20 and len(bases) < 10:
                if known := _library_error(name):
                    return known
                if not isinstance(self._made.get(number), type):
                    found = dict.fromkeys(self._error_class(base, depth + 1) for base in bases)
                    self._made[number] = made = _look_alike(name.rpartition(".")[2], tuple(found))
                    self.numbers[made] = number
                return self._made[number]  # type: ignore[no-any-return]
        raise ValueError("unknown tag")


def _library_error(name: str) -> type[BaseException] | None:
    kind = loaded(name) if name.partition(".")[0] in _LIBRARIES else None
    if (
        isinstance(kind, type)
        and issubclass(kind, BaseException)
        and not issubclass(kind, BaseExceptionGroup)
    ):
        return kind
    return None


def _look_alike(name: str, bases: tuple[type, ...]) -> type[BaseException]:
    def text(error: BaseException) -> str:
        return str(vars(error).get("_text", ""))

    def attribute(error: BaseException, name: str) -> object:
        if name.startswith("_") or "_original" not in vars(error):
            raise AttributeError(name)
        return getattr(vars(error)["_original"], name)

    members: dict[str, Callable[..., object]] = {"__str__": text, "__getattr__": attribute}
    try:
        return type(name, bases or (Exception,), members)
    except TypeError:  # bases that clash here, since some have been replaced
        return type(name, bases[:1], members)


def as_raised(failed: Failed, described: object, builtin: str, text: str, iterating: bool) -> BaseException:
    """An error that the check can catch as it would the real one. Uncaught, it is the student's failure."""
    match described:
        case [type() as kind, original, tuple(arguments)] if issubclass(kind, BaseException):
            pass
        case _:
            kind, original, arguments = vars(builtins)[builtin], None, (text,)
    failed.classes = [base.__name__ for base in kind.__mro__]
    # Outside `next`, a StopIteration would quietly end the check's own loop.
    ends_loop = issubclass(kind, StopIteration) and not iterating
    if ends_loop or issubclass(kind, BaseExceptionGroup) or not issubclass(kind, Exception | SystemExit):
        return failed
    # A SystemExit would leave a fixture unusable for later checks, unless it is one of pytest's outcomes too.
    if issubclass(kind, SystemExit) and not trace.get().has_fixtures:
        kind = _look_alike(kind.__name__, (kind, pytest.fail.Exception))
    error: BaseException = kind.__new__(kind)
    simple = all(type(each) in (str, int, float) for each in arguments)
    error.args = arguments if simple else (text,)
    vars(error).update(_failed=failed, _text=text, _original=original)
    try:
        if str(error) != text:
            error.args = (text,)
    except AttributeError:  # a library's class that builds its text from attributes
        pass
    if isinstance(error, SystemExit | StopIteration) and simple and arguments:
        setattr(error, "code" if isinstance(error, SystemExit) else "value", arguments[0])
    return error
