"""nbgrader's tables are a copy of the record, for its formgrader. Triggers record what a TA enters there.

The tables are used through sqlite3, because importing nbgrader takes longer than grading a class.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import uuid4

from .events import Database
from .history import histories
from .standing import Line, Standing, lines_of
from .structure import ITEM, NEW_ID, layouts_of, stored_rubric

COPIES = """submitted_notebook AS copy
    JOIN submitted_assignment AS handed ON handed.id = copy.assignment_id
    JOIN assignment ON assignment.id = handed.assignment_id"""
POINTS = """(SELECT max_score FROM grade_cells WHERE id = cell.id
    UNION ALL SELECT max_score FROM task_cells WHERE id = cell.id)"""
_GRADE = f"""INSERT INTO grade
    (id, notebook_id, cell_id, auto_score, manual_score, extra_credit, needs_manual_grade)
    VALUES ({NEW_ID}, ?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (cell_id, notebook_id)
    DO UPDATE SET auto_score = ?3, manual_score = ?4, extra_credit = ?5, needs_manual_grade = ?6"""
_COMMENT = f"""INSERT INTO comment (id, notebook_id, cell_id, manual_comment) VALUES ({NEW_ID}, ?1, ?2, ?3)
    ON CONFLICT (cell_id, notebook_id) DO UPDATE SET manual_comment = ?3"""


def _trigger(kind: str, table: str, change: str, data: str) -> str:
    return f"""CREATE TRIGGER spingrade_{kind} AFTER UPDATE ON {table}
        WHEN ({change}) AND NOT EXISTS (SELECT 1 FROM spingrade_copying) BEGIN
        INSERT INTO spingrade_event (actor, kind, assignment, student, data)
        SELECT 'formgrader', '{kind}', assignment.name, student_id, json_object('item', {ITEM}, {data})
        FROM {COPIES} JOIN base_cell AS cell WHERE copy.id = new.notebook_id AND cell.id = new.cell_id; END"""


_RESOLVED = "old.needs_manual_grade AND NOT new.needs_manual_grade AND new.manual_score IS NOT NULL"
TABLES = [
    "CREATE TABLE IF NOT EXISTS spingrade_copying (now INTEGER)",  # has a row only in our own transactions
    *(f"DROP TRIGGER IF EXISTS spingrade_{kind}" for kind in ("mark", "extra", "comment")),
    _trigger(
        "mark",
        "grade",
        f"new.manual_score IS NOT old.manual_score OR {_RESOLVED}",
        f"'value', new.manual_score, 'automatic', new.auto_score, 'out_of', {POINTS}",
    ),
    _trigger("extra", "grade", "new.extra_credit IS NOT old.extra_credit", "'value', new.extra_credit"),
    _trigger(
        "comment", "comment", "new.manual_comment IS NOT old.manual_comment", "'value', new.manual_comment"
    ),
]


@contextmanager
def _copying(db: Database) -> Iterator[None]:
    assert db.in_transaction
    db.execute("INSERT INTO spingrade_copying VALUES (1)")
    yield
    db.execute("DELETE FROM spingrade_copying")


def copies(db: Database, name: str, student: str | None = None) -> dict[str, tuple[str, str]]:
    """By student, the ids of their submitted assignment and of its first notebook, which bears a penalty."""
    query = (
        f"SELECT student_id, handed.id, copy.id FROM {COPIES} "
        "JOIN notebook ON notebook.id = copy.notebook_id "
        f"WHERE assignment.name = ?1 {'AND student_id = ?2' if student else ''} ORDER BY notebook.name DESC"
    )
    rows = db.execute(query, [name, student] if student else [name])
    return {whose: (handed, copy) for whose, handed, copy in rows}


def copy_scores(db: Database, name: str, students: Collection[str]) -> None:
    """Make these students' rows say what the record does, in the transaction that changed it."""
    if not (layouts := layouts_of(db, name)):
        return
    rubric, assignment = stored_rubric(db, name)[1], layouts[0].assignment
    with _copying(db):
        for student, history in histories(db, name, students).items():
            if not (stored := history.stored):
                _remove(db, assignment, student)
                continue
            handed = _row(db, "submitted_assignment", assignment_id=assignment, student_id=student)
            lines, comments = lines_of(rubric, stored, history), history.comments
            for layout in layouts:
                copy = _row(db, "submitted_notebook", notebook_id=layout.notebook, assignment_id=handed)
                db.execute(
                    "UPDATE submitted_notebook SET flagged = coalesce(flagged, 0) WHERE id = ?", [copy]
                )
                own = [(line, cell) for line in lines if (cell := layout.graded.get(line.item.id))]
                db.executemany(_GRADE, [(copy, cell, *_grade(line, stored.digest)) for line, cell in own])
                db.executemany(
                    _COMMENT, [(copy, cell, comments.get(item)) for item, cell in layout.commented.items()]
                )


def _grade(line: Line, digest: str) -> tuple[object, ...]:
    """The formgrader asks a TA to confirm a score that was given to an earlier attempt."""
    automatic = line.mark.score if line.mark and not line.hold else None
    waits = line.decision.digest != digest if line.decision else automatic is None
    return automatic, line.decision.score if line.decision else None, line.extra_credit or None, waits


def _row(db: Database, table: str, **values: str) -> str:
    """The id of the row with these two values, which is made if need be."""
    first, second = values
    query = f"INSERT OR IGNORE INTO {table} (id, {first}, {second}) VALUES (?, ?, ?)"
    if db.execute(query, [new := uuid4().hex, *values.values()]).rowcount:
        return new
    return str(
        db.execute(
            f"SELECT id FROM {table} WHERE {first} = ? AND {second} = ?", [*values.values()]
        ).fetchone()[0]
    )


def _remove(db: Database, assignment: str, student: str) -> None:
    handed = "SELECT id FROM submitted_assignment WHERE assignment_id = ? AND student_id = ?"
    notebooks = f"SELECT id FROM submitted_notebook WHERE assignment_id IN ({handed})"
    for table, column, ids in (
        ("grade", "notebook_id", notebooks),
        ("comment", "notebook_id", notebooks),
        ("submitted_notebook", "assignment_id", handed),
        ("submitted_assignment", "id", handed),
    ):
        db.execute(f"DELETE FROM {table} WHERE {column} IN ({ids})", [assignment, student])


def copy_times(db: Database, name: str, due: datetime | None, standings: Sequence[Standing]) -> None:
    def text(moment: datetime | None) -> str | None:
        return moment.replace(tzinfo=None).isoformat(" ", "microseconds") if moment else None

    db.execute("UPDATE assignment SET duedate = ? WHERE name = ?", [text(due), name])
    ids = copies(db, name, standings[0].person.id if len(standings) == 1 else None)
    for standing in standings:
        if standing.person.id in ids:
            own, (handed, copy) = standing.timing, ids[standing.person.id]
            longer = own.due - due if due and own.due else timedelta()
            extension = text(datetime(1970, 1, 1) + longer) if longer else None  # SQLAlchemy's interval
            query = "UPDATE submitted_assignment SET timestamp = ?, extension = ? WHERE id = ?"
            db.execute(query, [text(own.submitted), extension, handed])
            query = (
                "UPDATE submitted_notebook SET late_submission_penalty = ? * (id = ?) WHERE assignment_id = ?"
            )
            db.execute(query, [standing.penalty, copy, handed])
