"""A student's work, ready for a page. It comes from their files, so a grader error hides none of it."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from markupsafe import Markup

from ..course.assignment import Assignment
from ..course.folder import Course
from ..course.results import RAN
from ..course.rubric import Item, question_of
from ..course.submission import Submission
from ..engine.submission.answers import Answers
from ..engine.submission.choose import choose_notebook, share_out
from ..errors import Refusal
from ..grading.recording import copies_folder
from ..notebook import markup
from ..notebook.cells import Cell, Unreadable, read_cells
from ..notebook.rendering import Renderer, picture_file
from ..record.standing import Standing


@dataclass(frozen=True)
class Shown:
    """One cell."""

    notebook: str  # if the assignment has several
    number: int
    html: Markup
    own: bool = True
    question: str = ""  # the id of the manual item that it answers


class Reader:
    """For one assignment."""

    def __init__(self, course: Course, assignment: Assignment, language: str, colours: bool = False) -> None:
        self._course, self._assignment, self._language, self._colours = course, assignment, language, colours

    @cached_property
    def _answers(self) -> dict[str, Answers]:
        return {part.only: Answers(part) for part in self._assignment.parts}

    def cells(
        self,
        standing: Standing,
        submission: Submission | None,
        whole: bool = False,
        question: Item | None = None,
    ) -> list[Shown]:
        """The student's own cells; or with `whole`, the lesson's too; or those that answer one `question`."""
        if not submission:
            return []
        places = (
            (x.item.notebook, x.mark.message.details)
            for x in standing.lines
            if x.mark and x.mark.points_at_line
        )
        failing = {(name, place.get("cell"), place.get("line")) for name, place in places}
        ran, shown = self._ran(standing, submission), []
        for name, path, cells in self._notebooks(standing, submission):
            answers, render = (
                self._answers[name],
                Renderer(self._language, submission.files, path, self._colours),
            )
            items = [line.item for line in standing.lines if line.item.manual and line.item.notebook == name]
            slots = [(item, answers.slots[item.grade_id]) for item in items if item.grade_id in answers.slots]
            answering = {cell.number: item.id for item, slot in slots for cell in answers.to(slot, cells)}
            if question:
                own_slot = answers.slots.get(question.grade_id) if question.notebook == name else None
                found = answers.to(own_slot, cells) if own_slot else []
                elsewhere = answers.strays(cells) if own_slot and all(map(answers.is_blank, found)) else []
                cells = found + elsewhere
            for cell in cells:
                own = answers.is_own(cell)
                if own or (whole and cell.source.strip()):
                    lines: Collection[Any] = {
                        line for where, n, line in failing if (where, n) == (name, cell.number)
                    }
                    text = render.source(cell, lines) + render.outputs(
                        cell, ran.get(f"{name}/{cell.number}", ())
                    )
                    shown.append(Shown(name, cell.number, Markup(text), own, answering.get(cell.number, "")))
        return shown

    def model(self, question: Item) -> Markup:
        """The master's cell for a manual question, after the text that asks it."""
        [part] = [part for part in self._assignment.parts if part.only == question.notebook]
        master, render = part.versions[self._language], Renderer(self._language, colours=self._colours)
        slots = [cell for cell in master if cell.grade_id == question.grade_id]
        cells = {cell.number: cell for slot in slots for cell in [*question_of(master, slot), slot]}
        return Markup("".join(map(render.source, cells.values())))

    def other_files(self, submission: Submission | None) -> list[str]:
        released = set(self._assignment.data_files.values())
        files = submission.files if submission else {}
        return [path for path, data in files.items() if data not in released and not path.endswith(".ipynb")]

    def pictures(self, submission: Submission | None) -> list[tuple[str, Markup]]:
        """Those handed in beside the notebook, such as a photo of a derivation."""
        found = (
            (path, picture_file(path, submission.files[path]))
            for path in self.other_files(submission)[:50]
            if submission
        )
        return [(path, Markup(markup.picture(*each, self._language))) for path, each in found if each][:10]

    def _notebooks(
        self, standing: Standing, submission: Submission
    ) -> Iterable[tuple[str, str, Sequence[Cell]]]:
        files, graded = submission.files, standing.result.file if standing.result else ""
        try:
            if graded in files and len(self._assignment.parts) == 1:
                return [("", graded, read_cells(graded, files[graded]))]
            shares = zip(self._assignment.parts, share_out(self._assignment, files), strict=True)
            chosen = [
                (p.only, choose_notebook(p, p.model_names, s.files)) for p, s in shares if s.files is not None
            ]
        except (Unreadable, Refusal):
            return []
        return [(name, each.path, each.cells) for name, each in chosen]

    def _ran(self, standing: Standing, submission: Submission) -> dict[str, Any]:
        try:
            kept = json.loads(
                (copies_folder(self._course, standing.assignment, standing.person.id) / RAN).read_bytes()
            )
        except (OSError, ValueError):
            return {}
        return dict(kept["outputs"]) if kept["digest"] == submission.digest else {}
