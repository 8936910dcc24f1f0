"""Rules on how an answer is reached: which functions it may call, and how long it may take."""

import builtins
import math
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager

from .trace import Failed, trace

_LEAST_BUDGET = 0.1  # seconds; anything shorter is mostly noise
_HOPELESS = 3  # budgets, at which a call is stopped


@contextmanager
def forbid(*functions: object) -> Iterator[None]:
    """Fail if, within the block, the student's own code calls one of these functions, or dotted names."""
    now = trace.get()
    before = now.forbidden
    now.forbidden = [*before, *map(_findable_name, functions)]
    try:
        yield
    finally:
        now.forbidden = before


def _findable_name(function: object) -> str:
    if isinstance(function, str):
        first, dot, rest = function.partition(".")
        name = (
            {"np": "numpy"}.get(first, f"builtins.{first}" if first in vars(builtins) else first) + dot + rest
        )
        pkgutil.resolve_name(name)
        return name
    own = getattr(function, "__qualname__", None) or getattr(function, "__name__", "")
    owner = getattr(function, "__objclass__", function)
    for module in filter(None, [getattr(owner, "__module__", None), "numpy", "scipy.special"]):
        try:
            if pkgutil.resolve_name(f"{module}.{own}") is function:
                return f"{module}.{own}"
        except (AttributeError, ImportError, ValueError):
            continue
    raise ValueError(
        f'forbid cannot tell where {function!r} lives; give its name, such as "numpy.linalg.inv"'
    )


@contextmanager
def cpu_budget(times: float) -> Iterator[None]:
    """Fail if the student's calls within the block take more than `times` the model answer's CPU time."""
    now = trace.get()
    if not 1 < times < math.inf or now.cpu is not None:
        raise ValueError("a cpu_budget is more than 1, and holds no other")
    known, now.budgets = now.precedent.seconds, now.budgets + 1
    if not (now.learning or known):
        raise ValueError("the model answer never reached this cpu_budget")
    budget = math.inf if now.learning else max(times * known[min(now.budgets, len(known)) - 1], _LEAST_BUDGET)
    now.cpu, now.cpu_limit = 0.0, _HOPELESS * budget
    try:
        yield
    except Failed as failed:
        if failed.message.kind != "out_of_time" or failed.message.details["limit"] != now.cpu_limit:
            raise
        now.cpu = math.inf
    finally:
        used, now.cpu, now.cpu_limit = now.cpu, None, math.inf
    if now.learning:
        known.append(used)
        return
    share = used / budget
    now.gauge = f"{'over 3' if used == math.inf else f'{share:.2g}'} of the CPU budget", 0.5 < share < 2
    if share > 1:
        raise Failed("too_slow", times=times, narrowly=share < _HOPELESS)
