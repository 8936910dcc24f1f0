"""Courses as each format version stored them. They must open, whole, for ever: add files, never edit one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from conftest import Desk

from autograder.record.database import FORMAT


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_course_opens_with_its_grades(tmp_path, version):
    stored, desk = (
        json.loads((Path(__file__).parent / f"stored/format-{version}.json").read_bytes()),
        Desk(tmp_path),
    )
    for name, text in stored["files"].items():
        desk.write(name, text)
    with closing(sqlite3.connect(tmp_path / "gradebook.db")) as db:
        db.executescript("\n".join(stored["gradebook"]))
    expected = {"01": 2, "02": 2.5, "03": "unreadable", "04": 2}
    assert desk.totals("demo") == expected
    assert "The range starts at 10" in desk.scores("demo")["01"]["checks"][1]["message"]
    assert "3 pages" in desk.run("feedback").out
    assert "ran 0 new" in desk.run("grade").out
    desk.run("grade", "--force")
    assert desk.totals("demo") == expected
