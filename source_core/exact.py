"""Exact sums over all 2^N states.

Each half of the spins is enumerated alone. One matrix product joins the halves into a table of
log-weights, a block of rows at a time, so memory grows as 2^(N/2).
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .inputs import Array

MAX_SPINS = 30
_BLOCK = 1 << 15  # weights held at once: few enough to stay in the processor's cache


@cache
def _states(n: int) -> Array:
    bits = np.unpackbits(np.arange(2**n, dtype="<u2")[:, None].view(np.uint8), axis=1, bitorder="little")
    return 2.0 * bits[:, :n] - 1


def _enumerate(J: ArrayLike, b: ArrayLike, beta: float, pairs: bool) -> tuple[float, Array, Array]:
    """Return log Z, the means and, if `pairs`, the matrix of pair means."""
    J, b, beta = inputs.system(J, b, beta)
    n, half = len(b), len(b) // 2
    if n > MAX_SPINS:
        raise ValueError(f"exact enumeration is limited to {MAX_SPINS} spins; this system has {n}")
    if not np.isfinite(2 * beta * float(np.abs(J).sum() + np.abs(b).sum())):
        raise ValueError("beta times the energy is too large for floating point")
    J, b = beta * J, beta * b
    A, B = _states(half), _states(n - half)
    own_a = ((0.5 * A @ J[:half, :half] + b[:half]) * A).sum(axis=1)
    own_b = ((0.5 * B @ J[half:, half:] + b[half:]) * B).sum(axis=1)
    left = np.column_stack([A @ J[:half, half:], own_a, np.ones(len(A))])
    right = np.vstack([B.T, np.ones(len(B)), own_b])

    weight_a, weight_b, cross = np.zeros(len(A)), np.zeros(len(B)), np.zeros((half, n - half))
    peak = -np.inf  # all sums are kept relative to the largest log-weight so far, so none overflows
    step = min(len(A), max(4, _BLOCK // len(B)))
    block = np.empty((step, len(B)))
    for start in range(0, len(A), step):
        rows = slice(start, start + step)
        np.matmul(left[rows], right, out=block)
        if (top := block.max()) > peak:
            for total in (weight_a, weight_b, cross):
                total *= np.exp(peak - top)
            peak = top
        block -= peak
        np.exp(block, out=block)
        weight_a[rows] = block @ right[-2]
        weight_b += left[rows, -1] @ block
        if pairs:
            cross += A[rows].T @ (block @ B)

    Z = weight_a.sum()
    means = np.concatenate([weight_a @ A, weight_b @ B]) / Z
    if pairs:
        cross = np.block([[A.T * weight_a @ A, cross], [cross.T, B.T * weight_b @ B]]) / Z
    return float(peak + np.log(Z)), means.clip(-1, 1), cross


def log_partition(J: ArrayLike, b: ArrayLike, beta: float) -> float:
    """log Z."""
    return _enumerate(J, b, beta, pairs=False)[0]


def exact_m(J: ArrayLike, b: ArrayLike, beta: float) -> Array:
    """The N magnetisations ⟨s_i⟩."""
    return _enumerate(J, b, beta, pairs=False)[1]


def exact_correlations(J: ArrayLike, b: ArrayLike, beta: float) -> Array:
    """The N×N pair means ⟨s_i s_j⟩."""
    return _enumerate(J, b, beta, pairs=True)[2]


def exact_moments(J: ArrayLike, b: ArrayLike, beta: float) -> tuple[Array, Array]:
    """The magnetisations m and the connected covariance C_ij = ⟨s_i s_j⟩ − m_i m_j."""
    _, m, pairs = _enumerate(J, b, beta, pairs=True)
    return m, (pairs + pairs.T) / 2 - np.outer(m, m)
