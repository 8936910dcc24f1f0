"""Example answers with their verdicts. The comment under a wrong one is its hint."""

import numpy as np


# %% correct: friend by friend
def echo(friends, mixing, message):
    return sum(mixing * message for _ in range(friends))


# %% correct: an array of replies
def echo(friends, mixing, message):
    return np.full(friends, mixing * message).sum()


# %% correct: float32
def echo(friends, mixing, message):
    return np.prod(np.array([friends, mixing, message], dtype=np.float32))


# %% correct: a dot product
def echo(friends, mixing, message):
    return np.dot([mixing] * friends, [message] * friends)


# %% correct: decimals
from decimal import Decimal


def echo(friends, mixing, message):
    return friends * Decimal(mixing) * Decimal(message)


# %% wrong: one friend's share [ko] 친구 한 명의 몫만 구함
# This is what one friend sends back. Every friend does so.
# [ko] 지금 답은 친구 한 명이 돌려보내는 몫입니다. 모든 친구가 그만큼씩 돌려보냅니다.
def echo(friends, mixing, message):
    return mixing * message


# %% wrong: forgets the message [ko] 내 말의 값을 곱하지 않음
# The message is not always +1.
# [ko] 내 말이 늘 +1인 것은 아닙니다.
def echo(friends, mixing, message):
    return friends * mixing


# %% wrong: squares the share [ko] 섞는 비율을 제곱함
# Here the share is applied once: it already stands for the whole round trip.
# [ko] 섞는 비율은 한 번만 곱합니다. 이 비율에 이미 왕복이 다 들어 있습니다.
def echo(friends, mixing, message):
    return friends * mixing**2 * message


# %% wrong: one friend short [ko] 친구를 한 명 덜 셈
def echo(friends, mixing, message):
    return (friends - 1) * mixing * message


# %% wrong: memorised [ko] 특정한 경우의 답을 그대로 적음
def echo(friends, mixing, message):
    return 2


# %% correct: friend by friend
def own_opinion(total, friends, mixing, message):
    for _ in range(friends):
        total -= mixing * message
    return total


# %% correct: through the average reply
def own_opinion(total, friends, mixing, message):
    return friends * (total / friends - mixing * message)


# %% correct: an array of replies
def own_opinion(total, friends, mixing, message):
    return np.sum(np.full(friends, total / friends) - mixing * message)


# %% correct: float32
def own_opinion(total, friends, mixing, message):
    return np.float32(total) - np.float32(friends * mixing * message)


# %% correct: a root finder
from scipy.optimize import brentq


def own_opinion(total, friends, mixing, message):
    return brentq(lambda own: own + friends * mixing * message - total, -1e3, 1e3)


# %% wrong: subtracts one friend's share [ko] 친구 한 명의 몫만 뺌
# You have subtracted one friend's share. All of them mixed your message in.
# [ko] 친구 한 명의 몫만 뺐습니다. 내 말은 모든 친구의 답에 섞여 있습니다.
def own_opinion(total, friends, mixing, message):
    return total - mixing * message


# %% wrong: adds the echo [ko] 메아리를 빼지 않고 더함
# The echo is already in the total. Take it out.
# [ko] 메아리는 이미 합에 들어 있습니다. 더하지 말고 빼세요.
def own_opinion(total, friends, mixing, message):
    return total + friends * mixing * message


# %% wrong: forgets the message [ko] 내 말의 값을 곱하지 않음
# The message is not always +1.
# [ko] 내 말이 늘 +1인 것은 아닙니다.
def own_opinion(total, friends, mixing, message):
    return total - friends * mixing


# %% wrong: the average opinion [ko] 생각의 합 대신 평균을 구함
def own_opinion(total, friends, mixing, message):
    return total / friends - mixing * message


# %% wrong: memorised [ko] 특정한 경우의 답을 그대로 적음
def own_opinion(total, friends, mixing, message):
    return 1.0


# %% correct: as an expression
friends_own_opinion = 3 - 100 * 0.02
# %% wrong: subtracts one friend's share [ko] 친구 한 명의 몫만 뺌
# You have subtracted one friend's share. All 100 mixed your message in.
# [ko] 친구 한 명의 몫만 뺐습니다. 내 말은 100명 모두의 답에 섞여 있습니다.
friends_own_opinion = 2.98
# %% correct: an integer
echo_of_1000 = 2
# %% wrong: shrinks with the share [ko] 몫이 줄면 메아리도 준다고 봄
# Each share is ten times smaller, but there are also ten times as many friends.
# [ko] 한 사람의 몫은 10분의 1이 되었지만 친구 수도 10배가 되었습니다.
echo_of_1000 = 100 * 0.002


# %% correct: plain loops
def onsager_term(J, m, beta):
    spins = range(len(m))
    return [beta * m[i] * sum(J[i][j] ** 2 * (1 - m[j] ** 2) for j in spins) for i in spins]


# %% correct: einsum
def onsager_term(J, m, beta):
    return beta * np.einsum("i,ij,ij,j->i", m, J, J, 1 - m * m)


# %% correct: squares J in place
def onsager_term(J, m, beta):
    J *= J
    J *= 1 - m**2
    return beta * m * J.sum(axis=1)


# %% correct: the diagonal of a round trip
def onsager_term(J, m, beta):
    return np.diag(J @ np.diag(beta * (1 - m**2)) @ J) * m


# %% correct: float32
def onsager_term(J, m, beta):
    J, m = J.astype(np.float32), m.astype(np.float32)
    return np.float32(beta) * m * np.square(J).dot(1 - np.square(m))


# %% wrong: forgets beta [ko] β를 빠뜨림
# The factor β is missing.
# [ko] β를 곱하는 것이 빠졌습니다.
def onsager_term(J, m, beta):
    return m * (J**2 @ (1 - m**2))


# %% wrong: the wrong index [ko] 첨자를 잘못 씀
# The factor 1 - m² belongs to the neighbour j, inside the sum.
# [ko] 1 - m²은 이웃 j의 것이어서 합 안에 들어가야 합니다.
def onsager_term(J, m, beta):
    return beta * m * (1 - m**2) * (J**2).sum(axis=1)


# %% wrong: the matrix square [ko] 원소별 제곱 대신 행렬 제곱을 씀
# J @ J is a matrix product. The formula squares each entry.
# [ko] J @ J는 행렬의 곱입니다. 식에서는 원소마다 제곱합니다.
def onsager_term(J, m, beta):
    return beta * m * (J @ J @ (1 - m**2))


# %% wrong: the opposite sign [ko] 부호가 반대임
# Return the term itself. The minus sign comes later, when TAP subtracts it.
# [ko] 항 자체를 돌려주세요. 음의 부호는 TAP에서 이 항을 뺄 때 붙습니다.
def onsager_term(J, m, beta):
    return -beta * m * (J**2 @ (1 - m**2))


# %% wrong: the large-N shortcut [ko] N이 클 때의 근사식을 씀
# This replaces each squared coupling by its average, which holds only for very many spins.
# [ko] 결합의 제곱을 그 평균으로 바꾼 식입니다. 스핀이 아주 많을 때만 맞습니다.
def onsager_term(J, m, beta):
    return beta * m * (1 - np.mean(m**2))


# %% wrong: J is not squared [ko] J를 제곱하지 않음
def onsager_term(J, m, beta):
    return beta * m * (J @ (1 - m**2))
