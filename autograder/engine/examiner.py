"""Runs the automatic tests of one master on any notebook: its test cells, and its hidden checks."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from ..course.assignment import Assignment
from ..course.examples import Example
from ..course.results import TestCell
from ..errors import GraderFault, ModelFails
from ..notebook.cells import Cell, Unreadable
from ..storage import Files
from .checks.hidden_checks import HiddenChecks
from .checks.runner import CheckRunner
from .confine.launcher import Sandbox
from .running.outcome import Outcomes
from .running.place import Place
from .running.plan import Plan
from .running.skip_proof import prove_skipping
from .running.skipping import Skippable
from .testcells.graded_cells import GradedCells

_Tests = TypeVar("_Tests")


@dataclass(frozen=True)
class Learnt:
    """The tests, once the model answer has passed them."""

    cells: GradedCells | None
    checks: HiddenChecks | None
    remarks: Sequence[str]  # for the author, on what makes grading slower or less strict


class Examiner:
    def __init__(
        self, assignment: Assignment, runner: CheckRunner, checks: Sequence[str], sandbox: Sandbox | None
    ) -> None:
        self._assignment, self._runner, self._checks, self._sandbox = assignment, runner, checks, sandbox

    def place(self, path: str, files: Files) -> Place:
        assert self._sandbox, "a worker without a sandbox only describes assignments"
        return Place(self._sandbox, self._assignment.limits, path, files, (*self._assignment.data_files,))

    def outcomes(self, place: Place, cells: Sequence[Cell], measuring: bool) -> tuple[Outcomes, Plan]:
        """Test one notebook. Each kind of test gets a run of its own, as test cells may leave anything."""
        learnt = self.learn()
        outcomes = learnt.cells.outcomes(place, cells) if learnt.cells else {}
        checked, plan = (
            learnt.checks.outcomes(place, cells, measuring) if learnt.checks else ({}, Plan.of(cells))
        )
        return outcomes | checked, plan

    def outcomes_of(self, example: Example, measuring: bool = False) -> Outcomes:
        with self._as_the_instructors():
            return self.outcomes(self._own_place, self._solved(example), measuring)[0]

    @cached_property
    def to_write(self) -> frozenset[str]:
        """The answers that students write, which are the model's names that some test looks at."""
        assignment, checks = self._assignment, self.learn().checks
        tested = (name for cell in assignment.test_cells for name in assignment.answers_behind(cell))
        return (checks.answers & assignment.model_names if checks else frozenset()).union(tested)

    def describe_test_cells(self) -> dict[str, TestCell]:
        if not (cells := self.learn().cells):
            return {}
        return {
            self._assignment.prefix + name: TestCell(test.cell.source, cells.suite.trust(name))
            for name, test in cells.suite.tests.items()
        }

    def learn(self) -> Learnt:
        """Run the model answer. If it fails, try again without anything that saves time."""
        if isinstance(self._learnt, str):
            raise ModelFails(self._learnt)
        return self._learnt

    @cached_property
    def _learnt(self) -> Learnt | str:
        assignment, place, model = self._assignment, self._own_place, self._solved()
        if not (assignment.test_cells or self._checks):
            return Learnt(None, None, ())

        def learn(tests: Callable[[Skippable | None], _Tests]) -> _Tests:
            """If the model answer fails, it may only miss something that was done to save time."""
            with contextlib.suppress(ModelFails):
                return tests(skippable)
            learnt = tests(None)
            remarks.append(
                "the model answer passes only if no cell is skipped and no fixture is made ahead,"
                " so each student is graded that slower way"
            )
            return learnt

        try:
            with self._as_the_instructors():
                skippable, remarks = prove_skipping(assignment, model, place)
                cells = (
                    learn(partial(GradedCells, assignment, place, model)) if assignment.test_cells else None
                )
                hidden = partial(HiddenChecks, assignment, self._runner, self._checks, place, model)
                checks = learn(hidden) if self._checks else None
        except ModelFails as failure:
            return str(failure)
        return Learnt(cells, checks, [*remarks, *(checks.remarks if checks else ())])

    def _solved(self, *examples: Example) -> list[Cell]:
        """The master's code cells, with the examples in place of its own answers."""
        solved = self._assignment.solved_with(*examples)
        master = (cell for cell in self._assignment.versions["en"] if cell.kind == "code")
        return [replace(cell, source=solved.get(cell.grade_id, cell.source)) for cell in master]

    @property
    def _own_place(self) -> Place:
        assignment = self._assignment
        name = f"{assignment.notebook}.ipynb"  # a test may read the notebook itself
        return self.place(name, {**assignment.data_files, name: assignment.own_files[name]})

    @contextlib.contextmanager
    def _as_the_instructors(self) -> Iterator[None]:
        """Run the instructor's own code within this, so that its time and failures are no student's."""
        assert self._sandbox
        try:
            with self._sandbox.off_the_clock():
                yield
        except Unreadable as unreadable:
            raise GraderFault(str(unreadable)) from None
