"""pandas' scalars, offsets, dtypes and containers, as parts of another value."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from h5lite._errors import ConversionError
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import brief, values_of
from h5lite._values.own_classes import label_values, plain_key
from h5lite._values.python_types.arrow_types import build_arrow_type, describe_arrow_type
from h5lite._values.python_types.composites.composite import Composite, constant
from h5lite._values.python_types.strings import pandas_text_dtype


def _build_timestamp(instant: str, unit: str, zone: Any = None) -> Any:
    naive = pd.Timestamp(np.array(instant, f"M8[{unit}]")[()])
    return naive if zone is None else naive.tz_localize("UTC").tz_convert(zone)


def _split_timestamp(value: Any) -> tuple[Any, ...]:
    parts = str(value.asm8), value.unit
    return parts if value.tz is None else (*parts, value.tz)


def _split_offset(offset: Any) -> tuple[Any, ...]:
    settings = {name: value for name, value in offset.kwds.items() if name != "calendar"}  # it follows from the others
    parts = type(offset).__name__, offset.n, offset.normalize, settings
    if getattr(pd.offsets, parts[0], None) is not type(offset) or _build_offset(*parts) != offset:
        raise ConversionError(f"the frequency {brief(offset)} is not one of pandas' own", "Set it to None first")
    return parts


def _build_offset(name: str, count: int, normalize: bool, settings: dict[str, Any]) -> Any:
    kind = getattr(pd.offsets, name)
    if not issubclass(kind, pd.offsets.BaseOffset):
        raise StaleHintError
    return kind(count, normalize, **settings)


def _split_string_dtype(dtype: Any) -> tuple[Any, ...]:
    return "string" if dtype.na_value is pd.NA else "str", dtype.storage


def _split_array(array: Any) -> tuple[Any, ...]:
    if isinstance(array, pd.Categorical):
        return array.dtype, array.codes
    if isinstance(array.dtype, np.dtype) or type(array) is pd.arrays.NumpyExtensionArray:
        return None, np.asarray(array)
    return array.dtype, list(array)


def _build_array(dtype: Any, items: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical.from_codes(items, dtype=dtype)
    if dtype is None:
        return pd.array(items) if items.dtype.kind in "mM" else pd.arrays.NumpyExtensionArray(items)
    if not isinstance(dtype, pd.api.extensions.ExtensionDtype):  # pandas would look a name up
        raise StaleHintError
    return pd.array(items, dtype=dtype)


def _build_index(values: Any, name: Any, freq: Any) -> Any:
    index = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    return index if freq is None else type(index)(index, freq=freq)


def _split_index(index: Any) -> tuple[Any, ...]:
    freq = index.freq if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) else None
    return label_values(index), plain_key(index.name), freq


def _build_series(values: Any, index: Any, name: Any, attrs: dict[Any, Any]) -> Any:
    series = pd.Series(values, index, values.dtype, name)
    series.attrs = attrs
    return series


def _split_frame(frame: Any) -> tuple[Any, ...]:
    return [values_of(column) for _, column in frame.items()], frame.index, frame.columns, frame.attrs


def _build_frame(arrays: list[Any], index: Any, columns: Any, attrs: dict[Any, Any]) -> Any:
    if any(len(values) != len(index) for values in arrays):
        raise StaleHintError
    frame = pd.DataFrame(
        {at: pd.Series(values, dtype=values.dtype) for at, values in enumerate(arrays)}, pd.RangeIndex(len(index))
    )
    frame.index, frame.columns, frame.attrs = index, columns, attrs
    return frame


def _of_fields(kind: type, *fields: str) -> Composite:
    """For a class whose constructor takes these attributes, in this order."""
    return Composite(f"pandas.{kind.__name__}", kind, lambda value: [getattr(value, name) for name in fields], kind)


_NULLABLE_DTYPES = [f"{sign}Int{bits}Dtype" for sign in ("", "U") for bits in (8, 16, 32, 64)]

COMPOSITES = (
    constant("pandas.NA", pd.NA),
    constant("pandas.NaT", pd.NaT),
    Composite("pandas.Timestamp", pd.Timestamp, _split_timestamp, _build_timestamp),
    Composite(
        "pandas.Timedelta",
        pd.Timedelta,
        lambda value: (int(value.asm8.view(np.int64)), value.unit),
        lambda count, unit: pd.Timedelta(np.timedelta64(count, unit)),
    ),
    Composite(
        "pandas.Period",
        pd.Period,
        lambda value: (value.ordinal, value.freqstr),
        lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    _of_fields(pd.Interval, "left", "right", "closed"),
    Composite("pandas.offset", pd.offsets.BaseOffset, _split_offset, _build_offset, has_subclasses=True),
    *(_of_fields(getattr(pd, name)) for name in (*_NULLABLE_DTYPES, "Float32Dtype", "Float64Dtype", "BooleanDtype")),
    _of_fields(pd.CategoricalDtype, "categories", "ordered"),
    _of_fields(pd.DatetimeTZDtype, "unit", "tz"),
    _of_fields(pd.PeriodDtype, "freq"),
    _of_fields(pd.IntervalDtype, "subtype", "closed"),
    _of_fields(pd.SparseDtype, "subtype", "fill_value"),
    Composite(
        "pandas.StringDtype",
        pd.StringDtype,
        _split_string_dtype,
        lambda holder, storage: pandas_text_dtype(Spec("text", holder, storage=storage)),
    ),
    Composite(
        "pandas.ArrowDtype",
        pd.ArrowDtype,
        lambda dtype: (describe_arrow_type(dtype.pyarrow_dtype),),
        lambda described: pd.ArrowDtype(build_arrow_type(described)),
    ),
    Composite("pandas.array", pd.api.extensions.ExtensionArray, _split_array, _build_array, has_subclasses=True),
    Composite("pandas.Index", pd.Index, _split_index, _build_index, has_subclasses=True),
    Composite(
        "pandas.RangeIndex",
        pd.RangeIndex,
        lambda index: (range(index.start, index.stop, index.step), index.name),
        lambda numbers, name: pd.RangeIndex(numbers, name=name),
    ),
    Composite(
        "pandas.MultiIndex",
        pd.MultiIndex,
        lambda index: (list(index.levels), list(index.codes), list(index.names)),
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    Composite(
        "pandas.FrozenList",
        type(pd.Index([]).names),
        lambda names: (list(names),),
        type(pd.Index([]).names),
        has_body=True,
    ),
    Composite(
        "pandas.Series",
        pd.Series,
        lambda series: (values_of(series), series.index, plain_key(series.name), series.attrs),
        _build_series,
    ),
    Composite("pandas.DataFrame", pd.DataFrame, _split_frame, _build_frame),
)
