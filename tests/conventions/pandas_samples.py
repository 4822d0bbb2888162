"""A wide range of frames and Series for pandas to store."""

import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

TIMES = pd.date_range("2024-03-30", periods=4, tz="Europe/Oslo")
NUMBERS = pd.DataFrame({kind: np.arange(4).astype(kind) for kind in "i1 u2 i4 i8 u8 f2 f4 f8 c8 c16 bool".split()})
MIXED = pd.DataFrame(
    {"n": [3, 1, 4, 1], "s": ["é", None, "", "a b"], "x": [0.5, np.nan, -0.0, 2], "m": [5, 6, 7, 8], "t": list("wxyz")}
)


def indexed(index):
    return MIXED.set_axis(index)


def labelled(labels):
    return pd.DataFrame(np.arange(8.0).reshape(4, 2), columns=labels)


def objects(*items):
    return pd.DataFrame({"v": pd.Series(items, dtype=object), "n": range(len(items))})


EITHER_FORMAT = {
    "numbers": NUMBERS,
    "mixed": MIXED,
    "times": pd.DataFrame(
        {
            "zoned": TIMES,
            "utc": TIMES.tz_convert("UTC"),
            "offset": TIMES.tz_convert(dt.timezone(dt.timedelta(hours=-3))),
            "dateutil": TIMES.tz_convert("dateutil/Asia/Tokyo"),
            "naive": TIMES.tz_localize(None).insert(1, pd.NaT)[:4],
            "span": TIMES - TIMES[0],
        }
    ),
    "text index": indexed(pd.Index(["a", "größe", "", "d"], name="key")),
    "float index": indexed([0.5, np.nan, 2, 3]),
    "unsigned index": indexed(np.array([1, 2, 3, 4], "u4")),
    "zoned index": indexed(TIMES.rename("when")),
    "zoneinfo index": indexed(pd.date_range("2024", periods=4, freq="h", tz=ZoneInfo("Asia/Tokyo"))),
    "period index": indexed(pd.period_range("2024-01", periods=4, freq="M")),
    **{
        f"{frequency} index": indexed(pd.date_range("2024", periods=4, freq=frequency))
        for frequency in ("15min", "B", "W-TUE", "QE-FEB", "bh", pd.offsets.CDay(holidays=["2024-01-02"]))
    },
    "multi index": MIXED.set_index(["t", "n"]),
    "unnamed levels": indexed(pd.MultiIndex.from_arrays([list("aabb"), TIMES.tz_localize(None)])),
    "integer labels": labelled(None),
    "named labels": labelled(pd.Index(["b", "a"], name="kind")),
    "time labels": labelled(pd.to_datetime(["2020-01-01", "2021-01-01"])),
    "multi labels": labelled(pd.MultiIndex.from_tuples([("a", 1), ("a", 0)], names=["p", "q"])),
    "series": pd.Series([1.5, 2.5, 3, 4], list("abcd"), name="mass"),
    "unnamed series": pd.Series([1, 2, 3, 4]),
    "text series": MIXED["s"],
    "zoned series": pd.Series(TIMES),
    "multi series": MIXED.set_index(["t", "n"])["x"],
}

FIXED_ONLY = {
    "date index": indexed([dt.date(2020, 1, day) for day in (1, 2, 3, 9)]),
    "no rows": MIXED.iloc[:0],
    "no columns": MIXED[[]],
    "nothing": pd.DataFrame(),
    "empty series": pd.Series([], dtype="f4"),
    "tuple name": pd.Series([1, 2], name=("a", 1)),
    "mixed labels": labelled(["a", 1]),
    "span index": indexed(pd.timedelta_range("1s", periods=4, freq="2h")),
    "plain objects": objects(1, "a", None, 2.5, b"\0x", 2**80, 1j, True, Decimal("1.10"), pd.NA, pd.NaT),
    "containers": objects([1, [2]], (1, "a"), {"k": {1, 2}, (1, 2): None}, frozenset("a"), bytearray(b"x")),
    "numpy objects": objects(np.float32(1.5), np.str_("a"), np.datetime64("2020-02"), np.arange(3), np.bool_(True)),
    "dates": objects(
        dt.date(2020, 2, 29), dt.time(1, 2, 3, 4), dt.timedelta(1, 2), dt.datetime(2020, 1, 1, tzinfo=dt.UTC)
    ),
    "pandas objects": objects(TIMES[1], pd.Timedelta(5), pd.Period("2020Q1"), pd.Interval(1, 2), "a"),
}

TABLE_ONLY = {
    "categories": pd.DataFrame(
        {
            "text": pd.Categorical(["b", None, "a", "b"], ["b", "unused", "a"], ordered=True),
            "numbers": pd.Categorical([10, 20, 10, 30]),
            "none": pd.Categorical([np.nan] * 4),
        }
    ),
    "categorical series": pd.Series(list("abab"), dtype="category"),
    "repeated labels": pd.concat([MIXED[["n", "x"]], MIXED[["n"]] / 2], axis=1),
    "the text nan": pd.DataFrame({"s": ["nan", None, "a", "b"]}),
}
