"""The commands that give results out."""

import sys
from argparse import Namespace

from ..course.folder import Course
from ..errors import Refusal
from ..grading.current import load_standings
from ..marking.decisions import set_published
from ..outputs import scores as formats
from ..outputs import terminal
from ..outputs.terminal import say
from ..record.database import open_gradebook
from ..record.students import Directory
from ..storage import write_file
from .common import open_course


def history(options: Namespace) -> None:
    from ..outputs.history import history_rows

    course = open_course()
    with open_gradebook(course) as db:
        student = Directory(course, db).known(options.student)
    for standing in load_standings(course, [options.assignment] if options.assignment else [], [student]):
        points = f"{terminal.number(standing.score)}/{terminal.number(standing.max_score)}"
        say(
            f"{standing.assignment}: {standing.status}" + ("" if standing.score is None else f", {points}"),
            *(f"  ! {remark}" for remark in standing.remarks("en")),
        )
        if rows := history_rows(course, standing.assignment, student):
            say(terminal.columns([[f"  {when}", *rest] for when, *rest in rows]))


def scores(options: Namespace) -> int:
    if options.push:
        return _push(options)
    _show_scores(options)
    return 0


def _push(options: Namespace) -> int:
    from ..outputs.push import push

    if options.fill or options.output or options.format or options.column or options.points:
        raise Refusal("--push takes only the names of assignments.")
    with terminal.progress_bars() as progress:
        pushed = push(open_course(), options.assignments, progress)
    say(*pushed.lines)
    return int(pushed.failed)


def _show_scores(options: Namespace) -> None:
    course = open_course()
    output = options.output and course.output(options.output)
    if options.fill:
        return _fill(course, options)
    if options.column or options.points:
        raise Refusal("--column and --points go with --fill.")
    extension = output.suffix.lower().lstrip(".") if output else ""
    kind = options.format or (extension if extension in ("csv", "xlsx", "json") else "table")
    if kind == "xlsx" and not output:
        raise Refusal("A workbook needs a file: add -o scores.xlsx.")
    standings = load_standings(course, options.assignments)
    if kind == "json":
        content = formats.as_json(standings, course.settings.language)
    elif kind == "xlsx":
        content = formats.as_xlsx(standings)
    elif kind == "csv":  # Korean Excel needs the byte-order mark; a pipe is better off without
        content = formats.as_csv(formats.table_of(standings)).encode(
            "utf-8-sig" if output else "utf-8", "replace"
        )
    else:
        content = (terminal.score_table(standings, options.checks) + "\n").encode(errors="replace")
    if output:
        write_file(output, content)
        return say(f"Wrote {output}.")
    sys.stdout.buffer.write(content)
    return None


def _fill(course: Course, options: Namespace) -> None:
    from ..outputs.fill import fill_sheet

    if not options.output or options.format:
        raise Refusal("--fill needs -o FILE, and keeps the sheet's own format.")
    if (options.output.suffix.lower() == ".xlsx") != (options.fill.suffix.lower() == ".xlsx"):
        raise Refusal(
            f"--fill keeps the sheet's format, so give the output the extension {options.fill.suffix}."
        )
    standings = load_standings(course, options.assignments)
    filled = fill_sheet(course, standings, options.fill, options.output, options.column, options.points)
    say(f"Wrote {options.output}.", *terminal.filled_lines(filled))


def feedback(options: Namespace) -> None:
    from ..outputs import feedback

    course = open_course()
    packed = options.zip and course.output(options.zip)
    pages = feedback.write_feedback(course, options.assignments)
    say(f"Wrote {len(pages)} pages in feedback/.")
    if unscored := sum(not page.is_finished for page in pages):
        say(f"{unscored} of them say that grading is not finished. `spingrade grade` shows why.")
    if options.publish:
        set_published(course, course.names(options.assignments), True)
        say(
            f"Published to the exchange the {feedback.publish(course, pages)} finished ones that came"
            f" through it."
        )
    if packed:
        left = feedback.write_zip(course, pages, packed)
        say(f"Wrote {packed}.", *terminal.undelivered_lines(left))


def report(options: Namespace) -> None:
    from ..outputs.report import write_report

    course = open_course()
    write_report(course, options.assignments, course.output(options.output))
    say(f"Wrote {options.output}.")
