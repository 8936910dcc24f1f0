"""Each student's attempts on disk: the one that counts in submitted/, the others in attempts/."""

import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from ..course.assignment import Assignment
from ..course.deadlines import parse_zone
from ..course.folder import Course
from ..course.submission import RECEIPT, Receipt, Submission
from ..engine.submission.choose import is_foreign
from ..errors import Refusal
from ..notebook.cells import Unreadable
from ..record import events, mirror
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.history import History, add_attempt, histories, noticed
from ..record.students import Directory, Person, save_person
from ..storage import replace_folder, write_file


class Shelf:
    """Moves folders and records that it did. Call its methods inside a transaction."""

    def __init__(self, course: Course, db: Database, assignment: str) -> None:
        self._course, self._db, self._name = course, db, assignment

    def current(self, student: str) -> Submission | None:
        folder = self._course.submitted(student, self._name)
        return Submission.read(folder) if folder.exists() else None

    def history(self, student: str, current: Submission | None) -> History:
        return noticed(self._db, self._name, student, current)

    def histories(self) -> dict[str, History]:
        return histories(self._db, self._name)

    @cached_property
    def last_worksheet(self) -> int:
        return max(
            (event.id for event in events.select(self._db, assignment="", kind="worksheet")), default=0
        )

    def time(self, submission: Submission) -> datetime | None:
        try:
            return submission.time(parse_zone(self._course.settings.timezone))
        except ValueError:
            return None

    @cached_property
    def _assignment(self) -> Assignment:
        return self._course.assignment(self._name)

    def is_foreign(self, submission: Submission) -> bool:
        """Whether it looks like the work for another assignment."""
        try:
            return is_foreign(self._assignment, submission.files)
        except Unreadable as unreadable:
            return unreadable.message.kind == "other_assignment"
        except Refusal:  # the master is broken, which `grade` reports
            return False

    def put(self, student: str, new: Submission, current: Submission | None, **how: Any) -> None:
        """Make it the attempt that counts."""
        place = self._free_place(student, current) if current else None
        replace_folder(self._course.submitted(student, self._name), {**new.files, **new.bookkeeping}, place)
        save_person(self._db, Person(student))
        add_attempt(self._db, self._name, student, new, **how)

    def keep(self, student: str, earlier: Submission, **how: Any) -> bool:
        """Keep an attempt that does not count, unless it is kept already."""
        if place := self._free_place(student, earlier):
            replace_folder(place, {**earlier.files, **earlier.bookkeeping})
            add_attempt(self._db, self._name, student, earlier, counts=False, **how)
        return bool(place)

    def amend(self, student: str, current: Submission, receipt: Receipt, **how: Any) -> None:
        """Change what is known of how the same files arrived."""
        write_file(self._course.submitted(student, self._name) / RECEIPT, receipt.stored())
        add_attempt(self._db, self._name, student, current.with_receipt(receipt), **how)

    def withdraw(self, student: str, reason: str, with_its_copies: bool = True) -> bool:
        """Take back the attempt that counts. Returns whether an earlier one has taken its place.

        Its copies are the same files, handed in at other times.
        """
        folder, current = self._course.submitted(student, self._name), self.current(student)
        assert current
        self.history(student, current)
        place = self._free_place(student, current)
        earlier = self._previous(student, current, with_its_copies)
        which = {"time": current.stamp} if earlier and not with_its_copies else {}
        events.append(
            self._db, "withdrawn", self._name, student, digest=current.digest, reason=reason, **which
        )
        if earlier:
            replace_folder(folder, {**earlier.files, **earlier.bookkeeping}, place)
            add_attempt(self._db, self._name, student, earlier, by_hand=True, reason="counts again")
        else:
            replace_folder(folder, {}, place)
            folder.rmdir()
        mirror.copy_scores(self._db, self._name, [student])
        for top in ("autograded", "feedback"):
            shutil.rmtree(self._course.root / top / student / self._name, ignore_errors=True)
        return bool(earlier)

    def _previous(self, student: str, current: Submission, skip_copies: bool) -> Submission | None:
        for attempt in reversed(self.history(student, None).attempts):
            if attempt.data["digest"] == current.digest and (
                skip_copies or attempt.data["time"] == current.stamp
            ):
                continue
            for kept in _archived(self._course, self._name, student, attempt.data["digest"]):
                if kept.stamp == attempt.data["time"]:
                    return kept
        return None

    def _free_place(self, student: str, attempt: Submission) -> Path | None:
        """A folder named for its time, number and content, or None if it is kept there already."""
        time = self.time(attempt)
        parts = [
            time and f"{time:%Y%m%d-%H%M%S}",
            None if time else attempt.receipt.order,
            attempt.digest[:12],
        ]
        place = _archive(self._course, self._name, student) / "-".join(map(str, filter(None, parts)))
        unknown = attempt.refused and not attempt.receipt.problem  # its digest tells nothing
        while place.exists() and (unknown or (time and self.time(Submission.read(place)) != time)):
            place = place.with_name(place.name + "_")
        return None if place.exists() else place


def _archive(course: Course, assignment: str, student: str) -> Path:
    return course.root / "attempts" / student / assignment


def _archived(course: Course, assignment: str, student: str, digest: str) -> Iterator[Submission]:
    return map(
        Submission.read, sorted(_archive(course, assignment, student).glob(f"*{digest[:12]}*"), reverse=True)
    )


def find_attempt(course: Course, assignment: str, student: str, digest: str) -> Submission | None:
    """Wherever it is now. One that is being moved goes from the first place to the second."""
    current = Submission.read(course.submitted(student, assignment))
    if current.digest == digest:
        return current
    return next(
        (kept for kept in _archived(course, assignment, student, digest) if kept.digest == digest), None
    )


def attempt_folder(course: Course, assignment: str, student: str, digest: str) -> Path | None:
    folders = [course.submitted(student, assignment), *_archive(course, assignment, student).glob("*")]
    return next((folder for folder in folders if Submission.read(folder).digest == digest), None)


def withdraw(course: Course, assignment: str, students: Sequence[str], reason: str) -> dict[str, bool]:
    """Take back these students' attempts. Tells, for each, whether an earlier one counts again."""
    [name] = course.names([assignment])
    with course.lock("collecting"), open_gradebook(course) as db:
        shelf, known = Shelf(course, db, name), dict.fromkeys(map(Directory(course, db).known, students))
        for student in known:
            if not course.submitted(student, name).is_dir():
                raise Refusal(f"{student} has handed in nothing for {name}. Nothing was changed.")
        with transaction(db):
            return {student: shelf.withdraw(student, reason, with_its_copies=False) for student in known}
