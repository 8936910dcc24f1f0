"""The staff's pages: a TA's week in Chromium, and what two TAs do to each other's work."""

import csv
import html
import io
import re
import time
import zipfile
from contextlib import closing

import pytest
from browsers import needs_chromium
from moodle_sheets import LATE, LATE_STATUS, row, worksheet
from notebooks import WRONG, zipped
from playwright.sync_api import expect
from sites import Site, Student, released_course
from written import add_questions, answered, picture

pytestmark = [needs_chromium, pytest.mark.slow]

WHY, PLOT = "cell-3f9a1c0b", "cell-77aa01"
FIRST = ["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hye", "Ivo", "Jun"]
NAMES = [
    f"{first}{ending} {last}"
    for ending, last in (("", "Kim"), ("a", "Lee"), ("ni", "Park"))
    for first in FIRST
]


def course_with_questions(template, folder):
    add_questions(desk := released_course(template, folder))
    desk.configure("timezone = 'Asia/Seoul'; assignments['problem03'] = {'due': '2037-03-15 23:59'}")
    return desk


class TA(Student):
    def __init__(self, site, name):
        [made] = csv.DictReader(io.StringIO(site.desk.run("links", "--staff", name).out))
        super().__init__(site, name, made["link"], made["token"])

    def send(self, path, status=200, **fields):
        token = re.search(r'name="csrf" content="(.+?)"', self.page("/staff/").text)[1]
        headers = {"X-CSRFToken": token, "X-Script": "1"}
        response = self.browser.post(f"{self.site.address}/staff/problem03/{path}", fields, headers=headers)
        assert response.status_code == status, response.text
        return response.json()

    def about(self, student):
        text = self.page(f"/staff/problem03/student?student={student}").text
        return html.unescape(text), re.search(r'name="seen" value="(\d+)"', text)[1]

    def open_answer(self, student):
        """Gives a function that changes its marks, as that page would."""
        address = f"/staff/problem03/marking/next?question={WHY}"
        while f"student={student}" not in (text := self.page(address).text):
            address = html.unescape(re.search(r'data-key="ArrowRight".*?href="(.+?)"', text)[1])
        key, version = re.search(r'data-answer="(\w+)" data-version="(\d+)"', text).groups()
        seen = {"version": version, "digest": re.search(r'name="digest" value="(\w+)"', text)[1]}
        return lambda change, **fields: self.send(
            f"marking/{change}?question={WHY}&answer={key}", **seen, **fields
        )


@pytest.fixture(scope="module")
def site(template, tmp_path_factory):
    with closing(Site(course_with_questions(template, tmp_path_factory.mktemp("staff")))) as site:
        yield site
        assert "Traceback" not in site.log.read_text()


def settled(page):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")


def test_from_the_lms_zip_to_its_sheet_without_a_terminal(template, tmp_path, page):
    desk = course_with_questions(template, tmp_path)
    desk.configure("assignments['problem03']['due'] = '2027-03-15 23:59'")
    rows = [row(n, name) for n, name in enumerate(NAMES)]
    rows[1] = row(1, NAMES[1], LATE_STATUS, LATE)
    rows[2] = row(2, NAMES[2], "Draft (not submitted)")
    work = {n: answered(*[WRONG] * (n % 3 == 0), photo=picture()) for n in range(29)}
    work |= {4: b"%PDF-1.7", 5: answered(why="YOUR ANSWER HERE")}
    files = {f"{NAMES[n]}_{n}_assignsubmission_file/a.ipynb": content for n, content in work.items()}
    rows[29] = row(29, NAMES[29], "No submission")
    sheet, download = worksheet(desk, *rows), desk.write("all.zip", zipped(files))

    def shot(name):
        settled(page)
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)

    with closing(Site(desk)) as site:
        page.goto(TA(site, "Mina").link)
        page.get_by_text("problem03").click()
        page.get_by_label("Its sheet").set_input_files(sheet)
        page.get_by_label("Its zip").set_input_files(download)
        page.get_by_role("button", name="Take in and grade").click()
        expect(page.get_by_text("Graded 29 new or changed")).to_be_visible()
        shot("assignment")
        page.get_by_label("Why the score may stand").fill("Told us by e-mail")
        page.get_by_role("button", name="Accept 1").click()
        expect(page.get_by_text("Accepted the work of 1")).to_be_visible()

        page.get_by_role("link", name="Mark", exact=True).first.click()
        expect(page.locator("h2", has_text="Why the mean is not enough")).to_be_visible()
        assert page.locator(".cell:not(.given) math").count() == 2
        assert page.locator(".cell img").evaluate("picture => picture.naturalWidth") == 300
        page.get_by_label("Deduct").fill("1")
        page.get_by_label("For (the student").fill("The sign of $m_1 m_2$ is wrong")
        page.get_by_role("button", name="Add").click()
        settled(page)
        page.get_by_label("Comment for this student").fill("See **equation 3**.")
        page.locator("button.item").last.click(delay=400)  # the comment is saved while the button is down
        expect(page.locator("#score-now")).to_have_text("3 / 4")
        page.get_by_text("Add an item").click()
        shot("marking")
        page.keyboard.press("h")
        for _ in range(26):
            page.keyboard.press("n")
            page.keyboard.press("1")
        expect(page.locator("#marked")).to_have_text("28 of 28 marked")
        assert not re.search("Kim|Lee|Park|x.org", page.content())
        page.locator(".criterion summary").click()
        page.locator(".criterion").get_by_label("Deduct").fill("0,5")
        page.get_by_role("button", name="Change it for all 27").click()
        expect(page.locator("#score-now")).to_have_text("3.5 / 4")

        page.get_by_text("All marked").click()
        page.get_by_role("link", name="Mark", exact=True).click()
        expect(page.locator(".output pre")).to_have_text("42")  # it was saved without output
        expect(page.locator(".output img")).to_be_visible()
        shot("plot")
        for _ in range(28):
            page.keyboard.press("0")
            page.keyboard.press("n")
        page.get_by_text("All marked").click()
        with page.expect_download() as filled:
            page.get_by_role("button", name="Download the filled sheet").click()
        expect(page.locator("#lines")).to_contain_text("ed@x.org")
        shot("finished")
        with page.expect_download() as feedback:
            page.get_by_role("button", name="Download feedback").click()
        for tab in ("Report", "Students"):
            page.get_by_role("link", name=tab, exact=True).click()
            shot(tab)
        page.get_by_text("Di Kim").click()
        shot("student")
        page.get_by_role("link", name="Assignments").click()
        shot("home")
        assert "Traceback" not in site.log.read_text()

    expected = [14.5 - 3 * (n % 3 == 0) for n in range(30)]
    expected[1], expected[4], expected[5], expected[29] = 14.5 - 3, None, 11, None
    with open(filled.value.path(), encoding="utf-8-sig") as file:
        grades = [float(each["Grade"]) if each["Grade"] else None for each in csv.DictReader(file)]
    assert grades == [score and pytest.approx(100 * score / 15, abs=0.006) for score in expected]
    with zipfile.ZipFile(feedback.value.path()) as archive:
        pages = [archive.read(name).decode() for name in archive.namelist()]
    assert [sum(text in each for each in pages) for text in ("The sign of", "<strong>equation 3")] == [27, 1]
    assert re.search(r"Mina +accepted.*Told us by e-mail", desk.run("history", "cy@x.org").out)


def handed_in(site, name, *extra):
    student = site.student(name)
    assert student.score(answered(*extra)) == "pending"
    return student


def test_two_tas_overwrite_nothing(site):
    ann, one, two = handed_in(site, "ann"), TA(site, "One"), TA(site, "Two")
    first, second = one.open_answer("ann"), two.open_answer("ann")
    first("score", score="3")
    assert "One has marked this" in second("score", score="1", status=409)["error"]
    assert "One has marked this" in second("comment", text="Hm", status=409)["error"]

    seen, late = two.about("ann")[1], two.open_answer("ann")
    ann.verdict(ann.upload(answered(WRONG)))
    assert "handed in again" in late("score", score="4", status=409)["error"]
    stale = two.send("student/override?student=ann", 409, seen=seen, score="2", reason="Copied")
    assert "has changed since" in stale["error"]
    assert [check["score"] for check in site.desk.scores()["ann"]["checks"]][-2:] == [3, None]


def test_a_groups_work_is_marked_once_and_a_members_own_score_is_kept(template, tmp_path):
    desk = course_with_questions(template, tmp_path)
    desk.run("roster", desk.write("../class.csv", "Student ID\nann\nbo\ncy\ndi\n"))
    team = [f"--student={each}" for each in ("ann", "bo", "cy")]
    desk.run("collect", "problem03", desk.write("../ours.ipynb", answered()), *team)
    desk.submit("di", answered())  # the same file, but not the group's
    desk.run("grade")

    def marks():
        return [row["checks"][-2]["score"] for row in desk.scores().values()]

    with closing(Site(desk)) as site:
        ta = TA(site, "One")
        ta.open_answer("bo")("score", score="3")
        ta.open_answer("ann")("comment", text="Well argued")
        assert marks() == [3, 3, 3, None]
        assert "1 of 2" in ta.page("/staff/problem03").text
        assert ["Well argued" in str(row) for row in desk.scores().values()] == [True, True, True, False]
        desk.run("override", "problem03", "bo", "1", "--check", WHY, "--reason", "Took no part")
        ta.open_answer("cy")("score", score="4")
        assert marks() == [4, 1, 4, None]
        ta.open_answer("bo")("score", score="2")
        assert marks() == [4, 2, 4, None]


def test_next_unmarked_gives_each_ta_another_answer(site):
    handed_in(site, "bo"), handed_in(site, "cy")
    opened = [
        TA(site, name).page(f"/staff/problem03/marking/next?question={PLOT}").url for name in ("P", "Q")
    ]
    assert opened[0] != opened[1]


def test_decisions_have_who_and_why(site):
    handed_in(site, "di")
    ta = TA(site, "Jo <b>")
    for decision, fields in (("extend", {"until": "2037-03-20T12:00"}), ("override", {"score": "9,5"})):
        path, seen = f"student/{decision}?student=di", ta.about("di")[1]
        assert "Say why" in ta.send(path, 409, seen=seen, **fields)["error"]
        ta.send(path, seen=seen, reason=f"To {decision}", **fields)
    assert site.desk.totals()["di"] == 9.5
    assert "due Fri 20 Mar 2037, 12:00 KST" in ta.about("di")[0]
    assert len(re.findall(r"Jo <b> .*To (extend|override)", site.desk.run("history", "di").out)) == 2
    assert "Jo <b>" not in ta.page("/staff/problem03/student?student=di").text


def test_a_regrade_is_asked_for_and_answered(site):
    ed, ta = handed_in(site, "ed", WRONG), TA(site, "One")
    own = ed.page("/assignments/problem03").text
    form = dict(re.findall(r'name="(csrf_token|place)" value="(.+?)"', own)[::-1]) | {"text": "Mine is $x^2$"}
    assert (
        "Waiting for an answer" in ed.browser.post(f"{site.address}/assignments/problem03/regrade", form).text
    )
    assert "1 asking for a regrade" in ta.page("/staff/").text
    text, seen = ta.about("ed")
    path = re.search(r"student/requests/\d+\?student=ed", text)[0]
    ta.send(path, seen=seen, text="You are partly right", score="0.5")
    assert "One has answered" in TA(site, "Two").send(path, 409, text="No")["error"]
    assert site.desk.scores()["ed"]["checks"][int(form["place"])]["score"] == 0.5
    assert "You are partly right" in ed.page("/assignments/problem03").text


def test_unowned_work_is_assigned_and_files_put_by_hand_are_seen(site):
    site.student("flo")
    ta = TA(site, "One")
    site.desk.run(
        "collect", "problem03", site.desk.write("../odd.zip", zipped({"who.ipynb": answered(why="Mine")}))
    )
    path = re.search(r"unassigned/\w+", ta.page("/staff/problem03").text)[0]
    handed_in(site, "slip", WRONG)
    for typed, refusal in (("nobody", "There is no student"), ("slip", "has handed in already")):
        assert refusal in ta.send(path, 409, students=typed)["error"]

    def give(path, **fields):
        ta.send(path, **fields)
        while ta.page("/staff/problem03/progress").json()["step"]:
            time.sleep(0.05)

    give(path, students="slip", replace="on")
    give(re.search(r'student/move[^"]+', ta.about("slip")[0])[0], students="flo")
    scores = site.desk.scores()
    assert [sum(check["score"] or 0 for check in scores[who]["checks"]) for who in ("flo", "slip")] == [10, 7]
    assert "to grade" not in ta.page("/staff/").text
    site.desk.submit("flo", answered(WRONG))
    assert "1 to grade" in ta.page("/staff/").text


def test_only_staff_come_in_and_only_until_revoked(site):
    gus, ta = handed_in(site, "gus"), TA(site, "Leaver")
    paths = ["/staff/", "/staff/problem03/student?student=gus", "/staff/problem03/scores.xlsx"]
    assert [ta.page(path).status_code for path in paths] == [200] * 3
    assert ta.browser.post(f"{site.address}/staff/problem03/publish", {"value": "yes"}).status_code == 400
    site.desk.run("links", "--staff", "--revoke", "Leaver")
    assert [who.page(path).status_code for who in (gus, ta) for path in paths] == [401] * 6
    assert ta.browser.get(ta.link).status_code == ta.post(answered()).status_code == 401
