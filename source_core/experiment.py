"""Problem 11a: how far the approximations lie from the exact magnetisations."""

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .couplings import random_system
from .exact import exact_m
from .solvers import mean_field


def mean_error(approximate: ArrayLike, exact: ArrayLike) -> float:
    """The RMS error over each row's spins, averaged over the rows."""
    approximate, exact = inputs.finite("approximate", approximate), inputs.finite("exact", exact)
    if approximate.shape != exact.shape or exact.ndim != 2 or not exact.size:
        raise ValueError("approximate and exact must share one shape, (systems, spins)")
    return float(np.sqrt(((approximate - exact) ** 2).mean(axis=1)).mean())


def approximation_errors(
    beta: float, rng: np.random.Generator, n: int = 16, systems: int = 50
) -> tuple[float, float]:
    """The mean errors of naive mean field and of TAP on random systems drawn from `rng`."""
    drawn = [random_system(n, rng) for _ in range(inputs.count("systems", systems))]
    exact = [exact_m(J, b, beta) for J, b in drawn]
    naive, tap = ([mean_field(J, b, beta, tap) for J, b in drawn] for tap in (False, True))
    return mean_error(naive, exact), mean_error(tap, exact)
