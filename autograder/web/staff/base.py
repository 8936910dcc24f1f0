"""What all the staff's pages share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from flask import Blueprint, abort, current_app, g, render_template, request
from flask.typing import ResponseReturnValue

from ...course.folder import Course
from ...errors import Refusal
from ...live.office import Office
from ...marking.by_question import Conflict
from ...outputs.work import Reader
from ..context import language, portal, require_staff

staff = Blueprint("staff", __name__, url_prefix="/staff")
Done = dict[str, str]  # what a form is told: perhaps `message`, and `address` to go to


@staff.before_request
def admit() -> None:
    require_staff()
    name = (request.view_args or {}).get("name")
    if name is not None and name not in course().names():
        abort(404)


@staff.errorhandler(Refusal)
@staff.errorhandler(OSError)
def refuse(refusal: Exception) -> ResponseReturnValue:
    if request.method == "POST" or "X-Script" in request.headers:
        return {"error": str(refusal), "conflict": isinstance(refusal, Conflict)}, 409
    return render_template("error.html", text=str(refusal), code=409), 409


def office() -> Office:
    found: Office = current_app.extensions["office"]
    return found


def course() -> Course:
    return portal().watch.course


def member() -> str:
    return str(g.person.id)


def reader(name: str) -> Reader:
    assignment = portal().watch.assignment(name) or course().assignment(name)
    return Reader(course(), assignment, language(), colours=True)


def number(field: str) -> float | None:
    """None if it was left empty."""
    if not (text := request.form.get(field, "").strip()):
        return None
    try:
        return float(text.replace("−", "-").replace(",", "."))
    except ValueError:
        raise Refusal(f"{text[:20]!r} is not a number.") from None


@contextmanager
def deciding(name: str, students: Sequence[str]) -> Iterator[None]:
    if not students:
        abort(400)
    with office().deciding:
        office().board.require_unchanged(name, students, request.form.get("seen", 0, type=int))
        yield
