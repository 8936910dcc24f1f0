"""A TA's own score for a submission, or for one item of it."""

import math

from ..course.folder import Course
from ..errors import Refusal
from ..record.database import open_gradebook
from ..record.scores import WHOLE, Override, set_override
from ..record.standing import Standing
from ..record.students import save_person
from .current import load_standings


def override_score(
    course: Course, assignment: str, student: str, item: str, score: float | None, reason: str
) -> Standing:
    """Set the score, or clear the override if it is None, and return the standing that follows."""

    def standing() -> Standing:
        for found in load_standings(course, [assignment]):
            if found.person.id == student:
                return found
        raise Refusal(f"There is no student {student!r}. `spingrade scores` lists them.")

    with course.lock():
        before = standing()
        worth = {WHOLE: before.max_score or 0} | {line.item.id: line.item.points for line in before.lines}
        if item not in worth:
            raise Refusal(f"{before.assignment} has no check {item!r}. It has: {', '.join([*worth][1:])}.")
        if score is not None and not (math.isfinite(score) and 0 <= score <= 2 * worth[item]):
            raise Refusal(
                f"The score must lie between 0 and {2 * worth[item]:g}, twice the {worth[item]:g} points."
            )
        if score is not None and not reason.strip():
            raise Refusal('Say why, with --reason "...". The student sees the reason in their feedback.')
        digest = before.submission.digest if before.submission else ""
        override = None if score is None else Override(score, reason.strip(), digest)
        with open_gradebook(course) as db, db:
            save_person(db, before.person)
            if not set_override(db, before.assignment, student, item, override):
                raise Refusal(
                    f"{student} has no graded submission. Run `spingrade grade`, or leave out --check."
                )
        return standing()
