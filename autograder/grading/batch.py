"""Grades whatever is new or changed, and records it. Safe to interrupt anywhere and run again."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..course.assignment import Assignment
from ..course.deadlines import due_date
from ..course.folder import Course, selects
from ..course.results import Job
from ..course.submission import TIMESTAMP, Submission, format_timestamp, survey
from ..record import scores
from ..record.database import Database, open_gradebook
from ..record.scores import Stored
from ..record.standing import Ledger, Standing
from ..record.structure import stored_rubric, sync
from ..storage import write_file
from .pool import Pool

_SAVE_SECONDS = 1.0  # results are committed in groups, as a commit costs more than grading

Progress = Callable[[str, int, int], None]  # assignment, done, total


@dataclass
class Summary:
    graded: dict[str, int] = field(default_factory=dict)  # how many submissions were run, by assignment
    moved: list[tuple[str, str, float, float]] = field(default_factory=list)  # assignment, student, old, new
    standings: list[Standing] = field(default_factory=list)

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
        with self.course.lock(), open_gradebook(self.course) as db:
            for assignment in map(self.course.assignment, self.course.names(names)):
                if submissions := survey(self.course, assignment.name):
                    self._grade_assignment(db, assignment, submissions, summary)
        return summary

    def _grade_assignment(
        self, db: Database, assignment: Assignment, submissions: dict[str, Submission], summary: Summary
    ) -> None:
        name, before = assignment.name, Ledger(self.course, db, assignment)
        wanted = [s for s in submissions if selects(self.students, s)]
        # A release may have rebuilt the gradebook's cells for a version that has since been undone.
        everyone = self.force or stored_rubric(db, name)[0] != assignment.fingerprint
        due = [s for s in wanted if everyone or not self._is_done(before, assignment, s, submissions[s])]
        self._record_all(db, assignment, self._results(assignment, due, submissions))

        after = Ledger(self.course, db, assignment) if due else before
        known_for, rubric = stored_rubric(db, name)
        standings = after.standings(rubric if known_for == assignment.fingerprint else (), submissions)
        with db:
            lateness = ((s.person.id, s.submitted, s.due, s.penalty) for s in standings)
            scores.set_lateness(db, name, due_date(self.course.settings, name), lateness)
        for standing in standings:
            self._copy_timestamp(standing)
        old, new = before.last_totals(), after.last_totals()
        summary.graded[name] = len(due)
        summary.moved += [
            (name, s, old[s], new[s]) for s in due if s in old and s in new and old[s] != new[s]
        ]
        summary.standings += standings

    def _is_done(self, ledger: Ledger, assignment: Assignment, student: str, submission: Submission) -> bool:
        # Held work runs again each time, since what it lacked may have been installed.
        if not ledger.is_current(student, submission) or ledger.is_held(student):
            return False
        stored = ledger.results[student]
        trusted = stored.result.status != "grader_error" and stored.confined >= self.confined
        return trusted and self._review_path(assignment, student).exists()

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
            # The notebook goes first: the gradebook must never point to one that is missing or old.
            if result.notebook:
                write_file(self._review_path(assignment, student), result.notebook)
            result = replace(result, notebook=b"")
            yield student, Stored(assignment.fingerprint, submissions[student].digest, self.confined, result)
            self.progress(assignment.name, done, len(due))

    def _record_all(
        self, db: Database, assignment: Assignment, results: Iterator[tuple[str, Stored]]
    ) -> None:
        unsaved: list[tuple[str, Stored]] = []
        saved_at = time.monotonic()

        def save() -> None:
            with db:
                rubric = next((s.result.rubric for _, s in unsaved if s.result.rubric), None)
                layout = sync(db, self.course.settings.course_id, assignment, rubric) if rubric else None
                for student, stored in unsaved:
                    scores.record(db, layout, assignment, student, stored)
            unsaved.clear()

        try:
            for entry in results:
                unsaved.append(entry)
                if time.monotonic() - saved_at > _SAVE_SECONDS:
                    save()
                    saved_at = time.monotonic()
        finally:
            save()

    def _review_path(self, assignment: Assignment, student: str) -> Path:
        return self.course.root / "autograded" / student / assignment.name / f"{assignment.notebook}.ipynb"

    def _copy_timestamp(self, standing: Standing) -> None:
        """nbgrader expects one beside the graded notebook, equal to the gradebook's."""
        path = self.course.root / "autograded" / standing.person.id / standing.assignment / TIMESTAMP
        if not (standing.result and standing.submitted):
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_bytes() != format_timestamp(standing.submitted):
            write_file(path, format_timestamp(standing.submitted))
