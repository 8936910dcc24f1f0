"""Inside the student's process: notices their own calls of a function that the check forbids.

A library's calls do not count: `np.median` sorts, and the student who uses it has not.
"""

import contextlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from types import BuiltinFunctionType, CodeType, FrameType, MethodDescriptorType
from typing import Any

from .incidents import is_students


@contextlib.contextmanager
def watching(names: list[str], namespace: dict[str, Any], called: object, used: set[str]) -> Iterator[None]:
    """Add to `used` those of the dotted names that run, under whatever alias, while `called` does."""
    written: dict[CodeType, str] = {}
    compiled: dict[tuple[str | None, str], str] = {}

    def on_call(frame: FrameType, event: str, function: Any) -> None:
        if event == "call" and frame.f_code in written and frame.f_back and is_students(frame.f_back):
            used.add(written[frame.f_code])
        elif event == "c_call" and _key(function) in compiled and is_students(frame):
            used.add(compiled[_key(function)])

    with contextlib.ExitStack() as undo:
        for name in names:
            function, (owner, _, own) = pkgutil.resolve_name(name), name.rpartition(".")
            if function is getattr(called, "func", called):  # the answer is only another name for it
                used.add(name)
            inner = inspect.unwrap(
                vars(function).get("__init__", function) if inspect.isclass(function) else function
            )
            if code := getattr(inner, "__code__", None):
                written[code] = name
                continue
            if isinstance(function, BuiltinFunctionType | MethodDescriptorType):
                compiled[_key(function)] = name
            # Python does not announce the calls of a ufunc, nor those that `map` makes.
            watched = _Watched(function, partial(used.add, name))
            if owner == "builtins" and own not in namespace:
                namespace[own] = watched
                undo.callback(namespace.pop, own, None)
            for names_it in [
                namespace,
                *([vars(sys.modules[owner])] if owner in sys.modules.keys() - {"builtins"} else []),
            ]:
                for alias in [alias for alias, value in names_it.items() if value is function]:
                    names_it[alias] = watched
                    undo.callback(names_it.__setitem__, alias, function)
        undo.callback(sys.setprofile, None)
        sys.setprofile(on_call)
        yield


def _key(function: Any) -> tuple[str | None, str]:
    """A key for a built-in function, equal for `list.sort` and for the `sort` of any list."""
    return getattr(function, "__module__", None), function.__qualname__


class _Watched:
    def __init__(self, function: Any, report: Callable[[], None]) -> None:
        self._function, self._report = function, report

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        if is_students(sys._getframe(1)):
            self._report()
        return self._function(*arguments, **keywords)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self._function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)
