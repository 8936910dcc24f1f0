"""Proves which of a master's tagged cells can be skipped, by running the model answer with and without them.

The first run shows what each tagged cell changes. A cell is a candidate if it changes only variables that no
other code names. The second run leaves the candidates out, and every variable must then equal the first
run's, after every cell. The run with the plots is slow, so the proof is kept in the user's cache folder.
"""

import contextlib
import json
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from filelock import FileLock
from platformdirs import user_cache_path

from ...course.assignment import Assignment, digest
from ...notebook.cells import Cell, is_lesson, is_test
from ...notebook.statements import split
from ...storage import write_file
from ..confine.files import import_path
from ..version import source_digest
from ..wire.protocol import FILES, OUTPUT_HISTORY, RANDOM_STATE, SETTINGS, Piece
from .by_cell import CellRunner, piece_of
from .place import Place, Snapshot
from .skipping import Skippable, left_out_of, modules_in, names_in_code

_UNNAMED_STATE = {RANDOM_STATE, FILES, SETTINGS}
# A student's code may draw where the model's does not. Only then would a cell that seeds change anything.
_DRAW = "__import__('random').random(); __import__('numpy').random.random();"


@dataclass(frozen=True)
class SkipProof:
    skippable: Skippable = field(default_factory=dict)
    remarks: Sequence[str] = ()  # for the author, on each tagged cell that runs all the same


@dataclass(frozen=True)
class _Observations:
    changes: Mapping[int, Collection[str]]  # by a tagged cell's number
    difference: str  # why no cell can be skipped, if none can


_INCOMPARABLE = _Observations({}, "the model answer's variables could not be compared")


def prove_skipping(assignment: Assignment, cells: Sequence[Cell], place: Place) -> SkipProof:
    """`cells` are the master's code cells, with the model answer filled in."""
    tagged = [c for c in cells if is_lesson(c) and not (assignment.test_cells and is_test(c))]
    ordinary = {cell.source.strip() for cell in cells if cell not in tagged}
    if not (tagged := [cell for cell in tagged if cell.source.strip() not in ordinary]):
        return SkipProof()
    seen = _cached_observations(cells, tagged, place)
    if seen.difference:
        return SkipProof({}, [f"its tagged cells run for everyone: {seen.difference}"])
    skipped = _candidates(cells, seen.changes)
    skippable: dict[str, frozenset[str]] = {}
    for version in assignment.versions.values():
        for number, names in skipped.items():
            text = version[number - 1].source.strip()
            skippable[text] = skippable.get(text, frozenset()) | names
    running, remarks = [cell for cell in cells if cell.number not in skipped], []
    for cell in (cell for cell in tagged if cell in running):
        needed = names_in_code(other for other in running if other is not cell) | _UNNAMED_STATE
        causes = ", ".join(map(_in_words, sorted(needed.intersection(seen.changes[cell.number]))))
        remarks.append(f"{assignment.where(cell)} runs for everyone, since it may change {causes}")
    return SkipProof(skippable, remarks)


def _in_words(name: str) -> str:
    return name if name in _UNNAMED_STATE else f"`{name}`"


def _candidates(
    cells: Sequence[Cell], changes: Mapping[int, Collection[str]]
) -> Mapping[int, frozenset[str]]:
    by_text: dict[str, frozenset[str]] = {}
    for cell in (cell for cell in cells if cell.number in changes):
        text = cell.source.strip()
        by_text[text] = by_text.get(text, frozenset()).union(changes[cell.number])
    return left_out_of(cells, {text: names for text, names in by_text.items() if not names & _UNNAMED_STATE})


def _cached_observations(cells: Sequence[Cell], tagged: Sequence[Cell], place: Place) -> _Observations:
    libraries = [(folder, os.stat(folder).st_mtime_ns) for folder in import_path()]  # moves with any install
    master = [(cell.number, cell.source, cell in tagged) for cell in cells]
    conditions = master, place.limits, place.sandbox.confined, sys.version, libraries, source_digest()
    key = digest({**place.files, place.path: ascii(conditions).encode()})
    path = user_cache_path("spingrade") / f"skipping-{key}.json"
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, ValueError):
            held.enter_context(FileLock(path.with_suffix(".lock")))  # other workers wait for this one's proof
            changes, difference = json.loads(path.read_bytes())
            return _Observations(dict(changes), difference)
        seen = _observe(cells, tagged, place)
        with contextlib.suppress(OSError):  # without a cache folder, each worker makes its own proof
            write_file(path, json.dumps([[*seen.changes.items()], seen.difference]).encode())
        return seen


def _observe(cells: Sequence[Cell], tagged: Sequence[Cell], place: Place) -> _Observations:
    if not (with_them := _snapshots(cells, tagged, (), place)):
        return _INCOMPARABLE
    changes, modules = {}, modules_in(statement for cell in cells for statement in split(cell.source))
    for cell in tagged:
        before, after = with_them[cell.number]
        changed = {name for name in {*before, *after} if before.get(name) != after.get(name)}
        # Setting or sorting may leave the model's variable as it was, and yet change a student's.
        written = {
            name for each in split(cell.source) for name in each.binds | (each.effects.changes - modules)
        }
        changes[cell.number] = sorted(changed | written)
    if not (candidates := _candidates(cells, changes)):
        return _Observations(changes, "")
    if not (without := _snapshots(cells, tagged, candidates, place)):
        return _INCOMPARABLE
    theirs = frozenset().union(*candidates.values()) | {FILES, SETTINGS}  # these two hold times and paths
    for cell in cells:
        one, other = with_them[cell.number][1], without[cell.number][1]
        for name in sorted({*one, *other} - theirs):
            if one.get(name) != other.get(name) and not OUTPUT_HISTORY.fullmatch(name):
                return _Observations({}, f"without them, {_in_words(name)} differs")
    return _Observations(changes, "")


def _snapshots(
    cells: Sequence[Cell], tagged: Sequence[Cell], left_out: Collection[int], place: Place
) -> dict[int, tuple[Snapshot, Snapshot]]:
    """Run the cells, and return the state before and after each, or nothing if some state cannot be had."""
    runner = CellRunner(place, "\n".join(cell.source for cell in cells), {})

    def run() -> dict[int, tuple[Snapshot, Snapshot]]:
        found = {}
        for cell in cells:
            if cell in tagged:
                runner.run("draw", piece_of(0, _DRAW, numbered=False))
            before = runner.snapshot()
            if before is None:
                return {}
            for key, piece in enumerate(_one_by_one(cell) if cell.number not in left_out else []):
                runner.run((cell.number, key), piece)
            if (after := runner.snapshot()) is None:
                return {}
            found[cell.number] = before, after
        return found

    return runner.through(run)


def _one_by_one(cell: Cell) -> list[Piece]:
    """A piece for each statement, so that an error or a timeout hides nothing that the later ones do."""
    whole = piece_of(cell.number, cell.source)
    return [
        whole._replace(statements=[statement], numbered=statement == whole.statements[-1])
        for statement in whole.statements
    ]
