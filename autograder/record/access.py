"""Who may come into the site, and which assignments' marks they may see there."""

import hmac
import os
import secrets
from collections import Counter
from collections.abc import Iterable

from ..course.folder import Course
from ..errors import Refusal
from ..storage import flush, private_folder
from . import events
from .events import Database

_KEY_BYTES = 32


def site_key(course: Course) -> bytes:
    """Every link and session follows from it, so it is made once, and never replaced."""
    path = private_folder(course.root / "private") / "site.key"
    if not path.exists():
        with course.lock("keying"):
            if not path.exists():
                draft = path.with_suffix(".new")
                with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.write(secrets.token_bytes(_KEY_BYTES))
                flush(draft)
                draft.rename(path)
                flush(path.parent)
    if len(key := path.read_bytes()) != _KEY_BYTES:
        raise Refusal(
            f"{path} is damaged. Put back a copy of it, or delete it and send everybody a new link."
        )
    return key


def derived(key: bytes, *purpose: object) -> str:
    return hmac.digest(key, ascii(purpose).encode(), "sha256").hex()[:40]


def tokens(key: bytes, db: Database, students: Iterable[str]) -> dict[str, str]:
    """By student. Each stays the same until it is revoked."""
    revoked = Counter(
        event.data["who"] for event in events.select(db, assignment="", student="", kind="revoked")
    )
    return {student: derived(key, "link", student, revoked[student]) for student in students}


def staff_tokens(key: bytes, db: Database) -> dict[str, str]:
    """By name. Somebody who is removed and added again has a new one."""
    latest = {
        event.data["who"]: event for event in events.select(db, assignment="", student="", kind="staff")
    }
    return {
        who: derived(key, "staff", who, e.id, e.data["value"]) for who, e in latest.items() if e.data["value"]
    }


def set_staff(db: Database, name: str, admitted: bool) -> None:
    events.append(db, "staff", who=name, value=secrets.token_hex(8) if admitted else "")


def revoke(db: Database, student: str) -> None:
    events.append(db, "revoked", who=student)


def published(db: Database) -> set[str]:
    said = events.select(db, assignment="", student="", kind="published")
    return {name for name, value in {e.data["name"]: e.data["value"] for e in said}.items() if value}


def set_published(db: Database, assignment: str, value: bool) -> None:
    if (assignment in published(db)) != value:
        events.append(db, "published", name=assignment, value=value)
