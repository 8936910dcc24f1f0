"""Decides which statements of a submitted notebook run, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ..course.assignment import Assignment
from ..notebook.cells import MAX_CODE, Cell, is_answer, is_lesson
from ..notebook.statements import Statement, names_in, split


@dataclass(frozen=True)
class Step:
    cell: int  # 0 for the instructor's set-up
    statement: Statement


class Planner:
    """Knows the instructor's statements by their text, so it needs no cell metadata from the student."""

    def __init__(self, assignment: Assignment) -> None:
        self._answers = assignment.answers
        self._setup: list[list[Statement]] = []  # in each language
        # By a statement's text, the lesson cells that hold it: each maps its statements to their names.
        self._lessons: dict[str, list[dict[str, frozenset[str]]]] = {}
        for cells in assignment.versions.values():
            code = [cell for cell in cells if cell.kind == "code" and not is_answer(cell)]
            self._setup.append([s for cell in code if not is_lesson(cell) for s in split(cell.source)])
            for statements in (split(cell.source) for cell in code if is_lesson(cell)):
                defined = frozenset(name for s in statements if not s.is_import for name in s.binds)
                lesson = {s.code: defined | s.binds for s in statements}
                for s in statements:
                    self._lessons.setdefault(s.code, []).append(lesson)

    def code_cells(self, cells: Sequence[Cell]) -> list[Cell]:
        """The code cells, and any other cell that holds the only version of an answer."""
        missing = set(self._answers).difference(*(names_in(c.source) for c in cells if c.kind == "code"))

        def is_retyped_answer(cell: Cell) -> bool:
            if len(cell.source) > MAX_CODE / 50 or not any(name in cell.source for name in missing):
                return False
            return not any(s.syntax_error for s in split(cell.source)) and bool(
                names_in(cell.source) & missing
            )

        return [cell for cell in cells if cell.kind == "code" or is_retyped_answer(cell)]

    def _classify(self, number: int, source: str) -> Iterator[tuple[Step, frozenset[str] | None]]:
        """Each step, with the names it provides if it is the lesson's, or None if it is the student's.

        A lone line such as `np.random.seed(0)` is the lesson's only in the company of its whole cell.
        """
        present = {statement.code for statement in split(source)}
        for s in split(source):
            lessons = (
                cell for cell in self._lessons.get(s.code, []) if s.is_function or cell.keys() <= present
            )
            yield Step(number, s), next((cell[s.code] for cell in lessons), None)

    def plan(self, cells: Iterable[tuple[int, str]]) -> list[Step]:
        """The set-up, then the numbered cells, less the lesson's statements that nothing else needs."""
        steps = [pair for number, source in cells for pair in self._classify(number, source)]
        needed = set(self._answers).union(
            *(step.statement.uses for step, provides in steps if provides is None)
        )
        kept = []
        for step, provides in reversed(steps):
            if provides is None or provides & needed:
                kept.append(step)
                needed |= step.statement.uses
        kept.reverse()

        def already_run(setup: list[Statement]) -> int:
            pairs = zip(setup, kept, strict=False)
            return len(list(takewhile(lambda pair: pair[0].code == pair[1].statement.code, pairs)))

        # Set-up that the student's own copy begins with need not run twice.
        setup = max(self._setup, key=already_run)
        return [Step(0, statement) for statement in setup] + kept[already_run(setup) :]
