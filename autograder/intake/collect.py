"""Files each attempt under its student: the latest in submitted/, earlier ones in attempts/."""

import getpass
import json
import shutil
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from ..course.assignment import digest
from ..course.deadlines import parse_zone
from ..course.folder import Course
from ..course.submission import RECEIPT, SECRET, TIMESTAMP, Receipt, Submission, format_timestamp
from ..errors import Refusal
from ..record.database import Database, open_gradebook
from ..record.students import Key, Person, save_person
from ..storage import replace_folder, write_file
from .attempts import Attempt, from_collected, from_download, from_exchange
from .download import list_download, read_members
from .roster import Directory, is_folder_name

_ADVICE = {
    "Canvas": "no student has its Canvas ID; import the Canvas grade sheet with `spingrade roster`",
    "Moodle": "no student has its participant number; import this assignment's worksheet as a roster",
}


@dataclass
class Collected:
    sources: set[str] = field(default_factory=set)
    updated: set[str] = field(default_factory=set)  # students
    unchanged: set[str] = field(default_factory=set)
    earlier: int = 0  # attempts put in attempts/
    untimed: int = 0
    flagged_late: list[str] = field(default_factory=list)
    unassigned: list[tuple[Path, str]] = field(default_factory=list)  # the kept copy, and why
    notes: list[str] = field(default_factory=list)


def collect(course: Course, assignment: str, path: Path | None, student: str | None = None) -> Collected:
    """From `path`, or from the exchange. With `student`, all of `path` is theirs."""
    [assignment] = course.names([assignment])
    zone = parse_zone(course.settings.timezone)
    inbound = course.exchange / course.settings.course_id / "inbound"
    if path:
        members = list_download(path)
        if not members:
            raise Refusal(f"{path} holds no files.")
        source = _collected_folder(course, path) if student else None
        attempts = (
            [from_collected(source, members, zone)] if source else [*from_download(members, assignment, zone)]
        )
    elif student or not inbound.is_dir():
        raise Refusal(
            "Name a zip or a folder to collect." + " Nothing is released to the exchange." * (not student)
        )
    else:
        attempts = list(from_exchange(inbound, assignment, zone))
    with course.lock(), open_gradebook(course) as db, db:
        return _Collector(course, db, assignment, student).file_all(attempts)


def _collected_folder(course: Course, path: Path) -> Path | None:
    """The attempt in submitted/ or attempts/ that `path` is, or is part of."""
    for top, depth in ((course.root / "submitted", 2), (course.root / "attempts", 3)):
        if (
            path.resolve().is_relative_to(top)
            and len(parts := path.resolve().relative_to(top).parts) >= depth
        ):
            return top.joinpath(*parts[:depth])
    return None


class _Collector:
    def __init__(self, course: Course, db: Database, assignment: str, student: str | None) -> None:
        self._course, self._db, self._assignment = course, db, assignment
        self._directory, self._done = Directory(course, db), Collected()
        self._unassigned = course.root / "unassigned" / assignment
        self._named = student and next(iter(self._directory.find([("id", student)])), "")
        if student is not None and not self._named:
            if self._directory.has_roster or not is_folder_name(student):
                raise Refusal(f"There is no student {student!r}. Add them with `spingrade roster` first.")
            self._named = student

    def file_all(self, attempts: Iterable[Attempt]) -> Collected:
        theirs = defaultdict(list)
        for attempt in attempts:
            try:
                if student := self._attribute(attempt):
                    theirs[student].append(attempt)
            except Refusal as refusal:
                self._not_collected(attempt, refusal)
        for student, own in theirs.items():
            try:
                self._file_own(student, own)
            except Refusal as refusal:
                self._not_collected(own[0], refusal)
        return self._done

    def _file_own(self, student: str, attempts: list[Attempt]) -> None:
        ordered = [attempt for attempt in attempts if not attempt.loose]
        ordered.sort(key=lambda a: a.time.timestamp() if a.time else a.receipt.order or 0, reverse=True)
        # Files named by student number have no order: together they are one attempt.
        if loose := [member for a in attempts if a.loose for member in a.members]:
            ordered.append(Attempt(Receipt("folder"), [], members=loose))
        for rank, attempt in enumerate(ordered):
            self._store(student, attempt, superseded=rank > 0)
        if self._unassigned.exists():
            for copy in [self._copy_of(attempt) for attempt in attempts]:
                shutil.rmtree(copy, ignore_errors=True)

    def _not_collected(self, attempt: Attempt, refusal: Refusal) -> None:
        self._done.notes.append(f"Not collected: {attempt.members[0][1].path}: {refusal}.")

    def _attribute(self, attempt: Attempt) -> str:
        """The student, if certain. Otherwise the files are kept for a TA to assign."""
        directory = self._directory
        if self._named:
            learnt = [key for key in attempt.keys if key[0] != "id" and not directory.find([key])]
            save_person(self._db, Person(self._named), [*learnt, self._file_key(attempt)])
            return self._named
        found = directory.find(attempt.keys)
        if len(found) != 1:
            found = directory.find([self._file_key(attempt)]) or found  # assigned by hand before
        if not found and is_folder_name(attempt.sure_id) and (attempt.owner or not directory.has_roster):
            found = {attempt.sure_id}
        why = _ADVICE.get(attempt.receipt.source, "its name holds no known student number or user name")
        if len(found) > 1:
            why = f"its name fits several students: {', '.join(sorted(found))}"
        elif found and attempt.owner not in ("", getpass.getuser(), attempt.sure_id):
            why = f"it claims to be from {attempt.sure_id}, but the account {attempt.owner} handed it in"
            if directory.find([("id", attempt.owner)]) <= found:
                self._done.notes.append(f"Collected, but check: {why}.")
                return found.pop()
        elif found:
            return found.pop()
        self._set_aside(attempt, why)
        return ""

    def _file_key(self, attempt: Attempt) -> Key:
        named = ((member.path.rpartition("/")[2], member) for _, member in attempt.members)
        return "file", digest(read_members(named, open_zips=False))

    def _copy_of(self, attempt: Attempt) -> Path:
        return self._unassigned / self._file_key(attempt)[1][:12]

    def _set_aside(self, attempt: Attempt, why: str) -> None:
        files = read_members(((member.path, member) for _, member in attempt.members), open_zips=False)
        replace_folder(copy := self._copy_of(attempt), files)
        self._done.unassigned.append((copy, f"{', '.join(files)}: {why}"))

    def _store(self, student: str, attempt: Attempt, superseded: bool) -> None:
        done, files = self._done, read_members(attempt.members)
        folder = self._course.submitted(student, self._assignment)
        current = Submission.read(folder) if folder.exists() else None
        receipt, content = attempt.receipt, digest(files)
        if current and not receipt.prefix:  # feedback still goes back under the LMS's name for them
            receipt = replace(receipt, prefix=current.receipt.prefix)
        records = {RECEIPT: json.dumps(vars(receipt)).encode()}
        records |= {TIMESTAMP: format_timestamp(attempt.time)} if attempt.time else {}
        records |= {SECRET: attempt.secret} if attempt.secret else {}
        kept = self._archive(student, content, attempt.time, receipt)
        seen_before = kept.exists() if attempt.time else any(kept.parent.glob(f"*{kept.name}"))

        if current and current.digest == content and attempt.time in (None, self._time(current)):
            if not superseded:  # a time that a TA wrote by hand stays
                done.unchanged.add(student)
                if (
                    attempt.receipt.prefix
                    and current.receipt != receipt
                    and not self._is_older(attempt, current)
                ):
                    write_file(folder / RECEIPT, records[RECEIPT])
        elif current and (
            superseded or (not self._named and (seen_before or self._is_older(attempt, current)))
        ):
            if not seen_before:
                replace_folder(kept, files | records)
                done.earlier += 1
            if not superseded:
                done.notes.append(
                    f"{student}: submitted/ holds a later or chosen attempt; this older one is kept."
                )
        else:
            replace_folder(folder, files | records, self._place_for(student, current) if current else None)
            done.updated.add(student)
            done.earlier += bool(current)
            if current and not attempt.time and (self._time(current) or current.receipt.late > receipt.late):
                done.notes.append(f"{student}: the time or late flag of the last attempt no longer applies.")
        save_person(self._db, Person(student))
        if not superseded:
            done.sources.add(receipt.source)
            done.untimed += not (folder / TIMESTAMP).exists()
            done.flagged_late += [student] * receipt.late

    def _archive(self, student: str, content: str, time: datetime | None, receipt: Receipt) -> Path:
        """Where an attempt is kept once superseded. Its time, number and content name it."""
        name = "-".join(
            map(str, filter(None, [time and f"{time:%Y%m%d-%H%M%S}", receipt.order, content[:12]]))
        )
        return self._course.root / "attempts" / student / self._assignment / name

    def _place_for(self, student: str, current: Submission) -> Path | None:
        """A free place for the attempt in submitted/, or None if it is kept already."""
        place = self._archive(student, current.digest, self._time(current), current.receipt)
        while current.refused and place.exists():  # its digest does not tell it from another
            place = place.with_name(place.name + "_")
        return None if place.exists() else place

    def _time(self, submission: Submission) -> datetime | None:
        try:
            return submission.time(parse_zone(self._course.settings.timezone))
        except ValueError:
            return None

    def _is_older(self, attempt: Attempt, current: Submission) -> bool:
        """Collecting last week's download again must not undo a resubmission."""
        if attempt.time and (time := self._time(current)):
            return attempt.time < time
        ours, theirs = attempt.receipt, current.receipt
        if ours.source == theirs.source and ours.order is not None and theirs.order is not None:
            return ours.order < theirs.order
        return False
