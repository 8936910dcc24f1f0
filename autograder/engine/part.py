"""Grades one notebook of an assignment: its test cells, its hidden checks and its manual cells."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from ..course.assignment import Assignment
from ..course.examples import Example
from ..course.results import Mark
from ..course.rubric import Item, build_rubric
from ..messages import Message, printable
from ..notebook.cells import is_answer
from ..storage import Files
from .checks.runner import CheckRunner
from .confine.launcher import Sandbox
from .examiner import Examiner
from .running.outcome import FOR_STAFF, Outcome, Outcomes
from .running.place import Place
from .submission.answers import Answers
from .submission.blame import explain
from .submission.choose import Chosen
from .submission.resolving import with_paths_resolved
from .submission.review import Reviewer
from .submission.unread import Unread
from .testcells.showing import outputs_of


class PartGrader:
    def __init__(
        self, assignment: Assignment, runner: CheckRunner, own: Sequence[Item], sandbox: Sandbox | None
    ) -> None:
        """`own` are the hidden checks that look at this notebook."""
        self.assignment = assignment
        self.rubric = build_rubric(assignment, own)
        self.answers = Answers(assignment)
        self.reviewer = Reviewer(assignment, self.rubric, self.answers)
        self.examiner = Examiner(assignment, runner, [item.id for item in own], sandbox)
        self._items = [item for item in self.rubric if not item.manual]
        self._hinted = [e for e in assignment.examples if e.hint and e.binds & assignment.model_names]
        self._given_code = "\n".join(
            c.source for c in assignment.master if c.kind == "code" and not is_answer(c)
        )
        self._mistakes: dict[str, Outcomes] = {}

    def grade(self, chosen: Chosen, files: Files, measuring: bool) -> tuple[list[Mark], list[Message]]:
        """The marks, and notes for the student. `files` are those that belong with this notebook."""
        released, place = self._released(chosen), self._place_for(chosen, files)
        outcomes, plan = self.examiner.outcomes(place, chosen.cells, measuring)
        outcomes, resolved = with_paths_resolved(
            outcomes, place, released, lambda there: self.examiner.outcomes(there, chosen.cells, measuring)[0]
        )
        marks = self._marks(outcomes, place.files)
        if any(mark.failed for mark in marks):
            own = {path: data for path, data in files.items() if path not in (chosen.path, *released)}
            unread = Unread(plan, own, self.answers.given, self.examiner.to_write)
            marks = _with_doubts(
                marks, chosen, unread, self._gains_from_edits(marks, chosen, files, released)
            )
        notes = [*(Message("revived", {"cell": cell}) for cell in plan.revived), *chosen.notes]
        notes += [Message("resolved_path", {"file": printable(name)}) for name in resolved]
        # A test cell can fail for want of one answer although others are written.
        begun = self.assignment.test_cells and self.answers.has_any(chosen.cells)
        if marks and all(mark.unwritten and not mark.hold for mark in marks) and not begun:
            notes.append(Message("untouched", {"file": printable(chosen.path)}))
        beside = files.keys() - released.keys()
        return marks + [
            self.answers.mark(item, chosen.cells, beside) for item in self.rubric if item.manual
        ], notes

    def unsaved_outputs(self, chosen: Chosen, files: Files) -> dict[int, list[Any]]:
        """Make the outputs of the code that a person is to mark, where none were saved."""
        slots = (self.answers.slots[item.grade_id] for item in self.rubric if item.manual)
        answers = [[c for c in self.answers.to(slot, chosen.cells) if c.kind == "code"] for slot in slots]
        bare = (cell for cells in answers if not any(cell.outputs for cell in cells) for cell in cells)
        if not (wanted := {cell.number for cell in bare if not self.answers.is_blank(cell)}):
            return {}
        cells = [
            cell for cell in chosen.cells if not self.answers.is_test(cell) or "HIDDEN" not in cell.source
        ]
        return outputs_of(self._place_for(chosen, files), cells, wanted)

    def _released(self, chosen: Chosen) -> Files:
        folder = chosen.path[: chosen.path.rfind("/") + 1]
        return {folder + path: data for path, data in self.assignment.data_files.items()}

    def _place_for(self, chosen: Chosen, files: Files) -> Place:
        own_name = str(PurePosixPath(chosen.path).with_name(f"{self.assignment.notebook}.ipynb"))
        renamed = {own_name: files[chosen.path]} if self.assignment.test_cells else {}
        return self.examiner.place(chosen.path, {**files, **renamed, **self._released(chosen)})

    def prepare(self) -> None:
        """Do now what the first submission would otherwise wait for."""
        self.examiner.learn()
        for example in self._hinted:
            self._mistake(example)

    def grade_example(self, example: Example, measuring: bool) -> list[Mark]:
        return self._marks(self.examiner.outcomes_of(example, measuring), ())

    def _gains_from_edits(
        self, marks: Sequence[Mark], chosen: Chosen, files: Files, released: Files
    ) -> dict[str, Message]:
        """The failed checks that do better with the student's own copies of the released files."""
        edited = [path for path, data in released.items() if files.get(path, data) != data]
        if not edited:
            return {}
        outcomes, _ = self.examiner.outcomes(
            self.examiner.place(chosen.path, {**released, **files}), chosen.cells, False
        )
        hold = Message(
            "held_replaced", {"what": printable(", ".join(PurePosixPath(p).name for p in edited), 100)}
        )
        theirs = (outcomes[item.grade_id] for item in self._items)
        return {
            m.id: hold
            for m, o in zip(marks, theirs, strict=True)
            if not o.failure or o.credit > (m.score or 0)
        }

    def _marks(self, outcomes: Outcomes, files: Collection[str]) -> list[Mark]:
        return [self._mark(item, outcomes, files) for item in self._items]

    def _mark(self, item: Item, outcomes: Outcomes, files: Collection[str]) -> Mark:
        outcome = outcomes[item.grade_id]
        mark = Mark(
            item.id,
            item.points,
            Message("passed"),
            margin=outcome.margin,
            gauge=outcome.gauge,
            names=outcome.names,
        )
        if not outcome.failure:
            return mark
        message, hold = explain(outcome, files, self._given_code)
        mark = replace(
            mark,
            score=outcome.credit,
            message=message,
            hold=hold if item.points or not item.in_cell else None,
            error=dict(outcome.incidents).get(FOR_STAFF, ""),
        )
        seen = outcome.failure.seen
        if not seen or message.details.get("earlier"):  # what a failed loop left behind is no known mistake
            return mark
        for example in self._hinted:
            if self._looks_at(example, outcome):
                failed = {name: o.failure for name, o in self._mistake(example).items() if o.failure}
                known = failed[item.grade_id].seen if item.grade_id in failed else None
                # A student who passes a check that the mistake fails has not made that mistake.
                if known and seen.resembles(known) and all(outcomes[name].failure for name in failed):
                    return replace(mark, mistake=example.title, hint=example.hint)
        return replace(mark, signature=hashlib.sha256(seen.rounded().encode()).hexdigest()[:12])

    def _looks_at(self, example: Example, outcome: Outcome) -> bool:
        """Whether a check asks for what the example replaces, itself or through the set-up's functions."""
        if example.binds & {*outcome.names}:
            return True
        given = {*outcome.names} - self.assignment.model_names
        return bool(given) and not given.isdisjoint(self.assignment.built_on(example.binds))

    def _mistake(self, example: Example) -> Outcomes:
        """How a declared mistake fails the tests. It is run once, when first needed."""
        if example.name not in self._mistakes:
            self._mistakes[example.name] = self.examiner.outcomes_of(example)
        return self._mistakes[example.name]


def _with_doubts(
    marks: Sequence[Mark], chosen: Chosen, unread: Unread, gains: dict[str, Message]
) -> list[Mark]:
    """Hold the lost points that depend on which files we chose to run."""

    def doubt(mark: Mark) -> Message | None:
        unseen = mark.hold or gains.get(mark.id) or unread.hold(mark.names, mark.unwritten)
        return unseen or (Message("held_foreign") if chosen.foreign and mark.unwritten else None)

    return [replace(mark, hold=doubt(mark)) if mark.failed else mark for mark in marks]
