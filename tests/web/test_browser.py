"""The formgrader, the explorer and our own pages, in Chromium against a server on loopback."""

import json
import os
import subprocess
import time
from contextlib import closing, contextmanager

import pytest
from browsers import needs_chromium
from notebooks import BIN, WRONG, blank, changed, code, solved
from playwright.sync_api import expect
from sites import Site, released_course

from autograder.notebook.cells import cell_json

pytestmark = [needs_chromium, pytest.mark.slow]


@contextmanager
def jupyter(folder, private):
    """Yields a function from a path to its address."""
    environment = os.environ | {
        f"JUPYTER_{kind}_DIR": str(private / kind) for kind in ("RUNTIME", "DATA", "CONFIG")
    }
    environment |= {f"JUPYTERLAB_{kind}_DIR": str(private / kind) for kind in ("SETTINGS", "WORKSPACES")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--LabApp.expose_app_in_browser=True",
    ]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    server = subprocess.Popen([BIN / "jupyter-lab", *options], cwd=folder, env=environment)
    try:
        for _ in range(600):
            if list(private.glob("RUNTIME/jpserver-*-open.html")):
                break
            time.sleep(0.1)
        info = json.loads(next(private.glob("RUNTIME/jpserver-*.json")).read_text())
        yield lambda path: f"http://127.0.0.1:{info['port']}/{path}?token={info['token']}"
    finally:
        server.terminate()
        server.wait(30)


def test_the_formgrader(desk, page, tmp_path):
    attack = "<img src=x onerror='window.hacked=1'><script>window.hacked=1</script>"
    output = {"output_type": "display_data", "metadata": {}, "data": {"text/html": attack}}
    hostile = [
        cell_json("markdown", f"```\n</pre>\n\n{attack}\n\n[link](javascript:window.hacked=1)"),
        cell_json("raw", attack) | {"metadata": {"raw_mimetype": "text/html"}},
        code(f"# </pre>{attack}") | {"outputs": [output]},
        cell_json(
            "code", f'def joint_table(agree): raise ValueError("{attack}")', f'">{attack}', solution=True
        ),
    ]
    desk.run("roster", desk.write("list.csv", f"ID,First name,Last name\nann,{attack},{attack}\n"))
    desk.run("release", "problem03")
    desk.submit("ann", changed(solved(WRONG), lambda cells: cells + hostile))
    with jupyter(desk.root, tmp_path) as address:
        page.goto(address("lab"))  # which logs in
        page.goto(address("formgrader/manage_submissions/problem03"))
        page.locator("td.autograde a").click()
        expect(page.get_by_text("Successfully autograded")).to_be_visible()
        assert desk.totals() == {"ann": 4}
        assert page.evaluate("window.hacked") is None

        page.goto(address("formgrader/gradebook/problem03/problem03"))
        page.get_by_text("Submission #1").click()
        expect(page.locator("input#test_p_both_heads")).to_have_attribute("placeholder", "2")
        expect(page.get_by_text("their product is -1").first).to_be_visible()
        for field, text in (
            ("input#test_pair_mean_mostly_agreeing", "1.5"),
            ("textarea#pair_mean-comment", "Close."),
        ):
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.locator(field).fill(text)
                page.locator(field).blur()
        assert page.evaluate("window.hacked") is None
        assert page.locator("a[href^='javascript:w']").count() == 0
        page.screenshot(path=tmp_path / "formgrader.png", full_page=True)
        check_figures_and_buttons(desk, page, address, tmp_path)
    desk.run("grade", "--force")
    assert (desk.totals()["ann"], desk.scores()["ann"]["comments"]) == (5.5, {"pair_mean": "Close."})


def check_figures_and_buttons(desk, page, address, folder):
    desk.configure("timezone = 'Asia/Seoul'; assignments['problem03'] = {'due': '2027-03-15 23:59'}")
    for student, content, moment in (
        ("late", solved(), "\ufeff2027-03-17 09:00"),
        ("over", solved(WRONG), "2027-03-01 09:00"),
        ("again", solved(), "2027-03-01 09:00"),
        ("pdf", b"%PDF", " "),
    ):
        desk.submit(student, content, time=moment)
    desk.run("grade")
    desk.run("override", "problem03", "over", "9", "--reason=Appeal")
    desk.submit("again", solved(WRONG))
    page.goto(address("formgrader/manage_submissions/problem03"))
    expect(page.locator("td.score")).to_have_count(5)
    page.screenshot(path=folder / "submissions.png", full_page=True)
    rows = (page.locator(f"td.{kind}").all_inner_texts() for kind in ("student-id", "score", "status"))
    assert {who: (score, status.split()[0]) for who, score, status in zip(*rows, strict=True)} == {
        "ann": ("5.5 / 10", "graded"),
        "late": ("8 / 10", "graded"),
        "over": ("9 / 10", "graded"),
        "again": ("– / 10", "pending"),
        "pdf": ("– / 10", "unreadable"),
    }
    for path, expected in (
        ("gradebook", "7.5 / 10"),
        ("gradebook/problem03", "7.5 / 10"),
        ("gradebook/problem03/problem03", "8 / 10"),
        ("manage_students", "8 / 10"),
        ("manage_students/over", "9 / 10"),
        ("manage_students/over/problem03", "9 / 10"),
    ):
        page.goto(address(f"formgrader/{path}"))
        expect(page.get_by_text(expected, exact=True)).to_be_visible()
    page.get_by_role("link", name="problem03").last.click()
    expect(page.get_by_text("marks here do not move it: Appeal")).to_be_visible()

    page.goto(address("formgrader"))
    page.locator("td.release-feedback a").click()
    expect(page.get_by_text("Nothing was published").first).to_be_visible()
    page.goto(address("formgrader"))
    page.locator("td.edit a").first.click()
    expect(page.get_by_text("Due dates are set in course_config.py")).to_be_visible()
    script = "new Assignment({name: 'extra'}).save().then(() => 200, (failed) => failed.status)"
    assert page.evaluate(f"new Promise((done) => {script}.then(done))") == 409
    assert not (desk.root / "solutions/extra").exists()


@contextmanager
def explorer(page, folder, *extra):
    """Problem 11, solved and run as far as the explorer, with `extra` cells just above that."""

    def up_to_the_explorer(cells):
        place = next(n for n, cell in enumerate(cells) if "def open_explorer" in cell["source"])
        return [*cells[:place], *map(code, extra), cells[place]]

    (folder / "lesson.ipynb").write_bytes(changed(solved(name="problem11"), up_to_the_explorer))
    page.set_viewport_size({"width": 1280, "height": 1100})
    with jupyter(folder, folder) as address:
        page.goto(address("lab/tree/lesson.ipynb"))
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        yield


def slide_beta(page, value):
    page.locator(".widget-readout").first.fill(value)
    page.locator(".widget-readout").first.press("Enter")


def test_the_explorer(page, tmp_path):
    with explorer(page, tmp_path):
        readout = page.locator(".widget-label", has_text="Mean error")
        expect(readout).to_be_visible()
        assert "0.191" not in readout.inner_text()
        page.get_by_role("button", name="Load Problem 11").click()
        expect(readout).to_have_text("Mean error: naive 0.191, TAP 0.018")
        page.screenshot(path=tmp_path / "explorer.png")
        page.locator(".noUi-handle").first.press("ArrowLeft")
        expect(readout).not_to_contain_text("0.191")

        slide_beta(page, "1.2")
        expect(readout).to_contain_text("TAP not available")
        note = page.locator(".widget-html-content")
        expect(note).to_contain_text("of 50 systems did not settle")
        expect(note).to_contain_text("try moving only 0.05 of the way")
        page.locator(".widget-image").scroll_into_view_if_needed()
        page.screenshot(path=tmp_path / "unsettled.png")


def test_the_explorer_shows_an_error_and_recovers(page, tmp_path):
    fragile = """
        def mean_field(J, b, beta, tap, iters=3000, solve=mean_field):
            if beta < 0.45 or beta > 0.9:
                raise ValueError("no <b>root</b>")
            return solve(J, b, beta, tap, iters)
    """
    with explorer(page, tmp_path, fragile):
        note, image = page.locator(".widget-html-content"), page.locator(".widget-image")
        expect(note).to_contain_text("mean_field failed with ValueError: no <b>root</b>")
        slide_beta(page, "0.5")
        expect(image).to_be_visible()
        expect(note).to_be_empty()
        slide_beta(page, "1")
        expect(note).to_contain_text("run plot_experiment(1, 8, 0.3) in a new cell")
        expect(image).to_be_hidden()
        expect(page.locator(".widget-label", has_text="Computing")).to_have_count(0)
        page.screenshot(path=tmp_path / "error.png")


def test_pages_fit_a_phone(desk, page):
    desk.submit("ann", solved(WRONG + "  # " + "long" * 100))
    for command in ("grade", "feedback", "report"):
        desk.run(command)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("feedback/ann/problem03/problem03.html", "report.html"):
        page.goto((desk.root / path).as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_student_hands_in_on_the_site(template, tmp_path, page):
    desk, problems = released_course(template, tmp_path), []
    page.on("console", lambda message: problems.append(message.text) if "Policy" in message.text else None)
    page.on("pageerror", problems.append)
    page.set_viewport_size({"width": 360, "height": 700})
    with closing(Site(desk)) as site:
        page.goto((ann := site.student("ann")).link)
        assert ann.token not in page.url
        page.get_by_role("link", name="problem03").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.path().read_bytes() == blank()
        page.evaluate("window.notReloaded = true")

        dropped = page.evaluate_handle(
            "text => { const d = new DataTransfer(); d.items.add(new File([text], 'a.ipynb')); return d }",
            solved(WRONG).decode(),
        )
        page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
        expect(page.locator("#verdict")).to_contain_text("7 / 10")
        expect(page.locator("#verdict")).to_contain_text("Hint:")

        def choose(content):
            page.locator("input[type=file]").focus()
            with page.expect_file_chooser() as chooser:
                page.keyboard.press("Space")
            chooser.value.set_files({"name": "b.ipynb", "mimeType": "text/plain", "buffer": content})

        choose(b"{")
        expect(page.get_by_role("alert")).to_contain_text("b.ipynb is truncated")
        desk.configure("assignments['problem03'] = {'due': '2020-01-01'}")
        choose(solved())
        expect(page.get_by_role("alert")).to_contain_text("cost 50%")
        page.keyboard.press("Enter")
        expect(page.locator("#verdict")).to_contain_text("5 / 10")
        assert page.evaluate("window.notReloaded && document.documentElement.scrollWidth <= 360")
        page.get_by_role("link", name="한국어").click()
        expect(page.locator("#history")).to_contain_text("2번째 제출")
    assert not problems
