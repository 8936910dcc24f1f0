"""Turns `### AUTOTEST` lines into assertions, from the model answer's values and the course's templates.

The result is the text that nbgrader would release, salts included.
"""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ...errors import GraderFault
from ...notebook.cells import Cell, is_test
from ..running.by_cell import CellRunner, piece_of
from ..running.place import Place
from ..wire.protocol import do_request

_WORD = "AUTOTEST"


def _is_directive(line: str) -> bool:
    return _WORD in line and line.lstrip().startswith("#")


def has_autotests(cell: Cell) -> bool:
    return cell.kind == "code" and is_test(cell) and any(map(_is_directive, cell.source.split("\n")))


def instantiate(master: Sequence[Cell], templates: bytes | None, place: Place) -> list[Cell]:
    if not any(map(has_autotests, master)):
        return list(master)
    last = max(cell.number for cell in master if has_autotests(cell))
    runner, made = CellRunner(place, "\n".join(cell.source for cell in master), {}), list(master)
    writer = _Expander(runner, _read(templates))

    def run() -> None:
        for index, cell in enumerate(master):
            if cell.kind == "code" and cell.number <= last:
                made[index] = replace(cell, source=writer.expand(cell, index))

    runner.through(run)
    return made


def _read(templates: bytes | None) -> dict[str, Any]:
    import yaml

    if templates is None:
        raise GraderFault(
            "it has AUTOTEST lines, so it needs an autotests.yml, beside it or in the course folder"
        )
    try:
        kernels = yaml.safe_load(templates)
        found: dict[str, Any] = kernels.get("python3") or kernels["python"]
    except (yaml.YAMLError, AttributeError, KeyError) as error:
        raise GraderFault(f"autotests.yml has no readable section python3: {error}") from None
    return found


@cache
def _template(text: str) -> Any:
    import jinja2

    return jinja2.Environment().from_string(text)


class _Expander:
    def __init__(self, runner: CellRunner, templates: dict[str, Any]) -> None:
        self._runner, self._templates = runner, templates

    def expand(self, cell: Cell, index: int) -> str:
        import jinja2

        try:
            return "\n".join(self._lines(cell, index))
        except (KeyError, TypeError, AttributeError, jinja2.TemplateError) as error:
            raise GraderFault(f"autotests.yml lacks or garbles a template: {error}") from None

    def _lines(self, cell: Cell, index: int) -> Iterator[str]:
        if not has_autotests(cell):
            self._run(cell, cell.source)
            yield cell.source
            return
        start = int(hashlib.sha256(f"{cell.source}{index}".encode()).hexdigest(), 16) % 10**6
        salts, setup = (f"{salt:x}" for salt in itertools.count(start + 1)), self._templates.get("setup")
        for is_directive, group in itertools.groupby(cell.source.split("\n"), _is_directive):
            lines = list(group)
            if not is_directive:
                self._run(cell, "\n".join(lines))
                yield from lines
                continue
            if setup:
                self._run(cell, setup)
                yield setup
                setup = None
            for line in lines:
                before, _, snippets = line.partition(_WORD)
                for snippet in filter(None, map(str.strip, snippets.split(";"))):
                    yield from self._assertions(cell, snippet, next(salts) if "HASHED" in before else "")
                    yield ""
        yield from filter(None, [self._templates.get("success")])

    def _assertions(self, cell: Cell, snippet: str, salt: str) -> Iterator[str]:
        templates = self._templates
        kind = self._shown(cell, _template(templates["dispatch"]).render(snippet=snippet))
        for each in templates["templates"].get(kind) or templates["templates"]["default"]:
            text = _template(templates["normalize"]).render(snippet=each["test"])
            text = _template(templates["hash"]).render(snippet=text, salt=salt) if salt else text
            code = _template(text).render(snippet=snippet)
            message = _template(each["fail"]).render(snippet=snippet).replace('"', '\\"')
            yield _template(templates["check"]).render(
                snippet=code, value=self._shown(cell, code), message=message
            )

    def _run(self, cell: Cell, source: str) -> None:
        for reply in self._runner.run((cell.number, source), piece_of(cell.number, source)):
            if reply.error and is_test(cell):
                raise self._fault(cell, reply.error.details.get("text") or reply.error.kind)

    def _shown(self, cell: Cell, code: str) -> str:
        reply = self._runner.ask(do_request("show", code), 60)
        if reply.error:
            raise self._fault(cell, f"{code}: {reply.error.details.get('text') or reply.error.kind}")
        return str(reply.payload).strip('"').strip("'")

    def _fault(self, cell: Cell, why: str) -> GraderFault:
        return GraderFault(f"the model answer fails the autotests of {cell.grade_id}: {why}")
