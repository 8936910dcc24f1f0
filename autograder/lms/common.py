"""What every LMS's module is given, and what it gives back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Protocol
from unicodedata import normalize

from ..course.submission import Receipt
from ..record.listings import Worksheet
from ..record.students import Directory


@dataclass(frozen=True)
class DownloadedFile:
    """A file in a download."""

    path: str
    size: int
    read: Callable[[], bytes]  # raises Refusal if it is damaged
    modified: datetime | None = None  # as a zip states it, in no known zone
    checksum: int = 0  # differs between two downloads in which the file does


Named = list[tuple[re.Match[str], DownloadedFile]]


@dataclass
class Attempt:
    receipt: Receipt
    members: list[tuple[str, DownloadedFile]]  # under the names that the student gave them
    owners: list[str] = field(default_factory=list)
    why: str = ""  # there are no owners; or, if there are, what a TA should check
    time: datetime | None = None
    unreadable_time: str = ""
    slack: int = 0  # a difference in `order` that proves nothing
    personal: dict[str, Receipt] = field(default_factory=dict)  # for owners whose receipt differs
    secret: bytes = b""  # lets a student fetch feedback from the exchange


@dataclass(frozen=True)
class Known:
    """What the course knows that may tell whose a file is."""

    directory: Directory
    zone: tzinfo
    groups: Mapping[str, list[str]]  # members, by the `plain` name of a group in a class list
    worksheets: Sequence[Worksheet]
    # Whether a worksheet may be this assignment's: it is not known to be only another's.
    may_be_ours: Callable[[Worksheet], bool]


@dataclass(frozen=True)
class Column:
    """Where a sheet takes scores."""

    index: int
    heading: str
    title: str
    points: str = ""  # as the sheet writes them
    shows_scores: bool = True
    drops_excess: bool = False  # the LMS ignores a score above the maximum
    warning: str = ""  # about uploading it


class Undeliverable(Exception):
    """The LMS will not take feedback for this work from a zip. The message says why."""


class Lms(Protocol):
    NAME: str
    IDS_LAST: bool  # whether a sender's id means the same person in every assignment
    FILES: re.Pattern[str]
    HEADINGS: dict[str, str]  # by role; without case, spaces or punctuation

    def attempts(self, files: Named, known: Known) -> list[Attempt]: ...

    def columns(self, header: list[str], roles: Mapping[str, int], above: list[list[str]]) -> list[Column]:
        """`above` are the rows between the header and the first student."""

    def feedback(self, receipt: Receipt, page: bytes) -> tuple[str, bytes]:
        """The name and the content under which the LMS will hand the page to its student."""


def plain(text: str) -> str:
    return re.sub(r"[\W_]+", "", normalize("NFC", text).casefold())


def may_be_named(name: str, label: str) -> bool:
    """Whether a label in a file's name has a word of this person's name. That rules out, and never in."""
    words = [plain(word) for word in re.split(r"[\s,_]+", name)]
    parts = [part for word in words for part in ([word] if word.isascii() else [word, word[-2:]])]
    parts = [part for part in parts if len(part) > 1 or not part.isascii()]
    return not parts or any(part in plain(label) for part in parts)
