"""What a TA decides: a score of their own, that held work counts as it is, or what lateness costs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..course.deadlines import due_date, parse_moment, parse_zone
from ..course.folder import Course
from ..course.submission import TIMESTAMP, Submission, format_timestamp
from ..errors import Refusal
from ..grading.current import load_standings
from ..record import access, events, mirror
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.history import WHOLE, add_attempt, hold_key
from ..record.standing import Standing
from ..record.students import Directory, save_person
from ..storage import write_file
from .by_question import checked_score


def _standings(course: Course, assignment: str, typed: Sequence[str]) -> list[Standing]:
    with open_gradebook(course) as db:
        students = dict.fromkeys(map(Directory(course, db).known, typed))
    return load_standings(course, [assignment], list(students))


@contextmanager
def _deciding(course: Course, about: Sequence[Standing]) -> Iterator[Database]:
    with open_gradebook(course) as db, transaction(db):
        yield db
        for standing in about:
            save_person(db, standing.person)
            mirror.copy_scores(db, standing.assignment, [standing.person.id])


def _afterwards(course: Course, about: Sequence[Standing]) -> list[Standing]:
    if not about:
        return []
    name = about[0].assignment
    standings = _standings(course, name, [standing.person.id for standing in about])
    with open_gradebook(course) as db, transaction(db):
        mirror.copy_times(db, name, due_date(course.settings, name), standings)
    return standings


def override_score(
    course: Course, assignment: str, student: str, item: str, score: float | None, reason: str
) -> Standing:
    """Set the score, or clear the override if it is None, and return the standing that follows."""
    [before] = _standings(course, assignment, [student])
    lines = {line.item.id: line for line in before.lines}
    if item != WHOLE and item not in lines:
        raise Refusal(f"{before.assignment} has no check {item!r}. It has: {', '.join(lines)}.")
    worth = (before.max_score or 0) if item == WHOLE else lines[item].item.points
    if score is not None:
        checked_score(score, worth)
    if score is not None and not reason.strip():
        raise Refusal('Say why (--reason "..."). The student sees the reason in their feedback.')
    if item != WHOLE and not before.submission:
        raise Refusal(f"{student} has handed in nothing. To give a final score, leave out --check.")
    mark = lines[item].mark if item != WHOLE else None
    with _deciding(course, [before]) as db:
        events.append(
            db,
            "override" if item == WHOLE else "mark",
            before.assignment,
            before.person.id,
            item=item,
            value=score,
            reason=reason.strip(),
            digest=before.submission.digest if before.submission else "",
            out_of=worth,
            automatic=before.automatic if item == WHOLE else mark and mark.score,
        )
    return _afterwards(course, [before])[0]


def set_published(course: Course, assignments: Sequence[str], value: bool) -> None:
    with open_gradebook(course) as db, transaction(db):
        for name in assignments:
            access.set_published(db, name, value)


def accept_held(course: Course, assignment: str, students: Sequence[str], reason: str = "") -> list[Standing]:
    """Release these students' held work, or everyone's, and return the standings that follow."""
    named = _standings(course, assignment, students) if students else []
    for standing in named:
        if not (standing.holds or standing.status == "graded"):
            why = "; ".join([standing.status, *standing.remarks("en")])
            raise Refusal(f"{standing.person.id}'s work is not held ({why}). Nothing was accepted.")
    held = [standing for standing in named or load_standings(course, [assignment]) if standing.holds]
    with _deciding(course, held) as db:
        for standing in held:
            causes = [(line.item.id, line.hold) for line in standing.lines if line.hold]
            for item, hold in [*causes, *((WHOLE, doubt) for doubt in standing.doubts)]:
                digest, _, cause = hold_key(
                    standing.submission.digest if standing.submission else "", item, hold
                )
                who = standing.assignment, standing.person.id
                events.append(db, "accepted", *who, digest=digest, item=item, cause=cause, reason=reason)
    return _afterwards(course, held)


def extend(
    course: Course, assignment: str, students: Sequence[str], until: str | None, reason: str
) -> list[Standing]:
    """Give these students a deadline of their own, or with None take back one given here."""
    about = _standings(course, assignment, students)
    name = about[0].assignment
    try:
        due = parse_moment(until, parse_zone(course.settings.timezone)) if until else None
    except ValueError as error:
        raise Refusal(f"{error}.") from None
    if due and not ((usual := due_date(course.settings, name)) and usual < due):
        raise Refusal(
            f"An extension must end after {name}'s own deadline,"
            f" which is {course.settings.schedule(name).due or 'not set'}."
        )
    if due and not reason.strip():
        raise Refusal("Say why. The reason goes on record, and the student does not see it.")
    with _deciding(course, about) as db:
        for standing in about:
            value = format_timestamp(due).decode() if due else ""
            events.append(
                db, "extension", name=name, who=standing.person.id, value=value, reason=reason.strip()
            )
    return _afterwards(course, about)


def settle_lateness(
    course: Course, assignment: str, students: Sequence[str], time: str | None, waive: bool, reason: str
) -> list[Standing]:
    """Give the time of these students' attempts, or waive their penalty; with neither, undo a waiver."""
    try:
        stamp = time and format_timestamp(parse_moment(time, parse_zone(course.settings.timezone)))
    except ValueError as error:
        raise Refusal(f"--at: {error}.") from None
    with course.lock("collecting"):
        about = _standings(course, assignment, students)
        if absent := [standing.person.id for standing in about if not standing.submission]:
            raise Refusal(f"{absent[0]} has handed in nothing. Nothing was changed.")
        with _deciding(course, about) as db:
            for standing in about:
                assert standing.submission
                who, digest = (standing.assignment, standing.person.id), standing.submission.digest
                if waive != standing.waived:
                    events.append(db, "waived", *who, digest=digest, value=waive, reason=reason)
                if stamp:
                    folder = course.submitted(standing.person.id, standing.assignment)
                    write_file(folder / TIMESTAMP, stamp)
                    add_attempt(db, *who, Submission.read(folder), by_hand=True, reason=reason)
    return _afterwards(course, about)
