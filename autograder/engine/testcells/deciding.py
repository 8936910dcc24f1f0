"""Decides the assertions of one run of one test cell, from the operands that the student's process sends."""

import ast
import itertools
import math
import warnings
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from .. import wire
from ..running.outcome import Incident, WrongValue
from .library import implementation
from .rewriting import Site
from .suite import Suite, Test

_MOST_VISITS = 2000  # of one site in one cell; a longer loop goes on in the student's process
_MOST_BYTES = 1_000_000  # of the model's operands; a literal is never that large
_MOST_ENTRIES = 20_000_000  # that broadcasting or repeating may make of them


class Decider:
    def __init__(self, suite: Suite, test: Test, learning: bool) -> None:
        self._suite, self._test, self._learning = suite, test, learning
        self._habits = suite.habits
        self._visits: Counter[int] = Counter()
        self._passes: Counter[int] = Counter()
        self._signals: set[str] = set()
        self._ending: tuple[str, float] | None = None
        self.failed: Site | None = None  # the last that was false
        self.final = False  # whether the cell cannot have survived that
        self.why = ""  # a kind of message, if there is more to say than that it was false
        self.seen: WrongValue | None = None
        self.incidents: list[Incident] = []

    def answer(self, question: object) -> list[object]:
        match question:
            case ["judge", int(number), data, str(nature)] if 0 <= number < len(self._suite.sites):
                verdict = self._judge(self._suite.sites[number], data, nature)
                return ["throw", verdict.__name__, ""] if isinstance(verdict, type) else ["return", verdict]
            case ["failed", int(number)] if 0 <= number < len(self._suite.sites):
                self._fail(self._suite.sites[number])
            case ["ended", str(kind), float(value)]:
                self._ending = kind, value
            case ["lied" | "suspect" | "complained" as signal]:
                self._signals.add(str(signal))
            case _:
                raise wire.Garbled
        return ["return", None]

    def _judge(self, site: Site, data: object, nature: str) -> bool | str | type[Exception]:
        """The verdict, or the error to raise, or the code with which the student's process is to decide."""
        self._visits[site.number] += 1
        if self._learning and (nature != "values" or len(wire.pack(data)) > _MOST_BYTES):
            return self._leave(site)
        if self._visits[site.number] > _MOST_VISITS and self._passes[site.group] >= _MOST_VISITS:
            return self._leave(site)
        if nature == "large":
            self.incidents.append(("uncopied", ""))
            return self._fail(site)
        opaque: list[object] = []

        def stand_in(reference: Any) -> object:
            """The model answer gave values here, so an object of the student's equals nothing."""
            opaque.append(reference["opaque"])
            return object()

        try:
            operands = wire.Decoder(stand_in).decode(data)
        except wire.Unbuilt:
            return self._leave(site) if self._learning else self._judge(site, None, "large")
        if type(operands) is not tuple or len(operands) != len(site.lifted.operands):
            raise wire.Garbled
        if not opaque and self._lacks_an_array(site, operands):
            return self._fail(site, "no_array")
        verdict, error = _evaluate(site, operands)
        if self._learning and (verdict is None or (not verdict and site.decisive and not site.catchable)):
            return self._leave(
                site
            )  # copies may compare differently: a list finds an array in it by identity
        if not verdict and opaque:  # it may have an `__eq__` of its own, or pass with numpy for an array
            by_numpy = any(name.startswith("numpy.") for name in site.lifted.library)
            doubtful = (
                [True, True] in opaque or [True, False] in opaque or (by_numpy and [False, True] in opaque)
            )
            self.incidents += [("object", "")] if doubtful else []
            return self._fail(site, "no_value")
        if not verdict:
            self.seen = WrongValue.exactly(site.number, _rounded(operands))
            # Student code may catch it, as when it tries a test's function on a whole array first.
            return self._fail(site) or (error if error and site.catchable else False)
        self._passes[site.group] += 1
        return True

    def _leave(self, site: Site) -> str:
        if self._learning:
            self._habits.local.add(site.number)
        return site.lifted.code

    def _fail(self, site: Site, why: str = "") -> bool:
        if not self.final and site.decisive:
            self.failed, self.why, self.final = site, why, not site.catchable
        return False

    def _lacks_an_array(self, site: Site, operands: tuple[Any, ...]) -> bool:
        """Whether one number, or none, stands where the model had several, and would pass by broadcasting."""
        if not site.lifted.broadcasts:
            return False
        several = {place for place, operand in enumerate(operands) if _size(operand) > 1}
        if self._learning:
            self._habits.arrays[site.number] = self._habits.arrays.get(site.number, several) & several
        return not self._habits.arrays.get(site.number, set()) <= several

    def skipped_an_assertion(self) -> bool:
        """Whether the cell claims to have ended well without passing all that it must."""
        local = {self._suite.sites[number].group for number in self._habits.local}
        groups = {site.group for site in self._test.sites if site.certain} - local
        if self._learning:
            self._habits.passes |= {group: self._passes[group] for group in groups}
        return any(self._passes[group] < self._habits.passes.get(group, 0) for group in groups)

    def signal(self) -> str:
        """ "lied" or "complained", if the model answer gives no cause for it."""
        usual = self._habits.signals.setdefault(self._test.cell.grade_id, set())
        usual |= self._signals if self._learning else set()
        signals = self._signals - usual
        if "suspect" in signals and "lied" not in signals and self._habits.local & {*self._test.numbers}:
            self.incidents += [] if self.final else [("suspect", "")]
        return "lied" if signals & {"lied", "suspect"} else "".join(signals)

    def credit(self) -> float | None:
        """The points of a cell that ran to its end, or None if its last value cannot be taken for any."""
        points, usual = self._test.points, self._habits.signals.setdefault(self._test.cell.grade_id, set())
        if not self._ending:
            return points
        kind, value = self._ending
        if kind == "runner":
            return points if value else 0.0
        if self._learning:
            is_credit = math.isclose(value, points) or (kind == "python" and value >= 0)
            usual.add("credit" if is_credit else "number")
        if "number" in usual or (
            kind == "numpy" and "credit" not in usual
        ):  # a stray number, which nbgrader ignores too
            return points
        if math.isnan(value):
            return 0.0
        return points if math.isclose(value, points) else value if 0 <= value < points else None


class _Careful(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return (
            ast.Call(ast.Name("_times"), [node.left, node.right], [])
            if isinstance(node.op, ast.Mult)
            else node
        )


def _times(left: Any, right: Any) -> Any:
    for items, count in ((left, right), (right, left)):
        if (
            isinstance(count, int | np.integer)
            and not hasattr(items, "shape")
            and _length(items) * count > _MOST_ENTRIES
        ):
            raise MemoryError
    return left * right


def _length(value: Any) -> int:
    return len(value) if hasattr(value, "__len__") else 0


@lru_cache(maxsize=4096)
def _compiled(code: str, names: tuple[str, ...]) -> Callable[..., Any]:
    """Compile an assertion's template, which is the instructor's own code."""
    function = eval(ast.unparse(_Careful().visit(ast.parse(code))), {"_times": _times})
    library = [implementation(name) for name in names]
    return lambda operands: function(*library, *operands)


def _evaluate(site: Site, operands: tuple[Any, ...]) -> tuple[bool | None, type[Exception] | None]:
    """The verdict, or None and the error, where the comparison refuses such operands."""
    lifted = site.lifted
    try:
        with warnings.catch_warnings(action="ignore"):
            if _would_explode(operands) or _could_run_text(operands):
                return None, None
            return bool(_compiled(lifted.code, lifted.library)(operands)), None
    except AssertionError:
        return False, None
    except Exception as error:
        return None, next((kind for kind in (ValueError, TypeError) if isinstance(error, kind)), None)


def _would_explode(operands: tuple[Any, ...]) -> bool:
    """Whether broadcasting would take too much memory, as a long column against a row does."""
    shapes = [shape for shape in map(_shape, operands) if shape]
    for one, other in itertools.combinations(shapes, 2):
        pairs = list(itertools.zip_longest(one[::-1], other[::-1], fillvalue=1))
        if all(a == b or 1 in (a, b) for a, b in pairs) and math.prod(map(max, pairs)) > _MOST_ENTRIES:
            return True
    return False


def _could_run_text(operands: tuple[Any, ...]) -> bool:
    """Whether a formula would meet text, which sympy evaluates in some comparisons."""
    is_formula = [type(operand).__module__.startswith("sympy") for operand in operands]
    return any(is_formula) and any(
        isinstance(operand, str | list | tuple) and "'" in repr(operand) for operand in operands
    )


def _shape(value: Any) -> tuple[int, ...]:
    if type(value) in (list, tuple):
        return len(value), *(_shape(value[0]) if value else ())
    return tuple(getattr(value, "shape", ()))


def _size(value: Any) -> int:
    if isinstance(value, np.ma.MaskedArray):  # numpy's assertions pass over what is masked
        return int(value.count())
    return len(value) if type(value) in (dict, set, range) else math.prod(_shape(value))


def _rounded(value: Any) -> Any:
    """A rounded sample of a value, so that alike mistakes match despite their last digits."""
    if isinstance(value, np.ndarray):
        return value.shape, _rounded(value.ravel()[:: max(1, value.size // 50)].tolist())
    if type(value) in (list, tuple):
        return len(value), [_rounded(item) for item in value[:: max(1, len(value) // 50)]]
    return f"{value:.6g}" if isinstance(value, float | np.floating) else value
