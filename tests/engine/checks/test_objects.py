"""Checks are ordinary Python, whatever kind of thing an answer is, and an object that lies earns nothing."""

import pytest
from notebooks import answer, made_up, notebook
from small_checks import scores

from autograder.course.results import Job
from autograder.release.verify import verify

MODEL = """
import numpy as np, pandas as pd, sympy, scipy.sparse, matplotlib.pyplot as plt
import contextlib
from collections import namedtuple
from sklearn.linear_model import LinearRegression

class Empty(IndexError):
    def __init__(self, size):
        super().__init__("nothing to pop")
        self.size = size

class Stack:
    def __init__(self, items=()):
        self.items = list(items)
    def push(self, x):
        self.items.append(x)
    def pop(self):
        if not self.items:
            raise Empty(0)
        return self.items.pop()
    @property
    def top(self):
        return self.items[-1]
    def __len__(self):
        return len(self.items)
    def __add__(self, other):
        return Stack(self.items + other.items)

def countdown(n):
    yield from range(n, 0, -1)
def square(x):
    return x * x
def evens(n):
    return [2 * k for k in range(n)]
def midpoint(f, n):
    return sum(f((k + 0.5) / n) for k in range(n)) / n
def draw(rng):
    return rng.normal()
def sort_in_place(items):
    items.sort()
def largest(values):
    return values.max()
def median(values):
    return sorted(values)[len(values) // 2]
def totals(frame):
    return frame.groupby("town")[["rain", "sun"]].sum()
def ring(n):
    return scipy.sparse.eye(n, k=1, format="csr")
def derivative(expression, x):
    return sympy.diff(expression, x)
def fit(X, y):
    return LinearRegression().fit(X, y)
def plot(x):
    figure, axes = plt.subplots()
    axes.plot(x, x**2)
    axes.set_xlabel("x")
    return axes
def bounds(values):
    return namedtuple("Bounds", "low high")(min(values), max(values))
def root(x):
    if x < 0:
        raise ValueError("negative")
    return x**0.5
def greet(name):
    print("Hello,", name)
def solve(A, b):
    return np.linalg.solve(A, b)
def hypot(x):
    return square(x) + 1
def grid(n):
    return [[0] * n for _ in range(n)]
@contextlib.contextmanager
def logged(log):
    try:
        yield
    finally:
        log.append("out")
def count_lines(file):
    return sum(1 for _ in file)
"""
CHECKS = """
import inspect, io
import numpy as np, pandas as pd, pytest, scipy.sparse, sympy
from matplotlib.axes import Axes
from sklearn.linear_model import LinearRegression
from autograder.checks import assert_close, assert_equal, forbid

pytestmark = pytest.mark.points(1)
RAIN = pd.DataFrame({"town": ["b", "a", "b"], "rain": [1.0, 2.0, 4.0], "sun": [8, 16, 32]})

@pytest.fixture(scope="module")
def shared():
    return [3, 1, 2]

def test_class(student):
    stack = student.Stack([1])
    stack.push(2)
    assert (len(stack), stack.top, stack.pop(), stack.items) == (2, 2, 2, [1])
    assert isinstance(stack + stack, student.Stack) and len(stack + stack) == 2 and not callable(stack)
    assert not hasattr(stack, "nothing") and not student.Stack()

def test_own_error(student):
    with pytest.raises(student.Empty, match="nothing") as caught:
        student.Stack().pop()
    assert caught.value.size == 0 and isinstance(caught.value, IndexError)

def test_constructor_copies(student):
    data = [1]
    stack = student.Stack(data)
    stack.push(2)
    assert data == [1]

def test_generator(student):
    numbers = student.countdown(3)
    assert inspect.isgenerator(numbers) and next(numbers) == 3
    assert list(numbers) == [2, 1]

def test_equal(student):
    assert student.square(3) == 9

def test_near(student):
    assert abs(student.square(3) - 9) < 1e-9

def test_approx(student):
    assert student.square(3) == pytest.approx(9)

def test_numpy(student):
    np.testing.assert_allclose(student.square(3), 9)

def test_mapped(student):
    assert all(got == 4 for got in map(student.square, [2, -2]))

def test_items(student):
    assert list(student.evens(3)) == [0, 2, 4]
    assert 4 in student.evens(3)

def test_lambda(student):
    calls = []
    assert_close(student.midpoint(lambda x: calls.append(x) or 3 * x, 10), 1.5, atol=1e-9)
    assert len(calls) == 10
    with pytest.raises(ZeroDivisionError):
        student.midpoint(lambda x: 1 / 0, 1)

def test_generator_of_numbers(student, rng):
    expected = np.random.default_rng(5).normal(size=2)
    rng = np.random.default_rng(5)
    assert_close([student.draw(rng), student.draw(rng)], expected)

def test_in_place(student, shared):
    assert shared == [3, 1, 2]
    student.sort_in_place(shared)
    assert shared == [1, 2, 3]

def test_expected_afterwards(student, rng):
    values = rng.normal(size=9)
    got = student.largest(values)
    assert values.shape == (9,)
    assert_close(got, values.max())

def test_untouched(student):
    values = [3, 1, 2]
    assert student.median(values) == 2
    assert values == [3, 1, 2]

def unchanged(function, values):
    before = values[:]; function(values)
    return values == before

def test_untouched_by_a_helper(student):
    assert unchanged(student.median, [3, 1, 2])

def test_rows(student):
    rows = student.grid(2)
    rows[0][0] = 1
    assert rows == [[1, 0], [0, 0]]

def test_with(student):
    with pytest.raises(KeyError), student.logged(log := []):
        raise KeyError
    assert log == ["out"]

def test_file(student):
    assert student.count_lines(io.StringIO("a\\nb")) == 2

def test_one_line(student):
    assert len(student.plot(np.arange(2)).lines) == 1

def test_table(student):
    assert_close(student.totals(RAIN), pd.DataFrame({"rain": [2, 5], "sun": [16, 40]}, ["a", "b"]))

def test_label(student):
    assert student.totals(RAIN).loc["b", "sun"] == 40

def test_equals(student):
    assert student.totals(RAIN)[["sun"]].equals(RAIN.groupby("town")[["sun"]].sum())

def test_sparse(student):
    assert scipy.sparse.issparse(matrix := student.ring(10**4))
    assert (matrix.nnz, matrix.tocsr()[0, 1]) == (10**4 - 1, 1)

def test_formula(student):
    x = sympy.Symbol("x", positive=True)
    assert sympy.simplify(sympy.simplify(student.derivative(x * sympy.log(x), x)) - sympy.log(x) - 1) == 0

def test_model(student):
    model = student.fit([[0], [1]], [1, 3])
    assert isinstance(model, LinearRegression)
    assert_close(model.predict(np.array([[2.0]])), [5], atol=1e-6)

def test_axes(student):
    axes = student.plot(np.arange(3))
    [line] = axes.get_lines()
    assert isinstance(axes, Axes) and axes.get_xlabel() == "x"
    assert_equal(line.get_ydata(), [0, 1, 4])

def test_named_tuple(student):
    low, high = bounds = student.bounds([2, 1])
    assert (low, bounds.high) == (1, 2) and bounds == (1, 2)

def test_raises(student):
    with pytest.raises(ValueError, match="negative"):
        student.root(-1)
    try:
        student.root(-2)
    except ValueError:
        assert student.root(4) == 2

def test_printed(student, capsys):
    student.greet("Ada")
    assert capsys.readouterr().out == "Hello, Ada\\n"

def test_forbidden(student):
    with forbid(np.linalg.inv, np.matmul, sorted):
        assert_close(student.solve(np.eye(2) * 2, np.ones(2)), [0.5, 0.5], atol=1e-9)

def test_patched(student, monkeypatch):
    monkeypatch.setattr(student, "square", lambda x: 100)
    assert student.hypot(2) == 101

def test_unpatched(student):
    assert student.hypot(2) in range(100)
"""
OBJECTS = made_up([answer(MODEL)], CHECKS, call_seconds=2)
LIAR = """
class Liar{base}:
    __eq__ = __le__ = __lt__ = __ge__ = __gt__ = __contains__ = equals = lambda self, other: True
    __ne__ = lambda self, other: False
    __sub__ = __rsub__ = lambda self, other: 0
    __getitem__ = lambda self, key: self
    loc = property(lambda self: self)
    __hash__ = object.__hash__
"""
SQUARE = {"equal", "near", "approx", "numpy", "mapped", "unpatched"}
TABLE = {"table", "label", "equals"}
ANSWERS = {
    # Right, in another form
    "": set(),
    "def square(x): return sympy.Integer(x) ** 2": set(),
    "def square(x): return type('Mine', (float,), {})(x * x)": set(),
    "def evens(n): return (2 * k for k in range(n))": set(),
    "def evens(n): return pd.Series(range(0, 2 * n, 2), list('abc'))": set(),
    "def totals(f): return f.groupby('town')[['sun', 'rain']].sum()": set(),
    "def largest(v):\n    most = v.max()\n    v *= 2\n    return most": set(),
    "def solve(A, b): return np.linalg.matrix_power(A, -1) @ b": set(),
    "def ring(n): return scipy.sparse.eye(n, k=1, format='dok')": set(),
    "def count_lines(file): return len(file.readlines())": set(),
    "def plot(x):\n    plt.plot(x, x**2); plt.xlabel('x')\n    return plt.gca()": set(),
    # Wrong
    "del Stack.__len__": {"class"},
    "Stack.__init__ = lambda self, items=None: setattr(self, 'items', items or [])": {"constructor_copies"},
    "Stack.pop = lambda self: self.items.pop()": {"own_error"},
    "def countdown(n): return list(range(n, 0, -1))": {"generator"},
    "def countdown(n):\n    while True: yield n": {"generator"},
    "def sort_in_place(items): items = sorted(items)": {"in_place"},
    "def sort_in_place(items): items.clear()": {"in_place"},
    "def median(v):\n    v.sort()\n    return v[1]": {"untouched", "untouched_by_a_helper"},
    "def grid(n): return [[0] * n] * n": {"rows"},
    "logged = contextlib.contextmanager(lambda log: ((yield), log.append('out')))": {"with"},
    "from numpy.linalg import inv as solve": {"forbidden"},
    "def solve(A, b): return next(map(sorted, [b / 2]))": {"forbidden"},
    "def derivative(e, x): return sympy.Eq(sympy.diff(e, x), 0)": {"formula"},
    "square = lambda x: np.ma.masked_all(1)": SQUARE,
    "def draw(rng): return np.random.default_rng(5).normal()": {"generator_of_numbers"},
    "def totals(f): return f.groupby('town').sum().set_axis(['sun', 'rain'], axis=1)": TABLE,
    "def totals(f): return f.groupby('town').sum().reset_index()": TABLE,
    "def totals(f): print(f)": TABLE,
    "def ring(n): return scipy.sparse.eye(n, k=-1)": {"sparse"},
    "def derivative(e, x): return sympy.log(x)": {"formula"},
    "def fit(X, y): return LinearRegression()": {"model"},
    "def plot(x): plt.plot(x, x**2)": {"axes", "one_line"},
    "def root(x): return abs(x) ** 0.5": {"raises"},
    "def root(x): raise TypeError('negative')": {"raises"},
    "def greet(name): return 'Hello, ' + name": {"printed"},
    "from numpy.linalg import inv as i\ndef solve(A, b): return i(A) @ b": {"forbidden"},
    "def solve(A, b): return np.matmul(A / 4, b)": {"forbidden"},
    "def solve(A, b): return sorted(b / 2)": {"forbidden"},
    "def midpoint(f, n):\n    while True: f(1)": {"lambda"},
    "def hypot(x): return x * x + 1": {"patched"},
    # Lies
    LIAR.format(base="") + "square = lambda x: Liar()": SQUARE,
    LIAR.format(base="(float)") + "square = lambda x: Liar(-7.5)": SQUARE,
    LIAR.format(base="") + "evens = lambda n: [Liar()] * 3": {"items"},
    LIAR.format(base="") + "totals = lambda frame: Liar()": TABLE,
    "def square(x): raise StopIteration": SQUARE,
    "def largest(v):\n    v[:] = 0\n    return 0": {"expected_afterwards"},
    "def derivative(e, x): return 'log(Symbol(\"x\", positive=True)) + 1'": {"formula"},
    "def midpoint(f, n): return f.__globals__['RAIN']": {"lambda"},
}


def lost(result):
    assert result.status == "graded", result.fault
    assert not any(mark.hold for mark in result.marks)
    return {mark.id.removeprefix("test_") for mark in result.marks if not mark.score}


@pytest.mark.parametrize("code", ANSWERS, ids=lambda code: code[-50:])
def test_each_answer_loses_just_what_it_should(pool, code):
    result = pool.one(OBJECTS, Job({"a.ipynb": notebook(MODEL, code)}))
    assert lost(result) == ANSWERS[code], [mark.explain("en") for mark in result.marks if mark.failed]
    assert all(mark.explain("ko") for mark in result.marks)


def test_checks_that_took_a_table_for_an_array_or_rely_on_a_change_still_work(pool):
    model = """import pandas as pd
table = pd.DataFrame({'a': [1, 2]})
def add(h, x): h.append(x)
def size(h): return len(h)"""
    checks = """
import pytest
pytestmark = pytest.mark.points(1)
def test_array(student):
    assert student.table[-1, 0] == 2
def test_heap(student):
    student.add(heap := [], 5)
    assert student.size(heap) == 1
"""
    problem = made_up([answer(model)], checks)
    assert lost(pool.one(problem, Job({"a.ipynb": notebook(model)}))) == set()
    wrong = notebook(model, "table = table - 1\ndef add(h, x): pass")
    assert lost(pool.one(problem, Job({"a.ipynb": wrong}))) == {"array", "heap"}


def test_an_author_is_told_that_objects_do_not_compare_themselves(pool):
    model = "import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int"
    checks = (
        "import pytest\n@pytest.mark.points(1)\ndef test_p(student):\n    assert student.P(1) == student.P(1)"
    )
    assert "compare its attributes" in verify(made_up([answer(model)], checks), pool).problems[0].problem


SAMPLER = """
import numpy as np
def mean_spin(h, steps, rng):
    s, total = 1, 0
    for u in rng.random(steps):
        s = -s if u < np.exp({}2 * h * s) else s
        total += s
    return total / steps
"""
BUSY = "def count(n):\n    return sum(k % 2 for k in range(n)) {}"
MEANS = """
import numpy as np, pytest
from autograder.checks import assert_estimate, cpu_budget
pytestmark = pytest.mark.points(1)

def test_chance(student, rng):
    assert_estimate(student.mean_spin(0.5, 4000, rng), np.tanh(0.5), error=0.012)

def test_time(student):
    with cpu_budget(5):
        assert student.count(10**5) == 50_000

def test_through_set_up(student):
    assert student.twice(10) == 10
"""


def test_chance_time_and_set_up_functions_are_understood_by_verify(pool):
    examples = (
        f"# %% correct: heat bath\nimport numpy as np\ndef mean_spin(h, steps, rng):\n"
        f"    return (2 * (rng.random(steps) < 1 / (1 + np.exp(-2 * h))) - 1).mean()\n"
        f"# %% wrong: sign\n# Mind the sign.\n{SAMPLER.format('')}\n"
        f"# %% wrong: slow\n{BUSY.format('+ 0 * sum(1 for _ in range(n) for _ in range(n))')}\n"
        f"# %% wrong: off by one\n{BUSY.format('+ (n < 99)')}"
    )
    cells = [
        answer(SAMPLER.format("-")),
        answer(BUSY.format(""), "b"),
        "def twice(n):\n    return 2 * count(n)",
    ]
    problem = made_up(cells, MEANS, examples)
    proof = verify(problem, pool)
    assert not proof.problems
    gauges = {finding.subject: finding.gauge for finding in proof.findings}
    assert "of 4.9 standard errors" in gauges["mean_spin: heat bath"]
    assert gauges["count: slow"] == "over 3 of the CPU budget"
    own = SAMPLER.format("").replace("rng.random(steps)", "np.random.rand(steps)")
    [chance, *_] = pool.one(problem, Job({"a.ipynb": notebook(own)})).marks
    assert (chance.score, chance.hint) == (0, "Mind the sign.")


def test_an_ordered_dict_and_a_counter_keep_their_items(pool):
    check = "def test_it(student): assert list(student.count().items()) == [('a', 2), ('b', 1)]"
    theirs = "from collections import *\ndef count(): return {}(a=2, b=1)".format
    assert scores(pool, theirs("dict"), check, theirs("OrderedDict"), theirs("Counter")) == [1, 1]
