"""The commands that take work in, grade it, and record what a TA decides."""

from argparse import Namespace

from ..course.results import Job
from ..course.submission import Submission
from ..errors import Refusal
from ..grading.batch import Batch
from ..marking.decisions import accept_held, override_score, settle_lateness
from ..marking.decisions import extend as give_extension
from ..outputs import terminal
from ..outputs.terminal import say
from .common import open_course, open_pool, run_batch


def roster(options: Namespace) -> None:
    from ..intake.roster import import_roster

    if options.pull == bool(options.file):
        raise Refusal("Give either a FILE or --pull.")
    if options.pull:
        from ..intake.members import pull_roster

        return say(*pull_roster(open_course()).lines)
    imported = import_roster(open_course(), options.file, options.timezone)
    return say(f"Roster: {imported.added} students added, {imported.updated} already known.", *imported.notes)


def collect(options: Namespace) -> None:
    from ..intake.collect import Request, collect

    course = open_course()
    done = collect(course, Request(options.assignment, options.path, options.student, options.replace))
    terminal.show_collected(course, course.names([options.assignment])[0], done)


def grade(options: Namespace) -> int:
    course = open_course()
    with open_pool(course, options) as pool:
        return run_batch(Batch(course, pool, not options.no_sandbox, options.force), options.assignments)


def try_one(options: Namespace) -> int:
    course = open_course()
    options.notebook.stat()
    submission = Submission.read(options.notebook)
    with open_pool(course, options) as pool:
        result = pool.one(
            course.assignment(options.assignment), Job(submission.files, refused=submission.refused)
        )
    terminal.show_result(result, course.settings.language)
    return int(result.status == "grader_error")


def override(options: Namespace) -> None:
    if options.clear == (options.score is not None):
        raise Refusal("Give either a SCORE or --clear.")
    standing = override_score(
        open_course(), options.assignment, options.student, options.check, options.score, options.reason
    )
    say(terminal.score_table([standing], per_check=False))


def accept(options: Namespace) -> None:
    released = accept_held(open_course(), options.assignment, options.students, options.reason)
    say(terminal.score_table(released, per_check=False) if released else "No work was being held.")


def extend(options: Namespace) -> None:
    extended = give_extension(
        open_course(), options.assignment, options.students, options.until, options.reason
    )
    say(terminal.score_table(extended, per_check=False))


def late(options: Namespace) -> None:
    settled = settle_lateness(
        open_course(), options.assignment, options.students, options.at, options.waive, options.reason
    )
    say(terminal.score_table(settled, per_check=False))


def withdraw(options: Namespace) -> None:
    from ..intake.shelf import withdraw

    for student, earlier in withdraw(
        open_course(), options.assignment, options.students, options.reason
    ).items():
        now = "the attempt before it counts again; run `spingrade grade`" if earlier else "now missing"
        say(f"{student}: moved to attempts/; {now}.")
