"""A crash or a want of hardware that costs points is held, whichever library it came from."""

import pytest
from machines import needs_namespaces
from notebooks import WRONG, answer, failures, graded_cell, heads, holds, made_up, notebook, pair_mean, solved

from autograder.course.results import Job

C = "import ctypes, os; c = ctypes.CDLL(None)"
SAY = "os.write(2, b'libodd: no luck with the frobnicator\\n')"
CRASHES = {
    "abort": f"{SAY}; c.abort()",
    "exit": f"{SAY}; c.exit(3)",
    "exit as if all were well": f"{SAY}; c.exit(0)",
    "a bad pointer": f"{SAY}; ctypes.string_at(0)",
}


@pytest.mark.parametrize("crash", CRASHES)
@pytest.mark.parametrize("place", ["in a call", "in a cell"])
def test_a_native_crash_is_held_with_its_last_words(grade, crash, place):
    cell = f"p_both_heads = exec({CRASHES[crash]!r}) or 0.4"
    result = grade(solved(C, pair_mean(CRASHES[crash])) if place == "in a call" else heads(C, cell))
    [said] = holds(result)
    assert "no luck with the frobnicator" in said
    assert "frobnicator" not in "".join(failures(result))  # the process may have seen hidden inputs


def test_a_crash_under_a_test_cell_is_held(pool):
    test = graded_cell("assert one() == 1", "test")
    theirs = notebook(answer(f"{C}\ndef one(): {CRASHES['abort']}"), test)
    result = pool.one(made_up([answer("def one(): return 1"), test]), Job({"a.ipynb": theirs}))
    assert "frobnicator" in holds(result)[0]


def test_a_crash_is_traced_to_whatever_its_statement_was_to_change(grade):
    cells = [C, "box = np.zeros(1)", "(c.abort(), box.__iadd__(0.4))", "p_both_heads = box[0]"]
    assert "crashed here" in holds(grade(heads(*cells)))[0]


def test_a_crash_that_costs_nothing_is_not_held(grade):
    assert grade(solved(C, "c.abort()")).score == 10
    result = grade(solved(C, "c.abort()", WRONG))
    assert (result.score, holds(result)) == (7, [])


@pytest.mark.parametrize("source", ["os._exit(0)", "exit()", "raise SystemExit(1)"])
def test_their_own_exit_is_their_own_mistake(grade, source):
    result = grade(solved("import os", pair_mean(source)))
    assert (result.score, holds(result)) == (7, [])


@needs_namespaces
@pytest.mark.parametrize("source", ["os.kill(os.getpid(), 9)", "os.system('kill -9 -1')", "os.kill(0, 15)"])
def test_restarting_colabs_kernel_is_no_fault_of_the_graders(grade, source):
    assert grade(solved("import os", source)).score == 10


@needs_namespaces
@pytest.mark.parametrize(
    "call", ["multiprocessing.Pool(1).apply(work)", "futures.ProcessPoolExecutor(1).submit(work).result()"]
)
def test_a_workers_crash_is_held(grade, call):
    cells = [C, "import multiprocessing; from concurrent import futures", f"def work(): {CRASHES['abort']}"]
    assert "frobnicator" in holds(grade(heads(*cells, f"p_both_heads = {call}")))[0]


LIBRARY = """%%writefile odd.py
def fail(kind, text): raise kind(text)
def devices(kind): return []
"""


@pytest.mark.parametrize(
    "source",
    [
        "odd.fail(AssertionError, 'Odd was not compiled with CUDA enabled')",
        "odd.fail(RuntimeError, 'Unknown backend: gpu')",
        "odd.fail(OSError, 'no suitable frobnication device was found')",
        "odd.devices('GPU')[0]",
    ],
)
def test_a_want_of_hardware_is_held(grade, source):
    [said] = holds(grade(heads(LIBRARY, "import odd", f"p_both_heads = {source}")))
    assert "need a GPU or other hardware" in said


@pytest.mark.parametrize(
    "source",
    [
        "odd.fail(RuntimeError, 'shapes cannot be multiplied')",
        "[1][1]  # quicker on a GPU",
        "outputs + temps",
        "(speeds_mps := [1])[1]",
    ],
)
def test_other_errors_are_not(grade, source):
    result = grade(heads(LIBRARY, "import odd", f"p_both_heads = {source}"))
    assert (result.score, holds(result)) == (8, [])


@pytest.mark.parametrize(("otherwise", "is_held"), [("", True), ("\nelse:\n    p = 0.3", False)])
def test_a_name_that_only_a_gpu_would_have_defined(grade, otherwise, is_held):
    result = grade(heads("has_cuda = False", f"if has_cuda:\n    p = 0.4{otherwise}", "p_both_heads = p"))
    assert (result.score, bool(holds(result))) == (8, is_held)
