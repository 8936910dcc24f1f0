"""Work that came through the site. It is on disk in uploads/ before it is acknowledged, and filed from there.

Storing one needs neither the settings nor the gradebook, so no fault in those can lose it.
"""

import hashlib
import json
import os
import secrets
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..course.assignment import digest
from ..course.folder import Course
from ..course.submission import MAX_FILES, RECEIPT, TIMESTAMP, Receipt, Submission, format_timestamp
from ..errors import Refusal
from ..messages import printable
from ..notebook.cells import Unreadable
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.history import add_attempt
from ..record.students import Person, save_person
from ..storage import Files, flush, is_clutter, private_folder, walk
from .download import from_upload, read_members
from .filing import following
from .shelf import Shelf

SITE = "site"
MAX_UPLOAD = 32_000_000  # bytes, packed or not
_MOST_BRACKETS = 2_000_000  # each is an object in memory once the JSON is read
_BATCH = 50


@dataclass(frozen=True)
class Upload:
    id: str
    student: str
    assignment: str
    time: datetime
    digest: str
    files: dict[str, str]  # the SHA-256 of each, by name


def unpack(sent: Iterable[tuple[str, bytes]]) -> Files:
    """Files and zips as one attempt's files. Raises Unreadable."""
    members = [each for name, data in sent for each in from_upload(name, data)]
    members = [(name, member) for name, member in members if not any(map(is_clutter, name.split("/")))]
    too_big = Unreadable("too_big", limit=MAX_UPLOAD // 10**6, files=MAX_FILES)
    if sum(member.size for _, member in members) > MAX_UPLOAD:
        raise too_big
    try:
        files, trimmed = read_members(members, open_zips=False)
    except Refusal as refusal:
        raise Unreadable("cannot_open", file="zip", text=printable(str(refusal), 200)) from None
    if trimmed or any(data.count(b"[") + data.count(b"{") > _MOST_BRACKETS for data in files.values()):
        raise too_big
    return files


def store(root: Path, student: str, assignment: str, time: datetime, files: Files) -> Upload:
    """Once this returns, the upload survives anything. If it raises OSError, there is no upload."""
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    upload = Upload(secrets.token_hex(8), student, assignment, time, digest(files), sums)
    is_first = not (root / "uploads").exists()
    path = private_folder(root / "uploads") / f"{time:%Y%m%d-%H%M%S-%f}-{upload.id}.zip"
    draft = path.with_name(f"._{path.name}")
    try:
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("upload.json", json.dumps(vars(upload) | {"time": time.isoformat()}))
            for name, data in files.items():
                archive.writestr(f"files/{name}", data)
        flush(draft)
        draft.rename(path)
        flush(path.parent, *([root] if is_first else []))
    except OSError:
        for leftover in (draft, path):
            leftover.unlink(missing_ok=True)
        raise
    return upload


def _paths(root: Path) -> list[Path]:
    """Oldest first."""
    return sorted(root.glob("uploads/[0-9]*.zip"))


def _read(path: Path, with_files: bool = True) -> tuple[Upload, Files]:
    with zipfile.ZipFile(path) as archive:
        facts = json.loads(archive.read("upload.json"))
        upload = Upload(**facts | {"time": datetime.fromisoformat(facts["time"])})
        return upload, {name: archive.read(f"files/{name}") for name in upload.files if with_files}


_DAMAGE = (zipfile.BadZipFile, KeyError, ValueError, TypeError, EOFError)


def waiting(root: Path) -> Iterator[Upload]:
    """Those that are not filed yet."""
    for path in _paths(root):
        try:
            yield _read(path, with_files=False)[0]
        except (FileNotFoundError, *_DAMAGE):
            continue


def with_uploads(course: Course) -> Course:
    """For a command, which must not overlook what the site acknowledged just before it stopped."""
    file_uploads(course)
    return course


def file_uploads(course: Course, backup: bool = True) -> list[Upload]:
    """Make attempts of all that is waiting. Safe to interrupt anywhere and run again."""
    filed: list[Upload] = []
    if not _paths(course.root):
        return filed
    with course.lock("collecting"), open_gradebook(course, backup) as db:
        paths = _paths(course.root)
        for batch in (paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)):
            with transaction(db):
                done = {path: upload for path in batch if (upload := _file(course, db, path))}
            for path, upload in done.items():  # its copy must be as safe before it goes
                for top in {
                    course.submitted(upload.student, upload.assignment).parent,
                    course.root / "attempts" / upload.student,
                }:
                    _flush_new(top / upload.assignment, path.stat().st_mtime)
                path.unlink()
            filed += done.values()
    return filed


def _flush_new(folder: Path, since: float) -> None:
    if folder.is_dir():
        new = [path for _, path in walk(folder) if path.stat().st_mtime >= since]
        flush(*new, *{path.parent for path in new}, folder, *folder.parents[:2])


def _file(course: Course, db: Database, path: Path) -> Upload | None:
    try:
        upload, files = _read(path)
    except _DAMAGE:  # it is listed among what could not be graded
        os.renames(path, course.root / "unassigned" / "uploads" / path.name)
        return None
    shelf, student = Shelf(course, db, upload.assignment), upload.student
    current = shelf.current(student)
    new = Submission.of({**files, TIMESTAMP: format_timestamp(upload.time), RECEIPT: Receipt(SITE).stored()})
    new = new.with_receipt(following(new, current, 0))
    in_place = current and (current.digest, current.stamp) == (new.digest, new.stamp)
    history = shelf.history(student, None if in_place else current)
    how = {"upload": upload.id, "files": upload.files}
    if any(event.data.get("upload") == upload.id for event in history.seen):
        return upload
    save_person(db, Person(student))
    later = (
        current and (time := shelf.time(current)) and time > upload.time and current.receipt.source == SITE
    )
    if in_place:  # a kill came between moving the folder and recording that
        add_attempt(db, upload.assignment, student, new, True, **how)
    elif not later:
        shelf.put(student, new, current, **how)
    elif not shelf.keep(student, new, **how):
        add_attempt(db, upload.assignment, student, new, False, **how)
    return upload
