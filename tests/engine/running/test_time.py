"""Whose time is counted. The clocks are driven by hand, so that no test depends on this machine's speed."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from notebooks import assignment

from autograder.engine.confine.meter import Meter, Stopped
from autograder.engine.confine.usage import OneProcess, Quota
from autograder.engine.running.by_statement import Progress, StatementRunner
from autograder.engine.running.place import Place
from autograder.engine.running.plan import Planner
from autograder.errors import GraderFault
from autograder.notebook.cells import Cell, Unreadable

FOR_EVER = 10**9


class Clockwork:
    """Stands for a sandbox and its process. Each cell is a number: the seconds that running it takes."""

    overran = None

    def __init__(self):
        self.meter, self.finished = SimpleNamespace(used=0), []

    def start(self, *given):
        self.finished = []
        return self

    def ask(self, request, seconds):
        if request:
            self._waiting = [int(piece[1]) for piece in request[1] if piece[2]]
        needed = self._waiting.pop(0)
        self.meter.used = min(needed, seconds)
        if needed > seconds:
            raise Stopped("out_of_time", limit=seconds)
        self.finished.append(needed)
        return ["value", None, [], {}]


def finished(*seconds):
    """Which cells run to their end, under the default limit of 30 s for each."""
    problem, sandbox = assignment("problem03"), Clockwork()
    planner = Planner(problem, frozenset())
    plan = planner.plan([Cell(number, "code", str(each)) for number, each in enumerate(seconds, 1)], {})
    StatementRunner(Place(sandbox, problem.limits, "a.ipynb", {}), planner, Progress(plan)).load()
    return sandbox.finished


def test_running_again_after_a_hang_is_not_charged():
    assert finished(25, FOR_EVER, FOR_EVER, FOR_EVER, 29) == [25, 29]


def test_after_five_hangs_each_statement_must_hurry():
    assert finished(*[FOR_EVER] * 4, 2, 1) == [2, 1]
    assert finished(*[FOR_EVER] * 5, 2, 1) == [1]


def test_a_notebook_that_does_nothing_but_hang_goes_to_a_person():
    assert finished(*[FOR_EVER] * 100, 1) == [1]
    with pytest.raises(Unreadable, match="did not finish"):
        finished(*[FOR_EVER] * 500, 1)


def test_so_does_one_that_would_be_run_again_without_end():
    with pytest.raises(Unreadable, match="did not finish"):
        finished(29, 29, 29, 29, *[FOR_EVER] * 40)


def meter_for(pid, folder):
    return Meter(pid, OneProcess(pid, folder, Quota.of(2**30, {})))


@pytest.fixture
def no_inspection(monkeypatch):
    monkeypatch.setattr("autograder.engine.confine.meter.TICK", 1e9)


def test_waiting_for_a_processor_is_not_charged(tmp_path, no_inspection):
    meter = meter_for(os.getpid(), tmp_path)  # runnable throughout, and using next to no CPU
    meter.begin(cpu_limit=1, wait_limit=1)
    for _ in range(100):
        meter.tick(1.0)
    with pytest.raises(GraderFault, match="too busy"):  # the backstop blames the machine
        meter.tick(100.0)


@pytest.mark.parametrize(("work", "sleeps"), [("while True: pass", False), ("time.sleep(60)", True)])
def test_waiting_for_a_thread_is_sleep_only_if_that_thread_sleeps(tmp_path, no_inspection, work, sleeps):
    script = f"""
import concurrent.futures, time
def work():
    time.sleep(0.1); print(flush=True)
    {work}
concurrent.futures.ThreadPoolExecutor(1).submit(work).result()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        meter = meter_for(child.pid, tmp_path)
        meter.begin(cpu_limit=1000, wait_limit=20)
        try:
            for _ in range(5000 if sleeps else 100):
                meter.tick(1.0)
            verdict = None
        except Stopped as stopped:
            verdict = stopped.kind
        finally:
            child.kill()
    assert verdict == ("waited" if sleeps else None)
