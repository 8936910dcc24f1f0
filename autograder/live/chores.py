"""The staff's long jobs: taking in files, grading, and sending scores. An assignment has one at a time."""

import contextvars
import re
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..course.folder import Course
from ..errors import Refusal
from ..grading.batch import Batch
from ..intake.collect import Request, collect
from ..intake.roster import import_roster
from ..outputs import terminal
from ..outputs.push import push
from ..workers.pool import Pool
from .watch import Watch, log

MAX_DOWNLOAD = 4 * 10**9
_DAY = 24 * 3600


@dataclass
class Chore:
    step: str = "Starting"  # empty once it has ended
    done: int = 0
    total: int = 0
    lines: list[str] = field(default_factory=list)
    failure: str = ""

    def advance(self, assignment: str, done: int, total: int) -> None:
        self.done, self.total = done, total


class Chores:
    def __init__(self, watch: Watch, make_pool: Callable[[], Pool]) -> None:
        self._watch, self._make_pool, self._lock = watch, make_pool, threading.Lock()
        self._incoming = watch.root / "private" / "incoming"
        self.latest: dict[str, Chore] = {}

    def add_piece(self, key: str, file: str, offset: int, content: bytes) -> None:
        """A class's zip is larger than one request may be."""
        if offset + len(content) > MAX_DOWNLOAD:
            raise Refusal(f"A file can be at most {MAX_DOWNLOAD // 10**9} GB.")
        for abandoned in (
            old for old in self._incoming.glob("*") if old.stat().st_mtime < time.time() - _DAY
        ):
            shutil.rmtree(abandoned, ignore_errors=True)
        path = self._incoming / key / file
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as whole:
            if whole.tell() != offset:
                raise Refusal(f"{file} arrived out of order. Send it again.")
            whole.write(content)

    def received(self, key: str) -> Path:
        if not (found := next((self._incoming / key).glob("*"), None)):
            raise Refusal("That file did not arrive. Send it again.")
        return found

    def sheet(self, name: str) -> Path | None:
        """The one that was last sent for this assignment."""
        return next((self._watch.root / "private" / "sheets" / name).glob("*"), None)

    def start(
        self,
        name: str,
        sheet: Path | None = None,
        work: Path | None = None,
        students: Sequence[str] = (),
        zone: str = "",
    ) -> None:
        """Read the sheet, collect the work, and grade whatever is new."""
        course, sent = self._watch.course, [path for path in (sheet, work) if path]

        def run(chore: Chore) -> None:
            try:
                if sheet:
                    self._read_sheet(course, name, sheet, zone, chore)
                if work:
                    chore.step = f"Collecting {work.name}"
                    done = collect(course, Request(name, work, students))
                    chore.lines += terminal.collected_lines(name, done)
                    chore.lines += [f"No owner: {why}" for _, why in done.unassigned]
                self._grade(course, name, chore)
            finally:
                for path in sent:
                    if path.is_relative_to(self._incoming):
                        shutil.rmtree(path.parent, ignore_errors=True)

        self._begin(name, run)

    def push(self, name: str) -> None:
        def run(chore: Chore) -> None:
            chore.step = "Sending scores"
            pushed = push(self._watch.course, [name], chore.advance)
            chore.lines, chore.failure = pushed.lines, "Some scores did not arrive." * pushed.failed

        self._begin(name, run)

    def _begin(self, name: str, run: Callable[[Chore], None]) -> None:
        def guarded() -> None:
            try:
                run(chore)
            except (Refusal, OSError) as refusal:
                chore.failure = re.sub(rf"{re.escape(str(self._incoming))}/\w+/", "", str(refusal))
            except Exception:
                log.exception("A job on %s failed.", name)
                chore.failure = "Something went wrong on our side. The server's log says what."
            finally:
                chore.step = ""

        with self._lock:
            if name in self.latest and self.latest[name].step:
                raise Refusal(f"A job on {name} is running. Try again when that has finished.")
            self.latest[name] = chore = Chore()
        threading.Thread(target=contextvars.copy_context().run, args=[guarded], daemon=True).start()

    def _read_sheet(self, course: Course, name: str, sheet: Path, zone: str, chore: Chore) -> None:
        chore.step = f"Reading {sheet.name}"
        imported = import_roster(course, sheet, zone)
        chore.lines += [f"{sheet.name}: {imported.added} students added, {imported.updated} already known."]
        chore.lines += imported.notes
        folder = course.root / "private" / "sheets" / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        shutil.copy(sheet, folder)

    def _grade(self, course: Course, name: str, chore: Chore) -> None:
        chore.step = "Grading"
        with self._make_pool() as pool:
            summary = Batch(course, pool, progress=chore.advance).grade([name])
        chore.lines.append(f"Graded {summary.graded.get(name, 0)} new or changed submissions.")
        chore.lines += [f"{who}: moved from {old:g} to {new:g}." for _, who, old, new in summary.moved]
