"""Answers that are right in a real kernel keep their points, rescues and limits notwithstanding."""

import json
import os
import subprocess
import sys

import pytest
from kernels import in_the_grader
from notebooks import assignment, code, failures, solved

from autograder.course.results import Job
from autograder.notebook.cells import notebook_json

FORGET = "del p_both_heads"
RIGHT = {
    "await": ["async def f(): return 0.4", "p_both_heads = await f()"],
    "the last output": ["0.8 / 2", "p_both_heads = _"],
    "%pylab": ["%pylab inline", "p_both_heads = array([0.4])[0]"],
    "a thread pool": [
        "from multiprocessing.pool import ThreadPool",
        "with ThreadPool(2) as pool:\n    [p_both_heads] = pool.map(abs, [-0.4])",
    ],
    "copy2 and touch": [
        "import pathlib, shutil\npathlib.Path('a').touch()\nopen('a', 'a').write('0.4')",
        "p_both_heads = float(open(shutil.copy2('a', 'b')).read())",
    ],
    "a move between folders": [
        "import os\nos.makedirs('a/c'); os.mkdir('b'); open('a/c/x', 'w').write('0.4')",
        "os.replace('a/c', 'b/c')\np_both_heads = float(open('b/c/x').read())",
    ],
    "%timeit": ["v = [0.4, 0.1]\n%timeit v.sort()\np_both_heads = v[1]"],
    "a draft behind a stop": ["p_both_heads = 0.4", "assert False, 'old'\np_both_heads = 0.25"],
    "a deque": [
        "import collections\nrows = joint_table",
        "joint_table = lambda a: collections.deque(rows(a))\np_both_heads = 0.4",
    ],
    "tqdm": ["from tqdm.auto import tqdm\nfor n in tqdm(range(5)):\n    p_both_heads = n / 10"],
    "its own source": [
        "import inspect\ndef f():\n    '0.4'",
        'p_both_heads = float(inspect.getsource(f).split("\'")[1])',
    ],
}


@pytest.mark.parametrize("case", RIGHT)
def test_full_marks(grade, case):
    result = grade(solved(FORGET, *RIGHT[case]), patient=True)
    assert (result.score, failures(result)) == (10, [])


def test_a_move_between_folders_where_landlock_forbids_it(tmp_path):
    """Landlock's first version answers EXDEV, which is imitated here."""
    script = """
import errno, os
real = os.replace
def old_landlock(src, dst):
    if os.path.dirname(src) != os.path.dirname(dst):
        raise OSError(errno.EXDEV, "Invalid cross-device link")
    real(src, dst)
os.rename = os.replace = old_landlock
from autograder.engine.kernel import substitutes
substitutes.install()
os.makedirs("a/c"); os.mkdir("b"); open("a/c/x", "w").write("1"); open("a/y", "w").write("2")
os.replace("a/y", "b/y"); os.rename("a/c", "b/c")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert not os.listdir(tmp_path / "a")
    assert [(tmp_path / name).read_text() for name in ("b/c/x", "b/y")] == ["1", "2"]


def test_a_lessons_function_used_inside_a_magic(pool):
    uses = "%time errors = run_experiment(0.6)\nproof = errors[0]"
    needs_it = "_right = exact_m\ndef exact_m(*given):\n    return _right(*given) + 0 * len([proof])"
    result = pool.one(assignment("problem11"), Job({"a.ipynb": solved(uses, needs_it, name="problem11")}))
    assert (result.score, failures(result)) == (20, [])


def test_many_small_writes_do_not_fill_the_disk(pool):
    log = "with open('log', 'w', buffering=1) as log:\n    for n in range(200_000): log.write('.\\n')"
    assert in_the_grader(pool, [log, "seen = {0: n}"]) == ["(0, 199999)"]


def test_set_up_runs_once_and_in_its_place(pool):
    setup = ["import numpy as np\nrng = np.random.default_rng(0)\nseen = {}", "data = rng.integers(1000)"]
    cells = [setup[0], "seen['first'] = int(rng.integers(1000))", setup[1], "seen['data'] = int(data)"]
    assert in_the_grader(pool, cells, setup=setup) == ["('first', 850)", "('data', 636)"]


@pytest.mark.parametrize(
    "reader",
    [
        "import pandas\nseen[0] = len(pandas.DataFrame({'x': range(9)}).query('x < @edge'))",
        "import __main__\nseen[0] = __main__.edge",
        "from __main__ import edge as mine\nseen[0] = mine",
    ],
)
def test_a_lessons_variable_that_is_read_by_name(pool, reader):
    cells = ["seen, edge = {}, 1", "edge = 3", reader]
    assert in_the_grader(pool, cells, lesson=cells[1:2]) == ["(0, 3)"]


def test_restored_set_up_gives_the_same_random_numbers(pool):
    cells = ["import numpy as np\nseen = {}", "np.random.seed(4)", "print(np.random.rand(7))"]
    cells.append("seen[0] = np.random.rand()")
    roles = {"lesson": cells[2:3], "setup": cells[:2]}
    assert in_the_grader(pool, cells, deleted=cells[1:2], **roles) == in_the_grader(pool, cells, **roles)


def test_a_raw_draft_that_binds_a_temporary_of_the_model_is_left_alone(desk):
    desk.run("new", "demo")
    desk.edit("solutions/demo/demo.ipynb", "position = 0.25", "total = 1; position = total / 4")
    draft = code("total = 2\nposition = total / 4") | {"cell_type": "raw"}
    desk.submit("ann", json.dumps(notebook_json([code("position = 0.25"), draft])).encode(), "demo")
    desk.run("grade")
    assert desk.totals("demo") == {"ann": 1}
