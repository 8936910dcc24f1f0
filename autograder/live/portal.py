"""All that a student can ask for and do. The pages and the API call the same functions."""

import contextlib
import io
import threading
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..course.assignment import Assignment
from ..course.submission import TIMESTAMP, Submission, format_timestamp
from ..engine.submission.choose import doubts_about
from ..errors import Refusal
from ..intake import uploads
from ..intake.shelf import find_attempt
from ..intake.uploads import Upload
from ..marking.by_question import ask_for_regrade
from ..messages import Message
from ..notebook.cells import Unreadable
from ..outputs import scores
from ..outputs.work import Reader, Shown
from ..record.database import open_gradebook
from ..record.events import actor
from ..record.standing import Standing
from ..record.timing import Clock, Timing
from ..storage import Files, walk
from .attempts import Attempts, AttemptView, now
from .queue import Queue, QueuedAttempt
from .watch import Watch, log


class NotFound(Exception):
    """There is no such thing, or it is not this student's: they cannot tell which."""


class Declined(Exception):
    """An upload was not stored. `kind` is "closed", "unreadable", "doubtful" or "not_stored"."""

    def __init__(self, kind: str, *why: Message) -> None:
        self.kind, self.why = kind, why


@dataclass(frozen=True)
class Terms:
    """What handing in would mean for one student at one moment."""

    timing: Timing
    closes: datetime | None
    closed: bool


@dataclass(frozen=True)
class Verdict:
    assignment: str
    attempt: AttemptView
    standing: Standing
    queued: bool = False

    @property
    def status(self) -> str:
        return "withheld" if self.attempt.hidden else "queued" if self.queued else self.standing.status


@dataclass(frozen=True)
class Overview:
    name: str
    terms: Terms
    files: list[str]  # of the release
    verdicts: list[Verdict]  # newest first
    standing: Standing  # that counts
    attempts: Attempts

    @property
    def counting(self) -> Verdict | None:
        return next((verdict for verdict in self.verdicts if verdict.attempt.counts), None)


class Portal:
    def __init__(self, watch: Watch, queue: Queue) -> None:
        self.watch, self._queue = watch, queue
        self._reading = threading.Semaphore(2)  # a notebook takes many times its size while it is read

    def _released(self, name: str) -> Assignment:
        course = self.watch.course
        if not ((assignment := self.watch.assignment(name)) and course.released(name).is_dir()):
            raise NotFound
        return assignment

    def terms(self, student: str, name: str, moment: datetime) -> Terms:
        clock, row = (
            Clock(self.watch.course.settings, name, self.watch.roll.directory),
            self.watch.rows(name).get(student),
        )
        closes = clock.closes(student, row)
        return Terms(clock.if_handed_in(student, row, moment), closes, bool(closes and moment > closes))

    def handout(self, name: str) -> tuple[str, bytes]:
        self._released(name)
        return as_one_file(
            name, {path: file.read_bytes() for path, file in walk(self.watch.course.released(name))}
        )

    def hand_in(
        self,
        student: str,
        name: str,
        sent: Iterable[tuple[str, bytes]],
        moment: datetime,
        sure: bool,
        accepted: float,
    ) -> Upload:
        """`sure` passes over doubts about the files. `accepted` is the late share that they know of."""
        assignment, terms = self._released(name), self.terms(student, name, moment)
        if terms.closed:
            raise Declined("closed", Message("closed"))
        replacing = self.watch.course.submitted(student, name).exists()
        try:
            with self._reading:
                files = uploads.unpack(sent)
                doubts = _doubts(assignment, files, replacing)
        except Unreadable as unreadable:
            raise Declined("unreadable", unreadable.message) from None
        doubts = [] if sure else doubts
        if terms.timing.share > accepted + 1e-9 and replacing:
            doubts.append(Message("would_be_late", {"percent": 100 * terms.timing.share}))
        if doubts:
            raise Declined("doubtful", *doubts)
        try:
            upload = uploads.store(self.watch.root, student, name, moment, files)
        except OSError as error:
            log.error("An upload by %s could not be stored: %s", student, error)
            raise Declined("not_stored", Message("not_stored")) from None
        self._queue.arrived(upload)
        return upload

    @contextlib.contextmanager
    def _attempts(self, student: str, name: str) -> Iterator[Attempts]:
        assignment = self._released(name)
        with open_gradebook(self.watch.course, backup=False, patience=10) as db:
            yield Attempts(self.watch, db, assignment, student)

    def overview(self, student: str, name: str, with_history: bool = True) -> Overview:
        unfiled = [
            u for u in list(self._queue.unfiled.values()) if (u.student, u.assignment) == (student, name)
        ]
        with self._attempts(student, name) as attempts:
            wanted = [each for each in attempts.all if with_history or each.counts]
            verdicts = [self._verdict(attempts, each, asked=each.counts) for each in wanted]
            standing = attempts.standing(attempts.counting)
        new = [upload for upload in unfiled if not attempts.find(upload.id)]
        verdicts += [self._waiting(upload, len(attempts.all) + n) for n, upload in enumerate(new, 1)]
        files = [path for path, _ in walk(self.watch.course.released(name))]
        return Overview(name, self.terms(student, name, now()), files, verdicts[::-1], standing, attempts)

    def verdict(self, student: str, key: str, name: str = "") -> Verdict:
        """Without `name`, only an upload is found."""
        upload = self._queue.unfiled.get(key) or self._queue.awaited.get(key)
        if upload and upload.student == student:
            return self._waiting(upload, 0)
        if not name:
            query = """SELECT 1 FROM spingrade_event WHERE assignment = ? AND student = ?
                AND kind = 'attempt' AND json_extract(data, '$.upload') = ?"""
            with open_gradebook(self.watch.course, backup=False, patience=10) as db:
                names = self.watch.released()
                name = next(
                    (each for each in names if db.execute(query, [each, student, key]).fetchone()), ""
                )
        with self._attempts(student, name) as attempts:
            if not (attempt := attempts.find(key)):
                raise NotFound
            return self._verdict(attempts, attempt, asked=True)

    def cells(self, student: str, verdict: Verdict, language: str) -> list[Shown]:
        if not verdict.standing.stored:
            return []
        course, name = self.watch.course, verdict.assignment
        work = find_attempt(course, name, student, verdict.attempt.digest)
        with self._reading:
            return Reader(course, self._released(name), language, colours=True).cells(verdict.standing, work)

    def ask_for_regrade(self, student: str, name: str, place: int, text: str) -> None:
        """`place` is the item's among those shown, since a check's id may hold its expected value."""
        counting = self.overview(student, name, with_history=False).counting
        lines = counting.standing.lines if counting else ()
        if not (0 <= place < len(lines) and lines[place].score is not None):
            raise NotFound
        actor.set(student)
        ask_for_regrade(self.watch.course, name, student, lines[place].item.id, text)

    def _verdict(self, attempts: Attempts, attempt: AttemptView, asked: bool) -> Verdict:
        """An upload whose result has gone stale is graded again when its owner asks after it."""
        work = QueuedAttempt(attempts.assignment.name, attempts.student, attempt.digest)
        stale = bool(attempt.uploaded) and attempt.shown and not attempts.is_current(attempt)
        if stale and asked:
            self._queue.add(work)
        queued = stale and (asked or self._queue.holds(work))
        return Verdict(work.assignment, attempt, attempts.standing(attempt), queued)

    def _waiting(self, upload: Upload, number: int) -> Verdict:
        stamp = format_timestamp(upload.time)
        attempt = AttemptView(upload.id, number, upload.digest, stamp.decode(), upload.time, upload.files)
        timing = self.terms(upload.student, upload.assignment, upload.time).timing
        person, submission = (
            self.watch.roll.directory.person(upload.student),
            Submission(bookkeeping={TIMESTAMP: stamp}),
        )
        standing = Standing(person, upload.assignment, "pending", (), None, submission, timing)
        return Verdict(upload.assignment, attempt, standing, queued=True)

    def own_files(self, student: str, name: str, key: str) -> tuple[str, bytes]:
        digest = self.verdict(student, key, name).attempt.digest
        if not (submission := find_attempt(self.watch.course, name, student, digest)):
            raise NotFound
        return as_one_file(f"{name}-{key}", submission.files)


def as_scores_object(verdict: Verdict, language: str) -> dict[str, Any]:
    """As `scores --format json` gives it, less what is for the staff alone."""
    standing, attempt = verdict.standing, verdict.attempt
    record = scores.in_full(standing, language)
    for check, line in zip(record["checks"], standing.lines, strict=True):
        check["id"] = line.item.id.removesuffix(line.item.grade_id) + (
            line.item.public_id or line.item.grade_id
        )
    notes = list(standing.result.notes if standing.result else [])
    notes += [Message(attempt.hidden)] if attempt.hidden else []
    notes += [Message("held")] if standing.holds else []
    notes += [Message("our_fault")] if verdict.status == "grader_error" else []
    own = {"status": verdict.status, "notes": " ".join(note.text(language) for note in notes)}
    without: dict[str, Any] = {"checks": []} if verdict.status in ("queued", "withheld") else {}
    counts = None if verdict.queued and not attempt.number else attempt.counts
    return {"id": attempt.id, "counts": counts, "files": attempt.files, **record, **own, **without}


def _doubts(assignment: Assignment, files: Files, replacing: bool) -> list[Message]:
    try:
        return doubts_about(assignment, files, replacing)
    except Refusal:  # the master is broken, which is no reason to turn work away
        return []


def as_one_file(name: str, files: Files) -> tuple[str, bytes]:
    if len(files) == 1:
        [(path, data)] = files.items()
        return path.rpartition("/")[2], data
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, data in files.items():
            archive.writestr(f"{name}/{path}", data)
    return f"{name}.zip", content.getvalue()
