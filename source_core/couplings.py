"""Coupling matrices: random, fully connected and on a lattice."""

import numpy as np

from . import inputs
from .inputs import Array


def random_couplings(n: int, rng: np.random.Generator) -> Array:
    """J_ij ~ Normal(0, 1/N). A full N×N matrix is drawn and its upper triangle kept, as in the book."""
    upper = np.triu(rng.normal(0, inputs.count("n", n) ** -0.5, (n, n)), 1)
    return upper + upper.T


def random_system(n: int, rng: np.random.Generator, bias: float = 0.5) -> tuple[Array, Array]:
    """Random couplings, then biases of standard deviation `bias`."""
    return random_couplings(n, rng), rng.normal(0, inputs.number("bias", bias, low=0), n)


def fully_connected(n: int, strength: float = 1.0) -> Array:
    """strength / N between every two spins."""
    return inputs.number("strength", strength) / inputs.count("n", n) * (1 - np.eye(n))


def lattice(shape: tuple[int, ...], strength: float = 1.0, periodic: bool = True) -> Array:
    """Nearest neighbours on a grid. A periodic side of length 2 joins its sites twice."""
    sites = np.arange(np.prod([inputs.count("each side", side) for side in shape])).reshape(shape)
    J = np.zeros((sites.size, sites.size))
    for axis, side in enumerate(shape):
        starts = np.arange(side if periodic and side > 1 else side - 1)
        J[sites.take(starts, axis), sites.take((starts + 1) % side, axis)] += 1
    return inputs.number("strength", strength) * (J + J.T)
