"""Opens gradebook.db: nbgrader's tables, and ours beside them so that one transaction covers both.

nbgrader creates its own tables. After that they are used through sqlite3, because importing nbgrader
takes longer than grading a class.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..course.folder import Course
from ..errors import Refusal

FORMAT = 1  # of our tables; kept in SQLite's user_version
_NBGRADER_REVISION = "e43177bfe90b"  # of its tables, in nbgrader 0.9

_OUR_TABLES = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS spingrade_rubric (assignment TEXT PRIMARY KEY, fingerprint TEXT, items TEXT);
CREATE TABLE IF NOT EXISTS spingrade_result (
    assignment TEXT, student TEXT, fingerprint TEXT, digest TEXT, confined INTEGER, result TEXT, work TEXT,
    PRIMARY KEY (assignment, student));
CREATE TABLE IF NOT EXISTS spingrade_alias (kind TEXT, key TEXT, student TEXT, PRIMARY KEY (kind, key));
CREATE TABLE IF NOT EXISTS spingrade_override (
    assignment TEXT, student TEXT, item TEXT, score REAL, reason TEXT, digest TEXT,
    PRIMARY KEY (assignment, student, item));
CREATE TABLE IF NOT EXISTS spingrade_retired (
    notebook_id TEXT, item TEXT, type TEXT, manual_score REAL, extra_credit REAL, manual_comment TEXT,
    PRIMARY KEY (notebook_id, item, type));
PRAGMA user_version = {FORMAT};
COMMIT;
"""

# Added on first use rather than by a migration: a gradebook without it has simply accepted nothing.
_ACCEPTANCES = """CREATE TABLE IF NOT EXISTS spingrade_accepted (
    assignment TEXT, student TEXT, digest TEXT, item TEXT, cause TEXT,
    PRIMARY KEY (assignment, student, digest, item, cause))"""

NEW_ID = "lower(hex(randomblob(16)))"  # SQL for a row id of nbgrader's kind

Database = sqlite3.Connection


@contextmanager
def open_gradebook(course: Course) -> Iterator[Database]:
    """Callers wrap their writes in `with db:`, which commits them together or not at all."""
    path = course.root / "gradebook.db"
    try:
        if not path.exists() or not path.stat().st_size:
            _create(path)
        with closing(sqlite3.connect(path, timeout=60)) as db:
            [[version]] = db.execute("PRAGMA user_version")
            if version > FORMAT:
                raise Refusal(f"{path.name} was written by a newer spingrade. Upgrade spingrade.")
            if [*db.execute("SELECT version_num FROM alembic_version")] != [(_NBGRADER_REVISION,)]:
                raise Refusal(f"{path.name} is not in nbgrader 0.9's format. Run `nbgrader db upgrade`.")
            if version < FORMAT:
                db.executescript(_OUR_TABLES)
            db.execute(_ACCEPTANCES)
            yield db
    except sqlite3.DatabaseError as error:
        raise Refusal(f"Cannot use {path}: {error}. What was saved before is unchanged.") from None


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
