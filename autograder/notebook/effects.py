"""What a top-level statement reads, binds and may change, judged from its text alone.

This is an estimate. It serves to find answers by name, and to trace a lost point to the error behind it.
"""

import ast
import builtins
import re
from dataclasses import dataclass, field

# Besides variables, `uses` holds these, for state that has no name in the notebook.
SEEDS = "<seeds>"  # a global random generator
READS, WRITES = "<reads>", "<writes>"  # files, and other state outside the notebook's variables
CATCHES = "<catches>"  # may swallow an error
MAGICS = "<magics>"  # which `%load_ext` binds
ANY = "*"  # bound by `from x import *`, `%run` and the like

_CALLS = {
    READS: {
        *("load", "loadtxt", "genfromtxt", "fromfile", "imread", "read_csv", "read_excel", "read_json"),
        *("read_table", "read_text", "read_bytes", "listdir", "glob", "connect"),
    },
    WRITES: {
        *("save", "savez", "savetxt", "tofile", "to_csv", "to_json", "to_excel", "write_text", "write_bytes"),
        *("dump", "connect", "chdir", "mkdir", "makedirs", "rename", "unlink", "rmtree", "urlretrieve"),
        *("seterr", "set_printoptions", "setrecursionlimit", "filterwarnings", "simplefilter"),
        *("system", "getoutput"),
    },
}
_READING_METHODS = re.compile(
    r"sum|mean|std|var|min|max|argm..|cumsum|dot|copy|astype|tolist|round|all|any|flatten|items|keys|values|get"
    r"|count|index|format|head|tail|describe|info|plot|hist"
)
_CHANGING_METHODS = re.compile(r"append|extend|insert|pop\w*|add|update|setdefault|remove|fit\w*")
_CHANGING_FUNCTIONS = re.compile(r"shuffle|fill_diagonal|copyto|put\w*|place|at|heap\w+|insort|next|setattr")
_CODE_MAGICS = ("time", "prun", "timeit")
_BINDING_MAGICS = ("run", "pylab", "store", "macro")
_IDLE_MAGICS = (
    *("matplotlib", "config", "pip", "conda"),
    *("html", "HTML", "markdown", "latex", "pinfo", "pinfo2"),
)
_OPTIONS = re.compile(r"^(?:\s*-[nrpvlsTD]\s*\S+|\s*--?[a-z-]+(?=\s))*\s*")


@dataclass(frozen=True)
class Effects:
    """`uses` and `changes` include what the bodies of functions defined here do once they are called."""

    binds: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    changes: frozenset[str] = frozenset()  # in place: by assigning to a part, or by a call that seems to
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


class _Walk:
    """Visits each node once, without recursion: an expression may be nested thousands deep."""

    def __init__(self, statement: ast.stmt) -> None:
        self._top = _Scope()
        self._names: list[tuple[str, _Scope, bool]] = []  # each with whether it is changed there
        self._states: set[str] = set()
        self._seeders: list[tuple[str, _Scope]] = []  # the names that calls of `seed` begin with
        self._holds_code = False
        self._waiting: list[tuple[ast.AST, _Scope]] = [(statement, self._top)]
        while self._waiting:
            self._visit(*self._waiting.pop())

    def effects(self) -> Effects:
        outer = [(name, changed) for name, scope, changed in self._names if not scope.owner(name)]
        if any(
            name and not scope.owner(name) for name, scope in self._seeders
        ):  # a local generator is no matter
            self._states.add(SEEDS)
        owners = ((name, scope.owner(name)) for name, scope, changed in self._names if changed)
        return Effects(
            binds=frozenset(self._top.bound),
            uses=frozenset(name for name, _ in outer) | self._states,
            changes=frozenset(name for name, changed in outer if changed),
            holds_code=self._holds_code,
            changes_arguments=any(owner and name in owner.parameters for name, owner in owners),
        )

    def _push(self, scope: _Scope, *nodes: ast.AST | None) -> None:
        self._waiting += [(node, scope) for node in nodes if node]

    def _change(self, scope: _Scope, *targets: ast.expr) -> None:
        self._names += [(name, scope, True) for name in map(_root_of, targets) if name]

    def _visit(self, node: ast.AST, scope: _Scope) -> None:
        match node:
            case ast.Name(name, ast.Load()):
                self._names.append((name, scope, False))
            case (
                ast.Name(name)
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(str(name))
            ):
                scope.bound.add(name)
            case ast.Global(names):
                scope.declared_global.update(names)
                self._names += [(name, self._top, True) for name in names]
            case ast.Attribute(whole, ctx=ast.Store() | ast.Del()) | ast.Subscript(
                whole, ctx=ast.Store() | ast.Del()
            ):
                self._change(scope, whole)
                if isinstance(whole, ast.Call):  # as in getcontext().prec = 50
                    self._states.add(WRITES)
            case ast.AugAssign(target):
                self._change(scope, target)
            case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                scope.bound.update(alias.asname or alias.name.partition(".")[0] for alias in aliases)
            case ast.Try() | ast.TryStar():
                self._states.add(CATCHES)
            case ast.Expr(ast.Call(ast.Attribute(owner, method))) if not _READING_METHODS.fullmatch(method):
                self._change(scope, owner)  # a method that is called for no result
            case ast.Call():
                self._call(node, scope)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                return self._function(node, scope)
            case ast.ClassDef(name):
                self._holds_code = True
                scope.bound.add(name)
                self._push(scope, *node.decorator_list, *node.bases, *node.keywords)
                return self._push(_Scope(scope), *node.body)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                scope = _Scope(scope, is_comprehension=True)
            case ast.NamedExpr(target, value):
                self._push(scope, value)
                while scope.is_comprehension and scope.outer:
                    scope = scope.outer
                return scope.bound.add(target.id)
        return self._push(scope, *ast.iter_child_nodes(node))

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: _Scope) -> None:
        self._holds_code, given = True, node.args
        parameters = (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg)
        inner = _Scope(scope, parameters={each.arg for each in parameters if each})
        self._push(scope, *given.defaults, *given.kw_defaults)
        if isinstance(node, ast.Lambda):
            self._push(inner, node.body)
        else:
            scope.bound.add(node.name)
            self._push(scope, *node.decorator_list)
            self._push(inner, *node.body)

    def _call(self, node: ast.Call, scope: _Scope) -> None:
        name: str = getattr(node.func, "attr", getattr(node.func, "id", ""))
        texts = [a.value for a in node.args if isinstance(a, ast.Constant) and isinstance(a.value, str)]
        self._states.update(state for state, calls in _CALLS.items() if name in calls)
        if name in ("seed", "set_state", "setstate"):
            self._seeders.append((_root_of(node.func), scope))
        elif name in ("run_line_magic", "run_cell_magic") and texts:
            self._magic(texts[0], texts[1:], scope)
        elif name == "open":
            given = [*node.args[isinstance(node.func, ast.Name) :], *(each.value for each in node.keywords)]
            modes = (each.value for each in given if isinstance(each, ast.Constant))
            writes = any(re.fullmatch("[rbt]*[wax+][bt+]*", str(mode)) for mode in modes)
            self._states.add(WRITES if writes else READS)
        elif isinstance(node.func, ast.Attribute) and _CHANGING_METHODS.fullmatch(name):
            self._change(scope, node.func)
        if _CHANGING_FUNCTIONS.fullmatch(name):
            self._change(scope, *node.args[:1])
        self._change(scope, *(keyword.value for keyword in node.keywords if keyword.arg == "out"))

    def _magic(self, name: str, texts: list[str], scope: _Scope) -> None:
        if name in _CODE_MAGICS:
            try:
                body = ast.parse(_OPTIONS.sub("", "\n".join(texts))).body
                return self._push(_Scope(scope) if name == "timeit" else scope, *body)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                pass
        if name in _IDLE_MAGICS:
            return None
        words = {*re.findall(r"\w+", " ".join(texts))} - {*vars(builtins)}
        self._names += [(word, scope, False) for word in words]
        self._names += [
            (name, scope, True) for name in re.findall(r"--(?:out|err)[ =](\w+)", "".join(texts[:1]))
        ]
        self._states |= {MAGICS, WRITES}
        if name in _BINDING_MAGICS:
            self._top.bound.add(ANY)
        elif name.endswith("load_ext"):
            self._top.bound.add(MAGICS)
        return None


def _root_of(node: ast.expr) -> str:
    """The variable that `a.b[0].c` begins with, or ""."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return getattr(node, "id", "")
