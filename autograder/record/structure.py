"""Keeps an assignment's cells in the gradebook equal to its rubric, even after grading has begun."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from ..course.assignment import Assignment
from ..course.rubric import Item
from ..notebook.cells import is_answer
from .events import Database

NEW_ID = "lower(hex(randomblob(16)))"  # SQL for a row id of nbgrader's kind
# SQL for the id of the item that a row of base_cell, called `cell`, stands for
ITEM = """(SELECT CASE WHEN (SELECT count(*) FROM notebook WHERE assignment_id = own.assignment_id) > 1
    THEN own.name || '/' ELSE '' END || cell.name FROM notebook AS own WHERE own.id = cell.notebook_id)"""
TABLES = [
    "CREATE TABLE IF NOT EXISTS spingrade_rubric (assignment TEXT PRIMARY KEY, fingerprint TEXT, items TEXT)"
]

_TABLES = {"GradeCell": "grade_cells", "TaskCell": "task_cells", "SolutionCell": "solution_cells"}


@dataclass(frozen=True)
class Layout:
    """A notebook's row ids."""

    assignment: str
    notebook: str
    graded: dict[str, str]  # by item, the cells that carry a score
    commented: dict[str, str]  # and those that carry a comment


def stored_rubric(db: Database, name: str) -> tuple[str, tuple[Item, ...]]:
    """The rubric as last seen, and the fingerprint that the assignment had then."""
    query = "SELECT fingerprint, items FROM spingrade_rubric WHERE assignment = ?"
    fingerprint, items = db.execute(query, [name]).fetchone() or ("", "[]")
    return fingerprint, tuple(Item(**item | {"about": tuple(item["about"])}) for item in json.loads(items))


def sync(db: Database, course_id: str, assignment: Assignment, rubric: Sequence[Item]) -> None:
    db.execute("INSERT OR IGNORE INTO course VALUES (?)", [course_id])
    db.execute(
        f"INSERT INTO assignment (id, name, course_id) VALUES ({NEW_ID}, ?, ?) "
        "ON CONFLICT (name) DO UPDATE SET course_id = excluded.course_id",
        [assignment.name, course_id],
    )
    [[assignment_id]] = db.execute("SELECT id FROM assignment WHERE name = ?", [assignment.name])
    known = dict(db.execute("SELECT name, id FROM notebook WHERE assignment_id = ?", [assignment_id]))
    spare = [row for name, row in known.items() if name not in assignment.notebooks]  # renamed, or removed
    for part in assignment.parts:
        notebook = known.get(part.notebook) or (spare.pop() if spare else uuid4().hex)
        db.execute(
            "INSERT INTO notebook (id, name, assignment_id, kernelspec) VALUES (?, ?, ?, '{}') "
            "ON CONFLICT (id) DO UPDATE SET name = excluded.name",
            [notebook, part.notebook, assignment_id],
        )
        _sync_cells(db, notebook, part, [item for item in rubric if item.notebook == part.only])
    for notebook in spare:
        for cell, kind in db.execute(
            "SELECT id, type FROM base_cell WHERE notebook_id = ?", [notebook]
        ).fetchall():
            _remove(db, cell, kind)
        db.execute("DELETE FROM submitted_notebook WHERE notebook_id = ?", [notebook])
        db.execute("DELETE FROM notebook WHERE id = ?", [notebook])
    items = json.dumps([vars(item) for item in rubric])
    db.execute(
        "REPLACE INTO spingrade_rubric VALUES (?, ?, ?)", [assignment.name, assignment.fingerprint, items]
    )


def _sync_cells(db: Database, notebook: str, assignment: Assignment, rubric: Sequence[Item]) -> None:
    cells = {cell.grade_id: cell for cell in assignment.master}
    wanted: dict[tuple[str, str], tuple[float, str] | None] = {
        (name, "SolutionCell"): None for name, cell in cells.items() if is_answer(cell)
    }
    for item in rubric:
        task = item.manual and cells[item.grade_id].nbgrader.get("task")
        kind = "code" if not item.manual or cells[item.grade_id].kind == "code" else "markdown"
        wanted[item.grade_id, "TaskCell" if task else "GradeCell"] = item.points, kind

    rows = db.execute("SELECT name, type, id FROM base_cell WHERE notebook_id = ?", [notebook])
    ids = {(name, kind): cell for name, kind, cell in rows}
    for name, kind in ids.keys() - wanted.keys():
        _remove(db, ids.pop((name, kind)), kind)
    for (name, kind), worth in wanted.items():
        if (name, kind) not in ids:
            ids[name, kind] = uuid4().hex
            _add(db, notebook, ids[name, kind], name, kind)
        if worth:
            query = f"REPLACE INTO {_TABLES[kind]} (id, max_score, cell_type) VALUES (?, ?, ?)"
            db.execute(query, [ids[name, kind], *worth])


def layouts_of(db: Database, name: str) -> list[Layout]:
    """One for each notebook, or none unless nbgrader's tables have a cell for each item of the rubric."""
    rows = db.execute(
        f"SELECT assignment.id, notebook.id, {ITEM}, type, cell.id FROM assignment "
        "JOIN notebook ON assignment_id = assignment.id "
        "LEFT JOIN base_cell AS cell ON notebook_id = notebook.id WHERE assignment.name = ?",
        [name],
    )
    layouts: dict[str, Layout] = {}
    for assignment, notebook, item, kind, cell in rows:
        layout = layouts.setdefault(notebook, Layout(assignment, notebook, {}, {}))
        if kind in ("GradeCell", "TaskCell"):
            layout.graded[item] = cell
        if kind in ("SolutionCell", "TaskCell"):
            layout.commented[item] = cell
    graded = {item for layout in layouts.values() for item in layout.graded}
    whole = graded and all(item.id in graded for item in stored_rubric(db, name)[1])
    return list(layouts.values()) if whole else []


def _remove(db: Database, cell: str, kind: str) -> None:
    """What people entered for it stays on record, in case it returns."""
    for table, column in (
        ("grade", "cell_id"),
        ("comment", "cell_id"),
        (_TABLES[kind], "id"),
        ("base_cell", "id"),
    ):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", [cell])


def _add(db: Database, notebook: str, cell: str, name: str, kind: str) -> None:
    """Add a cell to the notebook, and to every submission of it."""
    db.execute(
        "INSERT INTO base_cell (id, name, notebook_id, type) VALUES (?, ?, ?, ?)",
        [cell, name, notebook, kind],
    )
    source = "FROM submitted_notebook WHERE notebook_id = ?"
    if kind == "SolutionCell":
        db.execute("INSERT INTO solution_cells VALUES (?)", [cell])
    else:
        columns = "id, notebook_id, cell_id, needs_manual_grade"
        db.execute(f"INSERT INTO grade ({columns}) SELECT {NEW_ID}, id, ?, 1 {source}", [cell, notebook])
    if kind != "GradeCell":
        columns = "id, notebook_id, cell_id"
        db.execute(f"INSERT INTO comment ({columns}) SELECT {NEW_ID}, id, ? {source}", [cell, notebook])
