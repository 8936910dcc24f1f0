"""Grades notebooks by the hidden checks of one master, having first learnt from the model answer."""

from collections.abc import Sequence
from dataclasses import replace

from ...course.assignment import Assignment
from ...errors import GraderFault, ModelFails
from ...messages import BREAKDOWNS
from ...notebook.cells import Cell
from ..forking import preload
from ..running.by_statement import Progress
from ..running.outcome import Outcome, Outcomes
from ..running.place import Place
from ..running.plan import Plan, Planner
from ..running.skipping import Skippable
from .changed_arguments import settle
from .one_run import Run, Task
from .runner import CheckRunner
from .trace import Manner, Precedent

_BUDGET_TRIES = 3  # CPU time varies, so a narrow miss of a budget must be repeated


class HiddenChecks:
    def __init__(
        self,
        assignment: Assignment,
        runner: CheckRunner,
        checks: Sequence[str],
        place: Place,
        model: Sequence[Cell],
        skippable: Skippable | None,
    ) -> None:
        """Run the `model` answer, and raise ModelFails unless it passes every check.

        With None for `skippable`, no time is saved: every cell runs, and each fork loads the checks itself.
        """
        self._runner, self._assignment, self._skippable = runner, assignment, skippable or Skippable()
        # Only this run shows which names the checks ask for, so its own plan has to allow for any.
        planner = Planner(assignment, assignment.model_names)
        task = Task(checks, place, planner, self._start(planner, place, model), assignment.functions, {})
        task = replace(task, loads_afresh=skippable is None)
        run = self._learn(task)
        preload(run.libraries)
        task = replace(task, precedents={check: now.precedent for check, now in run.traces.items()})
        self._model_inputs = run.secrecy
        self.answers = frozenset(name for outcome in run.outcomes.values() for name in outcome.names)
        self.remarks = []
        for check, outcome in settle(task, run, runner.run).outcomes.items():
            if outcome.failure:
                task.precedents[check].only_on_copies = True
                self.remarks.append(
                    f"{check} sees no change to an argument, since the model answer would then fail it"
                )
        self._task = replace(task, planner=Planner(assignment, self.answers))

    def outcomes(self, place: Place, cells: Sequence[Cell], measuring: bool) -> tuple[Outcomes, Plan]:
        """Grade one notebook. Raises GraderFault if a check breaks on it."""
        progress = self._start(self._task.planner, place, cells)
        task = replace(self._task, place=place, progress=progress, measuring=measuring)
        run = self._settled(task)
        task = replace(task, progress=run.progress)
        for _ in range(_BUDGET_TRIES - 1):
            if narrow := [check for check, outcome in run.outcomes.items() if _is_narrow_miss(outcome)]:
                again = self._settled(task).outcomes
                run.outcomes.update({check: again[check] for check in narrow})

        def on_other_inputs() -> Run:
            checks = [check for check in task.checks if check in run.errors.withheld_during]
            graded = [self._model_inputs, run.secrecy]
            return self._runner.run(replace(task, checks=checks, measuring=False, graded_inputs=graded))

        run.errors.fill_in(lambda: on_other_inputs().errors)
        return run.outcomes, run.progress.plan

    def _start(self, planner: Planner, place: Place, cells: Sequence[Cell]) -> Progress:
        """Hidden checks see the answers as they are before any graded test cell could change them."""
        tests = {cell.grade_id for cell in self._assignment.test_cells}
        cells = [cell for cell in cells if cell.grade_id not in tests]
        return Progress(planner.plan(cells, self._skippable.left_out_of(cells, place.files)))

    def _settled(self, task: Task) -> Run:
        run = self._runner.run(task)
        if not _broken(run):
            run = settle(task, run, self._runner.run)
        if broken := _broken(run):
            raise GraderFault(_complaint(run, broken))
        return run

    def _learn(self, task: Task) -> Run:
        """Run the model answer until, for each check, a manner is found in which it passes."""
        manners: dict[str, Manner] = dict.fromkeys(task.checks, "usual")
        untried: dict[str, tuple[str, list[Manner]]] = {}  # by check: its first complaint, and other manners
        while True:
            precedents = {check: Precedent(manner) for check, manner in manners.items()}
            run = self._runner.run(replace(task, precedents=precedents, learning=True))
            if not (check := next((check for check in task.checks if not run.passed(check)), "")):
                return run
            complaint, others = untried.setdefault(
                check, (_complaint(run, check), _other_manners(run, check))
            )
            if not others:
                raise ModelFails(complaint)
            manners[check] = others.pop(0)


def _other_manners(run: Run, check: str) -> list[Manner]:
    """The manners that could make a difference to a check that the model answer has failed."""
    now, failure = run.traces[check], run.outcomes[check].failure if check in run.outcomes else None
    if failure and failure.message.kind in BREAKDOWNS:
        return []
    could_help: dict[Manner, object] = {
        "changes": now.changed,
        "plain": now.precedent.is_rich,
        "copies": now.reused_a_result,
        "inherits": any(each.changed for each in run.traces.values()),
    }
    return [manner for manner, could in could_help.items() if could]


def _broken(run: Run) -> str:
    """The first check that gave no verdict, if there is one."""
    return next((check for check in run.traces if check not in run.outcomes), "")


def _complaint(run: Run, check: str) -> str:
    if check not in run.outcomes:
        return f"the check {check} broke: {run.traces[check].breakage}"
    failure = run.outcomes[check].failure
    assert failure
    return f"the model answer fails the check {check}: {failure.message.text('en', advice=False)}"


def _is_narrow_miss(outcome: Outcome) -> bool:
    return bool(outcome.failure and outcome.failure.message.details.get("narrowly"))
