"""What hidden checks import. The `student`, `rng` and `seed` fixtures and the `points` marker need none."""

from .engine.checks.compare import as_array, assert_close, assert_equal, assert_estimate, assert_raises
from .engine.checks.rules import cpu_budget, forbid

__all__ = [
    "as_array",
    "assert_close",
    "assert_equal",
    "assert_estimate",
    "assert_raises",
    "cpu_budget",
    "forbid",
]
