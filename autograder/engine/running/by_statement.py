"""Runs a plan in the sandbox, and remembers what went wrong on the way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from ...course.assignment import Assignment
from ...messages import Message
from ...notebook.cells import Unreadable
from ...notebook.statements import parse, plain_python
from ...storage import Files
from ..checks.trace import Outcome
from ..confine.launcher import Sandbox
from ..confine.process import Process
from ..wire.protocol import Piece, run_request
from .plan import Plan, Planner, Step
from .replies import Answer, Reply, ask
from .tracing import Tracer, Trouble

# In units of the cell limit. Past the first, each further statement gets a thirtieth of that limit. Past the
# second, or once running it again has taken the third, the notebook is handed to a TA.
_HURRY_AFTER, _GIVE_UP_AFTER, _MOST_REPLAY = 5, 20, 100
_RESTART_SECONDS = 0.1  # charged for each process lost, so that quick crashes cannot go on for ever


@dataclass(frozen=True)
class Work:
    """A notebook, ready to run."""

    path: str  # among the files
    files: Files
    plan: Plan


class Execution:
    """An ordinary error costs one statement. After a hang, a crash or exhausted memory, a fresh process runs
    the notebook again without the statement at fault."""

    def __init__(self, sandbox: Sandbox, assignment: Assignment, planner: Planner, work: Work) -> None:
        self._sandbox, self._assignment, self._planner, self._work = sandbox, assignment, planner, work
        self.plan, self.tracer = work.plan, Tracer()
        self.process: Process | None = None
        self._cells = {cell.number: cell.source for cell in work.plan.cells}
        self._allowed: dict[Step, float] = {}  # each statement's CPU time, fixed when it first runs
        self._fatal: dict[Step, Reply] = {}
        self._spent = self._replayed = 0.0

    def load(self) -> None:
        """Leave a process in which the whole plan has run."""
        self._replayed = 0.0
        while not self.process:
            code = "\n".join(step.statement.code for step in self.plan.steps if not step.skipped)
            folder = self._work.path.rpartition("/")[0]
            self.process = self._sandbox.start(self._work.files, code, self._assignment.limits, folder)
            self._run_steps()

    def ask(self, request: list[object], seconds: float | None, answer: Answer | None = None) -> Reply:
        assert self.process
        reply = ask(self.process, request, seconds, self._cells, self._assignment.limits.memory_mb, answer)
        if reply.ended:
            self.process = None
        return reply

    def rescue(self, name: str, before: int | None = None) -> bool:
        """Mend the plan so that it defines the name, if it can be. The notebook must then be loaded again."""
        plan = self._planner.rescue(self.plan, name, len(self.plan.steps) if before is None else before)
        if plan:
            self.plan = plan
            self.close()
        return bool(plan)

    def traced(self, outcome: Outcome) -> Outcome:
        """With what may lie behind its failure."""
        if not (failure := outcome.failure):
            return outcome
        return replace(
            outcome,
            troubles=self.tracer.behind(outcome.names, failure.missing),
            place=self._place_of(failure.message.details["name"]),
            is_typo=self.tracer.is_typo(failure.missing),
        )

    def is_placeholder(self, error: Message) -> bool:
        """Whether a NotImplementedError came from a line that the handout had."""
        lines = self._cells.get(error.details.get("cell", 0), "").split("\n")
        return bool(self.stub_at(error)) or "YOUR CODE HERE" in "".join(
            lines[: error.details.get("line", 0)][-3:]
        )

    def _place_of(self, name: str) -> dict[str, int]:
        """Where the name was last defined."""
        steps = [s for s in self.plan.steps if s.cell and not s.skipped and name in s.statement.binds]
        last = ([s for s in steps if not s.statement.is_stub] or steps)[-1:]
        return {"cell": last[0].cell, "line": last[0].statement.line} if last else {}

    def stub_at(self, error: Message) -> str:
        """The function whose placeholder raised this error, if one did."""
        cell, line = error.details.get("cell"), error.details.get("line", 0)
        above = [s.statement for s in self.plan.steps if s.cell == cell and s.statement.line <= line]
        return next(iter(above[-1].binds), "") if above and above[-1].is_stub else ""

    def close(self) -> None:
        process, self.process = self.process, None
        if process:
            process.close()

    def _run_steps(self) -> None:
        self.tracer, request = Tracer(), run_request(self._pieces())
        for position, step in enumerate(self.plan.steps):
            if step.skipped:
                continue
            if not (reply := self._fatal.get(step)):
                reply, request = self._run(step, request), []
                if reply.ended:
                    self._fatal[step] = reply
                    self._spent += _RESTART_SECONDS
                    return
                if reply.error and (lacked := self.lacked(reply)) and self.rescue(lacked, position):
                    return
            self._trace(position, step, reply)

    def lacked(self, reply: Reply) -> str:
        """The name that was missing, or had only a placeholder."""
        if reply.error and reply.builtin == "NotImplementedError":
            return self.stub_at(reply.error)
        return reply.missing

    def _run(self, step: Step, request: list[object]) -> Reply:
        limit = self._assignment.limits.cell_seconds
        if self._spent > max(_GIVE_UP_AFTER * limit, 60) or self._replayed > max(_MOST_REPLAY * limit, 60):
            raise Unreadable("never_finished", file=self._work.path, limit=int(self._spent + self._replayed))
        assert self.process
        meter = self.process.meter
        if step in self._allowed:  # running it again is our choice: it is not charged, and has time to spare
            reply = self.ask(request, 2 * self._allowed[step])
            self._replayed += meter.used
        else:
            hurry = self._spent > _HURRY_AFTER * limit
            self._allowed[step] = max(limit / 30, min(limit, 1)) if hurry else limit
            reply = self.ask(request, self._allowed[step])
            self._spent += meter.used
        return reply

    def _trace(self, position: int, step: Step, reply: Reply) -> None:
        statement, error, incidents = step.statement, reply.error, reply.incidents
        place = {"cell": step.cell, "line": statement.line} if step.cell else {}
        if statement.is_stub and self.tracer.has_bound(self._placeholders(step)):
            return  # it was passed over
        if error and reply.builtin == "NotImplementedError":
            error = Message("stub", place | {k: v for k, v in error.details.items() if k in ("cell", "line")})
        elif error:
            error = replace(error, details=place | error.details)
        elif statement.is_stub and not statement.is_function and self._placeholders(step):
            error = Message("stub", place)
        if error and statement.syntax_error:
            incidents += (("syntax", parse(step.source).code),)
        if reply.ended and "input" in statement.uses:  # what it had noted went with the process
            incidents += (("input", ""),)
        is_typo = self.tracer.is_typo(reply.missing) and not incidents
        trouble = Trouble(position, error, incidents, is_typo) if error or incidents else None
        self.tracer.record(statement, trouble, reply.missing)

    def _placeholders(self, step: Step) -> list[str]:
        """A stub never replaces an answer, wherever that was written."""
        return sorted(step.statement.binds & self._assignment.model_names) if step.statement.is_stub else []

    def _pieces(self) -> Iterator[Piece]:
        begun = set()
        for (cell, source, rescued), steps in groupby(
            self.plan.steps, lambda s: (s.cell, s.source, s.rescued)
        ):
            wanted = [(s.index, self._placeholders(s)) for s in steps if not (s.skipped or s in self._fatal)]
            parsed, numbered = parse(source), not rescued and cell not in begun
            begun.add(cell)
            code = plain_python(source) if wanted else None
            yield Piece(cell, source, wanted, len(parsed.statements), code, parsed.wrapper, numbered)
