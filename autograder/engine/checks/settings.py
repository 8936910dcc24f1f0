"""The settings of the whole process that a check may change, and leave changed when it fails."""

import decimal
import os
import sys
from typing import Any, NamedTuple, Self

import numpy as np


class Settings(NamedTuple):
    environment: dict[str, str]
    decimals: decimal.Context
    numpy_errors: Any
    numpy_printing: Any
    recursion_limit: int

    @classmethod
    def now(cls) -> Self:
        (decimals := decimal.getcontext().copy()).clear_flags()
        return cls(_environment(), decimals, np.geterr(), np.get_printoptions(), sys.getrecursionlimit())

    def restore(self) -> None:
        for name in _environment().keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment)
        decimal.setcontext(self.decimals.copy())
        np.seterr(**self.numpy_errors)
        np.set_printoptions(**self.numpy_printing)
        sys.setrecursionlimit(self.recursion_limit)


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
