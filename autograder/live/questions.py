"""One question's answers across the class, and who is marking which."""

import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from ..record.access import derived
from ..record.standing import Line, Standing

_CLAIM_SECONDS = 300


@dataclass(frozen=True)
class Answer:
    key: str  # stands for the student in an address, so that names can stay hidden
    standing: Standing
    line: Line
    teammates: tuple["Answer", ...] = ()  # with the same work, marks and comment

    @property
    def marked(self) -> bool:
        return is_marked(self.standing, self.line)


def can_be_marked(standing: Standing) -> bool:
    return bool(standing.result and standing.result.status != "unreadable")


def is_marked(standing: Standing, line: Line) -> bool:
    """A mark that was given to an earlier attempt has to be looked at again."""
    earlier = line.decision and standing.stored and line.decision.digest != standing.stored.digest
    return line.score is not None and not earlier


def answers_to(question: str, standings: Iterable[Standing], secret: bytes) -> list[Answer]:
    """In an order that is the same for every TA, and says nothing of names."""
    found = [
        Answer(derived(secret, "answer", standing.assignment, standing.person.id)[:12], standing, line)
        for standing in filter(can_be_marked, standings)
        for line in standing.lines
        if line.item.id == question and line.item.manual
    ]
    teams = defaultdict[Hashable, list[Answer]](list)
    for answer in sorted(found, key=lambda answer: answer.key):
        teams[_team(answer.standing, answer.line)].append(answer)
    return [replace(first, teammates=tuple(rest)) if rest else first for first, *rest in teams.values()]


def progress(standings: Iterable[Standing], place: int) -> tuple[int, int]:
    """How many answers to the rubric's item in this place are marked, and of how many."""
    marked = {
        _team(s, s.lines[place]): is_marked(s, s.lines[place]) for s in filter(can_be_marked, standings)
    }
    return sum(marked.values()), len(marked)


def _team(standing: Standing, line: Line) -> Hashable:
    """A group's work is marked once, but for any member who has been given something of their own."""
    if not ((work := standing.submission) and work.receipt.shared):
        return standing.person.id
    return work.receipt.group, work.digest, line.decision, standing.comments.get(line.item.id)


class Claims:
    """Steers TAs to different answers. It forbids nothing: a change is checked when it is saved."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._open: dict[str, tuple[str, str, float]] = {}  # by TA: the question, the answer, and until when

    def others(self, who: str, question: str) -> dict[str, str]:
        """By answer, the other TA who has it open."""
        with self._lock:
            return {
                key: other
                for other, (about, key, until) in self._open.items()
                if other != who and about == question and until > time.monotonic()
            }

    def take(self, who: str, answer: Answer) -> None:
        with self._lock:
            self._open[who] = answer.line.item.id, answer.key, time.monotonic() + _CLAIM_SECONDS

    def next_unmarked(self, who: str, answers: list[Answer], after: str) -> Answer | None:
        """One that somebody else has open is given only when no other is left."""
        with self._lock:
            unmarked = [answer for answer in answers if not answer.marked]
            taken = self.others(who, unmarked[0].line.item.id) if unmarked else {}
            found = min(unmarked, key=lambda a: (a.key in taken, a.key <= after, a.key), default=None)
            if found:
                self.take(who, found)
            return found
