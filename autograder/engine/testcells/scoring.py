"""Runs one notebook with its test cells, and gives each cell's outcome."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...course.assignment import Assignment
from ...messages import Message, printable
from ...notebook.cells import Cell, is_answer, is_test, visible
from ...notebook.effects import Effects
from ...notebook.statements import Statement, names_in, split
from ..running.by_cell import CellRunner, Restart, piece_of
from ..running.error_text import ErrorLog, for_the_student, in_full
from ..running.outcome import Failure, Outcome, Outcomes, WrongValue
from ..running.place import Place
from ..running.replies import Reply
from ..running.skipping import Skippable, misses_a_skipped_cell
from ..running.tracing import Tracer
from ..wire.protocol import JUDGE, TEST_CELLS
from .arranging import Placed, arrange
from .deciding import Decider
from .suite import Suite, Test


class Scoring:
    def __init__(
        self,
        assignment: Assignment,
        suite: Suite,
        place: Place,
        cells: Sequence[Cell],
        skippable: Skippable,
        learning: bool = False,
    ) -> None:
        """While `learning`, the notebook is the model answer, and the suite notes how its tests go."""
        self._assignment, self._suite, self._place, self._cells = assignment, suite, place, cells
        self._skippable, self._learning = skippable, learning
        self._placed = arrange(suite.master, cells)
        sources = {each.cell.number: each.cell.source for each in self._placed if not self._test(each)}
        sources.pop(0, None)
        self._runner = CellRunner(place, "\n".join(each.cell.source for each in self._placed), sources)
        by_position = [replace(each.cell, number=position) for position, each in enumerate(self._placed)]
        self._left_out = skippable.left_out_of(by_position, place.files)
        self._outcomes: Outcomes = {}
        self._errors = ErrorLog()
        self._broke_down: set[int] = set()

    def outcomes(self) -> Outcomes:
        last = max((n for n, each in enumerate(self._placed) if self._test(each)), default=-1)
        self._runner.through(lambda: self._run(range(last + 1)))
        shown = [each for outcome in self._outcomes.values() for each in _messages_of(outcome)]
        self._errors.keep_only([message for message in shown if message.details.get("test") != ""])
        self._errors.fill_in(self._without_hidden_tests)
        # One that the master itself never runs has its points in nbgrader too.
        return {name: self._outcomes.get(name, Outcome(None, (), 0.0)) for name in self._suite.tests}

    def _without_hidden_tests(self) -> ErrorLog:
        again = Scoring(self._assignment, self._suite.for_students, self._place, self._cells, self._skippable)
        positions = range(max(n for n in range(len(self._placed)) if n in self._errors.withheld_during) + 1)
        again._runner.through(lambda: again._run([n for n in positions if n not in self._broke_down]))
        return again._errors

    def _test(self, placed: Placed) -> Test | None:
        return (
            self._suite.tests.get(placed.master.grade_id)
            if placed.master and is_test(placed.master)
            else None
        )

    def _run(self, positions: Collection[int]) -> None:
        self._tracer, self._exposed = Tracer(), False
        for position in positions:
            placed = self._placed[position]
            if test := self._test(placed):
                self._outcomes[test.cell.grade_id] = self._run_test(position, test)
            else:
                self._run_cell(position, placed)

    def _run_cell(self, position: int, placed: Placed) -> None:
        cell = placed.cell
        if position in self._left_out:  # it still takes a number in the history
            cell = replace(cell, source="pass")
        statements = split(cell.source)
        replies = self._runner.run(position, piece_of(cell.number, cell.source), self._outside_a_test)
        if not (replies and replies[-1].error):
            return self._trace(position, cell.number, statements, replies, None)
        line = statements[len(replies) - 1].line
        place = {"cell": cell.number, "line": line} if cell.number else {}
        message = self._told(position, replies[-1], place, cell.source)
        if placed.master and is_answer(placed.master):  # what it was to define, and now never will
            due = {name for name in names_in(placed.master.source) if not self._tracer.has_bound([name])}
            due -= {name for statement in statements for name in statement.binds}
            statements += tuple(Statement(line, "", Effects(frozenset([name]))) for name in due)
        self._errors.add(position, message, self._is_withheld(message))
        return self._trace(position, cell.number, statements, replies, message)

    def _outside_a_test(self, question: object) -> list[object]:
        """Decide an assertion that a student's cell has reached, through a test cell's function."""
        return Decider(self._suite, next(iter(self._suite.tests.values())), False).answer(question)

    def _trace(
        self,
        position: int,
        cell: int,
        statements: Sequence[Statement],
        replies: Sequence[Reply],
        error: Message | None,
    ) -> None:
        """Tell the tracer of a cell's statements. `error` is that of the last reply, and ended the cell."""
        statements = [replace(each, is_stub=False) if each.is_stub else each for each in statements]
        for index, reply in enumerate(replies):
            if error and index == len(replies) - 1:
                self._tracer.record(position, cell, statements[index], reply, error, statements[index + 1 :])
            else:
                self._tracer.record(position, cell, statements[index], reply, None)

    def _told(self, position: int, reply: Reply, place: dict[str, int], public: str) -> Message:
        """An error as the student may be told of it. `public` is text that they have anyway."""
        if misses_a_skipped_cell(reply, self._left_out):
            self._left_out = {}
            raise Restart
        message = for_the_student(reply, place, withhold=self._exposed)
        if message.kind not in ("raised", "stub"):
            self._broke_down.add(position)
        elif self._is_withheld(message):
            if reply.builtin == "NameError" and reply.missing in self._assignment.model_names:
                message.details["text"] = f"name {reply.missing!r} is not defined"
            elif reply.error and len(reply.text) > 8 and reply.text in public:
                message.details["text"] = reply.error.details["text"]
        return message

    def _is_withheld(self, message: Message) -> bool:
        return self._exposed and message.details.get("text") == ""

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

        ended = len(replies) - 1  # the position of the last statement that ran
        at_fault = test.statements[ended : ended + 1] if replies and replies[-1].error else None
        self._trace(position, 0, test.statements, replies[:-1], None)
        incidents = (*(incident for reply in replies for incident in reply.incidents), *decider.incidents)
        if failure:
            used = {name for statement in at_fault or test.statements for name in statement.uses}
            failure = self._tracer.traced(
                replace(failure, missing=replies[-1].missing if replies else ""), used, incidents
            )
        stopped = failure.message if failure and at_fault else None
        self._trace(position, 0, test.statements[ended:], replies[-1:], stopped)
        names = self._assignment.answers_behind(test.cell)
        if not failure:
            return Outcome(None, names, 0.0)
        if not failure.missing:  # an earlier test's failure explains only a name that it left undefined
            troubles = (t for t in failure.troubles if t.incidents or not self._test(self._placed[t.order]))
            failure = replace(failure, troubles=frozenset(troubles))
        if replies and JUDGE in replies[-1].text:  # their code gave a compiler a function that was rewritten
            incidents += (("rewritten", ""),)
        incidents += (*(in_full(replies[-1]) if replies else ()),)
        return Outcome(failure, names, math.inf, incidents, credit=credit)

    def _verdict(
        self, position: int, test: Test, decider: Decider, replies: Sequence[Reply]
    ) -> tuple[Failure | None, float]:
        """How a test cell failed, if it did, and the points that it gives."""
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
            return _failed("lied", name=name), 0.0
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
            return _failed("garbled", name=name), 0.0
        if signal:
            return _failed("complained", name=name), 0.0
        if (credit := decider.credit()) is None:
            decider.incidents.append(("credit", ""))
            return _failed("partial", name=name, credit=0, points=test.points), 0.0
        if credit < test.points:
            return _failed("partial", name=name, credit=credit, points=test.points), credit
        return None, credit

    def _failure(
        self, position: int, test: Test, lines: range, reply: Reply, decider: Decider | None, name: str
    ) -> Failure:
        quoted, hidden = test.quote(lines), not test.hidden.isdisjoint(lines)
        where: dict[str, object] = {"test": printable(quoted or "", 200), "test_line": lines.start}
        if decider and decider.failed:
            site = decider.failed
            said = site.message if quoted and site in test.sites else ""
            where |= {"test": printable(said, 200)} if said and len(quoted or "") > 100 else {}
            return _failed("test_failed", decider.seen, name=name, why=decider.why, **where)
        assert reply.error
        if reply.missing == name:
            return _failed("undefined", name=name)
        message = self._told(position, reply, {}, visible(test.cell.source))
        kind = "test_raised" if message.kind == "raised" and "cell" not in message.details else message.kind
        message = Message(kind, message.details | where | {"name": name})
        if hidden and kind in ("raised", "test_raised") and reply.builtin != "AssertionError":
            message.details["text"] = ""
        self._errors.add(position, message, self._is_withheld(message))
        return Failure(message)


def _failed(kind: str, seen: WrongValue | None = None, **details: object) -> Failure:
    return Failure(Message(kind, details), seen)


def _messages_of(outcome: Outcome) -> list[Message]:
    failure = outcome.failure
    return [failure.message, *(t.error for t in failure.troubles if t.error)] if failure else []
