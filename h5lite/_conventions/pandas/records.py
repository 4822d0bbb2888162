"""Rows that are appended to one of pandas' tables, as the records that it would store. Its types never widen."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from h5lite._conventions.errors import refusal
from h5lite._conventions.pandas.columns import time_dtype
from h5lite._conventions.pandas.notes import LIBRARY, note
from h5lite._conventions.pandas.table import Block, Column, Layout, TableView
from h5lite._errors import About, ConversionError
from h5lite._format.dtypes import Array
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._values.cells import brief
from h5lite._values.stored_types.casts import cast


def _misfit(cause: str) -> ConversionError:
    return refusal(LIBRARY, cause, "Convert the rows, or read the table, concatenate, and write it anew")


def _unlabelled(rows: Any, table: TableView, is_series: bool) -> Any:
    if isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())):
        rows = [rows]
    try:
        return pd.Series(rows).to_frame(table.labels[0]) if is_series else pd.DataFrame(rows)
    except (ValueError, TypeError) as error:
        raise _misfit(f"these rows make no frame ({error})") from None


def _as_frame(rows: Any, table: TableView, is_series: bool) -> Any:
    """Rows with no labels are numbered on, if the table's index counts its rows."""
    if isinstance(rows, pd.Series):
        return rows.to_frame(table.labels[0]) if is_series else rows.to_frame().T.infer_objects()
    if isinstance(rows, pd.DataFrame):
        return rows
    count = table.shape[0]
    last = table.read_index(range(max(0, count - 1), count))
    if last.dtype.kind not in "iu" or last.tolist() not in ([], [count - 1]):
        raise _misfit("the stored rows have labels, and these have none")
    frame = _unlabelled(rows, table, is_series)
    return frame.set_axis(pd.RangeIndex(count, count + len(frame)))


def _text(values: Any, block: Block, layout: Layout) -> Array:
    texts = values.astype(object).tolist()
    for at, (text, is_missing) in enumerate(zip(texts, values.isna().tolist())):
        if is_missing and block.gap is None:
            raise _misfit("the table has no mark for missing text here")
        if not is_missing and (not isinstance(text, str) or text == block.gap or text.endswith("\0")):
            raise _misfit(f"{brief(text)} would not be read back from this column of text")
        try:
            texts[at] = str(block.gap if is_missing else text).encode(layout.encoding.name)
        except (UnicodeEncodeError, LookupError):
            raise _misfit(f"{brief(text)} can't be spelled in {layout.encoding.name}") from None
        if len(texts[at]) > block.type.size:
            raise _misfit(f"{brief(text)} is longer than the {block.type.size} bytes that the table has for it")
    return np.array(texts, f"S{block.type.size}")


def _codes(values: Any, categories: Any) -> Array:
    codes: Array = categories.get_indexer(values.astype(object))
    is_new = (codes < 0) & ~values.isna()
    if is_new.any():
        raise _misfit(f"{brief(values[is_new][0])} is not one of the stored categories")
    return codes


def _times(values: Any, block: Block, dtype: np.dtype[Any]) -> Array:
    if values.dtype.kind != dtype.kind or (getattr(values, "tz", None) is None) != (block.zone is None):
        raise _misfit(
            f"the table has {dtype} {'with' if block.zone else 'without'} a zone, and these are {values.dtype}"
        )
    try:
        counts: Array = values.array.as_unit(np.datetime_data(dtype)[0], round_ok=False).asi8
    except ValueError:
        raise _misfit(f"these times don't fit {dtype}") from None
    return counts


def _numbers(values: Any, block: Block, period: Any) -> Array:
    """`period` is the stored dtype, if that is one."""
    if (dtype := time_dtype(block.dtype)) is not None:
        return _times(values, block, dtype)
    if isinstance(period, pd.PeriodDtype) and values.dtype == period:
        return np.asarray(values.asi8)
    if block.dtype == "date" and all(type(value) is dt.date for value in values):
        return np.array([value.toordinal() for value in values], np.int64)
    plain = np.asarray(values)
    is_boolean = value_dtype(block.type).kind == "b"
    if (
        plain.dtype.kind not in ("b" if is_boolean else "iufc")
        or isinstance(period, pd.PeriodDtype)
        or block.dtype == "date"
    ):
        raise _misfit(f"the table has {period}, and these are {values.dtype}")
    return plain


def _stored(values: Any, column: Column, table: TableView, dtype: Any) -> Array:
    """`values` is an Index, and `dtype` what the column is read as."""
    block, stored = column.block, value_dtype(column.block.type)
    if block.is_categorical:
        return cast(_codes(values, table.categories(block)), stored)
    if stored.kind == "S":
        return _text(values, block, table.layout)
    return cast(_numbers(values, block, dtype), stored)


def _columns(frame: Any, table: TableView) -> list[Any]:
    if not frame.columns.equals(table.labels):
        if not (frame.columns.is_unique and set(frame.columns) == set(table.labels)):
            raise _misfit(f"the table has the columns {brief(list(table.labels))}, and these {brief(list(frame))}")
        frame = frame[table.labels]
    # An Index can't be of float16.
    columns = (column.astype("f4") if column.dtype == np.float16 else column for _, column in frame.items())
    return [pd.Index(column, tupleize_cols=False) for column in columns]


def records_for(group: Node, rows: Any) -> Array:
    table = TableView(Layout(group))
    layout, leading = table.layout, table.levels or [table.layout.index]
    frame = _as_frame(rows, table, note(group, "pandas_type") == "series_table")
    if layout.is_transposed or frame.index.nlevels != len(leading):
        raise _misfit(f"the table's index has {len(leading)} levels, or its rows are the frame's columns")
    records = np.zeros(len(frame), value_dtype(layout.leaf.type))
    if table.levels:  # the member "index" then numbers the rows of each append
        records[layout.index.block.name] = np.arange(len(frame))
    index, levels = table.read_index(range(0)), range(len(leading))
    given = [frame.index.get_level_values(level) for level in levels] + _columns(frame, table)
    dtypes = [index.get_level_values(level).dtype for level in levels] + table.column_dtypes
    for column, values, dtype in zip(leading + table.columns, given, dtypes):
        with About(part="the index" if column is layout.index else f"column {column.label!r}"):
            member = records[column.block.name]
            (member if member.ndim == 1 else member[:, column.number])[...] = _stored(values, column, table, dtype)
    return records
