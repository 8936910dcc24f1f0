"""Runs a notebook as nbgrader does: cell by cell, where an error or a timeout ends the cell and nothing more.

Only a crash, or code that cannot be interrupted, costs the process. A fresh one then runs the notebook again
as far as the statement at fault, and goes on with the next cell.
"""

import contextlib
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

from ...notebook.cells import Unreadable
from ...notebook.statements import parse, plain_python
from ..wire.protocol import Piece, do_request, run_request
from .place import RESTART_SECONDS, NotebookRunner, Place
from .replies import Answer, Reply

_GIVE_UP_AFTER = 40  # times the limit for one cell
_Value = TypeVar("_Value")


class Restart(Exception):
    """The notebook must begin again in a fresh process."""


class CellRunner(NotebookRunner):
    def __init__(self, place: Place, code: str, sources: Mapping[int, str]) -> None:
        """`code` shows which libraries will be needed."""
        super().__init__(place, sources)
        self._code = code
        self._fatal: dict[Hashable, tuple[int, Reply]] = {}  # by piece, the statement that cost the process
        self._spent = 0.0

    def through(self, run: Callable[[], _Value]) -> _Value:
        """Call `run` with a fresh process, again and again until it gets to its end."""
        while True:
            with contextlib.suppress(Restart), contextlib.closing(self):
                self.start(self._code).interrupts = True
                self.ask(do_request("judging"), self.place.limits.cell_seconds)
                return run()

    def run(self, key: Hashable, piece: Piece, answer: Answer | None = None) -> list[Reply]:
        """Run a piece, which `key` names across restarts. Only the last of the replies can be an error."""
        assert self.process
        meter, limit = self.process.meter, self.place.limits.cell_seconds
        if self._spent > max(_GIVE_UP_AFTER * limit, 60):
            raise Unreadable("never_finished", file=self.place.path, limit=int(self._spent))
        stop, fatal = self._fatal.get(key, (None, None))
        wanted = piece.statements[:stop]
        request, replies = run_request([piece._replace(statements=wanted)]), list[Reply]()
        for position in range(len(wanted)):
            replies.append(reply := self.ask(request, None if position else limit, answer))
            request = []
            if reply.error:
                break
        self._spent += meter.used if replies else 0
        if replies and replies[-1].ended:
            self._fatal[key] = len(replies) - 1, replies[-1]
            self._spent += RESTART_SECONDS
            raise Restart
        if fatal and not (replies and replies[-1].error):
            replies.append(fatal._replace(ended=False))
        return replies

    def is_fatal(self, key: Hashable) -> bool:
        return key in self._fatal


def piece_of(number: int, source: str, numbered: bool = True) -> Piece:
    """A whole cell, which an error ends."""
    parsed = parse(source)
    wanted: list[tuple[int, list[str]]] = [(n, []) for n in range(len(parsed.statements))]
    code = plain_python(source)
    return Piece(number, source, wanted, len(parsed.statements), code, parsed.wrapper, numbered, halts=True)
