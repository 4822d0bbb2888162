"""`2.0.0.h5` was written by release 2.0.0, through `write` below. Never regenerate it, or change these values."""

import argparse
import collections
import datetime as dt
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import h5lite
from tests.releases.test_release_1_0 import COLUMNS, OSLO, table, text
from tests.support import assert_same, read_with_h5py

FILE = Path(__file__).with_name("2.0.0.h5")


def objects(*items):
    return np.fromiter(items, object)


def days(freq):
    return pd.date_range("2026-01-01", periods=2, freq=freq, unit="s")


CELLS = objects(
    *(None, True, 1, 1.0, float("inf"), 2**80, "é\0", "\ud800", b"\0", bytearray(b"a"), 1j, Fraction(1, 3)),
    *([1, "a"], (1,), {"k": 1}, {1: 2}, {"$set": 1}, {1}, frozenset(), range(3), slice(1), ..., float),
    *(dt.date(2026, 1, 2), dt.time(1, tzinfo=OSLO), dt.datetime(2026, 1, 1, fold=1), dt.timedelta.max),
    *(np.float32(0.5), np.dtype("i2,U1"), np.eye(2), np.zeros(2, "M8[s]"), np.ma.array([1], mask=[1])),
    *(pd.NA, pd.NaT, pd.Timestamp(1, tz=OSLO), pd.Timedelta(1), pd.Period("2026Q1"), pd.Interval(0, 1), pd.Int8Dtype()),
    *(pd.Series([1], text("a")), table({"v": np.array([1])}), pd.Categorical([2, 1]), pd.DateOffset(months=1)),
)
LEVELS = pd.MultiIndex([text("train", "test"), days("MS"), pd.RangeIndex(2)], [[0, 1]] * 3)
VALUES = {
    "cells": CELLS,
    "one cell": range(0, 10, 2),
    "set": {"a", "b"},
    "mixed set": {1, "a"},
    "deque": collections.deque([1, 2], 5),
    "counter": collections.Counter("aab"),
    "defaultdict": collections.defaultdict(list, a=[1]),
    "namespace": argparse.Namespace(lr=0.5),
    "fraction": Fraction(-1, 3),
    "ints among floats": [0, 0.5, None],
    "masked objects": np.ma.array(["a", None, 1], object, mask=[0, 0, 1]),
    "sparse dates": pd.arrays.SparseArray(np.array([1, "NaT"], "M8[ns]")),
    "bytes": np.array([b"abc"]),
    "digits": np.array([0, 500], "M8[ms]"),
    "integer keys": dict.fromkeys(range(21)) | {"7": 1},
    "range index": table({"v": np.array([1, 2])}, pd.RangeIndex(2019, 2021, name="year")),
    "calendar": pd.Series([1, 2], days(pd.offsets.CustomBusinessDay(holidays=["2026-01-02"]))),
    "levels": pd.Series([0.5, 1.5], LEVELS),
}
ATTRIBUTES = {"note": {"shape": (3, 4)}, "encoding-type": "ours", **{f"dense {n}": n for n in range(9)}}
BY_COLUMN = table(COLUMNS | {"mixed": objects(1, "a")}, days("D"))
REPEATS = table({"coded": np.array(["a", "b", None] * 4, object), "whole": np.array([1, np.nan] * 6)})
ROUNDED = h5lite.h5_compression(float_rounding=1, checksum=True)


def write(file):
    import scipy.sparse

    h5lite.h5_write(VALUES, file, "values", attrs=ATTRIBUTES)
    h5lite.h5_write({"all": BY_COLUMN, "repeats": REPEATS}, file, "columns", format="columns")
    h5lite.h5_write(
        {"csr": scipy.sparse.csr_array(np.eye(2)), "coo": scipy.sparse.coo_matrix(np.eye(2))}, file, "sparse"
    )
    h5lite.h5_write(np.array([True, False]), file, "kept", as_="keep", attrs={"unit": "m"})
    h5lite.h5_append([0.5], file, "rounded", compress=ROUNDED)
    with h5lite.h5_open(file) as handle, handle.transaction():
        handle.create_dataset("texts", 3, str, chunks=(2,))
        handle["texts"][0] = "a"
        handle.create_dataset("grid", (2, 3), "int16", fill=-1, chunks=(1, 2))
        handle["grid"][1, 2] = 7


@pytest.fixture(params=["as released", "edited", "repacked"])
def released(request, file):
    shutil.copy(FILE, file)
    if request.param == "edited":
        h5lite.h5_write({f"new {n}": n for n in range(20)}, file)
    elif request.param == "repacked":
        h5lite.h5_repack(file)
    return file


def test_everything_reads_as_it_was_written(released):
    values = h5lite.h5_read(released, "values")
    assert_same(values, VALUES)
    assert_same(list(values["levels"].index.levels), list(LEVELS.levels))
    assert_same(h5lite.h5_attrs(released, "values"), ATTRIBUTES)
    assert_same(h5lite.h5_read(released, "columns"), {"all": BY_COLUMN, "repeats": REPEATS})
    others = h5lite.h5_read(released, ["kept", "rounded", "texts", "grid"]).values()
    assert [np.asarray(value).tolist() for value in others] == [
        [True, False],
        [0.5],
        ["a", "", ""],
        [[-1, -1, -1], [-1, -1, 7]],
    ]
    assert h5lite.h5_check(released) == []


def test_sparse_matrices_keep_their_class(released):
    sparse = pytest.importorskip("scipy.sparse")
    got = h5lite.h5_read(released, "sparse").values()
    assert [(type(matrix), matrix.toarray().tolist()) for matrix in got] == [
        (kind, np.eye(2).tolist()) for kind in (sparse.csr_array, sparse.coo_matrix)
    ]


def test_it_can_still_be_changed(released):
    h5lite.h5_append(REPEATS[:1], released, "columns/repeats")
    h5lite.h5_write(5, released, "grid", start=(0, 0))
    stored = read_with_h5py(released)
    assert (len(stored["columns/repeats/whole"]), stored["grid"][0, 0]) == (13, 5)
