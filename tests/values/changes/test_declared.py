"""Datasets that are created with no elements."""

import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, ExistsError, h5_append, h5_check, h5_create_dataset, h5_open, h5_read, h5_resize
from tests.support import assert_same, read_with_h5py

RECORD = np.dtype([("n", "i2"), ("s", "S3"), ("v", "f4", 2)])
DAY = np.datetime64("2020-01-01T00:00:00.5", "ms")
UTC = pd.Timestamp("2020", tz="UTC").as_unit("us")


@pytest.mark.parametrize(
    ("dtype", "fill", "value", "expected"),
    [
        ("int64", None, 5, np.array([5, 0, 0])),
        (float, np.nan, 5, np.array([5, np.nan, np.nan])),
        ("f2", -1, 0.1, np.array([0.1, -1, -1], "f2")),
        (bool, True, False, np.array([False, True, True])),
        (complex, 1j, 2, np.array([2, 1j, 1j])),
        (str, None, "é" * 99, np.array(["é" * 99, "", ""], object)),
        (str, None, None, np.array([None, "", ""], object)),
        (str, "n/a", "a", np.array(["a", "n/a", "n/a"], object)),
        ("utf8[4]", "n/a", "abcd", np.array(["abcd", "n/a", "n/a"], object)),
        ("U3", None, "abc", np.array(["abc", "", ""])),
        ("U3", None, "é😀ß", np.array(["é😀ß", "", ""])),
        ("S3", b"-", b"abc", np.array([b"abc", b"-", b"-"])),
        ("M8[ms]", None, DAY, np.array([DAY, "NaT", "NaT"], "M8[ms]")),
        ("M8[ms]", "2019", DAY, np.array([DAY, "2019", "2019"], "M8[ms]")),
        ("m8[s]", None, pd.NaT, np.array(["NaT", 0, 0], "m8[s]")),
        ("Int8", None, None, pd.array([None, 0, 0], "Int8")),
        ("string", None, "a", pd.array(["a", None, None], "string")),
        (pd.DatetimeTZDtype("us", "UTC"), None, UTC, pd.array([UTC, None, None], "datetime64[us, UTC]")),
        (pd.CategoricalDtype(["a", "b"]), None, "b", pd.Categorical(["b", None, None], ["a", "b"])),
        (pd.CategoricalDtype(["a", "b"]), "a", "c", pd.Categorical(["c", "a", "a"], ["a", "b", "c"])),
        (RECORD, {"n": -1}, (1, b"abc", 2), np.array([(1, b"abc", 2), (-1, b"", 0), (-1, b"", 0)], RECORD)),
        (
            {"n": "int8", "s": str, "k": "category"},
            None,
            (1, "a", "k"),
            pd.DataFrame(
                {"n": np.int8([1, 0, 0]), "s": pd.Series(["a", "", ""]), "k": pd.Categorical(["k", None, None])}
            ),
        ),
    ],
)
def test_unassigned_elements_show_the_fill(file, dtype, fill, value, expected):
    h5_create_dataset(file, "x", 2, dtype, fill=fill, chunks=1)
    h5_open(file)["x"][0] = value
    h5_resize(file, "x", 3)
    assert_same(h5_read(file, "x"), expected)
    assert len(read_with_h5py(file)["x"]) == 3 and h5_check(file) == []


def test_the_type_is_never_widened(file):
    h5_create_dataset(file, "x", (0, 2), "uint8", attrs={"unit": "counts"})
    h5_append([[1, 2]], file, "x")
    with pytest.raises(ConversionError, match="never widened"):
        h5_append([[1, 300]], file, "x")
    assert_same(h5_read(file, "x"), np.array([[1, 2]], "u1"))
    assert h5_read(file, "x", "unit") == "counts"


def test_a_dataset_with_no_axes(file):
    h5_create_dataset(file, "x", (), "int16", fill=7)
    assert_same(h5_read(file, "x"), np.int16(7))
    h5_open(file)["x"][()] = 8
    assert read_with_h5py(file)["x"] == 8


@pytest.mark.parametrize(
    ("shape", "options", "error", "message"),
    [
        (-1, {}, ValueError, "`shape`"),
        (2.5, {}, TypeError, "whole numbers"),
        ((2**40, 2**40), {}, ValueError, "elements"),
        (2, {"dtype": "flaot"}, ConversionError, "not a type"),
        (2, {"dtype": bytes}, ConversionError, "no length"),
        (2, {"dtype": "u1", "fill": -1}, ConversionError, "`fill`.*-1 does not fit"),
        (2, {"fill": [1, 2]}, ConversionError, "`fill`"),
        (2, {"dtype": {"a": int}, "fill": {"b": 1}}, ConversionError, "does not match"),
        ((2, 3), {"dtype": "Int8"}, ConversionError, "one axis"),
        ((2, 3), {"chunks": (1,)}, ValueError, "chunk"),
    ],
)
def test_a_bad_call_creates_nothing(file, shape, options, error, message):
    with pytest.raises(error, match=message):
        h5_create_dataset(file, "x", shape, **options)
    assert not file.exists()


def test_what_exists_is_not_replaced(file):
    h5_create_dataset(file, "x", 2)
    with pytest.raises(ExistsError, match="h5_delete"):
        h5_create_dataset(file, "x", 3)
