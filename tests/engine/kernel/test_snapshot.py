"""A snapshot tells a change to a variable from a mere look at it. No sandbox is needed."""

import pytest

from autograder.engine.kernel import snapshot

CASES = [
    ("v = [[1], {2: 3}]", "v[0].append(1)"),
    ("import numpy as np; v = np.zeros(10**5)[::2]", "v[777] = 1"),
    ("import pandas as pd; v = pd.DataFrame({'a': [1]})", "v.loc[0, 'a'] = 2"),
    ("v = iter(range(5))", "next(v)"),
    ("def g():\n    for n in range(5): yield 0\nv = g(); next(v)", "next(v)"),
    ("def v(seen=[]): seen.append(1)", "v()"),
    ("def make(n):\n    def f():\n        nonlocal n; n += 1\n    return f\nv = make(0)", "v()"),
    ("def v(): v.calls = 1", "v()"),
    ("import functools\n@functools.cache\ndef v(): return []\nv()", "v().append(1)"),
    ("class v:\n    n = 0\n    @classmethod\n    def up(c): c.n += 1\n    p = property(len)", "v.up()"),
    ("import dataclasses\n@dataclasses.dataclass\nclass P:\n    x: int\nv = P(1)", "v.x = 2"),
    ("import io; v = io.StringIO('abc')", "v.read(1)"),
]


def digest_after(code, namespace):
    exec(compile(code, "<ipython-input-1-cell1>", "exec"), namespace)
    return snapshot.take(namespace)["v"]


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(snapshot, "own_folders", [str(tmp_path)])


@pytest.mark.parametrize(("setup", "change"), CASES, ids=[change for _, change in CASES])
def test_a_change_is_seen_and_a_look_is_not(setup, change):
    namespace = {"__name__": "__main__"}
    before = digest_after(setup, namespace)
    assert digest_after("repr(v)", namespace) == before
    assert digest_after(change, namespace) != before


def test_what_cannot_be_looked_into_always_counts_as_changed():
    namespace = {}
    assert digest_after("import threading; v = threading.Lock()", namespace) != digest_after("", namespace)
