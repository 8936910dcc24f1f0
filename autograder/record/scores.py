"""Results, manual work and lateness in the gradebook."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import uuid4

from ..course.assignment import Assignment
from ..course.results import Mark, Result
from .database import NEW_ID, Database
from .structure import Layout
from .students import Person, save_person

WHOLE = ""  # the item of an override that replaces the total

_THEIR_CELLS = "JOIN base_cell AS cell ON cell.notebook_id = copy.notebook_id WHERE student_id = :student"
_COPIES = """submitted_notebook AS copy
    JOIN submitted_assignment AS handed ON handed.id = copy.assignment_id
    JOIN assignment ON assignment.id = handed.assignment_id AND assignment.name = :name"""


@dataclass(frozen=True)
class Stored:
    """A result, and what it was computed from."""

    fingerprint: str
    digest: str
    confined: bool
    result: Result


@dataclass(frozen=True)
class Override:
    score: float
    reason: str
    digest: str  # of the submission that the TA was looking at


@dataclass
class ManualWork:
    """What people entered for one submission, by grade_id."""

    scores: dict[str, float] = field(default_factory=dict)
    extra_credit: dict[str, float] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    overrides: dict[str, Override] = field(default_factory=dict)
    unconfirmed: list[str] = field(default_factory=list)  # scored before the latest attempt arrived
    retired: list[str] = field(default_factory=list)  # no longer in the rubric
    accepted: set[tuple[str, str, str]] = field(default_factory=set)  # each a `hold_key`


def hold_key(digest: str, mark: Mark) -> tuple[str, str, str]:
    """What a person accepts: this cause, for this check, in these files. A regrade that finds it again leaves
    it accepted."""
    return digest, mark.id, f"{mark.hold.kind} {mark.hold.details.get('what', '')}" if mark.hold else ""


def record(db: Database, layout: Layout | None, assignment: Assignment, student: str, stored: Stored) -> None:
    """Store a result, leaving manual work as it is. A broken assignment has no layout."""
    key = [assignment.name, student]
    before = db.execute(
        "SELECT digest FROM spingrade_result WHERE assignment = ? AND student = ?", key
    ).fetchone()
    result = stored.result
    values = [
        stored.fingerprint,
        stored.digest,
        stored.confined,
        *map(json.dumps, (result.stored(), result.work)),
    ]
    db.execute("REPLACE INTO spingrade_result VALUES (?, ?, ?, ?, ?, ?, ?)", key + values)
    save_person(db, Person(student))
    if layout:
        copy = _copy_of(db, layout, student)
        query = "SELECT digest, item, cause FROM spingrade_accepted WHERE assignment = ? AND student = ?"
        accepted = set(db.execute(query, key))
        scores = {m.id: m.score for m in result.marks if not m.hold or hold_key(stored.digest, m) in accepted}
        db.executemany(
            "INSERT INTO grade (id, notebook_id, cell_id, auto_score, needs_manual_grade) "
            f"VALUES ({NEW_ID}, ?1, ?2, ?3, ?3 IS NULL) "
            "ON CONFLICT (cell_id, notebook_id) DO UPDATE SET auto_score = ?3, "
            "needs_manual_grade = CASE WHEN manual_score IS NULL THEN ?3 IS NULL ELSE needs_manual_grade END",
            [(copy, cell, scores.get(name)) for name, cell in layout.graded.items()],
        )
    if before and before[0] != stored.digest:  # the formgrader then asks a TA to confirm each manual score
        db.execute(
            "UPDATE grade SET needs_manual_grade = 1 WHERE manual_score IS NOT NULL "
            f"AND (cell_id, notebook_id) IN (SELECT cell.id, copy.id FROM {_COPIES} {_THEIR_CELLS})",
            {"name": assignment.name, "student": student},
        )


def _copy_of(db: Database, layout: Layout, student: str) -> str:
    """The id of the student's submitted notebook, created with its comment rows if need be."""

    def row(table: str, columns: tuple[str, str], values: list[str]) -> str:
        query = f"INSERT OR IGNORE INTO {table} (id, {columns[0]}, {columns[1]}) VALUES (?, ?, ?)"
        if db.execute(query, [new := uuid4().hex, *values]).rowcount:
            return new
        query = f"SELECT id FROM {table} WHERE {columns[0]} = ? AND {columns[1]} = ?"
        return str(db.execute(query, values).fetchone()[0])

    handed = row("submitted_assignment", ("assignment_id", "student_id"), [layout.assignment, student])
    copy = row("submitted_notebook", ("notebook_id", "assignment_id"), [layout.notebook, handed])
    db.execute("UPDATE submitted_notebook SET flagged = coalesce(flagged, 0) WHERE id = ?", [copy])
    for cell in layout.commented:
        row("comment", ("cell_id", "notebook_id"), [cell, copy])
    return copy


def results(db: Database, name: str) -> dict[str, Stored]:
    """A result that nbgrader's own commands have removed from its tables is gone here too."""
    copies = {student for [student] in db.execute(f"SELECT student_id FROM {_COPIES}", {"name": name})}
    query = "SELECT student, fingerprint, digest, confined, result FROM spingrade_result WHERE assignment = ?"
    found = {
        student: Stored(fingerprint, digest, bool(confined), Result.restore(json.loads(result)))
        for student, fingerprint, digest, confined, result in db.execute(query, [name])
    }
    return {s: stored for s, stored in found.items() if s in copies or stored.result.status == "grader_error"}


def own_cells(db: Database, name: str, student: str) -> list[tuple[int, str]]:
    row = db.execute(
        "SELECT work FROM spingrade_result WHERE assignment = ? AND student = ?", [name, student]
    )
    return [(number, source) for [work] in row for number, source in json.loads(work)]


def manual_work(db: Database, name: str) -> defaultdict[str, ManualWork]:
    work: defaultdict[str, ManualWork] = defaultdict(ManualWork)

    def entered(table: str, columns: str, condition: str) -> Iterable[tuple[str, ...]]:
        return db.execute(
            f"SELECT student_id, cell.name, {columns} FROM {table} CROSS JOIN {_COPIES} "
            f"JOIN base_cell AS cell WHERE copy.id = {table}.notebook_id "
            f"AND cell.id = cell_id AND {condition}",
            {"name": name},
        )

    for student, item, score, unconfirmed in entered(
        "grade", "manual_score, needs_manual_grade", "manual_score IS NOT NULL"
    ):
        work[student].scores[item] = float(score)
        work[student].unconfirmed += [item] * bool(unconfirmed)
    for student, item, extra in entered("grade", "extra_credit", "extra_credit != 0"):
        work[student].extra_credit[item] = float(extra)
    for student, item, comment in entered("comment", "manual_comment", "manual_comment != ''"):
        work[student].comments[item] = comment
    query = "SELECT student, item, score, reason, digest FROM spingrade_override WHERE assignment = ?"
    for student, item, *override in db.execute(query, [name]):
        work[student].overrides[item] = Override(*override)
    query = (
        f"SELECT student_id, item FROM {_COPIES} JOIN spingrade_retired AS old ON old.notebook_id = copy.id"
    )
    for student, item in db.execute(query, {"name": name}):
        work[student].retired.append(item)
    query = "SELECT student, digest, item, cause FROM spingrade_accepted WHERE assignment = ?"
    for student, digest, item, cause in db.execute(query, [name]):
        work[student].accepted.add((digest, item, cause))
    return work


def accept(db: Database, name: str, student: str, digest: str, marks: Iterable[Mark]) -> None:
    """Let these held marks count as they are."""
    for mark in marks:
        db.execute(
            "REPLACE INTO spingrade_accepted VALUES (?, ?, ?, ?, ?)", [name, student, *hold_key(digest, mark)]
        )
        db.execute(
            "UPDATE grade SET auto_score = :score, needs_manual_grade = 0 "
            f"WHERE (cell_id, notebook_id) IN (SELECT cell.id, copy.id FROM {_COPIES} {_THEIR_CELLS} "
            "AND cell.name = :item)",
            {"name": name, "student": student, "item": mark.id, "score": mark.score},
        )


def set_override(db: Database, name: str, student: str, item: str, override: Override | None) -> bool:
    """Set or clear an override. One item's is nbgrader's manual score; false if it has no such row."""
    if item != WHOLE:
        changed = db.execute(
            "UPDATE grade SET manual_score = :score, "
            "needs_manual_grade = coalesce(:score, auto_score) IS NULL "
            f"WHERE (cell_id, notebook_id) IN (SELECT cell.id, copy.id FROM {_COPIES} {_THEIR_CELLS} "
            "AND cell.name = :item)",
            {"name": name, "student": student, "item": item, "score": override and override.score},
        )
        if not changed.rowcount:
            return False
    key = [name, student, item]
    db.execute("DELETE FROM spingrade_override WHERE assignment = ? AND student = ? AND item = ?", key)
    if override:
        db.execute(
            "INSERT INTO spingrade_override VALUES (?, ?, ?, ?, ?, ?)", [*key, *vars(override).values()]
        )
    return True


def set_lateness(
    db: Database,
    name: str,
    due: datetime | None,
    students: Iterable[tuple[str, datetime | None, datetime | None, float]],
) -> None:
    """Copy each student's (id, submission time, own deadline, penalty) to where nbgrader shows them."""

    def text(moment: datetime | None) -> str | None:
        return moment.replace(tzinfo=None).isoformat(" ", "microseconds") if moment else None

    db.execute("UPDATE assignment SET duedate = ? WHERE name = ?", [text(due), name])
    rows = db.execute(f"SELECT student_id, handed.id, copy.id FROM {_COPIES}", {"name": name})
    ids = {student: (handed, copy) for student, handed, copy in rows}
    for student, time, own_due, penalty in students:
        if student in ids:
            longer = own_due - due if due and own_due else timedelta()
            extension = text(datetime(1970, 1, 1) + longer) if longer else None  # SQLAlchemy's interval
            handed, copy = ids[student]
            query = "UPDATE submitted_assignment SET timestamp = ?, extension = ? WHERE id = ?"
            db.execute(query, [text(time), extension, handed])
            db.execute(
                "UPDATE submitted_notebook SET late_submission_penalty = ? WHERE id = ?", [penalty, copy]
            )
