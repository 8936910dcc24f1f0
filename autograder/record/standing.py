"""Where each student stands now. Every status and score is derived here, from the record and the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from ..course.assignment import Assignment
from ..course.folder import Course
from ..course.results import Mark, Result
from ..course.rubric import Item
from ..course.submission import Submission
from ..language import pick
from ..messages import BREAKDOWNS, Message
from . import listings
from .criteria import RegradeRequest
from .events import Database
from .history import WHOLE, Decision, History, Stored, histories, hold_key
from .listings import Listing, Worksheet
from .students import Directory, Person
from .timing import Clock, Timing

Status = Literal["graded", "missing", "unreadable", "pending", "grader_error"]

_UNSUBMITTED = {"draft": "held_draft", "reopened": "held_reopened", "none": "held_removed"}


@dataclass(frozen=True)
class Line:
    """One item of the rubric, as it counts for one student."""

    item: Item
    mark: Mark | None = None  # the autograder's, if current
    score: float | None = None  # after manual scores and extra credit
    decision: Decision | None = None
    extra_credit: float = 0.0
    hold: Message | None = None  # why it has no score until a person decides

    @property
    def by_hand(self) -> bool:
        return self.decision is not None

    @property
    def reason(self) -> str:
        if not self.decision:
            return ""
        return self.decision.reason or "; ".join(f"{c.text} ({c.points:+g})" for c in self.decision.applied)

    @property
    def shows_mark(self) -> bool:
        """Whether the autograder's words still explain the score."""
        passed = self.mark and self.mark.message.kind == "passed"
        return bool(self.mark) and not (self.by_hand and (self.item.manual or passed))

    def explain(self, language: str) -> str:
        if self.hold and self.mark:
            return f"{self.mark.explain(language)} {Message('held').text(language)}"
        automatic = self.mark.explain(language) if self.mark and self.shows_mark else ""
        return f"{Message('by_hand').text(language)} {automatic}".strip() if self.by_hand else automatic


@dataclass(frozen=True)
class Standing:
    person: Person
    assignment: str
    status: Status
    lines: tuple[Line, ...]
    stored: Stored | None  # if current
    submission: Submission | None
    timing: Timing
    raw_score: float | None = None
    penalty: float = 0.0
    waived: bool = False
    override: Decision | None = None
    comments: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[Message, ...] = ()  # what a TA should know or do
    doubts: tuple[Message, ...] = ()  # holds on the submission as a whole
    requests: tuple[RegradeRequest, ...] = ()  # for a regrade

    @property
    def result(self) -> Result | None:
        return self.stored.result if self.stored else None

    @property
    def score(self) -> float | None:
        if self.status != "graded":
            return None
        return self.override.score if self.override else round((self.raw_score or 0) - self.penalty, 6)

    @property
    def max_score(self) -> float | None:
        return round(sum(line.item.points for line in self.lines), 6) if self.lines else None

    @property
    def automatic(self) -> float | None:
        """The score that it would have without the override."""
        return _less_lateness(self.raw_score, self.max_score or 0, 0 if self.waived else self.timing.share)

    @property
    def needs_manual_grade(self) -> bool:
        return any(line.mark and line.score is None and not line.hold for line in self.lines)

    @property
    def holds(self) -> list[Message]:
        """The causes for which it waits on a person, each once."""
        holds = [*self.doubts, *(line.hold for line in self.lines if line.hold and not self.override)]
        return [hold for number, hold in enumerate(holds) if hold not in holds[:number]]

    def remarks(self, language: str) -> list[str]:
        """The holds and the notes, in words."""
        held = pick("held: the student {0} [ko] 보류: {0}", language)
        holds = [held.format(hold.text(language)) for hold in self.holds]
        return holds + [note.text(language) for note in self.notes]

    @property
    def counts_in_total(self) -> bool:
        """Missing work does once it is due."""
        overdue = self.status == "missing" and self.timing.due and self.timing.due < datetime.now(UTC)
        return self.score is not None or bool(overdue)

    @property
    def late(self) -> bool | None:
        return self.timing.flagged if self.timing.lateness is None else bool(self.timing.lateness)


class Ledger:
    """All that the record holds on one assignment."""

    def __init__(
        self,
        course: Course,
        db: Database,
        assignment: Assignment,
        directory: Directory,
        worksheets: Sequence[Worksheet],
        students: Sequence[str] | None = None,
    ) -> None:
        """With `students`, only what it holds on those."""
        self._assignment, self._directory, self._worksheets = assignment, directory, worksheets
        self.histories = histories(db, assignment.name, students)
        self.clock = Clock(course.settings, assignment.name, directory)

    def current(
        self, student: str, submission: Submission | None, history: History | None = None
    ) -> Stored | None:
        """The latest result, if neither the files nor the checks have changed since."""
        stored = (history or self.histories[student]).stored
        inputs = submission and (self._assignment.fingerprint, submission.digest)
        return stored if stored and (stored.fingerprint, stored.digest) == inputs else None

    def standings(self, rubric: Sequence[Item], submissions: Mapping[str, Submission]) -> list[Standing]:
        rows = listings.latest(listings.belonging(self._worksheets, submissions))
        students = sorted({*self._directory.students, *submissions})
        return [self.standing(s, rubric, submissions.get(s), rows.get(s)) for s in students]

    def standing(
        self,
        student: str,
        rubric: Sequence[Item],
        submission: Submission | None,
        row: Listing | None,
        history: History | None = None,
    ) -> Standing:
        """With `history`, what it would be if that were the student's."""
        history = history or self.histories[student]
        stored = self.current(student, submission, history)
        digest, override = submission.digest if submission else "", history.override
        lines = lines_of(rubric, stored, history)
        complete = bool(lines) and all(line.score is not None for line in lines)
        raw = round(sum(line.score or 0 for line in lines), 6) if complete else None
        most = round(sum(item.points for item in rubric), 6)
        timing, waived = self.clock.timing(student, submission, row), digest in history.waived
        automatic = _less_lateness(raw, most, 0 if waived else timing.share)
        penalty = 0.0 if override else round((raw or 0) - (automatic or 0), 6)

        doubts = _past_maximum(lines, override, most)
        if override and override.digest in history.withdrawn:
            doubts.append(Message("held_override"))
        if submission and not override:
            doubts += _about_the_attempt(submission, row)
            doubts += [timing.doubt] if timing.doubt and not waived and raw != 0 else []
        unsettled = [doubt for doubt in doubts if hold_key(digest, WHOLE, doubt) not in history.accepted]
        # A time that cannot be read is mended rather than accepted, so it is told as a note.
        notes = [doubt for doubt in unsettled if doubt.kind == "bad_time"]

        status: Status = "pending"
        if override or complete:
            status = "pending" if unsettled else "graded"
        elif stored and stored.result.status != "graded":
            status, unsettled = stored.result.status, []
        elif not submission and row and row.state in ("submitted", "reopened") and not history.seen:
            notes.append(Message(f"listed_{row.state}"))
        elif not submission:
            status = "missing"

        notes += _notes(lines, history, stored, submission)
        notes += [Message("asks", {"items": r.item}) for r in history.requests.values() if r.answer is None]
        if submission and (owner := self._directory.find([("id", student)]) - {student}):
            notes.append(Message("other_key", {"what": owner.pop()}))
        notes += [Message("accepted")] if len(unsettled) < len(doubts) and status == "graded" else []
        notes += [timing.note] if timing.note and not (waived or override) else []
        if override:
            notes += [Message("old_override")] if override.digest not in (digest, *history.withdrawn) else []
            notes += _about_a_decision(override, automatic, most, "the total")
        if status == "graded" and (score := override.score if override else (raw or 0) - penalty) > most > 0:
            notes.append(Message("above_maximum", {"score": score, "most": most}))
        return Standing(
            self._directory.person(student),
            self._assignment.name,
            status,
            lines,
            stored,
            submission,
            timing,
            raw,
            penalty,
            waived,
            override,
            history.comments,
            tuple(notes),
            tuple(doubt for doubt in unsettled if doubt.kind != "bad_time"),
            tuple(history.requests.values()),
        )


def lines_of(rubric: Sequence[Item], stored: Stored | None, history: History) -> tuple[Line, ...]:
    if not stored:
        return tuple(map(Line, rubric))
    marks, decisions, extras = {m.id: m for m in stored.result.marks}, history.marks, history.extra_credit

    def line(item: Item) -> Line:
        mark, decision, extra = marks.get(item.id), decisions.get(item.id), extras.get(item.id, 0.0)
        hold = mark.hold if mark and not decision else None
        if hold and hold_key(stored.digest, item.id, hold) not in history.accepted:
            return Line(item, mark, hold=hold)
        base = decision.score if decision else mark.score if mark else None
        return Line(item, mark, None if base is None else base + extra, decision, extra)

    return tuple(map(line, rubric))


def _less_lateness(raw: float | None, most: float, share: float) -> float | None:
    """A penalty never takes more than the score."""
    return None if raw is None else round(raw - max(0.0, min(raw, most * share)), 6)


def _past_maximum(lines: Sequence[Line], override: Decision | None, most: float) -> list[Message]:
    """A score given by hand that became extra credit only because the points were lowered afterwards."""
    given = [(override, most)] if override else [(line.decision, line.item.points) for line in lines]
    return [
        Message("held_maximum", {"what": f"{decision.score:g}/{points:g}"})
        for decision, points in given
        if decision and lines and points < min(decision.score, decision.out_of or 0)
    ]


def _about_the_attempt(submission: Submission, row: Listing | None) -> list[Message]:
    receipt = submission.receipt
    doubts = [Message(receipt.doubt)] if receipt.doubt else []
    if row and receipt.participant not in (
        "",
        row.participant,
    ):  # a later worksheet has another number for them
        doubts.append(Message("held_download"))
    listed = row and row.participant == receipt.participant and row.worksheet > receipt.unlisted
    return doubts + (
        [Message(_UNSUBMITTED[row.state])] if row and listed and row.state in _UNSUBMITTED else []
    )


def _about_a_decision(decision: Decision, automatic: float | None, most: float, what: str) -> list[Message]:
    details = {
        "what": what,
        "score": decision.score,
        "automatic": automatic,
        "was": decision.out_of,
        "most": most,
    }
    kinds = {
        "beaten": automatic is not None and decision.score < automatic != decision.automatic,
        "rescaled": bool(most) and decision.out_of not in (None, most),
    }
    return [Message(kind, details) for kind, holds in kinds.items() if holds]


def _notes(
    lines: Sequence[Line], history: History, stored: Stored | None, submission: Submission | None
) -> list[Message]:
    notes: list[Message] = []
    if stored:
        automatic = [line.mark for line in lines if line.mark and not (line.by_hand or line.hold)]
        conditions = {
            "needs_marking": any(mark.score is None for mark in automatic),
            "accepted": any(mark.hold for mark in automatic),
            "broke_down": any(mark.message.kind in BREAKDOWNS for mark in automatic),
            "unconfined": not stored.confined,
        }
        notes += stored.result.notes
        if stored.result.fault:
            notes.append(Message("fault", {"fault": stored.result.fault}))
        notes += [Message(kind) for kind, holds in conditions.items() if holds]
    elif history.stored and not submission:
        notes.append(Message("withdrawn"))
    elif submission and not history.override:
        notes.append(Message("stale" if history.stored else "ungraded"))
    if submission and submission.receipt.lacks_teammates:
        notes.append(Message("lone_member", {"what": submission.receipt.group}))

    decided = [(line, line.decision) for line in lines if line.decision]
    unconfirmed = [line.item.id for line, decision in decided if stored and decision.digest != stored.digest]
    retired = (
        sorted({*history.marks, *history.extra_credit} - {line.item.id for line in lines}) if lines else []
    )
    for kind, items in (("unconfirmed", unconfirmed), ("retired", retired)):
        if items:
            notes.append(Message(kind, {"items": ", ".join(items)}))
    for line, decision in decided:
        notes += _about_a_decision(
            decision, line.mark.score if line.mark else None, line.item.points, line.item.id
        )
    return notes
