"""Grades one submission: the job that every command and every machine runs."""

import hashlib
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from ..checks.program import Planner
from ..checks.runner import Checks, Outcome
from ..checks.student import Session
from ..course.assignment import Assignment
from ..course.examples import Example
from ..course.results import Job, Mark, Result
from ..course.rubric import Item, build_rubric
from ..errors import GraderFault, Refusal
from ..messages import Message
from ..notebook.cells import Unreadable
from ..sandbox.process import Sandbox
from ..storage import Files
from .choose import choose_notebook
from .review import Reviewer


class Grader:
    def __init__(self, assignment: Assignment, checks: Checks, sandbox: Sandbox | None) -> None:
        self._assignment, self._checks, self._sandbox = assignment, checks, sandbox
        self._ids = [item.id for item in checks.items]
        self._mistakes: dict[str, dict[str, Outcome]] = {}
        self._rubric: tuple[Item, ...] = ()
        self._fault = checks.problem
        try:
            if not self._fault:
                self._rubric = build_rubric(assignment, checks.items)
                self._planner = Planner(assignment)
                self._reviewer = Reviewer(assignment, self._rubric)
                self._hinted = [example for example in assignment.examples if example.hint]
        except Refusal as refusal:
            self._rubric, self._fault = (), str(refusal)

    def do(self, job: Job) -> Result:
        if self._fault:
            return Result("grader_error", fault=self._fault)
        try:
            if job.refused:
                raise Unreadable(job.refused.kind, **job.refused.details)
            if job.files is not None:
                return self._grade(job.files, job.measuring)
            if job.example:
                outcomes = self._run_example([job.example], self._ids, job.measuring)
                return Result("graded", self._rubric, self._marks(outcomes))
            return Result("graded", self._rubric)
        except Unreadable as unreadable:
            result, banner = Result("unreadable", self._rubric, notes=(unreadable.message,)), str(unreadable)
        except GraderFault as fault:
            result, banner = (
                Result("grader_error", self._rubric, fault=str(fault)),
                "Not graded: grader error.",
            )
        return replace(result, notebook=self._reviewer.notebook([], [], banner))

    def _grade(self, files: Files, measuring: bool) -> Result:
        chosen = choose_notebook(self._assignment, self._planner, self._asked(), files)
        cells = [(cell.number, cell.source) for cell in chosen.code]
        marks = self._marks(self._run(cells, chosen.neighbours(files), chosen.path, self._ids, measuring))
        marks += tuple(self._reviewer.mark_manual(item, chosen.cells) for item in self._rubric if item.manual)
        return Result(
            "graded",
            self._rubric,
            marks,
            chosen.notes,
            file=chosen.path,
            work=self._reviewer.work(chosen.cells),
            notebook=self._reviewer.notebook(chosen.cells, marks, ""),
        )

    @cached_property
    def _model(self) -> dict[str, Outcome]:
        return self._run_example([], self._ids)

    def _asked(self) -> frozenset[str]:
        """The names that the checks look at. Nobody is graded by checks that the model answer fails."""
        for name, outcome in self._model.items():
            if outcome.failure:
                raise GraderFault(
                    f"the model answer fails the check {name}: {outcome.failure.message.text('en')}"
                )
        return frozenset(name for outcome in self._model.values() for name in outcome.names)

    def _run(
        self,
        cells: Iterable[tuple[int, str]],
        files: Files,
        name: str,
        only: Collection[str],
        measuring: bool,
    ) -> dict[str, Outcome]:
        assert self._sandbox, "a worker without a sandbox only describes assignments"
        steps = self._planner.plan(cells)
        with closing(Session(self._sandbox, self._assignment, steps, files, name)) as session:
            return self._checks.run(session, only, measuring)

    def _run_example(
        self, examples: list[Example], only: Collection[str], measuring: bool = False
    ) -> dict[str, Outcome]:
        """Run the master with the examples in place of its own answers."""
        solved = self._assignment.solved_with(*examples)
        master = (cell for cell in self._assignment.versions["en"] if cell.kind == "code")
        cells = [(cell.number, solved.get(cell.grade_id, cell.source)) for cell in master]
        try:
            return self._run(cells, {}, self._assignment.master_path, only, measuring)
        except Unreadable as unreadable:
            raise GraderFault(str(unreadable)) from None

    def _marks(self, outcomes: dict[str, Outcome]) -> tuple[Mark, ...]:
        return tuple(self._mark(item, outcomes) for item in self._checks.items)

    def _mark(self, item: Item, outcomes: dict[str, Outcome]) -> Mark:
        outcome = outcomes[item.id]
        mark = Mark(item.id, item.points, Message("passed"), margin=outcome.margin, names=outcome.names)
        if not outcome.failure:
            return mark
        mark = replace(mark, score=0.0, message=outcome.failure.message)
        if not (seen := outcome.failure.seen):
            return mark
        for example in self._hinted:
            if example.binds & {*outcome.names}:
                failed = {name: o.failure for name, o in self._mistake(example).items() if o.failure}
                known = failed[item.id].seen if item.id in failed else None
                # A student who passes a check that the mistake fails has not made that mistake.
                if known and seen.resembles(known) and all(outcomes[name].failure for name in failed):
                    return replace(mark, mistake=example.name, hint=example.hint)
        return replace(mark, signature=hashlib.sha256(seen.rounded().encode()).hexdigest()[:12])

    def _mistake(self, example: Example) -> dict[str, Outcome]:
        """How a declared mistake fails the checks that look at it; run once, when first needed."""
        if example.name not in self._mistakes:
            relevant = [name for name, outcome in self._model.items() if example.binds & {*outcome.names}]
            self._mistakes[example.name] = self._run_example([example], relevant)
        return self._mistakes[example.name]
