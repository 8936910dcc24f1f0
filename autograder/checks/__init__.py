"""What hidden checks import. The `student`, `rng` and `seed` fixtures and the `points` marker need none."""

from .compare import as_array, assert_close, assert_equal, assert_raises

__all__ = ["as_array", "assert_close", "assert_equal", "assert_raises"]
