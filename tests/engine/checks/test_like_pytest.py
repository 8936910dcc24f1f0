"""A check gives the verdict that it gives in an ordinary pytest process, beside the student's code."""

import os

import pytest
from check_suites import MODEL, generate
from notebooks import answer, made_up, notebook
from plain_pytest import in_plain_pytest
from small_checks import HEAD, scores

from autograder.course.results import Job

# In 61, a check fails at one line with changes seen and at another without, which a later check can tell.
SEEDS = sorted({*range(int(os.environ.get("SPINGRADE_SUITES", 8))), 61})


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_checks_and_answers(pool, tmp_path, seed):
    checks, answers = generate(seed)
    expected = in_plain_pytest(tmp_path, checks, [MODEL, *answers])
    assert all(expected[0])
    problem = made_up([answer(MODEL)], HEAD + checks)
    for code, verdicts in zip([MODEL, *answers], expected, strict=True):
        result = pool.one(problem, Job({"a.ipynb": notebook(code)}))
        assert [mark.score == 1 for mark in result.marks] == verdicts, (
            result.fault,
            checks,
            code[len(MODEL) :],
        )
        assert not any(mark.hold for mark in result.marks)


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
        (
            "def f(x): return [row[:] for row in x]",
            "def f(x): return x[:]",
            "got = student.f(x := [[1], [2]]); x[0].append(5); assert got == [[1], [2]]",
        ),
        (
            "def f(x): return max(x.values())",
            "def f(x): return max(x.values())[:]",
            "x = {'a': [1], 'b': [2]}; assert student.f(x) is x['b']",
        ),
        (
            "def f(x): return x[1:, ::-1].copy()",
            "def f(x): return x[1:, ::-1]",
            "x = np.eye(3); assert not np.shares_memory(student.f(x), x)",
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
        "a shallow copy",
        "a part of the argument",
        "a view",
    ],
)
def test_as_in_one_process(pool, tmp_path, right, wrong, check):
    checks = f"def test_a(student): {check}"
    assert scores(pool, right, checks, right, wrong) == [1, 0]
    if "assert_close" not in check:  # which only the grader has
        assert [sum(each) for each in in_plain_pytest(tmp_path, checks, [right, wrong])] == [1, 0]


def test_a_fixture_that_calls_the_student_fails_each_check_that_needs_it(pool):
    checks = """
@pytest.fixture
def result(student): return student.f(1)
def test_a(result): assert result == 1
def test_b(result): assert result == 1
def test_c(student): assert student.g"""
    bodies = [
        "return x",
        "raise NotImplementedError",
        "exit()",
        "import os; os._exit(0)",
        "raise KeyboardInterrupt",
    ]
    answers = ["g = 1", *(f"g = 1\ndef f(x): {body}" for body in bodies)]
    assert scores(pool, answers[1], checks, *answers) == [1, 3, 1, 1, 1, 1]


def test_an_exit_can_be_expected(pool):
    checks = """
def test_a(student):
    with pytest.raises(SystemExit) as caught: student.f()
    assert caught.value.code == 2 and caught.type is SystemExit"""
    assert scores(pool, "def f(): exit(2)", checks, "def f(): exit(2)", "def f(): exit(1)") == [1, 0]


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
    assert (
        "cannot be run: write them as functions"
        in scores(pool, "def f(x): return x", checks, "def f(x): return x")[0]
    )
