"""Marking by question. Each change names what its author saw, so that none overwrites another's."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ..course.folder import Course
from ..course.rubric import Item
from ..errors import Refusal
from ..grading.current import load_standings
from ..grading.recording import copy_times
from ..record import events, mirror
from ..record.criteria import criteria
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.history import History, histories
from ..record.standing import Standing

MAX_WORDS = 5000  # characters of a comment, a request or an answer


class Conflict(Refusal):
    """Somebody else has changed it meanwhile."""


@dataclass(frozen=True)
class Seen:
    """One student's answer to one question, as it was when a TA opened it."""

    assignment: str
    student: str
    item: Item
    digest: str
    version: int  # the id of `History.last_entry` for the item, or 0
    teammates: Sequence[str] = ()  # who get the same marks


def checked_words(text: str, needed: str = "") -> str:
    text = text.replace("\r\n", "\n").strip()
    if len(text) > MAX_WORDS or (needed and not text):
        raise Refusal(needed if not text else f"That is longer than {MAX_WORDS} characters.")
    return text


def checked_score(score: float, points: float) -> float:
    if not (math.isfinite(score) and 0 <= score <= 2 * points):
        raise Refusal(f"The score must lie between 0 and {2 * points:g}, twice the {points:g} points.")
    return score


@contextmanager
def _changing(course: Course, seen: Seen) -> Iterator[tuple[History, Callable[..., None]]]:
    """Gives the student's history, and a function that records an event for them and their teammates."""
    name, item = seen.assignment, seen.item.id
    standings = load_standings(course, [name], [seen.student, *seen.teammates], backup=False)
    students = [s.person.id for s in standings if s.submission and s.submission.digest == seen.digest]
    if seen.student not in students:
        raise Conflict("The student has handed in again since you opened this. Nothing was changed.")
    with open_gradebook(course, backup=False) as db:
        with transaction(db):
            everyone = histories(db, name, students)
            if (latest := everyone[seen.student].last_entry(item)) and latest.id != seen.version:
                raise Conflict(
                    f"{latest.actor} has marked this since you opened it. Their marks are shown,"
                    f" and yours was not saved."
                )
            given = {s: (everyone[s].marks.get(item), everyone[s].comments.get(item)) for s in students}
            students = [each for each in students if given[each] == given[seen.student]]

            def record(kind: str, **facts: object) -> None:
                for student in students:
                    events.append(db, kind, name, student, item=item, digest=seen.digest, **facts)

            yield everyone[seen.student], record
            mirror.copy_scores(db, name, students)
        _copy_penalties(course, db, name, students)


def _copy_penalties(course: Course, db: Database, name: str, students: list[str]) -> None:
    standings: list[Standing] = load_standings(course, [name], students, backup=False) if students else []
    with transaction(db):
        copy_times(course, db, name, standings)


def toggle(course: Course, seen: Seen, criterion: int) -> None:
    with _changing(course, seen) as (history, record):
        if criterion not in history.criteria or history.criteria[criterion].item != seen.item.id:
            raise Conflict("That item has been removed.")
        decision = history.marks.get(seen.item.id)
        applied = sorted({each.id for each in (decision.applied if decision else ())} ^ {criterion})
        total = seen.item.points + sum(history.criteria[each].points for each in applied)
        value = max(0.0, min(total, seen.item.points)) if applied else None
        record("mark", value=value, applied=applied, out_of=seen.item.points)


def set_score(course: Course, seen: Seen, score: float | None) -> None:
    """Give an answer a score, in place of any items. None leaves it unmarked."""
    value = None if score is None else checked_score(score, seen.item.points)
    with _changing(course, seen) as (_, record):
        record("mark", value=value, out_of=seen.item.points)


def confirm(course: Course, seen: Seen) -> None:
    """Let the marks on an earlier attempt stand for this one."""
    with _changing(course, seen) as (history, record):
        if decision := history.marks.get(seen.item.id):
            applied = [each.id for each in decision.applied]
            record(
                "mark", value=decision.score, applied=applied, reason=decision.reason, out_of=seen.item.points
            )


def set_comment(course: Course, seen: Seen, text: str) -> None:
    with _changing(course, seen) as (history, record):
        if (text := checked_words(text)) != history.comments.get(seen.item.id, ""):
            record("comment", value=text)


def save_criterion(
    course: Course,
    assignment: str,
    item: Item,
    text: str,
    points: float,
    key: int = 0,
    version: int = 0,
    removed: bool = False,
) -> None:
    """Add a marking item, or change the one with this `key` for everybody who has it."""
    text = checked_words(text, "An item needs its words, which the student will read.")
    if not abs(points) <= item.points:
        raise Refusal(f"An item can add or take at most the question's {item.points:g} points.")
    with open_gradebook(course, backup=False) as db:
        with transaction(db):
            old = criteria(db, assignment).get(key)
            if key and (not old or (old.item, old.version) != (item.id, version)):
                raise Conflict(
                    "Somebody else has changed that item since you opened it. Yours was not saved."
                )
            events.append(
                db, "criterion", assignment, id=key, item=item.id, text=text, points=points, removed=removed
            )
            marks = events.select(db, assignment=assignment, kind="mark") if key else []
            affected = sorted({event.student for event in marks if key in event.data.get("applied", ())})
            mirror.copy_scores(db, assignment, affected)
        _copy_penalties(course, db, assignment, affected)


def ask_for_regrade(course: Course, assignment: str, student: str, item: str, text: str) -> None:
    with open_gradebook(course, backup=False) as db, transaction(db):
        requests = histories(db, assignment, [student])[student].requests
        if not any(each.item == item and each.answer is None for each in requests.values()):
            events.append(
                db, "asked", assignment, student, item=item, value=checked_words(text, "Say what to look at.")
            )


def answer_request(
    course: Course, assignment: str, student: str, key: int, text: str, score: float | None
) -> None:
    """The student sees the answer, and any new score for that item, at once."""
    [standing] = load_standings(course, [assignment], [student], backup=False)
    text = checked_words(text, "The student needs an answer in words.")
    with open_gradebook(course, backup=False) as db:
        with transaction(db):
            request = histories(db, assignment, [student])[student].requests.get(key)
            if not request or request.answer is not None:
                raise Conflict(
                    f"{request.answered_by if request else 'Somebody'} has answered this already."
                    f" Yours was not saved."
                )
            events.append(db, "answered", assignment, student, item=request.item, request=key, value=text)
            if score is not None:
                line = next((line for line in standing.lines if line.item.id == request.item), None)
                if not (line and standing.submission):
                    raise Refusal("That item, or the work, is no longer there. Answer without a score.")
                seen = {
                    "digest": standing.submission.digest,
                    "out_of": line.item.points,
                    "automatic": line.mark and line.mark.score,
                }
                value = checked_score(score, line.item.points)
                events.append(
                    db, "mark", assignment, student, item=request.item, value=value, told=True, **seen
                )
                mirror.copy_scores(db, assignment, [student])
        _copy_penalties(course, db, assignment, [student])
