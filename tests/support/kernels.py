"""Runs one notebook both ways: in a real Jupyter kernel, and through the grader."""

import ast
import json
import os
import re
from dataclasses import replace

import nbclient
import nbformat

from autograder.course.assignment import Assignment
from autograder.course.results import Job
from autograder.course.settings import Limits
from autograder.notebook.cells import cell_json, notebook_json

# A last cell, which turns all that the notebook saw into lines of text.
SUMMARY = "summary = [ascii(pair) for pair in seen.items()]"
# Tells what the student's summary is, unless it is the model answer's.
CHECK = """
import pytest

@pytest.mark.points(1)
def test_summary(student):
    if student.summary != "model":
        pytest.fail(repr(student.summary))
"""
RESET = """
def reset(shell):
    shell.reset(new_session=False)
    history = shell.history_manager
    history.input_hist_parsed[:], history.input_hist_raw[:], shell.execution_count = [""], [""], 1
reset(get_ipython())
"""


def cells_in(text):
    """The cells of a corpus file, and those of them that are tagged to be skipped."""
    parts = re.split(r"\n# %%( skip-grading)?\n", "\n" + text)[1:]
    cells = [cell.removesuffix("\n") for cell in parts[1::2]]
    return cells, [cell for tag, cell in zip(parts[::2], cells, strict=True) if tag]


def in_a_kernel(notebooks, folder):
    """Each notebook's summary. They share a kernel, which is reset between them."""
    cells, ends = [], []
    for sources in notebooks:
        cells += [RESET] if cells else []
        cells += [*sources, SUMMARY + "\nimport sys as system_; system_.stdout.write(repr(summary));"]
        ends.append(len(cells) - 1)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in cells])
    (work := folder / "work").mkdir()
    (work / "a.ipynb").touch()
    client = nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": str(work)}})
    client.execute(env=os.environ | {"IPYTHONDIR": str(folder / "ipython")})
    return [ast.literal_eval("".join(output.text for output in notebook.cells[end].outputs)) for end in ends]


def in_the_grader(pool, sources, lesson=(), setup=(), deleted=()):
    """The notebook's summary. `lesson` holds the master's plots, and `setup` its set-up cells."""
    tags = {source: {"metadata": {"tags": ["skip-grading"]}} for source in lesson}
    given = [
        cell_json("code", source) | tags.get(source, {}) for source in sources if source in (*lesson, *setup)
    ]
    master = notebook_json([*given, cell_json("code", "summary = 'model'", "summary", solution=True)])
    files = {
        "solutions/a/a.ipynb": json.dumps(master).encode(),
        "solutions/a/hidden/test_a.py": CHECK.encode(),
    }
    assignment = Assignment("a", files, 0, replace(Limits(), cell_seconds=60), "en")
    notebook = notebook_json(
        cell_json("code", source) for source in [*sources, SUMMARY] if source not in deleted
    )
    result = pool.one(assignment, Job({"a.ipynb": json.dumps(notebook).encode()}))
    assert result.status == "graded", result
    message = result.marks[0].message
    said = message.details.get("then", vars(message))
    assert said["kind"] == "told", message.text("en")
    return ast.literal_eval(said["details"]["words"])
