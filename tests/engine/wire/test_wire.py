"""Values cross without loss, and no reply, however forged, does more than fail."""

import contextlib
import copy
import json
import os
import random
from collections import Counter, OrderedDict, defaultdict, deque
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sympy
from fuzzing import documents, fuzz, mutated
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autograder.checks import assert_close, assert_equal
from autograder.engine import wire
from autograder.engine.checks.handles import Route
from autograder.engine.checks.stand_ins import StandIns
from autograder.engine.checks.trace import Failed, Trace, trace
from autograder.engine.kernel.objects import Objects

X, F = sympy.Symbol("x", positive=True), sympy.Function("f")
DAYS = pd.date_range("2027-01-01", periods=2, name="day")
PYTHONS = [
    *(
        Fraction(1, 3),
        Decimal("0.10"),
        b"\xff",
        bytearray(b"a"),
        frozenset([1]),
        range(1, 9, 2),
        slice(None, 2),
        ...,
        2**80,
    ),
    *(Counter("aab"), OrderedDict(b=1, a=2), defaultdict(list, a=[1]), deque([1], 3), {"a": (1j, {None})}),
    *(date(2027, 1, 1), timedelta(1, 2, 3), datetime(2027, 1, 1, tzinfo=UTC)),
    datetime(2027, 11, 7, 1, fold=1, tzinfo=ZoneInfo("America/New_York")),
    *(np.uint8(200), np.float32(0.1), np.bool_(True), np.str_("a"), np.datetime64("2027-01"), np.dtype("f4")),
    *(np.array([200], "u1"), np.array(2, "i2"), np.array([["a", "bc"]]), np.array([None, [1]], object)),
    *(np.array([(1, 2.0)], [("a", "i1"), ("b", "f8")]), np.ma.masked_less([1, 2], 2)),
    *(pd.NA, pd.NaT, DAYS[0].tz_localize("Asia/Seoul"), pd.Timedelta(1), pd.Period("2027Q1"), DAYS),
]
FORMULAS = [
    *(X**2 * sympy.sin(X) / 3 + sympy.Float("0.1", 30), sympy.Eq(F(X).diff(X), sympy.pi), sympy.Max(X, 1), F),
    *(sympy.Piecewise((X, X < 1), (sympy.oo, True)), sympy.Matrix([[X, 1]]), sympy.Integral(X, (X, 0, 1))),
    *(sympy.exp(X).series(X, 0, 2), sympy.solveset(X**2 - 2), sympy.Interval.open(0, 1), sympy.Dummy("n")),
]
FRAME = pd.DataFrame(
    {
        "text": ["a", None],
        "objects": pd.Series(["a", "b"], dtype=object),
        "nullable": pd.array([1, None], "Int8"),
        "bins": pd.cut([1, 5], 2),
        "zoned": DAYS.tz_localize("Asia/Seoul"),
        "month": DAYS.to_period("M"),
        ("a", 1): [0.5, np.nan],
    }
)
FRAMES = [FRAME, FRAME.set_index(["text", "bins"]), FRAME.set_axis(DAYS), FRAME.T, FRAME[[]], pd.DataFrame()]
SPARSE = [
    getattr(scipy.sparse, f"{form}_array")(np.eye(2, 3)) for form in ("csr", "coo", "lil", "dia", "dok")
]
GENERATORS = [np.random.default_rng(1), np.random.Generator(np.random.Philox(1)), np.random.RandomState(1)]


def crossed(value):
    return wire.Decoder().decode(wire.unpack(wire.pack(wire.encode(value))))


def spelt(value):
    """Equal for equal values of equal types, NaN among them."""
    if type(value) is dict:
        return "dict", [spelt(pair) for pair in value.items()]
    if isinstance(value, list | tuple | set):
        items = [spelt(item) for item in value]
        return type(value), sorted(items, key=repr) if isinstance(value, set) else items
    return type(value), repr(value)


@fuzz
@given(
    documents("x") | st.integers(-(2**300), 2**300) | st.tuples(st.complex_numbers(), st.sets(st.integers()))
)
def test_plain_data_survives(value):
    assert spelt(crossed(value)) == spelt(value)


@fuzz
@given(
    arrays.arrays(
        st.sampled_from(["?", "i1", ">u4", "f2", "f8", "c8", "U3"]), arrays.array_shapes(min_side=0)
    )
)
def test_arrays_survive(array):
    np.testing.assert_array_equal(crossed(array.T), array.T, strict=True)


def test_each_kind_of_value_survives():
    assert spelt(crossed(PYTHONS)) == spelt(PYTHONS)
    assert crossed(FORMULAS) == FORMULAS
    for frame in FRAMES:
        pd.testing.assert_frame_equal(crossed(frame), frame, check_index_type=True, check_column_type=True)
    pd.testing.assert_series_equal(crossed(FRAME["bins"]), FRAME["bins"])
    assert [(type(m), m.toarray().tolist()) for m in crossed(SPARSE)] == [
        (type(m), m.toarray().tolist()) for m in SPARSE
    ]
    assert [each.random() for each in crossed(GENERATORS)] == [
        each.random() for each in copy.deepcopy(GENERATORS)
    ]


@pytest.mark.parametrize(
    "formula",
    [sympy.Symbol("print(1)"), sympy.Function("exec")(X), sympy.Function("load")(X), sympy.Symbol("a.b")],
    ids=str,
)
def test_a_formula_that_lambdify_would_run_is_no_value(formula):
    with pytest.raises(TypeError):
        wire.encode(formula)


class Absent:
    """The link to a process in which no object stands for a value."""

    def do(self, operation, origin, handle, *operands):
        if operation != "flatten":
            raise wire.Garbled
        return handle


def judge(data):
    """Decode it as a reply. If that works, it must not pass for a number that it cannot know."""
    trace.set(Trace())
    with contextlib.suppress(wire.Garbled, Failed):
        value = StandIns(Absent()).decoder(Route("a", "a")).decode(data)
        for compare, expected in (
            (assert_close, 0.123456),
            (assert_close, [0.123456, 3**700]),
            (assert_equal, "zz"),
        ):
            with pytest.raises(Failed) as failed:
                compare(value, expected)
            assert failed.value.message.text("ko")
            assert not failed.value.seen or failed.value.seen.rounded()
        return True
    return False


OBJECTS = [
    object(),
    type("Text", (str,), {})(),
    type("Number", (int,), {})(),
    type("Mine", (KeyError,), {}),
    len,
]
SAMPLES = [
    Objects(None).encode(value) for value in (*PYTHONS, *FORMULAS, *FRAMES, *SPARSE, *GENERATORS, *OBJECTS)
]
ODD = [
    None,
    True,
    -1,
    10**9,
    2.5,
    "",
    "|O",
    "<U999999999",
    "../x",
    "__import__('os')",
    [],
    {},
    {"int": "f" * 4000},
]


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


def forgeries(count):
    """Real replies, with a part replaced by nonsense or by a part of another."""
    rng = random.Random(count)
    parts = [holder[key] for holder, key in places(SAMPLES)]
    for _ in range(count):
        data = json.loads(json.dumps([rng.choice(SAMPLES)]))
        for _ in range(rng.randint(1, 2)):
            holder, key = rng.choice(list(places(data)))
            holder[key] = copy.deepcopy(rng.choice(rng.choice([ODD, parts, SAMPLES[-len(OBJECTS) :]])))
        yield data[0]


def test_any_forged_value_is_rejected_or_judged():
    assert all(map(judge, SAMPLES))
    assert sum(map(judge, forgeries(int(os.environ.get("SPINGRADE_FORGERIES", 4000))))) > 100


@fuzz
@given(mutated(wire.pack(SAMPLES[:30])) | st.binary())
def test_so_are_any_bytes(line):
    try:
        data = wire.unpack(line)
    except wire.Garbled:
        return
    judge(data)
