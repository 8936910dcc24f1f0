"""Reading times, and what lateness costs."""

import math
import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from .settings import LatePolicy, Settings

_MOMENT = re.compile(
    r"(\d{4})[-/.] ?(\d\d?)[-/.] ?(\d\d?)\.?"
    r"(?:[ T]+(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d{1,6})\d*)?)?)? *([A-Za-z][\w/+-]*|[-+]\d\d(?::?\d\d)?)?"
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
        moment = moment.replace(fold=1)  # in the hour that comes twice, the abbreviation says which
        if named != moment.tzname():
            moment = moment.replace(tzinfo=_zone_called(named, moment), fold=0)
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError(f"{text!r} is out of range") from None


def parse_zone(name: str) -> tzinfo:
    name = {"KST": "Asia/Seoul", "Z": "UTC"}.get(name.upper(), name)
    try:
        if name[:1] in ("+", "-"):
            return datetime.strptime(name.ljust(5, "0"), "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"unknown time zone {name!r}; use a name such as Asia/Seoul") from None


def _zone_called(name: str, moment: datetime) -> tzinfo:
    """The zone with this name, or with this abbreviation at that time, if all that have it agree."""
    try:
        return parse_zone(name)
    except ValueError:
        zones = [ZoneInfo(key) for key in available_timezones()] if name.isalpha() else []
        clocks = (moment.replace(tzinfo=zone, fold=fold) for zone in zones for fold in (0, 1))
        offsets = {clock.utcoffset() or timedelta() for clock in clocks if clock.tzname() == name}
        if not offsets:
            raise
    if len(offsets) > 1:
        raise ValueError(f"{name} stands for several time zones; write its offset, such as -0500") from None
    return timezone(offsets.pop())


def due_date(settings: Settings, assignment: str) -> datetime | None:
    due = settings.schedule(assignment).due
    return parse_moment(due, parse_zone(settings.timezone)) if due else None


def days_late(lateness: timedelta) -> int:
    """Each day that has begun counts."""
    return math.ceil(lateness / timedelta(days=1))


def share_lost(policy: LatePolicy, lateness: timedelta) -> float:
    """The share of an assignment's points that lateness costs."""
    if lateness <= timedelta(minutes=policy.grace_minutes):
        return 0.0
    return min(days_late(lateness) * policy.percent_per_day, policy.cap_percent) / 100
