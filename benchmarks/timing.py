"""Runs commands and measures them."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

CORES = len(os.sched_getaffinity(0))
BIN = Path(sys.executable).parent
_ENVIRONMENT = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "OPENBLAS_NUM_THREADS": "1"}


def start(folder: Path, *command: object) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen([*map(str, command)], cwd=folder, env=_ENVIRONMENT, stdout=quiet, stderr=quiet)


def seconds(folder: Path, *command: object) -> float:
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        done = subprocess.run([*map(str, command)], cwd=folder, env=_ENVIRONMENT, stdout=log, stderr=log)
        took = time.perf_counter() - began
        log.seek(0)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{log.read()[-3000:]}")
    return took


def median(folder: Path, *command: object) -> float:
    return statistics.median(seconds(folder, *command) for _ in range(3))


def on_all_cores(commands: Sequence[tuple[Path, Sequence[object]]]) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(CORES) as threads:
        list(threads.map(lambda each: seconds(each[0], *each[1]), commands))
    return time.perf_counter() - began


def watched(folder: Path, *command: object) -> tuple[float, float, float]:
    """Seconds, the peak resident MB of all its processes together, and the CPU seconds of the first alone."""
    began, process, peak, cpu = time.perf_counter(), start(folder, *command), 0, 0.0
    while True:
        with contextlib.suppress(psutil.Error):
            top = psutil.Process(process.pid)
            cpu = sum(top.cpu_times()[:2])
            peak = max(peak, sum(p.memory_info().rss for p in [top, *top.children(recursive=True)]))
        with contextlib.suppress(subprocess.TimeoutExpired):
            if process.wait(0.25):
                raise SystemExit(f"{command} failed")
            return time.perf_counter() - began, peak / 1e6, cpu
