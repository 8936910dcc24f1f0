"""The checks' inputs. None has β = 1, equal couplings or equal biases, each of which hides mistakes."""

import numpy as np

import source_core


def _scaled(J, beta, strength):
    """J with β‖J‖ = strength. Below 1 the naive solution is unique, and plain iteration finds it."""
    return J * strength / (beta * np.linalg.norm(J, 2))


def glass(rng, n, beta):
    J, b = source_core.random_system(n, rng)
    return _scaled(J, beta, 0.7), (b + 0.2 * np.sign(b)) / beta, beta


def magnet(rng, n, beta):
    """Positive couplings and a faint bias. Iteration is slow here, which shows up an early stop."""
    upper = np.triu(rng.uniform(0.2, 1, (n, n)), 1)
    return _scaled(upper + upper.T, beta, 0.85), rng.uniform(0.02, 0.07, n) / beta, beta


def recording(rng, n, unbiased_spin=False):
    """m and C for which every TAP coupling is real, with room to spare, and well apart from the naive one."""
    while True:
        m, C = source_core.exact_moments(*source_core.random_system(n, rng), 0.8)
        if unbiased_spin:
            m[0], C[0, 0] = 0, 1
        naive = source_core.naive_inverse(C)
        try:
            source_core.tap_inverse(np.clip(1.15 * m, -1, 1), C)
        except ValueError:
            continue
        if np.abs(naive).max() < 1.5 and np.abs(source_core.tap_inverse(m, C) - naive).max() > 0.03:
            return m, C
