"""The whole class's standings, for the staff's pages. Only what has changed is derived again."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..grading.current import load_standings
from ..marking.by_question import Conflict
from ..record import events
from ..record.database import open_gradebook
from ..record.standing import Standing
from .watch import Watch


@dataclass(frozen=True)
class Snapshot:
    event: int = 0  # it knows of every event up to this one
    standings: Mapping[str, Standing] = field(default_factory=dict)
    basis: object = None  # what all of them depend on
    files: Mapping[str, object] = field(default_factory=dict)


class Board:
    def __init__(self, watch: Watch) -> None:
        self._watch, self._lock = watch, threading.Lock()
        self._snapshots: dict[str, Snapshot] = {}

    def of(self, name: str) -> Snapshot:
        with self._lock:
            self._snapshots[name] = self._renewed(name, self._snapshots.get(name, Snapshot()))
            return self._snapshots[name]

    def _renewed(self, name: str, old: Snapshot) -> Snapshot:
        course, assignment = self._watch.course, self._watch.assignment(name)
        with open_gradebook(course, backup=False) as db:
            event, changed = events.last_id(db), events.students_since(db, old.event, name)
        files = _signatures(f"{course.root}/submitted", name)
        basis = course, assignment and assignment.fingerprint, self._watch.roll.directory, [*files]
        if "" in changed:  # a marking item, which reaches those who have any
            marked = old.standings.items()
            changed |= {who for who, s in marked if any(x.decision and x.decision.applied for x in s.lines)}
        changed |= {student for student, signature in files.items() if signature != old.files.get(student)}
        if basis != old.basis:
            fresh, kept = load_standings(course, [name], backup=False), {}
        else:
            students, kept = sorted(changed - {""}), dict(old.standings)
            fresh = load_standings(course, [name], students, backup=False) if students else []
        return Snapshot(event, kept | {standing.person.id: standing for standing in fresh}, basis, files)

    def require_unchanged(self, name: str, students: Sequence[str], since: int) -> None:
        """A decision applies to what its author saw."""
        with open_gradebook(self._watch.course, backup=False) as db:
            changed = events.students_since(db, since, name) & {*students}
        if changed:
            raise Conflict(
                f"The record of {', '.join(sorted(changed)[:5])} has changed since you opened this page."
                " Nothing was saved. Look again, and repeat it if it still applies."
            )


def _signatures(submitted: str, name: str) -> dict[str, object]:
    """Files may be put there by hand. Strings, since pathlib would take longer than all the rest."""

    def inside(folder: str) -> list[object]:
        with os.scandir(folder) as entries:
            return [
                inside(each.path)
                if each.is_dir(follow_symlinks=False)
                else (each.name, each.stat(follow_symlinks=False).st_ctime_ns)
                for each in entries
            ]

    found: dict[str, object] = {}
    for student in sorted(os.listdir(submitted)) if os.path.isdir(submitted) else ():
        try:
            found[student] = inside(f"{submitted}/{student}/{name}")
        except (OSError, RecursionError):  # there is none, or it is being replaced
            found[student] = None
    return found
