"""An iterator of frames or arrays is written as its pieces end to end, in one commit."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, h5_append, h5_attrs, h5_ls, h5_read, h5_write
from tests.support import assert_same

CSV = "n,gappy,late,s\n1,1,,a\n2,2,,b\n70000,,x,much longer\n4,0.5,y,\n5,1,z,e\n"


@pytest.mark.parametrize("verb", [h5_write, h5_append])
@pytest.mark.parametrize("form", [None, "columns"])
@pytest.mark.parametrize("index_col", [None, "n"])
def test_a_csv_in_pieces_is_the_csv(file, verb, form, index_col):
    verb(pd.read_csv(io.StringIO(CSV), chunksize=2, index_col=index_col), file, "x", format=form)
    assert_same(h5_read(file, "x"), pd.read_csv(io.StringIO(CSV), index_col=index_col))


@pytest.mark.parametrize("form", [None, "columns"])
def test_written_pieces_may_differ_in_class_but_appended_ones_may_not(file, form):
    pieces = [pd.DataFrame({"v": [1, 2]}), pd.DataFrame({"v": ["n/a"]}, [2])]
    h5_write(iter(pieces), file, "x", format=form)
    assert_same(h5_read(file, "x"), pd.concat(pieces, ignore_index=True))
    with pytest.raises(ConversionError, match="text values can't be appended"):
        h5_append(iter(pieces), file, "y", format=form)


@pytest.mark.parametrize("form", [None, "columns"])
def test_written_pieces_join_by_their_types_and_not_their_values(file, form):
    pieces = [pd.DataFrame({"n": [1], "x": np.float32([1])}), pd.DataFrame({"n": [2.0], "x": [2.0], "new": [0.5]}, [1])]
    h5_write(iter(pieces), file, "x", format=form)
    assert_same(h5_read(file, "x"), pd.concat(pieces, ignore_index=True))


@pytest.mark.parametrize(("verb", "options"), [(h5_write, {}), (h5_append, {"columns": "union"})])
def test_as_skips_only_the_columns_that_it_names(file, verb, options):
    pieces = [pd.DataFrame({"a": [1], "b": [1]}), pd.DataFrame({"a": [2], "b": [2], "new": [0.5]})]
    verb(iter(pieces), file, "x", as_={"b": "skip"}, **options)
    assert_same(h5_read(file, "x"), pd.DataFrame({"a": [1, 2], "new": [None, 0.5]}))


def test_arrays_are_joined_along_their_first_axis_also_inside_a_dict(file):
    pieces = [np.zeros((0, 2), "U1"), np.ones((1, 2)), np.full((2, 2), 0.5)]
    h5_write({"x": iter(pieces)}, file, as_={"x": "float32"})
    assert_same(h5_read(file, "x"), np.concatenate(pieces[1:]).astype("f4"))


def test_the_iterator_may_read_the_file_that_it_goes_to(file):
    h5_write(np.arange(4), file, "x")
    h5_write((h5_read(file, "x", start=at, count=2) * 2 for at in (0, 2)), file, "x", attrs={"doubled": True})
    assert (h5_read(file, "x").tolist(), h5_attrs(file, "x")) == ([0, 2, 4, 6], {"doubled": True})


def failing():
    yield np.ones(2)
    raise ZeroDivisionError


@pytest.mark.parametrize("verb", [h5_write, h5_append])
@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (failing, ZeroDivisionError, None),
        (lambda: iter([np.ones(2), np.ones((1, 2))]), ConversionError, "data.h5: /x: the stored rows have shape"),
        (lambda: iter([1, 2]), ConversionError, "item 0 is a int.*list"),
        (lambda: iter([]), ConversionError, "used up"),
    ],
)
def test_a_stream_that_fails_leaves_nothing(file, verb, make, error, message):
    h5_write(1, file, "other")
    with pytest.raises(error, match=message):
        verb(make(), file, "x")
    assert h5_ls(file) == ["other"]


@pytest.mark.parametrize("verb", [h5_write, h5_append])
def test_memory_does_not_grow_with_the_stream_even_when_it_widens(tmp_path, verb):
    def peak(count):
        pieces = (np.full(1 << 20, 1 if at < count else 0.5) for at in range(count + 1))
        tracemalloc.start()
        try:
            verb(pieces, tmp_path / f"{count}.h5", "x")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(32) < 1.5 * peak(8)
