"""What an assignment's points are given for: hidden checks, and cells that a person grades."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import Refusal
from ..language import LANGUAGES, pick
from ..notebook.cells import Cell, is_answer, is_manual, is_test
from ..notebook.statements import names_in
from .assignment import Assignment

_CAPTION = "# Hidden check, {:g} pt [ko] # 비공개 검사, {:g}점"


@dataclass(frozen=True)
class Item:
    id: str  # its grade_id in nbgrader
    title: str  # bilingual
    points: float
    manual: bool = False
    about: tuple[str, ...] = ()  # the student's names that a check's source mentions, which place its caption
    public_id: str = ""  # stands in for an id that students must not see

    def caption(self, language: str) -> str:
        """The comment that stands for a hidden check in a notebook."""
        return f"{pick(_CAPTION, language).format(self.points)}: {pick(self.title, language)}"


def is_caption(source: str) -> bool:
    """Whether a cell is only a check's caption, from this release or an earlier one."""
    openings = tuple(pick(_CAPTION, language).partition("{")[0] for language in LANGUAGES)
    return source.startswith(openings) and "\n" not in source.strip()


def build_rubric(assignment: Assignment, checks: Sequence[Item]) -> tuple[Item, ...]:
    """The checks and the manual cells. Refuses a master that could not be scored rightly."""
    ids = [check.id for check in checks]
    manual = []
    for cell in assignment.master:
        if not any(cell.nbgrader.get(role) for role in ("grade", "solution", "task", "locked")):
            continue
        where = f"{assignment.master_path}, cell {cell.number}"
        if not re.fullmatch(r"[A-Za-z0-9_-]+", cell.grade_id) or cell.grade_id in ids:
            raise Refusal(
                f"{where}: the id {cell.grade_id!r} must be plain, and unlike any cell's or check's."
            )
        ids.append(cell.grade_id)
        points = cell.nbgrader.get("points", 0)
        if not isinstance(points, int | float) or not 0 <= points < 1e9:
            raise Refusal(f"{where}: its points must be a number, 0 or more.")
        if is_test(cell) and points:
            raise Refusal(_how_to_convert(assignment, cell, points))
        if is_manual(cell):
            manual.append(Item(cell.grade_id, cell.grade_id.replace("_", " "), float(points), manual=True))
    if not sum(item.points for item in (*checks, *manual)):
        raise Refusal(
            f"{assignment.name} has nothing to grade: add checks in {assignment.folder}hidden/test_*.py. "
            "`spingrade new NAME` writes an example."
        )
    return (*checks, *manual)


def checks_by_cell(assignment: Assignment, rubric: Sequence[Item]) -> dict[str, list[Item]]:
    """The hidden checks under the id of the last answer cell that they look at, or under ""."""
    placed: dict[str, list[Item]] = {}
    for item in rubric:
        if not item.manual:
            cells = [c.grade_id for c in assignment.answer_cells if names_in(c.source) & {*item.about}]
            placed.setdefault(cells[-1] if cells else "", []).append(item)
    return placed


def _how_to_convert(assignment: Assignment, cell: Cell, points: float) -> str:
    body = "\n".join("        " + line for line in cell.source.splitlines() if "HIDDEN TESTS" not in line)
    for name in assignment.model_names:
        body = re.sub(rf"(?<![\w.]){name}\b", f"student.{name}", body)
    others = [
        c.grade_id for c in assignment.master if is_test(c) and c.nbgrader.get("points") and c is not cell
    ]
    if not any(map(is_answer, assignment.master)):
        body += "\n\nMark the cells that students fill in as autograded answers."
    return (
        f"{assignment.master_path}, cell {cell.number} ({cell.grade_id}) gives {points:g} points for "
        "assertions that would run beside the student's code, which can fake them. "
        "Set the cell's points to 0, "
        f"delete its hidden tests, and add this to {assignment.folder}hidden/test_checks.py, "
        "with any imports it needs:\n\n"
        f"    import pytest\n\n    @pytest.mark.points({points:g})\n"
        f"    def test_{cell.grade_id.replace('-', '_')}_hidden(student):\n{body}\n"
        + (f"\nDo the same for: {', '.join(others)}." if others else "")
    )
