"""Brings a gradebook to the present format. nbgrader's bare tables count as format 0."""

import json

from ..course.folder import Course
from ..course.results import Result
from ..course.submission import Submission, survey
from . import events, mirror, structure, students
from .events import Database
from .history import UNKNOWN_ATTEMPT, WHOLE, Stored, add_attempt, add_result, hold_key
from .mirror import COPIES, POINTS
from .standing import Ledger, Standing
from .students import Directory

_FORMAT_1 = ("spingrade_result", "spingrade_override", "spingrade_retired")


def migrate(course: Course, db: Database, version: int) -> None:
    for statement in (
        *(events.TABLES if version < 2 else ()),
        *students.TABLES,
        *structure.TABLES,
        *mirror.TABLES,
    ):
        db.execute(statement)
    if version == 2:  # its triggers knew only assignments of one notebook
        return
    if not version:
        _manual_work(db, {})
        return
    submissions = {name: survey(course, name) for name in course.names()}
    _attempts(course, db, submissions)
    _results(db)
    query = "SELECT assignment, student, item, score, reason, digest FROM spingrade_override"
    overrides = db.execute(query).fetchall()
    # An override of one item was nbgrader's manual score, with only its reason in our table.
    reasons = {(name, student, item, score): reason for name, student, item, score, reason, _ in overrides}
    _manual_work(db, reasons)
    _retired(db, reasons)
    for key, student in db.execute("SELECT key, student FROM spingrade_alias WHERE kind = 'file'").fetchall():
        events.append(db, "owner", key=key, sender="", origin="", students=[student], wrong=[])
    db.execute("DELETE FROM spingrade_alias WHERE kind = 'file'")
    for table in _FORMAT_1:
        db.execute(f"DROP TABLE {table}")
    standings = _keep_scores(course, db, submissions)
    for name, student, item, score, reason, digest in overrides:
        if item == WHOLE:
            now = standings.get((name, student))
            seen = {"automatic": now.automatic, "out_of": now.max_score} if now and now.stored else {}
            events.append(db, "override", name, student, value=score, reason=reason, digest=digest, **seen)


Submissions = dict[str, dict[str, Submission]]  # by assignment and student
Reasons = dict[tuple[str, str, str, float], str]  # by assignment, student, item and score


def _attempts(course: Course, db: Database, submissions: Submissions) -> None:
    for folder in sorted(course.root.glob("attempts/*/*/[!.]*/"), reverse=True):
        add_attempt(db, folder.parent.name, folder.parent.parent.name, Submission.read(folder), counts=False)
    for name, current in submissions.items():
        for student, submission in current.items():
            add_attempt(db, name, student, submission, by_hand=True)  # for all that format 1 can tell


def _results(db: Database) -> None:
    for name, student, fingerprint, digest, confined, text in db.execute(
        "SELECT assignment, student, fingerprint, digest, confined, result FROM spingrade_result"
    ).fetchall():
        result = Result.restore(json.loads(text))
        add_result(db, name, student, Stored(fingerprint, digest, bool(confined), result, engine=1))


def _manual_work(db: Database, reasons: Reasons) -> None:
    def entered(table: str, columns: str, condition: str) -> list[tuple[str, ...]]:
        return db.execute(
            f"SELECT assignment.name, student_id, {structure.ITEM}, {columns} FROM {table} "
            f"CROSS JOIN {COPIES} JOIN base_cell AS cell "
            f"WHERE copy.id = {table}.notebook_id AND cell.id = cell_id AND {condition}"
        ).fetchall()

    columns = f"manual_score, auto_score, {POINTS}, needs_manual_grade"
    for name, student, item, score, automatic, out_of, unconfirmed in entered(
        "grade", columns, "manual_score NOT NULL"
    ):
        seen = {"automatic": automatic, "out_of": out_of} | (
            {"digest": UNKNOWN_ATTEMPT} if unconfirmed else {}
        )
        reason = reasons.get((name, student, item, float(score)), "")
        events.append(db, "mark", name, student, item=item, value=score, reason=reason, **seen)
    for kind, table, column in (("extra", "grade", "extra_credit"), ("comment", "comment", "manual_comment")):
        for name, student, item, value in entered(table, column, f"{column} NOT NULL"):
            events.append(db, kind, name, student, item=item, value=value, digest=UNKNOWN_ATTEMPT)


def _retired(db: Database, reasons: Reasons) -> None:
    """What people had entered for items that were then removed."""
    for name, student, item, *values in db.execute(
        "SELECT assignment.name, student_id, item, manual_score, extra_credit, manual_comment "
        f"FROM {COPIES} JOIN spingrade_retired AS old ON old.notebook_id = copy.id"
    ).fetchall():
        for kind, value in zip(("mark", "extra", "comment"), values, strict=True):
            if value is not None:
                reason = reasons.get((name, student, item, value), "")
                events.append(db, kind, name, student, item=item, value=value, reason=reason)


def _keep_scores(course: Course, db: Database, submissions: Submissions) -> dict[tuple[str, str], Standing]:
    """Format 1 held no work, so whatever had a score is accepted at that score."""
    directory = Directory(course, db)
    found: dict[tuple[str, str], Standing] = {}
    for name, current in submissions.items():
        if current:
            ledger = Ledger(course, db, course.assignment(name), directory, [])
            standings = ledger.standings(structure.stored_rubric(db, name)[1], current)
            found |= {(name, standing.person.id): standing for standing in standings}
    for (name, student), standing in found.items():
        for doubt in standing.doubts if standing.stored else ():
            digest, item, cause = hold_key(submissions[name][student].digest, WHOLE, doubt)
            about = {"digest": digest, "item": item, "cause": cause}
            events.append(db, "accepted", name, student, **about, reason="it had a score in format 1")
    return found
