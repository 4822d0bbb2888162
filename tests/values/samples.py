"""One value of every kind that is promised to come back unchanged."""

import datetime as dt
import uuid
from decimal import Decimal
from pathlib import Path, PurePosixPath, PureWindowsPath
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd

from tests.support import LONG_DOUBLE

LIMA, BERLIN = ZoneInfo("America/Lima"), ZoneInfo("Europe/Berlin")
R_NA = np.array(0x7FF00000000007A2, "u8").view("f8")[()]
PADDED = np.dtype([("flag", "?"), ("count", "i8"), ("code", "S3")], align=True)
NESTED = np.dtype([("where", [("x", "f4"), ("tag", "U2")]), ("grid", "i8", (2, 3)), ("when", "M8[s]")])

SCALARS = {
    "none": None,
    "negative": -129,
    "largest unsigned": 2**64 - 1,
    "past 64 bits": -(2**64),
    "5,000 digits": [7**6000 % 10**4000, None],
    "whole float": -7.0,
    "negative zero": -0.0,
    "nan": float("nan"),
    "nan like R's NA": float(R_NA),
    "infinity": float("inf"),
    "false": False,
    "complex": complex(0.5, float("inf")),
    "empty text": "",
    "spaces": " a\n ",
    "long text": "é" * 50_000,
    "empty bytes": b"",
    "bytearray": bytearray(b"\0ab\0"),
    "numpy int": np.int16(-3),
    "numpy int64": np.int64(3),
    "numpy float64": np.float64(0.25),
    "numpy bool": np.True_,
    "numpy text": np.str_("ab"),
    "numpy bytes": np.bytes_(b"a\0b"),
    "numpy time": np.datetime64("2031-05-06T07:08", "m"),
    "numpy NaT": np.datetime64("NaT", "ms"),
    "numpy duration": np.timedelta64(3, "M"),
    "numpy record": np.array([(1, 0.5)], "i4,f8")[0],
    "long double": LONG_DOUBLE(1) / 3,
    "first date": dt.date.min,
    "last datetime": dt.datetime.max,
    "repeated hour": dt.datetime(2023, 10, 29, 2, 30, fold=1, tzinfo=BERLIN),
    "utc": dt.datetime(1969, 12, 31, 23, 59, 59, 1, dt.UTC),
    "named offset": dt.datetime(2020, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=-3.5), "NST")),
    "dateutil zone": dt.datetime(2020, 1, 1, tzinfo=dateutil.tz.tzoffset(None, 3600)),
    "dateutil utc": dt.datetime(2020, 1, 1, tzinfo=dateutil.tz.tzutc()),
    "time": dt.time(23, 59, 1, 500, dt.UTC),
    "negative duration": dt.timedelta(microseconds=-1),
    "timestamp": pd.Timestamp("2022-02-02 02:02:02.000000002", tz=LIMA),
    "last timestamp": pd.Timestamp.max,
    "pandas duration": pd.Timedelta(5, "ns"),
    "period": pd.Period("2021Q3"),
    "interval": pd.Interval(1, 2, "both"),
    "NaT": pd.NaT,
    "NA": pd.NA,
    "decimal": Decimal("-1.2300E+7"),
    "uuid": uuid.UUID(int=2**100),
    "path": Path("a b") / "ü.txt",
    "pure paths": [PurePosixPath("/a"), PureWindowsPath("C:/b")],
}

ARRAYS = {
    **{
        f"dtype {name}": np.arange(6).reshape(2, 3).astype(name)
        for name in ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", np.dtype(LONG_DOUBLE).char, "c8", "c16"]
    },
    "strided": np.arange(60.0).reshape(3, 4, 5)[::-1, 1::2, ::3] / 7,
    "nan payloads": np.array([R_NA, np.nan, -np.nan]),
    "empty rows": np.empty((3, 0), "f4"),
    "rank 32": np.ones((1,) * 31 + (2,)),
    "wide unicode": np.array([["a", ""], ["ñ", "abc"]], "U9"),
    "empty unicode": np.array([], "U3"),
    "0-d unicode": np.array("ab"),
    "bytes": np.array([b"a\0b", b"\xff"]),
    "void": np.array([b"ab\0", b"cde"], "V3"),
    "single bytes": np.array([b"a", b"b"], "V1"),
    "objects": np.array([["a", None], ["", "b"]], object),
    "object ints": np.array([1, None], object),
    "0-d object": np.array("a", object),
    "no objects": np.empty(0, object),
    **{
        f"times in {unit}": np.array([-3, "NaT", 40], f"M8[{unit}]")
        for unit in ["Y", "M", "W", "D", "h", "15m", "s", "ms", "us", "ns", "ps"][:-1]
    },
    "far times": np.array(["-0044-03-15T12:00:00", "12021-01-01T00:00:01"], "M8[s]"),
    "fractions": np.array([0, 1, 10, 100, 1000, 120000, 10**6, 5 * 10**8, 999999999], "M8[ns]"),
    "long durations": np.array([2**62, "NaT", -(2**63) + 1], "m8[ns]"),
    "padded records": np.array([(True, 5, b"ab")], PADDED),
    "nested records": np.array([((0.5, "é"), np.eye(2, 3), "2020-01-01")] * 2, NESTED),
    "record matrix": np.zeros((2, 2), "i8,U1"),
    "records named r and i": np.ones(2, [("r", "f8"), ("i", "f8")]),
    "3,000 fields": np.ones(2, [(f"sensor_{n}", "f8") for n in range(3000)]),
    "recarray": np.rec.array([(1, "a")], names="n,s"),
    "masked ints": np.ma.array([[1, 2], [3, 2**60]], mask=[[0, 1], [0, 0]], fill_value=-1),
    "masked floats": np.ma.array([np.nan, 1.5, 2], "f4", mask=[0, 0, 1]),
    "masked text": np.ma.array(["a", "bc"], mask=[1, 0]),
    "masked times": np.ma.array(np.array([1, 2], "M8[s]"), mask=[1, 0]),
    "nothing masked": np.ma.array([True, False]),
}
if hasattr(np.dtypes, "StringDType"):
    ARRAYS["variable strings"] = np.array(["a", None], np.dtypes.StringDType(na_object=None))

LISTS = {
    "tuples in a list": [(1, 2), (3, 4)],
    "lists in a tuple": (["a"], [None]),
    "empty rows": [[], []],
    "empty tuple": (),
    "only missing": [None, None],
    "nan and missing": [float("nan"), None, 0.5],
    "text with nan": ["a", float("nan")],
    "bools with a gap": [True, None],
    "complex with a gap": [1j, None],
    "large ints with a gap": [2**63 - 1, None, -(2**63)],
    "bools and ints": [True, 1],
    "int that no float holds": [2**53 + 1, 0.5],
    "two missing markers": ["a", None, float("nan")],
    "bytes": [b"a\0", b"", None],
    "numpy scalars": [np.float32(1), np.float32(0.1)],
    "dates": [dt.date(2020, 1, 1), None],
    "mixed zones": [dt.datetime(2020, 1, 1, tzinfo=LIMA), dt.datetime(2020, 1, 1)],
    "timestamps": [pd.Timestamp("2020-01-01"), pd.NaT],
    "ragged": [[1], [2, 3]],
    "list and tuple": [[1], (2,)],
    "equal arrays": [np.arange(2), np.arange(2)],
    "twelve mixed": tuple([1, "a", {"k": None}] * 4),
    "keys that collide": {"a/b": 1, "a%2Fb": 2, 1: 3, "1": 4, "..": 5, "%": 6, "": 7},
    "odd keys": {
        None: 1,
        2.5: 2,
        (1, "a"): 3,
        dt.date(2020, 1, 1): 4,
        b"k": 5,
        "\0": 6,
        "\ud800": 7,
        False: 8,
        np.int64(9): 9,
    },
    "keys like labels": {"x": pd.Series([1], ["a"]), "x_names": [1.5], "x_names_2": "mine"},
    "MATLAB's names": {"#refs#": {"a": 1}, "_h5lite": 2},
}

COLUMNS = {
    "int32": np.array([1, 2, 3], "i4"),
    "uint64": np.array([1, 2, 3], "u8"),
    "float16": np.array([1, 0.5, 3], "f2"),
    "complex": np.array([1j, 2, 3]),
    "whole floats": np.array([1.0, 2, 3]),
    "objects": np.array(["a", np.nan, ""], object),
    "all missing": np.array([None] * 3),
    "bytes": np.array([b"a", None, b""], object),
    "lists": pd.Series([[1, 2], [], None]).to_numpy(),
    "arrays": pd.Series([np.ones(2, "f4"), np.ones(0, "f4"), np.ones(1, "f4")]).to_numpy(),
    "decimals": np.array([Decimal("1.0"), None, Decimal("NaN")]),
    "python datetimes": np.array([dt.datetime(2020, 1, 1)] * 3, object),
    "Int8": pd.array([1, None, 3], "Int8"),
    "Int64 without gaps": pd.array([1, 2, 3], "Int64"),
    "UInt64": pd.array([2**64 - 1, None, 2**64 - 2], "UInt64"),
    "Float32": pd.array([1.5, None, 3], "Float32"),
    "boolean": pd.array([True, None, False]),
    "string": pd.array(["a", None, "ü"], "string[python]"),
    "default text": pd.Series(["a", None, "ü"]).array,
    "sparse": pd.arrays.SparseArray([0, 0, 3]),
    "sparse floats": pd.arrays.SparseArray([np.nan, 0.5, np.nan]),
    "naive times": np.array(["2020-01-01T00:00:00.5", "NaT", "1800-01-01"], "M8[ms]"),
    "zoned times": pd.date_range("2023-10-29 01:00", periods=3, freq="h", tz="Europe/Berlin").array,
    "durations": np.array([1, "NaT", -5], "m8[s]"),
    "weeks": pd.PeriodIndex(["2020-01-01", None, "1500-06-01"], freq="W-TUE").array,
    "hours": pd.period_range("2020-01-01", periods=3, freq="2h").array,
    "intervals": pd.arrays.IntervalArray.from_tuples([(0.1, 0.2), None, (-np.inf, 1e300)], closed="left"),
    "time intervals": pd.interval_range(pd.Timestamp("2020-01-01", tz="UTC"), periods=3).array,
    "duration intervals": pd.interval_range(pd.Timedelta(0), periods=3).array,
    "ordered": pd.Categorical(["b", None, "a"], ["b", "c", "a"], ordered=True),
    "no categories": pd.Categorical([None] * 3),
    "booleans as labels": pd.Categorical(["FALSE", "TRUE", "TRUE"]),
    "float categories": pd.Categorical([0.5, np.inf, 0.5]),
    "time categories": pd.Categorical(pd.date_range("2020", periods=3, tz="UTC")),
    "object categories": pd.Categorical(["a", "b", "a"], pd.Index(["b", "a"], dtype=object, name="kind")),
    "mixed categories": pd.Categorical([1, "a", 1], [1, "a"]),
    "binned": pd.cut([1, 5, 9], 2),
    "empty label": pd.Categorical(["", None, "a"]),
    "many labels": pd.Categorical.from_codes([0, 9999, -1], [f"customer {n}" for n in range(10_000)]),
    "many numbers": pd.Categorical.from_codes([0, 19_999, 5], np.arange(20_000) / 4),
}

INDEXES = {
    "range": pd.RangeIndex(10, 4, -2),
    "named range": pd.RangeIndex(3, name="row"),
    "ints": pd.Index([0, 1, 2]),
    "floats": pd.Index([0.5, np.nan, 0.5], name=("a", 1)),
    "text": pd.Index(["a", "a", ""], name="v"),
    "text with a gap": pd.Index(["a", None, "b"], dtype=object),
    "string": pd.Index(["a", "b", None], dtype="string"),
    "days": pd.date_range("2020", periods=3, freq="2B", tz=LIMA, name="v"),
    "durations": pd.timedelta_range(0, periods=3, freq="h"),
    "periods": pd.period_range("2020", periods=3, freq="Y"),
    "intervals": pd.interval_range(0, 3),
    "categories": pd.CategoricalIndex(["x", "y", "x"], name="kind"),
    "dates": pd.Index([dt.date(2020, 1, day) for day in (1, 2, 3)]),
    "levels": pd.MultiIndex.from_arrays([["a", None, "b"], [1, 2, 3]], names=["v", None]),
    "one level": pd.MultiIndex.from_arrays([["a", "b", "c"]]),
}

FRAMES = {
    "nothing": pd.DataFrame(),
    "no columns": pd.DataFrame(index=pd.Index([5, 6], name="id")),
    "only a row count": pd.DataFrame(index=range(4)),
    "no rows": pd.DataFrame({name: pd.Series(values, dtype=values.dtype) for name, values in COLUMNS.items()}).iloc[:0],
    "awkward labels": pd.DataFrame([[1, 2, 3, 4, 5, 6]], columns=["", "a", "a", "a_2", "b/c", "x" * 70_000]),
    "mixed labels": pd.DataFrame([[1, 2, 3, 4]], columns=[0, "0", None, (1, 2)]),
    "complex lookalike": pd.DataFrame({"r": [0.5], "i": [1.5]}, index=["a"]),
    "wide and labelled": pd.DataFrame(np.eye(2, 4000), index=["a", "b"]).assign(last=pd.Categorical(["", "a"])),
    "several large enums": pd.DataFrame(
        {n: pd.Categorical.from_codes([n], [f"label {k}" for k in range(3000)]) for n in range(3)}
    ),
    "series without a name": pd.Series([1, 2]),
    "empty series": pd.Series([], dtype=object),
    "series named by a tuple": pd.Series([1.5], pd.DatetimeIndex(["2020"]), name=("a", 2)),
}


def series(name, index=None):
    return pd.Series(COLUMNS[name], index, dtype=object if COLUMNS[name].dtype == object else None)


def everything():
    """Each sample under a name of its own."""
    groups = {"scalar": SCALARS, "array": ARRAYS, "list": LISTS, "frame": FRAMES, "index": INDEXES}
    values = {f"{kind}: {name}": value for kind, group in groups.items() for name, value in group.items()}
    values |= {f"column: {name}": series(name).to_frame("v") for name in COLUMNS}
    values |= {f"series: {name}": series(name, ["a", "b", "c"]) for name in COLUMNS}
    values |= {f"pandas array: {name}": series(name).array for name in COLUMNS}
    for name, index in INDEXES.items():
        values[f"frame by {name}"] = pd.DataFrame({"v": [1, 2, 3]}, index)
        values[f"series by {name}"] = pd.Series([1, 2, 3], index, name="v")
        values[f"columns by {name}"] = pd.DataFrame([[1, 0.5, "a"]], columns=index)
    return values
