"""An assignment as a value: everything that decides a grade, complete enough to send to another machine."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from ..errors import Refusal
from ..language import LANGUAGES, pick, pick_in_code
from ..notebook.cells import Cell, Unreadable, is_answer, is_test, points_of, read_cells
from ..notebook.statements import Statement, names_in, split
from ..storage import Files
from .examples import Example, parse_examples
from .settings import Limits

HEADER, FOOTER, AUTOTESTS = "solutions/header.ipynb", "solutions/footer.ipynb", "autotests.yml"
SHARED = (HEADER, FOOTER, AUTOTESTS)  # the course's files that belong to every assignment
_FOR_GRADING = re.compile("BEGIN HIDDEN TEST|AUTOTEST")
_MARKER = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.MULTILINE)


def translated(cell: Cell, language: str) -> Cell:
    return replace(cell, source=(pick_in_code if cell.kind == "code" else pick)(cell.source, language))


@dataclass(frozen=True)
class Assignment:
    name: str
    files: Files  # solutions/NAME/, source_core/ and SHARED, by their paths in the course
    seed: int
    limits: Limits
    language: str
    only: str = ""  # of several notebooks, the one that this part is about

    @property
    def folder(self) -> str:
        return f"solutions/{self.name}/"

    @cached_property
    def own_files(self) -> Files:
        prefix = self.folder
        return {
            path.removeprefix(prefix): data for path, data in self.files.items() if path.startswith(prefix)
        }

    @cached_property
    def notebooks(self) -> tuple[str, ...]:
        """The masters' file names, without their extension."""
        found = [path for path in sorted(self.own_files) if path.endswith(".ipynb") and "/" not in path]
        if not found:
            raise Refusal(f"{self.folder} holds no notebook. Every folder in solutions/ is an assignment.")
        return tuple(path.removesuffix(".ipynb") for path in found)

    @cached_property
    def parts(self) -> tuple["Assignment", ...]:
        """The assignment as each of its notebooks sees it. What follows is true of such a part."""
        if len(self.notebooks) == 1:
            return (self,)
        return tuple(replace(self, only=name) for name in self.notebooks)

    @property
    def notebook(self) -> str:
        return self.only or self.notebooks[0]

    @property
    def prefix(self) -> str:
        """Of the ids of its items."""
        return f"{self.only}/" if self.only else ""

    @property
    def master_path(self) -> str:
        return f"{self.folder}{self.notebook}.ipynb"

    @cached_property
    def data_files(self) -> Files:
        """What students get beside the notebooks."""
        own = {AUTOTESTS, *(f"{name}.ipynb" for name in self.notebooks)}
        return {
            path: data
            for path, data in self.own_files.items()
            if path not in own and "hidden" not in path.lower().split("/")
        }

    @property
    def autotests(self) -> bytes | None:
        return self.own_files.get(AUTOTESTS) or self.files.get(AUTOTESTS)

    @property
    def master_paths(self) -> list[str]:
        return [path for path in (HEADER, self.master_path, FOOTER) if path in self.files]

    @cached_property
    def _cells(self) -> list[tuple[str, Cell]]:
        try:
            return [(path, cell) for path in self.master_paths for cell in read_cells(path, self.files[path])]
        except Unreadable as error:
            raise Refusal(str(error)) from None

    @cached_property
    def master(self) -> list[Cell]:
        """The master's cells, in both languages, between the course's header and footer."""
        return [replace(cell, number=number) for number, (_, cell) in enumerate(self._cells, 1)]

    def where(self, cell: Cell) -> str:
        """For its author."""
        path, own = self._cells[cell.number - 1]
        return f"{path}, cell {own.number}"

    @cached_property
    def frame(self) -> list[Cell]:
        """The cells of the header and the footer."""
        return [
            cell for cell, (path, _) in zip(self.master, self._cells, strict=True) if path != self.master_path
        ]

    @cached_property
    def test_cells(self) -> list[Cell]:
        """Those that are graded. If none has points or anything hidden, they are only self-checks."""
        tests = [cell for cell in self.versions[self.language] if is_test(cell)]
        graded = any(points_of(cell) or _FOR_GRADING.search(cell.source) for cell in tests)
        return tests if graded else []

    @cached_property
    def versions(self) -> dict[str, list[Cell]]:
        return {language: [translated(cell, language) for cell in self.master] for language in LANGUAGES}

    @cached_property
    def answer_cells(self) -> list[Cell]:
        """The code cells that hold the model answer, as a student would have written them."""
        cells = (cell for cell in self.versions["en"] if cell.kind == "code" and is_answer(cell))
        return [replace(cell, source=_MARKER.sub("", cell.source).rstrip()) for cell in cells]

    @cached_property
    def model(self) -> list[Statement]:
        return [s for cell in self.answer_cells for s in split(cell.source) if not s.is_import]

    @cached_property
    def model_names(self) -> frozenset[str]:
        """All that the model answer defines: its answers, which the checks ask for, and its own helpers."""
        return frozenset(name for statement in self.model for name in statement.binds)

    @cached_property
    def functions(self) -> tuple[str, ...]:
        """The model's functions, in the notebook's order."""
        return tuple(name for statement in self.model if statement.is_function for name in statement.binds)

    @cached_property
    def examples(self) -> tuple[Example, ...]:
        text = self.own_files.get("hidden/examples.py", b"").decode("utf-8-sig", errors="replace")
        names = frozenset().union(*(part.model_names for part in self.parts)) if text else frozenset()
        return parse_examples(self.folder + "hidden/examples.py", text.replace("\r\n", "\n"), names)

    def built_on(self, names: Iterable[str]) -> set[str]:
        """These names, and those of the master that use them, directly or not."""
        affected = set(names)
        for _ in range(2):  # a function may use one that is defined below it
            for statement in self._statements:
                if statement.uses & affected:
                    affected |= statement.binds
        while (
            more := {n for s in self._statements if s.is_function and s.uses & affected for n in s.binds}
            - affected
        ):
            affected |= more
        return affected

    @cached_property
    def _statements(self) -> list[Statement]:
        return [s for cell in self.versions["en"] if cell.kind == "code" for s in split(cell.source)]

    def answers_behind(self, test: Cell) -> tuple[str, ...]:
        """The model's names that a test cell looks at, itself or through the cells above it."""
        if test.grade_id not in self._behind:
            found: dict[str, None] = {}
            above = [c for c in self.master[: test.number - 1] if c.kind == "code"]
            wanted: set[str] = set()
            for cell in [test, *reversed(above)]:
                for statement in reversed(split(cell.source)):
                    if is_answer(cell):
                        found |= dict.fromkeys(sorted(statement.binds & wanted & self.model_names))
                    elif cell is not test and not statement.binds & wanted:
                        continue
                    wanted = (wanted - statement.binds) | (set() if is_answer(cell) else statement.uses)
            self._behind[test.grade_id] = tuple(found)
        return self._behind[test.grade_id]

    @cached_property
    def _behind(self) -> dict[str, tuple[str, ...]]:
        return {}

    def solved_with(self, *examples: Example) -> dict[str, str]:
        """The code of each answer cell, by its id: the model's, overridden by the examples."""
        solved = {}
        for cell in self.answer_cells:
            names = names_in(cell.source) & self.model_names
            mine = [example for example in examples if example.binds & names]
            whole = mine and names <= {name for example in mine for name in example.binds}
            solved[cell.grade_id] = "\n\n".join(([] if whole else [cell.source]) + [e.code for e in mine])
        return solved

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever a result might. Merely running the master in Jupyter does not change it."""
        roles = ("grade_id", "grade", "solution", "task", "points")
        limits = [float(value) for value in vars(self.limits).values()]
        files = {path: data for path, data in self.files.items() if path not in (HEADER, FOOTER)}
        try:
            for part in self.parts:
                own = (*roles, "locked") if part.test_cells else roles
                cells = [
                    (c.kind, c.source, c.tags, [c.nbgrader.get(key) for key in own]) for c in part.master
                ]
                files[part.master_path] = ascii((cells, self.seed, limits)).encode()
        except Refusal:  # grading will report it
            return digest(self.files)
        return digest(files)


def digest(files: Files) -> str:
    total = hashlib.sha256()
    for name in sorted(files):
        total.update(ascii((name, len(files[name]))).encode())
        total.update(files[name])
    return total.hexdigest()
