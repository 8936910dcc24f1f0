"""Runs one notebook with its test cells, and gives each cell's outcome."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from ...course.assignment import Assignment
from ...messages import Message, printable
from ...notebook.cells import SKIP_TAG, Cell, is_answer, is_test, visible
from ...notebook.effects import Effects
from ...notebook.statements import Statement, names_in, parse, split
from ..checks.trace import Failed, Outcome
from ..running.by_cell import Place, Runner, piece_of
from ..running.replies import Reply
from ..running.skipping import needless
from ..running.tracing import Incident, Tracer, Trouble
from ..wire.protocol import JUDGE, TEST_CELLS
from .arranging import Placed, arrange
from .deciding import Decider
from .suite import Suite, Test

Spot = tuple[
    int, str, object, object
]  # of an error: the position of its cell, its class, and the student's line


class Marking:
    def __init__(
        self,
        assignment: Assignment,
        suite: Suite,
        place: Place,
        cells: Sequence[Cell],
        learning: bool = False,
    ) -> None:
        self._assignment, self._suite, self._place, self._cells = assignment, suite, place, cells
        self._learning = learning
        self._placed = arrange(suite.master, cells)
        sources = {each.cell.number: each.cell.source for each in self._placed if not self._test(each)}
        sources.pop(0, None)
        self._runner = Runner(place, "\n".join(each.cell.source for each in self._placed), sources)
        self._outcomes: dict[str, Outcome] = {}
        self._errors: dict[Spot, dict[str, Any]] = {}  # the details of each, which its message shares
        self._withheld: set[Spot] = set()
        self._broke_down: set[int] = set()

    def outcomes(self) -> dict[str, Outcome]:
        last = max((n for n, each in enumerate(self._placed) if self._test(each)), default=-1)
        self._runner.through(lambda: self._run(range(last + 1)))
        self._fill_in_withheld_text()
        # One that the master itself never runs has its points in nbgrader too.
        return {name: self._outcomes.get(name, Outcome(None, (), 0.0)) for name in self._suite.tests}

    def _test(self, placed: Placed) -> Test | None:
        return (
            self._suite.tests.get(placed.master.grade_id)
            if placed.master and is_test(placed.master)
            else None
        )

    def _run(self, positions: Collection[int]) -> None:
        self._tracer, self._exposed, self._homes = Tracer(), False, dict[str, dict[str, int]]()
        left_out = self._left_out()
        for position in positions:
            placed = self._placed[position]
            if test := self._test(placed):
                self._outcomes[test.cell.grade_id] = self._run_test(position, test)
            elif position not in left_out:
                self._run_cell(position, placed)

    def _left_out(self) -> set[int]:
        """The unchanged cells that are tagged to be skipped, and that nothing later is seen to need."""
        tagged = {
            n
            for n, each in enumerate(self._placed)
            if each.master and SKIP_TAG in each.master.tags and each.master.source == each.cell.source
        }
        if not tagged:
            return tagged
        owners = [(n, s) for n, each in enumerate(self._placed) for s in split(each.cell.source)]
        optional = {index for index, (n, _) in enumerate(owners) if n in tagged}
        skipped = needless(
            [s for _, s in owners], optional, (), (), self._assignment.modules(self._place.files)
        )
        return tagged - {owners[index][0] for index in optional - skipped}

    def _run_cell(self, position: int, placed: Placed) -> None:
        cell = placed.cell
        replies = self._runner.run(position, piece_of(cell.number, cell.source), self._outside_a_test)
        statements = split(cell.source)
        for statement in statements:
            self._homes |= {
                n: {"cell": cell.number, "line": statement.line} for n in statement.binds if cell.number
            }
        if not (replies and (error := replies[-1].error)):
            return self._trace(position, statements, replies, None)
        at_fault = statements[len(replies) - 1]
        place = {"cell": cell.number, "line": at_fault.line} if cell.number else {}
        message = self._told(position, replies[-1], Message(error.kind, place | error.details), cell.source)
        if placed.master and is_answer(placed.master):  # what it was to define, and now never will
            due = {name for name in names_in(placed.master.source) if not self._tracer.has_bound([name])}
            due -= {name for statement in statements for name in statement.binds}
            self._homes |= dict.fromkeys(due, place)
            statements += tuple(Statement(0, "", Effects(frozenset([name]))) for name in due)
        incidents = (("syntax", parse(cell.source).code),) if at_fault.syntax_error else ()
        return self._trace(position, statements, replies, message, incidents)

    def _outside_a_test(self, question: object) -> list[object]:
        """A student's cell may call a function that a test cell defined."""
        return Decider(self._suite, next(iter(self._suite.tests.values())), False).answer(question)

    def _trace(
        self,
        position: int,
        statements: Sequence[Statement],
        replies: Sequence[Reply],
        error: Message | None,
        more: tuple[Incident, ...] = (),
    ) -> None:
        """The statements after an error never ran, so they share its trouble."""
        ran = len(replies) - bool(error)
        for statement, reply in zip(statements, replies[:ran], strict=False):
            trouble = Trouble(position, None, reply.incidents) if reply.incidents else None
            self._tracer.record(
                replace(statement, is_stub=False) if statement.is_stub else statement, trouble
            )
        if error:
            last, at_fault = replies[-1], statements[ran]
            incidents = last.incidents + more + ((("input", ""),) if "input" in at_fault.uses else ())
            trouble = Trouble(
                position, error, incidents, self._tracer.is_typo(last.missing) and not incidents
            )
            for statement in statements[ran:]:
                effects = replace(statement.effects, uses=statement.uses | at_fault.uses)
                self._tracer.record(replace(statement, effects=effects, is_stub=False), trouble, last.missing)

    def _told(self, position: int, reply: Reply, error: Message, public: str) -> Message:
        """The error as the student may be told of it. `public` is text that they have anyway."""
        details = dict(error.details)
        if reply.builtin == "NotImplementedError":
            return Message("stub", {key: details[key] for key in ("cell", "line") if key in details})
        if error.kind != "raised":
            self._broke_down.add(position)
            return error
        spot = position, reply.builtin, details.get("cell"), details.get("line")
        self._errors[spot] = details
        if self._exposed:
            details["error"] = reply.builtin
            if reply.builtin == "NameError" and reply.missing in self._assignment.model_names:
                details["text"] = f"name {reply.missing!r} is not defined"
            elif not (len(reply.text) > 8 and reply.text in public):
                details["text"] = ""
                self._withheld.add(spot)
        return Message("raised", details)

    def _run_test(self, position: int, test: Test) -> Outcome:
        self._exposed |= bool(test.hidden)
        decider, sites = Decider(self._suite, test, self._learning), self._suite.sites
        local = {
            number: sites[number].lifted.code for number in test.numbers if number in self._suite.habits.local
        }
        prelude = piece_of(TEST_CELLS, f"{JUDGE}.begin({local!r})\n{test.prelude}", numbered=False)
        self._runner.run((position, "prelude"), prelude, decider.answer)
        piece = test.piece
        if self._runner.is_fatal(position):  # the `finally` that would bring the name back will not run
            unless = (["__name__"] if s.code.startswith("del ") else [] for s in test.statements)
            piece = piece._replace(statements=list(enumerate(unless)))
        replies = self._runner.run(position, piece, decider.answer)
        failure, credit = self._verdict(position, test, decider, replies)

        at_fault = test.statements[len(replies) - 1 : len(replies)] if replies and replies[-1].error else None
        used = {name for statement in at_fault or test.statements for name in statement.uses}
        missing = replies[-1].missing if replies else ""
        self._trace(position, test.statements[: len(replies) - 1], replies[:-1], None)
        troubles, is_typo = self._tracer.behind(used, missing), self._tracer.is_typo(missing)
        stopped = failure.message if failure and at_fault else None
        self._trace(position, test.statements[len(replies) - 1 :], replies[-1:], stopped)
        names = self._assignment.answers_behind(test.cell)
        if not failure:
            return Outcome(None, names, 0.0)
        failure.missing = missing
        incidents = (*(incident for reply in replies for incident in reply.incidents), *decider.incidents)
        if not missing:  # an earlier test's failure explains only a name that it left undefined
            troubles = frozenset(t for t in troubles if t.incidents or not self._test(self._placed[t.order]))
        home = self._homes.get(failure.message.details["name"], {})
        return Outcome(
            failure, names, math.inf, incidents, credit=credit, troubles=troubles, place=home, is_typo=is_typo
        )

    def _verdict(
        self, position: int, test: Test, decider: Decider, replies: Sequence[Reply]
    ) -> tuple[Failed | None, float]:
        signal, reply = decider.signal(), replies[-1] if replies else Reply()
        statement = test.statements[len(replies) - 1] if reply.error else None
        answers = self._assignment.answers_behind(test.cell)
        direct = [name for name in answers if statement and name in statement.uses]
        name = (
            reply.missing
            if reply.missing in self._assignment.model_names
            else [*direct, *answers, test.cell.grade_id][0]
        )
        site = (
            decider.failed
            if decider.final or (reply.builtin == "AssertionError" and not reply.text)
            else None
        )
        if signal == "lied" and not decider.final:
            return Failed("lied", name=name), 0.0
        if site or statement:
            lines = (
                range(statement.line, statement.line + statement.code.count("\n") + 1)
                if statement
                else range(0)
            )
            if site and site in test.sites:
                lines = range(site.lines.start + test.offset, site.lines.stop + test.offset)
            return self._failure(position, test, lines, reply, decider if site else None, name), 0.0
        if decider.skipped_an_assertion():
            return Failed("garbled", name=name), 0.0
        if signal:
            return Failed("complained", name=name), 0.0
        if (credit := decider.credit()) is None:
            decider.incidents.append(("credit", ""))
            return Failed("partial", name=name, credit=0, points=test.points), 0.0
        if credit < test.points:
            return Failed("partial", name=name, credit=credit, points=test.points), credit
        return None, credit

    def _failure(
        self, position: int, test: Test, lines: range, reply: Reply, decider: Decider | None, name: str
    ) -> Failed:
        quoted, hidden = test.quote(lines), not test.hidden.isdisjoint(lines)
        where: dict[str, object] = {"test": printable(quoted or "", 200), "test_line": lines.start}
        if decider and decider.failed:
            site = decider.failed
            said = site.message if quoted and site in test.sites else ""
            where |= {"test": printable(said, 200)} if said and len(quoted or "") > 100 else {}
            return Failed("test_failed", decider.seen, name=name, why=decider.why, **where)
        assert reply.error
        if reply.missing == name:
            return Failed("undefined", name=name)
        public = visible(test.cell.source)
        message = self._told(position, reply, reply.error, public)
        if message.kind == "raised" and "cell" not in message.details:
            message = Message("test_raised", message.details)
        if hidden and message.kind in ("raised", "test_raised") and reply.builtin != "AssertionError":
            message.details["text"] = ""
        failed = Failed(message.kind, name=name)
        message.details.update(where, name=name)
        failed.message = message
        return failed

    def _fill_in_withheld_text(self) -> None:
        """Where the same error comes without the hidden tests, its text is safe to show."""
        failed = [outcome for outcome in self._outcomes.values() if outcome.failure]
        messages = [
            m for o in failed for m in (o.failure and o.failure.message, *(t.error for t in o.troubles)) if m
        ]
        shown = [message.details for message in messages if message.details.get("test") != ""]
        wanted = [spot for spot in self._withheld if any(self._errors[spot] is details for details in shown)]
        if not wanted:
            return
        rehearsal = Marking(self._assignment, self._suite.for_students, self._place, self._cells)
        last = max(spot[0] for spot in wanted)
        rehearsal._runner.through(lambda: rehearsal._run(sorted({*range(last + 1)} - self._broke_down)))
        for spot in wanted:
            if again := rehearsal._errors.get(spot):
                self._errors[spot].update(error=again["error"], text=again["text"])
