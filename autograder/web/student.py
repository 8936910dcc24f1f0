"""The students' pages."""

from flask import Blueprint, abort, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from ..language import LANGUAGES
from ..live.portal import Declined
from ..marking.by_question import MAX_WORDS
from ..outputs.feedback import page_values
from .context import download, language, limit, portal, sent_files, sign_in, signed_in, student_with

pages = Blueprint("student", __name__)
STATUS = {"closed": 403, "unreadable": 422, "doubtful": 409, "not_stored": 507}


@pages.get("/link/<token>")
def link(token: str) -> ResponseReturnValue:
    """The token goes no further than this: not into a page, the cookie or the address bar."""
    if member := portal().watch.roll.staff_by_token.get(token):
        sign_in(member, "staff")
        return redirect(url_for("staff.home"), 303)
    sign_in(student_with(token), "student")
    return redirect(url_for(".home"), 303)


@pages.post("/leave")
def leave() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for(".home"), 303)


@pages.before_app_request
def remember_language() -> None:
    if (chosen := request.args.get("language")) in LANGUAGES and request.blueprint != "api":
        session["language"] = chosen


@pages.get("/")
def home() -> ResponseReturnValue:
    if session.get("role") == "staff":
        return redirect(url_for("staff.home"))
    student = signed_in()
    overviews = [portal().overview(student, name, with_history=False) for name in portal().watch.released()]
    return render_template("home.html", overviews=overviews)


@pages.get("/assignments/<name>")
def assignment(name: str) -> str:
    return _page(signed_in(), name, request.args.get("attempt", ""))


def _page(student: str, name: str, key: str, declined: Declined | None = None) -> str:
    overview = portal().overview(student, name)
    unfiled = [verdict for verdict in overview.verdicts[:1] if verdict.queued]
    default = unfiled[0] if unfiled else overview.counting
    key = key or (default.attempt.id if default else "")
    listed = next((verdict for verdict in overview.verdicts if verdict.attempt.id == key), None)
    if key and not listed:
        abort(404)
    verdict = portal().verdict(student, key, name) if listed else None
    course = portal().watch.course
    standing = verdict.standing if verdict else overview.standing
    shown = page_values(
        course, standing, portal().cells(student, verdict, language()) if verdict else (), name
    )
    return render_template(
        "assignment.html", o=overview, v=verdict, listed=listed, declined=declined, **shown
    )


@pages.post("/assignments/<name>")
def hand_in(name: str) -> ResponseReturnValue:
    student = signed_in()
    sent, accepted = sent_files(student), request.args.get("accepted", 0.0, type=float)
    try:
        upload = portal().hand_in(student, name, sent, g.arrived, "anyway" in request.form, accepted)
    except Declined as declined:
        return _page(student, name, "", declined), STATUS[declined.kind]
    address = url_for(".assignment", name=name, attempt=upload.id)
    # A script is told at once, even if the gradebook is too busy to give the next page.
    return (
        ({"address": address, "id": upload.id}, 201)
        if "X-Script" in request.headers
        else redirect(address, 303)
    )


@pages.post("/assignments/<name>/regrade")
def regrade(name: str) -> ResponseReturnValue:
    limit("request for a regrade", student := signed_in())
    text = request.form.get("text", "").strip()
    if not 0 < len(text) <= MAX_WORDS:
        abort(400)
    portal().ask_for_regrade(student, name, request.form.get("place", -1, type=int), text)
    return redirect(url_for(".assignment", name=name), 303)


@pages.get("/assignments/<name>/attempts/<key>/status")
def status(name: str, key: str) -> dict[str, str]:
    return {"status": portal().verdict(signed_in(), key, name).status}


@pages.get("/assignments/<name>/handout")
def handout(name: str) -> ResponseReturnValue:
    signed_in()
    return download(*portal().handout(name))


@pages.get("/assignments/<name>/attempts/<key>/files")
def own_files(name: str, key: str) -> ResponseReturnValue:
    return download(*portal().own_files(signed_in(), name, key))
