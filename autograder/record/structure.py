"""Keeps an assignment's cells in the gradebook equal to its rubric, even after grading has begun."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

from ..course.assignment import Assignment
from ..course.rubric import Item
from ..notebook.cells import is_answer
from .database import NEW_ID, Database

_TABLES = {"GradeCell": "grade_cells", "TaskCell": "task_cells", "SolutionCell": "solution_cells"}


@dataclass(frozen=True)
class Layout:
    """An assignment's row ids."""

    assignment: str
    notebook: str
    graded: dict[str, str]  # by grade_id, the cells that carry a score
    commented: tuple[str, ...]  # the cells that carry a comment


def stored_rubric(db: Database, name: str) -> tuple[str, tuple[Item, ...]]:
    """The rubric as last seen, and the fingerprint that the assignment had then."""
    query = "SELECT fingerprint, items FROM spingrade_rubric WHERE assignment = ?"
    fingerprint, items = db.execute(query, [name]).fetchone() or ("", "[]")
    return fingerprint, tuple(Item(**item | {"about": tuple(item["about"])}) for item in json.loads(items))


def sync(db: Database, course_id: str, assignment: Assignment, rubric: Sequence[Item]) -> Layout:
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
        _retire(db, ids.pop((name, kind)), name, kind)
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
    graded = {name: cell for (name, kind), cell in ids.items() if kind != "SolutionCell"}
    commented = tuple(cell for (_, kind), cell in ids.items() if kind != "GradeCell")
    return Layout(assignment_id, notebook, graded, commented)


def _retire(db: Database, cell: str, name: str, kind: str) -> None:
    """Remove a cell, and set aside what people entered for it, in case it returns."""
    db.execute(
        """REPLACE INTO spingrade_retired
           SELECT notebook_id, :name, :kind, max(score), max(extra), max(comment) FROM (
               SELECT notebook_id, manual_score AS score, extra_credit AS extra, NULL AS comment
               FROM grade WHERE cell_id = :cell
               UNION ALL SELECT notebook_id, NULL, NULL, manual_comment FROM comment WHERE cell_id = :cell)
           WHERE coalesce(score, extra, comment) IS NOT NULL GROUP BY notebook_id""",
        {"cell": cell, "name": name, "kind": kind},
    )
    for table, column in (
        ("grade", "cell_id"),
        ("comment", "cell_id"),
        (_TABLES[kind], "id"),
        ("base_cell", "id"),
    ):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", [cell])


def _add(db: Database, notebook: str, cell: str, name: str, kind: str) -> None:
    """Add a cell to the notebook and to every submission of it, with whatever was set aside for it."""
    values = {"notebook": notebook, "cell": cell, "name": name, "kind": kind}
    db.execute(
        "INSERT INTO base_cell (id, name, notebook_id, type) VALUES (:cell, :name, :notebook, :kind)", values
    )
    source = """FROM submitted_notebook AS copy LEFT JOIN spingrade_retired AS old
                ON old.notebook_id = copy.id AND item = :name AND type = :kind
                WHERE copy.notebook_id = :notebook"""
    if kind == "SolutionCell":
        db.execute("INSERT INTO solution_cells VALUES (:cell)", values)
    else:
        db.execute(
            "INSERT INTO grade (id, notebook_id, cell_id, manual_score, extra_credit, needs_manual_grade) "
            f"SELECT {NEW_ID}, copy.id, :cell, manual_score, extra_credit, manual_score IS NULL {source}",
            values,
        )
    if kind != "GradeCell":
        db.execute(
            "INSERT INTO comment (id, notebook_id, cell_id, manual_comment) "
            f"SELECT {NEW_ID}, copy.id, :cell, manual_comment {source}",
            values,
        )
    db.execute(
        "DELETE FROM spingrade_retired WHERE item = :name AND type = :kind "
        "AND notebook_id IN (SELECT id FROM submitted_notebook WHERE notebook_id = :notebook)",
        values,
    )
