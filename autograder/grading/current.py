"""Everyone's standing under the checks as they are now, which a worker describes if they have changed."""

from collections.abc import Sequence

from ..course.folder import Course
from ..course.submission import survey
from ..errors import Refusal
from ..record.database import open_gradebook
from ..record.events import transaction
from ..record.listings import worksheets
from ..record.standing import Ledger, Standing
from ..record.structure import stored_rubric
from ..record.students import Directory
from .pool import LocalPool


def load_standings(course: Course, names: Sequence[str] = ()) -> list[Standing]:
    """Every student's standing in the named assignments, or in all."""
    found = []
    with open_gradebook(course) as db, LocalPool(course, "describe", 1) as pool:
        directory, sheets = Directory(course, db), worksheets(db)
        for assignment in map(course.assignment, course.names(names)):
            with transaction(db, writing=False):  # one view of it, even while another command is grading
                known_for, rubric = stored_rubric(db, assignment.name)
                ledger = Ledger(course, db, assignment, directory, sheets)
            if known_for != assignment.fingerprint:
                try:
                    rubric = pool.rubric(assignment)
                except Refusal:
                    rubric = ()  # `grade` reports why
            found += ledger.standings(rubric, survey(course, assignment.name))
    return found
