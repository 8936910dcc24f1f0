"""Decides which of a student's attempts counts.

What comes in replaces what is there, unless the LMS's own numbers or times show it to be older, or a
person has chosen otherwise since it last came in.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from ..course.submission import RECEIPT, SECRET, TIMESTAMP, Receipt, Submission, format_timestamp
from ..errors import Refusal
from ..lms.common import Attempt
from ..record.history import History
from .download import read_members, within_limits
from .shelf import Shelf

_OLDER = "this is older than the work in submitted/, or that was chosen by hand; to take it, add --replace"
_WITHDRAWN = "left out, because this work was withdrawn; to take it again, add --replace"
_BACK = "went back to work that was collected before; the attempt in between is in attempts/"


@dataclass
class Collected:
    sources: set[str] = field(default_factory=set)
    updated: set[str] = field(default_factory=set)  # students
    unchanged: set[str] = field(default_factory=set)
    earlier: int = 0  # attempts put in attempts/
    untimed: int = 0
    unassigned: list[tuple[Path, str]] = field(default_factory=list)  # the kept copy, and why
    notes: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # students, by note


def as_submission(attempt: Attempt, student: str = "") -> Submission:
    """Work that cannot be unpacked is still an attempt: it must not look as if nothing was handed in."""
    receipt = replace(attempt.personal.get(student, attempt.receipt), shared=len(attempt.owners) > 1)
    members, trimmed = within_limits(attempt.members)
    try:
        files, trimmed_inside = read_members(members)
    except Refusal as refusal:
        files, receipt = {}, replace(receipt, problem=str(refusal))
    else:
        receipt = replace(receipt, doubt="held_trimmed") if trimmed or trimmed_inside else receipt
    if trimmed and not files:
        receipt = replace(
            receipt, problem=receipt.problem or "they are past the limit for one submission", doubt=""
        )
    stamp = format_timestamp(attempt.time) if attempt.time else attempt.unreadable_time.encode()
    records = {RECEIPT: receipt.stored(), TIMESTAMP: stamp, SECRET: attempt.secret}
    return Submission.of(files | {name: content for name, content in records.items() if content})


class Filer:
    def __init__(self, shelf: Shelf, done: Collected, how: dict[str, object], insist: bool) -> None:
        """`how` goes on record with each attempt. With `insist`, what comes in always counts."""
        self._shelf, self._done, self._how, self._insist = shelf, done, how, insist
        self._replaced: set[str] = set()  # downloads from which this one has replaced some work
        self._undone: set[str] = set()  # those of them that seem to have been a mistake

    def file(self, student: str, attempts: Sequence[Attempt], due: datetime | None = None) -> None:
        """With `due`, the last attempt before it counts, if there is one."""

        def rank(attempt: Attempt) -> tuple[bool, bool, float]:
            # Only the exchange leaves a time unreadable, and its folders' own times then give the order.
            order = attempt.time.timestamp() if attempt.time else attempt.receipt.order or 0
            return bool(due and attempt.time and attempt.time <= due), bool(attempt.receipt.prefix), order

        latest, *earlier = sorted(attempts, key=rank, reverse=True)
        current = self._shelf.current(student)
        history = self._shelf.history(student, current)
        self._take(student, latest, current, history)
        for attempt in earlier:
            self._keep(student, as_submission(attempt, student), history)

    def _take(self, student: str, attempt: Attempt, current: Submission | None, history: History) -> None:
        new = as_submission(attempt, student)
        new = new.with_receipt(following(new, current, self._shelf.last_worksheet))
        self._done.sources.add(new.receipt.source)
        older = bool(current and not self._insist and self._is_older(new, current, attempt.slack))
        if current and _is_the_same(new, current):  # a time that a TA wrote by hand stays
            self._done.unchanged.add(student)
            if current.receipt != new.receipt and not older and (new.receipt.prefix or new.receipt.shared):
                self._shelf.amend(student, current, new.receipt, **self._how)
                current = current.with_receipt(new.receipt)
            self._tell(student, attempt, current)
        elif new.digest in history.withdrawn and _has_seen(history, new) and not self._insist:
            self._done.notes[_WITHDRAWN].append(student)
        elif current and not self._replaces(student, new, current, history, older):
            self._keep(student, new, history)
            self._done.notes[_OLDER].append(student)
        else:
            self._shelf.put(student, new, current, **self._how)
            self._done.updated.add(student)
            self._done.earlier += bool(current)
            self._tell(student, attempt, new)

    def _replaces(
        self, student: str, new: Submission, current: Submission, history: History, older: bool
    ) -> bool:
        """Whether `new` takes the place of `current`. If it does, notes what follows from that."""
        seen, last = _has_seen(history, new), history.attempts[-1].data
        by_a_person = last.get("by_hand") or last.get("upload")
        chosen = seen and by_a_person and not self._insist and not _is_submitted_again(new, current)
        mends = self._shelf.is_foreign(current) and not self._shelf.is_foreign(new)
        if (older or chosen) and not mends:
            return False
        if download := self._how.get("download"):
            self._replaced.add(last.get("download", ""))
            if mends or any(event.data.get("download") == download for event in history.seen):
                self._undone.add(last.get("download", ""))
        if seen and not (self._insist or mends or new.receipt.order):
            self._done.notes[_BACK].append(student)
        if not new.stamp and (current.stamp or current.receipt.late > new.receipt.late):
            self._done.notes["the time or late flag of the last attempt no longer applies"].append(student)
        return True

    def _tell(self, student: str, attempt: Attempt, counted: Submission) -> None:
        receipt, notes = counted.receipt, self._done.notes
        self._done.untimed += not (counted.stamp or receipt.participant or receipt.source == "Canvas")
        conditions = {
            "flagged late by the LMS": receipt.late,
            f"collected, but check: {attempt.why}": attempt.why,
            f"the files could not be taken out: {receipt.problem}": receipt.problem,
            "past the limit, so the largest files were left out": receipt.doubt == "held_trimmed",
            "seems to be a group's work, and its other members are not known; import the list of groups with "
            "`spingrade roster` and collect again": receipt.lacks_teammates,
        }
        for note in (note for note, holds in conditions.items() if holds):
            notes[note].append(student)

    def _keep(self, student: str, earlier: Submission, history: History) -> None:
        if not _has_seen(history, earlier):
            self._done.earlier += self._shelf.keep(student, earlier, **self._how)

    def _is_older(self, new: Submission, current: Submission, slack: int) -> bool:
        ours, theirs = new.receipt, current.receipt
        if (time := self._shelf.time(new)) and (other := self._shelf.time(current)):
            return time < other
        if ours.source != theirs.source or ours.order is None or theirs.order is None:
            return False
        # Deleting a file makes the rest look older, but then the worksheet shows a later time.
        return ours.order + slack < theirs.order and not ours.listed > theirs.listed > ""

    def doubt_the_rest(self, covered: Collection[str]) -> None:
        """A download that this one has replaced may have brought work for other students too."""
        for student, history in self._shelf.histories().items() if self._replaced - {""} else ():
            download = history.attempts[-1].data.get("download") if history.attempts else None
            if student in covered or not download or download not in self._replaced:
                continue
            if download not in self._undone:
                self._done.notes[f"not in this download, and keeps the work from {download}"].append(student)
            elif (current := self._shelf.current(student)) and self._shelf.is_foreign(current):
                self._shelf.withdraw(student, f"{download} was another assignment's")
                self._done.notes[f"withdrew the work from {download}, which is another assignment's"].append(
                    student
                )
            elif current:
                self._shelf.amend(
                    student, current, replace(current.receipt, doubt="held_download"), download=download
                )
                self._done.notes[f"held, because their work came from {download}, which this undoes"].append(
                    student
                )


def _is_submitted_again(new: Submission, current: Submission) -> bool:
    """Whether the worksheet gives a later time than when a TA wrote one by hand."""
    return bool(current.stamp) and new.receipt.listed > current.receipt.listed > ""


def _is_the_same(new: Submission, current: Submission) -> bool:
    alike = new.digest == current.digest and new.stamp in ("", current.stamp)
    return alike and not _is_submitted_again(new, current)


def _has_seen(history: History, work: Submission) -> bool:
    """Whether this very attempt has come in before, and not merely equal files."""
    order = work.receipt.order
    return any(
        event.data["digest"] == work.digest
        and work.stamp in ("", event.data["time"])
        and (work.stamp or None in (order, event.data["order"]) or order == event.data["order"])
        for event in history.seen
    )


def following(new: Submission, current: Submission | None, last_worksheet: int) -> Receipt:
    """The new receipt, with what only the attempt before it can tell."""
    receipt, before = new.receipt, current.receipt if current else Receipt()
    if not receipt.prefix:  # feedback still goes back under the LMS's name for them
        return replace(receipt, prefix=before.prefix, attachment=before.attachment)
    if (
        not current
        or not receipt.listed
        or (receipt.participant, receipt.listed) != (before.participant, before.listed)
    ):
        return receipt
    unlisted = before.unlisted
    if new.digest != current.digest:  # and yet the worksheet still gives the time of the earlier upload
        unlisted = last_worksheet if (receipt.order or 0) > (before.order or 2**63) + 60 else 0
    return replace(receipt, unlisted=max(unlisted, receipt.unlisted))
