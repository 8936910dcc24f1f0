"""A tagged cell is skipped only where that changes no grade. Choosing the cells needs no sandbox."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from notebooks import answer, assignment, code, graded_cell, made_up, notebook, solved

from autograder.course.results import Job
from autograder.engine.running.replies import Reply
from autograder.engine.running.skipping import Skippable, misses_a_skipped_cell
from autograder.notebook.cells import Cell
from autograder.release.verify import verify

CHECK = "import pytest\n@pytest.mark.points(1)\ndef test_a(student): assert {}"


def tagged(source):
    return code(source) | {"metadata": {"tags": ["skip-grading"]}}


def value_in_python(*cells):
    """What `value` is after these cells, in an interpreter of their own."""
    program = "\n".join([*cells, "print(repr(value))"])
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True).splitlines()[
            -1
        ]


@pytest.fixture(params=["hidden check", "test cell"])
def grade_with(request, pool):
    """Builds an assignment whose one test is an assertion, and grades it with other answers."""

    def grade_with(before, model, claim, *answers, names="value"):
        if request.param == "hidden check":
            after, checks = (
                [],
                CHECK.format(f"eval({claim!r}, {{n: getattr(student, n) for n in {names.split()}}})"),
            )
        else:
            after, checks = [graded_cell(f"assert {claim}", "t")], ""
        position = before.index(...)
        cells = [
            [*before[:position], answer(each), *before[position + 1 :], *after] for each in (model, *answers)
        ]
        problem = made_up(cells[0], checks)
        results = [pool.one(problem, Job({"a.ipynb": notebook(*each)}, measuring=True)) for each in cells[1:]]
        return [result.fault or result.score for result in results], " ".join(results[0].remarks)

    return grade_with


# Set-up, a tagged cell, an answer that depends on it, and what `verify` is to name.
EFFECTS = [
    ("import numpy as np; np.random.seed(1)", "np.random.lognormal()", "np.random.rand()", "random state"),
    ("import random; random.seed(1)", "random.triangular()", "random.random()", "random state"),
    ("import random; random.seed(1)", "random.seed(1)", "random.random()", "random state"),
    ("import numpy as np; rng = np.random.default_rng(1)", "print(rng.gumbel())", "rng.random()", "`rng`"),
    ("rows = [[1]]; first = rows[0]", "print(rows.pop().pop())", "len(first)", "`first`"),
    ("numbers = (n for n in range(9))", "print(3 in numbers)", "next(numbers)", "`numbers`"),
    ("def f(seen=[]): seen.append(1); return len(seen)", "print(f())", "f()", "`f`"),
    ("class A: n = 0\ndef f(): A.n += 1", "print(f())", "A.n", "`A`"),
    ("import pathlib; p = pathlib.Path('a')", "print(p.touch())", "p.exists()", "a file"),
    ("import os", "print(os.environ.setdefault('A', '1'))", "os.environ.get('A')", "a setting"),
    ("import decimal as d", "print(d.setcontext(d.Context(3)))", "str(d.Decimal(1) / 3)", "a setting"),
    (
        "import sqlite3; db = sqlite3.connect(':memory:')",
        "x = db.execute('pragma user_version = 4')",
        "db.execute('pragma user_version').fetchone()",
        "`db`",
    ),
    ("", "abs = max", "abs([-2, 1])", "`abs`"),
]


@pytest.mark.parametrize(("setup", "shown", "result", "cause"), EFFECTS, ids=[each[1] for each in EFFECTS])
def test_a_cell_with_an_effect_runs_even_if_the_model_types_its_answer(
    grade_with, setup, shown, result, cause
):
    value = value_in_python(setup, shown, f"value = {result}")
    cells = [setup, tagged(shown), ...]
    scores, remarks = grade_with(
        cells, f"value = {value}", f"value == {value}", f"value = {result}", "value = -1"
    )
    assert scores == [1, 0]
    assert cause in remarks or cause == "`abs`"  # only this student's code names it


def test_a_librarys_own_state_counts_if_the_model_depends_on_it(grade_with):
    cells = ["import logging", tagged("print(logging.root.setLevel(7))"), ...]
    variable = "value = logging.root.level"
    assert grade_with(cells, variable, "value == 7", variable) == (
        [1],
        "its tagged cells run for everyone: without them, `value` differs",
    )
    function = "def f(): return logging.root.level"
    scores, remarks = grade_with(cells, function, "f() == 7", function, names="f")
    assert scores == [1]
    assert "passes only if no cell is skipped" in remarks


def test_a_harmless_cell_is_skipped_unless_it_was_edited(pool):
    shown = "import logging\nfor x in range(3):\n    print(f(x), logging.root.setLevel(7))"
    problem = made_up([answer("def f(x): return 0"), tagged(shown)], CHECK.format("student.f(1) != 7"))
    telling = "def f(x): import logging; return logging.root.level"
    scores = [
        pool.one(problem, Job({"a.ipynb": notebook(telling, cell)})).score for cell in (shown, f"{shown} #")
    ]
    assert scores == [1, 0]


def test_an_answer_that_keeps_state_meets_the_tagged_cells_calls(grade_with):
    remembering = "def f(x, seen=[]): seen.append(x); return len(seen) == {} and x"
    cells, answers = [..., tagged("print(f(5))")], map(remembering.format, (1, 2))
    assert grade_with(cells, "def f(x): return x", "f(3) == 3", *answers, names="f") == ([0, 1], "")


@pytest.mark.parametrize(
    "reader", ["edge", "globals().get('edge')", "__import__('__main__').edge", "eval('ed' + 'ge')"]
)
def test_a_name_that_only_a_student_uses_brings_its_cell_back(grade_with, reader):
    assert grade_with([tagged("edge = 3"), ...], "value = 3", "value == 3", f"value = {reader}") == ([1], "")


def test_the_proof_is_made_once_for_each_version_of_the_master(pool):
    def proofs():
        return {*Path(os.environ["XDG_CACHE_HOME"]).glob("spingrade/*.json")}

    def remarks(shown, seed):
        cells = ["data = []", tagged(f"{shown}; only_here = 1"), answer("value = 1")]
        return verify(replace(made_up(cells, CHECK.format("student.value")), seed=seed), pool).remarks

    assert remarks("print(len(data))", 1) == ()
    [proof] = [path for path in proofs() if "only_here" in path.read_text()]
    proof.write_text('[[[2, []]], false, "a forged difference"]')
    assert "forged" in remarks("print(len(data))", 2)[0]
    assert remarks("print(data.append(1))", 2) == (
        "solutions/a/a.ipynb, cell 2 runs for everyone, since it may change `data`",
    )


@pytest.mark.parametrize("name", ["problem03", "problem04", "problem10", "problem11"])
def test_every_shipped_plot_and_self_check_is_skipped(pool, name):
    model = {f"{name}.ipynb": solved(name=name)}
    result = pool.one(assignment(name), Job(model, measuring=True))
    assert (result.status, result.remarks) == ("graded", ())


PLOTS = {"guess = None": {"guess"}, "xs = [f(1)]": {"xs"}, "print(xs, guess)": set(), "print(g(DATA))": set()}
GIVEN = ["DATA = [1]", "def g(x): return x"]
PLAIN = "def f(xs): return 2 * xs"


@pytest.mark.parametrize(
    ("own", "skipped"),
    [
        (PLAIN, [0, 1, 2, 3]),
        (f"{PLAIN}\nguess = 0.4", [1, 2, 3]),
        (f"{PLAIN}\ny = xs", [3]),
        ("import math\nTWO = 2\ndef f(x): return math.sqrt(TWO) * x", [0, 1, 2, 3]),
        ("def f(x, seen=[]): return x", [3]),
        ("n = 0\ndef f(x):\n    global n\n    n += 1", [3]),
        ("def f(x): f.calls += 1", [3]),
        ("memo = {}\ndef h(x): return memo[x]\ndef f(x): return h(x)", [3]),
        ("import functools\n@functools.cache\ndef f(x): return x", [3]),
        ("from mine import f", [3]),
        ("def g(x): return x[0]", [0, 1, 2]),
        ("DATA.append(0)", [0, 1, 2]),
    ],
)
def test_which_cells_are_left_out(own, skipped):
    skippable = Skippable({text: frozenset(names) for text, names in PLOTS.items()}, [*PLOTS, *GIVEN])
    cells = [Cell(number, "code", text) for number, text in enumerate([*PLOTS, *GIVEN, own])]
    assert [*skippable.left_out_of(cells, ["a.ipynb", "mine.py"])] == skipped


def test_an_answer_that_changes_its_argument_meets_the_tagged_cells_calls(grade_with):
    cells = ["x0 = [0]", ..., tagged("print(f(x0))"), "value = f(x0)"]
    answers = "def f(x): return x[0] + 1", "def f(x): x[0] += 1; return x[0]"
    scores, remarks = grade_with(cells, "def f(x): return 1 + x[0]", "value == 1", *answers)
    assert scores == [1, 0]
    assert "cell 3 runs for students" in remarks


def test_an_answer_may_draw_where_the_model_does_not(grade_with):
    cells = [
        "import random\ngetattr(random, 'seed')(0)",
        ...,
        tagged("print(f())"),
        "drawn = random.random()",
    ]
    drawing = "def f(): return random.random()"
    answer = f"{drawing}\nvalue = " + value_in_python(cells[0], drawing, "f()", "value = random.random()")
    model = "def f(): return 0.5\nvalue = " + value_in_python(cells[0], "value = random.random()")
    assert grade_with(cells, model, "value == drawn", answer, names="value drawn")[0] == [1]


def test_a_variable_that_differs_in_every_run_is_no_reason_to_run_a_cell(grade_with):
    model = "import time, matplotlib.pyplot as plt\nfigure, axes = plt.subplots()\nvalue = time.time()"
    assert grade_with([..., tagged("print(1)")], model, "value > 0", model) == ([1], "")


def test_an_error_must_name_the_whole_variable():
    left_out = {1: frozenset(["edge"])}
    assert misses_a_skipped_cell(Reply(text="local variable 'edge' is not defined"), left_out)
    assert not misses_a_skipped_cell(Reply(text="name 'edges' is not defined"), left_out)
