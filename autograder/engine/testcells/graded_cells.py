"""Grades notebooks by the test cells of one master, having first learnt from the model answer."""

import re
import sys
from collections.abc import Sequence

from ...course.assignment import Assignment
from ...errors import ModelFails
from ...notebook.cells import Cell
from ..forking import in_a_fork, preload
from ..running.outcome import Outcomes
from ..running.place import Place
from ..running.skipping import Skippable
from ..submission.blame import explain
from .autotests import instantiate
from .rewriting import AsWritten, Function
from .scoring import Scoring
from .suite import Habits, Suite


class GradedCells:
    def __init__(
        self, assignment: Assignment, place: Place, model: Sequence[Cell], skippable: Skippable | None
    ) -> None:
        """Run the `model` answer, and raise ModelFails unless it passes every test cell that has points."""
        self._assignment = assignment
        self._skippable = skippable or Skippable()
        master = instantiate(assignment.versions[assignment.language], assignment.autotests, place)
        code = "\n".join(cell.source for cell in master if cell.kind == "code")

        def is_handed_on(function: Function) -> bool:
            """Whether code other than a plain call may get hold of a function."""
            name = getattr(function, "name", "")
            return not name or bool(
                getattr(function, "decorator_list", ()) or re.search(rf"\b{name}\b(?!\()", code)
            )

        # A compiler such as numba's cannot read a rewritten assertion. So if the model answer fails, the
        # functions that might reach one are left as they were written, and failing that, all functions.
        choices: list[AsWritten] = [lambda function: False, is_handed_on, lambda function: True]
        tried, complaints = [], []
        for as_written in choices:
            self.suite = Suite(master, assignment.data_files, as_written)
            if (rewritten := [(t.prelude, t.piece) for t in self.suite.tests.values()]) not in tried:
                tried.append(rewritten)
                complaints.append(self._learn(place, model))
                if not complaints[-1]:
                    return
        raise ModelFails(complaints[0])

    def outcomes(self, place: Place, cells: Sequence[Cell]) -> Outcomes:
        """Grade one notebook. The values that it sends are decoded and compared in a fork."""
        return in_a_fork(Scoring(self._assignment, self.suite, place, cells, self._skippable).outcomes)

    def _learn(self, place: Place, model: Sequence[Cell]) -> str:
        """Run the model answer, and return the complaint about the first test cell that it fails, if any."""
        scoring = Scoring(self._assignment, self.suite, place, model, self._skippable, learning=True)

        def run() -> tuple[Outcomes, Habits, list[str]]:
            return scoring.outcomes(), self.suite.habits, [*sys.modules]

        outcomes, self.suite.habits, libraries = in_a_fork(run)
        preload(libraries)
        for name, outcome in outcomes.items():
            if outcome.failure and self.suite.tests[name].points:
                message, hold = explain(outcome, ())
                line = outcome.failure.message.details.get("test_line")
                where = self._assignment.where(self.suite.tests[name].cell) + (
                    f", line {line}" if line else ""
                )
                cause = f" The notebook {hold.text('en')}." if hold else ""
                why = message.text("en", advice=False)
                return f"the model answer fails the test cell {name} ({where}): {why}{cause}"
        return ""
