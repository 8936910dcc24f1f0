"""Reading times, and what lateness costs."""

import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from .settings import LatePolicy, Settings

_MOMENT = re.compile(
    r"(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?"
    r"(?:[ T]+(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,6})\d*)?)?)? *([A-Za-z][\w/+-]*|[-+]\d\d:?\d\d)?"
)


def parse_moment(written: object, zone: tzinfo) -> datetime:
    """A year-first date as a UTC time. It lies in `zone` unless it names another; a day means its end."""
    if isinstance(written, datetime):
        return written.replace(tzinfo=written.tzinfo or zone).astimezone(UTC)
    match = _MOMENT.fullmatch(text := str(written).strip())
    if not match:
        raise ValueError(f"cannot read {text[:60]!r} as a time; write it as 2027-03-15 23:59")
    year, month, day, hour, minute, second, fraction, named = match.groups()
    clock = (23, 59, 59) if hour is None else (int(hour), int(minute), int(second or 0))
    moment = datetime(int(year), int(month), int(day), *clock, int((fraction or "0").ljust(6, "0")), zone)
    if named and named != moment.tzname():
        moment = moment.replace(tzinfo=parse_zone(named))
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError(f"{text!r} is out of range") from None


def parse_zone(name: str) -> tzinfo:
    name = {"KST": "Asia/Seoul", "Z": "UTC"}.get(name.upper(), name)
    try:
        if name[:1] in ("+", "-"):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"unknown time zone {name!r}; use a name such as Asia/Seoul") from None


def due_date(settings: Settings, assignment: str, student: str | None = None) -> datetime | None:
    """The assignment's deadline, or the student's own if they have an extension."""
    schedule = settings.assignments.get(assignment)
    due = schedule and schedule.extensions.get(student or "", schedule.due)
    return parse_moment(due, parse_zone(settings.timezone)) if due else None


def penalty(policy: LatePolicy, lateness: timedelta, score: float, max_score: float) -> float:
    """The points that lateness costs: never more than the score."""
    if lateness <= timedelta(minutes=policy.grace_minutes):
        return 0.0
    percent = min(math.ceil(lateness / timedelta(days=1)) * policy.percent_per_day, policy.cap_percent)
    return max(0.0, min(score, max_score * percent / 100))
