"""Seeded notebooks that run cleanly, and whose cells share state in many ways."""

import random
import re
import textwrap

OPENING = """
import asyncio, collections, decimal, functools, heapq, itertools, os, random
import numpy as np
from numpy.random import normal, wald as draw
seen = {}
n0, n1, n2 = 1, 2, 3
l0, l1, l2 = [3, 1], [2], [5, 4]
a0, a1, a2 = np.arange(3.0), np.ones(3), np.zeros(3)
d0 = {}
rng = np.random.default_rng(0)
stream = itertools.count()
np.random.seed(1); random.seed(2)
os.environ["LEVEL"] = "0"
decimal.getcontext().prec = 28
with open("log.txt", "w") as log:
    log.write("0")
def f0(x): return x + 1
def f1(x): return x * 2 % 97
def f2(x): return 7
def grow(items): items.append(len(items))
class Box:
    made = 0
    def __init__(self): self.value = 0
    def bump(self): self.value += 1; return self.value
box = Box()
async def later(x):
    await asyncio.sleep(0)
    return x + 1
0
""".strip()

# N, L, A and F stand for any number, list, array and function, and K for a constant.
STATEMENTS = [
    *("N = (N + K) % 97", "N += K", "N, N = N, K", "N = F(N)", "N = len(L); N = N + 1", "N = sum(L) % 97"),
    *(
        "L.append(K)",
        "L.sort()",
        "L[0] = K",
        "L = L",
        "L = L + [K]",
        "L += [K]",
        "grow(L)",
        "heapq.heappush(L, K)",
    ),
    *(
        "A[1] = K",
        "A *= 2",
        "A = A",
        "A = A[::-1]",
        "A = A + K",
        "np.add(A, 1, out=A)",
        "A.fill(K)",
        "A.sort()",
    ),
    *("d0[K] = N", "d0.setdefault(K, L)", "d0.update(x=K)", "for item in d0.values(): print(item)"),
    *("N = int(rng.integers(9))", "print(rng.normal())", "rng.shuffle(A)", "print(np.random.rand())"),
    *("print(normal())", "N = random.randrange(9)", "random.shuffle(L)", "np.random.seed(K)"),
    *("print(np.random.lognormal())", "print(random.betavariate(1, 2))", "print(draw(1, 2))"),
    *("for shown in range(K):\n    print(shown)", "shown = K", "N = globals().get('shown', 0)"),
    *("N = next(stream)", "print(next(stream))", "print(list(itertools.islice(stream, 2)))"),
    *("print(box.bump())", "box.value = K", "Box.made += 1", "box = Box()", "N = box.value"),
    *(
        "print(np.vectorize(F)(K))",
        "stream = (n for n in range(K, 999))",
        "print(np.fromiter(stream, int, 2))",
    ),
    "def numbers():\n    yield from range(K, 999)\nstream = numbers()",
    *("print(F(K))", "print(A.sum(), L, N)", "print([F(x) for x in L[:]])", "F = F", "F = lambda x: x + N"),
    "def F(x):\n    global n0\n    n0 = (n0 + 1) % 97\n    return x",
    "def F(x):\n    L.append(x)\n    return x",
    "def F(x, memory=[]):\n    memory.append(x)\n    return len(memory)",
    "def F(x):\n    return x + int(rng.integers(9))",
    "def F(x):\n    return int(np.random.randint(9))",
    "def F(x):\n    view = A[:2]\n    view += 1\n    return x",
    "@functools.cache\ndef F(x):\n    return x + N",
    "def counted(f):\n    calls = []\n    def inner(x):\n        calls.append(x)\n        return len(calls)\n"
    "    return inner\n@counted\ndef F(x):\n    return x",
    "for N in range(K + 1):\n    L.append(K)",
    "for row in (L, L):\n    row.reverse()",
    "if N % 2:\n    N = K\nelse:\n    L.append(K)",
    "try:\n    1 / 0\nexcept ZeroDivisionError:\n    N = K",
    "[(N := K) for step in range(2)]\npass",
    "match L:\n    case [N, *rest]:\n        pass",
    "with open('log.txt', 'a') as log:\n    log.write('K')",
    *("N = len(open('log.txt').read())", "os.environ['LEVEL'] = 'K'", "%env LEVEL=K\npass"),
    *(
        "decimal.getcontext().prec = K + 2",
        "%time N = F(N)",
        "%time L.append(K)",
        "%timeit -q -n2 -r1 L.append(K)",
    ),
    *("%prun -q N = K", "N = %time F(K)", "N = _", "N = len(Out)", "N = len(In)", "N = len(_i)"),
    *("exec('N = K')", "N = eval('F(K)')", "globals()['N'] = K", "N = await later(N)"),
]
ENDINGS = ["", "", "", "N + K", "F(K)", "N;", "# done"]
OBSERVED = [
    *("N", "L[:]", "A.tolist()", "repr(d0)", "F(1)", "rng.random()", "np.random.rand()", "random.random()"),
    *("next(stream)", "box.value, Box.made", "open('log.txt').read()", "os.environ['LEVEL']"),
    "str(decimal.Decimal(1) / 3)",
]


def generate(seed):
    """The cells, and which of them are the lesson's and the set-up's."""
    rng = random.Random(seed)

    def filled(template):
        choices = {letter: [f"{letter.lower()}{n}" for n in range(3)] for letter in "NLAF"} | {
            "K": "0123456789"
        }
        return re.sub(r"\b[NLAFK]\b", lambda match: rng.choice(choices[match[0]]), template)

    def cell():
        lines = [filled(rng.choice(STATEMENTS)) for _ in range(rng.choice([1, 1, 2, 3]))]
        text = "\n".join([*lines, "pass", filled(rng.choice(ENDINGS))]).rstrip()
        plain = "await" in text
        shapes = [text] * 5 + ["\n\n" + text, textwrap.indent(text, "  "), "# nothing here", ""]
        return rng.choice(shapes + ([] if plain else [f"%%time\n{text}", f"%%capture\n{text}"]))

    middle = [cell() for _ in range(rng.randint(3, 9))]
    last = [f"seen[{n}] = {filled(rng.choice(OBSERVED))}" for n in range(rng.randint(1, 3))]
    lesson = [source for source in middle if rng.random() < 0.6]
    setup = [OPENING, *(source for source in middle if source not in lesson and rng.random() < 0.5)]
    return [OPENING, *middle, "\n".join(last)], lesson, setup
