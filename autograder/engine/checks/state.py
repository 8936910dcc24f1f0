"""Notices when a run has changed the checks' modules, parameters, wide fixtures, files or settings."""

import gc
import hashlib
import os
import pickle
import sys
from collections.abc import Generator
from functools import _lru_cache_wrapper, partial
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import pytest

from ..wire.protocol import dotted_name
from .handles import Handle, loaded
from .settings import Settings

_METHODS = (FunctionType, staticmethod, classmethod, _lru_cache_wrapper)


def modules_under(root: Path) -> dict[str, ModuleType]:
    loaded = sys.modules.copy().items()
    return {
        name: m for name, m in loaded if str(getattr(m, "__dict__", {}).get("__file__")).startswith(str(root))
    }


def listing(folder: Path | str) -> list[object]:
    """It differs once anything in the folder has been written, added or removed."""
    with os.scandir(folder) as entries:
        return [
            (e.name, listing(e.path) if e.is_dir(follow_symlinks=False) else _stamp(e))
            for e in entries
            if e.name != "__pycache__"
        ]


def _stamp(entry: os.DirEntry[str]) -> tuple[int, int]:
    status = entry.stat(follow_symlinks=False)
    return status.st_size, status.st_ctime_ns


class SharedState:
    """A pytest plugin. What cannot be looked into, such as a generator or an open file, counts as changed."""

    def __init__(self, root: Path, folder: Path) -> None:
        """Modules count anywhere under `root`, and files in `folder`, where the checks run."""
        self._root, self._folder = root, folder
        self._modules: dict[str, ModuleType] = {}
        self._all_modules = 0
        self._caches: list[Any] = []  # those that were empty
        self._values: list[object] = []
        self._pristine: bytes | None = None

    def is_spoiled(self) -> bool:
        """Once true, it stays so. Filling a cache does not count, since it is emptied here."""
        for cache in self._caches:
            cache.cache_clear()
        if self._pristine and self._digest() != self._pristine:
            self._pristine = None
        return not self._pristine

    def pytest_collection_finish(self, session: pytest.Session) -> None:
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
        if len(sys.modules) != self._all_modules:  # a check may import a helper as it runs
            self._modules, self._all_modules = modules_under(self._root), len(sys.modules)
        digest = hashlib.sha256()
        pickler = _Pickler(SimpleNamespace(write=digest.update), 5)
        pickler.own, pickler.caches = self._modules.keys(), []
        try:
            around = [listing(self._folder), os.getcwd(), *Settings.now()]
            pickler.dump([self._values, [*map(_contents, self._modules.values())], around])
        except Exception:
            return None
        self._caches = [cache for cache in pickler.caches if not cache.cache_info().currsize]
        return digest.digest()


class _Pickler(pickle.Pickler):
    """For hashing only. It looks into the checks' own functions, caches and classes, and no library's."""

    own: Any
    caches: list[Any]

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if issubclass(kind, Handle):
            raise pickle.PicklingError("a student's object")
        if thing is int:
            return NotImplemented
        if kind is FunctionType and self._is_own(thing):
            cells = [cell.cell_contents for cell in thing.__closure__ or ()]
            return int, (), [cells, thing.__defaults__, thing.__kwdefaults__, _contents(thing)]
        if kind is _lru_cache_wrapper and self._is_own(thing):
            self.caches.append(thing)
            return int, (), [held for held in gc.get_referents(thing) if held is not vars(thing)]
        if kind in (staticmethod, classmethod):
            return int, (), [thing.__func__]
        if issubclass(kind, type) and thing.__module__ in self.own:
            kept = _contents(thing).items()
            return (
                int,
                (),
                {name: v for name, v in kept if type(v) in _METHODS or not hasattr(type(v), "__get__")},
            )
        is_machinery = kind.__module__.startswith(("_pytest", "functools", "_abc")) and kind is not partial
        if is_machinery or issubclass(kind, type | FunctionType | ModuleType):
            return int, (id(thing),)
        return NotImplemented

    def _is_own(self, function: Any) -> bool:
        """A wrapper may have taken the name of a library's function."""
        return (
            getattr(function, "__module__", None) in self.own or loaded(dotted_name(function)) is not function
        )


def _contents(owner: object) -> dict[str, object]:
    return {name: value for name, value in vars(owner).items() if not name.startswith("__")}
