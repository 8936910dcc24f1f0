"""Example answers with their verdicts. The comment under a wrong one is its hint."""

import numpy as np


# %% correct: expanded
def p_both_independent(m1, m2):
    return (1 + m1 + m2 + m1 * m2) / 4


# %% correct: two sigmoids
from scipy.special import expit


def p_both_independent(m1, m2):
    return expit(2 * np.arctanh(m1)) * expit(2 * np.arctanh(m2))


# %% correct: sums the partition function
import math


def p_both_independent(m1, m2):
    b1, b2 = math.atanh(m1), math.atanh(m2)
    return math.exp(b1 + b2) / sum(math.exp(b1 * s + b2 * t) for s in (1, -1) for t in (1, -1))


# %% correct: float32
def p_both_independent(m1, m2):
    return np.prod((np.array([m1, m2], dtype=np.float32) + 1) / 2)


# %% correct: by the complement
def p_both_independent(m1, m2):
    absent1, absent2 = (1 - m1) / 2, (1 - m2) / 2
    return 1 - absent1 - absent2 + absent1 * absent2


# %% wrong: takes the means for probabilities [ko] 평균을 확률로 착각함
# A mean of ±1 values is not a probability. Turn each into P(+1) first.
# [ko] ±1 값의 평균은 확률이 아닙니다. 먼저 저마다 P(+1)로 바꾸세요.
def p_both_independent(m1, m2):
    return m1 * m2


# %% wrong: a sigmoid of the mean [ko] 평균을 sigmoid에 넣음
# The sigmoid belongs to the bias, but m1 and m2 are already the means.
# [ko] sigmoid에 넣는 것은 편향입니다. m1과 m2는 이미 평균입니다.
def p_both_independent(m1, m2):
    return 1 / (1 + np.exp(-m1)) / (1 + np.exp(-m2))


# %% wrong: one factor of a half [ko] 1/2을 한 번만 곱함
def p_both_independent(m1, m2):
    return (1 + m1) * (1 + m2) / 2


# %% wrong: memorised [ko] 특정한 경우의 답을 그대로 적음
def p_both_independent(m1, m2):
    return 0.25


# %% correct: log odds of agreement
def coupling_from_samples(samples):
    agree = np.mean(samples[:, 0] == samples[:, 1])
    return 0.5 * np.log(agree / (1 - agree))


# %% correct: a plain loop
import math


def coupling_from_samples(samples):
    return math.atanh(sum(first * second for first, second in samples) / len(samples))


# %% correct: a root finder
from scipy.optimize import brentq


def coupling_from_samples(samples):
    measured = samples.prod(axis=1).mean()
    return brentq(lambda K: np.tanh(K) - measured, -10, 10)


# %% correct: the odds ratio of the four counts
def coupling_from_samples(samples):
    n = {(s, t): np.all(samples == (s, t), axis=1).sum() for s in (1, -1) for t in (1, -1)}
    return np.log(n[1, 1] * n[-1, -1] / (n[1, -1] * n[-1, 1])) / 4


# %% correct: in place, in float32
def coupling_from_samples(samples):
    samples[:, 0] *= samples[:, 1]
    return np.arctanh(samples[:, 0].astype(np.float32).mean())


# %% wrong: stops at the pair mean [ko] 짝의 평균까지만 구함
# This is the pair mean itself. K is the coupling that produces it.
# [ko] 지금 답은 짝의 평균 그 자체입니다. K는 그 평균을 만들어 내는 결합입니다.
def coupling_from_samples(samples):
    return np.mean(samples[:, 0] * samples[:, 1])


# %% wrong: loses the half [ko] 1/2을 빠뜨림
# This is twice K: agreeing and differing states are 2K apart in the exponent.
# [ko] K의 두 배입니다. 일치하는 상태와 어긋나는 상태의 지수는 2K만큼 차이 납니다.
def coupling_from_samples(samples):
    agree = np.mean(samples[:, 0] == samples[:, 1])
    return np.log(agree / (1 - agree))


# %% wrong: uses the rate of agreement [ko] 짝의 평균 대신 일치 비율을 씀
# You have used the share of images that agree, where the pair mean belongs.
# [ko] 짝의 평균이 들어갈 자리에 일치하는 이미지의 비율을 넣었습니다.
def coupling_from_samples(samples):
    return np.arctanh(np.mean(samples[:, 0] == samples[:, 1]))


# %% wrong: the unbiased covariance [ko] n - 1로 나눈 공분산을 씀
# np.cov divides by n - 1. The model should match the plain average of s1 s2.
# [ko] np.cov는 n - 1로 나눕니다. 모형이 맞춰야 하는 것은 s1 s2의 단순 평균입니다.
def coupling_from_samples(samples):
    return np.arctanh(np.cov(samples.T)[0, 1])


# %% wrong: memorised [ko] 특정한 경우의 답을 그대로 적음
def coupling_from_samples(samples):
    return 1.0


# %% correct: by tanh
def p_both_pairwise(K):
    return (1 + np.tanh(K)) / 4


# %% correct: half a sigmoid
def p_both_pairwise(K):
    return 0.5 / (1 + np.exp(-2 * K))


# %% correct: lists the states
import math


def p_both_pairwise(K):
    weights = [math.exp(K * s * t) for s in (1, -1) for t in (1, -1)]
    return weights[0] / sum(weights)


# %% correct: softmax
from scipy.special import softmax


def p_both_pairwise(K):
    return softmax([K, -K, -K, K])[0]


# %% correct: float32
def p_both_pairwise(K):
    return np.float32(np.exp(K) / (4 * np.cosh(K)))


# %% wrong: two states in Z [ko] Z에 두 상태만 넣음
# This is the probability that the labels agree, which includes both being absent.
# [ko] 지금 답은 두 라벨이 일치할 확률입니다. 여기에는 둘 다 빠진 경우도 들어 있습니다.
def p_both_pairwise(K):
    return np.exp(K) / (np.exp(K) + np.exp(-K))


# %% wrong: one sigmoid per label [ko] 라벨마다 sigmoid를 따로 씀
# A product of one factor per label cannot describe coupled labels. Sum Z over the four states.
# [ko] 라벨마다 따로 구한 확률을 곱해서는 결합한 라벨을 나타낼 수 없습니다. 네 상태를 더해 Z를 구하세요.
def p_both_pairwise(K):
    return (1 / (1 + np.exp(-K))) ** 2


# %% wrong: labels of 0 and 1 [ko] 라벨 값을 0과 1로 둠
# The labels are +1 and -1 here, not 1 and 0.
# [ko] 여기서 라벨의 값은 1과 0이 아니라 +1과 -1입니다.
def p_both_pairwise(K):
    return np.exp(K) / (np.exp(K) + 3)


# %% wrong: first order in K [ko] K의 1차까지만 근사함
def p_both_pairwise(K):
    return (1 + K) / 4


# %% wrong: memorised [ko] 특정한 경우의 답을 그대로 적음
def p_both_pairwise(K):
    return 0.4404


# %% correct: shifts
def z_terms(n, pairwise):
    return 1 << n if pairwise else n << 1


# %% correct: floats
def z_terms(n, pairwise):
    return 2.0**n if pairwise else 2.0 * n


# %% correct: a loop
def z_terms(n, pairwise):
    terms = 1 if pairwise else 0
    for _ in range(n):
        terms = terms * 2 if pairwise else terms + 2
    return terms


# %% correct: binomial coefficients
from math import comb


def z_terms(n, pairwise):
    return sum(comb(n, k) for k in range(n + 1)) if pairwise else n + n


# %% correct: through logarithms
def z_terms(n, pairwise):
    return np.exp(n * np.log(2)) if pairwise else np.int64(2 * n)


# %% wrong: counts the couplings [ko] 항 대신 결합의 수를 셈
# This counts the pairs of labels. Z has a term for every state of all the labels.
# [ko] 라벨의 짝을 셌습니다. Z에는 라벨 전체의 상태마다 항이 하나씩 있습니다.
def z_terms(n, pairwise):
    return n * (n - 1) // 2 if pairwise else 2 * n


# %% wrong: one term per label [ko] 라벨마다 항을 하나만 셈
# Each label's factor is a sum of two terms.
# [ko] 라벨마다 지수함수가 두 개씩 있습니다.
def z_terms(n, pairwise):
    return 2**n if pairwise else n


# %% wrong: overflows numpy's integers [ko] numpy 정수에서 오버플로가 남
# numpy's integers overflow past 63 bits. Use Python's own.
# [ko] numpy 정수는 63비트를 넘으면 오버플로가 납니다. 파이썬 정수를 쓰세요.
def z_terms(n, pairwise):
    return np.power(2, n) if pairwise else 2 * n


# %% wrong: one state short [ko] 상태를 하나 덜 셈
def z_terms(n, pairwise):
    return 2**n - 1 if pairwise else 2 * n


# %% wrong: reads it from the data [ko] 모형 대신 데이터의 값을 적음
# This is what the data show. A model that keeps only the means knows nothing of the agreement.
# [ko] 데이터에서 센 값입니다. 평균만 지키는 모형은 두 라벨이 얼마나 일치하는지 모릅니다.
p_both_means_only = 0.4404
# %% correct: as an expression
label_pair_mean = 0.8808 - (1 - 0.8808)
# %% wrong: the rate of agreement itself [ko] 일치하는 비율을 그대로 답함
# Images on which the labels differ contribute -1 to the average.
# [ko] 두 라벨이 어긋난 이미지는 평균에 -1로 들어갑니다.
label_pair_mean = 0.8808
# %% correct: as an expression
multiplier_K = np.arctanh(0.7616)
# %% wrong: loses the half [ko] 1/2을 빠뜨림
# This is the log odds of agreement, which is not quite K.
# [ko] 일치할 확률의 로그 오즈입니다. K와는 상수배만큼 다릅니다.
multiplier_K = np.log(0.8808 / 0.1192)
# %% wrong: one sigmoid per label [ko] 라벨마다 sigmoid를 따로 씀
# This still treats the labels as independent. The coupling must raise it.
# [ko] 여전히 두 라벨을 독립으로 보았습니다. 결합이 있으면 이 확률은 커져야 합니다.
p_both_with_pair = 0.5 * 0.5
# %% wrong: all of the agreement [ko] 일치하는 경우를 모두 셈
# The labels also agree when both are absent.
# [ko] 둘 다 빠진 경우도 일치에 들어갑니다.
p_both_with_pair = 0.8808
# %% wrong: one term per label [ko] 라벨마다 항을 하나만 셈
# Each label's factor is a sum of two terms.
# [ko] 라벨마다 지수함수가 두 개씩 있습니다.
terms_means_only = 1000
# %% correct: four significant digits
terms_with_pairs = 1.072e301
# %% wrong: a caret for the power [ko] 거듭제곱에 ^를 씀
# In Python, ^ is not a power. Write ** instead.
# [ko] 파이썬에서 ^는 거듭제곱이 아닙니다. **를 쓰세요.
terms_with_pairs = 2 ^ 1000
# %% wrong: ten to the thousand [ko] 10의 1000제곱으로 답함
terms_with_pairs = 10**1000
