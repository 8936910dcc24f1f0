"""A job for the grader, and its result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..language import pick
from ..messages import BREAKDOWNS, Message
from ..storage import Files
from .examples import Example
from .rubric import Item

RAN = "outputs.json"  # what manual cells that were saved without output gave in the sandbox


@dataclass(frozen=True)
class Job:
    """Grade a submission's files, or an example. With neither, only describe the assignment."""

    files: Files | None = None
    example: Example | None = None
    measuring: bool = False
    refused: Message | None = None  # why the files could not be read
    preparing: bool = False  # while describing, also run the model answer and the declared mistakes
    seconds: float = math.inf  # on the clock, after which it gives way to other jobs


@dataclass(frozen=True)
class Mark:
    """The outcome of one item of the rubric."""

    id: str
    score: float | None  # None while it waits for a person
    message: Message
    mistake: str = ""  # the title of the example that the result matches
    hint: str = ""
    signature: str = ""  # equal among students with the same wrong result
    margin: float = 0.0  # the largest error, in tolerances; kept only when measuring
    gauge: tuple[str, bool] = (
        "",
        False,
    )  # a measure of chance or of time, and whether it is too near its limit
    names: tuple[str, ...] = ()  # the answers that the check asked for
    hold: Message | None = None  # why these lost points may be our doing; for the staff only
    error: str = field(default="", compare=False)  # the last that a call raised, whole; never stored

    @property
    def failed(self) -> bool:
        return self.score is not None and self.message.kind != "passed"

    @property
    def unwritten(self) -> bool:
        """Whether the notebook had no code for the answer."""
        return self.message.kind in ("stub", "undefined")

    @property
    def points_at_line(self) -> bool:
        """Whether its line is at fault, rather than where a wrong answer happens to begin."""
        return self.message.kind in ("raised", "stub", "not_function", "is_none", *BREAKDOWNS)

    def explain(self, language: str) -> str:
        if not self.hint:
            return self.message.text(language)
        hint = f"{Message('hint').text(language)} {pick(self.hint, language)}"
        return f"{self.message.text(language, advice=False)} {hint}"


class TestCell(NamedTuple):
    source: str  # with its autotests written out
    trust: str  # why its verdict rests on the student's process, if it does


@dataclass(frozen=True)
class Result:
    status: Literal["graded", "unreadable", "grader_error"]
    rubric: tuple[Item, ...] = ()  # empty if the assignment itself is broken
    marks: tuple[Mark, ...] = ()
    notes: tuple[Message, ...] = ()  # for the student; an unreadable submission's cause is here
    fault: str = ""  # for the TA only: it may quote a hidden check
    file: str = ""
    copies: Files = field(default_factory=dict)  # for autograded/: the formgrader's notebooks, and RAN
    tests: Mapping[str, TestCell] = field(default_factory=dict)  # by id; only when measuring
    remarks: tuple[str, ...] = ()  # for the author, on how the assignment is graded; only when measuring
    sandbox: str = field(default="", compare=False)  # for the staff: which sandbox the worker uses

    @property
    def score(self) -> float:
        return sum(mark.score or 0 for mark in self.marks)

    def stored(self) -> dict[str, Any]:
        """The part that the gradebook keeps as JSON."""
        marks = [
            {"id": m.id, "score": m.score, "message": vars(m.message)}
            | {key: value for key in ("mistake", "hint", "signature") if (value := getattr(m, key))}
            | ({"hold": vars(m.hold)} if m.hold else {})
            for m in self.marks
        ]
        notes = [vars(note) for note in self.notes]
        return {"status": self.status, "marks": marks, "notes": notes, "fault": self.fault, "file": self.file}

    @classmethod
    def restore(cls, data: dict[str, Any]) -> "Result":
        marks = tuple(
            Mark(**mark | {key: Message(**mark[key]) for key in ("message", "hold") if key in mark})
            for mark in data["marks"]
        )
        notes = tuple(Message(**note) for note in data["notes"])
        return cls(data["status"], (), marks, notes, data["fault"], data["file"])


GAVE_WAY = Result("grader_error", fault="the job gave way to others")
