"""Writes scores into a TA's own Canvas, Moodle or Blackboard sheet, and says which of them will not count."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..course.folder import Course
from ..errors import Refusal
from ..intake.columns import ClassSheet, Entry, read_class_sheet
from ..intake.roster import match
from ..lms import moodle
from ..lms.common import Column, plain
from ..record import events
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.listings import by_participant, worksheets
from ..record.standing import Standing
from ..record.students import Directory
from ..storage import write_file
from .columns import choose_columns

_EXCUSED = ("ex", "excused", "exempt", "exempted", "면제")


@dataclass
class Filled:
    columns: list[str] = field(default_factory=list)  # what went where
    left: list[str] = field(default_factory=list)  # who got no number, and why
    warnings: defaultdict[str, list[str]] = field(
        default_factory=lambda: defaultdict(list)
    )  # students, by warning


def fill_sheet(
    course: Course,
    standings: Sequence[Standing],
    path: Path,
    output: Path,
    column: str | None,
    points: float | None,
) -> Filled:
    table = read_class_sheet(path)
    by_assignment: dict[str, list[Standing]] = defaultdict(list)
    for each in standings:
        by_assignment[each.assignment].append(each)
    if len(by_assignment) > 1:  # those that nobody has handed in need no column
        by_assignment = {
            n: own for n, own in by_assignment.items() if any(s.status != "missing" for s in own)
        }
    if not by_assignment:
        raise Refusal(
            "There are no scores to fill in yet. Run `spingrade collect` and `spingrade grade` first."
        )
    targets = choose_columns(table, by_assignment, column)
    with open_gradebook(course) as db:
        filler = _Filler(table, match(Directory(course, db), table.entries), points, _Worksheet(db, table))
        for name, own in by_assignment.items():
            if name in targets:
                filler.fill(name, targets[name], own)
            else:
                filler.done.left.append(
                    f"{name}: no column was found; name one with `scores {name} --column HEADING`"
                )
        write_file(output, table.sheet.rewrite(filler.changes))
        if (sheet := filler.worksheet).written:
            with transaction(db):
                events.append(db, "filled", file=output.name, download=sheet.download, body=sheet.written)
    return filler.done


class _Worksheet:
    """What the record knows that bears on a Moodle worksheet. For any other sheet, it knows nothing."""

    def __init__(self, db: Database, table: ClassSheet) -> None:
        entries = [entry for entry in table.entries if moodle.participant_in(entry.values.get("moodle", ""))]
        self.rows = dict(
            zip((e.row for e in entries), moodle.listings([e.values for e in entries]), strict=True)
        )
        self._known = by_participant(worksheets(db)) if entries else {}
        # Two downloads can be told apart only by what has been graded between them.
        graded = [[entry.values.get(role) for role in ("moodle", "grade", "graded")] for entry in entries]
        self.download = hashlib.sha256(ascii(graded).encode()).hexdigest()[:16]
        fills = [
            e for e in events.select(db, assignment="", kind="filled") if e.data["download"] == self.download
        ]
        self._earlier = [events.large_part(db, event.id) for event in fills]
        packs = events.select(db, assignment="", kind="packed") if fills else []
        self._had_feedback = {number for event in packs for number in events.large_part(db, event.id)}
        self.written: dict[str, str] = {}  # by participant

    def has_news(self, entry: Entry) -> bool:
        """Whether the row tells of a change since the last worksheet that was imported."""
        row = self.rows.get(entry.row)
        if not row or row.state == "unknown" or not (known := self._known.get(row.participant)):
            return False
        is_older = "" < row.time < known.time[:19]
        return not is_older and (row.state, row.time) != (known.state, known.time[:19])

    def may_be_stale(self, entry: Entry, number: str) -> bool:
        """Moodle skips a row that has had a grade, or feedback, since its worksheet was downloaded."""
        if entry.row not in self.rows:
            return False
        participant = self.rows[entry.row].participant
        self.written[participant] = number
        earlier = {numbers.get(participant) for numbers in self._earlier} - {number}
        return bool(earlier - {None} or (earlier and participant in self._had_feedback))


class _Filler:
    def __init__(
        self, table: ClassSheet, students: list[set[str]], points: float | None, worksheet: _Worksheet
    ) -> None:
        self._table, self._students, self._points, self.worksheet = table, students, points, worksheet
        self.changes: dict[tuple[int, int], str] = {}
        self.done = Filled()

    def fill(self, name: str, column: Column, standings: Sequence[Standing]) -> None:
        own, written, stale = {standing.person.id: standing for standing in standings}, 0, 0
        for entry, found in zip(self._table.entries, self._students, strict=True):
            standing = own.get(next(iter(found))) if len(found) == 1 else None
            cell = self._table.sheet.rows[entry.row][column.index]
            stranger = "fits several students" if found else "not on the roster"
            why = self._obstacle(entry, cell, standing) if standing else stranger
            if why or not standing:
                kept = f"; the cell keeps {cell!r}" if cell.strip("-") and why != "excused" else ""
                who = standing.person if standing else entry.person
                self.done.left.append(f"{name}: {who.id} {who.name}: {why}{kept}")
            elif self._write(entry, column, standing):
                written += 1
            else:
                stale += 1
        listed = set[str]().union(*self._students)
        absent = (s for s in standings if s.status != "missing" and s.person.id not in listed)
        self.done.left += [f"{name}: {s.person.id} {s.person.name}: has no row in the sheet" for s in absent]
        more = f", and {stale} that Moodle may skip" if stale else ""
        self.done.columns.append(f"{name}: {written} scores in the column {column.heading!r}{more}")
        if column.warning:
            self.done.columns.append(f"{name}: {column.warning}")

    def _obstacle(self, entry: Entry, cell: str, standing: Standing) -> str:
        sheet = self._table.sheet
        if plain(cell) in _EXCUSED:
            return "excused"
        if standing.score is None or not standing.max_score:
            return standing.status + (" (held)" if standing.holds else "")
        if sheet.separator and len(sheet.rows[entry.row]) > len(sheet.header):
            return f"row {entry.row + 1} has more cells than the header, so its columns may have shifted"
        if not standing.override and self.worksheet.has_news(entry):
            return moodle.CHANGED
        return moodle.LOCKED if moodle.is_locked(entry.values) else ""

    def _write(self, entry: Entry, column: Column, standing: Standing) -> bool:
        """Returns whether the LMS will take it."""
        assert standing.score is not None and standing.max_score
        warnings, student, is_worksheet = self.done.warnings, standing.person.id, not column.title
        stated = entry.values.get("maximum", "") if is_worksheet else column.points
        most = self._points or _full_marks(column, stated)
        ceiling = _full_marks(column, stated) if is_worksheet and stated else most
        scaled = round(standing.score / standing.max_score * most, 2)
        if scaled > ceiling and column.drops_excess:
            warnings[
                f"above the maximum of {ceiling:g}, which Moodle would drop, so {ceiling:g} was written"
            ].append(student)
            scaled = ceiling
        elif scaled > ceiling:
            warnings[f"written as it is, although above the maximum of {ceiling:g}"].append(student)
        number = f"{scaled:.2f}".rstrip("0").rstrip(".")
        comma = re.search(r",\d\d?$", stated) or (self._table.sheet.separator == ";" and "." not in stated)
        self.changes[entry.row, column.index] = number.replace(".", ",") if comma else number
        if not is_worksheet:
            return True
        stale, changed = self.worksheet.may_be_stale(entry, number), _number(entry.values["grade"]) != scaled
        if (stale or changed) and (time := moodle.readable_time(entry.values)):
            self.changes[entry.row, self._table.columns["graded"]] = time
        if stale or (changed and entry.values.get("graded", "").strip("-")):
            warnings[moodle.STALE if stale else moodle.REGRADED].append(student)
        return not stale


def _number(text: str) -> float | None:
    number = re.fullmatch(r"(\d+)(?:[.,](\d\d?|00\d\d+))?", text)
    return float(f"{number[1]}.{number[2] or 0}") if number else None


def _full_marks(column: Column, stated: str) -> float:
    if not column.shows_scores:
        raise Refusal(
            f"The column {column.heading!r} does not show scores. Give its full marks with --points N."
        )
    if not (points := _number(stated)):
        raise Refusal(f"The sheet does not say clearly what {column.heading!r} is out of. Add --points N.")
    return points
