"""What TAs have said about whose work is whose. The latest word on a piece of work stands."""

from collections.abc import Sequence

from .. import lms
from ..course.assignment import digest
from ..course.submission import Submission
from ..record import events
from ..record.events import Database, Event


def key_of(work: Submission) -> str:
    """Tells a piece of work from others, in whichever folder it lies."""
    sender = {"/": work.receipt.sender.encode()} if work.receipt.sender else {}
    return digest({path.rpartition("/")[2]: data for path, data in work.files.items()} | sender)


class Owners:
    def __init__(self, db: Database, assignment: str) -> None:
        self._db, self._assignment = db, assignment
        every = events.select(db, student="", kind="owner")
        own = events.select(db, assignment=assignment, student="", kind="owner")
        # What was said of one person holds all term. A group may be another in the next assignment.
        lasting = tuple(name for name, each in lms.EVERY.items() if each.IDS_LAST)
        standing = [
            e for e in every if len(e.data["students"]) == 1 and e.data["sender"].startswith(lasting)
        ] + own
        self._by_key = {
            event.data["key"]: event for event in (*events.select(db, assignment="", kind="owner"), *own)
        }
        self._by_sender = {event.data["sender"]: event for event in standing if event.data["sender"]}

    def __bool__(self) -> bool:
        return bool(self._by_key or self._by_sender)

    def of(self, work: Submission, named: list[str]) -> list[str]:
        """Its owners, given those that its file names point to."""
        if (said := self._by_key.get(key_of(work))) and {*named} <= {
            *said.data["students"],
            *said.data["wrong"],
        }:
            return list(said.data["students"])
        if (said := self._by_sender.get(work.receipt.sender)) and {*named} < {*said.data["students"]}:
            return list(said.data["students"])
        return named

    def given_to(self, work: Submission, origin: str) -> list[str]:
        """Who last got this very work. Equal files from two places may be two students' own."""
        said = self._by_key.get(key_of(work))
        same = said and (work.receipt.sender or not origin or said.data["origin"] in ("", origin))
        return list(said.data["students"]) if said and same else []

    def assigned_from(self, copy: str) -> Event | None:
        """The decision on the work that lay in this folder of unassigned/."""
        return next((event for key, event in self._by_key.items() if key[:12] == copy), None)

    def say(self, work: Submission, origin: str, students: Sequence[str], wrong: set[str]) -> None:
        before = self._by_key.get(key := key_of(work))
        wrong = wrong.union(before.data["wrong"] if before else ()) - {*students}
        about = {"key": key, "sender": work.receipt.sender, "origin": origin}
        events.append(self._db, "owner", self._assignment, students=students, wrong=sorted(wrong), **about)
