"""Reads the cells of a notebook, however it was saved, and writes plain ones.

nbformat is not used here: it takes a second to import, and rejects damage that loses no code.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..messages import Message

SKIP_TAG = "skip-grading"  # on a cell that only shows something to the student
MAX_CELLS = 5000
MAX_CODE, MAX_LINES = 1_000_000, 30_000  # in all code cells together


class Unreadable(Exception):
    """A file or a submission holds nothing that can be graded."""

    def __init__(self, kind: str, **details: str | int) -> None:
        self.message = Message(kind, details)
        super().__init__(self.message.text("en"))

    def __reduce__(self) -> tuple[object, ...]:
        return partial(Unreadable, self.message.kind, **self.message.details), ()


@dataclass(frozen=True)
class Cell:
    number: int  # counted from 1, over cells of every kind
    kind: str
    source: str
    nbgrader: dict[str, Any] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    outputs: Sequence[Any] = ()  # as saved, and so anything at all
    attachments: dict[str, Any] = field(default_factory=dict)

    @property
    def grade_id(self) -> str:
        return str(self.nbgrader.get("grade_id", ""))


def is_answer(cell: Cell) -> bool:
    return bool(cell.nbgrader.get("solution"))


def is_manual(cell: Cell) -> bool:
    """Whether a person grades the cell."""
    return bool(cell.nbgrader.get("task") or (is_answer(cell) and cell.nbgrader.get("grade")))


def is_test(cell: Cell) -> bool:
    return bool(cell.nbgrader.get("grade")) and not is_manual(cell)


def is_locked(cell: Cell) -> bool:
    """Whether the instructor's text is what counts."""
    return not is_answer(cell) and bool(cell.nbgrader.get("grade") or cell.nbgrader.get("locked"))


def is_untouched(cell: Cell) -> bool:
    """Whether an answer cell still matches nbgrader's checksum, whatever its placeholder was."""
    graded = bool(cell.nbgrader.get("grade"))
    parts = [cell.source, cell.kind, graded, True, False, cell.grade_id, points_of(cell) if graded else ""]
    text = "".join(map(str, parts)).encode(errors="replace")
    return cell.nbgrader.get("checksum") == hashlib.md5(text, usedforsecurity=False).hexdigest()


def points_of(cell: Cell) -> float:
    """Early versions of nbgrader kept them as text. NaN if they make no sense."""
    try:
        return float(cell.nbgrader.get("points") or 0)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def hidden_lines(source: str) -> frozenset[int]:
    """The numbers of the lines that students are not given, markers included.

    nbgrader releases what follows a marker that lacks its last S, which nobody means it to.
    """
    found, inside = set(), False
    for number, line in enumerate(source.split("\n"), 1):
        if inside := inside or "BEGIN HIDDEN TEST" in line:
            found.add(number)
        inside = inside and "END HIDDEN TEST" not in line
    return frozenset(found)


def visible(source: str) -> str:
    hidden = hidden_lines(source)
    return "\n".join(line for number, line in enumerate(source.split("\n"), 1) if number not in hidden)


def is_lesson(cell: Cell) -> bool:
    """Whether the author declares that the cell only shows something: a self-check, or a tagged cell."""
    return not is_answer(cell) and (is_test(cell) or SKIP_TAG in cell.tags)


def read_cells(name: str, data: bytes) -> list[Cell]:
    """The cells of an nbformat 3 or 4 file. Raises Unreadable, with the cause, for anything else."""
    if not data.strip():
        raise Unreadable("empty_file", file=name)
    try:
        document = json.loads(data, strict=False)
    except UnicodeDecodeError:
        raise Unreadable("not_utf8" if data.lstrip()[:1] == b"{" else "not_notebook", file=name) from None
    except (ValueError, RecursionError):
        raise Unreadable("truncated" if b"{" in data.lstrip()[:4] else "not_notebook", file=name) from None
    document = as_dict(document)
    raw = _list(document.get("cells")) or [
        cell for sheet in _list(document.get("worksheets")) for cell in _list(as_dict(sheet).get("cells"))
    ]
    if not raw:
        raise Unreadable("no_cells" if document.get("cells") == [] else "not_notebook", file=name)
    if len(raw) > MAX_CELLS:
        raise Unreadable("too_many_cells", file=name, limit=MAX_CELLS)
    cells = [_cell(name, number, cell) for number, cell in enumerate(raw, 1)]
    check_amount_of_code(name, cells)
    return cells


def check_amount_of_code(name: str, cells: Iterable[Cell]) -> None:
    code = "\n".join(cell.source for cell in cells if cell.kind == "code")
    if len(code) > MAX_CODE or code.count("\n") > MAX_LINES:
        raise Unreadable("too_much_code", file=name, limit=MAX_CODE, lines=MAX_LINES)


def _cell(name: str, number: int, raw: object) -> Cell:
    source = as_text(raw.get("source", raw.get("input", ""))) if isinstance(raw, dict) else None
    if source is None or not isinstance(raw, dict):
        raise Unreadable("damaged_cell", file=name, cell=number)
    metadata = as_dict(raw.get("metadata"))
    return Cell(
        number,
        str(raw.get("cell_type", "code")),
        source.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n"),
        as_dict(metadata.get("nbgrader")),
        tuple(tag for tag in _list(metadata.get("tags")) if isinstance(tag, str)),
        _list(raw.get("outputs")),
        as_dict(raw.get("attachments")),
    )


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str | None:
    if isinstance(value, list) and {*map(type, value)} <= {str}:
        return "".join(value)
    return value if isinstance(value, str) else None


def cell_json(kind: str, source: str, grade_id: str = "", **nbgrader: object) -> dict[str, Any]:
    """A cell as nbformat 4 stores it; with a `grade_id`, one of nbgrader's."""
    cell: dict[str, Any] = {"cell_type": kind, "metadata": {}, "source": source}
    if grade_id:
        roles = dict.fromkeys(("grade", "solution", "locked", "task"), False)
        cell["metadata"]["nbgrader"] = {**roles, "schema_version": 3, "grade_id": grade_id, **nbgrader}
    return cell | ({"execution_count": None, "outputs": []} if kind == "code" else {})


def notebook_json(cells: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {
        "cells": [{**cell, "id": f"cell-{number}"} for number, cell in enumerate(cells, 1)],
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
