"""The CPU time of the students' code alone, run in this process. Imports are not counted."""

import contextlib
import io
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import matplotlib
import numpy as np

from autograder.course.assignment import Assignment
from autograder.engine.running.plan import Planner
from autograder.engine.testcells.arranging import arrange
from autograder.notebook.cells import is_lesson, read_cells
from autograder.notebook.statements import Statement, split
from autograder.storage import write_files

from .comparisons import Comparisons


def _run(statements: Iterable[Statement], namespace: dict[str, Any]) -> float:
    """An error ends them, as it does a cell."""
    total = 0.0
    for statement in (each for each in statements if not each.code.startswith("get_ipython()")):
        began = time.process_time()
        try:
            code, began = compile(statement.code, "", "exec"), time.process_time()
            exec(code, namespace)
        except Exception:
            break
        finally:
            total += (time.process_time() - began) * (not statement.is_import)
    return total


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    with contextlib.chdir(folder), mock.patch("sys.path", [str(folder), *sys.path]):
        yield
    for name, module in [*sys.modules.items()]:
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


def notebook_seconds(assignment: Assignment, folders: Iterable[Path]) -> float:
    """Of notebooks with test cells, as far as the last of those. No figure is drawn."""
    matplotlib.use("agg")  # not by the environment, which kernels inherit
    total = 0.0
    for folder in folders:
        write_files(folder, assignment.data_files)
        for part in (part for part in assignment.parts if part.test_cells):
            cells = read_cells("", (folder / f"{part.notebook}.ipynb").read_bytes())
            placed = [each.cell for each in arrange(part.versions[part.language], cells)]
            last = max(n for n, cell in enumerate(placed) if cell.grade_id == part.test_cells[-1].grade_id)
            namespace: dict[str, Any] = {"__name__": "__main__"}
            with (
                _importing_from(folder),
                contextlib.redirect_stdout(io.StringIO()),
                warnings.catch_warnings(action="ignore"),
            ):
                for cell in placed[: last + 1]:
                    total += _run(split(cell.source), namespace)
                    if pyplot := sys.modules.get("matplotlib.pyplot"):
                        pyplot.close("all")
    return total


def checked_seconds(assignment: Assignment, comparisons: Comparisons, notebooks: list[bytes]) -> float:
    """Of notebooks with hidden checks, and of the calls that those make."""
    planner, total = Planner(assignment, assignment.model_names), 0.0
    checks = [
        [[compile(code, "", "eval") for code in pair] for pair in each] for each in comparisons.values()
    ]
    for notebook in notebooks:
        namespace: dict[str, Any] = {}
        steps = planner.plan([cell for cell in read_cells("", notebook) if not is_lesson(cell)], {}).steps
        with warnings.catch_warnings(action="ignore"):
            total += _run((step.statement for step in steps if not step.skipped), namespace)
            for check in checks:
                for call, test in check:
                    began = time.process_time()
                    got = eval(call, namespace)
                    total += time.process_time() - began
                    if not eval(test, {"np": np, "got": np.asarray(got, complex)}):
                        break
    return total
