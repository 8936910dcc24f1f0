"""Makes nbgrader's own commands, and the formgrader's buttons, do their work through spingrade.

nbgrader's settings can swap the steps of a converter but not its loop, which skips renamed notebooks,
copies a student's files unchecked and deletes earlier output on failure. So `start` itself is replaced,
for folders that hold a course_config.py; any other course gets nbgrader's own.
"""

import os
import sys
import sysconfig
from collections.abc import Callable
from contextlib import redirect_stdout
from fnmatch import filter as matching
from io import StringIO
from pathlib import Path
from typing import Any

from nbgrader.converters import Autograde, GenerateAssignment, GenerateFeedback, NbGraderException
from nbgrader.exchange import ExchangeError
from nbgrader.exchange.default import ExchangeCollect, ExchangeReleaseFeedback
from nbgrader.plugins import ExportPlugin

from .course.folder import GRADEBOOK, Course, selects
from .errors import Refusal
from .formgrader import amend_formgrader, prepare_page, take_over
from .grading.batch import Batch
from .grading.current import load_standings
from .intake.collect import Request, collect
from .intake.uploads import with_uploads
from .outputs import feedback, scores, terminal
from .release.publish import release
from .release.verify import verify
from .storage import write_file
from .workers.pool import LocalPool

Step = Callable[[Course, list[str], Any], None]


def configure(config: Any, root: Path) -> None:
    # First, because nbgrader goes on after an error in its configuration, and must not do so unconfined.
    _start_with(Autograde, _autograde, NbGraderException)
    _start_with(GenerateAssignment, _generate_assignment, NbGraderException)
    _start_with(GenerateFeedback, _generate_feedback, NbGraderException)
    _start_with(ExchangeCollect, _collect, ExchangeError)
    _start_with(ExchangeReleaseFeedback, _release_feedback, ExchangeError)
    config.CourseDirectory.root = str(root.resolve())
    config.CourseDirectory.source_directory = "solutions"
    config.CourseDirectory.release_directory = "assignments"
    config.CourseDirectory.ignore = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback", "hidden"]
    config.HTMLExporter.preprocessors = [prepare_page]
    amend_formgrader()
    config.ExportApp.plugin_class = Export
    scripts = sysconfig.get_path("scripts")  # nbgrader looks for alembic on the PATH
    if scripts not in os.get_exec_path():
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), scripts])
    try:
        course = Course.open(root)
    except Refusal as refusal:
        print(f"spingrade: {refusal}", file=sys.stderr)
    else:
        config.CourseDirectory.course_id = course.settings.course_id
        config.Exchange.root = str(course.exchange)


def _start_with(converter: Any, step: Step, failure: type[Exception]) -> None:
    def start(stock: object, self: Any) -> None:
        pattern = self.coursedir.assignment_id
        printed = StringIO()
        try:
            course = _course_of(self.coursedir)
            with redirect_stdout(printed):
                step(course, matching(course.names(), pattern) or course.names([pattern]), self)
        except (Refusal, OSError) as error:
            self.log.error("%s", f"{printed.getvalue()}{error}")
            raise failure(str(error)) from None
        self.log.info("%s", printed.getvalue().strip())

    take_over(converter, "start", start)


def _course_of(coursedir: Any) -> Course:
    course = with_uploads(Course.open(Path(coursedir.root)))
    if Path(coursedir.db_url.removeprefix("sqlite:///")).resolve() != (course.root / GRADEBOOK).resolve():
        raise Refusal(
            f"A spingrade course keeps its record in {GRADEBOOK}, so leave out --db ({coursedir.db_url})."
        )
    return course


def _autograde(course: Course, names: list[str], app: Any) -> None:
    with LocalPool(course, "confined").announcing(terminal.sandbox_announcer()) as pool:
        summary = Batch(course, pool, force=app.force, students=app.coursedir.student_id).grade(names)
    summary.standings = [s for s in summary.standings if selects(app.coursedir.student_id, s.person.id)]
    terminal.show_summary(course, summary)
    if summary.failed:
        raise Refusal("Some submissions could not be graded.")


def _generate_assignment(course: Course, names: list[str], app: Any) -> None:
    with LocalPool(course, "confined").announcing(terminal.sandbox_announcer()) as pool:
        for name in names:
            release(course, proof := verify(course.assignment(name), pool), to_exchange=False)
            terminal.show_proof(proof, in_full=False)


def _generate_feedback(course: Course, names: list[str], app: Any) -> None:
    print(
        f"Wrote {len(feedback.write_feedback(course, names, app.coursedir.student_id))} pages in feedback/."
    )


def _collect(course: Course, names: list[str], app: Any) -> None:
    for name in names:
        request = Request(name, only=app.coursedir.student_id or "*", before_due=app.before_duedate)
        terminal.show_collected(course, name, collect(course, request))


def _release_feedback(course: Course, names: list[str], app: Any) -> None:
    pages = feedback.write_feedback(course, names, app.coursedir.student_id or "*")
    if unfinished := [page.standing.person.id for page in pages if not page.is_finished]:
        print(f"Not published, as grading is not finished: {terminal.some(unfinished)}.")
    if not (count := feedback.publish(course, pages)):
        raise Refusal(
            "Nothing was published: only graded work that came through nbgrader's exchange can go back"
            " through it. For an LMS use `spingrade feedback --zip`, and for the site `spingrade publish`."
        )
    print(f"Published {count} of {len(pages)} pages to the exchange.")


class Export(ExportPlugin):
    """`nbgrader export` with its usual columns, but with no zero for work that was not graded."""

    def export(self, gradebook: Any) -> None:
        try:
            course = _course_of(self.parent.coursedir)
            output, standings = (
                course.output(Path(self.to or "grades.csv")),
                load_standings(course, self.assignment),
            )
        except Refusal as refusal:
            self.parent.fail("%s", refusal)
        columns = "assignment duedate timestamp student_id last_name first_name email raw_score"
        rows: list[list[scores.Value]] = [
            [*columns.split(), "late_submission_penalty", "score", "max_score", "status"]
        ]
        for s in standings:
            if not self.student or s.person.id in self.student:
                times = [
                    str(time.replace(tzinfo=None)) if time else None
                    for time in (s.timing.due, s.timing.submitted)
                ]
                person = [s.person.id, s.person.last_name, s.person.first_name, s.person.email]
                rows.append(
                    [s.assignment, *times, *person, s.raw_score, s.penalty, s.score, s.max_score, s.status]
                )
        write_file(output, scores.as_csv(rows).encode(errors="replace"))
