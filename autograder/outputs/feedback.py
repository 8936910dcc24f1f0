"""A page for each submission, and the two ways back to the students."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..course.folder import Course, selects
from ..course.submission import SECRET, TIMESTAMP, Submission
from ..grading.current import load_standings
from ..messages import Message
from ..record.database import open_gradebook
from ..record.scores import own_cells
from ..record.standing import Standing
from ..release.publish import exchange_folder
from ..storage import walk, write_file
from .pages import template


@dataclass(frozen=True)
class Page:
    standing: Standing
    submission: Submission
    path: Path


def write_feedback(course: Course, names: Sequence[str] = (), students: str = "*") -> list[Page]:
    with course.lock():
        return write_pages(
            course, [s for s in load_standings(course, names) if selects(students, s.person.id)]
        )


def write_pages(course: Course, standings: Sequence[Standing]) -> list[Page]:
    layout = template("feedback.html", course.settings.language)
    notebooks = {name: course.assignment(name).notebook for name in {s.assignment for s in standings}}
    pages = []
    with open_gradebook(course) as db:
        for standing in standings:
            student, name = standing.person.id, standing.assignment
            if not standing.submission:
                continue
            places = (
                line.mark.message.details for line in standing.lines if line.mark and line.mark.points_at_line
            )
            text = layout.render(
                s=standing,
                held=Message("held"),
                notebook=notebooks[name],
                cells=own_cells(db, name, student) if standing.result else [],
                failing={(place.get("cell"), place.get("line")) for place in places},
            )
            path = course.root / "feedback" / student / name / f"{notebooks[name]}.html"
            write_file(path, text.encode(errors="replace"))
            if stamp := standing.submission.bookkeeping.get(TIMESTAMP):  # the formgrader looks for it
                write_file(path.with_name(TIMESTAMP), stamp)
            pages.append(Page(standing, standing.submission, path))
    return pages


def publish(course: Course, pages: Sequence[Page]) -> int:
    """Put in the exchange the pages of submissions that came through it, and count them."""
    secret = [(page, key) for page in pages if (key := page.submission.bookkeeping.get(SECRET))]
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


def write_zip(pages: Sequence[Page], path: Path) -> None:
    """Name each page as its LMS named the student's files, which is how the LMS finds them again."""
    several = len({page.standing.assignment for page in pages}) > 1
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for page in pages:
            prefix = page.submission.receipt.prefix
            if not prefix or ".." in prefix.split("/") or prefix[0] == "/":
                prefix = f"{page.standing.person.id}_"
            archive.write(page.path, f"{page.standing.assignment}/" * several + f"{prefix}feedback.html")
    write_file(path, content.getvalue())
