"""Seeded strategies for hypothesis."""

from hypothesis import settings
from hypothesis import strategies as st

fuzz = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def documents(*words):
    text = st.sampled_from(words) | st.text(max_size=4)
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | text
    return st.recursive(
        leaves, lambda x: st.lists(x, max_size=4) | st.dictionaries(text, x, max_size=3), max_leaves=12
    )


def mutated(data):
    edits = st.lists(
        st.tuples(st.integers(0, len(data)), st.integers(0, 5), st.binary(max_size=3)), max_size=3
    )

    def apply(edits):
        result = data
        for at, length, new in edits:
            result = result[:at] + new + result[at + length :]
        return result

    return edits.map(apply)
