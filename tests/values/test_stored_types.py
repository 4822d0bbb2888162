"""What libhdf5 finds in the file: the types that R's h5lite would have chosen, and a hint only when needed."""

import datetime as dt
import json

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import h5_read, h5_typeof, h5_write
from tests.support import assert_same

NOISE = np.random.default_rng(0).normal(size=10)
SCORES = pd.DataFrame({"id": range(1, 6), "score": [10.5, 20.2, 15.0, 9.8, 30.1]})
CLASSES = {h5py.h5t.OPAQUE: "opaque", h5py.h5t.ENUM: "enum", h5py.h5t.VLEN: "vlen", 11: "complex"}


def describe(datatype):
    if isinstance(datatype, h5py.h5t.TypeStringID):
        charset = "utf8" if datatype.get_cset() == h5py.h5t.CSET_UTF8 else "ascii"
        return charset if datatype.is_variable_str() else f"{charset}[{datatype.get_size()}]"
    if isinstance(datatype, h5py.h5t.TypeCompoundID):
        return [describe(datatype.get_member_type(at)) for at in range(datatype.get_nmembers())]
    if isinstance(datatype, h5py.h5t.TypeFloatID) and datatype.get_fields()[2:] == (8, 0, 7):
        return "bfloat16"
    return CLASSES.get(datatype.get_class()) or datatype.dtype.name


@pytest.fixture
def stored(file):
    """Write a value, and give h5py's view of it."""
    opened = []

    def write(value, **options):
        h5_write(value, file, "a/x", **options)
        opened.append(h5py.File(file, "r"))
        return opened[0]["a/x"]

    yield write
    opened[0].close()


@pytest.mark.parametrize(
    ("value", "as_", "expected", "shape"),
    [
        # The examples of R's data types vignette
        (42, "auto", "uint8", ()),
        ([1.0, 2.0, 3.0], "auto", "uint8", (3,)),
        (np.arange(1, 10).reshape(3, 3), "auto", "uint8", (3, 3)),
        ([1, 2, 3], "auto", "uint8", (3,)),
        ([1, None, 3], "auto", "float64", (3,)),
        (np.arange(1, 101), "int16", "int16", (100,)),
        ([2**63 - 1, -(2**63) + 1], "auto", "int64", (2,)),
        (NOISE, "auto", "float64", (10,)),
        (NOISE, "float32", "float32", (10,)),
        (NOISE > 0, "auto", "uint8", (10,)),
        (["apple", "banana", None], "auto", "utf8", (3,)),
        (["A", "B", "C"], "ascii", "ascii", (3,)),
        (["apple", "banana"], "auto", "utf8[7]", (2,)),
        (["A", "B", "C"], "ascii[1]", "ascii[1]", (3,)),
        (dt.datetime(2024, 1, 1, 12, 0, 0, 750000), "auto", "utf8[24]", ()),
        ([1 + 2j, 3 + 4j], "auto", "complex", (2,)),
        (b"\x01\xff\x1a", "auto", "opaque", (3,)),
        (pd.Categorical(["low", "high", "medium", "low"]), "auto", "enum", (4,)),
        (SCORES, {"id": "uint16", "score": "float32"}, ["uint16", "float32"], (5,)),
        (None, "auto", "int32", None),
        # The edges of narrowing
        (np.array([-(2**31), 2**31 - 1]), "auto", "int32", (2,)),
        (np.array([-1, 2**31]), "auto", "int64", (2,)),
        (np.array([0, 200], "i2"), "auto", "uint8", (2,)),
        (np.array([0, 100], "i1"), "auto", "int8", (2,)),
        (np.array([0, 70_000], "f4"), "auto", "float32", (2,)),
        (np.array([0.0, 2.0**32]), "auto", "float64", (2,)),
        (np.r_[np.ones(2_000_000), 0.5], "auto", "float64", (2_000_001,)),
        (np.r_[np.ones(2_000_000), -0.0], "auto", "float64", (2_000_001,)),
        (np.r_[np.ones(2_000_000), -200], "auto", "int16", (2_000_001,)),
        (np.array([1, 2]), "keep", "int64", (2,)),
        (np.array([True]), "keep", "enum", (1,)),
        (np.array([b"abc"]), "auto", "ascii[4]", (1,)),
        (np.array([b"abc"]), "keep", "ascii[3]", (1,)),
        (["apple", "banana"], "utf8[]", "utf8[6]", (2,)),
        (pd.array([True, None]), "auto", "float64", (2,)),
        (pd.array([2**53 + 1, None]), "auto", "int64", (2,)),
        # The edges of fixed-length text
        (["a" * 4095], "auto", "utf8[4096]", (1,)),
        (["a" * 4096], "auto", "utf8", (1,)),
        (["", ""], "auto", "utf8", (2,)),
        ([""] * 7 + ["a" * 127], "auto", "utf8[128]", (8,)),
        ([""] * 7 + ["a" * 128], "auto", "utf8", (8,)),
        (NOISE, "bfloat16", "bfloat16", (10,)),
        (NOISE, "float16", "float16", (10,)),
        ([1j], "complex_pair", ["float64", "float64"], (1,)),
        (["ab"], "vlen_chars", "vlen", (1,)),
        (pd.Series([[1], [2, 3]]), "auto", "vlen", (2,)),
        (pd.DataFrame({"v": [0.5]}, pd.Index([7], name="id")), "auto", ["uint8", "float64"], (1,)),
    ],
)
def test_the_stored_type(stored, file, value, as_, expected, shape):
    dataset = stored(value, as_=as_)
    assert (describe(dataset.id.get_type()), dataset.shape) == (expected, shape)
    name = "null" if shape is None else f"compound[{len(expected)}]" if isinstance(expected, list) else expected
    assert h5_typeof(file, "a/x") == name


def test_a_dict_is_a_group_in_insertion_order(stored):
    group = stored({"meta": {"valid": True}, "data": np.arange(1, 101), "junk": object()}, as_={"junk": "skip"})
    assert list(group) == ["meta", "data"]
    assert (group["meta/valid"].dtype, group["data"].dtype) == ("u1", "u1")


@pytest.mark.parametrize(
    ("compress", "expected"), [("gzip", ("gzip", 5, True)), (9, ("gzip", 9, True)), ("none", (None, None, False))]
)
def test_gzip_5_with_shuffle_is_the_default(stored, compress, expected):
    dataset = stored(NOISE, as_="float32", compress=compress)
    assert (dataset.compression, dataset.compression_opts, dataset.shuffle) == expected


def test_a_missing_number_is_rs_na_as_a_quiet_nan(stored):
    values = stored([9, None, 1])[()]
    assert (values.view("u8")[1], np.nanmax(values)) == (0x7FF80000000007A2, 9)


@pytest.mark.parametrize("size", [3, 2_000_000])
def test_the_signalling_na_that_r_wrote_is_handed_out_quiet(file, size):
    values = np.full(size, 0.2)
    values[0], values.view("u8")[-2] = 0.9, 0x7FF00000000007A2
    with h5py.File(file, "w") as oracle:
        oracle["x"] = values
    got = h5_read(file, "x")
    assert (got.view("u8")[-2], np.nanmax(got)) == (0x7FF80000000007A2, 0.9)
    assert h5_read(file, "x", as_="stored").tobytes() == values.tobytes()


def test_h5py_can_write_back_the_text_that_it_read(file):
    frame = pd.DataFrame({"id": ["A1", "B2"], "day": [dt.date(2020, 2, 19)] * 2})
    h5_write(frame, file, "x")
    with h5py.File(file, "r+") as oracle:
        oracle["x"][...] = oracle["x"][()]
    assert_same(h5_read(file, "x"), frame)


def test_keep_reaches_attributes_and_labels(stored):
    attrs = {"exposure": 200.0, "unit": "ms", "on": True}
    dataset = stored({"m": 1}, as_="keep", attrs=attrs)
    assert [(type(got), got) for got in map(dataset.attrs.get, attrs)] == [
        (np.float64, 200),
        (str, "ms"),
        (np.bool_, True),
    ]


def test_keep_reaches_dimnames(stored):
    assert stored(np.zeros(2), as_="keep", dimnames=[[1, 2]]).dims[0][0].dtype == "i8"


def test_auto_narrows_one_column_among_kept_ones(stored):
    dataset = stored(pd.DataFrame({"a": [1], "b": [1]}), as_={".": "keep", "a": "auto"})
    assert describe(dataset.id.get_type()) == ["uint8", "int64"]


def test_text_that_is_not_utf8_is_written_back_as_it_was_read(file):
    with h5py.File(file, "w") as oracle:
        oracle["old"] = np.array(["µm".encode("latin-1"), b"m"])
    h5_write(h5_read(file, "old"), file, "new")
    with h5py.File(file) as oracle:
        assert oracle["new"][()].tolist() == oracle["old"][()].tolist()


@pytest.mark.parametrize(("labels", "base", "codes"), [(["b", "a"], "u1", [1, 2]), (["b", None], "i4", [1, -(2**31)])])
def test_categories_are_an_enum_with_codes_from_one(stored, labels, base, codes):
    dataset = stored(pd.Categorical(labels, ["b", "a"]))
    assert (h5py.check_enum_dtype(dataset.dtype), dataset.dtype, dataset[()].tolist()) == (
        {"b": 1, "a": 2},
        base,
        codes,
    )


def test_times_are_utc_and_all_have_the_digits_that_the_finest_needs(stored):
    times = pd.to_datetime(["2024-01-01 13:00", "2024-01-01 13:00:00.75", "2024-01-01 13:00:00.5"], format="ISO8601")
    assert stored(times.tz_localize("Europe/Paris").array).asstr()[()].tolist() == [
        "2024-01-01T12:00:00.00Z",
        "2024-01-01T12:00:00.75Z",
        "2024-01-01T12:00:00.50Z",
    ]


def test_too_many_categories_become_codes_beside_their_labels(stored):
    labels = [f"customer {n}" for n in range(10_000)]
    dataset = stored(pd.Categorical.from_codes([2, 0], labels))
    assert dataset.file["a/x_levels"].asstr()[()][dataset[()] - 1].tolist() == [labels[2], labels[0]]


def test_too_many_columns_become_blocks(stored):
    group = stored(pd.DataFrame(np.eye(2, 5000) / 2).add_prefix("c"))
    assert [name for block in group.values() for name in block.dtype.names] == [f"c{n}" for n in range(5000)]


def test_only_a_forbidden_key_is_escaped(stored):
    assert list(stored({"train/loss": 1, "50%": 2, "a b": 3})) == ["train%2Floss", "50%", "a b"]


@pytest.mark.parametrize("value", [None, 7, 0.5, "a", 1j, b"a", NOISE, np.ones(2, "u1"), {"a": 1}])
def test_no_hint_is_written_where_the_type_says_it_all(stored, value):
    assert not stored(value).attrs


def test_the_hint_is_small_versioned_json(stored):
    hint = json.loads(stored(np.arange(3)).attrs["_h5lite"])
    assert hint == {"v": 1, "stored": "uint8/1", "class": "ndarray", "values": {"type": "int64"}}


def test_a_numpy_attribute_keeps_its_type(stored):
    attrs = stored(NOISE, attrs={"_FillValue": np.float64(-1), "range": np.array([0, 9]), "plain": 300}).attrs
    assert [attrs[name].dtype for name in ("_FillValue", "range", "plain")] == ["f8", "i8", "u2"]
