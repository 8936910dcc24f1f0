"""The addresses that an LMS calls."""

import hmac
import re
from typing import Any
from urllib.parse import urlencode

from flask import (
    Blueprint,
    abort,
    current_app,
    make_response,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue

from ..course.settings import Platform
from ..errors import Refusal
from ..grading.current import points_of
from ..language import LANGUAGES, pick
from ..live.launches import who_launched
from ..live.links import address_of, registration_token
from ..lms.lti import tool
from ..lms.lti.launch import LOGIN_SECONDS, Launch, Logins, Refused
from ..record import lti as record
from ..record.database import open_gradebook
from ..record.events import transaction
from .context import language, limit, portal, sign_in
from .sessions import FRAMED

lti = Blueprint("lti", __name__, url_prefix="/lti")
_SESSION_SECONDS = 12 * 3600  # the LMS cannot tell us when somebody leaves the course
_AGAIN = "Open the assignment from your LMS again."
_AGAIN_KO = "LMS에서 과제를 다시 열어 주세요."
_CAUSES = {
    "stale": f"This sign-in has expired, or was used already."
    f" {_AGAIN} [ko] 만료되었거나 이미 사용한 접속입니다. {_AGAIN_KO}",
    "forged": f"This sign-in does not bear the LMS's signature."
    f" {_AGAIN} [ko] LMS의 서명을 확인할 수 없습니다. {_AGAIN_KO}",
    "foreign": "This link is from an LMS, or a course, that this site is not connected to."
    " [ko] 이 사이트에 연결되지 않은 LMS나 강좌의 링크입니다.",
    "incomplete": "The LMS did not say who you are, or in which course."
    " [ko] LMS가 사용자나 강좌 정보를 보내지 않았습니다.",
    "unreachable": "The LMS's keys could not be fetched. Try again in a minute."
    " [ko] LMS의 키를 가져오지 못했습니다. 잠시 뒤 다시 시도해 주세요.",
    "cookie": "This sign-in did not begin in this browser, or the browser keeps no cookie in a frame."
    " Open the assignment again, in a new window if you can. [ko] 이 브라우저에서 시작한 접속이 아니거나,"
    " 브라우저가 프레임 안의 쿠키를 차단했습니다. 가능하면 새 창에서 과제를 다시 열어 주세요.",
    "role": "Your role in this course does not allow that."
    " [ko] 이 강좌에서 맡은 역할로는 이용할 수 없습니다.",
    "unconfirmed": "This course of the LMS has not been confirmed yet. Somebody with a staff link does that"
    " on the site, under LMS. [ko] 아직 확인되지 않은 강좌입니다."
    " 담당자가 사이트의 LMS 페이지에서 확인해야 합니다.",
    "held": "We cannot tell for certain who you are on the class list, so the staff will check."
    " If a deadline is near, tell your TA."
    " [ko] 수강생 명단에서 본인을 확실히 찾지 못해 담당자가 확인할 예정입니다."
    " 마감이 가까우면 조교에게 알려 주세요.",
    "unreleased": "This assignment has not been released yet. [ko] 아직 공개되지 않은 과제입니다.",
}


@lti.errorhandler(Refused)
def refuse(refused: Refused) -> ResponseReturnValue:
    limit("stranger", request.remote_addr or "")
    return render_template("error.html", text=pick(_CAUSES[refused.args[0]], language()), code=403), 403


def _platform() -> Platform:
    if not (platform := portal().watch.roll.lti.platform):
        raise Refused("foreign")
    return platform


def _logins() -> Logins:
    found: Logins = current_app.extensions["logins"]
    return found


@lti.get("/jwks")
def jwks() -> dict[str, Any]:
    return tool.key_set(tool.keys(portal().watch.course)[1])


@lti.get("/register/<token>")
def register(token: str) -> ResponseReturnValue:
    watch = portal().watch
    if not hmac.compare_digest(token.encode(), registration_token(watch.key, watch.roll.lti).encode()):
        limit("stranger", request.remote_addr or "")
        abort(404)
    course, offer = watch.course, request.args.get("openid_configuration")
    try:
        if course.settings.lti or not offer:
            raise Refusal(
                "Paste this address into the LMS, as a tool's address, and leave the `lti` setting out."
            )
        name = f"spingrade: {course.settings.course_id}"
        platform = tool.register_with(
            offer, request.args.get("registration_token", ""), name, address_of(course)
        )
    except Refusal as refusal:
        return render_template("error.html", text=str(refusal), code=400), 400
    with open_gradebook(course) as db, transaction(db):
        record.register(db, platform)
    return render_template("registered.html")


@lti.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    platform, given = _platform(), request.values
    if (given.get("iss"), given.get("client_id", platform.client_id)) != (
        platform.issuer,
        platform.client_id,
    ):
        raise Refused("foreign")
    state, nonce = _logins().begin()
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": platform.client_id,
        "redirect_uri": f"{address_of(portal().watch.course)}/lti/launch",
        "state": state,
        "nonce": nonce,
        **{hint: given[hint] for hint in ("login_hint", "lti_message_hint") if hint in given},
    }
    response = make_response(
        redirect(f"{platform.auth_url}{'&' if '?' in platform.auth_url else '?'}{urlencode(query)}")
    )
    # The first kind is kept in a frame, and the second over plain HTTP.
    for name, kind in ((f"lti-{state}", FRAMED), (f"lti-plain-{state}", {})):
        response.set_cookie(name, "1", LOGIN_SECONDS, path=url_for(".launch"), httponly=True, **kind)
    return response


@lti.post("/launch")
def launch() -> ResponseReturnValue:
    state, watch = request.form.get("state", ""), portal().watch
    if not {f"lti-{state}", f"lti-plain-{state}"} & request.cookies.keys():
        raise Refused("cookie")
    checked = _logins().finish(_platform(), state, request.form.get("id_token", ""))
    who = who_launched(watch, checked)
    if checked.picking:
        return _picker(checked)
    name = checked.assignment
    if checked.role == "staff":
        page = (
            url_for("staff.assignment", name=name) if name in watch.course.names() else url_for("staff.home")
        )
    elif name and name not in watch.released():
        raise Refused("unreleased")
    else:
        page = url_for("student.assignment", name=name) if name else url_for("student.home")
    sign_in(who, "staff" if checked.role == "staff" else "student", _SESSION_SECONDS)
    session.update(
        framed=request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame"), lms_user=checked.member.user
    )
    if checked.language in LANGUAGES:
        session.setdefault("language", checked.language)
    return redirect(page, 303)


def _picker(checked: Launch) -> str:
    assert checked.picking
    course, back = portal().watch.course, str(checked.picking["deep_link_return_url"])
    if not re.match("https?://", back):
        raise Refused("incomplete")
    own, address = tool.registration(course, _platform()), f"{address_of(course)}/lti/launch"
    choices = [
        (name, points, tool.picked(own, checked.place.deployment_id, checked.picking, address, name, points))
        for name in course.names()
        if (points := points_of(course, name))
    ]
    return render_template("picker.html", choices=choices, back=back, released=portal().watch.released())
