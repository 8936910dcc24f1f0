"""Moodle, as version 4.4 was seen to behave, in English and Korean.

A download holds each student's current attempt, drafts too, as NAME_PARTICIPANT_assignsubmission_file/FILE.
Participant numbers belong to one assignment. A group's has the group's name and the group's id, which may
equal some participant's number. Only the grading worksheet says who is who, and when and whether they
submitted.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from ..course.deadlines import parse_moment
from ..course.submission import Receipt
from ..record.listings import Listing, Worksheet
from .common import Attempt, Column, Known, Named, Undeliverable, may_be_named, plain

NAME, IDS_LAST = "Moodle", False
FILES = re.compile(
    r"(?:^|/)(?P<prefix>(?P<label>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_)[a-z]+(?:_?/|_)(?P<name>.+)"
)
HEADINGS = {
    "moodle": "identifier 식별자",
    "status": "status 상태",
    "grade": "grade 성적 점수",
    "maximum": "maximumgrade 최대성적 최고성적 최대점수 최고점수",
    "unlocked": "gradecanbechanged 성적변경가능 성적을변경할수있음",
    "submitted": "lastmodifiedsubmission 마지막수정됨제출 최종수정제출",
    "graded": "lastmodifiedgrade 마지막수정됨성적 최종수정성적",
    "due": "duedate 마감일시",
}
ANONYMOUS = (
    "anonymous marking hides who is who, and spingrade does not grade anonymous work. "
    'In Moodle, choose "Reveal student identities", and download the worksheet again'
)
_EXPORT_COLUMN = re.compile(r"(?:Assignment|과제)\s*:\s*(?P<title>.+) \((?:Real|실점수|실수|실제)\)")
_EXPORT_LOCKS = (
    "Moodle refuses this whole file if any of its grades is locked. Once it is imported, worksheets can no "
    "longer change these grades"
)
_HIDDEN = ("participant", "참가자")
_STATES = {
    r"submitted|채점을 위해 제출|제출 ?완료": "submitted",
    r"draft|초안": "draft",
    r"reopened|다시 (오픈|열)": "reopened",
    r"no submission|제출(이|물) 없": "none",
}
_LATE = re.compile(r"(\d.*) (?:late|늦음)")
_OVERDUE = re.compile(r"overdue|기한이 .* 지났")
_EXTENSION = re.compile(r"Extension granted until: (.+)|(.+?) ?까지 연장")
_UNITS = {"year|년": 365 * 86400, "day|일": 86400, "hour|시": 3600, "min|분": 60, "sec|초": 1}
_WIDEST_ZONE_GAP = timedelta(hours=26)


def attempts(files: Named, known: Known) -> list[Attempt]:
    together = defaultdict[str, Named](list)
    for match, member in files:
        together[match["prefix"]].append((match, member))
    index = _Index(known)
    return [_attempt(own, index) for own in together.values()]


class _Index:
    def __init__(self, known: Known) -> None:
        self.known = known
        self.rows = {row.participant: (s, row) for rows in known.worksheets for s, row in rows.items()}
        self.groups = {plain(row.group) for _, row in self.rows.values()} - {""}
        self.teams: defaultdict[str, list[Worksheet]] = defaultdict(
            list
        )  # the members, as each worksheet has them
        for rows in filter(known.may_be_ours, known.worksheets if self.groups else []):
            own: defaultdict[str, Worksheet] = defaultdict(dict)
            for student, row in rows.items():
                own[plain(row.group)][student] = row
            for group, members in own.items():
                self.teams[group].append(members)


def _attempt(files: Named, index: _Index) -> Attempt:
    first = files[0][0]
    # A file's time is its upload's, in the site's zone. Online text has the time of the download.
    uploads = [
        member.modified for match, member in files if "_assignsubmission_file" in match[0] and member.modified
    ]
    uploaded = max(uploads).replace(tzinfo=UTC) if uploads else None
    order = int(uploaded.timestamp()) if uploaded else None
    receipt = Receipt(NAME, first["prefix"] + "file_", order=order, sender=f"{NAME}:{first['id']}")
    attempt = Attempt(receipt, [(match["name"], member) for match, member in files], slack=60)
    found = _owners(first["label"], first["id"] or "", uploaded, index)
    if isinstance(found, str):
        return replace(attempt, why=found)
    for student, participant in found.items():
        row = index.rows.get(participant, ("", Listing(participant)))[1]
        listed = row.time if row.state in ("submitted", "draft") else ""
        stale = listed and uploaded and uploaded - parse_moment(listed, UTC) > _WIDEST_ZONE_GAP
        attempt.personal[student] = replace(
            receipt,
            group=row.group,
            participant=participant,
            listed=listed,
            unlisted=row.worksheet if stale else 0,
        )
    return replace(attempt, owners=[*found])


def _owners(label: str, number: str, uploaded: datetime | None, index: _Index) -> dict[str, str] | str:
    """Each owner's participant number, or why the owners are not known."""
    advice = "import this assignment's grading worksheet with `spingrade roster`, and collect again"
    student, row = index.rows.get(number, ("", None))
    student = student or "".join(index.known.directory.find([("moodle", number)]))
    name = row.name if row else index.known.directory.person(student).name
    if student and not (row and row.group) and plain(label) in (plain(name), *_HIDDEN):
        return {student: number}
    if plain(label) in index.groups:

        def days_apart(members: Worksheet) -> int:
            times = [parse_moment(row.time, UTC) for row in members.values() if row.time]
            return abs(times[0] - uploaded) // _WIDEST_ZONE_GAP if times and uploaded else 10**6

        if not (candidates := index.teams.get(plain(label))):
            return f"the group {label} is listed only in another assignment's worksheet; {advice}"
        return {
            student: row.participant for student, row in min(reversed(candidates), key=days_apart).items()
        }
    if student and not (row and row.group) and may_be_named(name, label):
        return {student: number}
    if student:
        return f"{label} is not the name of participant {number}, so this may be a group's; {advice}"
    return ANONYMOUS if plain(label) in _HIDDEN else f"no student or group has its name and number; {advice}"


def participant_in(identifier: str) -> str:
    match = re.fullmatch(r"\D+(\d+)", identifier)
    return match[1] if match else ""


def participant_of(receipt: Receipt) -> str:
    """Work that came by e-mail, in place of an upload, keeps only the upload's name."""
    named = re.search(r"_(\d+)_assignsubmission_", receipt.prefix)
    return receipt.participant or (named[1] if named and not receipt.group else "")


def listings(rows: Sequence[Mapping[str, str]], zone: str = "") -> list[Listing]:
    """A worksheet's rows, each given by role. Times are in the zone of the teacher who downloaded it."""
    found = [_listing(row, zone) for row in rows]
    has_deadline = any(row.late_by for row in found) or any(
        _OVERDUE.search(r.get("status", "")) for r in rows
    )
    # Once anybody has an override of the due date, a column gives each student's own.
    dues = [read_time(row.get("due", ""), zone) for row in rows]
    usual = max(sorted(set(dues)), key=dues.count, default="")
    return [
        replace(row, has_deadline=has_deadline, extension=row.extension or (due if due != usual else ""))
        for row, due in zip(found, dues, strict=True)
    ]


def _listing(row: Mapping[str, str], zone: str) -> Listing:
    first, *rest = row.get("status", "").split(" - ")
    state: Any = next(
        (state for words, state in _STATES.items() if re.match(words, first, re.IGNORECASE)), "unknown"
    )
    late = [_span(match[1]) for part in rest if (match := _LATE.fullmatch(part))]
    longer = [read_time(match[1] or match[2], zone) for part in rest if (match := _EXTENSION.match(part))]
    written = row.get("submitted", "").strip("-")
    if "submitted" not in row:  # a column that was deleted says nothing, and is no reason to hold anybody
        state = "unknown" if state == "submitted" else state
    elif state == "unknown" and written:
        state = "submitted"
    return Listing(
        participant_in(row["moodle"]),
        row.get("name", ""),
        row.get("group", ""),
        state,
        read_time(written, zone),
        "".join(longer[:1]),
        late[0] if late else (),
    )


def _span(text: str) -> tuple[int, int]:
    """Moodle gives the largest unit and the next, and drops the rest."""
    sizes = [*_UNITS.values(), 1, 1]
    counts = [re.search(rf"(\d+) ?({unit})", text) for unit in _UNITS]
    parts = [(rank, int(count[1][:9])) for rank, count in enumerate(counts) if count]
    least = sum(sizes[rank] * count for rank, count in parts)
    return least, least + sizes[parts[0][0] + 1] if parts else 10**9


def read_time(text: str, zone: str = "") -> str:
    """A time as `parse_moment` reads it, or "" unless its month is named or its year comes first."""
    from dateutil import parser

    text = re.sub(r"\(?\b[월화수목금토일](요일|(?=\)))\)?,?", " ", text)
    text = re.sub(r"(\d{4})년 *(\d+)월 *(\d+)일", r"\1-\2-\3", text)
    text = re.sub(r"(\d+) +(\d+)월 +(\d{4})", r"\3-\2-\1", text)
    text = (
        re.sub(r"(오전|오후) *([\d:]+)", r"\2 \1", text).replace("오전", "AM").replace("오후", "PM").strip()
    )
    if not (re.search(r"^\d{4}\D|[A-Za-z]{3}.*\d{4}", text) and re.search(r"\d:\d\d", text)):
        return ""
    try:
        return f"{parser.parse(text, ignoretz=True):%Y-%m-%d %H:%M:%S} {zone}".strip()
    except (ValueError, OverflowError):
        return ""


def columns(header: list[str], roles: Mapping[str, int], above: list[list[str]]) -> list[Column]:
    if "moodle" in roles and "grade" in roles:  # a worksheet's column has no title
        return [Column(roles["grade"], header[roles["grade"]], "", drops_excess=True)]
    return [
        Column(index, heading, match["title"], drops_excess=True, warning=_EXPORT_LOCKS)
        for index, heading in enumerate(header)
        if (match := _EXPORT_COLUMN.fullmatch(heading))
    ]


LOCKED = (
    "locked or overridden in Moodle's gradebook. Clear that there and download the worksheet again; "
    "or, if nothing is locked, fill the gradebook's export"
)
CHANGED = "their submission has changed in Moodle. Import this worksheet, and collect a new download"
_TICK = 'tick "Allow updating records that have been modified more recently" as you upload'
STALE = (
    "Moodle will skip this row if you have uploaded grades or feedback since you downloaded the worksheet. "
    f"In that case fill a fresh one, or {_TICK}"
)
# Moodle writes the time of grading in the teacher's zone, and reads it back in the server's.
REGRADED = (
    f"Moodle has had a grade or feedback for this row before. If its preview leaves the row out, {_TICK}"
)


def is_locked(row: Mapping[str, str]) -> bool:
    return plain(row.get("unlocked", "")) in ("no", "아니오", "아니요")


def readable_time(row: Mapping[str, str]) -> str:
    """Moodle skips a row whose time of grading it cannot read back, and it reads only English."""
    written = row.get("graded", "")
    return "" if written.isascii() else read_time(written)


def feedback(receipt: Receipt, page: bytes) -> tuple[str, bytes]:
    """The flat name, which Moodle takes whatever the download looked like. A group's goes to every member."""
    head = receipt.prefix.partition("_assignsubmission_")[0]
    if not re.search(r"_\d+$", head):
        raise Undeliverable("Moodle takes no feedback from a zip for students who are in no group")
    return f"{head}_assignsubmission_file_feedback.html", page
