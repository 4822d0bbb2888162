"""Adding rows, and their labels, to an array or a table that has a type."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError
from h5lite._format.datatypes import ArrayType
from h5lite._format.ragged import object_array
from h5lite._hints.specs import DEFAULT_INDEX
from h5lite._objects.nodes.node import Node, resolve
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import brief, is_pandas
from h5lite._values.changes import alignment
from h5lite._values.changes.columns import ColumnsEdit, Table, column_specs, own_scale, put_labels, table_edits
from h5lite._values.changes.markers import has_marker, marker_of
from h5lite._values.changes.rows import array_of, as_rows, by_position, most_axes_for, nest_array, one_row
from h5lite._values.changes.stored_index import is_only_in_hint, row_numbers, store_index
from h5lite._values.changes.tables.columns import alter_column
from h5lite._values.changes.tables.rows import append_by_column, store_index_by_column
from h5lite._values.choices import AUTO
from h5lite._values.columns import literals
from h5lite._values.columns.slots import scale_of
from h5lite._values.context import Context
from h5lite._values.edits import Change
from h5lite._values.libraries.guard import guarded
from h5lite._values.lookup import with_view
from h5lite._values.picks import Pick
from h5lite._values.python_types import registry
from h5lite._values.tables.indexes import is_default_index
from h5lite._values.tables.reader import TableView


def append_to_array(edit: Transaction, context: Context, node: Node, view: ArrayView, data: Any) -> None:
    rows = _array_rows(view, data)
    if not len(rows):
        return
    index = rows.index if is_pandas(rows, "DataFrame", "Series") else None
    if view.container == "series":
        _check_name(view, rows)
        if _must_store_its_index(view, index):
            store_index(edit, context, node, view, index)
            _append_afresh(edit, context, rows, False)
            return
    values = array_of(rows, most_axes_for(view.slot.spec, len(view.shape)))
    _check_row_shape(view.shape[1:], values.shape[1:])
    _append_to_scale(edit, context, view, index)
    change = ColumnsEdit(edit, context, view.source, view.container)
    change.fit(view.slot, registry.unpack(values), may_change=True)
    change.append(view.shape[0], len(rows))
    change.publish()


def _array_rows(view: ArrayView, data: Any) -> Any:
    if isinstance(data, bytes | bytearray):
        return np.frombuffer(data, "V1") if view.container in ("bytes", "bytearray") else object_array([data])
    rows = as_rows(data)
    if is_pandas(rows, "DataFrame", "MultiIndex") and len(view.shape) != 2:
        raise ConversionError("the stored value is not a table", "Append an array, a list or a Series")
    if is_pandas(rows, "DataFrame") and view.names():
        return rows.iloc[:, alignment.matching(view.names(), list(rows.columns))]
    if is_pandas(rows, "Index") and view.container == "index":
        alignment.check_index_names(view.hint.row_index, rows)
    return rows


def append_to_table(edit: Transaction, context: Context, node: Node, view: Table, data: Any, is_union: bool) -> None:
    if (cells := _plain_row(view, data)) is not None:
        _append_columns(edit, context, view, cells, None, 1)
        return
    rows, index = _table_rows(view, data)
    if is_union and _add_columns(edit, context, view, rows):
        _append_afresh(edit, context, data, is_union)
    elif len(rows) and view.has_attrs and _must_store_its_index(view, index):
        _store_table_index(edit, context, node, view, index)
        _append_afresh(edit, context, data, is_union)
    elif len(rows):
        arrays = _data_columns(view, rows, is_union)
        _check_row_shape(view.rows[1:], rows.shape[1:] if isinstance(rows, np.ndarray) else ())
        _append_columns(edit, context, view, [*_index_columns(view, index, len(rows)), *arrays], index, len(rows))


def _plain_row(view: Table, data: Any) -> list[Any] | None:
    """A log's usual row, of Python's numbers and text. Making a frame of it would take a third of the call."""
    if type(data) is not dict or view.container != "frame" or view.described != DEFAULT_INDEX:
        return None
    if view.hint.column_index is not None or data.keys() != set(view.members):
        return None
    arrays = []
    for number, name in enumerate(view.members):
        cell = data[name]
        if type(cell) is float and cell != cell and has_marker(view.spec_of(number)):
            return None
        if type(cell) in (bool, float) or (type(cell) is int and cell.bit_length() < 64):
            arrays.append(np.array([cell]))
        elif type(cell) is str and view.spec_of(number).type in ("text", "category"):
            arrays.append(object_array([cell]))
        else:
            return None
    return arrays


def _store_table_index(edit: Transaction, context: Context, node: Node, view: Table, index: Any) -> None:
    if isinstance(view, TableView):
        store_index(edit, context, node, view, index)
    elif index is not None and not view.rows[0]:
        store_index_by_column(edit, context, view, index[:0])
    else:
        store_index_by_column(edit, context, view, row_numbers(view.hint, view.rows[0]))


def _append_afresh(edit: Transaction, context: Context, data: Any, is_union: bool) -> None:
    """The value has just gained a column or an index."""
    node = resolve(edit.volume, context.path)

    def append(view: Any) -> None:
        if isinstance(view, ArrayView):
            append_to_array(edit, context, node, view, data)
        else:
            append_to_table(edit, context, node, view, data, is_union)

    with_view(node, None, append)


def _table_rows(view: Table, data: Any) -> tuple[Any, Any]:
    """The rows, and their labels if they have any."""
    if view.container in ("series", "index"):
        rows = as_rows(data)
        _check_name(view, rows)
        if is_pandas(rows, "MultiIndex"):
            return rows, rows
        return rows, rows.index if is_pandas(rows, "Series") else None
    columns = view.names()
    if is_pandas(data, "Series") and data.name in columns and not data.index.isin(columns).any():
        data = data.to_frame()  # it is a column, and no row
    if is_pandas(data, "Series"):
        rows = _one_row(view, data)
    else:
        specs = column_specs(view)
        rows = as_rows(by_position(data, columns, specs), dict(zip(columns, specs)))
    if type(rows) is np.ndarray and rows.ndim == 2 and columns == list(range(rows.shape[1])):
        rows = as_rows(dict(enumerate(rows.T)))
    if not is_pandas(rows, "DataFrame"):
        return rows, None
    rows = alignment.with_index_from_columns(rows, view.described, columns)
    has_labels = is_pandas(data, "DataFrame") or not is_default_index(rows.index)
    return rows, rows.index if has_labels else None


def _one_row(view: Table, series: Any) -> Any:
    """A Series is labelled by the columns, and its name is the row's label."""
    import pandas as pd

    if not series.index.is_unique or not series.index.isin(view.names()).any():
        raise ConversionError("a Series is one row here, and its labels are not the columns", "Use to_frame first")
    row = one_row(dict(enumerate(series.array))).set_axis(series.index, axis=1)
    if series.name is None:
        return row
    names = alignment.index_names(view.described)
    if len(names) > 1 and isinstance(series.name, tuple) and len(series.name) == len(names):
        return row.set_axis(pd.MultiIndex.from_tuples([series.name], names=names))
    return row.set_axis(pd.Index([series.name], name=names[0], tupleize_cols=False))


def _check_name(view: ArrayView | Table, rows: Any) -> None:
    stored = literals.from_literal(view.hint.name)
    if is_pandas(rows, "Series") and stored is not None and rows.name is not None and stored != rows.name:
        raise ConversionError(
            f"the stored Series is named {brief(stored)}, and this one {brief(rows.name)}", "Use rename first"
        )


def _check_row_shape(stored: tuple[int, ...], given: tuple[int, ...]) -> None:
    if stored != given:
        raise ConversionError(
            f"the stored rows have shape {stored}, and these have {given}",
            "An array must include the first axis: for one row, use row[None]",
        )


def _add_columns(edit: Transaction, context: Context, view: Table, rows: Any) -> bool:
    """Add the columns that only the new rows have, if there are any. They hold gaps, and take their type later."""
    given, known = alignment.named_columns(rows), set(view.names())
    added = [label for label in given[0] if label not in known] if given and view.container != "series" else []
    if added and view.container != "frame":
        raise ConversionError(f"only a frame can gain columns, such as {added[0]!r}", "Write it as a DataFrame first")
    missing = np.broadcast_to(np.array(None), view.rows)
    for label in added:
        alteration = Change("alter", context.path, value=missing, columns=(label,))
        guarded(edit, alteration, partial(alter_column, edit, context))
    return bool(added)


def _data_columns(view: Table, rows: Any, may_lack: bool) -> list[Any]:
    if view.container == "index" and is_pandas(rows, "MultiIndex"):
        return []
    if view.container == "series" and not is_pandas(rows, "DataFrame"):
        values = array_of(rows, most_axes_for(view.spec_of(view.levels), 1))
        _check_row_shape((), values.shape[1:])
        return [values]
    given = alignment.named_columns(rows)
    if given is None or view.container in ("series", "index"):
        raise ConversionError(
            f"the stored value is a {view.class_name} with named columns", "Append another, or a dict or a tuple"
        )
    labels, arrays = given
    return [
        object_array([marker_of(view.spec_of(view.levels + place))] * len(rows)) if at is None else arrays[at]
        for place, at in enumerate(alignment.matching(view.names(), labels, may_lack))
    ]


def _append_columns(
    edit: Transaction, context: Context, view: Table, arrays: list[Any], index: Any, count: int
) -> None:
    if not isinstance(view, TableView):
        append_by_column(edit, context, view, arrays, count)
        return
    _append_to_scale(edit, context, view, index)
    changes = table_edits(edit, context, view)
    for number, (slot, array) in enumerate(zip(view.slots, arrays)):
        with About(part=f"column {slot.name!r}"):
            is_nest = isinstance(slot.type, ArrayType) and array.shape == (count,)  # a row gave the field as a list
            cells = registry.unpack(nest_array(list(array)) if is_nest else array)
            changes[id(slot.source)].fit(slot, cells, may_change=True, is_level=number < view.levels)
    for change in changes.values():
        change.append(view.rows[0], count)
        change.publish()


def _must_store_its_index(view: ArrayView | Table, index: Any) -> bool:
    """Whether its rows' labels are only a range so far, which the new ones end."""
    described, count = view.hint.row_index, view.shape[0]
    if is_only_in_hint(view):
        return True
    if described.columns or scale_of(view.source, 0, count) is not None:
        return False
    if alignment.continues_the_count(index, count):
        return False
    if count and (index.nlevels > 1 or index.name is not None):
        raise ConversionError(
            f"the stored rows have no labels of their own, so these, named {list(index.names)}, would be lost",
            "Use reset_index",
        )
    return True


def _index_columns(view: Table, index: Any, count: int) -> list[Any]:
    if not view.levels:
        return []
    if index is None or alignment.is_numbering(index):
        names = alignment.index_names(view.described)
        if names != [None] or registry.family_of(view.spec_of(0)) not in ("int", "uint", "float", "mixed"):
            which = "labels" if names == [None] else f"an index, named {names}"
            raise ConversionError(
                f"the stored rows have {which}, and these have none",
                "Use set_index or rename_axis first",
            )
    if index is None:
        first = _next_label(view)
        return [np.arange(first, first + count)]
    return alignment.levels_in_stored_order(view.described, index)


def _next_label(view: Table) -> int:
    """Whole numbers count on from the last."""
    rows = view.rows[0]
    if not rows or registry.family_of(view.spec_of(0)) not in ("int", "uint") or view.spec_of(0).holder is not None:
        return rows
    (last,) = view.read_columns([(0, AUTO)], Pick((range(rows - 1, rows),)))
    return int(last[0]) + 1


def _append_to_scale(edit: Transaction, context: Context, view: ArrayView | TableView, index: Any) -> None:
    scale = own_scale(view)
    with About(part="the index"):
        if scale is None:
            if index is not None and not alignment.is_numbering(index) and not view.hint.row_index.columns:
                raise ConversionError(
                    "the stored rows have no labels of their own, so these would be lost", "Use reset_index"
                )
            return
        if index is None or index.nlevels > 1:
            raise ConversionError("the stored rows have labels, and these have none", "Append a Series or a DataFrame")
        alignment.check_index_names(view.hint.row_index, index)
        put_labels(edit, context, scale, view.shape[0], index)
