"""Assigning to some rows and columns of a table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError
from h5lite._format.datatypes import ArrayType
from h5lite._objects.nodes.selection import Selection, positions
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import is_pandas, values_of
from h5lite._values.changes import alignment
from h5lite._values.changes.arrangement import arranged, as_array, in_one_shape, shown_shape
from h5lite._values.changes.columns import ColumnsEdit, Table, column_specs, own_scale, table_edits
from h5lite._values.changes.rows import as_rows, flat_row, has_rows, is_records
from h5lite._values.changes.tables.columns import labels_of
from h5lite._values.changes.tables.rows import assign_by_column
from h5lite._values.columns.indexes import column_positions
from h5lite._values.columns.slots import label_slot
from h5lite._values.context import Context
from h5lite._values.picks import Pick, Subscript
from h5lite._values.python_types import registry
from h5lite._values.tables.indexes import is_default_index
from h5lite._values.tables.reader import TableView

ByColumn = dict[int, Any]  # by the column's number, which counts the index's levels first


def assign_to_table(edit: Transaction, context: Context, view: Table, where: Subscript, value: Any) -> None:
    value = as_rows(value, dict(zip(view.names(), column_specs(view)))) if is_records(value) else value
    given = _by_column(view, where, value)
    index = _labels_of_whole_rows(view, where, value, given)
    if index is not None and view.levels:
        given |= dict(enumerate(alignment.levels_in_stored_order(view.described, index)))
    columns = {number: _arranged_column(view, where, number, own) for number, own in given.items()}
    if 0 in shown_shape(where) or not columns:
        return
    selection = where.pick.selection(len(view.rows))
    if not isinstance(view, TableView):
        for number, values in columns.items():
            assign_by_column(edit, context, view, number, selection[0], values)
        return
    if index is not None and not view.levels:
        assign_labels(edit, context, view, where, index)
    _assign_to_members(edit, context, view, where, selection, columns)


def _arranged_column(view: Table, where: Subscript, number: int, value: Any) -> Any:
    stored = view.type_of(number)
    own_shape = stored.shape if isinstance(stored, ArrayType) else ()
    with About(part=f"column {view.members[number]!r}"):
        values = as_array(value, view.spec_of(number), len(shown_shape(where)))
        return arranged(values, where, own_shape)


def _assign_to_members(
    edit: Transaction, context: Context, view: TableView, where: Subscript, selection: Selection, columns: ByColumn
) -> None:
    changes, touched = table_edits(edit, context, view), dict[int, ColumnsEdit]()
    rank = len(view.rows) if where.mask is None else 1
    for number, values in zip(columns, in_one_shape(list(columns.values()), rank)):
        slot = view.slots[number]
        change = touched[id(slot.source)] = changes[id(slot.source)]
        with About(part=f"column {slot.name!r}"):
            change.fit(slot, registry.unpack(values), may_change=False)
    for change in touched.values():
        if where.mask is None:
            change.assign(selection)
        else:
            change.assign_points(np.argwhere(where.mask))
        change.publish()


def _by_column(view: Table, where: Subscript, value: Any) -> ByColumn:
    """Columns that the value names are matched by name, and any others by position."""
    if view.container == "index":
        return {}
    if view.container == "series":
        return {view.levels: value}
    names = view.names()
    places = list(range(len(names))) if where.columns is None else column_positions(labels_of(view), where.columns)
    is_one_column = where.is_one_column and len(places) == 1
    named = _named_parts(value, names)
    if is_one_column and is_pandas(value, "Series"):
        return {view.levels + places[0]: _for_picked_rows(view, where, value)}
    if is_one_column and (named is None or isinstance(value, Mapping)):
        return {view.levels + places[0]: value}
    if named is None:
        parts = _parts_by_position(value, len(places), len(shown_shape(where)))
        return {view.levels + place: part for place, part in zip(places, parts)}
    wanted = [names[place] for place in places]
    if unknown := set(named[0]).difference(wanted):
        raise ConversionError(
            f"the value's {unknown.pop()!r} is no column of this part", "Leave it out, or add it first"
        )
    found = alignment.matching(wanted, named[0], may_lack=True)
    return {view.levels + place: named[1][at] for place, at in zip(places, found) if at is not None}


def _for_picked_rows(view: Table, where: Subscript, series: Any) -> Any:
    """One that has all the table's labels gives each row its value, as in `table[mask, "a"] = table["a"] * 2`."""
    if len(view.rows) != 1 or len(series) != view.rows[0]:
        return series
    index, rows = view.read_with_index([], Pick.everything(view.rows))[0], where.pick.axes[0]
    if not series.index.equals(index):
        if not (index.is_unique and series.index.is_unique and index.isin(series.index).all()):
            return series
        series = series.reindex(index)
    return series.iloc[rows if isinstance(rows, int) else positions(rows)]


def _named_parts(value: Any, names: list[Any]) -> tuple[list[Any], list[Any]] | None:
    if isinstance(value, Mapping):
        row = flat_row(value, set(names))
        return list(row), list(row.values())
    if is_pandas(value, "Series"):
        return list(value.index), list(value.array)
    return alignment.named_columns(value)


def parts_for_columns(value: Any, labels: list[Any]) -> list[Any]:
    """What `table[labels] = value` gives each label. As in pandas, a frame's columns go by position."""
    if is_pandas(value, "DataFrame"):
        return _one_for_each([column for _, column in value.items()], len(labels))
    if is_records(value):
        value = {label: values_of(column) for label, column in as_rows(value).items()}
    named = _named_parts(value, labels)
    if named is None:
        return _parts_by_position(value, len(labels), 1)
    if not isinstance(value, Mapping) and set(named[0]).isdisjoint(labels):
        return _one_for_each(named[1], len(labels))
    return [named[1][at] for at in alignment.matching(labels, named[0]) if at is not None]


def _parts_by_position(value: Any, count: int, rank: int) -> list[Any]:
    """A list or an array has the columns on its last axis. A scalar goes into all."""
    if isinstance(value, np.ndarray) and value.ndim:
        parts = list(np.moveaxis(value, -1, 0))
    elif not (has_rows(value) or isinstance(value, range)):
        parts = [value]
    elif rank and len(value) and all(has_rows(row) and len(row) == count for row in value):
        parts = list(map(list, zip(*value)))
    else:
        parts = list(value)
    return parts * count if len(parts) == 1 else _one_for_each(parts, count)


def _one_for_each(parts: list[Any], count: int) -> list[Any]:
    if len(parts) != count:
        columns = "1 column" if count == 1 else f"{count} columns"
        raise ConversionError(f"the rows have {columns}, and the value has {len(parts)}", "Give one for each")
    return parts


def _labels_of_whole_rows(view: Table, where: Subscript, value: Any, given: ByColumn) -> Any:
    """Whole rows that have labels bring them along, so that sorting or swapping rows parts none from its label."""
    if view.container == "index":
        if not is_pandas(value, "MultiIndex"):
            raise ConversionError("the stored value is a MultiIndex", "Assign another")
        return value
    is_whole = where.columns is None and len(given) == len(view.members) - view.levels
    if not (is_whole and view.has_attrs and is_pandas(value, view.class_name)) or is_default_index(value.index):
        return None
    if not view.levels:
        return value.index if own_scale(view) is not None and not alignment.is_numbering(value.index) else None
    takes_numbers = view.described.names is None and registry.family_of(view.spec_of(0)) in ("int", "uint")
    return None if alignment.is_numbering(value.index) and not takes_numbers else value.index


def assign_labels(
    edit: Transaction, context: Context, view: ArrayView | TableView, where: Subscript, index: Any
) -> None:
    scale = own_scale(view)
    assert scale is not None
    with About(part="the index"):
        alignment.check_index_names(view.hint.row_index, index)
        change = ColumnsEdit(edit, context, scale, "labels")
        change.fit(label_slot(scale), registry.unpack(arranged(values_of(index), where)), may_change=False)
        change.assign(where.pick.selection(1))
        change.publish()
