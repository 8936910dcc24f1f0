"""Grades whatever is new or changed, and records it. Safe to interrupt anywhere and run again."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..course.assignment import Assignment
from ..course.folder import Course, selects
from ..course.results import Job
from ..course.rubric import Item
from ..course.submission import Submission, survey
from ..record import events, mirror
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.history import ENGINE, History, Stored, add_attempt, is_on_record, result_of
from ..record.listings import worksheets
from ..record.standing import Ledger, Standing, lines_of
from ..record.structure import stored_rubric
from ..record.students import Directory
from ..workers.pool import Pool
from .recording import copies_folder, copy_times, record, write_copies

_SAVE_SECONDS = 1.0  # results are committed in groups, as a commit costs more than grading

Progress = Callable[[str, int, int], None]  # assignment, done, total


@dataclass
class Summary:
    graded: dict[str, int] = field(default_factory=dict)  # how many submissions were run, by assignment
    moved: list[tuple[str, str, float, float]] = field(default_factory=list)  # assignment, student, old, new
    standings: list[Standing] = field(default_factory=list)
    strangers: dict[str, list[str]] = field(default_factory=dict)  # extensions for unknown students

    @property
    def outdated(self) -> list[Standing]:
        """Those whose results come from an older engine."""
        return [s for s in self.standings if s.stored and s.stored.engine < ENGINE]

    @property
    def failed(self) -> bool:
        return any(s.status == "grader_error" for s in self.standings)


@dataclass(frozen=True)
class Batch:
    course: Course
    pool: Pool
    confined: bool = True
    force: bool = False
    students: str = "*"  # a shell pattern
    progress: Progress = lambda assignment, done, total: None

    def grade(self, names: Sequence[str] = ()) -> Summary:
        summary = Summary()
        with self.course.lock("grading"), open_gradebook(self.course) as db:
            for assignment in map(self.course.assignment, self.course.names(names)):
                self._grade_assignment(db, assignment, summary)
        return summary

    def _grade_assignment(self, db: Database, assignment: Assignment, summary: Summary) -> None:
        surveyed_at = events.last_id(db)
        if not (submissions := survey(self.course, assignment.name)):
            return
        name, before = assignment.name, self._ledger(db, assignment)
        known_for, rubric = stored_rubric(db, name)
        # A release may have rebuilt nbgrader's cells for a version that has since been undone.
        copied = mirror.copies(db, name) if known_for == assignment.fingerprint and not self.force else {}
        due = [
            student
            for student, submission in submissions.items()
            if selects(self.students, student)
            and not (student in copied and self._is_done(before, assignment, rubric, student, submission))
        ]
        with transaction(db):
            just_collected = events.students_since(db, surveyed_at)
            for student, submission in submissions.items():
                if student not in just_collected and not is_on_record(before.histories[student], submission):
                    add_attempt(db, name, student, submission, by_hand=True)
        self._record_all(db, assignment, before, self._results(assignment, due, submissions))

        after = self._ledger(db, assignment) if due else before
        known_for, rubric = stored_rubric(db, name)
        standings = after.standings(rubric if known_for == assignment.fingerprint else (), submissions)
        with transaction(db):
            copy_times(self.course, db, name, standings)
        for student in due:
            old, new = (_total(db, ledger.histories[student]) for ledger in (before, after))
            if old is not None and new is not None and old != new:
                summary.moved.append((name, student, old, new))
        summary.graded[name], summary.strangers[name] = len(due), after.clock.strangers
        summary.standings += standings

    def _ledger(self, db: Database, assignment: Assignment) -> Ledger:
        with transaction(db, writing=False):
            return Ledger(self.course, db, assignment, Directory(self.course, db), worksheets(db))

    def _is_done(
        self,
        ledger: Ledger,
        assignment: Assignment,
        rubric: Sequence[Item],
        student: str,
        submission: Submission,
    ) -> bool:
        stored, history = ledger.current(student, submission), ledger.histories[student]
        if not stored or stored.result.status == "grader_error" or stored.confined < self.confined:
            return False
        # Held work runs again each time, since what it lacked may have been installed.
        held = not history.override and any(line.hold for line in lines_of(rubric, stored, history))
        folder = copies_folder(self.course, assignment.name, student)
        return not held and all((folder / f"{name}.ipynb").exists() for name in assignment.notebooks)

    def _results(
        self, assignment: Assignment, due: list[str], submissions: dict[str, Submission]
    ) -> Iterator[tuple[str, Stored]]:
        def jobs() -> Iterator[tuple[str, Job]]:
            for student in due:
                submission = Submission.read(self.course.submitted(student, assignment.name))
                submissions[student] = replace(submission, files={})  # it may have changed since the survey
                yield student, Job(submission.files, refused=submission.refused)

        if due:
            self.progress(assignment.name, 0, len(due))
        for done, (student, result) in enumerate(self.pool.run(assignment, jobs()), 1):
            write_copies(self.course, assignment, student, result)
            result = replace(result, copies={})
            yield student, Stored(assignment.fingerprint, submissions[student].digest, self.confined, result)
            self.progress(assignment.name, done, len(due))

    def _record_all(
        self, db: Database, assignment: Assignment, before: Ledger, results: Iterator[tuple[str, Stored]]
    ) -> None:
        unsaved: list[tuple[str, Stored]] = []
        saved_at = time.monotonic()

        def save() -> None:
            with transaction(db):
                record(self.course, db, assignment, unsaved, before.histories)
            unsaved.clear()

        try:
            for entry in results:
                unsaved.append(entry)
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    save()
                    saved_at = time.monotonic()
        finally:
            save()


def _total(db: Database, history: History) -> float | None:
    """The raw score when the checks last worked, current or not. An override hides any change in it."""
    if not history.last_marked or history.override:
        return None
    stored, by_hand = history.stored, history.marks
    result = (
        stored.result
        if stored and stored.event == history.last_marked
        else result_of(db, history.last_marked)
    )
    scores = [by_hand[mark.id].score if mark.id in by_hand else mark.score for mark in result.marks]
    return round(sum(score or 0 for score in scores) + sum(history.extra_credit.values()), 6)
