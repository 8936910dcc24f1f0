"""What the grader and a student's process say to each other, as lines of JSON. `wire` encodes the values.

    ["run", pieces]                                 answered once for each statement, as it ends
    ["do", operation, operands, keywords, options]  such as "get", "call" or "getitem"; see `objects`
    ["return", value], ["throw", class, text]       a callback's outcome; a check's gives [result, changes]

A reply is [kind, payload, incidents, effects]. The kinds are "value", "raised", "undefined", "too_large",
one of LIMITS_MET, and "callback", which asks the grader something and waits. Student code can say anything,
so the grader believes none of it.

| An object that is no value | crosses as |
|---|---|
| the student's | {"object": [id, the name of its type, its classes, its abilities, its own dotted name]} |
| their class of errors | {"error": [id, name, bases]}, or {"named": dotted name} for a library's |
| either, going back | {"object": id} |
| a check's | {"callback": [id, name, parameters]}, {"iterator": id}, or {"named": dotted name} for a class |
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

TEST_CELLS = 100_000  # the instructor's test cells are numbered from here
JUDGE = "__spingrade__"  # the name by which they reach `judging.Judge`
LIMITS_MET = ("memory", "disk", "too_many_threads")  # errors that are the kernel's way to enforce a limit
FORKED_CALLBACK = "a function of the check's cannot be used in another process"
ASKS_FOR_HARDWARE = re.compile(r"(?<![a-z])(cuda|[gt]pus?)(?![a-z])", re.IGNORECASE)  # in a student's line
ABILITIES = ("__call__", "__iter__", "__next__", "__len__")  # those that callable() and the like look for
ARITHMETIC = (
    *("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow"),
    *("lshift", "rshift", "and", "or", "xor"),
)
# A snapshot of the notebook's state has these beside its variables. They are worded for `verify` to show.
RANDOM_STATE, FILES, SETTINGS = "the global random state", "a file", "a setting of Python or numpy"
INPUT_HISTORY = re.compile(
    r"_i{1,3}|_i\d+|_ih|_dh|In|__\w+__"
)  # no part of a snapshot, and nor is `__name__`
OUTPUT_HISTORY = re.compile(r"_{1,3}|_\d+|_oh|Out")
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
    halts: bool = False  # an error ends the cell, and no later statement is reported


class Raised(NamedTuple):
    """The payload of "raised"."""

    error: str  # the name of its class
    builtin: str  # the nearest class that Python itself defines
    text: str
    stack: str  # as Python prints one, innermost frame first
    missing: str  # for a NameError, the name


def run_request(pieces: Iterable[Piece]) -> list[object]:
    return ["run", list(pieces)]


def do_request(operation: str, *operands: object) -> list[object]:
    """A request to do something, with operands that JSON holds as they are."""
    return ["do", operation, operands, {}, {}]


def file_name(count: int, cell: int) -> str:
    """What tracebacks call a cell. Libraries such as numba know a notebook's code by this beginning."""
    return f"<ipython-input-{count}-cell{cell}>"


def is_test_file(name: str) -> bool:
    return bool(re.fullmatch(r"<ipython-input-\d+-cell\d{6}>", name))


def places_in(stack: str) -> list[tuple[int, int]]:
    """The cell and line of each of the notebook's frames."""
    return [(int(cell), int(line)) for cell, line in _PLACE.findall(stack)]


def dotted_name(thing: object) -> str:
    """The full name of a class or a function, or "" for anything else."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    return f"{module}.{name}" if isinstance(module, str) and isinstance(name, str) else ""
