"""The class list, and the other keys by which an LMS knows each student."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ..course.folder import Course
from ..errors import Refusal
from . import events
from .events import Database

Key = tuple[
    str, str
]  # a kind and its value. "id" is any of the student's own; an LMS has a kind for its own.

TABLES = [
    "CREATE TABLE IF NOT EXISTS spingrade_alias (kind TEXT, key TEXT, student TEXT, PRIMARY KEY (kind, key))"
]


@dataclass(frozen=True)
class Person:
    id: str
    first_name: str = ""
    last_name: str = ""  # the whole name, when a class list does not split it
    email: str = ""

    @property
    def name(self) -> str:
        if re.fullmatch("[가-힣]+", self.last_name + self.first_name):
            return self.last_name + self.first_name
        return f"{self.first_name} {self.last_name}".strip()


def is_folder_name(student: str) -> bool:
    """Whether an id is safe as a folder name, and in the formgrader's pages, which do not escape it."""
    plain = student.isprintable() and not {*student} & {*'/\\<>"'}
    return plain and 0 < len(student.encode()) <= 128 and student[0] != "."


class Directory:
    """Finds students by any key that a list has given for them."""

    def __init__(self, course: Course, db: Database) -> None:
        rows = db.execute("SELECT id, first_name, last_name, email FROM student")
        self.people = {row[0]: Person(*(value or "" for value in row)) for row in rows}
        self.students = {*self.people, *course.students()}
        aliases = db.execute(
            "SELECT kind, key, student FROM spingrade_alias JOIN student ON student.id = student"
        )
        self._by_key: dict[Key, str] = {(kind, key): student for kind, key, student in aliases}
        given = (event.data for event in events.select(db, assignment="", student="", kind="extension"))
        self.extensions: dict[tuple[str, str], str] = {(d["name"], d["who"]): d["value"] for d in given}
        self.has_roster = any(kind == "id" for kind, _ in self._by_key)
        for student in sorted(self.students):
            self._by_key.setdefault(("id", student.casefold()), student)
        self._keys, self._unpadded = defaultdict[str, list[str]](list), defaultdict[str, set[str]](set)
        for (kind, value), student in self._by_key.items():
            if kind == "id":
                self._keys[student].append(value)
                if value.isdigit():
                    self._unpadded[value.lstrip("0")].add(student)

    def person(self, student: str) -> Person:
        return self.people.get(student) or Person(student)

    def keys_of(self, student: str) -> list[str]:
        return self._keys.get(student, [])

    def find(self, keys: Iterable[Key]) -> set[str]:
        return {
            self._by_key[key] for kind, value in keys if (key := (kind, value.casefold())) in self._by_key
        }

    def without_zeros(self, number: str) -> set[str]:
        """The students who have this number once leading zeros are dropped, as Excel drops them."""
        return self._unpadded.get(number.lstrip("0"), set())

    def student(self, typed: str) -> str:
        """The student with this id, number, user name or address, or "" if there is none."""
        return typed if typed in self.students else "".join(self.find([("id", typed)]))

    def known(self, typed: str) -> str:
        if not (student := self.student(typed)):
            raise Refusal(f"There is no student {typed!r}. `spingrade scores` lists them.")
        return student


def save_person(db: Database, person: Person, keys: Iterable[Key] = ()) -> None:
    """Add or update a student. Details left empty keep their stored values."""
    db.execute("INSERT OR IGNORE INTO student (id) VALUES (?)", [person.id])
    if person.name:
        names = [person.first_name or None, person.last_name or None, person.id]
        db.execute("UPDATE student SET first_name = ?, last_name = ? WHERE id = ?", names)
    if person.email:
        db.execute("UPDATE student SET email = ? WHERE id = ?", [person.email, person.id])
    db.executemany("REPLACE INTO spingrade_alias VALUES (?, ?, ?)", [(*key, person.id) for key in keys])
