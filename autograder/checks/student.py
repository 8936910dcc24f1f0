"""The `student` fixture: a notebook's names, living in a sandboxed process."""

from collections.abc import Sequence
from typing import Any

from ..course.assignment import Assignment
from ..messages import Message, printable
from ..notebook.cells import Unreadable
from ..sandbox.meter import Stopped
from ..sandbox.process import Process, Sandbox
from ..storage import Files
from .compare import Failed, trace
from .program import Step

# In units of the cell limit: past the first, each further statement gets a thirtieth of that limit;
# past the second, the notebook is handed to a TA.
_HURRY_AFTER, _GIVE_UP_AFTER = 5, 20
_RESTART_SECONDS = 0.1  # charged for each fresh process, so that quick crashes cannot go on for ever


class Session:
    """Runs a notebook, statement by statement, and answers questions about it.

    An ordinary error costs one statement. After a hang, a crash or exhausted memory, a fresh process
    runs the notebook again without the statement at fault.
    """

    def __init__(
        self, sandbox: Sandbox, assignment: Assignment, steps: Sequence[Step], files: Files, name: str
    ) -> None:
        self._sandbox, self._assignment, self._name = sandbox, assignment, name
        self._files = {**files, **assignment.data_files}
        self._process: Process | None = None
        self._steps = dict(enumerate(steps))
        self._allowed: dict[int, float] = {}  # each statement's CPU time, fixed when it first runs
        self._causes: dict[str, Message] = {}  # why a name may be undefined
        self.functions = set(assignment.functions)

    def load(self) -> Process:
        limits = self._assignment.limits
        code = "\n".join(step.statement.code for step in self._steps.values())
        self._spent = 0.0
        while not self._process:
            self._process = self._sandbox.start(self._files, code, limits)
            self._run_steps()
            self._spent += _RESTART_SECONDS
        return self._process

    def _run_steps(self) -> None:
        limit = self._assignment.limits.cell_seconds
        for index, step in list(self._steps.items()):
            statement, process = step.statement, self._process
            if not process:
                return
            if self._spent > max(_GIVE_UP_AFTER * limit, 60):
                raise Unreadable("never_finished", file=self._name, limit=int(self._spent))
            place = {"cell": step.cell, "line": statement.line if step.cell else 0}
            # A stub never replaces an answer, wherever that was written.
            stubbed = sorted(statement.binds & self._assignment.answers) if statement.is_stub else []
            for name in stubbed:
                self._causes.setdefault(name, Message("stub", place))
            if statement.syntax_error:
                text = printable(statement.syntax_error, 200)
                outcome = Message("raised", {"error": "SyntaxError", "text": text})
            else:
                hurry = self._spent > _HURRY_AFTER * limit
                seconds = self._allowed.setdefault(index, max(limit / 30, min(limit, 1)) if hurry else limit)
                request = ["run", step.cell, statement.line, statement.code, *stubbed]
                outcome = self._ask(process, request, seconds)
                self._spent += process.meter.used
            if isinstance(outcome, Message):
                for name in statement.binds:
                    self._causes[name] = Message(outcome.kind, {**place, **outcome.details, "defining": True})
                if not self._process:
                    del self._steps[index]

    def request(self, name: str, request: list[object]) -> Any:
        """The value that the student's process gives, or Failed with the reason why it gave none."""
        trace.get().names.append(name)
        outcome = self._ask(self._process or self.load(), request, self._assignment.limits.call_seconds)
        if not isinstance(outcome, Message):
            return outcome
        if outcome.kind == "function":
            self.functions.add(name)
            return getattr(Student(self), name)
        cause = self._causes.get(name, outcome)
        if outcome.kind == "undefined":
            outcome = cause
        elif outcome.details.get("error") == "NotImplementedError":  # its own stub, or one that it calls
            outcome = cause if "defining" in cause.details else Message("stub", outcome.details)
        raise Failed(outcome.kind, None, **outcome.details)

    def _ask(self, process: Process, request: list[object], seconds: float) -> Any:
        """A value, or a Message in its place."""
        try:
            reply = process.ask(request, seconds)
        except Stopped as stopped:
            self._process = None
            return Message(stopped.kind, stopped.details)
        match reply:
            case [str("value"), value]:
                return value
            case [str("function")] if request[0] == "get":
                return Message("function")
            case [str("undefined" | "not_function" | "too_large" as kind)]:
                return Message(kind)
            case [str("raised"), str(error), str(text), int(cell), int(line)]:
                place = {"cell": cell, "line": line} if 0 < cell < 10**6 and 0 < line < 10**7 else {}
                text = printable(text.replace(str(process.scratch), "."), 200)
                return Message("raised", {"error": printable(error, 60), "text": text, **place})
        self.close()
        match reply:
            case [str("memory")]:
                return Message("memory", {"limit": self._assignment.limits.memory_mb})
        return Message("garbled")

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()


class Student:
    """`student.x` is the value of the student's x; `student.f(...)` calls their f in the sandbox."""

    def __init__(self, session: Session) -> None:
        self.__session = session

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self.__session.functions:
            return self.__session.request(name, ["get", name])

        def function(*arguments: object, **keywords: object) -> Any:
            return self.__session.request(name, ["call", name, arguments, keywords])

        return function
