"""The commands for the website and its connection to an LMS."""

import shlex
import sys
from argparse import Namespace

from ..errors import Refusal
from ..marking.decisions import set_published
from ..outputs import scores as formats
from ..outputs.terminal import sandbox_announcer, say
from ..record.database import open_gradebook
from ..storage import write_file
from ..workers.pool import LocalPool, Pool
from .common import open_course, open_pool


def serve(options: Namespace) -> None:
    from ..web.server import serve

    course, announce = open_course(), sandbox_announcer()

    def make_pool() -> Pool:
        options.no_sandbox = False
        if options.scheduler:
            return open_pool(course, options).announcing(announce)
        return LocalPool(course, "confined", options.jobs, serving=True).announcing(announce)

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
    from ..live.links import links, staff_links

    if options.revoke and not options.students:
        raise Refusal("Name the students whose links are to be revoked.")
    course = open_course()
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
    from ..intake import members
    from ..live.links import registration_address
    from ..lms.lti.tool import keys
    from ..record.lti import connection

    course = open_course()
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
    course = open_course()
    names = course.names(options.assignments)
    set_published(course, names, not options.undo)
    verb = "hides" if options.undo else "shows"
    say(f"{', '.join(names)}: the site now {verb} marks by hand, comments and withheld verdicts.")
