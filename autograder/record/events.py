"""The record itself: one table of things that happened, to which rows are added and never changed.

| kind                   | says                                                                             |
|------------------------|----------------------------------------------------------------------------------|
| attempt, withdrawn     | these files became a student's work, or stopped being it                         |
| result                 | what the checks made of an attempt                                               |
| mark, extra, comment   | what a person entered for one item                                               |
| criterion              | a reusable marking item was made, changed or removed                             |
| asked, answered        | a request for a regrade, and the reply                                           |
| extension, staff       | a student has a later deadline; somebody may come into the staff pages           |
| override               | a final score                                                                    |
| accepted, waived       | held work counts as it is; lateness costs nothing                                |
| published, revoked     | students may, or may no longer, see all of an assignment; a link stopped working |
| registered, lti, pushed| an LMS registered us; what it told of its course and users; the scores it has    |
| owner                  | whose a piece of work is, as a TA said                                           |
| roster, worksheet      | a class list was read; what Moodle's worksheet said of each submission           |
| filled, packed         | what was written into a worksheet; whose feedback was packed for Moodle          |
"""

import getpass
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

Database = sqlite3.Connection
actor = ContextVar("actor", default="")  # who is deciding, where that is not the user who runs the command

# `body` is large, and comes late so that SQLite reads it only when it is asked for.
TABLES = [
    """CREATE TABLE spingrade_event (
        id INTEGER PRIMARY KEY, at TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')), actor TEXT, kind TEXT,
        assignment TEXT, student TEXT, data TEXT, body TEXT)""",
    "CREATE INDEX spingrade_event_about ON spingrade_event (assignment, student)",
    *(
        f"CREATE TRIGGER spingrade_no_{change} BEFORE {change} ON spingrade_event "
        "BEGIN SELECT raise(ABORT, 'the record is only ever added to'); END"
        for change in ("update", "delete")
    ),
]


@dataclass(frozen=True)
class Event:
    id: int
    at: str
    actor: str
    kind: str
    student: str
    data: dict[str, Any]


@contextmanager
def transaction(db: Database, writing: bool = True) -> Iterator[None]:
    """All of it or none. A writer keeps every other one waiting, so nothing slow belongs inside."""
    db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
    with db:
        yield


def append(db: Database, kind: str, assignment: str = "", student: str = "", /, **data: object) -> None:
    """The keyword `body` is stored apart from the rest."""
    body = json.dumps(data.pop("body")) if "body" in data else None
    db.execute(
        "INSERT INTO spingrade_event (actor, kind, assignment, student, data, body) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        [actor.get() or _user(), kind, assignment, student, json.dumps(data), body],
    )


def select(db: Database, **wanted: str) -> list[Event]:
    """The events with this assignment, student or kind, oldest first. The course's own have "" for both."""
    where = " AND ".join(f"{column} = :{column}" for column in wanted)
    query = f"SELECT id, at, actor, kind, student, data FROM spingrade_event WHERE {where} ORDER BY id"
    rows = db.execute(query, wanted)
    return [
        Event(n, at, actor, kind, student, json.loads(data)) for n, at, actor, kind, student, data in rows
    ]


def large_part(db: Database, event: int) -> Any:
    [[text]] = db.execute("SELECT body FROM spingrade_event WHERE id = ?", [event])
    return json.loads(text)


def last_id(db: Database) -> int:
    return db.execute("SELECT max(id) FROM spingrade_event").fetchone()[0] or 0


def students_since(db: Database, event: int, assignment: str | None = None) -> set[str]:
    query = "SELECT student FROM spingrade_event WHERE id > ?1 AND coalesce(?2, assignment) = assignment"
    return {student for [student] in db.execute(query, [event, assignment])}


@cache
def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return "unknown"
