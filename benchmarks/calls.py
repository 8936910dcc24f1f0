"""Single calls: a method through a handle, a callback, and exact enumeration."""

import argparse
import json
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import logsumexp

import source_core
from autograder.notebook.cells import cell_json, notebook_json
from autograder.storage import write_files

from .classes import course_with
from .rows import faster, row
from .timing import seconds

_ANSWER = """import time


class Counter:
    count = 0

    def add(self, step):
        self.count += step
        return self.count

    def clock(self):
        return time.process_time()

    def call(self, function, times):
        for step in range(times):
            function(step)"""

_CHECK = """import time

import pytest


@pytest.mark.points(1)
def test_calls(student):
    counter = student.Counter()
    for _ in range(5):
        times = [counter.clock() + time.process_time()]
        for step in range(2000):
            counter.add(step)
        times.append(counter.clock() + time.process_time())
        counter.call(lambda x: x + 1, 2000)
        times.append(counter.clock() + time.process_time())
        with open({log!r}, "a") as log:
            print(*times, file=log)
"""


def handle(template: Path, options: argparse.Namespace) -> None:
    course, log = course_with(template, "", {}), template.with_name("calls.txt")
    notebook = json.dumps(notebook_json([cell_json("code", _ANSWER, "counter", solution=True)])).encode()
    check = _CHECK.format(log=str(log)).encode()
    write_files(course / "solutions/calls", {"calls.ipynb": notebook, "hidden/test_calls.py": check})
    seconds(course, "spingrade", "try", "calls", "solutions/calls/calls.ipynb")
    method, callback = 1000 * np.median(np.diff(np.loadtxt(log)), axis=0) / 2000
    row("`counter.add(1)` through a handle", f"{method:.3f} ms of CPU, both sides", "aim: 0.2 ms", "")
    row("A call of the check's own function", f"{callback:.3f} ms of CPU, both sides", "", "")


def enumeration(template: Path, options: argparse.Namespace) -> None:
    def by_table(states: np.ndarray, J: np.ndarray, b: np.ndarray) -> np.ndarray:
        logs = 0.6 * (np.sum(states @ J * states, axis=1) / 2 + states @ b)
        return np.asarray(np.exp(logs - logsumexp(logs)) @ states)

    for n in (16, 18, 20, 22):
        J, b = source_core.random_system(n, np.random.default_rng(options.seed))
        states = np.ascontiguousarray(2.0 * np.indices((2,) * n, np.int8).reshape(n, -1).T - 1)  # not timed
        ours, table = partial(source_core.exact_m, J, b, 0.6), partial(by_table, states, J, b)
        np.testing.assert_allclose(ours(), table(), atol=1e-10)
        best = [min(timeit.repeat(function, number=1, repeat=7)) for function in (ours, table)]
        faster(f"`exact_m`, N = {n}", best[0], "full state table", best[1])
