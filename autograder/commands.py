"""One function for each command: call, then print. Each imports what only it needs."""

import shlex
import shutil
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from .course.folder import Course
from .course.results import Job
from .course.scaffold import create_assignment, create_course
from .course.submission import Submission
from .errors import Refusal
from .grading.batch import Batch
from .grading.current import load_standings
from .grading.decisions import accept_held, override_score, set_published, settle_lateness
from .grading.decisions import extend as give_extension
from .grading.pool import LocalPool, Pool
from .intake.uploads import with_uploads
from .outputs import scores as formats
from .outputs import terminal
from .outputs.terminal import say
from .record.database import open_gradebook
from .record.students import Directory
from .release import publish as releasing
from .release.handout import build_handout
from .release.verify import verify as prove
from .storage import replace_folder, write_file


def _course() -> Course:
    return with_uploads(Course.open(Path.cwd()))


def _pool(course: Course, options: Namespace) -> Pool:
    if getattr(options, "scheduler", None):
        from .grading.cluster import ClusterPool

        if options.no_sandbox:
            raise Refusal("Dask workers always confine student code; leave out --no-sandbox.")
        return ClusterPool(options.scheduler)
    return LocalPool(course, "unconfined" if options.no_sandbox else "confined", options.jobs)


def demo(options: Namespace) -> int:
    from .live.links import links, staff_links
    from .outputs.feedback import write_feedback
    from .outputs.report import write_report
    from .simulation import create_demo_course, simulate_class

    course = create_demo_course(options.folder, options.language)
    say(f"Wrote a course in {course.root}. Verifying and releasing its assignments...")
    with _pool(course, options) as pool:
        _release(course, pool, [])
        say("", f"Grading {simulate_class(course)} simulated students...")
        status = _grade(Batch(course, pool, not options.no_sandbox), [])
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
    from .intake.adoption import adopt

    adopted = adopt(options.folder, options.source, options.language)
    kinds = ("assignments", "due dates", "students", "submissions", "manual marks", "comments")
    say(
        f"Wrote a course in {options.folder.resolve()}. {options.source} is unchanged.",
        terminal.columns([[f"  {kind}", str(adopted.counts[kind])] for kind in kinds]),
        *adopted.notes,
        "Go there, and run `spingrade verify` and `spingrade grade`.",
    )


def new(options: Namespace) -> None:
    folder = create_assignment(_course(), options.name)
    say(f"Wrote {folder}.", f"Edit the notebook and hidden/, then run `spingrade verify {options.name}`.")


def verify(options: Namespace) -> int:
    course, failed = _course(), False
    with _pool(course, options) as pool:
        for assignment in map(course.assignment, course.names(options.assignments)):
            for offset in range(options.seeds):
                proof = prove(replace(assignment, seed=assignment.seed + offset), pool)
                terminal.show_proof(proof, in_full=options.seeds == 1)
                failed |= bool(proof.problems)
    return int(failed)


def release(options: Namespace) -> int:
    course = _course()
    if options.undo:
        if not options.assignments:
            raise Refusal("Name the assignments to take back.")
        for name in course.names(options.assignments):
            releasing.unrelease(course, name)
            say(f"{name} is no longer in the exchange or on the site. What was handed in is kept.")
        return 0
    with _pool(course, options) as pool:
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


def serve(options: Namespace) -> None:
    from .web.server import serve

    course = _course()

    def make_pool() -> Pool:
        options.no_sandbox = False
        return (
            _pool(course, options)
            if options.scheduler
            else LocalPool(course, "confined", options.jobs, serving=True)
        )

    def ready(address: str) -> None:
        public = f", for {course.settings.url}" if course.settings.url else ""
        say(
            f"Serving {course.settings.course_id} on {address}{public}."
            f" `spingrade links` prints the students' links."
        )
        if options.host not in ("127.0.0.1", "::1", "localhost") and not course.settings.url.startswith(
            "https:"
        ):
            say("Links and work cross the network unencrypted. Put a TLS proxy in front, and set `url`.")
        sys.stdout.flush()

    serve(course, options.host, options.port, make_pool, ready)


def links(options: Namespace) -> None:
    from .live.links import links, staff_links

    if options.revoke and not options.students:
        raise Refusal("Name the students whose links are to be revoked.")
    course = _course()
    output = options.output and course.output(options.output)
    rows = (staff_links if options.staff else links)(course, options.students, options.revoke)
    if len(rows) == 1 and not options.staff:
        print("There are no students yet. Add them with `spingrade roster`.", file=sys.stderr)
    if not output:
        sys.stdout.buffer.write(formats.as_csv(rows).encode(errors="replace"))
        return
    write_file(output, formats.as_csv(rows).encode("utf-8-sig", "replace"), private=True)
    say(f"Wrote {output}. Whoever has a link can act as its owner, so keep the file private.")


def lti(options: Namespace) -> None:
    from .intake import members
    from .live.links import registration_address
    from .lms.lti.tool import keys
    from .record.lti import connection

    course = _course()
    if options.public_key:
        return say(keys(course)[1].strip())
    if options.course:
        members.confirm_course(course, options.course)
    if options.join:
        members.join_by_hand(course, *options.join)
    with open_gradebook(course) as db:
        known = connection(db, course.settings)
    lines = [f"Registered with {known.platform.issuer}." if known.platform else "No LMS is connected."]
    if known.place:
        lines.append(f"Its course is {known.place.title}, and {len(known.students)} students are joined.")
    elif known.platform:
        lines.append("Next, open the tool as a teacher, from your course in the LMS.")
        for place, who in known.places.values() if not known.platform.context_id else ():
            lines.append(
                f"  {who} came from {place.title}. If it is ours:"
                f" {shlex.join(['spingrade', 'lti', '--course', place.context_id])}"
            )
    for user, (member, why) in known.held.items():
        lines += [
            f"Held: {members.label(member)}: {why}.",
            f"  {shlex.join(['spingrade', 'lti', '--join', user, 'STUDENT'])}",
        ]
    if not course.settings.lti:
        lines.append(
            f"To register with an LMS, give it this address, which works once:"
            f" {registration_address(course, known)}"
        )
    return say(*("".join(filter(str.isprintable, line)) for line in lines))


def publish(options: Namespace) -> None:
    course = _course()
    names = course.names(options.assignments)
    set_published(course, names, not options.undo)
    verb = "hides" if options.undo else "shows"
    say(f"{', '.join(names)}: the site now {verb} marks by hand, comments and withheld verdicts.")


def roster(options: Namespace) -> None:
    from .intake.roster import import_roster

    if options.pull == bool(options.file):
        raise Refusal("Give either a FILE or --pull.")
    if options.pull:
        from .intake.members import pull_roster

        return say(*pull_roster(_course()).lines)
    imported = import_roster(_course(), options.file, options.timezone)
    return say(f"Roster: {imported.added} students added, {imported.updated} already known.", *imported.notes)


def collect(options: Namespace) -> None:
    from .intake.collect import Request, collect

    course = _course()
    done = collect(course, Request(options.assignment, options.path, options.student, options.replace))
    terminal.show_collected(course, course.names([options.assignment])[0], done)


def grade(options: Namespace) -> int:
    course = _course()
    with _pool(course, options) as pool:
        return _grade(Batch(course, pool, not options.no_sandbox, options.force), options.assignments)


def _grade(batch: Batch, names: list[str]) -> int:
    with terminal.progress_bars() as progress:
        summary = replace(batch, progress=progress).grade(names)
    terminal.show_summary(batch.course, summary)
    return int(summary.failed)


def try_one(options: Namespace) -> int:
    course = _course()
    options.notebook.stat()
    submission = Submission.read(options.notebook)
    with _pool(course, options) as pool:
        result = pool.one(
            course.assignment(options.assignment), Job(submission.files, refused=submission.refused)
        )
    terminal.show_result(result, course.settings.language)
    return int(result.status == "grader_error")


def override(options: Namespace) -> None:
    if options.clear == (options.score is not None):
        raise Refusal("Give either a SCORE or --clear.")
    standing = override_score(
        _course(), options.assignment, options.student, options.check, options.score, options.reason
    )
    say(terminal.score_table([standing], per_check=False))


def accept(options: Namespace) -> None:
    released = accept_held(_course(), options.assignment, options.students, options.reason)
    say(terminal.score_table(released, per_check=False) if released else "No work was being held.")


def extend(options: Namespace) -> None:
    extended = give_extension(_course(), options.assignment, options.students, options.until, options.reason)
    say(terminal.score_table(extended, per_check=False))


def late(options: Namespace) -> None:
    settled = settle_lateness(
        _course(), options.assignment, options.students, options.at, options.waive, options.reason
    )
    say(terminal.score_table(settled, per_check=False))


def withdraw(options: Namespace) -> None:
    from .intake.shelf import withdraw

    for student, earlier in withdraw(_course(), options.assignment, options.students, options.reason).items():
        now = "the attempt before it counts again; run `spingrade grade`" if earlier else "now missing"
        say(f"{student}: moved to attempts/; {now}.")


def history(options: Namespace) -> None:
    from .outputs.history import history_rows

    course = _course()
    with open_gradebook(course) as db:
        student = Directory(course, db).known(options.student)
    for standing in load_standings(course, [options.assignment] if options.assignment else []):
        if standing.person.id == student:
            rows = history_rows(course, standing.assignment, student)
            score = (
                ""
                if standing.score is None
                else f", {terminal.number(standing.score)}/{terminal.number(standing.max_score)}"
            )
            say(
                f"{standing.assignment}: {standing.status}{score}",
                *(f"  ! {remark}" for remark in standing.remarks("en")),
            )
            say(*([terminal.columns([[f"  {when}", *rest] for when, *rest in rows])] if rows else []))


def scores(options: Namespace) -> int:
    if options.push:
        return _push(options)
    _show_scores(options)
    return 0


def _push(options: Namespace) -> int:
    from .outputs.push import push

    if options.fill or options.output or options.format or options.column or options.points:
        raise Refusal("--push takes only the names of assignments.")
    with terminal.progress_bars() as progress:
        pushed = push(_course(), options.assignments, progress)
    say(*pushed.lines)
    return int(pushed.failed)


def _show_scores(options: Namespace) -> None:
    course = _course()
    output = options.output and course.output(options.output)
    if options.fill:
        return _fill(course, options)
    if options.column or options.points:
        raise Refusal("--column and --points go with --fill.")
    extension = output.suffix.lower().lstrip(".") if output else ""
    kind = options.format or (extension if extension in ("csv", "xlsx", "json") else "table")
    if kind == "xlsx" and not output:
        raise Refusal("A workbook needs a file: add -o scores.xlsx.")
    standings = load_standings(course, options.assignments)
    if kind == "json":
        content = formats.as_json(standings, course.settings.language)
    elif kind == "xlsx":
        content = formats.as_xlsx(standings)
    elif kind == "csv":  # Korean Excel needs the byte-order mark; a pipe is better off without
        content = formats.as_csv(formats.table_of(standings)).encode(
            "utf-8-sig" if output else "utf-8", "replace"
        )
    else:
        content = (terminal.score_table(standings, options.checks) + "\n").encode(errors="replace")
    if output:
        write_file(output, content)
        return say(f"Wrote {output}.")
    sys.stdout.buffer.write(content)
    return None


def _fill(course: Course, options: Namespace) -> None:
    from .outputs.fill import fill_sheet

    if not options.output or options.format:
        raise Refusal("--fill needs -o FILE, and keeps the sheet's own format.")
    if (options.output.suffix.lower() == ".xlsx") != (options.fill.suffix.lower() == ".xlsx"):
        raise Refusal(
            f"--fill keeps the sheet's format, so give the output the extension {options.fill.suffix}."
        )
    standings = load_standings(course, options.assignments)
    filled = fill_sheet(course, standings, options.fill, options.output, options.column, options.points)
    say(f"Wrote {options.output}.", *terminal.filled_lines(filled))


def feedback(options: Namespace) -> None:
    from .outputs import feedback

    course = _course()
    packed = options.zip and course.output(options.zip)
    pages = feedback.write_feedback(course, options.assignments)
    say(f"Wrote {len(pages)} pages in feedback/.")
    if unscored := sum(not page.is_finished for page in pages):
        say(f"{unscored} of them say that grading is not finished. `spingrade grade` shows why.")
    if options.publish:
        set_published(course, course.names(options.assignments), True)
        say(
            f"Published to the exchange the {feedback.publish(course, pages)} finished ones that came"
            f" through it."
        )
    if packed:
        left = feedback.write_zip(course, pages, packed)
        say(f"Wrote {packed}.", *terminal.undelivered_lines(left))


def report(options: Namespace) -> None:
    from .outputs.report import write_report

    course = _course()
    write_report(course, options.assignments, course.output(options.output))
    say(f"Wrote {options.output}.")
