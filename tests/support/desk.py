"""Runs spingrade's commands in a course folder, as a user would type them."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass

from autograder import cli
from autograder.storage import write_files

CHECKS = "solutions/problem03/hidden/test_checks.py"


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


def start_grading(desk, **options):
    command = [sys.executable, "-m", "autograder", "grade"]
    return subprocess.Popen(
        command, cwd=desk.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
