"""Seeded hidden checks, and answers to them that keep state, or that change or alias their arguments.

Every expected value is a literal, found by running the model answer, so no documented exception applies.
"""

import random

MODEL = """
log, kept = [], []
def record(x): log.append(max(x)); return len(log)
def total(x): return sum(x)
def doubled(x): return [2 * v for v in x]
def sort(x): x.sort()
def keep(x): kept[:] = x
def recall(): return list(kept)
def each(g, x): return [g(v) for v in x]
def count(d): return sum(d.values())
class Bag:
    def __init__(self, x): self._x = list(x)
    def add(self, v): self._x.append(v)
    def items(self): return list(self._x)
"""
VARIANTS = [
    "def record(x): x.sort(); log.append(x[-1]); return len(log)",
    "def record(x): log.append(x.pop()); x.append(log[-1]); return len(log)",
    "def record(x): log.extend(x[:2]); return len(log)",
    "def total(x):\n    s = 0\n    while x: s += x.pop()\n    return s",
    "def total(x): x.reverse(); return sum(x)",
    "def total(x, seen=[]): seen += x; return sum(seen)",
    "def total(x): x.append(0); return sum(x)",
    "def doubled(x): x[:] = [2 * v for v in x]; return x",
    "def doubled(x): x[:] = [2 * v for v in x]; return x[:]",
    "def doubled(x, out=[]): out[:] = [2 * v for v in x]; return out",
    "def sort(x): sorted(x)",
    "def sort(x): x[:] = sorted(set(x))",
    "def sort(x): x.sort(); return x",
    "def keep(x):\n    global kept\n    kept = x",
    "def recall(): return kept",
    "def each(g, x): x[:] = map(g, x); return x[:]",
    "def each(g, x): return [g(v) for v in x if g(v) is not None]",
    "def count(d): return sum(d.pop(k) for k in [*d])",
    "def count(d): d.setdefault('z', 0); return sum(d.values())",
    "Bag.__init__ = lambda self, x: setattr(self, '_x', x)",
    "Bag.items = lambda self: self._x",
    "Bag._x = []\nBag.__init__ = lambda self, x: self._x.extend(x)",
]
# X stands for either of a check's two lists. An expression becomes an assertion; the rest are statements.
EXPRESSIONS = [
    *("student.record(X)", "student.total(X)", "student.doubled(X)", "student.recall()", "student.count(d)"),
    *("student.each(spy, X)", "bag.items()", "X", "X", "len(X)", "d", "got", "len(calls)"),
]
STATEMENTS = [
    *("student.sort(X)", "student.keep(X)", "student.record(X)", "bag = student.Bag(X)", "bag.add(7)"),
    *("X.append(4)", "got = student.doubled(X)"),
]
PREAMBLE = "calls = []\ndef spy(v): calls.append(v); return v + 1\n"


class _Notebook:
    def __init__(self, code):
        exec(code, vars(self))


def generate(seed):
    """The text of some checks, and some answers."""
    rng, namespace = random.Random(seed), {"student": _Notebook(MODEL)}
    exec(PREAMBLE, namespace)
    checks = PREAMBLE
    for number in range(4):
        x, y = (rng.choices(range(1, 9), k=rng.randint(2, 4)) for _ in "xy")
        lines = [f"x, y, d, got = {x}, {y}, {{'a': 1, 'b': 2}}, None", "bag = student.Bag([5])"]
        exec("\n".join(lines), namespace)
        for _ in range(rng.randint(3, 8)):
            code = (template := rng.choice(EXPRESSIONS + STATEMENTS)).replace("X", rng.choice("xxy"))
            if template in EXPRESSIONS:
                lines.append(f"assert {code} == {eval(code, namespace)!r}")
            else:
                lines.append(code)
                exec(code, namespace)
        checks += f"def test_{number}(student):\n" + "".join(f"    {line}\n" for line in lines)
    return checks, [MODEL + "\n".join(rng.sample(VARIANTS, rng.randint(2, 5))) for _ in range(6)]
