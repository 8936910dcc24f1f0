"""Makes sense of what a student's process says, which may be anything."""

import ast
import builtins
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..messages import Message, printable
from ..notebook.statements import loop_around, parse
from ..notebook.tracing import Incident
from ..sandbox.meter import Stopped
from ..sandbox.process import Process
from ..sandbox.protocol import places_in

_BUILTIN_ERRORS = {
    n for n, kind in vars(builtins).items() if isinstance(kind, type) and issubclass(kind, BaseException)
}


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: Message | None = None  # why there is no value
    incidents: tuple[Incident, ...] = ()
    builtin: str = ""  # the nearest built-in class of what was raised
    missing: str = ""  # the name in a NameError
    classes: str = ""  # of what was raised
    ended: bool = False  # the process is gone


def ask(
    process: Process, request: list[object], seconds: float, cells: Mapping[int, str], memory_mb: int
) -> Reply:
    """`cells` holds each cell's source by its number, for finding lines."""
    try:
        said = process.ask(request, seconds)
    except Stopped as stopped:
        place = _place(stopped.stack, cells, spinning=stopped.kind != "crashed")
        return Reply(error=Message(stopped.kind, {**stopped.details, **place}), ended=True)

    def cleaned(text: str, limit: int) -> str:
        return printable(text.replace(str(process.scratch), "."), limit)

    match said:
        case [str("memory"), str(stack), _]:
            process.close()
            return Reply(error=Message("memory", {"limit": memory_mb, **_place(stack, cells)}), ended=True)
        case [str(kind), payload, list(noted)]:
            pairs = (n for n in noted[:20] if isinstance(n, tuple) and [*map(type, n)] == [str, str])
            reply = Reply(incidents=tuple((each, cleaned(what, 200)) for each, what in pairs))
            match kind, payload:
                case "value", _:
                    return replace(reply, value=payload)
                case "undefined" | "function" | "not_function" | "too_large", _:
                    if kind != "function" or request[0] == "get":
                        return replace(reply, error=Message(kind))
                case "raised", (str(error), str(builtin), str(text), str(stack), str(missing), str(classes)):
                    details = {
                        "error": printable(error, 60),
                        "text": cleaned(text, 200),
                        **_place(stack, cells),
                    }
                    builtin = builtin if builtin in _BUILTIN_ERRORS else "Exception"
                    return replace(
                        reply,
                        error=Message("raised", details),
                        builtin=builtin,
                        missing=missing,
                        classes=classes,
                    )
    process.close()
    return Reply(error=Message("garbled"), ended=True)


def _place(stack: str, cells: Mapping[int, str], spinning: bool = False) -> dict[str, int]:
    """The innermost of the student's lines. Code that was stopped could be at any line of its loop, so then
    it is the loop's first."""
    frames = [
        (cell, line + parse(cells[cell]).offset) for cell, line in places_in(stack)[:20] if cell in cells
    ]
    frames = [(cell, line) for cell, line in frames if 0 < line <= cells[cell].count("\n") + 1]
    for kind in (ast.While, ast.For) if spinning else ():
        for cell, line in reversed(frames):
            if start := loop_around(cells[cell], line, kind):
                return {"cell": cell, "line": start}
    return {"cell": frames[0][0], "line": frames[0][1]} if frames else {}
