"""Which cells of a notebook are the student's own, and which of those answer which question."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from ...course.assignment import Assignment
from ...course.results import Mark
from ...course.rubric import Item, is_caption
from ...messages import Message
from ...notebook.cells import Cell, is_answer, is_manual, is_test, is_untouched, visible
from ...notebook.statements import names_in

_STRING = re.compile(r"""(["']).{0,200}?\1""")
_DOCUMENT = re.compile(
    r"\.(pdf|png|jpe?g|gif|webp|hei[cf]|svg|bmp|tiff?|docx?|odt|rtf|hwpx?|pages|tex|md|txt)$", re.I
)
_PLACEHOLDERS = {"YOUR ANSWER HERE", "# YOUR CODE HERE", "raise NotImplementedError()", ""}


class Answers:
    """Finds a student's answers in one notebook. A slot is a cell of the master that students answer."""

    def __init__(self, assignment: Assignment) -> None:
        self.slots = {cell.grade_id: cell for cell in assignment.master if is_answer(cell) or is_manual(cell)}
        self._names = {cell.grade_id: names_in(cell.source) for cell in assignment.answer_cells}
        self._only_its = {
            slot: self._names.get(slot, frozenset()).difference(
                *(n for other, n in self._names.items() if other != slot)
            )
            for slot in self.slots
        }
        every = [cell for cells in assignment.versions.values() for cell in cells]
        self.given = {visible(cell.source) for cell in every if not is_answer(cell)}
        self.given |= {
            without_scheme(cell.source) for cell in every if is_manual(cell) and not is_answer(cell)
        }
        self._unspaced = {"".join(source.split()) for source in self.given}
        self.tests = {cell.grade_id: cell for cell in assignment.test_cells}
        self._body = self.given - {cell.source for cell in assignment.frame} - {""}
        self._above: dict[str, set[str]] = {}  # by slot, the lesson's cell before it, in each language
        for cells in assignment.versions.values():
            for before, cell in pairwise(cells):
                self._above.setdefault(cell.grade_id, set()).add(visible(before.source))
        self._frame = [cell.source for cell in assignment.frame if cell.kind == "code"]
        self._prompts = _PLACEHOLDERS.union(*(_prompt(cell.source) for cell in every if is_answer(cell)))

    def is_own(self, cell: Cell) -> bool:
        """Whether the student wrote or changed it, or was meant to."""
        given = cell.source in self.given or is_caption(cell.source) or self.is_test(cell)
        return bool(cell.source.strip()) and not given

    def is_test(self, cell: Cell) -> bool:
        """Whether it is a graded test cell. Its text is never the student's, and may have a hidden part."""
        return cell.grade_id in self.tests

    def is_blank(self, cell: Cell) -> bool:
        return {line.strip() for line in cell.source.splitlines()} <= self._prompts or is_untouched(cell)

    def has_any(self, cells: Sequence[Cell]) -> bool:
        return any(
            self.is_own(cell) and not (self.is_blank(cell) or self._only_signs(cell)) for cell in cells
        )

    def _only_signs(self, cell: Cell) -> bool:
        """Whether it is the header's cell, with a name filled in."""
        return any(_STRING.sub("", cell.source) == _STRING.sub("", source) for source in self._frame)

    def mark(self, item: Item, cells: Sequence[Cell], beside: Iterable[str]) -> Mark:
        """Mark a manual item: zero only if no answer can be hiding in the notebook or the files `beside`."""
        slot = self.slots[item.grade_id]
        start = min((n for n, cell in enumerate(cells) if cell.grade_id == item.grade_id), default=0)
        above = [n for n, cell in enumerate(cells[:start]) if cell.grade_id in self.slots]
        first = next((n for n, cell in enumerate(cells[:start]) if cell.source in self._body), 0)
        blank, in_task = True, False
        for position, cell in enumerate(cells):
            if self.slots.get(cell.grade_id, slot) is not slot:  # what follows a later task answers that task
                in_task = position > start and not is_answer(self.slots[cell.grade_id])
            elif position >= max(above, default=first) and not in_task and self.is_own(cell):
                blank &= self.is_blank(cell)
        blank = blank and not self.strays(cells) and not any(map(_DOCUMENT.search, beside))
        if blank and is_answer(slot) and any(cell.grade_id == item.grade_id for cell in cells):
            return Mark(item.id, 0.0, Message("no_response"))
        return Mark(item.id, None, Message("awaiting"))

    def strays(self, cells: Sequence[Cell]) -> list[Cell]:
        """Prose of the student's own that is in no slot, and is not the reply to a task."""
        tasks = {name for name, slot in self.slots.items() if not is_answer(slot)}
        written = [cell for cell in cells if cell.source.strip()]
        replies = {cell.number for before, cell in pairwise(written) if before.grade_id in tasks}
        prose = (cell for cell in written if cell.kind != "code" and cell.number not in replies)
        added = (cell for cell in prose if self._is_added(cell) and not self.is_blank(cell))
        return [cell for cell in added if "".join(cell.source.split()) not in self._unspaced]

    def home(self, slot: Cell, cells: Sequence[Cell]) -> Cell | None:
        """The student's cell that fills a slot."""
        labelled = [c for c in cells if c.grade_id == slot.grade_id and not is_test(c)]
        if is_manual(slot) and len(labelled) > 1:  # a copy of it may answer another question
            labelled = [
                c for c in labelled if c in self._below_its_question(slot, cells) and not self.is_blank(c)
            ] or labelled
        if labelled and (is_manual(slot) or self.tests) and not self.is_blank(labelled[-1]):
            return labelled[-1]
        if is_manual(slot):  # any cell may bind `x` or `fig`, so names say little
            return next(iter(labelled[-1:] or self._below_its_question(slot, cells)), None)
        names, numbers = self._names.get(slot.grade_id, frozenset()), {c.number for c in labelled}
        free = [c for c in cells if c.number in numbers or (c.grade_id not in self.slots and self.is_own(c))]
        defining = [c for c in free if c.kind == "code" and names and names & names_in(c.source)]
        return next(iter((defining or labelled)[-1:]), None)

    def to(self, slot: Cell, cells: Sequence[Cell]) -> list[Cell]:
        """All that may answer a manual question: its cell, and those that the student put next to it."""
        if not (home := self.home(slot, cells)):
            return []
        found = [c for c in cells if (c is home or c.grade_id == slot.grade_id) and self.is_own(c)]
        for side in (cells[home.number :], cells[: home.number - 1][::-1]):
            near = [*takewhile(lambda c: c.grade_id == slot.grade_id or self._is_added(c), side)]
            beyond = side[len(near) : len(near) + 1]
            follows_another = (
                side and side[0].number < home.number and beyond and beyond[0].grade_id in self.slots
            )
            found += [] if follows_another else [cell for cell in near if self.is_own(cell)]
        return sorted({cell.number: cell for cell in found}.values(), key=lambda cell: cell.number)

    def _is_added(self, cell: Cell) -> bool:
        return cell.grade_id not in self.slots and (self.is_own(cell) or not cell.source.strip())

    def _below_its_question(self, slot: Cell, cells: Sequence[Cell]) -> list[Cell]:
        """Find an answer whose id is lost: after its question, or defining what only its slot does."""
        if not is_answer(slot) and (
            task := [c for c in cells if c.source.strip() == without_scheme(slot.source).strip()]
        ):
            return task[:1]
        above = self._above.get(slot.grade_id, set()) - {""}
        starts = [cell.number for cell in cells if cell.source in above]
        if len(starts) == 1:
            return [cell for cell in cells[starts[0] :] if cell.source.strip()][:1]
        defining = [
            c
            for c in cells
            if c.kind == "code" and self._is_added(c) and self._only_its[slot.grade_id] & names_in(c.source)
        ]
        return defining[-1:]


def without_scheme(source: str) -> str:
    """A task as students get it."""
    if "END MARK SCHEME" not in source:
        return source
    return re.sub(r"(?m)\n?^.*BEGIN MARK SCHEME[\s\S]*?END MARK SCHEME.*", "", source)


def _prompt(source: str) -> set[str]:
    """The lines of a master's answer cell that students are given."""
    lines, inside = set(), False
    for line in source.splitlines():
        inside = (inside or "BEGIN SOLUTION" in line) and "END SOLUTION" not in line
        if not inside and "BEGIN SOLUTION" in source:
            lines.add(line.strip())
    return lines
