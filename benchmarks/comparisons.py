"""Rewrites the hidden checks as plain assertions with their expected values spelt out.

That is the cheapest form that a peer could run: it loads neither pytest nor source_core.
"""

import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from autograder.course.assignment import Assignment
from autograder.engine.checks.collected import CollectedChecks, collect
from autograder.engine.checks.trace import Trace, trace
from autograder.engine.checks.workspace import Workspace
from autograder.engine.forking import in_a_fork

Comparisons = dict[str, list[tuple[str, str]]]  # by check: the expression, and a test of its value `got`


def _literal(value: object) -> str:
    return (
        f"np.array({value.tolist()!r})" if isinstance(value, np.ndarray) else repr(np.asarray(value).tolist())
    )


class _Recorder:
    """Stands in for a student, and answers each request with the code that would make it."""

    def __init__(self, assignment: Assignment) -> None:
        self._functions = assignment.functions

    def get(self, name: str) -> object:
        def call(*arguments: object, **keywords: object) -> str:
            return f"{name}({', '.join(map(_literal, arguments))})"

        return call if name in self._functions else name


def record(assignment: Assignment) -> Comparisons:
    found: Comparisons = {}

    def note(got: str, expected: Any, atol: float = 0, rtol: float = 0, where: Any = None) -> None:
        wanted, mask = np.asarray(expected, float), "..." if where is None else _literal(where)
        close = f"np.allclose(got[{mask}], {_literal(wanted)}[{mask}], rtol={rtol}, atol={atol})"
        found[[*found][-1]].append((got, f"got.shape == {wanted.shape} and {close}"))

    def use(checks: CollectedChecks) -> Comparisons:
        recorder: Any = _Recorder(assignment)
        trace.set(Trace())
        for check, following in pairwise([*(item.id for item in checks.items), ""]):
            found[check] = []
            # A check may go on to judge a result by itself, which cannot be spelt out.
            if (errors := checks.run(check, following, recorder)) and not found[check]:
                raise errors[0]
        return found

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("autograder.checks.assert_close", note),
        mock.patch.dict("os.environ", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"),
    ):
        return in_a_fork(lambda: collect(Workspace(assignment, Path(folder, "checks")), assignment.seed, use))


def as_assertions(comparisons: list[tuple[str, str]]) -> str:
    lines = (
        f"    got = np.asarray({call}, dtype=complex)\n    assert {test}\n" for call, test in comparisons
    )
    return 'with np.errstate(all="ignore"):\n' + "".join(lines)
