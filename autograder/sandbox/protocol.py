"""What the grader and a student's process say to each other. `wire` turns it into bytes.

    ["run", pieces as JSON]                 answered once for each statement, as it ends
    ["get", name]
    ["call", name, arguments, keywords]

An answer is [kind, payload, incidents]. The kinds are "value", "raised", "function", "undefined",
"not_function", "too_large" and "memory". Student code can say anything, so the grader believes none of it.
"""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

_PLACE = re.compile(r"<ipython-input-\d+-cell(\d{1,6})>\", line (\d{1,7})")


class Piece(NamedTuple):
    """A cell, with those of its statements that are to run now."""

    cell: int
    source: str
    statements: list[tuple[int, list[str]]]  # each one's index, and names that make it needless if defined
    length: int = 1  # how many statements the cell has
    code: str | None = None  # the source as plain Python; None leaves that to IPython
    wrapper: tuple[str, str] | None = None  # %%time or the like, which `code` leaves out, and its arguments
    numbered: bool = True  # whether it enters the history, as In[n] and Out[n]


class Raised(NamedTuple):
    """The payload of "raised"."""

    error: str  # the name of its class
    builtin: str  # the nearest class that Python itself defines
    text: str
    stack: str  # as Python prints one, innermost frame first
    missing: str  # for a NameError, the name
    classes: str  # the names of its class and of all that this derives from


def run_request(pieces: Iterable[Piece]) -> list[object]:
    return ["run", json.dumps(list(pieces), ensure_ascii=False)]


def file_name(count: int, cell: int) -> str:
    """What tracebacks call a cell. Libraries such as numba know a notebook's code by this beginning."""
    return f"<ipython-input-{count}-cell{cell}>"


def places_in(stack: str) -> list[tuple[int, int]]:
    """The cell and line of each of the notebook's frames."""
    return [(int(cell), int(line)) for cell, line in _PLACE.findall(stack)]
