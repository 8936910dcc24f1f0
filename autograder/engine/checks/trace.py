"""What is noted while one check runs, and how it fails."""

from collections.abc import Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pytest

from ...messages import Message
from ..running.outcome import Incident, WrongValue

# How a check must be run for the model answer to pass it, if the usual way does not do.
Manner = Literal[
    "usual",
    "changes",  # it needs every change to an argument to come back
    "plain",  # it takes a table for an array, and any other number for Python's own
    "copies",  # it needs each result to be a new copy, even of a list that was returned before
    "inherits",  # it needs what student code changed during earlier checks
]


class Failed(pytest.fail.Exception):  # type: ignore[name-defined]
    """The student's answer fails the running check. A check's `except Exception` cannot swallow it.

    It is one of pytest's outcomes, since any other BaseException leaves a fixture unusable for later checks.
    """

    def __init__(self, kind: str, seen: WrongValue | None = None, **details: object) -> None:
        super().__init__(kind)
        name = details.get("name") or trace.get().last_name
        self.message = Message(kind, {**details, "name": name})
        self.seen = seen
        self.classes: list[str] = []  # of what their code raised, by name
        self.missing = ""  # the name that their code lacked
        self.withheld = False  # the message leaves out text that might repeat the graded inputs


def failure_in(error: BaseException) -> Failed | None:
    """What an uncaught error means for the student, if it came out of their code."""
    return error if isinstance(error, Failed) else vars(error).get("_failed")


@dataclass
class Precedent:
    """How a check went with the model answer, which shows what it expects."""

    manner: Manner = "usual"
    lends: bool = False  # it gives student code something that could be changed
    only_on_copies: bool = False  # the model answer would fail it if it saw that answer's changes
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
    calls_again: bool = False  # a call that changes an argument gives its result for the changed one
    sees_changes: bool = False  # what student code does to an argument comes back
    changed: str = ""  # the last answer to change an argument
    worked_in_place: bool = False  # such an answer returned nothing
    reused_a_result: bool = False
    breakage: str = ""  # the check's own error, if it broke
    broke_early: bool = False  # it might otherwise have gone on to object to a changed argument
    has_fixtures: bool = False  # all are made, and the check itself has begun
    names: list[str] = field(default_factory=list)
    called: bool = False  # whether the last name was a function
    incidents: list[Incident] = field(default_factory=list)
    steps: int = 0
    margin: float = 0.0  # the largest error so far, in tolerances
    gauge: tuple[str, bool] = ("", False)  # as in an Outcome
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

    def without_failures(self) -> "Trace":
        """What can leave the fork. Only the model's run has a precedent to tell of."""
        precedent = self.precedent if self.learning else Precedent()
        return replace(self, precedent=precedent, first_miss=None, misfit=None, printed=None)


trace: ContextVar[Trace] = ContextVar("trace")
