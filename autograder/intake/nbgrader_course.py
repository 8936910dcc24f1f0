"""Reads a stock nbgrader course, and writes nothing into it."""

import contextlib
import glob
import re
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ..course.deadlines import parse_moment
from ..errors import Refusal
from ..record.students import Person

_CONFIGS = ("nbgrader_config.py", "nbgrader_config.json")


@dataclass(frozen=True)
class ManualMark:
    """What a person entered for one cell of one submission."""

    assignment: str
    student: str
    notebook: str
    cell: str
    kind: str  # "mark", "extra" or "comment", as in the record
    value: float | str


class NbgraderCourse:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        if not self.root.is_dir():
            raise Refusal(f"{root} is not a folder.")
        self._config = _read_config(self.root)
        self._tables = _read_gradebook(self._gradebook())
        if not self.folders("source"):
            raise Refusal(
                f"{root} is not an nbgrader course: it has no assignment in {self._step('source')}/. "
                "Give the folder that holds nbgrader_config.py."
            )

    def setting(self, name: str, default: Any = None) -> Any:
        """Such as "CourseDirectory.course_id". One that was only appended to starts from the default."""
        section, key = name.split(".")
        value = self._config.get(section, {}).get(key, default)
        return value.get_value(default or []) if hasattr(value, "get_value") else value

    def _step(self, step: str) -> str:
        return str(self.setting(f"CourseDirectory.{step}_directory", step))

    def path(self, name: str) -> Path:
        """A path from its settings, which may date from another machine."""
        old_root = Path(self.setting("CourseDirectory.root", self.root))
        path = Path(name)
        return self.root / (path.relative_to(old_root) if path.is_relative_to(old_root) else path)

    def _gradebook(self) -> Path | None:
        url = self.setting("CourseDirectory.db_url")
        if url and not url.startswith("sqlite:///"):
            raise Refusal(
                f"Its gradebook is on a server ({url.partition(':')[0]}); only SQLite's can be read."
            )
        path = self.path(url.removeprefix("sqlite:///") if url else "gradebook.db")
        if url and not path.exists():
            raise Refusal(f"Its gradebook, {path}, does not exist. Correct db_url in its nbgrader_config.py.")
        return path if path.exists() else None

    def folders(self, step: str) -> dict[tuple[str, str], Path]:
        """By assignment and student, who is "" for a source."""
        layout = self.setting(
            "CourseDirectory.directory_structure", "{nbgrader_step}/{student_id}/{assignment_id}"
        )

        def path(student: str, assignment: str) -> str:
            student = "." if step == "source" else student
            named = layout.format(
                nbgrader_step=self._step(step), student_id=student, assignment_id=assignment
            )
            return str(self.path(named))

        marked = path("\0s", "\0a")
        pattern = (
            re.escape(marked).replace("\0s", "(?P<student>[^/]+)").replace("\0a", "(?P<assignment>[^/]+)")
        )
        found = {}
        for name in sorted(glob.glob(re.sub("\0.", "*", glob.escape(marked)))):
            if (match := re.fullmatch(pattern, name)) and Path(name).is_dir():
                found[match["assignment"], match.groupdict().get("student", "")] = Path(name)
        return found

    def _by_id(self, table: str) -> dict[str, dict[str, Any]]:
        return {row["id"]: row for row in self._tables.get(table, [])}

    @cached_property
    def people(self) -> list[tuple[Person, str]]:
        """Each with the id that the LMS has for them, if nbgrader knows it."""
        rows = {row["id"]: row for row in self.setting("CourseDirectory.db_students", [])} | self._by_id(
            "student"
        )
        fields = ("id", "first_name", "last_name", "email")
        return [
            (Person(*(str(row.get(key) or "") for key in fields)), str(row.get("lms_user_id") or ""))
            for row in rows.values()
        ]

    @cached_property
    def due_dates(self) -> dict[str, datetime]:
        rows = [*self.setting("CourseDirectory.db_assignments", []), *self._tables.get("assignment", [])]
        return {row["name"]: read_time(row["duedate"]) for row in rows if row.get("duedate")}

    @cached_property
    def _submissions(self) -> dict[str, tuple[str, str, dict[str, Any]]]:
        names = self._by_id("assignment")
        rows = self._by_id("submitted_assignment").items()
        return {
            key: (names[r["assignment_id"]]["name"], r["student_id"], r)
            for key, r in rows
            if r["assignment_id"] in names
        }

    @cache  # noqa: B019
    def extensions(self, assignment: str) -> dict[str, datetime]:
        due, epoch = self.due_dates.get(assignment), datetime(1970, 1, 1, tzinfo=UTC)
        return {
            student: due + (read_time(row["extension"]) - epoch)
            for name, student, row in self._submissions.values()
            if due and name == assignment and row.get("extension")
        }

    @cached_property
    def graded_at(self) -> dict[tuple[str, str], datetime | None]:
        """The timestamp of each attempt that was graded, by assignment and student."""
        return {
            (a, s): row["timestamp"] and read_time(row["timestamp"])
            for a, s, row in self._submissions.values()
        }

    @cached_property
    def penalised(self) -> set[tuple[str, str]]:
        """The assignment and student of each attempt that lost points for being late."""
        rows = (
            row for row in self._tables.get("submitted_notebook", []) if row.get("late_submission_penalty")
        )
        return {
            self._submissions[row["assignment_id"]][:2]
            for row in rows
            if row["assignment_id"] in self._submissions
        }

    def entries(self) -> Iterator[ManualMark]:
        copies, notebooks = self._by_id("submitted_notebook"), self._by_id("notebook")
        # Before nbgrader 0.6, each kind of cell had a table of its own.
        cells = self._by_id("grade_cell") | self._by_id("solution_cell") | self._by_id("base_cell")
        for kind, table, column in (
            ("mark", "grade", "manual_score"),
            ("extra", "grade", "extra_credit"),
            ("comment", "comment", "manual_comment"),
        ):
            for row in self._tables.get(table, []):
                with contextlib.suppress(KeyError):  # nbgrader leaves rows behind when their owner is removed
                    copy = copies[row["notebook_id"]]
                    assignment, student, _ = self._submissions[copy["assignment_id"]]
                    if row[column] is not None:
                        where = notebooks[copy["notebook_id"]]["name"], cells[row["cell_id"]]["name"]
                        yield ManualMark(assignment, student, *where, kind, row[column])


def read_time(written: object) -> datetime:
    """A time without a zone is in UTC for nbgrader, which also reads spellings that we do not."""
    try:
        return parse_moment(written, UTC)
    except ValueError:
        from nbgrader.utils import parse_utc

        moment: datetime = parse_utc(str(written))
        return moment.replace(tzinfo=UTC)


def _read_config(root: Path) -> Any:
    from traitlets.config.loader import Config, JSONFileConfigLoader, PyFileConfigLoader

    config, writes, sys.dont_write_bytecode = Config(), sys.dont_write_bytecode, True
    try:
        for name, loader in zip(_CONFIGS, (PyFileConfigLoader, JSONFileConfigLoader), strict=True):
            if (root / name).exists():
                with contextlib.chdir(root):
                    config.merge(loader(name, str(root)).load_config())
    except Exception as error:
        raise Refusal(f"{root / name} cannot be read: {type(error).__name__}: {error}") from None
    finally:
        sys.dont_write_bytecode = writes
    config.CourseDirectory = Config(
        {**config.get("NbGrader", {}), **config.CourseDirectory}
    )  # its older name
    return config


def _read_gradebook(path: Path | None) -> dict[str, list[dict[str, Any]]]:
    """From a copy, since even reading a database can leave files beside it."""
    if not path:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        for each in path.parent.glob(f"{glob.escape(path.name)}*"):
            if each.name.removeprefix(path.name) in ("", "-wal", "-journal"):
                shutil.copyfile(each, Path(folder, each.name))
        try:
            with contextlib.closing(sqlite3.connect(Path(folder, path.name))) as db:
                db.row_factory = sqlite3.Row
                names = [name for [name] in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
                return {
                    name: [*map(dict, db.execute(f"SELECT * FROM [{name}]"))]
                    for name in names
                    if name.isidentifier()
                }
        except sqlite3.DatabaseError as error:
            raise Refusal(f"{path} cannot be read: {error}. Nothing was written.") from None
