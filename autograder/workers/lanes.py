"""Shares workers among jobs that arrive one by one, so that those that never end delay nobody for long.

Nobody knows beforehand which jobs are slow. So each gets a short turn, then if need be a longer one, and then
all the time it wants, and each turn starts afresh. Some workers are always kept for first turns. A job that
finds the lane of the last turn empty goes there at once, so nothing is run twice on a quiet day.
"""

import itertools
import math
import threading
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from typing import Generic, TypeVar

SHORT, MEDIUM, LONG = range(3)
_SHORTEST = 0.6  # seconds
_Job = TypeVar("_Job")


@dataclass(eq=False)
class Turn(Generic[_Job]):
    job: _Job
    owner: str
    kind: str  # jobs of one kind take about as long
    order: tuple[int, int]  # how many jobs its owner had waiting, and then when it came
    level: int = SHORT
    seconds: float = math.inf


class Lanes(Generic[_Job]):
    def __init__(self, workers: int) -> None:
        long = max(1, workers // 3)
        self._room = {LONG: long, MEDIUM: max(long, workers - long)}  # for turns of that level or above
        self._alone = workers == 1
        self._changed = threading.Condition()
        self._waiting: list[Turn[_Job]] = []
        self._running: list[Turn[_Job]] = []
        self._owned = Counter[str]()
        self._durations = defaultdict[str, deque[float]](lambda: deque(maxlen=40))
        self._arrivals = itertools.count()
        self._closed = False

    def add(self, job: _Job, owner: str, kind: str) -> None:
        with self._changed:
            self._waiting.append(Turn(job, owner, kind, (self._owned[owner], next(self._arrivals))))
            self._owned[owner] += 1
            self._changed.notify()

    def take(self, wait: bool = True) -> Turn[_Job] | None:
        """The next turn, or None once closed. Hand it back with `finished` or `again`."""
        with self._changed:
            while not self._closed:
                if possible := [turn for turn in self._waiting if self._has_room(turn.level)]:
                    # The long lane goes to whoever has waited for it, or those would starve on a busy day.
                    turn = min(possible, key=lambda t: (t.level != LONG, t.level, t.order))
                    self._waiting.remove(turn)
                    unlimited = self._has_room(LONG) and not (self._waiting or self._alone)
                    turn.level = LONG if unlimited else turn.level
                    turn.seconds = (self._short(turn.kind), 8 * self._short(turn.kind), math.inf)[turn.level]
                    self._running.append(turn)
                    return turn
                if not wait:
                    break
                self._changed.wait()
        return None

    def _has_room(self, level: int) -> bool:
        levels = [each for each in self._room if each <= level]
        return all(sum(turn.level >= each for turn in self._running) < self._room[each] for each in levels)

    def _short(self, kind: str) -> float:
        """The length of a first turn. It follows the quickest recent jobs, so endless loops add nothing."""
        recent = sorted(self._durations[kind])
        return max(_SHORTEST, 6 * recent[len(recent) // 5]) if len(recent) >= 5 else _SHORTEST

    def finished(self, turn: Turn[_Job], seconds: float | None) -> None:
        """End a turn. `seconds` is how long it took, or None if it met a limit and so is not typical."""
        with self._changed:
            self._running.remove(turn)
            self._owned[turn.owner] -= 1
            self._durations[turn.kind].extend([] if seconds is None else [seconds])
            self._changed.notify_all()

    def again(self, turn: Turn[_Job], gave_way: bool) -> None:
        with self._changed:
            self._running.remove(turn)
            turn.level += gave_way
            self._waiting.append(turn)
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
