"""Replacing, merging, moving, linking and deleting, where names and objects aren't one to one."""

from datetime import datetime

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import ConversionError, ExistsError, H5Error, h5_copy, h5_delete, h5_link, h5_move, h5_read, h5_write
from tests.edit.support import Memory, assert_libhdf5_can_edit, audit, libhdf5
from tests.support import assert_same


@pytest.fixture
def linked():
    h5_write({"g": {"sub": {"n": 1}, "text": ["a", None, "b" * 99]}, "x": 2}, file := Memory())
    h5_link(file, "soft", "g/sub")
    return file


@pytest.mark.parametrize(
    ("value", "options"),
    [(object(), {}), ([1000], {"as_": "int8"}), ({"ok": 1, "bad": object()}, {}), (1, {"if_exists": "error"})],
)
def test_a_refused_overwrite_leaves_the_old_frame(value, options):
    frame = pd.DataFrame({"n": [1, 2]}, index=["p", "q"])
    h5_write(frame, file := Memory(), "x")
    before = file.getvalue()
    with pytest.raises(H5Error):
        h5_write(value, file, "x", **options)
    assert file.getvalue() == before
    assert_same(h5_read(file, "x"), frame)


@pytest.mark.parametrize("verb", [h5_move, h5_copy])
@pytest.mark.parametrize(
    ("target", "error"),
    [("g/new", ConversionError), ("g/sub/a/b", ConversionError), ("soft/g", ConversionError), ("x", ExistsError)],
)
def test_a_group_goes_neither_into_itself_nor_onto_a_name(linked, verb, target, error):
    before = linked.getvalue()
    with pytest.raises(error):
        verb(linked, "g", target)
    assert linked.getvalue() == before


def test_storage_stays_while_another_hard_link_uses_it(linked):
    h5_link(linked, "twin", "g/text", kind="hard")
    h5_delete(linked, "g")
    h5_write({str(n): ["filler", None] for n in range(30)}, linked, "filler")
    assert h5_read(linked, "twin") == ["a", None, "b" * 99]
    audit(linked)
    assert_libhdf5_can_edit(linked)


def test_a_group_that_holds_itself_can_be_copied_and_deleted(linked):
    h5_link(linked, "g/sub/up", "g", kind="hard")
    h5_copy(linked, "g", "copy")
    h5_delete(linked, "g")
    with h5py.File(linked) as oracle:
        assert oracle["copy/sub/up"] == oracle["copy"]
    audit(linked)


def test_a_merge_reaches_a_group_by_each_of_its_names(linked):
    h5_link(linked, "hard", "g/sub", kind="hard")
    h5_write({"soft": {"a": 1}, "hard": {"b": 2}, "g": {"sub": {"n": 3}}, "x": 4}, linked, if_exists="merge")
    assert h5_read(linked, "g/sub") == {"n": 3, "a": 1, "b": 2}
    audit(linked)


def test_a_merge_doesn_t_follow_a_link_into_a_group_that_it_replaced(linked):
    h5_link(linked, "twin", "g/sub/n", kind="hard")
    h5_write({"soft": {"n": 5}, "g": 0}, linked, if_exists="merge")
    assert h5_read(linked) == {"g": 0, "x": 2, "soft": {"n": 5}, "twin": 1}
    audit(linked)


def test_references_to_merged_groups_stay_good(linked):
    with libhdf5(linked) as oracle:
        oracle["refs"] = np.array([oracle["g"].ref, oracle["g/sub"].ref], h5py.ref_dtype)
    h5_write({"x": 5, "g": {"a": 6, "sub": {"b": 7}}}, linked, if_exists="merge")
    with h5py.File(linked) as oracle:
        assert [list(oracle[ref]) for ref in oracle["refs"]] == [["sub", "text", "a"], ["n", "b"]]


@pytest.mark.parametrize(
    "keys",
    [
        ("a", np.str_("a")),
        (1, np.int64(1)),
        ((1, "a"), (np.int8(1), "a")),
        (pd.Timestamp("2020"), datetime(2020, 1, 1)),
    ],
    ids=str,
)
@pytest.mark.parametrize("step", [1, -1])
def test_keys_that_a_dict_takes_as_one_replace_each_other(file, keys, step):
    old, new = keys[::step]
    h5_write({old: "old", 2: "other"}, file)
    h5_write({new: "new"}, file)
    assert {key: (type(key), value) for key, value in h5_read(file).items()} == {
        new: (type(new), "new"),
        2: (int, "other"),
    }


@pytest.mark.parametrize("name", ["a.h5", "z.h5"])
def test_a_copy_blames_the_file_in_which_the_name_is_taken(file, name):
    for path in (file, file.with_name(name)):
        h5_write(1, path, "x")
    with pytest.raises(ExistsError, match=f"{name}: /x"):
        h5_copy(file, "x", "x", to_file=file.with_name(name))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda file: h5_delete(file, "/"), "root group can't be deleted"),
        (lambda file: h5_copy(file, "x", "/"), "h5_repack"),
        (lambda file: h5_move(file, "x", "x"), "source's own name"),
        (lambda file: h5_move(file, "x", "x/y"), "leads through it"),
        (lambda file: h5lite.h5_create_group(file, "x"), "not a group"),
        (lambda file: h5_link(file, "y", "x", kind="external"), "go together"),
        (lambda file: h5_link(file, "y", "x", kind="external", target_file=""), "can't name a file"),
        (lambda file: h5_write(1, file, "away/new"), "behind an external link"),
        (lambda file: h5_write(2, file, "x", "a", if_exists="error"), "'a' exists"),
        (lambda file: h5_write(2, file, "x", "b", attrs={"c": 1}), "can't have attrs"),
        (lambda file: h5_write(2, file, "y", attrs=["c"]), "must be a mapping"),
        (lambda file: h5_write(file, "x", np.ones(1)), "The order is"),
        (lambda file: h5_write(1, file, "\ud800"), "lone surrogate"),
        (lambda file: h5lite.h5_append(1, file, "/"), "has no rows"),
        (lambda file: h5lite.h5_open(file)["x"].attrs.__delitem__("b"), "no such attribute"),
    ],
)
def test_a_call_that_makes_no_sense_says_why_and_changes_nothing(file, call, message):
    h5_write(1, file, "x", attrs={"a": 1})
    h5_write({}, file.with_name("other.h5"), "g")
    h5_link(file, "away", "g", kind="external", target_file="other.h5")
    before = file.read_bytes()
    with pytest.raises((H5Error, TypeError, ValueError), match=message):
        call(file)
    assert file.read_bytes() == before


def test_a_reference_to_a_replaced_dataset_leads_to_the_new_values(file):
    with h5py.File(file, "w") as oracle:
        oracle.attrs["pointer"] = oracle.create_dataset("g/a", data=[1, 2]).ref
        oracle["g/a"].attrs["old"] = 1
    h5_write({"g": {"a": [8.5, 9.5, 10.5]}}, file, if_exists="merge")
    with h5py.File(file) as oracle:
        target = oracle[oracle.attrs["pointer"]]
        assert (target.name, target[()].tolist(), "old" in target.attrs) == ("/g/a", [8.5, 9.5, 10.5], False)
