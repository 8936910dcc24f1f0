"""What every handler needs: the portal, who is asking, in which language, and how often they may."""

import hmac
import io
import time
from typing import Any, Literal

from flask import abort, current_app, g, request, send_file, session
from flask.typing import ResponseReturnValue
from limits import parse_many
from limits.strategies import FixedWindowRateLimiter
from werkzeug.exceptions import TooManyRequests

from ..language import LANGUAGES
from ..live.portal import Portal
from ..record.access import derived
from ..record.events import actor
from ..record.students import Person

Role = Literal["student", "staff"]
RATES = {
    "request": parse_many("3000/minute"),
    "upload": parse_many("30/minute; 500/day"),
    "request for a regrade": parse_many("20/day"),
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


def sign_in(who: str, role: Role, seconds: float = 30 * 24 * 3600) -> None:
    same = (session.get("who"), session.get("role")) == (who, role)
    kept = {
        key: session[key] for key in (("language", "csrf_token") if same else ("language",)) if key in session
    }
    session.clear()
    session.update(kept, who=who, role=role, proof=_proof(who, role), until=time.time() + seconds)
    session.permanent = True


def _in_session(role: Role) -> str | None:
    """A session ends with the link that began it, or when its user of the LMS turns out to be another."""
    who: str = session.get("who", "")
    user = session.get("lms_user") if role == "student" else None
    if session.get("until", 0) < time.time() or (user and portal().watch.roll.lti.students.get(user) != who):
        return None
    proof = _proof(who, role) if session.get("role") == role else ""
    return who if proof and hmac.compare_digest(session.get("proof", ""), proof) else None


def _proof(who: str, role: Role) -> str:
    watch = portal().watch
    token = (watch.roll.staff if role == "staff" else watch.roll.tokens).get(who)
    return derived(watch.key, "session", token) if token else ""


def signed_in() -> str:
    return _admitted(_in_session("student"))


def require_staff() -> None:
    """What they decide goes on record under their name."""
    if (member := _in_session("staff")) is None:
        _admitted(None)
    g.person = Person(member or "")
    actor.set(member or "")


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


def download(name: str, data: bytes) -> ResponseReturnValue:
    return send_file(io.BytesIO(data), "application/octet-stream", as_attachment=True, download_name=name)
