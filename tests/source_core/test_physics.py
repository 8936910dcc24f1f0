"""source_core against the book's figures and against values found without it."""

import itertools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp

import source_core as core


def test_problem_3():
    assert core.joint_table(0.8) == approx(np.array([[0.4, 0.1], [0.1, 0.4]]))
    assert (core.pair_mean(0.8), core.pair_mean(0.5)) == approx((0.6, 0))


def test_problem_4():
    K = core.maxent_coupling(0.8808)
    assert (core.p_both_independent(0, 0), core.pair_mean(0.8808)) == approx((0.25, 0.7616))
    assert (round(K, 3), core.p_both_pairwise(K)) == approx((1, 0.4404))
    assert core.coupling_from_samples([[1, 1], [-1, -1], [1, 1], [1, -1]]) == approx(math.log(3) / 2)
    assert core.z_terms(1000, False) == 2000
    assert core.z_terms(np.int64(1000), True) == 2**1000
    assert f"{core.z_terms(1000, True):.2e}" == "1.07e+301"


def test_problem_10():
    assert (core.own_opinion(3, 100, 0.02, 1), core.echo(1000, 0.002, 1)) == approx((1, 2))
    assert core.onsager_term([[0, 2], [2, 0]], [0.5, -0.2], 0.5) == approx([0.96, -0.3])


def test_problem_11a():
    assert core.approximation_errors(0.6, np.random.default_rng(0)) == approx((0.191, 0.018), abs=5e-4)


def test_problem_11b():
    m, C = core.uniform_moments(5, 0.18, 0.512)
    found = core.naive_inverse(C), core.tap_inverse(m, C), core.maximum_likelihood_inverse(m, C)[0]
    for J, value in zip(found, (0.20984, 0.18254, 0.16692), strict=True):
        assert approx(value * (1 - np.eye(5)), abs=5e-6) == J


def test_three_temperatures_and_the_transition():
    rng = np.random.default_rng(0)
    for beta, errors in {0.5: (0.108, 0.009), 0.8: (0.294, 0.040), 1.0: (0.347, 0.077)}.items():
        assert core.approximation_errors(beta, rng) == approx(errors, abs=5e-4)
    J = core.random_couplings(2000, rng)
    assert core.naive_transition_temperature(J) == approx(1.988, abs=5e-4)
    assert core.tap_transition_temperature(J) == approx(1, abs=5e-3)


def test_the_seven_systems_that_half_mixing_misses_are_solved():
    rng = np.random.default_rng(0)
    systems = [core.random_system(16, rng) for _ in range(150)][100:]
    iterates = []
    for J, b in systems:
        m = np.zeros(16)
        for _ in range(3000):
            m = (m + np.tanh(b + J @ m - m * (J**2 @ (1 - m**2)))) / 2
        iterates.append(m)
        assert core.residual(J, b, 1, True, core.mean_field(J, b, 1, True)) < 1e-10
    residuals = [core.residual(J, b, 1, True, m) for (J, b), m in zip(systems, iterates, strict=True)]
    stuck = [left for left in residuals if left > 1e-3]
    assert (len(stuck), min(stuck), max(stuck)) == approx((7, 0.15, 0.77), abs=0.01)
    assert core.mean_error(iterates, [core.exact_m(J, b, 1) for J, b in systems]) == approx(0.082, abs=5e-4)


def test_transitions_of_ordered_couplings():
    square = core.lattice((6, 6))
    assert core.naive_transition_temperature(square) == approx(4)
    assert core.tap_transition_temperature(square) == approx(2, abs=1e-6)
    assert core.tap_transition_temperature(core.fully_connected(200)) == approx(1, abs=0.02)


def test_two_spins():
    K, h = 0.7 * 1.3, 0.7 * 0.4
    Z = 2 * math.exp(K) * math.cosh(2 * h) + 2 * math.exp(-K)
    system = [[0, 1.3], [1.3, 0]], [0.4, 0.4], 0.7
    assert core.log_partition(*system) == approx(math.log(Z))
    assert core.exact_m(*system) == approx([2 * math.exp(K) * math.sinh(2 * h) / Z] * 2)


def test_open_chain():
    system = core.lattice((11,), 0.8, periodic=False), np.zeros(11), 0.9
    assert core.log_partition(*system) == approx(math.log(2) + 10 * math.log(2 * math.cosh(0.72)))
    assert core.exact_correlations(*system)[0] == approx(math.tanh(0.72) ** np.arange(11))


@pytest.mark.parametrize("n", [3, 19, 26])
def test_ring_by_its_transfer_matrix_in_little_memory(n):
    s = np.array([1, -1])
    power = np.linalg.matrix_power(np.exp(0.8 * (0.6 * np.outer(s, s) + 0.15 * np.add.outer(s, s))), n)
    system = core.lattice((n,), 0.6), np.full(n, 0.3), 0.8
    tracemalloc.start()
    log_z, m = core.log_partition(*system), core.exact_m(*system)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert log_z == approx(math.log(power.trace()))
    assert m == approx(np.full(n, s @ power.diagonal() / power.trace()))
    assert peak < 50e6


@pytest.mark.parametrize("beta", [0.5, 2, 5000])
def test_fully_connected_by_total_magnetisation(beta):
    n = 20
    total = np.arange(-n, n + 1, 2)
    logs = np.log([math.comb(n, k) for k in range(n + 1)]) + beta * ((total**2 - n) / (2 * n) + 0.1 * total)
    system = core.fully_connected(n), np.full(n, 0.1), beta
    assert core.log_partition(*system) == approx(logsumexp(logs))
    assert core.exact_m(*system) == approx(np.full(n, np.exp(logs - logsumexp(logs)) @ total / n))


@pytest.mark.parametrize("beta", [0, 0.1, 0.44, 1, 300])
def test_torus_by_its_density_of_states(beta):
    counts, energies = [2, 32, 64, 424, 1728, 6688, 13568], [-32, -24, -20, -16, -12, -8, -4]
    expected = logsumexp(beta * np.array([*energies, 0, *np.negative(energies)]), b=[*counts, 20524, *counts])
    assert core.log_partition(core.lattice((4, 4)), np.zeros(16), beta) == approx(expected)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 8), st.integers(0, 10**6), st.floats(0, 20))
def test_halves_agree_with_the_plain_sum(n, seed, beta):
    J, b = core.random_system(n, np.random.default_rng(seed))
    states = np.array(list(itertools.product([1, -1], repeat=n)))
    logs = np.array([beta * (s @ J @ s / 2 + b @ s) for s in states])
    p = np.exp(logs - logsumexp(logs))
    assert core.exact_m(J, b, beta) == approx(p @ states, abs=1e-10)
    assert core.exact_correlations(J, b, beta) == approx(states.T * p @ states, abs=1e-10)


def test_maximum_likelihood_recovers_the_system():
    J, b = core.random_system(7, np.random.default_rng(3))
    fitted_J, fitted_b = core.maximum_likelihood_inverse(*core.exact_moments(J, b, 1))
    assert (fitted_J, fitted_b) == (approx(J, abs=1e-7), approx(b, abs=1e-7))


def test_tap_inverse_is_naive_at_zero_magnetisation():
    assert core.tap_inverse([0, 0], [[1, 0.6], [0.6, 1]])[0, 1] == approx(0.6 / 0.64)


PAIR = [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        (core.exact_m, ([[0, 1], [2, 0]], [0, 0], 1), "symmetric"),
        (core.exact_m, (np.eye(2), [0, 0], 1), "zero diagonal"),
        (core.exact_m, (PAIR, [0, np.nan], 1), "b must be finite.*NaN"),
        (core.exact_m, (PAIR, [0, 1j], 1), "real numbers"),
        (core.exact_m, (PAIR, [0], 1), "one entry per spin"),
        (core.exact_m, (PAIR, [0, 0], 1e308), "too large"),
        (core.exact_m, (np.zeros((31, 31)), np.zeros(31), 1), "limited to 30 spins"),
        (core.mean_field, (PAIR, [0, 0], np.nan, True), "beta must be finite"),
        (core.naive_inverse, (np.ones((2, 2)),), "singular"),
        (core.naive_inverse, ([[1, 2], [2, 1]],), "positive definite"),
        (core.tap_inverse, core.uniform_moments(2, 0.18, 0.30), r"pair \(0, 1\).*discriminant.*-0.067"),
        (core.maximum_likelihood_inverse, core.uniform_moments(2, 0.25, 0), "never occurs"),
        (core.maxent_coupling, (1,), "infinite"),
        (core.joint_table, (80,), "between 0 and 1"),
    ],
)
def test_bad_input_names_its_cause(function, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        function(*arguments)


def test_an_unconverged_iterate_is_never_returned():
    with pytest.raises(core.NotConverged, match="residual"):
        core.mean_field(*core.random_system(16, np.random.default_rng(0)), 0.9, True, iters=2)
