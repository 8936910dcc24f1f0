"""What every handler needs: the portal, who is asking, in which language, and how often they may."""

import hmac
import time
from typing import Any

from flask import abort, current_app, g, request, session
from limits import parse_many
from limits.strategies import FixedWindowRateLimiter
from werkzeug.exceptions import TooManyRequests

from ..language import LANGUAGES
from ..live.portal import Portal
from ..record.access import derived

RATES = {
    "request": parse_many("3000/minute"),
    "upload": parse_many("30/minute; 500/day"),
    "megabyte": parse_many("500/day"),
    "stranger": parse_many("120/minute"),  # by address; whoever has a valid link is not counted
}


def portal() -> Portal:
    found: Portal = current_app.extensions["portal"]
    return found


def language() -> str:
    chosen = request.args.get("language") or session.get("language")
    return chosen if chosen in LANGUAGES else portal().watch.course.settings.language


def limit(what: str, who: str, cost: int = 1) -> None:
    limiter: FixedWindowRateLimiter = current_app.extensions["limiter"]
    for rate in RATES[what] if cost else ():
        if not limiter.hit(rate, what, who, cost=cost):
            wait = limiter.get_window_stats(rate, what, who).reset_time - time.time()
            raise TooManyRequests(retry_after=max(1, round(wait)))


def student_with(token: str) -> str:
    """Whose link this is, or a refusal."""
    return _admitted(portal().watch.roll.by_token.get(token))


def sign_in(student: str) -> None:
    chosen = session.get("language")
    kept = (
        {"csrf_token": session["csrf_token"]}
        if session.get("student") == student and "csrf_token" in session
        else {}
    )
    session.clear()
    session.update(kept, student=student, proof=_proof(student), language=chosen)
    session.permanent = True


def signed_in() -> str:
    """A session ends with the link that began it."""
    student = session.get("student", "")
    valid = student in portal().watch.roll.tokens and hmac.compare_digest(
        session.get("proof", ""), _proof(student)
    )
    return _admitted(student if valid else None)


def _proof(student: str) -> str:
    watch = portal().watch
    return derived(watch.key, "session", watch.roll.tokens[student])


def _admitted(student: str | None) -> str:
    if student is None:
        limit("stranger", request.remote_addr or "")
        abort(401)
    limit("request", student)
    g.person = portal().watch.roll.directory.person(student)
    return student


def sent_files(student: str) -> list[tuple[str, bytes]]:
    limit("upload", student)
    limit("megabyte", student, (request.content_length or 0) // 10**6)
    files: list[Any] = request.files.getlist("file")
    return [(each.filename or "unnamed", data) for each in files if (data := each.read()) or each.filename]
