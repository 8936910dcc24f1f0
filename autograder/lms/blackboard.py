"""Blackboard, from its manuals and others' examples. No live one was tried.

A download holds every attempt, as TITLE_USERNAME_attempt_TIME_FILE with a .txt receipt. A group's has the
group's name in place of the user name.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ..course.deadlines import parse_moment
from ..course.submission import Receipt
from ..errors import Refusal
from ..record.students import is_folder_name
from .common import Attempt, Column, Known, Named, plain

NAME, IDS_LAST = "Blackboard", False
FILES = re.compile(
    r"(?:^|/)(?P<prefix>(?P<head>[^/]+?_[^/]+?)_[^_/\d]+_(?P<time>\d{4}(?:-\d\d){5}))(?:_(?P<name>.+)|\.txt$)"
)
HEADINGS: dict[str, str] = {}
_COLUMN = re.compile(
    r"(?P<title>.+?) *\[[^\]:]*: *(?P<points>[\d.,]+)? *(?P<unit>[^\]]*)\] *\|\d+", re.DOTALL
)


def attempts(files: Named, known: Known) -> list[Attempt]:
    together = defaultdict[str, Named](list)
    for match, member in files:
        together[match["prefix"]].append((match, member))
    return [_attempt(own, known) for own in together.values()]


def _attempt(files: Named, known: Known) -> Attempt:
    first, logins = files[0][0], _logins(files)
    receipt = Receipt(NAME, first["prefix"] + "_", sender=f"{NAME}:{first['head']}")
    attempt = Attempt(receipt, [(match["name"] or "receipt.txt", member) for match, member in files])
    try:
        attempt.time = parse_moment(datetime.strptime(first["time"], "%Y-%m-%d-%H-%M-%S"), known.zone)
    except (ValueError, OverflowError):
        attempt.unreadable_time = first["time"]

    found = known.directory.find(("id", login) for login in logins)
    groups = [login for login in logins if plain(login) in known.groups]
    if len(found) + len(groups) > 1:
        attempt.why = f"its name fits several students or groups: {', '.join(sorted([*found, *groups]))}"
    elif groups:
        attempt.owners, attempt.receipt = known.groups[plain(groups[0])], replace(receipt, group=groups[0])
    elif found or (not known.directory.has_roster and len(logins) == 1 and is_folder_name(logins[0])):
        attempt.owners = [*found] or logins
    else:
        attempt.why = "its name holds no known user name or group; import the list with `spingrade roster`"
    return attempt


def _logins(files: Named) -> list[str]:
    """The title and the user name may both hold underscores; the receipt says where one ends."""
    parts = files[0][0]["head"].split("_")
    logins = ["_".join(parts[start:]) for start in range(1, len(parts))]
    for match, member in files:
        if not match["name"] and len(logins) > 1 and member.size < 100_000:
            with suppress(Refusal):
                line = member.read().decode(errors="replace").partition("\n")[0]
                logins = [login for login in logins if f"({login})" in line] or logins
    return logins


def columns(header: list[str], roles: Mapping[str, int], above: list[list[str]]) -> list[Column]:
    return [
        Column(
            index,
            heading,
            match["title"],
            match["points"] or "",
            plain(match["unit"]) in ("", "score", "점수"),
        )
        for index, heading in enumerate(header)
        if (match := _COLUMN.fullmatch(heading))
    ]


def feedback(receipt: Receipt, page: bytes) -> tuple[str, bytes]:
    """Blackboard has no upload for a whole class, so the name only helps a TA to find the student."""
    return f"{receipt.prefix}feedback.html", page
