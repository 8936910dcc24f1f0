"""The class list, and the other keys by which an LMS knows each student."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .database import Database

Key = tuple[str, str]  # a kind ("id", "canvas", "moodle" or "file") and its value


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


def people(db: Database) -> dict[str, Person]:
    rows = db.execute("SELECT id, first_name, last_name, email FROM student ORDER BY id")
    return {row[0]: Person(*(value or "" for value in row)) for row in rows}


def aliases(db: Database) -> dict[Key, str]:
    rows = db.execute("SELECT kind, key, student FROM spingrade_alias JOIN student ON student.id = student")
    return {(kind, key): student for kind, key, student in rows}


def save_person(db: Database, person: Person, keys: Iterable[Key] = ()) -> None:
    """Add or update a student. Details left empty keep their stored values."""
    db.execute("INSERT OR IGNORE INTO student (id) VALUES (?)", [person.id])
    if person.name:
        names = [person.first_name or None, person.last_name or None, person.id]
        db.execute("UPDATE student SET first_name = ?, last_name = ? WHERE id = ?", names)
    if person.email:
        db.execute("UPDATE student SET email = ? WHERE id = ?", [person.email, person.id])
    db.executemany("REPLACE INTO spingrade_alias VALUES (?, ?, ?)", [(*key, person.id) for key in keys])
