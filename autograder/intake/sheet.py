"""A class list or grade sheet, as a spreadsheet or an LMS saved it: read, and written back with changes."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import Refusal

MAX_BYTES = 50_000_000  # of the file, and a quarter of what an xlsx may unpack to
MAX_ROWS, MAX_COLUMNS = 200_000, 2000
_TITLE_ROWS = 50  # how far down the header may be

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp949", "cp1252")
_END = "the end"  # follows the last line; an open quotation mark swallows it

Rows = list[list[str]]
Changes = Mapping[tuple[int, int], str]  # by row and column


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Rows  # all of them, counted from 0, each at least as wide as the header
    header_at: int
    rewrite: Callable[[Changes], bytes]
    separator: str = ""  # none in a workbook

    @property
    def header(self) -> list[str]:
        return self.rows[self.header_at]


def encoding_of(data: bytes) -> str | None:
    """Among those that Korean and Western systems write."""
    import chardet

    return chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
    )["encoding"]


def read_sheet(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Sheet:
    """The table whose header `is_header` accepts. `wanted` describes that header for the error."""
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"{path.name} is larger than {MAX_BYTES // 10**6} MB, the limit for a sheet.")
    data = path.read_bytes()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refusal(f"{path.name} is an old-style or encrypted Excel file. Save it as plain xlsx or CSV.")
    workbook, found = data.startswith(b"PK\x03\x04"), []
    for label, rows, rewrite in (_worksheets if workbook else _separations)(path.name, data):
        rows = [_tidy(row) for row in rows]
        at = next((at for at, row in enumerate(rows[:_TITLE_ROWS]) if is_header(row)), None)
        if at is not None:
            if sum(map(bool, rows)) > MAX_ROWS or len(rows[at]) > MAX_COLUMNS:
                raise Refusal(f"{path.name} has more than {MAX_ROWS} rows or {MAX_COLUMNS} columns.")
            rows = [row + [""] * (len(rows[at]) - len(row)) if row else [] for row in rows]
            found.append((label, Sheet(path.name, rows, at, rewrite, "" if workbook else label)))
    if not found:
        raise Refusal(f"{path.name} has no header row with {wanted}.")
    if workbook and len(found) > 1:
        titles = ", ".join(label for label, _ in found)
        raise Refusal(
            f"{path.name} lists students on several sheets ({titles}). Save each as a file of its own."
        )
    return max((sheet for _, sheet in found), key=lambda sheet: len(sheet.header))


def _tidy(row: list[str]) -> list[str]:
    """Without the empty cells at its end: Excel saves any that were ever formatted."""
    cells = [unicodedata.normalize("NFC", cell).strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


Reading = tuple[str, Rows, Callable[[Changes], bytes]]


def _separations(name: str, data: bytes) -> Iterator[Reading]:
    """The text split at each separator in turn."""
    if not (encoding := encoding_of(data)):
        raise Refusal(f"{name} is neither xlsx nor text. Save it as xlsx or as CSV UTF-8.")
    lines = list(io.StringIO(data.decode(encoding, errors="replace"), newline=""))
    for separator in ",;\t|":
        reader, rows, ends = csv.reader([*lines, _END], delimiter=separator, skipinitialspace=True), [], [0]
        try:
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
            ends.pop()
            if rows.pop() != [_END]:
                raise csv.Error("a field runs to the end of the file")
        except csv.Error as error:
            raise Refusal(f"{name}, line {ends[-1] + 1}: {error}. Is a quotation mark left open?") from None

        def rewrite(changes: Changes, separator: str = separator, ends: list[int] = ends) -> bytes:
            records = ["".join(lines[start:end]) for start, end in zip(ends, ends[1:], strict=False)]
            for (row, column), number in changes.items():
                records[row] = _replace_field(records[row], separator, column, number)
            return "".join(records).encode(encoding, errors="replace")

        yield separator, rows, rewrite


def _replace_field(record: str, separator: str, column: int, text: str) -> str:
    """Change one field of a record, and no other byte."""
    body = record.rstrip("\r\n")
    edge = re.escape(separator)
    fields = re.findall(rf'((?: *"(?:[^"]|"")*")?[^{edge}]*){edge}', body + separator)
    fields += [""] * (column + 1 - len(fields))
    fields[column] = f'"{text}"' if fields[column].lstrip().startswith('"') or separator in text else text
    return separator.join(fields) + record[len(body) :]


def _worksheets(name: str, data: bytes) -> Iterator[Reading]:
    from openpyxl import load_workbook

    def load(**options: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return load_workbook(io.BytesIO(data), **options)

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > 4 * MAX_BYTES:
            raise ValueError(f"it unpacks to more than {4 * MAX_BYTES // 10**6} MB")
        tables = {}
        for sheet in load(read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state them wrongly
                tables[sheet.title] = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
    except Exception as error:
        raise Refusal(f"{name} cannot be read as an xlsx workbook: {error}") from None
    for title, rows in tables.items():

        def rewrite(changes: Changes, title: str = title) -> bytes:
            workbook, output = load(), io.BytesIO()
            for (row, column), text in changes.items():
                workbook[title].cell(row + 1, column + 1).value = _typed(text)
            workbook.save(output)
            return output.getvalue()

        yield title, rows, rewrite


def _typed(text: str) -> float | str:
    return float(text.replace(",", ".")) if re.fullmatch(r"-?[\d.,]+", text) else text


def _shown(cell: Any) -> str:
    """A cell as Excel shows it, as far as student numbers go: no `.0`, and zeros that a format adds."""
    value = cell.value
    if isinstance(value, int | float) and value % 1 == 0:
        padding = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(padding[0]) if padding else 0)
    return "" if value is None else str(value)
