"""Exact or refuse, on generated values. libhdf5 reads every file."""

import collections
import datetime as dt
import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from h5lite import ConversionError, h5_append, h5_read, h5_write
from tests.support import assert_same, round_trip

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)
YEARS = {"min_value": dt.datetime(2, 1, 1), "max_value": dt.datetime(9998, 1, 1)}
KINDS = [
    st.booleans(),
    st.integers(),
    st.floats(),
    st.complex_numbers(),
    TEXT,
    st.binary(max_size=5),
    st.dates(),
    st.decimals(),
    st.uuids(),
    st.datetimes(**YEARS, timezones=st.sampled_from([None, dt.UTC])),
    st.fractions(),
    st.timedeltas(dt.timedelta(-(10**7)), dt.timedelta(10**7)),
]
NUMBERS = st.sampled_from(["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]).map(
    np.dtype
)
DTYPES = NUMBERS | st.sampled_from(["S3", "M8[s]", "M8[ns]", "M8[D]", "M8[us]", "m8[ns]", "m8[D]"]).map(np.dtype)
RECORDS = st.lists(DTYPES, min_size=1, max_size=3).map(lambda formats: np.dtype([("", kind) for kind in formats]))
ARRAYS = arrays.arrays(DTYPES | RECORDS, arrays.array_shapes(min_dims=0, min_side=0, max_side=4))
KEYS = st.text(max_size=4) | st.integers() | st.none() | st.tuples(st.integers(), TEXT)
LEAVES = st.one_of(st.none(), *KINDS, *(st.lists(kind | st.none(), max_size=4) for kind in KINDS), ARRAYS)
NESTS = st.recursive(
    LEAVES, lambda inner: st.dictionaries(KEYS, inner, max_size=3) | st.tuples(inner, st.just({})), max_leaves=6
)


HASHABLES = st.one_of(st.none(), st.booleans(), st.integers(), TEXT, st.dates(), st.tuples(st.integers(), TEXT))
CELLS = st.recursive(
    st.one_of(st.none(), *KINDS, ARRAYS, st.text(max_size=3), st.sampled_from([pd.NA, pd.NaT, range(3), slice(1)])),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.tuples(inner, inner),
        st.lists(inner, max_size=3).map(collections.deque),
        st.dictionaries(HASHABLES, inner, max_size=3),
        st.dictionaries(HASHABLES, inner, max_size=3).map(collections.OrderedDict),
        st.lists(HASHABLES, max_size=3).map(collections.Counter),
        st.sets(HASHABLES, max_size=3),
    ),
    max_leaves=5,
)


def column(rows):
    def of(elements, dtype):
        return st.lists(elements | st.none(), min_size=rows, max_size=rows).map(lambda v: pd.Series(v, dtype=dtype))

    times = arrays.arrays("M8[ns]", rows).map(pd.Series)
    return st.one_of(
        arrays.arrays(NUMBERS.filter(lambda dtype: dtype != "f2"), rows).map(pd.Series),
        times,
        times.map(lambda naive: naive.dt.tz_localize("UTC")),
        of(st.integers(-(2**63), 2**63 - 1), "Int64"),
        of(st.floats(allow_nan=False), "Float64"),
        of(st.booleans(), "boolean"),
        *(of(TEXT, dtype) for dtype in (object, "string", "category")),
        of(st.dates(), object),
    )


@st.composite
def frames(draw):
    rows = draw(st.integers(0, 5))
    frame = pd.DataFrame(dict(enumerate(draw(st.lists(column(rows), min_size=1, max_size=4)))))
    frame.columns = pd.Index(draw(st.lists(TEXT | st.integers(), min_size=frame.shape[1], max_size=frame.shape[1])))
    if draw(st.booleans()):
        frame.index = pd.Index(draw(column(rows)), name=draw(st.none() | TEXT))
    return frame


@given(NESTS)
def test_nested_values_come_back(value):
    assert_same(round_trip(value), value)


@given(st.lists(CELLS, max_size=4))
def test_mixed_cells_come_back_in_a_column_and_in_attrs(cells):
    series = pd.Series(np.fromiter([*cells, 1, "mixed"], object), dtype=object)
    series.attrs["cells"] = (*cells, 1, "mixed")
    got = round_trip(series)
    assert_same(got.tolist(), series.tolist())
    assert_same(got.attrs, series.attrs)


@given(CELLS)
def test_any_cell_comes_back_as_a_value_of_its_own(value):
    try:
        got = round_trip(value)
    except ConversionError as error:
        assert "NUL" in str(error)  # which only a mixed cell can hold
    else:
        assert_same(got, value)


@given(ARRAYS, st.sampled_from(["gzip", "none"]))
def test_arrays_come_back(value, compress):
    assert_same(round_trip(value, compress=compress), value)


@given(frames())
def test_frames_come_back(frame):
    assert_same(round_trip(frame), frame)


@given(frames(), st.integers(0, 5))
def test_a_frame_written_in_two_parts_is_the_whole(frame, cut):
    frame, file = frame.reset_index(drop=True), io.BytesIO()
    h5_write(frame.iloc[:cut], file, "x")
    h5_append(frame.iloc[cut:], file, "x")
    assert_same(h5_read(file, "x"), frame)


@given(st.text(st.characters(), max_size=5) | st.datetimes(timezones=st.timezones()) | st.times() | st.timedeltas())
def test_awkward_scalars_come_back_or_are_refused(value):
    try:
        got = round_trip([value])
    except ConversionError:
        return
    assert (got[0], str(got[0])) == (value, str(value))


@given(arrays.arrays(NUMBERS, 3), NUMBERS)
def test_a_chosen_number_type_is_exact_or_refused_unless_floats_round(value, dtype):
    try:
        got = round_trip(value, as_=dtype)
    except ConversionError:
        return
    assert got.dtype == dtype
    if value.dtype.kind in "fc" and dtype.kind in "fc":
        assert np.array_equal(got, value.astype(dtype), equal_nan=True) and (np.isinf(got) == np.isinf(value)).all()
    else:
        assert got.tolist() == value.tolist()
