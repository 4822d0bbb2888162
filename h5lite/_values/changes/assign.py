"""Overwriting part of a dataset. What `h5_read` gives keeps its type; the stored type widens as far as that needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, NotADatasetError
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.nodes.node import Node, resolve
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import is_pandas
from h5lite._values.changes.alignment import is_numbering, matching
from h5lite._values.changes.arrangement import arranged, as_array, shown_shape
from h5lite._values.changes.attributes import set_attributes
from h5lite._values.changes.columns import ColumnsEdit, Table, own_scale
from h5lite._values.changes.corners import as_key, subscript_at
from h5lite._values.changes.lists import length_of_list, put_items
from h5lite._values.changes.plain_arrays import PlainArrays
from h5lite._values.changes.stored_index import is_only_in_hint, store_index
from h5lite._values.changes.table_cells import assign_labels, assign_to_table, parts_for_columns
from h5lite._values.changes.tables.columns import alter_column, labels_of, places_of
from h5lite._values.choices import NO_CHOICES
from h5lite._values.columns.indexes import column_positions
from h5lite._values.context import Context
from h5lite._values.edits import Change
from h5lite._values.libraries.guard import guarded
from h5lite._values.lookup import with_view
from h5lite._values.picks import Pick, Subscript, Window
from h5lite._values.python_types import registry
from h5lite._values.recognition import stored_path
from h5lite._values.tables.indexes import is_default_index
from h5lite._values.tables.reader import TableView
from h5lite._values.view import View, refuse_columns

Locate = Callable[[View], Subscript]


def assign_value(edit: Transaction, context: Context, key: Any, locate: Locate, value: Any) -> None:
    """`dataset[key] = value`. `locate` says what the key means for a view."""
    if edit.spans_calls and edit.helper(PlainArrays).assign(context.path, key, locate, value):
        return
    change = Change("assign", context.path, value=value, index=key, locate=locate)
    guarded(edit, change, partial(_proceed, edit, context))


def write_block(
    edit: Transaction, context: Context, start: tuple[int, ...], value: Any, attrs: Mapping[Any, Any]
) -> None:
    """`h5_write(value, ..., start=start)`."""
    node = require_own_file(edit, resolve(edit.volume, stored_path(edit.volume, context.path)))
    with node.about:
        length = length_of_list(node)
        if length is None:
            where = with_view(node, None, partial(subscript_at, start, value))
            assign_value(edit, context, as_key(where.pick), lambda view: where, value)
        else:
            _replace_item(edit, context, length, start, value)
        set_attributes(edit, context, attrs)


def _replace_item(edit: Transaction, context: Context, length: int, start: tuple[int, ...], value: Any) -> None:
    """In a list that is stored as a group, `start` names an item, and then a place in that."""
    number = Window(start[:1], None).pick((length,)).kept(0)[0]
    if start[1:]:
        write_block(edit, context._replace(path=(*context.path, str(number))), start[1:], value, {})
    else:
        put_items(edit, context, int(number), [value])


def _proceed(edit: Transaction, context: Context, change: Change) -> None:
    node = require_own_file(edit, resolve(edit.volume, change.path))
    with node.about:
        with_view(node, None, partial(_assign, edit, context._replace(path=change.path), node, change))


def _assign(edit: Transaction, context: Context, node: Node, change: Change, view: View) -> None:
    if not isinstance(view, ArrayView | Table):
        raise NotADatasetError("this value has no elements that h5lite can assign to", "Write it anew")
    assert change.locate is not None
    where, value = change.locate(view), change.value
    if isinstance(view, ArrayView | TableView) and _brings_labels(view, where, value) and is_only_in_hint(view):
        store_index(edit, context, node, view, None)
        _proceed(edit, context, change)
    elif isinstance(view, ArrayView):
        _assign_to_array(edit, context, view, _with_columns_as_positions(view, where), value)
    elif where.columns and _sets_columns(view, change.index, where):
        parts = [value] if where.is_one_column else parts_for_columns(value, where.columns)
        for label, values in zip(where.columns, parts):
            alteration = Change("alter", context.path, value=values, columns=(label,))
            guarded(edit, alteration, partial(alter_column, edit, context))
    else:
        assign_to_table(edit, context, view, where, value)


def _brings_labels(view: ArrayView | TableView, where: Subscript, value: Any) -> bool:
    is_like = view.container in ("frame", "series") and is_pandas(value, view.value_class())
    return is_like and where.columns is None and not is_default_index(value.index)


def _sets_columns(view: Table, key: Any, where: Subscript) -> bool:
    """Whether whole columns are added or replaced, as in pandas. Otherwise, cells are assigned and keep their type."""
    assert where.columns
    labels, is_alone = labels_of(view), _is_labels_alone(key, where.columns)
    counts = [len(places_of(labels, label)) for label in where.columns]
    if not (is_alone or any(isinstance(part, slice) and part == slice(None) for part in key)):
        return False
    if view.container != "frame":  # as in numpy, a record's field keeps its type
        return not any(counts)
    return not all(counts) or (is_alone and (where.is_one_column or max(counts) == 1))


def _is_labels_alone(key: Any, labels: list[Any]) -> bool:
    """A tuple has a part for the rows, unless it is one label of several levels."""
    return not isinstance(key, tuple) or (all(isinstance(part, str | int) for part in key) and key == labels[0])


def _with_columns_as_positions(view: ArrayView, where: Subscript) -> Subscript:
    """A matrix with labels is read as a frame, and so can be indexed by them."""
    if where.columns is None or view.container != "matrix_frame":
        refuse_columns(where.columns)
        return where
    places = column_positions(view.read(Pick((range(0), range(view.shape[1]))), NO_CHOICES).columns, where.columns)
    columns = places[0] if where.is_one_column else np.array(places)
    return where._replace(pick=Pick((where.pick.axes[0], columns)), columns=None)


def _assign_to_array(edit: Transaction, context: Context, view: ArrayView, where: Subscript, value: Any) -> None:
    shape, rank = shown_shape(where), len(view.source.shape)
    values = arranged(_values_for(view, where, value), where)
    if 0 in shape:
        return
    if view.container == "series" and is_pandas(value, "Series") and not is_numbering(value.index) and own_scale(view):
        assign_labels(edit, context, view, where, value.index)
    if rank < len(view.shape):
        where, values = _as_whole_elements(view, where, values)
    change = ColumnsEdit(edit, context, view.source, view.container)
    change.fit(view.slot, registry.unpack(values), may_change=False)
    if where.mask is None:
        change.assign(where.pick.selection(rank))
    else:
        change.assign_points(np.argwhere(where.mask))
    change.publish()


def _values_for(view: ArrayView, where: Subscript, value: Any) -> Any:
    if view.container in ("bytes", "bytearray") and not isinstance(value, np.ndarray):
        return _as_raw_bytes(value)
    if is_pandas(value, "DataFrame") and len(shown_shape(where)) == len(view.shape) == 2 and (names := view.names()):
        value = value.iloc[:, matching([names[at] for at in where.pick.kept(1)], list(value.columns))]
    return as_array(value, view.slot.spec, len(shown_shape(where)))


def _as_raw_bytes(value: Any) -> Any:
    try:
        return np.frombuffer(bytes([value] if isinstance(value, int | np.integer) else value), "V1")
    except (TypeError, ValueError) as error:
        raise ConversionError(f"the stored value is bytes: {error}", "Assign bytes, or a number up to 255") from None


def _as_whole_elements(view: ArrayView, where: Subscript, values: Any) -> tuple[Subscript, Any]:
    """Where each element is an array itself, those that are touched are read, changed and written whole."""
    rank = len(view.source.shape)
    if where.mask is None:
        selection = where.pick.selection(len(view.shape))
        outer = selection[:rank]
        inside: Any = np.ix_(*(np.arange(len(axis)) for axis in outer), *map(np.asarray, selection[rank:]))
    else:
        outer, inside = where.pick.selection(rank), where.mask
    pick = Pick((*outer, *map(range, view.shape[rank:])))
    block = np.array(view.read(pick, NO_CHOICES))
    block = block if block.dtype == values.dtype else block.astype(object)
    block[inside] = values
    return where._replace(pick=pick, mask=None), block
