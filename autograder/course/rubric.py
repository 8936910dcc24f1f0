"""What an assignment's points are given for: test cells, hidden checks, and cells that a person grades."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import Refusal
from ..language import LANGUAGES, MARK, pick
from ..notebook.cells import Cell, is_answer, is_manual, is_test, points_of, visible
from ..notebook.statements import names_in
from .assignment import Assignment

_HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
_CAPTION = "# Hidden check, {:g} pt [ko] # 비공개 검사, {:g}점"
_OPENINGS = tuple(pick(_CAPTION, language).partition("{")[0] for language in LANGUAGES)


@dataclass(frozen=True)
class Item:
    id: str  # its grade_id in nbgrader, after "NOTEBOOK/" if the assignment has several
    title: str  # bilingual
    points: float
    manual: bool = False
    about: tuple[str, ...] = ()  # the student's names that a check's source mentions, which place its caption
    public_id: str = ""  # stands in for an id that students must not see
    in_cell: bool = False  # it is one of nbgrader's test cells

    @property
    def notebook(self) -> str:
        return self.id.rpartition("/")[0]

    @property
    def grade_id(self) -> str:
        return self.id.rpartition("/")[2]

    def caption(self, language: str) -> str:
        """The comment that stands for a hidden check in a notebook."""
        return f"{pick(_CAPTION, language).format(self.points)}: {pick(self.title, language)}"


def is_caption(source: str) -> bool:
    """Whether a cell is only a check's caption, from this release or an earlier one."""
    return source.startswith(_OPENINGS) and "\n" not in source.strip()


def build_rubric(assignment: Assignment, checks: Sequence[Item]) -> tuple[Item, ...]:
    """Of one notebook: its test cells, hidden checks and manual cells. Refuses one that cannot be scored."""
    ids, prefix = [check.id for check in checks], assignment.prefix
    for cell in assignment.master:
        if not any(cell.nbgrader.get(role) for role in ("grade", "solution", "task", "locked")):
            continue
        where = assignment.where(cell)
        if not re.fullmatch(r"[A-Za-z0-9_-]+", cell.grade_id) or cell.grade_id in ids:
            raise Refusal(
                f"{where}: the id {cell.grade_id!r} must be plain, and unlike any cell's or check's."
            )
        ids.append(cell.grade_id)
        if (is_test(cell) or is_manual(cell)) and not 0 <= points_of(cell) < 1e9:
            raise Refusal(f"{where}: its points must be a number, 0 or more.")
        if is_test(cell) and cell.kind != "code":
            raise Refusal(f"{where} is marked as autograder tests, but is not a code cell.")
    tests = [
        Item(prefix + cell.grade_id, _title(assignment, cell), points_of(cell), in_cell=True)
        for cell in assignment.test_cells
    ]
    manual = [
        Item(prefix + cell.grade_id, _question_title(assignment, cell), points_of(cell), manual=True)
        for cell in assignment.master
        if is_manual(cell)
    ]
    return (*tests, *(replace(check, id=prefix + check.id) for check in checks), *manual)


def _title(assignment: Assignment, test: Cell) -> str:
    """Its opening docstring, if no other test has the same, or else the answers that it tests."""

    def opening(cell: Cell) -> str:
        found = re.match(
            r'\s*("""|\'\'\')(.*?)\1', visible(assignment.master[cell.number - 1].source), re.DOTALL
        )
        return " ".join(found[2].split()) if found else ""

    if (own := opening(test)) and [*map(opening, assignment.test_cells)].count(own) == 1:
        return own
    number, answers = assignment.test_cells.index(test) + 1, ", ".join(assignment.answers_behind(test)[:3])
    about = f": {answers}" if answers else ""
    return f"Test {number}{about} {MARK} 검사 {number}{about}"


def question_of(cells: Sequence[Cell], slot: Cell) -> list[Cell]:
    """The text that asks it: a task's own, or the Markdown above an answer, back to the last heading."""
    if not is_answer(slot):
        return [cells[slot.number - 1]]
    found: list[Cell] = []
    for cell in reversed(cells[: slot.number - 1]):
        if is_answer(cell) or is_manual(cell) or len(found) > 3:
            break
        if cell.kind == "markdown":
            found.insert(0, cell)
            if _HEADING.search(cell.source):
                break
    return found


def _question_title(assignment: Assignment, slot: Cell) -> str:
    """Its heading, or else its first sentence, or else an id that a person chose."""

    def title(language: str) -> str:
        framing = {cell.number for cell in assignment.frame}
        asked = [c for c in question_of(assignment.versions[language], slot) if c.number not in framing]
        texts = [
            re.sub(r".*BEGIN MARK SCHEME[\s\S]*", "", cell.source)
            for cell in asked
            if cell.kind == "markdown"
        ]
        headings = _HEADING.findall("\n".join(texts))
        sentence = re.split(r"(?<=[.?!])\s|\n\n", re.sub(r"^[-\s]*", "", "".join(texts[-1:])))[0]
        words = " ".join(re.sub(r"[*`$]|<[^<>]*>", "", headings[-1] if headings else sentence).split())
        if words:
            return words if len(words) <= 90 else words[:89].rpartition(" ")[0] + "…"
        number = [cell for cell in assignment.master if is_manual(cell)].index(slot) + 1
        generated = re.fullmatch(r"cell-[0-9a-f]+", slot.grade_id)
        return (
            pick(f"Question {number} {MARK} 문항 {number}", language)
            if generated
            else slot.grade_id.replace("_", " ")
        )

    return f" {MARK} ".join(dict.fromkeys(map(title, LANGUAGES)))


def checks_by_cell(assignment: Assignment, rubric: Sequence[Item]) -> dict[str, list[Item]]:
    """A notebook's hidden checks under the id of the last answer cell that they look at, or under ""."""
    placed: dict[str, list[Item]] = {}
    for item in rubric:
        if not (item.manual or item.in_cell) and item.notebook == assignment.only:
            cells = [c.grade_id for c in assignment.answer_cells if names_in(c.source) & {*item.about}]
            placed.setdefault(cells[-1] if cells else "", []).append(item)
    return placed
