"""Gives a second run to a notebook that lost points by a path which plainly means a released file."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ...storage import Files
from ..kernel.paths import meant_by
from ..running.outcome import Incident, Outcome, Outcomes
from ..running.place import Place


def with_paths_resolved(
    outcomes: Outcomes, place: Place, released: Files, run: Callable[[Place], Outcomes]
) -> tuple[Outcomes, list[str]]:
    """The outcomes with the failed ones redone, and the released files that were put in a path's place.

    `released` are those files by their paths in the submission. `run` runs the notebook and its tests.
    """
    names = _unambiguous(place, released)
    failed = {check: outcome for check, outcome in outcomes.items() if outcome.failure}
    meant = {check: _files_meant(_incidents_of(outcome), names) for check, outcome in failed.items()}
    if not any(meant.values()):
        return outcomes, []
    again = run(replace(place, released=names, resolves_paths=True))
    # Where the file may have stood in for their own work, a gain is for a person to confirm: the first
    # outcome stays, which its missing path holds.
    redone = {
        check: again[check]
        for check, first in failed.items()
        if meant[check] and (_stopped_for_want_of(first, names) or not _is_better(again[check], first))
    }
    return outcomes | redone, sorted({name for check in redone for name in meant[check]})


def _unambiguous(place: Place, released: Files) -> tuple[str, ...]:
    """The released files, less any of which the student has handed in another version under a like name."""
    folder = place.path[: place.path.rfind("/") + 1]
    own = {path: data for path, data in place.files.items() if path not in released}
    doubtful = {
        name
        for path in own
        if (name := meant_by(path, place.released)) and own[path] != released[folder + name]
    }
    return tuple(name for name in place.released if name not in doubtful)


def _incidents_of(outcome: Outcome) -> list[Incident]:
    assert outcome.failure
    return [*(each for trouble in outcome.failure.troubles for each in trouble.incidents), *outcome.incidents]


def _files_meant(incidents: Iterable[Incident], names: Collection[str]) -> set[str]:
    paths = (what for kind, what in incidents if kind in ("absent", "sought"))
    return {name for path in paths if (name := meant_by(path, names))}


def _stopped_for_want_of(outcome: Outcome, names: Collection[str]) -> bool:
    """Whether the code could not go on without such a file.

    If it went on to a result, the path may be a cache of its own. If an earlier statement failed, that one
    may have been saving to the path.
    """
    assert outcome.failure
    errors = sorted((each for each in outcome.failure.troubles if each.error), key=lambda each: each.order)
    incidents = errors[0].incidents if errors else outcome.incidents
    raised = [(kind, what) for kind, what in incidents if kind == "absent"]
    return bool(_files_meant(raised, names)) or (not errors and bool(outcome.failure.missing))


def _is_better(one: Outcome, other: Outcome) -> bool:
    return not one.failure or one.credit > other.credit
