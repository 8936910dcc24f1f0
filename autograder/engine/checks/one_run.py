"""Runs the checks once, in order, on one notebook. This happens in a fork, which is then thrown away."""

import contextlib
import math
import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ..forking import restart_watchdog
from ..running.by_statement import Progress, StatementRunner
from ..running.error_text import ErrorLog
from ..running.outcome import Failure, Outcome, Outcomes
from ..running.place import Place
from ..running.plan import Planner
from .collected import CollectedChecks
from .failures import as_verdict, describe, may_hide_an_assertion
from .secrecy import Secrecy
from .session import Replanned, Session
from .trace import Failed, Precedent, Trace, trace
from .workspace import Workspace


@dataclass(frozen=True)
class Task:
    """Which checks to run on which notebook, and how."""

    checks: Sequence[str]
    place: Place
    planner: Planner
    progress: Progress
    functions: Collection[str]  # the model answer's
    precedents: Mapping[str, Precedent]
    learning: bool = False  # this is the model answer, whose run fills in the precedents
    measuring: bool = False
    loads_afresh: bool = False  # the fork loads the checks itself, and inherits nothing of theirs
    seeing_changes: Collection[str] = ()  # the checks that see the student's changes to their arguments
    calling_again: str = ""  # the check that gets the result of a second call, on the changed arguments
    graded_inputs: Sequence[Secrecy] = ()  # if given, the run is for error text, on other inputs than these


@dataclass
class Run:
    """What one run of the checks has found. The dicts are by check."""

    progress: Progress
    outcomes: Outcomes = field(default_factory=dict)  # it lacks the checks that broke, and gave no verdict
    traces: dict[str, Trace] = field(default_factory=dict)
    errors: ErrorLog = field(default_factory=ErrorLog)
    secrecy: Secrecy = field(default_factory=Secrecy)
    fatal: set[str] = field(default_factory=set)  # the checks that cost the student's process
    libraries: Sequence[str] = ()  # the modules that were imported on the way
    is_complete: bool = False

    def passed(self, check: str) -> bool:
        return check in self.outcomes and not self.outcomes[check].failure


def run_once(collected: CollectedChecks, workspace: Workspace, task: Task, run: Run) -> Run:
    """Run the task's checks, except those that `run` knows to be fatal, and add what they show to `run`.

    The run is left incomplete, to be tried again in a new fork, if the notebook's plan had to be mended, or
    if a check cost the student's process and a later one so missed what earlier ones had done there.
    """
    notebook = StatementRunner(task.place, task.planner, run.progress)
    run.secrecy = Secrecy(task.graded_inputs)
    session = Session(notebook, run.secrecy, task.functions)
    has_state = lost_state = missed_state = False
    with contextlib.closing(notebook):
        try:
            for check, following in pairwise([*(c for c in task.checks if c not in run.fatal), ""]):
                missed_state |= lost_state
                _run_check(collected, workspace, task, run, session, check, following)
                if not run.passed(check) and task.learning:
                    break
                if run.traces[check].names and not notebook.process:
                    run.fatal.add(check)
                    lost_state |= has_state
                else:
                    has_state = True
        except Replanned:
            return Run(run.progress)
    run.is_complete = not missed_state
    if task.learning:
        run.libraries = [name for name, module in sys.modules.copy().items() if not workspace.holds(module)]
    elif not run.errors.withheld:
        run.secrecy = Secrecy()  # nobody will ask what was sent, and that may be much
    return run


def _run_check(
    collected: CollectedChecks,
    workspace: Workspace,
    task: Task,
    run: Run,
    session: Session,
    check: str,
    following: str,
) -> None:
    precedent = task.precedents[check]
    inherits = any(each.manner == "inherits" for each in task.precedents.values())
    now = Trace(task.measuring, precedent, task.learning, calls_again=check == task.calling_again)
    now.sees_changes = inherits or precedent.manner == "changes" or check in task.seeing_changes
    trace.set(now)
    # A check that hands over no list or array can only be looking at what an earlier one left.
    if not (inherits or (check in task.seeing_changes and not precedent.lends)):
        session.undo_changes()
    restart_watchdog()
    with warnings.catch_warnings(record=True):
        errors = collected.run(check, following, session)
    session.end_check()
    verdicts = [as_verdict(error, workspace.course, run.secrecy) for error in errors]
    failed = now.first_miss or next(iter(verdicts), None)
    if None in verdicts:
        broke = errors[verdicts.index(None)]
        now.breakage = describe(broke, workspace.course)
        now.broke_early = may_hide_an_assertion(broke, workspace.course)
        failed = _misfit(check, now) if isinstance(broke, Exception) else None
    margin = math.inf if verdicts and verdicts[0] is not now.first_miss else now.margin
    run.outcomes.pop(check, None)
    failure = None
    if failed:
        failure = session.notebook.tracer.traced(
            Failure(failed.message, failed.seen, failed.missing), now.names, now.incidents
        )
        run.errors.add(check, failed.message, failed.withheld)
    if failure or not now.breakage:
        run.outcomes[check] = Outcome(failure, tuple(now.names), margin, tuple(now.incidents), now.gauge)
    run.traces[check] = now.without_failures()


def _misfit(check: str, now: Trace) -> Failed | None:
    """The verdict of a broken check that works on the model's table or object, and got something else."""
    if now.learning or not now.precedent.is_rich:
        return None
    if not now.misfit:
        now.incidents.append(("unhandled", f"{check} ({now.breakage})"))
    return now.first_miss or now.misfit or Failed("unhandled")
