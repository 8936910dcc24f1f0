"""`spingrade serve`, as students use it through the API and plain forms."""

import contextlib
import re
import sqlite3
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
from notebooks import BIN, ROOT, WRONG, blank, pair_mean, solved, zipped
from sites import Site, released_course

from autograder.course.folder import Course
from autograder.course.results import GAVE_WAY, Job
from autograder.intake import uploads
from autograder.workers.lanes import Lanes

CHECKS = "solutions/problem03/hidden/test_checks.py"
RIGHT, SEVEN = solved(), solved(WRONG)


@pytest.fixture(scope="module")
def running(template, tmp_path_factory):
    with contextlib.closing(Site(released_course(template, tmp_path_factory.mktemp("site")))) as site:
        yield site


@pytest.fixture
def site(running):
    """Whatever a test edits is put back."""
    before = {name: (running.desk.root / name).read_bytes() for name in ("course_config.py", CHECKS)}
    yield running
    for name, content in before.items():
        running.desk.write(name, content)
    running.desk.run("publish", "problem03", "--undo")
    assert "Traceback" not in running.log.read_text()


def hours_from_now(hours):
    return f"{datetime.now(UTC) + timedelta(hours=hours):%Y-%m-%d %H:%M}"


def test_the_verdict_is_the_real_grade(site):
    ann = site.student("ann")
    first, second = ann.upload(RIGHT), ann.upload(SEVEN)
    earlier, verdict = ann.verdict(first), ann.verdict(second)
    assert (earlier["score"], earlier["counts"], verdict["score"], verdict["counts"]) == (10, False, 7, True)
    assert "Hint:" in verdict["checks"][2]["message"]
    real = site.desk.scores()["ann"]
    assert {key: verdict[key] for key in real} == real
    assert "ran 0 new" in site.desk.run("grade", "problem03").out
    assert f"uploaded as {first}" in site.desk.run("history", "ann").out
    assert ann.page(f"/assignments/problem03/attempts/{first}/files").content == RIGHT
    site.desk.run("withdraw", "problem03", "ann")
    assert (ann.verdict(first)["counts"], ann.verdict(first)["score"]) == (True, 10)


@pytest.mark.parametrize(
    ("name", "content", "status", "cause"),
    [
        ("a.ipynb", RIGHT[:900], 422, "a.ipynb is truncated"),
        ("a.pdf", b"%PDF-1.7", 422, "a.pdf is not a Jupyter notebook"),
        ("a.ipynb", b"", 422, "a.ipynb is empty"),
        ("four.ipynb", solved(name="problem04"), 422, "four.ipynb defines none"),
        ("a.zip", zipped({"a.ipynb": bytes(33_000_000)}), 422, "larger than 32 MB"),
        ("a.ipynb", b"[" + b"[]," * 2_100_000, 422, "larger than"),
        ("a.ipynb", bytes(34_000_000), 413, "at most 32 MB"),
    ],
    ids=range(7),
)
def test_a_wrong_file_is_named_and_replaces_nothing(site, name, content, status, cause):
    bo = site.student("bo")
    site.desk.submit("bo", RIGHT)
    response = bo.post(content, name=name)
    assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text
    assert (site.desk.root / "submitted/bo/problem03/problem03.ipynb").read_bytes() == RIGHT
    assert not list(uploads.waiting(site.desk.root))


def test_a_students_own_timestamp_and_paths_count_for_nothing(site):
    site.desk.configure(f"assignments['problem03'] = {{'due': '{hours_from_now(-2)}'}}")
    cy = site.student("cy")
    files = {"../../../a.ipynb": RIGHT, "../timestamp.txt": "2020-01-01", "../collected.json": "{}"}
    assert cy.verdict(cy.upload(zipped(files), name="../.zip"))["score"] == 9
    assert not list(site.desk.root.glob("submitted/*.ipynb"))


def test_past_the_allowance_an_upload_counts_without_a_verdict(site):
    site.desk.configure("verdicts_per_day = 1")
    di = site.student("di")
    assert di.score(SEVEN) == 7
    hidden = di.verdict(key := di.upload(RIGHT))
    assert (hidden["status"], hidden["raw_score"], hidden["checks"], hidden["counts"]) == (
        "withheld",
        None,
        [],
        True,
    )
    assert "10 / 10" not in di.page("/assignments/problem03").text + di.page("/").text
    site.desk.run("grade", "problem03")
    assert site.desk.totals()["di"] == 10
    site.desk.run("publish", "problem03")
    assert di.verdict(key)["score"] == 10


def test_only_the_last_of_yesterdays_extra_uploads_gets_a_verdict(site):
    site.desk.configure("verdicts_per_day = 1")
    eli, yesterday = site.student("eli"), datetime.now(UTC).replace(hour=12) - timedelta(days=1)
    sent = [{"a.ipynb": solved(f"n = {n}")} for n in range(3)]
    keys = [
        uploads.store(site.desk.root, "eli", "problem03", yesterday + timedelta(seconds=n), files).id
        for n, files in enumerate(sent)
    ]
    site.desk.run("scores")  # any command files them
    assert [eli.verdict(key)["status"] for key in keys] == ["graded", "withheld", "graded"]


def test_withheld_verdicts_and_marks_by_hand_wait_for_publishing(site):
    site.desk.configure("assignments['problem03'] = {'withhold': True}")
    fay = site.student("fay")
    assert fay.verdict(key := fay.upload(SEVEN))["status"] == "withheld"
    site.desk.configure("assignments['problem03'] = {}")
    assert fay.verdict(key)["score"] == 7
    site.desk.run("override", "problem03", "fay", 8.5, "--reason=generous")
    assert fay.verdict(key)["score"] == 7
    assert "generous" not in fay.get(key).text + fay.page("/assignments/problem03").text
    site.desk.run("publish", "problem03")
    assert (fay.verdict(key)["score"], "generous" in fay.page("/assignments/problem03").text) == (8.5, True)


def test_lateness_is_told_first_and_closing_respects_an_extension(site):
    gus, hal = site.student("gus"), site.student("hal")
    assert gus.score(SEVEN) == 7
    site.desk.configure(f"assignments['problem03'] = {{'due': '{hours_from_now(-30)}'}}")
    page = gus.page("/assignments/problem03").text
    assert "costs 20%" in page
    form = {"csrf_token": re.search(r'name="csrf_token" value="(.*?)"', page)[1]}
    address = f"{site.address}/assignments/problem03"
    assert gus.browser.post(address, form, files={"file": ("a.ipynb", RIGHT)}).status_code == 409
    assert gus.post(RIGHT, late="no").status_code == 409
    assert (
        "Attempt 2"
        in gus.browser.post(f"{address}?accepted=0.2", form, files={"file": ("a.ipynb", RIGHT)}).text
    )
    schedule = {
        "due": hours_from_now(-30),
        "closes": hours_from_now(-1),
        "extensions": {"hal": hours_from_now(1)},
    }
    site.desk.configure(f"assignments['problem03'] = {schedule}")
    assert (gus.post(RIGHT).status_code, hal.score(RIGHT)) == (403, 10)


def test_edits_take_effect_and_broken_ones_lose_nothing(site):
    ida, original = site.student("ida"), (site.desk.root / CHECKS).read_text()
    assert "No deadline" in ida.page("/").text
    site.desk.configure("late = = 1")
    site.desk.append(CHECKS, "def test_secret_name(")
    verdict = ida.verdict(key := ida.upload(RIGHT))
    assert (verdict["status"], verdict["score"]) == ("grader_error", None)
    assert "test_" not in verdict["notes"] + ida.page("/assignments/problem03").text
    assert "course_config.py, line" in site.log.read_text()
    site.desk.write(
        CHECKS, f"{original}\n@pytest.mark.points(1)\ndef test_more(student):\n    assert student.np"
    )
    assert ida.verdict(key)["score"] == 11


def test_a_locked_gradebook_or_a_disk_that_refuses_loses_no_receipt(site):
    jo = site.student("jo")
    assert jo.score(SEVEN) == 7
    with contextlib.closing(sqlite3.connect(site.desk.root / "gradebook.db", timeout=60)) as db:
        db.execute("BEGIN EXCLUSIVE")
        key = jo.upload(RIGHT)
    assert jo.verdict(key)["score"] == 10
    (folder := site.desk.root / "uploads").rename(aside := folder.with_name("aside"))
    folder.touch()
    refused = jo.post(SEVEN)
    folder.unlink()
    aside.rename(folder)
    assert (refused.status_code, site.desk.totals()["jo"]) == (507, 10)


def test_nobody_gets_in(site):
    kim, lee = site.student("kim"), site.student("lee")
    key = kim.upload(RIGHT)
    assert lee.get(key).status_code == 404
    kim.verdict(key)
    assert (lee.get(key).status_code, lee.post(RIGHT, "problem10").status_code) == (404, 404)
    for path in (
        *(f"/assignments/problem03{tail}" for tail in (f"?attempt={key}", f"/attempts/{key}/files")),
        *("/assignments/problem10", "/assignments/problem10/handout", "/assignments/%2e%2e/handout"),
        *("/static/%2e%2e/app.py", "/course_config.py", "/assignments/..%2f..%2fsolutions/handout"),
    ):
        assert lee.page(path).status_code == 404, path
    home = lee.page("/")
    assert "problem04" in home.text and "problem10" not in home.text
    assert "default-src 'none'" in home.headers["Content-Security-Policy"]
    assert (home.headers["Referrer-Policy"], home.headers["Cache-Control"]) == ("no-referrer", "no-store")
    address = f"{site.address}/assignments/problem03"
    assert lee.browser.post(address, files={"file": ("a.ipynb", RIGHT)}).status_code == 400  # no CSRF token
    assert lee.browser.post(f"{site.address}/api/assignments/problem03/attempts").status_code == 401
    assert lee.token not in home.text + str(lee.browser.cookies) + site.log.read_text()

    assert lee.token in site.desk.run("links").out
    assert lee.token not in site.desk.run("links", "lee", "--revoke").out
    assert [lee.get(key).status_code, lee.page("/").status_code, lee.browser.get(lee.link).status_code] == [
        401
    ] * 3
    assert kim.get(key).status_code == 200


def test_a_students_text_stays_text_and_floods_are_refused(site):
    max_ = site.student("max")
    max_.verdict(max_.upload(solved("x = '<script>'"), name="<img src=x>.ipynb"))
    assert not re.search("<script>|<img", max_.page("/assignments/problem03").text)
    answers = [max_.post(b"") for _ in range(30)]
    assert [answer.status_code for answer in answers[-2:]] == [422, 429]
    assert int(answers[-1].headers["Retry-After"]) <= 60


def test_a_second_site_is_refused(site):
    assert (
        "serving this course already"
        in subprocess.run(
            [BIN / "spingrade", "serve", "--port=0"],
            cwd=site.desk.root,
            capture_output=True,
            text=True,
            timeout=60,
        ).stderr
    )


def test_endless_loops_give_way_and_a_kill_loses_nothing(template, tmp_path):
    desk = released_course(template, tmp_path)
    desk.configure("limits['call_seconds'] = 600")
    with contextlib.closing(Site(desk)) as site:
        *looping, ann, bo = (site.student(name) for name in ("l1", "l2", "l3", "ann", "bo"))
        stuck = [student.upload(solved(pair_mean("while True: pass"))) for student in looping]
        assert ann.score(SEVEN) == 7
        assert [s.get(key).json()["status"] for s, key in zip(looping, stuck, strict=True)] == ["queued"] * 3
        keys = [bo.upload(solved(f"n = {n}")) for n in range(3)]
        site.process.kill()
    desk.configure("limits['call_seconds'] = 0.3")
    with contextlib.closing(Site(desk)) as site:
        bo.site = site
        for _ in range(600):  # unasked
            if (totals := desk.totals()) == {"l1": 7, "l2": 7, "l3": 7, "ann": "pending", "bo": 10}:
                break
            time.sleep(0.2)
        assert totals["l3"] == 7
        assert [bo.verdict(key)["score"] for key in keys] == [10] * 3


def test_a_notebook_that_keeps_answering_finishes_its_turn(pool):
    def turn(*cells):
        job = Job({"a.ipynb": solved("import time", *cells)}, seconds=0.05)
        return pool.one(Course.open(ROOT).assignment("problem03"), job)

    assert turn(*["time.sleep(0.02)"] * 10).score == 10
    assert turn("time.sleep(5)") == GAVE_WAY
    assert turn(*["time.sleep(0.05)"] * 100) == GAVE_WAY


def test_filing_survives_a_kill_between_the_folder_and_the_record(desk, monkeypatch):
    time_ = datetime.now(UTC)
    upload = uploads.store(desk.root, "ann", "problem03", time_, {"a.ipynb": RIGHT})
    with monkeypatch.context() as patch:
        patch.setattr("autograder.intake.shelf.add_attempt", lambda *given, **how: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.run("scores")
    assert desk.scores()["ann"]["submitted_at"] == time_.isoformat()
    assert re.findall(r"attempt .*", desk.run("history", "ann").out)[0].count(upload.id) == 1
    assert not list(desk.root.glob("attempts/*"))


def test_lanes_keep_a_worker_for_first_turns_and_put_floods_last():
    lanes = Lanes(3)
    for owner in ("a", "b", "c"):
        lanes.add(owner, owner, "kind")
    for turn in [lanes.take(), lanes.take(), lanes.take()]:
        lanes.again(turn, gave_way=True)
    assert [bool(lanes.take(wait=False)) for _ in range(3)] == [True, True, False]
    for job, owner in (("flood 1", "f"), ("flood 2", "f"), ("other", "o")):
        lanes.add(job, owner, "kind")
    order = []
    for _ in range(3):
        order.append((turn := lanes.take()).job)
        lanes.finished(turn, 0.1)
    assert order == ["flood 1", "other", "flood 2"]


def test_the_same_file_again_is_an_attempt_of_its_own(site):
    same = site.student("same")
    assert [same.score(each) for each in (RIGHT, SEVEN, RIGHT, RIGHT)] == [10, 7, 10, 10]
    for expected in (10, 7, 10, "missing"):
        site.desk.run("withdraw", "problem03", "same")
        site.desk.run("grade", "problem03")
        assert site.desk.totals()["same"] == expected


def test_work_that_was_filed_under_the_wrong_student_is_not_theirs_to_read(site):
    wrong, _ = site.student("wrong"), site.student("owner")
    for student in ("wrong", "owner"):
        site.desk.run("collect", "problem03", site.desk.write("../mail.ipynb", SEVEN), "--student", student)
        status = wrong.page("/assignments/problem03/attempts/collected-1/files").status_code
        assert status == (200 if student == "wrong" else 404)


def test_neither_an_old_folder_nor_the_handout_replaces_an_upload(site):
    kept, folder = site.student("kept"), site.desk.write("../old/kept.ipynb", SEVEN).parent
    site.desk.run("collect", "problem03", folder)
    assert kept.score(RIGHT) == 10
    assert "--replace" in site.desk.run("collect", "problem03", folder).out
    refused = kept.post(blank())
    assert (refused.status_code, site.desk.totals()["kept"]) == (409, 10)
    assert "None of the answers" in refused.text


def test_settings_that_are_half_saved_reveal_nothing(site):
    site.desk.configure("assignments['problem03'] = {'withhold': True}")
    key = (early := site.student("early")).upload(RIGHT)
    assert early.verdict(key)["status"] == "withheld"
    site.desk.write("course_config.py", "")
    assert early.verdict(key)["status"] == "withheld"
