"""One student's attempts at one assignment, and what the student may know of each."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Literal

from ..course.assignment import Assignment
from ..course.deadlines import parse_moment, parse_zone
from ..course.submission import TIMESTAMP, Submission
from ..record.events import Database, transaction
from ..record.history import stored_in
from ..record.standing import Ledger, Standing, lines_of
from ..record.structure import stored_rubric
from .watch import Watch

Hidden = Literal["", "until_published", "past_allowance"]


def now() -> datetime:
    return datetime.now(UTC)


@dataclass
class AttemptView:
    id: str
    number: int
    digest: str
    stamp: str  # as in timestamp.txt
    uploaded: datetime | None = None  # if it came through the site
    files: dict[str, str] = field(default_factory=dict)
    counts: bool = False
    withdrawn: bool = False
    hidden: Hidden = ""

    @property
    def shown(self) -> bool:
        return not self.hidden


class Attempts:
    def __init__(self, watch: Watch, db: Database, assignment: Assignment, student: str) -> None:
        self._course, self._db, self.assignment, self.student = watch.course, db, assignment, student
        roll, name = watch.roll, assignment.name
        self._row, self.published = watch.rows(name).get(student), name in roll.published
        with transaction(db, writing=False):
            self._ledger = Ledger(self._course, db, assignment, roll.directory, [], [student])
            known_for, rubric = stored_rubric(db, name)
        self.rubric, self._has_rubric = rubric, known_for == assignment.fingerprint
        self._history, self._zone = (
            self._ledger.histories[student],
            parse_zone(self._course.settings.timezone),
        )
        self.allowance = self._course.settings.verdicts_for(name)
        self.withheld = self._course.settings.schedule(name).withhold and not self.published
        self._per_day = Counter[date]()
        self.all = self._list()

    def _list(self) -> list[AttemptView]:
        found: list[AttemptView] = []
        last = self._history.attempts[-1].id if self._history.attempts else 0
        for event in self._history.seen:
            data = event.data
            # A TA who corrects a time, or takes back a later attempt, makes no new one.
            alike = [each for each in found if each.digest == data["digest"] and "upload" not in data]
            if alike:
                attempt = next((each for each in alike if each.stamp == data["time"]), alike[-1])
                attempt.stamp = data["time"]
            else:
                uploaded = parse_moment(data["time"], UTC) if "upload" in data else None
                key = data.get("upload") or f"collected-{len(found) + 1}"
                attempt = AttemptView(
                    key, len(found) + 1, data["digest"], data["time"], uploaded, data.get("files", {})
                )
                found.append(attempt)
            attempt.counts = attempt.counts or event.id == last
        for attempt in found:
            attempt.withdrawn, attempt.hidden = (
                attempt.digest in self._history.withdrawn,
                self._hidden(attempt),
            )
        # What the staff filed and then took back may be somebody else's.
        return [attempt for attempt in found if attempt.uploaded or not attempt.withdrawn]

    def _hidden(self, attempt: AttemptView) -> Hidden:
        day = attempt.uploaded and self._day(attempt.uploaded)
        self._per_day.update([day] if day else [])
        if self.withheld or (day and not (self.allowance or self.published)):
            return "until_published"
        if not day or self._per_day[day] <= self.allowance:
            return ""
        # Only the one that counts is shown later, or many uploads today would be many verdicts tomorrow.
        is_due = self.published or (day < self._day(now()) and self.allowance)
        return "" if attempt.counts and is_due else "past_allowance"

    def _day(self, moment: datetime) -> date:
        return moment.astimezone(self._zone).date()

    @property
    def verdicts_left(self) -> int:
        return max(0, self.allowance - self._per_day[self._day(now())])

    @property
    def counting(self) -> AttemptView | None:
        return next((attempt for attempt in self.all if attempt.counts), None)

    def find(self, key: str) -> AttemptView | None:
        return next((attempt for attempt in self.all if attempt.id == key), None)

    def is_current(self, attempt: AttemptView) -> bool:
        """Whether it has a result from the checks as they are now."""
        event, stored = self._history.results.get(attempt.digest), self._history.stored
        if not event or event.data["fingerprint"] != self.assignment.fingerprint:
            return False
        displaced = attempt.counts and not (stored and stored.digest == attempt.digest)
        return not displaced and (self._has_rubric or event.data["status"] == "grader_error")

    def owed(self) -> list[AttemptView]:
        """The uploads to grade unasked. After an edit, the rest wait for `grade` or for a visit."""

        def lacks_a_verdict(attempt: AttemptView) -> bool:
            event = self._history.results.get(attempt.digest)
            stored = self._history.stored
            displaced = attempt.counts and (not stored or stored.digest != attempt.digest)
            return not event or event.data["status"] == "grader_error" or bool(displaced)

        wanted = (
            each for each in self.all if each.uploaded and not each.withdrawn and (each.counts or each.shown)
        )
        return [each for each in wanted if lacks_a_verdict(each) and not self.is_current(each)]

    def held(self) -> list[AttemptView]:
        """The attempt that counts, if one of its marks is held and waits for a person."""
        stored = self._history.stored
        if not stored or self._history.override or not any(mark.hold for mark in stored.result.marks):
            return []
        is_waiting = any(line.hold for line in lines_of(self.rubric, stored, self._history))
        return [each for each in self.all if is_waiting and each.counts and each.uploaded]

    def standing(self, attempt: AttemptView | None) -> Standing:
        """Of the attempt that counts, the real one, less any marks that are not published yet.

        Of any other, what the checks would give it. One that is hidden has no result.
        """
        submission, history = self._submission(attempt) if attempt else None, self._history
        counts = not attempt or attempt.counts
        if attempt and attempt.hidden:
            history = history.without_marks(None)
        elif attempt and not counts:
            event = history.results.get(attempt.digest)
            history = history.without_marks(stored_in(self._db, event) if event else None)
        elif not self.published:
            history = history.without_marks(history.stored, keep_told=True)
        return self._ledger.standing(self.student, self.rubric, submission, self._row, history)

    def _submission(self, attempt: AttemptView) -> Submission:
        if attempt.counts and self._on_disk.digest == attempt.digest:
            return self._on_disk
        return Submission(bookkeeping={TIMESTAMP: attempt.stamp.encode()}, digest=attempt.digest)

    @cached_property
    def _on_disk(self) -> Submission:
        return replace(Submission.read(self._course.submitted(self.student, self.assignment.name)), files={})
