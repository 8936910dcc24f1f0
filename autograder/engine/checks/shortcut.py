"""Calls a check directly once pytest has shown what it needs: pytest's way costs more than most checks."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pytest
from _pytest.runner import runtestprotocol

Makers = Mapping[str, Callable[[pytest.Function], object]]


class _Call(NamedTuple):
    """Of a check, or of a fixture that is made anew for each run."""

    name: str
    function: Callable[..., object]
    parameters: Sequence[str]


class _Recipe(NamedTuple):
    kept: dict[str, object]  # the values of wider fixtures, and of parameters
    calls: list[_Call]  # in pytest's order


class Shortcut:
    """A pytest plugin. `makers` give the values of `owner`'s fixtures that must be new for each run."""

    def __init__(self, owner: object, makers: Makers) -> None:
        self._owner, self._makers = owner, makers
        self._recipes: dict[pytest.Function, _Recipe] = {}
        self._calls: list[_Call] = []
        self._allowed = False
        self._errors: list[BaseException] = []

    def run(self, test: pytest.Function) -> list[BaseException]:
        """What the check, and its fixtures, raised."""
        self._errors = []
        if (recipe := self._recipes.get(test)) is None:
            self._calls = []
            if test.cls:  # pytest would keep its `self`
                vars(test).pop("_instance", None)
                test.obj = None
            test.session._setupstate.teardown_exact(test)  # the fixtures of another module
            # Naming its module as the next item keeps wider fixtures, and their values, for the next student.
            module: Any = test.parent
            runtestprotocol(test, log=False, nextitem=module)
            return self._errors
        values = dict(recipe.kept)
        try:
            for name, function, parameters in recipe.calls:
                values[name] = function(**{each: values[each] for each in parameters})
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
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[object], request: pytest.FixtureRequest
    ) -> None:
        name, function = fixturedef.argname, fixturedef.func
        if fixturedef.scope != "function" or function.__module__ == "_pytest.python":  # a parameter
            return
        if getattr(function, "__self__", None) is self._owner:
            self._calls.append(_Call(name, partial(self._makers[name], request.node), ()))
        else:
            self._calls.append(_Call(name, function, fixturedef.argnames))

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[object]) -> None:
        if fixturedef.scope != "function":
            self._recipes.clear()

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> None:
        names = [name for name in inspect.signature(pyfuncitem.obj).parameters if name in pyfuncitem.funcargs]
        calls = [*self._calls, _Call("", pyfuncitem.obj, names)]
        if self._allowed and all(map(_is_plain, calls)):
            made = {call.name for call in calls}
            kept = {name: value for name, value in pyfuncitem.funcargs.items() if name not in made}
            self._recipes[pyfuncitem] = _Recipe(kept, calls)

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """A bare report: pytest's own formats a traceback, which costs more than the check."""
        if call.excinfo:
            self._errors.append(call.excinfo.value)
        assert call.when != "collect"
        return pytest.TestReport(
            item.nodeid, item.location, {}, "failed" if call.excinfo else "passed", None, call.when
        )


def _is_plain(call: _Call) -> bool:
    """It has no teardown, asks nothing of pytest, and builds on no fixture of its own name."""
    kinds = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    needs_pytest = "request" in call.parameters or call.name in call.parameters
    return not (needs_pytest or any(is_kind(call.function) for is_kind in kinds))
