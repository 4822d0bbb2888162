"""Files with the marks of R's rhdf5 and hdf5r, made with h5py."""

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.conventions.support import assert_refused
from tests.support import assert_same

LOGICAL = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
RHDF5 = {"rhdf5-NA.OK": np.array([1], "i4")}
MODE = RHDF5 | {"storage.mode": np.array([b"logical"])}


def store(file, values, attrs=(), dtype=None):
    with h5py.File(file, "w") as raw:
        raw.create_dataset("x", data=values, dtype=dtype, maxshape=(None,)).attrs.update(attrs)


def read_raw(file):
    with h5py.File(file) as raw:
        return raw["x"][:].tolist(), raw["x"].dtype


@pytest.mark.parametrize(
    ("values", "attrs", "dtype", "want"),
    [
        (np.array([0, 1, -128], "i1"), MODE, None, [False, True, None]),
        (np.array([0, 1, -(2**31)], "i4"), MODE, None, [False, True, None]),
        (np.array([0, 1, 2], "u1"), {}, LOGICAL, [False, True, None]),
        (np.array([4, 5, -(2**31)], "i4"), RHDF5, None, [4, 5, None]),
        (np.array([4, -(2**31), -(2**63)], "i8"), RHDF5, None, [4, -(2**31), None]),
        (np.array([b"a", b"b", b"NA"]), RHDF5 | {"as.na": 1}, None, ["a", "b", None]),
    ],
)
def test_na_is_missing_and_only_that_needs_a_mask(file, values, attrs, dtype, want):
    store(file, values, attrs, dtype)
    assert_same(h5.h5_read(file, "x").tolist(), want)
    assert type(h5.h5_read(file, "x", count=2)) is np.ndarray
    assert h5.h5_read(file, "x", start=2) is None and h5.h5_attrs(file, "x") == {}
    before = file.read_bytes()
    h5.h5_write(h5.h5_read(file), file, if_exists="merge")
    assert file.read_bytes() == before


def test_without_a_mark_the_least_integer_is_a_number(file):
    store(file, np.array([-(2**31)], "i4"))
    assert h5.h5_read(file, "x").tolist() == [-(2**31)]


def test_logical_columns_and_attributes(file):
    store(file, np.array([(1, 1), (2, 2)], [("n", "i4"), ("ok", LOGICAL)]))
    with h5py.File(file, "r+") as raw:
        raw.attrs.create("flag", 1, dtype=h5py.enum_dtype({"TRUE": 1, "FALSE": 0, "NA": 255}, "u1"))
    assert_same(h5.h5_read(file, "x"), pd.DataFrame({"n": [1, 2], "ok": pd.array([True, None])}))
    assert h5.h5_attrs(file)["flag"] is True


@pytest.mark.parametrize(("attrs", "dtype", "na"), [(MODE, np.dtype("i1"), -128), ({}, LOGICAL, 2)])
def test_appended_booleans_and_gaps_are_spelled_as_in_r(file, attrs, dtype, na):
    store(file, np.array([1]), attrs, dtype)
    h5.h5_append([False, None], file, "x")
    assert read_raw(file) == ([1, 0, na], dtype) and read_raw(file)[1].metadata == dtype.metadata
    assert h5.h5_read(file, "x").tolist() == [True, False, None]


def test_what_would_change_the_meaning_of_na_is_refused(file):
    store(file, np.array([1, -(2**31)], "i4"), RHDF5)
    assert_refused(file, lambda: h5.h5_append([2**40], file, "x"))
    assert_refused(file, lambda: h5.h5_append([-(2**31)], file, "x"))


def test_gaps_that_are_written_back_or_appended_are_rs_na(file):
    least, logical = -(2**31), h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, "u1")
    with h5py.File(file, "w") as raw:
        raw["l"], raw["n"] = np.array([[0, 1, least], [4, 5, least]], "i4")
        raw["l"].attrs["storage.mode"], raw["n"].attrs["rhdf5-NA.OK"] = np.bytes_("logical"), 1
        raw["e"], raw["s"] = np.array([0, 1, 2], logical), np.array([b"a", b"NA"])
        raw["s"].attrs["as.na"] = 1
    for name in "lne":
        value = h5.h5_read(file, name)[::-1]
        h5.h5_write(value, file, name)
        assert h5.h5_read(file, name).tolist() == value.tolist()
    h5.h5_append([None, "z"], file, "s")
    with h5py.File(file) as raw:
        assert [raw[name][:].tolist() for name in "lne"] == [[least, 1, 0], [least, 5, 4], [2, 1, 0]]
        assert (raw["l"].attrs["storage.mode"], raw["e"].dtype.metadata) == (b"logical", logical.metadata)
        assert raw["s"][:].tolist() == [b"a", b"NA", b"NA", b"z"]
