"""Finds the notebook that answers the assignment among a submission's files."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from ..checks.program import Planner
from ..course.assignment import Assignment
from ..messages import Message, printable
from ..notebook.cells import Cell, Unreadable, check_amount_of_code, is_manual, read_cells
from ..notebook.statements import names_in
from ..storage import Files


@dataclass(frozen=True)
class Chosen:
    path: str
    cells: list[Cell]
    code: list[Cell]  # the cells to run
    notes: tuple[Message, ...]

    def neighbours(self, files: Files) -> Files:
        """The student's other files, as the notebook sees them from its own folder."""
        prefix = self.path[: self.path.rfind("/") + 1]
        inside = {name.removeprefix(prefix): data for name, data in files.items() if name.startswith(prefix)}
        return {name: data for name, data in inside.items() if prefix + name != self.path}


def choose_notebook(assignment: Assignment, planner: Planner, asked: frozenset[str], files: Files) -> Chosen:
    """`asked` holds the names that the checks look at."""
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
    code = {path: planner.code_cells(cells) for path, cells in readable.items()}
    written = {cell.grade_id for cell in assignment.master if is_manual(cell)}
    given = {cell.source for cells in assignment.versions.values() for cell in cells}

    def merit(path: str) -> tuple[int, bool, int]:
        """How many answers it has; whether it belongs to this assignment; how much it says by hand."""
        answered = asked & {name for cell in code[path] for name in names_in(cell.source)}
        belongs = (
            answered or not asked or any(asked & {*re.findall(r"\w+", c.source)} for c in readable[path])
        )
        prose = sum(len(c.source) for c in readable[path] if c.grade_id in written and c.source not in given)
        return len(answered), bool(belongs), prose

    merits = {path: merit(path) for path in readable}
    expected = assignment.notebook.lower()
    best = max(readable, key=lambda path: (merits[path], PurePosixPath(path).stem.lower() == expected, path))
    if damaged and asked and not merits[best][0]:  # the work is probably in the damaged file
        raise damaged[0]
    if not merits[best][1]:
        raise Unreadable("other_assignment", file=printable(best))

    notes = [Message("revived", {"cell": cell.number}) for cell in code[best] if cell.kind != "code"]
    if rest := [path for path in readable if path != best]:
        sources = {path: [cell.source for cell in cells] for path, cells in code.items()}
        tied = any(merits[path] == merits[best] and sources[path] != sources[best] for path in rest)
        details = {"file": printable(best), "others": printable(", ".join(rest), 300)}
        notes.append(Message("tied" if tied else "chose", details))
    return Chosen(best, readable[best], code[best], (*notes, *(error.message for error in damaged[:5])))
