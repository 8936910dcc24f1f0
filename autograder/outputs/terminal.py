"""What the commands print."""

import functools
import math
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.cells import cell_len

from ..course.folder import Course
from ..course.results import Result
from ..grading.batch import Progress, Summary
from ..language import pick
from ..messages import printable
from ..record.standing import Standing
from . import groups

if TYPE_CHECKING:
    from ..intake.filing import Collected
    from ..release.verify import Proof
    from .fill import Filled

_MOST_LISTED = 12  # students named on one line
_ACCEPT, _WITHDRAW = ("let the score stand as it is", "accept"), ("count it as not handed in", "withdraw")
_TIME = [("give the time", "late", "--at", "YYYY-MM-DD HH:MM"), ("take no penalty", "late", "--waive")]
_REMEDIES: dict[str, Sequence[tuple[str, ...]]] = {
    **dict.fromkeys(("held_draft", "held_reopened", "held_removed", "held_download"), (_ACCEPT, _WITHDRAW)),
    **dict.fromkeys(("held_late", "held_no_time", "held_old_sheet"), _TIME),
    **dict.fromkeys(("held_clock", "held_extension"), (("take our penalty", "accept"), _TIME[1])),
}


def say(*lines: str) -> None:
    """Print text that may hold users' words, without their control characters."""
    for text in lines:
        print("\n".join(map(printable, text.split("\n"))))


def sandbox_announcer() -> Callable[[str], None]:
    """A function that says which sandbox is in use, once however many workers report it."""
    return functools.cache(lambda sentence: print(sentence, file=sys.stderr, flush=True))


def columns(rows: Sequence[Sequence[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    padded = ((c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)) for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def number(value: float | None) -> str:
    return "-" if value is None else f"{round(value, 2):g}"


def some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(map(printable, names[:_MOST_LISTED])) + f" and {more} more" * (more > 0)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TimeElapsedColumn
    from rich.progress import Progress as Bars

    bars = Bars(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
    )
    tasks: dict[str, TaskID] = {}

    def update(name: str, done: int, total: int) -> None:
        if name not in tasks:
            tasks[name] = bars.add_task(name, total=total)
            bars.start()
        bars.update(tasks[name], completed=done)

    try:
        yield update
    finally:
        if tasks:
            bars.stop()
        sys.stderr.flush()


def score_table(standings: Sequence[Standing], per_check: bool) -> str:
    """Students down and assignments across; or, for each assignment, its checks across."""
    if not standings:
        return "There are no students yet. Start with `spingrade roster` or `spingrade collect`."
    by_assignment: defaultdict[str, list[Standing]] = defaultdict(list)
    for standing in standings:
        by_assignment[standing.assignment].append(standing)

    def total(s: Standing) -> str:
        if s.status != "graded":
            return s.status + (" (held)" if s.holds else " (manual)" if s.needs_manual_grade else "")
        why = (
            f" ({number(s.raw_score)} - {number(s.penalty)} late)" if s.penalty else " (late)" * bool(s.late)
        )
        above = " (above the maximum)" if s.max_score and (s.score or 0) > s.max_score else ""
        return f"{number(s.score)}/{number(s.max_score)}" + (" (override)" if s.override else why) + above

    if per_check:
        parts = []
        for name, own in by_assignment.items():
            items = list(enumerate((line.item for line in own[0].lines), 1))
            rows = [[s.person.id, s.person.name, *(number(x.score) for x in s.lines), total(s)] for s in own]
            key = columns([[f"  {n}", item.id, f"out of {number(item.points)}"] for n, item in items])
            parts += [
                f"{name}\n{key}",
                columns([["student", "name", *(str(n) for n, _ in items), "total"], *rows]),
            ]
        return "\n\n".join(parts)
    rows = [["student", "name", *by_assignment, "total"]]
    begun = {standing.assignment for standing in standings if standing.status != "missing"}
    for own in map(list, zip(*by_assignment.values(), strict=True)):
        rows.append([own[0].person.id, own[0].person.name, *map(total, own), _so_far(own, begun)])
    return columns(rows)


def _so_far(own: Sequence[Standing], begun: Collection[str]) -> str:
    """Missing work counts once it is due. What is left out is named, so that it passes for no zero."""
    counted = [s for s in own if s.counts_in_total]
    overdue = [s for s in counted if s.score is None]
    others = {
        "missing": len(overdue),
        "missing without a due date, not counted": sum(
            s.status == "missing" and not s.timing.due and s.assignment in begun for s in own
        ),
        "not graded, not counted": sum(s.status not in ("graded", "missing") for s in own),
    }
    if not counted:
        return "-"
    total = f"{number(sum(s.score or 0 for s in counted))}/{number(sum(s.max_score or 0 for s in counted))}"
    remarks = "; ".join(f"{count} {what}" for what, count in others.items() if count)
    return f"{total} ({remarks})" if remarks else total


def show_summary(course: Course, summary: Summary) -> None:
    attention = []
    for name, count in summary.graded.items():
        own = [standing for standing in summary.standings if standing.assignment == name]
        statuses = ", ".join(f"{n} {status}" for status, n in Counter(s.status for s in own).most_common())
        say(f"{name}: ran {count} new or changed; now {statuses}.")
        affected = defaultdict(list)
        for standing in own:
            notes = [note.text("en") for note in standing.notes if note.kind != "accepted"]
            if standing.status == "missing" and not notes:
                notes = ["missing"]
            label = f"{standing.status}: " * (standing.status in ("unreadable", "grader_error"))
            for position, note in enumerate(notes):
                affected[note if position else label + note].append(standing.person.id)
        attention += [f"{name}: {some(students)}: {note}" for note, students in affected.items()]
        if unknown := summary.strangers[name]:
            attention.append(
                f"{name}: course_config.py gives extensions to unknown students: {some(unknown)}"
            )
    if not summary.graded:
        say("Nothing to grade: submitted/STUDENT/ASSIGNMENT/ holds no submissions. See `spingrade collect`.")
    if summary.moved:
        say("", "Scores that moved:")
        say(columns([[f"  {a}", s, f"{number(old)} -> {number(new)}"] for a, s, old, new in summary.moved]))
    if outdated := summary.outdated:
        names = " ".join(dict.fromkeys(shlex.quote(standing.assignment) for standing in outdated))
        attention.append(
            f"{len(outdated)} results come from an older engine, and still count. "
            f"To redo them: spingrade grade --force {names}"
        )
    if strays := course.strays():
        attention.append(f"not graded, as no student and assignment is known for: {some(strays)}")
    if attention:
        say("", "Needs attention:", *(f"  {line}" for line in attention))
    for name in summary.graded:
        _show_holds(name, [standing for standing in summary.standings if standing.assignment == name])


def _show_holds(name: str, standings: Sequence[Standing]) -> None:
    """Alike holds together, the commonest first, each with the command that settles it."""
    if held := groups.holds(standings, "en"):
        say("", f"{name}: held until you decide:")
    for group in held:
        say(f"  {group.title}")
        for purpose, verb, *options in _REMEDIES.get(group.kind, [_ACCEPT]):
            students = ["STUDENT"] if "--at" in options and len(group.members) > 1 else group.members
            say(f"    to {purpose}: {shlex.join(['spingrade', verb, name, *students, *options])}")


def show_result(result: Result, language: str) -> None:
    say(*(note.text(language) for note in result.notes))
    if result.status != "graded":
        say(f"{result.status}: not graded. {result.fault}".strip())
        return
    notebook = ""
    for item, mark in zip(result.rubric, result.marks, strict=True):
        if item.notebook != notebook:
            say(f"{(notebook := item.notebook)}.ipynb")
        sign = "FAIL" if not mark.score else "PART"
        sign = "ok  " if mark.message.kind == "passed" else "    " if mark.score is None else sign
        if mark.hold:
            sign = "HELD"
        say(f"{sign} {number(mark.score)}/{number(item.points)}  {pick(item.title, language)}")
        if mark.message.kind != "passed":
            line = mark.message.details.get("test_line") if not mark.message.details.get("test") else None
            say(
                f"          {mark.explain(language)}" + (f" (line {line} of {item.grade_id})" if line else "")
            )
            if (
                mark.error
                and not mark.message.details.get("text")
                and not mark.message.details.get("earlier")
            ):
                say(f"          Not shown to the student: {mark.error}")
    say(f"Score: {number(result.score)}/{number(sum(item.points for item in result.rubric))}")
    for cause in dict.fromkeys(mark.hold.text("en") for mark in result.marks if mark.hold):
        say(f"`grade` would hold this as pending: the student {cause}.")


def margin_in_words(margin: float, correct: bool) -> str:
    if margin in (0, math.inf):
        return "exact" if correct and not margin else "fails outright" if margin else "passes"
    times, side = (1 / margin, "inside") if margin <= 1 else (margin, "outside")
    return f"over 10000x {side}" if times > 1e4 else f"{round(times, 1):g}x {side}"


def show_proof(proof: "Proof", in_full: bool) -> None:
    name = proof.assignment.name
    if in_full and proof.handout is not None:
        rows = [
            [
                "  FAIL" if finding.problem else "  ok",
                {True: "correct", False: "wrong", None: "blank"}[finding.correct],
                number(finding.score),
                ""
                if finding.correct is None
                else finding.gauge or margin_in_words(finding.margin, finding.correct),
                finding.subject,
            ]
            for finding in proof.findings
        ]
        say(f"{name}: verdict, score, and distance from the tolerance", columns(rows))
        if proof.trust:
            rows = [
                [f"  {cell}", f"trusts the sandbox: {why}" if why else "decided outside the sandbox"]
                for cell, why in proof.trust.items()
            ]
            say(f"{name}: test cells", columns(rows))
    say(*(f"{name}: note: {f.subject} {f.remark}." for f in proof.findings if f.remark))
    say(*(f"{name}: note: {remark}." for remark in proof.remarks))
    if proof.problems:
        say(f"{name} FAILS verification with seed {proof.assignment.seed}:")
        say(*(f"  {finding.subject}: {finding.problem}" for finding in proof.problems))
        return
    margins = "".join(
        f"; closest {word}: {margin_in_words(margin, correct)}"
        for word, correct in (("correct", True), ("wrong", False))
        if (margin := proof.worst_margin(correct)) is not None
    )
    examples = len(proof.assignment.examples)
    say(f"{name} verified (seed {proof.assignment.seed}): {examples} examples{margins}; nothing leaks.")


def collected_lines(assignment: str, done: "Collected") -> list[str]:
    lines = [
        f"{assignment}: {len(done.updated)} new or changed, {len(done.unchanged - done.updated)} unchanged"
        + f" (from {', '.join(sorted(done.sources))})" * bool(done.sources)
        + f"; {done.earlier} earlier attempts kept in attempts/" * bool(done.earlier)
        + "."
    ]
    if done.untimed:
        lines.append(
            f"The download gives no submission time for {done.untimed}, so they get no late penalty."
        )
    return lines + [f"{some(students)}: {printable(note)}." for note, students in done.notes.items()]


def filled_lines(filled: "Filled") -> list[str]:
    lines = [f"  {line}" for line in filled.columns]
    if filled.warnings:
        lines += [
            "",
            "Before you upload:",
            *(f"  {', '.join(who)}: {why}." for why, who in filled.warnings.items()),
        ]
    if filled.left:
        lines += ["", "No number was written for:", *(f"  {line}" for line in filled.left)]
    return lines


def undelivered_lines(left: dict[str, list[str]]) -> list[str]:
    return [f"  {some(who)}: send their pages yourself: {why}." for why, who in left.items()]


def show_collected(course: Course, assignment: str, done: "Collected") -> None:
    say(*collected_lines(assignment, done))
    if done.unassigned:
        say("", f"Not assigned to a student ({len(done.unassigned)}):")
    for copy, why in done.unassigned:
        command = shlex.join(["spingrade", "collect", assignment, str(copy.relative_to(course.root))])
        say(f"  {printable(why)}", f"    to assign it: {command} --student ID")
