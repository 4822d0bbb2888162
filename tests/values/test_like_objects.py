"""Like objects share their encoded hints and attributes. Those that only compare equal must not."""

import pandas as pd

from h5lite import h5_attrs, h5_read, h5_write

EQUALS = (1, 1.0, True)


def test_equal_names_and_categories_keep_their_classes(file):
    for one in EQUALS:
        h5_write(pd.Series([5], name=one), file, "series")
        h5_write(pd.Categorical([one]), file, "series", "codes")
        assert type(h5_read(file, "series").name) is type(one)
        assert type(h5_read(file, "series", "codes").categories.tolist()[0]) is type(one)


def test_equal_attributes_and_keys_keep_their_classes(file):
    for one in EQUALS:
        h5_write([5], file, "list", attrs={one: one})
        ((key, value),) = h5_attrs(file, "list").items()
        assert type(key) is type(value) is type(one)
