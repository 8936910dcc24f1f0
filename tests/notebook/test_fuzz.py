"""Seeded fuzzing of everything that reads a student's file."""

import contextlib
import json

from fuzzing import documents, fuzz, mutated
from hypothesis import given, settings
from hypothesis import strategies as st
from notebooks import solved

from autograder.notebook.cells import Unreadable, read_cells
from autograder.notebook.statements import split

SOLVED = solved()


KEYS = documents("cells", "worksheets", "source", "input", "metadata", "nbgrader", "tags", "outputs", "data")
NOTEBOOKS = KEYS | st.lists(KEYS).map(lambda cells: {"cells": cells})


@fuzz
@given(NOTEBOOKS.map(lambda value: json.dumps(value).encode()) | mutated(SOLVED) | st.binary())
def test_any_file_is_read_or_called_unreadable(data):
    with contextlib.suppress(Unreadable):
        assert all(isinstance(cell.source, str) for cell in read_cells("a", data))


PIECES = [
    "def f(x):",
    "\n",
    "    ",
    "%",
    "%%time",
    "!",
    "?",
    "=",
    "x",
    "(",
    ")",
    "'''",
    "\\",
    ";",
    "@",
    ">>> ",
    "\f",
    "/",
    ",",
]


@fuzz
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_any_cell_splits(source):
    assert all(statement.line >= 1 for statement in split(source))


@settings(fuzz, max_examples=60)
@given(mutated(SOLVED))
def test_no_damage_is_a_grader_error(grade, data):
    assert grade(data).status in ("graded", "unreadable")
