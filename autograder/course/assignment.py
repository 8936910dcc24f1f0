"""An assignment as a value: everything that decides a grade, complete enough to send to another machine."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cached_property

from ..errors import Refusal
from ..language import LANGUAGES, pick, pick_in_code
from ..notebook.cells import Cell, Unreadable, is_answer, read_cells
from ..notebook.statements import Statement, names_in, split
from ..storage import Files
from .examples import Example, parse_examples
from .settings import Limits

_MARKER = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.MULTILINE)


def translated(cell: Cell, language: str) -> Cell:
    return replace(cell, source=(pick_in_code if cell.kind == "code" else pick)(cell.source, language))


@dataclass(frozen=True)
class Assignment:
    name: str
    files: Files  # solutions/NAME/ and source_core/, by their paths in the course
    seed: int
    limits: Limits
    language: str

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
    def notebook(self) -> str:
        """The master's file name, without its extension."""
        found = [path for path in self.own_files if path.endswith(".ipynb") and "/" not in path]
        if len(found) != 1:
            raise Refusal(
                f"{self.folder} must hold one notebook, but holds {len(found)}. "
                "Give each notebook an assignment folder of its own, and move drafts into hidden/."
            )
        return found[0].removesuffix(".ipynb")

    @property
    def master_path(self) -> str:
        return f"{self.folder}{self.notebook}.ipynb"

    @cached_property
    def data_files(self) -> Files:
        """What students get beside the notebook."""
        return {
            path: data
            for path, data in self.own_files.items()
            if path != f"{self.notebook}.ipynb" and "hidden" not in path.lower().split("/")
        }

    @cached_property
    def master(self) -> list[Cell]:
        """The master's cells, in both languages."""
        try:
            return read_cells(self.master_path, self.files[self.master_path])
        except Unreadable as error:
            raise Refusal(str(error)) from None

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
        return parse_examples(
            self.folder + "hidden/examples.py", text.replace("\r\n", "\n"), self.model_names
        )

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
        try:
            cells = [(c.kind, c.source, c.tags, [c.nbgrader.get(key) for key in roles]) for c in self.master]
        except Refusal:  # grading will report it
            return digest(self.files)
        limits = [float(value) for value in vars(self.limits).values()]
        return digest({**self.files, self.master_path: ascii((cells, self.seed, limits)).encode()})


def digest(files: Files) -> str:
    total = hashlib.sha256()
    for name in sorted(files):
        total.update(ascii((name, len(files[name]))).encode())
        total.update(files[name])
    return total.hexdigest()
