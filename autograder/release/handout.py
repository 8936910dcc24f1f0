"""Makes the students' version of an assignment, and proves that nothing hidden is in it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from ..course.assignment import Assignment
from ..course.results import TestCell
from ..course.rubric import Item, checks_by_cell
from ..errors import Refusal
from ..notebook.cells import (
    Cell,
    cell_json,
    is_answer,
    is_manual,
    is_test,
    notebook_json,
    read_cells,
    visible,
)
from ..notebook.statements import split
from ..storage import Files

_KNOWN_MARKER = re.compile(r"\b(BEGIN|END) (SOLUTION|MARK SCHEME|HIDDEN TESTS)\b")
# Anything like a marker: nbgrader passes a misspelt one, and what it was meant to hide, to the students.
_ANY_MARKER = re.compile(
    r"^[ \t]*[#=]+[ \t]*(?:(?:BEGIN|END|START)[ _-]+[A-Z][A-Z _]+"
    r"|(?i:(?:beg\w*|start|end)[ _-]*(?:sol\w*|hid\w*[ _-]*t\w*|mark[ _-]*s\w*))"
    r"|[A-Z]{3,6}[ _]+(?:SOLUTIONS?|HIDDEN[ _]TESTS?|MARK[ _]SCHEME)|(?:HIDDEN |AUTO)TESTS?\b.*)[ \t#=:.]*$",
    re.MULTILINE,
)
_REGION = re.compile(r"BEGIN (SOLUTION|MARK SCHEME).*\n((?:.*\n)*?).*END \1")
_TOP_LEVEL_STUB = re.compile(r"\n*^# YOUR CODE HERE\nraise NotImplementedError\(\)$", re.MULTILINE)


def build_handout(
    assignment: Assignment, rubric: Sequence[Item], tests: Mapping[str, TestCell] = {}
) -> Files:
    """The files that students get. Raises Refusal if any would give something away.

    `tests` are the test cells with their autotests written out.
    """
    notebooks = {f"{part.notebook}.ipynb": _notebook(part, rubric, tests) for part in assignment.parts}
    files = {**assignment.data_files, **notebooks}
    for part in assignment.parts:
        _check_for_leaks(part, {path: data for path, data in files.items() if path not in notebooks})
        _check_for_leaks(part, {(name := f"{part.notebook}.ipynb"): notebooks[name]})
    return files


def _notebook(assignment: Assignment, rubric: Sequence[Item], tests: Mapping[str, TestCell]) -> bytes:
    import nbformat
    from nbgrader import preprocessors as steps
    from nbgrader.nbgraderformat import MetadataValidator

    for cell in assignment.versions[assignment.language]:
        _check_markers(assignment, cell)
    saved = [_saved(assignment, path) for path in assignment.master_paths]
    notebook = nbformat.from_dict(
        notebook_json(
            _with_checks(assignment, rubric, tests, [cell for each in saved for cell in each.cells])
        )
    )
    own = saved[assignment.master_paths.index(assignment.master_path)].metadata
    notebook.metadata.kernelspec.update(own.get("kernelspec", {}))
    if not notebook.metadata.kernelspec.language.lower().startswith("python"):
        raise Refusal(f"{assignment.master_path} is in {own.kernelspec.language}; spingrade grades Python.")
    notebook.metadata.kernelspec.language = "python"
    resources: dict[str, Any] = {}
    try:
        notebook = MetadataValidator().upgrade_notebook_metadata(notebook)
        for step in (steps.LockCells, steps.ClearSolutions, steps.ClearHiddenTests, steps.ClearMarkScheme):
            notebook, resources = step().preprocess(notebook, resources)
        for cell in notebook.cells:
            # Where `name = ...` shows what to fill in, a raise would only stop "Run All".
            if cell.cell_type == "code" and any(s.is_stub and not s.is_function for s in split(cell.source)):
                cell.source = _TOP_LEVEL_STUB.sub("", cell.source)
        for step in (steps.ComputeChecksums, steps.CheckCellMetadata):
            notebook, resources = step().preprocess(notebook, resources)
    except Exception as error:
        raise Refusal(f"nbgrader cannot release {assignment.master_path}: {error}") from None
    return str(nbformat.writes(notebook)).encode() + b"\n"


def _saved(assignment: Assignment, path: str) -> Any:
    import nbformat

    try:
        return nbformat.convert(nbformat.reader.reads(assignment.files[path].decode("utf-8-sig")), 4)
    except Exception as error:
        raise Refusal(f"nbformat cannot read {path}: {error}") from None


def _with_checks(
    assignment: Assignment, rubric: Sequence[Item], tests: Mapping[str, TestCell], saved: Sequence[Any]
) -> list[dict[str, Any]]:
    """The master's cells, with a locked cell for each hidden check after the answer and its self-check."""
    placed = checks_by_cell(assignment, rubric)
    made: list[dict[str, Any]] = []
    waiting: list[Item] = []

    def flush() -> None:
        for item in waiting:
            caption = item.caption(assignment.language)
            made.append(
                cell_json(
                    "code",
                    caption,
                    item.public_id or item.grade_id,
                    grade=True,
                    locked=True,
                    points=item.points,
                )
            )
        waiting.clear()

    for cell, original in zip(assignment.versions[assignment.language], saved, strict=True):
        if not is_test(cell):
            flush()
        test = tests.get(assignment.prefix + cell.grade_id) if is_test(cell) else None
        made.append(
            cell_json(cell.kind, test.source if test else cell.source) | {"metadata": original.metadata}
        )
        if original.get("attachments") and not is_answer(cell):
            made[-1]["attachments"] = original.attachments
        waiting += placed.get(cell.grade_id, []) if is_answer(cell) else []
    waiting += placed.get("", [])
    flush()
    return made


def _check_markers(assignment: Assignment, cell: Cell) -> None:
    where, graded = assignment.where(cell), cell in assignment.test_cells
    # What stands between sound markers is not released, whatever it looks like.
    for match in _ANY_MARKER.finditer(_REGION.sub("", visible(cell.source))):
        if not (_KNOWN_MARKER.search(match[0]) or (graded and "AUTOTEST" in match[0])):
            raise Refusal(
                f"{where}: {match[0].strip()!r} would be released with the lines around it. Mark a model "
                "answer with ### BEGIN SOLUTION and ### END SOLUTION, and the secret part of a test cell "
                "with ### BEGIN HIDDEN TESTS and ### END HIDDEN TESTS."
            )
    markers = _KNOWN_MARKER.findall(cell.source)
    if markers != [(word, kind) for _, kind in markers[::2] for word in ("BEGIN", "END")]:
        raise Refusal(f"{where}: each BEGIN marker needs its END, in order, in each language.")
    if any(kind == "HIDDEN TESTS" for _, kind in markers) and not (graded or is_manual(cell)):
        raise Refusal(f"{where} holds hidden tests, so mark it as autograder tests.")
    if any(kind == "SOLUTION" for _, kind in markers) and not is_answer(cell):
        raise Refusal(f"{where} holds a solution, so mark it as an answer cell in nbgrader's toolbar.")


def _check_for_leaks(assignment: Assignment, files: Files) -> None:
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
