"""Which of a notebook's cells are left out, because the author has declared that they only show something.

`skip_proof` finds the master's skippable cells by running the model answer. That proof does not cover what a
student adds, so a cell runs after all when the student's code may depend on it.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ...course.assignment import Assignment
from ...notebook.cells import Cell
from ...notebook.statements import split
from ..wire.protocol import RANDOM_STATE
from .place import Snapshot
from .replies import Reply

Skippable = Mapping[str, frozenset[str]]  # by the text of a master's cell, the variables that it sets
LeftOut = Mapping[int, frozenset[str]]  # the same, by the number of a cell that is left out of one run
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")  # as in globals().get("guess")


def left_out_of(cells: Sequence[Cell], skippable: Skippable) -> LeftOut:
    """The untouched skippable cells, except those that set a variable which a running cell names."""
    cells = [cell for cell in cells if cell.kind == "code"]
    left_out = {cell.number: skippable[text] for cell in cells if (text := cell.source.strip()) in skippable}
    running = [cell for cell in cells if cell.number not in left_out]
    while running and left_out:
        named = names_in_code(running)
        running = [cell for cell in cells if not named.isdisjoint(left_out.get(cell.number, ()))]
        for cell in running:
            del left_out[cell.number]
    return left_out


def names_in_code(cells: Iterable[Cell]) -> set[str]:
    """The global variables that these cells read or bind."""
    names: set[str] = set()
    for cell in cells:
        names.update(_QUOTED_NAME.findall(cell.source))
        for statement in split(cell.source):
            names |= statement.uses | (statement.binds - {"_"})
    return names


def calling_only(assignment: Assignment, tested: Collection[str], skippable: Skippable) -> Skippable:
    """The skippable cells that call no function of the student's but those which the tests call too.

    Only of a tested function will `answers_keep_state` show whether calling it leaves anything behind.
    """
    untested = [name for name in assignment.functions if assignment.built_on([name]).isdisjoint(tested)]
    unwatched = assignment.built_on(untested)
    return {
        text: names
        for text, names in skippable.items()
        if all(unwatched.isdisjoint(statement.uses) for statement in split(text))
    }


def misses_a_skipped_cell(reply: Reply, left_out: LeftOut) -> bool:
    """Whether an error names a variable that a skipped cell would have set, however it was looked up."""
    words = {*re.findall(r"\w+", reply.text)}
    return any(not words.isdisjoint(names) for names in left_out.values())


def answers_keep_state(before: Snapshot | None, after: Snapshot | None) -> bool:
    """Whether calling the answers changed anything. If so, a skipped cell's calls may have mattered too."""
    if before is None or after is None:
        return True
    drew_unseeded = {RANDOM_STATE} - before.keys()  # then any draw is as good as another
    return any(before.get(name) != after.get(name) for name in {*before, *after} - drew_unseeded)
