"""Puts results on record, and keeps the formgrader's copies in step. For `grade` and the site alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..course.assignment import Assignment
from ..course.deadlines import due_date
from ..course.folder import Course
from ..course.results import Result
from ..course.submission import TIMESTAMP, format_timestamp
from ..record import mirror
from ..record.events import Database
from ..record.history import History, Stored, add_result
from ..record.standing import Standing
from ..record.structure import sync
from ..record.students import Person, save_person
from ..storage import write_file


def copies_folder(course: Course, assignment: str, student: str) -> Path:
    return course.root.joinpath("autograded", student, assignment)


def write_copies(course: Course, assignment: Assignment, student: str, result: Result) -> None:
    """Before `record`: the gradebook must never point to a notebook that is missing or old."""
    for name, data in result.copies.items():
        write_file(copies_folder(course, assignment.name, student) / name, data)


def record(
    course: Course,
    db: Database,
    assignment: Assignment,
    results: Sequence[tuple[str, Stored]],
    before: Mapping[str, History],
) -> None:
    """Inside a transaction."""
    if rubric := next((stored.result.rubric for _, stored in results if stored.result.rubric), None):
        sync(db, course.settings.course_id, assignment, rubric)
    for student, stored in results:
        save_person(db, Person(student))
        if not stored.repeats(before[student].stored):
            add_result(db, assignment.name, student, stored)
    mirror.copy_scores(db, assignment.name, [student for student, _ in results])


def copy_times(course: Course, db: Database, name: str, standings: Sequence[Standing]) -> None:
    """Inside a transaction. nbgrader expects a timestamp beside the graded notebook, equal to its own."""
    mirror.copy_times(db, name, due_date(course.settings, name), standings)
    for standing in standings:
        path = copies_folder(course, name, standing.person.id) / TIMESTAMP
        if not (standing.result and (submitted := standing.timing.submitted)):
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_bytes() != format_timestamp(submitted):
            write_file(path, format_timestamp(submitted))
