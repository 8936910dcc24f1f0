import numpy as np
import pytest

import source_core
from autograder.checks import assert_close

TYPED, COMPUTED = 1e-3, 1e-4  # tolerances, as the notebook states them
AGREE = 0.8808


def images(rng, agreeing, differing):
    """Each label is on exactly half of them, so that every sound way to fit K gives the same value."""
    half = np.array([[1, 1]] * agreeing + [[1, -1]] * differing)
    return rng.permutation(np.vstack([half, -half]))


@pytest.mark.points(2)
def test_independent_labels(student, rng):
    """P(both) for independent labels with unequal means [ko] 평균이 서로 다른 독립 라벨이 둘 다 붙을 확률"""
    for sign1, sign2 in [(1, -1), (1, 1), (-1, -1)]:
        m1, m2 = sign1 * rng.uniform(0.6, 0.8), sign2 * rng.uniform(0.2, 0.4)
        assert_close(
            student.p_both_independent(m1, m2), source_core.p_both_independent(m1, m2), atol=COMPUTED
        )


@pytest.mark.points(2)
def test_coupling_of_agreeing_labels(student, rng):
    """K for labels that mostly agree [ko] 주로 일치하는 라벨의 K"""
    for samples in images(rng, rng.integers(70, 90), 30), images(rng, rng.integers(180, 250), 9):
        expected = source_core.coupling_from_samples(samples)
        assert_close(student.coupling_from_samples(samples), expected, atol=COMPUTED)


@pytest.mark.points(1)
def test_coupling_of_opposed_labels(student, rng):
    """K for labels that avoid each other [ko] 서로 피하는 라벨의 K"""
    for samples in images(rng, 11, rng.integers(30, 60)), images(rng, 1, rng.integers(5, 9)):
        expected = source_core.coupling_from_samples(samples)
        assert_close(student.coupling_from_samples(samples), expected, atol=COMPUTED)


@pytest.mark.points(2)
def test_coupled_labels(student, rng):
    """P(both) at weak, strong and negative K [ko] K가 약할 때, 강할 때, 음수일 때 둘 다 붙을 확률"""
    for K in rng.uniform(0.3, 0.7), rng.uniform(1.5, 3), rng.uniform(-1.4, -0.6):
        assert_close(student.p_both_pairwise(K), source_core.p_both_pairwise(K), atol=COMPUTED)


@pytest.mark.points(1)
def test_terms_without_couplings(student, rng):
    """The terms in Z when it factorises [ko] Z가 곱으로 쪼개질 때 항의 수"""
    for n in rng.integers([7, 100], [20, 1000]).tolist():
        assert_close(student.z_terms(n, False), source_core.z_terms(n, False))


@pytest.mark.points(1)
def test_terms_with_couplings(student, rng):
    """The terms in Z with couplings, for few labels and for hundreds
    [ko] 결합이 있을 때 항의 수(라벨이 적을 때와 수백 개일 때)"""
    for n in rng.integers([7, 100], [20, 1000]).tolist():
        assert_close(student.z_terms(n, True), source_core.z_terms(n, True), rtol=1e-9)


@pytest.mark.points(1)
def test_p_both_means_only(student):
    """Sea and boat together, keeping only the means [ko] 평균만 지킬 때 「바다」와 「배」가 함께 붙을 확률"""
    assert_close(student.p_both_means_only, source_core.p_both_independent(0, 0), atol=TYPED)


@pytest.mark.points(1)
def test_label_pair_mean(student):
    """The pair mean of sea and boat [ko] 「바다」와 「배」의 짝의 평균"""
    assert_close(student.label_pair_mean, source_core.pair_mean(AGREE), atol=TYPED)


@pytest.mark.points(1)
def test_multiplier(student):
    """The multiplier K [ko] 승수 K"""
    assert_close(student.multiplier_K, source_core.maxent_coupling(AGREE), atol=TYPED)


@pytest.mark.points(1)
def test_p_both_with_pair(student):
    """Sea and boat together, keeping the pair mean [ko] 짝의 평균까지 지킬 때 함께 붙을 확률"""
    expected = source_core.p_both_pairwise(source_core.maxent_coupling(AGREE))
    assert_close(student.p_both_with_pair, expected, atol=TYPED)


@pytest.mark.points(1)
def test_terms_means_only(student):
    """The terms for 1000 independent labels [ko] 독립인 라벨 1000개의 항의 수"""
    assert_close(student.terms_means_only, source_core.z_terms(1000, False))


@pytest.mark.points(1)
def test_terms_with_pairs(student):
    """The terms for 1000 coupled labels [ko] 결합이 있는 라벨 1000개의 항의 수"""
    assert_close(student.terms_with_pairs, source_core.z_terms(1000, True), rtol=0.01)
