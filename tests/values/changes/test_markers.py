"""A gap among Python objects keeps its class through appends and assignments."""

import datetime as dt
import itertools

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, h5_append, h5_create_dataset, h5_open, h5_read, h5_resize, h5_write
from tests.edit.support import Memory

MARKERS = [None, np.nan, pd.NA]
VALUES = {"text": "a", "int": 1, "date": dt.date(2026, 1, 1), "list": [1, 2]}
FORMS = pytest.mark.parametrize("form", [None, "columns"])


@pytest.fixture
def file():
    return Memory(b"")


def frame(items):
    return pd.DataFrame({"c": pd.Series(items, dtype=object), "n": 0})


def shown(file):
    value = h5_read(file, "x")
    return repr(list(value["c"] if isinstance(value, pd.DataFrame) else value))


@FORMS
@pytest.mark.parametrize("kind", VALUES)
def test_a_column_of_objects_keeps_each_gap(file, form, kind):
    value = VALUES[kind]
    for old, new in itertools.product([[value, value], *([value, gap] for gap in MARKERS), [np.nan] * 2], MARKERS):
        h5_write(frame(old), file, "x", format=form)
        h5_append(frame([value, new]), file, "x")
        assert shown(file) == repr([*old, value, new])
        h5_write(frame([*old, *old]), file, "x", format=form)
        h5_open(file)["x"][:2, "c"] = frame([value, new])["c"].to_numpy()
        is_among_floats = kind == "int" and old[0] != old[0]  # an assignment keeps their type
        assert shown(file) == repr([float(value) if is_among_floats else value, new, *old])


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations(MARKERS, 2)))
def test_a_list_keeps_each_gap(file, old, new):
    h5_write(["a", old], file, "x")
    h5_append([new], file, "x")
    h5_open(file)["x"][0] = new
    assert shown(file) == repr([new, old, new])


@pytest.mark.parametrize("rows", [frame(["c", np.nan]), {"c": ["c", np.nan], "n": [0, 0]}, [("c", 0), (np.nan, 0)]])
def test_text_with_its_first_gap_stays_text_for_h5py(file, rows):
    h5_write(frame(["a"]), file, "x")
    h5_append(rows, file, "x")
    assert shown(file) == repr(["a", "c", np.nan])
    with h5py.File(file) as theirs:
        assert theirs["x"]["c"].tolist() == [b"a", b"c", b""]


@FORMS
@pytest.mark.parametrize("gap", MARKERS)
def test_a_gap_with_no_class_to_speak_of_is_the_columns_own(file, form, gap):
    h5_write(frame(["a", gap]), file, "x", format=form)
    h5_append({"c": None, "n": 0}, file, "x")
    h5_append([{"c": "b", "n": 0}, {"n": 0}], file, "x")
    h5_append({"n": 0}, file, "x", columns="union")
    h5_append(frame(["c", None]).astype({"c": "string"}), file, "x")
    h5_open(file)["x"][0, "c"] = pd.NaT
    assert shown(file) == repr([gap, gap, gap, "b", gap, gap, "c", gap])


def test_new_rows_of_a_resize_have_the_columns_gap(file):
    h5_write(frame([VALUES["date"], np.nan]), file, "x")
    h5_resize(file, "x", 3)
    assert shown(file) == repr([VALUES["date"], np.nan, np.nan])


def test_an_array_takes_its_first_gap_and_refuses_values_with_another(file):
    h5_write(np.array(["a"], object), file, "x")
    h5_append(np.array(["b", np.nan], object), file, "x")
    with pytest.raises(ConversionError, match="Use nan for all"):
        h5_append(np.array(["c", None], object), file, "x")
    assert shown(file) == repr(["a", "b", np.nan])


def test_an_array_of_other_objects_keeps_both_gaps(file):
    h5_write(np.array([1, None], object), file, "x")
    h5_append(np.array([2, pd.NA], object), file, "x")
    assert shown(file) == repr([1, None, 2, pd.NA])


def test_declared_text_takes_any_gap(file):
    h5_create_dataset(file, "x", (4,), str)
    h5_open(file)["x"][:2] = np.array(["a", np.nan], object)
    h5_open(file)["x"][2:] = ["z", None]
    assert shown(file) == repr(["a", None, "z", None])


@pytest.mark.parametrize("first", ["a", 1j])
def test_a_nan_in_one_row_is_kept_as_in_many(file, first):
    h5_write(frame([first, None]), file, "x")
    h5_append({"c": np.nan, "n": 0}, file, "x")
    assert shown(file) == repr([first, None, np.nan])


def test_objects_that_start_as_nans_take_any_numbers_or_stay_objects(file):
    h5_write([np.nan] * 3, file, "x")
    h5_open(file)["x"][0] = 1
    h5_open(file)["x"][1] = 2.5
    assert shown(file) == repr([1.0, 2.5, np.nan])
    h5_write(frame([np.nan]), file, "x")
    for cell in ("a", 1):
        h5_append({"c": cell, "n": 0}, file, "x")
    assert shown(file) == repr([np.nan, "a", 1])
