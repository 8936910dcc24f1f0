"""Inside the notebook's process: a digest of each variable, and of the state that has no variable.

The grader compares two snapshots to see what some code changed. A value that cannot be looked into, such as a
database connection, gets a new digest each time, and so always counts as changed.
"""

import builtins
import decimal
import gc
import hashlib
import io
import os
import pickle
import random
import sys
import warnings
from pathlib import Path
from types import CodeType, FunctionType, GeneratorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell

from ...storage import is_clutter
from ..wire.protocol import FILES, INPUT_HISTORY, OUTPUT_HISTORY, RANDOM_STATE, SETTINGS
from .incidents import is_students_file, own_folders

_WRAPPERS = (staticmethod, classmethod, property)


def take(namespace: dict[str, Any]) -> dict[str, str]:
    """Digests by name: of the variables, and of the random state, the files and the settings."""
    wanted = [name for name in namespace if not INPUT_HISTORY.fullmatch(name)]
    with warnings.catch_warnings(action="ignore"):
        digests = {
            n: _digest(id(namespace[n]) if OUTPUT_HISTORY.fullmatch(n) else namespace[n]) for n in wanted
        }
    digests["Out"] = digests["_oh"] = _digest([*namespace.get("_oh", ())])
    return digests | {RANDOM_STATE: _random_state(), FILES: _digest(_files()), SETTINGS: _digest(_settings())}


def _random_state() -> str:
    torch = sys.modules.get("torch")
    return _digest([random.getstate(), np.random.get_state(), torch and torch.get_rng_state().numpy()])


def _files() -> list[object]:
    """List the files with their times, and their first bytes, as two writes may share a time."""
    found: list[object] = []
    for own in own_folders:
        # Python's own installation may be mounted there, read-only.
        mounted = {name for name in os.listdir(own) if os.path.ismount(os.path.join(own, name))}
        for folder, folders, names in os.walk(own):
            folders[:] = sorted(n for n in folders if not (is_clutter(n) or (folder == own and n in mounted)))
            found.append(folder)
            for path in filter(Path.is_file, (Path(folder, name) for name in sorted(names))):
                with path.open("rb") as file:
                    found.append(
                        (str(path), path.stat().st_size, path.stat().st_mtime_ns, hash(file.read(65536)))
                    )
    return found


def _settings() -> str:
    decimals = decimal.getcontext()
    python = [dict(os.environ), os.getcwd(), sys.path, sys.getrecursionlimit(), {*vars(builtins)} - {"_"}]
    raising = [each for each in warnings.filters if each[0] == "error"]
    return repr([python, raising, decimals.prec, decimals.rounding, np.geterr(), np.get_printoptions()])


def _digest(value: object) -> str:
    total = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=total.update), 5).dump(value)
    except Exception:
        return os.urandom(16).hex()
    return total.hexdigest()


class _Describer(pickle.Pickler):
    """Pickles for a digest, never for loading. Unlike pickle, it looks into the notebook's own code."""

    def reducer_override(self, thing: Any) -> Any:
        parts = None if thing is int else _parts_of(thing)
        return NotImplemented if parts is None else (int, (), parts)


def _parts_of(thing: Any) -> list[object] | None:
    """What to describe in place of an object that pickle would only name or refuse. None for any other."""
    kind = type(thing)
    if kind is FunctionType:
        code = thing.__code__
        kept = [[cell.cell_contents for cell in thing.__closure__ or ()], vars(thing)]
        if not is_students_file(code.co_filename):
            return [code.co_qualname, kept if "<locals>" in code.co_qualname else None]
        return [code, kept, thing.__defaults__, thing.__kwdefaults__]
    if kind is CodeType:
        return [thing.co_code, thing.co_consts, thing.co_names]
    if issubclass(kind, type | ModuleType):
        members = vars(thing).items() if _is_notebooks(thing) else ()
        return [thing.__name__, {name: member for name, member in members if _is_data_or_code(name, member)}]
    if kind is GeneratorType:
        frame = thing.gi_frame
        return [frame and frame.f_lasti, [part for part in gc.get_referents(thing) if part is not frame]]
    if kind in _WRAPPERS or kind.__name__ == "_lru_cache_wrapper":
        return gc.get_referents(thing)
    if issubclass(kind, InteractiveShell) or (issubclass(kind, io.IOBase) and thing.closed) or kind is object:
        return [kind.__name__]
    return None


def _is_notebooks(owner: type | ModuleType) -> bool:
    """Whether the class or module comes from the notebook, or from a file beside it."""
    module = sys.modules.get(owner.__module__) if isinstance(owner, type) else owner
    return not module or module.__name__ == "__main__" or is_students_file(vars(module).get("__file__") or "")


def _is_data_or_code(name: str, member: object) -> bool:
    """Whether a member of a class or module is its author's, and not Python's bookkeeping."""
    is_bookkeeping = name.startswith(("__", "_abc_")) or type(member).__name__.endswith("_descriptor")
    return type(member) is FunctionType or not is_bookkeeping
