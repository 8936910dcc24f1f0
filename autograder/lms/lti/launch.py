"""Begins a sign-in from the LMS, and checks the launch that comes back."""

import re
import secrets
import threading
import time
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import jwt
from pylti1p3.exception import LtiException
from pylti1p3.message_validators.deep_link import DeepLinkMessageValidator
from pylti1p3.message_validators.resource_message import ResourceMessageValidator

from ...course.settings import Platform
from ...record.access import derived
from ...record.lti import LmsCourse, Member
from .tool import PATIENCE, SPEC

LOGIN_SECONDS = 600
_LEEWAY = 30  # seconds by which the LMS's clock may differ
# Only a role in this course counts: Canvas also lists those that somebody has elsewhere in the institution.
_ROLE = r"(http://purl\.imsglobal\.org/vocab/lis/v2/membership(/\w+)?#)?"
_STUDENT, _STAFF = (re.compile(_ROLE + names) for names in ("Learner", "(Instructor|TeachingAssistant)"))


class Refused(Exception):
    """Its argument is the kind of cause."""


@dataclass(frozen=True)
class Launch:
    place: LmsCourse
    member: Member
    role: Literal["student", "staff", ""]
    assignment: str
    column: str  # the address of the link's grade column
    language: str
    picking: dict[str, Any] | None  # the deep linking request, if it is one


def role_of(roles: list[str]) -> Literal["student", "staff", ""]:
    """Somebody who is both is a student."""
    return (
        "student"
        if any(map(_STUDENT.fullmatch, roles))
        else "staff"
        if any(map(_STAFF.fullmatch, roles))
        else ""
    )


def member_of(user: object, number: object, facts: dict[str, Any]) -> Member:
    def text(value: object) -> str:
        return "" if value is None or str(value).startswith("$") else str(value).strip()[:256]

    first, last = text(facts.get("given_name")), text(facts.get("family_name"))
    return Member(
        text(user),
        text(number),
        text(facts.get("email")),
        first,
        last if first or last else text(facts.get("name")),
    )


@cache
def _keys_at(address: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(address, timeout=PATIENCE)


class Logins:
    """A login that has begun takes no memory. None outlasts a restart, so none can be replayed after one."""

    def __init__(self) -> None:
        self._secret, self._lock = secrets.token_bytes(32), threading.Lock()
        self._used: dict[str, float] = {}  # states, oldest first

    def begin(self) -> tuple[str, str]:
        """A state and its nonce."""
        state = f"{int(time.time())}-{secrets.token_hex(16)}"
        return state, derived(self._secret, state)

    def finish(self, platform: Platform, state: str, token: str) -> Launch:
        claims = _verified(platform, token)
        if claims["nonce"] != derived(self._secret, state):
            raise Refused("stale")
        with self._lock:
            while self._used and self._used[oldest := next(iter(self._used))] < time.time() - LOGIN_SECONDS:
                del self._used[oldest]
            if state in self._used or int(state.partition("-")[0]) < time.time() - LOGIN_SECONDS:
                raise Refused("stale")
            self._used[state] = time.time()
        try:
            return _read(claims)
        except (LtiException, KeyError, TypeError, AttributeError):
            raise Refused("incomplete") from None


def _verified(platform: Platform, token: str) -> dict[str, Any]:
    try:
        claims: dict[str, Any] = jwt.decode(
            token,
            _keys_at(platform.jwks_url).get_signing_key_from_jwt(token).key,
            algorithms=["RS256"],
            audience=platform.client_id,
            issuer=platform.issuer,
            leeway=_LEEWAY,
            options={"require": ["exp", "iat", "nonce", "sub"]},
        )
    except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, ValueError, OSError):
        raise Refused("unreachable") from None
    except (jwt.ExpiredSignatureError, jwt.ImmatureSignatureError):
        raise Refused("stale") from None
    except (jwt.InvalidAudienceError, jwt.InvalidIssuerError):
        raise Refused("foreign") from None
    except jwt.PyJWTError:
        raise Refused("forged") from None
    several = isinstance(claims["aud"], list) and len(claims["aud"]) > 1
    if claims.get("azp", "" if several else platform.client_id) != platform.client_id:
        raise Refused("foreign")
    return claims


def _read(claims: dict[str, Any]) -> Launch:
    def part(name: str, spec: str = "lti") -> Any:
        return claims.get(f"{SPEC}/{spec}/claim/{name}") or {}

    kinds: list[Any] = [ResourceMessageValidator(), DeepLinkMessageValidator()]
    if not any(kind.can_validate(claims) and kind.validate(claims) for kind in kinds):
        raise Refused("incomplete")
    grades, is_picking = part("endpoint", "lti-ags"), part("message_type") == "LtiDeepLinkingRequest"
    place = LmsCourse(
        str(claims[f"{SPEC}/lti/claim/deployment_id"]),
        str(part("context")["id"]),
        str(part("context").get("title") or "")[:200],
        str(part("tool_platform").get("product_family_code") or ""),
        str(part("namesroleservice", "lti-nrps").get("context_memberships_url") or ""),
        str(grades.get("lineitems") or ""),
    )
    return Launch(
        place,
        member_of(claims["sub"], part("lis").get("person_sourcedid"), claims),
        role_of(part("roles") or []),
        str(part("custom").get("assignment") or "").strip(),
        str(grades.get("lineitem") or ""),
        str(part("launch_presentation").get("locale") or "")[:2],
        part("deep_linking_settings", "lti-dl") if is_picking else None,
    )
