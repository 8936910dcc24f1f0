"""Which of a notebook's cells are left out, because the author has declared that they only show something.

`skip_proof` finds the master's skippable cells by running the model answer. That proof does not cover what a
student adds, so a cell runs after all when the student's code may depend on it.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ...course.assignment import Assignment
from ...notebook.cells import Cell
from ...notebook.statements import Statement, split
from ..wire.protocol import RANDOM_STATE
from .place import Snapshot
from .replies import Reply

Skippable = Mapping[str, frozenset[str]]  # by the text of a master's cell, the variables that it sets
LeftOut = Mapping[int, frozenset[str]]  # the same, by the number of a cell that is left out of one run
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")  # as in globals().get("guess")


class Skipper:
    """Chooses the cells to leave out of each notebook of one assignment."""

    def __init__(self, assignment: Assignment, tested: Collection[str], skippable: Skippable) -> None:
        """`tested` are the answers that the tests look at, and so those that `answers_keep_state` watches."""
        self._assignment, self._skippable = assignment, skippable
        self._untested = {f for f in assignment.functions if assignment.built_on([f]).isdisjoint(tested)}
        self._shown_only = frozenset().union(*skippable.values())  # such as a prediction, to be filled in
        masters = (cell for cells in assignment.versions.values() for cell in cells if cell.kind == "code")
        self._masters = {statement.code for cell in masters for statement in split(cell.source)}

    def left_out(self, cells: Sequence[Cell]) -> LeftOut:
        """A cell is not skipped if it uses something that is neither as it was in the proof, nor watched."""
        if not self._skippable:
            return {}
        statements = [each for cell in cells if cell.kind == "code" for each in split(cell.source)]
        altered: set[str] = set()
        for own in (each for each in statements if each.code not in self._masters and not each.is_import):
            altered |= own.binds - self._shown_only if own.is_constant else own.binds | own.effects.changes
        altered -= self._assignment.model_names | modules_in(statements)
        unproved = self._assignment.built_on(altered | self._untested)
        proved = {
            text: names
            for text, names in self._skippable.items()
            if all(unproved.isdisjoint(statement.uses) for statement in split(text))
        }
        return left_out_of(cells, proved)


def modules_in(statements: Iterable[Statement]) -> set[str]:
    return {name for statement in statements if statement.is_import for name in statement.binds}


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
