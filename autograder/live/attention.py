"""What needs a person in one assignment."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..course.folder import Course
from ..course.rubric import Item
from ..outputs import groups
from ..record.criteria import RegradeRequest
from ..record.standing import Standing
from ..storage import walk
from .questions import progress

# Notes that another part of the page shows, or that ask for nothing.
_TOLD_ELSEWHERE = ("needs_marking", "asks", "ungraded", "stale", "untimed", "accepted", "broke_down")


@dataclass(frozen=True)
class Attention:
    name: str
    statuses: Counter[str]
    mean: float | None
    max_score: float | None
    ungraded: list[Standing]
    holds: list[groups.Group]
    requests: list[tuple[Standing, RegradeRequest]]
    questions: list[tuple[Item, int, int]]  # each with how many answers are marked, and of how many
    notes: dict[str, list[Standing]]
    unassigned: dict[str, list[str]]  # the names of the files, by their folder

    @property
    def tasks(self) -> list[str]:
        counts = {
            "to grade": len(self.ungraded),
            "without an owner": len(self.unassigned),
            "held": len({student for group in self.holds for student in group.members}),
            "unreadable": self.statuses["unreadable"],
            "with a grader error": self.statuses["grader_error"],
            "to mark": sum(total - marked for _, marked, total in self.questions),
            "asking for a regrade": len(self.requests),
        }
        return [f"{count} {what}" for what, count in counts.items() if count]


def attention(course: Course, name: str, standings: Collection[Standing], language: str) -> Attention:
    scores = [score for standing in standings if (score := standing.score) is not None]
    first = next(iter(standings), None)
    questions = [
        (line.item, *progress(standings, place))
        for place, line in enumerate(first.lines if first else ())
        if line.item.manual
    ]
    notes = defaultdict(list)
    for standing in standings:
        unscored = standing.status in ("unreadable", "grader_error")
        about_the_code = standing.result.notes if standing.result and not unscored else ()
        for note in standing.notes:
            if note.kind not in _TOLD_ELSEWHERE and note not in about_the_code:
                notes[note.text(language)].append(standing)
    return Attention(
        name,
        Counter(standing.status for standing in standings),
        statistics.fmean(scores) if scores else None,
        first.max_score if first else None,
        [s for s in standings if any(note.kind in ("ungraded", "stale") for note in s.notes)],
        groups.holds([*standings], language),
        [(s, request) for s in standings for request in s.requests if request.answer is None],
        questions,
        dict(sorted(notes.items(), key=lambda each: (each[1][0].status == "graded", -len(each[1])))),
        {key: [path for path, _ in walk(folder)] for key, folder in unassigned(course, name).items()},
    )


def unassigned(course: Course, name: str) -> dict[str, Path]:
    return {path.name: path for path in sorted((course.root / "unassigned" / name).glob("[!.]*/"))}
