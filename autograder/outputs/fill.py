"""Writes scores into a TA's own Canvas, Moodle or Blackboard sheet, and changes nothing else."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..course.folder import Course
from ..errors import Refusal
from ..intake.columns import CANVAS_COLUMN, ClassSheet, plain, read_class_sheet
from ..intake.roster import Directory
from ..record.database import open_gradebook
from ..record.standing import Standing

_BLACKBOARD = re.compile(
    r"(?P<title>.+?) *\[[^\]:]*: *(?P<points>[\d.,]+)? *(?P<unit>[^\]]*)\] *\|\d+", re.DOTALL
)
_MOODLE_EXPORT = re.compile(r"(?:Assignment|과제): *(?P<title>.+) \((?:Real|실수|실제)\)")
_EXCUSED = ("ex", "excused", "exempt", "exempted", "면제")


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    title: str
    points: str = ""  # as the sheet writes them
    unit: str = ""


@dataclass
class Filled:
    content: bytes = b""
    columns: list[str] = field(default_factory=list)  # what went where
    left: list[str] = field(default_factory=list)  # who got no number, and why


def fill_sheet(
    course: Course, standings: Sequence[Standing], path: Path, column: str | None, points: float | None
) -> Filled:
    table = read_class_sheet(path)
    with open_gradebook(course) as db:
        students = Directory(course, db).match(table.entries)
    by_assignment: defaultdict[str, dict[str, Standing]] = defaultdict(dict)
    for each in standings:
        by_assignment[each.assignment][each.person.id] = each
    if len(by_assignment) > 1:  # those that nobody has handed in need no column
        active = {
            n: own for n, own in by_assignment.items() if any(s.status != "missing" for s in own.values())
        }
        by_assignment = defaultdict(dict, active)
    if not by_assignment:
        raise Refusal(
            "There are no scores to fill in yet. Run `spingrade collect` and `spingrade grade` first."
        )

    filled, changes = Filled(), {}
    targets = _choose(table, by_assignment, column)
    for name, own in by_assignment.items():
        if not (target := targets.get(name)):
            filled.left.append(f"{name}: no column was found; name one with `scores {name} --column HEADING`")
            continue
        written = 0
        for entry, found in zip(table.entries, students, strict=True):
            cells = table.sheet.rows[entry.row]
            standing = own.get(next(iter(found))) if len(found) == 1 else None
            if plain(cells[target.index]) in _EXCUSED:
                why = "excused"
            elif not standing:
                why = "fits several students" if found else "not on the roster"
            elif standing.score is None or not standing.max_score:
                why = standing.status
            else:
                stated = cells[table.columns["maximum"]] if target.unit == "per row" else target.points
                scaled = standing.score / standing.max_score * (points or _points(target, stated))
                number = f"{scaled:.2f}".rstrip("0").rstrip(".")
                comma = bool(re.search(r",\d\d?$", stated)) or (
                    table.sheet.separator == ";" and "." not in stated
                )
                changes[entry.row, target.index] = number.replace(".", ",") if comma else number
                written += 1
                continue
            kept = f"; the cell keeps {cells[target.index]!r}" * bool(
                cells[target.index] and why != "excused"
            )
            filled.left.append(f"{name}: {entry.person.id} {entry.person.name}: {why}{kept}")
        listed = {student for found in students for student in found}
        absent = (s for s in own.values() if s.status != "missing" and s.person.id not in listed)
        filled.left += [f"{name}: {s.person.id} {s.person.name}: has no row in the sheet" for s in absent]
        filled.columns.append(f"{name}: {written} scores in the column {target.heading!r}")
    filled.content = table.sheet.rewrite(changes)
    return filled


def _columns(table: ClassSheet) -> list[Column]:
    sheet, found = table.sheet, []
    # In Canvas, the row of points is the one without a student that has a number under an assignment.
    above = sheet.rows[sheet.header_at + 1 : table.entries[0].row if table.entries else None]
    for index, heading in enumerate(sheet.header):
        if match := _BLACKBOARD.fullmatch(heading):
            found.append(Column(index, heading, match["title"], match["points"] or "", match["unit"]))
        elif match := _MOODLE_EXPORT.fullmatch(heading):
            found.append(Column(index, heading, match["title"]))
        elif table.is_canvas and (match := CANVAS_COLUMN.fullmatch(heading)):
            stated = [row[index] for row in above if row and row[index][:1].isdigit()]
            found.append(Column(index, heading, match["title"], "".join(stated[:1])))
        elif "moodle" in table.columns and index == table.columns.get("grade"):
            found.append(Column(index, heading, "", unit="per row" * ("maximum" in table.columns)))
    return found


def _choose(
    table: ClassSheet, standings: dict[str, dict[str, Standing]], asked: str | None
) -> dict[str, Column]:
    columns, names = _columns(table), list(standings)
    listing = "".join(f"\n  {column.heading}" for column in columns)
    how = f"Choose with `spingrade scores ASSIGNMENT --fill {table.sheet.name} --column HEADING -o FILE`."
    worksheet = [column for column in columns if not column.title]
    if worksheet and not asked:  # participant numbers belong to one assignment
        here = {
            f"_{value}_assignsubmission" for e in table.entries for kind, value in e.keys if kind == "moodle"
        }
        prefixes = {
            n: [s.submission.receipt.prefix for s in standings[n].values() if s.submission] for n in names
        }
        ids = {n: {m[0] for p in prefixes[n] if (m := re.search(r"_\d+_assignsubmission", p))} for n in names}
        names = [name for name in names if ids[name] & here] or [name for name in names if not ids[name]]
        if not names:
            raise Refusal(
                f"This worksheet seems to be another assignment's: its participant numbers differ. {how}"
            )
    if asked or worksheet:
        if len(names) > 1:
            raise Refusal(
                f"Which assignment goes in this column? Name one: `spingrade scores {names[0]} --fill ...`."
            )
        every = {i: Column(i, h, h) for i, h in enumerate(table.sheet.header)} | {c.index: c for c in columns}
        fitting = [c for c in every.values() if c.heading == asked] if asked else worksheet
        fitting = fitting or [
            c for c in every.values() if plain(asked or "") in (plain(c.title), plain(c.heading))
        ]
        if len(fitting) != 1:
            raise Refusal(f"{len(fitting)} columns fit {asked!r}. Give the whole heading, one of:{listing}")
        return {names[0]: fitting[0]}
    chosen: dict[str, Column] = {}
    for name in names:
        fitting = [column for column in columns if _words(name) in _words(column.title)]
        if len(fitting) > 1 or (fitting and fitting[0] in chosen.values()):
            raise Refusal(f"It is not clear which column is {name}'s. {how} The grade columns are:{listing}")
        if fitting:
            chosen[name] = fitting[0]
    if not chosen:
        raise Refusal(f"No column is named after {', '.join(names)}. {how} The grade columns are:{listing}")
    return chosen


def _words(title: str) -> str:
    """`problem03`, `Problem 3` and `문제 3` read alike."""
    words = re.findall(r"\d+|[^\W\d_]+", title.casefold().replace("문제", "problem"))
    return f" {' '.join(word.lstrip('0') or '0' for word in words)} "


def _points(column: Column, stated: str) -> float:
    if plain(column.unit) not in ("", "score", "점수", "perrow"):
        raise Refusal(
            f"The column {column.heading!r} does not show scores. Give its full marks with --points N."
        )
    number = re.fullmatch(r"(\d+)(?:[.,](\d\d?|00\d\d+))?", stated)
    if not number or not (points := float(f"{number[1]}.{number[2] or 0}")):
        raise Refusal(f"The sheet does not say clearly what {column.heading!r} is out of. Add --points N.")
    return points
