import csv
import html
import re

import pytest
from notebooks import WRONG, assignment, pair_mean, solved
from openpyxl import load_workbook

from autograder.messages import TEXTS

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def graded(desk):
    desk.configure("assignments['problem03'] = {'due': '2027-03-01 12:00'}")
    names = {
        "007": "=1+1",
        "008": "Park, Jr.",
        "009": "김똠",
        "010": SCRIPT,
        "011": "\x1b[2Jx",
        "012": "Absent",
    }
    desk.run(
        "roster", desk.write("list.csv", "학번,이름\n" + "".join(f'{s},"{n}"\n' for s, n in names.items()))
    )
    desk.submit("007", solved(WRONG, "p_both_heads = 0.25"), time="2027-03-02 11:00")
    desk.submit("008", solved(WRONG, "pair_mean_tied = 0"))
    desk.submit("009", solved("pair_mean_tied = 0.0"))
    desk.submit("010", solved(pair_mean(f"x = 1\nraise ValueError('{SCRIPT}')")))
    desk.submit("011", b"not a notebook")
    desk.run("grade")
    return desk


def text_of(path):
    return " ".join(
        html.unescape(re.sub(r"<style>.*</style>|<[^>]+>", " ", path.read_text(), flags=re.S)).split()
    )


def test_spreadsheets_keep_text_as_text_and_give_no_false_zero(graded):
    graded.run("scores", "problem03", "-o", "s.csv")
    content = (graded.root / "s.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(content.decode("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows[:3]] == ["'=1+1", "Park, Jr.", "김똠"]
    assert [row["score"] for row in rows] == ["4", "6", "9", "7", "", ""]
    assert [row["problem03:test_p_both_heads"] for row in rows] == ["0", "2", "2", "2", "", ""]

    graded.run("scores", "problem03", "-o", "s.xlsx")
    sheet = load_workbook(graded.root / "s.xlsx")["scores"]
    assert (sheet["A2"].value, sheet["B2"].value, sheet["B2"].data_type) == ("007", "=1+1", "s")
    assert [cell.value for cell in sheet["E"][1:]] == [4, 6, 9, 7, None, None]

    table = graded.run("scores", "problem03", "--checks").out
    assert "4/10 (5 - 1 late)" in table
    assert "\x1b" not in table


def test_feedback(graded):
    graded.run("override", "problem03", "008", 1, "--check=test_pair_mean_tied", f"--reason=see {SCRIPT}")
    graded.run("feedback")
    pages = {path.parts[-3]: path for path in graded.root.glob("feedback/*/problem03/*.html")}
    assert sorted(pages) == ["007", "008", "009", "010", "011"]
    late = text_of(pages["007"])
    for part in ("4 / 10", "was 5 before the late penalty of 1", "leaves out the band", "return agree"):
        assert part in late
    for secret in ("0.4 ", "0.15", "2 * agree", "(-1) * (1 - agree)", "assert_close", "source_core"):
        assert secret not in late.partition("What you wrote")[0]
    assert "Hidden check" not in late
    assert f"see {SCRIPT}" in text_of(pages["008"])
    assert "<mark>    raise ValueError(" in pages["010"].read_text()
    assert "not a zero" in text_of(pages["011"])
    assert "problem03.ipynb" in text_of(pages["011"])
    assert not any(re.search(r"<script|<link|src=|https?:", path.read_text()) for path in pages.values())

    graded.submit("007", solved())
    graded.configure("language = 'ko'")
    graded.run("feedback")
    assert "아직 점수가 없습니다" in text_of(pages["007"])
    assert "곱은 0이 아니라 -1입니다" in text_of(pages["008"])
    assert "[ko]" not in "".join(path.read_text() for path in pages.values())


def test_report(graded):
    graded.run("report")
    page = text_of(graded.root / "report.html")
    mistakes = page[page.index("Recognised mistakes") : page.index("Unrecognised")]
    assert re.findall(r"(\d of 4) (\w+)", mistakes) == [("2 of 4", "pair_mean"), ("1 of 4", "p_both_heads")]
    assert "2 of 4 The pair mean with the band Who 008 Park, Jr. 009 김똠" in page
    assert "Mean 6.5, median 6.5, out of 10" in page
    assert "012 Absent missing" in page
    source = (graded.root / "report.html").read_text()
    assert "<script" not in source
    links = set(re.findall(r'href="([^#"]+)"', source))
    assert len(links) == 5
    assert all((graded.root / link).exists() for link in links)


@pytest.fixture
def troubled(desk):
    desk.configure("assignments['problem03'] = {'due': '2027-03-01 12:00'}")
    kinds = {
        "prints": solved(pair_mean("print(2 * agree - 1)")),
        "typo": solved("del p_both_heads", "t = joint_tabel(0.8)", "p_both_heads = t[0][0]"),
        "crash": solved("import os", pair_mean("os._exit(0)")),
        "mistake": solved(WRONG),
        "ragged": solved(pair_mean("return [1, [2]]")),
        "held": solved("del pair_mean", "from seabird import pair_mean"),
        "right": solved(),
    }
    for kind, content in kinds.items():
        for number in (1, 2):
            desk.submit(f"{kind}{number}", content)
    desk.submit("damaged1", b"{")
    desk.run("grade")
    return desk


def test_the_report_groups_errors_and_lists_only_those_who_need_attention(troubled):
    troubled.run("report", "problem03")
    groups, _, attention = text_of(troubled.root / "report.html").partition("Who needs attention")
    assert re.search(r"2 of 14 Returns None: probably prints.* Who prints1 .* prints2", groups)
    assert "2 of 14 NameError: name 'joint_tabel' is not defined" in groups
    assert "2 students import seabird" in groups
    assert set(re.findall(r"\b([a-z]+)[12]\b", attention)) == {"typo", "crash", "held", "damaged"}


def test_a_korean_report_has_no_english_of_ours(troubled):
    troubled.configure("language = 'ko'")
    troubled.run("report", "problem03")
    pythons_own = r"\w+Error: (name '\w+' is not defined|No module named '\w+')"
    page = re.sub(pythons_own, "", text_of(troubled.root / "report.html"))
    names = {"spingrade", "accept", "grade", "ipynb", "seabird", "None", "return"}
    assert set(re.findall(r"(?a)\b[A-Za-z]{3,}\b", page)) <= names


@pytest.mark.parametrize("kind", TEXTS)
def test_a_message_has_the_same_details_in_both_languages(kind):
    english, korean = (set(re.findall(r"{(\w+)", half)) for half in TEXTS[kind].split("[ko]"))
    # Korean needs no verb endings, and quotes no English text of a library's or a check's.
    untranslated = {"fault", "what"} if kind in ("fault", "bad_time", "held_library") else set()
    assert english - {"s", "ies"} - untranslated == korean


def test_no_hint_gives_a_typed_answer_away():
    answers = ["0.4", "0.6", "0.7616", "0.4404", "2000", "0.191", "0.018", "0.64", "0.21", "0.18"]
    hints = [e.hint for n in ("03", "04", "10", "11") for e in assignment(f"problem{n}").examples]
    assert not [hint for hint in hints if any(answer in hint for answer in answers)]
