"""Puts a verified assignment in assignments/, the gradebook and nbgrader's exchange."""

import shutil
from pathlib import Path

from ..course.deadlines import due_date
from ..course.folder import Course
from ..errors import Refusal
from ..record.database import open_gradebook
from ..record.events import transaction
from ..record.mirror import copy_times
from ..record.structure import sync
from ..storage import replace_folder, walk, write_file
from .student_config import student_config
from .verify import Proof


def release(course: Course, proof: Proof, to_exchange: bool = True) -> None:
    """Write the release. Nothing changes unless the proof holds."""
    name = proof.assignment.name
    if proof.problems or proof.handout is None:
        causes = "".join(f"\n  {finding.subject}: {finding.problem}" for finding in proof.problems)
        raise Refusal(f"{name} was not released, and any earlier release is unchanged:{causes}")
    with course.lock("grading"), open_gradebook(course) as db:
        with transaction(db):
            sync(db, course.settings.course_id, proof.assignment, proof.rubric)
            copy_times(db, name, due_date(course.settings, name), [])
        replace_folder(course.root / "assignments" / name, proof.handout)
        if to_exchange:
            outbound = exchange_folder(course, "outbound") / name
            replace_folder(outbound, proof.handout)
            for _, path in walk(outbound):  # whatever the instructor's umask
                path.chmod(0o644)
                for folder in path.relative_to(outbound).parents:
                    (outbound / folder).chmod(0o755)


def unrelease(course: Course, name: str) -> None:
    shutil.rmtree(course.released(name), ignore_errors=True)


def exchange_folder(course: Course, name: str) -> Path:
    """One of the exchange's folders for this course, made with the permissions that nbgrader gives them."""
    root = course.exchange
    base = root / course.settings.course_id
    modes = {
        root: 0o777,
        base: 0o755,
        base / "outbound": 0o755,
        base / "inbound": 0o2733,
        base / "feedback": 0o711,
    }
    for folder, mode in modes.items():
        if not folder.is_dir():
            folder.mkdir(parents=True)
            folder.chmod(mode | 0o1000 * bool(mode & 0o002))  # sticky: students cannot move each other's work
    write_file(base / "nbgrader_config.py", student_config(course.settings.course_id, root))
    (base / "nbgrader_config.py").chmod(0o644)
    return base / name
