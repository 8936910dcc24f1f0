"""Everyone's standing under the checks as they are now, which a worker describes if they have changed."""

from collections.abc import Sequence

from ..course.assignment import Assignment
from ..course.folder import Course
from ..course.rubric import Item
from ..course.submission import survey
from ..errors import Refusal
from ..record.database import open_gradebook
from ..record.events import transaction
from ..record.listings import current_rows, worksheets
from ..record.standing import Ledger, Standing
from ..record.structure import stored_rubric
from ..record.students import Directory
from ..workers.pool import LocalPool

_described: dict[str, tuple[Item, ...]] = {}  # by fingerprint


def load_standings(
    course: Course, names: Sequence[str] = (), students: Sequence[str] | None = None, backup: bool = True
) -> list[Standing]:
    """The standing of these students, or of all, in the named assignments, or in all."""
    found = []
    with open_gradebook(course, backup) as db:
        directory, sheets = Directory(course, db), worksheets(db)
        for assignment in map(course.assignment, course.names(names)):
            with transaction(db, writing=False):  # one view of it, even while another command is grading
                known = stored_rubric(db, assignment.name)
                ledger = Ledger(course, db, assignment, directory, sheets, students)
            rubric, name = current_rubric(course, assignment, *known), assignment.name
            if students is None:
                found += ledger.standings(rubric, survey(course, name))
            else:
                work, rows = survey(course, name, students), current_rows(course, name, sheets)
                found += [ledger.standing(s, rubric, work.get(s), rows.get(s)) for s in students]
    return found


def current_rubric(
    course: Course, assignment: Assignment, known_for: str, known: tuple[Item, ...]
) -> tuple[Item, ...]:
    """Empty if the assignment is broken: `grade` reports why."""
    if known_for == assignment.fingerprint:
        return known
    if assignment.fingerprint not in _described:
        with LocalPool(course, "describe", 1) as pool:
            try:
                _described[assignment.fingerprint] = pool.rubric(assignment)
            except Refusal:
                return ()
    return _described[assignment.fingerprint]


def points_of(course: Course, name: str) -> float:
    with open_gradebook(course, backup=False) as db:
        known = stored_rubric(db, name)
    return round(sum(item.points for item in current_rubric(course, course.assignment(name), *known)), 6)
