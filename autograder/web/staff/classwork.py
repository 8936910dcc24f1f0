"""The class at a glance, one assignment, and its report."""

import math

from flask import abort, render_template, request, url_for

from ...course.deadlines import due_date
from ...live.attention import attention
from ...marking.decisions import accept_held, set_published
from ...outputs import report
from ..context import language, portal
from .base import Done, course, deciding, office, staff

_PAGE = 100


@staff.context_processor
def common() -> dict[str, object]:
    return {
        "statuses": report.STATUSES,
        "connection": portal().watch.roll.lti,
        "published": portal().watch.roll.published,
        "due_of": lambda name: due_date(course().settings, name),
        "is_released": lambda name: course().released(name).is_dir(),
    }


@staff.get("/")
def home() -> str:
    parts = [
        attention(course(), name, office().board.of(name).standings.values(), language())
        for name in course().names()
        if portal().watch.assignment(name)
    ]
    return render_template("staff/home.html", parts=sorted(parts, key=lambda part: not part.tasks))


@staff.get("/<name>")
def assignment(name: str) -> str:
    snapshot = office().board.of(name)
    return render_template(
        "staff/assignment.html",
        name=name,
        a=attention(course(), name, snapshot.standings.values(), language()),
        seen=snapshot.event,
        people=[standing.person for standing in snapshot.standings.values()],
        chore=office().chores.latest.get(name),
        sheet=office().chores.sheet(name),
    )


@staff.get("/<name>/students")
def students(name: str) -> str:
    words, status = request.args.get("find", "").casefold().split(), request.args.get("status", "")
    found = [
        s
        for s in office().board.of(name).standings.values()
        if status in ("", s.status)
        and all(word in f"{s.person.id} {s.person.name} {s.person.email}".casefold() for word in words)
    ]
    found.sort(key=lambda s: ({"graded": 1, "missing": 2}.get(s.status, 0), s.person.id))
    pages = max(1, math.ceil(len(found) / _PAGE))
    page = min(max(1, request.args.get("page", 1, type=int)), pages)
    shown = found[(page - 1) * _PAGE : page * _PAGE]
    return render_template(
        "staff/students.html", name=name, shown=shown, count=len(found), page=page, pages=pages
    )


@staff.get("/<name>/report")
def class_report(name: str) -> str:
    standings = [*office().board.of(name).standings.values()]
    return render_template(
        "staff/report.html",
        name=name,
        a=report.part(name, standings, language()),
        address_of=lambda standing: url_for(".person", name=name, student=standing.person.id),
        listed=_PAGE,
    )


@staff.post("/<name>/accept")
def accept(name: str) -> Done:
    if not (reason := request.form.get("reason", "").strip()):
        abort(400)
    with deciding(name, students := request.form.get("students", "").splitlines()):
        accepted = accept_held(course(), name, students, reason)
    return {"message": f"Accepted the work of {len(accepted)}."}


@staff.post("/<name>/publish")
def publish(name: str) -> Done:
    set_published(course(), [name], shown := request.form.get("value") == "yes")
    return {"message": f"The site now {'shows' if shown else 'hides'} marks by hand and comments."}
