"""polars and Arrow containers as pandas ones. Arrow's own conversion, except where that would change a value."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from h5lite._errors import ConversionError, UnsupportedError
from h5lite._values.cells import class_name

try:
    import pyarrow as pa
    import pyarrow.compute as pc
except ImportError:
    raise UnsupportedError("polars and Arrow values need pyarrow. Install it: pip install pyarrow") from None

_BOOKKEEPING = (b"pandas", b"_PL_", b"ARROW:", b"PARQUET:")


def from_polars(value: Any) -> Any:
    import polars as pl

    frame = value.to_frame() if isinstance(value, pl.Series) else value.lazy().collect()
    for name, kind in frame.schema.items():
        if kind == pl.Object:  # Arrow would get the objects' addresses
            raise ConversionError(f"the polars column {name!r} holds Python objects. Cast it to one of polars' types")
    converted = from_arrow(frame)
    return converted.iloc[:, 0].rename(value.name or None) if isinstance(value, pl.Series) else converted


def from_arrow(value: Any) -> Any:
    try:
        if isinstance(value, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
            return _frame(pa.table(value))
        column = pa.chunked_array(value if hasattr(value, "__arrow_c_stream__") else [pa.array(value)])
        if pa.types.is_struct(column.type) and not column.null_count:
            return _frame(pa.Table.from_arrays(column.flatten(), schema=pa.schema(list(column.type))))
        series = _frame(pa.table({"values": column}))["values"].rename(None)
    except pa.ArrowException as error:
        raise ConversionError(
            f"this {class_name(type(value))} has no exact pandas equivalent: {error}. Cast its columns first"
        ) from error
    return series.to_numpy() if isinstance(series.dtype, np.dtype) and series.dtype != object else series


def _frame(table: Any) -> Any:
    exact = {at: array for at, column in enumerate(table.columns) if (array := _exact(column)) is not None}
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    if any(table.column_names[at] in indexes for at in exact):  # it can be exact only as a column
        table, indexes = table.replace_schema_metadata(), []
    places = [at for at, name in enumerate(table.column_names) if name not in indexes]
    frame = table.to_pandas()
    for place, at in enumerate(places):
        if at in exact:
            frame.isetitem(place, exact[at])
    frame.attrs |= _notes(table.schema.metadata, "")
    for field in table.schema:
        frame.attrs |= _notes(field.metadata, f"{field.name}.")
    return frame


def _notes(metadata: dict[bytes, bytes] | None, prefix: str) -> dict[str, str]:
    return {
        prefix + key.decode(errors="surrogateescape"): text.decode(errors="surrogateescape")
        for key, text in (metadata or {}).items()
        if not key.startswith(_BOOKKEEPING)
    }


def _is_list_of_numbers(column: Any) -> bool:
    kind, checks = column.type, pa.types
    if not (checks.is_list(kind) or checks.is_large_list(kind) or checks.is_fixed_size_list(kind)):
        return False
    is_number = checks.is_integer(kind.value_type) or checks.is_floating(kind.value_type)
    return (is_number or checks.is_boolean(kind.value_type)) and not pc.list_flatten(column).null_count


def _exact(column: Any) -> Any:
    """The column as a pandas array, if `to_pandas` would lose something. What h5lite can't store is refused later."""
    kind, checks = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType) and not kind.extension_name.startswith("pandas."):
        return pd.arrays.ArrowExtensionArray(column)
    if checks.is_run_end_encoded(kind):
        return _exact(pc.run_end_decode(column))
    if checks.is_nested(kind):
        return None if _is_list_of_numbers(column) else pd.arrays.ArrowExtensionArray(column)
    if not column.null_count:
        return None
    if checks.is_integer(kind) or checks.is_boolean(kind):
        values = column.fill_null(False if checks.is_boolean(kind) else 0).to_numpy()
        holder = pd.arrays.BooleanArray if checks.is_boolean(kind) else pd.arrays.IntegerArray
        return holder(values, column.is_null().to_numpy())
    if checks.is_floating(kind) and np.isnan(column.drop_null().to_numpy()).any():  # a null is not a NaN
        return pd.arrays.FloatingArray(
            column.to_numpy().astype(f"f{max(4, kind.byte_width)}"), column.is_null().to_numpy()
        )
    return None
