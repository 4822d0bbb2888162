"""A handle answers as its value would, or raises."""

import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import NotADatasetError, NotFoundError, h5_open, h5_write
from tests.support import assert_same

FRAME = pd.DataFrame({"v": [1, 2, 3], "gap": pd.array([1, None, 3], "Int64")}, ["a", "b", "c"])


@pytest.fixture
def stored(file):
    def store(value, **options):
        h5_write(value, file, "x", **options)
        return h5_open(file)["x"]

    return store


@pytest.mark.parametrize(
    "value", [False, True, 0, "", "a", None, [], [0, 0], b"", b"\0\0", {}, {"a": 0}, [[], [1]], set(), np.zeros(1)]
)
def test_truth_and_equality_are_the_values(stored, value):
    handle = stored(value)
    assert bool(handle) is bool(value)
    assert handle == value and not handle != value  # noqa: SIM202
    assert handle != 17


@pytest.mark.parametrize("value", [np.zeros(2), FRAME, FRAME.v[:1]])
def test_many_elements_are_neither_true_nor_false(stored, value):
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(stored(value))


def test_arrays_compare_by_element_and_two_handles_by_value(file):
    h5_write({"x": np.arange(3), "a": {"lr": 0.1}, "b": {"lr": 0.1}, "c": {"lr": 0.2}}, file)
    handle = h5_open(file)
    assert (handle["x"] == 1).tolist() == [False, True, False]
    assert handle["a"] == handle["b"] != handle["c"]
    with pytest.raises(TypeError, match="unhashable"):
        handle["a/lr"] in {0.1}  # noqa: B015


@pytest.mark.parametrize(
    ("value", "inside", "outside"),
    [
        (FRAME, "v", "a"),
        (FRAME.v, "a", 1),
        (np.eye(2), 1, 2),
        (["ab", "c"], "ab", "a"),
        ([[1], [2, 3]], [2, 3], "0"),
        ("forest", "res", "x"),
        (b"forest", b"res", b"x"),
        (np.zeros(2, [("n", "i4")]), "n", "m"),
    ],
)
def test_in_asks_what_it_asks_of_the_value(stored, value, inside, outside):
    handle = stored(value)
    assert inside in handle and outside not in handle


@pytest.mark.parametrize(
    ("value", "build"), [(FRAME, pd.DataFrame), (FRAME.v, pd.Series), ({"a": [1]}, pd.DataFrame), ({"a": 1}, pd.Series)]
)
def test_pandas_may_not_drop_labels_or_values(stored, value, build):
    with pytest.raises(TypeError, match="pandas would lose"):
        build(stored(value))


@pytest.mark.parametrize("format", [None, "columns"])
def test_a_series_mask_selects_by_label(stored, format):
    table = stored(FRAME, format=format)
    assert table[(FRAME.v > 2)[::-1]].index.tolist() == ["c"]
    assert table[table["gap"] > 0].index.tolist() == ["a", "c"]
    with pytest.raises(IndexError, match=r"data\.h5: /x: the mask's labels"):
        table[pd.Series([True, False, True])]


def test_masks_of_other_kinds(file):
    cube = np.arange(24).reshape(2, 3, 4)
    h5_write({"cube": cube, "mask": cube % 5 == 0, "gaps": np.ma.masked_equal(cube, 5)}, file)
    handle = h5_open(file)
    for mask in (cube % 5 == 0, handle["mask"], (cube % 5 == 0).tolist()):
        assert_same(handle["cube"][mask], cube[cube % 5 == 0])
    assert_same(handle["cube"][cube < 0], cube[cube < 0])
    assert handle["gaps"][cube % 5 == 0].tolist() == [0, None, 10, 15, 20]
    assert_same(handle["cube"][np.ma.array([True, True], mask=[1, 0])], cube[1:])


def test_labels_that_are_not_plain_text(stored):
    levels = pd.DataFrame(np.eye(3), columns=pd.MultiIndex.from_tuples([("d", "mean"), ("d", "max"), ("n", "max")]))
    table = stored(levels)
    for key in (("d", "max"), "d", [("n", "max"), ("d", "mean")]):
        assert_same(table[key], levels[key])
    assert_same(table[1:, ("n", "max")], levels["n", "max"][1:])
    years = pd.DataFrame({2020: [1, 2], 2021: [3, 4]})
    assert_same(stored(years)[:, 2021], years[2021])
    assert_same(stored(years)[1:, [2021]], years[[2021]][1:])
    assert_same(stored(FRAME)[FRAME.columns[::-1]], FRAME[["gap", "v"]])


def test_a_series_takes_labels_and_an_array_does_not(stored):
    series = stored(FRAME.v)
    assert series["b"] == 2
    assert_same(series[["c", "a"]], FRAME.v[["c", "a"]])
    with pytest.raises(NotFoundError, match="no such label"):
        series["z"]
    with pytest.raises(NotADatasetError, match="Use positions"):
        stored(np.arange(2))["a"]


def test_iteration_holds_few_long_texts_at_once(file, monkeypatch):
    monkeypatch.setattr("h5lite._api.dataset._ITERATED_BYTES", 50_000)
    with h5py.File(file, "w") as oracle:
        oracle["x"] = np.array(["a"] * 3 + ["x" * 20_000] * 500, h5py.string_dtype())
    texts = h5_open(file)["x"]
    assert sum(map(len, texts)) == 10_000_003
    tracemalloc.start()
    next(iter(texts))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
