"""Simulated students, for the demo: the released notebooks, filled in with the example answers."""

import json
import random
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from .course.assignment import Assignment
from .course.examples import Example
from .course.folder import CONFIG, Course
from .course.scaffold import create_course
from .notebook.cells import cell_json
from .record.database import open_gradebook
from .record.events import transaction
from .record.students import Person, save_person
from .storage import write_files

CLASS_SIZE = 30
_DEMO_LIMITS = '\n# So that the demo does not wait long for its endless loop:\nlimits["call_seconds"] = 1\n'


def create_demo_course(folder: Path | None, language: str) -> Course:
    names = (Path("spingrade-demo" + f"-{n}" * (n > 1)) for n in count(1))
    root = create_course(folder or next(name for name in names if not name.exists()), language).root
    with open(root / CONFIG, "a", encoding="utf-8") as config:
        config.write(_DEMO_LIMITS)
    return Course.open(root)


def pick_answers(assignment: Assignment, rng: random.Random, error_rate: float) -> list[Example]:
    """An example for some of the answers. The mistakes that are declared first are made most often."""
    picked: list[Example] = []
    for name in sorted(assignment.model_names):
        correct = rng.random() >= error_rate
        choices = [e for e in assignment.examples if e.binds == {name} and e.correct == correct]
        if choices and (not correct or rng.random() < len(choices) / (len(choices) + 1)):
            picked += rng.choices(choices, [1 if correct else 3.0**-rank for rank in range(len(choices))])
    return picked


def fill_in(released: bytes, assignment: Assignment, examples: Sequence[Example], extra: str = "") -> bytes:
    """The released notebook with its answer cells filled, and `extra` in a new last cell."""
    notebook, solved = json.loads(released), assignment.solved_with(*examples)
    for cell in notebook["cells"]:
        cell["source"] = solved.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), cell["source"])
    if extra:
        notebook["cells"].append(cell_json("code", extra) | {"id": "extra"})
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode()


def simulate_class(course: Course) -> int:
    rng = random.Random(0)
    oddities = ["blank", "crash", "endless loop", "missing", "truncated file"]
    kinds = ["right"] * 8 + ["mistakes"] * (CLASS_SIZE - 8 - len(oddities)) + oddities
    students = {f"sim{number:02d}": kind for number, kind in enumerate(kinds, 1)}
    with open_gradebook(course) as db, transaction(db):
        for student, kind in students.items():
            save_person(db, Person(student, last_name=f"Simulated: {kind}"))
    for assignment in map(course.assignment, course.names()):
        file = f"{assignment.notebook}.ipynb"
        released = (course.root / "assignments" / assignment.name / file).read_bytes()
        function = assignment.functions[0]
        broken = {
            "crash": f"import os\n\n\ndef {function}(*arguments):\n    os._exit(1)",
            "endless loop": f"def {function}(*arguments):\n    while True:\n        pass",
        }
        for student, kind in students.items():
            answers = pick_answers(assignment, rng, 0.35 if kind == "mistakes" else 0)
            content = fill_in(released, assignment, answers, broken.get(kind, ""))
            content = {"blank": released, "truncated file": content[:2000]}.get(kind, content)
            if kind != "missing":
                write_files(course.submitted(student, assignment.name), {file: content})
    return len(students)
