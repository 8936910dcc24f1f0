"""What is noted while one check runs, and how it fails."""

import hashlib
import pprint
from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...messages import Message
from ..running.tracing import Incident, Trouble


@dataclass(frozen=True)
class WrongValue:
    """What a failed comparison saw. Students who made the same mistake fail with the same one."""

    step: int  # which comparison of the check
    value: NDArray[Any]
    tolerance: NDArray[Any]

    @classmethod
    def exactly(cls, step: int, value: object) -> "WrongValue":
        try:
            text = pprint.pformat(value)  # which sorts a dict's keys
        except ValueError:  # an integer too long to print
            text = ""
        digest = np.frombuffer(hashlib.sha256(ascii(text).encode()).digest(), np.uint8)
        return cls(step, digest, np.asarray(0))

    def resembles(self, other: "WrongValue") -> bool:
        if (self.step, self.value.shape) != (other.step, other.value.shape):
            return False
        ours, theirs = as_floats(self.value), as_floats(other.value)
        tolerance = self.tolerance if self.tolerance.shape == ours.shape else self.tolerance.max(initial=0)
        with np.errstate(all="ignore"):
            close = np.abs(ours - theirs) <= as_floats(np.asarray(tolerance))
        return bool((close | (self.value == other.value) | (np.isnan(ours) & np.isnan(theirs))).all())

    def rounded(self) -> str:
        """The value to about the tolerance, for grouping equal results."""
        step = as_floats(self.tolerance).real.max(initial=0)
        with np.errstate(all="ignore"):
            return str((self.step, (np.round(as_floats(self.value) / (step or 1e-9)) + 0j).tolist()))


def as_floats(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind != "O":
        return array if array.dtype.kind in "fc" else array.astype(float)
    clipped = [x if isinstance(x, float | complex) else max(-1e308, min(x, 1e308)) for x in array.flat]
    return np.array(clipped, complex).reshape(array.shape)


class Failed(BaseException):
    """The student's answer fails the running check. A check's `except Exception` cannot swallow it."""

    def __init__(self, kind: str, seen: WrongValue | None = None, **details: object) -> None:
        name = details.get("name") or trace.get().last_name
        self.message = Message(kind, {**details, "name": name})
        self.seen = seen
        self.classes: list[str] = []  # of what their code raised, by name
        self.missing = ""  # the name that their code lacked
        self.withheld = False  # the message leaves out text that might repeat the graded inputs


def failure_in(error: BaseException) -> Failed | None:
    """What an uncaught error means for the student, if it came out of their code."""
    return error if isinstance(error, Failed) else vars(error).get("_failed")


# What becomes of a change to an argument. "shown" lets the check see it, but goes on sending the argument as
# it was. "repeated" does so too, and gives the result of a second call, on the changed argument.
Changes = Literal["dropped", "kept", "shown", "repeated"]


@dataclass
class Precedent:
    """How a check went with the model answer, which shows what it expects."""

    changes: bool = False  # it relies on every change to an argument coming back
    mutates: bool = False  # the model answer changes an argument
    plain: bool = False  # it takes a table for an array, and any other number for Python's own
    results: dict[tuple[str, str], Any] = field(default_factory=dict)  # the richest, by what was asked for
    outlines: dict[tuple[str, str], set[Hashable]] = field(default_factory=dict)
    is_rich: bool = False  # some result was a table, a formula or an object
    has_formulas: bool = False  # it may be handing its results to sympy
    requests: int = 0
    seconds: list[float] = field(default_factory=list)  # of CPU time, in each `cpu_budget`


@dataclass
class Trace:
    """What one run of one check has touched and measured."""

    measuring: bool = False  # go on past a miss, to find the largest
    precedent: Precedent = field(default_factory=Precedent)
    learning: bool = False  # this is the model's run, which fills in the precedent
    changes: Changes = "dropped"
    changed: str = ""  # the answer that has changed an argument
    names: list[str] = field(default_factory=list)
    called: bool = False  # whether the last name was a function
    incidents: list[Incident] = field(default_factory=list)
    steps: int = 0
    margin: float = 0.0  # the largest error so far, in tolerances
    gauge: tuple[str, bool] = (
        "",
        False,
    )  # a measure of chance or of time, and whether it is too near its limit
    first_miss: Failed | None = None
    misfit: Failed | None = None  # the latest result that is not of the model's kind
    printed: list[str] | None = None  # standard output and error, if the check listens
    forbidden: list[str] = field(default_factory=list)
    budgets: int = 0  # how many have begun
    cpu: float | None = None  # used within the present one
    cpu_limit: float = float("inf")  # of one call within it

    @property
    def last_name(self) -> str:
        return self.names[-1] if self.names else "The answer"


@dataclass(frozen=True)
class Outcome:
    failure: Failed | None
    names: tuple[str, ...]  # the student's names that the check asked for
    margin: float
    incidents: tuple[Incident, ...] = ()  # during its calls
    gauge: tuple[str, bool] = ("", False)
    credit: float = 0.0  # what a test cell gives in spite of the failure
    # Of a failure:
    troubles: frozenset[Trouble] = frozenset()  # what its names had been through
    place: dict[str, int] = field(default_factory=dict)  # where the answer was last defined
    is_typo: bool = False  # it lacked a name that nothing ever tried to define


trace: ContextVar[Trace] = ContextVar("trace")
