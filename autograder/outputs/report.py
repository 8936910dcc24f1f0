"""One page for the instructor on how the class did."""

import os
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..course.folder import Course
from ..grading.current import load_standings
from ..messages import BREAKDOWNS, Message
from ..record.standing import Standing
from ..storage import write_file
from . import groups
from .feedback import write_pages
from .pages import template

_UNTIMED = Message("untimed")
STATUSES = {
    "graded": "graded [ko] 채점 완료",
    "missing": "missing [ko] 미제출",
    "unreadable": "unreadable [ko] 읽을 수 없음",
    "pending": "pending [ko] 채점 대기",
    "grader_error": "grader error [ko] 채점기 오류",
}


def write_report(course: Course, names: Sequence[str], path: Path) -> None:
    """Writes the students' pages too, so that its links lead to what it describes."""
    standings = load_standings(course, names)
    pages = write_pages(course, standings)
    links = {
        (page.standing.assignment, page.standing.person.id): quote(
            os.path.relpath(page.path, path.resolve().parent)
        )
        for page in pages
    }
    language = course.settings.language
    parts = [
        part(name, [s for s in standings if s.assignment == name], language) for name in course.names(names)
    ]
    page = template("report.html", language)
    text = page.render(
        course_id=course.settings.course_id,
        assignments=parts,
        statuses=STATUSES,
        address_of=lambda standing: links.get((standing.assignment, standing.person.id)),
    )
    write_file(path, text.encode(errors="replace"))


def part(name: str, standings: Sequence[Standing], language: str) -> dict[str, Any]:
    checked = [s for s in standings if s.result and s.result.status == "graded"]
    scores = [s.score for s in standings if s.score is not None]
    max_score = (standings[0].max_score if standings else None) or 1
    tenths = Counter(max(0, min(10, int(10 * score / max_score + 1e-9))) for score in scores)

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
        "mistakes": groups.known_mistakes(checked, language),
        "errors": groups.shared_errors(checked, language),
        "shared": groups.shared_results(checked, language),
        "holds": groups.holds(standings, language),
        "untimed": sum(_UNTIMED in s.notes for s in standings),
        "attention": [
            (s, _concerns(s, language))
            for s in standings
            if begun and (_concerns(s, language) or s.score is None or s.score < max_score / 2)
        ],
    }


def _concerns(standing: Standing, language: str) -> list[str]:
    """What to know of this student in particular, ending with the first error behind their lost points."""
    particular = replace(
        standing,
        notes=tuple(n for n in standing.notes if n.kind not in ("untimed", "accepted", "broke_down")),
    )
    lost = (line.mark.message for line in standing.lines if line.mark and not line.by_hand)
    errors = [message for message in lost if message.kind in ("raised", *BREAKDOWNS)]
    first = sorted(errors, key=lambda error: (error.details.get("cell", 0), error.details.get("line", 0)))[:1]
    return particular.remarks(language) + [error.text(language, advice=False) for error in first]
