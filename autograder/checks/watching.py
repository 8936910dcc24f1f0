"""Whether the running check will look at an argument to see if it was changed.

It does if an assertion still to come is about the argument itself, as `assert data == before` is, and not
about a result, as `assert got == max(data)` is. That is read from the check's source.
"""

import ast
import re
import sys
import traceback
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path


def is_watched(argument: object) -> bool:
    for frame, line in traceback.walk_stack(sys._getframe()):
        if "/hidden/" in (file := frame.f_code.co_filename):
            aliases = frozenset(name for name, value in frame.f_locals.items() if _holds(value, argument))
            if _looks_at(file, line, aliases):
                return True
    return False


def _holds(value: object, argument: object) -> bool:
    """Whether it is the argument, a part of it or the whole that it is a part of."""
    if value is argument or (type(value).__name__ == "ndarray" and getattr(argument, "base", None) is value):
        return True
    return any(
        inner is part for whole, part in ((value, argument), (argument, value)) for inner in _items(whole)
    )


def _items(value: object) -> list[object]:
    items = (
        value.values()
        if type(value) is dict
        else value
        if type(value) is list or type(value) is tuple
        else ()
    )
    return [
        item for item in islice(items, 100) if type(item).__name__ in ("list", "dict", "ndarray", "DataFrame")
    ]


@lru_cache(maxsize=1024)
def _looks_at(file: str, line: int, aliases: frozenset[str]) -> bool:
    tree = ast.parse(Path(file).read_bytes())
    around = [
        n for n in ast.walk(tree) if isinstance(n, ast.stmt) and n.lineno <= line <= (n.end_lineno or 0)
    ]
    functions = [n for n in around if isinstance(n, ast.FunctionDef)]
    if not functions:
        return False
    current = around[-1]
    head = [getattr(current, part) for part in ("test", "iter") if hasattr(current, part)] or [current]
    calls = [n for part in head for n in ast.walk(part) if isinstance(n, ast.Call) and not _asserts(n)]
    # The calls that were given the argument, or failing that any: an object may have kept it earlier.
    given = [
        call for call in calls if any(_names(a) & aliases for a in (*call.args, *call.keywords))
    ] or calls
    remote = [call for call in given if "student" in _names(call.func)] or given
    lent = set(aliases) or {
        name for call in remote for a in (*call.args, *call.keywords) for name in _names(a)
    }
    results = (
        {"student"} | {name for call in remote for name in _names(call.func)} | _targets(current)
    ) - lent
    later = [n for n in ast.walk(functions[-1]) if isinstance(n, ast.stmt) and n.lineno >= current.lineno]
    for statement in sorted(later, key=lambda n: n.lineno):
        for claim in _claims(statement):
            identity = isinstance(claim, ast.Compare) and isinstance(claim.ops[0], ast.Is | ast.IsNot)
            if _names(claim) & lent and (identity or not _names(claim) & results):
                return True
        source = getattr(statement, "value", None) or getattr(statement, "iter", None)
        if source and statement is not current:
            used, targets = _names(source), _targets(statement)
            if used & results:
                results, lent = results | targets, lent - targets
            else:
                results -= targets
                lent = lent | targets if used & lent else lent - targets
    return False


def _claims(statement: ast.stmt) -> Iterator[ast.expr]:
    """What the statement asserts, each part of an `and` by itself."""
    waiting: list[ast.expr] = []
    if isinstance(statement, ast.Assert | ast.If) and _fails(statement):
        waiting.append(statement.test)
    elif (
        isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Call)
        and _asserts(statement.value)
    ):
        waiting.append(statement.value)
    while waiting:
        if isinstance(claim := waiting.pop(), ast.BoolOp):
            waiting += claim.values
        else:
            yield claim


def _asserts(call: ast.Call) -> bool:
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    return bool(re.match(r"_?(assert|check|expect|require|ensure|verify)", name)) and "student" not in _names(
        call.func
    )


def _fails(statement: ast.stmt) -> bool:
    return any(
        isinstance(n, ast.Raise | ast.Assert) or getattr(n, "attr", "") == "fail" for n in ast.walk(statement)
    )


def _names(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name)}


def _targets(statement: ast.stmt) -> set[str]:
    targets = [*getattr(statement, "targets", []), *filter(None, [getattr(statement, "target", None)])]
    return {name for target in targets for name in _names(target)}
