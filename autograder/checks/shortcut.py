"""Calls a check directly once pytest has shown what it needs: pytest's way costs more than most checks."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

_FRESH = object()  # stands for an argument that is made anew for each run

Makers = Mapping[str, Callable[[pytest.Function], object]]


class Shortcut:
    """A pytest plugin. `makers` give the values of `owner`'s fixtures that must be new for each run."""

    def __init__(self, owner: object, makers: Makers) -> None:
        self._owner, self._makers = owner, makers
        self._arguments: dict[pytest.Function, dict[str, object]] = {}
        self._made: list[str] = []
        self._allowed = self._plain = False
        self._errors: list[BaseException] = []

    def run(self, test: pytest.Function) -> list[BaseException]:
        """What the check, and its fixtures, raised."""
        self._errors = []
        if (kept := self._arguments.get(test)) is None:
            self._plain, self._made = self._allowed, []
            test.session._setupstate.teardown_exact(test)  # the fixtures of another module
            # Naming its module as the next item keeps wider fixtures, and their values, for the next student.
            module: Any = test.parent
            runtestprotocol(test, log=False, nextitem=module)
            return self._errors
        try:
            test.obj(**{name: self._makers[name](test) if v is _FRESH else v for name, v in kept.items()})
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return [error]
        return []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Not where a conftest.py has hooks, or where moving between modules ends fixtures."""
        modules = filter(inspect.ismodule, session.config.pluginmanager.get_plugins())
        ours = (module for module in modules if not module.__name__.startswith("_pytest."))
        hooked = any(name.startswith("pytest_") for module in ours for name in vars(module))
        parents = {item.parent for item in session.items}
        self._allowed = not hooked and len(parents) == 1 and isinstance(parents.pop(), pytest.Module)

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> None:
        if fixturedef.scope != "function" or fixturedef.func.__module__ == "_pytest.python":  # a parameter
            return
        self._made.append(fixturedef.argname)
        self._plain &= getattr(fixturedef.func, "__self__", None) is self._owner

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[object]) -> None:
        if fixturedef.scope != "function":
            self._arguments.clear()

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
        names = [name for name in inspect.signature(pyfuncitem.obj).parameters if name in pyfuncitem.funcargs]
        waits = inspect.iscoroutinefunction(pyfuncitem.obj) or inspect.isasyncgenfunction(pyfuncitem.obj)
        if self._plain and not waits and "request" not in names:
            self._arguments[pyfuncitem] = {
                n: _FRESH if n in self._made else pyfuncitem.funcargs[n] for n in names
            }

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """A bare report: pytest's own formats a traceback, which costs more than the check."""
        if call.excinfo:
            self._errors.append(call.excinfo.value)
        assert call.when != "collect"
        return pytest.TestReport(
            item.nodeid, item.location, {}, "failed" if call.excinfo else "passed", None, call.when
        )
