"""Looks for answers that were handed in but not run: in another file, or in a cell, as text."""

import ast
import html
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import PurePosixPath

from ...messages import Message, printable
from ...notebook.cells import MAX_CODE, Unreadable, read_cells
from ...notebook.statements import split
from ...storage import Files
from ..running.plan import Plan

_RECEIPT = "receipt.txt"  # Blackboard's, which the student did not write

Versions = dict[str, set[str]]  # by an answer's name, the ways in which it is written


class Unread:
    def __init__(self, plan: Plan, others: Files, given: Collection[str], answers: Collection[str]) -> None:
        """`others` are the student's own files beside the notebook, and `given` the lesson's cells."""
        self._plan, self._given, self._answers = plan, given, answers
        code = "\n".join(step.statement.code for step in plan.steps)
        self._others = {path: data for path, data in others.items() if not _is_used(path, code)}

    def hold(self, names: Collection[str], unwritten: bool) -> Message | None:
        """Why a failed check on these answers cannot count yet. `unwritten` says that one had no code."""
        for path, versions in self._in_files.items():
            for name in versions.keys() & names:
                # An export of the notebook holds nothing new. Of plain text we know only that it has one.
                if unwritten or versions[name] - {""} - self._in_notebook.get(name, set()):
                    return Message("held_unread", {"what": printable(path, 100)})
        if not unwritten:
            return None
        for cell in self._plan.cells:
            if cell.source not in self._given and cell.number not in self._plan.revived:
                text = cell.source if cell.kind != "code" else _quoted(cell.source)
                if self._in_text(text).keys() & names:
                    return Message("held_text", {"what": cell.number})
        if not self._in_notebook:  # a blank notebook beside a PDF or a photograph
            for path in sorted(self._others.keys() - self._notebooks - {_RECEIPT}):
                if re.sub(
                    rb"<[^<>]{0,200}>", b"", self._others[path][:2000]
                ).strip():  # Moodle adds an empty page
                    return Message("held_unread", {"what": printable(path, 100)})
        return None

    @cached_property
    def _notebooks(self) -> set[str]:
        return {path for path in self._others if ".ipynb" in path.lower()}

    @cached_property
    def _in_notebook(self) -> Versions:
        revived = self._plan.revived
        return self._in_code(c.source for c in self._plan.cells if c.kind == "code" or c.number in revived)

    @cached_property
    def _in_files(self) -> dict[str, Versions]:
        found, room = {}, MAX_CODE
        for path, data in self._others.items():
            try:
                found[path] = self._in_code(
                    cell.source for cell in read_cells(path, data) if cell.kind == "code"
                )
            except Unreadable:
                text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                if any(name in text for name in self._answers):
                    room -= len(text)
                    is_code = room > 0 and not any(s.syntax_error for s in split(text))
                    found[path] = self._in_code([text]) if is_code else self._in_text(text)
        return found

    def _in_code(self, sources: Iterable[str]) -> Versions:
        versions = defaultdict(set)
        for statement in (s for source in sources for s in split(source) if not s.is_stub):
            for name in statement.binds.intersection(self._answers):
                versions[name].add(_canonical(statement.code))
        return versions

    def _in_text(self, text: str) -> Versions:
        """The answers that seem to be defined in prose, HTML or JSON, where code cannot be parsed."""
        text = html.unescape(re.sub(r"<[^<>\n]{1,200}>", "", text)).replace("\\n", "\n")
        return {
            name: {""}
            for name in self._answers
            if name in text and re.search(rf"\bdef +{name} *\(|\b{name}`? *=(?!=| *\.\.\.)", text)
        }


def _is_used(path: str, code: str) -> bool:
    """Whether the notebook imports, runs or opens the file."""
    file = PurePosixPath(path)
    imported = file.suffix == ".py" and re.search(rf"\b(import|from|run)\b.*\b{re.escape(file.stem)}\b", code)
    return bool(imported) or file.name in code


def _quoted(source: str) -> str:
    """The parts of a code cell that are not run as code: pasted JSON, and bare strings."""
    statements = split(source)
    return "\n".join(s.code for s in statements if s.code.lstrip().startswith(("{", "[", '"', "'")))


def _canonical(code: str) -> str:
    """The code without its comments or layout."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code
