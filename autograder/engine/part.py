"""Grades one notebook of an assignment: its test cells, its hidden checks and its manual cells."""

import contextlib
import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from ..course.assignment import Assignment
from ..course.examples import Example
from ..course.results import Mark, TestCell
from ..course.rubric import Item, build_rubric
from ..errors import GraderFault
from ..messages import Message, printable
from ..notebook.cells import Cell, Unreadable
from ..storage import Files
from .checks.runner import Checks
from .checks.secrecy import Secrecy
from .checks.session import Session
from .checks.trace import Outcome
from .confine.launcher import Sandbox
from .running.by_cell import Place
from .running.by_statement import Execution, Work
from .running.plan import Plan, Planner
from .submission.answers import Answers
from .submission.blame import explain
from .submission.choose import Chosen
from .submission.review import Reviewer
from .submission.unread import Unread
from .testcells.autotests import instantiate
from .testcells.scoring import Marking
from .testcells.showing import outputs_of
from .testcells.suite import Suite

Outcomes = dict[str, Outcome]  # by grade_id


class PartGrader:
    def __init__(
        self, assignment: Assignment, checks: Checks, own: Sequence[Item], sandbox: Sandbox | None
    ) -> None:
        """`own` are the hidden checks that look at this notebook."""
        self.assignment, self._checks, self._sandbox = assignment, checks, sandbox
        self.rubric = build_rubric(assignment, own)
        self.answers = Answers(assignment)
        self.reviewer = Reviewer(assignment, self.rubric, self.answers)
        self._items = [item for item in self.rubric if not item.manual]
        self._ids = [item.id for item in own]
        self._hinted = [e for e in assignment.examples if e.hint and e.binds & assignment.model_names]
        self._mistakes: dict[str, Outcomes] = {}

    def grade(self, chosen: Chosen, files: Files, measuring: bool) -> tuple[list[Mark], list[Message]]:
        """The marks, and notes for the student. `files` are those that belong with this notebook."""
        released, place = self._released(chosen), self._place_for(chosen, files)
        outcomes, plan = self._outcomes(place, chosen.cells, measuring)
        marks = self._marks(outcomes, place.files)
        if any(mark.failed for mark in marks):
            own = {path: data for path, data in files.items() if path not in (chosen.path, *released)}
            unread = Unread(plan, own, self.answers.given, self.to_write)
            marks = _with_doubts(
                marks, chosen, unread, self._gains_from_edits(marks, chosen, files, released)
            )
        notes = [*(Message("revived", {"cell": cell}) for cell in plan.revived), *chosen.notes]
        # A test cell can fail for want of one answer although others are written.
        begun = self.assignment.test_cells and self.answers.has_any(chosen.cells)
        if marks and all(mark.unwritten and not mark.hold for mark in marks) and not begun:
            notes.append(Message("untouched", {"file": printable(chosen.path)}))
        beside = files.keys() - released.keys()
        return marks + [
            self.answers.mark(item, chosen.cells, beside) for item in self.rubric if item.manual
        ], notes

    def unsaved_outputs(self, chosen: Chosen, files: Files) -> dict[int, list[Any]]:
        """Of the code that a person is to mark, where the notebook was saved without any."""
        slots = (self.answers.slots[item.grade_id] for item in self.rubric if item.manual)
        answers = [[c for c in self.answers.to(slot, chosen.cells) if c.kind == "code"] for slot in slots]
        bare = (cell for cells in answers if not any(cell.outputs for cell in cells) for cell in cells)
        if not (wanted := {cell.number for cell in bare if not self.answers.is_blank(cell)}):
            return {}
        cells = [
            cell for cell in chosen.cells if not self.answers.is_test(cell) or "HIDDEN" not in cell.source
        ]
        return outputs_of(self._place_for(chosen, files), cells, wanted)

    def _released(self, chosen: Chosen) -> Files:
        folder = chosen.path[: chosen.path.rfind("/") + 1]
        return {folder + path: data for path, data in self.assignment.data_files.items()}

    def _place_for(self, chosen: Chosen, files: Files) -> Place:
        own_name = str(PurePosixPath(chosen.path).with_name(f"{self.assignment.notebook}.ipynb"))
        renamed = {own_name: files[chosen.path]} if self.assignment.test_cells else {}
        return self._place(chosen.path, {**files, **renamed, **self._released(chosen)})

    def prepare(self) -> None:
        """Do now what the first submission would otherwise wait for."""
        if self.to_write and self.assignment.test_cells:
            self.describe_tests()
        for example in self._hinted:
            self._mistake(example)

    def grade_example(self, example: Example, measuring: bool) -> list[Mark]:
        with self._as_the_instructors():
            return self._marks(self._outcomes(self._own_place, self._solved(example), measuring)[0], ())

    @cached_property
    def to_write(self) -> frozenset[str]:
        """The answers that students write."""
        tested = (
            name for cell in self.assignment.test_cells for name in self.assignment.answers_behind(cell)
        )
        return (self._answers & self.assignment.model_names).union(tested)

    def describe_tests(self) -> dict[str, TestCell]:
        tests, prefix = self._suite.tests if self.assignment.test_cells else {}, self.assignment.prefix
        return {
            prefix + name: TestCell(test.cell.source, self._suite.trust(name)) for name, test in tests.items()
        }

    def _outcomes(self, place: Place, cells: Sequence[Cell], measuring: bool) -> tuple[Outcomes, Plan]:
        """Each kind of test has a process of its own, since test cells may leave anything behind."""
        outcomes = (
            Marking(self.assignment, self._suite, place, cells).outcomes()
            if self.assignment.test_cells
            else {}
        )
        if not self._ids:
            return outcomes, Plan.of(cells)
        with self._session(place, cells, self._planner) as session:
            checked = self._checks.run(session, self._ids, measuring)
            plan = session.execution.plan
            self._fill_in_withheld_text(session, checked)
        return outcomes | checked, plan

    def _gains_from_edits(
        self, marks: Sequence[Mark], chosen: Chosen, files: Files, released: Files
    ) -> dict[str, Message]:
        """The failed checks that do better with the student's own copies of the released files."""
        edited = [path for path, data in released.items() if files.get(path, data) != data]
        if not edited:
            return {}
        outcomes, _ = self._outcomes(self._place(chosen.path, {**released, **files}), chosen.cells, False)
        hold = Message(
            "held_replaced", {"what": printable(", ".join(PurePosixPath(p).name for p in edited), 100)}
        )
        theirs = (outcomes[item.grade_id] for item in self._items)
        return {
            m.id: hold
            for m, o in zip(marks, theirs, strict=True)
            if not o.failure or o.credit > (m.score or 0)
        }

    # The model answer. Nobody is graded by tests that it fails.

    @cached_property
    def _suite(self) -> Suite:
        assignment = self.assignment
        with self._as_the_instructors():
            suite = Suite(
                instantiate(assignment.versions[assignment.language], assignment.autotests, self._own_place),
                assignment.data_files,
            )
            outcomes = Marking(assignment, suite, self._own_place, self._solved(), learning=True).outcomes()
        for name, outcome in outcomes.items():
            if outcome.failure and suite.tests[name].points:
                message, hold = explain(outcome, ())
                line = outcome.failure.message.details.get("test_line")
                where = assignment.where(suite.tests[name].cell) + (f", line {line}" if line else "")
                cause = f" The notebook {hold.text('en')}." if hold else ""
                why = message.text("en", advice=False)
                raise GraderFault(f"the model answer fails the test cell {name} ({where}): {why}{cause}")
        return suite

    @cached_property
    def _model(self) -> tuple[Outcomes, Secrecy]:
        if not self._ids:
            return {}, Secrecy()
        # This run is what shows which names the checks ask for, so its own plan has to allow for any.
        planner = self._planner_for(self.assignment.model_names)
        with self._as_the_instructors(), self._session(self._own_place, self._solved(), planner) as session:
            return self._checks.learn(session, self._ids), session.secrecy

    @cached_property
    def _answers(self) -> frozenset[str]:
        """The names that the checks ask for."""
        for name, outcome in self._model[0].items():
            if outcome.failure:
                why = outcome.failure.message.text("en", advice=False)
                raise GraderFault(f"the model answer fails the check {name}: {why}")
        return frozenset(name for outcome in self._model[0].values() for name in outcome.names)

    def _solved(self, *examples: Example) -> list[Cell]:
        """The master, with the examples in place of its own answers."""
        solved = self.assignment.solved_with(*examples)
        master = (cell for cell in self.assignment.versions["en"] if cell.kind == "code")
        return [replace(cell, source=solved.get(cell.grade_id, cell.source)) for cell in master]

    @property
    def _own_place(self) -> Place:
        name = f"{self.assignment.notebook}.ipynb"  # a test may read the notebook itself
        return self._place(name, {**self.assignment.data_files, name: self.assignment.own_files[name]})

    @contextlib.contextmanager
    def _as_the_instructors(self) -> Iterator[None]:
        assert self._sandbox
        try:
            with self._sandbox.off_the_clock():
                yield
        except Unreadable as unreadable:
            raise GraderFault(str(unreadable)) from None

    # Hidden checks

    def _place(self, path: str, files: Files) -> Place:
        assert self._sandbox, "a worker without a sandbox only describes assignments"
        return Place(self._sandbox, self.assignment.limits, path, files)

    @cached_property
    def _planner(self) -> Planner:
        return self._planner_for(self._answers)

    def _planner_for(self, answers: frozenset[str]) -> Planner:
        return Planner(self.assignment.versions.values(), self.assignment.model, answers)

    @contextlib.contextmanager
    def _session(self, place: Place, cells: Sequence[Cell], planner: Planner) -> Iterator[Session]:
        # Hidden checks see the answers as they were before any test cell could change them.
        cells = [cell for cell in cells if not self.answers.is_test(cell)]
        work = Work(place.path, place.files, planner.plan(cells, self.assignment.modules(place.files)))
        with contextlib.closing(Execution(place.sandbox, self.assignment, planner, work)) as execution:
            yield Session(execution, self.assignment.functions, place.limits.call_seconds)

    def _fill_in_withheld_text(self, session: Session, outcomes: Outcomes) -> None:
        """Where the same error comes on other inputs, its text is safe to show."""
        withheld = {name: o.failure for name, o in outcomes.items() if o.failure and o.failure.withheld}
        if not withheld:
            return
        session.rehearse(self._model[1].inputs | session.secrecy.inputs)
        with contextlib.suppress(GraderFault, Unreadable):  # the grade does not depend on this run
            for name, again in self._checks.with_other_inputs().run(session, withheld).items():
                first, second = withheld[name].message, again.failure and again.failure.message
                where = ("name", "cell", "line")
                if (
                    second
                    and second.kind == first.kind
                    and all(first.details.get(k) == second.details.get(k) for k in where)
                ):
                    withheld[name].message = second

    # Marks

    def _marks(self, outcomes: Outcomes, files: Collection[str]) -> list[Mark]:
        return [self._mark(item, outcomes, files) for item in self._items]

    def _mark(self, item: Item, outcomes: Outcomes, files: Collection[str]) -> Mark:
        outcome = outcomes[item.grade_id]
        mark = Mark(
            item.id,
            item.points,
            Message("passed"),
            margin=outcome.margin,
            gauge=outcome.gauge,
            names=outcome.names,
        )
        if not outcome.failure:
            return mark
        message, hold = explain(outcome, files)
        mark = replace(
            mark,
            score=outcome.credit,
            message=message,
            hold=hold if item.points or not item.in_cell else None,
        )
        seen = outcome.failure.seen
        if not seen or message.details.get("earlier"):  # what a failed loop left behind is no known mistake
            return mark
        for example in self._hinted:
            if self._looks_at(example, outcome):
                failed = {name: o.failure for name, o in self._mistake(example).items() if o.failure}
                known = failed[item.grade_id].seen if item.grade_id in failed else None
                # A student who passes a check that the mistake fails has not made that mistake.
                if known and seen.resembles(known) and all(outcomes[name].failure for name in failed):
                    return replace(mark, mistake=example.title, hint=example.hint)
        return replace(mark, signature=hashlib.sha256(seen.rounded().encode()).hexdigest()[:12])

    def _looks_at(self, example: Example, outcome: Outcome) -> bool:
        """Whether a check asks for what the example replaces, itself or through the set-up's functions."""
        if example.binds & {*outcome.names}:
            return True
        given = {*outcome.names} - self.assignment.model_names
        return bool(given) and not given.isdisjoint(self.assignment.built_on(example.binds))

    def _mistake(self, example: Example) -> Outcomes:
        """How a declared mistake fails the checks that look at it; run once, when first needed."""
        if example.name not in self._mistakes:
            place, cells, found = self._own_place, self._solved(example), {}
            with self._as_the_instructors():
                if self.assignment.test_cells:
                    found = Marking(self.assignment, self._suite, place, cells).outcomes()
                if relevant := [name for name, o in self._model[0].items() if self._looks_at(example, o)]:
                    with self._session(place, cells, self._planner) as session:
                        found |= self._checks.run(session, relevant)
            self._mistakes[example.name] = found
        return self._mistakes[example.name]


def _with_doubts(
    marks: Sequence[Mark], chosen: Chosen, unread: Unread, gains: dict[str, Message]
) -> list[Mark]:
    """Hold the lost points that depend on which files we chose to run."""

    def doubt(mark: Mark) -> Message | None:
        unseen = mark.hold or gains.get(mark.id) or unread.hold(mark.names, mark.unwritten)
        return unseen or (Message("held_foreign") if chosen.foreign and mark.unwritten else None)

    return [replace(mark, hold=doubt(mark)) if mark.failed else mark for mark in marks]
