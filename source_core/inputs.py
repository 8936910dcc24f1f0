"""Turn arguments into checked arrays, or raise an error that names what is wrong with them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


class NotConverged(ArithmeticError):
    """A solver found no solution. Its last iterate is never returned in place of one."""


def finite(name: str, value: ArrayLike) -> Array:
    try:
        array = np.asarray(value).astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold real numbers only") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but contains NaN or infinity")
    return array


def number(name: str, value: float, low: float = -np.inf, high: float = np.inf) -> float:
    array = finite(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}")
    if not low <= array <= high:
        raise ValueError(f"{name} must lie between {low} and {high}, not {value}")
    return float(array)


def count(name: str, value: int, low: int = 1) -> int:
    if not isinstance(value, int | np.integer) or value < low:
        raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r}")
    return int(value)


def symmetric(name: str, value: ArrayLike) -> Array:
    matrix = finite(name, value)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"{name} must be a square matrix, not of shape {matrix.shape}")
    gap = np.abs(matrix - matrix.T)
    if gap.max() > 1e-10 * np.abs(matrix).max():
        i, j = divmod(int(gap.argmax()), len(matrix))
        raise ValueError(f"{name} must be symmetric, but {name}[{i}, {j}] differs from {name}[{j}, {i}]")
    return matrix


def couplings(value: ArrayLike) -> Array:
    J = symmetric("J", value)
    if J.diagonal().any():
        raise ValueError("J must have a zero diagonal")
    return J


def vector(name: str, value: ArrayLike, n: int) -> Array:
    array = finite(name, value)
    if array.shape != (n,):
        raise ValueError(f"{name} must have one entry per spin, shape ({n},), not {array.shape}")
    return array


def magnetisations(value: ArrayLike, n: int) -> Array:
    m = vector("m", value, n)
    if np.abs(m).max() > 1:
        raise ValueError("m must lie between -1 and 1")
    return m


def system(J: ArrayLike, b: ArrayLike, beta: float) -> tuple[Array, Array, float]:
    matrix = couplings(J)
    return matrix, vector("b", b, len(matrix)), number("beta", beta, low=0)
