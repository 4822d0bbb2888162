"""What holds in any file: a merge keeps stored types, and h5lite's own values are never taken for a library's."""

import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite as h5
from tests.support import assert_same

STORED = {
    "zeros": np.zeros(2, "f4"),
    "big endian": np.arange(3, dtype=">i4"),
    "float": np.float32(2),
    "integer": np.int64(1),
    "flags": np.array([True, False]),
    "fixed text": np.array([b"ab", b"c"], "S10"),
    "text": "words",
    "texts": np.array(["a", "b"], h5py.string_dtype()),
    "enum": np.array([5, 7], h5py.enum_dtype({"a": 5, "b": 7}, "i2")),
    "table": np.array([(1, 2.0, b"a", True)], [("n", "i4"), ("x", "f4"), ("s", "S8"), ("ok", "?")]),
    "records": np.zeros((1, 2), [("n", "i4"), ("v", "f4", 2)]),
}


@pytest.mark.parametrize("name", STORED)
def test_a_value_that_is_merged_back_keeps_its_type(file, name):
    with h5py.File(file, "w") as raw:
        raw["g/x"] = STORED[name]
        raw["g"].attrs["a"] = STORED[name]
    before, value = [h5.h5_datatype(file, "g/x"), h5.h5_datatype(file, "g", "a")], h5.h5_read(file)
    h5.h5_write(value, file, if_exists="merge")
    h5.h5_write(value["g"], file, "g", attrs=h5.h5_attrs(file, "g"), if_exists="merge")
    assert [h5.h5_datatype(file, "g/x"), h5.h5_datatype(file, "g", "a")] == before
    assert_same(h5.h5_read(file), value)


def test_changed_values_keep_the_type_only_while_they_fit_it_exactly(file):
    with h5py.File(file, "w") as raw:
        raw.update(
            {"fits": np.float32(0.5), "finer": np.float32(0.5), "other": np.zeros(1, "f4"), "t": STORED["table"]}
        )
    value = {"fits": 2.0, "finer": 0.1, "other": np.array([1]), "t": h5.h5_read(file, "t").assign(n=2**40)}
    h5.h5_write(value, file, if_exists="merge")
    assert_same({name: h5.h5_read(file, name) for name in value}, value)
    assert [h5.h5_typeof(file, name) for name in ("fits", "finer", "other")] == ["float32", "float64", "uint8"]
    assert h5.h5_datatype(file, "t").dtype["x"] == "f4"


def test_a_kept_type_still_widens(file):
    h5.h5_write(np.array([300]), file, "x")
    h5.h5_write({"x": np.array([1])}, file, if_exists="merge")
    h5.h5_append([10**6], file, "x")
    assert h5.h5_read(file, "x").tolist() == [1, 10**6]


MARKS = [
    {"pandas_type": "frame"},
    {"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": [1, 1]},
    {"CLASS": "VLARRAY", "TITLE": "", "PYTABLES_FORMAT_VERSION": "2.1", "PSEUDOATOM": "object"},
    {"storage.mode": "logical", "rhdf5-NA.OK": 1, "as.na": 1},
    {"nwb_version": "2.0"},
]


@pytest.mark.parametrize("attrs", MARKS, ids=str)
@pytest.mark.parametrize(
    "value", [{"a": 1}, np.array([5, -(2**31)], "i4"), pd.Categorical(["NA"], ["FALSE", "TRUE", "NA"])]
)
def test_our_values_come_back_whatever_their_attributes_are_called(file, attrs, value):
    h5.h5_write({"one": value}, file, attrs=attrs)
    h5.h5_write(value, file, "two", attrs=attrs)
    for name, item in attrs.items():
        h5.h5_write(item, file, "one", name)
    assert_same(h5.h5_read(file), {"one": value, "two": value})
    assert [h5.h5_attrs(file, name) for name in ("/", "one", "two")] == [attrs] * 3


def test_our_own_files_import_no_convention(file):
    script = """
import sys, h5lite
file = sys.argv[1]
h5lite.h5_write({"a": {"b": [1, 2]}}, file, attrs={"unit": "m"})
h5lite.h5_write({"a": {"c": True}}, file, if_exists="merge")
h5lite.h5_append([3], file, "a/b")
h5lite.h5_read(file)
loaded = [name for name in sys.modules if name.startswith("h5lite._conventions.")]
print([name for name in loaded if name.endswith((".convention", "h5col"))])
"""
    assert subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True).stdout == "[]\n"
