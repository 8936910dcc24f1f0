"""Splits an assertion into what the student's process computes, and what the grader makes of that.

`abs(spring.x - 0.73) < 0.01` becomes the operand `spring.x`, and the template `_f0(_h0 - 0.73) < 0.01`.
The template, with its literals, stays with the grader.
"""

import ast
import copy
import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from ..wire.protocol import JUDGE
from .library import OF_TRUTH, ROLES, Names

_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.MatMult, ast.BitAnd, ast.BitOr)
_METHODS = (
    "all",
    "any",
    "max",
    "min",
    "sum",
    "mean",
    "abs",
    "round",
    "item",
    "tolist",
    "reshape",
    "to_numpy",
)
_MESSAGES = ("msg", "err_msg", "obj")


class _Kind(IntEnum):
    LITERAL = 0
    LIFTED = 1  # the grader computes it, from operands
    OPERAND = 2


@dataclass
class Lifted:
    """An assertion, split into a template and its operands."""

    template: ast.expr = field(default_factory=lambda: ast.Constant(None))
    functions: list[tuple[str, ast.expr]] = field(default_factory=list)  # each with its dotted name
    constants: list[tuple[str, ast.expr]] = field(default_factory=list)
    operands: list[ast.expr] = field(default_factory=list)
    compares: bool = False  # as opposed to only asking whether something is true
    broadcasts: bool = False  # a number can pass for an array

    @cached_property
    def library(self) -> tuple[str, ...]:
        return tuple(name for name, _ in (*self.functions, *self.constants))

    @cached_property
    def code(self) -> str:
        """A function of the library's functions and constants, and then the operands."""
        counts = {"_f": len(self.functions), "_c": len(self.constants), "_h": len(self.operands)}
        parameters = (f"{letter}{n}" for letter, count in counts.items() for n in range(count))
        return f"lambda {', '.join(parameters)}: {ast.unparse(self.template)}"


def judge_call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(JUDGE), method), list(arguments), [])


def lift(claim: ast.expr, names: Names) -> Lifted:
    lifter = _Lifter(names)
    template = lifter.truth(claim)
    if isinstance(claim, ast.Call) and ROLES.get(names.meaning(claim.func)) == "asserts":
        template = ast.Compare(template, [ast.Is()], [ast.Constant(None)])
    lifter.lifted.template = template
    return lifter.lifted


def can_lift(call: ast.Call) -> bool:
    return not any(isinstance(a, ast.Starred) for a in call.args) and all(k.arg for k in call.keywords)


class _Lifter:
    def __init__(self, names: Names) -> None:
        self._names, self.lifted = names, Lifted()
        self._collections: list[ast.expr] = []  # where any iterator will do

    def truth(self, node: ast.expr) -> ast.expr:
        """The template for a value that is only tested for truth, so that any true object will do."""
        if self._kind(node) == _Kind.OPERAND:
            return self._operand(judge_call("truth", node))
        return self._template(node)

    def _parts(self, node: ast.expr) -> list[ast.expr] | None:
        """What the grader would compute it from, or None if it cannot."""
        match node:
            case ast.Constant():
                return []
            case ast.Name() | ast.Attribute() if ROLES.get(self._names.meaning(node)) == "constant":
                return []
            case ast.List() | ast.Tuple() | ast.Set() if not any(
                isinstance(e, ast.Starred) for e in node.elts
            ):
                return node.elts
            case ast.Dict() if all(node.keys):
                return [*filter(None, node.keys), *node.values]
            case ast.UnaryOp():
                return [node.operand]
            case ast.BinOp():
                return [node.left, node.right]
            case ast.Compare() if not any(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
                return [node.left, *node.comparators]
            case ast.Attribute(attr="values" | "T" | "real"):
                return [node.value]
            case ast.Call() if can_lift(node):
                given = [*node.args, *(k.value for k in node.keywords if k.arg not in _MESSAGES)]
                if self._names.meaning(node.func) in ROLES:
                    return given
                if isinstance(node.func, ast.Attribute) and node.func.attr in (*_METHODS, "equals"):
                    return [node.func.value, *given]
        return None

    def _kind(self, node: ast.expr) -> _Kind:
        if (parts := self._parts(node)) is None:
            return _Kind.OPERAND
        kinds = [self._kind(part) for part in parts]
        if not any(kinds):
            return _Kind.LITERAL
        match node:
            case ast.BinOp(op=ast.Pow()):
                lifted = not kinds[1]
            case ast.BinOp(op=ast.Mult()):  # a result must not say how often a list is repeated
                lifted = not any(map(_is_sequence, parts))
            case ast.BinOp():
                lifted = isinstance(node.op, _OPERATORS)
            case ast.Attribute():
                lifted = kinds[0] == _Kind.LIFTED
            case ast.Call() if role := ROLES.get(self._names.meaning(node.func)):
                lifted = role in ("asserts", "compares") or (role == "reduces" and _Kind.LIFTED in kinds)
            case ast.Call(func=ast.Attribute(attr=method)):
                lifted = method == "equals" or kinds[0] == _Kind.LIFTED
            case _:
                lifted = True
        return _Kind.LIFTED if lifted else _Kind.OPERAND

    def _template(self, node: ast.expr) -> ast.expr:
        if self._kind(node) == _Kind.OPERAND:
            return self._operand(node)
        lifted, meaning, made = self.lifted, self._names.meaning(node), copy.copy(node)
        if ROLES.get(meaning) == "constant":
            lifted.constants.append((meaning, node))
            return ast.Name(f"_c{len(lifted.constants) - 1}")
        if isinstance(made, ast.Call):
            return self._call(made)
        if isinstance(made, ast.UnaryOp) and isinstance(made.op, ast.Not):
            return ast.UnaryOp(made.op, self.truth(made.operand))
        if isinstance(made, ast.Dict):  # in the order in which Python evaluates them
            pairs = [
                (self._template(k), self._template(v))
                for k, v in zip(made.keys, made.values, strict=True)
                if k
            ]
            return ast.Dict([key for key, _ in pairs], [value for _, value in pairs])
        lifted.compares |= isinstance(made, ast.Compare)
        if isinstance(node, ast.Compare) and isinstance(node.ops[-1], ast.In | ast.NotIn):
            self._collections.append(node.comparators[-1])
        for name, value in ast.iter_fields(node):
            if isinstance(value, ast.expr):
                setattr(made, name, self._template(value))
            elif isinstance(value, list) and value and isinstance(value[0], ast.expr):
                setattr(made, name, [self._template(each) for each in value])
        return made

    def _call(self, call: ast.Call) -> ast.expr:
        lifted, meaning = self.lifted, self._names.meaning(call.func)
        if meaning in ROLES:
            function: ast.expr = ast.Name(f"_f{len(lifted.functions)}")
            lifted.functions.append((meaning, call.func))
        else:
            assert isinstance(call.func, ast.Attribute)
            function, meaning = ast.Attribute(self._template(call.func.value), call.func.attr), call.func.attr
        of_truth = bool(OF_TRUTH.fullmatch(meaning))
        lifted.compares |= meaning == "equals" or (
            ROLES.get(meaning) in ("asserts", "compares") and not of_truth
        )
        lifted.broadcasts |= meaning in ("all", "any", "max") or (
            meaning.startswith("numpy.")
            and ROLES[meaning] != "makes"
            and "array" not in meaning.split(".")[1]
        )
        self._collections += (
            call.args if re.search("count_?equal|assert_?(not_?)?in$", meaning.lower()) else []
        )
        # What follows the operands of nose's assertions is a message.
        given = call.args[:1] if of_truth else call.args
        arguments = [self.truth(each) if of_truth else self._template(each) for each in given]
        keywords = [
            ast.keyword(k.arg, self._template(k.value)) for k in call.keywords if k.arg not in _MESSAGES
        ]
        return ast.Call(function, arguments, keywords)

    def _operand(self, node: ast.expr) -> ast.expr:
        self.lifted.operands.append(judge_call("items", node) if node in self._collections else node)
        return ast.Name(f"_h{len(self.lifted.operands) - 1}")


def _is_sequence(node: ast.expr) -> bool:
    return isinstance(node, ast.List | ast.Tuple) or isinstance(getattr(node, "value", None), str | bytes)
