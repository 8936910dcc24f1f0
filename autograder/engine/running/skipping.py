"""Which of a notebook's cells are left out, because the author has declared that they only show something.

`skip_proof` finds the master's skippable cells by running the model answer. That proof says nothing of what a
student writes, so here a cell is kept whenever the student's code could make it matter.
"""

import re
from collections import defaultdict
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
    draws: bool = False  # the master uses a global random generator, from which a student's code may draw too

    def left_out_of(self, cells: Sequence[Cell], files: Iterable[str] = ()) -> LeftOut:
        """The untouched skippable cells that can be left out of this notebook. `files` lie beside it."""
        cells = [cell for cell in cells if cell.kind == "code"]
        left_out = {
            cell.number: self.sets[text] for cell in cells if (text := cell.source.strip()) in self.sets
        }
        modules = {part for name in files if name.endswith(".py") for part in PurePosixPath(name[:-3]).parts}
        statements = [each for cell in cells for each in split(cell.source)]
        reach = {
            cell.number: statements_behind(cell, statements) for cell in cells if cell.number in left_out
        }
        draws = self.draws or any(SEEDS in each.uses for each in statements)
        while left_out:
            running = [cell for cell in cells if cell.number not in left_out]
            named = names_in_code(running)
            runs = {each.code for cell in running for each in split(cell.source)}
            still = {}
            for number, names in left_out.items():
                reached = [each for each in reach[number] if each.code in runs]
                if named.isdisjoint(names) and not self._may_act_anew(reached, modules, draws):
                    still[number] = names
            if still == left_out:
                break
            left_out = still
        return left_out

    def _may_act_anew(self, reached: Sequence[Statement], modules: set[str], draws: bool) -> bool:
        """Whether these statements hold both code of the student's own and something that it could change."""
        own = [each for each in reached if each.code not in self.proved_with]
        imported = _imported_by(reached)
        acts = any(each.effects.changes - imported or WRITES in each.uses for each in own)
        acts |= draws and not all(each.is_constant or each.is_import for each in own)
        return acts or (bool(own) and any(_may_hold_state(each, modules) for each in reached))


def statements_behind(cell: Cell, statements: Sequence[Statement]) -> list[Statement]:
    """The statements that make or change what a cell uses, what those use, and so on."""
    imported, makers = _imported_by(statements), defaultdict(list)
    for each in statements:
        for name in each.binds | (each.effects.changes - imported):
            makers[name].append(each)
    reached, waiting = [], [ANY, *(name for each in split(cell.source) for name in each.uses)]
    while waiting:
        for each in makers.pop(waiting.pop(), ()):
            reached.append(each)
            waiting += each.uses
    return reached


def _imported_by(statements: Iterable[Statement]) -> set[str]:
    return {name for each in statements if each.is_import for name in each.binds}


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
