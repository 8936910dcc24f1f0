"""Puts the instructor's test cells and locked cells into a student's notebook, each in its place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from ...notebook.cells import Cell, is_answer, is_locked, is_test, visible
from ...notebook.statements import names_in

_NEVER_RUN = "skip-execution"  # nbclient's tag. It counts on the master's cells, and not on a student's.


@dataclass(frozen=True)
class Placed:
    cell: Cell  # with the student's number, or 0 if they had deleted it
    master: Cell | None  # the cell that it answers or stands for


def arrange(master: Sequence[Cell], cells: Sequence[Cell]) -> list[Placed]:
    """The code cells to run, in the student's order."""
    partners = _partners(master, cells)
    placed: list[Placed] = []
    for index, cell in enumerate(cells):
        own = master[partners[index]] if index in partners else None
        if own and (is_locked(own) or is_answer(own)):
            cell = replace(cell, kind=own.kind, source=own.source if is_locked(own) else cell.source)
        placed.append(Placed(cell, own))
    present = set(partners.values())
    for index, own in enumerate(master):
        if index not in present and is_locked(own) and own.kind == "code":
            placed.insert(_gap(placed, own), Placed(replace(own, number=0), own))
    runs = (each for each in placed if each.cell.kind == "code")
    return [each for each in runs if not (each.master and _NEVER_RUN in each.master.tags)]


def _gap(placed: Sequence[Placed], missing: Cell) -> int:
    """Where to put a deleted cell: a test after all that may be its answer, any other cell early."""
    numbers = [each.master.number if each.master else None for each in placed]
    start = max((n + 1 for n, number in enumerate(numbers) if number and number < missing.number), default=0)
    if not is_test(missing):
        return start
    return next((n for n, number in enumerate(numbers) if n >= start and number), len(placed))


def _partners(master: Sequence[Cell], cells: Sequence[Cell]) -> dict[int, int]:
    """Match the student's cells to the master's, by id, by text, or by what they define."""
    by_id = {cell.grade_id: index for index, cell in enumerate(master) if cell.grade_id}
    released = [visible(cell.source).strip() for cell in master]
    claims: dict[int, int] = {}
    for index, cell in enumerate(cells):
        if (own := by_id.get(cell.grade_id)) is not None:
            # Jupyter copies a cell with its id. The last copy counts, unless only an earlier one is intact.
            rival = cells[claims[own]] if own in claims else None
            if not (rival and rival.source.strip() == released[own] != cell.source.strip()):
                claims[own] = index
    partners = {index: own for own, index in claims.items()}
    if all(index in claims or not is_locked(cell) for index, cell in enumerate(master)):
        texts = {text: own for own, text in enumerate(released) if text and own not in claims}
        found = ((index, texts.pop(cell.source.strip(), None)) for index, cell in enumerate(cells))
        return {index: own for index, own in found if own is not None} | partners

    ours = [own if own in claims else text for own, text in enumerate(released)]
    theirs = [partners.get(index, cell.source.strip()) for index, cell in enumerate(cells)]
    for own, index, length in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
        # An empty cell may be a wholly hidden test, but where that belongs is better told by its neighbours.
        partners |= {index + n: own + n for n in range(length) if ours[own + n] != ""}
    return partners | _by_names(master, cells, partners)


def _by_names(master: Sequence[Cell], cells: Sequence[Cell], partners: dict[int, int]) -> dict[int, int]:
    """Answer cells that have lost their ids."""
    found: dict[int, int] = {}
    indices, start = {own: index for index, own in partners.items()}, 0
    for own, cell in enumerate(master):
        if own in indices:
            start = indices[own] + 1
        elif is_answer(cell) and cell.kind == "code":
            for index in range(start, len(cells)):
                if index in partners:
                    break
                if cells[index].kind == "code" and names_in(cells[index].source) & names_in(cell.source):
                    found[index], start = own, index + 1
                    break
    return found
