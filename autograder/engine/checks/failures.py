"""Tells what an error in a check means: the student has failed it, or the check itself is broken."""

import re
import traceback
from pathlib import Path

import pytest

from ...errors import GaveWay, GraderFault, Refusal
from ...notebook.cells import Unreadable
from .secrecy import Secrecy
from .session import Replanned
from .trace import Failed, failure_in, trace

_NO_VERDICT = (Replanned, GaveWay, Unreadable, GraderFault, Refusal, ConnectionError)


def as_verdict(error: BaseException, course: Path, secrecy: Secrecy) -> Failed | None:
    """The student's failure, or None if the check broke. An error of the grader's own is raised again."""
    if failed := failure_in(error):
        return failed
    if isinstance(error, _NO_VERDICT):
        raise error
    frames = _frames_in(course, error)
    # An assertion judges the student only if it is the check's own, and follows a look at their work.
    if trace.get().names and frames and "/hidden/" in frames[-1].filename:
        if isinstance(error, pytest.fail.Exception) and not isinstance(error, pytest.xfail.Exception):
            return _in_the_checks_words(error, secrecy)
        if isinstance(error, AssertionError):
            return Failed("assertion")
    return None


def _in_the_checks_words(error: BaseException, secrecy: Secrecy) -> Failed:
    """The failure for `pytest.fail`, less any result that it quotes, which could repeat an input."""
    words = str(error)
    if from_pytest_raises := re.match(r"DID NOT RAISE\W*(?:any of|class)?\W*(?:\w+\.)*(\w+)", words):
        return Failed("did_not_raise", error=from_pytest_raises[1])
    if any(words in frame.f_code.co_consts for frame, _ in traceback.walk_tb(error.__traceback__)):
        return Failed("told", words=words)
    failed = Failed("told", words=secrecy.without_returned_text(words))
    failed.withheld = True
    return failed


def may_hide_an_assertion(error: BaseException, course: Path) -> bool:
    """Whether a check that broke on a changed argument might have gone on to object to the change.

    That is so if it had lines left to run, or was looking up an item that it may be insisting on.
    """
    own = [(f.f_code, line) for f, line in traceback.walk_tb(error.__traceback__)]
    own = [(code, line) for code, line in own if code.co_filename.startswith(str(course / "solutions"))]
    has_more = any((later or 0) > line for code, line in own for _, _, later in code.co_lines())
    return has_more or isinstance(error, LookupError)


def describe(error: BaseException, course: Path) -> str:
    """A broken check's error and its line, for the staff."""
    frames = _frames_in(course, error)
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    text = f"fixture {error.argname!r} not found" if isinstance(error, pytest.FixtureLookupError) else error
    return f"{type(error).__name__}: {text}{place}".replace(f"{course}/", "")


def _frames_in(course: Path, error: BaseException) -> list[traceback.FrameSummary]:
    return [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(course))
    ]
