"""The batch: nothing stale, nothing lost, and no fault of ours charged to a student."""

import os
import resource
import signal
import sqlite3
import time
from contextlib import closing

import psutil
import pytest
from desk import CHECKS, start_grading
from notebooks import WRONG, blank, pair_mean, solved

EXTRA_CHECK = """
@pytest.mark.points(5)
def test_extra(student):
    assert student.pair_mean(0) == -1, "the expected value is -1"
"""
SLOW = "import time; time.sleep(0.1)"


def big_class(desk, size=30):
    for number in range(size):
        desk.submit(f"s{number:02d}", solved(SLOW, WRONG * (number % 2)))
    return {f"s{number:02d}": 7 if number % 2 else 10 for number in range(size)}


def test_each_status(desk):
    for student, content in {"ann": solved(), "bo": solved(WRONG), "cy": blank(), "di": b"{"}.items():
        desk.submit(student, content)
    desk.submit("ed", solved(name="problem11"), "problem11")
    desk.write("submitted/fay/Problem3/a.ipynb", solved())
    assert set(desk.totals().values()) == {"pending", "missing"}
    assert desk.scores()["ann"]["max_score"] == 10
    out = desk.run("grade").out
    assert "di: unreadable" in out
    assert "submitted/fay/Problem3" in out
    assert desk.totals() == {
        "ann": 10,
        "bo": 7,
        "cy": 0,
        "di": "unreadable",
        "ed": "missing",
        "fay": "missing",
    }
    assert desk.totals("problem11")["ed"] == 20
    assert sum(check["score"] for check in desk.scores()["bo"]["checks"]) == 7
    assert {check["score"] for check in desk.scores()["di"]["checks"]} == {None}


def test_only_what_changed_is_regraded_and_nothing_stale_is_shown(desk):
    desk.submit("ann", solved())
    desk.submit("bo", solved())
    desk.run("grade")
    assert "ran 0 new" in desk.run("grade").out
    path = desk.root / "submitted/bo/problem03/problem03.ipynb"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"p_both_heads = 0.4", b"p_both_heads = 0.3"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert desk.totals() == {"ann": 10, "bo": "pending"}
    assert "ran 1 new" in desk.run("grade").out
    assert desk.totals() == {"ann": 10, "bo": 8}
    desk.submit("ann", b"garbage")
    desk.run("grade")
    assert desk.totals()["ann"] == "unreadable"


@pytest.mark.parametrize(
    ("path", "addition"),
    [(CHECKS, "# edited"), ("source_core/closed_forms.py", "# edited"), ("course_config.py", "seed = 5")],
)
def test_a_change_to_what_decides_grades_makes_them_pending(desk, path, addition):
    desk.submit("ann", solved())
    desk.run("grade")
    desk.configure("language = 'ko'")
    assert desk.totals() == {"ann": 10}
    desk.append(path, addition)
    assert desk.totals() == {"ann": "pending"}


def test_adding_and_removing_a_check_shows_who_moved_and_keeps_manual_work(desk):
    desk.submit("ann", solved())
    desk.submit("bo", solved(WRONG))
    desk.run("grade")
    original = (desk.root / CHECKS).read_text()
    desk.append(CHECKS, EXTRA_CHECK)
    out = desk.run("grade").out
    assert "ann  10 -> 15" in out
    assert "bo" not in out
    assert "expected value" not in str(desk.scores()["bo"])
    desk.run("override", "problem03", "bo", 4, "--check", "test_extra", "--reason", "nearly")
    desk.write(CHECKS, original)
    assert "kept but not counted: test_extra" in desk.run("grade").out
    assert desk.totals() == {"ann": 10, "bo": 7}
    desk.append(CHECKS, EXTRA_CHECK)
    desk.run("grade")
    assert desk.totals() == {"ann": 15, "bo": 11}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("assert student.p_both_heads == 7", "the model answer fails"),
        ("assert False", "AssertionError"),
        ("pytest.skip()", "Skipped"),
        ("import os; os._exit(3)", "a worker died"),
        ("assert (", "SyntaxError"),
        ("student.pair_mean(object())", "not plain data"),
        ("pass\nimport nothing_like_this", "nothing_like_this"),
        ("pass\ndef test_unpriced(): pass", "needs its points"),
        ("pass\n@pytest.mark.points(1)\ndef test_other(no_fixture): pass", "no_fixture"),
    ],
)
def test_a_faulty_check_is_a_grader_error(desk, body, cause):
    desk.submit("ann", solved())
    original = (desk.root / CHECKS).read_text()
    desk.append(CHECKS, f"@pytest.mark.points(1)\ndef test_faulty(student):\n    {body}")
    assert cause in desk.run("grade", status=1).out
    assert desk.totals() == {"ann": "grader_error"}
    desk.write(CHECKS, original)
    desk.run("grade")
    assert desk.totals() == {"ann": 10}


def test_a_check_that_breaks_for_one_student_spares_the_rest(desk):
    desk.append(
        CHECKS, "@pytest.mark.points(1)\ndef test_careless(student):\n    assert student.pair_mean(1) + 0"
    )
    desk.submit("ann", solved(pair_mean("pass")))
    desk.submit("bo", solved())
    desk.run("grade", status=1)
    assert desk.totals() == {"ann": "grader_error", "bo": 11}


def test_fixtures_keep_their_scopes_from_student_to_student(desk):
    desk.append(
        CHECKS,
        """
made = []

@pytest.fixture(scope="module")
def once():
    made.append(1)

@pytest.fixture
def fresh():
    return []

@pytest.mark.points(1)
def test_fresh(student, fresh, once):
    fresh.append(student.p_both_heads)
    assert len(fresh) == len(made) == 1

@pytest.mark.points(1)
@pytest.mark.parametrize("agree", [0, 1])
def test_plain(student, rng, seed, once, agree, drawn={}):
    assert student.pair_mean(agree) == 2 * agree - 1
    assert drawn.setdefault(agree, first := rng.random()) == first
""",
    )
    for student in ("ann", "bo", "cy"):
        desk.submit(student, solved(WRONG * (student == "bo")))
    desk.run("grade", "--jobs=1")
    assert desk.totals() == {"ann": 13, "bo": 9, "cy": 13}


def test_fixtures_are_made_in_the_same_order_for_every_student(desk):
    desk.append(
        CHECKS,
        """
log = []

@pytest.fixture
def first(rng):
    return [rng.random()]

@pytest.fixture
def second(first, rng):
    first.append(rng.random())

@pytest.fixture
def opened():
    log.append("open")
    yield
    log.pop()

@pytest.fixture
def seed_twice(seed):
    return 2 * seed

@pytest.mark.points(1)
def test_order(student, second, first, rng, seed, seed_twice, drawn=[]):
    drawn.append([*first, rng.random(), seed_twice - 2 * seed])
    assert student.p_both_heads and len(first) == 2 and drawn[-1] == drawn[0] and drawn[0][-1] == 0

@pytest.mark.points(1)
def test_teardown(student, opened):
    assert student.p_both_heads and log == ["open"]
""",
    )
    for student in ("ann", "bo", "cy"):
        desk.submit(student, solved())
    desk.run("grade", "--jobs=1")
    assert desk.totals() == {"ann": 12, "bo": 12, "cy": 12}


def test_a_broken_master_spares_the_other_assignments(desk):
    desk.submit("ann", solved())
    desk.submit("ann", solved(name="problem10"), "problem10")
    desk.write("solutions/problem03/problem03.ipynb", "{")
    assert "truncated" in desk.run("grade", status=1).out
    assert (desk.totals(), desk.totals("problem10")) == ({"ann": "grader_error"}, {"ann": 10})


@pytest.mark.parametrize(("stop", "after"), [(signal.SIGINT, 3), (signal.SIGKILL, 0), (signal.SIGKILL, 12)])
def test_a_rerun_finishes_an_interrupted_job(desk, stop, after):
    expected = big_class(desk)
    process = start_grading(desk, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    deadline = time.monotonic() + 60
    while len(list(desk.root.glob("autograded/*"))) < after or not psutil.Process(process.pid).children():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    helpers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate(timeout=30)[0]
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(helpers, timeout=5)[1])
    partial = desk.totals()
    assert "pending" in partial.values()
    assert all(total in ("pending", expected[student]) for student, total in partial.items())
    desk.run("grade")
    assert desk.totals() == expected


def test_two_runs_at_once(desk):
    expected = big_class(desk, 8)
    runs = [start_grading(desk), start_grading(desk)]
    outputs = b"".join(process.communicate(timeout=60)[0] for process in runs)
    assert [process.returncode for process in runs] == [0, 0]
    assert b"ran 8 new" in outputs
    assert b"ran 0 new" in outputs
    assert desk.totals() == expected


@pytest.mark.parametrize("room", [1000, 100_000])
def test_a_rerun_finishes_after_writes_fail(desk, room):
    expected = big_class(desk, 6)
    process = start_grading(desk, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1)))
    process.communicate(timeout=60)
    assert process.returncode == 1
    assert set(desk.totals().values()) <= {"pending", "grader_error"}
    desk.run("grade")
    assert desk.totals() == expected


def test_a_check_removed_at_release_and_then_restored_gets_its_override_back(desk):
    original = (desk.root / CHECKS).read_text()
    desk.append(CHECKS, EXTRA_CHECK)
    desk.submit("bo", solved(WRONG))
    desk.run("grade")
    desk.run("override", "problem03", "bo", 4, "--check=test_extra", "--reason=nearly")
    desk.write(CHECKS, original)
    desk.run("release", "problem03")
    desk.append(CHECKS, EXTRA_CHECK)
    assert "now 1 graded" in desk.run("grade").out
    assert desk.totals() == {"bo": 11}


def test_an_oversized_submission_is_unreadable(desk):
    desk.submit("ann", solved())
    os.truncate(desk.write("submitted/ann/problem03/video.mp4", b""), 300_000_000)
    assert "larger than 256 MB" in desk.run("grade").out
    assert desk.totals() == {"ann": "unreadable"}


def test_try_stores_nothing(desk):
    notebook = desk.write("a.ipynb", solved(WRONG))
    before = {path: path.read_bytes() for path in desk.root.rglob("*") if path.is_file()}
    out = desk.run("try", "problem03", notebook).out
    assert "Score: 7/10" in out
    assert "their product is -1, not 0" in out
    assert {path: path.read_bytes() for path in desk.root.rglob("*") if path.is_file()} == before
    assert "No such file" in desk.run("try", "problem03", "none.ipynb", status=1).err


def test_overrides(desk):
    desk.submit("ann", solved(WRONG))
    desk.submit("bo", b"")
    desk.run("grade")
    assert "--reason" in desk.run("override", "problem03", "ann", 9, status=1).err
    assert "between 0 and" in desk.run("override", "problem03", "ann", 90, "--reason=x", status=1).err
    assert "no student" in desk.run("override", "problem03", "an", 9, "--reason=x", status=1).err
    desk.run("override", "problem03", "ann", 1.5, "--check=test_pair_mean_mostly_agreeing", "--reason=close")
    desk.run("override", "problem03", "bo", 6, "--reason=handed in on paper")
    desk.run("grade", "--force")
    assert desk.totals() == {"ann": 8.5, "bo": 6}
    desk.submit("ann", solved(WRONG, "# second attempt"))
    assert "earlier attempt" in desk.run("grade").out
    desk.run("override", "problem03", "bo", "--clear")
    assert desk.totals() == {"ann": 8.5, "bo": "unreadable"}


def test_deadlines(desk):
    desk.configure(
        "timezone = 'Asia/Seoul'\n"
        "assignments['problem03'] = {'due': '2027-03-15 23:00', 'extensions': {'ill': '2027-03-18 23:00'}}"
    )
    times = {
        "early": ("2027-03-15 13:59:00.000000 UTC", 10),
        "grace": ("2027-03-15 23:15", 10),
        "day": ("2027-03-15 23:16:00 +0900", 9),
        "days": ("2027-03-17 00:00:00 KST", 8),
        "capped": ("2027-05-01T00:00:00Z", 5),
        "ill": ("2027-03-18 22:00", 10),
        "untimed": (None, 10),
        "garbled": ("03/04/27", "pending"),
    }
    for student, (time_text, _) in times.items():
        desk.submit(student, solved(), time=time_text)
    desk.submit("blank", blank(), time="2027-05-01 00:00")
    assert "no submission time is known" in desk.run("grade").out
    assert desk.totals() == {student: total for student, (_, total) in times.items()} | {"blank": 0}
    row = desk.scores()["days"]
    assert (row["raw_score"], row["late_hours"], row["penalty"]) == (10, 25, 2)
    assert desk.scores()["untimed"]["late"] is None
    desk.configure("late['percent_per_day'] = 20")
    assert desk.totals()["days"] == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("langauge = 'ko'", "langauge: there is no such setting; did you mean language?"),
        ("language = 'fr'", "language: Input should be 'en' or 'ko'"),
        ("language = ko", "language = ko"),
        ("seed = -1", "seed"),
        ("limits['call_seconds'] = 'ten'", "limits.call_seconds"),
        ("late['per_day'] = 1", "late.per_day"),
        ("timezone = 'Seoul'", "timezone: unknown time zone"),
        ("assignments['problem3'] = {}", "assignments.problem3"),
        ("assignments['problem03'] = {'due': '3/4/2027'}", "assignments.problem03.due"),
        ("assignments['problem03'] = {'due': 20270304}", "assignments.problem03.due"),
        ("assignments['problem03'] = {'extensions': {'a': '2027-01-01'}}", "need a due date"),
        ("seed = (", "SyntaxError"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(desk, line, message):
    desk.configure(line)
    assert message in desk.run("scores", status=1).err


def test_a_gradebook_that_we_cannot_read_is_left_alone(desk):
    with closing(sqlite3.connect(desk.root / "gradebook.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "newer spingrade" in desk.run("grade", status=1).err
    path = desk.write("gradebook.db", "not a database at all")
    assert "is damaged" in desk.run("grade", status=1).err
    assert path.read_text() == "not a database at all"
