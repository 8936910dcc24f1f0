"""Grades one submission: the job that every command and every machine runs."""

import contextlib
import json
import time
from dataclasses import replace

from ..course.assignment import Assignment, digest
from ..course.results import GAVE_WAY, RAN, Job, Mark, Result
from ..course.rubric import Item
from ..errors import GaveWay, GraderFault, Refusal
from ..messages import Message
from ..notebook.cells import Unreadable, is_test
from ..notebook.rendering import Renderer
from ..storage import Files
from .checks.runner import CheckRunner
from .confine.launcher import Sandbox
from .part import PartGrader
from .submission.choose import choose_notebook, share_out


class Grader:
    def __init__(self, assignment: Assignment, checks: CheckRunner, sandbox: Sandbox | None) -> None:
        self._assignment, self._sandbox = assignment, sandbox
        self._parts: list[PartGrader] = []
        self._rubric: tuple[Item, ...] = ()
        self._fault = checks.problem
        try:
            if not self._fault:
                owners = {item.id: _owner(assignment, item, checks.modules[item.id]) for item in checks.items}
                for part in assignment.parts:
                    own = [item for item in checks.items if owners[item.id] is part]
                    self._parts.append(PartGrader(part, checks, own, sandbox))
                self._rubric = tuple(item for part in self._parts for item in part.rubric)
                _require_points(assignment, self._rubric)
        except Refusal as refusal:
            self._rubric, self._fault = (), str(refusal)

    def do(self, job: Job) -> Result:
        if self._fault:
            return Result("grader_error", fault=self._fault)
        if self._sandbox:
            self._sandbox.deadline = time.monotonic() + job.seconds
        try:
            if job.refused:
                raise Unreadable(job.refused.kind, **job.refused.details)
            if job.files is not None:
                return self._grade(job.files, job.measuring)
            if example := job.example:
                marks = (mark for part in self._parts for mark in part.grade_example(example, job.measuring))
                return Result("graded", self._rubric, tuple(marks))
            for part in self._parts if job.preparing else ():
                part.prepare()
            return Result("graded", self._rubric)
        except GaveWay:
            return GAVE_WAY
        except Unreadable as unreadable:
            result, banner = Result("unreadable", self._rubric, notes=(unreadable.message,)), str(unreadable)
        except GraderFault as fault:
            result = Result("grader_error", self._rubric, fault=str(fault))
            banner = "Not graded: grader error."
        return replace(result, copies=self._ungraded_copies(job.files if result.fault else None, banner))

    def _ungraded_copies(self, files: Files | None, banner: str) -> Files:
        """The marker's copies of ungraded work. They show its answers, lest a TA take it for blank."""
        copies = {f"{p.assignment.notebook}.ipynb": p.reviewer.notebook([], [], banner) for p in self._parts}
        with contextlib.suppress(Unreadable):
            for part, share in zip(self._parts, share_out(self._assignment, files or {}), strict=True):
                if share.files:
                    chosen = choose_notebook(part.assignment, part.assignment.model_names, share.files)
                    renderer = Renderer(self._assignment.language, share.files, chosen.path)
                    copies[f"{part.assignment.notebook}.ipynb"] = part.reviewer.notebook(
                        chosen.cells, [], banner, renderer
                    )
        return copies

    def _grade(self, files: Files, measuring: bool) -> Result:
        marks: list[Mark] = []
        notes: list[Message] = []
        outputs: dict[str, object] = {}
        paths: list[str] = []
        copies = {}
        shares = share_out(self._assignment, files)
        for part, share in zip(self._parts, shares, strict=True):
            name = f"{part.assignment.notebook}.ipynb"
            if share.files is None:
                notes.append(absent := Message("absent", {"file": name}))
                marks += (
                    own := [Mark(i.id, 0.0, Message("not_handed_in"), hold=share.doubt) for i in part.rubric]
                )
                copies[name] = part.reviewer.notebook([], own, absent.text("en"))
                continue
            chosen = choose_notebook(part.assignment, part.examiner.to_write, share.files)
            own, said = part.grade(chosen, share.files, measuring)
            marks, notes, paths = marks + own, notes + said, [*paths, chosen.path]
            ran = {} if measuring else part.unsaved_outputs(chosen, share.files)
            outputs |= {f"{part.assignment.only}/{number}": each for number, each in ran.items()}
            renderer = Renderer(self._assignment.language, share.files, chosen.path)
            copies[name] = part.reviewer.notebook(chosen.cells, own, "", renderer, ran)
        if outputs:
            copies[RAN] = json.dumps({"digest": digest(files), "outputs": outputs}).encode()
        examiners = [part.examiner for part in self._parts if measuring]
        return Result(
            "graded",
            self._rubric,
            tuple(marks),
            tuple(notes),
            file=", ".join(dict.fromkeys(paths)),
            copies=copies,
            tests={name: test for each in examiners for name, test in each.describe_test_cells().items()},
            remarks=tuple(remark for each in examiners for remark in each.learn().remarks),
        )


def _owner(assignment: Assignment, check: Item, module: str) -> Assignment:
    """The notebook that a hidden check's `student` stands for."""
    named = [part for part in assignment.parts if module == f"test_{part.notebook}"]
    defining = [part for part in assignment.parts if part.model_names & {*check.about}]
    for found in (assignment.parts, named, defining):
        if len(found) == 1:
            return found[0]
    raise Refusal(
        f"It is unclear which notebook the check {check.id} is about. Put it in a file named after that "
        f"notebook, such as hidden/test_{assignment.notebooks[0]}.py."
    )


def _require_points(assignment: Assignment, rubric: tuple[Item, ...]) -> None:
    if not sum(item.points for item in rubric):
        has_tests = any(is_test(cell) for part in assignment.parts for cell in part.master)
        raise Refusal(
            f"{assignment.name} has nothing to grade: "
            + ("give its test cells points, or " if has_tests else "")
            + f"add checks in {assignment.folder}hidden/test_*.py. `spingrade new NAME` writes an example."
        )
