"""An assignment's hidden checks as pytest has collected them, and one run of one of them."""

import inspect
import math
import os
import re
import signal
import traceback
import warnings
import zlib
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from ...course.assignment import Assignment
from ...course.rubric import Item
from ...errors import GaveWay, GraderFault, Refusal
from ...language import MARK
from ...notebook.cells import Unreadable
from ..seeding import seed_generators
from .session import Replanned, Session
from .shortcut import Shortcut
from .state import SharedState
from .student import Capture, Student
from .trace import Failed, Outcome, Trace, failure_in, trace

CHECK_SECONDS = 120  # of CPU time, for the own work of one hidden check
_OPTIONS = ["--assert=plain", "--import-mode=prepend", "-c", os.devnull, "--tb=native"]
# pytest's own plugins that would cost time at each check, or write files.
_UNUSED = (
    *("cacheprovider", "warnings", "logging", "faulthandler", "unraisableexception", "threadexception"),
    *("doctest", "junitxml", "pastebin", "setuponly", "setupplan", "subtests", "unittest", "capture"),
)


def restart_watchdog() -> None:
    """Its signal ends the worker."""
    if signal.getitimer(signal.ITIMER_PROF)[0]:
        signal.setitimer(signal.ITIMER_PROF, CHECK_SECONDS)


class Collected:
    """A pytest plugin. It calls `use` from inside the run loop, the only place where checks can be run."""

    def __init__(self, assignment: Assignment, root: Path, use: Callable[["Collected"], None]) -> None:
        self._assignment, self._root, self._use = assignment, root, use
        self._tests: dict[str, pytest.Function] = {}
        makers = {"student": lambda test: Student(self._session), "capsys": lambda test: Capture()}
        self._shortcut = Shortcut(self, {**makers, "rng": self._generator})
        self.state = SharedState(root, root / assignment.folder)
        self.modules: dict[str, str] = {}  # by check, the name of its file
        self._session: Session
        self._running = ""
        self._used = False
        self._escaped: BaseException | None = None  # from `use`; pytest would print it and go on
        self.items: list[Item] = []
        self.problem = ""  # why the checks cannot be used

    def start(self) -> None:
        hidden = self._root / self._assignment.folder / "hidden"
        unused = [f"-pno:{name}" for name in _UNUSED]
        where = [f"--rootdir={hidden}", f"--confcutdir={hidden}", str(hidden)]
        self._seed("")
        pytest.main([*_OPTIONS, *unused, *where], plugins=[self, self._shortcut, self.state])
        if not self._used:
            self.problem = "pytest could not start; look at hidden/conftest.py"
            self._use(self)
        if self._escaped:
            raise self._escaped

    def _seed(self, purpose: str) -> None:
        """For checks that draw without the `rng` fixture."""
        seed_generators(zlib.crc32(f"{self._assignment.seed} {purpose}".encode()))

    def run(self, session: Session, name: str, now: Trace) -> Outcome:
        self._session, self._running = session, name
        self._seed(name)
        now.changes = "kept" if now.precedent.changes else now.changes
        trace.set(now)
        restart_watchdog()
        try:
            with warnings.catch_warnings(record=True):
                errors = self._shortcut.run(self._tests[name])
            failures = [self._as_failure(name, error) for error in errors]
        finally:
            session.end_check()
        now.precedent.mutates |= now.learning and bool(now.changed or now.precedent.changes)
        margin = math.inf if failures and failures[0] is not now.first_miss else now.margin
        failure = now.first_miss or next(iter(failures), None)
        return Outcome(failure, tuple(now.names), margin, tuple(now.incidents), now.gauge)

    def _as_failure(self, name: str, error: BaseException) -> Failed:
        if failed := failure_in(error):
            return failed
        if isinstance(error, Replanned | GaveWay | Unreadable | GraderFault | Refusal | ConnectionError):
            raise error
        frames = self._frames(error)
        # An assertion judges the student only if it is the check's own, and follows a look at their work.
        if trace.get().names and frames and "/hidden/" in frames[-1].filename:
            if isinstance(error, pytest.fail.Exception) and not isinstance(error, pytest.xfail.Exception):
                return self._told(error)
            if isinstance(error, AssertionError):
                return Failed("assertion")
        # The check works on the model's table or object, and was given something else.
        if (now := trace.get()).precedent.is_rich and not now.learning and isinstance(error, Exception):
            if not now.misfit:
                now.incidents.append(("unhandled", f"{name} ({self._explain(error)})"))
            return now.misfit or Failed("unhandled")
        raise GraderFault(f"the check {name} broke: {self._explain(error)}")

    def _told(self, error: BaseException) -> Failed:
        """Words that the check built may quote a result, in which student code could repeat its input."""
        words = str(error)
        if expected := re.match(
            r"DID NOT RAISE\W*(?:any of|class)?\W*(?:\w+\.)*(\w+)", words
        ):  # pytest.raises
            return Failed("did_not_raise", error=expected[1])
        if any(words in frame.f_code.co_consts for frame, _ in traceback.walk_tb(error.__traceback__)):
            return Failed("told", words=words)
        failed = Failed("told", words=self._session.secrecy.without_returned_text(words))
        failed.withheld = True
        return failed

    def _frames(self, error: BaseException) -> list[traceback.FrameSummary]:
        """The part of a traceback that lies in the course's own code."""
        return [
            f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(str(self._root))
        ]

    def _explain(self, error: BaseException) -> str:
        frames = self._frames(error)
        place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        text = (
            f"fixture {error.argname!r} not found" if isinstance(error, pytest.FixtureLookupError) else error
        )
        return f"{type(error).__name__}: {text}{place}".replace(f"{self._root}/", "")

    def _register(self, test: pytest.Item) -> None:
        marker = test.get_closest_marker("points")
        points = marker.args[0] if marker and len(marker.args) == 1 else None
        if not (isinstance(test, pytest.Function) and isinstance(points, int | float) and 0 <= points < 1e9):
            raise Refusal(f"{test.name} needs its points: put @pytest.mark.points(1) above it")
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", test.name).strip("_")
        if self._tests.setdefault(name, test) is not test:
            raise Refusal(
                f"{test.nodeid} needs a name that differs from {self._tests[name].nodeid}'s in its ASCII"
                " letters or digits, whatever its file or class"
            )
        # pytest names each case of a parametrised check after its arguments, the expected value among them.
        function = re.sub(r"[^A-Za-z0-9_-]+", "_", test.originalname).strip("_")
        title = " ".join(
            (inspect.getdoc(test.function) or function.removeprefix("test_").replace("_", " ")).split()
        )
        public_id = ""
        if hasattr(test, "callspec"):
            case = sum(other.originalname == test.originalname for other in self._tests.values())
            title = f" {MARK} ".join(f"{half.strip()} ({case})" for half in title.split(MARK))
            public_id = f"{function}-case-{case}"
        about = re.findall(r"\bstudent\.(\w+)", inspect.getsource(test.function))
        self.modules[name] = test.path.stem
        self.items.append(Item(name, title, float(points), about=tuple(about), public_id=public_id))

    # pytest's hooks and fixtures

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "points(n): what the check is worth")
        config.pluginmanager.set_blocked("terminalreporter")

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[pytest.Item] | None:
        """pytest would pass over such a class, and its points with it."""
        if not (isinstance(obj, type) and any(each.startswith("test") for each in dir(obj))):
            return None
        is_case = "unittest.case" in (base.__module__ for base in obj.__mro__)
        is_built = any({"__init__", "__new__"} & {*vars(base)} for base in obj.__mro__[:-1])
        if is_case or (name.startswith("Test") and is_built and getattr(obj, "__test__", True)):
            self.problem = (
                f"the checks in {name} cannot be run: write them as functions, or in a class that has no"
                " __init__ and is no unittest.TestCase"
            )
            return []
        return None

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value
            self.problem = f"the checks cannot be loaded: {self._explain(error.__cause__ or error)}"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and not self.problem:
            self.problem = f"the checks in {report.nodeid} were skipped or cannot be loaded"

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            for test in session.items:
                self._register(test)
        except Refusal as refusal:
            self.problem = str(refusal)
        self._used = True
        try:
            self._use(self)
        except BaseException as error:
            self._escaped = error
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        """A wide fixture's draws are its own, so a check gets the same numbers whether or not it made one."""
        if fixturedef.scope == "function":
            return (yield)
        self._seed(f"fixture {fixturedef.argname}")
        try:
            return (yield)
        finally:
            self._seed(self._running)

    @pytest.fixture
    def student(self) -> Student:
        return Student(self._session)

    @pytest.fixture
    def capsys(self) -> Capture:
        return Capture()

    @pytest.fixture(scope="session")
    def seed(self) -> int:
        return self._assignment.seed

    @pytest.fixture
    def rng(self, request: pytest.FixtureRequest) -> np.random.Generator:
        return self._generator(request.node)

    def _generator(self, test: pytest.Item) -> np.random.Generator:
        """Random numbers that depend only on the course's seed and the check's name."""
        return np.random.default_rng([self._assignment.seed, zlib.crc32(test.name.encode())])
