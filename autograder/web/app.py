"""Puts the site together, with what holds for every request: headers, sessions, limits and errors."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response, g, jsonify, make_response, render_template, request
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import ChoiceLoader, PackageLoader, StrictUndefined
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from werkzeug.exceptions import HTTPException, NotFound, ServiceUnavailable

from ..course.deadlines import parse_zone
from ..errors import Refusal
from ..intake.uploads import MAX_UPLOAD
from ..language import pick
from ..live import portal as live
from ..live.attempts import now
from ..live.office import Office
from ..live.watch import log
from ..lms.lti.launch import Logins
from ..messages import Message
from ..outputs.pages import FILTERS
from ..record.access import derived
from .api import api
from .context import language, portal
from .lti import lti
from .sessions import Sessions, is_encrypted
from .staff import staff
from .student import STATUS, pages

MAX_REQUEST = MAX_UPLOAD + 1_000_000
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'"
)
_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_ERRORS = {
    401: "Open your personal link, or the assignment in your LMS, to come in. If a link no longer works,"
    " ask your TA for a new one."
    " [ko] 개인 링크나 LMS의 과제를 열어 접속하세요. 링크가 작동하지 않으면 조교에게 새 링크를 요청하세요.",
    404: "There is no such page. [ko] 그런 페이지가 없습니다.",
    413: f"An upload can be at most {MAX_UPLOAD // 10**6} MB, so nothing was handed in."
    f" Clear the notebook's outputs."
    f" [ko] 한 번에 {MAX_UPLOAD // 10**6} MB까지만 올릴 수 있어 제출되지 않았습니다."
    f" 노트북의 출력을 지워 보세요.",
    429: "That is too many requests, so this one was not carried out. Wait a little."
    " [ko] 요청이 너무 많아 이번 요청은 처리하지 않았습니다. 잠시 기다려 주세요.",
    500: "Something went wrong on our side. Whatever you have a receipt for is safe."
    " [ko] 서버에 문제가 생겼습니다. 접수 번호를 받은 제출물은 안전하게 보관되어 있습니다.",
    503: "The gradebook cannot be read just now. Whatever you have a receipt for is safe."
    " Try again in a minute."
    " [ko] 지금은 성적 기록을 읽을 수 없습니다."
    " 접수 번호를 받은 제출물은 안전하니 잠시 뒤 다시 시도해 주세요.",
}
_STALE_PAGE = (
    "This page is out of date, so nothing was handed in. Reload it, or open your link again."
    " [ko] 오래된 페이지여서 제출되지 않았습니다. 새로 고치거나 개인 링크를 다시 여세요."
)
_BAD_REQUEST = "The request was not understood. [ko] 요청을 이해할 수 없습니다."


def create_app(portal: live.Portal, office: Office) -> Flask:
    app = Flask(__package__)
    key = portal.watch.key
    app.secret_key = derived(key, "cookie")
    app.session_interface = Sessions()
    app.config.update(
        SESSION_COOKIE_NAME=f"spingrade-{derived(key, 'name')[:8]}",  # courses may share a host
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
        MAX_CONTENT_LENGTH=MAX_REQUEST,
        MAX_FORM_PARTS=200,
        WTF_CSRF_TIME_LIMIT=None,  # a page may stay open until the deadline
        WTF_CSRF_SSL_STRICT=False,  # it wants a referrer, and we send none
    )
    app.json.ensure_ascii = app.json.sort_keys = False  # type: ignore[attr-defined]
    app.extensions.update(
        portal=portal, office=office, logins=Logins(), limiter=FixedWindowRateLimiter(MemoryStorage())
    )
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True}
    app.jinja_loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("autograder.outputs")])
    app.jinja_env.filters.update(FILTERS, when=_when, from_now=_from_now)
    app.jinja_env.globals.update(Message=Message, max_upload=MAX_UPLOAD, too_large=_ERRORS[413])
    app.context_processor(lambda: {"language": language(), "settings": portal.watch.course.settings})
    app.before_request(lambda: setattr(g, "arrived", now()))
    protection = CSRFProtect(app)
    protection.exempt(api)
    protection.exempt(lti)
    app.register_blueprint(lti)
    app.register_blueprint(api)
    app.register_blueprint(pages)
    app.register_blueprint(staff)
    app.add_url_rule("/site.css", "style", _style)
    app.after_request(_with_headers)
    app.register_error_handler(Exception, _error)
    app.wsgi_app = _below_the_address(app.wsgi_app, portal)  # type: ignore[assignment]
    return app


def _below_the_address(application: WSGIApplication, portal: live.Portal) -> WSGIApplication:
    """For a `url` with a path, whether or not the proxy takes that off."""

    def below(environment: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if prefix := urlsplit(portal.watch.course.settings.url).path.rstrip("/"):
            path = environment["PATH_INFO"]
            inside = path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path
            environment.update(SCRIPT_NAME=prefix, PATH_INFO=inside or "/")
        return application(environment, start)

    return below


def _style() -> Response:
    response = Response(render_template("site.css"), mimetype="text/css")
    response.add_etag()
    response.cache_control.no_cache = True
    return response.make_conditional(request)  # type: ignore[return-value]


def _policy() -> str:
    """Only the LMS may frame the site. Canvas's issuer is not the school's own host, but its services are."""
    if request.blueprint == "lti":  # these pages are for whichever LMS asks, and act in no session
        return _POLICY
    known = portal().watch.roll.lti
    links = [known.platform.issuer, known.platform.auth_url] if known.platform else []
    links += [known.place.roster_url, known.place.columns_url] if known.place else []
    origins = {found[0] for link in links if (found := re.match(r"https?://[\w.:-]+", link, re.ASCII))}
    return f"{_POLICY}; form-action 'self'; frame-ancestors " + (" ".join(sorted(origins)) or "'none'")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS | {"Content-Security-Policy": _policy()})
    response.headers.setdefault("Cache-Control", "no-store")
    if response.mimetype == "application/octet-stream":
        response.headers["Cache-Control"] = "no-store"
    if is_encrypted():
        response.headers["Strict-Transport-Security"] = "max-age=15552000"
    return response


def _error(error: Exception) -> Response:
    if isinstance(error, live.Declined):
        text = " ".join(why.text(language()) for why in error.why)
        return make_response(jsonify(error=text, kind=error.kind), STATUS[error.kind])
    if isinstance(error, live.NotFound):
        error = NotFound()
    elif isinstance(error, Refusal):
        log.error("%s", error)
        error = ServiceUnavailable()
    elif not isinstance(error, HTTPException):
        log.error("A request to %s failed.", request.endpoint, exc_info=error)
    code = (error.code or 500) if isinstance(error, HTTPException) else 500
    text = pick(_STALE_PAGE if isinstance(error, CSRFError) else _ERRORS.get(code, _BAD_REQUEST), language())
    if request.path.startswith("/api/") or "X-Script" in request.headers:
        response = make_response(jsonify(error=text), code)
    else:
        response = make_response(render_template("error.html", text=text, code=code), code)
    if isinstance(error, HTTPException):
        response.headers.extend((k, v) for k, v in error.get_headers() if k in ("Retry-After", "Allow"))
    if code == 401 and request.path.startswith("/api/"):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _when(moment: datetime | str, seconds: bool = False) -> str:
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    local = moment.astimezone(parse_zone(portal().watch.course.settings.timezone))
    clock = f"{local:%H:%M:%S}" if seconds else f"{local:%H:%M}"
    if language() == "ko":
        weekday = "월화수목금토일"[local.weekday()]
        return f"{local.year}년 {local.month}월 {local.day}일({weekday}) {clock} {local:%Z}"
    return f"{local:%a} {local.day} {local:%b %Y}, {clock} {local:%Z}"


def _from_now(moment: datetime) -> timedelta | None:
    """In whole minutes, never more than are left. None once it has passed."""
    left = moment - now()
    return timedelta(minutes=math.floor(left / timedelta(minutes=1))) if left > timedelta(minutes=1) else None
