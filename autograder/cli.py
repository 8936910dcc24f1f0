"""The command line's grammar. It imports nothing heavy, so that --help is instant."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from .errors import Refusal

Number = TypeVar("Number", int, float)


def _positive(kind: Callable[[str], Number]) -> Callable[[str], Number]:
    def positive_number(text: str) -> Number:
        if not 0 < (value := kind(text)) < 1e9:
            raise ValueError(text)
        return value

    return positive_number


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("a port is a number from 0 to 65535")
    return int(text)


class _Version(argparse.Action):
    """argparse's own wants the version at once, and looking it up would slow every command."""

    def __call__(self, parser: argparse.ArgumentParser, *unused: object) -> None:
        from importlib.metadata import version

        print(f"spingrade {version('spingrade')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="spingrade",
        description="Release, grade and score notebook assignments, in the course in the current folder.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, many: bool = False, runs: bool = False) -> Callable[..., object]:
        add = commands.add_parser(name, help=purpose, description=purpose).add_argument
        if many:
            add("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all")
        if runs:
            add(
                "--no-sandbox",
                action="store_true",
                help="run notebooks unconfined, with access to your files",
            )
            add(
                "--jobs", type=_positive(int), metavar="N", help="notebooks at a time (default: one per core)"
            )
        return add

    add = command("demo", "run the whole cycle on a simulated class", runs=True)
    add("folder", nargs="?", type=Path, metavar="DIR", help="default: a new spingrade-demo folder here")
    add("--language", choices=("en", "ko"), default="en")

    add = command("init", "write a new course")
    add("folder", type=Path, metavar="DIR")
    add(
        "--from",
        dest="source",
        type=Path,
        metavar="COURSE",
        help="bring over this nbgrader course, unchanged",
    )
    add("--language", choices=("en", "ko"), default="en")

    command("new", "add a working example assignment to edit")("name", metavar="NAME")

    add = command("verify", "prove the checks against the example answers", many=True, runs=True)
    add("--seeds", type=_positive(int), default=1, metavar="N", help="try N seeds, from the course's own")

    add = command(
        "release",
        "verify, write assignments/, and hand out in the exchange and on the site",
        many=True,
        runs=True,
    )
    add("--undo", action="store_true", help="take it out of the exchange and off the site")

    add = command("serve", "run the course's website, where students hand in and see verdicts")
    add("--port", type=_port, default=8000, metavar="N", help="default: 8000; 0 takes any that is free")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1, for this machine alone")
    add("--jobs", type=_positive(int), metavar="N", help="cores to grade on (default: all)")
    add("--scheduler", metavar="ADDRESS", help="grade on the workers of this Dask scheduler")

    add = command("links", "print each student's personal link to the site, as CSV")
    add("students", nargs="*", metavar="STUDENT", help="default: all")
    add(
        "--staff",
        action="store_true",
        help="links to the staff pages, for these names; with --revoke, remove them",
    )
    add("--revoke", action="store_true", help="end these students' links and sessions, and print new links")
    add("-o", "--output", type=Path, metavar="FILE")

    add = command("publish", "let students see their marks by hand, and any withheld verdict, on the site")
    add("assignments", nargs="+", metavar="ASSIGNMENT")
    add("--undo", action="store_true", help="hide them again")

    add = command("lti", "show the connection to an LMS, and the address that makes one")
    add("--course", metavar="ID", help="confirm that this course of the LMS is ours")
    add(
        "--join",
        nargs=2,
        metavar=("USER", "STUDENT"),
        help='say who a user of the LMS is; "" for a new student',
    )
    add("--public-key", action="store_true", help="print it, for an LMS that cannot fetch it")

    add = command("roster", "import a class list, a list of groups or an LMS grade sheet")
    add("file", nargs="?", type=Path, metavar="FILE")
    add("--pull", action="store_true", help="take it from the LMS that is connected by LTI")
    add(
        "--timezone", default="", metavar="ZONE", help="of a Moodle worksheet's times (default: the course's)"
    )

    add = command("collect", "take in submissions from an LMS zip, a folder or the exchange")
    add("assignment", metavar="ASSIGNMENT")
    add("path", nargs="?", type=Path, metavar="PATH", help="default: the exchange")
    add(
        "--student",
        action="append",
        default=[],
        metavar="ID",
        help="all of PATH is theirs; repeat it for a group",
    )
    add("--replace", action="store_true", help="take it even where submitted/ holds later or chosen work")

    add = command("withdraw", "take back an attempt, so that the one before it counts")
    add("assignment", metavar="ASSIGNMENT")
    add("students", nargs="+", metavar="STUDENT")
    add("--reason", default="", help="for the record")

    add = command("grade", "grade what is new or changed in submitted/", many=True, runs=True)
    add("--force", action="store_true", help="grade again even what has not changed")
    add("--scheduler", metavar="ADDRESS", help="grade on the workers of this Dask scheduler")

    add = command("try", "grade one notebook and say why; store nothing", runs=True)
    add("assignment", metavar="ASSIGNMENT")
    add("notebook", type=Path, metavar="NOTEBOOK")

    add = command("override", "set a student's score by hand")
    add("assignment", metavar="ASSIGNMENT")
    add("student", metavar="STUDENT")
    add("score", nargs="?", type=float, metavar="SCORE", help="final: no late penalty is taken from a total")
    add("--reason", default="", help="required; the student sees it")
    add("--check", default="", metavar="ID", help="set one check or manually graded cell, not the total")
    add("--clear", action="store_true", help="remove the override")

    add = command("accept", "release held work at the score it has")
    add("assignment", metavar="ASSIGNMENT")
    add("students", nargs="*", metavar="STUDENT", help="default: everyone whose work is held")
    add("--reason", default="", help="for the record")

    extend = commands.add_parser(
        "extend", help="give students a later deadline", description="give students a later deadline"
    )
    extend.add_argument("assignment", metavar="ASSIGNMENT")
    extend.add_argument("students", nargs="+", metavar="STUDENT")
    add = extend.add_mutually_exclusive_group(required=True).add_argument
    add("--until", metavar="TIME", help='such as "2027-03-18 23:59"')
    add("--clear", action="store_true", help="take back what this command gave")
    extend.add_argument("--reason", default="", help="required; for the record")

    purpose = "give the time at which work was handed in, or waive its late penalty"
    late = commands.add_parser("late", help=purpose, description=purpose)
    late.add_argument("assignment", metavar="ASSIGNMENT")
    late.add_argument("students", nargs="+", metavar="STUDENT")
    add = late.add_mutually_exclusive_group(required=True).add_argument
    add("--at", metavar="TIME", help='such as "2027-03-16 09:30"')
    add("--waive", action="store_true", help="take no penalty from this attempt")
    add("--clear", action="store_true", help="undo --waive")
    late.add_argument("--reason", default="", help="for the record")

    add = command("history", "show all that is on record for a student")
    add("assignment", nargs="?", metavar="ASSIGNMENT", help="default: all")
    add("student", metavar="STUDENT")

    add = command("scores", "show or export the scores", many=True)
    add("--format", choices=("table", "csv", "xlsx", "json"), help="default: by FILE's extension, or table")
    add("--checks", action="store_true", help="show each check in the table")
    add("--push", action="store_true", help="send final scores to the LMS that is connected by LTI")
    add("--fill", type=Path, metavar="SHEET", help="write into a copy of this LMS grade sheet")
    add("--column", metavar="HEADING", help="with --fill: the column to write")
    add("--points", type=_positive(float), metavar="N", help="with --fill: what the column is out of")
    add("-o", "--output", type=Path, metavar="FILE")

    add = command("feedback", "write a page for each submission in feedback/", many=True)
    add("--publish", action="store_true", help="also put the pages in the exchange, and publish on the site")
    add("--zip", type=Path, metavar="FILE", help="also pack the pages for the LMS")

    add = command("report", "write one page on how the class did", many=True)
    add("-o", "--output", type=Path, default=Path("report.html"), metavar="FILE", help="default: report.html")
    return parser


def _head_start(options: argparse.Namespace) -> object:
    """Where notebooks are to run here, their libraries load while the command's own do."""
    if "no_sandbox" not in options or getattr(options, "scheduler", None):
        return None
    from .workers.nursery import Nursery

    (nursery := Nursery()).start()
    atexit.register(nursery.close)
    return nursery


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 refused or a fault of ours, 2 bad usage, 130 interrupted."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        if os.name != "posix":
            raise Refusal("spingrade needs Linux. On Windows, run it in WSL 2.")
        options.nursery = _head_start(options) if arguments is None else None
        if arguments is None:  # the process is ours, and what it imports is no garbage
            gc.set_threshold(20_000)
            atexit.register(gc.freeze)
        from . import commands

        status: int | None = getattr(commands, "try_one" if options.command == "try" else options.command)(
            options
        )
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        print("\nInterrupted. Run the command again to finish.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `spingrade scores | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Refusal as refusal:
        print(f"spingrade: {refusal}", file=sys.stderr)
    except OSError as error:
        print(
            f"spingrade: {error.strerror or error}" + f": {error.filename}" * bool(error.filename),
            file=sys.stderr,
        )
    return 1
