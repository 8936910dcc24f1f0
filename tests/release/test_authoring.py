"""What an instructor does: init, new, verify, release, and assignments of their own."""

import json

import pytest
from desk import Desk
from notebooks import blank, cells_of, changed, code, role, solved

from autograder.notebook.cells import cell_json, notebook_json

MASTER = "solutions/demo/demo.ipynb"
EXAMPLES = "solutions/demo/hidden/examples.py"
CHECKS = "solutions/demo/hidden/test_checks.py"


@pytest.fixture
def authored(desk):
    desk.run("new", "demo")
    return desk


def edit_master(desk, change):
    desk.write(MASTER, changed((desk.root / MASTER).read_bytes(), change))


def snapshot(desk):
    paths = [*desk.root.glob("assignments/**/*"), *desk.root.glob("exchange/**/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_a_korean_course_grades_either_language_alike(tmp_path):
    Desk(tmp_path).run("init", "course", "--language", "ko")
    assert "not an empty folder" in Desk(tmp_path).run("init", "course", status=1).err
    desk = Desk(tmp_path / "course")
    korean = (desk.root / "assignments/problem03/problem03.ipynb").read_bytes()
    assert "고무줄" in korean.decode()
    assert b"rubber band" not in korean
    answers = [cell for cell in cells_of(solved("p_both_heads = 0.25")) if role(cell, "solution")]
    answers.append(code("p_both_heads = 0.25"))
    desk.submit("ko", changed(korean, lambda cells: cells + answers))
    desk.submit("en", changed(blank(), lambda cells: cells + answers))
    desk.run("grade")
    rows = desk.scores()
    assert rows["ko"]["score"] == 8
    assert rows["ko"]["checks"] == rows["en"]["checks"]
    assert "고무줄이 빠집니다" in rows["ko"]["checks"][4]["message"]


def test_a_new_assignment_verifies_and_releases_without_its_secrets(authored):
    assert "x outside" in authored.run("verify", "demo", "--seeds=2").out
    authored.run("release", "demo")
    released = [path for path in snapshot(authored) if "demo" in path.parts]
    assert [path.name for path in released] == ["demo.ipynb"] * 2
    assert all(b"values.min()" not in path.read_bytes() for path in released)
    assert sum(role(cell, "points") or 0 for cell in cells_of(released[0].read_bytes())) == 4
    assert "already exists" in authored.run("new", "demo", status=1).err
    assert "letters" in authored.run("new", "../x", status=1).err


def add_cell(source):
    return lambda desk: edit_master(desk, lambda cells: [*cells, code(source)])


def add_example(text):
    return lambda desk: desk.append(EXAMPLES, text)


FAULTS = {
    "is wrong but passes": add_example("# %% wrong: x\nposition = 0.25"),
    "misses by only 3": add_example("# %% wrong: x\nposition = 0.253"),
    "is correct but fails": add_example("# %% correct: x\nposition = 0.3"),
    "uses 0.5 of the tolerance": add_example("# %% correct: x\nposition = 0.2505"),
    "its results equal those": add_example("# %% wrong: x\n# A hint.\nposition = 0.5"),
    "broken rather than wrong": add_example("# %% wrong: x\nposition = missing"),
    "defines none of the answers": add_example("# %% wrong: x\npositoin = 0.5"),
    "also costs checks of other answers": add_example(
        "# %% wrong: x\nposition = 9; globals().pop('rescale')"
    ),
    "the model answer": lambda desk: desk.edit(MASTER, "position = 0.25", "position = 0.35"),
    "untouched notebook: earns points": lambda desk: desk.edit(MASTER, "position = ...", "position = 1 / 4"),
    "each BEGIN marker needs its END": lambda desk: desk.edit(MASTER, "    ### END SOLUTION", "    pass"),
    "'### BEGIN SOLUTON' would be released": lambda desk: desk.edit(
        MASTER, "BEGIN SOLUTION", "BEGIN SOLUTON"
    ),
    "'### BEGIN HIDEN TESTS' would be released": add_cell("### BEGIN HIDEN TESTS\nassert position == 0.25"),
    "'# begin solution' would be released": add_cell("# begin solution\nx = 1\n# end solution"),
    "mark it as an answer cell": add_cell("### BEGIN SOLUTION\nx = 1\n### END SOLUTION"),
    "repeats the solution": add_cell(
        "def f(values):\n  return (values - values.min()) / (values.max() - values.min())"
    ),
    "holds a solution": lambda desk: desk.write(MASTER + ".bak", (desk.root / MASTER).read_bytes()),
    "looks like a hidden check": lambda desk: (desk.root / "solutions/demo/a.txt").symlink_to(
        desk.root / CHECKS
    ),
    "copy.ipynb is not a Jupyter notebook": lambda desk: desk.write("solutions/demo/copy.ipynb", "{}"),
    "mark it as autograder tests": add_cell("### BEGIN HIDDEN TESTS\nassert position\n### END HIDDEN TESTS"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_release_refuses_and_leaves_the_last_release_whole(authored, cause):
    authored.write("assignments/demo/demo.ipynb", "the last release")
    before = snapshot(authored)
    FAULTS[cause](authored)
    assert cause in authored.run("release", "demo", status=1).out
    assert snapshot(authored) == before


def test_text_and_dicts_get_hints_too(authored):
    edit_master(
        authored,
        lambda cells: [*cells, cell_json("code", "tally = {'a': [2], 'b': [1]}", "t", solution=True)],
    )
    authored.edit(CHECKS, "import assert_close", "import assert_close, assert_equal")
    check = "def test_tally(student):\n    assert_equal(student.tally, {'b': (1,), 'a': np.array([2])})"
    authored.append(CHECKS, f"@pytest.mark.points(1)\n{check}")
    authored.append(EXAMPLES, "# %% wrong: once\n# Count repeats.\ntally = {'a': [1], 'b': [1]}")
    authored.run("verify", "demo")
    notebook = authored.write("a.ipynb", json.dumps(notebook_json([code("tally = dict(b=(1,), a=[1])")])))
    assert "Hint: Count repeats." in authored.run("try", "demo", notebook).out


def test_a_task_waits_for_a_person_and_its_mark_scheme_stays_hidden(authored):
    text = "Draw it.\n\n=== BEGIN MARK SCHEME ===\nOne point for the axes.\n=== END MARK SCHEME ==="
    task = cell_json("markdown", text, "draw", task=True, locked=True, points=2)
    edit_master(authored, lambda cells: [*cells, task])
    authored.run("release", "demo")
    authored.submit("ann", (authored.root / "assignments/demo/demo.ipynb").read_bytes(), "demo")
    authored.run("grade")
    assert authored.totals("demo") == {"ann": "pending"}
    authored.run("override", "demo", "ann", 2, "--check=draw", "--reason=neat")
    authored.run("feedback")
    assert authored.totals("demo") == {"ann": 2}
    seen = [
        p for top in ("assignments", "autograded", "feedback") for p in authored.root.glob(f"{top}/**/demo.*")
    ]
    assert len(seen) == 3
    assert not any(b"axes" in path.read_bytes() for path in seen)


def test_each_written_question_shows_its_own_answer(authored):
    questions = [cell_json("markdown", "Model.", name, grade=True, solution=True, points=1) for name in "ab"]
    edit_master(authored, lambda cells: [*cells, *questions])
    written = [question | {"source": f"Answer {n}"} for n, question in enumerate(questions)]
    authored.submit("ann", json.dumps(notebook_json([*written, code("position = 0.25")])).encode(), "demo")
    authored.run("grade")
    copy = cells_of((authored.root / "autograded/ann/demo/demo.ipynb").read_bytes())
    shown = {role(cell, "grade_id"): cell["source"] for cell in copy}
    assert "Answer 0" in shown["a"]
    assert "Answer 1" in shown["b"]


def test_a_data_file_and_a_written_answer(authored):
    question = cell_json("markdown", "Because of the secret.", "why", grade=True, solution=True, points=3)
    edit_master(authored, lambda cells: [*cells, code("RAIN = np.loadtxt('data/rain.txt')"), question])
    authored.write("solutions/demo/data/rain.txt", "10\n30\n")
    authored.append(
        CHECKS, "@pytest.mark.points(0)\ndef test_data(student):\n    assert_close(student.RAIN, [10, 30])"
    )
    authored.run("release", "demo")
    released = (authored.root / "assignments/demo/demo.ipynb").read_bytes()
    assert b"secret" not in released
    assert (authored.root / "assignments/demo/data/rain.txt").exists()

    uses_data = changed(released, lambda cells: [*cells, code("position = (15 - RAIN[0]) / np.ptp(RAIN)")])
    authored.submit("blank", released, "demo")
    authored.submit("wrote", uses_data.replace(b"YOUR ANSWER HERE", b"It rains."), "demo")
    authored.submit(
        "elsewhere", changed(released, lambda cells: [*cells, cell_json("markdown", "It rains.")]), "demo"
    )
    authored.write("submitted/wrote/demo/data/rain.txt", "0\n1\n")  # the instructor's copy counts
    assert "waiting for manual grading" in authored.run("grade").out
    assert authored.totals("demo") == {"blank": 0, "wrote": "pending", "elsewhere": "pending"}
    assert authored.scores("demo")["wrote"]["needs_manual_grade"]
    authored.run("override", "demo", "wrote", 2.5, "--check=why", "--reason=good")
    authored.run("grade", "--force")
    assert authored.totals("demo")["wrote"] == 3.5
