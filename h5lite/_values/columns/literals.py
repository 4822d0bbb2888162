"""Small values inside the hint: mapping keys, names, column labels and categories that aren't plain text."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.ragged import object_array
from h5lite._values.cells import Codes, Data, Numbers, Spec, Text, is_pandas, mask_of
from h5lite._values.python_types import registry
from h5lite._values.python_types.numbers import dtype_named
from h5lite._values.stored_types.numbers import zeroed
from h5lite._values.stored_types.text import from_strings


def to_literal(value: Any) -> Any:
    kind = type(value)
    if (
        value is None
        or kind in (str, bool)
        or (kind is int and abs(value) < 1 << 64)
        or (kind is float and math.isfinite(value))
    ):
        return value
    if kind is tuple:
        return {"tuple": [to_literal(item) for item in value]}
    if kind is bytes:
        return {"bytes": value.hex()}
    return {"scalar": _inline_cells(*registry.unpack(object_array([value])))}


def from_literal(literal: Any) -> Any:
    if isinstance(literal, list):
        raise TypeError("a list is no literal")
    if not isinstance(literal, dict):
        return literal
    if "tuple" in literal:
        return tuple(map(from_literal, literal["tuple"]))
    return bytes.fromhex(literal["bytes"]) if "bytes" in literal else _array_from(literal["scalar"])[0]


def _inline_cells(spec: Spec, data: Data) -> Spec:
    if isinstance(data, Codes):
        return spec | {"data": data.values.tolist(), "labels": inline_index(data.labels)}
    if isinstance(data, Text):
        items: list[Any] = data.to_list()
    elif isinstance(data, Numbers):
        values = zeroed(data)
        is_plain = values.dtype.kind in "iub" or (values.dtype == np.float64 and np.isfinite(values).all())
        items = values.tolist() if is_plain else values.astype(str).tolist()
    else:
        raise ConversionError(f"{spec['type']} values can't be labels or keys. Use text, numbers or times")
    return spec | {
        "data": items if data.missing is None else [None if gap else item for item, gap in zip(items, data.missing)]
    }


def _array_from(inline: Spec) -> Any:
    items, spec = inline["data"], {key: value for key, value in inline.items() if key != "data"}
    missing = mask_of(np.array([item is None for item in items], np.bool_))
    if spec["type"] == "category":
        labels = index_from(spec["labels"])
        if not all(-1 <= code < len(labels) for code in items):
            raise ValueError("a code is no category")
        return registry.pack(spec, Codes(np.array(items, np.int64), labels))
    if registry.is_number(spec) or spec["type"] in ("timedelta", "none"):
        dtype = dtype_named(spec["type"] if registry.is_number(spec) else "int64")
        return registry.pack(
            spec, Numbers(np.array([dtype.type(item or 0 if item is None else item) for item in items], dtype), missing)
        )
    return registry.pack(spec, from_strings([item for item in items if item is not None], missing))


def values_of(holder: Any) -> Any:
    """The numpy or pandas array inside a Series or an Index."""
    return holder.to_numpy() if isinstance(holder.dtype, np.dtype) else holder.array


def as_index(values: Any) -> Any:
    import pandas as pd

    if values.dtype == np.float16:  # pandas has no index of these
        values = values.astype(np.float32)
    return pd.Index(values, dtype=object if values.dtype == object else None, tupleize_cols=False, copy=False)


def describe_index(index: Any) -> Spec:
    """Its names and its frequency: all but its values."""
    from pandas.tseries.frequencies import to_offset

    described: Spec = {"multi": True} if is_pandas(index, "MultiIndex") else {}
    if any(name is not None for name in index.names):
        described["names"] = [to_literal(name) for name in index.names]
    if is_pandas(index, "DatetimeIndex", "TimedeltaIndex") and index.freq is not None:
        try:
            is_named = to_offset(index.freqstr) == index.freq
        except ValueError:
            is_named = False
        if not is_named:
            raise ConversionError(
                f"the index's frequency {index.freq!r} has no name to store. Set index.freq = None first"
            )
        described["freq"] = index.freqstr
    return described


def restore_index(levels: list[Any], described: Spec) -> Any:
    import pandas as pd

    indexes = [level if isinstance(level, pd.Index) else as_index(level) for level in levels]
    index = pd.MultiIndex.from_arrays(indexes) if described.get("multi") else indexes[0]
    if "freq" in described:
        with suppress(ValueError):  # rows were picked or appended out of step
            index = type(index)(index, freq=described["freq"])
    return index.set_names([from_literal(name) for name in described["names"]]) if "names" in described else index


def inline_index(index: Any) -> Spec:
    if is_pandas(index, "RangeIndex"):
        return describe_index(index) | {"range": [index.start, index.stop, index.step]}
    levels = [index.get_level_values(number) for number in range(index.nlevels)]
    arrays = [
        [to_literal(item) for item in level]
        if level.dtype == object
        else _inline_cells(*registry.unpack(values_of(level)))
        for level in levels
    ]
    return describe_index(index) | {"levels": arrays}


def index_from(inline: Spec) -> Any:
    import pandas as pd

    if "range" in inline:
        return restore_index([pd.RangeIndex(*inline["range"])], inline)
    arrays = [
        object_array(list(map(from_literal, level))) if isinstance(level, list) else _array_from(level)
        for level in inline["levels"]
    ]
    return restore_index(arrays, inline)
