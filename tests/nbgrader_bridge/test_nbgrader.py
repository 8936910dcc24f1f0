"""nbgrader's real commands on the same course, from an environment that is not activated."""

import csv
import os
import shutil
import subprocess

import pytest
from nbgrader.api import Gradebook
from notebooks import BIN, WRONG, changed, solved

pytestmark = pytest.mark.slow


def nbgrader(folder, *arguments, succeeds=True):
    environment = os.environ | {"PATH": os.defpath, "JUPYTER_DATA_DIR": str(folder / ".jupyter")}
    command = [BIN / "nbgrader", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done.stdout + done.stderr


def test_a_student_fetches_validates_submits_and_gets_feedback(desk, tmp_path):
    desk.run("release", "problem03")
    (home := tmp_path / "home").mkdir()
    shutil.copy(desk.root / "exchange/spingrade/nbgrader_config.py", home)
    nbgrader(home, "fetch_assignment", "problem03")
    assert os.listdir(home / "problem03") == ["problem03.ipynb"]
    assert "VALIDATION FAILED ON 3 CELL" in nbgrader(home, "validate", "problem03/problem03.ipynb")
    (home / "problem03/problem03.ipynb").write_bytes(solved())
    assert "Success" in nbgrader(home, "validate", "problem03/problem03.ipynb")
    nbgrader(home, "submit", "problem03", "--student=ann")
    (home / "problem03/problem03.ipynb").unlink()
    (home / "problem03/mine.ipynb").write_bytes(solved(WRONG))
    nbgrader(home, "submit", "problem03", "--student=ann")

    desk.run("collect", "problem03")
    desk.submit("from-lms", solved())
    desk.run("grade")
    assert desk.totals() == {"ann": 7, "from-lms": 10}
    assert desk.scores()["ann"]["submitted_at"]
    assert len(list(desk.root.glob("attempts/ann/problem03/*"))) == 1
    assert "1 unchanged" in nbgrader(desk.root, "collect", "problem03")
    nbgrader(desk.root, "release_feedback", "problem03")
    nbgrader(home, "fetch_feedback", "problem03")
    [page] = home.glob("problem03/feedback/*/mine.html")
    assert "7 / 10" in page.read_text()


def test_nbgraders_commands_give_our_scores_through_our_sandbox(desk):
    (desk.root / "gradebook.db").unlink()
    nbgrader(desk.root, "db", "student", "add", "absent")
    shutil.rmtree(desk.root / "assignments")
    nbgrader(desk.root, "generate_assignment", "problem03")
    assert os.listdir(desk.root / "assignments/problem03") == ["problem03.ipynb"]
    escape = desk.root / "escaped"
    desk.submit("twice", changed(solved(), lambda cells: cells * 2))
    desk.submit("Park, Jr.", solved(WRONG, f"open({str(escape)!r}, 'w')"))
    desk.submit("empty", b"")
    nbgrader(desk.root, "autograde", "problem03")
    assert desk.totals() == {"twice": 10, "Park, Jr.": 7, "empty": "unreadable", "absent": "missing"}
    nbgrader(desk.root, "generate_feedback", "problem03")
    assert {path.name for path in desk.root.glob("feedback/*/*/*")} == {"problem03.html"}
    nbgrader(desk.root, "export")
    with open(desk.root / "grades.csv") as file:
        exported = {
            row["student_id"]: row["score"]
            for row in csv.DictReader(file)
            if row["assignment"] == "problem03"
        }
    assert exported == {"twice": "10", "Park, Jr.": "7", "empty": "", "absent": ""}

    desk.configure("seed = 'oops'")
    assert "seed" in nbgrader(desk.root, "autograde", "problem03", "--force", succeeds=False)
    assert not escape.exists()


def test_an_nbgrader_that_cannot_import_spingrade_does_not_grade(desk):
    desk.submit("ann", solved())
    desk.write("autograder.py", "raise ImportError('not installed')")  # nbgrader looks here first
    assert "installed with spingrade" in nbgrader(desk.root, "autograde", "problem03", succeeds=False)
    assert not (desk.root / "autograded").exists()


def test_nbgraders_gradebook_agrees_and_its_manual_work_survives(desk):
    desk.configure(
        "timezone = 'Asia/Seoul'\n"
        "assignments['problem03'] = {'due': '2027-03-01 09:00', 'extensions': {'ann': '2027-03-02 09:00'}}"
    )
    desk.submit("ann", solved(WRONG), time="2027-03-02 10:00:00 +0900")
    desk.run("grade")
    url = f"sqlite:///{desk.root}/gradebook.db"
    with Gradebook(url, "spingrade") as book:
        handed = book.find_submission("problem03", "ann")
        assert (handed.score, handed.max_score, handed.late_submission_penalty) == (7, 10, 1)
        assert (str(handed.assignment.duedate), handed.total_seconds_late) == ("2027-03-01 00:00:00", 3600)
        assert not handed.needs_manual_grade
        where = "problem03", "problem03", "ann"
        book.find_grade("test_pair_mean_mostly_agreeing", *where).manual_score = 1
        book.find_grade("test_p_both_heads", *where).extra_credit = 0.5
        book.find_comment("pair_mean", *where).manual_comment = "Mind the sign."
        book.db.commit()
    desk.append("solutions/problem03/hidden/test_checks.py", "# edited")
    desk.run("grade")
    row = desk.scores()["ann"]
    assert (row["raw_score"], row["score"], row["comments"]) == (8.5, 7.5, {"pair_mean": "Mind the sign."})
    desk.run("feedback")
    assert "Mind the sign." in (desk.root / "feedback/ann/problem03/problem03.html").read_text()
    with Gradebook(url, "spingrade") as book:
        assert book.find_submission("problem03", "ann").score == 8.5
        book.remove_submission("problem03", "ann")
    assert desk.totals() == {"ann": 7.5}  # its tables are only a copy, which `grade` makes again
    desk.run("grade")
    with Gradebook(url, "spingrade") as book:
        assert book.find_submission("problem03", "ann").score == 8.5


def test_the_options_of_nbgraders_collect_are_honoured_or_refused(desk):
    desk.configure("assignments['problem03'] = {'due': '2027-03-01'}")
    for student, day, content in (("ann", 1, solved(WRONG)), ("ann", 2, solved()), ("bo", 1, solved())):
        folder = f"{student}+problem03+2027-03-0{day} 12:00:00.000000 UTC+abcdefghijkl"
        desk.write(f"exchange/spingrade/inbound/{folder}/a.ipynb", content)
    assert "leave out --db" in nbgrader(
        desk.root, "collect", "problem03", "--db=sqlite:///x.db", succeeds=False
    )
    nbgrader(desk.root, "collect", "problem03", "--student=ann", "--before-duedate")
    desk.run("grade")
    assert desk.totals() == {"ann": 7}
