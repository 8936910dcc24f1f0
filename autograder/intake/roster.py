"""Imports a class list, and finds students by any key that a list has given for them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ..course.folder import Course
from ..errors import Refusal
from ..record.database import Database, open_gradebook
from ..record.students import Key, aliases, people, save_person
from .columns import Entry, read_class_sheet


def is_folder_name(student: str) -> bool:
    """Whether an id is safe as a folder name, and in the formgrader's pages, which do not escape it."""
    plain = student.isprintable() and not {*student} & {*'/\\<>"'}
    return plain and 0 < len(student.encode()) <= 128 and student[0] != "."


class Directory:
    def __init__(self, course: Course, db: Database) -> None:
        self.people = people(db)
        self._students = aliases(db)
        self.has_roster = any(kind == "id" for kind, _ in self._students)
        for student in (*self.people, *course.students()):
            self._students.setdefault(("id", student.casefold()), student)
        self._unpadded = defaultdict(set)
        for (kind, value), student in self._students.items():
            if kind == "id" and value.isdigit():
                self._unpadded[value.lstrip("0")].add(student)

    def find(self, keys: Iterable[Key]) -> set[str]:
        return {
            self._students[key] for kind, value in keys if (key := (kind, value.casefold())) in self._students
        }

    def match(self, entries: list[Entry]) -> list[set[str]]:
        """The known students that each row stands for, also where Excel has dropped leading zeros."""
        found = [self.find(entry.keys) for entry in entries]
        taken = set[str]().union(*found)
        return [
            students or self._unpadded.get(entry.person.id.lstrip("0"), set()) - taken
            for entry, students in zip(entries, found, strict=True)
        ]


@dataclass(frozen=True)
class Imported:
    added: int
    updated: int
    notes: tuple[str, ...]


def import_roster(course: Course, path: Path) -> Imported:
    """Add and update students, all or none. Nobody is removed."""
    table = read_class_sheet(path)
    if not table.entries:
        raise Refusal(f"{path.name} has a header but no students.")
    with course.lock(), open_gradebook(course) as db, db:
        directory = Directory(course, db)
        seen: dict[str, Entry] = {}
        for entry, known in zip(table.entries, directory.match(table.entries), strict=True):
            where = f"{path.name}, row {entry.row + 1}"
            if len(known) > 1:
                raise Refusal(
                    f"{where} fits several known students: {', '.join(sorted(known))}. Correct the row."
                )
            student = known.pop() if known else entry.person.id
            if not is_folder_name(student):
                raise Refusal(
                    f"{where}: {student!r} cannot be a student's id, which must serve as a folder name."
                )
            if (twin := seen.setdefault(student, entry)).person.name != entry.person.name:
                raise Refusal(f"{where} and row {twin.row + 1} give {student} different names. Correct one.")
            save_person(db, replace(entry.person, id=student), [*entry.keys, ("id", student.casefold())])

    new = seen.keys() - directory.people.keys()
    absent = [person for student, person in directory.people.items() if student not in seen]
    notes = [f"Skipped {row}: it names no student." for row in table.skipped]
    if absent:
        notes.append(f"{len(absent)} known students are not in this file. They and their grades are kept.")
    namesakes = {person.name for person in absent if person.name} & {seen[s].person.name for s in new}
    if namesakes:
        notes.append(
            f"Added as new students, though their names are known: {', '.join(sorted(namesakes)[:10])}. "
            "Lists are linked by a shared student number, user name or e-mail, never by name."
        )
    return Imported(len(new), len(seen) - len(new), tuple(notes))
