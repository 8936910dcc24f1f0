"""Reusable marking items, and students' requests for a regrade."""

from dataclasses import dataclass

from . import events
from .events import Database


@dataclass(frozen=True)
class Criterion:
    """What a TA applies to an answer with one key. An answer starts from its full points."""

    id: int  # the event that made it
    item: str
    text: str
    points: float  # added, so usually 0 or less
    version: int  # the event that last changed it


@dataclass(frozen=True)
class RegradeRequest:
    id: int
    item: str
    text: str
    at: str
    answer: str | None = None
    answered_by: str = ""


def criteria(db: Database, assignment: str) -> dict[int, Criterion]:
    """As they are now, oldest first, without those that were removed."""
    found = {}
    for event in events.select(db, assignment=assignment, student="", kind="criterion"):
        data, key = event.data, event.data.get("id") or event.id
        found[key] = Criterion(key, data["item"], data["text"], data["points"], event.id)
        if data.get("removed"):
            del found[key]
    return found
