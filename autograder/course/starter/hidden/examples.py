"""Answers that students might write. `spingrade verify` proves that each gets its verdict.

The comment under a wrong answer is its hint: a student whose result matches is shown it.
"""


# %% correct: a list comprehension
def rescale(values):
    low, high = min(values), max(values)
    return [(value - low) / (high - low) for value in values]


# %% wrong: only divides by the largest [ko] 최댓값으로 나누기만 함
# The smallest value must move to 0: subtract it first.
# [ko] 최솟값이 0이 되어야 합니다. 먼저 최솟값을 빼세요.
def rescale(values):
    return values / values.max()


# %% wrong: measures from zero [ko] 0을 기준으로 잼
# The range starts at 10, not at 0.
# [ko] 범위는 0이 아니라 10에서 시작합니다.
position = 15 / 30
