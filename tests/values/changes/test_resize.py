"""Resizing keeps what stays, its type and its labels."""

from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import (
    ConversionError,
    NotADatasetError,
    h5_check,
    h5_dim,
    h5_dimnames,
    h5_open,
    h5_read,
    h5_resize,
    h5_write,
)
from tests.support import assert_same, read_with_h5py

FRAME = pd.DataFrame({"n": [1, 2], "t": np.array(["2020", "2021"], "M8[s]"), "k": pd.Categorical(["a", "b"])})


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (np.array([5, 6]), np.array([5, 0, 0])),
        (["a", "b"], ["a", "", ""]),
        ([1, "b"], [1, None, None]),
        ([Decimal(1), Decimal(2)], [Decimal(1), None, None]),
        (b"ab", b"a\0\0"),
        (np.array(["a", "b" * 5000]), np.array(["a", "", ""], "U5000")),
        (FRAME.t.to_numpy(), np.array(["2020", "NaT", "NaT"], "M8[s]")),
        (FRAME, FRAME[:1].reindex(range(3)).assign(n=[1, 0, 0])),
    ],
)
def test_what_was_cut_off_does_not_come_back(file, stored, expected):
    h5_write(stored, file, "x")
    h5_resize(file, "x", 1)
    h5_resize(file, "x", 3)
    assert_same(h5_read(file, "x"), expected)
    with h5py.File(file) as oracle:
        assert len(oracle["x"]) == 3 and h5_check(file) == []


def test_times_grow_along_several_axes(file):
    h5_write(np.full((1, 2, 1), "2020", "M8[D]"), file, "x")
    h5_resize(file, "x", (2, 1, 2))
    assert h5_read(file, "x").astype(str).tolist() == [[["2020-01-01", "NaT"]], [["NaT", "NaT"]]]


@pytest.mark.parametrize("form", [None, "columns"])
@pytest.mark.parametrize("labels", [["a", "b"], [7, 3]])
def test_labels_are_cut_and_cannot_grow(file, form, labels):
    frame = FRAME.set_axis(labels)
    h5_write(frame, file, "x", format=form)
    h5_resize(file, "x", (1, 3))
    with pytest.raises(ConversionError, match="axis 0 has labels"):
        h5_resize(file, "x", 2)
    assert_same(h5_read(file, "x"), frame[:1])


def test_only_the_labelled_axis_is_bound(file):
    h5_write(np.ones((2, 3)), file, "x", dimnames=[None, list("abc")])
    h5_resize(file, "x", (4, 2))
    assert h5_dimnames(file, "x") == [None, ["a", "b"]] and len(read_with_h5py(file)["x_colnames"]) == 2


@pytest.mark.parametrize(
    ("name", "shape", "error", "message"),
    [
        ("limited", 6, ConversionError, "maximum shape"),
        ("limited", (1, 1), ConversionError, "number of axes"),
        ("limited", -1, ValueError, "`shape`"),
        ("frame", (2, 4), ConversionError, "its columns"),
        ("one", 2, NotADatasetError, "no axes"),
        ("/", 2, NotADatasetError, "group"),
    ],
)
def test_a_refused_resize_changes_nothing(file, name, shape, error, message):
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("limited", (2,), "f4", maxshape=(5,))
    h5_write({"frame": FRAME, "one": 1}, file)
    with pytest.raises(error, match=message):
        h5_resize(file, name, shape)
    assert (h5_dim(file, "limited"), h5_dim(file, "frame")) == ((2,), (2, 3))


def test_a_handle_resizes_the_axis_that_it_is_given(file):
    h5_write(np.ones((1, 2)), file, "x")
    dataset = h5_open(file)["x"]
    dataset.resize(3, axis=-1)
    assert dataset[:].tolist() == [[1, 1, 0]]
    with pytest.raises(ValueError, match="no axis 2"):
        dataset.resize(3, axis=2)
    with pytest.raises(TypeError, match="Use resize"):
        del dataset[0]
