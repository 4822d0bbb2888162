"""Generated conditions over every kind of column, with gaps, pick the rows that `DataFrame.query` picks."""

import datetime as dt
import io
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from h5lite import h5_compression, h5_read, h5_write
from h5lite._values.queries import search
from tests.values.tables.support import FORMS

ROWS = 96
NUMBERS = [-3, 0, 1, 2, 5, 200]
FRACTIONS = [-np.inf, -0.5, 0.0, 0.1, 1.0, 2.5]
TEXTS = ["", "Lima", "Li", "Oslo", "o'Neil", "Łódź"]
DAYS = pd.date_range("2024-03-29", periods=6, unit="s")
# The values of each column, and its dtype. Those of the same family can be compared.
COLUMNS = {
    "int": ("number", NUMBERS, "int64"),
    "byte": ("number", [0, 1, 2, 5, 254, 255], "uint8"),
    "huge": ("number", [2**53 + step for step in range(-1, 5)], "int64"),
    "whole": ("number", NUMBERS, "float64"),
    "float": ("number", FRACTIONS, "float64"),
    "single": ("number", FRACTIONS, "float32"),
    "Int": ("number", NUMBERS, "Int16"),
    "Float": ("number", FRACTIONS, "Float64"),
    "flag": ("flag", [False] * 3 + [True] * 3, "bool"),
    "Flag": ("flag", [False] * 3 + [True] * 3, "boolean"),
    "text": ("text", TEXTS, "str" if pd.__version__ >= "3" else object),
    "string": ("text", TEXTS, "string"),
    "objects": ("text", TEXTS, object),
    "a name": ("text", [f"L{number:02}" for number in range(ROWS)], "string"),
    "size": ("size", ["S", "M", "L", "XL", "XXL", "3XL"], "ordered"),
    "kind": ("kind", TEXTS, "category"),
    "time": ("time", list(DAYS), "M8[s]"),
    "zoned": ("zoned", list(DAYS.tz_localize("Europe/Oslo")), "datetime64[ms, Europe/Oslo]"),
    "span": ("span", list(pd.to_timedelta(NUMBERS, "h")), "m8[us]"),
    "month": ("month", list(pd.period_range("2024-01", periods=6, freq="M")), "period[M]"),
    "day": ("day", list(DAYS.date), object),
    "price": ("price", [Decimal(text) for text in ("-1", "2", "2.0", "9.5", "10", "100")], object),
}
WITHOUT_GAPS = ("int", "byte", "huge", "flag")


def _column(name, random):
    """Mostly in order, so that chunks can be ruled out, with scattered gaps and a stretch of them."""
    _, values, dtype = COLUMNS[name]
    places = np.sort(random.integers(0, len(values), ROWS)) if len(values) < ROWS else np.arange(ROWS)
    places[random.integers(0, ROWS, 2)] = 1
    cells = pd.Series([values[place] for place in places], dtype=object)
    if name not in WITHOUT_GAPS:
        start = random.integers(0, ROWS - 20)
        cells[[*random.integers(0, ROWS, 3), *range(start, start + 20)]] = None
    return pd.Series(cells.tolist(), dtype=pd.CategoricalDtype(values, True) if dtype == "ordered" else dtype)


@cache
def stored(form):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: _column(name, random) for name in COLUMNS})
    frame.index = pd.Index(np.arange(ROWS) // 2 - 3, name="key")
    file = io.BytesIO()
    h5_write(frame, file, "x", format=form, compress=h5_compression(chunk_size=24 if form == "columns" else 4096))
    return file, frame


def _quoted(name):
    return f"`{name}`" if " " in name else name


@st.composite
def _constant(draw, name, params, as_text):
    family, values, _ = COLUMNS[name]
    value = draw(st.sampled_from(values + {"number": [3, 0.75, 1e30], "text": ["M"]}.get(family, [])))
    if as_text and family in ("time", "zoned", "span", "month"):
        return repr(str(value))
    if type(value) in (int, float, str, bool) and draw(st.booleans()):
        return repr(value)
    params[f"p{len(params)}"] = value
    return f"@p{len(params) - 1}"


@st.composite
def _test(draw, params):
    name = draw(st.sampled_from(list(COLUMNS)))
    family, values, dtype = COLUMNS[name]
    column = draw(st.sampled_from([_quoted(name), "key", "index"])) if name == "int" else _quoted(name)
    exact, bound = _constant(name, params, False), _constant(name, params, draw(st.booleans()))
    sign = st.sampled_from(["<", "<=", ">", ">="])
    forms = ["equal", "in", "isna"] + ["order", "chain", "between", "columns"] * (family != "kind")
    match draw(st.sampled_from(forms + ["bare"] * 3 * (family == "flag") + ["prefix"] * (family in ("text", "kind")))):
        case "equal":
            return f"{column} {draw(st.sampled_from(['==', '!=']))} {draw(exact)}"
        case "in":
            key = f"p{len(params)}"
            params[key] = draw(st.lists(st.sampled_from([*values, None, np.nan]), max_size=3))
            return column + draw(st.sampled_from([" in @{}", " not in @{}", ".isin(@{})", " == @{}"])).format(key)
        case "isna":
            return column + draw(st.sampled_from([".isna()", ".notna()"]))
        case "order":
            return f"{column} {draw(sign)} {draw(bound)}"
        case "chain":
            return f"{draw(bound)} {draw(sign)} {column} {draw(sign)} {draw(bound)}"
        case "between":
            sides = draw(st.sampled_from(["", ", inclusive='left'", ", 'neither'"]))
            return f"{column}.between({draw(bound)}, {draw(bound)}{sides})"
        case "columns":
            other = draw(st.sampled_from([other for other in COLUMNS if COLUMNS[other][0] == family]))
            return f"{column} {draw(sign | st.sampled_from(['==', '!=', 'in']))} {_quoted(other)}"
        case "prefix":
            needs_na = dtype in (object, "category") or draw(st.booleans())  # or pandas gives no mask
            na = f", na={draw(st.booleans())}" if needs_na else ""
            return f"{column}.str.startswith({draw(st.sampled_from(['', 'L', 'Lim', 'L4', 'o']))!r}{na})"
    return column


@st.composite
def _condition(draw, params, depth=2):
    shape = draw(st.sampled_from(["{}", "not ({})", "~({})", "{} and {}", "({}) | ({})", "{} or {} & {}"]))
    part = _condition(params, depth - 1) if depth and draw(st.booleans()) else _test(params)
    return shape.format(*(draw(part) for _ in range(shape.count("{}"))))


@FORMS
@settings(max_examples=max(150, settings().max_examples))
@given(data=st.data())
def test_a_condition_picks_the_rows_that_pandas_picks(form, data):
    (file, frame), params = stored(form), {}
    where = data.draw(_condition(params, depth=1))
    try:
        # With Arrow's storage, pandas can't combine these columns' outcomes with other nullable ones'.
        judged = frame.astype(dict.fromkeys(["string", "a name"], "string[python]"))
        want = judged.query(where, engine="python", local_dict=params).astype({"a name": "string"})
    except TypeError:  # as between None and pd.NA
        with pytest.raises(ValueError, match="pandas can't compare"):
            h5_read(file, "x", where=where, params=params)
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "BATCH_ROWS", 50)
        got = h5_read(file, "x", where=where, params=params, columns=["a name"])
    pd.testing.assert_frame_equal(got, want[["a name"]])


@FORMS
def test_text_is_a_time_wherever_the_column_holds_times(form):
    """pandas parses it only for an order, and finds no time equal to a text."""
    file, frame = stored(form)
    same = {
        "time == '2024-03-30'": frame["time"] == DAYS[1],
        "time != '2024-03-30'": frame["time"] != DAYS[1],
        "zoned in ['2024-03-30', '2024-03-30 23:00Z']": frame["zoned"].isin(DAYS[1:3].tz_localize("Europe/Oslo")),
        "zoned > '2024-03-30'": frame["zoned"] > "2024-03-30",
        "span == '5h'": frame["span"] == pd.Timedelta(hours=5),
        "month == '2024-02'": frame["month"] == "2024-02",
        "day >= '2024-04-01'": frame["day"] >= dt.date(2024, 4, 1),
        "time < 20240331": frame["time"] < DAYS[2],
    }
    for where, mask in same.items():
        assert mask.any()
        pd.testing.assert_frame_equal(h5_read(file, "x", where=where), frame[mask])
