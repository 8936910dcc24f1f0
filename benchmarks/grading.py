"""`grade` and `try`, beside the peers, an earlier commit and the students' own CPU time."""

import argparse
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from autograder.course.folder import Course

from .classes import CLASS, course_with, our_scores, simulate, without_pictures
from .comparisons import record
from .example import automatic_scores, example_course, stock_scores
from .floor import checked_seconds, notebook_seconds
from .peers import Peers, Scores, extrapolate
from .rows import against_floor, faster
from .timing import CORES, median, seconds

QUICK = ("problem03", "problem04", "problem10")
_RUNS = 3


def graded_afresh(course: Path, *spingrade: object) -> tuple[float, Path]:
    """The time that `grade` takes in a copy of a course, and that copy."""
    copy = course_with(course, "", {})
    return seconds(copy, *(spingrade or ["spingrade"]), "grade"), copy


def typical(course: Path) -> tuple[float, Path]:
    return sorted(graded_afresh(course) for _ in range(_RUNS))[_RUNS // 2]


def against_peers(name: str, template: Path, options: argparse.Namespace) -> None:
    notebooks, sample = simulate(template, name, CLASS, options.seed), options.sample
    ours, course = typical(course_with(template, name, notebooks))
    peers, expected = Peers(template, name), our_scores(course, name)

    def first(count: int) -> dict[str, bytes]:
        return dict(islice(notebooks.items(), count))

    def compare(
        peer: str, parallel: bool, run: Callable[[dict[str, bytes]], tuple[float, Scores | None]]
    ) -> None:
        smallest, (sampled, scores) = run(first(CORES if parallel else 1))[0], run(first(sample))
        if scores is not None and scores != {student: expected[student] for student in first(sample)}:
            raise SystemExit(f"{peer} gave other scores: {scores}")
        theirs = extrapolate(CLASS, smallest, sample, sampled, parallel)
        faster(f"{CLASS} of {name}", ours, peer + f" (from {sample})" * (sample < CLASS), theirs)

    graded: list[tuple[float, Path]] = []

    def stock(some: dict[str, bytes]) -> tuple[float, Scores]:
        took, scores, folder = peers.nbgrader(some)
        graded.append((took, folder))
        return took, scores

    compare("nbgrader", False, stock)
    compare("nbgrader, visible tests only", False, lambda some: (peers.nbgrader(some, hidden=False)[0], None))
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
    theirs = median(graded[0][1], "nbgrader", "autograde", name, "--force")
    faster(f"`try`, {name}", median(course, "spingrade", "try", name, notebook), "nbgrader on one", theirs)


def earlier(template: Path, options: argparse.Namespace) -> None:
    """Both engines grade the earlier commit's own course, in turn."""
    (source := template.with_name("earlier-source")).mkdir()
    archive = subprocess.check_output(["git", "archive", options.commit], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
    seconds(source, sys.executable, "-m", "compileall", "-q", "autograder")
    old = ["env", f"PYTHONPATH={source}", sys.executable, "-P", "-m", "autograder"]
    seconds(source, *old, "init", theirs := template.with_name("earlier"))
    seconds(theirs, *old, "release", *QUICK)
    seconds(ours := course_with(theirs, "", {}), "spingrade", "scores")  # which migrates it
    for name in QUICK:
        notebooks = simulate(theirs, name, CLASS, options.seed)
        before, now = course_with(theirs, name, notebooks), course_with(ours, name, notebooks)
        then, since = zip(
            *((graded_afresh(before, *old), graded_afresh(now)) for _ in range(_RUNS)), strict=True
        )
        if our_scores(then[0][1], name) != our_scores(since[0][1], name):
            raise SystemExit(f"{options.commit} gave other scores")
        took, had_taken = (statistics.median(each for each, _ in runs) for runs in (since, then))
        faster(f"{CLASS} of {name}", took, f"commit {options.commit}", had_taken)


def floor(template: Path, options: argparse.Namespace) -> None:
    assignment = Course.open(template).assignment("problem11")
    for slow, mix in ((True, "slow and quick answers"), (False, "quick answers only")):
        notebooks = simulate(template, "problem11", CLASS, options.seed, slow)
        ours = graded_afresh(course_with(template, "problem11", notebooks))[0]
        least = checked_seconds(assignment, record(assignment), [*notebooks.values()])
        against_floor(f"{CLASS} of problem11, {mix}", ours, least / CORES)


def own_course(template: Path, options: argparse.Namespace) -> None:
    if not options.course:
        return
    course = Course.open(Path(shutil.copytree(options.course, template.with_name("own"))))
    ours = seconds(course.root, "spingrade", "grade", "--force")
    folders = {name: sorted(course.root.glob(f"submitted/*/{name}")) for name in course.names()}
    least = sum(notebook_seconds(course.assignment(name), own) for name, own in folders.items())
    against_floor(f"{sum(map(len, folders.values()))} of {options.course.name}", ours, least / CORES)


def example(template: Path, options: argparse.Namespace) -> None:
    one, sample, whole = (
        example_course(template.with_name(f"example-{size}"), size, options.seed)
        for size in (1, options.sample, CLASS)
    )
    seconds(template.parent, "spingrade", "init", course := template.with_name("adopted"), "--from", whole)
    ours, course = typical(course)
    times = [seconds(each, "nbgrader", "autograde", "ps1") for each in (one, sample)]
    if not stock_scores(sample).items() <= automatic_scores(course).items():
        raise SystemExit("nbgrader gave other scores")
    theirs = extrapolate(CLASS, times[0], options.sample, times[1], False)
    faster(f"{CLASS} of nbgrader's example", ours, f"nbgrader (from {options.sample})", theirs)
