"""Has pytest collect an assignment's hidden checks once, then runs them for one student after another."""

import contextlib
import inspect
import math
import os
import re
import signal
import sys
import tempfile
import threading
import traceback
import zlib
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from ..course.assignment import Assignment
from ..course.rubric import Item
from ..errors import GaveWay, GraderFault, Refusal
from ..language import MARK
from ..messages import BREAKDOWNS
from ..notebook.cells import Unreadable
from ..storage import write_files
from .session import Replanned, Session
from .shortcut import Shortcut
from .student import Capture, Student
from .trace import Changes, Failed, Outcome, Precedent, Trace, failure_in, trace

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


class Checks:
    """A pytest plugin that takes over the run loop and hands itself to `use`."""

    def __init__(self, assignment: Assignment, root: Path, use: Callable[["Checks"], None]) -> None:
        self._assignment, self._root, self._use = assignment, root, use
        self._tests: dict[str, pytest.Function] = {}
        makers = {"student": lambda test: Student(self._session), "capsys": lambda test: Capture()}
        self._shortcut = Shortcut(self, {**makers, "rng": self._generator})
        self._precedents: dict[str, Precedent] = {}
        self.modules: dict[str, str] = {}  # by check, the name of its file
        self._session: Session
        self._used = False
        self._twin: Checks | None = None
        self._finished = threading.Event()
        self._escaped: BaseException | None = None  # from `use`; pytest would print it and go on
        self.items: list[Item] = []
        self.problem = ""  # why the checks cannot be used

    @classmethod
    def open(cls, assignment: Assignment, folder: Path, use: Callable[["Checks"], None]) -> None:
        """Unpack the assignment under `folder`, call `use` once, and forget all that the checks imported."""
        with tempfile.TemporaryDirectory(dir=folder) as unpacked:
            root = Path(unpacked)
            write_files(root, assignment.files)
            hidden = root / assignment.folder / "hidden"
            hidden.mkdir(parents=True, exist_ok=True)
            path, checks = sys.path[:], cls(assignment, root, use)
            sys.path[:0] = [str(hidden), unpacked]
            os.chdir(hidden.parent)
            try:
                checks._start_pytest()
            finally:
                checks._finished.set()
                if checks._twin:
                    checks._twins_thread.join(60)
                os.chdir(folder)
                sys.path[:] = path
                for name, module in list(sys.modules.items()):
                    if str(vars(module).get("__file__")).startswith(unpacked):
                        del sys.modules[name]
            if checks._escaped:
                raise checks._escaped

    def _start_pytest(self) -> None:
        hidden = self._root / self._assignment.folder / "hidden"
        unused = [f"-pno:{name}" for name in _UNUSED]
        where = [f"--rootdir={hidden}", f"--confcutdir={hidden}", str(hidden)]
        pytest.main([*_OPTIONS, *unused, *where], plugins=[self, self._shortcut])
        if not self._used:
            self.problem = "pytest could not start; look at hidden/conftest.py"
            self._use(self)

    def with_other_inputs(self) -> "Checks":
        """The same checks under a seed that says nothing about the course's, with fixtures of their own.

        pytest lends out its checks only from inside its run loop, so a thread waits there until we are done.
        """
        if not self._twin:
            ready = threading.Event()

            def wait(twin: Checks) -> None:
                ready.set()
                self._finished.wait()

            seed = 2 if self._assignment.seed == 1 else 1
            self._twin = Checks(replace(self._assignment, seed=seed), self._root, wait)
            self._twin._precedents = self._precedents
            self._twins_thread = threading.Thread(target=self._twin._start_pytest, daemon=True)
            self._twins_thread.start()
            ready.wait(60)
        return self._twin

    def learn(self, session: Session, only: Collection[str]) -> dict[str, Outcome]:
        """Run the model answer, and note for each check the first manner in which it passes."""
        return self._replanning(only, lambda name: self._learn(session, name))

    def run(self, session: Session, only: Collection[str], measuring: bool = False) -> dict[str, Outcome]:
        """Run the checks named in `only`. Raises GraderFault if one of them breaks."""
        return self._replanning(only, lambda name: self._judge(session, name, measuring))

    def _replanning(self, only: Collection[str], run: Callable[[str], Outcome]) -> dict[str, Outcome]:
        while True:
            with contextlib.suppress(Replanned):
                return {name: run(name) for name in self._tests if name in only}

    def _learn(self, session: Session, name: str) -> Outcome:
        results: list[Outcome | GraderFault] = []
        for precedent in (Precedent(), Precedent(changes=True), Precedent(plain=True)):
            try:
                results.append(outcome := self._run(session, name, Trace(False, precedent, learning=True)))
            except GraderFault as fault:
                results.append(fault)
                continue
            if not outcome.failure:
                self._precedents[name] = precedent
                return outcome
            if outcome.failure.message.kind in BREAKDOWNS:
                break
        if isinstance(results[0], GraderFault):
            raise results[0]
        return results[0]

    def _judge(self, session: Session, name: str, measuring: bool) -> Outcome:
        precedent = self._precedents.get(name) or Precedent()
        # CPU time varies, so a narrow miss of a budget must be repeated, each time with nothing cached.
        for _ in range(3):
            outcome = self._run(session, name, now := Trace(measuring, precedent))
            if not (outcome.failure and outcome.failure.message.details.get("narrowly")):
                break
            session.execution.close()
        if now.changed and not (outcome.failure or precedent.mutates) and self._minds_changes(session, name):
            outcome = replace(outcome, failure=Failed("changed_argument", name=now.changed), margin=math.inf)
        return session.execution.traced(outcome)

    def _minds_changes(self, session: Session, name: str) -> bool:
        """Whether a check that passed without seeing the student's change to an argument forbids that change.

        One that only works out what it expects from the argument fails on seeing the change too, but passes
        once the result is also that of the changed argument.
        """

        def fails(changes: Changes) -> bool:
            try:
                failure = self._run(
                    session, name, Trace(precedent=self._precedents[name], changes=changes)
                ).failure
            except GraderFault:
                return False
            return bool(failure and failure.message.kind not in ("raised", "unhandled"))

        return fails("shown") and fails("repeated") and not fails("dropped")

    def _run(self, session: Session, name: str, now: Trace) -> Outcome:
        self._session = session
        now.changes = "kept" if now.precedent.changes else now.changes
        trace.set(now)
        restart_watchdog()
        try:
            failures = [self._as_failure(name, error) for error in self._shortcut.run(self._tests[name])]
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
                f"{test.name} needs a name that differs from the others in its ASCII letters or digits"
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
