"""Runs a notebook for hidden checks: statement by statement, where an error costs only its own statement.

After a hang, a crash or exhausted memory, a fresh process runs the notebook again without that statement.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ...messages import Message
from ...notebook.cells import Unreadable
from ...notebook.statements import parse, plain_python
from ..wire.protocol import Piece, run_request
from .error_text import for_the_student
from .place import RESTART_SECONDS, NotebookRunner, Place
from .plan import Plan, Planner, Step
from .replies import Reply
from .skipping import misses_a_skipped_cell
from .tracing import Tracer

# In units of the cell limit. Past the first, each further statement gets a thirtieth of that limit. Past the
# second, or once running it again has taken the third, the notebook is handed to a TA.
_HURRY_AFTER, _GIVE_UP_AFTER, _MOST_REPLAY = 5, 20, 100


@dataclass
class Progress:
    """What running a notebook has shown so far, from which any later run of it starts."""

    plan: Plan
    allowed: dict[Step, float] = field(default_factory=dict)  # each statement's CPU time, fixed at first
    fatal: dict[Step, Reply] = field(default_factory=dict)  # the statements that cost the process
    spent: float = 0.0  # seconds, counting each statement once


class StatementRunner(NotebookRunner):
    def __init__(self, place: Place, planner: Planner, progress: Progress) -> None:
        super().__init__(place, {cell.number: cell.source for cell in progress.plan.cells})
        self._planner, self.progress, self.tracer = planner, progress, Tracer()
        self._replayed = 0.0

    @property
    def _plan(self) -> Plan:
        return self.progress.plan

    def load(self) -> None:
        """Leave a process in which the whole plan has run."""
        self._replayed = 0.0
        while not self.process:
            self.start("\n".join(step.statement.code for step in self._plan.steps if not step.skipped))
            self._run_steps()

    def rescue(self, reply: Reply, name: str = "", before: int | None = None) -> bool:
        """Mend the plan if an error shows that it lacks something. The notebook must then be loaded again.

        `name` is what was asked for and not found, and `before` the position of the step that failed.
        """
        is_stub = reply.error and reply.builtin == "NotImplementedError"
        name = name or (self._stub_at(reply.error) if reply.error and is_stub else reply.missing)
        if misses_a_skipped_cell(reply._replace(text=f"{reply.text} {name}"), self._plan.left_out):
            return self._replan(self._planner.plan(self._plan.cells, {}))
        position = len(self._plan.steps) if before is None else before
        return bool(name) and self._replan(self._planner.rescue(self._plan, name, position))

    def _replan(self, plan: Plan | None) -> bool:
        if plan:
            self.progress.plan = plan
            self.close()
        return bool(plan)

    def is_placeholder(self, error: Message) -> bool:
        """Whether a NotImplementedError came from a line that the handout had."""
        lines = self.sources.get(error.details.get("cell", 0), "").split("\n")
        just_above = "".join(lines[: error.details.get("line", 0)][-3:])
        return bool(self._stub_at(error)) or "YOUR CODE HERE" in just_above

    def _stub_at(self, error: Message) -> str:
        """The function whose placeholder raised this error, if one did."""
        cell, line = error.details.get("cell"), error.details.get("line", 0)
        above = [s.statement for s in self._plan.steps if s.cell == cell and s.statement.line <= line]
        return next(iter(above[-1].binds), "") if above and above[-1].is_stub else ""

    def _run_steps(self) -> None:
        self.tracer, request = Tracer(), run_request(self._pieces())
        for position, step in enumerate(self._plan.steps):
            if step.skipped:
                continue
            if not (reply := self.progress.fatal.get(step)):
                reply, request = self._run(step, request), []
                if reply.ended:
                    self.progress.fatal[step] = reply
                    self.progress.spent += RESTART_SECONDS
                    return
                if reply.error and self.rescue(reply, before=position):
                    return
            self._trace(position, step, reply)

    def _run(self, step: Step, request: list[object]) -> Reply:
        progress, limit = self.progress, self.place.limits.cell_seconds
        if progress.spent > max(_GIVE_UP_AFTER * limit, 60) or self._replayed > max(_MOST_REPLAY * limit, 60):
            raise Unreadable(
                "never_finished", file=self.place.path, limit=int(progress.spent + self._replayed)
            )
        assert self.process
        meter = self.process.meter
        if (
            step in progress.allowed
        ):  # running it again is our choice: it is not charged, and has time to spare
            reply = self.ask(request, 2 * progress.allowed[step])
            self._replayed += meter.used
        else:
            hurry = progress.spent > _HURRY_AFTER * limit
            progress.allowed[step] = max(limit / 30, min(limit, 1)) if hurry else limit
            reply = self.ask(request, progress.allowed[step])
            progress.spent += meter.used
        return reply

    def _trace(self, position: int, step: Step, reply: Reply) -> None:
        statement, placeholders = step.statement, self._placeholders(step)
        if self.tracer.has_bound(placeholders):
            return  # the stub was passed over
        place = {"cell": step.cell, "line": statement.line} if step.cell else {}
        error = for_the_student(reply, place) if reply.error else None
        if placeholders and not (error or statement.is_function):
            error = Message("stub", place)
        self.tracer.record(position, step.cell, statement, reply, error)

    def _placeholders(self, step: Step) -> list[str]:
        """The answers for which a step is only a stub. A stub never replaces an answer that is written."""
        return sorted(step.statement.binds & self._planner.model_names) if step.statement.is_stub else []

    def _pieces(self) -> Iterator[Piece]:
        begun, fatal = set(), self.progress.fatal
        for (cell, source, rescued), steps in groupby(
            self._plan.steps, lambda s: (s.cell, s.source, s.rescued)
        ):
            wanted = [(s.index, self._placeholders(s)) for s in steps if not (s.skipped or s in fatal)]
            parsed, numbered = parse(source), not rescued and cell not in begun
            begun.add(cell)
            code = plain_python(source) if wanted else None
            yield Piece(cell, source, wanted, len(parsed.statements), code, parsed.wrapper, numbered)
