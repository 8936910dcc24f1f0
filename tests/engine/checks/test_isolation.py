"""Every student meets the checks as a new pytest process would have them, whoever was graded before."""

import random

import pytest
from notebooks import answer, notebook
from small_checks import HEAD, scores

CALLS, CALLS_TWICE = "def f(g): g()", "def f(g): g(); g()"
SAME, OTHER = "def f(x): return x", "def f(x): return 0"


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
import decimal, logging, math, os, sys, warnings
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
            "logging.getLogger('x').setLevel(50)": "logging.getLogger('x').level == 0",
            "math.tau = 6": "math.tau > 6",
            "import this": "'this' not in sys.modules",
            "os.remove('hidden/log.txt')": "os.path.exists('hidden/log.txt')",
            "os.chdir('hidden')": "os.path.exists('a.ipynb')",
            "warnings.filterwarnings('error', 'odd')": "not warnings.warn('odd')",
        }.items()
    },
    "a file in a wide fixture's temporary folder": (
        SAME,
        OTHER,
        """
@pytest.fixture(scope="module")
def folder(tmp_path_factory): return tmp_path_factory.mktemp("results")
def test_a(student, folder):
    if student.f(3) == 3: (folder / "passed").touch()
    assert (folder / "passed").exists()""",
    ),
    "a file in the system's temporary folder": (
        SAME,
        OTHER,
        """
import pathlib, tempfile
def test_a(student):
    mark = pathlib.Path(tempfile.gettempdir(), "passed")
    if student.f(3) == 3: mark.touch()
    assert mark.exists()""",
    ),
    "a global with a private name": (
        SAME,
        OTHER,
        """
__wrong = []
def test_a(student):
    if student.f(3) != 3: __wrong.append(3)
    assert not __wrong""",
    ),
    "the position in a file that was opened on loading": (
        SAME,
        OTHER,
        """
LOG = open("hidden/log.txt", "rb", buffering=0)
def test_a(student):
    assert student.f(3) == 3 and LOG.read().strip() == b'start'""",
    ),
    "a wide fixture's database": (
        SAME,
        OTHER,
        """
import sqlite3
@pytest.fixture(scope="module")
def db():
    with sqlite3.connect("results.db") as db:
        db.execute("create table r (x)")
        yield db
def test_a(student, db):
    db.execute("insert into r values (?)", [student.f(3)]); db.commit()
    assert db.execute("select * from r").fetchall() == [(3,)]""",
    ),
    "shared memory": (
        SAME,
        OTHER,
        """
import mmap
SHARED = mmap.mmap(-1, 1)
def test_a(student):
    if student.f(3) == 3: SHARED[0] = 1
    assert SHARED[0]""",
    ),
    "a wide fixture's thread": (
        SAME,
        OTHER,
        """
from concurrent.futures import ThreadPoolExecutor
@pytest.fixture(scope="module")
def threads():
    (made := ThreadPoolExecutor(1)).submit(int).result()
    return made
def test_a(student, threads):
    assert student.f(3) == threads.submit(abs, -3).result(5)""",
    ),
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


def test_a_wide_fixture_is_made_once_and_others_for_each_run(pool, tmp_path):
    checks = f"""
def note(letter):
    with open({str(tmp_path / "log")!r}, "a") as log: log.write(letter)
@pytest.fixture(scope="module")
def wide(): note("w")
@pytest.fixture(autouse=True)
def narrow(): note("n")
@pytest.fixture(scope="module", params=[1])
def each(request): note("p")
def test_a(student, wide, each): assert student.f(1)"""
    assert scores(pool, SAME, checks, SAME, OTHER) == [1, 0]
    assert (tmp_path / "log").read_text() == "w" + "pn" * 3


def test_a_wide_fixture_that_needs_what_an_earlier_check_left(pool):
    checks = """
found = []
@pytest.fixture(scope="module")
def so_far(): return len(found)
def test_a(student): found.append(student.f(3))
def test_b(student, so_far): assert student.f(so_far) == 1"""
    assert scores(pool, SAME, checks, SAME, OTHER) == [2, 1]


def test_loading_one_assignments_checks_changes_no_others(pool):
    patching = "import math\nmath.tau = 6\ndef test_a(student): assert student.f(1)"
    relying = "import math\ndef test_a(student): assert student.f(math.tau) > 6"
    assert scores(pool, SAME, patching, SAME) + scores(pool, SAME, relying, SAME) == [1, 1]


def test_a_classmates_import_is_not_in_the_next_students_process(pool):
    telling = "import sys, scipy.special\ndef f(x): return 'pandas' not in sys.modules"
    checks = "def test_a(student): assert student.f(1)"
    assert scores(pool, SAME, checks, telling, f"import pandas\n{telling}", telling) == [1, 0, 1]


def test_a_class_scores_alike_in_any_order_and_with_any_jobs(desk):
    kinds = ["a file in a wide fixture's temporary folder", "a global with a private name", "math.tau = 6"]
    files = {
        f"hidden/test_{n}.py": HEAD + STATEFUL[k][2].replace("test_a", f"test_{n}")
        for n, k in enumerate(kinds)
    }
    for name, content in {**files, "a.ipynb": notebook(answer(SAME))}.items():
        desk.write(f"solutions/a/{name}", content)
    answers = [
        (SAME, 3),
        (OTHER, 0),
        ("def f(x): raise ValueError(x)", 0),
        ("import os\nf = os._exit", 0),
    ] * 2
    for jobs in (1, 2, 3):
        random.Random(jobs).shuffle(answers)
        for number, (code, _) in enumerate(answers):
            desk.submit(f"s{number}", notebook(answer(code)), "a")
        desk.run("grade", "--force", f"--jobs={jobs}")
        assert [*desk.totals("a").values()] == [score for _, score in answers]


def test_a_wide_fixture_with_a_teardown_acts_only_from_its_first_use(pool):
    checks = """
@pytest.fixture(scope="module")
def strict():
    with np.errstate(all="raise"): yield
def test_a(student): assert np.float64(student.f(1)) / 0 > 0
def test_b(student, strict): assert student.f(1) and np.geterr()["divide"] == "raise"
"""
    assert scores(pool, SAME, checks, SAME, OTHER, SAME) == [2, 0, 2]
