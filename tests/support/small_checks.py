"""Grades a few answers by a few hidden checks, each worth one point."""

from dataclasses import replace

from notebooks import answer, made_up, notebook

from autograder.course.results import Job

HEAD = """
import itertools, random
from fractions import Fraction
import numpy as np, pytest
from autograder.checks import assert_close
pytestmark = pytest.mark.points(1)
"""
BESIDE = {"solutions/a/hidden/helper.py": b"WANTED = [0, 3]", "solutions/a/hidden/log.txt": b"start\n"}


def scores(pool, model, checks, *answers):
    assignment = made_up([answer(model)], HEAD + checks)
    assignment = replace(assignment, files={**assignment.files, **BESIDE})
    results = [pool.one(assignment, Job({"a.ipynb": notebook(answer(code))})) for code in answers]
    return [
        result.fault or ("held" if any(m.hold for m in result.marks) else result.score) for result in results
    ]
