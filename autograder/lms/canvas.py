"""Canvas, from its source. No live one was tried.

A download holds each student's current attempt alone, as NAME[_LATE]_USERID_FILEID_FILE. A group's has the
group's name and one member's id. There is no student number and no time.
"""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from ..course.submission import Receipt
from ..notebook.cells import cell_json, notebook_json
from .common import Attempt, Column, Known, Named, Undeliverable, may_be_named, plain

NAME, IDS_LAST = "Canvas", True
FILES = re.compile(
    r"(?:^|/)(?P<prefix>(?:(?:LATE_)?anon_(?P<code>[A-Za-z0-9]{5})|(?!\d{5,}_)(?P<label>[^/]*?)(?P<late>_LATE|_late)?"
    r"_(?P<id>\d+))_(?:(?P<file>\d+)_|(?=(?:text|link)\.html$)))(?P<name>.+)"
)
HEADINGS = {"canvas": "canvasuserid", "section": "section 섹션"}
COLUMN = re.compile(r"(?P<title>.+) \(\d+\)", re.DOTALL)
_ANONYMOUS = (
    "anonymous grading hides who handed it in, and spingrade does not grade anonymous work; "
    "turn that off in Canvas and download again"
)


def attempts(files: Named, known: Known) -> list[Attempt]:
    together = defaultdict[str, Named](list)
    for match, member in files:
        together[match["id"] or match["code"]].append((match, member))
    return [_attempt(own, known) for own in together.values()]


def _attempt(files: Named, known: Known) -> Attempt:
    newest = max((match for match, _ in files), key=lambda match: int(match["file"] or 0))
    # Feedback comes back under the name of one of the files, which must be a kind that can hold it.
    carrier = min((match for match, _ in files), key=lambda match: _rank(match["name"]))
    receipt = Receipt(
        NAME,
        carrier["prefix"],
        late=bool(newest["late"]) or newest["prefix"].startswith("LATE_anon"),
        order=int(newest["file"]) if newest["file"] else None,
        attachment=carrier["name"],
        sender=f"{NAME}:{newest['id']}" if newest["id"] else "",
    )
    attempt = Attempt(receipt, [(match["name"], member) for match, member in files])
    if newest["code"]:
        return replace(attempt, why=_ANONYMOUS)
    if not (owners := [*known.directory.find([("canvas", newest["id"])])]):
        return replace(
            attempt, why="no student has its Canvas ID; import Canvas's grade sheet with `spingrade roster`"
        )
    label = newest["label"]
    if owners[0] in (members := known.groups.get(plain(label), [])):
        return replace(attempt, owners=members, receipt=replace(receipt, group=label))
    is_person = may_be_named(known.directory.person(owners[0]).name, label)
    return replace(attempt, owners=owners, receipt=receipt if is_person else replace(receipt, group=label))


def owns(header: list[str], roles: Mapping[str, int]) -> bool:
    """Whether a sheet is its gradebook's export, in which "ID" is Canvas's own."""
    marked = any(plain(heading).startswith("sis") or COLUMN.fullmatch(heading) for heading in header)
    begins = plain(header[0]) in ("student", "학생", "lastname", "성")
    return "id" in roles and (marked or ("section" in roles and begins))


def is_test_student(first_name: str, last_name: str) -> bool:
    return sorted(re.findall(r"\w+", f"{first_name} {last_name}")) in (
        ["Student", "Test"],
        ["테스트", "학생"],
    )


def columns(header: list[str], roles: Mapping[str, int], above: list[list[str]]) -> list[Column]:
    found = []
    for index, heading in enumerate(header if "canvas" in roles else []):
        if match := COLUMN.fullmatch(heading):
            stated = [row[index] for row in above if row and row[index][:1].isdigit()]  # Points Possible
            found.append(Column(index, heading, match["title"], "".join(stated[:1])))
    return found


def feedback(receipt: Receipt, page: bytes) -> tuple[str, bytes]:
    """A re-uploaded file takes the name of the attachment whose id it carries, so it must be that kind."""
    name = receipt.attachment or "feedback.ipynb"
    wrap = _WRAPPERS.get(PurePosixPath(name).suffix.lower())
    if not wrap or not re.search(r"_\d+_\d+_$", receipt.prefix):
        raise Undeliverable("Canvas ties feedback to an uploaded notebook, zip or page, and there is none")
    return receipt.prefix + name, wrap(page)


def _as_notebook(page: bytes) -> bytes:
    """Jupyter drops a style sheet, so the little that the layout needs goes into the page itself."""
    body = re.sub(r"(?s)<head>.*?</head>", "", page.decode())
    body = body.replace("<td>", '<td style="text-align: left">')
    body = body.replace('<td class="figure', '<td style="white-space: nowrap" class="figure')
    body = re.sub(r"(</span>|</mark>)(?=<span>|<mark>)", "\\1\n", body)  # the lines of a cell
    shown = {"output_type": "display_data", "metadata": {}, "data": {"text/html": body}}
    return json.dumps(
        notebook_json([cell_json("code", "") | {"outputs": [shown]}]), ensure_ascii=False
    ).encode()


def _as_zip(page: bytes) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("feedback.html", page)
    return content.getvalue()


_WRAPPERS: dict[str, Callable[[bytes], bytes]] = {".html": bytes, ".ipynb": _as_notebook, ".zip": _as_zip}


def _rank(name: str) -> int:
    suffix = PurePosixPath(name).suffix.lower()
    return [*_WRAPPERS, suffix].index(suffix)
