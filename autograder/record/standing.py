"""Where each student stands now: the stored result, if still current, with manual work and lateness."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from ..course.assignment import Assignment
from ..course.deadlines import due_date, parse_zone, penalty
from ..course.folder import Course
from ..course.results import Mark, Result
from ..course.rubric import Item
from ..course.submission import Submission
from ..language import pick
from ..messages import BREAKDOWNS, Message
from . import scores
from .database import Database
from .scores import WHOLE, ManualWork, Override, Stored, hold_key
from .students import Person, people

Status = Literal["graded", "missing", "unreadable", "pending", "grader_error"]


@dataclass(frozen=True)
class Line:
    """One item of the rubric, as it counts for one student."""

    item: Item
    mark: Mark | None  # the autograder's, if current
    score: float | None  # after manual scores and extra credit
    by_hand: bool = False
    extra_credit: float = 0.0
    reason: str = ""
    hold: Message | None = None  # why it has no score until a person decides

    def explain(self, language: str) -> str:
        if self.hold and self.mark:
            return f"{self.mark.explain(language)} {Message('held').text(language)}"
        automatic = (
            self.mark.explain(language) if self.mark and not (self.by_hand and self.item.manual) else ""
        )
        return f"{Message('by_hand').text(language)} {automatic}".strip() if self.by_hand else automatic


@dataclass(frozen=True)
class Standing:
    person: Person
    assignment: str
    status: Status
    lines: tuple[Line, ...]
    result: Result | None  # if current
    submission: Submission | None
    raw_score: float | None
    override: Override | None
    comments: Mapping[str, str]
    notes: tuple[Message, ...]  # what a TA should know or do
    submitted: datetime | None = None
    due: datetime | None = None
    lateness: timedelta | None = None  # None when unknown
    penalty: float = 0.0

    @property
    def score(self) -> float | None:
        if self.override:
            return self.override.score
        return None if self.raw_score is None else round(self.raw_score - self.penalty, 6)

    @property
    def max_score(self) -> float | None:
        return round(sum(line.item.points for line in self.lines), 6) if self.lines else None

    @property
    def needs_manual_grade(self) -> bool:
        return any(line.mark and line.score is None and not line.hold for line in self.lines)

    @property
    def holds(self) -> list[Message]:
        """The causes for which it waits on `spingrade accept`, each once."""
        holds = [line.hold for line in self.lines if line.hold and not self.override]
        return [hold for number, hold in enumerate(holds) if hold not in holds[:number]]

    def remarks(self, language: str) -> list[str]:
        """The holds and the notes, in words."""
        held = pick("held: the student {0} [ko] 보류: {0}", language)
        return [held.format(hold.text(language)) for hold in self.holds] + [
            n.text(language) for n in self.notes
        ]

    @property
    def late(self) -> bool | None:
        if self.lateness is not None:
            return bool(self.lateness)
        receipt = self.submission.receipt if self.submission else None
        return receipt.late if receipt and receipt.source == "Canvas" else None


class Ledger:
    """All that the gradebook holds on one assignment."""

    def __init__(self, course: Course, db: Database, assignment: Assignment) -> None:
        self._course, self._assignment = course, assignment
        self._people = people(db)
        self.results = scores.results(db, assignment.name)
        self._manual = scores.manual_work(db, assignment.name)

    def is_current(self, student: str, submission: Submission | None) -> bool:
        stored = self.results.get(student)
        inputs = submission and (self._assignment.fingerprint, submission.digest)
        return stored is not None and (stored.fingerprint, stored.digest) == inputs

    def is_held(self, student: str) -> bool:
        """Whether the stored result has a hold that nobody has settled."""
        stored, manual = self.results[student], self._manual[student]
        return WHOLE not in manual.overrides and any(_is_held(m, stored, manual) for m in stored.result.marks)

    def last_totals(self) -> dict[str, float]:
        """Raw scores as last stored, current or not, to show what a regrade moved."""
        totals = {}
        for student, stored in self.results.items():
            manual = self._manual[student]
            marks = [manual.scores.get(mark.id, mark.score) for mark in stored.result.marks]
            if marks and None not in marks:
                totals[student] = round(
                    sum(mark or 0 for mark in marks) + sum(manual.extra_credit.values()), 6
                )
        return totals

    def standings(self, rubric: Sequence[Item], submissions: Mapping[str, Submission]) -> list[Standing]:
        students = sorted({*self._people, *submissions, *self._course.students()})
        return [self._standing(student, rubric, submissions.get(student)) for student in students]

    def _standing(self, student: str, rubric: Sequence[Item], submission: Submission | None) -> Standing:
        stored, manual = self.results.get(student), self._manual[student]
        result = stored.result if stored and self.is_current(student, submission) else None
        marks = {mark.id: mark for mark in result.marks} if result else {}
        lines = tuple(_line(item, marks.get(item.id), manual, stored if result else None) for item in rubric)
        complete = bool(lines) and all(line.score is not None for line in lines)
        status: Status = "pending" if submission else "missing"
        if complete:
            status = "graded"
        elif result and result.status != "graded":
            status = result.status
        notes = _notes(lines, stored, result, submission, manual)
        if override := manual.overrides.get(WHOLE):
            status = "graded"
            if override.digest != (submission.digest if submission else ""):
                notes.append(Message("old_override"))
        person = self._people.get(student, Person(student))
        raw = round(sum(line.score or 0 for line in lines), 6) if complete else None
        standing = Standing(
            person,
            self._assignment.name,
            status,
            lines,
            result,
            submission,
            raw,
            override,
            manual.comments,
            (*notes,),
        )
        return self._with_lateness(standing, submission) if submission else standing

    def _with_lateness(self, standing: Standing, submission: Submission) -> Standing:
        settings = self._course.settings
        due = due_date(settings, standing.assignment, standing.person.id)
        try:
            time, note = submission.time(parse_zone(settings.timezone)), None
        except ValueError as error:
            time, note = None, Message("bad_time", {"fault": str(error)})
        if time and due:
            lateness = max(time - due, timedelta())
            cost = penalty(settings.late, lateness, standing.raw_score or 0, standing.max_score or 0)
            cost = 0.0 if standing.override else round(cost, 6)
            return replace(standing, submitted=time, due=due, lateness=lateness, penalty=cost)
        if note and due and not standing.override:  # the penalty is unknown, and so is the score
            status = "pending" if standing.status == "graded" else standing.status
            standing = replace(standing, status=status, raw_score=None)
        if submission.receipt.late:
            note = Message("flagged_late", {"source": submission.receipt.source})
        elif due and not note and submission.receipt.source != "Canvas":
            note = Message("untimed")
        return replace(standing, submitted=time, due=due, notes=(*standing.notes, *filter(None, [note])))


def _is_held(mark: Mark, stored: Stored, manual: ManualWork) -> bool:
    return (
        bool(mark.hold)
        and mark.id not in manual.scores
        and hold_key(stored.digest, mark) not in manual.accepted
    )


def _line(item: Item, mark: Mark | None, manual: ManualWork, current: Stored | None) -> Line:
    if not current:
        return Line(item, None, None)
    if mark and _is_held(mark, current, manual):
        return Line(item, mark, None, hold=mark.hold)
    base = manual.scores.get(item.id, mark.score if mark else None)
    extra = manual.extra_credit.get(item.id, 0.0)
    override = manual.overrides.get(item.id)
    reason = override.reason if override and override.score == manual.scores.get(item.id) else ""
    return Line(item, mark, None if base is None else base + extra, item.id in manual.scores, extra, reason)


def _notes(
    lines: Sequence[Line],
    stored: Stored | None,
    result: Result | None,
    submission: Submission | None,
    manual: ManualWork,
) -> list[Message]:
    notes: list[Message] = []
    if stored and result:
        automatic = [line.mark for line in lines if line.mark and not (line.by_hand or line.hold)]
        conditions = {
            "needs_marking": any(mark.score is None for mark in automatic),
            "accepted": any(mark.hold for mark in automatic),
            "broke_down": any(mark.message.kind in BREAKDOWNS for mark in automatic),
            "unconfined": not stored.confined,
        }
        notes += result.notes
        if result.fault:
            notes.append(Message("fault", {"fault": result.fault}))
        notes += [Message(kind) for kind, holds in conditions.items() if holds]
    elif stored and not submission:
        notes.append(Message("withdrawn"))
    elif submission and WHOLE not in manual.overrides:
        notes.append(Message("stale" if stored else "ungraded"))
    for kind, items in (("unconfirmed", manual.unconfirmed), ("retired", manual.retired)):
        if items:
            notes.append(Message(kind, {"items": ", ".join(items)}))
    return notes
