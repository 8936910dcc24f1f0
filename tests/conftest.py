import contextlib
import io
import json
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from notebooks import ROOT

from autograder import cli
from autograder.course.folder import Course
from autograder.course.results import Job
from autograder.course.settings import Limits
from autograder.record.database import open_gradebook
from autograder.storage import write_files
from autograder.workers.pool import LocalPool

QUICK = Limits(call_seconds=0.5, cell_seconds=0.5, wait_seconds=1, memory_mb=256)


@dataclass
class Run:
    status: int
    out: str
    err: str


class Desk:
    """A copy of the course, and a user typing commands in it."""

    def __init__(self, root):
        self.root = root

    def run(self, *arguments, status=0):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with contextlib.chdir(self.root), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            run = Run(cli.main([*map(str, arguments)]), out.buffer.getvalue().decode(), err.getvalue())
        assert run.status == status, run
        return run

    def scores(self, assignment="problem03"):
        return {
            row["student"]: row for row in json.loads(self.run("scores", assignment, "--format=json").out)
        }

    def totals(self, assignment="problem03"):
        rows = self.scores(assignment).items()
        return {student: row["status"] if row["score"] is None else row["score"] for student, row in rows}

    def submit(self, student, content, assignment="problem03", time=None):
        files = {f"{assignment}.ipynb": content} | ({"timestamp.txt": time.encode()} if time else {})
        write_files(self.root / "submitted" / student / assignment, files)

    def write(self, name, content):
        write_files(self.root, {name: content.encode() if isinstance(content, str) else content})
        return self.root / name

    def append(self, name, text):
        self.write(name, (self.root / name).read_text() + "\n" + text + "\n")

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def configure(self, text):
        self.append("course_config.py", text)


@pytest.fixture(scope="session")
def spare_workers():
    spare = defaultdict(list)
    yield spare
    for worker in (worker for workers in spare.values() for worker in workers):
        worker.close()
        worker._nursery.close()


@pytest.fixture(autouse=True)
def warm_workers(request, monkeypatch, spare_workers):
    """Commands that run in this process share their workers: starting one takes longer than most tests."""
    if request.node.get_closest_marker("fresh_workers"):
        return
    start = LocalPool.__init__

    def borrow(pool, course, isolation, *rest, **named):
        start(pool, course, isolation, *rest, **named)
        pool.spare = spare = spare_workers[isolation]
        pool._workers = [spare.pop() if spare else worker for worker in pool._workers][::-1]
        pool._idle = pool._workers[:]

    def give_back(pool):
        pool._threads.shutdown(cancel_futures=True)
        pool.spare += pool._idle

    monkeypatch.setattr(LocalPool, "__init__", borrow)
    monkeypatch.setattr(LocalPool, "close", give_back)


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("template")
    for name in ("solutions", "assignments", "source_core"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("course_config.py", "nbgrader_config.py"):
        shutil.copy(ROOT / name, root)
    with open_gradebook(Course.open(root)):
        return root


@pytest.fixture
def desk(template, tmp_path):
    return Desk(Path(shutil.copytree(template, tmp_path / "my course")))


@pytest.fixture(scope="session")
def pool():
    with LocalPool(Course.open(ROOT), "confined", 1) as pool:
        yield pool


@pytest.fixture(scope="session")
def grade(pool):
    """Grades files, or one notebook, through the real sandbox.

    The limits are short, so that a hang ends soon. Code that must finish on a slow machine is `patient`.
    """
    course = Course.open(ROOT)
    assignments = {
        (name, patient): replace(course.assignment(name), limits=Limits() if patient else QUICK)
        for name in course.names()
        for patient in (False, True)
    }

    def grade(files, name="problem03", patient=False):
        job = Job(files if isinstance(files, dict) else {f"{name}.ipynb": files})
        return pool.one(assignments[name, patient], job)

    return grade
