"""A folder in submitted/: the student's files, and what is known of how they arrived."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from itertools import islice
from pathlib import Path

from ..messages import Message, printable
from ..storage import Files, walk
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

    source: str = ""  # Canvas, Moodle, Blackboard, exchange or folder
    prefix: str = ""  # how the LMS began the names of this student's files
    late: bool = False  # the LMS's own flag
    order: int | None = None  # larger for a later attempt from the same source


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
            if len(paths) > MAX_FILES or sum(path.stat().st_size for path in paths.values()) > MAX_BYTES:
                limits = {"limit": MAX_BYTES // 10**6, "files": MAX_FILES}
                return cls(refused=Message("too_big", limits), digest="too_big")
            files = {name: path.read_bytes() for name, path in paths.items()}
        except OSError as error:
            name = printable(Path(error.filename or folder).name)
            return cls(
                refused=Message("cannot_open", {"file": name, "text": error.strerror}), digest="unopened"
            )
        bookkeeping = {name: files.pop(name) for name in BOOKKEEPING if name in files}
        return cls(files, bookkeeping, digest=digest(files))

    @cached_property
    def receipt(self) -> Receipt:
        try:
            data = json.loads(self.bookkeeping.get(RECEIPT, b"{}"))
            order = None if data["order"] is None else int(data["order"])
            return Receipt(str(data["source"]), str(data["prefix"]), bool(data["late"]), order)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            return Receipt()

    def time(self, zone: tzinfo) -> datetime | None:
        """When it was submitted, if known. Raises ValueError if timestamp.txt makes no sense."""
        text = self.bookkeeping.get(TIMESTAMP, b"").decode("utf-8-sig", errors="replace").strip()
        return parse_moment(text, zone) if text else None


def survey(course: Course, assignment: str) -> dict[str, Submission]:
    """Each student's submission, without its files, which a large class could not keep in memory."""
    folders = {student: course.submitted(student, assignment) for student in course.students()}
    return {s: replace(Submission.read(folder), files={}) for s, folder in folders.items() if folder.exists()}


def format_timestamp(moment: datetime) -> bytes:
    """In UTC, the one zone that nbgrader reads rightly."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC".encode()
