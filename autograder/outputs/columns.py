"""Which column of a TA's sheet takes which assignment's scores."""

import re
from collections.abc import Mapping, Sequence

from .. import lms
from ..errors import Refusal
from ..intake.columns import ClassSheet
from ..lms.common import Column, plain
from ..record.standing import Standing


def choose_columns(
    table: ClassSheet, standings: Mapping[str, Sequence[Standing]], asked: str | None
) -> dict[str, Column]:
    sheet = table.sheet
    above = sheet.rows[sheet.header_at + 1 : table.entries[0].row if table.entries else None]
    columns = [
        column for each in lms.EVERY.values() for column in each.columns(sheet.header, table.columns, above)
    ]
    names = list(standings)
    listing = "".join(f"\n  {column.heading}" for column in columns)
    how = f"Choose with `spingrade scores ASSIGNMENT --fill {sheet.name} --column HEADING -o FILE`."
    worksheet = [column for column in columns if not column.title]
    if worksheet and not asked and not (names := _with_these_participants(table, standings)):
        raise Refusal(
            f"This worksheet seems to be another assignment's: its participant numbers differ. {how}"
        )
    if asked or worksheet:
        if len(names) > 1:
            raise Refusal(
                f"Which assignment goes in this column? Name one: `spingrade scores {names[0]} --fill ...`."
            )
        every = {i: Column(i, h, h) for i, h in enumerate(sheet.header)} | {c.index: c for c in columns}
        fitting = [c for c in every.values() if c.heading == asked] if asked else worksheet
        fitting = fitting or [
            c for c in every.values() if plain(asked or "") in (plain(c.title), plain(c.heading))
        ]
        if len(fitting) != 1:
            raise Refusal(f"{len(fitting)} columns fit {asked!r}. Give the whole heading, one of:{listing}")
        if any(row and "read only" in row[fitting[0].index] for row in above):
            raise Refusal(f"The LMS computes {fitting[0].heading!r} itself. Choose one of:{listing}")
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


def _with_these_participants(table: ClassSheet, standings: Mapping[str, Sequence[Standing]]) -> list[str]:
    """Participant numbers belong to one assignment. Failing that one, any that has none might be meant."""
    here = {value for entry in table.entries for kind, value in entry.keys if kind == "moodle"}
    numbers = {
        name: {lms.moodle.participant_of(s.submission.receipt) for s in own if s.submission} - {""}
        for name, own in standings.items()
    }
    return [name for name in numbers if numbers[name] & here] or [
        name for name in numbers if not numbers[name]
    ]


def _words(title: str) -> str:
    """`problem03`, `Problem 3` and `문제 3` read alike."""
    words = re.findall(r"\d+|[^\W\d_]+", title.casefold().replace("문제", "problem"))
    return f" {' '.join(word.lstrip('0') or '0' for word in words)} "
