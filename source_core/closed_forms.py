"""Problems 3 (tied coins), 4 (two labels) and 10 (the echo), and the neurons' data of Problem 11."""

import math

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .inputs import Array


def joint_table(agree: float) -> Array:
    """P(s₁, s₂) for two fair coins that agree with probability `agree`. Index 0 is +1, index 1 is −1."""
    agree = inputs.number("agree", agree, 0, 1)
    return np.where(np.eye(2, dtype=bool), agree / 2, (1 - agree) / 2)


def pair_mean(agree: float) -> float:
    """⟨s₁s₂⟩ for spins that agree with probability `agree`."""
    return 2 * inputs.number("agree", agree, 0, 1) - 1


def maxent_coupling(agree: float) -> float:
    """K in p ∝ exp(K s₁s₂) for two unbiased labels that agree with probability `agree`."""
    if abs(mean := pair_mean(agree)) == 1:
        raise ValueError("labels that always or never agree have an infinite coupling")
    return math.atanh(mean)


def coupling_from_samples(samples: ArrayLike) -> float:
    """The same K from rows of two ±1 labels."""
    samples = inputs.finite("samples", samples)
    if samples.ndim != 2 or samples.shape[1] != 2 or not samples.size or (np.abs(samples) != 1).any():
        raise ValueError("samples must be rows of two labels, each +1 or -1")
    return maxent_coupling(float(np.mean(samples[:, 0] == samples[:, 1])))


def p_both_independent(m1: float, m2: float) -> float:
    """P(+1, +1) under the maximum-entropy model that keeps only the means."""
    return (1 + inputs.number("m1", m1, -1, 1)) * (1 + inputs.number("m2", m2, -1, 1)) / 4


def p_both_pairwise(K: float) -> float:
    """P(+1, +1) under p ∝ exp(K s₁s₂)."""
    return (1 + math.tanh(inputs.number("K", K))) / 4


def z_terms(n: int, pairwise: bool) -> int:
    """How many terms Z needs for n labels: two per label if it factorises, else one per state."""
    n = inputs.count("n", n)
    return 1 << n if pairwise else 2 * n


def echo(friends: int, mixing: float, message: float) -> float:
    """How much of my own message is in the sum of the replies."""
    return (
        inputs.count("friends", friends, 0)
        * inputs.number("mixing", mixing)
        * inputs.number("message", message)
    )


def own_opinion(total: float, friends: int, mixing: float, message: float) -> float:
    """The sum of the replies without my echo."""
    return inputs.number("total", total) - echo(friends, mixing, message)


def uniform_moments(n: int, firing: float, pair: float) -> tuple[Array, Array]:
    """m and C of n spins that are each +1 with probability `firing`, and share ⟨s_i s_j⟩ = `pair`."""
    m = np.full(inputs.count("n", n), 2 * inputs.number("firing", firing, 0, 1) - 1)
    return m, np.where(np.eye(n, dtype=bool), 1, inputs.number("pair", pair, -1, 1)) - np.outer(m, m)
