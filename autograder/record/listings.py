"""What an LMS's worksheet says of each submission. Worksheets name no assignment, so they are kept for the
course, and belong to whichever assignment's submissions carry their participant numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ..course.folder import Course
from ..course.submission import RECEIPT, Submission
from . import events
from .events import Database


@dataclass(frozen=True)
class Listing:
    """One row. Times are as `parse_moment` reads them, and have a zone only if a TA named one."""

    participant: str
    name: str = ""
    group: str = ""
    state: Literal["submitted", "draft", "reopened", "none", "unknown"] = "unknown"
    time: str = ""
    extension: str = ""
    late_by: Sequence[int] = ()  # in seconds, at least and at most, as the LMS reckons it
    has_deadline: bool = False  # whether any row shows that the LMS knows of one
    worksheet: int = 0  # the event that it came in


Worksheet = dict[str, Listing]  # by student


def add_worksheet(db: Database, file: str, worksheet: Worksheet) -> None:
    events.append(db, "worksheet", file=file, body={student: vars(row) for student, row in worksheet.items()})


def worksheets(db: Database) -> list[Worksheet]:
    """Oldest first."""
    return [
        {s: Listing(**row | {"worksheet": event.id}) for s, row in events.large_part(db, event.id).items()}
        for event in events.select(db, assignment="", kind="worksheet")
    ]


def by_participant(every: Sequence[Worksheet]) -> dict[str, Listing]:
    return {row.participant: row for rows in every for row in rows.values()}


def is_outdated(rows: Worksheet, every: Sequence[Worksheet]) -> bool:
    """Times of submission only ever advance. If all of them have moved, it is the zone that has changed."""
    known = by_participant(every)
    pairs = [
        (row.time[:19], known[row.participant].time[:19]) for row in rows.values() if row.participant in known
    ]
    timed = [(new, old) for new, old in pairs if new and old]
    return any(new < old for new, old in timed) and any(new == old for new, old in timed)


def belonging(every: Sequence[Worksheet], submissions: Mapping[str, Submission]) -> list[Worksheet]:
    """The worksheets of the assignment that has these submissions."""
    pairs = [(student, each.receipt.participant) for student, each in submissions.items()]
    return [rows for rows in every if any(s in rows and rows[s].participant == n for s, n in pairs)]


def current_rows(course: Course, assignment: str, every: Sequence[Worksheet]) -> Worksheet:
    """Without reading anybody's work."""
    paths = (
        {student: course.submitted(student, assignment) / RECEIPT for student in course.students()}
        if every
        else {}
    )
    receipts = {s: Submission.of({RECEIPT: path.read_bytes()}) for s, path in paths.items() if path.is_file()}
    return latest(belonging(every, receipts))


def latest(some: Sequence[Worksheet]) -> Worksheet:
    """Each student's last row. A worksheet may cover only one section of the class."""
    return {student: row for rows in some for student, row in rows.items()}
