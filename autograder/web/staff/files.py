"""The LMS's files, in and out, and grading."""

import re
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import abort, request
from flask.typing import ResponseReturnValue

from ...course.submission import Submission
from ...errors import Refusal
from ...grading.current import load_standings
from ...intake.shelf import attempt_folder
from ...live.attention import unassigned
from ...live.chores import Chore
from ...live.portal import as_one_file
from ...notebook.markup import in_base64
from ...outputs import feedback, scores, terminal
from ...outputs.fill import fill_sheet
from ..context import download, portal
from .base import Done, course, number, office, staff


def _key(text: str) -> str:
    return text if re.fullmatch(r"[0-9a-f]{32}", text) else abort(400)


@staff.post("/pieces/<key>")
def piece(key: str) -> Done:
    file = request.args.get("file", "")
    if "/" in file or "\0" in file or file in ("", ".", "..") or len(file.encode(errors="replace")) > 255:
        raise Refusal("Give that file a shorter and plainer name.")
    office().chores.add_piece(_key(key), file, request.args.get("offset", 0, type=int), request.get_data())
    return {}


@staff.post("/<name>/grade")
def grade(name: str) -> Done:
    chores = office().chores
    sheet, work = (
        chores.received(_key(key)) if (key := request.form.get(field)) else None
        for field in ("sheet", "work")
    )
    chores.start(name, sheet, work, zone=request.form.get("zone", "").strip())
    return {}


@staff.get("/<name>/progress")
def progress(name: str) -> dict[str, Any]:
    return asdict(office().chores.latest.get(name) or Chore(step=""))


def _unassigned(name: str, key: str) -> Path:
    if not (folder := unassigned(course(), name).get(key)):
        raise Refusal("Somebody has given that work to a student already.")
    return folder


@staff.get("/<name>/unassigned/<key>")
def unowned_files(name: str, key: str) -> ResponseReturnValue:
    return download(*as_one_file(key, Submission.read(_unassigned(name, key)).files))


@staff.post("/<name>/unassigned/<key>")
def assign(name: str, key: str) -> Done:
    office().chores.start(name, work=_unassigned(name, key), students=_owners(name))
    return {}


@staff.post("/<name>/student/move")
def move(name: str) -> Done:
    directory = portal().watch.roll.directory
    folder = attempt_folder(course(), name, directory.known(request.args["student"]), request.args["attempt"])
    office().chores.start(name, work=folder or abort(404), students=_owners(name, folder))
    return {"message": "It is being moved and graded. The assignment's page shows the outcome."}


def _owners(name: str, source: Path | None = None) -> list[str]:
    """A slip in an id must not displace somebody's work."""
    known = portal().watch.roll.directory.known
    students = [known(each.strip()) for each in request.form.get("students", "").split(",")]
    for student in students if "replace" not in request.form else ():
        if (folder := course().submitted(student, name)).exists() and folder != source:
            raise Refusal(f"{student} has handed in already. If this is to count instead, tick the box.")
    return students


def _with_file(path: Path, lines: list[str]) -> dict[str, object]:
    """A download comes with what to know before it is uploaded, so both are in one answer."""
    return {"file": path.name, "content": in_base64(path.read_bytes()), "lines": lines}


@staff.post("/<name>/sheet")
def filled_sheet(name: str) -> dict[str, object]:
    if not (sheet := office().chores.sheet(name)):
        raise Refusal("Send the LMS's sheet first.")
    column, standings = request.form.get("column", "").strip() or None, load_standings(course(), [name])
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, f"{name}-upload{sheet.suffix}")
        filled = fill_sheet(course(), standings, sheet, output, column, number("points"))
        return _with_file(output, terminal.filled_lines(filled))


@staff.post("/<name>/feedback")
def feedback_zip(name: str) -> dict[str, object]:
    pages = feedback.write_feedback(course(), [name])
    lines = [f"{len(pages)} pages."]
    if unfinished := [page.standing.person.id for page in pages if not page.is_finished]:
        lines.append(f"{terminal.some(unfinished)}: their pages say that grading is not finished.")
    with tempfile.TemporaryDirectory() as folder:
        left = feedback.write_zip(course(), pages, output := Path(folder, f"{name}-feedback.zip"))
        return _with_file(output, lines + terminal.undelivered_lines(left))


@staff.get("/<name>/scores.xlsx")
def workbook(name: str) -> ResponseReturnValue:
    return download(f"{name}-scores.xlsx", scores.as_xlsx(load_standings(course(), [name])))
