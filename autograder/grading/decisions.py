"""What a TA decides: a score of their own, or that held work counts as it is."""

import math
from collections.abc import Sequence

from ..course.folder import Course
from ..errors import Refusal
from ..record.database import open_gradebook
from ..record.scores import WHOLE, Override, accept, set_override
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


def accept_held(course: Course, assignment: str, students: Sequence[str]) -> list[Standing]:
    """Release these students' held work, or everyone's, and return the standings that follow."""
    with course.lock():
        standings = {standing.person.id: standing for standing in load_standings(course, [assignment])}
        for student in students:
            if student not in standings:
                raise Refusal(f"There is no student {student!r}. `spingrade scores` lists them.")
            if not (standings[student].holds or standings[student].status == "graded"):
                why = "; ".join([standings[student].status, *standings[student].remarks("en")])
                raise Refusal(f"{student}'s work is not held ({why}). Nothing was accepted.")
        held = [s for student, s in standings.items() if s.holds and (student in students or not students)]
        with open_gradebook(course) as db, db:
            for standing in held:
                assert standing.submission
                marks = (line.mark for line in standing.lines if line.hold and line.mark)
                accept(db, standing.assignment, standing.person.id, standing.submission.digest, marks)
        released = {standing.person.id for standing in held}
        return [s for s in load_standings(course, [assignment]) if s.person.id in released]
