"""Standings as JSON, CSV and xlsx."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from ..language import pick
from ..messages import printable
from ..record.standing import Standing

Value = str | float | bool | None


def summary(standing: Standing) -> dict[str, Value]:
    lateness, submitted = standing.timing.lateness, standing.timing.submitted
    return {
        "student": standing.person.id,
        "name": standing.person.name,
        "assignment": standing.assignment,
        "status": standing.status,
        "score": standing.score,
        "max_score": standing.max_score,
        "raw_score": standing.raw_score,
        "submitted_at": submitted.isoformat() if submitted else None,
        "late": standing.late,
        "late_hours": None if lateness is None else round(lateness.total_seconds() / 3600, 3),
        "penalty": standing.penalty if standing.status == "graded" else None,
        "needs_manual_grade": standing.needs_manual_grade,
        "override_reason": standing.override.reason if standing.override else None,
        "notes": "; ".join(standing.remarks("en")),
    }


def as_json(standings: Sequence[Standing], language: str) -> bytes:
    records = ",\n".join(json.dumps(in_full(s, language), ensure_ascii=False) for s in standings)
    return f"[\n{records}\n]\n".encode(errors="replace")


def in_full(standing: Standing, language: str) -> dict[str, Any]:
    checks = [
        {
            "id": line.item.id,
            "title": pick(line.item.title, language),
            "score": line.score,
            "max_score": line.item.points,
            "message": line.explain(language),
            "mistake": pick(line.mark.mistake, "en") if line.mark and line.mark.mistake else None,
            "by_hand": line.by_hand,
            "extra_credit": line.extra_credit,
            "override_reason": line.reason or None,
        }
        for line in standing.lines
    ]
    return {**summary(standing), "comments": standing.comments, "checks": checks}


def table_of(standings: Sequence[Standing]) -> list[list[Value]]:
    """A header, then a row for each student and assignment, with a column for each check."""
    records = [
        summary(s) | {f"{s.assignment}:{line.item.id}": line.score for line in s.lines} for s in standings
    ]
    header = list(dict.fromkeys(key for record in records for key in record)) or ["student"]
    return [[*header], *([record.get(key) for key in header] for record in records)]


def as_csv(rows: Sequence[Sequence[Value]]) -> str:
    def shown(value: Value) -> str:
        if isinstance(value, str):  # an apostrophe stops a spreadsheet from running text as a formula
            return "'" * printable(value).lstrip().startswith(("=", "+", "-", "@")) + printable(value)
        return "" if value is None else str(value).lower() if isinstance(value, bool) else f"{value:.12g}"

    text = io.StringIO()
    csv.writer(text).writerows(map(shown, row) for row in rows)
    return text.getvalue()


def as_xlsx(standings: Sequence[Standing]) -> bytes:
    """A sheet of totals, then a sheet for each assignment with its checks."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)

    def add_sheet(title: str, rows: list[list[Value]]) -> None:
        sheet = workbook.create_sheet(title[:28])
        sheet.freeze_panes = "C2"
        for column in "ABCD":
            sheet.column_dimensions[column].width = 16

        def cell(value: Value) -> object:
            if not isinstance(value, str):
                return value
            text = WriteOnlyCell(sheet, printable(value, 30_000))
            text.data_type = "s"  # never a formula
            return text

        for row in rows:
            sheet.append([cell(value) for value in row])

    totals = [summary(standing) for standing in standings]
    add_sheet("scores", [[*(totals[0] if totals else ["student"])], *([*row.values()] for row in totals)])
    for name in dict.fromkeys(standing.assignment for standing in standings):
        own = [standing for standing in standings if standing.assignment == name]
        header: list[Value] = ["student", "name", "status", "score", *(line.item.id for line in own[0].lines)]
        rows = ([s.person.id, s.person.name, s.status, s.score, *(x.score for x in s.lines)] for s in own)
        add_sheet(name, [header, *map(list, rows)])
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()
