"""Builds submissions for the tests. Problem 3 is worth 10 points, of which each function earns 3."""

import io
import json
import sys
import textwrap
import zipfile
from functools import cache
from pathlib import Path

from autograder.course.assignment import Assignment
from autograder.course.folder import Course
from autograder.course.settings import Limits
from autograder.notebook.cells import cell_json, notebook_json
from autograder.simulation import fill_in

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
ASSIGNMENTS = ["problem03", "problem04", "problem10", "problem11"]
WRONG = "def pair_mean(agree):\n    return agree"  # scores 7


@cache
def assignment(name):
    return Course.open(ROOT).assignment(name)


def blank(name="problem03"):
    return (ROOT / "assignments" / name / f"{name}.ipynb").read_bytes()


def solved(*extra, name="problem03"):
    """The model answer, followed by further cells."""
    content = fill_in(blank(name), assignment(name), [])
    return changed(content, lambda cells: cells + [code(source) for source in extra])


def code(source):
    return cell_json("code", textwrap.dedent(source))


def pair_mean(body):
    """A cell that redefines pair_mean."""
    return "def pair_mean(agree):\n" + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")


def cells_of(content):
    return [cell | {"source": "".join(cell["source"])} for cell in json.loads(content)["cells"]]


def changed(content, change):
    return json.dumps(json.loads(content) | {"cells": change(cells_of(content))}, ensure_ascii=False).encode()


def role(cell, name):
    return cell["metadata"].get("nbgrader", {}).get(name)


def answer(source, grade_id="answer"):
    return cell_json("code", textwrap.dedent(source).strip(), grade_id, solution=True)


def graded_cell(source, grade_id, points=1):
    return cell_json(
        "code", textwrap.dedent(source).strip(), grade_id, grade=True, locked=True, points=points
    )


def notebook(*cells):
    return json.dumps(notebook_json(code(cell) if isinstance(cell, str) else cell for cell in cells)).encode()


def made_up(cells, checks="", examples="", **limits):
    """An assignment called a, with generous limits unless they are given."""
    files = {
        "a.ipynb": notebook(*cells),
        "hidden/test_a.py": checks.encode(),
        "hidden/examples.py": examples.encode(),
    }
    files = {f"solutions/a/{name}": data for name, data in files.items() if data}
    return Assignment("a", files, 7, Limits(**limits), "en")


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def heads(*cells):
    """The model answer, with these cells to work out p_both_heads, which is 0.4."""
    return solved("del p_both_heads", *cells)


def holds(result):
    assert result.status == "graded", result
    return sorted({mark.hold.text("en") for mark in result.marks if mark.hold})


def failures(result):
    return [mark.explain("en") for mark in result.marks if not mark.score]
