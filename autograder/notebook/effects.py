"""What a top-level statement reads, binds and may change, judged from its text alone.

This is an estimate. It serves to find answers by name, and to trace a lost point to the error behind it.
"""

import ast
import builtins
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

# Besides variables, `uses` holds these, for state that has no name in the notebook.
SEEDS = "<seeds>"  # a global random generator
READS, WRITES = "<reads>", "<writes>"  # files, and other state outside the notebook's variables
CATCHES = "<catches>"  # may swallow an error
MAGICS = "<magics>"  # which `%load_ext` binds
ANY = "*"  # bound by `from x import *`, `%run` and the like

_CALLS = {
    SEEDS: "seed set_state setstate",
    READS: "load loadtxt genfromtxt fromfile imread read_csv read_excel read_json read_table read_text "
    "read_bytes listdir glob connect",
    WRITES: "save savez savetxt tofile to_csv to_json to_excel write_text write_bytes dump connect "
    "chdir mkdir makedirs rename unlink rmtree urlretrieve seterr set_printoptions setrecursionlimit "
    "filterwarnings simplefilter",
}
_STATE_OF_CALL = {
    name: [s for s in _CALLS if name in _CALLS[s].split()] for name in " ".join(_CALLS.values()).split()
}
_READING_METHODS = re.compile(
    r"sum|mean|std|var|min|max|argm..|cumsum|dot|copy|astype|tolist|round|all|any|flatten|items|keys|values|get"
    r"|count|index|format|head|tail|describe|info|plot|hist"
)
_CHANGING_METHODS = re.compile(r"append|extend|insert|pop\w*|add|update|setdefault|remove|fit\w*")
_CHANGING_FUNCTIONS = re.compile(r"shuffle|fill_diagonal|copyto|put\w*|place|at|heap\w+|insort|next|setattr")
# Libraries that look a variable up by its name in a string, as in df.query("x > @limit").
_READS_BY_NAME = {
    *("query", "evaluate", "timeit", "repeat", "Timer", "run", "runctx", "ols", "glm", "dmatrix")
}
_CODE_MAGICS = ("time", "prun", "timeit")
_BINDING_MAGICS = ("run", "pylab", "store", "macro")
_IDLE_MAGICS = (
    *("matplotlib", "config", "pip", "conda"),
    *("html", "HTML", "markdown", "latex", "pinfo", "pinfo2"),
)
_OPTIONS = re.compile(r"^(?:\s*-[nrpvlsTD]\s*\S+|\s*--?[a-z-]+(?=\s))*\s*")


class _Use(IntEnum):
    READ = 0
    EXPOSE = 1  # handed on, so that other code could change it
    CHANGE = 2  # by assignment, or by a method or function that is known to or is called for no result


@dataclass(frozen=True)
class Effects:
    """The last three sets include what the bodies of functions defined here do once they are called."""

    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    exposes: frozenset[str] = frozenset()  # might change; includes the next
    changes: frozenset[str] = frozenset()  # is seen to change
    holds_code: bool = False  # defines a function or a class
    changes_arguments: bool = False


@dataclass
class _Scope:
    outer: "_Scope | None" = None
    bound: set[str] = field(default_factory=set)
    declared_global: set[str] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
    is_comprehension: bool = False

    def owner(self, name: str) -> "_Scope | None":
        """The function or comprehension in which the name is local, if any."""
        scope = self
        while scope.outer and name not in scope.declared_global:
            if name in scope.bound or name in scope.parameters:
                return scope
            scope = scope.outer
        return None


def effects_of(statement: ast.stmt) -> Effects:
    return _Walk(statement).effects()


def _words_in(call: ast.Call) -> list[str]:
    texts = (node.value for node in ast.walk(call) if isinstance(node, ast.Constant))
    return [word for text in texts if isinstance(text, str) for word in re.findall(r"\w+", text)]


class _Walk:
    """Visits each node once, without recursion: an expression may be nested thousands deep."""

    def __init__(self, statement: ast.stmt) -> None:
        self._top = _Scope()
        self._names: list[tuple[str, _Scope, _Use]] = []
        self._states: list[tuple[str, str, _Scope]] = []  # each with the name that its call begins with
        self._holds_code = False
        self._waiting: list[tuple[ast.AST, _Scope, _Use]] = [(statement, self._top, _Use.READ)]
        while self._waiting:
            node, scope, use = self._waiting.pop()
            _VISITS.get(type(node), _Walk._other)(self, node, scope, use)

    def effects(self) -> Effects:
        strongest: dict[str, _Use] = {}
        changes_arguments = False
        for name, scope, use in self._names:
            if owner := scope.owner(name):
                changes_arguments |= use >= _Use.CHANGE and name in owner.parameters
            elif use or name not in strongest:
                strongest[name] = max(use, strongest.get(name, use))
        # Seeding a local generator leaves the global ones alone.
        states = {s for s, root, scope in self._states if s != SEEDS or root and not scope.owner(root)}
        exposes, changes = (
            frozenset(name for name, use in strongest.items() if use >= least) for least in [*_Use][1:]
        )
        uses = frozenset({*strongest, *states})
        binds = frozenset(self._top.bound)
        return Effects(binds, uses, exposes, changes, self._holds_code, changes_arguments)

    def _push(self, scope: _Scope, use: _Use, *nodes: ast.AST | None) -> None:
        self._waiting += [(node, scope, use) for node in nodes if node]

    def _note(self, state: str) -> None:
        self._states.append((state, "", self._top))

    def _other(self, node: ast.AST, scope: _Scope, use: _Use) -> None:
        if isinstance(node, ast.Try | ast.TryStar):
            self._note(CATCHES)
        elif isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
            scope.bound.add(node.name)
        self._push(scope, _Use.EXPOSE, *ast.iter_child_nodes(node))

    def _nothing(self, node: ast.AST, scope: _Scope, use: _Use) -> None:
        pass

    def _reading(self, node: ast.AST, scope: _Scope, use: _Use) -> None:
        self._push(scope, _Use.READ, *ast.iter_child_nodes(node))

    def _operation(self, node: ast.BinOp, scope: _Scope, use: _Use) -> None:
        self._push(scope, _Use.READ, node.left, node.right)

    def _collection(self, node: ast.AST, scope: _Scope, use: _Use) -> None:
        self._push(scope, min(use, _Use.EXPOSE), *ast.iter_child_nodes(node))

    def _expression(self, node: ast.Expr, scope: _Scope, use: _Use) -> None:
        if isinstance(node.value, ast.Call):
            self._call(node.value, scope, _Use.READ, for_effect=True)
        else:
            self._push(scope, _Use.READ, node.value)

    def _name(self, node: ast.Name, scope: _Scope, use: _Use) -> None:
        if isinstance(node.ctx, ast.Load):
            self._names.append((node.id, scope, use))
        else:
            scope.bound.add(node.id)

    def _global(self, node: ast.Global, scope: _Scope, use: _Use) -> None:
        scope.declared_global.update(node.names)
        self._names += [(name, self._top, _Use.CHANGE) for name in node.names]

    def _part(self, node: ast.Attribute | ast.Subscript, scope: _Scope, use: _Use) -> None:
        if not isinstance(node.ctx, ast.Load):
            use = _Use.CHANGE
            if isinstance(node.value, ast.Call):  # as in getcontext().prec = 50
                self._note(WRITES)
        self._push(scope, use, node.value)
        if isinstance(node, ast.Subscript):
            self._push(scope, _Use.READ, node.slice)

    def _augmented(self, node: ast.AugAssign, scope: _Scope, use: _Use) -> None:
        if isinstance(node.target, ast.Name):
            self._names.append((node.target.id, scope, _Use.CHANGE))
        self._push(scope, _Use.READ, node.target, node.value)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: _Scope, use: _Use) -> None:
        scope.bound.update(alias.asname or alias.name.partition(".")[0] for alias in node.names)

    def _function(self, node: ast.FunctionDef | ast.Lambda, scope: _Scope, use: _Use) -> None:
        self._holds_code = True
        given = node.args
        parameters = [
            p for p in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg) if p
        ]
        inner = _Scope(scope, parameters={p.arg for p in parameters})
        self._push(scope, _Use.EXPOSE, *given.defaults, *given.kw_defaults)
        if isinstance(node, ast.Lambda):
            self._push(inner, _Use.EXPOSE, node.body)
        else:
            scope.bound.add(node.name)
            self._push(scope, _Use.EXPOSE, *node.decorator_list)
            self._push(inner, _Use.READ, *node.body)

    def _class(self, node: ast.ClassDef, scope: _Scope, use: _Use) -> None:
        self._holds_code = True
        scope.bound.add(node.name)
        self._push(scope, _Use.EXPOSE, *node.decorator_list, *node.bases, *node.keywords)
        self._push(_Scope(scope), _Use.READ, *node.body)

    def _comprehension(self, node: ast.ListComp, scope: _Scope, use: _Use) -> None:
        self._push(_Scope(scope, is_comprehension=True), _Use.EXPOSE, *ast.iter_child_nodes(node))

    def _walrus(self, node: ast.NamedExpr, scope: _Scope, use: _Use) -> None:
        self._push(scope, _Use.EXPOSE, node.value)
        while scope.is_comprehension and scope.outer:
            scope = scope.outer
        scope.bound.add(node.target.id)

    def _call(self, node: ast.Call, scope: _Scope, use: _Use, for_effect: bool = False) -> None:
        method = isinstance(node.func, ast.Attribute)
        name: str = getattr(node.func, "attr" if method else "id", "")
        root = node.func
        while isinstance(root, ast.Attribute):
            root = root.value
        self._states += [(state, getattr(root, "id", ""), scope) for state in _STATE_OF_CALL.get(name, ())]
        texts = [a.value for a in node.args if isinstance(a, ast.Constant) and isinstance(a.value, str)]
        if name in ("run_line_magic", "run_cell_magic") and texts:
            return self._magic(texts[0], texts[1:], scope)
        if name in _READS_BY_NAME:
            self._names += [(word, scope, _Use.EXPOSE) for word in _words_in(node)]
        if name == "open":
            self._note(
                READS if all(re.fullmatch("[rbt]+", mode) for mode in texts[-1:] if len(mode) < 4) else WRITES
            )
        elif name in ("system", "getoutput"):
            self._note(WRITES)

        called = _Use.EXPOSE
        if method and _READING_METHODS.fullmatch(name):
            called = _Use.READ
        elif method and (for_effect or _CHANGING_METHODS.fullmatch(name)):
            called = _Use.CHANGE
        self._push(scope, called, node.func)
        # Libraries leave their arguments alone, with known exceptions. A notebook's own function may not.
        harmless = (
            not _CHANGING_METHODS.fullmatch(name) if method else name in ("print", "len", "display", "range")
        )
        handed = _Use.READ if harmless else _Use.EXPOSE
        self._push(scope, _Use.CHANGE if _CHANGING_FUNCTIONS.fullmatch(name) else handed, *node.args[:1])
        self._push(scope, _Use.EXPOSE if name.startswith(("heap", "setattr")) else handed, *node.args[1:])
        for keyword in node.keywords:
            special = {
                "out": _Use.CHANGE,
                "rng": _Use.EXPOSE,
                "random_state": _Use.EXPOSE,
                "seed": _Use.EXPOSE,
            }
            self._push(scope, special.get(keyword.arg or "", handed), keyword.value)
        return None

    def _magic(self, name: str, texts: list[str], scope: _Scope) -> None:
        if name in _CODE_MAGICS:
            try:
                body = ast.parse(_OPTIONS.sub("", "\n".join(texts))).body
                return self._push(_Scope(scope) if name == "timeit" else scope, _Use.READ, *body)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                pass
        if name in _IDLE_MAGICS:
            return None
        words = {*re.findall(r"\w+", " ".join(texts))} - {*vars(builtins)}
        self._names += [(word, scope, _Use.EXPOSE) for word in words]
        self._note(MAGICS)
        self._note(WRITES)
        if name in _BINDING_MAGICS:
            self._top.bound.add(ANY)
        elif name.endswith("load_ext"):
            self._top.bound.add(MAGICS)
        return None


_VISITS: dict[type, Callable[[_Walk, Any, _Scope, _Use], None]] = {
    ast.Name: _Walk._name,
    ast.Call: _Walk._call,
    ast.Expr: _Walk._expression,
    ast.BinOp: _Walk._operation,
    ast.Global: _Walk._global,
    ast.NamedExpr: _Walk._walrus,
    ast.AugAssign: _Walk._augmented,
    ast.ClassDef: _Walk._class,
    **dict.fromkeys((ast.Constant, ast.Load, ast.Store), _Walk._nothing),
    **dict.fromkeys((ast.Attribute, ast.Subscript), _Walk._part),
    **dict.fromkeys((ast.Import, ast.ImportFrom), _Walk._import),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda), _Walk._function),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), _Walk._comprehension),
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Starred), _Walk._collection),
    **dict.fromkeys(
        (ast.UnaryOp, ast.Compare, ast.JoinedStr, ast.FormattedValue, ast.Assert), _Walk._reading
    ),
}
