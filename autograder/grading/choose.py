"""Finds the notebook that answers the assignment among a submission's files."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..course.assignment import Assignment
from ..messages import Message, printable
from ..notebook.cells import Cell, Unreadable, check_amount_of_code, is_answer, is_manual, read_cells
from ..notebook.effects import ANY
from ..notebook.plan import looks_like_code
from ..notebook.statements import names_in, split
from ..storage import Files


@dataclass(frozen=True)
class Chosen:
    path: str
    cells: list[Cell]
    notes: tuple[Message, ...]
    foreign: bool  # it looks more like another assignment's notebook


def choose_notebook(assignment: Assignment, answers: frozenset[str], files: Files) -> Chosen:
    """`answers` are those that students write."""
    readable, damaged = _read_all(
        {p: data for p, data in files.items() if assignment.data_files.get(p) != data}
    )
    written = {cell.grade_id for cell in assignment.master if is_manual(cell)}
    given = {cell.source for cells in assignment.versions.values() for cell in cells}

    def merit(path: str) -> tuple[int, bool, int]:
        """How many answers it has; whether it may belong to this assignment; how much it says by hand."""
        cells = readable[path]
        answered = answers & {n for c in cells if c.kind == "code" for n in names_in(c.source)}
        missing = answers - answered
        answered |= answers & {n for c in cells if looks_like_code(c, missing) for n in names_in(c.source)}
        belongs = answered or not answers or _may_belong(cells, answers)
        prose = sum(len(c.source) for c in cells if c.grade_id in written and c.source not in given)
        return len(answered), bool(belongs), prose

    merits = {path: merit(path) for path in readable}
    expected = assignment.notebook.lower()
    best = max(readable, key=lambda path: (merits[path], PurePosixPath(path).stem.lower() == expected, path))
    if damaged and answers and not merits[best][0]:  # the work is probably in the damaged file
        raise damaged[0]
    if not merits[best][1]:
        raise Unreadable("other_assignment", file=printable(best))

    notes = [error.message for error in damaged[:5]]
    if rest := [path for path in readable if path != best]:
        sources = {path: [c.source for c in cells if c.kind == "code"] for path, cells in readable.items()}
        tied = any(merits[path] == merits[best] and sources[path] != sources[best] for path in rest)
        details = {"file": printable(best), "others": printable(", ".join(rest), 300)}
        notes.insert(0, Message("tied" if tied else "chose", details))
    return Chosen(best, readable[best], tuple(notes), _seems_foreign(assignment, answers, readable[best]))


def _read_all(files: Files) -> tuple[dict[str, list[Cell]], list[Unreadable]]:
    """The notebooks, and why the damaged ones cannot be read."""
    if not files:
        raise Unreadable("no_files")
    readable = {}
    damaged: list[Unreadable] = []
    others: list[Unreadable] = []
    for path, data in sorted(files.items()):
        try:
            readable[path] = read_cells(printable(path), data)
        except Unreadable as error:
            (damaged if ".ipynb" in path.lower() else others).append(error)
    if not readable:
        raise (damaged + others)[0]
    check_amount_of_code(
        printable(", ".join(readable), 100), (c for cells in readable.values() for c in cells)
    )
    return readable, damaged


def _may_belong(cells: list[Cell], answers: frozenset[str]) -> bool:
    """Of a notebook that defines no answer: it has a stub of one, quotes one, or may import them all."""
    names = "|".join(map(re.escape, answers))
    quoted = re.compile(rf"\bdef +({names})\b|(\b|\\n)({names})`? *=")
    imports_all = any(ANY in s.binds for cell in cells if cell.kind == "code" for s in split(cell.source))
    return imports_all or any(quoted.search(cell.source) for cell in cells)


def _seems_foreign(assignment: Assignment, answers: frozenset[str], cells: list[Cell]) -> bool:
    """It lacks most of our answers, even as stubs, and has more answers of some other kind.

    A student who began a notebook of their own, and got only so far, has few or none.
    """
    statements = [s for cell in cells if cell.kind == "code" for s in split(cell.source)]
    ours = answers & {name for statement in statements for name in statement.binds}
    if 2 * len(ours) > len(answers):
        return False
    ids = {cell.grade_id for cell in assignment.master}
    strange_cells = [cell for cell in cells if is_answer(cell) and cell.grade_id not in ids]
    known = {
        name
        for cell in assignment.master
        if cell.kind == "code"
        for s in split(cell.source)
        for name in s.binds
    }
    helpers = {name for statement in statements if statement.binds & ours for name in statement.uses}
    strange_functions = {name for s in statements if s.is_function for name in s.binds} - known - helpers
    return bool(strange_cells) or len(strange_functions) > max(2, len(ours)) or not ours
