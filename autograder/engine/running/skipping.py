"""Which of a notebook's cells are left out, because the author has declared that they only show something.

`skip_proof` finds the master's skippable cells by running the model answer. That proof says nothing of what a
student writes, so here a cell is kept whenever the student's code could make it matter.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...notebook.cells import Cell
from ...notebook.effects import ANY, SEEDS, WRITES
from ...notebook.statements import Statement, split
from .replies import Reply

LeftOut = Mapping[int, frozenset[str]]  # by the number of a skipped cell, the variables that it would set
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")  # as in globals().get("guess")


@dataclass(frozen=True)
class Skippable:
    """What the model answer's run has proved."""

    sets: Mapping[str, frozenset[str]] = field(default_factory=dict)  # by a skippable cell's text
    proved_with: Collection[str] = ()  # the text of each statement of the master

    def left_out_of(self, cells: Sequence[Cell], files: Iterable[str] = ()) -> LeftOut:
        """The untouched skippable cells that can be left out of this notebook. `files` lie beside it."""
        cells = [cell for cell in cells if cell.kind == "code"]
        left_out = {
            cell.number: self.sets[text] for cell in cells if (text := cell.source.strip()) in self.sets
        }
        modules = {part for name in files if name.endswith(".py") for part in PurePosixPath(name[:-3]).parts}
        while left_out:
            named = names_in_code(cell for cell in cells if cell.number not in left_out)
            statements = [(each, cell.number in left_out) for cell in cells for each in split(cell.source)]
            still = {
                cell.number: left_out[cell.number]
                for cell in cells
                if cell.number in left_out
                and named.isdisjoint(left_out[cell.number])
                and not self._may_have_new_effects(cell, statements, modules)
            }
            if still == left_out:
                break
            left_out = still
        return left_out

    def _may_have_new_effects(
        self, cell: Cell, statements: Sequence[tuple[Statement, bool]], modules: set[str]
    ) -> bool:
        """Whether a cell reaches both code of the student's own and something that could be changed.

        Each statement of the notebook comes with whether it is skipped.
        """
        imported = {name for each, _ in statements if each.is_import for name in each.binds}
        names, count = {name for each in split(cell.source) for name in each.uses} | {ANY}, 0
        while len(names) > count:
            reached = [
                (s, skipped) for s, skipped in statements if names & (s.binds | s.effects.changes - imported)
            ]
            count = len(names)
            names.update(*(each.uses for each, _ in reached))
        running = [each for each, skipped in reached if not skipped]
        own = [each for each in running if each.code not in self.proved_with]
        acts = any(each.effects.changes - imported or each.uses & {SEEDS, WRITES} for each in own)
        return acts or (bool(own) and any(_may_hold_state(each, modules) for each in running))


def _may_hold_state(statement: Statement, modules: set[str]) -> bool:
    """Anything may, other than a library, a literal number or text, and a plain function."""
    if statement.is_import:
        return not modules.isdisjoint(re.findall(r"\w+", statement.code))
    return not (statement.is_constant or statement.only_defines)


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
