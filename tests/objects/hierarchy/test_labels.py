"""A dataset's own labels follow it, and nobody else's are harmed."""

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import (
    ConversionError,
    h5_append,
    h5_copy,
    h5_create_group,
    h5_delete,
    h5_link,
    h5_ls,
    h5_move,
    h5_read,
    h5_write,
)
from tests.edit.support import Memory, audit, contents, libhdf5, new_file
from tests.support import assert_same

FIRST = pd.DataFrame({"kind": pd.Categorical(np.arange(20000) + 0.5)[:2], "n": [1, 2]}, index=["p", "q"])
SECOND = pd.DataFrame({"kind": pd.Categorical(np.arange(20000) + 7.5)[:2], "n": [3, 4]}, index=["r", "s"])


@pytest.fixture
def labelled():
    h5_write(FIRST, file := Memory(), "x")
    assert sorted(h5_ls(file, scales=True)) == ["x", "x_levels", "x_rownames"]
    return file


@pytest.mark.parametrize("target", ["y", "g/y", "x_rownames"])
def test_moved_data_keeps_its_labels_when_its_name_is_used_again(labelled, target):
    h5_move(labelled, "x", target)
    h5_write(SECOND, labelled, "x")
    assert_same(h5_read(labelled, target), FIRST)
    assert_same(h5_read(labelled, "x"), SECOND)
    audit(labelled)


def test_labels_go_with_what_is_replaced_or_deleted(labelled):
    h5_write(SECOND, labelled, "x")
    assert len(h5_ls(labelled, scales=True)) == 3
    h5_write(1, labelled, "x")
    assert h5_ls(labelled, scales=True) == ["x"]


@pytest.mark.parametrize("order", [("x", "x_rownames"), ("x_rownames", "x")])
def test_labels_make_way_for_a_user_s_dataset(order):
    file, values = Memory(), {"x": FIRST, "x_rownames": "mine"}
    for name in (*order, "x"):
        h5_write(values[name], file, name)
    assert_same(h5_read(file, "x"), FIRST)
    h5_delete(file, "x")
    assert (h5_ls(file, scales=True), h5_read(file, "x_rownames")) == (["x_rownames"], "mine")


@pytest.mark.parametrize("source", ["g/x", "soft"])
@pytest.mark.parametrize("verb", ["copy", "link"])
def test_a_copy_or_a_hard_link_keeps_labels_after_the_source_has_gone(source, verb):
    h5_write(FIRST, file := Memory(), "g/x")
    h5_link(file, "soft", "g/x")
    h5_copy(file, source, "y") if verb == "copy" else h5_link(file, "y", source, kind="hard")
    h5_delete(file, "g")
    h5_write(SECOND, file, "other")
    assert_same(h5_read(file, "y"), FIRST)
    audit(file)


def test_labels_make_way_for_a_new_group(labelled):
    h5_create_group(labelled, "x_rownames")
    assert_same(h5_read(labelled), {"x": FIRST, "x_rownames": {}})


def test_deleted_categories_are_not_confused_with_newer_ones(labelled):
    h5_delete(labelled, "x_levels")
    with h5py.File(labelled) as oracle:
        assert not oracle["x"].attrs["_h5lite_levels"][0]


def scaled():
    with libhdf5(file := new_file("old")) as oracle:
        oracle.update({"a": np.arange(3), "b": np.arange(3), "scale": np.arange(3.0), "last": 1})
        oracle["scale"].make_scale()
        for name in "ab":
            oracle[name].dims[0].attach_scale(oracle["scale"])
    return file


def test_a_shared_scale_is_only_detached():
    h5_delete(file := scaled(), "a")
    h5_copy(file, "b", "c")
    assert contents(file)["/scale", "REFERENCE_LIST"]["dataset"] == ((2,), ["/b", "/c"])
    h5_delete(file, "scale")
    assert ("/b", "DIMENSION_LIST") not in contents(file)


@pytest.mark.parametrize(
    ("gone", "call"),
    [
        ("a", lambda f: h5_delete(f, "scale")),
        ("scale", lambda f: h5_delete(f, "a")),
        ("scale", lambda f: h5_copy(f, "a", "c")),
    ],
)
def test_what_libhdf5_deleted_is_not_edited_through_a_leftover_reference(gone, call):
    """Its header is still readable, but the blocks that it names may be someone else's."""
    with libhdf5(file := scaled()) as oracle:
        address = h5py.h5o.get_info(oracle[gone].id).addr
        del oracle[gone]
    header = file.getvalue()[address : address + 40]
    call(file)
    assert file.getvalue()[address : address + 40] == header


def test_labels_that_libhdf5_deleted_are_not_appended_to():
    h5_write(FIRST["n"], file := Memory(), "x")
    with libhdf5(file) as oracle:
        del oracle["x_names"]
    before = file.getvalue()
    with pytest.raises(ConversionError, match="deleted this value's labels"):
        h5_append(SECOND["n"], file, "x")
    assert file.getvalue() == before
