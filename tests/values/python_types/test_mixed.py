"""Values that share no one type, and the classes that are built from parts, come back exactly and without pickle."""

import argparse
import array
import collections
import dataclasses
import datetime as dt
import enum
import io
import json
import types
import typing
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from zoneinfo import ZoneInfo

import h5py
import numpy as np
import pandas as pd
import pytest

from h5lite import (
    Access,
    ConversionError,
    UnsupportedError,
    h5_attrs,
    h5_class,
    h5_ls,
    h5_open,
    h5_read,
    h5_typeof,
    h5_write,
)
from tests.support import LONG_DOUBLE, assert_same, round_trip

BERLIN = ZoneInfo("Europe/Berlin")
HOLIDAYS = pd.bdate_range("2020-01-01", periods=3, freq="C", holidays=["2020-01-02"])
TRIPS = pd.DataFrame({"origin": ["EWR", "JFK", "EWR"], "month": [1, 1, 2], "delay": [4.5, -2.0, 30.0]})
VALUES = [
    {"UA", "AA"},
    set(),
    {1, "a", (2, 3), frozenset({None})},
    frozenset({(1, 2), (3, 4)}),
    range(0, 10**30, 2),
    slice(None, "b", -1),
    ...,
    np.float32,
    dt.datetime(2000, 1, 1, fold=1, tzinfo=dt.UTC),
    [pd.Interval(2**53 + 1, 2**60), None],
    [LONG_DOUBLE(1) / 3, None],
    collections.deque([1, 2.5, "a"], 5),
    collections.Counter("aab"),
    collections.OrderedDict(b=1, a={2: 3}),
    collections.defaultdict(list, a=[1]),
    collections.defaultdict(),
    array.array("f", [0.5]),
    Fraction(-1, 3),
    argparse.Namespace(lr=0.1, layers=[64, 32], out=PurePosixPath("a/b")),
    types.SimpleNamespace(a=types.SimpleNamespace()),
    dt.datetime(2021, 11, 7, 1, 30, fold=1),
    dt.datetime(2023, 10, 29, 2, 30, fold=1, tzinfo=BERLIN),
    dt.datetime(2023, 3, 26, 2, 30, tzinfo=BERLIN),  # the clocks skipped it
    dt.datetime.min.replace(tzinfo=dt.timezone.max),
    dt.time(1, tzinfo=BERLIN),
    dt.timedelta.max,
    BERLIN,
    {"$set": [1]},
    {"tuple": 1},
    {frozenset({1}): 1, Fraction(1, 2): 2, range(2): 3},
    [1, 0.5, 1.0, None],
    [[0, 0.5], [1, 1.5]],
    [2**70, 0.5, float("inf"), 1j, b"\0", bytearray(b"a"), Decimal("1.0"), pd.NA, pd.NaT],
    float,
    np.float32,
    np.dtype(">f4"),
    np.dtype([(("title", "a"), "i1"), ("b", "U3", (2,))], align=True),
    np.zeros(1, [(("title", "a"), "i1")]),
    np.str_("a\0"),
    LONG_DOUBLE(1) / 3,
    np.datetime64("2020-01"),
    np.arange(5000.0).reshape(50, 100) / 3,
    np.array([["é", "b"]]),
    np.array([(1, "a")], [("n", "i2"), ("o", object)]),
    np.array([1, "a", None, np.nan], object),
    np.ma.array(["rbf", None, "x"], object, mask=[0, 0, 1]),
    np.ma.array([b"a", b"b"], mask=[0, 1]),
    np.ma.masked,
    np.polynomial.Polynomial([1, 2], domain=[0, 1]),
    np.poly1d([1.5, 2]),
    pd.Timestamp("2020-01-01 00:00:00.000000001", tz="Europe/Oslo"),
    pd.Timedelta(3, "s"),
    pd.Period("2020Q1"),
    pd.Interval(0, 1.5),
    pd.DateOffset(months=1, days=2),
    HOLIDAYS.freq,
    pd.Series([1, 2, 3], HOLIDAYS),
    pd.Series(pd.arrays.SparseArray(["a", None])),
    pd.Series([pd.Timestamp("2020"), pd.Timestamp("2020", tz="UTC")]),
    pd.Series([np.ones(1), np.ones((1, 1)), {"C": 1}, {1}, ("a", 1)]),
    pd.Series([[1, 0], [0.5, 0.5]]),
    pd.Series(["New York", "Oslo"]).str.split(),
    pd.Series([1, 2], pd.Index([1, "All"], name=("a", 1))),
    pd.Series(pd.Categorical([1, "a", 1])),
    pd.DataFrame({"ok": [True, None]}).reindex(range(3)),
    TRIPS.iloc[0],
    TRIPS.stack(),
    TRIPS.describe(include="all"),
    pd.crosstab(TRIPS.month, TRIPS.origin, margins=True),
    TRIPS.astype({"origin": "category", "month": "Int8"}).dtypes,
    [pd.StringDtype("python"), pd.DatetimeTZDtype("us", BERLIN), pd.PeriodDtype("M"), pd.SparseDtype(int, 0)],
    pd.cut([1, 5], 2).dtype,
]


def same(got, want):
    assert_same(got, want)
    if isinstance(want, pd.Series | pd.DataFrame):
        assert repr(got.to_numpy(object).tolist()) == repr(want.to_numpy(object).tolist())  # pandas takes 1 for 1.0


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_it_comes_back_as_a_dataset_an_attribute_and_a_cell(value):
    file, cells = io.BytesIO(), np.array([None, "other"])
    cells[0] = value
    h5_write({"value": value, "cells": cells}, file, "x", attrs={"note": value})
    for got in (h5_read(file, "x/value"), h5_read(file, "x", "note"), h5_read(file, "x/cells")[0]):
        same(got, value)
    assert h5_class(file, "x/value") == type(value).__name__


def test_h5py_reads_mixed_cells_as_json(file):
    h5_write(pd.Series(["é", 4.5, None, ["a", 1], {"C": 1}, (1,), {2}]), file, "x")
    with h5py.File(file) as oracle:
        cells = list(map(json.loads, oracle["x"].asstr()[()]))
    assert cells == ["é", 4.5, None, ["a", 1], {"C": 1}, {"tuple": [1]}, {"$set": [[2]]}]


def test_ints_among_floats_stay_numbers_for_other_programs(file):
    h5_write([0, 0.5, 1], file, "x")
    assert h5_typeof(file, "x") == "float64"


@pytest.mark.parametrize("value", [[1, 0.5], [1, 0.5, 1.0]])
def test_ints_among_floats_take_a_chosen_type(value):
    assert_same(round_trip(value, as_="float32"), list(map(float, value)))


def test_a_long_mixed_list_is_one_dataset(file):
    value = [1, "a", {"step": 2}, None] * 2500
    h5_write(value, file, "x")
    assert (h5_ls(file), h5_read(file, "x", start=-2)) == (["x"], {"step": 2})
    assert_same(h5_read(file, "x"), value)


def test_text_that_hdf5_forbids_is_safe_in_a_mixed_cell():
    value = np.array(["a\0b", "\ud800\udc00", 1], object)
    assert_same(round_trip(value), value)


@pytest.mark.parametrize("text", ['{"$os.system":["x"]}', '{"$class":["eval"]}', '{"$range":["a"]}', "{"])
def test_a_cell_that_another_program_changed_makes_the_column_text(file, text):
    h5_write(np.array([1, "a" * 30], object), file, "x")
    with h5py.File(file, "r+") as oracle:
        oracle["x"][1] = text.encode()
    assert h5_read(file, "x").tolist() == ["1", text]


@pytest.mark.parametrize("labels", [["train", "test"], list(map(str, range(2000, 0, -1)))])
def test_a_multiindex_keeps_the_order_and_frequency_of_its_levels(labels):
    days = pd.date_range("2020", periods=3, freq="MS")
    scores = pd.concat({label: pd.Series([1, 2, 3], days) for label in labels})
    levels = round_trip(scores).index.levels
    assert (levels[0].tolist(), levels[1].freq) == (labels, scores.index.levels[1].freq)


def test_arrow_lists_structs_and_maps_keep_their_types():
    pa = pytest.importorskip("pyarrow")
    user = pa.struct([pa.field("id", pa.int64(), nullable=False), ("seen", pa.timestamp("ms", "UTC"))])
    columns = [
        pa.array([["a", None], []]),
        pa.array([[2**62 + 1, None], None]),
        pa.array([{"id": 1, "seen": dt.datetime(2020, 1, 1, tzinfo=dt.UTC)}, None], user),
        pa.array([[("k", 1.5)], []], pa.map_(pa.string(), pa.float32())),
        pa.array([[[1], [2, 3]], [[]]]),
    ]
    frame = pd.DataFrame({str(at): pd.arrays.ArrowExtensionArray(column) for at, column in enumerate(columns)})
    assert_same(round_trip(frame), frame)
    assert_same(round_trip(pa.table(columns, names=list(frame))), frame)


@pytest.mark.parametrize("flavour", ["matrix", "array"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_a_sparse_matrix_keeps_its_class_and_values(layout, flavour):
    kind = getattr(pytest.importorskip("scipy.sparse"), f"{layout}_{flavour}")
    dense = np.array([[0, 1.5, 0], [2, 0, 0]], "f4")
    for got in (round_trip(kind(dense)), round_trip(pd.Series([kind(dense), 1]))[0]):
        assert type(got) is kind
        assert_same(got.toarray(), dense)


class Loss(enum.Enum):
    L1 = "l1"
    L2 = 2


class Point(typing.NamedTuple):
    x: int
    loss: Loss


@dataclasses.dataclass(frozen=True)
class Stage:
    width: int
    at: Point | None = None


@dataclasses.dataclass
class Plan:
    stages: list[Stage]
    by_name: dict[str, Loss]
    total: int = dataclasses.field(init=False, default=0)


def test_a_callers_classes_come_back_plain_or_as_asked(file):
    plan = Plan([Stage(8), Stage(4, Point(1, Loss.L1))], {"a": Loss.L2})
    plan.total = 12
    h5_write({"plan": plan, "losses": [Loss.L1, Loss.L1]}, file)
    plain = {"stages": [{"width": 8, "at": None}, {"width": 4, "at": (1, "l1")}], "by_name": {"a": 2}, "total": 12}
    assert h5_read(file) == {"plan": plain, "losses": ["l1", "l1"]}
    assert h5_read(file, "plan", as_=Plan) == plan
    assert h5_read(file, as_={"plan": Plan, "losses": Loss}) == {"plan": plan, "losses": [Loss.L1, Loss.L1]}
    with pytest.raises(ConversionError, match="/plan: this is no Stage"):
        h5_read(file, "plan", as_=Stage)


def test_a_dataclass_that_is_a_key_or_a_label_comes_back_as_a_tuple(file):
    stage, plain = Stage(4, Point(1, Loss.L1)), (4, (1, "l1"))
    for make in (lambda key: {key: 1}, lambda key: {key}):
        assert round_trip(make(stage)) == make(plain)
        assert round_trip(pd.Series([make(stage), "other"])).tolist() == [make(plain), "other"]
    assert round_trip(pd.Series([1], name=stage)).name == plain
    assert round_trip(pd.DataFrame({stage: [1]})).columns.tolist() == [plain]
    assert round_trip(pd.Categorical([stage])).tolist() == [plain]
    h5_write({"scores": {stage: 0.5}, "seen": {stage}}, file)
    got = h5_read(file, as_={"scores": dict[Stage, float], "seen": set[Stage]})
    assert got == {"scores": {stage: 0.5}, "seen": {stage}}


@pytest.mark.parametrize("value", [{Loss.L2, 2}, pd.Series([{Loss.L2: "a", 2: "b"}]), pd.Categorical([Loss.L2, 2])])
def test_keys_that_would_come_back_as_one_are_refused(value):
    with pytest.raises(ConversionError, match="same plain value"):
        round_trip(value)


def test_a_callers_class_is_built_in_columns_arrays_and_attributes(file):
    frame = pd.DataFrame({"loss": [Loss.L1, None, Loss.L2], "stage": [Stage(1), Stage(2), Stage(3)]})
    h5_write({"frame": frame, "series": frame.stage, "array": frame.loss.to_numpy()}, file, "x", attrs={"k": Loss.L1})
    got = h5_read(file, "x", as_={"loss": Loss, "stage": Stage, "series": Stage, "array": Loss})
    assert_same(got["frame"], frame)
    assert_same(got["series"], frame.stage)
    assert got["array"].tolist() == frame.loss.tolist()
    assert h5_attrs(file, "x", as_={"k": Loss}) == {"k": Loss.L1}


@pytest.mark.parametrize("format", [None, "columns"])
def test_records_in_an_object_column_stay_records(format):
    record = np.array([(1, 2.5)], "i4,f8")[0]
    cells = np.array([None, None])
    cells[0] = cells[1] = record
    got = round_trip(pd.DataFrame({"v": cells}), format=format).v.tolist()
    assert [(type(cell), cell.dtype, cell.item()) for cell in got] == [(np.void, record.dtype, (1, 2.5))] * 2


def test_mixed_numbers_take_a_chosen_type():
    assert round_trip(pd.Series([1, 2.0, None], dtype=object), as_="float32").tolist() == [1.0, 2.0, None]


@pytest.mark.parametrize("as_", [str, "string"])
def test_mixed_cells_are_never_handed_out_as_json_unasked(file, as_):
    h5_write(pd.Series([1, "a"]), file, "x")
    with pytest.raises(ConversionError, match="mixed values can't be read as"):
        h5_read(file, "x", as_=as_)


@pytest.mark.parametrize("as_", [dict, list, np.ndarray])
def test_a_class_that_is_not_built_is_no_type(file, as_):
    h5_write([1, 2], file, "x")
    with pytest.raises(ConversionError, match="is not a type"):
        h5_read(file, "x", as_=as_)


def test_a_frames_dtypes_serve_as_a_choice(file):
    h5_write(TRIPS, file, "x", as_=TRIPS.dtypes)
    assert_same(h5_read(file, "x", as_=TRIPS.dtypes), TRIPS)


def test_nanoseconds_of_the_day_inside_an_arrow_list_are_not_cut():
    pa = pytest.importorskip("pyarrow")
    with pytest.raises(ConversionError, match="finer than Python's"):
        round_trip(pd.array([[1]], pd.ArrowDtype(pa.list_(pa.time64("ns")))))


@pytest.mark.parametrize(("values", "fill"), [([1j, 2], 3), (["a", "b"], "z")])
def test_a_masked_array_keeps_its_fill_value(values, fill):
    assert round_trip(np.ma.array(values, mask=[True, False], fill_value=fill)).filled()[0] == fill


def test_a_test_result_that_is_no_tuple_comes_back_as_a_dict():
    stats = pytest.importorskip("scipy.stats")
    assert round_trip(stats.binomtest(1, 4))["pvalue"] == stats.binomtest(1, 4).pvalue
    assert round_trip(stats.tukey_hsd([1.0, 2, 4], [2.0, 3, 7]))["statistic"].shape == (2, 2)


def test_what_a_cell_holds_counts_towards_the_limit_on_a_result(file):
    h5_write({name: pd.Series([{"k": "x" * 4000}]) for name in "abc"}, file)
    limited = h5_open(file, access=Access(max_read_bytes=10_000))
    assert len(limited.read("a")[0]["k"]) == 4000
    with pytest.raises(UnsupportedError, match="max_read_bytes"):
        limited.read("/")


def test_a_key_too_deep_for_the_hint_is_refused():
    key = 1
    for _ in range(70):
        key = (key,)
    with pytest.raises(ConversionError, match="nested over 50 deep"):
        round_trip({key: 1})


def test_a_test_result_keeps_what_it_does_not_unpack_to():
    result = pytest.importorskip("scipy.stats").ttest_ind([1.0, 2, 3], [2.0, 4, 7])
    assert round_trip(result) == {"statistic": result.statistic, "pvalue": result.pvalue, "df": result.df}


@pytest.mark.parametrize(
    ("values", "as_"),
    [([1.0, np.nan], "Int64"), ([1, 0], "boolean"), ([0.5, np.nan], pd.Float32Dtype()), (["a", None], "string")],
)
def test_reading_as_a_nullable_type(file, values, as_):
    frame = pd.DataFrame({"v": values})
    h5_write(frame, file, "x")
    assert_same(h5_read(file, "x", as_={"v": as_}), frame.astype(as_))
