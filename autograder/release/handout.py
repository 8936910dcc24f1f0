"""Makes the students' version of an assignment."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..course.assignment import Assignment
from ..course.results import TestCell
from ..course.rubric import Item, checks_by_cell
from ..errors import Refusal
from ..notebook.cells import (
    cell_json,
    is_answer,
    is_test,
    notebook_json,
    visible,
)
from ..notebook.statements import split
from ..storage import Files
from .leaks import check_for_leaks, check_markers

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
        check_for_leaks(part, {path: data for path, data in files.items() if path not in notebooks})
        check_for_leaks(part, {(name := f"{part.notebook}.ipynb"): notebooks[name]})
    return files


def _notebook(assignment: Assignment, rubric: Sequence[Item], tests: Mapping[str, TestCell]) -> bytes:
    import nbformat
    from nbgrader import preprocessors as steps
    from nbgrader.nbgraderformat import MetadataValidator

    for cell in assignment.versions[assignment.language]:
        check_markers(assignment, cell)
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
        for step in (steps.LockCells, steps.ClearSolutions, steps.ClearMarkScheme):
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
            cell_json(cell.kind, visible(test.source if test else cell.source))
            | {"metadata": original.metadata}
        )
        if original.get("attachments") and not is_answer(cell):
            made[-1]["attachments"] = original.attachments
        waiting += placed.get(cell.grade_id, []) if is_answer(cell) else []
    waiting += placed.get("", [])
    flush()
    return made
