"""The example course in nbgrader's package, unchanged, with as many simulated students as are wanted."""

import json
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from autograder.storage import write_files

from .timing import BIN, seconds

_SLIPS = [
    ("** 2", "* 2"),
    ("n + 1", "n"),
    ("n < 1", "n < 0"),
    ("sum(squares(n))", "n * (n + 1) * (2 * n + 1) // 6"),
]


def example_course(root: Path, size: int, seed: int, notebooks: int = 2) -> Path:
    spec = find_spec("nbgrader")
    assert spec and spec.origin
    guide, rng = Path(spec.origin).parent / "docs/source/user_guide", random.Random(seed)
    names = [f"problem{number}.ipynb" for number in range(1, notebooks + 1)]
    write_files(
        root / "source/ps1", {n: (guide / "source/ps1" / n).read_bytes() for n in (*names, "jupyter.png")}
    )
    seconds(root, "nbgrader", "generate_assignment", "ps1")
    for number in range(size):
        shutil.copytree(root / "release/ps1", folder := root / f"submitted/s{number:04d}/ps1")
        for name in names:
            notebook, master = (json.loads((f / name).read_bytes()) for f in (folder, root / "source/ps1"))
            for cell, model in zip(notebook["cells"], master["cells"], strict=True):
                if cell["metadata"].get("nbgrader", {}).get("solution"):
                    source = "".join(line for line in model["source"] if "SOLUTION" not in line)
                    source = source.replace(*rng.choice(_SLIPS)) if rng.random() < 0.4 else source
                    cell["source"] = f"{source}\n# by {number}"
            (folder / name).write_text(json.dumps(notebook, indent=1))
    return root


def stock_scores(root: Path) -> dict[str, float]:
    with closing(sqlite3.connect(root / "gradebook.db")) as db:
        return dict(
            db.execute(
                "SELECT student_id, sum(auto_score) FROM grade JOIN submitted_notebook n ON n.id = "
                "grade.notebook_id JOIN submitted_assignment a ON a.id = n.assignment_id GROUP BY 1"
            )
        )


def automatic_scores(course: Path) -> dict[str, float]:
    printed = subprocess.check_output([BIN / "spingrade", "scores", "--format=json"], cwd=course)
    return {
        row["student"]: sum(check["score"] or 0 for check in row["checks"]) for row in json.loads(printed)
    }
