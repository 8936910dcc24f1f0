"""Seeded fuzzing of everything that reads what a student's process or file provides."""

import contextlib
import json
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from notebooks import solved

from autograder.checks.compare import Failed, Trace, assert_close, trace
from autograder.notebook.cells import Unreadable, read_cells
from autograder.notebook.statements import split
from autograder.sandbox import wire

fuzz = settings(derandomize=True, max_examples=300, deadline=None, database=None)
SOLVED = solved()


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


REPLIES = documents(
    *(
        "dict",
        "tuple",
        "set",
        "frozenset",
        "int",
        "complex",
        "array",
        "opaque",
        "bytes",
        "fraction",
        "scalar",
    ),
    *("<f8", "|O", "0x0", "AAAAAAAAAAA=", "f" * 400),
)
SAMPLE = wire.dumps([np.eye(2), {1: (2**80, 1j)}, {3}, object(), Fraction(1, 3), b"a"])


@fuzz
@given(REPLIES.map(lambda value: json.dumps(value).encode()) | mutated(SAMPLE) | st.binary())
def test_any_reply_is_decoded_and_judged_or_rejected(line):
    try:
        value = wire.loads(line)
    except wire.Garbled:
        return
    for expected in (0.123456, [0.123456, 2], 3**700):
        trace.set(Trace())
        try:
            assert_close(value, expected, atol=1e-9)
        except Failed as failed:
            assert failed.message.text("ko")
            assert not failed.seen or failed.seen.rounded()
        else:
            raise AssertionError(f"{value} passed for {expected}")


@fuzz
@given(
    documents("x") | st.integers(-(2**300), 2**300) | st.tuples(st.complex_numbers(), st.sets(st.integers()))
)
def test_plain_data_survives_the_wire(value):
    assert spelt(wire.loads(wire.dumps(value))) == spelt(value)


def spelt(value):
    """Equal for equal values of equal types, NaN among them."""
    if isinstance(value, dict):
        return "dict", [spelt(pair) for pair in value.items()]
    if isinstance(value, list | tuple | set):
        items = [spelt(item) for item in value]
        return type(value), sorted(items, key=repr) if isinstance(value, set) else items
    return type(value), repr(value)


@pytest.mark.parametrize(
    "value",
    [Fraction(1, 3), Decimal("0.10"), np.uint8(200), np.float32(0.1), np.bool_(True), b"\xff", frozenset([1])]
    + [np.array([200], "u1"), np.array(2, "i2"), {"a": (Fraction(2), np.int8(-1))}],
    ids=repr,
)
def test_an_argument_arrives_exactly_as_it_is(value):
    assert spelt(wire.loads(wire.dumps(value, strict=True), strict=True)) == spelt(value)


@fuzz
@given(
    arrays.arrays(
        st.sampled_from(["?", "i1", ">u4", "f2", "f4", "f8", "c8"]), arrays.array_shapes(min_side=0)
    )
)
def test_arrays_survive_the_wire(array):
    np.testing.assert_array_equal(wire.loads(wire.dumps(array.T)), array.T, strict=True)


KEYS = documents("cells", "worksheets", "source", "input", "metadata", "nbgrader", "tags", "outputs", "data")
NOTEBOOKS = KEYS | st.lists(KEYS).map(lambda cells: {"cells": cells})


@fuzz
@given(NOTEBOOKS.map(lambda value: json.dumps(value).encode()) | mutated(SOLVED) | st.binary())
def test_any_file_is_read_or_called_unreadable(data):
    with contextlib.suppress(Unreadable):
        assert all(isinstance(cell.source, str) for cell in read_cells("a", data))


PIECES = [
    "def f(x):",
    "\n",
    "    ",
    "%",
    "%%time",
    "!",
    "?",
    "=",
    "x",
    "(",
    ")",
    "'''",
    "\\",
    ";",
    "@",
    ">>> ",
    "\f",
    "/",
    ",",
]


@fuzz
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_any_cell_splits(source):
    assert all(statement.line >= 1 for statement in split(source))


@settings(fuzz, max_examples=60)
@given(mutated(SOLVED))
def test_no_damage_is_a_grader_error(grade, data):
    assert grade(data).status in ("graded", "unreadable")
