"""Proves an assignment's checks against its model answer, its blank and its example answers."""

import math
from dataclasses import dataclass

from ..course.assignment import Assignment
from ..course.examples import Example
from ..course.results import Job, Mark, Result
from ..course.rubric import Item
from ..errors import Refusal
from ..grading.pool import Pool
from ..language import pick
from ..storage import Files
from .handout import build_handout

MARGIN = 10  # right answers stay this many times inside the tolerance, wrong ones this far outside


@dataclass(frozen=True)
class Finding:
    subject: str
    problem: str = ""
    correct: bool | None = None
    margin: float = 0.0  # the largest error, in tolerances
    score: float | None = None


@dataclass(frozen=True)
class Proof:
    assignment: Assignment
    findings: tuple[Finding, ...]
    rubric: tuple[Item, ...] = ()
    handout: Files | None = None

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.problem]

    def worst_margin(self, correct: bool) -> float | None:
        margins = [finding.margin for finding in self.findings if finding.correct is correct]
        return (max if correct else min)(margins, default=None)


def verify(assignment: Assignment, pool: Pool) -> Proof:
    described = pool.one(assignment, Job())
    try:
        if not described.rubric:
            raise Refusal(described.fault)
        handout = build_handout(assignment, described.rubric)
    except Refusal as refusal:
        return Proof(assignment, (Finding("the assignment", str(refusal)),))
    name = f"{assignment.notebook}.ipynb"
    model = pool.one(assignment, Job({name: assignment.files[assignment.master_path]}, measuring=True))
    findings = [_judge_correct("the model answer", model)]
    if not findings[0].problem:
        jobs = [(example, Job(example=example, measuring=True)) for example in assignment.examples]
        results = dict(pool.run(assignment, [(None, Job({name: handout[name]})), *jobs]))
        findings.append(_judge_blank(results[None]))
        for example in assignment.examples:
            result, affected = results[example], _built_on(assignment, example)
            if example.correct:
                findings.append(_judge_correct(example.name, result, affected))
            else:
                findings.append(_judge_wrong(example, result, affected))
    return Proof(assignment, tuple(findings), described.rubric, handout)


def _checks(result: Result) -> list[Mark]:
    manual = {item.id for item in result.rubric if item.manual}
    return [mark for mark in result.marks if mark.id not in manual]


def _failures(result: Result) -> list[Mark]:
    return [mark for mark in _checks(result) if mark.message.kind != "passed"]


def _ungraded(result: Result) -> str:
    return "" if result.status == "graded" else result.fault or result.notes[0].text("en")


def _built_on(assignment: Assignment, example: Example) -> set[str]:
    """The answers that the example replaces, and those that use them, directly or not."""
    affected = set(example.binds)
    for _ in assignment.model:
        affected.update(*(statement.binds for statement in assignment.model if statement.uses & affected))
    return affected


def _margin(result: Result, affected: set[str] | None) -> float:
    relevant = (mark for mark in result.marks if affected is None or affected & {*mark.names})
    return max((mark.margin for mark in relevant), default=0.0)


def _judge_correct(subject: str, result: Result, affected: set[str] | None = None) -> Finding:
    problem, margin = _ungraded(result), _margin(result, affected)
    if failures := _failures(result):
        problem = f"is correct but fails {failures[0].id}: {failures[0].message.text('en', advice=False)}"
    elif margin > 1 / MARGIN:
        problem = f"uses {margin:.2g} of the tolerance; a correct answer should use at most {1 / MARGIN:g}"
    return Finding(subject, problem, True, margin, result.score)


def _judge_blank(result: Result) -> Finding:
    earned = ", ".join(mark.id for mark in result.marks if mark.score)
    problem = _ungraded(result) or (earned and f"earns points from {earned}")
    return Finding("the untouched notebook", problem, score=result.score)


def _judge_wrong(example: Example, result: Result, affected: set[str]) -> Finding:
    failures, margin = _failures(result), _margin(result, affected)
    bystanders = [mark.id for mark in failures if not affected & {*mark.names}]
    recognised = {pick(mark.mistake, "en") for mark in failures}
    problem = _ungraded(result)
    if problem:
        margin = math.inf
    elif not failures:
        problem = "is wrong but passes every check"
    elif margin < MARGIN:
        problem = f"misses by only {margin:.2g} tolerances; a wrong answer should miss by {MARGIN}"
    elif bystanders:
        problem = f"also costs checks of other answers: {', '.join(bystanders)}"
    elif any(mark.message.details.get("error") in ("NameError", "ImportError") for mark in failures):
        problem = f"is broken rather than wrong: {failures[0].message.text('en', advice=False)}"
    elif example.hint and example.name not in recognised:
        rival = next(filter(None, recognised), "")
        cause = (
            f"its results equal those of `{rival}`"
            if rival
            else "only assert_close and assert_equal can see its result"
        )
        problem = f"has a hint that no student would get: {cause}"
    return Finding(example.name, problem, False, margin, result.score)
