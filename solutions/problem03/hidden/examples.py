"""Example answers with their verdicts. The comment under a wrong one is its hint."""

import numpy as np


# %% correct: nested lists
def joint_table(agree):
    return [[agree / 2, 0.5 - agree / 2], [0.5 - agree / 2, agree / 2]]


# %% correct: loops over the faces
def joint_table(agree):
    table = np.zeros((2, 2))
    for first in range(2):
        for second in range(2):
            table[first, second] = 0.5 * (agree if first == second else 1 - agree)
    return table


# %% correct: from the pair mean
def joint_table(agree):
    s = np.array([1, -1])
    return (1 + (2 * agree - 1) * np.outer(s, s)) / 4


# %% correct: float32
def joint_table(agree):
    return np.where(np.eye(2), agree, 1 - agree).astype(np.float32) / 2


# %% correct: tuples of fractions
from fractions import Fraction


def joint_table(agree):
    same = Fraction(agree) / 2
    return (same, Fraction(1, 2) - same), (Fraction(1, 2) - same, same)


# %% wrong: multiplies the marginals [ko] 각 동전의 확률을 곱함
# This multiplies each coin's own probabilities, which holds only for independent coins.
# [ko] 각 동전의 확률을 곱했습니다. 이 계산은 두 동전이 독립일 때만 맞습니다.
def joint_table(agree):
    return np.outer([0.5, 0.5], [0.5, 0.5])


# %% wrong: conditional probabilities [ko] 조건부 확률을 구함
# Each row adds up to 1, so this is P(s2 given s1). The whole table should add up to 1.
# [ko] 행마다 합이 1이므로 s1이 주어졌을 때의 조건부 확률입니다. 표 전체의 합이 1이어야 합니다.
def joint_table(agree):
    return np.array([[agree, 1 - agree], [1 - agree, agree]])


# %% wrong: swaps agreement and disagreement [ko] 같은 면과 다른 면을 뒤바꿈
# The coins agree on the diagonal of the table; you have put agreement off it.
# [ko] 두 동전이 같은 면인 경우는 표의 대각선입니다. 같은 면과 다른 면의 자리가 바뀌었습니다.
def joint_table(agree):
    return np.array([[1 - agree, agree], [agree, 1 - agree]]) / 2


# %% wrong: memorised for 80% [ko] 80%일 때의 답을 그대로 적음
# This is the table for one particular band. Use the argument `agree`.
# [ko] 특정한 고무줄 하나의 표입니다. 인자 `agree`를 쓰세요.
def joint_table(agree):
    return np.array([[0.4, 0.1], [0.1, 0.4]])


# %% wrong: a flat list [ko] 표 대신 1차원 리스트를 반환함
def joint_table(agree):
    return [agree / 2, (1 - agree) / 2, (1 - agree) / 2, agree / 2]


# %% correct: closed form
def pair_mean(agree):
    return 2 * agree - 1


# %% correct: sums over the states
def pair_mean(agree):
    return sum(s * t * (agree if s == t else 1 - agree) / 2 for s in (1, -1) for t in (1, -1))


# %% correct: a quadratic form
def pair_mean(agree):
    s = np.array([1, -1])
    return s @ np.array([[agree, 1 - agree], [1 - agree, agree]]) @ s / 2


# %% correct: a weighted average in float32
def pair_mean(agree):
    return np.float32(np.average([1, -1], weights=[agree, 1 - agree]))


# %% correct: rounded to six places
def pair_mean(agree):
    return round(1 - 2 * (1 - agree), 6)


# %% wrong: the rate of agreement itself [ko] 일치하는 비율을 그대로 답함
# When the coins differ, their product is -1, not 0. Those tosses count too.
# [ko] 두 동전이 다른 면이면 곱은 0이 아니라 -1입니다. 그 경우도 평균에 넣어야 합니다.
def pair_mean(agree):
    return agree


# %% wrong: the product of the means [ko] 평균끼리 곱함
# This is <s1><s2>. Multiply first, and average afterwards.
# [ko] <s1><s2>를 구했습니다. 먼저 곱하고 나서 평균하세요.
def pair_mean(agree):
    return 0.0 * 0.0


# %% wrong: counts two states of four [ko] 네 상태 중 둘만 셈
# There are two ways to agree and two ways to differ. Half of the states are missing.
# [ko] 같은 면도 두 가지, 다른 면도 두 가지입니다. 상태의 절반이 빠졌습니다.
def pair_mean(agree):
    return agree / 2 - (1 - agree) / 2


# %% wrong: the opposite sign [ko] 부호가 반대임
# The sign is reversed: equal faces have a product of +1.
# [ko] 부호가 반대입니다. 같은 면이면 곱은 +1입니다.
def pair_mean(agree):
    return 1 - 2 * agree


# %% wrong: drops the sign [ko] 부호를 버림
def pair_mean(agree):
    return abs(2 * agree - 1)


# %% wrong: memorised for 80% [ko] 80%일 때의 답을 그대로 적음
def pair_mean(agree):
    return 0.6


# %% correct: as an expression
p_both_heads = 0.8 / 2
# %% wrong: multiplies the marginals [ko] 각 동전의 확률을 곱함
# Multiplying the two probabilities treats the coins as independent, and leaves out the band.
# [ko] 두 확률을 곱하면 동전이 서로 독립이라고 보는 셈이어서 고무줄이 빠집니다.
p_both_heads = 0.5 * 0.5
# %% wrong: all of the agreement [ko] 일치하는 경우를 모두 셈
# The coins also agree when both show tails.
# [ko] 둘 다 뒷면인 경우도 같은 면에 들어갑니다.
p_both_heads = 0.8
# %% correct: as an expression
pair_mean_tied = 0.8 - 0.2
# %% wrong: the rate of agreement itself [ko] 일치하는 비율을 그대로 답함
# Tosses that differ contribute -1 to the average, not 0.
# [ko] 다른 면이 나온 경우는 평균에 0이 아니라 -1로 들어갑니다.
pair_mean_tied = 0.8
# %% correct: an integer
pair_mean_untied = 0
# %% wrong: counts tails as zero [ko] 뒷면을 0으로 셈
# This is a probability. The pair mean averages a product that is +1 or -1.
# [ko] 확률을 적었습니다. 짝의 평균은 +1 또는 -1인 곱을 평균한 값입니다.
pair_mean_untied = 0.25
