"""Rewrites a test cell so that each assertion asks the grader. Its statements keep their number and order."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .library import ROLES, Names
from .lifting import Lifted, can_lift, judge_call, lift

_MEASURES = {
    "len",
    "sorted",
    "isinstance",
    "hasattr",
    "callable",
    "repr",
    "sum",
    "min",
    "max",
    "round",
    "abs",
}
_COMPARING_CALL = re.compile(r".*(assert|close|equal|approx|check|compare|test|verify).*", re.IGNORECASE)

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
AsWritten = Callable[[Function], bool]  # whether a function's body is to be left alone


@dataclass(frozen=True)
class Site:
    """One assertion, or one operand of an `and` or an `or` in it."""

    number: int
    group: int  # the operands of one `or` share it
    lines: range  # of its statement, in the cell's plain Python
    lifted: Lifted
    message: str  # the instructor's, if it is a literal
    decisive: bool  # no other operand can make up for it
    catchable: bool  # the cell may go on after it has failed
    certain: bool  # how often it is reached does not depend on the student's code


class Rewriter(ast.NodeTransformer):
    """Rewrites one cell's assertions. `sites` gathers a whole notebook's, since cells share functions."""

    def __init__(self, names: Names, sites: list[Site], as_written: AsWritten) -> None:
        self._names, self._sites, self._as_written = names, sites, as_written
        self._certain, self._catchable, self._asserting = True, False, False

    def rewrite(self, tree: ast.Module, shows_last: bool) -> str:
        body = [self.visit(statement) for statement in tree.body]
        if shows_last and body and isinstance(body[-1], ast.Expr):
            body[-1] = ast.Expr(judge_call("last", body[-1].value))
        return ast.unparse(ast.fix_missing_locations(ast.Module(body, [])))

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, Function) and self._as_written(node):
            return node
        before = self._certain, self._catchable
        if isinstance(node, ast.Try | ast.TryStar | ast.With | ast.FunctionDef | ast.AsyncFunctionDef):
            self._certain, self._catchable = False, True
        elif isinstance(node, ast.For):
            jumps = any(isinstance(part, ast.Break | ast.Continue) for part in ast.walk(node))
            self._certain &= not jumps and self._has_fixed_length(node.iter)
        elif isinstance(node, ast.If | ast.While | ast.Match | ast.AsyncFor | ast.AsyncWith):
            self._certain = False
        try:
            return super().visit(node)
        finally:
            self._certain, self._catchable = before

    def _has_fixed_length(self, node: ast.expr) -> bool:
        if isinstance(node, ast.List | ast.Tuple):
            return not any(isinstance(item, ast.Starred) for item in node.elts)
        return not lift(node, self._names).operands

    def visit_Assert(self, node: ast.Assert) -> ast.Assert:
        message = (
            node.msg.value if isinstance(node.msg, ast.Constant) and isinstance(node.msg.value, str) else ""
        )
        return ast.Assert(self._claim(node.test, node, message))

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        if not isinstance(call := node.value, ast.Call):
            return ast.Expr(self.visit(call))
        if ROLES.get(self._names.meaning(call.func)) == "asserts" and can_lift(call):
            return ast.Assert(self._site(call, node, ""))
        return ast.Expr(self._guarded_call(call))  # it may be a helper that asserts

    def _claim(self, claim: ast.expr, statement: ast.stmt, message: str) -> ast.expr:
        match claim:
            case ast.BoolOp(ast.And(), values):
                return ast.BoolOp(ast.And(), [self._claim(each, statement, message) for each in values])
            case ast.BoolOp(ast.Or(), values):
                group = len(self._sites)
                sites = [self._site(each, statement, message, group, each is values[-1]) for each in values]
                return ast.BoolOp(ast.Or(), sites)
            case ast.Call(function, [ast.GeneratorExp() | ast.ListComp() as each], []):
                # numpy's takes a list of arrays, and calls any generator true.
                meaning, lazy = self._names.meaning(function), isinstance(each, ast.GeneratorExp)
                if meaning == "builtins.all" or (meaning == "numpy.all" and lazy):
                    return self._for_all(each, statement, message)
        return self._site(claim, statement, message)

    def _for_all(self, each: ast.GeneratorExp | ast.ListComp, statement: ast.stmt, message: str) -> ast.expr:
        certain = self._certain
        self._certain &= all(self._has_fixed_length(loop.iter) and not loop.ifs for loop in each.generators)
        loops = [self.visit(loop) for loop in each.generators]
        claim = self._claim(each.elt, statement, message)
        self._certain = certain
        return judge_call("all", ast.GeneratorExp(claim, loops))

    def _site(
        self,
        claim: ast.expr,
        statement: ast.stmt,
        message: str,
        group: int | None = None,
        decisive: bool = True,
    ) -> ast.expr:
        lifted, number = lift(claim, self._names), len(self._sites)
        lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
        group = number if group is None else group
        self._sites.append(
            Site(number, group, lines, lifted, message, decisive, self._catchable, self._certain)
        )
        asserting, self._asserting = self._asserting, True
        operands = [self.visit(operand) for operand in lifted.operands]
        self._asserting = asserting
        # The student's process looks the functions up as well, so that a missing import is an error there.
        library = (ast.Tuple([node for _, node in named]) for named in (lifted.functions, lifted.constants))
        return judge_call("judge", ast.Constant(number), *library, *operands)

    # What is compared in the student's process is at least tested for being equal to everything.

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        if all(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
            return ast.Compare(self.visit(node.left), node.ops, [*map(self.visit, node.comparators)])
        return ast.Compare(self._guarded(node.left), node.ops, [*map(self._guarded, node.comparators)])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in _MEASURES and isinstance(node.ctx, ast.Load) and self._names.meaning(node):
            return judge_call("builtin", ast.Constant(node.id), node)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        visit = self._guarded if isinstance(node.op, ast.Sub) else self.visit
        return ast.BinOp(visit(node.left), node.op, visit(node.right))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "attr", getattr(node.func, "id", ""))
        return (
            self._guarded_call(node)
            if self._asserting or _COMPARING_CALL.fullmatch(name)
            else self.generic_visit(node)
        )

    def _guarded_call(self, call: ast.Call) -> ast.Call:
        keywords = [ast.keyword(keyword.arg, self._guarded(keyword.value)) for keyword in call.keywords]
        return ast.Call(self.visit(call.func), [*map(self._guarded, call.args)], keywords)

    def _guarded(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant | ast.Starred | ast.Lambda | ast.GeneratorExp):
            return self.visit(node)
        return judge_call("honest", self.visit(node))
