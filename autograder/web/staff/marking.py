"""Marking one question across the class."""

from collections import Counter

from flask import abort, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from ...errors import Refusal
from ...intake.shelf import find_attempt
from ...live.questions import Answer, answers_to
from ...marking import by_question
from ...record.database import open_gradebook
from ...record.history import histories
from ..context import portal
from .base import Done, course, member, number, office, reader, staff


def _answers(name: str) -> tuple[int, list[Answer]]:
    snapshot = office().board.of(name)
    found = answers_to(request.args.get("question", ""), snapshot.standings.values(), portal().watch.key)
    if not found:
        raise Refusal("This question has no answers that have been graded. Grade the assignment first.")
    return snapshot.event, found


def _chosen(answers: list[Answer]) -> Answer:
    by_key = {each.key: answer for answer in answers for each in (answer, *answer.teammates)}
    if not (found := by_key.get(request.args.get("answer", ""))):
        raise by_question.Conflict("That work has changed, and has not been graded again yet.")
    return found


@staff.get("/<name>/marking/next")
def next_unmarked(name: str) -> ResponseReturnValue:
    answers, after = _answers(name)[1], request.args.get("after", "")
    found = office().claims.next_unmarked(member(), answers, after)
    key = found.key if found else after or answers[0].key
    return redirect(url_for(".question", name=name, question=answers[0].line.item.id, answer=key))


@staff.get("/<name>/marking")
def question(name: str) -> str:
    if "names" in request.args:
        session["anonymous"] = request.args["names"] == "hidden"
    seen, answers = _answers(name)
    answer = _chosen(answers)
    standing, item, claims = answer.standing, answer.line.item, office().claims
    assert standing.stored
    with open_gradebook(course(), backup=False) as db:
        history = histories(db, name, [standing.person.id])[standing.person.id]
    claims.take(member(), answer)
    work = find_attempt(course(), name, standing.person.id, standing.stored.digest)
    latest, place = history.last_entry(item.id), [each.key for each in answers].index(answer.key)
    return render_template(
        "staff/marking.html",
        name=name,
        seen=seen,
        s=standing,
        line=answer.line,
        answer=answer,
        answers=answers,
        place=place,
        marked=sum(each.marked for each in answers),
        latest=latest,
        version=min(latest.id, seen) if latest else 0,  # one that the page does not show yet is a conflict
        criteria=[each for each in history.criteria.values() if each.item == item.id],
        uses=Counter(c.id for each in answers if each.line.decision for c in each.line.decision.applied),
        cells=reader(name).cells(standing, work, question=item),
        pictures=reader(name).pictures(work),
        others=reader(name).other_files(work),
        model=reader(name).model(item),
        also=claims.others(member(), item.id).get(answer.key),
        anonymous=session.get("anonymous", False),
    )


@staff.post("/<name>/marking/<any(toggle, score, comment, confirm):change>")
def mark(name: str, change: str) -> Done:
    answer, form = _chosen(_answers(name)[1]), request.form
    version = form.get("version", 0, type=int)
    teammates = [each.standing.person.id for each in answer.teammates]
    seen = by_question.Seen(
        name, answer.standing.person.id, answer.line.item, form["digest"], version, teammates
    )
    match change:
        case "toggle":
            by_question.toggle(course(), seen, form.get("criterion", 0, type=int))
        case "score":
            by_question.set_score(course(), seen, number("score"))
        case "comment":
            by_question.set_comment(course(), seen, form["text"])
        case "confirm":
            by_question.confirm(course(), seen)
    return {}


@staff.post("/<name>/marking/items")
def criterion(name: str) -> Done:
    item, form = _answers(name)[1][0].line.item, request.form
    if (points := number("deduct")) is None:
        abort(400)
    key, version = form.get("key", 0, type=int), form.get("edition", 0, type=int)
    by_question.save_criterion(
        course(), name, item, form["text"], -abs(points) or 0.0, key, version, "remove" in form
    )
    return {"message": "Everybody who has that item has the change."} if key else {}
