"""Notices when a run has changed what the checks keep: globals, parameters and wide fixtures."""

import hashlib
import pickle
import sys
from collections.abc import Generator
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import pytest

from .handles import Handle


def modules_under(root: Path) -> dict[str, ModuleType]:
    loaded = sys.modules.copy().items()
    return {
        name: m for name, m in loaded if str(getattr(m, "__dict__", {}).get("__file__")).startswith(str(root))
    }


class SharedState:
    """A pytest plugin. What cannot be looked into, such as a generator or an open file, counts as changed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._modules: dict[str, ModuleType] = {}
        self._values: list[object] = []
        self._pristine: bytes | None = None

    def is_spoiled(self) -> bool:
        """Once true, it stays so."""
        if self._pristine and self._digest() != self._pristine:
            self._pristine = None
        return not self._pristine

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._modules = modules_under(self._root)
        self._values += [item.callspec.params for item in session.items if hasattr(item, "callspec")]
        self._pristine = self._digest()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        """What making a wide fixture changes is part of the pristine state, since it is made only once."""
        counts = fixturedef.scope != "function" and not self.is_spoiled()
        value = yield
        if counts:
            self._values.append(value)
            self._pristine = self._digest()
        return value

    def _digest(self) -> bytes | None:
        digest = hashlib.sha256()
        try:
            pickler = _Pickler(SimpleNamespace(write=digest.update), 5)
            pickler.own = self._modules.keys()
            pickler.dump([self._values, [_contents(module) for module in self._modules.values()]])
        except Exception:
            return None
        return digest.digest()


class _Pickler(pickle.Pickler):
    """For hashing only. It looks into the checks' own functions and classes, and no library's."""

    own: Any

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if issubclass(kind, Handle):
            raise pickle.PicklingError("a student's object")
        if thing is int:
            return NotImplemented
        if kind is FunctionType and thing.__module__ in self.own:
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            return int, (), [cells, thing.__defaults__, thing.__kwdefaults__, _contents(thing)]
        if issubclass(kind, type) and thing.__module__ in self.own:
            return (
                int,
                (),
                {name: v for name, v in _contents(thing).items() if not hasattr(type(v), "__get__")},
            )
        is_machinery = kind.__module__.startswith(("_pytest", "functools", "_abc")) and kind is not partial
        if is_machinery or issubclass(kind, type | FunctionType | ModuleType):
            return int, (id(thing),)
        return NotImplemented


def _contents(owner: object) -> dict[str, object]:
    return {name: value for name, value in vars(owner).items() if not name.startswith("__")}
