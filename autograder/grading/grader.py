"""Grades one submission: the job that every command and every machine runs."""

import contextlib
import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from ..checks.execution import Execution, Work
from ..checks.runner import Checks, Outcome
from ..checks.session import Call, Input, Session, inputs_of
from ..course.assignment import Assignment
from ..course.examples import Example
from ..course.results import Job, Mark, Result
from ..course.rubric import Item, build_rubric
from ..errors import GraderFault, Refusal
from ..messages import Message, printable
from ..notebook.cells import Cell, Unreadable
from ..notebook.plan import Planner
from ..sandbox.launcher import Sandbox
from ..storage import Files
from .blame import explain
from .choose import Chosen, choose_notebook
from .review import Reviewer
from .unread import Unread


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
                with self._example_session([job.example], self._planner) as session:
                    return Result("graded", self._rubric, self._marks(session, (), job.measuring))
            return Result("graded", self._rubric)
        except Unreadable as unreadable:
            result, banner = Result("unreadable", self._rubric, notes=(unreadable.message,)), str(unreadable)
        except GraderFault as fault:
            result = Result("grader_error", self._rubric, fault=str(fault))
            banner = "Not graded: grader error."
        return replace(result, notebook=self._reviewer.notebook([], [], banner))

    def _grade(self, files: Files, measuring: bool) -> Result:
        to_write = self._answers & self._assignment.model_names
        chosen = choose_notebook(self._assignment, to_write, files)
        folder = chosen.path[: chosen.path.rfind("/") + 1]
        released = {folder + path: data for path, data in self._assignment.data_files.items()}
        with self._session(chosen.path, chosen.cells, {**files, **released}, self._planner) as session:
            marks = self._marks(session, {*files, *released}, measuring)
            plan = session.execution.plan
        if any(mark.failed for mark in marks):
            own = {path: data for path, data in files.items() if path not in (chosen.path, *released)}
            unread = Unread(plan, own, self._reviewer.given, to_write)
            marks = self._with_doubts(
                marks, chosen, unread, self._gains_from_edits(marks, chosen, files, released)
            )
        notes = [*(Message("revived", {"cell": cell}) for cell in plan.revived), *chosen.notes]
        if marks and all(mark.unwritten and not mark.hold for mark in marks):
            notes.append(Message("untouched", {"file": printable(chosen.path)}))
        marks += tuple(self._reviewer.mark_manual(item, chosen.cells) for item in self._rubric if item.manual)
        return Result(
            "graded",
            self._rubric,
            marks,
            tuple(notes),
            file=chosen.path,
            work=self._reviewer.work(chosen.cells),
            notebook=self._reviewer.notebook(chosen.cells, marks, ""),
        )

    def _with_doubts(
        self, marks: Sequence[Mark], chosen: Chosen, unread: Unread, gains: dict[str, Message]
    ) -> tuple[Mark, ...]:
        """Hold the lost points that depend on which files we chose to run."""

        def doubt(mark: Mark) -> Message | None:
            unseen = mark.hold or gains.get(mark.id) or unread.hold(mark.names, mark.unwritten)
            return unseen or (Message("held_foreign") if chosen.foreign and mark.unwritten else None)

        return tuple(replace(mark, hold=doubt(mark)) if mark.failed else mark for mark in marks)

    def _gains_from_edits(
        self, marks: Sequence[Mark], chosen: Chosen, files: Files, released: Files
    ) -> dict[str, Message]:
        """The failed checks that pass with the student's own copies of the released files."""
        edited = [path for path, data in released.items() if files.get(path, data) != data]
        if not edited:
            return {}
        with self._session(chosen.path, chosen.cells, {**released, **files}, self._planner) as session:
            outcomes = self._checks.run(session, [mark.id for mark in marks if mark.failed])
        hold = Message(
            "held_replaced", {"what": printable(", ".join(PurePosixPath(p).name for p in edited), 100)}
        )
        return {name: hold for name, outcome in outcomes.items() if not outcome.failure}

    @cached_property
    def _model(self) -> tuple[dict[str, Outcome], list[Call]]:
        # This run is what shows which names the checks ask for, so its own plan has to allow for any.
        planner = self._planner_for(self._assignment.model_names)
        with self._example_session([], planner) as session:
            return self._checks.run(session, self._ids), session.calls

    @cached_property
    def _answers(self) -> frozenset[str]:
        """The names that the checks ask for. Nobody is graded by checks that the model answer fails."""
        for name, outcome in self._model[0].items():
            if outcome.failure:
                why = outcome.failure.message.text("en", advice=False)
                raise GraderFault(f"the model answer fails the check {name}: {why}")
        return frozenset(name for outcome in self._model[0].values() for name in outcome.names)

    @cached_property
    def _graded_inputs(self) -> set[Input]:
        return set(inputs_of(self._model[1]))

    @cached_property
    def _planner(self) -> Planner:
        return self._planner_for(self._answers)

    def _planner_for(self, answers: frozenset[str]) -> Planner:
        return Planner(self._assignment.versions.values(), self._assignment.model, answers)

    @contextlib.contextmanager
    def _session(self, path: str, cells: Sequence[Cell], files: Files, planner: Planner) -> Iterator[Session]:
        assert self._sandbox, "a worker without a sandbox only describes assignments"
        modules = {
            part.removesuffix(".py") for name in files if name.endswith(".py") for part in name.split("/")
        }
        work = Work(path, files, planner.plan(cells, modules))
        with contextlib.closing(Execution(self._sandbox, self._assignment, planner, work)) as execution:
            yield Session(execution, self._assignment.functions, self._assignment.limits.call_seconds)

    @contextlib.contextmanager
    def _example_session(self, examples: list[Example], planner: Planner) -> Iterator[Session]:
        """The master, with the examples in place of its own answers."""
        solved = self._assignment.solved_with(*examples)
        master = (cell for cell in self._assignment.versions["en"] if cell.kind == "code")
        cells = [replace(cell, source=solved.get(cell.grade_id, cell.source)) for cell in master]
        try:
            with self._session(
                f"{self._assignment.notebook}.ipynb", cells, self._assignment.data_files, planner
            ) as s:
                yield s
        except Unreadable as unreadable:
            raise GraderFault(str(unreadable)) from None

    def _marks(self, session: Session, files: Collection[str], measuring: bool) -> tuple[Mark, ...]:
        outcomes = self._checks.run(session, self._ids, measuring)
        self._fill_in_withheld_text(session, outcomes)
        session.execution.close()  # the sandbox runs one process at a time, and a hint may need one
        return tuple(self._mark(item, outcomes, session.execution, files) for item in self._checks.items)

    def _fill_in_withheld_text(self, session: Session, outcomes: dict[str, Outcome]) -> None:
        """Where the same error comes on other inputs, its text is safe to show."""
        withheld = {name: o.failure for name, o in outcomes.items() if o.failure and o.failure.withheld}
        if not withheld:
            return
        session.rehearse(self._graded_inputs | set(inputs_of(session.calls)))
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

    def _mark(
        self, item: Item, outcomes: dict[str, Outcome], execution: Execution, files: Collection[str]
    ) -> Mark:
        outcome = outcomes[item.id]
        mark = Mark(item.id, item.points, Message("passed"), margin=outcome.margin, names=outcome.names)
        if not outcome.failure:
            return mark
        message, hold = explain(outcome, execution, files)
        mark = replace(mark, score=0.0, message=message, hold=hold)
        seen = outcome.failure.seen
        if not seen or message.details.get("earlier"):  # what a failed loop left behind is no known mistake
            return mark
        for example in self._hinted:
            if example.binds & {*outcome.names}:
                failed = {name: o.failure for name, o in self._mistake(example).items() if o.failure}
                known = failed[item.id].seen if item.id in failed else None
                # A student who passes a check that the mistake fails has not made that mistake.
                if known and seen.resembles(known) and all(outcomes[name].failure for name in failed):
                    return replace(mark, mistake=example.title, hint=example.hint)
        return replace(mark, signature=hashlib.sha256(seen.rounded().encode()).hexdigest()[:12])

    def _mistake(self, example: Example) -> dict[str, Outcome]:
        """How a declared mistake fails the checks that look at it; run once, when first needed."""
        if example.name not in self._mistakes:
            relevant = [name for name, outcome in self._model[0].items() if example.binds & {*outcome.names}]
            with self._example_session([example], self._planner) as session:
                self._mistakes[example.name] = self._checks.run(session, relevant)
        return self._mistakes[example.name]
