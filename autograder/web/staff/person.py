"""One student's attempts and work, and what the staff decide about them."""

from contextlib import suppress
from dataclasses import replace

from flask import abort, render_template, request
from flask.typing import ResponseReturnValue

from ...errors import Refusal
from ...grading.current import load_standings
from ...intake.shelf import find_attempt, withdraw
from ...language import pick
from ...live.portal import as_one_file
from ...marking import decisions
from ...marking.by_question import answer_request
from ...outputs.feedback import page_values
from ...outputs.history import history_rows
from ...record import events
from ...record.database import open_gradebook
from ...record.history import histories
from ...record.standing import Line, Standing
from ...record.students import Directory
from ..context import download, language
from .base import Done, course, deciding, number, office, reader, staff


def _student() -> str:
    with open_gradebook(course(), backup=False) as db:
        return Directory(course(), db).known(request.args.get("student", ""))


@staff.get("/<name>/student")
def person(name: str) -> str:
    student = _student()
    with open_gradebook(course(), backup=False) as db:
        seen, history = events.last_id(db), histories(db, name, [student])[student]
    [standing] = load_standings(course(), [name], [student], backup=False)
    counting = standing.submission.digest if standing.submission else ""
    digest = request.args.get("attempt", counting)
    if digest not in {counting, *(each.data["digest"] for each in history.seen)}:
        abort(404)
    work = find_attempt(course(), name, student, digest) if digest else None
    bare = replace(standing, stored=None, lines=tuple(Line(line.item) for line in standing.lines))
    cells = reader(name).cells(standing if digest == counting else bare, work, "whole" in request.args)
    return render_template(
        "staff/person.html",
        name=name,
        seen=seen,
        history=history,
        attempts={each.data["digest"]: each for each in history.seen},
        digest=digest,
        counting=counting,
        files=[*work.files] if work else [],
        pictures=reader(name).pictures(work),
        record=history_rows(course(), name, student),
        **page_values(course(), standing, cells, name),
    )


@staff.get("/<name>/student/files")
def files_of(name: str) -> ResponseReturnValue:
    student, digest = _student(), request.args.get("attempt", "")
    if not (digest.isalnum() and (work := find_attempt(course(), name, student, digest))):
        abort(404)
    return download(*as_one_file(f"{name}-{student}", work.files))


@staff.post("/<name>/student/<any(override, extend, waive, time, withdraw):decision>")
def decide(name: str, decision: str) -> Done:
    student, form = _student(), request.form
    undo, reason = "undo" in form, form.get("reason", "").strip()
    if not (reason or undo):
        raise Refusal("Say why. The reason goes on record with your name.")
    with deciding(name, [student]):
        match decision:
            case "override":
                if (score := None if undo else number("score")) is None and not undo:
                    raise Refusal("Give a score.")
                decisions.override_score(course(), name, student, form.get("item", ""), score, reason)
            case "extend":
                decisions.extend(course(), name, [student], None if undo else _moment("until"), reason)
            case "waive":
                decisions.settle_lateness(course(), name, [student], None, not undo, reason)
            case "time":
                decisions.settle_lateness(course(), name, [student], _moment("at"), False, reason)
            case "withdraw":
                if withdraw(course(), name, [student], reason)[student]:
                    with suppress(Refusal):  # a job is running, and the page offers to grade after it
                        office().chores.start(name)
                    return {
                        "message": "The attempt before it counts, and is being graded. Reload in a moment."
                    }
    return {"message": "Saved."}


def _moment(field: str) -> str:
    return request.form[field].replace("T", " ") or abort(400)


@staff.post("/<name>/student/requests/<int:key>")
def answer(name: str, key: int) -> Done:
    student, score = _student(), number("score")
    with office().deciding:
        if score is not None:
            office().board.require_unchanged(name, [student], request.form.get("seen", 0, type=int))
        answer_request(course(), name, student, key, request.form.get("text", ""), score)
    return {"message": "The student can see your answer now."}


@staff.app_template_filter()
def titled(text: str, standing: Standing) -> str:
    """The record names a question by its cell's id, which is what a command needs."""
    titles = {line.item.id: line.item.title for line in standing.lines if "cell-" in line.item.id}
    for key in sorted(titles, key=len, reverse=True):
        text = text.replace(key, f"“{pick(titles[key], language())}”")
    return text
