"""The plan of a frame or a Series as `to_hdf(format="table")` would store it, where that gives it back exactly."""

from __future__ import annotations

import datetime as dt
import pickle
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from h5lite._conventions.pandas.notes import OWN_CLASS
from h5lite._conventions.pickles.unpickler import unpickle
from h5lite._conventions.pytables.types import BOOLEAN_BYTE
from h5lite._errors import H5Error
from h5lite._filters.compression import Compression
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, number_type
from h5lite._hints.hint import NO_HINT
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan
from h5lite._values import names

_GAP = "nan"
_NUMBERS = frozenset(map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()))
_INDEX_KINDS = {"int64": "integer", "float64": "float", "bytes": "string"}
_MOST_PADDING = 100  # times the size of a column of text, each of which takes the room of the longest
_MOST_MEMBERS = 500  # of a compound, whose type must fit in one header message


class _NoSuchTableError(Exception):
    """pandas' table would lose something of this value."""


def _require(condition: Any) -> None:
    if not condition:
        raise _NoSuchTableError


def _note(value: Any) -> Elements:
    """As PyTables stores an attribute: text and counts as they are, and all else as a pickle."""
    if type(value) is int:
        return Elements(number_type(np.dtype("<i8")), (), np.array(value, "<i8"))
    if type(value) is str:
        return Elements(types.StringType(len(value.encode())), (), np.array(value.encode()))
    try:
        data = pickle.dumps(value, 0)
        _require(unpickle(data, lambda size, what: None) == value)
    except (H5Error, pickle.PicklingError, AttributeError, TypeError):
        raise _NoSuchTableError from None
    return Elements(types.StringType(len(data), utf8=False), (), np.array(data))


def _notes(notes: Mapping[str, Any]) -> dict[str, Elements]:
    return {name: _note(value) for name, value in notes.items()}


def _group(members: dict[str, Plan], **notes: Any) -> GroupPlan:
    return GroupPlan(members, NO_HINT, _notes({"CLASS": "GROUP", "VERSION": "1.0", **notes}))


def _text(values: Any) -> Array:
    texts = np.asarray(values, object).tolist()
    for text in texts:
        is_gap = type(text) is float and text != text
        _require(is_gap or (type(text) is str and text != _GAP and not text.endswith("\0")))
    try:
        encoded = [(text if type(text) is str else _GAP).encode() for text in texts]
    except UnicodeEncodeError:
        raise _NoSuchTableError from None
    width = max([len(_GAP), *map(len, encoded)])
    _require(width * len(encoded) <= _MOST_PADDING * (sum(map(len, encoded)) + len(encoded)))
    return np.array(encoded, f"S{width}")


def _stored(values: Any) -> tuple[Array, str]:
    """Of a Series or an Index, and pandas' name for its type."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return values.array.codes, values.array.codes.dtype.name
    if isinstance(values.array, pd.arrays.DatetimeArray | pd.arrays.TimedeltaArray):
        return values.array.asi8, np.dtype(f"{dtype.kind}8[{values.array.unit}]").name
    if dtype == pd.Index([""]).dtype:
        return _text(values), "bytes"
    _require(dtype in _NUMBERS)
    return values.to_numpy(), dtype.name


def _elements(values: Array) -> Elements:
    """A matrix is one array for each row."""
    stored: types.StoredType
    if values.dtype.kind == "b":
        stored, values = BOOLEAN_BYTE, values.view(np.uint8)
    elif values.dtype.kind == "S":
        stored = types.StringType(values.itemsize, utf8=False)
    else:
        stored = number_type(values.dtype)
    elements = Elements(stored, values.shape, values, exact=True)
    if values.ndim == 1:
        return elements
    return Elements(
        types.ArrayType(stored.size * values.shape[1], stored, values.shape[1:]), (len(values),), [elements]
    )


@dataclass(frozen=True)
class _Member:
    """Of the compound. `notes` become attributes of the table, and `info` an entry in the group's attribute."""

    values: Array
    notes: dict[str, Any]
    info: dict[str, Any]
    categories: Any = None


def _index_member(index: Any) -> _Member:
    values, kind = _stored(index)
    _require(not isinstance(index, pd.CategoricalIndex) and (kind in _INDEX_KINDS or index.dtype.kind in "Mm"))
    info = {"index_name": index.name, "freq": getattr(index, "freq", None), "tz": getattr(index, "tz", None)}
    info = {key: value for key, value in info.items() if value is not None} | {OWN_CLASS: type(index).__name__}
    return _Member(values, {"kind": _INDEX_KINDS.get(kind, kind)}, info)


def _zone_note(zone: dt.tzinfo) -> Any:
    """The name that zoneinfo or pytz has for it, or else itself."""
    return getattr(zone, "key", None) or getattr(zone, "zone", zone)


def _block_member(block: Any, is_data_column: bool) -> _Member:
    """`block` is a frame whose columns have one dtype."""
    arrays, kinds = zip(*(_stored(column) for _, column in block.items()))
    values, dtype = arrays[0] if is_data_column else np.stack(arrays, 1), block.dtypes.iloc[0]
    kind = f"bytes{8 * values.itemsize}" if kinds[0] == "bytes" else kinds[0]
    notes = {"kind": block.columns.tolist(), "dtype": kind, "meta": None}
    if isinstance(dtype, pd.CategoricalDtype):
        _require(len(dtype.categories) and dtype.categories.name is None)
        _require(not isinstance(dtype.categories, pd.RangeIndex) and not getattr(dtype.categories, "freq", None))
        return _Member(values, notes | {"meta": "category"}, {"ordered": dtype.ordered}, dtype.categories)
    zone: dt.tzinfo | None = getattr(dtype, "tz", None)
    return _Member(values, notes, {"tz": _zone_note(zone)} if zone else {})


def _can_name_a_member(label: Any) -> bool:
    is_link = type(label) is str and names.link_name(label) == label
    return is_link and label != "index" and not label.startswith(("values_block_", "_"))


def _members(frame: Any, data_columns: list[str]) -> dict[str, _Member]:
    """pandas appends only to the blocks that it would make: one for each numpy dtype, and for each other column."""
    blocks: dict[object, list[int]] = {}
    for at, (label, dtype) in enumerate(frame.dtypes.items()):
        if label not in data_columns:
            blocks.setdefault(dtype.str if isinstance(dtype, np.dtype) else at, []).append(at)
    _require(len(blocks) + len(data_columns) <= _MOST_MEMBERS)
    members = {"index": _index_member(frame.index)}
    for number, places in enumerate(blocks.values()):
        members[f"values_block_{number}"] = _block_member(frame.iloc[:, places], is_data_column=False)
    return members | {label: _block_member(frame[[label]], is_data_column=True) for label in data_columns}


def _table(members: dict[str, _Member], compression: Compression) -> DataPlan:
    columns = [_elements(member.values) for member in members.values()]
    stored, rows = types.packed([(name, own.type) for name, own in zip(members, columns)]), len(members["index"].values)
    notes: dict[str, Any] = {"CLASS": "TABLE", "VERSION": "2.7", "NROWS": rows}
    for number, (name, member) in enumerate(members.items()):
        notes |= {f"FIELD_{number}_NAME": name} | {f"{name}_{key}": value for key, value in member.notes.items()}
    return DataPlan(Elements(stored, (rows,), columns, exact=True), compression, NO_HINT, _notes(notes), growable=True)


def _flattened(value: Any) -> tuple[Any, list[str]]:
    """A frame whose index has one level, and the names of the levels that have become its first columns."""
    frame, levels = value, list(value.index.names) if isinstance(value.index, pd.MultiIndex) else []
    if isinstance(value, pd.Series):
        _require(value.name is None or (_can_name_a_member(value.name) and value.name != "values"))
        frame = value.to_frame(value.name or "values")
    labels = frame.columns
    _require(len(labels) and labels.is_unique and labels.nlevels == 1 and labels.dtype == pd.Index(list(labels)).dtype)
    _require(getattr(labels, "freq", None) is None)
    if not levels:
        return frame, levels
    _require(len({*levels, *labels}) == len(levels) + len(labels) and len(levels) > 1)
    _require(all(_can_name_a_member(name) and not name.startswith("level_") for name in [*levels, *labels]))
    return frame.reset_index(), levels


def _plan(value: Any, queried: Collection[Any], compression: Compression) -> GroupPlan:
    (frame, levels), kind = _flattened(value), "series" if isinstance(value, pd.Series) else "frame"
    labels = frame.columns
    named = filter(_can_name_a_member, labels)
    data_columns = [own for own in named if kind == "series" or own in levels or own in queried]
    members = _members(frame, data_columns)
    parts: dict[str, Plan] = {"table": _table(members, compression)}
    categories: dict[str, Plan] = {
        name: _group({"meta": _plan(pd.Series(member.categories, dtype=member.categories.dtype), (), compression)})
        for name, member in members.items()
        if member.categories is not None
    }
    class_name = type(labels).__name__
    info: dict[Any, Any] = {1: {"names": list(labels.names), "type": class_name, OWN_CLASS: class_name}}
    return _group(
        parts | ({"meta": _group(categories)} if categories else {}),
        pandas_type=f"{kind}_table",
        pandas_version="0.15.2",  # of the format
        table_type=f"appendable_multi{kind}" if levels else f"appendable_{kind}",
        index_cols=[(0, "index")],
        values_cols=list(members)[1:],
        non_index_axes=[(1, labels.tolist())],
        data_columns=data_columns,
        levels=levels or 1,
        info=info | {name: member.info for name, member in members.items()},
        nan_rep=_GAP,
        encoding="UTF-8",
        errors="strict",
    )


def table_plan(value: Any, queried: Collection[Any], compression: Compression) -> GroupPlan | None:
    """The columns that are `queried` become data columns. None if the value wouldn't come back from a table."""
    try:
        _require(type(value) in (pd.DataFrame, pd.Series) and not value.attrs)
        return _plan(value, queried, compression)
    except _NoSuchTableError:
        return None
