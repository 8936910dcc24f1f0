"""A master's test cells, made ready to run."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...notebook.cells import Cell, hidden_lines, is_answer, is_locked, is_test, points_of, visible
from ...notebook.statements import Statement, parse
from ...storage import Files
from ..wire.protocol import JUDGE, TEST_CELLS, Piece
from .library import Names
from .rewriting import AsWritten, Rewriter, Site

_ASSERTS = re.compile(r"\bassert|\braise AssertionError")
_COMPARES = re.compile(r"\bassert|\braise\b|\breturn\b.*(==|close\(|equal)")
_EXPECTS_AN_ERROR = re.compile(r"^\s*(except\b|raise\b)|raises|Raises|\bfail\(", re.MULTILINE)


@dataclass(frozen=True)
class Test:
    """One test cell, rewritten and ready to run."""

    cell: Cell
    statements: tuple[Statement, ...]  # as the instructor wrote them
    prelude: str  # puts back the helpers and imports that it relies on
    piece: Piece
    sites: tuple[Site, ...]  # its own
    numbers: range  # of those, and of its prelude's
    hidden: frozenset[int]  # lines
    offset: int  # from a site's lines to the cell's

    @property
    def points(self) -> float:
        return points_of(self.cell)

    def quote(self, lines: range) -> str | None:
        """These lines as students have them, or None if the first is hidden."""
        text = self.cell.source.split("\n")
        shown = (line.strip() for n, line in enumerate(text, 1) if n in lines and n not in self.hidden)
        return None if lines.start in self.hidden else " ".join(shown)


@dataclass
class Habits:
    """How the tests went with the model answer, which shows what they expect."""

    local: set[int] = field(default_factory=set)  # sites that the student's process has to decide
    arrays: dict[int, set[int]] = field(
        default_factory=dict
    )  # by site, the operands that were never one number
    passes: dict[int, int] = field(default_factory=dict)  # by group
    signals: dict[str, set[str]] = field(
        default_factory=dict
    )  # by test: "lied", "complained", "credit", "number"


class Suite:
    def __init__(self, master: Sequence[Cell], files: Files, as_written: AsWritten) -> None:
        """`files` are those released beside it."""
        self._files, self._as_written = files, as_written
        self.master, self.habits = master, Habits()
        self.sites: list[Site] = []
        self.tests: dict[str, Test] = {}
        self._names = Names()
        self._helpers: dict[str, Statement] = {}
        self._given: set[str] = set()  # names that were last bound outside the answer cells
        with warnings.catch_warnings(action="ignore"):
            for cell in (cell for cell in master if cell.kind == "code"):
                self._read(cell)

    @cached_property
    def for_students(self) -> "Suite":
        """This suite without its hidden tests, and decided in the student's process as Validate would."""
        suite = Suite(
            [replace(cell, source=visible(cell.source)) for cell in self.master],
            self._files,
            self._as_written,
        )
        suite.habits.local.update(range(len(suite.sites)))
        return suite

    def _read(self, cell: Cell) -> None:
        statements = parse(cell.source).statements
        begin, prelude = len(self.sites), self._prelude(statements) if is_test(cell) else ""
        self._names.read(cell.source)
        if is_test(cell):
            prelude = "\n".join([*self._from_modules(cell), prelude])
            self.tests[cell.grade_id] = self._test(cell, prelude, begin)
        for statement in statements:
            self._given = self._given - statement.binds if is_answer(cell) else self._given | statement.binds
            for name in statement.binds:
                self._helpers.pop(name, None)
                trusted = is_locked(cell) or (not is_answer(cell) and _ASSERTS.search(statement.code))
                if statement.only_defines and trusted:
                    self._helpers[name] = statement

    def _prelude(self, statements: Sequence[Statement]) -> str:
        """Code that puts back a test's helpers and imports, which a notebook could have replaced."""
        parts: list[str] = []
        waiting, seen = [s.code for s in statements], set[str]()
        while waiting:
            code = waiting.pop()
            for name in sorted({*re.findall(r"(?<![\w.])(\w+)\(", code)} & self._helpers.keys() - seen):
                seen.add(name)
                waiting.append(helper := self._helpers[name].code)
                parts.append(
                    Rewriter(self._names, self.sites, self._as_written).rewrite(
                        ast.parse(helper), shows_last=False
                    )
                )
            for name in sorted({*re.findall(r"^\s*(?:with )?(\w+)[.(]", code, re.MULTILINE)} - seen):
                if name in self._names.imports and name in self._given:
                    seen.add(name)
                    parts.append(f"if {name!r} in globals(): {self._names.imports[name]}")
        return "\n".join(parts)

    def _from_modules(self, cell: Cell) -> Iterator[str]:
        """Code that puts back the comparing functions that a test takes from a released .py file."""
        called = {*re.findall(r"(\w+)\(", cell.source)}
        imports = "\n".join(c.source for c in self.master[: self.master.index(cell) + 1] if c.kind == "code")
        for path, data in self._files.items():
            module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            used = re.search(
                rf"^\s*(import|from) .*\b{re.escape(module.rpartition('.')[2])}\b", imports, re.MULTILINE
            )
            if not (path.endswith(".py") and used):
                continue
            source, names = data.decode("utf-8-sig", errors="replace"), Names()
            names.read(source)
            own = {name: s for s in parse(source).statements if s.only_defines for name in s.binds}
            wanted = called & own.keys()
            wanted |= {name for each in wanted for name in own[each].uses & own.keys()}
            if wanted := {name for name in wanted if _COMPARES.search(own[name].code)}:
                tree = ast.parse("\n".join(own[name].code for name in sorted(wanted)))
                code = Rewriter(names, self.sites, self._as_written).rewrite(tree, shows_last=False)
                yield f"{JUDGE}.define({module!r}, {code!r})"
                for name in sorted(wanted & self._names.imports.keys()):
                    yield f"if {name!r} in globals(): {self._names.imports[name]}"

    def _test(self, cell: Cell, prelude: str, begin: int) -> Test:
        parsed, first = parse(cell.source), len(self.sites)
        code = parsed.code
        if not any(statement.syntax_error for statement in parsed.statements):
            shows_last = not re.search(r";\s*(#.*\s*)*$", code)
            code = Rewriter(self._names, self.sites, self._as_written).rewrite(ast.parse(code), shows_last)
        count = len(parsed.statements)
        wanted: list[tuple[int, list[str]]] = [(index, []) for index in range(count)]
        piece = Piece(TEST_CELLS + cell.number, code, wanted, count, code, parsed.wrapper, halts=True)
        sites, numbers, hidden = (
            tuple(self.sites[first:]),
            range(begin, len(self.sites)),
            hidden_lines(cell.source),
        )
        return Test(cell, parsed.statements, prelude, piece, sites, numbers, hidden, parsed.offset)

    def trust(self, grade_id: str) -> str:
        """Why its verdict rests on the word of the student's process, or "" if the grader decides alone."""
        test = self.tests[grade_id]
        reasons = {
            "it computes partial credit": "credit" in self.habits.signals.get(grade_id, ()),
            "it expects or raises an error": _EXPECTS_AN_ERROR.search(test.cell.source),
            "it has no assertion of its own": not test.sites,
            "it compares objects, or very much data": any(s.number in self.habits.local for s in test.sites),
            "whether an assertion is reached depends on the notebook": not all(s.certain for s in test.sites),
            "it asks only whether something is true": not all(s.lifted.compares for s in test.sites),
            "what it expects is computed in the notebook": any(
                len(s.lifted.operands) > 1 for s in test.sites
            ),
        }
        return next((reason for reason, holds in reasons.items() if holds), "")
