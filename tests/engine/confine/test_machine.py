"""A machine that cannot grade says why."""

import os
import resource
import subprocess
import sys
from importlib.metadata import version
from types import SimpleNamespace

import pytest
from notebooks import solved

from autograder.engine.confine.machine import cannot_start
from autograder.workers.nursery import Nursery


def run(*arguments, **options):
    return subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("kind", "flag", "size"), [(resource.RLIMIT_AS, "-v", 2_000_000), (resource.RLIMIT_FSIZE, "-f", 50_000)]
)
def test_a_low_ulimit_is_named(desk, kind, flag, size):
    desk.submit("ann", solved())
    done = run(
        "autograder", "grade", cwd=desk.root, preexec_fn=lambda: resource.setrlimit(kind, (size * 1024,) * 2)
    )
    assert done.returncode == 1
    assert f"`ulimit {flag}` is {size}" in done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert desk.totals() == {"ann": "pending"}


def test_an_environment_on_a_windows_drive_is_named(monkeypatch):
    mounts = [SimpleNamespace(mountpoint=at, fstype=kind) for at, kind in (("/mnt/c", "9p"), ("/", "ext4"))]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    assert "9p" not in str(cannot_start("PermissionError"))
    monkeypatch.setattr(sys, "prefix", "/mnt/c/venv")
    assert "/mnt/c/venv is on a 9p file system" in str(cannot_start("PermissionError"))


def test_a_worker_whose_coordinator_is_gone_ends_in_silence(capfd):
    nursery = Nursery(runs_notebooks=False)
    (jobs, sender), (receiver, results) = os.pipe(), os.pipe()
    pid = nursery.fork([jobs, results])
    for end in (jobs, sender, results):
        os.close(end)
    with open(receiver, "rb") as said:
        assert said.read() == b""
    assert (nursery.reap(pid), capfd.readouterr().err) == (0, "")
    nursery.close()


def test_the_version():
    assert run("autograder", "--version").stdout == f"spingrade {version('spingrade')}\n"
