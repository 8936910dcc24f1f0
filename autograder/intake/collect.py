"""Takes in a download, the exchange or a file, and gives each attempt to its students."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..course.assignment import digest
from ..course.deadlines import parse_zone
from ..course.folder import Course, selects
from ..course.submission import Receipt, Submission
from ..errors import Refusal
from ..lms.common import Attempt, Known, plain
from ..record import events
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.listings import Worksheet, worksheets
from ..record.students import Directory, is_folder_name
from ..record.timing import Clock
from ..storage import replace_folder
from .attempts import FOLDER, from_collected, from_download, from_exchange
from .download import list_download, read_members, within_limits
from .filing import Collected, Filer, as_submission
from .owners import Owners, key_of
from .shelf import Shelf

_BATCH = 100  # students in one transaction: a commit costs more than filing a notebook
_MOVED = "no longer has this work, or the marks made on it; for a group, give --student once for each member"


@dataclass(frozen=True)
class Request:
    assignment: str
    path: Path | None = None  # None for the exchange
    students: Sequence[str] = ()  # all of the path is theirs
    replace: bool = False  # take even what is older than the work in submitted/
    only: str = "*"  # a shell pattern for the students to take
    before_due: bool = False  # prefer the last attempt that came in time


def collect(course: Course, request: Request) -> Collected:
    [name] = course.names([request.assignment])
    with course.lock("collecting"), open_gradebook(course) as db:
        return _Collector(course, db, replace(request, assignment=name)).run()


class _Collector:
    def __init__(self, course: Course, db: Database, request: Request) -> None:
        self._course, self._db, self._request, self._name = course, db, request, request.assignment
        self._directory, self._done = Directory(course, db), Collected()
        self._shelf, self._owners = Shelf(course, db, self._name), Owners(db, self._name)
        self._zone = parse_zone(course.settings.timezone)
        self._unassigned = course.root / "unassigned" / self._name
        self._named = [*dict.fromkeys(map(self._typed, request.students))]
        self._download = ""
        self._source: Path | None = None  # the course's own folder that is collected again, if one is

    def _typed(self, student: str) -> str:
        known = self._directory.student(student)
        if not known and (self._directory.has_roster or not is_folder_name(student)):
            raise Refusal(f"There is no student {student!r}. Add them with `spingrade roster` first.")
        return known or student

    def run(self) -> Collected:
        request, attempts = self._request, self._attempts()
        if self._named:
            with transaction(self._db):
                attempts = self._assign(attempts)
        theirs = defaultdict(list)
        for attempt in attempts:
            if self._owners and not self._named:
                self._give(attempt, self._owners.of(as_submission(attempt), attempt.owners), attempt.owners)
            if not attempt.owners:
                self._set_aside(attempt)
            for student in attempt.owners:
                if selects(request.only, student):
                    theirs[student].append(attempt)

        how: dict[str, object] = {"by_hand": True} if self._named else {"download": self._download}
        filer = Filer(
            self._shelf, self._done, how, bool(self._named) or request.replace or request.before_due
        )
        clock, students = Clock(self._course.settings, self._name, self._directory), [*theirs]
        for start in range(0, len(students), _BATCH):
            with transaction(self._db):
                for student in students[start : start + _BATCH]:
                    due = clock.timing(student, None, None).due if request.before_due else None
                    filer.file(student, theirs[student], due)
        with transaction(self._db):
            filer.doubt_the_rest(theirs)
        if any(self._unassigned.glob("*")):
            for attempt in (attempt for attempt in attempts if attempt.owners):
                shutil.rmtree(self._copy_of(attempt), ignore_errors=True)
        return self._done

    def _attempts(self) -> list[Attempt]:
        if not (path := self._request.path):
            inbound = self._course.exchange / self._course.settings.course_id / "inbound"
            if self._named or not inbound.is_dir():
                nothing = "" if self._named else " Nothing is released to the exchange."
                raise Refusal(f"Name a zip or a folder to collect.{nothing}")
            self._download = "the exchange"
            return [*from_exchange(inbound, self._name, self._known)]
        if self._named and not path.exists() and (said := self._owners.assigned_from(path.name)):
            # Its copy went when it was assigned, and this is the same command with the right student.
            holder = said.data["students"][0]
            path = self._course.submitted(holder, self._name)
            if key_of(Submission.read(path)) != said.data["key"]:
                raise Refusal(
                    f"That work was given to {holder}, and is now in attempts/{holder}/{self._name}/."
                )
        if self._named and (source := self._own_folder(path)):
            self._source = source
            return [from_collected(source, path.resolve(), self._zone, source.parts[-4] == "attempts")]
        if not (members := list_download(path)):
            raise Refusal(f"{path} holds no files.")
        listing = digest({member.path: f"{member.size} {member.checksum}".encode() for member in members})
        self._download = f"{path.name} ({listing[:6]})"
        return from_download(members, self._name, self._known)

    def _own_folder(self, path: Path) -> Path | None:
        """The attempt in submitted/ or attempts/ that `path` is, or is part of."""
        path = path.resolve(strict=True)
        for top, depth in ((self._course.root / "submitted", 2), (self._course.root / "attempts", 3)):
            if path.is_relative_to(top) and len(parts := path.relative_to(top).parts) >= depth:
                return top.joinpath(*parts[:depth])
        return None

    @cached_property
    def _known(self) -> Known:
        groups: dict[str, list[str]] = {}
        for event in events.select(self._db, assignment="", kind="roster"):
            groups |= {plain(group): own for group, own in events.large_part(self._db, event.id).items()}
        return Known(self._directory, self._zone, groups, worksheets(self._db), self._may_be_ours)

    @cached_property
    def _participants(self) -> dict[tuple[str, str], bool]:
        """By student and participant number, whether work with it has come in for this assignment."""
        found: dict[tuple[str, str], bool] = defaultdict(bool)
        for name in self._course.names():
            for event in events.select(self._db, assignment=name, kind="attempt"):
                # This same download may have been collected for the wrong assignment first.
                ours = name == self._name or event.data.get("download") == self._download
                found[event.student, event.data["participant"]] |= ours
        return found

    def _may_be_ours(self, rows: Worksheet) -> bool:
        pairs = ((student, row.participant) for student, row in rows.items())
        used = [self._participants[pair] for pair in pairs if pair in self._participants]
        return any(used) or not used

    def _assign(self, attempts: list[Attempt]) -> list[Attempt]:
        """Give all of it to the named students, and take it from those who had it by mistake."""
        path = self._request.path
        assert path
        if len(senders := {attempt.receipt.sender for attempt in attempts} - {""}) > 1:
            raise Refusal(f"{path} holds {len(senders)} senders' work, but --student takes only one's.")
        if len(loose := [attempt for attempt in attempts if attempt.receipt.source == FOLDER]) > 1:
            joined = Attempt(Receipt(FOLDER), [member for attempt in loose for member in attempt.members])
            attempts = [*(attempt for attempt in attempts if attempt.receipt.source != FOLDER), joined]
        origin = (
            "" if self._source or path.resolve().is_relative_to(self._unassigned) else str(path.resolve())
        )
        for attempt in attempts:
            work = as_submission(attempt)
            by_hand = self._owners.given_to(work, origin)
            if self._source and not by_hand:
                attempt.owners = [self._source.relative_to(self._course.root).parts[1]]
            had = {*attempt.owners, *by_hand}
            self._owners.say(work, origin, self._named, had)
            for student in sorted(had):
                current = self._shelf.current(student)
                holds_it = current and key_of(current) == key_of(work)
                if current and holds_it and not attempt.time:  # a time that a TA gave belongs to the work
                    attempt.time = self._shelf.time(current)
                if student in self._named:
                    continue
                reason = f"it is the work of {', '.join(self._named)}"
                if holds_it:
                    self._shelf.withdraw(student, reason)
                    self._done.notes[_MOVED].append(student)
                elif student in by_hand:  # so that it does not count again when a later attempt is withdrawn
                    events.append(
                        self._db, "withdrawn", self._name, student, digest=work.digest, reason=reason
                    )
            self._give(attempt, self._named, attempt.owners)
        return attempts

    def _give(self, attempt: Attempt, students: list[str], senders: list[str]) -> None:
        """Where the LMS has it from somebody else, its time comes along, but not their name."""
        for student in {*students} - {*senders} if senders else ():
            teammate = not {*students}.isdisjoint(senders)
            kept = replace(attempt.personal.get(senders[0], attempt.receipt), participant="")
            timed = Receipt(FOLDER, late=kept.late, sender=kept.sender, listed=kept.listed)
            attempt.personal[student] = kept if teammate else timed
        if students != attempt.owners:
            attempt.owners, attempt.why = students, ""

    def _set_aside(self, attempt: Attempt) -> None:
        members = within_limits([(member.path, member) for _, member in attempt.members])[0]
        try:
            files = read_members(members, open_zips=False)[0]
        except Refusal as refusal:
            return self._done.notes[f"not collected: {refusal}"].append(members[0][0])
        if not files:
            return self._done.notes[f"not collected: {attempt.why}"].append("work that is empty or too large")
        replace_folder(copy := self._copy_of(attempt), files)
        return self._done.unassigned.append((copy, f"{', '.join([*files][:5])}: {attempt.why}"))

    def _copy_of(self, attempt: Attempt) -> Path:
        return self._unassigned / key_of(as_submission(attempt))[:12]
