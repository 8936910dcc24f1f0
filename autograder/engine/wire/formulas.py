"""sympy's expressions, as a flat list of nodes and back again.

sympy evaluates any text that it is handed, and `lambdify` turns names into code. So the only text here is
a name that can call nothing, and the only classes are those below. sympy is imported when first met.
"""

import re
from functools import cache
from typing import Any

from .standard import Allowance, Unsuited

_SYMBOL = re.compile(r"[\w\\{}^']{1,40}")
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa mu nu xi rho sigma tau phi chi psi omega"
_UNKNOWN_FUNCTION = re.compile(rf"(\w|{'|'.join(_GREEK.split())})(\d+|_\w)?", re.IGNORECASE)
_CONSTANTS = (
    *("Pi", "Exp1", "ImaginaryUnit", "Infinity", "NegativeInfinity", "ComplexInfinity", "NaN", "EulerGamma"),
    *("GoldenRatio", "true", "false", "EmptySet", "Reals", "Integers", "Naturals", "Naturals0", "Complexes"),
)
_UNEVALUATED = "Add Mul Pow Derivative FiniteSet Union Intersection Complement"
_EVALUATING_NOTHING = "Tuple Integral Sum Product Subs Lambda Interval Order"
_MAX_NODES, _MAX_DEPTH, _MAX_BITS = 100_000, 100, 10_000


def is_unknown_function(value: object) -> bool:
    """Whether it is one such as f, or f(x), whose class belongs to no module."""
    return "UndefinedFunction" in (type(value).__name__, type(type(value)).__name__)


@cache
def _classes() -> dict[str, tuple[Any, dict[str, bool]]]:
    """By name, each class and the options under which it computes nothing."""
    import sympy
    from sympy.core.function import Application
    from sympy.core.relational import Relational
    from sympy.functions.elementary.piecewise import ExprCondPair

    found = {name: (getattr(sympy, name), {"evaluate": False}) for name in _UNEVALUATED.split()}
    found |= {name: (getattr(sympy, name), {}) for name in _EVALUATING_NOTHING.split()}
    for kind in vars(sympy).values():
        if isinstance(kind, type) and issubclass(kind, Application | Relational):
            found[kind.__name__] = kind, {"evaluate": False}
    del found["Function"], found["WildFunction"]
    return found | {"ExprCondPair": (ExprCondPair, {})}


def take_apart(value: Any) -> list[Any]:
    import sympy

    nodes: list[Any] = []

    def add(part: Any, depth: int) -> None:
        kind = type(part)
        if len(nodes) > _MAX_NODES or depth > _MAX_DEPTH:
            raise Unsuited
        if leaf := _leaf(part):
            return nodes.append(leaf)
        if kind in (sympy.Matrix, sympy.ImmutableMatrix, sympy.SparseMatrix, sympy.ImmutableSparseMatrix):
            inside, node = list(part), ["matrix", not isinstance(part, sympy.Basic), *map(int, part.shape)]
        elif is_unknown_function(part) and (function := _leaf(kind)):
            inside, node = part.args, ["applied", function, len(part.args)]
        elif kind is _classes().get(kind.__name__, [None])[0]:
            inside, node = part.args, ["call", kind.__name__, len(part.args)]
        else:
            raise Unsuited
        for each in inside:
            add(each, depth + 1)
        return nodes.append(node)

    add(value, 0)
    try:
        if build(nodes, Allowance()) == value:
            return nodes
    except Exception:
        pass
    raise Unsuited


def _leaf(part: Any) -> list[Any] | None:
    import sympy

    if type(part) in (sympy.Symbol, sympy.Dummy):
        return ["symbol", part.name, dict(part.assumptions0), getattr(part, "dummy_index", None)]
    if type(part).__name__ == "UndefinedFunction":
        return ["function", part.name, dict(part._kwargs)]
    if isinstance(part, sympy.Rational):
        return ["rational", int(part.p), int(part.q)]
    if type(part) is sympy.Float:
        return ["float", *map(int, part._mpf_[:3]), part._prec]
    return next((["constant", name] for name in _CONSTANTS if part is getattr(sympy.S, name)), None)


def build(parts: list[Any], allowance: Allowance) -> object:
    import sympy

    allowance.spend(100 * len(parts))
    stack: list[tuple[Any, int]] = []  # each with its depth

    def push(make: Any, count: int, **options: bool) -> None:
        inside = [stack.pop() for _ in range(count)][::-1]
        if (depth := 1 + max((depth for _, depth in inside), default=0)) > _MAX_DEPTH + 1:
            raise ValueError("nested too deeply")
        stack.append((make(*(part for part, _ in inside), **options), depth))

    for node in parts:
        match node:
            case ["call", str(name), int(count)]:
                push(_classes()[name][0], count, **_classes()[name][1])
            case ["applied", ["function", *_] as function, int(count)]:
                push(_build_leaf(function), count)
            case ["matrix", bool(mutable), int(rows), int(columns)] if min(rows, columns) >= 0:
                allowance.spend(rows + columns)
                kind = sympy.Matrix if mutable else sympy.ImmutableMatrix
                push(lambda *entries, k=kind, r=rows, c=columns: k(r, c, entries), rows * columns)
            case _:
                stack.append((_build_leaf(node), 0))
    [(whole, _)] = stack
    return whole


def _build_leaf(node: object) -> Any:
    import sympy
    from sympy.core.assumptions import _assume_defined

    def are_facts(facts: dict[Any, Any]) -> bool:
        return all(name in _assume_defined and type(truth) is bool for name, truth in facts.items())

    match node:
        case ["symbol", str(name), dict(facts), None | int() as n] if _SYMBOL.fullmatch(name) and are_facts(
            facts
        ):
            return sympy.Symbol(name, **facts) if n is None else sympy.Dummy(name, n, **facts)
        case ["function", str(name), dict(facts)] if _UNKNOWN_FUNCTION.fullmatch(name) and are_facts(facts):
            return sympy.Function(name, **facts)
        case ["rational", int(above), int(below)] if max(abs(above), abs(below)).bit_length() < _MAX_BITS:
            return sympy.Rational(above, below)
        case ["float", 0 | 1 as sign, int(digits), int(power), int(bits)]:
            if digits >= 0 and max(digits.bit_length(), abs(power), bits) < _MAX_BITS:
                return sympy.Float((sign, digits, power), precision=bits)
        case ["constant", str(name)] if name in _CONSTANTS:
            return getattr(sympy.S, name)
    raise ValueError("unknown node")
