"""Faults that h5_check must find although every structure parses, and the memory that it may use."""

import tracemalloc

import h5py
import numpy as np
import pytest

from h5lite import h5_check, h5_repack, h5_write


@pytest.mark.parametrize(("attribute", "what"), [("DIMENSION_LIST", "scale"), ("_h5lite_levels", "categories")])
def test_a_reference_to_labels_that_leads_to_no_dataset_is_a_fault(file, attribute, what):
    h5_write([1.5], file, "x")
    with h5py.File(file, "r+") as oracle:
        value = np.array([oracle.ref], h5py.ref_dtype)
        if attribute == "DIMENSION_LIST":
            value, axis = np.empty(1, h5py.vlen_dtype(h5py.ref_dtype)), value
            value[0] = axis
        oracle["x"].attrs[attribute] = value
    assert [(problem.path, what in problem.message) for problem in h5_check(file)] == [("/x", True)]


@pytest.mark.parametrize("call", [h5_check, h5_repack])
def test_long_texts_are_held_a_few_at_a_time(file, call):
    with h5py.File(file, "w") as oracle:
        oracle["texts"] = np.array(["x" * 100_000] * 600, h5py.string_dtype())
    tracemalloc.start()
    try:
        call(file)
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()
