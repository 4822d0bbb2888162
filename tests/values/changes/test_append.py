"""Appended rows fit the stored type, widen it exactly, or are refused."""

import datetime as dt
import io
from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import ConversionError, NotADatasetError, h5_append, h5_attrs, h5_dim, h5_ls, h5_read, h5_typeof, h5_write
from tests.support import assert_same, read_with_h5py
from tests.values.samples import everything

VALUES = {
    name: value
    for name, value in everything().items()
    if getattr(value, "shape", ()) and len(value) > 1 and not name.endswith(("by ints", "by range", "index: range"))
}


def appended(*parts, first=h5_append, **options):
    file = io.BytesIO()
    first(parts[0], file, "x", **options)
    for part in parts[1:]:
        h5_append(part, file, "x")
    read_with_h5py(file)
    assert h5_ls(file) == ["x"]
    return h5_read(file, "x")


@pytest.mark.parametrize("name", VALUES)
@pytest.mark.parametrize("cut", [0, 1])
def test_whatever_was_written_can_be_appended_to(name, cut):
    value = VALUES[name]
    rows = getattr(value, "iloc", value)
    got = appended(rows[:cut], rows[cut:], first=h5_write)
    if name.endswith("named range"):  # an appended index is stored, so it is no longer a range
        assert got.equals(value)
    else:
        assert_same(got, value)


def column(values, dtype=None):
    return pd.DataFrame({"v": pd.Series(values, dtype=dtype)})


def times(unit, *texts):
    return np.array(texts, f"M8[{unit}]")


@pytest.mark.parametrize("first", [h5_append, h5_write])
@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([["a"], ["a" * 40], ["b" * 4000]], ["a", "a" * 40, "b" * 4000]),
        ([["a"], [None], "c"], ["a", None, "c"]),
        ([[1], [5_000_000_000], -1], [1, 5_000_000_000, -1]),
        ([[1], [2.0]], [1, 2]),
        ([[1], [0.5], 2], [1, 0.5, 2]),
        ([[1], [0.5], 2.0], [1.0, 0.5, 2.0]),
        ([[1], None, 2], [1, None, 2]),
        ([[2**60 + 1], None, 2], [2**60 + 1, None, 2]),
        ([[1], [2**63]], [1, 2**63]),
        ([[2**70], [1]], [2**70, 1]),
        ([[True], None], [True, None]),
        ([[None], ["a"]], [None, "a"]),
        ([[], [[1, 2]]], [[1, 2]]),
        ([[0.5], [1j]], [0.5 + 0j, 1j]),
        ([b"ab", b"c"], b"abc"),
        ([np.array([1], "i1"), np.array([300], "i2")], np.array([1, 300])),
        ([np.array([0.5], "f4"), np.array([0.25]), 0.1], np.array([0.5, 0.25, 0.1])),
        ([np.array(["a"]), ["bcd"]], np.array(["a", "bcd"])),
        ([np.array([b"a"]), np.array([b"bcd"])], np.array([b"a", b"bcd"])),
        ([np.ones((1, 2)), np.zeros((2, 2))], np.array([[1.0, 1], [0, 0], [0, 0]])),
        ([times("s", "2020"), times("ns", "2021")], times("s", "2020", "2021")),
        ([times("D", "2020"), times("ms", "2021-01-01T00:00:00.5")], times("ms", "2020", "2021-01-01T00:00:00.5")),
        ([np.array([1], "m8[s]"), np.array([1, "NaT"], "m8[ms]")], np.array([1000, 1, "NaT"], "m8[ms]")),
        ([pd.Categorical(["a"]), pd.Categorical(["b"]), ["a", None]], pd.Categorical(["a", "b", "a", None])),
        ([pd.Categorical(["z"]), [""], ["a"]], pd.Categorical(["z", "", "a"], ["z", "", "a"])),
        ([pd.Categorical([5]), [1]], pd.Categorical([5, 1], [5, 1])),
        ([pd.Categorical([5]), [5.0, None]], pd.Categorical([5, 5, None])),
        ([pd.Categorical([0.0]), pd.Categorical([1.5], [-0.0, 1.5])], pd.Categorical([0.0, 1.5])),
        ([column([1]), {"v": None}], column([1, None], "Int64")),
        ([column([1]), column([np.nan])], column([1, np.nan])),
        ([column([True]), {"v": pd.NA}], column([True, None], "boolean")),
        ([column(["a"]), column([np.nan])], column(["a", None])),
        ([column(["a"]), column(["b"], "category")], column(["a", "b"])),
        ([column([None]), column([1])], column([None, 1], "Int64")),
        ([column([None]), column([2**60 + 1])], column([None, 2**60 + 1], "Int64")),
        ([column([1]), [{"v": 2**60 + 1}, {"v": None}]], column([1, 2**60 + 1, None], "Int64")),
        ([column([None]), column([0.5])], column([np.nan, 0.5])),
        ([column([None]), column(["a"], "category")], column([None, "a"], "category")),
        ([column([None]), column(times("s", "2020"))], column(times("s", "NaT", "2020"))),
        ([pd.DataFrame(), {"v": 1}], column([1])),
        ([column([1]), [{"v": 2}, {"v": 3}], {"v": [4, 5]}], column([1, 2, 3, 4, 5])),
        ([pd.DataFrame({"a": [1], "b": [2]}), {"b": 4, "a": 3}], pd.DataFrame({"a": [1, 3], "b": [2, 4]})),
        ([column([1]), column([2]).set_axis([99])], column([1, 2]).set_axis([0, 99])),
        ([column([1]), column([2]).set_axis([1]), column([3])], column([1, 2, 3])),
        ([pd.Series([1], ["a"]), pd.Series([2], ["b" * 99])], pd.Series([1, 2], ["a", "b" * 99])),
        ([pd.Series([1]), 2], pd.Series([1, 2])),
        ([np.array([b"a"]), b"bc"], np.array([b"a", b"bc"])),
        ([column([1]), (2,), [(3,), (4,)]], column([1, 2, 3, 4])),
        ([np.zeros(1, "i4,2f4"), (1, [2, 3])], np.array([(0, [0, 0]), (1, [2, 3])], "i4,2f4")),
    ],
)
def test_rows_come_back_whole(first, parts, expected):
    assert_same(appended(*parts, first=first), expected)


def test_a_scalar_or_a_mapping_of_scalars_is_one_row():
    assert_same(appended(1, 2), np.array([1, 2]))
    assert_same(appended("a", "b"), np.array(["a", "b"], object))
    rows = [{"when": dt.datetime(2020, 1, day), "note": note} for day, note in ((1, "a"), (2, None))]
    assert_same(appended(*rows), pd.DataFrame(rows))


def test_other_zones_convert_to_the_first():
    first, second = (pd.Timestamp("2020-01-01", tz=zone) for zone in ("Asia/Tokyo", "UTC"))
    assert_same(appended({"v": first}, {"v": second}), column([first, second.tz_convert("Asia/Tokyo")]))


def test_categories_grow_past_what_an_enum_holds():
    labels = [f"customer {n:05}" for n in range(9000)]
    parts = [column(labels[start : start + 300], "category") for start in range(0, 9000, 300)]
    assert_same(appended(*parts), column(labels, "category"))


def test_a_new_dataset_keeps_its_types_and_widening_keeps_attributes(file):
    h5_append(np.array([1], "i2"), file, "x")
    h5_write((1, 2), file, "x", "note")
    assert h5_typeof(file, "x") == "int16"
    h5_append([70_000], file, "x")
    assert (h5_typeof(file, "x"), h5_attrs(file, "x")) == ("int64", {"note": (1, 2)})


@pytest.mark.parametrize(
    ("old", "options", "new", "message"),
    [
        ([1], {"as_": "uint8"}, [300], "300 does not fit uint8.*never widened"),
        (["a"], {"as_": "utf8[2]"}, ["abc"], "too long.*never widened"),
        (np.array([1]), {}, ["a"], "text values can't be appended to these int64"),
        (np.array([True]), {}, [2], "can't be appended to these bool"),
        (np.array([0.5]), {}, True, "bool values can't be appended to these float64"),
        (times("s", "2020"), {}, dt.date(2021, 1, 1), "date values can't be appended to these datetime"),
        ([1], {"as_": "uint8"}, ["a"], "text values can't be appended"),
        ([2**53 + 1], {}, [0.5], "no type holds both"),
        ([0.5], {}, [2**53 + 1], "9007199254740993 does not fit"),
        (np.ones((2, 3)), {}, np.ones(3), "must include the first axis"),
        (pd.Categorical(["a"], ordered=True), {}, ["b"], "'b' is a new category.*ordered"),
        (pd.Categorical(["a"]), {}, [1], "not of the stored categories' kind"),
        (pd.Categorical([1, 2]), {}, [True], "True.* would come back as the equal category"),
        (pd.Categorical([True]), {}, pd.Categorical([1]), "would come back as the equal category"),
        (pd.Categorical([0.0]), {}, [-0.0], "-0.0.* would come back as the equal category"),
        (pd.Categorical([1.5]), {}, [0.0, None, -0.0], "-0.0.* would come back as the equal category"),
        (pd.Categorical([Decimal("1.0")]), {}, [Decimal("1.00")], "would come back as the equal category"),
        (pd.Categorical([Decimal(2)]), {}, [Decimal("1.0"), Decimal("1.00")], "would come back as the equal category"),
        (times("s", "3000"), {}, times("ns", "2020-01-01T00:00:00.000000001"), "no datetime type holds both"),
        (column(times("s", "2020")), {}, {"v": pd.Timestamp("2020", tz="UTC")}, "column 'v'.*zone"),
        (column([1]), {}, {"w": 1}, r"lack \['v'\] and add \['w'\]"),
        (column([1]), {}, [2], "named columns"),
        (column([1]), {}, column([2]).rename_axis("id"), "would be lost"),
        (np.ones(1), {}, pd.Series([2.0], ["a"]), "would be lost"),
        (pd.Series([1], name="a"), {}, pd.Series([2], name="b"), "is named 'a', and this one 'b'"),
        (pd.Series([1], [7], name="a"), {}, pd.Series([2], [8], name="b"), "is named 'a', and this one 'b'"),
        (column([1]).set_axis(pd.Index(["a"], name="p")), {}, column([2]).set_axis(pd.Index(["b"], name="q")), "named"),
        (column([1]).set_axis(pd.RangeIndex(2019, 2020, name="year")), {}, {"v": 2}, "have an index"),
        (pd.Series([1], ["a"]), {}, [2], "have labels"),
        (column([1]).set_axis(times("s", "2020")), {}, {"v": 2}, "have labels"),
    ],
)
def test_rows_that_cannot_fit_change_nothing(file, old, options, new, message):
    h5_append(old, file, "x", **options)
    before = h5_read(file, "x")
    with pytest.raises(ConversionError, match=message):
        h5_append(new, file, "x")
    assert_same(h5_read(file, "x"), before)


def test_a_single_value_or_a_group_has_no_rows(file):
    h5_write({"one": 1, "group": {}}, file)
    for name in ("one", "group"):
        with pytest.raises(NotADatasetError, match=name):
            h5_append(1, file, name)


def test_another_programs_table_keeps_its_layout_until_it_must_widen(file):
    dtype = np.dtype([("n", ">i2"), ("s", "S2"), ("k", h5py.enum_dtype({"a": 5}, "u1")), ("ok", "?")], align=True)
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("x", data=np.array([(1, b"a", 5, True)], dtype), maxshape=(None,))
    h5_append({"n": 2, "s": "bc", "k": "a", "ok": False}, file, "x")
    assert read_with_h5py(file).keys() == {"x"} and read_with_h5py(file)["x"].dtype == dtype
    h5_append({"n": 70_000, "s": "é€", "k": "b", "ok": True}, file, "x")
    assert read_with_h5py(file)["x"].tolist() == [
        (1, b"a", 5, True),
        (2, b"bc", 5, False),
        (70_000, "é€".encode(), 6, True),
    ]
    assert h5_dim(file, "x") == (3, 4)


ID = 1234567890123456789
TIMES = pd.to_datetime(["2020-01-01"], utc=True)


@pytest.mark.parametrize(
    "rows",
    [
        {"v": [ID, None]},
        {"v": np.ma.array([ID, 0], mask=[0, 1])},
        [{"v": np.int64(ID)}, {"v": None}],
        [{"v": ID}, {"v": np.nan}],
    ],
)
def test_an_integer_beside_a_gap_never_passes_through_a_float(rows):
    assert_same(appended(rows), column([ID, None], "Int64"))


def test_a_mappings_cells_may_be_any_scalar_and_its_columns_any_vector():
    assert appended({"v": np.array(1.5)}, {"v": np.ma.masked}).v.isna().tolist() == [False, True]
    assert appended([{"v": 2**70}, {"v": None}]).v.tolist() == [2**70, None]
    got = appended({"a": pd.Series([1, 2], ["p", "p"]), "b": np.array(["x", "y"]), "c": pd.Categorical(["k", "k"])})
    assert (got.index.tolist(), got.values.tolist()) == (["p", "p"], [[1, "x", "k"], [2, "y", "k"]])


@pytest.mark.parametrize("first", [h5_write, h5_append])
@pytest.mark.parametrize(
    "gaps", [column([np.nan] * 2), column([pd.NaT] * 2), column([], float)], ids=["NaN", "NaT", "none"]
)
@pytest.mark.parametrize(
    "values", [["hi"], [True], TIMES, pd.Categorical(["a"])], ids=["text", "bool", "time", "category"]
)
def test_a_column_of_gaps_fits_any_type_before_it_or_after(first, gaps, values):
    later = appended(gaps, column(values), first=first).v
    assert (later.isna().sum(), repr(later.tolist()[-1])) == (len(gaps), repr(column(values).v.tolist()[0]))
    sooner = appended(column(values), gaps, first=first).v
    assert (sooner.isna().sum(), repr(sooner.tolist()[0])) == (len(gaps), repr(column(values).v.tolist()[0]))


def test_index_levels_match_by_name():
    rows = pd.DataFrame({"a": [1, 2], "u": [1, 2], "v": [20, 30]})
    got = appended(rows[:1].set_index(["u", "v"]), rows[1:].set_index(["v", "u"]))
    assert_same(got, rows.set_index(["u", "v"]))


def test_integer_labels_that_are_stored_go_on_with_the_new_rows_own():
    years = pd.DataFrame({"a": [1, 2, 3]}, [2019, 2021, 2022])
    assert_same(appended(years.iloc[:2], years.iloc[2:], first=h5_write), years)


@pytest.mark.parametrize("dtype", [float, int])
def test_minus_zero_is_not_whole(dtype):
    assert_same(appended(np.array([1, 2], dtype), -0.0, first=h5_write), np.array([1, 2, -0.0]))


@pytest.mark.parametrize(
    ("stored", "rows", "message"),
    [
        (column([1]), {"v": [2**53 + 1, 0.5]}, "mixed values can't be appended"),
        (column([1]), {"v": np.ones((1, 2))}, "'v' has 2 axes"),
        (column([1]), {"v": [1], "w": [1, 2]}, "differ in length"),
        (column([1]), {"v": pd.Series([1], [0]), "w": pd.Series([1], [1])}, "differ in their index"),
        (column([1]), {"v": 1, "w": 2}, "To add a column"),
        (column([np.nan, 0.5]), column(["a"]), "text values can't be appended to these float64"),
        (np.array(["a"], object), 1, "int64 values can't be appended to these text"),
        (np.array(["a"], object), b"b", "bytes values can't be appended to these text"),
        (np.array([b"a"]), b"b\0", "end in a NUL"),
        (np.array(["a", None], object), np.array([b"a\0b"]), "NUL"),
        (column([1]), (1, 2), "1 columns, and a tuple 2"),
        (pd.Series([1]), "n/a", "text values can't be appended to these int64"),
        (column([1]).rename_axis("id").set_axis(pd.Index([5], name="id")), column([2]).rename_axis("k"), "named"),
        (column([1]).set_index([[1], [2]]), column([2]).rename_axis("k"), "has 2 levels"),
        (np.ones(2), column([2]), "not a table"),
        (np.ones((1, 2)), pd.DataFrame({"a": [1], "b": ["x"]}), "differ in type"),
        (np.array([1], "m8[D]"), np.array([1], "m8[M]"), "no exact length"),
        (np.zeros(1, "V2"), [None], "can't be missing"),
        (np.array([1]), 2**70, "over-64-bit"),
    ],
)
def test_rows_that_would_change_on_the_way_in_are_refused(file, stored, rows, message):
    h5_write(stored, file, "x")
    with pytest.raises(ConversionError, match=f"data.h5: /x.*{message}"):
        h5_append(rows, file, "x")
    assert_same(h5_read(file, "x"), stored)


def test_more_ways_to_widen():
    assert appended(np.array(["a"]), [None], first=h5_write).tolist() == ["a", None]
    assert appended([None], [7], first=h5_write) == [None, 7]
    assert_same(appended(np.array([1]), [None], first=h5_write)[:1], np.array([1.0]))
    assert_same(appended(column([1], "Int8"), column([2, np.nan])), column([1, 2, None], "Int8"))
    assert appended(column([None]), column([[1, 2]])).v.tolist() == [None, [1, 2]]
    spans = pd.Interval(0, 1), pd.Interval(0.5, 1.0)
    assert appended(column(spans[:1]), column(spans[1:])).v.tolist() == list(spans)


def test_another_programs_table_takes_its_own_rows(file):
    with h5py.File(file, "w") as oracle:
        oracle["raw"] = np.array([(1, b"a")], [("n", "i1"), ("raw", "V1")])
        oracle.create_dataset("ascii", data=["a"], dtype=h5py.string_dtype("ascii"))
    h5_append(h5_read(file, "raw"), file, "raw")
    h5_append("é", file, "ascii")
    with pytest.raises(ConversionError, match="holds 1 bytes"):
        h5_append({"n": 1, "raw": b"ab"}, file, "raw")
    found = read_with_h5py(file)
    assert (found["raw"].tolist(), found["ascii"].tolist()) == ([(1, b"a")] * 2, [b"a", "é".encode()])
