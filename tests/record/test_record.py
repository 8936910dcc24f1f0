"""Nothing that a TA does by mistake is beyond repair, and the earlier state stays on record."""

import re
import shlex
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from desk import CHECKS, Desk, start_grading
from nbgrader.api import Gradebook
from notebooks import BIN, WRONG, solved, zipped

from autograder.course.folder import Course

RIGHT, SEVEN, OTHER = solved(), solved(WRONG), solved(name="problem10")
CLASS = "Student,ID,SIS User ID,Section\nAnn,1,ann,A\nBo,2,bo,A\nCy,3,cy,A\n"


@pytest.fixture
def desk(desk):
    desk.run("roster", desk.write("list.csv", CLASS))
    return desk


def collect(desk, files, *options, name="download.zip"):
    out = desk.run("collect", "problem03", desk.write(name, zipped(files)), *options).out
    desk.run("grade")
    return out


def test_the_record_cannot_be_changed(desk):
    with closing(sqlite3.connect(desk.root / "gradebook.db")) as db:
        for change in ("UPDATE spingrade_event SET student = 'x'", "DELETE FROM spingrade_event"):
            with pytest.raises(sqlite3.IntegrityError):
                db.execute(change)


NAMES = {
    "plain": lambda student, number: f"{student}.ipynb",
    "Canvas": lambda student, number: f"{student}_{'abc'.index(student[0]) + 1}_{number}_a.ipynb",
    "Blackboard": lambda student, number: f"HW_{student}_attempt_2027-03-0{number}-10-00-00_a.ipynb",
}


@pytest.mark.parametrize("source", NAMES)
def test_another_assignments_zip_is_undone_by_the_right_one(desk, source):
    right = {NAMES[source]("ann", 1): RIGHT}
    collect(desk, right)
    collect(desk, {NAMES[source](student, 2): OTHER for student in ("ann", "bo")}, name="wrong.zip")
    collect(desk, right)
    assert desk.totals() == {"ann": 10, "bo": "missing", "cy": "missing"}
    assert re.search(r"wrong.zip(.|\n)*withdrew", desk.run("history", "bo").out)


def test_a_wrong_zip_that_looks_right_is_undone_too_and_what_else_it_brought_is_held(desk):
    collect(desk, {"ann.ipynb": RIGHT})
    collect(desk, {"ann.ipynb": SEVEN, "bo.ipynb": SEVEN}, name="wrong.zip")
    assert "went back" in collect(desk, {"ann.ipynb": RIGHT})
    assert desk.totals() == {"ann": 10, "bo": "pending", "cy": "missing"}
    desk.run("withdraw", "problem03", "bo")
    assert desk.totals()["bo"] == "missing"
    assert "was withdrawn" in collect(desk, {"bo.ipynb": SEVEN})
    collect(desk, {"bo.ipynb": SEVEN}, "--replace")
    assert desk.totals()["bo"] == 7


def test_replace_takes_an_older_download(desk):
    for number, content, options, total in (
        (2, SEVEN, [], 7),
        (1, RIGHT, [], 7),
        (1, RIGHT, ["--replace"], 10),
    ):
        collect(desk, {f"ann_1_{number}_a.ipynb": content}, *options)
        assert desk.totals()["ann"] == total


def test_a_wrong_owner_is_mended_by_the_same_command(desk):
    collect(desk, {"ann_1_5_a.ipynb": SEVEN})
    [command] = re.findall(r"spingrade (collect .*) ID", collect(desk, {"new_55_6_a.ipynb": RIGHT}))
    desk.run(*shlex.split(command), "ann")
    desk.run("grade")
    desk.run("override", "problem03", "ann", 0, "--check=test_p_both_heads", "--reason=not hers")
    assert "ann: no longer has this work" in desk.run(*shlex.split(command), "bo").out
    collect(desk, {"new_55_6_a.ipynb": RIGHT})
    assert desk.totals() == {"ann": 7, "bo": 10, "cy": "missing"}
    collect(desk, {"new_55_7_a.ipynb": SEVEN})
    desk.run("collect", "problem10", desk.write("next.zip", zipped({"new_55_8_a.ipynb": OTHER})))
    desk.run("grade")
    assert (desk.totals()["bo"], desk.totals("problem10")) == (
        7,
        {"ann": "missing", "bo": 10, "cy": "missing"},
    )


@pytest.mark.parametrize("dropped", [False, True])
def test_work_that_is_moved_takes_its_page_along_and_stays_moved(desk, dropped):
    desk.submit("ann", SEVEN) if dropped else collect(desk, {"ann_1_5_a.ipynb": SEVEN})
    desk.run("grade")
    desk.run("feedback")
    desk.run("collect", "problem03", "submitted/ann/problem03", "--student=bo")
    desk.run("grade") if dropped else collect(desk, {"ann_1_5_a.ipynb": SEVEN})
    assert desk.totals() == {"ann": "missing", "bo": 7, "cy": "missing"}
    assert "no longer in submitted" not in desk.scores()["ann"]["notes"]
    assert not [*desk.root.glob("*/ann/problem03/problem03.html"), *desk.root.glob("autograded/ann/*/*")]
    collect(desk, {"ann_1_6_a.ipynb": RIGHT})  # her own, this time
    assert desk.totals() == {"ann": 10, "bo": 7, "cy": "missing"}


def test_moved_work_keeps_its_time_and_leaves_no_score_behind(desk):
    desk.configure("assignments['problem03'] = {'due': '2027-03-01'}")
    mail, own = desk.write("mail.ipynb", SEVEN), desk.write("own.ipynb", RIGHT)
    desk.run("collect", "problem03", mail, "--student=ann")
    desk.run("late", "problem03", "ann", "--at=2027-03-02 12:00")
    desk.run("override", "problem03", "ann", 9, "--reason=talked")
    for path, student in ((mail, "bo"), (own, "bo"), (mail, "cy")):
        desk.run("collect", "problem03", path, f"--student={student}")
        desk.run("grade")
        if (path, student) == (mail, "bo"):
            assert desk.totals() == {"ann": "pending", "bo": 6, "cy": "missing"}
    desk.run("withdraw", "problem03", "bo")
    assert desk.totals()["bo"] == "missing"


def test_a_folder_under_another_of_a_students_names_is_pointed_out(desk):
    desk.run("roster", desk.write("list.csv", "Student ID,Username\nann,aoh\n"))
    desk.submit("aoh", RIGHT)
    assert "another name of ann" in desk.run("grade").out


def test_a_group_by_hand_and_equal_files_from_two_students(desk):
    desk.run("collect", "problem03", desk.write("a/x.ipynb", RIGHT), "--student=ann", "--student=bo")
    desk.run("collect", "problem03", desk.write("b/x.ipynb", RIGHT), "--student=cy")
    desk.run("grade")
    assert "3 pages" in desk.run("feedback").out
    assert desk.totals() == {"ann": 10, "bo": 10, "cy": 10}


def test_a_broken_check_erases_nothing(desk):
    desk.submit("ann", SEVEN)
    desk.run("grade")
    original = (desk.root / CHECKS).read_text()
    desk.append(CHECKS, "def (")
    desk.run("grade", status=1)
    desk.write(CHECKS, original.replace("points(2)", "points(3)"))
    assert "ann  7 -> 9" in desk.run("grade").out
    assert re.search(
        r"7 points(.|\n)*grader_error(.|\n)*9 points", desk.run("history", "problem03", "ann").out
    )


def test_an_override_is_not_moved_but_is_told_when_the_regrade_beats_it(desk):
    for student, score in {"ann": 8, "bo": 10, "cy": 2}.items():
        desk.submit(student, SEVEN)
        desk.run("grade")
        assert "checks now give" not in desk.scores()[student]["notes"]
        desk.run("override", "problem03", student, score, "--reason=talked")
    assert "checks now give" not in desk.run("grade", "--force").out
    desk.edit(CHECKS, "points(2)", "points(3)")
    out = desk.run("grade").out
    assert "moved" not in out
    assert "ann: the total was set to 8 by hand, but the checks now give 9" in out
    assert "set to 10 by hand" not in out


@pytest.mark.parametrize("target", [["10"], ["2", "--check=test_p_both_heads"]])
def test_lowering_the_points_holds_a_score_that_now_passes_them(desk, target):
    desk.submit("ann", RIGHT)
    desk.run("grade")
    desk.run("override", "problem03", "ann", *target, "--reason=fine")
    desk.edit(CHECKS, "points(2)", "points(1.5)")
    assert "points were lowered" in desk.run("grade").out
    assert desk.totals()["ann"] == "pending"
    assert "above the maximum" in desk.run("accept", "problem03").out
    desk.write("sheet.csv", "Student ID,Score\nann,\n")
    out = desk.run("scores", "--fill=sheet.csv", "--column=Score", "--points=100", "-o", "up.csv").out
    assert "ann: written as it is, although above the maximum of 100" in out


def test_the_formgraders_marks_are_on_record_one_by_one(desk):
    desk.submit("ann", SEVEN)
    desk.run("grade")
    where = "test_pair_mean_mostly_agreeing", "problem03", "problem03", "ann"
    with Gradebook(f"sqlite:///{desk.root}/gradebook.db", "spingrade") as book:
        for score in (2, None, 1):
            book.find_grade(*where).manual_score = score
            book.db.commit()
    assert re.findall(r"formgrader +(\w+)", desk.run("history", "ann").out) == ["set", "cleared", "set"]
    desk.submit("ann", SEVEN + b" ")
    assert "confirm" in desk.run("grade").out
    with Gradebook(f"sqlite:///{desk.root}/gradebook.db", "spingrade") as book:
        assert book.find_grade(*where).needs_manual_grade
        book.find_grade(*where).needs_manual_grade = False  # Resolve
        book.db.commit()
    assert (desk.totals()["ann"], desk.scores()["ann"]["notes"]) == (8, "")


@pytest.mark.parametrize("harm", ["deleted", "empty", "cut short", "overwritten", "made anew by nbgrader"])
def test_a_lost_gradebook_is_refused_and_the_printed_command_recovers_it(desk, harm, monkeypatch):
    desk.submit("ann", SEVEN)
    desk.run("grade")
    desk.run("override", "problem03", "ann", 9, "--reason=talked")
    path = desk.root / "gradebook.db"
    left = {"empty": b"", "cut short": path.read_bytes()[:20_000], "overwritten": b"student,score\n" * 99}
    path.write_bytes(left[harm]) if harm in left else path.unlink()
    if "nbgrader" in harm:
        monkeypatch.setenv("PATH", f"{BIN}:/bin")
        Gradebook(f"sqlite:///{path}", "spingrade").close()
    said = desk.run("scores", status=1).err
    assert said == desk.run("grade", status=1).err
    subprocess.run(
        said.splitlines()[-1].removesuffix(" && spingrade grade"), shell=True, cwd=desk.root, check=True
    )
    assert desk.totals() == {"ann": 9, "bo": "missing", "cy": "missing"}
    assert len([*desk.root.glob("backups/*.db")]) == 1


@pytest.mark.parametrize(
    "path",
    [
        "gradebook.db",
        "gradebook.db-journal",
        "course_config.py",
        CHECKS,
        "backups/../gradebook.db",
        "link/x.csv",
    ],
)
@pytest.mark.parametrize("command", ["scores -o", "scores --fill list.csv -o", "report -o", "feedback --zip"])
def test_no_output_replaces_the_courses_own_files(desk, command, path):
    (desk.root / "link").symlink_to("solutions")
    assert "course's own files" in desk.run(*command.split(), path, status=1).err


def test_a_ta_can_work_while_a_class_is_being_graded(desk):
    desk.submit("ann", solved("import time; time.sleep(19)"))
    grading = start_grading(desk)
    try:
        while not (desk.root / ".locks/grading").exists():
            assert grading.poll() is None
            time.sleep(0.05)
        desk.run("override", "problem03", "bo", 5, "--reason=paper")
        desk.run("collect", "problem03", desk.write("cy.ipynb", RIGHT))
        desk.run("feedback")
        assert grading.poll() is None
    finally:
        grading.kill()
        grading.communicate()
    assert desk.totals() == {"ann": "pending", "bo": 5, "cy": "pending"}


def test_a_term(desk):
    desk.configure(
        "assignments['problem03'] = {'due': '2020-03-01', 'late': {'percent_per_day': 30}}\n"
        "assignments['problem04'] = {'due': '2020-03-08', 'extensions': {'bo': '2999-01-01'}}\n"
        "assignments['problem10'] = {'due': '2020-03-15'}\n"
        "assignments['problem11'] = {'due': '2999-01-01'}"
    )
    for student in ("ann", "bo"):
        desk.submit(student, RIGHT, time="2020-03-02 00:59:59")
        desk.submit(student, OTHER, "problem10", time="2020-03-16 01:00")
    desk.run("grade")
    assert re.findall(r"  (\S+(?: \(\d missing\))?)$", desk.run("scores").out, re.M) == [
        "total",
        "16/35 (1 missing)",
        "16/20",
        "0/35 (3 missing)",
    ]
    desk.run("feedback")
    page = (desk.root / "feedback/ann/problem03/problem03.html").read_text()
    assert "Handed in 1 hour after" in page
    assert "Each started day costs 30%" in page
    desk.configure("assignments['problem10']['limits'] = {'call_seconds': 60}")
    assert (desk.totals()["ann"], desk.totals("problem10")["ann"]) == (7, "pending")
    desk.configure("assignments['problem10']['limits'] = {'call_second': 60}")
    assert "assignments.problem10.limits.call_second" in desk.run("scores", status=1).err


def test_overrides_on_the_students_page(desk):
    desk.submit("ann", RIGHT)
    desk.run("grade")
    desk.run("override", "problem03", "ann", 0, "--check=test_p_both_heads", "--reason=copied")
    desk.run("override", "problem03", "bo", 6, "--reason=on paper")
    desk.run("feedback")
    ann, bo = (desk.root / f"feedback/{student}/problem03/problem03.html" for student in ("ann", "bo"))
    assert "copied" in ann.read_text()
    assert "Passed" not in ann.read_text() + desk.scores()["ann"]["checks"][4]["message"]
    assert "6 / 10" in bo.read_text()
    desk.run("override", "problem03", "bo", "--clear")
    desk.run("feedback")
    assert not bo.exists()


def test_init_takes_the_machines_zone(tmp_path, monkeypatch):
    monkeypatch.setattr("tzlocal.get_localzone_name", lambda: "America/Chicago")
    Desk(tmp_path).run("init", "course")
    assert Course.open(tmp_path / "course").settings.timezone == "America/Chicago"
