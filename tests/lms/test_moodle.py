"""Moodle's files, in the shapes that Moodle 4.4 writes, with simulated students."""

import csv
import zipfile
from datetime import datetime

import pytest
from moodle_sheets import LATE, LATE_STATUS, OVERDUE, SUBMITTED, row, worksheet
from notebooks import WRONG, solved

from autograder.lms.moodle import read_time

RIGHT, SEVEN = solved(), solved(WRONG)
EMPTY_TEXT = '<!DOCTYPE html><html><head><meta charset="UTF-8"></head><body></body></html>'


@pytest.fixture
def desk(desk):
    desk.configure("timezone = 'Asia/Seoul'; assignments['problem03'] = {'due': '2027-03-15 23:59'}")
    return desk


def collect(desk, files, day=14, assignment="problem03"):
    with zipfile.ZipFile(desk.root / "all.zip", "w") as archive:
        for prefix, content in files.items():
            archive.writestr(f"{prefix}_assignsubmission_onlinetext/onlinetext.html", EMPTY_TEXT)
            if content:
                uploaded = zipfile.ZipInfo(f"{prefix}_assignsubmission_file/a.ipynb", (2027, 3, day, 3, 0, 0))
                archive.writestr(uploaded, content)
    out = desk.run("collect", assignment, "all.zip").out
    return out + desk.run("grade").out


def totals(desk, assignment="problem03"):
    return {student.removesuffix("@x.org"): total for student, total in desk.totals(assignment).items()}


def fill(desk, sheet):
    out = desk.run("scores", "--fill", sheet, "-o", "up.csv").out
    with open(desk.root / "up.csv", encoding="utf-8-sig") as file:
        return out, [each["Grade"] for each in csv.DictReader(file)]


def feedback(desk):
    out = desk.run("feedback", "problem03", "--zip=f.zip").out
    with zipfile.ZipFile(desk.root / "f.zip") as archive:
        return out, {name: archive.read(name).decode() for name in archive.namelist()}


def test_times_extensions_and_drafts(desk):
    sheet = worksheet(
        desk,
        row(10, "Ann Oh"),
        row(11, "Bo Ito", LATE_STATUS, LATE),
        row(12, "Cy Ng", f"{SUBMITTED} - Extension granted until: Friday, 19 March 2027, 11:59 PM", LATE),
        row(13, "Di Roy", "Draft (not submitted)"),
        row(14, "Ed Paz", OVERDUE),
        row(15, "Fay Li"),
        row(16, "Gus Ek", "Reopened - 1 day 7 hours late", LATE),
        row(17, "Hal Um"),
    )
    desk.run("roster", sheet)
    files = {"Ann Oh_10": RIGHT, "Bo Ito_11": RIGHT, "Cy Ng_12": SEVEN, "Di Roy_13": SEVEN, "Fay Li_15": None}
    assert "1 student left a draft" in collect(desk, files)
    assert [*totals(desk).values()] == [10, 8, 7, "pending", "missing", "unreadable", "pending", "pending"]
    assert desk.scores()["bo@x.org"]["submitted_at"] == "2027-03-16T22:40:00+00:00"
    desk.run("accept", "problem03")
    assert fill(desk, sheet)[1] == ["100", "80", "70", "70", "", "", "", ""]
    assert "Fay Li_15_assignsubmission_file_feedback.html" in feedback(desk)[1]


@pytest.mark.parametrize("status", ["No submission - Graded", "Reopened - 1 day 7 hours late"])
def test_a_removed_or_reopened_submission_is_held(desk, status):
    desk.run("roster", worksheet(desk, row(10, "Ann Oh")))
    collect(desk, {"Ann Oh_10": RIGHT})
    later = worksheet(desk, row(10, "Ann Oh", status, LATE, Grade="100.00"))
    assert "has changed in Moodle" in fill(desk, later)[0]
    desk.run("roster", later)
    assert totals(desk) == {"ann": "pending"}
    desk.run("accept", "problem03")
    assert totals(desk) == {"ann": 10}  # at the time at which it was handed in


def test_a_student_may_go_back_but_an_old_download_does_not(desk):
    for day, content, total in ((12, RIGHT, 10), (13, SEVEN, 7), (14, RIGHT, 10)):
        desk.run("roster", worksheet(desk, row(10, "Ann Oh", time=f"Friday, {day} March 2027, 1:00 PM")))
        collect(desk, {"Ann Oh_10": content}, day)
        assert totals(desk) == {"ann": total}
    assert "older" in collect(desk, {"Ann Oh_10": SEVEN}, 13)
    assert totals(desk) == {"ann": 10}


def test_an_old_worksheet_takes_back_no_later_time(desk):
    old = worksheet(desk, row(10, "Ann Oh"), row(11, "Bo Ito"), name="old.csv")
    desk.run("roster", old)
    collect(desk, {"Ann Oh_10": RIGHT, "Bo Ito_11": RIGHT})
    desk.run("late", "problem03", "ann@x.org", "--at=2027-03-14 10:00")
    desk.run("roster", worksheet(desk, row(10, "Ann Oh", LATE_STATUS, LATE), row(11, "Bo Ito")))
    assert "no longer applies" in collect(desk, {"Ann Oh_10": RIGHT, "Bo Ito_11": RIGHT})
    assert "older" in desk.run("roster", old).out
    assert totals(desk) == {"ann": 8, "bo": 10}


def test_work_from_a_download_that_the_right_worksheet_does_not_know_is_held(desk):
    for first, names in ((10, ["Ann Oh", "Bo Ito"]), (20, ["Ann Oh"])):
        desk.run("roster", worksheet(desk, row(first, "Ann Oh"), row(first + 1, "Bo Ito")))
        collect(desk, {f"{name}_{first + n}": solved(f"# {first}") for n, name in enumerate(names)})
    assert totals(desk) == {"ann": 10, "bo": "pending"}


@pytest.mark.parametrize("first", [True, False])
def test_a_worksheet_from_before_the_upload_gives_no_time(desk, first):
    desk.run("roster", worksheet(desk, row(10, "Ann Oh", time="Monday, 15 March 2027, 9:00 PM")))
    if first:
        collect(desk, {"Ann Oh_10": SEVEN}, 15)
    assert "after the worksheet was downloaded" in collect(desk, {"Ann Oh_10": RIGHT}, 16 if first else 18)
    assert totals(desk) == {"ann": "pending"}
    desk.run("roster", worksheet(desk, row(10, "Ann Oh", LATE_STATUS, LATE)))
    assert totals(desk) == {"ann": 8}


def test_a_worksheet_in_another_zone_is_noticed(desk):
    sheet = worksheet(
        desk, row(10, "Ann Oh", f"{SUBMITTED} - 2 hours 1 min late", "Monday, 15 March 2027, 5:00 PM")
    )
    desk.run("roster", sheet)
    assert "--timezone" in collect(desk, {"Ann Oh_10": RIGHT})
    assert totals(desk) == {"ann": "pending"}
    desk.run("roster", sheet, "--timezone=UTC")
    assert totals(desk) == {"ann": 9}


def test_an_extension_by_student_number(desk):
    desk.configure("assignments['problem03']['extensions'] = {'20270001': '2027-03-20'}")
    desk.run(
        "roster", worksheet(desk, row(10, "Ann Oh", LATE_STATUS, LATE), row(11, "Bo Ito", LATE_STATUS, LATE))
    )
    assert "may be the unknown 20270001" in collect(desk, {"Ann Oh_10": RIGHT, "Bo Ito_11": RIGHT})
    assert totals(desk) == {"ann": "pending", "bo": "pending"}
    export = "이름,성,ID 번호,이메일 주소,과제\xa0:문제 3 (실점수)\n"
    export += "Ann,Oh,20270001,ann@x.org,-\nBo,Ito,20270002,bo@x.org,-\n"
    desk.run("roster", desk.write("export.csv", export))
    assert totals(desk) == {"ann": 10, "bo": 8}
    assert "locked" in desk.run("scores", "--fill=export.csv", "--points=50", "-o", "up.csv").out
    assert "bo@x.org,40\n" in (desk.root / "up.csv").read_text()


TEAMS = {"Team A_1": RIGHT, "Team C_3": SEVEN, "Default group": SEVEN}


def team_sheet(desk, first=0):
    members = {
        "Ann Oh": "Team_C",
        "Bo Ito": "Team A",
        "Cy Ng": "Team D",
        "Di Roy": "Team A",
        "Ed Paz": "Default group",
    }
    rows = [
        row(first + number, name, OVERDUE if group == "Team D" else SUBMITTED, Group=group)
        for number, (name, group) in enumerate(members.items(), 1)
    ]
    return worksheet(desk, *rows)


def test_groups(desk):
    desk.run("roster", team_sheet(desk))
    collect(desk, TEAMS)
    assert totals(desk) == {"ann": 7, "bo": 10, "cy": "missing", "di": 10, "ed": 7}
    assert fill(desk, "sheet.csv")[1] == ["70", "100", "", "100", "70"]
    out, pages = feedback(desk)
    assert "4 pages" in out
    assert "ed@x.org: send their pages yourself" in out
    assert "10 / 10" in pages["Team A_1_assignsubmission_file_feedback.html"]
    desk.run("override", "problem03", "bo@x.org", 2, "--reason=did little")
    shared = feedback(desk)[1]["Team A_1_assignsubmission_file_feedback.html"]
    assert "scores differ" in shared
    assert not any(private in shared for private in ("did little", "2 / 10", "Ito"))


def test_a_group_zip_is_not_read_by_another_assignments_worksheet(desk):
    desk.run("roster", worksheet(desk, row(1, "Ann Oh"), row(3, "Cy Ng")))
    assert "Not assigned to a student (3)" in collect(desk, TEAMS)
    desk.run("roster", team_sheet(desk, 10))
    collect(desk, TEAMS)
    assert not list(desk.root.glob("unassigned/*/*"))
    next_week = dict.fromkeys(TEAMS, solved(name="problem10"))
    assert "another assignment's worksheet" in collect(desk, next_week, assignment="problem10")
    desk.run("roster", team_sheet(desk, 20))
    collect(desk, next_week, assignment="problem10")
    assert totals(desk, "problem10") == {"ann": 10, "bo": 10, "cy": "missing", "di": 10, "ed": 10}


def test_anonymous_marking_is_refused_until_it_is_lifted(desk):
    named = row(23, "Ann Oh")
    hidden = worksheet(
        desk, {key: value for key, value in named.items() if "name" not in key and "mail" not in key}
    )
    assert "anonymous marking" in desk.run("roster", hidden, status=1).err
    assert "anonymous marking" in collect(desk, {"Participant_23": RIGHT})
    assert totals(desk) == {}
    desk.run("roster", worksheet(desk, named))
    collect(desk, {"Ann Oh_23": RIGHT})
    assert (totals(desk), list(desk.root.glob("unassigned/*/*"))) == ({"ann": 10}, [])


def test_fill_names_the_rows_that_moodle_will_ignore(desk):
    rows = [row(10, "Ann Oh"), row(11, "Bo Ito", Grade_can_be_changed="No"), row(12, "Cy Ng")]
    moved = [{"Last modified (grade)": "-"} | each for each in rows]
    desk.run("roster", sheet := worksheet(desk, *moved))
    collect(desk, {"Ann Oh_10": SEVEN, "Bo Ito_11": RIGHT, "Cy Ng_12": RIGHT})
    desk.run("override", "problem03", "cy@x.org", 11, "--reason=bonus")
    out, grades = fill(desk, sheet)
    assert grades == ["70", "", "100"]
    assert "Bo Ito: locked" in out
    assert "cy@x.org: above the maximum of 100" in out
    assert "skip" not in out + fill(desk, sheet)[0]
    desk.run("override", "problem03", "ann@x.org", 9, "--reason=regraded")
    assert "ann@x.org: Moodle will skip" in fill(desk, sheet)[0]
    fresh = worksheet(desk, rows[0] | {"Grade": "70.00", "Last modified (grade)": LATE})
    out, grades = fill(desk, fresh)
    assert ("skip" in out, grades) == (False, ["90"])


def test_feedback_makes_a_row_stale_too(desk):
    desk.run(
        "roster", sheet := worksheet(desk, row(10, "Ann Oh"), row(11, "Bo Ito", "Draft (not submitted)"))
    )
    collect(desk, {"Ann Oh_10": RIGHT, "Bo Ito_11": RIGHT})
    fill(desk, sheet)
    assert "but not submitted" in feedback(desk)[1]["Bo Ito_11_assignsubmission_file_feedback.html"]
    desk.run("accept", "problem03")
    assert "\n  bo@x.org: Moodle will skip" in fill(desk, sheet)[0]


def test_a_korean_time_of_grading_is_made_readable_to_moodle(desk):
    graded = {"Grade": "50.00", "Last modified (grade)": "수요일, 17 3월 2027, 7:40 오후"}
    desk.run("roster", sheet := worksheet(desk, row(10, "Ann Oh") | graded))
    for score in (7, 8):
        desk.run("override", "problem03", "ann@x.org", score, "--reason=talked")
        fill(desk, sheet)
        assert (desk.root / "up.csv").read_text().endswith(',"2027-03-17 19:40:00"\n')


@pytest.mark.parametrize(
    "written",
    [
        "Sunday, 14 March 2027, 9:10 PM",
        "Sunday, March 14, 2027, 9:10 PM",
        "14 Mar 2027 21:10",
        "2027-03-14 21:10",
        "일요일, 14 3월 2027, 9:10 오후",
        "2027년 3월 14일(일) 오후 9:10",
        "2027년 3월 14일, 일요일, 오후 9:10",
    ],
)
def test_ways_of_writing_a_time(written):
    assert datetime.fromisoformat(read_time(written)) == datetime(2027, 3, 14, 21, 10)


def test_a_time_that_could_be_read_two_ways_is_held(desk):
    assert "Row 2" in desk.run("roster", worksheet(desk, row(10, "Ann Oh", time="03/04/2027 21:10"))).out
    assert "spingrade late problem03 ann@x.org --at" in collect(desk, {"Ann Oh_10": RIGHT})
    desk.run("late", "problem03", "ann@x.org", "--at=2027-03-16 09:00")
    assert totals(desk) == {"ann": 9}
