"""Courses as each format version stored them. They must open, whole, for ever: add files, never edit one."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from desk import Desk

from autograder.record.database import FORMAT

STORED = Path(__file__).parents[1] / "stored"


def unpack(name, folder):
    stored, desk = json.loads((STORED / f"{name}.json").read_bytes()), Desk(folder)
    for path, text in stored["files"].items():
        desk.write(path, text)
    with closing(sqlite3.connect(folder / "gradebook.db")) as db:
        db.executescript("\n".join(stored["gradebook"]))
    return desk, stored.get("scores")


def as_stored(desk):
    """The scores, in the form in which the release that wrote the course gave them."""
    fields = "status", "score", "raw_score", "penalty", "comments", "override_reason"
    return {
        student: {field: row[field] for field in fields}
        | {"checks": [[check["score"], check["override_reason"]] for check in row["checks"]]}
        for student, row in desk.scores("demo").items()
    }


def test_every_version_has_a_course():
    assert all((STORED / f"format-{version}.json").exists() for version in range(1, FORMAT + 1))


def test_format_1(tmp_path):
    desk, _ = unpack("format-1", tmp_path)
    expected = {"01": 2, "02": 2.5, "03": "unreadable", "04": 2}
    assert desk.totals("demo") == expected
    assert "The range starts at 10" in desk.scores("demo")["01"]["checks"][1]["message"]
    assert "4 pages" in desk.run("feedback").out
    out = desk.run("grade").out
    assert "ran 0 new" in out
    assert (
        "3 results come from an older engine, and still count. To redo them: spingrade grade --force" in out
    )
    assert "by hand" not in out
    assert "older engine" not in desk.run("grade", "--force").out
    assert desk.totals("demo") == expected


@pytest.mark.parametrize("name", ["format-1-manual-work", "format-2", "format-3"])
def test_manual_work_and_earlier_attempts(tmp_path, name):
    desk, expected = unpack(name, tmp_path)
    assert as_stored(desk) == expected
    assert "confirm: test_b" in desk.scores("demo")["ann"]["notes"]
    desk.run("grade", "--force")
    assert as_stored(desk) == expected

    returned = "@pytest.mark.points(2)\ndef test_gone(student):\n    assert student.a == 1"
    desk.append("solutions/demo/hidden/test_checks.py", returned)
    desk.run("grade")
    assert as_stored(desk)["di"]["checks"][2] == [0.5, "removed later"]
    desk.run("withdraw", "demo", "ann")
    desk.run("grade")
    assert desk.scores("demo")["ann"]["checks"][0]["score"] == 0  # her first attempt


@pytest.mark.parametrize("step", ["_results", "_retired", "_keep_scores"])
def test_a_kill_during_migration_loses_nothing(tmp_path, step):
    desk, expected = unpack("format-1-manual-work", tmp_path)
    script = f"""
import os, autograder.cli, autograder.record.migration as migration
def die(*given):
    next(db for db in given if hasattr(db, "execute")).execute("PRAGMA cache_spill = 1")
    real(*given)
    os.kill(os.getpid(), 9)
real, migration.{step} = migration.{step}, die
autograder.cli.main(["scores"])
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    assert as_stored(desk) == expected
    with closing(sqlite3.connect(tmp_path / "backups/gradebook-format-1.db")) as db:
        assert [*db.execute("PRAGMA user_version")] == [(1,)]
