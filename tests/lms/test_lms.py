"""From each LMS's download to its upload. The files imitate the formats; no live system is involved."""

import csv
import io
import re
import shlex
import struct
import unicodedata
import zipfile
import zlib

import nbformat
import pytest
from notebooks import WRONG, blank, solved, zipped
from openpyxl import Workbook, load_workbook

RIGHT, SEVEN = solved(), solved(WRONG)
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Problem 3 (501),Problem 30 (502),Current Score\r\n"
    ",,,,,Manual Posting,,\r\n"
    "    Points Possible,,,,,50.00,5.00,(read only)\r\n"
    '"Kim, Ann",11,0071,ann,A,,4.00,80\r\n'
    '"Kim, Ann",12,0072,ann2,A,,=1+1,\r\n'
    '"Lee, Cy",13,0073,cy,A,EX,,\r\n'
    '"Oh, Di",14,0074,di,A,,,\r\n'
    '"Student, Test",99,,0a1b,A,,,\r\n'
)
MOODLE = (
    '\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum grade","Last modified (grade)"\n'
    '"Participant 701","김 똠",kim@example.edu,Submitted,,100.00,-\n'
    '"Participant 702","김 똠",kim2@example.edu,Submitted,,100.00,-\n'
)
KOREAN_MOODLE = (
    "식별자,이름,이메일 주소,상태,성적,최대 성적,마지막 수정됨(제출)\n"
    "참가자701,김똠,kim@example.edu,제출,,100.00,-\n참가자702,김똠,kim2@example.edu,제출,,100.00,-\n"
)
BLACKBOARD = (
    '"Last Name","First Name","Username","Student ID","problem03 [Total Pts: 20 Score] |88"\r\n'
    '"Kim","Ann","a_kim","0071","Needs Grading"\r\n'
    '"Kim","Bo","kim","0072",""\r\n'
)


def week(desk, sheet, files, name="sheet.csv"):
    """The TA's four commands. Returns what collect and the fill printed, and the upload."""
    desk.run("roster", desk.write(name, sheet))
    collected = desk.run("collect", "problem03", desk.write("download.zip", zipped(files))).out
    desk.run("grade")
    filled = desk.run("scores", "--fill", name, "-o", f"up-{name}").out
    return collected, filled, (desk.root / f"up-{name}").read_bytes()


def submitted(desk):
    top = desk.root / "submitted"
    return {p.relative_to(top).parts[0]: p.read_bytes() for p in top.rglob("*.ipynb")}


def test_canvas(desk):
    desk.configure("assignments['problem03'] = {'due': '2027-01-01'}")
    files = {
        "kimann_11_900_fig.png": b"\x89PNG",
        "kimann_11_901_problem03-1.ipynb": RIGHT,
        "kimann_11_902_fig-1.png": b"\x89PNG",
        "kimann_11_903_problem03.ipynb": blank(),
        "kimann_LATE_12_904_hw_1_2_final.zip": zipped({"a.ipynb": SEVEN}),
        "leecy_13_905_problem03.ipynb": RIGHT,
        "__MACOSX/._kimann_11_900_problem03.ipynb": b"junk",
    }
    collected, filled, upload = week(desk, CANVAS, files)
    assert upload.decode() == CANVAS.replace("ann,A,,", "ann,A,50,")
    assert "0072: flagged late by the LMS" in collected
    assert "0072 Kim, Ann: pending (held)" in filled
    assert "0073 Lee, Cy: excused" in filled
    assert "0074 Oh, Di: missing" in filled
    for option, total in (("--waive", 7), ("--clear", "pending"), ("--at=2027-01-03 08:00", 5)):
        desk.run("late", "problem03", "0072", option)
        assert desk.totals()["0072"] == total

    desk.run("feedback", "--zip", "feedback.zip")
    with zipfile.ZipFile(desk.root / "feedback.zip") as archive:  # Canvas gives each the name of the original
        page = nbformat.reads(archive.read("kimann_11_901_problem03-1.ipynb").decode(), 4)
        inner = zipfile.ZipFile(archive.open("kimann_LATE_12_904_hw_1_2_final.zip")).read("feedback.html")
    nbformat.validate(page)
    assert "10 / 10" in page.cells[0].outputs[0].data["text/html"]
    assert "def pair_mean(agree):</span>\n<span>" in page.cells[0].outputs[0].data["text/html"]
    assert b"5 / 10" in inner


def test_a_late_flag_is_not_held_where_no_penalty_could_apply(desk):
    week(desk, CANVAS, {"kimann_LATE_11_900_a.ipynb": RIGHT})
    assert (desk.totals()["0071"], desk.scores()["0071"]["late"]) == (10, True)


@pytest.mark.parametrize(
    "name", ["teamrocket_11_900_a.ipynb", "HW_Team Rocket_attempt_2027-03-02-10-00-00_a.ipynb"]
)
def test_a_group_from_a_list(desk, name):
    assert "group" in week(desk, CANVAS, {name: SEVEN, "ohdi_14_901_a.ipynb": RIGHT})[0]
    groups = "name,canvas_user_id,user_id,login_id,group_name\n"
    groups += "Ann Kim,11,0071,ann,Team Rocket\nCy Lee,13,0073,cy,Team Rocket\n"
    desk.run("roster", desk.write("groups.csv", groups))
    desk.run("collect", "problem03", "download.zip")
    assert "group" not in desk.run("grade").out
    assert desk.totals() == {"0071": 7, "0072": "missing", "0073": 7, "0074": 10}


def test_canvas_names_nobody_when_grading_is_anonymous(desk):
    desk.run(
        "roster", desk.write("sheet.csv", "LastName,FirstName,ID,Section\nOh,Di,7001,A\nStudent,Test,99,A\n")
    )
    files = {"anon_x7Kq2_7001_a.ipynb": RIGHT, "LATE_anon_12345_7001_a.ipynb": RIGHT}
    out = desk.run("collect", "problem03", desk.write("a.zip", zipped(files))).out
    assert out.count("anonymous grading") == 2
    assert desk.totals() == {"canvas-7001": "missing"}


@pytest.mark.parametrize(
    ("sheet", "encoding", "glue"),
    [(MOODLE, "utf-8", "/"), (MOODLE, "utf-8", "_"), (KOREAN_MOODLE, "cp949", "_/")],
)
def test_moodle(desk, sheet, encoding, glue):
    name = unicodedata.normalize("NFD", "김 똠")
    files = {
        f"{name}_701_assignsubmission_file{glue}문제.ipynb": RIGHT,
        f"{name}_702_assignsubmission_file{glue}work.zip": zipped({"work/a.ipynb": SEVEN}),
    }
    desk.submit("kim@example.edu", solved(name="problem10"), "problem10")
    upload = week(desk, sheet.encode(encoding), files)[2].decode(encoding)
    assert upload == sheet.replace(",,100", ",100,100", 1).replace(",,100", ",70,100", 1)
    desk.run("feedback", "problem03", "--zip", "feedback.zip")
    names = zipfile.ZipFile(desk.root / "feedback.zip").namelist()
    assert "김 똠_701_assignsubmission_file_feedback.html" in names


@pytest.mark.parametrize(
    ("separator", "encoding", "name"), [(",", "utf-8", "gc.csv"), ("\t", "utf-16", "gc.xls")]
)
def test_blackboard(desk, separator, encoding, name):
    desk.configure("timezone = 'Asia/Seoul'; assignments['problem03'] = {'due': '2027-03-02 09:00'}")
    files = {
        "HW_3_a_kim_attempt_2027-03-02-10-00-00_a.ipynb": RIGHT,
        "HW_3_a_kim_attempt_2027-03-02-10-00-00_timestamp.txt": b"2020-01-01 00:00:00 UTC",
        "HW_3_a_kim_attempt_2027-03-02-10-00-00.txt": b"Name: Ann Kim (a_kim)\n",
        "HW_3_a_kim_attempt_2027-03-01-10-00-00_a.ipynb": SEVEN,
        "HW_3_a_kim_attempt_2027-03-01-10-00-00.txt": b"Name: Ann Kim (a_kim)\n",
        "HW_3_kim_attempt_2027-03-02-08-59-00_a.ipynb": SEVEN,
    }
    sheet = BLACKBOARD.replace(",", separator)
    upload = week(desk, sheet.encode(encoding), files, name)[2].decode(encoding)
    assert upload == sheet.replace("Needs Grading", "18").replace('""', '"14"')
    assert desk.scores()["0071"]["submitted_at"] == "2027-03-02T01:00:00+00:00"


def test_another_assignments_worksheet_is_not_filled(desk):
    week(desk, MOODLE, {"김 똠_701_assignsubmission_file/a.ipynb": RIGHT})
    desk.write("next.csv", MOODLE.replace("Participant 7", "Participant 8"))
    assert "another assignment's" in desk.run("scores", "--fill", "next.csv", "-o", "up.csv", status=1).err


def test_a_plain_folder(desk):
    desk.run(
        "roster", desk.write("list.csv", "학번,이름\n0071,가\n20270002,나\n20270003,다\n20270004,라\n3,마\n")
    )
    for name in ("0071", "problem03_20270002_나 (3)", "20270003/hw", "20270004_20270003", "다", "20279999"):
        desk.write(f"in/{name}.ipynb", RIGHT)
    out = desk.run("collect", "problem03", "in").out
    assert set(submitted(desk)) == {"0071", "20270002", "20270003"}
    assert "Not assigned to a student (3)" in out
    assert "fits several students" in out


def test_a_number_that_is_nobodys_does_not_go_to_a_user_name(desk):
    desk.run("roster", desk.write("list.csv", "Student ID,Username\n20270001,kim\n20270002,lee\n"))
    files = {"20279999_kim.ipynb": SEVEN, "kim.ipynb": RIGHT, "20270002_20270315.ipynb": SEVEN}
    download = desk.write("a.zip", zipped({f"week_20270315/{name}": data for name, data in files.items()}))
    assert "also holds 20279999" in desk.run("collect", "problem03", download).out
    assert submitted(desk) == {"20270001": RIGHT, "20270002": SEVEN}


def test_libraries_and_excess_beside_a_notebook(desk):
    many = {f"{{}}/{number}.py": b"" for number in range(1200)}
    files = {
        f"{student}/{name.format(folder)}": data
        for student, folder in (("20270001", ".venv/lib"), ("20270002", "data"))
        for name, data in (many | {"a.ipynb": RIGHT}).items()
    }
    desk.run("collect", "problem03", desk.write("a.zip", zipped(files)))
    desk.submit("dropped", RIGHT)
    for name in many:
        desk.write("submitted/dropped/problem03/" + name.format(".venv"), "")
    assert "some files were left out" in desk.run("grade").out
    assert desk.totals() == {"20270001": 10, "20270002": "pending", "dropped": 10}


def test_a_zip_with_winrars_unicode_names(desk):
    name, content = "20270001_홍길동.ipynb", io.BytesIO()
    raw = name.encode("cp949")
    info = zipfile.ZipInfo("x" * len(raw))
    field = struct.pack("<BL", 1, zlib.crc32(raw)) + name.encode()
    info.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(info, RIGHT)
    desk.run("collect", "problem03", desk.write("a.zip", content.getvalue().replace(b"x" * len(raw), raw)))
    assert (desk.root / "submitted/20270001/problem03" / name).exists()


@pytest.mark.parametrize(("zone", "expected"), [("EDT", "2027-06-01T16:00:00+00:00"), ("CST", None)])
def test_the_exchanges_time_in_a_zone_of_its_own(desk, zone, expected):
    desk.configure("assignments['problem03'] = {'due': '2027-06-02'}")
    desk.write(
        f"exchange/spingrade/inbound/ann+problem03+2027-06-01 12:00:00.000000 {zone}+abcdefghijkl/a.ipynb",
        RIGHT,
    )
    desk.run("collect", "problem03")
    desk.run("grade")
    assert (desk.scores()["ann"]["submitted_at"], desk.totals()["ann"]) == (
        expected,
        10 if expected else "pending",
    )


def test_without_a_roster_student_numbers_are_enough(desk):
    desk.run(
        "collect", "problem03", desk.write("a.zip", zipped({"2027/20270001.ipynb": RIGHT, "x.ipynb": SEVEN}))
    )
    assert submitted(desk) == {"20270001": RIGHT}


def test_an_unknown_file_is_kept_and_can_be_assigned_for_good(desk):
    desk.run("roster", desk.write("sheet.csv", CANVAS))
    download = desk.write("a.zip", zipped({"ohdi_55_900_0071.ipynb": RIGHT, "$(odd) name.ipynb": SEVEN}))
    out = desk.run("collect", "problem03", download).out
    assert submitted(desk) == {}
    assert "unassigned/problem03" in desk.run("grade").out
    for command, student in zip(re.findall(r"spingrade (collect .*) ID", out), ("0074", "0073"), strict=True):
        assert "no student" in desk.run(*shlex.split(command), "nobody", status=1).err
        desk.run(*shlex.split(command), student)
    assert submitted(desk) == {"0073": SEVEN, "0074": RIGHT}
    assert not list(desk.root.glob("unassigned/*/*"))
    assert "0 new or changed, 2 unchanged" in desk.run("collect", "problem03", download).out


def test_an_old_download_does_not_undo_a_resubmission(desk):
    names = "kimann_11_900_a.ipynb", "kimann_11_950_a.ipynb"
    desk.run("roster", desk.write("sheet.csv", CANVAS))
    old, new = (
        desk.write(f"{n}.zip", zipped({names[n]: content})) for n, content in enumerate((SEVEN, RIGHT))
    )
    for download in (old, new, old):
        out = desk.run("collect", "problem03", download).out
    assert "older" in out
    assert submitted(desk) == {"0071": RIGHT}
    assert [path.read_bytes() for path in desk.root.glob("attempts/*/*/*/*.ipynb")] == [SEVEN]


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
def test_zip_names_without_the_utf8_flag(desk, encoding):
    name = "20270001_홍길동.ipynb".encode(encoding)
    content = zipped({"x" * len(name): RIGHT}).replace(b"x" * len(name), name)
    desk.run("collect", "problem03", desk.write("a.zip", content))
    assert (desk.root / "submitted/20270001/problem03/20270001_홍길동.ipynb").exists()


def test_an_archive_cannot_write_outside_its_place(desk, tmp_path):
    names = [
        "../../20270001.ipynb",
        f"{tmp_path}/20270002.ipynb",
        "..\\..\\20270003.ipynb",
        "20270004/../../../x",
    ]
    names += ["20270005/a", "20270005/a/b", "20270006/" + "가" * 200 + ".ipynb"]
    desk.run("collect", "problem03", desk.write("a.zip", zipped(dict.fromkeys(names, b"mark"))))
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes() == b"mark"]
    assert len(written) == len(names)
    assert all(path.is_relative_to(desk.root / "submitted") for path in written)


def test_oversized_and_damaged_members_are_reported_and_the_rest_collected(desk, monkeypatch):
    monkeypatch.setattr("autograder.course.submission.MAX_BYTES", 10**6)
    content = bytearray(
        zipped({"20270001.ipynb": RIGHT, "20270002.ipynb": bytes(10**7), "20270003.ipynb": RIGHT})
    )
    content[100:110] = bytes(10)
    out = desk.run("collect", "problem03", desk.write("a.zip", bytes(content))).out
    assert "20270001.ipynb cannot be unpacked" in out
    assert "past the limit" in out
    desk.run("grade")
    assert desk.totals() == {"20270001": "unreadable", "20270002": "unreadable", "20270003": 10}
    assert "Download it again" in desk.run("collect", "problem03", desk.write("b.zip", "no"), status=1).err


def test_a_bad_folder_in_the_exchange_does_not_stop_the_rest(desk, monkeypatch):
    monkeypatch.setattr("autograder.intake.download.MAX_FILES", 2)
    inbound = "exchange/spingrade/inbound/{}+problem03+2027-01-01 00:00:00.000000 UTC+abcdefghijkl/{}.ipynb"
    for student, count in {"ann": 3, "bo": 1, "<b>": 1}.items():
        for number in range(count):
            desk.write(inbound.format(student, number), RIGHT)
    out = desk.run("collect", "problem03").out
    assert "ann: the files could not be taken out" in out
    assert "Not assigned to a student (1)" in out
    assert set(submitted(desk)) == {"bo"}


def test_collecting_again_keeps_a_time_written_by_hand(desk):
    desk.configure("assignments['problem03'] = {'due': '2027-03-01'}")
    week(desk, MOODLE, {"김 똠_701_assignsubmission_file/a.ipynb": SEVEN})
    desk.write("submitted/kim@example.edu/problem03/timestamp.txt", "2027-03-02 12:00")
    assert "1 unchanged" in desk.run("collect", "problem03", "download.zip").out
    assert desk.totals()["kim@example.edu"] == 6
    out = desk.run("collect", "problem03", desk.write("mail.ipynb", RIGHT), "--student=kim@example.edu").out
    assert "no longer applies" in out
    desk.run("collect", "problem03", "download.zip")
    assert submitted(desk) == {"kim@example.edu": RIGHT}
    desk.run("feedback", "--zip=f.zip")
    assert zipfile.ZipFile(desk.root / "f.zip").namelist() == [
        "김 똠_701_assignsubmission_file_feedback.html"
    ]


def test_a_ta_can_choose_an_earlier_attempt_and_one_of_its_notebooks(desk):
    desk.configure("assignments['problem03'] = {'due': '2027-03-01'}")
    first = "HW_kim_attempt_2027-03-02-10-00-00_"
    files = {first + "problem03.ipynb": SEVEN, first + "final.ipynb": RIGHT}
    week(desk, BLACKBOARD, files | {"HW_kim_attempt_2027-03-09-10-00-00_notes.pdf": b"%PDF"})
    assert desk.totals()["0072"] == "unreadable"
    [earlier] = desk.root.glob("attempts/0072/problem03/20270302-100000-*")
    for path, total in ((earlier, 6), ("submitted/0072/problem03/final.ipynb", 9)):
        desk.run("collect", "problem03", path, "--student=0072")
        desk.run("collect", "problem03", "download.zip")
        desk.run("grade")
        assert desk.totals()["0072"] == total


def test_a_student_may_go_back_to_an_earlier_version(desk):
    desk.run("roster", desk.write("sheet.csv", CANVAS))
    for number, content in enumerate((RIGHT, SEVEN, RIGHT), 900):
        desk.run(
            "collect", "problem03", desk.write("a.zip", zipped({f"kimann_11_{number}_a.ipynb": content}))
        )
    assert submitted(desk) == {"0071": RIGHT}


def test_an_unclear_column_is_not_guessed(desk):
    desk.run("roster", desk.write("sheet.csv", CANVAS))
    desk.run("override", "problem03", "0071", 7, "--reason=paper")
    for old, new in (("Problem 30", "Problem 3 resit"), ("Problem 3 ", "Homework ")):
        desk.write("sheet.csv", CANVAS.replace(old, new))
        assert "--column HEADING" in desk.run("scores", "--fill", "sheet.csv", "-o", "up.csv", status=1).err
        assert not (desk.root / "up.csv").exists()
    desk.run("scores", "--fill", "sheet.csv", "-o", "up.csv", "--column", "homework")
    assert "ann,A,35,4.00" in (desk.root / "up.csv").read_text()

    desk.write("plain.csv", "학번;이름;과제\n71;가;\n")
    arguments = "scores", "--fill", "plain.csv", "-o", "up.csv", "--column", "과제"
    assert "--points" in desk.run(*arguments, status=1).err
    desk.run(*arguments, "--points", 5)
    assert (desk.root / "up.csv").read_text() == "학번;이름;과제\n71;가;3,5\n"


def test_filling_a_workbook(desk):
    book = Workbook()
    for row in csv.reader(io.StringIO(CANVAS)):
        book.active.append([cell or None for cell in row])
    book.save(desk.root / "sheet.xlsx")
    desk.run("roster", "sheet.xlsx")
    desk.run("override", "problem03", "0071", 7, "--reason=paper")
    desk.run("scores", "--fill", "sheet.xlsx", "-o", "up.xlsx")
    book.active["F4"] = 35
    assert list(load_workbook(desk.root / "up.xlsx").active.values) == list(book.active.values)
