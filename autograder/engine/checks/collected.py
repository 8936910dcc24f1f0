"""An assignment's hidden checks as pytest has collected them. pytest's own hooks run each one."""

import contextlib
import inspect
import os
import re
import zlib
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

import numpy as np
import pytest

from ...course.rubric import Item
from ...errors import Refusal
from ...language import MARK
from ..forking import restart_watchdog
from ..seeding import seed_generators
from .failures import describe
from .session import Session
from .student import Capture, Student
from .trace import Trace, trace
from .workspace import Workspace

_OPTIONS = ["--assert=plain", "--import-mode=prepend", "-c", os.devnull, "--tb=native"]
# pytest's own plugins that would cost time at each check, or write files.
_UNUSED = (
    *("cacheprovider", "warnings", "logging", "faulthandler", "unraisableexception", "threadexception"),
    *("doctest", "junitxml", "pastebin", "setuponly", "setupplan", "subtests", "unittest", "capture"),
)
_FIXTURE_ERRORS = (Exception, pytest.skip.Exception, pytest.fail.Exception)
_Value = TypeVar("_Value")


def collect(workspace: Workspace, seed: int, use: Callable[["CollectedChecks"], _Value]) -> _Value:
    """Load the checks, and call `use` from inside pytest's run loop, the only place where they can run."""
    workspace.unpack()
    checks, loop = CollectedChecks(workspace, seed), _RunLoop(lambda: use(checks))
    hidden, unused = workspace.hidden, [f"-pno:{name}" for name in _UNUSED]
    folders = [
        f"--rootdir={hidden}",
        f"--confcutdir={hidden}",
        f"--basetemp={workspace.temporary / 'pytest'}",
    ]
    checks.seed_for("")
    pytest.main([*_OPTIONS, *unused, *folders, str(hidden)], plugins=[checks, loop])
    if loop.error:
        raise loop.error
    if not loop.returned:
        checks.problem = checks.problem or "pytest could not start; look at hidden/conftest.py"
        return use(checks)
    return loop.returned[0]


class _RunLoop(Generic[_Value]):
    """A pytest plugin that does `work` in place of running every test."""

    def __init__(self, work: Callable[[], _Value]) -> None:
        self._work = work
        self.returned: list[_Value] = []
        self.error: BaseException | None = None  # pytest would print it and go on

    def pytest_runtestloop(self) -> bool:
        try:
            self.returned.append(self._work())
        except BaseException as error:
            self.error = error
        return True


class CollectedChecks:
    """A pytest plugin, which lists the checks, gives them their fixtures, and runs one at a time."""

    def __init__(self, workspace: Workspace, seed: int) -> None:
        self._workspace, self._seed = workspace, seed
        self._tests: dict[str, pytest.Function] = {}
        self.items: list[Item] = []
        self.modules: dict[str, str] = {}  # by check, the name of its file
        self.problem = ""  # why the checks cannot be used
        self._session: Session
        self._running, self._has_teardown = "", False
        self._errors: list[BaseException] = []
        self._preparation: pytest.Item | None = None  # the stand-in for which wide fixtures are still set up

    def seed_for(self, purpose: str) -> None:
        """Seed the global generators, for checks that draw without the `rng` fixture."""
        seed_generators(zlib.crc32(f"{self._seed} {purpose}".encode()))

    def make_wide_fixtures(self) -> bool:
        """Make the fixtures that are the same for every student, so that forks inherit their values.

        pytest keeps one module's fixtures at a time, so those of any later file are left to each fork.
        A fixture with a teardown acts on whatever runs meanwhile, and so must not be made early: if there is
        one, all are torn down again, and False is returned.
        """
        trace.set(Trace())
        module = next(iter(self._tests.values())).getparent(pytest.Module)
        assert module
        item = pytest.Function.from_parent(module, name="preparation", callobj=lambda _wide_fixtures: None)
        with contextlib.suppress(*_FIXTURE_ERRORS):
            item.ihook.pytest_runtest_setup(item=item)  # a check that needs a broken fixture will say so
        if self._has_teardown:
            with contextlib.suppress(*_FIXTURE_ERRORS):
                item.ihook.pytest_runtest_teardown(item=item, nextitem=None)
        self._preparation = item
        return not self._has_teardown

    def run(self, name: str, following: str | None, session: Session) -> list[BaseException]:
        """Run one check, and return what it and its fixtures raised. `following` is the next to be run."""
        test, self._session, self._running, self._errors = self._tests[name], session, name, []
        if item := self._preparation:  # this keeps whatever is set up for the check's own module
            item.ihook.pytest_runtest_teardown(item=item, nextitem=test)
            self._preparation = None
        self.seed_for(name)
        test.ihook.pytest_runtest_protocol(item=test, nextitem=self._tests[following] if following else None)
        return self._errors

    def _register(self, test: pytest.Item) -> None:
        """Add a check to the rubric, or refuse it."""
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
        """Refuse a class of checks that pytest would pass over, and its points with it."""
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
            error = call.excinfo.value.__cause__ or call.excinfo.value
            self.problem = f"the checks cannot be loaded: {describe(error, self._workspace.course)}"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and not self.problem:
            self.problem = f"the checks in {report.nodeid} were skipped or cannot be loaded"

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        try:
            for test in session.items:
                self._register(test)
        except Refusal as refusal:
            self.problem = str(refusal)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        """Seed each wide fixture by itself, so that a check draws the same whether or not it made one."""
        if fixturedef.scope == "function":
            return (yield)
        restart_watchdog()
        self._has_teardown |= inspect.isgeneratorfunction(fixturedef.func)
        self.seed_for(f"fixture {fixturedef.argname}")
        try:
            return (yield)
        finally:
            self.seed_for(self._running)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        trace.get().has_fixtures = True

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """Keep the error. The report is bare, since formatting a traceback costs more than most checks."""
        if call.excinfo:
            self._errors.append(call.excinfo.value)
        assert call.when != "collect"
        verdict: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, item.location, {}, verdict, None, call.when)

    @pytest.fixture(scope="module")
    def _wide_fixtures(self, request: pytest.FixtureRequest) -> None:
        """Ask for every fixture of this module's checks. pytest refuses those of a narrower scope."""
        tests = (test for test in self._tests.values() if test.path == request.path)
        for name in dict.fromkeys(name for test in tests for name in test.fixturenames):
            with contextlib.suppress(*_FIXTURE_ERRORS):
                request.getfixturevalue(name)
        pytest.skip("so that no narrower fixture is set up")

    @pytest.fixture
    def student(self) -> Student:
        return Student(self._session)

    @pytest.fixture
    def capsys(self) -> Capture:
        return Capture()

    @pytest.fixture(scope="session")
    def seed(self) -> int:
        return self._seed

    @pytest.fixture
    def rng(self, request: pytest.FixtureRequest) -> np.random.Generator:
        """Random numbers that depend only on the course's seed and the check's name."""
        return np.random.default_rng([self._seed, zlib.crc32(request.node.name.encode())])
