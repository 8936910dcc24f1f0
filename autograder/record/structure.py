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
TABLES = [
    "CREATE TABLE IF NOT EXISTS spingrade_rubric (assignment TEXT PRIMARY KEY, fingerprint TEXT, items TEXT)"
]

_TABLES = {"GradeCell": "grade_cells", "TaskCell": "task_cells", "SolutionCell": "solution_cells"}


@dataclass(frozen=True)
class Layout:
    """An assignment's row ids."""

    assignment: str
    notebook: str
    graded: dict[str, str]  # by grade_id, the cells that carry a score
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
    query = "SELECT id FROM notebook WHERE assignment_id = ? ORDER BY name = ? DESC"
    [notebook] = db.execute(query, [assignment_id, assignment.notebook]).fetchone() or [uuid4().hex]
    db.execute(
        "INSERT INTO notebook (id, name, assignment_id, kernelspec) VALUES (?, ?, ?, '{}') "
        "ON CONFLICT (id) DO UPDATE SET name = excluded.name",
        [notebook, assignment.notebook, assignment_id],
    )

    cells = {cell.grade_id: cell for cell in assignment.master}
    wanted: dict[tuple[str, str], tuple[float, str] | None] = {
        (name, "SolutionCell"): None for name, cell in cells.items() if is_answer(cell)
    }
    for item in rubric:
        task = item.manual and cells[item.id].nbgrader.get("task")
        kind = "code" if not item.manual or cells[item.id].kind == "code" else "markdown"
        wanted[item.id, "TaskCell" if task else "GradeCell"] = item.points, kind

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

    items = json.dumps([vars(item) for item in rubric])
    db.execute(
        "REPLACE INTO spingrade_rubric VALUES (?, ?, ?)", [assignment.name, assignment.fingerprint, items]
    )


def layout_of(db: Database, name: str) -> Layout | None:
    """None unless nbgrader's tables have a cell for each item of the stored rubric."""
    rows = db.execute(
        "SELECT assignment.id, notebook.id, cell.name, type, cell.id FROM assignment "
        "JOIN notebook ON assignment_id = assignment.id JOIN base_cell AS cell ON notebook_id = notebook.id "
        "WHERE assignment.name = ?",
        [name],
    ).fetchall()
    graded = {item: cell for _, _, item, kind, cell in rows if kind != "SolutionCell"}
    commented = {item: cell for _, _, item, kind, cell in rows if kind != "GradeCell"}
    whole = graded and all(item.id in graded for item in stored_rubric(db, name)[1])
    return Layout(rows[0][0], rows[0][1], graded, commented) if whole else None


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
