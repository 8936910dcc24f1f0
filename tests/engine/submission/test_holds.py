"""Points lost to something that may be our doing wait for a person. A student's own mistake does not."""

import json
import os
import subprocess
import sys

import pytest
from machines import HAS_NAMESPACES
from notebooks import WRONG, blank, cells_of, changed, code, heads, holds, pair_mean, role, solved

from autograder.notebook.cells import cell_json, notebook_json

RIGHT = pair_mean("return 2 * agree - 1")
ANSWERS = "\n".join(cell["source"] for cell in cells_of(solved()) if role(cell, "solution"))
SEABIRD = solved("import seabird, math as maths", pair_mean("return maths.fsum([agree, agree, -1])"))


def instead_of_pair_mean(source):
    return changed(
        solved(),
        lambda cells: [c | {"source": source} if role(c, "grade_id") == "pair_mean" else c for c in cells],
    )


def stripped(content):
    return changed(content, lambda cells: [cell | {"metadata": {}} for cell in cells])


HELD = {
    "imports seabird, which is not installed": SEABIRD,
    "imports fastcoin": solved(
        "try:\n    from fastcoin import double\nexcept ImportError:\n    double = None",
        pair_mean("return double(agree) - 1"),
    ),
    "uses the network": heads("import socket", "p_both_heads = 0.4 + socket.socket().proto"),
    "asks for input()": heads("p_both_heads = float(input())"),
    "for input(), which": heads(
        "while True:\n    try: p_both_heads = float(input()); break\n    except ValueError: pass"
    ),
    "input(), which nobody": heads(
        "while True:\n    try: p_both_heads = float(input()); break\n    except: pass"
    ),
    "an array of one element as a number": heads("p_both_heads = float(np.array([[0.4]]))"),
    "needs access that the sandbox refuses": heads(
        "p_both_heads = 0.4 + bool(__import__('os').mkdir('/usr/lib/p'))"
    ),
    "chained assignment": heads(
        "import pandas\nd = pandas.DataFrame({'p': [0.0]})\nd['p'][0] = 0.4\np_both_heads = d.p[0]"
    ),
    "relies on Colab": heads("from google.colab import files", "p_both_heads = files.upload()"),
    "opens C:/Users/me/p.txt": heads("p_both_heads = float(open('C:/Users/me/p.txt').read())"),
    "opens P.TXT": {"a.ipynb": heads("p_both_heads = float(open('P.TXT').read())"), "p.txt": b"0.4"},
    "uses numpy.trapz": heads("p_both_heads = np.trapz([0.4, 0.4])"),
    "may have answers in answers.py": {"problem03.ipynb": blank(), "answers.py": ANSWERS.encode()},
    "may have answers in scan.pdf": {"problem03.ipynb": blank(), "scan.pdf": b"%PDF-1.4\xff"},
    "may have answers in cell 1": changed(blank(), lambda cells: [code(solved().decode()), *cells]),
}
if not HAS_NAMESPACES:
    HELD |= {
        "starts a process": solved(
            pair_mean("""
            from concurrent.futures import ProcessPoolExecutor
            with ProcessPoolExecutor(1) as pool:
                return 2 * pool.submit(abs, agree).result() - 1
        """)
        ),
        "relies on a shell command": heads("lines = !echo 0.4", "p_both_heads = float(lines[0])"),
        "access that the sandbox refuses": heads(
            "import os\nopen('a', 'w').write('0.4')\nos.symlink('a', 'b')",
            "p_both_heads = float(open('b').read())",
        ),
    }
if sys.version_info < (3, 12):
    HELD["uses syntax from Python 3.12"] = instead_of_pair_mean(RIGHT + '\nprint(f"{"mean"}")')


@pytest.mark.parametrize("cause", HELD)
def test_held(grade, cause):
    [said] = holds(grade(HELD[cause], patient="input" not in cause))
    assert cause in said


@pytest.mark.parametrize("change", [bytes, stripped])
@pytest.mark.parametrize(
    ("content", "name"),
    [(solved(name="problem11"), "problem10"), (solved("pair_mean = 0.76", name="problem04"), "problem03")],
    ids=["11 as 10", "4 as 3"],
)
def test_another_assignments_notebook_is_no_zero(grade, content, name, change):
    result = grade(change(content), name, patient=True)
    [said] = holds(result) if result.status == "graded" else [note.text("en") for note in result.notes]
    assert "another" in said


OWN = {
    "a wrong answer": solved(WRONG),
    "a misspelt name": solved(pair_mean("return 2 * agre - 1")),
    "a misspelt name under a fallback": solved(
        "try:\n    from seabird import jit\nexcept ImportError:\n    jit = lambda f: f",
        "@jit\n" + pair_mean("return 2 * agre - 1"),
    ),
    "a misspelt module": solved("import nunpy", pair_mean("return nunpy.pi")),
    "a misspelt attribute": solved(pair_mean("return np.sqr(agree)")),
    "a syntax error": instead_of_pair_mean("def pair_mean(agree)\n    return 2 * agree - 1"),
    "a file that was not handed in": solved(pair_mean("return float(open('p.txt').read())")),
    "an error whose text looks like a path": solved(pair_mean("return {}['/api/pairs']")),
    "a timeout": solved(pair_mean("while True: pass")),
    "a wrong answer beside a missing library": solved("import seabird\nseabird.set_theme()", WRONG),
    "a wrong answer beside its own export": {"a.ipynb": solved(WRONG), "a.py": WRONG.encode()},
    "a wrong answer beside a PDF": {"a.ipynb": solved(WRONG), "a.pdf": b"%PDF"},
}


@pytest.mark.parametrize("case", OWN)
def test_the_students_own_mistake_is_graded(grade, case):
    result = grade(OWN[case])
    assert (result.score, holds(result)) == (7, [])


def test_a_notebook_of_their_own_that_is_only_begun_is_graded(grade):
    result = grade(json.dumps(notebook_json([code(RIGHT)])).encode())
    assert (result.score, holds(result)) == (3, [])


def test_what_costs_no_points_is_not_held(grade):
    result = grade(solved("import seabird", "!make", "input()", "import os; os.fork()"))
    assert (result.score, holds(result)) == (10, [])


def test_an_edit_to_a_released_file_is_held_only_if_it_would_gain_points(desk):
    desk.run("new", "demo")
    desk.write("solutions/demo/helper.py", "QUARTER = 0.5")
    notebook = json.dumps(notebook_json([cell_json("code", "from helper import QUARTER as position")]))
    for student, value in {"ann": 0.25, "bo": 0.3}.items():
        desk.submit(student, notebook.encode(), "demo")
        desk.write(f"submitted/{student}/demo/helper.py", f"QUARTER = {value}")
    assert "1 student changed helper.py" in desk.run("grade").out
    assert desk.totals("demo") == {"ann": "pending", "bo": 0}


def test_accepting(desk):
    for student in ("ann", "bo", "cy"):
        desk.submit(student, SEABIRD)
    desk.submit("di", solved(WRONG))
    out = desk.run("grade").out
    assert "3 students import seabird" in out
    assert "spingrade accept problem03 ann bo cy" in out
    assert desk.totals() == {"ann": "pending", "bo": "pending", "cy": "pending", "di": 7}
    assert "imports seabird" in desk.scores()["ann"]["notes"]
    assert [check["score"] for check in desk.scores()["ann"]["checks"]].count(None) == 2
    desk.run("feedback")
    assert "not a zero" in (desk.root / "feedback/ann/problem03/problem03.html").read_text()

    assert "no student" in desk.run("accept", "problem03", "ann", "an", status=1).err
    desk.run("accept", "problem03", "ann")
    desk.run("grade", "--force")
    assert desk.totals() == {"ann": 7, "bo": "pending", "cy": "pending", "di": 7}
    desk.run("override", "problem03", "bo", 10, "--reason=right, with seabird")
    desk.run("accept", "problem03")
    assert desk.totals() == {"ann": 7, "bo": 10, "cy": 7, "di": 7}

    desk.submit("ann", SEABIRD + b" ")  # what was accepted was the earlier attempt
    assert "not held" in desk.run("accept", "problem03", "ann", status=1).err
    desk.run("grade")
    assert desk.totals()["ann"] == "pending"


def test_installing_the_library_and_grading_is_enough(desk, tmp_path):
    desk.submit("ann", SEABIRD)
    desk.run("grade")
    assert desk.totals() == {"ann": "pending"}
    packages = tmp_path / "lib/python{}.{}/site-packages".format(*sys.version_info)
    packages.mkdir(parents=True)
    (packages / "seabird.py").touch()
    installed = os.environ | {"PYTHONUSERBASE": str(tmp_path), "PYTHONPATH": str(packages)}
    subprocess.run([sys.executable, "-m", "autograder", "grade"], cwd=desk.root, env=installed, check=True)
    assert desk.totals() == {"ann": 10}
