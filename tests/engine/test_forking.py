"""Work in a fork leaves nothing behind but its result."""

import os
import subprocess
import time

import psutil
import pytest

from autograder.engine.forking import ForkFailed, in_a_fork
from autograder.notebook.cells import Unreadable


def test_only_the_result_comes_back():
    items = [1]
    assert in_a_fork(lambda: items.append(2) or items) == [1, 2]
    assert items == [1]


def test_an_expected_error_is_raised_again_and_a_bug_is_quoted():
    def unreadable():
        raise Unreadable("empty_file", file="a.ipynb")

    with pytest.raises(Unreadable, match="a.ipynb is empty"):
        in_a_fork(unreadable)
    with pytest.raises(ForkFailed, match="ZeroDivisionError"):
        in_a_fork(lambda: 1 / 0)


def test_a_death_is_noticed_although_a_child_keeps_the_pipe_open():
    def die():
        if not os.fork():
            time.sleep(60)
        os._exit(3)

    with pytest.raises(ForkFailed, match=r"died \(3\)"):
        in_a_fork(die)


def test_a_process_that_the_work_started_is_ended():
    pid = in_a_fork(lambda: subprocess.Popen(["sleep", "60"]).pid)
    left = [psutil.Process(pid)] if psutil.pid_exists(pid) else []
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(left, timeout=2)[1])


def test_a_closed_lifeline_interrupts_the_work():
    lifeline, other_end = os.pipe()
    os.close(other_end)
    with pytest.raises(KeyboardInterrupt):
        in_a_fork(lambda: time.sleep(60), lifeline)
    os.close(lifeline)
