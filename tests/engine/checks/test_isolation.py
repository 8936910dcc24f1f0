"""Every student meets the checks as a new pytest process would have them, whoever was graded before."""

from dataclasses import replace

import pytest
from notebooks import answer, made_up, notebook

from autograder.course.results import Job

HEAD = """
import itertools, random
from fractions import Fraction
import numpy as np, pytest
from autograder.checks import assert_close
pytestmark = pytest.mark.points(1)
"""
BESIDE = {"solutions/a/hidden/helper.py": b"WANTED = [0, 3]", "solutions/a/hidden/log.txt": b"start\n"}
CALLS, CALLS_TWICE = "def f(g): g()", "def f(g): g(); g()"
SAME, OTHER = "def f(x): return x", "def f(x): return 0"


def scores(pool, model, checks, *answers):
    assignment = made_up([answer(model)], HEAD + checks)
    assignment = replace(assignment, files={**assignment.files, **BESIDE})
    results = [pool.one(assignment, Job({"a.ipynb": notebook(answer(code))})) for code in answers]
    return [result.fault or result.score for result in results]


STATEFUL = {
    "a fixture's list": (
        CALLS,
        CALLS_TWICE,
        """
@pytest.fixture(scope="module")
def calls(): return []
def test_a(student, calls):
    student.f(lambda: calls.append(1))
    assert len(calls) == 1""",
    ),
    "a closure": (
        CALLS,
        CALLS_TWICE,
        """
def counting():
    n = 0
    def count():
        nonlocal n
        return (n := n + 1)
    return count
count = counting()
def test_a(student):
    student.f(count)
    assert count() == 2""",
    ),
    "a class's attribute": (
        CALLS,
        CALLS_TWICE,
        """
class Spy:
    calls = 0
    def call(self): Spy.calls += 1
def test_a(student):
    student.f(Spy().call)
    assert Spy.calls == 1""",
    ),
    "a parameter": (
        SAME,
        OTHER,
        """
@pytest.mark.parametrize("case", [{"want": 3}])
def test_a(student, case):
    assert student.f(3) == case.pop("want", 0)""",
    ),
    "a generator": (
        SAME,
        OTHER,
        """
numbers = (n for n in itertools.count(3))
def test_a(student):
    assert student.f(next(numbers)) == 3""",
    ),
    "a global generator of numbers": (
        SAME,
        OTHER,
        """
R = np.random.default_rng(0)
def test_a(student):
    assert student.f(R.random()) == np.random.default_rng(0).random()""",
    ),
    "a cached list": (
        SAME,
        OTHER,
        """
import functools
@functools.lru_cache
def wanted(): return [0, 3]
def test_a(student):
    assert student.f(3) == wanted().pop()""",
    ),
    "a list that was cached on loading": (
        SAME,
        OTHER,
        """
import functools
class Wanted:
    @staticmethod
    @functools.cache
    def get(): return [0, 3]
SIZE = len(Wanted.get())
def test_a(student):
    assert student.f(3) == Wanted.get().pop()""",
    ),
    "a helper that a check imports": (
        SAME,
        OTHER,
        """
def test_a(student):
    from helper import WANTED
    assert student.f(3) == WANTED.pop()""",
    ),
    "a new file": (
        SAME,
        OTHER,
        """
import os
def test_a(student):
    if student.f(3) == 3: os.mkdir("passed")
    assert os.path.exists("passed")""",
    ),
    "a changed file": (
        SAME,
        OTHER,
        """
from pathlib import Path
def test_a(student):
    with (log := Path(__file__).with_name("log.txt")).open("a") as file: print(student.f(3), file=file)
    assert log.read_text().split() == ["start", "3"]""",
    ),
    "a test class's self": (
        CALLS,
        CALLS_TWICE,
        """
class TestCalls:
    calls = 0
    def call(self): self.calls += 1
    def test_a(self, student):
        student.f(self.call)
        assert self.calls == 1""",
    ),
    "a wrapper with a library's name": (
        CALLS,
        CALLS_TWICE,
        """
import functools, math
@functools.wraps(math.sin)
def sin(): sin.calls += 1
sin.calls = 0
def test_a(student):
    student.f(sin)
    assert sin.calls == 1""",
    ),
    **{
        setting: (
            SAME,
            OTHER,
            f"""
import decimal, os, warnings
def test_a(student):
    assert student.f and {untouched}
    if student.f(3) != 3:
        {setting}
        assert False""",
        )
        for setting, untouched in {
            "decimal.getcontext().prec = 5": "decimal.getcontext().prec == 28",
            "np.seterr(under='raise')": "np.geterr()['under'] == 'ignore'",
            "np.set_printoptions(precision=1)": "str(np.array([0.25])) == '[0.25]'",
            "os.environ['LEFT'] = '1'": "'LEFT' not in os.environ",
            "os.chdir('hidden')": "os.path.exists('a.ipynb')",
            "warnings.filterwarnings('error', 'odd')": "not warnings.warn('odd')",
        }.items()
    },
    "what only a wrong answer leaves": (
        SAME,
        OTHER,
        """
def test_a(student, misses=[]):
    if student.f(3) != 3: misses.append(3)
    assert not misses""",
    ),
}


@pytest.mark.parametrize("kind", STATEFUL)
def test_nothing_carries_over(pool, kind):
    right, wrong, checks = STATEFUL[kind]
    assert scores(pool, right, checks, right, wrong, right, wrong) == [1, 0, 1, 0]


def test_one_check_may_hand_a_result_to_the_next(pool):
    checks = """
found = {}
def test_a(student): found["y"] = student.f(3)
def test_b(student): assert student.f and found.get("y") == 3"""
    assert scores(pool, SAME, checks, "def f(x): raise ValueError", SAME, "def f(x): raise ValueError") == [
        0,
        2,
        0,
    ]


def test_unseeded_draws_are_the_same_for_everybody(pool, tmp_path):
    checks = f"""
TOP = np.random.rand()
@pytest.fixture(scope="module")
def wide(): return np.random.rand()
def test_a(student, wide):
    drawn = [TOP, wide, np.random.rand(), random.random(), np.random.default_rng().random()]
    drawn += [random.Random().random(), random.seed() or random.random(), student.f(None)]
    assert student.f(1) and len(set(drawn)) == 8
    with open({str(tmp_path / "log")!r}, "a") as log: print(drawn, file=log)"""
    draws = "import random\ndef f(x): return random.Random().random()"
    for again in ("", "\n# loaded once more"):
        assert scores(pool, draws, checks + again, draws, draws) == [1, 1]
    lines = (tmp_path / "log").read_text().splitlines()
    assert (len(lines), len(set(lines))) == (6, 1)


def test_checks_without_state_are_loaded_once(pool, tmp_path):
    checks = f"""
import functools
with open({str(tmp_path / "log")!r}, "a") as log: log.write("+")
del log
@functools.cache
def slow(): return 3
@functools.lru_cache
def early(n: int) -> list[int]: return [n]
early(1)
@pytest.fixture(scope="module")
def source(seed): return np.random.default_rng(seed)
@pytest.fixture(scope="module")
def data(source): return {{"x": source.random(3)}}
def test_a(student, data): assert_close(student.f(data["x"]) * slow(), data["x"] * 3)"""
    changing = "def f(x): y = x.copy(); x[:] = 0; return y"
    assert scores(pool, SAME, checks, SAME, changing, SAME) == [1, 1, 1]
    assert (tmp_path / "log").read_text() == "+"


def test_running_a_check_again_costs_no_other_its_points(pool):
    model = "log = []\ndef f(x): log.append(max(x)); return len(log)"
    checks = """
def test_a(student): assert student.f([3, 1, 2]) == 1
def test_b(student): assert student.f([5, 4]) == 2"""
    assert scores(pool, model, checks, model.replace("log.append", "x.sort(); log.append")) == [2]

    model = "book = set()\ndef f(name, x):\n    assert name not in book\n    book.add(name); x.sort()"
    checks = "def test_a(student): student.f('a', x := [2, 1]); assert x == [1, 2]"
    assert scores(pool, model, checks, model, model.replace("x.sort()", "sorted(x)")) == [1, 0]


@pytest.mark.parametrize(
    ("right", "wrong", "check"),
    [
        (
            "def f(x): return x.reshape(-1).sum()",
            "def f(x): x.resize(4, refcheck=False); return x.sum()",
            "x = np.ones((2, 2)); assert student.f(x) == 4 and x.shape == (2, 2)",
        ),
        (
            "def f(g): out = [0]; g(2, out=out); return out[0]",
            "def f(g): out = [0]; g(2, out=[0]); return out[0]",
            "assert student.f(lambda y, out: out.__setitem__(0, y * y)) == 4",
        ),
        (
            "def f(a, b): a += list(b); return len(b)",
            "def f(a, b): return len(b)",
            "assert student.f(x := [1], x) == 2",
        ),
        (
            "def f(x):\n    for t in range(20): x = x + 1; yield t, x",
            "def f(x):\n    for t in range(20): x += 1; yield t, x",
            "assert [x[0] for t, x in list(student.f(np.zeros(1)))] == list(range(1, 21))",
        ),
        (
            "def f(g):\n    for n in range(3): g([n])",
            "def f(g, x=[0]):\n    for x[0] in range(3): g(x)",
            "student.f((seen := []).append); assert seen == [[0], [1], [2]]",
        ),
        (
            "def f():\n    x = [0]\n    for x[0] in ([0], [1]): yield x",
            "def f():\n    for n in range(2): yield [[0]]",
            "assert [x[0] for x in student.f()] == [[0], [1]]",
        ),
        (
            "from fractions import Fraction\ndef f(): return Fraction(1, 3)",
            "from fractions import Fraction\ndef f(): return Fraction(1, 3) + Fraction(1, 10**30)",
            "assert_close(student.f(), Fraction(1, 3))",
        ),
        (
            "def f(): return [range(2), [1, 2]]",
            "def f(): return [range(2), range(2)]",
            "assert_close(student.f(), [[0, 1], [1, 2]])",
        ),
        (
            "def f(): return [[None, 1], [1, None]]",
            "def f(): return [[0, None], [1, 0]]",
            "assert_close(student.f(), [[0, 1], [1, 0]], where=~np.eye(2, dtype=bool))",
        ),
        (
            "def f(x): return sum(x)",
            "def f(x):\n    global f\n    return (f := sum(x))",
            "assert [student.f([1]), student.f([1, 2])] == [1, 3]",
        ),
        (
            "def f(): return 1\ndef g(then):\n    global f\n    f = lambda: 2\n    return then()",
            "def f(): return 1\ndef g(then): return 2",
            "assert [student.f(), student.g(lambda: student.f()), student.f()] == [1, 2, 2]",
        ),
        (
            "def f(g, x): return x - 0.5 * g(x)",
            "def f(g, x): step = g(x); step *= 0.5; return x - step",
            "assert_close(student.f(lambda x: x, np.ones(1)), [0.5])",
        ),
        (
            "known = set()\ndef f(g): known.add(g); return len(known)",
            "known = []\ndef f(g): known.append(g); return len(known)",
            "x = []; assert [student.f(g) for g in (x.append, x.append, [].append)] == [1, 1, 2]",
        ),
        (
            "def f(g): return g()",
            "def f(g): return 4",
            "from unittest import mock; assert student.f(g := mock.MagicMock(return_value=4)) == 4 *"
            " g.call_count",
        ),
    ],
    ids=[
        "a change of shape",
        "a callback's change",
        "one object twice",
        "a buffer yielded",
        "a buffer given",
        "a buffer read in time",
        "fractions",
        "a range",
        "None where it does not count",
        "a function that loses its name",
        "a function that is replaced",
        "a callback's argument returned",
        "one callback twice",
        "a mock",
    ],
)
def test_as_in_one_process(pool, right, wrong, check):
    assert scores(pool, right, f"def test_a(student): {check}", right, wrong) == [1, 0]


@pytest.mark.parametrize(
    "change",
    ["self.step = lambda: 2", "type(self).step = lambda self: 2", "self.__class__ = Other", "pass"],
)
def test_a_method_that_is_replaced_is_looked_up_again(pool, change):
    def code(change):
        return f"class Other:\n    step = lambda self: 2\nclass A:\n    def step(self): {change}; return 1"

    checks = "def test_a(student): a = student.A(); assert [a.step() for _ in range(3)] == [1, 2, 2]"
    assert scores(pool, code("self.step = lambda: 2"), checks, code(change)) == [change != "pass"]


def test_a_crash_does_not_undo_what_earlier_checks_did(pool):
    model = "log = []\ndef f(x): log.append(x); return len(log)\ndef g(): return 1"
    checks = """
def test_a(student): assert student.f(0) == 1
def test_b(student): assert student.g()
def test_c(student): assert student.f(0) == 2
def test_d(student): assert student.g()
def test_e(student): assert student.f(0) == 3"""
    crashing = model.replace("return 1", "import os; os._exit(1)")
    assert scores(pool, model, checks, crashing, crashing.replace("len(log)", "1")) == [3, 1]


@pytest.mark.parametrize(
    "head", ["class Cases(unittest.TestCase):", "class TestB:\n    def __init__(self): pass"]
)
def test_a_class_that_pytest_passes_over_is_refused(pool, head):
    checks = f"import unittest\ndef test_a(student): assert student.f(1)\n{head}\n    def test_b(self): pass"
    assert "cannot be run: write them as functions" in scores(pool, SAME, checks, SAME)[0]
