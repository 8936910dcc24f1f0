"""A page for each submission, and the two ways back to the students."""

import io
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from .. import lms
from ..course.deadlines import days_late
from ..course.folder import Course, selects
from ..course.submission import SECRET, TIMESTAMP, Submission
from ..errors import Refusal
from ..grading.current import load_standings
from ..lms.common import Undeliverable
from ..messages import Message
from ..record import events
from ..record.database import open_gradebook
from ..record.events import transaction
from ..record.standing import Line, Standing
from ..record.students import Person
from ..release.publish import exchange_folder
from ..storage import walk, write_file
from .pages import template
from .work import Reader, Shown


@dataclass(frozen=True)
class Page:
    standing: Standing
    submission: Submission  # an empty one, for a score that was given without an upload
    path: Path

    @property
    def is_finished(self) -> bool:
        return self.standing.status not in ("pending", "grader_error")


def write_feedback(course: Course, names: Sequence[str] = (), students: str = "*") -> list[Page]:
    return write_pages(course, [s for s in load_standings(course, names) if selects(students, s.person.id)])


def write_pages(course: Course, standings: Sequence[Standing]) -> list[Page]:
    """Also removes the page of anybody who no longer has one."""
    pages, writer = [], _Writer(course)
    for standing in standings:
        folder = course.root / "feedback" / standing.person.id / standing.assignment
        if not (standing.submission or standing.override):
            shutil.rmtree(folder, ignore_errors=True)
            continue
        submission, page = standing.submission or Submission(), writer.render(standing, standing.person.id)
        # nbgrader looks for a page under the name of each notebook.
        paths = [folder / f"{name}.html" for name in writer.notebooks(standing.assignment)]
        for path in paths:
            write_file(path, page)
        if stamp := submission.bookkeeping.get(TIMESTAMP):  # the formgrader looks for it
            write_file(folder / TIMESTAMP, stamp)
        pages.append(Page(standing, submission, paths[0]))
    return pages


def page_values(course: Course, standing: Standing, cells: Sequence[Shown], notebook: str) -> dict[str, Any]:
    """What the template of a verdict needs, on paper and on the site."""
    return {
        "s": standing,
        "held": Message("held"),
        "notebook": notebook,
        "cells": cells,
        "policy": course.settings.late_for(standing.assignment),
        "days": days_late(standing.timing.lateness) if standing.timing.lateness else 0,
        "differs": False,
    }


class _Writer:
    def __init__(self, course: Course) -> None:
        self._course, self._language = course, course.settings.language
        self._assignment = cache(course.assignment)
        self._reader = cache(lambda name: Reader(course, self._assignment(name), self._language))

    def notebooks(self, name: str) -> Sequence[str]:
        try:
            return self._assignment(name).notebooks
        except Refusal:  # `grade` says what is wrong with it
            return [name]

    def render(self, standing: Standing, owner: str, differs: bool = False) -> bytes:
        name = standing.assignment
        work = Submission.read(self._course.submitted(owner, name)) if standing.stored else None
        cells = self._reader(name).cells(standing, work)
        values = page_values(self._course, standing, cells, ".ipynb, ".join(self.notebooks(name)))
        return (
            template("feedback.html", self._language)
            .render(values | {"differs": differs})
            .encode(errors="replace")
        )


def publish(course: Course, pages: Sequence[Page]) -> int:
    """Put in the exchange the finished pages of submissions that came through it, and count them.

    One that says "No score yet" must not replace one with a score.
    """
    secret = [(p, key) for p in pages if (key := p.submission.bookkeeping.get(SECRET)) and p.is_finished]
    if not secret:
        return 0
    from nbgrader.utils import notebook_hash  # slow to import

    folder = exchange_folder(course, "feedback")
    for page, key in secret:
        # nbgrader fetches one page for each notebook handed in, by the name that the student gave it.
        handed_in = walk(course.submitted(page.standing.person.id, page.standing.assignment))
        for name in {page.path.stem, *(PurePosixPath(n).stem for n, _ in handed_in if n.endswith(".ipynb"))}:
            path = folder / f"{notebook_hash(secret=key.decode(errors='replace'), notebook_id=name)}.html"
            write_file(path, page.path.read_bytes())
            path.chmod(0o644)
    return len(secret)


def write_zip(course: Course, pages: Sequence[Page], path: Path) -> dict[str, list[str]]:
    """Pack each page as its LMS needs it. Returns, by cause, the students whose page it will not take."""
    several = len({page.standing.assignment for page in pages}) > 1
    addressed: defaultdict[tuple[str, str], list[Page]] = defaultdict(list)
    for page in pages:
        address = page.submission.receipt.prefix or page.standing.person.id
        addressed[page.standing.assignment, address].append(page)
    writer = _Writer(course)
    content, left = io.BytesIO(), defaultdict[str, list[str]](list)
    with open_gradebook(course) as db:
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for (assignment, _), own in addressed.items():
                folder, receipt = f"{assignment}/" if several else "", own[0].submission.receipt
                shown = own[0].path.read_bytes() if len(own) == 1 else _for_a_group(writer, own)
                try:
                    name, shown = lms.named(receipt.prefix).feedback(receipt, shown)
                    archive.writestr(folder + name, shown)
                except Undeliverable as why:
                    for page in own:
                        archive.write(page.path, f"{folder}{page.standing.person.id}_feedback.html")
                        left[str(why)].append(page.standing.person.id)
        write_file(path, content.getvalue())
        if participants := sorted({page.submission.receipt.participant for page in pages} - {""}):
            with transaction(db):
                events.append(db, "packed", file=path.name, body=participants)
    return left if any(page.submission.receipt.prefix for page in pages) else {}


def _for_a_group(writer: _Writer, pages: Sequence[Page]) -> bytes:
    """The LMS gives one file to every member, so it holds nothing that was said to one of them alone."""
    first = pages[0].standing
    personal = [
        (s.score, s.override and s.override.reason, s.comments, [(x.score, x.reason) for x in s.lines])
        for s in (p.standing for p in pages)
    ]
    shared = replace(first, person=Person(pages[0].submission.receipt.group))
    if differs := any(each != personal[0] for each in personal):
        lines = tuple(
            Line(x.item, x.mark, x.mark.score if x.mark and not x.mark.hold else None) for x in first.lines
        )
        shared = replace(shared, lines=lines, override=None, comments={})
    return writer.render(replace(shared, requests=()), first.person.id, differs)
