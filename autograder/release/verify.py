"""Proves an assignment's checks against its model answer, its blank and its example answers."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..course.assignment import Assignment
from ..course.examples import Example
from ..course.results import Job, Mark, Result
from ..course.rubric import Item
from ..errors import Refusal
from ..language import pick
from ..notebook.cells import cell_json, notebook_json
from ..storage import Files
from ..workers.pool import Pool
from .handout import build_handout

MARGIN = 10  # right answers stay this many times inside the tolerance, wrong ones this far outside


@dataclass(frozen=True)
class Finding:
    subject: str
    problem: str = ""
    correct: bool | None = None
    margin: float = 0.0  # the largest error, in tolerances
    score: float | None = None
    gauge: str = ""  # in place of the margin, where chance or time decides
    remark: str = ""  # worth mending, but no reason to refuse


@dataclass(frozen=True)
class Proof:
    assignment: Assignment
    findings: tuple[Finding, ...]
    rubric: tuple[Item, ...] = ()
    handout: Files | None = None
    trust: Mapping[str, str] = field(
        default_factory=dict
    )  # by test cell, why it rests on the student's process
    remarks: tuple[str, ...] = ()  # on how the assignment is graded

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.problem]

    def worst_margin(self, correct: bool) -> float | None:
        margins = [
            finding.margin for finding in self.findings if finding.correct is correct and not finding.gauge
        ]
        return (max if correct else min)(margins, default=None)


def verify(assignment: Assignment, pool: Pool) -> Proof:
    described = pool.one(assignment, Job())
    try:
        if not described.rubric:
            raise Refusal(described.fault)
        handout = build_handout(assignment, described.rubric)
        model = pool.one(assignment, Job(_as_handed_in(assignment), measuring=True))
        if any("AUTOTEST" in cell.source for part in assignment.parts for cell in part.test_cells):
            handout = build_handout(assignment, described.rubric, model.tests)
    except Refusal as refusal:
        return Proof(assignment, (Finding("the assignment", str(refusal)),))
    findings = [_judge_correct("the model answer", model)]
    if not findings[0].problem:
        blank = Job({f"{name}.ipynb": handout[f"{name}.ipynb"] for name in assignment.notebooks})
        jobs = [(example, Job(example=example, measuring=True)) for example in assignment.examples]
        results = dict(pool.run(assignment, [(None, blank), *jobs]))
        findings.append(_judge_blank(results[None]))
        for example in assignment.examples:
            result, affected = (
                results[example],
                {n for p in assignment.parts for n in p.built_on(example.binds)},
            )
            if example.correct:
                findings.append(_judge_correct(example.name, result, affected))
            else:
                findings.append(_judge_wrong(example, result, affected))
    trust = {name: test.trust for name, test in model.tests.items()}
    return Proof(assignment, tuple(findings), described.rubric, handout, trust, model.remarks)


def _as_handed_in(assignment: Assignment) -> Files:
    """The masters, with the header and the footer."""

    def notebook(part: Assignment) -> bytes:
        cells = (cell_json(c.kind, c.source) | {"metadata": {"nbgrader": c.nbgrader}} for c in part.master)
        return json.dumps(notebook_json(cells)).encode()

    return {f"{part.notebook}.ipynb": notebook(part) for part in assignment.parts}


def _checks(result: Result) -> list[Mark]:
    idle = {item.id for item in result.rubric if item.manual or (item.in_cell and not item.points)}
    return [mark for mark in result.marks if mark.id not in idle]


def _failures(result: Result) -> list[Mark]:
    return [mark for mark in _checks(result) if mark.message.kind != "passed"]


def _ungraded(result: Result) -> str:
    return "" if result.status == "graded" else result.fault or result.notes[0].text("en")


def _margin(result: Result, affected: set[str] | None) -> float:
    relevant = (mark for mark in _checks(result) if affected is None or affected & {*mark.names})
    return max((mark.margin for mark in relevant), default=0.0)


def _judge_correct(subject: str, result: Result, affected: set[str] | None = None) -> Finding:
    problem, margin, (gauge, near) = _ungraded(result), _margin(result, affected), _gauge(result, affected)
    if failures := _failures(result):
        problem = f"is correct but fails {failures[0].id}: {failures[0].message.text('en', advice=False)}"
    elif margin > 1 / MARGIN:
        problem = f"uses {margin:.2g} of the tolerance; a correct answer should use at most {1 / MARGIN:g}"
    elif near:
        problem = f"uses {gauge}; a correct answer should use at most half"
    return Finding(subject, problem, True, margin, result.score, gauge)


def _gauge(result: Result, affected: set[str] | None) -> tuple[str, bool]:
    """Of a Monte Carlo comparison or a CPU budget, the one that decided, or else any that came near."""
    marks = [
        mark for mark in result.marks if mark.gauge[0] and (affected is None or affected & {*mark.names})
    ]
    return (
        max(marks, key=lambda mark: (mark.failed, mark.gauge[1] != mark.failed)).gauge
        if marks
        else ("", False)
    )


def _judge_blank(result: Result) -> Finding:
    """nbgrader releases a test cell that a blank notebook passes, so that is only remarked on."""
    in_cells = {item.id for item in result.rubric if item.in_cell}
    earned = [mark.id for mark in result.marks if mark.score]
    problem, remark = (
        f"earns points from {', '.join(ids)}" if ids else ""
        for ids in ([i for i in earned if i not in in_cells], [i for i in earned if i in in_cells])
    )
    return Finding("the untouched notebook", _ungraded(result) or problem, score=result.score, remark=remark)


def _judge_wrong(example: Example, result: Result, affected: set[str]) -> Finding:
    failures, margin = _failures(result), _margin(result, affected)
    bystanders = [mark.id for mark in failures if not affected & {*mark.names}]
    recognised = {pick(mark.mistake, "en") for mark in failures}
    problem, (gauge, near) = _ungraded(result), _gauge(result, affected)
    if problem:
        margin = math.inf
    elif not failures:
        problem = "is wrong but passes every check"
    elif margin < MARGIN:
        problem = f"misses by only {margin:.2g} tolerances; a wrong answer should miss by {MARGIN}"
    elif near and all(mark.gauge[1] for mark in failures):
        problem = f"fails so narrowly ({gauge}) that it could pass another time"
    elif bystanders:
        problem = f"also costs checks of other answers: {', '.join(bystanders)}"
    elif any(mark.message.details.get("error") in ("NameError", "ImportError") for mark in failures):
        problem = f"is broken rather than wrong: {failures[0].message.text('en', advice=False)}"
    elif example.hint and example.name not in recognised:
        rival = next(filter(None, recognised), "")
        cause = (
            f"its results equal those of `{rival}`"
            if rival
            else "only assert_close, assert_equal, assert_estimate and test cells can see its result"
        )
        problem = f"has a hint that no student would get: {cause}"
    return Finding(
        example.name, problem, False, margin, result.score, gauge if failures and failures[0].gauge[0] else ""
    )
