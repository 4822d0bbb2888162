"""Bad input gets an error that says where and why, and nothing on disk changes."""

import collections
import contextlib
import io

import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, FormatError, NotFoundError, h5_read, h5_write
from tests.support import round_trip


def looping(container):
    container.update(again=container) if isinstance(container, dict) else container.append(container)
    return container


def nested(depth):
    value = 1
    for _ in range(depth):
        value = {"a": value}
    return value


def nested_record(depth):
    dtype = np.dtype("i4")
    for _ in range(depth):
        dtype = np.dtype([("inner", dtype)])
    return np.zeros(1, dtype)


REFUSED = [
    ({"ok": 1, "deep": [1, object()]}, "/x/deep/1: this object can't be stored.*never pickles"),
    (len, "Store its __name__"),
    (type("Model", (), {"get_params": None})(), "Store the fitted attributes"),
    (io.BytesIO(), r"Store what .read\(\) gives"),
    ({}.keys(), r"Store list\(value\)"),
    (collections.defaultdict(lambda: 1), r"factory is code.*Store dict\(value\)"),
    (collections.UserList, "is code.*Store its __name__"),
    (type("Mine", (pd.DataFrame,), {"__module__": "mine"})(), "come back as its base class"),
    (looping({}), "/x/again: this dict contains itself"),
    (looping([]), "contains itself"),
    (looping([1]), "contains itself"),
    (pd.Series([looping({})]), "dict contains itself, or is nested"),
    (nested(201), "200 deep"),
    (nested(5000), "200 deep"),
    (nested_record(33), "32 deep"),
    (nested_record(500), "32 deep"),
    ({object(): 1}, "object can't be stored"),
    ("a\0b", "NUL"),
    (np.array(["a\0b"]), "NUL"),
    (pd.Series(["a", "b\0"]), "'b.x00' holds a NUL"),
    (["fine", "\ud800"], "ud800' holds a lone surrogate"),
    ("\udcc3\udca9", "holds a lone surrogate"),  # as bytes, these would come back as one letter
    (pd.DataFrame({"v": [1, object()]}), "column 'v': this object can't be stored"),
    (pd.DataFrame({"v": [1, 2]}, [1, object()]), "the index: this object"),
    (np.array([1], "M8[ps]"), "does not fit"),
    ({"k" * 70_000: 1}, "over 60,000 bytes"),
]


@pytest.mark.parametrize(("value", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_refused_value_leaves_no_trace(file, value, message):
    with pytest.raises(ConversionError, match=message) as caught:
        h5_write(value, file, "x")
    assert str(caught.value).startswith(f"{file}: /x")
    assert not list(file.parent.iterdir())
    h5_write(pd.DataFrame({"old": [1]}), file, "x")
    before = file.read_bytes()
    with pytest.raises(ConversionError):
        h5_write(value, file, "x")
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[1], "/"], {}, "only a mapping"),
        ([{"k": (1, len)}, "/", "a"], {}, "attribute 'a'.*never pickles"),
        ([looping({}), "/", "a"], {}, "contains itself"),
        ([1, "/", "_h5lite"], {}, "kept for bookkeeping"),
        ([1, "/", ""], {}, "can't be empty"),
        ([1, "a\0"], {}, "NUL"),
        ([[1, 2], "x"], {"dimnames": [["a"]]}, "sequence of 2 labels"),
        ([[1, 2], "x"], {"dimnames": ["a", "b"]}, "for each of the 1 axes"),
        ([pd.Series([1]), "x"], {"dimnames": [["a"]]}, "index and columns"),
        ([1, "x"], {"attrs": {"a": object()}}, "attribute 'a'"),
    ],
)
def test_a_bad_call_creates_no_file(file, arguments, options, message):
    with pytest.raises(ConversionError, match=message):
        h5_write(arguments[0], file, *arguments[1:], **options)
    assert not list(file.parent.iterdir())


def test_a_file_that_is_not_hdf5_is_never_touched(file):
    file.write_text("a,b\n1,2\n")
    with pytest.raises(FormatError, match="data.h5: .*not an HDF5 file"):
        h5_write(1, file, "x")
    assert file.read_text() == "a,b\n1,2\n"


def test_an_attribute_needs_its_object(file):
    with pytest.raises(FileNotFoundError):
        h5_write(1, file, "x", "a")
    h5_write({"y": 1}, file)
    with pytest.raises(NotFoundError, match="/x: no such object"):
        h5_write(1, file, "x", "a")


@pytest.mark.parametrize("depth", range(29, 34))
def test_a_record_is_refused_or_comes_back_at_any_depth(depth):
    with contextlib.suppress(ConversionError):
        assert round_trip(nested_record(depth)).dtype == nested_record(depth).dtype
        return
    assert depth >= 32


def test_groups_nest_to_the_stated_limit(file):
    h5_write(nested(200), file, "x")
    assert h5_read(file, "x") == nested(200)


def test_swapped_arguments_are_pointed_out(file):
    with pytest.raises(TypeError, match="The order is h5_write.data, file, name"):
        h5_write(file, {"a": 1})
