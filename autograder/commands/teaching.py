"""The commands that make a course, and prove and release its assignments."""

import shlex
import shutil
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..course.folder import Course
from ..course.scaffold import create_assignment, create_course
from ..errors import Refusal
from ..grading.batch import Batch
from ..grading.current import load_standings
from ..outputs import terminal
from ..outputs.terminal import say
from ..release import publish as releasing
from ..release.handout import build_handout
from ..release.verify import verify as prove
from ..storage import replace_folder
from ..workers.pool import LocalPool, Pool
from .common import open_course, open_pool, run_batch


def demo(options: Namespace) -> int:
    from ..live.links import links, staff_links
    from ..outputs.feedback import write_feedback
    from ..outputs.report import write_report
    from ..simulation import create_demo_course, simulate_class

    course = create_demo_course(options.folder, options.language)
    say(f"Wrote a course in {course.root}. Verifying and releasing its assignments...")
    with open_pool(course, options) as pool:
        _release(course, pool, [])
        say("", f"Grading {simulate_class(course)} simulated students...")
        status = run_batch(Batch(course, pool, not options.no_sandbox), [])
    say("", terminal.score_table(load_standings(course), per_check=False))
    pages = write_feedback(course)
    write_report(course, [], course.root / "report.html")
    hinted = [page for page in pages if any(line.mark and line.mark.hint for line in page.standing.lines)]
    say(
        "",
        f"Class report:    {course.root / 'report.html'}",
        f"A feedback page: {(shown := (hinted or pages)[-1]).path}",
        "",
        "To open the site as a simulated student, start it, and then open their link in a browser:",
        f"  cd {shlex.quote(str(course.root))} && {shlex.quote(_own_command())} serve",
        f"  {links(course, [shown.standing.person.id])[1][3]}",
        f"As their TA: {staff_links(course, ['Demo TA'])[1][1]}",
    )
    return status


def _own_command() -> str:
    """The environment need not be activated."""
    own = Path(sys.executable).with_name("spingrade")
    return str(own) if own.exists() and shutil.which("spingrade") != str(own) else "spingrade"


def init(options: Namespace) -> None:
    if options.source:
        return _adopt(options)
    course = create_course(options.folder, options.language)
    with LocalPool(course, "describe", 1) as pool:
        for assignment in map(course.assignment, course.names()):
            handout = build_handout(assignment, pool.rubric(assignment))
            replace_folder(course.root / "assignments" / assignment.name, handout)
    say(f"Wrote a course in {course.root}.", "Go there, edit course_config.py, and run `spingrade release`.")
    return None


def _adopt(options: Namespace) -> None:
    from ..intake.adoption import adopt

    adopted = adopt(options.folder, options.source, options.language)
    kinds = ("assignments", "due dates", "students", "submissions", "manual marks", "comments")
    say(
        f"Wrote a course in {options.folder.resolve()}. {options.source} is unchanged.",
        terminal.columns([[f"  {kind}", str(adopted.counts[kind])] for kind in kinds]),
        *adopted.notes,
        "Go there, and run `spingrade verify` and `spingrade grade`.",
    )


def new(options: Namespace) -> None:
    folder = create_assignment(open_course(), options.name)
    say(f"Wrote {folder}.", f"Edit the notebook and hidden/, then run `spingrade verify {options.name}`.")


def verify(options: Namespace) -> int:
    course, failed = open_course(), False
    with open_pool(course, options) as pool:
        for assignment in map(course.assignment, course.names(options.assignments)):
            for offset in range(options.seeds):
                proof = prove(replace(assignment, seed=assignment.seed + offset), pool)
                terminal.show_proof(proof, in_full=options.seeds == 1)
                failed |= bool(proof.problems)
    return int(failed)


def release(options: Namespace) -> int:
    course = open_course()
    if options.undo:
        if not options.assignments:
            raise Refusal("Name the assignments to take back.")
        for name in course.names(options.assignments):
            releasing.unrelease(course, name)
            say(f"{name} is no longer in the exchange or on the site. What was handed in is kept.")
        return 0
    with open_pool(course, options) as pool:
        return _release(course, pool, options.assignments)


def _release(course: Course, pool: Pool, names: list[str]) -> int:
    failed = False
    for name in course.names(names):
        proof = prove(course.assignment(name), pool)
        terminal.show_proof(proof, in_full=False)
        if proof.problems:
            say(f"{name} was not released. Any earlier release is unchanged.")
            failed = True
        else:
            releasing.release(course, proof)
            say(f"  Released to assignments/{name} and the exchange.")
    return int(failed)
