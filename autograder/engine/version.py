"""Tells one version of the grader's code from another."""

from functools import cache
from pathlib import Path

from ..course.assignment import digest
from ..storage import walk


@cache
def source_digest() -> str:
    sources = walk(Path(__file__).parents[1])
    return digest(
        {n: p.read_bytes() for n, p in sources if n.endswith(".py") and not n.startswith("shipped/")}
    )
