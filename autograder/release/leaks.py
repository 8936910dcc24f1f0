"""Looks for what a handout would give away."""

import re
from pathlib import PurePosixPath

from rapidfuzz.distance import OSA

from ..course.assignment import Assignment
from ..errors import Refusal
from ..notebook.cells import Cell, is_answer, is_manual, is_test, read_cells, visible
from ..storage import Files

_KNOWN_MARKER = re.compile(r"\b(BEGIN|END) (SOLUTION|MARK SCHEME|HIDDEN TEST)S?\b")
# Anything like a marker: nbgrader passes a misspelt one, and what it was meant to hide, to the students.
_ANY_MARKER = re.compile(
    r"^[ \t]*[#=]+[ \t]*(?:(?:BEGIN|END|START)[ _-]+[A-Z][A-Z _]+"
    r"|(?i:(?:beg\w*|start|end)[ _-]*(?:sol\w*|hid\w*[ _-]*t\w*|mark[ _-]*s\w*))"
    r"|[A-Z]{3,6}[ _]+(?:SOLUTIONS?|HIDDEN[ _]TESTS?|MARK[ _]SCHEME)|(?:HIDDEN |AUTO)TESTS?\b.*)[ \t#=:.]*$",
    re.MULTILINE,
)
_REGION = re.compile(r"BEGIN (SOLUTION|MARK SCHEME).*\n((?:.*\n)*?).*END \1")
_REPEATED_END = re.compile(r"(END (SOLUTION|HIDDEN TESTS)).*(\s*#+ *\1.*)+")
_MARKERS = [
    f"{word} {kind}"
    for word in ("BEGIN", "START", "END")
    for kind in ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME")
]


def check_markers(assignment: Assignment, cell: Cell) -> None:
    where = assignment.where(cell)
    # What stands between sound markers is not released, whatever it looks like.
    for match in _ANY_MARKER.finditer(_REGION.sub("", visible(cell.source))):
        if not _KNOWN_MARKER.search(match[0]) and _may_be_meant_to_hide(assignment, cell, match[0]):
            raise Refusal(
                f"{where}: {match[0].strip()!r} would be released with the lines around it. Mark a model "
                "answer with ### BEGIN SOLUTION and ### END SOLUTION, and the secret part of a test cell "
                "with ### BEGIN HIDDEN TESTS and ### END HIDDEN TESTS."
            )
    markers = _KNOWN_MARKER.findall(_REPEATED_END.sub(r"\1", cell.source))
    if markers != [(word, kind) for _, kind in markers[::2] for word in ("BEGIN", "END")]:
        raise Refusal(f"{where}: each BEGIN marker needs its END, in order, in each language.")
    if any(kind == "HIDDEN TEST" for _, kind in markers) and not (is_test(cell) or is_manual(cell)):
        raise Refusal(f"{where} holds hidden tests, so mark it as autograder tests.")
    if any(kind == "SOLUTION" for _, kind in markers) and not is_answer(cell):
        raise Refusal(f"{where} holds a solution, so mark it as an answer cell in nbgrader's toolbar.")


def _may_be_meant_to_hide(assignment: Assignment, cell: Cell, line: str) -> bool:
    """Courses written for nbgrader have lines such as `### START CODE HERE ###`, which hide nothing."""
    if any(path.startswith("hidden/test_") for path in assignment.own_files) and not assignment.test_cells:
        return True
    if is_answer(cell) and "BEGIN SOLUTION" not in cell.source:  # all of it is cleared
        return False
    if "AUTOTEST" in line:
        return not is_test(cell)
    words = " ".join(re.findall("[A-Z]+", line.upper()))
    return any(OSA.distance(words, marker) <= 3 for marker in _MARKERS)


def check_for_leaks(assignment: Assignment, files: Files) -> None:
    def squeezed(text: str) -> str:
        return "".join(text.split())

    cells = assignment.versions[assignment.language]
    regions = {squeezed(text): cell.number for cell in cells for _, text in _REGION.findall(cell.source)}
    hidden = {
        data: path for path, data in assignment.files.items() if "/hidden/" in path and path.endswith(".py")
    }
    tests = "".join(cell.source for part in assignment.parts for cell in part.test_cells)
    for path, data in files.items():
        text = data.decode(errors="replace")
        if path == f"{assignment.notebook}.ipynb":
            text = "\n".join(cell.source for cell in read_cells(path, data))
        leak, file = "", PurePosixPath(path)
        if _KNOWN_MARKER.search(text):
            leak = "holds a solution"
        elif (data.strip() and data in hidden) or (
            re.fullmatch(r"(test_.*|conftest)\.py", file.name) and file.stem not in tests
        ):
            leak = "looks like a hidden check"
        elif not (
            assignment.test_cells and path == f"{assignment.notebook}.ipynb"
        ):  # a test may spell it out
            text = squeezed(text)
            for region, number in regions.items():
                if len(region) > 30 and region in text:
                    leak = f"repeats the solution of cell {number}"
        if leak:
            raise Refusal(f"{assignment.folder}{path} {leak}, and would be released. Move that into hidden/.")
