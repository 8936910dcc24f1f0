"""Files uploads, has them graded, and records the results.

The queue itself is in memory only. What belongs in it follows from uploads/ and the record, so it is the same
after a restart.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue

from ..course.assignment import Assignment
from ..course.results import GAVE_WAY, Job, Result
from ..course.submission import Submission
from ..errors import Refusal
from ..grading.recording import copy_times, record, write_copies
from ..intake import uploads
from ..intake.shelf import find_attempt
from ..intake.uploads import Upload
from ..messages import BREAKDOWNS
from ..record.database import open_gradebook
from ..record.events import Database, transaction
from ..record.history import Stored, histories
from ..record.standing import Ledger
from ..workers.lanes import Lanes, Turn
from ..workers.pool import Pool
from .attempts import Attempts
from .watch import Watch, log

_PAUSE = 2.0  # seconds between looks at the course, and before trying again what failed
_BACKUP_SECONDS = 600


@dataclass(frozen=True)
class QueuedAttempt:
    assignment: str
    student: str
    digest: str


Done = tuple[QueuedAttempt, Assignment, Result]


class Queue:
    def __init__(self, watch: Watch, make_pool: Callable[[], Pool]) -> None:
        self._watch, self._make_pool, self._pool = watch, make_pool, make_pool()
        self._lanes = Lanes[QueuedAttempt](self._pool.workers)
        self._lock = threading.Lock()
        self._queued: set[QueuedAttempt] = set()
        self._faults: set[tuple[QueuedAttempt, str]] = set()
        self._inbox: SimpleQueue[Done | None] = SimpleQueue()  # None only wakes the clerk
        self._fingerprints: dict[str, str] = {}
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(self._pool.workers)]
        self._threads.append(threading.Thread(target=self._clerk, daemon=True))
        self.unfiled: dict[str, Upload] = {upload.id: upload for upload in uploads.waiting(watch.root)}
        self.awaited: dict[str, Upload] = {}  # filed, and waiting for a verdict that will be shown

    def start(self) -> None:
        """Raises Refusal unless the workers can confine student code."""
        course = self._watch.course
        names = sorted(self._watch.released(), key=lambda name: course.released(name).stat().st_mtime)
        latest = self._watch.assignment(names[-1]) if names else None
        assignment = latest or Assignment("none", {}, 0, course.settings.limits, "en")
        for _ in self._pool.run(assignment, [(n, Job(preparing=True)) for n in range(self._pool.workers)]):
            pass
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._lanes.close()
        self._inbox.put(None)
        self._pool.close()
        if self._threads[-1].is_alive():
            self._threads[-1].join(30)

    def arrived(self, upload: Upload) -> None:
        self.unfiled[upload.id] = upload
        self._inbox.put(None)

    def add(self, work: QueuedAttempt) -> None:
        with self._lock:
            if work not in self._queued:
                self._queued.add(work)
                self._lanes.add(work, work.student, work.assignment)

    def holds(self, work: QueuedAttempt) -> bool:
        return work in self._queued

    # The workers' threads

    def _work(self) -> None:
        while turn := self._lanes.take():
            pool = self._pool
            try:
                self._run(turn, pool)
            except Exception as error:
                if self._stopping.is_set():
                    return
                log.error(
                    "Grading will be tried again: %s",
                    error,
                    exc_info=not isinstance(error, Refusal | OSError),
                )
                self._stopping.wait(_PAUSE)
                self._lanes.again(turn, gave_way=False)
                self._mend(pool)

    def _run(self, turn: Turn[QueuedAttempt], pool: Pool) -> None:
        work, began = turn.job, time.monotonic()
        assignment = self._watch.assignment(work.assignment)
        submission = find_attempt(self._watch.course, work.assignment, work.student, work.digest)
        if not (assignment and submission):
            log.error("%s: the files of an attempt by %s are gone.", work.assignment, work.student)
            self._lanes.finished(turn, None)
            return
        [(_, result)] = pool.run(assignment, [(None, Job(submission.files, seconds=turn.seconds))])
        fault = work, assignment.fingerprint
        if result == GAVE_WAY or self._stopping.is_set():
            self._lanes.again(turn, gave_way=True)
        elif result.status == "grader_error" and fault not in self._faults:  # a worker may only have died
            self._faults.add(fault)
            self._lanes.again(turn, gave_way=False)
        else:
            usual = result.marks and not any(mark.message.kind in BREAKDOWNS for mark in result.marks)
            self._lanes.finished(turn, time.monotonic() - began if usual else None)
            self._inbox.put((work, assignment, result))

    def _mend(self, pool: Pool) -> None:
        """Connect again to a scheduler that went away."""
        try:
            pool.check_alive()
        except Refusal:
            try:
                new = self._make_pool()
            except Refusal:
                return
            with self._lock:
                self._pool, pool = (new, pool) if self._pool is pool else (self._pool, new)
            pool.close()

    # The clerk's thread, which alone writes

    def _clerk(self) -> None:
        done: list[Done] = []
        looked = backed_up = -_PAUSE
        while True:
            stopping = self._stopping.is_set()
            try:
                self._file()
                self._record(done)
                if time.monotonic() - looked > _PAUSE:
                    looked = time.monotonic()
                    self._look_for_edits()
                if stopping or time.monotonic() - backed_up > _BACKUP_SECONDS:
                    with open_gradebook(self._watch.course):
                        backed_up = time.monotonic()
            except Exception as error:
                log.error(
                    "Nothing is lost, and this will be tried again: %s",
                    error,
                    exc_info=not isinstance(error, Refusal | OSError),
                )
                self._stopping.wait(_PAUSE)
            if stopping:
                return
            done += self._results()

    def _results(self) -> list[Done]:
        """All that have come, once anything has."""
        found = []
        try:
            found.append(self._inbox.get(timeout=_PAUSE))
            while True:
                found.append(self._inbox.get_nowait())
        except Empty:
            return [each for each in found if each]

    def _file(self) -> None:
        stored = list(self.unfiled.values())  # a command may file some of them before we do
        uploads.file_uploads(self._watch.course, backup=False)
        if not stored:
            return
        with open_gradebook(self._watch.course, backup=False) as db:
            for upload in stored:
                if assignment := self._watch.assignment(upload.assignment):
                    attempts = Attempts(self._watch, db, assignment, upload.student)
                    self._add_owed(attempts)
                    waits = self.holds(QueuedAttempt(upload.assignment, upload.student, upload.digest))
                    if waits and (own := attempts.find(upload.id)) and own.shown:
                        self.awaited[upload.id] = upload
                del self.unfiled[upload.id]

    def _add_owed(self, attempts: Attempts, held_too: bool = False) -> None:
        for attempt in [*attempts.owed(), *(attempts.held() if held_too else ())]:
            self.add(QueuedAttempt(attempts.assignment.name, attempts.student, attempt.digest))

    def _look_for_edits(self) -> None:
        """Uploads that never got a verdict, or got a grader error under other checks, are graded now.

        So is held work as the site starts: it may now have the library, or the sandbox, that it lacked.
        """
        for name in self._watch.course.names():
            assignment = self._watch.assignment(name)
            if assignment and self._fingerprints.get(name) != assignment.fingerprint:
                query = """SELECT DISTINCT student FROM spingrade_event
                    WHERE assignment = ? AND kind = 'attempt' AND json_extract(data, '$.upload') NOT NULL"""
                with open_gradebook(self._watch.course, backup=False) as db:
                    for [student] in db.execute(query, [name]).fetchall():
                        attempts = Attempts(self._watch, db, assignment, student)
                        self._add_owed(attempts, held_too=name not in self._fingerprints)
                self._fingerprints[name] = assignment.fingerprint

    def _record(self, done: list[Done]) -> None:
        if not done:
            return
        by_name, outdated = defaultdict[str, list[Done]](list), []
        for work, assignment, result in done:
            current = self._watch.assignment(work.assignment)
            if current and current.fingerprint == assignment.fingerprint:
                by_name[work.assignment].append((work, assignment, result))
            else:
                outdated.append(work)
        with open_gradebook(self._watch.course, backup=False) as db, transaction(db):
            for own in by_name.values():
                self._record_one_assignment(db, own)
        with self._lock:
            self._queued -= {work for work, _, _ in done}
        for work in outdated:
            self.add(work)
        for key, upload in list(self.awaited.items()):
            if not self.holds(QueuedAttempt(upload.assignment, upload.student, upload.digest)):
                del self.awaited[key]
        done.clear()

    def _record_one_assignment(self, db: Database, done: list[Done]) -> None:
        course, assignment, roll = self._watch.course, done[0][1], self._watch.roll
        name, students = assignment.name, sorted({work.student for work, _, _ in done})
        before, results = histories(db, name, students), []
        for work, _, result in done:
            if not before[work.student].is_superseded(work.digest):
                write_copies(course, assignment, work.student, result)
            if result.fault:
                log.error("%s, %s: %s", name, work.student, result.fault)
            stored = Stored(assignment.fingerprint, work.digest, True, replace(result, copies={}))
            results.append((work.student, stored))
        # The attempt that counts goes last.
        results.sort(
            key=lambda pair: [a.data["digest"] for a in before[pair[0]].attempts[-1:]] == [pair[1].digest]
        )
        record(course, db, assignment, results, before)
        ledger, rows = Ledger(course, db, assignment, roll.directory, [], students), self._watch.rows(name)
        for student in students:
            submission = Submission.read(course.submitted(student, name))
            copy_times(
                course, db, name, [ledger.standing(student, done[0][2].rubric, submission, rows.get(student))]
            )
