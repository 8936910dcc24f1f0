"""Simulated classes: distinct notebooks, saved with their pictures as students hand them in."""

import json
import os
import random
import shutil
import subprocess
from functools import cache
from pathlib import Path

import nbclient
import nbformat

from autograder.course.folder import Course
from autograder.simulation import fill_in, pick_answers
from autograder.storage import write_files

from .timing import BIN

CLASS = 200
ERROR_RATE = 0.2  # of each answer

# Slow but right ways to do Problem 11, and the share of a class that takes each.
SLOW_HABITS = {
    """def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(iters):
        m += (np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2)))) - m) / 2
    return m""": 0.4,
    """def exact_m(J, b, beta):
    S = 1 - 2.0 * (np.arange(2 ** len(b))[:, None] // 2 ** np.arange(len(b)) % 2)
    return np.average(S, axis=0, weights=np.exp(beta * (np.sum(S @ J * S, axis=1) / 2 + S @ b)))
exact = np.array([exact_m(J, b, 0.6) for J, b in draw_systems()])
naive_error = mean_error(np.array([mean_field(J, b, 0.6, False) for J, b in draw_systems()]), exact)""": 0.1,
}


@cache
def _with_outputs(root: Path, name: str) -> bytes:
    released = (root / "assignments" / name / f"{name}.ipynb").read_bytes()
    notebook = nbformat.reads(fill_in(released, Course.open(root).assignment(name), []).decode(), 4)
    nbclient.NotebookClient(notebook, extra_arguments=["--log-level=ERROR"]).execute()
    notebook.metadata.pop("widgets", None)
    if b"image/png" not in (saved := str(nbformat.writes(notebook)).encode()):
        raise SystemExit("The simulated notebooks have no pictures. Unset MPLBACKEND.")
    return saved


def simulate(root: Path, name: str, size: int, seed: int, slow: bool = False) -> dict[str, bytes]:
    assignment, rng, notebooks = Course.open(root).assignment(name), random.Random(seed), {}
    for number in range(size):
        student = str(20270000 + number)
        habits = [code for code, share in SLOW_HABITS.items() if slow and rng.random() < share]
        answers = pick_answers(assignment, rng, ERROR_RATE)
        notebook = json.loads(fill_in(_with_outputs(root, name), assignment, answers, "\n".join(habits)))
        for cell in notebook["cells"]:  # no two students share a cell, so no cache can help
            if cell["metadata"].get("nbgrader", {}).get("solution"):
                cell["source"] += f"\n# by {student}"
        notebooks[student] = json.dumps(notebook, indent=1).encode()
    return notebooks


def hand_in(course: Path, name: str, notebooks: dict[str, bytes]) -> None:
    write_files(course / "submitted", {f"{s}/{name}/{name}.ipynb": data for s, data in notebooks.items()})


def course_with(template: Path, name: str, notebooks: dict[str, bytes]) -> Path:
    """A copy of a released course, with these submissions and no results."""
    course = template.with_name(f"course-{len(list(template.parent.iterdir()))}")
    shutil.copytree(template, course)
    hand_in(course, name, notebooks)
    os.sync()  # or the copy would be written to disk while something is being timed
    return course


def our_scores(course: Path, name: str) -> dict[str, float]:
    printed = subprocess.check_output([BIN / "spingrade", "scores", name, "--format=json"], cwd=course)
    return {row["student"]: row["score"] for row in json.loads(printed)}


def without_pictures(notebook: bytes) -> bytes:
    data = json.loads(notebook)
    return json.dumps(
        data | {"cells": [c for c in data["cells"] if "@picture" not in "".join(c["source"])]}
    ).encode()
