"""Rewrites the hidden checks as plain assertions with their expected values spelt out.

That is the cheapest form that a peer could run: it loads neither pytest nor source_core.
"""

import contextlib
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

from autograder.course.assignment import Assignment
from autograder.engine.checks.runner import Checks
from autograder.errors import GraderFault

Comparisons = dict[str, list[tuple[str, str]]]  # by check: the expression, and a test of its value `got`


def _literal(value: object) -> str:
    return (
        f"np.array({value.tolist()!r})" if isinstance(value, np.ndarray) else repr(np.asarray(value).tolist())
    )


class _Recorder:
    """Stands in for a student, and answers each request with the code that would make it."""

    def __init__(self, assignment: Assignment) -> None:
        self._functions = assignment.functions
        self.execution = SimpleNamespace(traced=lambda outcome: outcome)

    def get(self, name: str) -> object:
        def call(*arguments: object, **keywords: object) -> str:
            return f"{name}({', '.join(map(_literal, arguments))})"

        return call if name in self._functions else name

    def end_check(self) -> None:
        pass


def record(assignment: Assignment) -> Comparisons:
    found: Comparisons = {}

    def note(got: str, expected: Any, atol: float = 0, rtol: float = 0, where: Any = None) -> None:
        wanted, mask = np.asarray(expected, float), "..." if where is None else _literal(where)
        close = f"np.allclose(got[{mask}], {_literal(wanted)}[{mask}], rtol={rtol}, atol={atol})"
        found[[*found][-1]].append((got, f"got.shape == {wanted.shape} and {close}"))

    def use(checks: Checks) -> None:
        recorder: Any = _Recorder(assignment)
        for item in checks.items:
            found[item.id] = []
            try:
                checks.run(recorder, [item.id])
            except GraderFault:  # it goes on to judge a result by itself, which cannot be spelt out
                if not found[item.id]:
                    raise

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("autograder.checks.assert_close", note),
        mock.patch.dict("os.environ", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"),
        contextlib.chdir(folder),
    ):
        Checks.open(assignment, Path(folder), use)
    return found


def as_assertions(comparisons: list[tuple[str, str]]) -> str:
    lines = (
        f"    got = np.asarray({call}, dtype=complex)\n    assert {test}\n" for call, test in comparisons
    )
    return 'with np.errstate(all="ignore"):\n' + "".join(lines)
