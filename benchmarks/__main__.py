"""python -m benchmarks [PART...]: prints each measurement as a row of a Markdown table."""

import argparse
import json
import os
import random
import statistics
import tempfile
import time
import timeit
import zipfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as in the sandbox; it must be set before numpy loads

import numpy as np
import psutil
from scipy.special import logsumexp

import source_core
from autograder.course.folder import Course
from autograder.notebook.cells import cell_json

from .classes import course_with, our_scores, simulate, without_pictures
from .comparisons import own_cpu_seconds, record
from .example import automatic_scores, example_course, stock_scores
from .peers import Peers, Scores, extrapolate
from .site import serving
from .timing import CORES, median, seconds, start, watched

CLASS = 200


def row(work: str, ours: str, beside: str, result: str) -> None:
    print(f"| {work} | {ours} | {beside} | {result} |", flush=True)


def faster(work: str, ours: float, peer: str, theirs: float) -> None:
    row(work, f"{ours:.3g} s", f"{peer}: {theirs:.3g} s", f"{theirs / ours:.1f}× faster")


def against_peers(name: str, template: Path, options: argparse.Namespace) -> None:
    notebooks, sample = simulate(template, name, CLASS, options.seed), options.sample
    course, peers = course_with(template, name, notebooks), Peers(template, name)
    ours, expected = seconds(course, "spingrade", "grade"), our_scores(course, name)

    def first(count: int) -> dict[str, bytes]:
        return dict(islice(notebooks.items(), count))

    def compare(peer: str, parallel: bool, run: Callable[[dict[str, bytes]], tuple[float, Scores]]) -> None:
        smallest, (sampled, scores) = run(first(CORES if parallel else 1))[0], run(first(sample))
        if scores != {student: expected[student] for student in first(sample)}:
            raise SystemExit(f"{peer} gave other scores: {scores}")
        theirs = extrapolate(CLASS, smallest, sample, sampled, parallel)
        faster(f"{CLASS} of {name}", ours, peer + f" (from {sample})" * (sample < CLASS), theirs)

    graded: list[tuple[float, Path]] = []

    def stock(some: dict[str, bytes]) -> tuple[float, Scores]:
        took, scores, folder = peers.nbgrader(some)
        graded.append((took, folder))
        return took, scores

    compare("nbgrader", False, stock)
    compare("nbgrader on all cores", True, lambda some: peers.nbgrader(some, CORES)[:2])
    compare("otter on all cores", True, peers.otter)
    bare = {student: without_pictures(data) for student, data in notebooks.items()}
    compare(
        "nbgrader, plot cells deleted", False, lambda some: peers.nbgrader({s: bare[s] for s in some})[:2]
    )

    one, many = (seconds(folder, "nbgrader", "generate_feedback", name) for _, folder in graded)
    peer = "generate_feedback" + f" (from {sample})" * (sample < CLASS)
    ours = seconds(course, "spingrade", "feedback")
    faster(f"`feedback`, {name}", ours, peer, extrapolate(CLASS, one, sample, many, False))
    notebook = course / "submitted" / next(iter(notebooks)) / name / f"{name}.ipynb"
    faster(
        f"`try`, {name}", median(course, "spingrade", "try", name, notebook), "nbgrader on one", graded[0][0]
    )


def floor(template: Path, options: argparse.Namespace) -> None:
    assignment = Course.open(template).assignment("problem11")
    for slow, mix in ((True, "slow and quick answers"), (False, "quick answers only")):
        notebooks = simulate(template, "problem11", CLASS, options.seed, slow)
        ours = seconds(course_with(template, "problem11", notebooks), "spingrade", "grade")
        least = own_cpu_seconds(assignment, record(assignment), [*notebooks.values()]) / CORES
        row(
            f"{CLASS} of problem11, {mix}",
            f"{ours:.3g} s",
            f"floor: {least:.3g} s",
            f"{ours / least:.2f}× the floor",
        )


def example(template: Path, options: argparse.Namespace) -> None:
    one, sample, whole = (
        example_course(template.with_name(f"example-{size}"), size, options.seed)
        for size in (1, options.sample, CLASS)
    )
    seconds(template.parent, "spingrade", "init", course := template.with_name("adopted"), "--from", whole)
    ours, times = (
        seconds(course, "spingrade", "grade"),
        [seconds(c, "nbgrader", "autograde", "ps1") for c in (one, sample)],
    )
    if not stock_scores(sample).items() <= automatic_scores(course).items():
        raise SystemExit("nbgrader gave other scores")
    theirs = extrapolate(CLASS, times[0], options.sample, times[1], False)
    faster(f"{CLASS} of nbgrader's example", ours, f"nbgrader (from {options.sample})", theirs)


def site(template: Path, options: argparse.Namespace) -> None:
    name, rng = "problem11", random.Random(options.seed)
    light = example_course(template.with_name("light"), 1, options.seed, notebooks=1)
    theirs = median(light, "nbgrader", "autograde", "ps1", "--force")
    notebooks = simulate(template, name, 560, options.seed)
    students, course = [*notebooks], course_with(template, name, {})
    alone, rushing, looping, behind = students[:40], students[40:540], students[540:550], students[550:]
    with serving(course, students) as running:
        quiet = [running.visit(student, name, notebooks[student], 0.01) for student in alone]
        faster(
            "upload to verdict, median of 40",
            statistics.median(v.verdict for v in quiet),
            "nbgrader on one",
            theirs,
        )
        visits = running.rush(
            name, {s: notebooks[s] for s in rushing}, sorted(rng.uniform(0, 60) for _ in rushing)
        )
        for student in looping:
            endless = json.loads(notebooks[student])
            endless["cells"].append(cell_json("code", "def exact_m(*given):\n    while True:\n        pass"))
            running.visit(student, name, json.dumps(endless).encode(), 0, waits=False)
        delayed = running.rush(name, {s: notebooks[s] for s in behind}, range(len(behind)))
    stored = our_scores(course, name)
    lost = sum(
        visit.score is None or stored[s] != visit.score for s, visit in zip(rushing, visits, strict=True)
    )
    receipt, verdict = (
        np.percentile([getattr(v, part) for v in visits], 95) for part in ("receipt", "verdict")
    )
    figures = f"95th percentiles: receipt {receipt:.2g} s, verdict {verdict:.2g} s; {running.peak_mb:.0f} MB"
    row("500 uploads in 60 s", figures, "aim: 0.2 s, 2 s, 1000 MB", f"{lost} lost")
    waits = [visit.verdict for visit in delayed]
    row(
        "one upload a second, just behind ten endless loops",
        f"median {statistics.median(waits):.2g} s, longest {max(waits):.2g} s",
        "",
        "",
    )


def scale(template: Path, options: argparse.Namespace) -> None:
    name, version = "problem04", median(template, "nbgrader", "--version")
    notebooks = simulate(template, name, 10 * CLASS, options.seed)
    small = watched(
        course_with(template, name, dict(islice(notebooks.items(), CLASS))), "spingrade", "grade"
    )[0]
    course = course_with(template, name, {})
    lines = (f'"Student, Simulated",{n},{student},A,\n' for n, student in enumerate(notebooks, 1))
    header = "Student,ID,SIS User ID,Section,Problem 4 (1)\nPoints Possible,,,,15\n"
    (course / "sheet.csv").write_text(header + "".join(lines))
    with zipfile.ZipFile(course / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for n, data in enumerate(notebooks.values(), 1):
            archive.writestr(f"studentsimulated_{n}_{n + 9000}_{name}.ipynb", data)

    def everyday(*command: str) -> None:
        took = seconds(course, "spingrade", *command)
        work = f"`{' '.join(command)}`, {len(notebooks)} students"
        row(work, f"{took:.3g} s", f"nbgrader --version: {version:.3g} s", f"{took / version:.2f}× its time")

    everyday("roster", "sheet.csv")
    everyday("collect", name, "download.zip")
    large, peak, _ = watched(course, "spingrade", "grade")
    row(
        f"{len(notebooks)} of {name}",
        f"{large:.3g} s, {peak:.0f} MB",
        f"{CLASS}: {small:.3g} s",
        f"{large / small:.1f}× the time",
    )
    for command in (
        "grade",
        "scores",
        "scores -o s.json",
        "scores -o s.xlsx",
        "scores --fill sheet.csv -o up.csv",
        "report",
    ):
        everyday(*command.split())
    faster("`--help`", median(course, "spingrade", "--help"), "nbgrader --version", version)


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


def main() -> None:
    parts: dict[str, Callable[[Path, argparse.Namespace], None]] = {
        **{name: partial(against_peers, name) for name in ("problem03", "problem04", "problem10")},
        "problem11": floor,
        "example": example,
        "site": site,
        "scale": scale,
        "cluster": cluster,
        "exact": enumeration,
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(parts)} (default: all)")
    parser.add_argument(
        "--sample", type=int, default=10 * CORES, help=f"submissions that peers run, to {CLASS}"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the simulated classes")
    options = parser.parse_args()
    if not {*options.parts} <= {*parts} or not CORES < options.sample <= CLASS:
        parser.error(f"choose known parts, and a sample above {CORES} and at most {CLASS}")
    with tempfile.TemporaryDirectory() as folder:
        template = Path(folder) / "template"
        seconds(Path(folder), "spingrade", "init", template)
        seconds(template, "spingrade", "release")
        print(f"| Work ({CORES} cores) | spingrade | Beside | Result |\n|---|---|---|---|")
        for part in options.parts or parts:
            parts[part](template, options)


main()
