"""What a Dask cluster costs its coordinator and its scheduler, on loopback."""

import argparse
import json
import time
from pathlib import Path

import psutil

from .classes import CLASS, course_with, simulate
from .rows import row
from .timing import start, watched


def cluster(template: Path, options: argparse.Namespace) -> None:
    name, size, note = "problem04", 5 * CLASS, template.with_name("scheduler.json")
    course = course_with(template, name, simulate(template, name, size, options.seed))
    local = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        f"--scheduler-file={note}",
    ]
    processes = [start(template, "dask", "scheduler", "--port=0", *local)]
    processes += [start(template, "dask", "worker", "--nthreads=1", "--no-nanny", *local) for _ in range(2)]
    try:
        time.sleep(5)
        scheduler = psutil.Process(processes[0].pid)
        before, address = sum(scheduler.cpu_times()[:2]), json.loads(note.read_bytes())["address"]
        took, peak, coordinator = watched(course, "spingrade", "grade", "--scheduler", address)
        scheduling = sum(scheduler.cpu_times()[:2]) - before
    finally:
        for process in processes:
            process.kill()
    kilobytes = {
        part: sum(p.stat().st_size for p in course.glob(pattern)) / size / 1000
        for part, pattern in (
            ("submitted", "submitted/*/*/*"),
            ("autograded", "autograded/*/*/*"),
            ("gradebook", "*.db"),
        )
    }
    row(
        f"{size} of {name}, two Dask workers",
        f"{took:.3g} s; coordinator {peak:.0f} MB",
        f"CPU for each: coordinator {1000 * coordinator / size:.1f} ms, "
        f"scheduler {1000 * scheduling / size:.1f} ms",
        "kB for each: " + ", ".join(f"{part} {value:.0f}" for part, value in kilobytes.items()),
    )
