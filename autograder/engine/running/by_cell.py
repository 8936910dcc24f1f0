"""Runs a notebook as nbgrader does: cell by cell, where an error or a timeout ends the cell and nothing more.

Only a crash, or code that cannot be interrupted, costs the process. A fresh one then runs the notebook again
as far as the statement at fault, and goes on with the next cell.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ...course.settings import Limits
from ...notebook.cells import Unreadable
from ...notebook.statements import parse, plain_python
from ...storage import Files
from ..confine.launcher import Sandbox
from ..confine.process import Process
from ..wire.protocol import Piece, do_request, run_request
from .replies import Answer, Reply, ask

_GIVE_UP_AFTER = 40  # times the limit for one cell
_RESTART_SECONDS = 0.1


@dataclass(frozen=True)
class Place:
    """Where a notebook runs."""

    sandbox: Sandbox
    limits: Limits
    path: str  # of the notebook, among the files
    files: Files


class Restart(Exception):
    """The process is gone, and the notebook must begin again."""


class Runner:
    def __init__(self, place: Place, code: str, sources: dict[int, str]) -> None:
        """`code` shows which libraries will be needed, and `sources` are the student's cells, by number."""
        self._place, self._code, self._sources = place, code, sources
        self._process: Process | None = None
        self._fatal: dict[object, tuple[int, Reply]] = {}
        self._spent = 0.0

    def through(self, run: Callable[[], None]) -> None:
        """Call `run` in a fresh process, until it gets to its end."""
        while True:
            with contextlib.suppress(Restart), self._started():
                return run()

    @contextlib.contextmanager
    def _started(self) -> Iterator[None]:
        place = self._place
        self._process = place.sandbox.start(
            place.files, self._code, place.limits, place.path.rpartition("/")[0]
        )
        self._process.interrupts = True
        with contextlib.closing(self._process):
            self.ask(do_request("judging"), place.limits.cell_seconds)
            yield

    def ask(self, request: list[object], seconds: float | None, answer: Answer | None = None) -> Reply:
        assert self._process
        return ask(self._process, request, seconds, self._sources, self._place.limits.memory_mb, answer)

    def run(self, key: object, piece: Piece, answer: Answer | None = None) -> list[Reply]:
        """A reply for each statement that ran. Only the last can be an error."""
        assert self._process
        limit = self._place.limits.cell_seconds
        if self._spent > max(_GIVE_UP_AFTER * limit, 60):
            raise Unreadable("never_finished", file=self._place.path, limit=int(self._spent))
        stop, fatal = self._fatal.get(key, (None, None))
        wanted = piece.statements[:stop]
        request, replies = run_request([piece._replace(statements=wanted)]), list[Reply]()
        for position in range(len(wanted)):
            replies.append(reply := self.ask(request, None if position else limit, answer))
            request = []
            if reply.error:
                break
        self._spent += self._process.meter.used if replies else 0
        if replies and replies[-1].ended:
            self._fatal[key] = len(replies) - 1, replies[-1]
            self._spent += _RESTART_SECONDS
            raise Restart
        return (
            [*replies, fatal._replace(ended=False)]
            if fatal and not (replies and replies[-1].error)
            else replies
        )

    def is_fatal(self, key: object) -> bool:
        return key in self._fatal


def piece_of(number: int, source: str, numbered: bool = True) -> Piece:
    parsed = parse(source)
    wanted: list[tuple[int, list[str]]] = [(n, []) for n in range(len(parsed.statements))]
    code = plain_python(source)
    return Piece(number, source, wanted, len(parsed.statements), code, parsed.wrapper, numbered, halts=True)
