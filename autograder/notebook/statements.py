"""Splits a cell into top-level statements, after IPython has turned its magics into Python."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

from .effects import Effects, effects_of

# These cell magics run their body as ordinary code, so it is split like any other, and errors keep a line.
_WRAPPER = re.compile(r"%%(time|capture|prun(?!.*-[rTD]))\b(.*)\n?")
_BLANK_LINES = re.compile(r"(?:[^\S\n]*\n)*")
_LOOKS_BOUND = re.compile(
    r"^(?:(?:async +)?(?:def|class) +(\w+)|(?:from +\S+ +)?import +(.+)"
    r"|([\w, ]+?) *(?::[^=\n]+)?[-+*/]?=(?!=))",
    re.MULTILINE,
)
_LITERAL = ast.Constant | ast.BinOp | ast.UnaryOp | ast.Tuple | ast.operator | ast.unaryop | ast.expr_context


@dataclass(frozen=True)
class Statement:
    line: int  # in the cell as the student sees it
    code: str
    effects: Effects = Effects()
    is_import: bool = False
    is_function: bool = False  # a definition, which runs nothing unless it has a decorator
    only_defines: bool = False  # a function's definition that calls nothing and keeps no state
    is_expression: bool = False
    is_constant: bool = False  # it assigns a literal number or text
    is_stub: bool = False  # `name = ...`, or a function that can only raise NotImplementedError
    syntax_error: str = ""  # if set, this stands for a whole cell that cannot be parsed

    @property
    def binds(self) -> frozenset[str]:
        return self.effects.binds

    @property
    def uses(self) -> frozenset[str]:
        return self.effects.uses


@dataclass(frozen=True)
class Parsed:
    code: str  # plain Python, unless there is a syntax error
    statements: tuple[Statement, ...]
    offset: int = 0  # the lines of the cell above the code's first
    wrapper: tuple[str, str] | None = None  # the cell magic around the code, and its arguments


def split(source: str) -> tuple[Statement, ...]:
    return parse(source).statements


@lru_cache(maxsize=512)
def names_in(source: str) -> frozenset[str]:
    """The names that a cell defines, apart from stubs of functions and of values."""
    return frozenset(name for s in split(source) if not s.is_stub for name in s.binds)


@lru_cache(maxsize=512)
def parse(source: str) -> Parsed:
    code, wrapper = _cleaned(source), None
    if wrapped := _WRAPPER.match(code):
        code, wrapper = _cleaned(code[wrapped.end() :]), (wrapped[1], wrapped[2].strip())
    offset = source.count("\n") - code.count("\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                tree = ast.parse(code)
            except SyntaxError:  # IPython is slow to import and to tokenise, and changes no valid Python
                from IPython.core.inputtransformer2 import TransformerManager

                code = _keeping_lines(code, TransformerManager().transform_cell(code))
                tree = ast.parse(code)
    except (SyntaxError, ValueError, RuntimeError, MemoryError) as error:
        line, text = getattr(error, "lineno", None) or 1, getattr(error, "msg", None) or type(error).__name__
        whole = Statement(line + offset, source, Effects(looks_bound(code)), syntax_error=text)
        return Parsed(code, (whole,), offset, wrapper)
    lines = code.split("\n")
    statements = [_statement(lines, offset, node) for node in tree.body]
    if wrapper and wrapper[0] == "capture" and statements:  # its variable is set once the body has run
        output = {word for word in wrapper[1].split() if word.isidentifier()}
        last = statements[-1]
        statements[-1] = replace(last, effects=replace(last.effects, binds=last.binds | output))
    return Parsed(code, tuple(statements), offset, wrapper)


def plain_python(source: str) -> str | None:
    """None for a lone line, whose meaning can depend on the variables: `pwd` is a magic unless it is one."""
    parsed = parse(source)
    return None if not parsed.wrapper and re.fullmatch(r"[\w/,;].*", source.strip()) else parsed.code


def looks_bound(text: str) -> frozenset[str]:
    """The names that lines of broken code, or of prose, seem to define."""
    return frozenset(re.findall(r"\w+", " ".join(map(" ".join, _LOOKS_BOUND.findall(text)))))


def loop_around(source: str, line: int, kind: type[ast.While] | type[ast.For]) -> int | None:
    """Where the outermost loop of this kind that holds the line begins."""
    parsed = parse(source)
    if any(statement.syntax_error for statement in parsed.statements):
        return None
    with warnings.catch_warnings(action="ignore"):
        loops = (node for node in ast.walk(ast.parse(parsed.code)) if isinstance(node, kind))
    starts = (
        n.lineno + parsed.offset for n in loops if n.lineno <= line - parsed.offset <= (n.end_lineno or 0)
    )
    return min(starts, default=None)


def _cleaned(source: str) -> str:
    """Without leading blank lines or a common indent, as IPython has it."""
    return textwrap.dedent(_BLANK_LINES.sub("", source, count=1))


def _keeping_lines(source: str, transformed: str) -> str:
    """IPython joins the lines of a magic continued with backslashes, which would move all below it."""
    before, after, lines = source.split("\n"), transformed.split("\n"), []
    if "\\\n" not in source or len(before) > 2000:
        return transformed
    for _, start, end, new_start, new_end in SequenceMatcher(
        None, before, after, autojunk=False
    ).get_opcodes():
        lines += after[new_start:new_end] + [""] * ((end - start) - (new_end - new_start))
    return "\n".join(lines)


def _statement(lines: list[str], offset: int, node: ast.stmt) -> Statement:
    decorators = getattr(node, "decorator_list", [])
    first = min(part.lineno for part in [node, *decorators])
    return Statement(
        first + offset,
        "\n".join(lines[first - 1 : node.end_lineno]),
        effects_of(node),
        is_import=isinstance(node, ast.Import | ast.ImportFrom),
        is_function=isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef),
        only_defines=_only_defines(node),
        is_expression=isinstance(node, ast.Expr),
        is_constant=isinstance(node, ast.Assign) and _is_literal(node.value),
        is_stub=_is_stub(node),
    )


def _only_defines(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) or node.decorator_list:
        return False
    return all(map(_is_literal, filter(None, (*node.args.defaults, *node.args.kw_defaults))))


def _is_literal(value: ast.expr) -> bool:
    return all(isinstance(part, _LITERAL) for part in ast.walk(value))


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
