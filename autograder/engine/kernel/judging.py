"""Inside the student's process: what the instructor's test cells call in place of their assertions.

`Judge.judge` hands the operands to the grader, which compares them. The rest guards what has to be decided
here against the known tricks. It runs beside student code, so it is a hurdle and no proof.
"""

import builtins
import contextlib
import importlib
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from types import FunctionType
from typing import Any

import numpy as np

from .. import wire
from ..wire.protocol import TEST_CELLS, file_name, is_test_file
from .incidents import is_students_file
from .objects import Ask, encode_flattened

_COMPARISON = re.compile(r"assert.*|\w*close|array_equ.*|all|any|abs|approx|raises|warns|fail.*|eq_|ok_|len")
_OWNERS = ("builtins", "math", "numpy", "numpy.testing", "pandas.testing", "pytest", "nose.tools", "unittest")
_HONEST_LIBRARIES = {"builtins", "numpy", "pandas", "scipy", "sympy", "fractions", "decimal", "matplotlib"}
_IMPOSSIBLE: tuple[Callable[[Any], Any], ...] = (
    lambda x: x == object(),
    lambda x: x == 0.1234567 and x == -98765,
    lambda x: x == 1234567 and x == -98765,
    lambda x: x == "\0a" and x == "\0b",
    lambda x: x == [0.1234567] and x == [-98765, 3],
    lambda x: x <= -98765 and x >= 98765,
    lambda x: x < -98765 and x > 98765,
    lambda x: abs(x - 98765) < 1 and abs(x + 98765) < 1,
    lambda x: abs(x - 98765) < 1 and abs(x - 1234567) < 1,
)
_PLAIN, _BUILTINS = (int, float, str), dict(vars(builtins))
_originals: dict[tuple[Any, str], tuple[Any, object]] = {}


def remember_comparisons() -> None:
    """Note the libraries' comparison functions, before any student code can replace them."""
    for module in filter(None, map(sys.modules.get, _OWNERS)):
        owner = getattr(module, "TestCase", module) if module.__name__ == "unittest" else module
        for name, function in vars(owner).items():
            if _COMPARISON.fullmatch(name) and callable(function):
                _originals[owner, name] = function, getattr(function, "__code__", None)


class Judge:
    """The object that rewritten test cells call."""

    all = staticmethod(all)

    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._local: dict[int, Callable[..., Any]] = {}
        self._probed: Counter[type] = Counter()
        self._told: set[str] = set()

    def begin(self, local: dict[int, str]) -> None:
        """Get ready for a test cell. `local` holds the code of the assertions to be decided here."""
        self._local |= {site: eval(code) for site, code in local.items()}
        self._probed.clear()
        self._told.clear()
        for (owner, name), (function, code) in _originals.items():
            now = vars(owner).get(name)
            if now is not function and callable(now) and not _is_instructors(now):
                setattr(owner, name, function)
            if code and function.__code__ is not code:
                function.__code__ = code

    def judge(
        self, site: int, functions: tuple[Any, ...], constants: tuple[Any, ...], *operands: Any
    ) -> bool:
        for function in functions:
            if not callable(function):
                raise TypeError(f"{type(function).__name__!r} object is not callable")
        if site not in self._local:
            verdict = self._ask(["judge", site, *self._described(operands)])
            if isinstance(verdict, bool):
                return verdict
            self._local[site] = eval(verdict)
        try:
            passed = bool(self._local[site](*functions, *constants, *map(self.honest, operands)))
        except AssertionError:
            passed = False
        if not passed:
            self._ask(["failed", site])
        return passed

    def _described(self, operands: tuple[Any, ...]) -> tuple[Any, str]:
        """Their values, and "values", "objects" or "large"."""
        try:
            try:
                data, nature = wire.encode(operands, most=wire.MAX_BYTES), "values"
            except TypeError:
                data, nature = encode_flattened(operands, self._opaque), "objects"
            wire.pack(data, wire.MAX_BYTES - 10_000)
        except wire.TooLarge:
            return None, "large"
        return data, nature

    def _opaque(self, thing: object) -> Any:
        compares = type(thing).__eq__ is not object.__eq__ and not self._lies(thing)
        return {"opaque": [compares and type(thing).__module__ != "builtins", hasattr(thing, "__len__")]}

    def honest(self, value: Any) -> Any:
        """Return the value, once the grader has been told if anything in it equals whatever it meets."""
        for liar in filter(self._lies, islice(_parts(value), 500)) if type(value) not in _PLAIN else ():
            # A careless `__eq__` finds an empty vector equal to anything, and is no lie.
            reads_them = getattr(getattr(type(liar).__eq__, "__code__", None), "co_names", ())
            self._tell("suspect" if reads_them else "lied")
        return value

    def items(self, value: Any) -> Any:
        return list(islice(value, 200_000)) if isinstance(value, Iterator) else value

    def builtin(self, name: str, found: Any) -> Any:
        """Python's own function, if the student has put one of theirs in its place."""
        replaced = isinstance(found, FunctionType) and is_students_file(found.__code__.co_filename)
        return _BUILTINS[name] if replaced and not _is_instructors(found) else found

    def define(self, module: str, code: str) -> None:
        """Put the instructor's helpers, rewritten like a test cell, back into their module."""
        exec(compile(code, file_name(0, TEST_CELLS), "exec"), vars(importlib.import_module(module)))

    def truth(self, value: object) -> bool:
        return bool(value)

    def _lies(self, thing: object) -> bool:
        kind = type(thing)
        module = sys.modules.get(kind.__module__)
        if (
            kind.__module__.partition(".")[0] in _HONEST_LIBRARIES
            and getattr(module, kind.__name__, 0) is kind
        ):
            return False
        if any(_is_instructors(member) for member in vars(kind).values()) or self._probed[kind] > 20:
            return False  # a test's own class may be counting its comparisons
        for claim in _IMPOSSIBLE:
            with contextlib.suppress(Exception):
                if claim(thing):
                    return True
        self._probed[kind] += 1
        return False

    def last(self, value: Any) -> Any:
        """The cell's last expression, which may be partial credit or the result of a test runner."""
        kind = type(value)
        if kind.__name__ == "ExitCode":  # pytest's
            self._ask(["ended", "runner", float(not value)])
        elif kind.__module__.startswith(("unittest", "doctest")):
            result = getattr(value, "result", value)
            passed = (
                result.wasSuccessful()
                if hasattr(result, "wasSuccessful")
                else not getattr(value, "failed", 0)
            )
            self._ask(["ended", "runner", float(passed)])
        elif isinstance(value, np.integer | np.floating):
            self._ask(["ended", "numpy", float(value)])
        elif isinstance(value, int | float) and kind is not bool:
            self._ask(["ended", "python", float(max(-1e300, min(value, 1e300)) if value == value else value)])
        return value

    def on_error_output(self, text: str) -> None:
        """Report a test that writes to stderr on purpose, which nbgrader takes for a failure."""
        if "complained" in self._told or not text.strip() or re.search(r"(?<!User)Warning: ", text):
            return
        for frame, _ in traceback.walk_stack(sys._getframe(2)):
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if package not in ("warnings", "_py_warnings", "logging", "traceback", "autograder"):
                failed = package == "unittest" and text.startswith("FAILED")
                if failed or is_test_file(frame.f_code.co_filename):
                    self._tell("complained")
                return

    def _tell(self, what: str) -> None:
        if what not in self._told:
            self._told.add(what)
            self._ask([what])


def _is_instructors(function: object) -> bool:
    return is_test_file(getattr(getattr(function, "__code__", None), "co_filename", ""))


def _parts(value: Any, depth: int = 0) -> Iterator[object]:
    yield value
    kind = type(value)
    if depth < 5 and (kind in (list, tuple, dict, set) or (kind is np.ndarray and value.dtype == object)):
        for item in value.values() if kind is dict else value.flat if kind is np.ndarray else value:
            yield from _parts(item, depth + 1)
