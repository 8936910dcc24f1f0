"""Copies of the gradebook in backups/, and how to come back from one."""

import os
import shlex
import sqlite3
import sys
from datetime import date
from pathlib import Path

from ..course.folder import GRADEBOOK, Course
from ..errors import Refusal
from ..storage import private_folder
from .events import Database, last_id

KEPT = 10  # the last of each day on which the record changed


def _kept(course: Course) -> list[Path]:
    """Oldest first. Each is named for its day and its number of events."""
    return sorted(course.root.glob("backups/gradebook-????-??-??-*.db"))


def any_kept(course: Course) -> bool:
    return any(course.root.glob("backups/gradebook-*.db"))


def keep(course: Course, db: Database) -> None:
    kept, count = _kept(course), last_id(db)
    path = course.root / "backups" / f"gradebook-{date.today()}-{count:09d}.db"
    if not count or path in kept or (kept and kept[-1].stem.endswith(f"-{count:09d}")):
        return
    try:
        _copy(db, path)
    except (OSError, sqlite3.OperationalError) as error:  # the command itself has succeeded
        print(f"spingrade: could not write {path}: {error}", file=sys.stderr)
        return
    # One of today's with more events is from before a restore, and may be wanted yet.
    outdone = [old for old in kept if str(date.today()) in old.name and old < path]
    for old in outdone + [old for old in kept if old not in outdone][: 1 - KEPT]:
        old.unlink(missing_ok=True)


def keep_before_migration(course: Course, db: Database, version: int) -> None:
    if not (path := course.root / "backups" / f"gradebook-format-{version}.db").exists():
        _copy(db, path)


def _copy(db: Database, path: Path) -> None:
    """VACUUM reads every row, so a damaged gradebook raises an error rather than replace a good copy."""
    private_folder(path.parent)
    draft = path.with_name(f"._{os.getpid()}_{path.name}")
    try:
        draft.unlink(missing_ok=True)
        db.execute("VACUUM INTO CAST(? AS TEXT)", [os.fsencode(draft)])
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def refusal(course: Course, what: str) -> Refusal:
    """`what` has become of the gradebook."""
    found = [name for name in (GRADEBOOK, f"{GRADEBOOK}-journal") if (course.root / name).exists()]
    steps = [f"mv {name} {name}.damaged" for name in found]
    if kept := _kept(course) or sorted(course.root.glob("backups/gradebook-format-*.db")):
        advice = "To go back to the latest backup, run this in the course folder"
        steps.append(shlex.join(["cp", str(kept[-1].relative_to(course.root)), GRADEBOOK]))
    else:
        advice = (
            "There is no backup in backups/. Put back a copy of your own; or, to start again without the "
            "class list, overrides and manual marks, run this in the course folder"
        )
        steps += ["mv autograded autograded.old"] if (course.root / "autograded").exists() else []
    commands = " && ".join([*steps, "spingrade grade"])
    return Refusal(f"{GRADEBOOK} {what}. Nothing was changed.\n{advice}:\n    {commands}")
