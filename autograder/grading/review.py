"""The copy of a submission that people read: in the formgrader, and in feedback.

It is built afresh from the text of the student's cells. Their metadata, attachments and HTML outputs
are left out, and their Markdown is shown as typed, so nothing they wrote can run in a TA's browser.
"""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from ..course.assignment import Assignment
from ..course.results import Mark, OwnCell
from ..course.rubric import Item, checks_by_cell, is_caption
from ..messages import Message
from ..notebook.cells import (
    Cell,
    cell_json,
    is_answer,
    is_manual,
    is_test,
    is_untouched,
    notebook_json,
    points_of,
    visible,
)
from ..notebook.statements import names_in

_MAX_SHOWN = 100_000  # characters of one cell
_STRING = re.compile(r"""(["']).{0,200}?\1""")
_PLACEHOLDERS = {"YOUR ANSWER HERE", "# YOUR CODE HERE", "raise NotImplementedError()", ""}


class Reviewer:
    def __init__(self, assignment: Assignment, rubric: Sequence[Item]) -> None:
        self._assignment = assignment
        self._checks = checks_by_cell(assignment, rubric)
        self._slots = [cell for cell in assignment.master if is_answer(cell) or is_manual(cell)]
        self._names = {cell.grade_id: names_in(cell.source) for cell in assignment.answer_cells}
        every = [cell for cells in assignment.versions.values() for cell in cells]
        self.given = {visible(cell.source) for cell in every if not is_answer(cell)}
        self._tests = {cell.grade_id: cell for cell in assignment.test_cells}
        self._items = {item.grade_id: item for item in rubric}
        self._body = self.given - {cell.source for cell in assignment.frame} - {""}
        self._frame = [cell.source for cell in assignment.frame if cell.kind == "code"]
        self._text = {cell.source for cell in every if cell.kind == "markdown"} & self.given
        self._prompts = _PLACEHOLDERS.union(*(_prompt(cell.source) for cell in every if is_answer(cell)))

    def _is_own(self, cell: Cell) -> bool:
        """Whether the student wrote or changed it, or was meant to."""
        given = cell.source in self.given or is_caption(cell.source) or self.is_test(cell)
        return bool(cell.source.strip()) and not given

    def is_test(self, cell: Cell) -> bool:
        """Whether it is a graded test cell. Its text is never the student's, and may have a hidden part."""
        return cell.grade_id in self._tests

    def _is_blank(self, cell: Cell) -> bool:
        return {line.strip() for line in cell.source.splitlines()} <= self._prompts or is_untouched(cell)

    def _only_signs(self, cell: Cell) -> bool:
        """Whether it is the header's cell, with a name filled in."""
        return any(_STRING.sub("", cell.source) == _STRING.sub("", source) for source in self._frame)

    def has_answers(self, cells: Sequence[Cell]) -> bool:
        return any(
            self._is_own(cell) and not (self._is_blank(cell) or self._only_signs(cell)) for cell in cells
        )

    def work(self, cells: Sequence[Cell]) -> list[OwnCell]:
        return [
            OwnCell(c.number, c.source[:_MAX_SHOWN], self._assignment.only) for c in cells if self._is_own(c)
        ]

    def mark_manual(self, item: Item, cells: Sequence[Cell]) -> Mark:
        """Zero only if no answer can be hiding anywhere below its question; otherwise a person decides."""
        [slot] = [cell for cell in self._slots if cell.grade_id == item.grade_id]
        others = {cell.grade_id: cell for cell in self._slots if cell is not slot}
        start = min((n for n, cell in enumerate(cells) if cell.grade_id == item.grade_id), default=0)
        above = [n for n, cell in enumerate(cells[:start]) if cell.grade_id in others]
        first = next((n for n, cell in enumerate(cells[:start]) if cell.source in self._body), 0)
        blank, in_task = True, False
        for position, cell in enumerate(cells):
            if cell.grade_id in others:  # what follows a later task answers that task
                in_task = position > start and not is_answer(others[cell.grade_id])
            elif position >= max(above, default=first) and not in_task and self._is_own(cell):
                blank &= self._is_blank(cell)
        if blank and is_answer(slot) and any(cell.grade_id == item.grade_id for cell in cells):
            return Mark(item.id, 0.0, Message("no_response"))
        return Mark(item.id, None, Message("awaiting"))

    def notebook(self, cells: Sequence[Cell], marks: Sequence[Mark], banner: str) -> bytes:
        """Every id in the gradebook gets a cell, whatever the student did to the notebook."""
        language = self._assignment.language
        said = {mark.id: textwrap.fill(mark.explain(language), 110) for mark in marks}

        def graded(item: Item, source: str) -> dict[str, Any]:
            cell = cell_json("code", source, item.grade_id, grade=True, points=item.points)
            return cell | {
                "outputs": [{"output_type": "stream", "name": "stdout", "text": said.get(item.id, banner)}]
            }

        def checks(grade_id: str) -> list[dict[str, Any]]:
            return [graded(item, item.caption(language)) for item in self._checks.get(grade_id, [])]

        def tests(grade_ids: Iterable[str]) -> list[dict[str, Any]]:
            return [graded(self._items[name], visible(unplaced.pop(name).source)) for name in grade_ids]

        unplaced = dict(self._tests)

        homes: dict[int, list[Cell]] = {}
        for slot in self._slots:
            homes.setdefault(self._home(slot, cells), []).append(slot)
        shown = [_as_text("markdown", banner)] if banner else []
        for cell in [*cells, Cell(0, "markdown", "")]:  # the last takes the slots that have no cell
            if cell.grade_id in unplaced:
                shown += tests([cell.grade_id])
            elif cell.number not in homes and cell.source.strip():
                if self._is_own(cell):
                    shown.append(_with_pictures(_as_text(cell.kind, cell.source), cell))
                elif cell.source in self._text:
                    shown.append(cell_json("markdown", cell.source))
                elif cell.pictures:
                    shown.append(_with_pictures(cell_json("code", ""), cell))
            for slot in homes.get(cell.number, []):
                roles = {role: bool(slot.nbgrader.get(role)) for role in ("grade", "solution", "task")}
                points = {"points": points_of(slot)} if is_manual(slot) else {}
                answer = _as_text(slot.kind, cell.source, slot.grade_id, **roles, **points)
                shown += [_with_pictures(answer, cell), *checks(slot.grade_id)]
        return json.dumps(notebook_json(shown + tests([*unplaced]) + checks(""))).encode()

    def _home(self, slot: Cell, cells: Sequence[Cell]) -> int:
        """The number of the student's cell that fills an answer slot, or 0."""
        names = self._names.get(slot.grade_id, frozenset())
        labelled = [c for c in cells if c.grade_id == slot.grade_id and not is_test(c)]
        # Any cell may bind `x` or `fig`, so one that is another question's, or the lesson's, is passed over.
        free = [c for c in cells if c in labelled or not (c.grade_id in self._names or not self._is_own(c))]
        if labelled and (is_manual(slot) or self._tests) and not self._is_blank(labelled[-1]):
            return labelled[-1].number
        defining = [c for c in free if c.kind == "code" and names and names & names_in(c.source)]
        return (defining or labelled or [Cell(0, "", "")])[-1].number


def _prompt(source: str) -> set[str]:
    """The lines of a master's answer cell that students are given."""
    lines, inside = set(), False
    for line in source.splitlines():
        inside = (inside or "BEGIN SOLUTION" in line) and "END SOLUTION" not in line
        if not inside and "BEGIN SOLUTION" in source:
            lines.add(line.strip())
    return lines


def _as_text(kind: str, source: str, grade_id: str = "", **nbgrader: object) -> dict[str, Any]:
    source = source[:_MAX_SHOWN]
    if kind == "code":
        return cell_json("code", source, grade_id, **nbgrader)
    # On one line, and with every mark as an entity, Markdown finds nothing to interpret.
    escaped = "".join(c if c.isalnum() or c == " " else f"&#{ord(c)};" for c in source)
    return cell_json("markdown", f'<pre style="white-space: pre-wrap">{escaped}</pre>', grade_id, **nbgrader)


def _with_pictures(shown: dict[str, Any], cell: Cell) -> dict[str, Any]:
    if shown["cell_type"] == "code":
        data = ({"image/png": picture} for picture in cell.pictures)
        shown["outputs"] = [{"output_type": "display_data", "metadata": {}, "data": item} for item in data]
    return shown
