"""Columns of unusual types through reading, appending, assigning and handles."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, h5_append, h5_open, h5_read, h5_write
from tests.support import assert_same, round_trip

both_forms = pytest.mark.parametrize("format", [None, "columns"])


@both_forms
def test_an_arrow_struct_column_takes_gaps_and_refuses_other_values(file, format):
    pa = pytest.importorskip("pyarrow")
    frame = pd.DataFrame(
        {"c": pd.array([{"a": [1, None]}, None], pd.ArrowDtype(pa.struct([("a", pa.list_(pa.int8()))])))}
    )
    h5_write(frame[:1], file, "t", format=format)
    h5_append(frame[1:], file, "t")
    for misfit in ("text", {"b": 1}):
        with pytest.raises(ConversionError, match="don't fit the column's dtype"):
            h5_append(pd.DataFrame({"c": [misfit]}), file, "t")
    assert_same(h5_read(file, "t"), frame)


def test_repetitive_arrow_string_views_are_read_by_column():
    pa = pytest.importorskip("pyarrow", minversion="16")
    frame = pd.DataFrame({"c": pd.array(["a"] * 4, pd.ArrowDtype(pa.string_view()))})
    got = round_trip(frame, format="columns")
    assert (got.c.dtype, got.c.tolist()) == (frame.c.dtype, ["a"] * 4)


@both_forms
def test_a_mixed_column_is_not_read_as_its_json(file, format):
    h5_write(pd.DataFrame({"c": [1, "a"]}), file, "t", format=format)
    with pytest.raises(ConversionError, match="mixed values can't be read as"):
        h5_read(file, "t", as_={"c": "string"})


@both_forms
def test_a_dict_as_a_new_column_is_lined_up_with_the_index(file, format):
    h5_write(pd.DataFrame({"a": [1, 2]}, [10, 20]), file, "t", format=format)
    h5_open(file)["t"]["b"] = {20: 0.5, 10: 1.5}
    assert h5_read(file, "t").b.tolist() == [1.5, 0.5]


def test_dataclasses_in_a_level_come_back_as_tuples():
    key = dataclasses.make_dataclass("Key", ["x"], frozen=True)
    series = pd.Series([1, 2], pd.MultiIndex.from_tuples([(key(1), "a"), (key(2), "a")]))
    assert round_trip(series).index.tolist() == [((1,), "a"), ((2,), "a")]


def test_a_groupby_is_refused_with_advice_that_works():
    groups = pd.DataFrame({"k": ["a", "b"]}).groupby("k")
    with pytest.raises(ConversionError, match=r"dict\(list\(value\)\)"):
        round_trip(groups)
    assert list(round_trip(dict(list(groups)))) == ["a", "b"]


def test_pandas_gets_no_changed_values_from_a_handle(file):
    h5_write({"mixed": [1, "a"] * 5000, "grades": pd.Categorical(["a"])}, file)
    handle = h5_open(file)
    assert pd.Series(handle["mixed"])[:2].tolist() == [1, "a"]
    assert np.asarray(handle["grades"]).tolist() == ["a"]
    with pytest.raises(TypeError, match="lose the dtype"):
        pd.Series(handle["grades"])
