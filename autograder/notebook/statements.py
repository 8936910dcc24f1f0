"""Splits a cell into top-level statements, and finds the names that each binds and uses."""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

# These cell magics run their body as ordinary code, so without them errors keep their line.
_WRAPPER = re.compile(r"\A(\s*)%%(?:time|capture|prun)\b.*")
_LOOKS_BOUND = re.compile(r"^(?:def +(\w+)|(\w+) *=)", re.MULTILINE)
_Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Statement:
    line: int
    code: str
    binds: frozenset[str]
    uses: frozenset[str] = frozenset()
    is_import: bool = False
    is_function: bool = False
    is_stub: bool = False  # `name = ...`, or a function that can only raise NotImplementedError
    syntax_error: str = ""  # if set, this stands for a whole cell that cannot run


@lru_cache(maxsize=256)
def split(source: str) -> tuple[Statement, ...]:
    try:
        with warnings.catch_warnings(action="ignore"):
            code, tree = _parse(source)
    except (SyntaxError, ValueError, RuntimeError, MemoryError) as error:
        names = frozenset(a or b for a, b in _LOOKS_BOUND.findall(source))
        line, text = getattr(error, "lineno", None) or 1, getattr(error, "msg", None) or type(error).__name__
        return (Statement(line, source, names, syntax_error=text),)
    lines = code.split("\n")
    groups: list[list[ast.stmt]] = []  # statements that share a line stay together
    for node in tree.body:
        if groups and node.lineno == groups[-1][-1].end_lineno:
            groups[-1].append(node)
        else:
            groups.append([node])
    return tuple(_statement(lines, group) for group in groups)


def _parse(source: str) -> tuple[str, ast.Module]:
    try:
        return source, ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        source = _WRAPPER.sub(r"\1", source)
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")  # IPython drops them
        code = "\n" * blank_lines + TransformerManager().transform_cell(source)
        return code, ast.parse(code)


def _statement(lines: list[str], nodes: list[ast.stmt]) -> Statement:
    first = min(node.lineno for node in [nodes[0], *getattr(nodes[0], "decorator_list", [])])
    binds: set[str] = set()
    uses: set[str] = set()
    for node in nodes:
        inside = list(ast.walk(node))
        names = [n for n in inside if isinstance(n, ast.Name)]
        loaded = {n.id for n in names if isinstance(n.ctx, ast.Load)}
        if isinstance(node, _Scope):
            loaded -= {n.id for n in names if isinstance(n.ctx, ast.Store)}
            loaded -= {n.arg for n in inside if isinstance(n, ast.arg)}
        uses |= loaded
        binds |= _bound(node)
    return Statement(
        first,
        "\n".join(lines[first - 1 : nodes[-1].end_lineno]),
        frozenset(binds),
        frozenset(uses),
        is_import=all(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes),
        is_function=isinstance(nodes[-1], ast.FunctionDef),
        is_stub=all(map(_is_stub, nodes)),
    )


def _bound(statement: ast.stmt) -> set[str]:
    names: set[str] = set()
    waiting: list[ast.AST] = [statement]
    while waiting:
        match node := waiting.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.Name(ctx=ast.Store()):
                names.add(node.id)
            case ast.comprehension() | ast.Lambda():
                pass
            case _:
                waiting += ast.iter_child_nodes(node)
    return names


def _is_stub(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign):
        return isinstance(node.value, ast.Constant) and node.value.value is ...
    if not (isinstance(node, ast.FunctionDef) and any(isinstance(step, ast.Raise) for step in node.body)):
        return False
    for step in node.body:
        inside = list(ast.walk(step))
        if any(isinstance(n, ast.Return | ast.Yield) for n in inside):
            return False
        if isinstance(step, ast.Raise):
            return any(isinstance(n, ast.Name) and n.id == "NotImplementedError" for n in inside)
    return False


@lru_cache(maxsize=256)
def names_in(source: str) -> frozenset[str]:
    """The names that a cell defines, apart from stubs of functions and of values."""
    return frozenset(name for s in split(source) if not s.is_stub for name in s.binds)
