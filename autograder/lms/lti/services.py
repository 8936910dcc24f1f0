"""The LMS's roster, grade columns and scores."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import requests
from pylti1p3.exception import LtiServiceException
from pylti1p3.service_connector import ServiceConnector
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from ...course.folder import Course
from ...errors import Refusal
from ...record.lti import Connection, Member
from .launch import member_of, role_of
from .tool import PATIENCE, SCOPES, registration

_MAX_PAGES = 2000
RETRY = Retry(
    3,
    backoff_factor=0.5,
    status_forcelist=(429, *range(500, 600)),
    allowed_methods=None,  # a score says what the grade is, so sending it twice does no harm
    raise_on_status=False,
    retry_after_max=30,
)


class Unanswered(Refusal):
    def __init__(self, text: str, status: int = 0) -> None:
        super().__init__(text)
        self.status = status


class _Patient(HTTPAdapter):
    def send(self, request: Any, *given: Any, **named: Any) -> requests.Response:
        named["timeout"] = PATIENCE
        return super().send(request, *given, **named)


class Services(ServiceConnector):
    def __init__(self, course: Course, connection: Connection) -> None:
        if not (connection.platform and connection.place):
            raise Refusal(
                "This course is not connected to an LMS, or nobody has opened it from there yet."
                " `spingrade lti` says what is missing."
            )
        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Patient(max_retries=RETRY))
        super().__init__(registration(course, connection.platform), session)
        self.place = connection.place
        self._tokens: dict[str, tuple[str, float]] = {}

    def _get_cached_access_token(self, scope_key: str) -> str | None:
        token, until = self._tokens.get(scope_key, ("", 0.0))
        return token if until > time.monotonic() else None

    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        self._tokens[scope_key] = access_token, time.monotonic() + 0.9 * float(expires_in or 60)

    def _ask(self, scope: str, address: str, **how: Any) -> Any:
        try:
            return self.make_service_request([SCOPES[scope]], address, **how)
        except LtiServiceException as error:
            status, said = error.response.status_code, " ".join(error.response.text.split())[:150]
            if status == 401:
                self._tokens.clear()
            about = "give us access" if "access token" in str(error) else "do it"
            said = "" if said in ("", "[]") or said.startswith("<") else f": {said}"
            raise Unanswered(f"the LMS would not {about} (HTTP {status}{said})", status) from None
        except (requests.RequestException, KeyError, TypeError) as error:
            raise Unanswered(f"the LMS gave no usable answer ({type(error).__name__})") from None

    def _listed(self, scope: str, address: str, kind: str, within: str = "") -> Iterator[dict[str, Any]]:
        seen, host = set[str](), urlsplit(address)[:2]
        while address:
            if address in seen or len(seen) >= _MAX_PAGES or urlsplit(address)[:2] != host:
                raise Unanswered("the LMS's list does not end, or goes on at another host")
            seen.add(address)
            page = self._ask(scope, address, accept=f"application/vnd.ims.{kind}+json")
            rows = page["body"].get(within) if within and isinstance(page["body"], dict) else page["body"]
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                raise Unanswered("the LMS gave no usable answer")
            yield from rows
            address = page["next_page_url"]

    def students(self) -> list[Member]:
        if not self.place.roster_url:
            raise Refusal(
                "The LMS has not said where its roster is. Allow that service,"
                " and open an assignment from there."
            )
        rows = self._listed("roster", self.place.roster_url, "lti-nrps.v2.membershipcontainer", "members")
        return [
            member_of(row["user_id"], row.get("lis_person_sourcedid"), row)
            for row in rows
            if row.get("user_id")
            and row.get("status", "Active") == "Active"
            and role_of(row.get("roles") or []) == "student"
        ]

    def columns(self) -> list[dict[str, Any]]:
        return [*self._listed("columns", self.place.columns_url, "lis.v2.lineitemcontainer")]

    def results(self, column: str) -> dict[str, dict[str, Any]]:
        rows = self._listed("results", _below(column, "results"), "lis.v2.resultcontainer")
        return {str(row.get("userId")): row for row in rows}

    def send(self, column: str, user: str, score: float, most: float, extra: dict[str, Any]) -> None:
        """Never without a score, nor as anything but fully graded: Moodle would erase the grade."""
        for last in (False, True):
            body = extra | {
                "userId": user,
                "scoreGiven": score,
                "scoreMaximum": most,
                "activityProgress": "Completed",
                "gradingProgress": "FullyGraded",
                "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds"),
            }
            try:
                kind = "application/vnd.ims.lis.v1.score+json"
                self._ask(
                    "scores", _below(column, "scores"), is_post=True, data=json.dumps(body), content_type=kind
                )
                return
            except Unanswered as failure:
                if last or failure.status not in (401, 409):
                    raise
                time.sleep(1.1)  # Moodle takes one score a second for each student


def _below(column: str, name: str) -> str:
    parts = urlsplit(column)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{name}").geturl()
