"""nbgrader's own example course, graded and marked by stock nbgrader, and then brought over."""

import json
import os
import shutil
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import nbgrader
import pytest
from desk import Desk
from nbgrader.api import Gradebook
from notebooks import BIN, answer, cells_of, changed, graded_cell, notebook, role

from autograder.storage import walk

pytestmark = pytest.mark.slow

GUIDE = Path(nbgrader.__file__).parent / "docs/source/user_guide"
SAMPLES = Path(nbgrader.__file__).parent / "tests/apps/files"
CONFIG = """
c = get_config()
c.CourseDirectory.course_id = "example"
c.IncludeHeaderFooter.header = "source/header.ipynb"
c.LateSubmissionPlugin.penalty_method = "zero"
"""
# One process, because nbgrader takes seconds to start.
STOCK = """
import shutil
from pathlib import Path
from nbgrader.apps import NbGraderAPI
from traitlets.config.loader import PyFileConfigLoader

api = NbGraderAPI(config=PyFileConfigLoader("nbgrader_config.py", ".").load_config())
for name in ("ps1", "ps1_autotest"):
    assert api.generate_assignment(name)["success"]
shutil.copytree("submitted/hacker/ps1", "submitted/hacker/ps1_autotest")
for name, student in (("ps1", "hacker"), ("ps1", "bitdiddle")):
    assert api.autograde(name, student)["success"]
"""


def contents(folder):
    return {name: path.read_bytes() for name, path in walk(folder, leave_out=lambda name: False)}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    root = tmp_path_factory.mktemp("old")
    for name in ("source", "submitted"):
        shutil.copytree(GUIDE / name, root / name)
    shutil.copy(GUIDE / "autotests.yml", root)
    (root / "nbgrader_config.py").write_text(CONFIG)
    (root / "submitted/hacker/ps1/timestamp.txt").write_text("2015-02-02 23:30:00")
    environment = os.environ | {"PATH": f"{BIN}:{os.defpath}"}
    subprocess.run([BIN / "python", "-c", STOCK], cwd=root, env=environment, check=True, timeout=240)
    with Gradebook(f"sqlite:///{root}/gradebook.db", "example") as book:
        book.update_or_create_student(
            "hacker", first_name="Alyssa", last_name="Hacker", email="a@example.org"
        )
        book.add_student("absent")
        book.find_assignment("ps1").duedate = datetime(2015, 2, 2, 23)
        book.find_submission("ps1", "hacker").extension = timedelta(hours=1)
        for student in ("hacker", "bitdiddle"):
            for copy in book.find_submission("ps1", student).notebooks:
                for grade in (grade for grade in copy.grades if grade.needs_manual_grade):
                    grade.manual_score, grade.needs_manual_grade = 0.5, False
        book.find_grade("correct_squares", "problem1", "ps1", "hacker").extra_credit = 0.25
        book.find_comment("part-a", "problem2", "ps1", "hacker").manual_comment = "Neat."
        book.db.commit()
    return root


@pytest.fixture(scope="module")
def adopted(old, tmp_path_factory):
    before, folder = contents(old), tmp_path_factory.mktemp("new")
    Desk(folder).run("init", "course", "--from", old)
    assert contents(old) == before
    desk = Desk(folder / "course")
    desk.configure('timezone = "America/New_York"')
    desk.run("grade", "ps1")
    return desk


@pytest.fixture
def course(adopted, tmp_path):
    return Desk(Path(shutil.copytree(adopted.root, tmp_path / "course")))


def test_every_cell_and_total_is_nbgraders(old, adopted):
    rows = adopted.scores("ps1")
    with Gradebook(f"sqlite:///{old}/gradebook.db", "example") as book:
        for student in ("hacker", "bitdiddle"):
            handed = book.find_submission("ps1", student)
            cells = {f"{n.name}/{g.name}": g.score for n in handed.notebooks for g in n.grades}
            assert {check["id"]: check["score"] for check in rows[student]["checks"]} == cells
            assert (rows[student]["score"], rows[student]["notes"]) == (handed.score, "")
    hacker = rows["hacker"]
    assert (hacker["name"], hacker["comments"]) == ("Alyssa Hacker", {"problem2/part-a": "Neat."})
    assert (hacker["submitted_at"], hacker["late"]) == ("2015-02-02T23:30:00+00:00", False)
    assert rows["absent"]["status"] == "missing"


def test_the_handouts_are_nbgraders_autotests_and_header_included(old, course):
    course.run("release")
    released = sorted(old.glob("release/*/*.ipynb"))
    assert len(released) == 4
    for path in released:
        ours = course.root / "assignments" / path.relative_to(old / "release")
        assert [c["source"] for c in cells_of(ours.read_bytes())] == [
            c["source"] for c in cells_of(path.read_bytes())
        ]


def test_several_notebooks_renamed_merged_missing_or_damaged(old, course):
    one, two = ((old / f"submitted/hacker/ps1/problem{n}.ipynb").read_bytes() for n in (1, 2))
    for student, files in {
        "swapped": {"problem2.ipynb": one, "problem1 (1).ipynb": two},
        "merged": {"all.ipynb": changed(one, lambda cells: cells + cells_of(two))},
        "half": {"problem2.ipynb": two},
        "damaged": {"problem1.ipynb": one[:900], "problem2.ipynb": two},
    }.items():
        for name, data in files.items():
            course.write(f"submitted/{student}/ps1/{name}", data)
    course.run("grade", "ps1")
    scores = {
        student: [
            check["score"] for check in row["checks"] if check["id"].endswith(("/correct_squares", "/part-a"))
        ]
        for student, row in course.scores("ps1").items()
    }
    assert (scores["swapped"], scores["merged"]) == ([1, None], [1, None])
    assert (scores["half"], scores["damaged"]) == ([0, None], [None, None])
    assert "problem1.ipynb is not among the files" in course.scores("ps1")["half"]["notes"]


def test_the_formgraders_marks_reach_the_right_notebook(course):
    with Gradebook(f"sqlite:///{course.root}/gradebook.db", "example") as book:
        before = book.find_submission("ps1", "hacker").score
        book.find_grade("part-b", "problem2", "ps1", "hacker").manual_score = 2
        book.db.commit()
    assert course.totals("ps1")["hacker"] == before + 1.5
    course.run("feedback", "ps1")
    assert {path.name for path in course.root.glob("feedback/hacker/ps1/*.html")} == {
        "problem1.html",
        "problem2.html",
    }


@pytest.mark.parametrize("name", ["test-v0", "test-v1", "test-v2"])
def test_older_metadata(desk, name):
    master = json.loads((SAMPLES / f"{name}.ipynb").read_bytes())
    desk.write("solutions/old/old.ipynb", json.dumps(master))
    desk.run("release", "old")
    cells = cells_of((desk.root / "assignments/old/old.ipynb").read_bytes())
    assert {role(cell, "schema_version") for cell in cells} == {None, 3}


def test_its_own_markers_and_ignored_files_are_not_released(tmp_path):
    old = Desk(tmp_path / "old")
    old.write(
        "nbgrader_config.py",
        "c.CourseDirectory.source_directory = 'masters'\nc.CourseDirectory.ignore.append('*.key')\n"
        "c.ClearHiddenTests.begin_test_delimeter = '<secret>'\n"
        "c.ClearHiddenTests.end_test_delimeter = '</secret>'",
    )
    test = graded_cell("# END OF INPUT\n# <secret>\nassert x == 4321\n# </secret>", "t")
    old.write("masters/week 1/a.ipynb", notebook(answer("x = 4321"), test))
    old.write("masters/week 1/answers.key", "4321")
    old.write("masters/slides/a.ipynb", notebook("print(1)"))
    assert "slides has no notebook with points" in Desk(tmp_path).run("init", "new", "--from=old").out
    Desk(tmp_path / "new").run("release")
    assert [b"4321" in data for data in contents(tmp_path / "new/assignments").values()] == [False]


@pytest.mark.parametrize(
    ("files", "target", "cause"),
    [
        ({"notes.txt": ""}, "new", "not an nbgrader course"),
        ({"source/a/a.ipynb": "", "gradebook.db": "not a database"}, "new", "gradebook.db cannot be read"),
        ({"source/a/a.ipynb": "", "nbgrader_config.py": "c.x ="}, "new", "SyntaxError"),
        ({"source/a/a.ipynb": ""}, "old/new", "inside the old course"),
    ],
)
def test_a_refusal_leaves_nothing_behind(tmp_path, files, target, cause):
    for name, text in files.items():
        Desk(tmp_path / "old").write(name, text)
    before = contents(tmp_path)
    assert cause in Desk(tmp_path).run("init", target, "--from=old", status=1).err
    assert contents(tmp_path) == before
