import io

import pytest
from openpyxl import Workbook

LIST = '학번,이름,이메일\n00123,김똠,kim@example.edu\n20270002,"Park, Jr.",\n20270003,김똠,\n'
NAMES = {"00123": "김똠", "20270002": "Park, Jr.", "20270003": "김똠"}


def workbook():
    book, output = Workbook(), io.BytesIO()
    for row in (
        ["통계물리 출석부"],
        [],
        ["번호", "학번", "성명"],
        [1, 123, "김똠"],
        [2, 20270002.0, "Park, Jr."],
    ):
        book.active.append(row)
    book.active.append([3, "20270003", "김똠"])
    book.active["B4"].number_format = "00000"
    book.create_sheet("notes").append(["nothing"])
    book.save(output)
    return output.getvalue()


def names(desk):
    return {student: row["name"] for student, row in desk.scores().items()}


SAVED = {
    "UTF-8": LIST.encode(),
    "with a BOM and CRLF": LIST.replace("\n", "\r\n").encode("utf-8-sig"),
    "Korean Excel": LIST.encode("cp949"),
    "Unicode text": LIST.replace(",", "\t").replace("\t Jr", ", Jr").encode("utf-16"),
    "semicolons": ("sep=;\n" + LIST.replace(",", ";").replace("; Jr", ", Jr")).encode(),
    "a title, gaps and a total": (
        "출석부,,\n,,\n" + LIST.replace("\n2", "\n,,\n\n2") + "총 3명,,\n"
    ).encode(),
    "English headings": LIST.replace("학번,이름,이메일", " STUDENT ID ,Full Name,E-mail").encode(),
    "both languages": LIST.replace("학번,이름", "학번 (Student No.),이름 (Name)").encode(),
    "numbers kept as text": LIST.replace("00123", '="00123"').replace("20270003", "'20270003").encode(),
    "formatted but empty cells": (LIST.replace("\n", "," * 3000 + "\n") + ",\n" * 210_000).encode(),
    "a space after each comma": LIST.replace(",", ", ").replace(",  Jr", ", Jr").encode(),
    "a total with its figure": (LIST + "Total,3,\n").encode(),
    "a line break in a name": LIST.replace("Park, Jr", "Park,\nJr").encode(),
    "xlsx": workbook(),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_class(desk, form):
    desk.run("roster", desk.write("list.csv", SAVED[form]))
    assert names(desk) == NAMES


@pytest.mark.parametrize(
    ("name", "encoding"),
    [(name, "cp1252") for name in ("José Müller", "Åsa", "Inês", "Zoë", "Søren Ærø", "O’Brien")]
    + [("Ömer Güçlü", "utf-8"), ("김똠", "utf-8")]
    + [(name, code) for name in ("홍길동", "이수", "남궁민수", "최한") for code in ("cp949", "utf-8")],
)
def test_one_name_is_enough_to_tell_the_encoding(desk, name, encoding):
    desk.run("roster", desk.write("list.csv", f"Student ID,Name\r\n20270001,{name}\r\n".encode(encoding)))
    assert names(desk) == {"20270001": name}


def test_a_key_that_was_given_wrongly_is_mended_by_the_right_list(desk):
    for first, second in (("a", "b"), ("b", "a")):
        desk.run("roster", desk.write("list.csv", f"Student ID,Email\n1,{first}@x.org\n2,{second}@x.org\n"))
    desk.run("override", "problem03", "a@x.org", 5, "--reason=paper")
    assert desk.totals() == {"1": "missing", "2": 5}


def test_importing_again_updates_and_removes_nobody(desk):
    desk.run("roster", desk.write("list.csv", LIST))
    desk.run("override", "problem03", "20270002", 5, "--reason=paper")
    out = desk.run(
        "roster", desk.write("list.csv", "학번,성,이름\n123,김,새봄\n77,이,수\n")
    ).out  # zeros lost
    assert "1 students added, 1 already known" in out
    assert names(desk) == NAMES | {"00123": "김새봄", "77": "이수"}
    assert desk.totals()["20270002"] == 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Name\nAnn\n", "no header row"),
        ("", "no header row"),
        ("학번,이름\n", "no students"),
        ("학번,이름\n1,가\n2.02701E+09,나\n", "row 3: Excel has shortened"),
        ("학번,이름\n1,가\n1,나\n", "different names"),
        ("학번,이름\n1,가\n../x,나\n", "folder name"),
        ("학번,이름\n<b>,나\n", "folder name"),
        ('학번,이름\n1,"가\n2,나\n', "quotation mark"),
        ('학번,이름,비고\n1,가,"late\n2,나,\n', "line 2"),
        ("학번,이름,학번,이름\n1,가,2,나\n", "two columns"),
        (b"\xd0\xcf\x11\xe0 old", "Save it as"),
        (b"PK\x03\x04 broken", "cannot be read as an xlsx"),
    ],
)
def test_a_bad_list_changes_nothing(desk, content, cause):
    assert cause in desk.run("roster", desk.write("list.csv", content), status=1).err
    assert names(desk) == {}
