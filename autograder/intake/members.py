"""Joins the LMS's users to the roster: by student number or e-mail, never by name."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..course.folder import Course
from ..errors import Refusal
from ..lms.lti.services import Services
from ..record import events
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.lti import Connection, Member, connection
from ..record.students import Directory, Person, is_folder_name, save_person


@dataclass(frozen=True)
class Pulled:
    added: int
    known: int
    held: list[str]

    @property
    def lines(self) -> list[str]:
        return [f"Roster: {self.added} students added, {self.known} already known.", *self.held]


def label(member: Member) -> str:
    return ", ".join(filter(None, (member.name, member.number, member.email))) or f"user {member.user}"


class Joiner:
    """Use it inside one transaction. With `adding`, somebody who matches nobody becomes a new student."""

    def __init__(self, course: Course, db: Database, adding: bool) -> None:
        self._db, self._adding, self._directory = db, adding, Directory(course, db)
        self.connection: Connection = connection(db, course.settings)
        self._taken = {student: user for user, student in self.connection.students.items()}
        self._names = {
            person.name for who, person in self._directory.people.items() if who not in self._taken
        } - {""}
        self.added = 0

    def fits(self, member: Member) -> bool:
        return bool(self._directory.find([("id", member.number), ("id", member.email)]))

    def join(self, member: Member, shared: Sequence[str] = ()) -> str:
        """The student, or "" if the staff must decide. `shared` are keys that others in the LMS have too."""
        if member.user in self.connection.students:
            return self.connection.students[member.user]
        keys = [key for key in (member.number, member.email) if key and key.casefold() not in shared]
        fits = self._directory.find(("id", key) for key in keys)
        student = min(fits) if fits else next(iter(keys), "")
        copied = not fits and member.number and member.number.casefold() in shared
        if (
            why := "another user of the LMS has the same number"
            if copied
            else self._doubt(member, student, fits)
        ):
            if self.connection.held.get(member.user) != (member, why):
                self.connection.add(self._db, "held", member=vars(member), why=why)
                self.connection.held[member.user] = member, why
            return ""
        self.settle(member, student, keys if not fits else ())
        return student

    def _doubt(self, member: Member, student: str, fits: set[str]) -> str:
        person, keys = self._directory.person(student), self._directory.keys_of(student)
        numbers = [key for key in keys if key.isdigit()]
        addresses = [key for key in (*keys, person.email.casefold()) if "@" in key]
        doubts = {
            "the LMS gives no student number or e-mail of their own": not student,
            f"their number and e-mail belong to different students, {' and '.join(sorted(fits))}": len(fits)
            > 1,
            f"{student} is joined to another user of the LMS": student in self._taken,
            f"their e-mail is {student}'s, but their number is not": member.number.isdigit()
            and numbers
            and member.number not in numbers,
            f"their number is {student}'s, but their e-mail is not": member.email
            and addresses
            and member.email.casefold() not in addresses,
            "their number is on the roster only with other leading zeros": not fits
            and member.number
            and self._directory.without_zeros(member.number),
            "only their name is on the roster": not fits and member.name in self._names,
            "they are not on the roster": not fits and not (self._adding and is_folder_name(student)),
        }
        return next((why for why, holds in doubts.items() if holds), "")

    def settle(self, member: Member, student: str, keys: Sequence[str] = ()) -> None:
        if student not in self._directory.people:
            person = Person(student, member.first_name, member.last_name, member.email)
            save_person(self._db, person, [("id", key.casefold()) for key in keys])
            self.added += student not in self._directory.students
        self.connection.add(self._db, "joined", user=member.user, who=student)
        self.connection.students[member.user], self._taken[student] = student, member.user
        self.connection.held.pop(member.user, None)


def admit(course: Course, member: Member) -> str:
    """On their first launch. A course that was given a class list takes nobody else unasked."""
    with open_gradebook(course, backup=False) as db, transaction(db):
        has_list = events.select(db, assignment="", student="", kind="roster")
        return Joiner(course, db, adding=not has_list).join(member)


def pull_roster(course: Course, adding: bool = True) -> Pulled:
    with open_gradebook(course) as db:
        members = {
            member.user: member for member in Services(course, connection(db, course.settings)).students()
        }
        keys = Counter(key for m in members.values() for key in {m.number.casefold(), m.email.casefold()})
        shared = [key for key, count in keys.items() if count > 1]
        with transaction(db):
            joiner = Joiner(course, db, adding)
            wanted = [member for member in members.values() if adding or joiner.fits(member)]
            joined = sum(bool(joiner.join(member, shared)) for member in wanted)
            for gone in joiner.connection.held.keys() - members.keys():
                joiner.connection.add(db, "joined", user=gone, who="")
                del joiner.connection.held[gone]
    held = [
        f"Held: {label(member)} (user {user}): {why}."
        for user, (member, why) in joiner.connection.held.items()
    ]
    return Pulled(joiner.added, joined - joiner.added, held)


def join_by_hand(course: Course, user: str, typed: str) -> str:
    """Say who a user of the LMS is, or with "" that they are new. Any other is unjoined from that student."""
    with open_gradebook(course) as db, transaction(db):
        joiner, directory = Joiner(course, db, adding=True), Directory(course, db)
        known = joiner.connection
        if user not in known.held and user not in known.students:
            raise Refusal(f"No user {user!r} of the LMS is held or joined. `spingrade lti` lists them.")
        member = known.held[user][0] if user in known.held else Member(user)
        free = [
            key for key in (member.number, member.email) if is_folder_name(key) and not directory.student(key)
        ]
        student = directory.known(typed) if typed else next(iter(free), f"lms-{user}")
        if not is_folder_name(student):
            raise Refusal("Their id cannot be a folder's name. Add them with a class list first.")
        for other, theirs in known.students.items():
            if (theirs == student) != (other == user):
                known.add(db, "joined", user=other, who="")
                if other != user:
                    known.add(
                        db, "held", member=vars(Member(other)), why=f"they had been taken for {student}"
                    )
        joiner.settle(member, student, () if typed else free)
    return student


def confirm_course(course: Course, context: str) -> str:
    """Returns its title."""
    with open_gradebook(course) as db, transaction(db):
        known = connection(db, course.settings)
        places = [place for place, _ in known.places.values() if place.context_id == context]
        if not places or (course.settings.lti and course.settings.lti.context_id):
            raise Refusal(
                "No teacher has come from that course, or the `lti` setting names the course itself."
            )
        known.add(db, "confirmed", deployment=places[-1].deployment_id, context=context)
    return places[-1].title
