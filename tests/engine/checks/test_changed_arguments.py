"""Where student code changes an argument: the documented exceptions to plain pytest, and their edges."""

import pytest
from notebooks import answer, made_up
from small_checks import HEAD, scores

from autograder.release.verify import verify

LARGEST = "def f(x): return max(x)"
DOUBLING = "def f(x):\n    most = max(x)\n    x[:] = [2 * v for v in x]\n    return most"
EMPTYING = "def f(x):\n    most = x.pop()\n    while x: most = max(most, x.pop())\n    return most"
FORGING = "def f(x):\n    x[:] = [0] * len(x)\n    return 0"
SORTING = "def f(x): x.sort(); return x[-1]"
COUNTING = "log = []\ndef f(x): log.append(max(x)); return len(log)"


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("assert student.f(x) == max(x)", [1, 1, 0, 1]),
        ("got = student.f(x); assert_close(got, max(x))", [1, 1, 0, 1]),
        ("assert student.f(x) == max(x); assert student.f(x) == max(x)", [1, 1, 0, 1]),
        ("assert student.f(x) == 3", [1, 1, 0, 1]),
        ("assert student.f(x) == 3; assert x == [3, 1, 2]", [0, 0, 0, 0]),
        ("before = x[:]; student.f(x); assert x == before", [0, 0, 0, 0]),
        ("assert student.f(x) == max(x)\n    assert x == [3, 1, 2]", [0, "held", 0, 0]),
        ("assert student.f(x) == 3 and len(x) == 3", [1, 0, 0, 1]),
        ("assert student.f(x) == 3; assert x[0] == 3", [0, "held", 0, 0]),
    ],
)
def test_a_check_that_looks_at_its_argument_afterwards(pool, check, expected):
    checks = f"def test_a(student):\n    x = [3, 1, 2]; {check}"
    assert scores(pool, LARGEST, checks, DOUBLING, EMPTYING, FORGING, SORTING) == expected


def test_an_answer_that_counts_its_calls_is_not_excused_by_a_repeat(pool):
    checks = "def test_a(student): x = [3, 1, 2]; assert student.f(x) == 1; assert x == [3, 1, 2]"
    assert scores(
        pool, COUNTING, checks, COUNTING, COUNTING.replace("log.append", "x.sort(); log.append")
    ) == [1, 0]


def test_a_check_that_counts_its_own_runs_is_repeated_from_the_start(pool):
    checks = """
runs = []
def test_a(student): runs.append(student.f([1])); assert len(runs) == 1
def test_b(student): runs.append(x := [3, 1, 2]); assert student.f(x) == max(x) and len(runs) == 2"""
    assert scores(pool, LARGEST, checks, DOUBLING, FORGING) == [2, 1]


def test_a_second_call_that_differs_from_the_first_fails(pool):
    checks = "def test_a(student): x = [3, 1, 2]; assert student.f(x) == student.f(x)"
    first = "def f(x): return x[0]"
    assert scores(pool, first, checks, first, "def f(x): got = x[0]; x.sort(); return got") == [1, 0]


def test_each_check_hands_over_a_shared_value_as_it_was_made(pool):
    checks = """
DATA = [3, 1, 2]
def test_a(student): assert student.f(DATA) == 3
def test_b(student): assert student.f(DATA) == 3
def test_c(student): assert student.f and DATA == [3, 1, 2]"""
    assert scores(pool, LARGEST, checks, LARGEST, DOUBLING) == [3, 2]


def test_a_change_lasts_if_the_model_answer_needs_it_to(pool):
    checks = """
DATA = [3, 1, 2]
def test_a(student): student.f(DATA)
def test_b(student): assert student.f and DATA == [1, 2, 3]"""
    assert scores(pool, SORTING, checks, SORTING, LARGEST) == [2, 1]


def test_working_in_place_is_held_where_the_check_allows_either(pool):
    checks = "def test_a(student): x = [2, 1]; assert (student.f(x) or x) == [1, 2]"
    answers = "def f(x): return sorted(x)", "def f(x): x.sort()", "def f(x): x.append(0)"
    assert scores(pool, answers[0], checks, *answers) == [1, "held", 0]


def test_the_author_is_told_of_a_check_that_the_model_passes_only_on_copies(pool):
    checks = HEAD + "def test_a(student): x = [3, 1, 2]; assert [student.f(x), student.f(x)] == [3, 3]"
    [remark] = verify(made_up([answer(DOUBLING)], checks), pool).remarks
    assert remark.startswith("test_a sees no change")


def test_a_list_that_is_returned_again_is_one_object_unless_the_model_needs_copies(pool):
    checks = "def test_a(student): first = student.f(1); student.f(2); assert first == [1]"
    fresh, reusing = "def f(n): return [n]", "def f(n, out=[]): out[:] = [n]; return out"
    assert scores(pool, fresh, checks, fresh, reusing) == [1, 0]
    assert scores(pool, reusing, checks, fresh, reusing) == [1, 1]


def test_a_returned_row_gives_no_way_to_rewrite_the_checks_data(pool):
    checks = "def test_a(student): x = [[3, 1]]; student.row(x); assert student.top() == [max(x[0])]"
    model = "def row(x):\n    global kept\n    return (kept := x[0])\n"
    forging = "def top(): kept[:] = [0]; return kept"
    assert scores(pool, model + "def top(): return [max(kept)]", checks, model + forging) == [0]
