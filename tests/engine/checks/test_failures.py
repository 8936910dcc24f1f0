"""A failure costs only what depends on it, and says what happened."""

import contextlib
import os
import signal
import threading
import time

import psutil
import pytest
from notebooks import blank, cells_of, changed, failures, pair_mean, role, solved

from autograder.checks import as_array, assert_close, assert_raises
from autograder.engine.checks.trace import Failed, Trace, trace

NEXT_CELL = len(cells_of(solved())) + 1

BREAKDOWNS = {
    "while True: pass": "ran out of time",
    "while True:\n    try:\n        while True: pass\n    except BaseException: pass": "ran out of time",
    "import time; time.sleep(600)": "slept or waited",
    "import os; os._exit(0)": "exited or crashed",
    "import ctypes; ctypes.string_at(0)": "exited or crashed",
    "import os; os.abort()": "exited or crashed",
    "np.ones(10**9)": "ran out of memory",
    "global hog; hog = []\nwhile True: hog.append(bytes(10**6))": "ran out of memory",
    "exit()": "raised SystemExit",
    "raise KeyboardInterrupt": "raised KeyboardInterrupt",
}
WRONG_RESULTS = {
    "pass": "End it with `return`",
    "return '0.6'": "wrong type: str",
    "return agree > 0.5": "wrong type: bool",
    "return [1, [2]]": "rows of different lengths",
    "return (x for x in [1])": "wrong type: generator",
    "return [2 * agree - 1]": "a list of length 1, where one number is due",
    "return np.nan": "not finite",
    "return -np.inf": "not finite",
    "return 2 * agree - 1.003": "off by between 0.001 and 0.01; the tolerance is 0.0001",
    "return 2 * agree - 1 + 1j": "off by between 1 and 10",
    "return 10**5000": "off by between 1e",
    "return np.zeros(10**7)": "too large",
    "x = []; x.append(x); return x": "too deeply nested",
    "return pair_mean(agree)": "raised RecursionError",
    "x = 1\nreturn np.linalg.inv(x)": f"raised LinAlgError (cell {NEXT_CELL}, line 3)",
}


@pytest.mark.parametrize(("body", "message"), (BREAKDOWNS | WRONG_RESULTS).items())
def test_a_broken_function_costs_its_own_points(grade, body, message):
    result = grade(solved(pair_mean(body)))
    assert result.score == 7
    assert all(message in text for text in failures(result)), failures(result)


@pytest.mark.parametrize("body", BREAKDOWNS)
def test_a_broken_cell_costs_nothing_else(grade, body):
    source = body.replace("global hog; ", "")
    assert grade(changed(solved(source), lambda cells: [*cells[:3], cells[-1], *cells[3:-1]])).score == 10


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "pair_mean is not defined."),
        ("pair_mean = 0.6", "should be a function"),
        (
            "def pair_mean(a):\n    return (",
            "pair_mean is not defined. Its cell raised SyntaxError (cell 1, line 2)",
        ),
        (
            "\n\n%time x = 1\npair_mean = missing",
            "pair_mean is not defined. Its cell raised NameError (cell 1, line 4)",
        ),
        ("pair_mean = [1 for _ in iter(int, 1) if 0]", "ran out of time (cell 1, line 1)"),
        ("def pair_mean(a):\n    raise NotImplementedError()", "placeholder is still there (cell 1, line 2)"),
        ("def pair_mean(): pass", "raised TypeError (cell 1, line 1): pair_mean() takes 0"),
    ],
)
def test_why_a_name_is_missing(grade, source, message):
    result = grade(
        changed(solved(source), lambda c: c[-1:] + [x for x in c[:-1] if role(x, "grade_id") != "pair_mean"])
    )
    assert result.score == 7
    assert message in failures(result)[0]


def test_a_function_where_a_number_is_due(grade):
    [said] = failures(grade(solved("p_both_heads = lambda: 0.4")))
    assert "wrong type: function, where numbers are due. Call the function" in said


def test_an_error_derived_from_the_expected_one_passes(desk):
    check = "def test_refuses(student):\n    assert_raises(ValueError, student.pair_mean, 2)"
    hidden = "solutions/problem03/hidden/test_checks.py"
    desk.append(hidden, f"from autograder.checks import assert_raises\n@pytest.mark.points(1)\n{check}")
    desk.edit(
        "solutions/problem03/problem03.ipynb",
        "return (+1) * agree",
        "return int('x') if agree > 1 else agree",
    )
    for student, error in {"ann": "np.linalg.LinAlgError", "bo": "KeyError"}.items():
        desk.submit(student, solved(pair_mean(f"if agree > 1: raise {error}()\nreturn 2 * agree - 1")))
    desk.run("grade")
    assert desk.totals() == {"ann": 11, "bo": 10}


def test_a_scalar_does_not_pass_for_a_uniform_table(grade):
    assert "wrong shape" in failures(grade(solved("def joint_table(agree): return agree / 2")))[0]


def test_a_known_mistake_is_named_however_it_is_written(grade):
    naive = """
        from scipy.optimize import fsolve
        def mean_field(J, b, beta, tap, iters=3000):
            return fsolve(lambda m: m - np.tanh(beta * (J @ m + b)), 0 * b, maxfev=iters)
    """
    result = grade(solved(naive, name="problem11"), "problem11", patient=True)
    assert result.score == 17
    assert all("This is the naive answer: the reaction term is missing." in text for text in failures(result))


def test_a_hint_is_withheld_from_a_student_who_passes_what_the_mistake_fails(grade):
    result = grade(solved(pair_mean("return abs(2 * agree - 1)")))  # the opposite sign, but only below 0.5
    assert (result.score, [mark.hint for mark in result.marks if mark.hint]) == (9, [])


def test_an_answer_built_on_a_stub_points_to_that_stub(grade):
    result = grade(changed(solved("pair_mean_tied = pair_mean(0.8)"), lambda c: cells_of(blank()) + c[-1:]))
    stub = next(n for n, cell in enumerate(cells_of(blank()), 1) if role(cell, "grade_id") == "pair_mean")
    assert f"a placeholder is still there (cell {stub}, " in result.marks[5].explain("en")


def test_unknown_mistakes_get_no_hint_but_are_grouped(grade):
    bodies = ["return agree**3", "return agree * agree * agree + 1e-12", "return agree**4"]
    marks = [grade(solved(pair_mean(body))).marks[2] for body in bodies]
    assert not any(mark.hint for mark in marks)
    assert marks[0].signature == marks[1].signature != marks[2].signature


def test_unseeded_randomness_gives_the_same_result_each_time(grade):
    draw = """
        import random
        raise ValueError(random.random(), np.random.rand(), np.random.default_rng().random(), hash('a'))
    """
    first = failures(grade(solved(pair_mean(draw))))
    grade(blank())
    assert "ValueError" in first[0]
    assert failures(grade(solved(pair_mean(draw)))) == first


@pytest.mark.parametrize(
    ("whom", "number"), [("child", signal.SIGKILL), ("child", signal.SIGHUP), ("warm", signal.SIGKILL)]
)
def test_a_signal_from_outside_costs_one_run_and_no_points(grade, whom, number):
    def send():
        for _ in range(500):
            for process in psutil.Process().children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    if os.path.exists(f"/proc/{process.pid}/cwd/marker"):
                        return (process if whom == "child" else process.parent()).send_signal(number)
            time.sleep(0.01)
        return None

    (sender := threading.Thread(target=send)).start()
    result = grade(solved("open('marker', 'w').close()", *["import time; time.sleep(0.9)"] * 5))
    sender.join()
    assert (result.status, result.marks, "from outside" in result.fault) == ("grader_error", (), True)
    assert grade(solved()).score == 10


def verdict(function, *arguments, **options):
    trace.set(Trace())
    try:
        function(*arguments, **options)
    except Failed as failed:
        return failed.message.kind
    return "passed"


@pytest.mark.parametrize(
    ("got", "expected", "options", "kind"),
    [
        (2**1000, 2**1000, {}, "passed"),
        (2.0**1000, 2**1000, {}, "passed"),
        (2**1000 + 1, 2**1000, {}, "inexact"),
        (2**62 + 1, 2**62, {}, "inexact"),
        (2**2000, 2**2000 + 5, {"rtol": 1e-9}, "passed"),
        (1, 2**2000, {"rtol": 1e-9}, "imprecise"),
        ([2**70, 0.5], [2**70, 0.5], {}, "passed"),
        (1e308, -1e308, {"atol": 1}, "off"),
        ([float("nan"), 1], [0, 1], {"where": [False, True]}, "passed"),
        ([], [1], {}, "wrong_shape"),
        (True, True, {}, "passed"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_assert_close(got, expected, options, kind):
    assert verdict(assert_close, got, expected, **options) == kind


@pytest.mark.parametrize("expected", [float("nan"), [], "text", None])
def test_a_bad_expected_value_is_the_checks_fault(expected):
    with pytest.raises((ValueError, TypeError)):
        verdict(assert_close, [], expected)


def test_the_other_helpers():
    def raising(name):
        failed = Failed("raised")
        failed.classes = name.split()
        raise failed

    assert [verdict(as_array, value, (1,)) for value in ([1], None, 1)] == [
        "passed",
        "is_none",
        "wrong_shape",
    ]
    assert verdict(assert_raises, ValueError, raising, "LinAlgError ValueError") == "passed"
    assert verdict(assert_raises, ValueError, raising, "KeyError") == "raised"
    assert verdict(assert_raises, ValueError, abs, 1) == "did_not_raise"
