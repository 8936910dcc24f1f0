import pytest

import source_core
from autograder.checks import assert_close

TYPED, COMPUTED = 1e-3, 1e-4  # tolerances, as the notebook states them


@pytest.fixture
def high_rates(rng):
    return [rng.uniform(0.6, 0.7), rng.uniform(0.86, 0.95), 1.0]


@pytest.fixture
def low_rates(rng):
    return [rng.uniform(0.3, 0.4), rng.uniform(0.05, 0.15), 0.0, 0.5]


@pytest.mark.points(2)
def test_joint_table_mostly_agreeing(student, high_rates):
    """The table for coins that mostly agree [ko] 주로 같은 면이 나오는 동전의 표"""
    for agree in high_rates:
        assert_close(student.joint_table(agree), source_core.joint_table(agree), atol=COMPUTED)


@pytest.mark.points(1)
def test_joint_table_mostly_differing(student, low_rates):
    """The table for coins that agree half the time or less [ko] 같은 면이 절반 이하로 나오는 동전의 표"""
    for agree in low_rates:
        assert_close(student.joint_table(agree), source_core.joint_table(agree), atol=COMPUTED)


@pytest.mark.points(2)
def test_pair_mean_mostly_agreeing(student, high_rates):
    """The pair mean of coins that mostly agree [ko] 주로 같은 면이 나오는 동전의 짝의 평균"""
    for agree in high_rates:
        assert_close(student.pair_mean(agree), source_core.pair_mean(agree), atol=COMPUTED)


@pytest.mark.points(1)
def test_pair_mean_mostly_differing(student, low_rates):
    """The pair mean of coins that agree half the time or less
    [ko] 같은 면이 절반 이하로 나오는 동전의 짝의 평균"""
    for agree in low_rates:
        assert_close(student.pair_mean(agree), source_core.pair_mean(agree), atol=COMPUTED)


@pytest.mark.points(2)
def test_p_both_heads(student):
    """The chance that both tied coins show heads [ko] 묶인 동전이 둘 다 앞면일 확률"""
    assert_close(student.p_both_heads, source_core.joint_table(0.8)[0, 0], atol=TYPED)


@pytest.mark.points(1)
def test_pair_mean_tied(student):
    """The pair mean with the band [ko] 고무줄이 있을 때 짝의 평균"""
    assert_close(student.pair_mean_tied, source_core.pair_mean(0.8), atol=TYPED)


@pytest.mark.points(1)
def test_pair_mean_untied(student):
    """The pair mean without the band [ko] 고무줄이 없을 때 짝의 평균"""
    assert_close(student.pair_mean_untied, source_core.pair_mean(0.5), atol=TYPED)
