"""The settings that course_config.py may hold, with their defaults and bounds."""

import re
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Predicate


def is_plain_name(name: str) -> bool:
    """Whether a course or assignment name is safe in paths, URLs and nbgrader's exchange."""
    return bool(name) and name[0].isalnum() and all(c.isalnum() or c in "_-. " for c in name)


def is_web_link(url: str) -> bool:
    return url.startswith(("https://", "http://"))


def is_address(url: str) -> bool:
    return not url or bool(re.fullmatch(r"https?://[\w.\[\]:-]+(/[\w.~-]+)*/?", url))


@dataclass(frozen=True)
class Limits:
    call_seconds: Annotated[float, Gt(0), Le(3600)] = 10
    cell_seconds: Annotated[float, Gt(0), Le(3600)] = 30
    wait_seconds: Annotated[float, Gt(0), Le(3600)] = 20
    memory_mb: Annotated[int, Ge(128), Le(1_000_000)] = 2048


@dataclass(frozen=True)
class LatePolicy:
    grace_minutes: Annotated[float, Ge(0), Le(1_000_000)] = 0
    percent_per_day: Annotated[float, Ge(0), Le(100)] = 0
    cap_percent: Annotated[float, Ge(0), Le(100)] = 100


@dataclass(frozen=True)
class Schedule:
    """Times are kept as written, for `parse_moment`: pydantic would take 20270304 for seconds since 1970."""

    due: object = None
    extensions: dict[str, object] = field(default_factory=dict)
    late: dict[str, Any] = field(default_factory=dict)  # where these differ from the course's
    limits: dict[str, Any] = field(default_factory=dict)
    closes: object = None  # when the site stops taking uploads
    withhold: bool = False  # the site shows no verdict until the staff publish
    verdicts_per_day: Annotated[int, Ge(0)] | None = None


@dataclass(frozen=True)
class Platform:
    """An LMS, as it has registered this course as a tool. Without `context_id`, staff confirm a course."""

    issuer: str
    client_id: str
    auth_url: Annotated[str, Predicate(is_web_link)]
    token_url: Annotated[str, Predicate(is_web_link)]
    jwks_url: Annotated[str, Predicate(is_web_link)]
    deployment_id: str = ""
    context_id: str = ""


@dataclass(frozen=True)
class Settings:
    __pydantic_config__ = {"extra": "forbid"}

    course_id: Annotated[str, Predicate(is_plain_name)] = "spingrade"
    language: Literal["en", "ko"] = "en"
    seed: Annotated[int, Ge(0)] = 0
    timezone: str = "UTC"
    assignments: dict[str, Schedule] = field(default_factory=dict)
    late: LatePolicy = LatePolicy()
    limits: Limits = Limits()
    exchange: str = "exchange"
    url: Annotated[str, Predicate(is_address)] = ""
    verdicts_per_day: Annotated[int, Ge(0)] = 10
    lti: Platform | None = None

    def schedule(self, assignment: str) -> Schedule:
        return self.assignments.get(assignment) or Schedule()

    def verdicts_for(self, assignment: str) -> int:
        own = self.schedule(assignment).verdicts_per_day
        return self.verdicts_per_day if own is None else own

    def late_for(self, assignment: str) -> LatePolicy:
        return replace(self.late, **self.schedule(assignment).late)

    def limits_for(self, assignment: str) -> Limits:
        return replace(self.limits, **self.schedule(assignment).limits)
