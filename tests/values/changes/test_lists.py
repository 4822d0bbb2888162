"""A list takes appends and assignments as a list, whether it is a dataset or a group."""

from collections import deque

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, h5_append, h5_check, h5_inspect, h5_link, h5_read, h5_resize, h5_write
from tests.support import assert_same

CURVE = np.arange(3.0)
FRAME = pd.DataFrame({"v": [1]}, ["a"])


@pytest.mark.parametrize(
    ("stored", "new", "expected"),
    [
        ([1, 2], "a", [1, 2, "a"]),
        ([True], [2], [True, 2]),
        ([1], [2, 0.5], [1, 2, 0.5]),
        ([1], 2**70, [1, 2**70]),
        ([1], np.array([2, 3]), [1, 2, 3]),
        ([1], {"k": 2}, [1, {"k": 2}]),
        ((1, 2), [[3]], (1, 2, [3])),
        ([[1, 2], [3, 4]], [[5]], [[1, 2], [3, 4], [5]]),
        ([[1], [2, 3]], [[4, 5, 6]], [[1], [2, 3], [4, 5, 6]]),
        ([1, "a"], [{"k": 2}], [1, "a", {"k": 2}]),
        ([1, "a"], 2, [1, "a", 2]),
        ([{"a": 1}], {"a": 2}, [{"a": 1}, {"a": 2}]),
        ([CURVE, CURVE], CURVE + 1, [CURVE, CURVE, CURVE + 1]),
        ([FRAME], FRAME + 1, [FRAME, FRAME + 1]),
        ([], 1, [1]),
        ([], [1, "a"], [1, "a"]),
        ({1}, [2], {1, 2}),
    ],
)
def test_a_list_gains_items(file, stored, new, expected):
    h5_write(stored, file, "x")
    h5_append(new, file, "x")
    assert_same(h5_read(file, "x"), expected)
    assert h5_check(file) == []


def test_an_append_can_start_a_list_that_is_no_array(file):
    h5_append([1, "a"], file, "x")
    h5_append([[2.5]], file, "x")
    assert_same(h5_read(file, "x"), [1, "a", [2.5]])


def test_a_row_of_a_nested_list_needs_its_first_axis(file):
    h5_write([[1, 2]], file, "x")
    with pytest.raises(ConversionError, match="first axis"):
        h5_append([3, 4], file, "x")


@pytest.mark.parametrize(
    ("blank", "rows"), [([], np.arange(6.0).reshape(2, 3)), ([], ["a"]), (pd.DataFrame(), FRAME), ([], FRAME)]
)
def test_the_first_rows_keep_the_blanks_codec_links_references_and_attributes(file, blank, rows):
    h5_append(blank, file, "x", compress="lzf", attrs={"unit": "m"})
    h5_link(file, "alias", "x", kind="hard")
    with h5py.File(file, "r+") as oracle:
        oracle.attrs["pointer"] = oracle["x"].ref
    h5_append(rows, file, "x")
    assert np.array_equal(h5_read(file, "alias"), rows)
    assert h5_inspect(file, "x").filters[-1] == "lzf" and h5_read(file, "x", "unit") == "m"
    with h5py.File(file) as oracle:
        assert len(oracle[oracle.attrs["pointer"]]) == len(rows)


def test_start_replaces_an_item_of_a_group(file):
    h5_write([{"a": 1}, CURVE], file, "x")
    h5_write("first", file, "x", start=0)
    h5_write(9.0, file, "x", start=(-1, 2))
    assert_same(h5_read(file, "x"), ["first", np.array([0, 1, 9.0])])


@pytest.mark.parametrize("width", [2, 3000])
@pytest.mark.parametrize("form", [None, "columns"])
def test_an_empty_frame_keeps_its_links_and_references_in_any_form(file, form, width):
    width = 2 if form else width
    h5_write(pd.DataFrame(), file, "x", format=form, attrs={"by": "me"})
    h5_link(file, "same", "x", kind="hard")
    with h5py.File(file, "r+") as oracle:
        oracle.attrs["to"] = oracle["x"].ref
    rows = pd.DataFrame(np.ones((1, width)), columns=[f"a rather long name {at}" for at in range(width)])
    h5_append(rows, file, "x")
    rows.attrs["by"] = "me"
    assert_same(h5_read(file, "same"), rows)
    assert h5_check(file) == []
    with h5py.File(file, "r+") as oracle:
        assert oracle[oracle.attrs["to"]] == oracle["x"]
        del oracle["x"]
    assert h5_read(file, "same").shape == rows.shape


@pytest.mark.parametrize("first", [1, CURVE])
def test_a_full_deque_takes_no_more(file, first):
    h5_write(deque([first], 2), file, "x")
    h5_append([first], file, "x")
    for change in (lambda: h5_append([first], file, "x"), lambda: h5_resize(file, "x", 3)):
        with pytest.raises(ConversionError, match="at most 2"):
            change()
    assert (type(got := h5_read(file, "x")), len(got)) == (deque, 2)
