"""The `student` fixture, which is a notebook's names, and `capsys`, which hears what their calls print."""

from typing import Any, NamedTuple

from .session import Session
from .trace import trace


class Student:
    """`student.x` is a copy of the student's x, or a handle on it; `student.f(...)` runs in the sandbox."""

    def __init__(self, session: Session) -> None:
        vars(self)["__session__"] = session

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self)["__session__"].get(name)

    def __setattr__(self, name: str, value: object) -> None:
        vars(self)["__session__"].set(name, value)

    def __delattr__(self, name: str) -> None:
        """Undo an assignment, as `monkeypatch` expects."""
        vars(self)["__session__"].restore(name)


class Printed(NamedTuple):
    out: str
    err: str


class Capture:
    def __init__(self) -> None:
        trace.get().printed = ["", ""]

    def readouterr(self) -> Printed:
        """What the student's calls have printed since the last time."""
        now = trace.get()
        printed, now.printed = Printed(*(now.printed or ("", ""))), ["", ""]
        return printed
