"""What the columns of a class list or an LMS sheet mean, and who is on each row."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from .. import lms
from ..errors import Refusal
from ..lms import canvas, moodle
from ..lms.common import plain
from ..messages import printable
from ..record.students import Key, Person
from .sheet import Sheet, read_sheet

# Without case, spaces or punctuation. Within a role, an earlier heading is preferred.
_HEADINGS = {
    "number": "학번 학생번호 studentnumber studentno studentid sisuserid sis사용자id idnumber id번호 학생id "
    "matriculationnumber",
    "id": "id",
    "login": "username 사용자이름 사용자명 아이디 sisloginid sis로그인id loginid login userid netid",
    "email": "email emailaddress 이메일 이메일주소 메일 전자우편",
    "name": "fullname name studentname student 성명 학생명 학생이름 전체이름 사용자성명 학생 이름",
    "first": "firstname givenname 이름",
    "last": "lastname surname familyname 성",
    "group": "group groupname team 그룹 모둠 조 팀",
} | {role: headings for each in lms.EVERY.values() for role, headings in each.HEADINGS.items()}
_IDENTIFYING = (
    "number",
    "login",
    "id",
    "email",
    "canvas",
    "moodle",
)  # the first that a row has names the student
_SUMMARY = re.compile(
    r"((grand|class|sub) ?)?(totals?|sum|average|mean|count)\b.*"
    r"|(합계|총계|소계|계|평균|총|총원|인원)(\b|\d).*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Entry:
    """A student's row."""

    row: int
    person: Person
    keys: tuple[Key, ...]
    values: dict[str, str]  # by role


@dataclass(frozen=True)
class ClassSheet:
    sheet: Sheet
    columns: dict[str, int]  # by role
    entries: list[Entry]
    skipped: list[str]  # rows that name no student


def _roles(header: list[str]) -> dict[str, int]:
    """A heading such as `학번 (Student ID)` counts under either half, unless another is that half alone."""
    found: dict[str, int] = {}
    whole = {*" ".join(_HEADINGS.values()).split()}
    for index, heading in reversed(list(enumerate(header))):
        splits = not (canvas.COLUMN.fullmatch(heading) or plain(heading) in whole)
        found |= {plain(part): index for part in (re.split(r"[(/\n]", heading)[:2] if splits else ())}
    found |= {plain(heading): index for index, heading in reversed(list(enumerate(header)))}
    roles = {}
    for role, headings in _HEADINGS.items():
        if matches := [found[heading] for heading in headings.split() if heading in found]:
            roles[role] = matches[0]
    if "last" in roles and roles.get("name") == roles.get("first"):  # beside 성, 이름 is the given name
        roles.pop("name", None)
    return roles


def read_class_sheet(path: Path) -> ClassSheet:
    def is_header(row: list[str]) -> bool:
        return any(role in _IDENTIFYING for role in _roles(row))

    wanted = "a column of student numbers (학번, Student ID, ID), user names, e-mails or Moodle identifiers"
    sheet = read_sheet(path, is_header, wanted)
    columns = _roles(sheet.header)
    identifying = [plain(sheet.header[columns[role]]) for role in _IDENTIFYING if role in columns]
    if sum(plain(heading) == identifying[0] for heading in sheet.header) > 1:
        raise Refusal(f"{sheet.name} has two columns headed {identifying[0]!r}. Keep one list of students.")
    if is_canvas := canvas.owns(sheet.header, columns):
        columns["canvas"] = columns.pop("id")

    entries, skipped = [], []
    for row, cells in list(enumerate(sheet.rows))[sheet.header_at + 1 :]:
        if not cells or cells == sheet.header:
            continue
        values = {role: " ".join(printable(cells[index]).split()) for role, index in columns.items()}
        if sheet.separator and any(sheet.separator in cells[i].partition("\n")[2] for i in columns.values()):
            raise Refusal(f"{sheet.name}, row {row + 1} runs into the next. Is a quotation mark left open?")
        if entry := _entry(f"{sheet.name}, row {row + 1}", row, values, is_canvas):
            entries.append(entry)
        elif not is_canvas:  # where rows without an ID are Canvas's own, such as Points Possible
            skipped.append(f"row {row + 1} ({', '.join(filter(None, cells))[:60]})")

    # A placeholder, or an address that students share, identifies nobody.
    owners = Counter(key for _, key in {(entry.person.id, key) for entry in entries for key in entry.keys})
    entries = [replace(e, keys=tuple(key for key in e.keys if owners[key] == 1)) for e in entries]
    return ClassSheet(sheet, columns, entries, skipped)


def _entry(where: str, row: int, values: dict[str, str], is_canvas: bool) -> Entry | None:
    keys: list[Key] = []
    for role in _IDENTIFYING:
        value = re.sub(r"""^'|^="(.*)"$|^(\d+)[.,]0+$""", r"\1\2", values.get(role, ""))  # Excel's disguises
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+", value, re.IGNORECASE):
            raise Refusal(
                f"{where}: Excel has shortened a student number to {value}. Download the sheet again."
            )
        if role == "moodle" and (participant := moodle.participant_in(value)):
            keys.append(("moodle", participant))
        elif plain(value):
            keys.append(("canvas" if role == "canvas" else "id", value))
    keys.sort(key=lambda key: key[0] != "id")
    first, last = (
        ("", values["name"]) if "name" in values else (values.get("first", ""), values.get("last", ""))
    )
    if not keys or (is_canvas and canvas.is_test_student(first, last)):
        return None
    kind, value = keys[0]
    has_names = any(role in values for role in ("name", "first", "last"))
    is_footnote = has_names and not first + last and not re.fullmatch(r"[!-~]*[\d@][!-~]*", value)
    # A student may have the user name "sum", but then has a name too, and not a figure in its place.
    is_figure = re.fullmatch(r"[\d\W]*(students?|명)?", first + last)
    if (
        is_footnote
        or (is_figure and _SUMMARY.fullmatch(value))
        or (value.isdigit() and len(value) < 4 and _SUMMARY.fullmatch(first + last))
    ):
        return None
    person = Person(value if kind == "id" else f"{kind}-{value}", first, last, values.get("email", ""))
    return Entry(row, person, tuple((kind, value.casefold()) for kind, value in keys), values)
