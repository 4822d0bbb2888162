"""`as_`, in both directions."""

import io

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, h5_attrs, h5_datatype, h5_read, h5_typeof, h5_write
from tests.support import assert_same, round_trip

FRAME = pd.DataFrame({"n": [1, 2], "big": [1, 70_000], "x": [0.1, 0.2], "ok": [True, False], "s": ["a", "b"]})

STRING = "string" if pd.__version__ < "2.3" else pd.StringDtype(na_value=np.nan)


def member_types(**options):
    file = io.BytesIO()
    h5_write(FRAME, file, "x", **options)
    return [member.name for member in h5_datatype(file, "x").members.values()]


@pytest.mark.parametrize(
    ("as_", "expected"),
    [
        ("float32", ["float32", "float32", "float32", "float32", "utf8[2]"]),
        ("ascii", ["uint8", "uint32", "float64", "uint8", "ascii"]),
        ("keep", ["int64", "int64", "float64", "enum", "utf8[2]"]),
        ({"n": "int8", ".uint8": "int16", ".int": "int32"}, ["int8", "int32", "float64", "uint8", "utf8[2]"]),
        ({".uint8": "int16", ".int": "int32"}, ["int16", "int32", "float64", "uint8", "utf8[2]"]),
        (
            {".float": "float16", ".numeric": "float32", ".bool": "int8"},
            ["float32", "float32", "float16", "int8", "utf8[2]"],
        ),
        ({".": "skip", ".str": "enum", "x": "auto"}, ["float64", "enum"]),
    ],
)
def test_the_most_specific_key_wins(as_, expected):
    assert member_types(as_=as_) == expected


def test_a_bare_type_leaves_labels_and_attached_attributes_alone(file):
    h5_write(pd.Series(["a"], ["é"]), file, "x", as_="ascii", attrs={"unit": "é"})
    assert [h5_typeof(file, *name) for name in (["x"], ["x_names"], ["x", "unit"])] == ["ascii", "utf8[3]", "utf8[3]"]


def test_at_keys_reach_attributes(file):
    h5_write([1], file, "x", as_={"@a": "int32", "@.": "float32", "@c": "skip"}, attrs={"a": 1, "b": 2, "c": 3})
    assert [h5_typeof(file, "x", name) for name in (None, "a", "b")] == ["uint8", "int32", "float32"]
    assert h5_attrs(file, "x", as_={"a": "skip"}) == {"b": 2.0}


def test_a_name_key_covers_what_is_inside_its_group(file):
    h5_write({"g": {"a": 1, "s": "t"}, "b": 2}, file, as_={"g": "int32", ".int": "int16"})
    assert [h5_typeof(file, name) for name in ("g/a", "g/s", "b")] == ["int32", "utf8[2]", "int16"]


@pytest.mark.parametrize(
    ("value", "as_", "expected"),
    [
        (np.array([1, 2]), "int16", np.array([1, 2], "i2")),
        (np.array([True]), "float64", np.array([1.0])),
        (np.array([0.1, np.inf]), np.float32, np.array([0.1, np.inf], "f4")),
        (np.array([1.00390625, 1.01171875, 1e-40]), "bfloat16", np.array([1, 1.015625, 9.183549615799121e-41], "f4")),
        ([1, None], "float32", [1.0, None]),
        (np.array([1, 0]), bool, np.array([True, False])),
        (np.array([1j]), "complex_pair", np.array([1j])),
        (["a", None], "enum", pd.Categorical(["a", None])),
        (pd.Categorical(["a", None]), "utf8", np.array(["a", None], object)),
        (pd.Series(["a", "b"], dtype="category"), "utf8[]", pd.Series(["a", "b"], dtype=STRING)),
        (["ab", ""], "vlen_chars", ["ab", ""]),
        (np.array([60], "M8[s]"), "M8[m]", np.array([1], "M8[m]")),
        (np.array([b"ab"]), "ascii[5]", np.array([b"ab"], "S5")),
        (pd.DataFrame({"a": [1]}), np.dtype([("a", ">i2")]), pd.DataFrame({"a": np.array([1], "i2")})),
    ],
)
def test_the_value_comes_back_in_the_chosen_type(value, as_, expected):
    assert_same(round_trip(value, as_=as_), expected)


@pytest.mark.parametrize(
    ("value", "as_", "message"),
    [
        ([1, 256, 300], "uint8", "256 does not fit uint8 .at position 1"),
        ([-1], "uint64", "-1 does not fit"),
        (np.array([2**63], "u8"), "int64", "9223372036854775808 does not fit"),
        ([2.0**63], "int64", "does not fit int64"),
        ([1.5], "int32", "1.5 does not fit"),
        ([float("nan")], "int32", "nan does not fit"),
        ([1, None], "int32", "None does not fit"),
        ([1e39], "float32", "1e.39 does not fit"),
        ([3.4e38], "bfloat16", "does not fit bfloat16"),
        ([257], "bfloat16", "257.* does not fit bfloat16"),
        ([2**24 + 1], "float32", "16777217 does not fit"),
        ([2**63 - 1], "float64", "does not fit float64"),
        ([70_000], "float16", "70000 does not fit"),
        ([2], bool, "2 does not fit"),
        (["ab", "abc"], "utf8[2]", "'abc' is too long"),
        (["a", None], "utf8[]", "missing value at position 1"),
        (["a", "", "é"], "ascii", "'é' is not ASCII"),
        (["a"], "int8", "matches nothing"),
        ([1], "utf8", "matches nothing"),
        (FRAME, {"s": "int8"}, "column 's'.*not a type for str"),
        (FRAME, {"typo": "int8"}, "'typo' matches no"),
        (["a"], "category", "calls that 'enum'"),
        (b"abc", "V2", "these bytes can't be stored"),
        (np.zeros(1, "V2"), "V3", "raw elements of 2 bytes"),
        (np.array([b"a\0b"]), "utf8", "hold a NUL"),
        (np.ones((2, 3)), np.dtype(("f8", (2,))), "as elements of shape"),
        (FRAME, np.dtype([("n", "i1")]), "not these columns"),
        ([1], "float33", "'float33' is not a type"),
        (np.array([61], "M8[s]"), "M8[m]", "does not fit"),
    ],
)
def test_any_change_but_rounding_a_float_is_refused(file, value, as_, message):
    with pytest.raises(ConversionError, match=f"data.h5: /x.*{message}"):
        h5_write(value, file, "x", as_=as_)
    assert not file.exists()


@pytest.mark.parametrize(
    ("value", "as_", "expected"),
    [
        (np.array([1, 2]), "keep", np.array([1, 2], "u1")),
        (np.array([1.0, 2]), "int16", np.array([1, 2], "i2")),
        (np.array([0.1]), np.float32, np.array([0.1], "f4")),
        (7, "float32", np.float32(7)),
        (["a", "é"], str, np.array(["a", "é"])),
        (["2020-01-01T01:00:00+01:00", None], "datetime64[s]", np.array(["2020-01-01", "NaT"], "M8[s]")),
        (["2020-01-01T00:00:00.5Z"], "datetime64", np.array(["2020-01-01T00:00:00.5"], "M8[ms]")),
        (np.array([60], "m8[s]"), "m8[m]", np.array([1], "m8[m]")),
        (pd.Categorical(["b", "a"]), "stored", np.array([2, 1], "u1")),
        (pd.Categorical(["b", None]), object, np.array(["b", None], object)),
        (pd.Categorical([5, 7]), "int8", np.array([5, 7], "i1")),
        ({"a": "x", "b": [1]}, "stored", {"a": np.bytes_(b"x"), "b": np.array([1], "u1")}),
        ({"a": 1, "g": {"b": 2}}, {"g": "skip"}, {"a": 1}),
        (FRAME, {".": "skip", "n": "keep", ".str": "auto"}, FRAME[["n", "s"]].astype({"n": "u1"})),
        (FRAME, "float32", FRAME.astype(dict.fromkeys(["n", "big", "x", "ok"], "f4"))),
    ],
)
def test_reading_as(value, as_, expected):
    file = io.BytesIO()
    h5_write(value, file, "x")
    assert_same(h5_read(file, "x", as_=as_), expected)


@pytest.mark.parametrize(
    ("value", "as_", "message"),
    [
        ([300], "int8", "300 does not fit"),
        ([0.5], int, "0.5 does not fit"),
        ([1, None], "int64", "missing value"),
        (["today"], "datetime64[D]", "'today'"),
        (["2020-01-01T00:00:00.5Z"], "datetime64[s]", "does not fit"),
        (["3020-01-01T00:00:00Z"], "datetime64[ns]", "does not fit"),
        (["2021-02-29T00:00:00Z"], "datetime64[s]", "not an ISO 8601 time"),
        (["abc"], "U2", "'abc' is too long"),
        (["a"], "int8", "matches nothing"),
        ({"a": 1}, {"b": "skip"}, "'b' matches no"),
    ],
)
def test_reading_never_changes_a_value(file, value, as_, message):
    h5_write(value, file, "x")
    with pytest.raises(ConversionError, match=message):
        h5_read(file, "x", as_=as_)


def odd_types():
    twelve_bits, spaces = h5py.h5t.STD_I16BE.copy(), h5py.h5t.FORTRAN_S1.copy()
    twelve_bits.set_precision(12)
    twelve_bits.set_offset(3)
    spaces.set_size(5)
    small_float = h5py.h5t.IEEE_F32BE.copy()
    small_float.set_fields(23, 16, 7, 0, 16)
    small_float.set_ebias(63)
    small_float.set_precision(24)
    small_float.set_size(3)
    return [(twelve_bits, [-2048, 5]), (small_float, [-1.5, 0.0]), (spaces, [b"a b"])]


ENCODINGS = [
    *(
        (np.dtype(order + code), [1, 2])
        for order in "<>"
        for code in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c16"]
    ),
    (np.dtype("?"), [True, False]),
    (np.dtype("S9"), [b"ok"]),
    (np.dtype("V3"), np.array([b"abc"], "V3")),
    (h5py.string_dtype("utf-8", 8), ["é".encode()]),
    (h5py.string_dtype("utf-8"), ["é", ""]),
    (h5py.string_dtype("ascii"), ["a"]),
    (h5py.enum_dtype({"off": 0, "on": 7}, "i2"), [7, 0]),
    (np.dtype([("a", ">i2"), ("b", "S3")], align=True), [(1, b"x")]),
    (np.dtype([("a", "f4", (2,)), ("b", [("c", "u1")])]), [([1, 2], (3,))]),
    (h5py.vlen_dtype("i2"), pd.Series([np.ones(2, "i2"), np.ones(1, "i2")]).to_numpy()),
    (np.dtype(("i4", (2,))), [[1, 2], [3, 4], [5, 6]]),
]


@pytest.mark.parametrize(("datatype", "values"), [*ENCODINGS, *odd_types()])
def test_a_datatype_writes_the_same_type_again(file, datatype, values):
    with h5py.File(file, "w") as oracle:
        if not isinstance(datatype, np.dtype):
            h5py.h5d.create(oracle.id, b"x", datatype, h5py.h5s.create_simple((len(values),)))
        oracle.require_dataset("x", (len(values),), datatype if isinstance(datatype, np.dtype) else oracle["x"].dtype)
        oracle["x"][...] = np.array(values, oracle["x"].dtype.base)
    value, ours = h5_read(file, "x"), h5_datatype(file, "x")
    h5_write(value, file, "copy", as_=ours)
    h5_write(value, file, "/", "copy", as_=ours)
    assert h5_datatype(file, "copy") == h5_datatype(file, "/", "copy") == ours
    with h5py.File(file, "r") as oracle:
        assert oracle["copy"].id.get_type() == oracle["x"].id.get_type() == oracle.attrs.get_id("copy").get_type()
        assert repr(oracle["copy"][()]) == repr(oracle["x"][()])


def test_a_frames_dtypes_are_a_mapping():
    assert member_types(as_=FRAME.dtypes[:3])[:3] == ["int64", "int64", "float64"]


def test_data_keeps_the_type_that_its_fill_value_has(file):
    h5_write(np.zeros(3), file, "x", attrs={"_FillValue": np.float64("nan")})
    assert h5_typeof(file, "x") == h5_typeof(file, "x", "_FillValue") == "float64"


@pytest.mark.parametrize(
    ("value", "as_", "stored"),
    [(["é"], str, "utf8"), (["a"], "S3", "ascii[3]"), (["a"], "U2", "utf8[2]"), (["2020-01-01"], "M8[D]", "utf8[11]")],
)
def test_numpys_text_and_time_dtypes_choose_a_type(file, value, as_, stored):
    h5_write(value, file, "x", as_=as_)
    assert h5_typeof(file, "x") == stored


@pytest.mark.parametrize(
    ("value", "as_", "message"),
    [(["a", None], "U1", "missing text"), (np.zeros(1, "V2"), "V3", "can't be read as")],
)
def test_a_dtype_that_cannot_hold_what_is_read_is_refused(file, value, as_, message):
    h5_write(value, file, "x")
    with pytest.raises(ConversionError, match=message):
        h5_read(file, "x", as_=as_)
