"""Couplings from measured magnetisations m and connected covariance C, at β = 1."""

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .exact import exact_moments, log_partition
from .inputs import Array, NotConverged

MAX_FITTED_SPINS = 20


def naive_inverse(C: ArrayLike) -> Array:
    """J_ij = −(C⁻¹)_ij, with a zero diagonal."""
    C = inputs.symmetric("C", C)
    spectrum = np.linalg.eigvalsh(C)
    if np.abs(spectrum).min() <= 1e-12 * np.abs(spectrum).max():
        raise ValueError("C is singular: some spin is constant or is determined by the others")
    if spectrum[0] < 0:
        raise ValueError("C is not positive definite, so it is no covariance matrix")
    precision = np.linalg.inv(C)
    return np.where(np.eye(len(C), dtype=bool), 0, -(precision + precision.T) / 2)


def tap_inverse(m: ArrayLike, C: ArrayLike) -> Array:
    """The root of (C⁻¹)_ij = −J_ij − 2 J_ij² m_i m_j that becomes the naive one as m_i m_j → 0."""
    naive = naive_inverse(C)
    m = inputs.magnetisations(m, len(naive))
    discriminant = 1 + 8 * np.outer(m, m) * naive
    if discriminant.min() < 0:
        i, j = divmod(int(discriminant.argmin()), len(m))
        raise ValueError(
            f"no real TAP coupling for the pair ({i}, {j}): "
            f"the discriminant is negative ({discriminant[i, j]:.3f})"
        )
    return np.asarray(2 * naive / (1 + np.sqrt(discriminant)))


def maximum_likelihood_inverse(m: ArrayLike, C: ArrayLike) -> tuple[Array, Array]:
    """The J and b whose exact magnetisations and covariance are m and C."""
    from scipy.optimize import minimize, root  # slow to import and seldom needed

    n = len(naive_inverse(C))
    if n > MAX_FITTED_SPINS:
        raise ValueError(f"exact fitting is limited to {MAX_FITTED_SPINS} spins; these data have {n}")
    m, C = inputs.magnetisations(m, n), inputs.symmetric("C", C)
    if not np.allclose(C.diagonal(), 1 - m * m, rtol=0, atol=1e-6):
        raise ValueError("C's diagonal must be 1 − m², the variance of a ±1 spin")
    upper = np.triu_indices(n, 1)
    for i, j in zip(*upper, strict=True):
        if min((1 + s * m[i]) * (1 + t * m[j]) + s * t * C[i, j] for s in (1, -1) for t in (1, -1)) < 1e-12:
            raise ValueError(f"no finite coupling for the pair ({i}, {j}): one of its states never occurs")

    def unpack(theta: Array) -> tuple[Array, Array]:
        J = np.zeros((n, n))
        J[upper] = theta[n:]
        return J + J.T, theta[:n]

    def statistics(means: Array, covariance: Array) -> Array:
        return np.concatenate([means, (covariance + np.outer(means, means))[upper]])

    measured = statistics(m, C)

    def loss(theta: Array) -> float:
        return log_partition(*unpack(theta), 1) - float(theta @ measured)

    def gradient(theta: Array) -> Array:
        return statistics(*exact_moments(*unpack(theta), 1)) - measured

    # The loss is convex, so descent gets close from anywhere; the root finder adds the last digits.
    rough = minimize(loss, np.zeros(len(measured)), jac=gradient, method="L-BFGS-B").x
    theta = root(gradient, rough, tol=1e-13).x
    if not np.abs(gradient(theta)).max() < 1e-9:
        raise NotConverged("the fit did not converge: no distribution of spins may have these m and C")
    return unpack(theta)
