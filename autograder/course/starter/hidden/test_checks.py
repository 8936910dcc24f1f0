"""Hidden checks. Students see each docstring and the points, and nothing else."""

import numpy as np
import pytest

from autograder.checks import assert_close


@pytest.mark.points(3)
def test_rescale(student, rng):
    """Random values, negative ones among them [ko] 음수가 섞인 무작위 값"""
    for size in (2, 7, 40):
        values = rng.normal(0, 5, size)
        expected = np.interp(values, [values.min(), values.max()], [0, 1])
        assert_close(student.rescale(values), expected, atol=1e-4)


@pytest.mark.points(1)
def test_position(student):
    """Where 15 lands [ko] 15가 옮겨 가는 자리"""
    assert_close(student.position, np.interp(15, [10, 30], [0, 1]), atol=1e-3)
