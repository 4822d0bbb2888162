"""Assignments, with numpy and pandas as the models. What is read keeps its type."""

import datetime as dt
import io
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, NotADatasetError, h5_check, h5_open, h5_read, h5_typeof, h5_write
from tests.support import assert_same, read_with_h5py
from tests.values.samples import everything

VALUES = {name: value for name, value in everything().items() if getattr(value, "shape", ()) and len(value) > 1}
CUBE = np.arange(60.0).reshape(3, 4, 5)
FRAME = pd.DataFrame({"n": [1, 2, 3], "s": ["a", "b", "c"], "x": [0.5, 1.5, 2.5]})
FORMS = pytest.mark.parametrize("form", [None, "columns"])


def assigned(stored, key, value, **options):
    file = io.BytesIO()
    h5_write(stored, file, "x", **options)
    h5_open(file)["x"][key] = value
    read_with_h5py(file)
    assert h5_check(file) == []
    return h5_read(file, "x")


@pytest.mark.parametrize("name", VALUES)
def test_whatever_was_written_takes_its_own_rows(name):
    value = VALUES[name]
    rows = getattr(value, "iloc", value)
    assert_same(assigned(value, slice(1, None), rows[1:]), value)


@pytest.mark.parametrize(
    "key",
    [
        1,
        (-1, 2, 3),
        ...,
        (slice(None, None, -1), slice(3, 0, -2)),
        [2, 0, 2],
        (1, slice(None), [4, 0]),
        (..., [True, False, True, False, False]),
        CUBE % 7 == 0,
        slice(0),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("axes", [0, 1, 3])
def test_any_index_takes_a_value_that_broadcasts(key, axes):
    model, shape = CUBE.copy(), CUBE[key].shape
    shape = shape[len(shape) - min(axes, len(shape)) :]
    model[key] = value = -np.arange(np.prod(shape, dtype=int)).reshape(shape) - 0.5
    assert_same(assigned(CUBE, key, value), model)
    assert_same(assigned(CUBE, key, value.tolist() if value.size else value), model)


def times(*texts, unit="us"):
    return np.array(texts, f"M8[{unit}]")


@pytest.mark.parametrize(
    ("stored", "value", "expected"),
    [
        (np.arange(2), 2**40, np.array([0, 2**40])),
        (np.arange(2), 3.0, np.array([0, 3])),
        (np.arange(2), True, np.array([0, 1])),
        (np.zeros(2), -0.0, np.array([0, -0.0])),
        (np.zeros(2, "f4"), 0.1, np.array([0, 0.1], "f4")),
        (np.zeros(2, bool), 1, np.array([False, True])),
        (["a", "b"], "much longer", ["a", "much longer"]),
        (["a", "b"], None, ["a", None]),
        ([1, 2], None, [1, None]),
        ([None, None], 5, [None, 5]),
        (np.array([1, "a"], object), {"k": (2,)}, np.array([1, {"k": (2,)}], object)),
        (b"ab", 99, b"ac"),
        (np.array(["a", "b"]), "xyz", np.array(["a", "xyz"])),
        (np.array([b"a", b"b"]), b"xyz", np.array([b"a", b"xyz"])),
        (pd.array([2**60 + 1, 2]), pd.NA, pd.array([2**60 + 1, None])),
        (np.ma.array([1, 2]), np.ma.masked, np.ma.array([1, 2], mask=[0, 1])),
        (pd.Categorical(["a", "a"]), "b", pd.Categorical(["a", "b"])),
        (pd.Categorical(["a", "a"]), None, pd.Categorical(["a", None])),
        (times("2020", "2021"), "2022-01-01T00:00:00.25", times("2020", "2022-01-01T00:00:00.25")),
        (times("2020", "2021"), dt.date(2022, 1, 1), times("2020", "2022")),
        (times("2020", "2021"), pd.NaT, times("2020", "NaT")),
        (np.array([1, 2], "m8[s]"), dt.timedelta(days=1), np.array([1, 86400], "m8[s]")),
        (pd.Series([1, 2], ["a", "b"]), 300, pd.Series([1, 300], ["a", "b"])),
        (pd.Series([1, 2], [5, 3]), 300, pd.Series([1, 300], [5, 3])),
        (pd.Series([[1], [2]]), [3, 4], pd.Series([[1], [3, 4]])),
    ],
)
def test_the_stored_type_widens_and_the_values_does_not(stored, value, expected):
    assert_same(assigned(stored, 1, value), expected)


def test_ints_among_floats_and_any_marker_of_a_gap_go_into_numbers():
    assert_same(assigned(np.zeros(2), ..., [1, 0.5]), np.array([1, 0.5]))
    assert_same(assigned(pd.array([1, 2, 3]), ..., [None, pd.NA, 4]), pd.array([None, None, 4]))


def test_a_single_value_can_be_assigned():
    assert_same(assigned(1, (), 2**40), 2**40)
    assert_same(assigned("a", ..., "longer"), "longer")


@pytest.mark.parametrize(
    ("stored", "options", "value", "message"),
    [
        (np.arange(2), {}, 0.5, "0.5 does not fit int64"),
        (np.arange(2, dtype="u1"), {}, 300, "300 does not fit uint8"),
        (np.arange(2), {"as_": "int16"}, 2**20, "never widened"),
        (np.arange(2), {}, None, "no place for a missing"),
        (np.zeros(2, "f4"), {}, 1e300, "does not fit float32"),
        (np.zeros(2), {}, "a", "text values can't be assigned"),
        (np.zeros(2), {}, [1.0, 2.0], r"shape \(2,\)|can't be assigned"),
        (["a", "b"], {"as_": "utf8[1]"}, "ab", "never widened"),
        (times("2020", "2021", unit="s"), {}, times("2020-01-01T00:00:00.5")[0], r"does not fit datetime\[s\]"),
        (pd.Categorical(["a", "a"], ordered=True), {}, "b", "new category"),
        (b"ab", {}, 300, "bytes"),
        (FRAME, {}, {"n": 5, "x": "a"}, "column 'x'"),
        (FRAME, {}, {"m": 5}, "'m' is no column"),
        (FRAME, {}, (1, "a"), "3 columns"),
    ],
)
def test_what_does_not_fit_changes_nothing(file, stored, options, value, message):
    h5_write(stored, file, "x", **options)
    before = file.read_bytes()
    with pytest.raises(ConversionError, match=f"data.h5: /x.*({message})"):
        h5_open(file)["x"][1] = value
    assert file.read_bytes() == before


@FORMS
@pytest.mark.parametrize(
    ("key", "value", "changes"),
    [
        (1, (70_000, "longer", 9.0), {"n": [1, 70_000, 3], "s": ["a", "longer", "c"], "x": [0.5, 9, 2.5]}),
        (1, {"x": 9, "n": -1}, {"n": [1, -1, 3], "x": [0.5, 9, 2.5]}),
        (0, FRAME.iloc[2], {"n": [3, 2, 3], "s": ["c", "b", "c"], "x": [2.5, 1.5, 2.5]}),
        ((slice(1, None), "n"), 300, {"n": [1, 300, 300]}),
        (([2, 0], "s"), ["p", None], {"s": [None, "b", "p"]}),
        ((FRAME.n > 1, ["x", "n"]), np.array([[7, 8], [9, 10]]), {"x": [0.5, 7, 9], "n": [1, 8, 10]}),
        (slice(2), {"n": [5, 6], "s": "z"}, {"n": [5, 6, 3], "s": ["z", "z", "c"]}),
        (slice(None, None, -1), FRAME[["x", "n"]], {"n": [3, 2, 1], "x": [2.5, 1.5, 0.5]}),
        ("n", [0.5, 1, 2], {"n": [0.5, 1, 2]}),
    ],
)
def test_a_frame_takes_rows_and_cells(form, key, value, changes):
    assert_same(assigned(FRAME, key, value, format=form), FRAME.assign(**changes))


@FORMS
@pytest.mark.parametrize("labels", [["p", "q", "a longer one"], [5, 3, 4], times("2020", "2021", "2019")])
@pytest.mark.parametrize("columns", [["n", "s"], "n"])
def test_whole_rows_bring_their_labels(form, labels, columns):
    stored = FRAME.set_axis(labels)[columns]
    assert_same(assigned(stored, ..., stored[::-1], format=form), stored[::-1])


def test_records_with_axes_of_their_own(file):
    model = np.zeros((2, 2), [("n", "i8"), ("v", "f4", 2)])
    h5_write(model, file, "x")
    records = h5_open(file)["x"]
    records[0, 1] = model[0, 1] = (300, [1, 2])
    records[1, :, "v"] = model["v"][1] = 7
    records[model["n"] == 0] = {"n": -1}
    model["n"][model["n"] == 0] = -1
    assert_same(h5_read(file, "x"), model)


def test_part_of_an_element_that_is_an_array(file):
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("x", (3,), np.dtype(("i2", 2)))
    h5_open(file)["x"][[2, 0], 1] = [5, 6]
    assert read_with_h5py(file)["x"].tolist() == [[0, 6], [0, 0], [0, 5]]


def test_a_matrix_with_labels_takes_columns_by_name(file):
    h5_write(np.zeros((2, 2)), file, "x", dimnames=[None, ["a", "b"]], as_="keep")
    with h5py.File(file, "r+") as oracle:
        del oracle["x"].attrs["_h5lite"]
    h5_open(file)["x"][0, "b"] = 1
    h5_open(file)["x"][1:] = pd.DataFrame({"b": [3.0], "a": [2.0]})
    assert read_with_h5py(file)["x"].tolist() == [[0, 1], [2, 3]]


def test_widening_takes_one_generous_step(file):
    h5_write(np.arange(3), file, "x")
    h5_open(file)["x"][0] = 300
    assert h5_typeof(file, "x") == "int64"


@pytest.mark.parametrize(
    ("start", "data", "key"),
    [
        (1, np.ones((2, 2, 3)), np.s_[1:3, :2, :3]),
        ((0, -2), np.ones((1, 2, 5)), np.s_[:1, 2:]),
        (-1, np.ones((4, 5)), 2),
        ((1, 2), [1.0] * 5, (1, 2)),
        ((1, 2), np.ones((2, 2)), np.s_[1, 2:, :2]),
        ((1, 2, 3), 1, (1, 2, 3)),
    ],
)
def test_start_is_a_blocks_corner_or_one_item(file, start, data, key):
    model = CUBE.copy()
    model[key] = 1
    h5_write(CUBE, file, "x")
    h5_write(data, file, "x", start=start)
    assert_same(h5_read(file, "x"), model)


@FORMS
def test_start_in_a_frame(file, form):
    h5_write(FRAME, file, "x", format=form)
    h5_write(FRAME[["x", "s", "n"]][:1], file, "x", start=2, attrs={"fixed": True})
    h5_write({"s": "z"}, file, "x", start=0)
    h5_write(9, file, "x", start=(1, 2))
    got = h5_read(file, "x")
    assert (got.values.tolist(), got.attrs) == ([[1, "z", 0.5], [2, "b", 9], [1, "a", 0.5]], {"fixed": True})


@pytest.mark.parametrize(("start", "data"), [(3, np.ones((4, 5))), (2, np.ones((2, 1, 1))), ((0,) * 4, 1), (-4, CUBE)])
def test_start_out_of_range(file, start, data):
    h5_write(CUBE, file, "x")
    with pytest.raises(IndexError, match="data.h5: /x"):
        h5_write(data, file, "x", start=start)


def test_only_a_dataset_has_elements(file):
    h5_write({"group": {}, "nothing": None}, file)
    for name in ("group", "nothing"):
        with pytest.raises(NotADatasetError, match=name):
            h5_write(1, file, name, start=0)


def test_rows_in_a_transaction_follow_whatever_the_name_stands_for(file):
    handle = h5_open(file)
    with handle.transaction():
        handle.write(np.full((2, 2), 0.5), "g/x")
        rows = handle["g/x"]
        rows[0] = np.array([1, 2])
        handle.move("g/x", "g/old")
        handle.write(np.array([[1, 2]]), "g/x")
        rows[0] = np.array([300, 4])
        with pytest.raises(ConversionError, match="0.5 does not fit"):
            rows[0] = 0.5
        with pytest.raises(ZeroDivisionError), handle.transaction():
            rows.resize(3)
            rows[2] = np.array([5, 6])
            raise ZeroDivisionError
        with pytest.raises(IndexError):
            rows[2] = np.array([5, 6])
        rows[-1, ::-1] = np.array([7, 8])
    assert_same(h5_read(file, "g"), {"old": np.array([[1, 2], [0.5, 0.5]]), "x": np.array([[8, 7]])})


@FORMS
@pytest.mark.parametrize("value", [b"zz", np.array([b"zz"])])
def test_bytes_are_assigned_as_text(form, value):
    assert assigned(FRAME, (slice(1), "s"), value, format=form).s.tolist() == ["zz", "b", "c"]


def test_rows_that_h5py_has_read_can_be_assigned(file):
    with h5py.File(file, "w") as oracle:
        oracle["x"] = np.array([(1, b"ab"), (2, b"cd")], [("n", "i2"), ("s", "S2")])
        row = oracle["x"][1].item()
    h5_open(file)["x"][0] = row
    assert h5_read(file, "x").values.tolist() == [[2, "cd"], [2, "cd"]]
    with pytest.raises(ConversionError, match="NUL"):
        h5_open(file)["x"][0, "s"] = b"a\0b"
    with pytest.raises(ConversionError, match="'zz' is no column"):
        h5_open(file)["x"][0] = {"zz": 1}


def test_rows_bring_their_labels_to_a_range_that_release_1_0_kept_in_the_hint(file):
    shutil.copy(Path(__file__).parents[2] / "releases" / "1.0.0.h5", file)
    table = h5_open(file)["values/labels"]
    rows = (table[:] + 1).set_axis([9])
    table[:] = rows
    assert (table[:].index.tolist(), table[:].values.tolist()) == ([9], [[2, 3, 4]])
