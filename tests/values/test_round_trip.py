"""h5_read gives back what h5_write was given, and libhdf5 reads the file."""

import collections
import datetime as dt
import io
import types
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_attrs, h5_class, h5_dim, h5_dimnames, h5_ls, h5_read, h5_write
from tests.support import assert_same, read_with_h5py, round_trip
from tests.values.samples import everything

VALUES = everything()


@pytest.mark.parametrize("name", VALUES)
def test_a_value_comes_back_unchanged_and_is_described_as_it_is(name):
    value, file = VALUES[name], io.BytesIO()
    h5_write(value, file, "x")
    assert_same(h5_read(file, "x"), value)
    read_with_h5py(file)
    assert h5_class(file, "x") == type(value).__name__
    assert list(h5_read(file)) == ["x"]
    assert h5_attrs(file, "x") == {}
    if hasattr(value, "shape"):
        assert (h5_dim(file, "x"), h5_ls(file)) == (value.shape, ["x"])


@pytest.mark.parametrize("name", VALUES)
def test_any_value_fits_in_an_attribute(name):
    value, file = VALUES[name], io.BytesIO()
    h5_write(value, file, "/", "a")
    assert_same(h5_read(file, "/", "a"), value)
    assert_same(h5_attrs(file), {"a": value})
    read_with_h5py(file)


@pytest.mark.parametrize("name", [name for name, value in VALUES.items() if getattr(value, "shape", ())[:1] > (1,)])
def test_a_range_of_rows_is_that_slice_of_the_value(name):
    value, file = VALUES[name], io.BytesIO()
    h5_write(value, file, "x")
    assert_same(h5_read(file, "x", start=1, count=5), getattr(value, "iloc", value)[1:6])


def test_arrays_are_writable_and_in_native_byte_order():
    for compress in ("gzip", "none"):
        for value in (np.arange(3, dtype=">f8") / 2, np.arange(3, dtype=">i4"), np.array([b"ab"]), np.array(1.5)):
            got = round_trip(value, compress=compress)
            assert got.flags.writeable and got.dtype.isnative and np.array_equal(got, value)


def test_a_frame_that_was_read_can_be_changed():
    frame = round_trip(pd.DataFrame(np.eye(3, 200)).assign(s="a", c=pd.Categorical(list("abc"))))
    frame.iloc[0] = frame.iloc[1]
    frame["new"] = 1
    assert frame.iloc[0].tolist() == frame.iloc[1].tolist()


def test_any_other_mapping_comes_back_as_a_dict():
    value = collections.UserDict(b=types.MappingProxyType({"k": 1}), a=2)
    assert_same(round_trip(value), {"b": {"k": 1}, "a": 2})


def test_ints_among_floats_stay_ints():
    assert_same(round_trip([1, 2.5, None]), [1, 2.5, None])


def test_a_frames_attrs_keep_their_order_classes_and_keys():
    frame = pd.DataFrame({"v": [1]})
    frame.attrs = {"z": (1, 2), "a": np.arange(2), 3: {"nested": [1, "a", None]}, "": dt.date(2020, 1, 1), "n": None}
    assert_same(round_trip(frame).attrs, frame.attrs)


def test_many_and_large_attributes_keep_their_order(file):
    attrs = {f"k{n * 7 % 100}": n for n in range(100)} | {"large": np.arange(100_000), "text": "é" * 100_000}
    h5_write(1, file, "x", attrs=attrs)
    assert_same(h5_attrs(file, "x"), attrs)
    with h5py.File(file, "r+") as oracle:
        assert [name for name in oracle["x"].attrs if name != "_h5lite"] == list(attrs)
        oracle["x"].attrs["more"] = 1
    assert_same(h5_attrs(file, "x"), attrs | {"more": 1})


def test_bfloat16_is_stored_as_itself(file):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    value = np.array([0.1, -3e38, np.nan], bfloat16)
    h5_write(value, file, "x")
    assert h5lite.h5_typeof(file, "x") == "bfloat16"
    assert_same(h5_read(file, "x"), value)
    assert np.array_equal(read_with_h5py(file)["x"], value.astype("f4"), equal_nan=True)


def arrow_columns():
    pa = pytest.importorskip("pyarrow")
    moment = dt.datetime(2020, 1, 1, 1, 1, 1)
    return [
        pa.array([2**62 + 1, None]),
        pa.array([1, 2], pa.uint8()),
        pa.array([float("nan"), None], pa.float32()),
        pa.array([True, None]),
        pa.array(["é", None]),
        pa.array(["a", ""], pa.large_string()),
        pa.array([b"\0", None]),
        pa.array([moment, None], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([moment, None], pa.timestamp("s", "+01:00")),
        pa.array([moment, None], pa.timestamp("ns")),
        pa.array([1, None], pa.duration("us")),
        pa.array([moment.date(), None]),
        pa.array([moment.time(), None]),
        pa.array([Decimal("1.50"), None]),
        pa.array([[1, 2], None], pa.list_(pa.int32())),
        pa.array([[0.5], [1.5]], pa.list_(pa.float32(), 1)),
        pa.array(["b", None, "a"]).dictionary_encode().slice(0, 2),
        pa.array([None, None]),
    ]


def test_arrow_backed_columns_keep_their_arrow_types():
    frame = pd.DataFrame({str(column.type): pd.arrays.ArrowExtensionArray(column) for column in arrow_columns()})
    assert_same(round_trip(frame), frame)
    assert_same(round_trip(frame.iloc[1:]), frame.iloc[1:])
    assert_same(round_trip(frame.iloc[:0]), frame.iloc[:0])


def test_labels_are_dimension_scales_that_h5py_follows(file):
    h5_write({"frame": pd.DataFrame({"v": [1, 2]}, ["a", "b"]), "vector": pd.Series([1], ["c"])}, file)
    h5_write(np.eye(2), file, "matrix", dimnames=[None, ["x", "y"]])
    h5_write(np.ones((1, 2, 1)), file, "cube", dimnames=[["p"], [0.5, 1.5], [dt.date(2020, 1, 1)]])
    with h5py.File(file, "r+") as oracle:
        scales = {
            name: [axis[0].name for axis in oracle[name].dims if len(axis)]
            for name in ("cube", "frame", "matrix", "vector")
        }
        assert oracle["matrix"].dims[1][0].asstr()[()].tolist() == ["x", "y"]
        oracle["vector"].dims[0].detach_scale(oracle["vector_names"])
    assert scales == {
        "cube": ["/cube_dimnames_1", "/cube_dimnames_2", "/cube_dimnames_3"],
        "frame": ["/frame_rownames"],
        "matrix": ["/matrix_colnames"],
        "vector": ["/vector_names"],
    }
    assert_same(h5_read(file, "matrix"), np.eye(2))
    assert h5_dimnames(file, "cube") == [["p"], [0.5, 1.5], [dt.date(2020, 1, 1)]]


@pytest.mark.parametrize("threads", [1, 3])
def test_large_values_come_back_and_give_the_same_bytes_on_any_number_of_threads(threads):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"n": random.integers(0, 999, 150_000), "x": random.normal(size=150_000)})
    frame["text"] = frame.n.astype(str).where(frame.n > 9)
    frame["when"] = pd.to_datetime(random.integers(0, 2**60, 150_000))
    value = {"frame": frame, "whole": np.asfortranarray(random.integers(-5, 5, (1500, 1001)).astype(float))}
    files, before = [io.BytesIO(), io.BytesIO()], h5lite.h5_threads()
    try:
        for file, count in zip(files, (2, threads)):
            h5lite.h5_threads(count)
            h5_write(value, file)
        assert_same(h5_read(files[1]), value)
    finally:
        h5lite.h5_threads(before)
    assert files[0].getvalue() == files[1].getvalue()
    stored = read_with_h5py(files[1])["frame"]
    assert stored["text"].astype(str).tolist() == frame.text.fillna("").tolist()
    assert (pd.to_datetime(stored["when"].astype(str), format="ISO8601").tz_localize(None) == frame.when).all()


@pytest.mark.parametrize("library", ["pytz.timezone", "dateutil.tz.gettz"])
def test_another_librarys_named_zone_comes_back(library):
    module, _, maker = library.rpartition(".")
    zone = getattr(pytest.importorskip(module), maker)("Europe/Oslo")
    time = dt.datetime(2020, 6, 1, tzinfo=dt.UTC).astimezone(zone)
    assert_same(round_trip(time), time)


def test_a_zone_from_dateutils_own_database_comes_back():
    """Windows has no other."""
    from dateutil.zoneinfo import get_zonefile_instance

    time = dt.datetime(2020, 6, 1, tzinfo=get_zonefile_instance().get("Asia/Tokyo"))
    back = round_trip(time)
    assert (back.isoformat(), back.tzname()) == ("2020-06-01T00:00:00+09:00", "JST")


def test_arrow_backed_columns_read_without_pyarrow(file, monkeypatch):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"n": [1, None], "s": ["a", None], "t": pd.to_datetime(["2020", None])})
    h5_write(frame.convert_dtypes(dtype_backend="pyarrow"), file, "x")
    monkeypatch.setattr("h5lite._values.python_types.registry.find_spec", lambda name: None)
    assert_same(h5_read(file, "x"), frame.convert_dtypes())
