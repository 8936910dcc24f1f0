"""Neither a handout nor feedback shows an expected value, or an input that decides the grade."""

import json
import re

import pytest
from desk import Desk
from notebooks import code

from autograder.course.folder import Course
from autograder.notebook.cells import cell_json, notebook_json

MODEL = "def square(x):\n    ### BEGIN SOLUTION\n    return x * x\n    ### END SOLUTION"
CHECKS = """
import numpy, pytest
from autograder.checks import assert_close

@pytest.mark.points(1)
@pytest.mark.parametrize("x,want", [(1234, 1522756)])
def test_fixed(student, x, want):
    assert_close(student.square(x), want)

@pytest.mark.points(1)
def test_drawn(student, rng):
    x = int(rng.integers(10**6, 10**7))
    open(DRAWN, "a").write(f"{x}\\n") if rng.bit_generator.seed_seq.entropy[0] == 77 else None
    assert_close(student.square(x), x * x)

@pytest.mark.points(0)
def test_partly_fixed(student, rng):
    assert_close(student.square(x := numpy.array([1234, rng.random()])), x * x)

@pytest.mark.points(1)
def test_told(student):
    if repr(got := student.square(1234)) != "1522756":
        pytest.fail("It gave an array." if hasattr(got, "shape") else f"It gave {got!r}.")
"""


@pytest.fixture
def squares(desk, tmp_path):
    desk.configure("seed = 77")
    desk.write(
        "solutions/sq/sq.ipynb", json.dumps(notebook_json([cell_json("code", MODEL, "a", solution=True)]))
    )
    desk.write("solutions/sq/hidden/test_checks.py", f"DRAWN = {str(tmp_path / 'drawn')!r}\n{CHECKS}")
    return desk


def test_a_parametrised_check_keeps_its_values_out_of_the_handout(squares):
    squares.run("release", "sq")
    handout = (squares.root / "assignments/sq/sq.ipynb").read_text()
    assert "fixed (1)" in handout
    assert not re.search("1234|1522756", handout)


TELLERS = {
    "text": "raise ValueError(repr(x))",
    "class": "raise type(f'E{x}', (Exception,), {})",
    "name": "eval(f'n{x}')",
    "type": "return type(f'T{x}', (), {})()",
    "module": "__import__(f'm{x}')",
    "shape": "return np.zeros((x, 0))",
    "result": "return f'<{x}>'",
    "nested": "return [{'a': f'<{x}>'}]",
    "later": "seen.append(x); raise ValueError(seen)",
}


def test_no_graded_input_reaches_the_student(squares, tmp_path):
    for student, body in TELLERS.items():
        cell = code(f"import numpy as np\nseen = []\ndef square(x):\n    {body}")
        squares.submit(student, json.dumps(notebook_json([cell])).encode(), "sq")
    squares.run("grade")
    squares.run("feedback")
    secrets = "|".join({"1234", "1522756", *(tmp_path / "drawn").read_text().split()})
    assert secrets.count("|") == 2
    for student in TELLERS:
        assert not re.search(secrets, (squares.root / f"feedback/{student}/sq/sq.html").read_text()), student
    # The text is still of use: it comes from a run on other inputs.
    assert re.search(
        r"ValueError \(cell 1, line 4\): \d{7}", squares.scores("sq")["text"]["checks"][1]["message"]
    )


def test_a_new_courses_seed_cannot_be_searched_for(tmp_path):
    Desk(tmp_path).run("init", "course")
    assert Course.open(tmp_path / "course").settings.seed > 2**64
