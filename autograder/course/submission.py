"""A folder in submitted/: the student's files, and what is known of how they arrived."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from ..messages import Message, printable
from ..storage import Files, is_installed, walk
from .assignment import digest
from .deadlines import parse_moment
from .folder import Course

MAX_BYTES = 256_000_000
MAX_FILES = 1000
TIMESTAMP, SECRET, RECEIPT = "timestamp.txt", "submission_secret.txt", "collected.json"
BOOKKEEPING = (TIMESTAMP, SECRET, RECEIPT)  # the first two are nbgrader's


@dataclass(frozen=True)
class Receipt:
    """What `collect` learnt from the download."""

    source: str = ""  # Canvas, Moodle, Blackboard, exchange, site or folder
    prefix: str = ""  # how the LMS began the names of this student's files
    late: bool = False  # the LMS's own flag
    order: int | None = None  # larger for a later attempt from the same source
    attachment: str = ""  # the file to which the LMS ties feedback
    sender: str = ""  # the LMS's own key for whoever handed it in
    group: str = ""
    shared: bool = False  # other students have the same work
    participant: str = ""  # their row in this assignment's worksheet
    listed: str = ""  # the time in that row when this was collected
    unlisted: int = 0  # worksheets up to this one are older than this attempt
    problem: str = ""  # why its files could not be taken out of the download
    doubt: Literal["", "held_trimmed", "held_download"] = ""

    @property
    def lacks_teammates(self) -> bool:
        """Whether it seems to be a group's, of which no list names the members."""
        return bool(self.group) and not (self.shared or self.participant)

    def stored(self) -> bytes:
        return json.dumps({key: value for key, value in vars(self).items() if value}).encode()


_receipts = cache(lambda: TypeAdapter(Receipt))


@dataclass(frozen=True)
class Submission:
    files: Files = field(default_factory=dict)
    bookkeeping: Files = field(default_factory=dict)
    refused: Message | None = None
    digest: str = ""  # of the files, or of the reason why they cannot be read

    @classmethod
    def read(cls, folder: Path) -> "Submission":
        """Read a folder, or a single file in its place."""
        try:
            paths = {folder.name: folder} if folder.is_file() else dict(islice(walk(folder), MAX_FILES + 1))
            if len(paths) > MAX_FILES:
                paths = dict(islice(walk(folder, leave_out=is_installed), MAX_FILES + 1))
            if len(paths) > MAX_FILES or sum(path.stat().st_size for path in paths.values()) > MAX_BYTES:
                limits = {"limit": MAX_BYTES // 10**6, "files": MAX_FILES}
                return cls(refused=Message("too_big", limits), digest="too_big")
            files = {name: path.read_bytes() for name, path in paths.items()}
        except OSError as error:
            name = printable(Path(error.filename or folder).name)
            return cls(
                refused=Message("cannot_open", {"file": name, "text": error.strerror}), digest="unopened"
            )
        return cls.of(files)

    @classmethod
    def of(cls, everything: Files) -> "Submission":
        files = {name: data for name, data in everything.items() if name not in BOOKKEEPING}
        found = cls(files, {n: everything[n] for n in BOOKKEEPING if n in everything}, digest=digest(files))
        if not files and (problem := found.receipt.problem):
            return replace(found, refused=Message("not_collected", {"text": problem}))
        return found

    @cached_property
    def receipt(self) -> Receipt:
        try:
            return _receipts().validate_json(self.bookkeeping.get(RECEIPT, b"{}"))
        except ValidationError:
            return Receipt()

    def with_receipt(self, receipt: Receipt) -> "Submission":
        return replace(self, bookkeeping={**self.bookkeeping, RECEIPT: receipt.stored()})

    @property
    def stamp(self) -> str:
        return self.bookkeeping.get(TIMESTAMP, b"")[:200].decode("utf-8-sig", errors="replace").strip()

    def time(self, zone: tzinfo) -> datetime | None:
        """The time in timestamp.txt, if there is one. Raises ValueError if it makes no sense."""
        return parse_moment(self.stamp, zone) if self.stamp else None


def survey(course: Course, assignment: str, students: Iterable[str] | None = None) -> dict[str, Submission]:
    """Each student's submission, without its files, which a large class could not keep in memory."""
    folders = {
        student: course.submitted(student, assignment)
        for student in (course.students() if students is None else students)
    }
    return {s: replace(Submission.read(folder), files={}) for s, folder in folders.items() if folder.exists()}


def format_timestamp(moment: datetime) -> bytes:
    """In UTC, the one zone that nbgrader reads rightly."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC".encode()
