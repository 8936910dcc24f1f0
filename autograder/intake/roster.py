"""Imports a class list: its students, their keys and groups, and what a worksheet says of their work."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from ..course.deadlines import parse_zone
from ..course.folder import Course
from ..errors import Refusal
from ..lms import moodle
from ..record import events, listings
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.students import Directory, is_folder_name, save_person
from .columns import ClassSheet, Entry, read_class_sheet


def match(directory: Directory, entries: list[Entry]) -> list[set[str]]:
    """The known students that each row stands for."""

    def by_keys(entry: Entry) -> set[str]:
        # A student's own id outweighs a key that a list gave wrongly, and any key a participant number.
        own = {student for student in directory.find(entry.keys) if ("id", student.casefold()) in entry.keys}
        lasting = [key for key in entry.keys if key[0] != "moodle"]
        return own or directory.find(lasting or entry.keys)

    found = [by_keys(entry) for entry in entries]
    taken = set[str]().union(*found)
    return [
        students or directory.without_zeros(entry.person.id) - taken
        for entry, students in zip(entries, found, strict=True)
    ]


@dataclass(frozen=True)
class Imported:
    added: int
    updated: int
    notes: tuple[str, ...]


def import_roster(course: Course, path: Path, zone: str = "") -> Imported:
    """Add and update students, all or none. Nobody is removed. `zone` is that of a worksheet's times."""
    try:
        parse_zone(zone or "UTC")
    except ValueError as error:
        raise Refusal(f"--timezone: {error}.") from None
    table = read_class_sheet(path)
    if not table.entries:
        raise Refusal(f"{path.name} has a header but no students.")
    if all(entry.keys and entry.keys[0][0] == "moodle" and not entry.person.name for entry in table.entries):
        raise Refusal(f"{path.name} names nobody: {moodle.ANONYMOUS}.")
    with open_gradebook(course) as db, transaction(db):
        directory = Directory(course, db)
        seen: dict[str, Entry] = {}
        for entry, known in zip(table.entries, match(directory, table.entries), strict=True):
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
            person = replace(entry.person, id=student)
            if "moodle" in table.columns and directory.person(student).first_name:
                person = replace(
                    person, last_name=""
                )  # a worksheet does not split names, and an earlier list did
            save_person(db, person, [*entry.keys, ("id", student.casefold())])
        new = seen.keys() - directory.people.keys()
        notes = _record(db, table, seen, len(new), zone)

    absent = [person for student, person in directory.people.items() if student not in seen]
    notes += [f"Skipped {row}: it names no student." for row in table.skipped]
    if absent:
        notes.append(f"{len(absent)} known students are not in this file. They and their grades are kept.")
    namesakes = {person.name for person in absent if person.name} & {seen[s].person.name for s in new}
    if namesakes:
        notes.append(
            f"Added as new students, though their names are known: {', '.join(sorted(namesakes)[:10])}. "
            "Lists are linked by a shared student number, user name or e-mail, never by name."
        )
    return Imported(len(new), len(seen) - len(new), tuple(notes))


def _record(db: Database, table: ClassSheet, entries: dict[str, Entry], added: int, zone: str) -> list[str]:
    """Returns notes on the worksheet, if it is one."""
    groups = defaultdict(list)
    listed = {s: e for s, e in entries.items() if moodle.participant_in(e.values.get("moodle", ""))}
    for student, entry in entries.items():
        if entry.values.get("group") and student not in listed:
            groups[entry.values["group"]].append(student)
    events.append(db, "roster", file=table.sheet.name, students=len(entries), added=added, body=groups)
    rows = dict(zip(listed, moodle.listings([entry.values for entry in listed.values()], zone), strict=True))
    if not rows:
        return []
    if listings.is_outdated(rows, listings.worksheets(db)):
        return ["This worksheet is older than one imported before, so its times and statuses were not taken."]
    listings.add_worksheet(db, table.sheet.name, rows)
    unread = [s for s, row in rows.items() if row.state in ("submitted", "draft") and not row.time]
    advice = "the time of submission cannot be read. Use the worksheet as Moodle wrote it"
    return [f"Row {listed[student].row + 1}: {advice}." for student in unread[:5]]
