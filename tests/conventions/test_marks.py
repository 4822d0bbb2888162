"""Attributes that a caller names like HDF5's or a library's marks are only attributes."""

import numpy as np
import pytest

import h5lite as h5
from tests.support import assert_same

MARKS = [
    {"CLASS": "COLUMN_TABLE", "NROWS": 2},
    {"CLASS": "DIMENSION_SCALE", "NAME": "This is a netCDF dimension but not a netCDF variable."},
    {"DIMENSION_LABELS": ["x"]},
]


@pytest.mark.parametrize("attrs", MARKS, ids=str)
def test_a_value_and_its_attributes_come_back(file, attrs):
    values = {"array": np.arange(3), "group": {"a": np.arange(3)}}
    for name, value in values.items():
        h5.h5_write(value, file, name, attrs=attrs)
        assert_same(h5.h5_attrs(file, name), attrs)
    assert_same(h5.h5_read(file), values)
