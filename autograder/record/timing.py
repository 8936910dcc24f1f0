"""When work was handed in, when it was due, and whether we can be sure enough to take a penalty."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ..course.deadlines import due_date, parse_moment, parse_zone, share_lost
from ..course.settings import Settings
from ..course.submission import Submission
from ..messages import Message
from .listings import Listing
from .students import Directory

_MINUTE = timedelta(minutes=1)  # to which a worksheet gives its times


@dataclass(frozen=True)
class Timing:
    due: datetime | None = None
    submitted: datetime | None = None
    lateness: timedelta | None = None  # None when unknown
    flagged: bool | None = None  # the LMS's word on whether it is late
    share: float = 0.0  # of the assignment's points, that lateness costs
    note: Message | None = None
    doubt: Message | None = None  # why the share may be wrong


class Clock:
    """The deadlines of one assignment."""

    def __init__(self, settings: Settings, assignment: str, directory: Directory) -> None:
        self._zone, self._policy = parse_zone(settings.timezone), settings.late_for(assignment)
        self._due, self._directory = due_date(settings, assignment), directory
        closes = settings.schedule(assignment).closes
        self._closes = parse_moment(closes, self._zone) if closes else None
        self._extensions: dict[str, datetime] = {}
        self.strangers: list[str] = []  # extensions whose key is no student's
        for key, moment in settings.schedule(assignment).extensions.items():
            if student := directory.student(key):
                self._extensions[student] = parse_moment(moment, self._zone)
            else:
                self.strangers.append(key)
        for (name, student), given in directory.extensions.items():
            if name == assignment and given:
                self._extensions[student] = parse_moment(given, self._zone)

    def closes(self, student: str, row: Listing | None) -> datetime | None:
        """When the site stops taking their uploads: never before their own deadline."""
        own = self.timing(student, None, row).due
        return self._closes and max(self._closes, own or self._closes)

    def if_handed_in(self, student: str, row: Listing | None, time: datetime) -> Timing:
        return self._at(self.timing(student, None, row), time)

    def timing(self, student: str, submission: Submission | None, row: Listing | None) -> Timing:
        granted = [self._extensions[student]] if student in self._extensions else []
        granted += [parse_moment(row.extension, self._zone)] if row and row.extension else []
        due = max(granted, default=self._due) if self._due else None
        if not submission:
            return Timing(due)
        receipt = submission.receipt
        own_row = row if row and row.participant == receipt.participant else None
        current = own_row if own_row and own_row.state not in ("none", "reopened") else None
        flagged = receipt.late if receipt.late or receipt.source == "Canvas" else None
        if current and current.has_deadline:
            flagged = bool(current.late_by)
        found, costly = Timing(due, flagged=flagged), bool(due and share_lost(self._policy, timedelta.max))
        try:
            stamped = submission.time(self._zone)
        except ValueError as error:
            fault = Message("bad_time", {"fault": str(error)})
            return replace(found, doubt=fault) if due else replace(found, note=fault)

        if stamped:
            found = self._at(found, stamped)
        elif own_row and own_row.worksheet <= receipt.unlisted:
            return replace(found, flagged=None, doubt=Message("held_old_sheet") if costly else None)
        elif listed := (current.time if current else receipt.listed):
            found = self._at(found, parse_moment(listed, self._zone))
            if current and current.has_deadline and student not in self._extensions:
                found = self._compared(found, current)
        elif costly and (flagged or (current and current.state != "unknown")):
            return replace(found, doubt=Message("held_late" if flagged else "held_no_time"))
        elif flagged:
            return replace(found, note=Message("flagged_late", {"source": receipt.source}))
        elif due and flagged is None:
            return replace(found, note=Message("untimed"))
        if found.share and (key := self._may_be_theirs(self._directory.keys_of(student))):
            return replace(found, doubt=Message("held_extension", {"what": key}))
        return found

    def _at(self, found: Timing, time: datetime) -> Timing:
        lateness = max(time - found.due, timedelta()) if found.due else None
        share = share_lost(self._policy, lateness) if lateness else 0.0
        return replace(found, submitted=time, lateness=lateness, share=share)

    def _compared(self, found: Timing, row: Listing) -> Timing:
        """A worksheet's times name no zone, but it also says how late each is, which must agree with ours."""
        if found.lateness is None:
            return found
        least, most = (timedelta(seconds=seconds) for seconds in row.late_by or (0, 0))
        if least - _MINUTE <= found.lateness <= most:
            lateness = max(found.lateness, least)
            return replace(found, lateness=lateness, share=share_lost(self._policy, lateness))
        if {share_lost(self._policy, least), share_lost(self._policy, most)} == {found.share}:
            return found
        return replace(found, doubt=Message("held_clock"))

    def _may_be_theirs(self, keys: Collection[str]) -> str:
        """An extension for a kind of key, such as a student number, that no list has given for them."""
        return next((key for key in self.strangers if _kind(key) not in map(_kind, keys)), "")


def _kind(key: str) -> str:
    return "address" if "@" in key else "number" if re.search(r"\d{4}", key) else "login"
