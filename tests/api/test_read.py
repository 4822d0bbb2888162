"""`start`, `count` and `columns`."""

import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_read, h5_write
from tests.support import assert_same

CUBE = np.arange(60).reshape(5, 4, 3)
FRAME = pd.DataFrame({"a": [1, 2, 3], "b": ["x", None, "z"], "c": [0.5, 1.5, 2.5]}, ["p", "q", "r"])
WIDE = pd.DataFrame(np.arange(9000).reshape(3, 3000) / 2).add_prefix("c")


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        (CUBE, {"start": 1}, CUBE[1]),
        (CUBE, {"start": (-1, 2, 0)}, CUBE[-1, 2, 0]),
        (CUBE, {"start": (1, 2), "count": 9}, CUBE[1, 2:]),
        (CUBE, {"count": 2}, CUBE[:2]),
        (CUBE, {"start": -2, "count": 5}, CUBE[-2:]),
        (CUBE, {"start": 7, "count": 1}, CUBE[7:]),
        (CUBE.tolist(), {"start": (1, 2)}, CUBE[1, 2].tolist()),
        (("a", None), {"start": 1}, None),
        ([(1, 2), (3, 4)], {"start": 1}, (3, 4)),
        (b"abcd", {"start": 1, "count": 2}, b"bc"),
        (pd.Categorical(["a", "b"]), {"start": 1}, "b"),
        (FRAME.c, {"start": 1}, np.float64(1.5)),
        (FRAME, {"start": -1}, FRAME.iloc[-1:]),
        (FRAME, {"start": 1, "count": 1, "columns": ["c", "a"]}, FRAME.iloc[1:2][["c", "a"]]),
        (FRAME, {"columns": "b"}, FRAME[["b"]]),
        (FRAME, {"columns": []}, FRAME[[]]),
        (FRAME.reset_index(drop=True), {"start": 1, "count": 2}, FRAME.reset_index(drop=True).iloc[1:]),
        (FRAME.set_index("a"), {"start": 1, "columns": ["c"]}, FRAME.set_index("a").iloc[1:2][["c"]]),
        (FRAME.set_axis([7, 7, 8], axis=1), {"columns": [7]}, FRAME.set_axis([7, 7, 8], axis=1)[[7]]),
        (WIDE, {"start": 1, "columns": ["c2999", "c0"]}, WIDE.iloc[1:2][["c2999", "c0"]]),
        (np.ones(2, "i8,f4"), {"columns": ["f1"]}, np.ones(2, [("f1", "f4")])),
        ({"n": 1, "v": [1, 2], "g": {"f": FRAME}}, {"count": 1}, {"n": 1, "v": [1], "g": {"f": FRAME.iloc[:1]}}),
    ],
)
@pytest.mark.parametrize("compress", ["none", h5lite.h5_compression(chunk_size=16)])
def test_a_part_is_that_part_of_the_value(file, compress, value, options, expected):
    h5_write(value, file, "x", compress="gzip" if value is WIDE else compress)
    assert_same(h5_read(file, "x", **options), expected)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("cube", {"start": 5}, IndexError, "data.h5: /cube: index 5 is out of range for axis 0"),
        ("cube", {"start": (0, -5), "count": None}, IndexError, "axis 1"),
        ("cube", {"start": (0, 0, 0, 0)}, IndexError, "4 axes"),
        ("one", {"start": 0}, IndexError, "this has 0"),
        ("cube", {"start": 1.0}, TypeError, "whole numbers"),
        ("cube", {"count": -1}, ValueError, "negative"),
        ("cube", {"columns": ["a"]}, h5lite.NotADatasetError, "columns of a frame"),
        ("/", {"columns": ["a"]}, h5lite.NotADatasetError, "this is a group"),
        ("frame", {"columns": ["A"]}, h5lite.NotFoundError, "Did you mean 'a'"),
    ],
)
def test_a_part_that_is_not_there(file, name, options, error, message):
    h5_write({"cube": CUBE, "frame": FRAME, "one": 1}, file)
    with pytest.raises(error, match=message):
        h5_read(file, name, **options)


def test_the_thread_count_must_be_positive():
    with pytest.raises(ValueError, match="1 or more"):
        h5lite.h5_threads(0)


@pytest.mark.parametrize("labels", [[3, 4], pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])], ids=["numbers", "levels"])
def test_columns_takes_what_h5_names_gives(file, labels):
    frame = pd.DataFrame([[1, 2]], columns=labels)
    h5_write(frame, file, "x")
    assert_same(h5_read(file, "x", columns=h5lite.h5_names(file, "x")[1:]), frame.iloc[:, 1:])
    with pytest.raises(h5lite.NotFoundError):
        h5_read(file, "x", columns=[["id"]])


def test_columns_of_a_stored_table_and_of_records(file):
    h5_write({"frame": FRAME, "records": np.array([(1, 2)], "i1,i1")}, file)
    assert h5_read(file, "frame", as_="stored", columns=["c"]).tolist() == [(0.5,), (1.5,), (2.5,)]
    for name, as_ in (("frame", "stored"), ("records", "auto")):
        with pytest.raises(h5lite.NotFoundError, match="no such column"):
            h5_read(file, name, as_=as_, columns=["z"])
    with pytest.raises(TypeError, match="use columns="):
        h5_read(file, "frame/a")
    with pytest.raises(TypeError, match="one number"):
        h5_read(file, "frame", count=(1, 2))
