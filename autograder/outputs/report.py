"""One page for the instructor on how the class did."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..course.folder import Course
from ..grading.current import load_standings
from ..record.standing import Standing
from ..storage import write_file
from .pages import template

_STATUSES = {
    "graded": "graded [ko] 채점 완료",
    "missing": "missing [ko] 미제출",
    "unreadable": "unreadable [ko] 읽을 수 없음",
    "pending": "pending [ko] 채점 대기",
    "grader_error": "grader error [ko] 채점기 오류",
}


def write_report(course: Course, names: Sequence[str], path: Path) -> None:
    standings = load_standings(course, names)
    parts = [_part(name, [s for s in standings if s.assignment == name]) for name in course.names(names)]
    page = template("report.html", course.settings.language)
    text = page.render(course_id=course.settings.course_id, assignments=parts, statuses=_STATUSES)
    write_file(path, text.encode(errors="replace"))


def _part(name: str, standings: list[Standing]) -> dict[str, Any]:
    checked = [s for s in standings if s.result and s.result.status == "graded"]
    scores = [s.score for s in standings if s.score is not None]
    max_score = (standings[0].max_score if standings else None) or 1
    tenths = Counter(max(0, min(10, int(10 * score / max_score + 1e-9))) for score in scores)

    mistakes: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    alike: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for standing in checked:
        for line in standing.lines:
            if line.mark and line.mark.mistake:
                mistakes[line.mark.mistake, line.mark.hint][standing.person.id] = None
            elif line.mark and line.mark.signature:
                alike[line.item.title, line.mark.signature].append(standing.person.id)
    shared = defaultdict(list)  # one mistake that fails several checks is listed once
    for (title, _), students in alike.items():
        if len(students) > 1:
            shared[tuple(students)].append(title)

    rates = []
    for lines in zip(*(standing.lines for standing in checked), strict=True):
        earned = [line.score for line in lines if line.score is not None]
        rates.append(
            (lines[0].item.title, sum(score >= lines[0].item.points for score in earned), len(earned))
        )
    begun = any(standing.submission for standing in standings)
    return {
        "name": name,
        "statuses": Counter(standing.status for standing in standings),
        "checked": len(checked),
        "scores": scores,
        "max_score": max_score,
        "mean": statistics.fmean(scores or [0]),
        "median": statistics.median(scores or [0]),
        "histogram": [tenths[tenth] for tenth in range(11)],
        "rates": rates,
        "mistakes": sorted(((*key, [*who]) for key, who in mistakes.items()), key=lambda row: -len(row[2])),
        "shared": sorted(shared.items(), key=lambda row: -len(row[0])),
        "attention": [
            s for s in standings if begun and (s.notes or s.score is None or s.score < max_score / 2)
        ],
    }
