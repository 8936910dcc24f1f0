"""Decides a check during which student code changed an argument.

Plain pytest would show the check that change, and its verdict counts, with two exceptions. Both concern a
check that works out what it expects from the argument after the call, as `f(rain) == rain.max()` does:

- a wrong result earns nothing by making the argument fit it;
- a right result loses nothing by using the argument as scratch space.

So the checks run both ways, with changes hidden and with changes seen, each time from the start in fresh
processes. Where the two disagree, `_decide` chooses. Most answers change nothing, and need one run.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from ...messages import Message
from ..running.outcome import Failure, Outcome, Outcomes
from .one_run import Run, Task

_Choice = Literal["hidden", "seen", "unsure"]


def settle(task: Task, hidden: Run, run: Callable[[Task], Run]) -> Run:
    """The run that counts, given the task's run with changes hidden."""
    if not any(now.changed and not now.sees_changes for now in hidden.traces.values()):
        return hidden
    task, first = replace(task, progress=hidden.progress), hidden
    seeing = [check for check in task.checks if not task.precedents[check].only_on_copies]
    seen = run(replace(task, seeing_changes=seeing))
    outcomes: Outcomes = {}
    has_failure = False  # since the two runs last took the same path; they may have failed at different lines
    for position, check in enumerate(task.checks):
        before, so_far = task.checks[:position], task.checks[: position + 1]
        if hidden.passed(check) != seen.passed(check) and has_failure:
            hidden = run(replace(task, seeing_changes=[each for each in seeing if each in before]))
            has_failure = False
        choice: _Choice = "hidden"
        if hidden.passed(check) != seen.passed(check):
            if changer := next(filter(None, (seen.traces[each].changed for each in reversed(so_far))), ""):
                choice = _decide(replace(task, checks=so_far, seeing_changes=seeing), seen, run)
            if choice != "hidden":
                outcomes[check] = _failed(seen.traces[check].names, changer, is_held=choice == "unsure")
            if choice != "seen" and check != task.checks[-1]:  # later checks meet what the chosen run left
                seeing = [each for each in seeing if each != check]
                seen = run(replace(task, seeing_changes=seeing))
        if choice == "hidden" and check in hidden.outcomes:
            outcomes[check] = hidden.outcomes[check]
        has_failure |= not seen.passed(check)
    return replace(first, outcomes=outcomes, traces=hidden.traces)


def _decide(seeing: Task, seen: Run, run: Callable[[Task], Run]) -> _Choice:
    """Which run has the right verdict on the last of the checks, on which they disagree."""
    check = seeing.checks[-1]
    if seen.passed(check):
        # An answer that returns nothing may be right by working in place, if the check allows either way.
        return "unsure" if seen.traces[check].worked_in_place else "hidden"
    if _failed_as(seen, check, "too_slow"):  # by chance, since the other run kept the budget
        return "hidden"
    # What the check expects follows the argument if a result from the changed argument passes when the check
    # sees the change, and only then.
    again = run(replace(seeing, calling_again=check))
    if again.passed(check):
        earlier = [each for each in seeing.seeing_changes if each != check]
        unseen = run(replace(seeing, calling_again=check, seeing_changes=earlier))
        return "seen" if unseen.passed(check) else "hidden"
    # Neither the check nor the answer can compute with the changed argument, as with an emptied list.
    if seen.traces[check].breakage and (again.traces[check].breakage or _failed_as(again, check, "raised")):
        return "unsure" if seen.traces[check].broke_early else "hidden"
    return "seen"


def _failed_as(run: Run, check: str, kind: str) -> bool:
    failure = run.outcomes[check].failure if check in run.outcomes else None
    return bool(failure and failure.message.kind == kind)


def _failed(names: Sequence[str], answer: str, is_held: bool) -> Outcome:
    failure = Failure(Message("changed_argument", {"name": answer}))
    return Outcome(failure, tuple(names), math.inf, (("argument", answer),) if is_held else ())
