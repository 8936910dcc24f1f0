"""The formgrader's copy of a submission.

It is built afresh, and all that the student wrote is in it only as code or as the renderer's safe HTML.
"""

import html
import json
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...course.assignment import Assignment
from ...course.results import Mark
from ...course.rubric import Item, checks_by_cell
from ...notebook.cells import Cell, cell_json, is_answer, is_manual, notebook_json, points_of, visible
from ...notebook.markup import MAX_TEXT
from ...notebook.rendering import Renderer
from .answers import Answers, without_scheme

Json = dict[str, Any]
Ran = Mapping[int, Sequence[Any]]  # by a cell's number, its outputs in the sandbox
_WIDTH = 110
_OPENING = '<div class="tex2jax_ignore mathjax_ignore">'


class Reviewer:
    def __init__(self, assignment: Assignment, rubric: Sequence[Item], answers: Answers) -> None:
        self._language, self._answers = assignment.language, answers
        self._checks = checks_by_cell(assignment, rubric)
        self._items = {item.grade_id: item for item in rubric}

    def notebook(
        self,
        cells: Sequence[Cell],
        marks: Sequence[Mark],
        banner: str,
        renderer: Renderer | None = None,
        ran: Ran | None = None,
    ) -> bytes:
        """Every id in the gradebook gets a cell, whatever the student did to the notebook."""
        answers, render = self._answers, renderer or Renderer(self._language)
        said = {mark.id: _wrapped(mark.explain(self._language)) for mark in marks}
        unplaced = dict(answers.tests)

        def graded(item: Item, source: str) -> Json:
            output = {"output_type": "stream", "name": "stdout", "text": said.get(item.id, banner)}
            return cell_json("code", source, item.grade_id, grade=True, points=item.points) | {
                "outputs": [output]
            }

        def checks(grade_id: str) -> list[Json]:
            return [graded(item, item.caption(self._language)) for item in self._checks.get(grade_id, [])]

        def tests(grade_ids: Iterable[str]) -> list[Json]:
            return [graded(self._items[name], visible(unplaced.pop(name).source)) for name in grade_ids]

        def theirs(cell: Cell, grade_id: str = "", **nbgrader: object) -> Json:
            if cell.kind != "code":
                return as_markdown(render.source(cell), grade_id, **nbgrader)
            shown = render.outputs(cell, (ran or {}).get(cell.number, ()))
            output = {"output_type": "display_data", "metadata": {}, "data": {"text/html": _inert(shown)}}
            return cell_json("code", cell.source[:MAX_TEXT], grade_id, **nbgrader) | {
                "outputs": [output] if shown else []
            }

        homes: dict[int, list[Cell]] = {}
        for slot in answers.slots.values():
            homes.setdefault(home.number if (home := answers.home(slot, cells)) else 0, []).append(slot)
        shown = [as_markdown(f"<p><b>{html.escape(banner)}</b></p>")] if banner else []
        for cell in [*cells, Cell(0, "markdown", "")]:  # the last takes the slots that have no cell
            if cell.grade_id in unplaced:
                shown += tests([cell.grade_id])
            elif cell.number not in homes and answers.is_own(cell):
                shown.append(theirs(cell))
            elif cell.number not in homes and cell.kind == "markdown" and cell.source in answers.given:
                shown.append(cell_json("markdown", without_scheme(cell.source)))
            elif cell.number not in homes and cell.outputs and not answers.is_test(cell):
                shown.append(theirs(cell) | {"source": ""})  # a lesson's plot of their answer
            for slot in homes.get(cell.number, []):
                roles = {role: bool(slot.nbgrader.get(role)) for role in ("grade", "solution", "task")}
                points = {"points": points_of(slot)} if is_manual(slot) else {}
                own = cell if is_answer(slot) else Cell(cell.number, cell.kind, without_scheme(cell.source))
                shown += [theirs(own, slot.grade_id, **roles, **points), *checks(slot.grade_id)]
        return json.dumps(notebook_json(shown + tests([*unplaced]) + checks(""))).encode()


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _WIDTH) if len(text) > _WIDTH else text


def as_markdown(safe: str, grade_id: str = "", **nbgrader: object) -> Json:
    return cell_json("markdown", _inert(safe), grade_id, **nbgrader)


def is_rendered(source: str) -> bool:
    return source.startswith(_OPENING)


def _inert(safe: str) -> str:
    """On one line, and without these characters, neither Markdown nor MathJax finds anything to interpret."""
    for character in "\n\r$\\":
        safe = safe.replace(character, f"&#{ord(character)};")
    return f"{_OPENING}{safe}</div>"
