"""Proves which of a master's tagged cells can be skipped, by running the model answer with and without them.

The first run shows what each tagged cell changes. A cell is a candidate if it changes only variables that no
other code names. The second run leaves the candidates out, and after every cell each variable must then equal
the first run's, unless a third run shows that it differs from run to run anyway. The run with the plots is
slow, so the proof is kept in the user's cache folder.
"""

import contextlib
import json
import os
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from filelock import FileLock
from platformdirs import user_cache_path

from ...course.assignment import Assignment, digest
from ...notebook.cells import Cell, is_answer, is_lesson, is_test
from ...notebook.statements import names_in, split
from ...storage import write_file
from ..confine.files import import_path
from ..version import source_digest
from ..wire.protocol import FILES, OUTPUT_HISTORY, RANDOM_STATE, SETTINGS, Piece, do_request
from .by_cell import CellRunner, piece_of
from .place import Place
from .skipping import Skippable, names_in_code, statements_behind

Snapshot = dict[str, str]  # a digest of each variable, and of the state that has no variable
_UNNAMED_STATE = {RANDOM_STATE, FILES, SETTINGS}
# A student's code may draw where the model's does not. Only then would a cell that seeds change anything.
_DRAW = "__import__('random').random(); __import__('numpy').random.random();"
# Forks give their objects the same addresses, which would hide that a digest depends on them.
_MOVE_OBJECTS = "__import__('sys').padding = [bytes(n % 600) for n in range(50_000)]"


@dataclass(frozen=True)
class _Observations:
    changes: Mapping[int, Collection[str]]  # by a tagged cell's number
    draws: bool = False  # an untagged cell seeds a global random generator, or draws from one
    difference: str = ""  # why no cell can be skipped, if none can


class _NoSnapshot(Exception):
    """Taking a snapshot failed, as it may with objects that are very large or very odd."""


def prove_skipping(
    assignment: Assignment, cells: Sequence[Cell], place: Place
) -> tuple[Skippable, list[str]]:
    """The skippable cells, and remarks for the author on the others. `cells` hold the model answer."""
    tagged = [c for c in cells if is_lesson(c) and not (assignment.test_cells and is_test(c))]
    ordinary = {cell.source.strip() for cell in cells if cell not in tagged}
    if not (tagged := [cell for cell in tagged if cell.source.strip() not in ordinary]):
        return Skippable(), []
    seen = _cached_observations(cells, tagged, place)
    if seen.difference:
        return Skippable(), [f"its tagged cells run for everyone: {seen.difference}"]
    skipped = _candidates(cells, seen.changes)
    masters = [cell for version in assignment.versions.values() for cell in version if cell.kind == "code"]
    sets = {cell.source.strip(): skipped[cell.number] for cell in masters if cell.number in skipped}
    running, remarks = [cell for cell in cells if cell.number not in skipped], []
    for cell in (cell for cell in tagged if cell in running):
        needed = names_in_code(other for other in running if other is not cell) | _UNNAMED_STATE
        causes = ", ".join(map(_in_words, sorted(needed.intersection(seen.changes[cell.number]))))
        remarks.append(f"{assignment.where(cell)} runs for everyone, since it may change {causes}")
    # The same notebook, had a student written its answers:
    given = _statements_of([cell for cell in masters if not is_answer(cell)])
    for_students = Skippable(sets, given, seen.draws).left_out_of(cells)
    remarks += [
        f"{assignment.where(cell)} runs for students, since their code could change the data or the random"
        " state that it uses"
        for cell in tagged
        if cell.number in skipped and cell.number not in for_students
    ]
    return Skippable(sets, _statements_of(masters), seen.draws), remarks


def _in_words(name: str) -> str:
    return name if name in _UNNAMED_STATE else f"`{name}`"


def _candidates(
    cells: Sequence[Cell], changes: Mapping[int, Collection[str]]
) -> Mapping[int, frozenset[str]]:
    by_text: dict[str, frozenset[str]] = {}
    for cell in (cell for cell in cells if cell.number in changes):
        text = cell.source.strip()
        by_text[text] = by_text.get(text, frozenset()).union(changes[cell.number])
    harmless = {text: names for text, names in by_text.items() if not names & _UNNAMED_STATE}
    return Skippable(harmless, _statements_of(cells)).left_out_of(cells)


def _statements_of(cells: Sequence[Cell]) -> set[str]:
    return {statement.code for cell in cells for statement in split(cell.source)}


def _cached_observations(cells: Sequence[Cell], tagged: Sequence[Cell], place: Place) -> _Observations:
    libraries = [(folder, os.stat(folder).st_mtime_ns) for folder in import_path()]  # moves with any install
    master = [(cell.number, cell.source, cell in tagged) for cell in cells]
    conditions = master, place.limits, place.sandbox.confinement.name, sys.version, libraries, source_digest()
    key = digest({**place.files, place.path: ascii(conditions).encode()})
    path = user_cache_path("spingrade") / f"skipping-{key}.json"
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError, ValueError, TypeError):
            held.enter_context(FileLock(path.with_suffix(".lock")))  # other workers wait for this one's proof
            changes, draws, difference = json.loads(path.read_bytes())
            return _Observations(dict(changes), draws, difference)
        try:
            seen = _observe(cells, tagged, place)
        except _NoSnapshot:
            seen = _Observations({}, difference="the model answer's variables could not be compared")
        with contextlib.suppress(OSError):  # without a cache folder, each worker makes its own proof
            write_file(path, json.dumps([[*seen.changes.items()], seen.draws, seen.difference]).encode())
        return seen


def _observe(cells: Sequence[Cell], tagged: Sequence[Cell], place: Place) -> _Observations:
    with_them = _snapshots(cells, tagged, (), place)
    statements, changes = [each for cell in cells for each in split(cell.source)], {}
    for cell in tagged:
        earlier, before, after = with_them[cell.number]
        # What differs although nothing ran is opaque, and counts as changed only if the cell reaches it.
        reached = {name for each in statements_behind(cell, statements) for name in each.binds}
        changed = _differing(before, after) - (_differing(earlier, before) - reached)
        # A cell may bind a name to the value that it has already, which would not be so for every student.
        changes[cell.number] = sorted(changed | names_in(cell.source))
    draws = any(RANDOM_STATE in _differing(*with_them[cell.number]) for cell in cells if cell not in tagged)
    if not (candidates := _candidates(cells, changes)):
        return _Observations(changes, draws)
    without = _snapshots(cells, tagged, candidates, place)
    control = _snapshots([Cell(0, "code", _MOVE_OBJECTS), *cells], tagged, candidates, place)
    ignored = {FILES}.union(*candidates.values())  # the files' digest holds their times
    for cell in cells:
        ours = without[cell.number][-1]
        ignored |= _differing(ours, control[cell.number][-1])  # such as a figure, or the time of day
        for name in sorted(_differing(ours, with_them[cell.number][-1]) - ignored):
            if not OUTPUT_HISTORY.fullmatch(name):
                return _Observations({}, difference=f"without them, {_in_words(name)} differs")
    return _Observations(changes, draws)


def _differing(one: Snapshot, other: Snapshot) -> set[str]:
    return {name for name in {*one, *other} if one.get(name) != other.get(name)}


def _snapshots(
    cells: Sequence[Cell], tagged: Sequence[Cell], left_out: Collection[int], place: Place
) -> dict[int, list[Snapshot]]:
    """Run the cells, and return the state before and after each. Before a tagged one it is taken twice."""
    runner = CellRunner(place, "\n".join(cell.source for cell in cells), {})

    def snapshot() -> Snapshot:
        reply = runner.ask(do_request("snapshot"), place.limits.cell_seconds)
        if reply.error:
            raise _NoSnapshot
        return dict(reply.payload)

    def states_around(cell: Cell) -> Iterator[Snapshot]:
        if cell in tagged:
            runner.run("draw", piece_of(0, _DRAW, numbered=False))
            yield snapshot()
        yield snapshot()
        for key, piece in enumerate(_one_by_one(cell) if cell.number not in left_out else []):
            runner.run((cell.number, key), piece)
        yield snapshot()

    return runner.through(lambda: {cell.number: [*states_around(cell)] for cell in cells})


def _one_by_one(cell: Cell) -> list[Piece]:
    """A piece for each statement, so that an error or a timeout hides nothing that the later ones do."""
    whole = piece_of(cell.number, cell.source)
    return [
        whole._replace(statements=[statement], numbered=statement == whole.statements[-1])
        for statement in whole.statements
    ]
