"""Makes the formgrader's figures those of `scores`, and refuses its two edits that could not take effect.

nbgrader's tables cannot hold an override, a hold or "no score", so its answers are amended on their way out.
"""

import html
import statistics
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from importlib.resources import files
from pathlib import Path
from typing import Any

from nbgrader.apps.api import NbGraderAPI
from nbgrader.server_extensions.formgrader.apihandlers import AssignmentHandler
from nbgrader.server_extensions.formgrader.base import BaseHandler
from tornado.web import HTTPError

from .course.deadlines import due_date
from .course.folder import CONFIG, Course
from .engine.submission.review import as_markdown, is_rendered
from .grading.current import load_standings
from .language import pick
from .notebook import markup
from .outputs.terminal import number
from .record.standing import Standing

Row = dict[str, Any]
_PARTS = ("code_score", "written_score", "task_score")


class _Figures:
    """For one request."""

    def __init__(self, root: Path) -> None:
        self.course = course = Course.open(root)
        self.of = cache(lambda name: {s.person.id: s for s in load_standings(course, [name], backup=False)})

    def assignment(self, row: Row, name: str = "") -> None:
        standings = self.of(row["name"]).values()
        row.update(dict.fromkeys(f"average_{part}" for part in _PARTS))
        row["average_score"] = _mean([s.score for s in standings])
        row["max_score"] = next((s.max_score for s in standings), row["max_score"])
        due = due_date(self.course.settings, row["name"])
        row["display_duedate"] = due and f"{due:%Y-%m-%d %H:%M:%S %Z}"

    def notebook(self, row: Row, name: str) -> None:
        row.update(dict.fromkeys(f"average_{part}" for part in _PARTS))
        row["average_score"] = _mean([_in_notebook(s, row["name"]) for s in self.of(name).values()])

    def submission(self, row: Row, name: str = "") -> None:
        if standing := self.of(row["name"]).get(row["student"]):
            self._show(row, standing, standing.score)
            row["max_score"] = standing.max_score

    def copy(self, row: Row, name: str) -> None:
        if standing := self.of(name).get(row["student"]):
            self._show(row, standing, _in_notebook(standing, row["name"]))

    def student(self, row: Row, name: str = "") -> None:
        own = [self.of(each).get(row["id"]) for each in self.course.names()]
        counted = [standing for standing in own if standing and standing.counts_in_total]
        row["score"] = sum(s.score or 0 for s in counted) if counted else None
        row["max_score"] = sum(s.max_score or 0 for s in counted) if counted else None

    def _show(self, row: Row, standing: Standing, score: float | None) -> None:
        row.update(score=score, standing=standing.status, remarks=standing.remarks("en"))
        if score is None or standing.override or standing.penalty:  # the parts would not add up to it
            row.update(dict.fromkeys(_PARTS))


def _in_notebook(standing: Standing, notebook: str) -> float | None:
    """An override or a penalty belongs to no one notebook among several."""
    if standing.score is None or not any(line.item.notebook for line in standing.lines):
        return standing.score
    scores = [line.score for line in standing.lines if line.item.notebook == notebook]
    return None if None in scores else sum(score or 0 for score in scores)


def _mean(scores: list[float | None]) -> float | None:
    return statistics.fmean(known) if (known := [score for score in scores if score is not None]) else None


_figures = ContextVar[_Figures | None]("figures", default=None)
# By nbgrader's method: what its rows are, and which of its arguments is the assignment.
_AMENDED: dict[str, tuple[Callable[[_Figures, Row, str], None], int]] = {
    "get_assignment": (_Figures.assignment, 0),
    "get_assignments": (_Figures.assignment, 0),
    "get_notebooks": (_Figures.notebook, 0),
    "get_submission": (_Figures.submission, 0),
    "get_submissions": (_Figures.submission, 0),
    "get_student_submissions": (_Figures.submission, 0),
    "get_notebook_submissions": (_Figures.copy, 0),
    "get_student_notebook_submissions": (_Figures.copy, 1),
    "get_student": (_Figures.student, 0),
    "get_students": (_Figures.student, 0),
}


def take_over(owner: Any, method: str, ours: Callable[..., Any]) -> None:
    """`ours` is given nbgrader's own method first. Any other course keeps that."""
    stock = getattr(getattr(owner, method), "stock", getattr(owner, method))

    @wraps(stock)
    def either(self: Any, *given: Any, **named: Any) -> Any:
        is_ours = (Path(self.coursedir.root) / CONFIG).exists()
        return ours(stock, self, *given, **named) if is_ours else stock(self, *given, **named)

    either.stock = stock  # type: ignore[attr-defined]
    setattr(owner, method, either)


def _amended(stock: Any, api: Any, *given: Any, **named: Any) -> Any:
    if _figures.get():  # nbgrader's methods call one another
        return stock(api, *given, **named)
    amend, place = _AMENDED[stock.__name__]
    outside = _figures.set(figures := _Figures(Path(api.coursedir.root)))
    try:
        found = stock(api, *given, **named)
    finally:
        _figures.reset(outside)
    name = named.get("assignment_id") or "".join(given[place : place + 1])
    for row in filter(None, found if isinstance(found, list) else [found]):
        amend(figures, row, name)
    return found


def _standings(api: Any, name: str) -> dict[str, Standing]:
    return (_figures.get() or _Figures(Path(api.coursedir.root))).of(name)


def _autograded(stock: Any, api: Any, assignment_id: str) -> set[str]:
    return {student for student, standing in _standings(api, assignment_id).items() if standing.stored}


def _timestamp(stock: Any, api: Any, assignment_id: str, student_id: str) -> Any:
    standing = _standings(api, assignment_id).get(student_id)
    return standing and standing.timing.submitted and standing.timing.submitted.replace(tzinfo=None)


def _refuse_edit(stock: Any, handler: Any, *given: Any) -> None:
    raise HTTPError(409, f"Due dates are set in {CONFIG}, and `spingrade new NAME` adds an assignment.")


def _with_script(stock: Any, handler: Any, *given: Any, **named: Any) -> str:
    script = files(__package__).joinpath("formgrader.js").read_text()
    return str(stock(handler, *given, **named)).replace("</body>", f"<script>{script}</script></body>")


def amend_formgrader() -> None:
    for method in _AMENDED:
        take_over(NbGraderAPI, method, _amended)
    take_over(NbGraderAPI, "get_autograded_students", _autograded)
    take_over(NbGraderAPI, "get_submitted_timestamp", _timestamp)
    take_over(AssignmentHandler, "put", _refuse_edit)
    take_over(BaseHandler, "render", _with_script)


def prepare_page(notebook: Any, resources: Any) -> tuple[Any, Any]:
    """Runs as a submission is opened. It adds the student's standing, and sets the lesson's maths."""
    folder = Path(resources.get("metadata", {}).get("path", ""))  # autograded/STUDENT/ASSIGNMENT
    if "submission_id" in resources and ((root := folder.parent.parent.parent) / CONFIG).exists():
        import nbformat

        course = Course.open(root)
        for cell in notebook.cells:
            if cell.cell_type == "markdown" and not is_rendered(cell.source):
                cell.source = as_markdown(markup.markdown(cell.source, course.settings.language))["source"]
        [standing] = load_standings(course, [resources["assignment_id"]], [resources["student"]], False)
        notebook.cells.insert(0, nbformat.from_dict(as_markdown(_banner(standing))))
    for key in ("student", "first_name", "last_name", "notebook_path"):  # the page inserts these as they are
        if isinstance(resources.get(key), str):
            resources[key] = html.escape(resources[key])
    return notebook, resources


def _banner(standing: Standing) -> str:
    score = "" if standing.score is None else f", {number(standing.score)} / {number(standing.max_score)}"
    lines = [f"This includes a late penalty of {standing.penalty:g}."] if standing.penalty and score else []
    if standing.override:
        lines.append(
            f"The final score was set by hand, and marks here do not move it: {standing.override.reason}"
        )
    lines += [f"{pick(x.item.title, 'en')}: {x.reason}" for x in standing.lines if x.reason]
    notes = "".join(f"<li>{html.escape(line)}</li>" for line in lines + standing.remarks("en"))
    return f"<p><b>When this page was opened: {standing.status}{score}</b></p><ul>{notes}</ul>"
