"""Opens gradebook.db, which holds the record and nbgrader's tables, so that one transaction covers both."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..course.folder import GRADEBOOK, Course
from ..errors import Refusal
from . import backups
from .events import Database, transaction
from .migration import migrate

FORMAT = 3  # of our tables; kept in SQLite's user_version
_NBGRADER_REVISION = "e43177bfe90b"  # of its tables, in nbgrader 0.9
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")  # the last, for a table that is gone


@contextmanager
def open_gradebook(course: Course, backup: bool = True, patience: float = 60) -> Iterator[Database]:
    """Callers put their writes in a `transaction`. Whatever was added is backed up afterwards.

    `patience` is how many seconds to wait for another writer.
    """
    path = course.root / GRADEBOOK
    try:
        if not path.exists() or not path.stat().st_size:
            if backups.any_kept(course) or _has_graded_work(course):
                raise backups.refusal(course, "is empty" if path.exists() else "is missing")
            _create(path)
        with closing(sqlite3.connect(path, timeout=patience, isolation_level=None)) as db:
            if (version := _version(db)) > FORMAT:
                raise Refusal(f"{path.name} was written by a newer spingrade. Upgrade spingrade.")
            if [*db.execute("SELECT version_num FROM alembic_version")] != [(_NBGRADER_REVISION,)]:
                raise Refusal(f"{path.name} is not in nbgrader 0.9's format. Run `nbgrader db upgrade`.")
            if version < FORMAT:
                _upgrade(course, db)
            yield db
            if backup:
                backups.keep(course, db)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            raise backups.refusal(course, f"is damaged ({error})") from None
        raise Refusal(f"Cannot use {path}: {error}. What was saved before is unchanged.") from None


def _version(db: Database) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _has_graded_work(course: Course) -> bool:
    return any(course.root.glob("autograded/*/*/*.ipynb"))


def _upgrade(course: Course, db: Database) -> None:
    """In one transaction, so that a kill leaves the old format as it was."""
    if _version(db):
        backups.keep_before_migration(course, db, _version(db))
    with transaction(db):
        if (version := _version(db)) == FORMAT:  # another command was quicker
            return
        # Any nbgrader command makes a new, blank gradebook where it finds none.
        blank = not version and not db.execute("SELECT 1 FROM submitted_assignment").fetchone()
        if blank and (backups.any_kept(course) or _has_graded_work(course)):
            raise backups.refusal(course, "has been replaced by a blank one")
        migrate(course, db, version)
        db.execute(f"PRAGMA user_version = {FORMAT}")


def _create(path: Path) -> None:
    """As nbgrader would, but without needing `alembic` on the PATH, and never leaving half a database."""
    from nbgrader.api import Base
    from sqlalchemy import create_engine

    with closing(sqlite3.connect(":memory:")) as db:
        Base.metadata.create_all(create_engine("sqlite://", creator=lambda: db))
        with db:
            db.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL)")
            db.execute("INSERT INTO alembic_version VALUES (?)", [_NBGRADER_REVISION])
        draft = path.with_name(f"{path.name}.{os.getpid()}")
        try:
            with closing(sqlite3.connect(draft)) as copy:
                db.backup(copy)
            if path.exists() and not path.stat().st_size:
                path.unlink()
            if not path.exists():  # another command may have been quicker
                draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)
