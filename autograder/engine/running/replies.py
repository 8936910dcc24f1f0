"""Makes sense of what a student's process says, which may be anything."""

import ast
import builtins
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ...messages import Message, printable
from ...notebook.statements import loop_around, parse
from ..confine.meter import Stopped
from ..confine.process import Process
from ..confine.usage import MAX_FILES, MAX_TASKS, MAX_WRITTEN
from ..wire.protocol import LIMITS_MET, places_in
from ..wire.values import Garbled
from .outcome import Incident

_BUILTIN_ERRORS = {
    n for n, kind in vars(builtins).items() if isinstance(kind, type) and issubclass(kind, BaseException)
}


class Reply(NamedTuple):
    payload: Any = None  # still to be decoded
    error: Message | None = None  # why there is no value
    incidents: tuple[Incident, ...] = ()
    effects: dict[str, Any] = {}
    builtin: str = ""  # the nearest built-in class of what was raised
    missing: str = ""  # the name in a NameError
    text: str = ""  # of what was raised, as it was
    ended: bool = False  # the process is gone


Answer = Callable[[Any], list[object]]  # from a callback's question to the request that answers it


def ask(
    process: Process,
    request: list[object],
    seconds: float | None,
    cells: Mapping[int, str],
    memory_mb: int,
    answer: Answer | None = None,
) -> Reply:
    """Make one request, and return its reply. `cells` are for finding lines; `answer` serves callbacks."""
    incidents: dict[Incident, None] = {}

    def cleaned(text: str, limit: int) -> str:
        return printable(process.confinement.as_shown(text), limit)

    try:
        while True:
            match process.ask(request, seconds):
                case [str(kind), payload, list(noted), dict(effects)]:
                    if noted and len(incidents) < 100:
                        pairs = (n for n in noted[:20] if type(n) is list and [*map(type, n)] == [str, str])
                        incidents |= {(each, cleaned(what, 400)): None for each, what in pairs}
                case _:
                    raise Garbled
            if kind != "callback" or not answer:
                break
            request, seconds = answer(payload), None
    except Stopped as stopped:
        breakdown = _breakdown(stopped, stopped.stack, cells, memory_mb)
        last = ((kind, cleaned(what, 400)) for kind, what in stopped.incidents)
        return Reply(error=breakdown, incidents=(*incidents, *last), ended=True)
    except Garbled:
        process.close()
        return Reply(error=Message("garbled"), ended=True)

    reply = Reply(payload, incidents=tuple(incidents), effects=effects)
    match kind, payload:
        case "value" | "raised", _ if process.overran:
            stack = payload[3] if isinstance(payload, list) and len(payload) == 5 else ""
            if kind == "value":  # it swallowed the interruption, and is running the next statement
                process.close()
            overran = _breakdown(process.overran, str(stack), cells, memory_mb)
            return reply._replace(error=overran, ended=kind == "value")
        case "value", _:
            return reply
        case "undefined" | "too_large", _:
            return reply._replace(error=Message(kind))
        case _, [_, _, _, str(stack), _] if kind in LIMITS_MET:
            process.close()
            details = _limits(kind, memory_mb) | _place(stack, cells)
            return Reply(error=Message(kind, details), ended=True)
        case "raised", [str(error), str(builtin), str(text), str(stack), str(missing)]:
            details = {"error": printable(error, 60), "text": cleaned(text, 200), **_place(stack, cells)}
            builtin = builtin if builtin in _BUILTIN_ERRORS else "Exception"
            return reply._replace(
                error=Message("raised", details), builtin=builtin, missing=missing, text=text
            )
    process.close()
    return Reply(error=Message("garbled"), ended=True)


def _breakdown(stopped: Stopped, stack: str, cells: Mapping[int, str], memory_mb: int) -> Message:
    place = _place(stack, cells, spinning=stopped.kind != "crashed")
    return Message(stopped.kind, {**_limits(stopped.kind, memory_mb), **stopped.details, **place})


def _limits(kind: str, memory_mb: int) -> dict[str, Any]:
    """The figures that a message quotes about a limit other than time."""
    return {
        "memory": {"limit": memory_mb},
        "disk": {"limit": MAX_WRITTEN // 10**6, "files": MAX_FILES},
        "too_many_threads": {"limit": MAX_TASKS},
    }.get(kind, {})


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
