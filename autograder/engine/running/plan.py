"""The one ordered list of what to run.

A plan begins as the student's code cells, in their order, which is what Jupyter runs. It is mended only
when running it shows a name to be missing, so no rescue can touch a notebook that runs cleanly.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ...course.assignment import Assignment
from ...notebook.cells import MAX_CODE, Cell, is_answer, is_lesson
from ...notebook.effects import ANY, SEEDS, WRITES
from ...notebook.statements import Statement, names_in, split
from .skipping import LeftOut

RESTORED = 0  # the cell number of set-up that the notebook lacks
_STOP = re.compile(r"raise (?!NotImplementedError)|assert (False|0) *(,|#|$)|(sys\.)?(exit|quit)\(")
_NO_CODE = Statement(1, "")  # stands for a cell that runs nothing, and still takes a number in Jupyter


@dataclass(frozen=True)
class Step:
    """One top-level statement of the notebook."""

    cell: int
    source: str  # of the whole cell
    index: int  # among the cell's statements
    statement: Statement = field(compare=False)
    skipped: bool = field(default=False, compare=False)
    rescued: bool = field(default=False, compare=False)  # Jupyter would not have run it here


@dataclass(frozen=True)
class Plan:
    cells: Sequence[Cell]
    steps: tuple[Step, ...]
    left_out: LeftOut = field(default_factory=dict)  # the skipped cells

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> "Plan":
        """The code cells just as they are."""
        return cls(
            cells, tuple(s for cell in cells if cell.kind == "code" for s in _steps(cell.number, cell.source))
        )

    @property
    def revived(self) -> list[int]:
        """The cells that are run although they are not code cells."""
        return sorted({step.cell for step in self.steps if step.rescued} - {RESTORED})


@lru_cache(maxsize=512)
def _steps(number: int, source: str) -> tuple[Step, ...]:
    return tuple(Step(number, source, index, statement) for index, statement in enumerate(split(source)))


def _acts_unnamed(cell: Cell) -> bool:
    """Whether it is set-up that seeds a generator or writes a file."""
    acts = (not s.effects.holds_code and s.uses & {SEEDS, WRITES} for s in split(cell.source))
    return not is_answer(cell) and any(acts)


def looks_like_code(cell: Cell, names: Collection[str]) -> bool:
    """Whether a Markdown or raw cell is Python that defines one of the names."""
    if cell.kind == "code" or len(cell.source) > MAX_CODE / 50 or not any(n in cell.source for n in names):
        return False
    return not any(s.syntax_error for s in split(cell.source)) and not names_in(cell.source).isdisjoint(names)


class Planner:
    """Makes and mends plans. It knows the instructor's cells by their text, and needs no metadata."""

    def __init__(self, assignment: Assignment, answers: frozenset[str]) -> None:
        """`answers` are the names that the checks ask for."""
        self._answers, self.model_names = answers, assignment.model_names
        masters = assignment.versions.values()
        self._masters = [[c for c in cells if c.kind == "code" and not is_lesson(c)] for cells in masters]
        self._texts = [[s.code for c in cells for s in split(c.source)] for cells in self._masters]
        self._acting = {c.source for cells in self._masters for c in cells if _acts_unnamed(c)}

    def plan(self, cells: Sequence[Cell], left_out: LeftOut) -> Plan:
        own: list[Step] = []
        for cell in (cell for cell in cells if cell.kind == "code" and cell.source.strip()):
            found = () if cell.number in left_out else _steps(cell.number, cell.source)
            own += found or [Step(cell.number, cell.source, 0, _NO_CODE, skipped=True)]
        steps = [*self._with_unnamed_setup(tuple(own))]
        for position in self._shelved(steps):
            steps[position] = replace(steps[position], skipped=True)
        return Plan(cells, tuple(steps), left_out)

    def _shelved(self, steps: Sequence[Step]) -> set[int]:
        """What follows a deliberate stop in its cell is a draft, and replaces no answer that is written."""
        shelved, written, stopped_in = set(), set[str](), None
        for position, step in enumerate(steps):
            answers = step.statement.binds & self._answers
            if stopped_in == step.cell and answers & written:
                shelved.add(position)
            elif not step.statement.is_stub:
                written |= answers
            if _STOP.match(step.statement.code):
                stopped_in = step.cell
        return shelved

    def rescue(self, plan: Plan, name: str, before: int) -> Plan | None:
        """A plan in which `name` is defined ahead of the step `before`, or None if we know of no way."""
        steps = (
            self._with_draft(plan.steps, name, before)
            or self._with_revived_cell(plan, name)
            or self._with_setup(plan.steps, name, before)
        )
        return replace(plan, steps=steps) if steps else None

    def _with_draft(self, steps: tuple[Step, ...], name: str, before: int) -> tuple[Step, ...] | None:
        """Run a shelved draft after all, if it defines the name."""
        wanted = {step for step in steps[:before] if step.skipped and name in step.statement.binds}
        return tuple(replace(s, skipped=False) if s in wanted else s for s in steps) if wanted else None

    def _with_revived_cell(self, plan: Plan, name: str) -> tuple[Step, ...] | None:
        """Run a cell that was turned into text, if it holds the only version of something to be written."""
        written = {n for step in plan.steps if not step.statement.is_stub for n in step.statement.binds}
        if name in written or name not in self.model_names:
            return None
        for cell in reversed([cell for cell in plan.cells if cell.number not in plan.revived]):
            if looks_like_code(cell, [name]):
                revived = [
                    replace(step, rescued=True)
                    for step in _steps(cell.number, cell.source)
                    # The rest of it may be an old draft, which must not replace what a code cell says.
                    if not step.statement.binds
                    & (written if step.statement.is_function else written & self._answers)
                ]
                place = next(
                    (n for n, step in enumerate(plan.steps) if step.cell > cell.number), len(plan.steps)
                )
                return (*plan.steps[:place], *revived, *plan.steps[place:]) if revived else None
        return None

    def _master_for(self, steps: Sequence[Step]) -> list[Cell]:
        """The master's set-up and answer cells, in the language of this notebook."""
        present = {step.statement.code for step in steps}
        shared = [sum(text in present for text in texts) for texts in self._texts]
        return self._masters[shared.index(max(shared))]

    def _with_unnamed_setup(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        """Restore a deleted cell that sets a seed or writes a file: no missing name would reveal its loss."""
        if not self._acting:
            return steps
        present = {step.statement.code for step in steps}
        bound = {name for step in steps for name in step.statement.binds}
        master = self._master_for(steps)
        for cell in (cell for cell in master if cell.source in self._acting):
            kept = any(s.code in present or s.binds & bound for s in split(cell.source) if not s.is_import)
            if not kept:
                steps = self._restored(steps, master, cell, "", len(steps))
        return steps

    def _with_setup(self, steps: tuple[Step, ...], name: str, before: int) -> tuple[Step, ...] | None:
        master = self._master_for(steps)
        ran = {step.statement.code for step in steps[:before] if not step.skipped}
        for wanted in (name, ANY):
            for cell in master:
                providers = (s for s in split(cell.source) if wanted in s.binds and s.code not in ran)
                if not is_answer(cell) and any(providers):
                    return self._restored(steps, master, cell, wanted, before)
        return None

    def _restored(
        self, steps: tuple[Step, ...], master: list[Cell], last: Cell, name: str, before: int
    ) -> tuple[Step, ...]:
        """The steps with the set-up as far as `last` run once, each statement where the master has it."""
        early, late = list(steps[:before]), list(steps[before:])
        theirs = {n for step in early for n in step.statement.binds} - {name}
        place = 0
        for cell in master[: master.index(last) + 1]:
            if is_answer(cell):  # what follows it in the master may use the answer
                answers = names_in(cell.source) & self.model_names
                found = [n for n, step in enumerate(early) if step.cell and step.statement.binds & answers]
                written = [n for n in found if not early[n].statement.is_stub]
                place = max(place, *(n + 1 for n in written or found), 0)
                continue
            for step in _steps(RESTORED, cell.source):
                statement = step.statement
                same = (n for n, other in enumerate(early) if other.statement.code == statement.code)
                if (found_at := next(same, None)) is not None:
                    early[found_at] = replace(early[found_at], skipped=False)
                    place = max(place, found_at + 1)
                elif name in statement.binds or not statement.binds & theirs:  # their own version stands
                    early.insert(place, replace(step, rescued=True))
                    late = [other for other in late if other.statement.code != statement.code]
                    place += 1
        return (*early, *late)
