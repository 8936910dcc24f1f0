"""The library functions that the grader can apply by itself, and what the master's names for them mean."""

import ast
import builtins
import pkgutil
import re
import unittest
from collections.abc import Callable
from typing import Any, Literal

from ...notebook.statements import parse

Role = Literal["asserts", "compares", "reduces", "makes", "constant"]


def _dotted(module: str, names: str) -> list[str]:
    return [f"{module}.{name}" for name in names.split()]


_EQUALITIES = (
    "equal equals not_equal almost_equal almost_equals not_almost_equal true false in not_in greater less "
    "greater_equal less_equal list_equal tuple_equal dict_equal set_equal sequence_equal count_equal"
)
_NUMPY_ASSERTS = "allclose equal array_equal almost_equal array_almost_equal approx_equal array_less"
_ROLES: dict[Role, list[str]] = {
    # These raise AssertionError.
    "asserts": [
        *(f"numpy.testing.assert_{name}" for name in _NUMPY_ASSERTS.split()),
        *(f"pandas.testing.assert_{name}_equal" for name in ("frame", "series", "index")),
        *(f"nose.tools.assert_{name}" for name in _EQUALITIES.split()),
        *(f"unittest.assert{name.title().replace('_', '')}" for name in _EQUALITIES.split()),
        *("numpy.testing.assert_", "nose.tools.eq_", "nose.tools.ok_"),
    ],
    "compares": [
        "math.isclose",
        "cmath.isclose",
        "pytest.approx",
        *_dotted("numpy", "allclose isclose array_equal"),
    ],
    # These are the grader's to apply if it has made their argument.
    "reduces": [
        *_dotted("builtins", "abs round all any max min sum float bool"),
        *_dotted("math", "fabs sqrt exp log sin cos"),
        *_dotted("numpy", "all any abs absolute fabs max min amax amin sum mean round sqrt exp log sin cos"),
        *_dotted("numpy", "array asarray count_nonzero linalg.norm"),
    ],
    # And these only to literals, since a result could ask them for any amount of memory.
    "makes": [
        *_dotted("builtins", "set frozenset list tuple dict range sorted complex"),
        *_dotted("numpy", "arange linspace zeros ones eye identity diag full float64 float32 int64"),
        *("fractions.Fraction", "decimal.Decimal", "pandas.DataFrame", "pandas.Series", "math.factorial"),
    ],
    "constant": [*_dotted("math", "pi e inf nan"), *_dotted("numpy", "pi e inf nan")],
}
ROLES: dict[str, Role] = {name: role for role, names in _ROLES.items() for name in names}
OF_TRUTH = re.compile(r".*\.(assert_|ok_|assert_?(true|false))", re.IGNORECASE)


def implementation(name: str) -> Any:
    """The function that a dotted name stands for. nose's assertions are taken from unittest."""
    if not name.startswith(("nose.", "unittest.")):
        return pkgutil.resolve_name(name)
    own = name.rpartition(".")[2]
    own = {"eq_": "assertEqual", "ok_": "assertTrue"}.get(own, own)
    method: Callable[..., None] = getattr(
        unittest.TestCase(), re.sub(r"_(\w)", lambda match: match[1].upper(), own).replace("Equals", "Equal")
    )
    return method


class Names:
    """What each name means at some point of the master. A student's own imports change none of it."""

    def __init__(self) -> None:
        self._meanings = {name: f"builtins.{name}" for name in vars(builtins)}
        self.imports: dict[str, str] = {}  # the statement that imports each

    def read(self, source: str) -> None:
        parsed = parse(source)
        for statement in parsed.statements:
            if statement.syntax_error:
                return
            for name in statement.binds:
                self._meanings.pop(name, None)
                self.imports.pop(name, None)
            if "import" in statement.code:
                self._read_imports(parsed.code, statement.line - parsed.offset, statement.code.count("\n"))

    def _read_imports(self, code: str, first: int, more: int) -> None:
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import | ast.ImportFrom) and first <= node.lineno <= first + more:
                for alias in node.names:
                    self._read_import(node, alias)

    def _read_import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> None:
        module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        if alias.name == "*":
            inside = (
                name.removeprefix(module).partition(".")[0] for name in ROLES if name.startswith(module)
            )
            self._meanings |= {name: module + name for name in inside}
            return
        name = alias.asname or alias.name.partition(".")[0]
        self._meanings[name] = module + (alias.name if alias.asname else name)
        alone = ast.ImportFrom(node.module, [alias], node.level) if module else ast.Import([alias])  # type: ignore[union-attr]
        self.imports[name] = ast.unparse(alone)

    def meaning(self, node: ast.expr) -> str:
        """The dotted name that an expression stands for, or ""."""
        if isinstance(node, ast.Name):
            return self._meanings.get(node.id, "")
        if not isinstance(node, ast.Attribute):
            return ""
        if f"unittest.{node.attr}" in ROLES:  # of some TestCase
            return f"unittest.{node.attr}"
        owner = self.meaning(node.value).replace("pandas.util.testing", "pandas.testing")
        return f"{owner}.{node.attr}" if owner else ""
