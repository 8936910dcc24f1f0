import numpy as np
import pytest
from systems import glass, magnet, recording

import source_core
from autograder.checks import assert_close

TYPED, COMPUTED, ITERATED = 1e-3, 1e-4, 2e-4  # tolerances, as the notebook states them


@pytest.fixture(scope="module")
def cases(seed):
    """Arguments with their reference results, worked out once for the whole class."""
    rng = np.random.default_rng(seed)

    def solved(function, *argument_lists):
        return [(arguments, function(*arguments)) for arguments in argument_lists]

    def systems(beta, *sizes):
        return [(*source_core.random_system(n, rng), beta) for n in sizes]

    def weak_systems(beta, tap):
        return [(*glass(rng, 9, beta), tap), (*magnet(rng, 12, beta), tap), (*glass(rng, 6, beta), tap)]

    warm, cold = rng.uniform(0.5, 0.7), rng.uniform(1.4, 1.7)
    recordings = [recording(rng, n) for n in (6, 4)]
    return {
        "exact warm": solved(source_core.exact_m, *systems(warm, 7, 4, 2)),
        "exact cold": solved(source_core.exact_m, *systems(cold, 10, 5)),
        "naive": solved(source_core.mean_field, *weak_systems(warm, False), (*glass(rng, 7, cold), False)),
        "tap warm": solved(source_core.mean_field, *weak_systems(warm, True)),
        "tap cold": solved(source_core.mean_field, *weak_systems(cold, True)),
        "naive inverse": solved(source_core.naive_inverse, *((C,) for _, C in recordings)),
        "tap inverse": solved(source_core.tap_inverse, *recordings),
        "unbiased": solved(source_core.tap_inverse, recording(rng, 5, unbiased_spin=True)),
    }


@pytest.fixture(scope="module")
def book_errors():
    return source_core.approximation_errors(0.6, np.random.default_rng(0))


@pytest.fixture(scope="module")
def neurons():
    m, C = source_core.uniform_moments(5, 0.18, 0.512)
    return m[0], source_core.naive_inverse(C)[0, 1], source_core.tap_inverse(m, C)[0, 1]


def compare(function, cases, atol, off_diagonal=False):
    for arguments, expected in cases:
        where = ~np.eye(len(expected), dtype=bool) if off_diagonal else None
        assert_close(function(*arguments), expected, atol=atol, where=where)


@pytest.mark.points(2)
def test_exact_warm(student, cases):
    """Exact magnetisations at a high temperature [ko] 높은 온도에서의 정확한 평균 방향"""
    compare(student.exact_m, cases["exact warm"], COMPUTED)


@pytest.mark.points(2)
def test_exact_cold(student, cases):
    """Exact magnetisations at a low temperature [ko] 낮은 온도에서의 정확한 평균 방향"""
    compare(student.exact_m, cases["exact cold"], COMPUTED)


def is_unfinished(result, solution):
    try:
        m = np.asarray(result, complex)
    except (TypeError, ValueError, OverflowError):
        return False
    return m.shape == np.shape(solution) and np.isfinite(m).all() and np.abs(m - solution).max() > ITERATED


@pytest.mark.points(1)
def test_naive_solution(student, cases):
    """The naive mean-field solution [ko] 순진한 평균장의 해"""
    compare(student.mean_field, cases["naive"], ITERATED)


@pytest.mark.points(1)
def test_iteration_limit(student, cases):
    """The naive solution, and an early stop when `iters` is small
    [ko] 순진한 평균장의 해, 그리고 `iters`가 작을 때 일찍 멈추기"""
    solved = []
    for arguments, expected in cases["naive"]:
        solution = student.mean_field(*arguments)
        assert_close(solution, expected, atol=ITERATED)
        solved.append((arguments, solution))
    # One unfinished system is proof enough. Newton's method can solve them all in two steps, but not in one.
    for iters in (2, 1):
        if any(is_unfinished(student.mean_field(*arguments, iters), m) for arguments, m in solved):
            return
    pytest.fail(
        "With `iters` set to 1 or 2, mean_field must stop after that many steps and return the last m: "
        "one finite number per spin, not yet the solution. "
        "[ko] `iters`가 1이나 2이면 mean_field는 그만큼만 반복하고 마지막 m을 반환해야 합니다. "
        "이 m은 스핀마다 유한한 값이 하나씩 있고, 아직 해에는 이르지 못한 값입니다."
    )


@pytest.mark.points(2)
def test_tap_warm(student, cases):
    """The TAP solution at a high temperature [ko] 높은 온도에서의 TAP 방정식의 해"""
    compare(student.mean_field, cases["tap warm"], ITERATED)


@pytest.mark.points(1)
def test_tap_cold(student, cases):
    """The TAP solution with weak couplings at a low temperature
    [ko] 결합이 약하고 온도가 낮을 때 TAP 방정식의 해"""
    compare(student.mean_field, cases["tap cold"], ITERATED)


@pytest.mark.points(1)
def test_error_measure(student, rng):
    """The mean error of systems that are off by different amounts
    [ko] 틀린 정도가 서로 다른 계들의 평균 오차"""
    for systems, spins in (4, 9), (7, 3):
        exact = rng.uniform(-0.5, 0.5, (systems, spins))
        approximate = exact + rng.normal(size=exact.shape) * np.geomspace(0.01, 0.3, systems)[:, None]
        expected = source_core.mean_error(approximate, exact)
        assert_close(student.mean_error(approximate, exact), expected, atol=COMPUTED)


@pytest.mark.points(1)
def test_naive_error(student, book_errors):
    """The naive error over the 50 systems [ko] 계 50개에서 순진한 평균장의 오차"""
    assert_close(student.naive_error, book_errors[0], atol=TYPED)


@pytest.mark.points(1)
def test_tap_error(student, book_errors):
    """The TAP error over the 50 systems [ko] 계 50개에서 TAP의 오차"""
    assert_close(student.tap_error, book_errors[1], atol=TYPED)


@pytest.mark.points(1)
def test_naive_couplings(student, cases):
    """Naive couplings between different spins [ko] 순진한 평균장으로 추정한 스핀 사이의 결합"""
    compare(student.naive_inverse, cases["naive inverse"], COMPUTED, off_diagonal=True)


@pytest.mark.points(1)
def test_naive_matrix(student, cases):
    """The whole naive matrix, with its zero diagonal [ko] 대각 원소 0까지 포함한 결합 행렬 전체"""
    compare(student.naive_inverse, cases["naive inverse"], COMPUTED)


@pytest.mark.points(1)
def test_tap_couplings(student, cases):
    """TAP couplings between different spins [ko] 서로 다른 스핀 사이의 TAP 결합 추정"""
    compare(student.tap_inverse, cases["tap inverse"], COMPUTED, off_diagonal=True)


@pytest.mark.points(1)
def test_tap_matrix(student, cases):
    """The whole TAP matrix, with its zero diagonal [ko] 대각 원소 0까지 포함한 TAP 결합 행렬"""
    compare(student.tap_inverse, cases["tap inverse"], COMPUTED)


@pytest.mark.points(1)
def test_tap_unbiased_spin(student, cases):
    """TAP couplings when one magnetisation is zero [ko] 평균 방향이 0인 스핀이 있을 때의 TAP 결합"""
    compare(student.tap_inverse, cases["unbiased"], COMPUTED, off_diagonal=True)


@pytest.mark.points(1)
def test_neuron_m(student, neurons):
    """A neuron's magnetisation [ko] 뉴런의 평균 방향"""
    assert_close(student.neuron_m, neurons[0], atol=TYPED)


@pytest.mark.points(1)
def test_neuron_naive(student, neurons):
    """The neurons' naive coupling [ko] 순진한 평균장으로 추정한 뉴런의 결합"""
    assert_close(student.neuron_J_naive, neurons[1], atol=TYPED)


@pytest.mark.points(1)
def test_neuron_tap(student, neurons):
    """The neurons' TAP coupling [ko] TAP으로 추정한 뉴런의 결합"""
    assert_close(student.neuron_J_tap, neurons[2], atol=TYPED)
