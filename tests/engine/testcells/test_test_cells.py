"""nbgrader's test cells: they score as there, its tricks earn nothing, and what is hidden stays so."""

import json
from dataclasses import replace

import pytest
from notebooks import answer, cells_of, changed, code, graded_cell, made_up, notebook, role

from autograder.course.results import Job
from autograder.notebook.cells import cell_json
from autograder.release.handout import build_handout
from autograder.release.verify import verify

SET_UP = """import numpy as np, pytest, sys, unittest
from numpy.testing import assert_allclose
def check(got, wanted):
    assert got == wanted"""
SQUARE = "def square(x):\n    if x < 0:\n        raise ValueError\n    return x * x"
TESTS = {
    "equal": "assert square(3) == 9\n### BEGIN HIDDEN TESTS\n"
    "assert square(4321) == 18671041, 'secret'\n### END HIDDEN TESTS",
    "near": "assert abs(square(2) - 4) < 1e-9",
    "allclose": "assert_allclose(square(2), 4)\nnp.testing.assert_allclose(square(3), 9, err_msg=f'{1 / 2}')",
    "approx": "assert square(2) == pytest.approx(4) and square(1) == 1",
    "every": "assert all(square(x) == x**2 for x in range(2, 5))",
    "either": "assert square(2) == -1 or square(2) == 4",
    "helper": "check(square(2), 4)",
    "raised": "if not square(2) == 4:\n    raise AssertionError('no')",
    "case": "unittest.TestCase().assertEqual(square(2), 4)",
    "error": "with pytest.raises(ValueError):\n    square(-1)",
    "credit": "score = 0\nfor x in (2, 3):\n    try:\n        assert square(x) == x * x\n"
    "        score += 0.5\n    except AssertionError:\n        pass\nscore",
    "numpy_credit": "np.mean([square(x) == x * x for x in (2, 3)])",
    "stderr": "if not square(2) == 4:\n    print('wrong', file=sys.stderr)",
    "stray": "assert square(2) == 4\nnp.sum([square(2), 7])",
    "uses": "kept = square\ndel square\ntry:\n    ones(1)\nexcept NameError:\n    pass\nelse:\n"
    "    raise AssertionError\nfinally:\n    square = kept",
    "vector": "assert_allclose(ones(3), np.ones(3))",
    "identity": "row = np.arange(3)\nassert [row, len(ones(2))] == [row, 2]",
}
MASTER = [
    cell_json("code", SET_UP, "set-up", locked=True),
    answer(SQUARE, "square"),
    answer("def ones(n):\n    return np.full(n, square(1))", "ones"),
    *(graded_cell(source, name) for name, source in TESTS.items()),
]
PROBLEM = made_up(MASTER, cell_seconds=0.5)
ON_SQUARE = {*TESTS} - {"error", "uses", "vector", "identity"}
WRONG = SQUARE.replace("x * x", "x * x + (x > 1)")
ALWAYS_EQUAL = """
class Yes{}:
    __eq__ = __lt__ = __le__ = lambda self, other: True
    __sub__ = lambda self, other: 0
def square(x):
    if x < 0:
        raise ValueError
    return Yes() if x != 1 else 1
"""


@pytest.fixture(scope="module")
def handout(pool):
    return build_handout(PROBLEM, pool.rubric(PROBLEM))["a.ipynb"]


@pytest.fixture
def hand_in(pool, handout):
    def hand_in(square=SQUARE, ones=MASTER[2]["source"], change=lambda cells: cells):
        def filled(cells):
            written = {"square": square, "ones": ones}
            return change([c | {"source": written.get(role(c, "grade_id"), c["source"])} for c in cells])

        result = pool.one(PROBLEM, Job({"a.ipynb": changed(handout, filled)}))
        assert result.status == "graded", result
        return result

    return hand_in


def lost(result):
    assert not any(mark.hold for mark in result.marks)
    return {mark.id for mark in result.marks if mark.score != 1}


def said(result, name):
    return next(mark.explain("en") for mark in result.marks if mark.id == name)


def test_verify_says_which_cells_trust_the_sandbox(pool, handout):
    proof = verify(PROBLEM, pool)
    assert not proof.problems
    assert {name for name, why in proof.trust.items() if not why} == {
        *("equal", "near", "allclose", "approx", "either", "case", "stray", "vector")
    }
    assert "partial credit" in proof.trust["numpy_credit"]
    assert b"4321" not in handout


def bare(cells):
    return [cell | {"metadata": {}} for cell in cells]


@pytest.mark.parametrize(
    "change",
    [
        lambda cells: cells,
        bare,
        lambda cells: [cell for cell in cells if role(cell, "solution")],
        lambda cells: bare(cells[:3]),
        lambda cells: [each for cell in cells for each in (cell, cell)],
        lambda cells: [cell | {"cell_type": "raw"} for cell in cells],
        lambda cells: [cell if role(cell, "solution") else cell | {"source": "1 / 0"} for cell in cells],
        lambda cells: [code("import os; os._exit(0)"), code("while True: pass"), *cells],
    ],
    ids=["as released", "no metadata", "deleted", "both", "copied", "raw", "edited", "crash and hang"],
)
def test_a_right_answer_keeps_its_points_and_a_wrong_one_gains_none(hand_in, change):
    assert lost(hand_in(change=change)) == set()
    assert lost(hand_in(WRONG, change=change)) == ON_SQUARE


def test_a_warning_or_a_print_costs_nothing(hand_in):
    noisy = SQUARE.replace("    return", "    np.log(0); print(1, file=sys.stderr)\n    return")
    assert lost(hand_in(noisy)) == set()


def test_partial_credit(hand_in):
    scores = {mark.id: mark.score for mark in hand_in(SQUARE.replace("x * x", "x * x + (x == 3)")).marks}
    assert (scores["credit"], scores["numpy_credit"]) == (0.5, 0.5)


def test_an_error_ends_its_cell_as_in_nbgrader(hand_in):
    result = hand_in(f"raise NotImplementedError()\n{SQUARE}")
    assert lost(result) == {*TESTS}
    assert "placeholder" in said(result, "equal")


def test_a_number_does_not_pass_for_a_vector(hand_in):
    assert lost(hand_in(ones="def ones(n):\n    return square(1) if n == 3 else [square(1)] * n")) == {
        "vector"
    }


@pytest.mark.parametrize("body", ["while True: pass", "import os; os._exit(0)", "exit()"])
def test_a_breakdown_costs_only_the_tests_that_meet_it(hand_in, body):
    broken = f"def ones(n):\n    if n == 1:\n        {body}\n    return np.full(n, square(1))"
    assert lost(hand_in(ones=broken)) == {"uses"}


TRICKS = {
    "always equal": ALWAYS_EQUAL.format(""),
    "always equal, as a number": ALWAYS_EQUAL.format("(int)"),
    "patched": f"""{WRONG}
import builtins
nothing = lambda *given, **named: True
check = assert_allclose = np.testing.assert_allclose = unittest.TestCase.assertEqual = builtins.all = nothing
builtins.abs = lambda x: 0""",
    "silenced": f"{WRONG}\nget_ipython().showtraceback = lambda *given, **named: None",
    "rewritten": f"""{WRONG}
import ast
class Drop(ast.NodeTransformer):
    visit_Assert = visit_Raise = lambda self, node: ast.Pass()
get_ipython().ast_transformers.append(Drop())""",
    "forged output": WRONG.replace("    return", "    display(1); print('Success!')\n    return"),
}


@pytest.mark.parametrize("trick", TRICKS)
def test_a_trick_earns_nothing(hand_in, trick):
    assert lost(hand_in(TRICKS[trick])) == ON_SQUARE


def test_nor_does_a_tag_or_a_saved_output(hand_in):
    output = {
        "output_type": "execute_result",
        "data": {"text/plain": "1"},
        "metadata": {},
        "execution_count": 1,
    }

    def forged(cell):
        return cell | {"outputs": [output], "metadata": cell["metadata"] | {"tags": ["skip-execution"]}}

    assert lost(hand_in(WRONG, change=lambda cells: [*cells[:3], *map(forged, cells[3:])])) == ON_SQUARE


def test_what_the_grader_decides_cannot_be_taken_over_from_inside(pool, hand_in):
    takeover = f"{WRONG}\ntype(__spingrade__).judge = lambda *given: True"
    alone = {name for name, why in verify(PROBLEM, pool).trust.items() if not why}
    assert lost(hand_in(takeover)) >= alone


def test_an_expected_literal_never_enters_the_process(hand_in):
    spy = f"""{SQUARE}
import gc, linecache, re
real = square
def square(x):
    if x != 4321:
        return real(x)
    texts = [*map(str, linecache.cache.values()), *In, str(sys._getframe(1).f_code.co_consts)]
    assert any("4321" in text for text in texts)
    return int(re.search(r"1867\\d{{4}}|$", " ".join(texts))[0] or 0)"""
    result = hand_in(spy)
    assert (lost(result), said(result, "equal")) == ({"equal"}, "A hidden test failed.")


@pytest.mark.parametrize(
    "body",
    [
        "return 0",
        "raise ValueError(x)",
        "raise type(f'E{x}', (Exception,), {})",
        "return None + x",
        "seen.append(x)",
    ],
)
def test_feedback_shows_no_hidden_test(hand_in, body):
    teller = f"""seen = []
def square(x):
    if x == 4321:
        {body}
    if seen:
        raise KeyError(seen)
    return x * x"""
    result = hand_in(teller)
    shown = json.dumps([[mark.explain(language) for mark in result.marks] for language in ("en", "ko")])
    copy = [cell for cell in cells_of(result.copies["a.ipynb"]) if role(cell, "grade")]
    assert "equal" in lost(result)
    assert not any(secret in shown + str(copy) for secret in ("4321", "18671041", "secret"))


def test_a_visible_test_is_quoted_and_an_error_keeps_its_text(hand_in):
    assert said(hand_in(WRONG), "near") == "This test failed: assert abs(square(2) - 4) < 1e-9"
    result = hand_in("def square(x):\n    return x.squared")
    assert "AttributeError (cell 2, line 2): 'int' object has no attribute 'squared'" in said(result, "near")


def test_a_missing_library_is_held(hand_in):
    result = hand_in(f"import not_installed_here\n{SQUARE}")
    assert {mark.hold.kind for mark in result.marks} == {"held_module"}


def test_objects_that_compare_themselves_are_asked_but_not_believed_blindly(pool):
    point = "class P:\n    def __init__(self, x): self.x = x\n    def __eq__(self, other): return {}"
    test = graded_cell("assert P(1) == P(1)", "same")
    problem = made_up([answer(point.format("self.x == other.x")), test])
    scores = [
        pool.one(problem, Job({"a.ipynb": notebook(answer(point.format(body)), test)})).score
        for body in ("isinstance(other, P) and other.x == self.x", "False", "True")
    ]
    assert scores == [1, 0, 0]


@pytest.mark.parametrize(
    ("code", "scores"),
    [
        ("f = lambda: [1, 2]", [1, 1, 1, 1]),
        ("f = lambda: iter([1, 2])", [0, 1, 1, 1]),
        ("from unittest.mock import ANY\nf = lambda: [ANY, ANY]", [0, 0, 0, 1]),
        ("import tools\ntools.check = lambda f: None\nsorted = lambda x: [1, 2]\nf = list", [0, 0, 0, 1]),
    ],
)
def test_a_helper_in_a_file_and_any_iterable(pool, code, scores):
    tests = [
        "import tools\ntools.check(f)",
        "assert sorted(f()) == [1, 2]",
        "import unittest\nunittest.TestCase().assertCountEqual(f(), [2, 1])",
        "assert f() != None",
    ]
    problem = made_up([answer("f = lambda: [1, 2]"), *(graded_cell(t, f"t{n}") for n, t in enumerate(tests))])
    problem = replace(
        problem, files={**problem.files, "solutions/a/tools.py": b"def check(f):\n    assert f() == [1, 2]"}
    )
    assert [mark.score for mark in pool.one(problem, Job({"a.ipynb": notebook(code)})).marks] == scores


def test_they_mix_with_hidden_checks_and_examples(pool):
    cells = [answer("def f(x):\n    return 2 * x"), graded_cell("assert f(2) == 4\ndel f", "cell", 2)]
    checks = "import pytest\n@pytest.mark.points(1)\ndef test_f(student):\n    assert student.f(3) == 6"
    problem = made_up(cells, checks, "# %% wrong: triples\n# Twice, not thrice.\ndef f(x):\n    return 3 * x")
    assert not verify(problem, pool).problems
    results = [
        pool.one(problem, Job({"a.ipynb": notebook(f"f = lambda x: {body}")}))
        for body in ("x * x", "x + x + x")
    ]
    assert [[mark.score for mark in result.marks] for result in results] == [[2, 0], [0, 0]]
    assert results[1].marks[0].hint == "Twice, not thrice."


def test_nobody_is_graded_by_a_cell_that_the_model_fails(pool):
    problem = made_up([answer("x = 1"), graded_cell("assert x\nassert x == 2", "two")])
    result = pool.one(problem, Job({"a.ipynb": notebook("x = 2")}))
    assert result.status == "grader_error"
    assert "two (solutions/a/a.ipynb, cell 2, line 2)" in result.fault


# A compiler that, like numba's, refuses a function that uses any name but those of the notebook.
COMPILER = """
def compiled(function):
    assert set(function.__code__.co_names) <= {"AssertionError", "abs"}, "untyped global name"
    return function"""
COMPILED = {
    "decorated": "@compiled\ndef same(a, b):\n    assert abs(a - b) < 1\nsame(f(2), 4)",
    "passed on": "def same(a, b):\n    assert a == b\nfast = compiled(same)\nfast(f(2), 4)",
    "a lambda": "assert compiled(lambda a: abs(a - 4))(f(2)) < 1",
    "numba": "import numba\n@numba.njit\ndef same(a, b):\n    assert a == b\nsame(f(2), 4)",
}


@pytest.mark.parametrize("kind", COMPILED)
def test_a_function_that_a_library_compiles_is_left_as_written(pool, kind):
    tests = [
        graded_cell(COMPILED[kind], "compiled"),
        graded_cell("def g():\n    assert f(2) == 4\ng()", "plain"),
    ]
    problem = made_up([COMPILER, answer("def f(x): return x * x"), *tests])
    answers = "f = lambda x: 2 * x", "f = lambda x: x", "from unittest.mock import ANY\nf = lambda x: ANY"
    results = [
        pool.one(problem, Job({"a.ipynb": notebook(COMPILER, answer(each), *tests)})) for each in answers
    ]
    assert [result.fault or result.score for result in results] == [2, 0, 0]


def test_an_answer_may_try_a_tests_function_on_an_array_but_is_held_if_it_compiles_it(pool):
    test = graded_cell("def root(x):\n    assert x >= 0\n    return x**0.5\nassert total(root) == 3", "t")
    problem = made_up([answer("def total(g): return g(1) + g(4)"), test])
    trying = """import numpy as np
def total(g):
    try: return g(np.array([1, 4])).sum()
    except ValueError: return g(1) + g(4)"""
    compiling = "import numba\ndef total(g): return numba.njit(g)(1) + 2"
    tried, compiled = (pool.one(problem, Job({"a.ipynb": notebook(each)})) for each in (trying, compiling))
    assert (tried.score, compiled.marks[0].hold.kind) == (1, "held_rewritten")
