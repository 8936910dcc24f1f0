"""The course as it is now. What cannot be read at the moment is taken as it last was."""

import logging
import os
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..course.assignment import SHARED, Assignment
from ..course.folder import CONFIG, GRADEBOOK, Course
from ..errors import Refusal
from ..record import access, listings
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.listings import Worksheet
from ..record.lti import Connection, connection
from ..record.students import Directory
from ..storage import walk

log = logging.getLogger("spingrade")
# Changes whenever the roll might: with any event but an upload or a result, and with any new student.
_ROLL_VERSION = """SELECT (SELECT max(id) FROM spingrade_event WHERE assignment = ''),
    (SELECT count(*) FROM student), (SELECT count(*) FROM spingrade_alias)"""


@dataclass(frozen=True)
class Roll:
    """What every request needs of the record."""

    directory: Directory
    by_token: dict[str, str]
    tokens: dict[str, str]
    staff: dict[str, str]  # their tokens, by name
    staff_by_token: dict[str, str]
    published: set[str]
    worksheets: list[Worksheet]
    lti: Connection
    rows: dict[str, tuple[float, Worksheet]] = field(default_factory=dict)


def signature_of(paths: Iterable[Path]) -> list[tuple[object, ...]]:
    found: list[tuple[object, ...]] = []
    for path in paths:
        try:
            status = os.stat(path)
            found.append((path, status.st_mtime_ns, status.st_ctime_ns, status.st_size))
        except FileNotFoundError:
            continue
    return found


class Watch:
    def __init__(self, course: Course) -> None:
        self.root, self.key = course.root, access.site_key(course)
        self._course, self._settings_seen = course, self._settings_signature()
        self._assignments: dict[str, tuple[object, Assignment]] = {}
        self._lock, self._roll_lock = threading.Lock(), threading.Lock()
        self._roll_version: object = None
        self._gradebook_seen: object = None
        self._retry_at = 0.0
        with open_gradebook(course) as db:
            self._read_roll(db)

    def _settings_signature(self) -> object:
        return signature_of([self.root / CONFIG, self.root / "solutions"])

    @property
    def course(self) -> Course:
        with self._lock:
            if (signature := self._settings_signature()) != self._settings_seen:
                self._settings_seen = signature
                try:
                    if not (self.root / CONFIG).read_bytes().strip():  # as while it is being saved
                        raise Refusal(f"{CONFIG} is empty.")
                    self._course = Course.open(self.root)
                except (Refusal, OSError) as refusal:
                    log.error("%s\nThe settings from before that edit stay in force.", refusal)
            return self._course

    def released(self) -> list[str]:
        course = self.course
        return sorted(path.name for path in course.released("").glob("[!.]*") if self.assignment(path.name))

    def assignment(self, name: str) -> Assignment | None:
        """None if there is none of that name, and has been none since the site started."""
        course = self.course
        seen, known = self._assignments.get(name, (None, None))
        try:
            if name in course.names():
                folders = [
                    f for f in (self.root / "solutions" / name, self.root / "source_core") if f.is_dir()
                ]
                files = [path for folder in folders for _, path in walk(folder, follow_links=True)]
                if (
                    signature := (course, signature_of([*files, *(self.root / path for path in SHARED)]))
                ) != seen:
                    self._assignments[name] = signature, (known := course.assignment(name))
        except (Refusal, OSError):  # it is being edited
            pass
        return known

    @property
    def roll(self) -> Roll:
        """A locked or damaged gradebook must not keep an upload out."""
        signature = signature_of([self.root / GRADEBOOK]), self.course.settings.lti
        if signature != self._gradebook_seen and time.monotonic() > self._retry_at:
            with self._roll_lock:
                try:
                    if signature != self._gradebook_seen and time.monotonic() > self._retry_at:
                        with open_gradebook(self.course, backup=False, patience=1) as db:
                            self._read_roll(db)
                        self._gradebook_seen = signature
                except (Refusal, OSError) as refusal:
                    log.error("%s", refusal)
                    self._retry_at = time.monotonic() + 5
        return self._roll

    def _read_roll(self, db: Database) -> None:
        with transaction(db, writing=False):
            if (
                version := (db.execute(_ROLL_VERSION).fetchone(), self.course.settings.lti)
            ) != self._roll_version:
                directory = Directory(self.course, db)
                tokens = access.tokens(self.key, db, directory.students)
                by_token = {token: student for student, token in tokens.items()}
                staff = access.staff_tokens(self.key, db)
                self._roll = Roll(
                    directory,
                    by_token,
                    tokens,
                    staff,
                    {t: who for who, t in staff.items()},
                    access.published(db),
                    listings.worksheets(db),
                    connection(db, self.course.settings),
                )
                self._roll_version = version

    def rows(self, name: str) -> Worksheet:
        """The rows of the LMS's worksheets for an assignment, which may grant extensions."""
        roll, course = self.roll, self.course
        if not roll.worksheets:
            return {}
        if roll.rows.get(name, (0.0, {}))[0] < time.monotonic():
            roll.rows[name] = time.monotonic() + 10, listings.current_rows(course, name, roll.worksheets)
        return roll.rows[name][1]
