"""Inside the student's process: notices their own calls of a function that the check forbids.

A library's calls do not count: `np.median` sorts, and the student who uses it has not.
"""

import contextlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, CodeType, FrameType, MethodDescriptorType
from typing import Any

from .incidents import is_students


@contextlib.contextmanager
def watching(names: list[str], namespace: dict[str, Any], used: set[str]) -> Iterator[None]:
    """Add to `used` those of the dotted names that are called, under whatever alias."""
    written: dict[CodeType, str] = {}
    compiled: dict[tuple[str | None, str], str] = {}

    def on_call(frame: FrameType, event: str, function: Any) -> None:
        if event == "call" and frame.f_code in written and frame.f_back and is_students(frame.f_back):
            used.add(written[frame.f_code])
        elif event == "c_call" and _key(function) in compiled and is_students(frame):
            used.add(compiled[_key(function)])

    with contextlib.ExitStack() as undo:
        for name in names:
            function = pkgutil.resolve_name(name)
            inner = inspect.unwrap(
                vars(function).get("__init__", function) if inspect.isclass(function) else function
            )
            if code := getattr(inner, "__code__", None):
                written[code] = name
            elif isinstance(function, BuiltinFunctionType | MethodDescriptorType):
                compiled[_key(function)] = name
            else:  # a ufunc, say, whose calls Python does not announce
                owner = vars(pkgutil.resolve_name(name.rpartition(".")[0]))
                for names_it in (owner, namespace):
                    for alias in [alias for alias, value in names_it.items() if value is function]:
                        names_it[alias] = _Watched(function, lambda name=name: used.add(name))  # type: ignore[misc]
                        undo.callback(names_it.__setitem__, alias, function)
        undo.callback(sys.setprofile, None)
        sys.setprofile(on_call)
        yield


def _key(function: Any) -> tuple[str | None, str]:
    """Equal for `list.sort` and for the `sort` of any list."""
    return getattr(function, "__module__", None), function.__qualname__


class _Watched:
    def __init__(self, function: Any, report: Callable[[], None]) -> None:
        self._function, self._report = function, report

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        if is_students(sys._getframe(1)):
            self._report()
        return self._function(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)
