"""Finds the notebooks that answer the assignment among a submission's files."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...course.assignment import Assignment
from ...messages import Message, printable
from ...notebook.cells import (
    MAX_CODE,
    Cell,
    Unreadable,
    check_amount_of_code,
    is_answer,
    is_manual,
    is_untouched,
    read_cells,
    visible,
)
from ...notebook.effects import ANY
from ...notebook.statements import names_in, split
from ...storage import Files
from ..running.plan import looks_like_code
from .answers import Answers


@dataclass(frozen=True)
class Chosen:
    """The notebook that will be graded."""

    path: str
    cells: list[Cell]
    notes: tuple[Message, ...]
    foreign: bool  # it looks more like another assignment's notebook


@dataclass(frozen=True)
class Share:
    """The files that go with one of an assignment's notebooks: all but those of the others."""

    files: Files | None  # None if that notebook is not among them
    doubt: Message | None = None


def share_out(assignment: Assignment, files: Files) -> list[Share]:
    if len(assignment.parts) == 1:
        return [Share(files)]
    readable, damaged = _read_all(_own(assignment, files))
    ours = [_own_traits(part) for part in assignment.parts]
    likeness = {path: _likeness(ours, cells) for path, cells in readable.items()}
    owners: dict[str, set[int]] = {}
    for path, shares in likeness.items():
        stem, best = PurePosixPath(path).stem.lower(), max(shares)
        named = [n for n, name in enumerate(assignment.notebooks) if name.lower() == stem]
        # Its name decides, unless it is plainly another of them.
        owners[path] = {n for n in named if 2 * shares[n] >= best} or (
            {shares.index(best)} if best else set()
        )
    if not any(owners.values()):
        raise damaged[0] if damaged else Unreadable("other_assignment", file=printable(min(readable)))
    for number in set(range(len(assignment.parts))).difference(*owners.values()):
        path = max(readable, key=lambda path: likeness[path][number])
        if _holds_as_well(assignment, number, owners[path], readable[path]):
            owners[path].add(number)

    strays = [str(error.message.details["file"]) for error in damaged] + [p for p in owners if not owners[p]]
    doubt = (
        Message("held_damaged" if damaged else "held_unread", {"what": printable(strays[0], 100)})
        if strays
        else None
    )
    return [
        Share(
            {
                path: data
                for path, data in files.items()
                if number in owners.get(path, [number]) or not owners[path]
            }
        )
        if any(number in own for own in owners.values())
        else Share(None, doubt)
        for number in range(len(assignment.parts))
    ]


def _traits(cells: Iterable[Cell]) -> set[tuple[str, str]]:
    """What a notebook is recognised by: its cells' ids and texts, and the names that it defines."""
    found = set()
    for cell in cells:
        found |= {("id", cell.grade_id), ("text", visible(cell.source).strip())}
        found |= (
            {("name", n) for s in split(cell.source) if not s.is_import for n in s.binds}
            if cell.kind == "code"
            else set()
        )
    return {trait for trait in found if trait[1]}


def _own_traits(part: Assignment) -> set[tuple[str, str]]:
    framing = {cell.number for cell in part.frame}
    return _traits(cell for cell in part.versions[part.language] if cell.number not in framing)


def _likeness(masters: list[set[tuple[str, str]]], cells: list[Cell]) -> list[float]:
    """The share of each master's traits that the notebook has."""
    theirs = _traits(cells)
    return [len(traits & theirs) / max(1, len(traits)) for traits in masters]


def _holds_as_well(assignment: Assignment, number: int, owners: set[int], cells: list[Cell]) -> bool:
    """Whether a student has merged this notebook into another."""
    others = set().union(*(_own_traits(assignment.parts[owner]) for owner in owners))
    only_its = _own_traits(assignment.parts[number]) - others
    found = only_its & _traits(cells)
    return any(kind == "id" for kind, _ in found) or any(
        name in assignment.parts[number].functions for _, name in found
    )


def _own(assignment: Assignment, files: Files) -> Files:
    return {path: data for path, data in files.items() if assignment.data_files.get(path) != data}


def is_foreign(assignment: Assignment, files: Files) -> bool:
    """Whether it looks like the work for another assignment. Raises Unreadable."""
    shares = zip(assignment.parts, share_out(assignment, files), strict=True)
    return all(
        choose_notebook(part, part.model_names, s.files).foreign for part, s in shares if s.files is not None
    )


def doubts_about(assignment: Assignment, files: Files, replacing: bool) -> list[Message]:
    """Why these may not be the files that the student meant to hand in. Raises Unreadable if they cannot be.

    No code is parsed for a notebook that is plainly the handout.
    """
    readable, damaged = _read_all(_own(assignment, files))
    if damaged:
        raise damaged[0]
    if replacing and readable and all(_is_unanswered(assignment, cells) for cells in readable.values()):
        return [Message("untouched", {"file": printable(", ".join(readable))})]
    if len(assignment.parts) == 1 and any(_is_handout(assignment, cells) for cells in readable.values()):
        return []
    if sum(len(c.source) for cells in readable.values() for c in cells if c.kind == "code") > MAX_CODE / 5:
        return []  # too slow to parse here
    doubts = []
    for part, share in zip(assignment.parts, share_out(assignment, files), strict=True):
        if share.files is None:
            doubts.append(Message("absent", {"file": f"{part.notebook}.ipynb"}))
        elif (chosen := choose_notebook(part, part.model_names, share.files)).foreign:
            doubts.append(Message("seems_foreign", {"file": printable(chosen.path)}))
    return doubts


def _is_unanswered(assignment: Assignment, cells: Sequence[Cell]) -> bool:
    slots = [*filter(is_answer, cells)]
    if not slots or not all(map(is_untouched, slots)):
        return False
    return any(not Answers(part).has_any(cells) for part in assignment.parts)


def choose_notebook(assignment: Assignment, answers: frozenset[str], files: Files) -> Chosen:
    """Choose the notebook to grade among the files. `answers` are the names that students write."""
    readable, damaged = _read_all(_own(assignment, files))
    written = {cell.grade_id for cell in assignment.master if is_manual(cell)}
    given = {cell.source for cells in assignment.versions.values() for cell in cells}

    def merit(path: str) -> tuple[int, bool, int]:
        """How many answers it has; whether it may belong to this assignment; how much it says by hand."""
        cells = readable[path]
        answered = answers & {n for c in cells if c.kind == "code" for n in names_in(c.source)}
        missing = answers - answered
        answered |= answers & {n for c in cells if looks_like_code(c, missing) for n in names_in(c.source)}
        belongs = answered or not answers or _is_handout(assignment, cells) or _may_belong(cells, answers)
        prose = sum(len(c.source) for c in cells if c.grade_id in written and c.source not in given)
        return len(answered), bool(belongs), prose

    merits = {path: merit(path) for path in readable}
    expected = assignment.notebook.lower()
    best = max(readable, key=lambda path: (merits[path], PurePosixPath(path).stem.lower() == expected, path))
    if damaged and answers and not merits[best][0]:  # the work is probably in the damaged file
        raise damaged[0]
    if not merits[best][1]:
        raise Unreadable("other_assignment", file=printable(best))

    notes = [error.message for error in damaged[:5]]
    if rest := [path for path in readable if path != best]:
        sources = {path: [c.source for c in cells if c.kind == "code"] for path, cells in readable.items()}
        tied = any(merits[path] == merits[best] and sources[path] != sources[best] for path in rest)
        details = {"file": printable(best), "others": printable(", ".join(rest), 300)}
        notes.insert(0, Message("tied" if tied else "chose", details))
    return Chosen(best, readable[best], tuple(notes), _seems_foreign(assignment, answers, readable[best]))


def _read_all(files: Files) -> tuple[dict[str, list[Cell]], list[Unreadable]]:
    """The notebooks, and why the damaged ones cannot be read."""
    if not files:
        raise Unreadable("no_files")
    readable = {}
    damaged: list[Unreadable] = []
    others: list[Unreadable] = []
    for path, data in sorted(files.items()):
        try:
            readable[path] = read_cells(printable(path), data)
        except Unreadable as error:
            (damaged if ".ipynb" in path.lower() else others).append(error)
    if not readable:
        raise (damaged + others)[0]
    check_amount_of_code(
        printable(", ".join(readable), 100), (c for cells in readable.values() for c in cells)
    )
    return readable, damaged


def _is_handout(assignment: Assignment, cells: list[Cell]) -> bool:
    """Whether it has most of the master's cells. A blank one defines no answer, if they are variables."""
    framing = {cell.number for cell in assignment.frame}
    master = [cell for cell in assignment.versions[assignment.language] if cell.number not in framing]
    ids, texts = {cell.grade_id for cell in cells}, {cell.source for cell in cells}
    kept = [
        cell.grade_id and cell.grade_id in ids if is_answer(cell) else visible(cell.source) in texts
        for cell in master
    ]
    return 2 * sum(map(bool, kept)) > len(master)


def _may_belong(cells: list[Cell], answers: frozenset[str]) -> bool:
    """Whether a notebook without answers has a stub of one, quotes one, or may import them all."""
    names = "|".join(map(re.escape, answers))
    quoted = re.compile(rf"\bdef +({names})\b|(\b|\\n)({names})`? *=")
    imports_all = any(ANY in s.binds for cell in cells if cell.kind == "code" for s in split(cell.source))
    return imports_all or any(quoted.search(cell.source) for cell in cells)


def _seems_foreign(assignment: Assignment, answers: frozenset[str], cells: list[Cell]) -> bool:
    """Whether a notebook lacks most of our answers, even as stubs, and has more of some other kind.

    A student who began a notebook of their own, and got only so far, has few or none.
    """
    statements = [s for cell in cells if cell.kind == "code" for s in split(cell.source)]
    ours = answers & {name for statement in statements for name in statement.binds}
    if 2 * len(ours) > len(answers) or _is_handout(assignment, cells):
        return False
    ids = {cell.grade_id for cell in assignment.master}
    strange_cells = [cell for cell in cells if is_answer(cell) and cell.grade_id not in ids]
    known = {
        name
        for cell in assignment.master
        if cell.kind == "code"
        for s in split(cell.source)
        for name in s.binds
    }
    helpers = {name for statement in statements if statement.binds & ours for name in statement.uses}
    strange_functions = {name for s in statements if s.is_function for name in s.binds} - known - helpers
    return bool(strange_cells) or len(strange_functions) > max(2, len(ours)) or not ours
