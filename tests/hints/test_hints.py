"""A hint is advice: after another program's changes it never alters a value, and never breaks a read."""

import io
import json
import random

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_attrs, h5_read, h5_write
from tests.support import assert_same
from tests.values.samples import everything


@pytest.mark.parametrize(
    ("value", "edit", "expected"),
    [
        (np.array([True, False]), 5, np.array([5, 0], "u1")),
        (np.array([1, 2]), 9, np.array([9, 2])),
        (np.ma.array([1, 2], mask=[0, 1]), 0.5, np.array([0.5, np.nan])),
        (np.array([0, 1], "M8[s]"), b"soon", np.array(["soon", "1970-01-01T00:00:01Z"], object)),
        (np.array(["a", "ñ"]), b"x", np.array(["x", "ñ"])),
    ],
)
def test_data_edited_under_a_hint_keeps_its_new_value(file, value, edit, expected):
    h5_write(value, file, "x")
    with h5py.File(file, "r+") as oracle:
        oracle["x"][0] = edit
    got = h5_read(file, "x")
    assert got.dtype == expected.dtype
    np.testing.assert_array_equal(got, expected)


def test_a_hint_carried_onto_another_type_is_ignored(file):
    h5_write([True, False], file, "x", attrs={"when": np.datetime64("2020-01-01")})
    with h5py.File(file, "r+") as oracle:
        oracle["y"] = np.array([1, 0], "i2")
        oracle["y"].attrs.update(oracle["x"].attrs)
        oracle["y"].attrs["when"] = 5
    assert_same(h5_read(file, "y"), np.array([1, 0], "i2"))
    assert h5_attrs(file, "y") == {"when": 5}


def test_a_list_that_lost_a_member_is_a_dict(file):
    h5_write([1, "a", 2.5], file, "x")
    with h5py.File(file, "r+") as oracle:
        del oracle["x/1"]
    assert h5_read(file, "x") == {"0": 1, "2": 2.5}


def test_labels_that_are_too_short_are_left_off(file):
    h5lite.h5_append(pd.Series([1, 2], ["a", "b"]), file, "x")
    with h5py.File(file, "r+") as oracle:
        oracle["x"].resize((3,))
    assert h5_read(file, "x").tolist() == [1, 2, 0]


@pytest.mark.parametrize("text", ["", "{", "[]", '{"v":2,"stored":"uint8/1","class":"list"}', "[" * 50_000, 7])
def test_a_hint_that_does_not_parse_is_ignored(file, text):
    h5_write([1, 2], file, "x")
    with h5py.File(file, "r+") as oracle:
        oracle["x"].attrs["_h5lite"] = text
    assert_same(h5_read(file, "x"), np.array([1, 2], "u1"))


def scrambled(node, chance):
    junk = [
        None,
        -1,
        2,
        10**30,
        "",
        "object",
        "text",
        "int8",
        "V9999999999",
        "../../etc",
        "frame",
        "list",
        [],
        [[]],
        {},
    ]
    if chance.random() < 0.15:
        return chance.choice(junk)
    if isinstance(node, dict):
        return {
            key: item if key in ("v", "stored") else scrambled(item, chance)
            for key, item in node.items()
            if chance.random() > 0.05
        }
    return [scrambled(item, chance) for item in node] if isinstance(node, list) else node


def test_no_hint_can_make_a_read_fail():
    chance, tried = random.Random(0), 0
    for value in everything().values():
        file = io.BytesIO()
        h5_write(value, file, "x")
        with h5py.File(file, "r") as oracle:
            hint = json.loads(oracle["x"].attrs.get("_h5lite", "null"))
        for _ in range(3 if hint and len(file.getvalue()) < 20_000 else 0):
            with h5py.File(file, "r+") as oracle:
                oracle["x"].attrs["_h5lite"] = json.dumps(scrambled(hint, chance))
            h5_read(file, "x")
            h5lite.h5_class(file, "x")
            h5lite.h5_names(file, "x")
            tried += 1
    assert tried > 500
