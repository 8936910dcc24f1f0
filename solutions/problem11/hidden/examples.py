"""Example answers with their verdicts. The comment under a wrong one is its hint."""

import numpy as np


# %% correct: plain Python loops
import itertools
import math


def exact_m(J, b, beta):
    n, Z, totals = len(b), 0.0, [0.0] * len(b)
    for s in itertools.product((-1, 1), repeat=n):
        energy = 0.0
        for i in range(n):
            energy -= b[i] * s[i]
            for j in range(n):
                energy -= 0.5 * J[i][j] * s[i] * s[j]
        weight = math.exp(-beta * energy)
        Z += weight
        for i in range(n):
            totals[i] += weight * s[i]
    return [total / Z for total in totals]


# %% correct: softmax over the upper triangle
from itertools import product
from scipy.special import softmax


def exact_m(J, b, beta):
    S = np.array(list(product([1, -1], repeat=len(b))))
    return softmax(beta * (np.einsum("ki,ij,kj->k", S, np.triu(J), S) + S @ b)) @ S


# %% correct: float32, from the bits of a counter
def exact_m(J, b, beta):
    S = np.array([[1 if k & 2**i else -1 for i in range(len(b))] for k in range(2 ** len(b))])
    exponent = beta * (0.5 * np.sum(S @ J * S, axis=1) + S @ b)
    weights = np.exp(exponent - exponent.max()).astype(np.float32)
    return np.average(S, axis=0, weights=weights).astype(np.float32)


# %% correct: scales its arguments in place
from itertools import product


def exact_m(J, b, beta):
    J *= beta / 2
    b *= beta
    states = [np.array(s) for s in product([1, -1], repeat=len(b))]
    weights = [np.exp(s @ J @ s + b @ s) for s in states]
    return sum(w * s for w, s in zip(weights, states, strict=True)) / sum(weights)


# %% correct: the derivative of log Z
from itertools import product


def exact_m(J, b, beta):
    S = np.array(list(product([1, -1], repeat=len(b))))

    def log_z(bias):
        return np.logaddexp.reduce(beta * (np.sum(S @ J * S, axis=1) / 2 + S @ bias))

    return np.array([(log_z(b + h) - log_z(b - h)) / (2e-5 * beta) for h in 1e-5 * np.eye(len(b))])


# %% wrong: counts each pair twice [ko] 짝을 두 번씩 셈
# Each pair is counted twice: the sum over all i and j needs its factor of one half.
# [ko] 짝을 두 번씩 셌습니다. 모든 i, j에 대한 합에는 1/2을 곱해야 합니다.
from itertools import product


def exact_m(J, b, beta):
    S = np.array(list(product([1, -1], repeat=len(b))))
    weights = np.exp(beta * (np.sum(S @ J * S, axis=1) + S @ b))
    return weights @ S / weights.sum()


# %% wrong: forgets beta [ko] β를 빠뜨림
# This is the answer at β = 1: beta is missing from the exponent.
# [ko] β = 1일 때의 답입니다. 지수에 beta가 빠졌습니다.
from itertools import product


def exact_m(J, b, beta):
    S = np.array(list(product([1, -1], repeat=len(b))))
    return np.average(S, axis=0, weights=np.exp(np.sum(S @ J * S, axis=1) / 2 + S @ b))


# %% wrong: beta on the couplings only [ko] β를 결합에만 곱함
# β multiplies the biases as well as the couplings.
# [ko] β는 결합뿐 아니라 편향에도 곱해집니다.
from itertools import product


def exact_m(J, b, beta):
    S = np.array(list(product([1, -1], repeat=len(b))))
    return np.average(S, axis=0, weights=np.exp(beta * np.sum(S @ J * S, axis=1) / 2 + S @ b))


# %% wrong: the sign of the exponent [ko] 지수의 부호가 반대임
# The exponent has the wrong sign: states that follow J and b should be the likelier ones.
# [ko] 지수의 부호가 반대입니다. J와 b를 따르는 배치일수록 확률이 커야 합니다.
from itertools import product


def exact_m(J, b, beta):
    S = np.array(list(product([1, -1], repeat=len(b))))
    return np.average(S, axis=0, weights=np.exp(-beta * (np.sum(S @ J * S, axis=1) / 2 + S @ b)))


# %% wrong: spins of 0 and 1 [ko] 스핀 값을 0과 1로 둠
# The spins are +1 and -1 here, not 1 and 0.
# [ko] 여기서 스핀의 값은 1과 0이 아니라 +1과 -1입니다.
from itertools import product


def exact_m(J, b, beta):
    S = np.array(list(product([1, 0], repeat=len(b))))
    return np.average(S, axis=0, weights=np.exp(beta * (np.sum(S @ J * S, axis=1) / 2 + S @ b)))


# %% wrong: ignores the couplings [ko] 결합을 무시함
def exact_m(J, b, beta):
    return np.tanh(beta * b)


# %% wrong: one number for all spins [ko] 스핀 전체에 값 하나만 반환함
def exact_m(J, b, beta):
    return np.tanh(beta * b).mean()


# %% correct: undamped, from the uncoupled solution
def mean_field(J, b, beta, tap, iters=3000):
    m = np.tanh(beta * b)
    for _ in range(iters):
        m, old = np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2)))), m
        if np.linalg.norm(m - old) < 1e-6:
            break
    return m


# %% correct: gentle steps from a random start
def mean_field(J, b, beta, tap, iters=3000):
    m = np.random.default_rng().uniform(-0.5, 0.5, len(b))
    for _ in range(iters):
        reaction = beta * m * (J**2 @ (1 - m**2)) if tap else 0
        m = 0.95 * m + 0.05 * np.tanh(beta * (b + J @ m - reaction))
    return m


# %% correct: a root finder
from scipy.optimize import fsolve


def mean_field(J, b, beta, tap, iters=3000):
    def gap(m):
        return m - np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2))))

    return fsolve(gap, np.zeros(len(b)), xtol=1e-10, maxfev=iters)


# %% correct: Newton's method, from the uncoupled solution
def mean_field(J, b, beta, tap, iters=3000):
    def gap(m):
        return m - np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2))))

    m = np.tanh(beta * b)
    for _ in range(iters):
        if np.abs(gap(m)).max() < 1e-9:
            break
        slopes = np.array([gap(m + h) - gap(m - h) for h in 1e-6 * np.eye(len(b))]).T / 2e-6
        m = m - np.linalg.solve(slopes, gap(m))
    return m


# %% correct: Anderson mixing
def mean_field(J, b, beta, tap, iters=3000):
    m, images, gaps = np.zeros(len(b)), [], []
    for _ in range(iters):
        image = np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2))))
        if np.abs(image - m).max() < 1e-9:
            break
        images, gaps = [*images[-4:], image], [*gaps[-4:], image - m]
        weights = np.linalg.lstsq(np.diff(gaps, axis=0).T, gaps[-1], rcond=None)[0]
        m = image - weights @ np.diff(images, axis=0)
    return m


# %% correct: one spin at a time, in lists
import math


def mean_field(J, b, beta, tap, iters=3000):
    spins, m = range(len(b)), [0.0] * len(b)
    for _ in range(iters):
        before = list(m)
        for i in spins:
            h = b[i] + sum(J[i][j] * m[j] for j in spins)
            if tap:
                h -= beta * m[i] * sum(J[i][j] ** 2 * (1 - m[j] ** 2) for j in spins)
            m[i] = math.tanh(beta * h)
        if max(abs(m[i] - before[i]) for i in spins) < 1e-7:
            break
    return m


# %% correct: float32, with its arguments scaled in place
def mean_field(J, b, beta, tap, iters=3000):
    J *= beta
    b *= beta
    m = np.zeros(len(b), dtype=np.float32)
    for _ in range(min(iters, 300)):
        m += 0.7 * (np.tanh(b + J @ m - tap * m * (J**2 @ (1 - m**2))) - m)
    return m


# %% wrong: leaves out the reaction term [ko] 반작용 항을 빠뜨림
# This is the naive answer: the reaction term is missing.
# [ko] 지금 답은 순진한 평균장의 답입니다. 반작용 항이 빠졌습니다.
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(min(iters, 300)):
        m = (m + np.tanh(beta * (b + J @ m))) / 2
    return m


# %% wrong: no beta in the reaction term [ko] 반작용 항의 β를 빠뜨림
# The reaction term has a β of its own, besides the one outside the bracket.
# [ko] 반작용 항에는 괄호 밖의 β와 별도로 β가 하나 더 있습니다.
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(min(iters, 300)):
        m = (m + np.tanh(beta * (b + J @ m - tap * m * (J**2 @ (1 - m**2))))) / 2
    return m


# %% wrong: adds the reaction term [ko] 반작용 항을 빼지 않고 더함
# The reaction term is added here, which doubles the echo. Subtract it.
# [ko] 반작용 항을 더해서 메아리가 두 배가 되었습니다. 빼야 합니다.
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(min(iters, 300)):
        m = (m + np.tanh(beta * (b + J @ m + tap * beta * m * (J**2 @ (1 - m**2))))) / 2
    return m


# %% wrong: the wrong index in the reaction term [ko] 반작용 항의 첨자를 잘못 씀
# The factor 1 - m² belongs to the neighbour j, inside the sum.
# [ko] 1 - m²은 이웃 j의 것이어서 합 안에 들어가야 합니다.
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(min(iters, 300)):
        m = (m + np.tanh(beta * (b + J @ m - tap * beta * m * (1 - m**2) * (J**2).sum(1)))) / 2
    return m


# %% wrong: always subtracts the reaction term [ko] tap과 상관없이 반작용 항을 뺌
# This is the TAP answer, although `tap` is false.
# [ko] `tap`이 거짓인데 TAP의 답을 돌려주었습니다.
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(min(iters, 300)):
        m = (m + np.tanh(beta * (b + J @ m - beta * m * (J**2 @ (1 - m**2))))) / 2
    return m


# %% wrong: the bias is outside beta [ko] 편향에 β를 곱하지 않음
# β multiplies the bias too.
# [ko] β는 편향에도 곱해집니다.
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(min(iters, 300)):
        m = (m + np.tanh(b + beta * (J @ m - tap * beta * m * (J**2 @ (1 - m**2))))) / 2
    return m


# %% wrong: a single step [ko] 한 번만 계산하고 끝냄
# This is one step from m = 0. Repeat until the two sides agree.
# [ko] m = 0에서 한 번만 계산한 값입니다. 양변이 같아질 때까지 되풀이하세요.
def mean_field(J, b, beta, tap, iters=3000):
    return np.tanh(beta * b)


# %% wrong: twenty steps [ko] 스무 번만 반복함
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(20):
        m = (m + np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2))))) / 2
    return m


# %% wrong: averages the reaction over the spins [ko] 반작용 항을 스핀 전체의 평균으로 대신함
def mean_field(J, b, beta, tap, iters=3000):
    m, variance = np.zeros(len(b)), (J**2).sum(1).mean()
    for _ in range(min(iters, 300)):
        m = (m + np.tanh(beta * (b + J @ m - tap * beta * m * variance * (1 - np.mean(m**2))))) / 2
    return m


# %% wrong: ignores iters [ko] iters를 무시함
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(300):
        m = (m + np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2))))) / 2
    return m


# %% wrong: returns nothing when the steps run out [ko] 반복 횟수를 다 쓰면 아무것도 반환하지 않음
def mean_field(J, b, beta, tap, iters=3000):
    m = np.zeros(len(b))
    for _ in range(iters):
        m, old = np.tanh(beta * (b + J @ m - tap * beta * m * (J**2 @ (1 - m**2)))), m
        if np.abs(m - old).max() < 1e-8:
            return m
    return None


# %% correct: row norms
def mean_error(approximate, exact):
    return np.linalg.norm(approximate - exact, axis=1).mean() / exact.shape[1] ** 0.5


# %% correct: plain Python
import math


def mean_error(approximate, exact):
    errors = [math.dist(a, e) / math.sqrt(len(e)) for a, e in zip(approximate, exact, strict=True)]
    return sum(errors) / len(errors)


# %% correct: in place
def mean_error(approximate, exact):
    approximate -= exact
    approximate **= 2
    return float(np.mean(approximate.mean(1) ** 0.5))


# %% correct: float32
def mean_error(approximate, exact):
    return np.sqrt(np.square(approximate - exact, dtype=np.float32).mean(-1)).mean()


# %% correct: from the mean and the spread
def mean_error(approximate, exact):
    gap = approximate - exact
    return np.hypot(gap.mean(1), gap.std(1)).mean()


# %% wrong: pools all the systems [ko] 모든 계를 한데 묶어 계산함
# Take the square root for each system, and only then average over the systems.
# [ko] 계마다 먼저 제곱근을 취하고, 그다음에 계에 대해 평균하세요.
def mean_error(approximate, exact):
    return np.sqrt(np.mean((approximate - exact) ** 2))


# %% wrong: the wrong axis [ko] 평균하는 축을 잘못 고름
# The inner mean runs over the spins of one system, which is along a row.
# [ko] 안쪽 평균은 한 계의 스핀에 대한 것이므로 행을 따라 구해야 합니다.
def mean_error(approximate, exact):
    return np.sqrt(np.mean((approximate - exact) ** 2, axis=0)).mean()


# %% wrong: no square root [ko] 제곱근을 빠뜨림
# This is the mean squared error: the square root is missing.
# [ko] 평균제곱오차입니다. 제곱근이 빠졌습니다.
def mean_error(approximate, exact):
    return np.mean((approximate - exact) ** 2)


# %% wrong: absolute errors [ko] 오차의 절댓값을 평균함
def mean_error(approximate, exact):
    return np.abs(approximate - exact).mean()


# %% wrong: from another temperature [ko] 다른 온도의 값을 적음
naive_error = 0.108
# %% wrong: no reaction term [ko] 반작용 항 없이 구함
# This is the naive error again: the reaction term is missing.
# [ko] 순진한 평균장의 오차와 같습니다. 반작용 항이 빠졌습니다.
tap_error = 0.191
# %% wrong: from another temperature [ko] 다른 온도의 값을 적음
tap_error = 0.082


# %% correct: subtracts the diagonal
def naive_inverse(C):
    precision = np.linalg.inv(C)
    return np.diag(np.diag(precision)) - precision


# %% correct: solves, and returns lists
def naive_inverse(C):
    a = np.linalg.solve(C, np.eye(len(C)))
    return [[0 if i == j else -a[i][j] for j in range(len(C))] for i in range(len(C))]


# %% correct: by eigenvectors
def naive_inverse(C):
    values, vectors = np.linalg.eigh(C)
    return (vectors / values) @ vectors.T * (np.eye(len(C)) - 1)


# %% correct: float32
def naive_inverse(C):
    upper = np.triu(-np.linalg.inv(C).astype(np.float32), 1)
    return upper + upper.T


# %% correct: overwrites C
def naive_inverse(C):
    C[:] = -np.linalg.pinv(C)
    C[np.diag_indices_from(C)] = 0
    return C


# %% wrong: keeps the diagonal [ko] 대각 원소를 0으로 두지 않음
# The couplings are right, but no spin is coupled to itself: set the diagonal to zero.
# [ko] 결합은 맞지만 스핀은 자기 자신과 결합하지 않습니다. 대각 원소를 0으로 두세요.
def naive_inverse(C):
    return -np.linalg.inv(C)


# %% wrong: loses the minus sign [ko] 음의 부호를 빠뜨림
# The minus sign is missing.
# [ko] 음의 부호가 빠졌습니다.
def naive_inverse(C):
    return np.linalg.inv(C) * (1 - np.eye(len(C)))


# %% wrong: inverts entry by entry [ko] 역행렬 대신 원소별 역수를 구함
# 1 / C inverts each entry. You need the inverse of the matrix.
# [ko] 1 / C는 각 원소의 역수입니다. 역행렬이 필요합니다.
def naive_inverse(C):
    return -1 / C * (1 - np.eye(len(C)))


# %% wrong: first order in the covariance [ko] 공분산의 1차까지만 근사함
def naive_inverse(C):
    return C / np.outer(C.diagonal(), C.diagonal()) * (1 - np.eye(len(C)))


# %% correct: the quadratic formula, pair by pair
def tap_inverse(m, C):
    a, J = np.linalg.inv(C), np.zeros(C.shape)
    for i, j in zip(*np.nonzero(1 - np.eye(len(m))), strict=True):
        p = m[i] * m[j]
        J[i, j] = (np.sqrt(1 - 8 * p * a[i, j]) - 1) / (4 * p) if abs(p) > 1e-9 else -a[i, j]
    return J.tolist()


# %% correct: warns on the diagonal, then clears it
def tap_inverse(m, C):
    a = np.linalg.inv(C)
    J = -2 * a / (1 + np.sqrt(1 - 8 * m[:, None] * m[None, :] * a))
    np.fill_diagonal(J, 0)
    return J


# %% correct: Newton's method from the naive answer
def tap_inverse(m, C):
    a = np.linalg.inv(C) * (1 - np.eye(len(m)))
    J, p = -a, np.outer(m, m)
    for _ in range(30):
        J = J - (a + J + 2 * p * J**2) / (1 + 4 * p * J)
    return J


# %% correct: complex square roots
def tap_inverse(m, C):
    a = np.linalg.inv(C)
    return -2 * a / (1 + np.emath.sqrt(1 - 8 * np.outer(m, m) * a)) * (1 - np.eye(len(m)))


# %% correct: float32, overwriting C
def tap_inverse(m, C):
    C[:] = np.linalg.inv(C)
    np.fill_diagonal(C, 0)
    return (-C / (0.5 + np.sqrt(0.25 - 2 * np.outer(m, m) * C))).astype(np.float32)


# %% wrong: stops at the naive answer [ko] 순진한 평균장의 답에서 멈춤
# This is the naive answer: the TAP correction is missing.
# [ko] 지금 답은 순진한 평균장의 답입니다. TAP 보정이 빠졌습니다.
def tap_inverse(m, C):
    return -np.linalg.inv(C) * (1 - np.eye(len(m)))


# %% wrong: the other root [ko] 2차 방정식의 다른 근을 고름
# This is the other root of the quadratic, the one that blows up as the magnetisations vanish.
# [ko] 2차 방정식의 다른 근입니다. 이 근은 평균 방향이 0에 가까워지면 발산합니다.
def tap_inverse(m, C):
    a, p = np.linalg.inv(C), np.outer(m, m)
    J = (-1 - np.sqrt(1 - 8 * p * a)) / (4 * p)
    np.fill_diagonal(J, 0)
    return J


# %% wrong: divides by the magnetisations [ko] 평균 방향으로 나누는 식을 씀
# This form of the root divides by m_i m_j, and fails when one is zero. Use the form in the notebook.
# [ko] 작성한 식은 m_i m_j로 나누므로 하나가 0이면 쓸 수 없습니다. 노트북에 적힌 꼴을 쓰세요.
def tap_inverse(m, C):
    a, p = np.linalg.inv(C), np.outer(m, m)
    J = (np.sqrt(1 - 8 * p * a) - 1) / (4 * p)
    np.fill_diagonal(J, 0)
    return J


# %% wrong: squares one magnetisation [ko] 외적 대신 평균 방향의 제곱을 씀
# m * m multiplies entry by entry. The formula needs m_i m_j for every pair: an outer product.
# [ko] m * m은 원소끼리의 곱입니다. 식에는 모든 짝의 m_i m_j, 곧 외적이 필요합니다.
def tap_inverse(m, C):
    a = np.linalg.inv(C) * (1 - np.eye(len(m)))
    return -2 * a / (1 + np.sqrt(1 - 8 * m * m * a))


# %% wrong: four in place of eight [ko] 계수 8을 4로 씀
# Check the factor under the square root.
# [ko] 제곱근 안의 계수를 확인하세요.
def tap_inverse(m, C):
    a = np.linalg.inv(C) * (1 - np.eye(len(m)))
    return -2 * a / (1 + np.sqrt(1 - 4 * np.outer(m, m) * a))


# %% wrong: keeps the diagonal [ko] 대각 원소를 0으로 두지 않음
# The couplings are right, but the diagonal must be set to zero.
# [ko] 결합은 맞지만 대각 원소를 0으로 두어야 합니다.
def tap_inverse(m, C):
    a = np.linalg.inv(C)
    return -2 * a / (1 + np.sqrt(1 - 8 * np.outer(m, m) * a))


# %% wrong: first order in the correction [ko] 보정을 1차까지만 계산함
def tap_inverse(m, C):
    a = np.linalg.inv(C) * (1 - np.eye(len(m)))
    return -a - 2 * np.outer(m, m) * a**2


# %% wrong: memorised [ko] 특정한 경우의 답을 그대로 적음
def tap_inverse(m, C):
    return 0.18254 * (1 - np.eye(len(m)))


# %% correct: as an expression
neuron_m = 0.18 - 0.82
# %% wrong: the firing rate itself [ko] 발화 비율을 그대로 답함
# A silent neuron counts as -1, not as 0.
# [ko] 쉬는 뉴런은 0이 아니라 -1로 셉니다.
neuron_m = 0.18
# %% correct: computed
neuron_J_naive = -np.linalg.inv(0.512 + 0.488 * np.eye(5) - 0.64**2)[0, 1]
# %% wrong: does not subtract the means [ko] 평균의 곱을 빼지 않음
# C is the connected covariance: subtract m_i m_j from the pair means.
# [ko] C는 공분산입니다. 짝의 평균에서 m_i m_j를 빼세요.
neuron_J_naive = -np.linalg.inv(0.512 + 0.488 * np.eye(5))[0, 1]
# %% correct: five decimal places
neuron_J_tap = 0.18254
# %% wrong: stops at the naive answer [ko] 순진한 평균장의 답에서 멈춤
# This is the naive estimate: the TAP correction is missing.
# [ko] 지금 답은 순진한 평균장의 추정값입니다. TAP 보정이 빠졌습니다.
neuron_J_tap = 0.210
# %% wrong: copies the exact fit [ko] 최대우도로 맞춘 값을 옮겨 적음
# This is the maximum-likelihood value. TAP comes near it, but does not reach it.
# [ko] 최대우도로 맞춘 값입니다. TAP은 이 값에 다가가지만 닿지는 못합니다.
neuron_J_tap = 0.167
