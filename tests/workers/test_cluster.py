"""A real Dask scheduler and two workers, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from notebooks import BIN, WRONG, pair_mean, solved

pytestmark = pytest.mark.slow

# As on a kernel without Landlock: the call that makes a rule set is not there.
WITHOUT_A_SANDBOX = (
    "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); "
    "f.add_rule(s.ERRNO(errno.ENOSYS), 444); f.add_rule(s.ERRNO(errno.EPERM), 'unshare'); "
    "f.load(); os.execv(sys.argv[1], sys.argv[1:])"
)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def cluster(folder, workers, prefix=()):
    note, local = (
        folder / "scheduler.json",
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
    )
    processes = [
        subprocess.Popen([BIN / "dask", "scheduler", "--port=0", f"--scheduler-file={note}", *local])
    ]
    try:
        wait_until(lambda: note.exists() and note.read_text().endswith("}"))
        address = json.loads(note.read_text())["address"]
        command = [*prefix, BIN / "dask", "worker", address, "--nthreads=1", "--no-nanny", *local]
        processes += [subprocess.Popen(command, cwd=folder) for _ in range(workers)]
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_scores_equal_a_local_runs_even_if_a_worker_is_killed(desk, tmp_path):
    secret = desk.root / "solutions/problem03/problem03.ipynb"
    kinds = [solved(), solved(WRONG), b"{", solved(pair_mean(f"open({str(secret)!r}); return 2 * agree - 1"))]
    for number in range(24):
        desk.submit(
            f"s{number:02d}", kinds[number % 4].replace(b"import sys", b"import sys, time; time.sleep(0.3)")
        )
    with cluster(tmp_path, 2) as (address, [_, *workers]):
        grading = subprocess.Popen([BIN / "spingrade", "grade", "--scheduler", address], cwd=desk.root)
        wait_until(lambda: len(list(desk.root.glob("autograded/*"))) >= 3)
        busy = next(
            worker for worker in workers if len(psutil.Process(worker.pid).children(recursive=True)) > 1
        )
        busy.kill()
        assert len(list(desk.root.glob("autograded/*"))) < 24
        assert grading.wait(120) == 0
    remote = desk.scores()
    assert [row["score"] for row in remote.values()] == [10, 7, None, None] * 6
    desk.run("grade", "--force")
    assert desk.scores() == remote


def test_a_lost_scheduler_stops_the_run_with_a_message(desk, tmp_path):
    for number in range(12):
        desk.submit(f"s{number:02d}", solved("import time; time.sleep(0.5)"))
    with cluster(tmp_path, 1) as (address, [scheduler, _]):
        command = [BIN / "spingrade", "grade", "--scheduler", address]
        grading = subprocess.Popen(command, cwd=desk.root, stderr=subprocess.PIPE, text=True)
        wait_until(lambda: len(list(desk.root.glob("autograded/*"))) >= 1)
        scheduler.kill()
        printed = grading.communicate(timeout=100)[1]
    assert "scheduler went away" in printed
    assert "Traceback" not in printed
    assert set(desk.totals().values()) == {10, "pending"}
    assert "Cannot use the Dask scheduler" in desk.run("grade", "--scheduler=tls://127.0.0.1:1", status=1).err


def test_without_confinement_a_worker_refuses_as_a_local_run_does(desk, tmp_path):
    desk.submit("ann", solved())
    crippled = [sys.executable, "-c", WITHOUT_A_SANDBOX]
    local = subprocess.run(
        [*crippled, BIN / "spingrade", "grade"], cwd=desk.root, capture_output=True, text=True
    )
    assert local.returncode == 1
    assert "cannot be confined" in local.stderr
    assert "--no-sandbox" in local.stderr
    with cluster(tmp_path, 1, crippled) as (address, _):
        assert "cannot be confined" in desk.run("grade", "--scheduler", address, status=1).err
    assert desk.totals() == {"ann": "pending"}
