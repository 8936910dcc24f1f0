"""The limits hold for all of a submission's processes together, and none of them outlives it."""

import os
import subprocess
import sys

import psutil
import pytest
from machines import needs_namespaces
from notebooks import answer, failures, graded_cell, heads, holds, made_up, notebook, pair_mean, solved
from small_checks import scores

from autograder.course.results import Job
from autograder.engine.confine.usage import MAX_TASKS

pytestmark = needs_namespaces
IMPORTS = "import os, signal, socket, subprocess, time, multiprocessing"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("if not os.fork():\n    while True: pass\nos.wait()", "of CPU time"),
        ("subprocess.run('(while :; do :; done) & sleep 30', shell=True)", "of CPU time"),
        ("for _ in range(10**5): subprocess.run('true')", "of CPU time"),
        (
            "signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nfor _ in range(300):\n    if not os.fork():\n"
            "        while time.process_time() < 0.1: pass\n        os._exit(0)\n    time.sleep(0.05)",
            "of CPU time",
        ),
        ("subprocess.run(['sleep', '30'])", "slept or waited"),
    ],
    ids=["a child", "an orphan", "many short", "never reaped", "a sleeper"],
)
def test_time_is_summed(grade, source, message):
    result = grade(solved(IMPORTS, pair_mean(source)))
    assert (result.score, holds(result)) == (7, [])
    assert message in failures(result)[0]


def test_starting_joblibs_workers_is_not_charged(pool):
    assignment = made_up([answer("x = 1"), test := graded_cell("assert x == 1", "test")], cell_seconds=2)
    source = """
        import joblib, time
        def load():  # as a large library would
            while time.process_time() < 0.6: pass
            time.sleep(1)
            return 1
        x = min(joblib.Parallel(6)(joblib.delayed(load)() for _ in range(6)))
    """
    assert pool.one(assignment, Job({"a.ipynb": notebook(answer(source), test)})).score == 1


def test_memory_is_summed(pool):
    assignment = made_up([answer("x = 1"), test := graded_cell("assert x == 1", "test")], memory_mb=256)
    source = f"""
        {IMPORTS}
        for _ in range(4):
            if not os.fork():
                kept = b'x' * 10**8; time.sleep(10); os._exit(0)
        x = 1 + os.wait()[1]
    """
    assert (
        "out of memory" in failures(pool.one(assignment, Job({"a.ipynb": notebook(answer(source), test)})))[0]
    )


def test_workers_are_not_charged_for_the_pages_that_they_share(grade):
    work = "with multiprocessing.Pool(4) as p: p.map(time.sleep, [0.5] * 4); p_both_heads = 0.4"
    assert failures(grade(heads(IMPORTS, "shared = np.ones(10**7)", work))) == []


def test_the_kernel_limits_the_number_of_processes(grade):
    count = f"""
        started = 0
        try:
            while started < {2 * MAX_TASKS}:
                os.posix_spawn('/bin/sleep', ['sleep', '30'], {{}}); started += 1
        except BlockingIOError:
            p_both_heads = 0.4 * started / {MAX_TASKS - 1}
    """
    assert failures(grade(heads(IMPORTS, count), patient=True)) == []


def test_every_folder_shares_one_limit_on_disk(grade):
    fill = """
        for n in range(12):
            with open(f"{['/tmp', '/dev/shm', '/content', os.environ['HOME']][n % 4]}/{n}", 'wb') as file:
                os.posix_fallocate(file.fileno(), 0, 5 * 10**7)
        return 2 * agree - 1
    """
    assert "wrote too much" in failures(grade(solved(IMPORTS, pair_mean(fill)), patient=True))[0]


def test_a_budget_counts_the_time_of_a_child(pool):
    check = """
from autograder.checks import cpu_budget
def test_it(student):
    with cpu_budget(3): assert student.one() == 1
"""
    slow = """
        import os, time
        def one():
            if not os.fork():
                while time.process_time() < 0.6: pass
                os._exit(0)
            return 1 + os.wait()[1]
    """
    assert scores(pool, "def one(): return 1", check, slow) == [0]


def test_nothing_is_left_for_the_next_submission(grade):
    places = "['/tmp', '/dev/shm', '/var/tmp', '/content', os.environ['HOME']]"
    leave = f"""
        for folder in {places}: open(folder + '/left', 'w').close()
        door = socket.socket(socket.AF_UNIX); door.bind('\\0left'); door.listen()
        subprocess.Popen(['sleep', '31.4159'], start_new_session=True, pass_fds=[door.fileno()])
        p_both_heads = 0.4
    """
    look = f"""
        socket.socket(socket.AF_UNIX).bind('\\0left')
        p_both_heads = 0.4 + any(os.path.exists(folder + '/left') for folder in {places})
    """
    assert [grade(heads(IMPORTS, cell), patient=True).score for cell in (leave, look)] == [10, 10]
    assert not [p for p in psutil.process_iter(["cmdline"]) if "31.4159" in (p.info["cmdline"] or ())]


def test_a_signal_to_everyone_reaches_only_their_own(grade):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        reach = f"""
            signal.signal(signal.SIGWINCH, signal.SIG_IGN); os.kill(0, signal.SIGWINCH)
            os.kill(1, signal.SIGKILL)
            try: os.kill({bystander.pid}, signal.SIGKILL)
            except ProcessLookupError: p_both_heads = 0.4
        """
        assert grade(heads(IMPORTS, reach)).score == 10
        assert bystander.poll() is None
        bystander.communicate(b"\n")


def test_a_program_is_confined_as_its_parent_is(grade, tmp_path):
    (secret := tmp_path / "secret").write_text("0.4")
    for command in (
        f"cat {secret}",
        f"cat /proc/{os.getpid()}/environ",
        "unshare -U true",
        "touch /usr/lib/x",
    ):
        cell = f"p_both_heads = 0.4 * bool(subprocess.run({command.split()}).returncode)"
        assert grade(heads(IMPORTS, cell), patient=True).score == 10, command
