"""Decides a check during which student code changed an argument.

Plain pytest would show the check that change, and its verdict counts, with two exceptions. Both concern a
check that works out what it expects from the argument after the call, as `f(rain) == rain.max()` does:

- a wrong result earns nothing by making the argument fit it;
- a right result loses nothing by using the argument as scratch space.

So the checks run both ways, with changes hidden and with changes seen, each time from the start in fresh
processes. Where the two disagree, `_decide` chooses. Most answers change nothing, and need one run.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from ...messages import Message
from ..running.outcome import Failure, Outcome
from .one_run import Run, Task

_Choice = Literal["hidden", "seen", "unsure"]


def settle(task: Task, hidden: Run, run: Callable[[Task], Run]) -> Run:
    """The run that counts, given the task's run with changes hidden."""
    if not any(now.changed and not now.sees_changes for now in hidden.traces.values()):
        return hidden
    open_checks = [check for check in task.checks if not task.precedents[check].only_on_copies]
    hiding = replace(task, progress=hidden.progress)
    seeing = replace(hiding, seeing_changes=open_checks)
    seen, verdicts = run(seeing), dict[str, Outcome]()
    for position, check in enumerate(task.checks):
        if hidden.passed(check) == seen.passed(check):
            continue
        so_far = task.checks[: position + 1]
        changer = next(filter(None, (seen.traces[each].changed for each in reversed(so_far))), "")
        choice = _decide(replace(seeing, checks=so_far), hidden, seen, run) if changer else "hidden"
        if choice != "hidden":
            verdicts[check] = _failed(hidden.outcomes[check], changer, is_held=choice == "unsure")
        # Later checks must meet what the chosen run left behind, so the other is made again to match it.
        if choice == "seen":
            hiding = replace(hiding, seeing_changes=[c for c in so_far if c in seeing.seeing_changes])
            hidden = run(hiding)
        elif check != task.checks[-1]:
            later = [c for c in open_checks if c not in so_far]
            seeing = replace(seeing, seeing_changes=[*hiding.seeing_changes, *later])
            seen = run(seeing)
    return replace(hidden, outcomes=hidden.outcomes | verdicts)


def _decide(seeing: Task, hidden: Run, seen: Run, run: Callable[[Task], Run]) -> _Choice:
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


def _failed(outcome: Outcome, answer: str, is_held: bool) -> Outcome:
    failure = Failure(Message("changed_argument", {"name": answer}))
    incidents = (("argument", answer),) if is_held else ()
    return replace(outcome, failure=failure, margin=math.inf, incidents=incidents)
