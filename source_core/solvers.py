"""The naive mean-field and TAP equations: their fixed points and the transitions they predict."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .inputs import Array, NotConverged

TOLERANCE = 1e-11  # the largest residual that counts as a fixed point


def _reaction(J_squared: Array, m: Array, beta: float) -> Array:
    return beta * m * (J_squared @ (1 - m * m))


def _mismatch(J: Array, b: Array, beta: float, tap: bool) -> Callable[[Array], Array]:
    """The equations' right side minus their left, as a function of m."""
    J_squared = J * J
    return lambda m: np.tanh(beta * (b + J @ m - (_reaction(J_squared, m, beta) if tap else 0))) - m


def onsager_term(J: ArrayLike, m: ArrayLike, beta: float) -> Array:
    """β m_i Σ_j J_ij² (1 − m_j²), which TAP subtracts from the field on each spin."""
    J = inputs.couplings(J)
    return _reaction(J * J, inputs.magnetisations(m, len(J)), inputs.number("beta", beta, low=0))


def residual(J: ArrayLike, b: ArrayLike, beta: float, tap: bool, m: ArrayLike) -> float:
    """The largest difference between the two sides of the equations at m."""
    J, b, beta = inputs.system(J, b, beta)
    return float(np.abs(_mismatch(J, b, beta, tap)(inputs.vector("m", m, len(b)))).max())


def mean_field(J: ArrayLike, b: ArrayLike, beta: float, tap: bool, iters: int = 3000) -> Array:
    """A fixed point of the naive or TAP equations: where there are several, the one reached from m = 0.

    Half-and-half mixing can circle a TAP solution for ever, so gentler mixing follows it, and then a
    root finder. Each gets `iters` steps. Raises NotConverged if none arrives.
    """
    J, b, beta = inputs.system(J, b, beta)
    iters = inputs.count("iters", iters)
    mismatch = _mismatch(J, b, beta, tap)
    for mixing in (0.5, 0.05):
        m: Array = np.zeros(len(b))
        for _ in range(iters):
            step = mismatch(m)
            if np.abs(step).max() < TOLERANCE:
                return m
            m += mixing * step

    from scipy.optimize import root  # slow to import and seldom needed

    m = np.asarray(root(mismatch, m, tol=1e-14, options={"maxfev": iters}).x)
    if not (left := np.abs(mismatch(m)).max()) < TOLERANCE:
        raise NotConverged(f"mean field did not converge in {iters} steps: the residual is {left:.2g}")
    return m


def naive_transition_temperature(J: ArrayLike) -> float:
    """The kT below which m = 0 is unstable in naive mean field: J's largest eigenvalue."""
    return float(np.linalg.eigvalsh(inputs.couplings(J))[-1])


def tap_transition_temperature(J: ArrayLike) -> float:
    """The same for TAP, with Σ_j J_ij² replaced by its mean v over the spins.

    Near m = 0 the equations turn unstable where kT + v/kT meets the largest eigenvalue. Random
    couplings only touch that curve, at its minimum kT = √v, and a finite sample may fall just short
    of it; the minimum is returned then.
    """
    J = inputs.couplings(J)
    top, v = naive_transition_temperature(J), (J * J).sum() / len(J)
    return float((top + np.sqrt(top**2 - 4 * v)) / 2 if top**2 > 4 * v else np.sqrt(v))
