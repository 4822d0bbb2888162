"""Adding, replacing and deleting the columns of a table in either form."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, NotADatasetError
from h5lite._objects.nodes.node import Node, resolve
from h5lite._values.cells import is_pandas, values_of
from h5lite._values.changes.rows import column_values
from h5lite._values.changes.tables.members import NewMember, change_members
from h5lite._values.changes.tables.table_edit import TableEdit
from h5lite._values.choices import AUTO
from h5lite._values.columns.indexes import column_positions
from h5lite._values.columns.literals import as_index
from h5lite._values.context import Context
from h5lite._values.edits import Change
from h5lite._values.lookup import with_view
from h5lite._values.picks import Pick
from h5lite._values.tables.frames import ColumnsView
from h5lite._values.tables.h5col.view import ColumnTableView
from h5lite._values.tables.h5col.writer import cells_of, column_names, plan_column
from h5lite._values.tables.labels import with_labels
from h5lite._values.tables.reader import TableView
from h5lite._values.view import View


def _with_columns(view: View) -> ColumnsView:
    if not isinstance(view, ColumnsView) or view.container in ("series", "index") or len(view.rows) != 1:
        raise NotADatasetError("only a frame, or one row of records, has columns to change", "Write the value anew")
    return view


def labels_of(view: ColumnsView) -> Any:
    return view.labels if view.container == "frame" else as_index(np.array(view.names(), object))


def places_of(labels: Any, label: Any) -> list[int]:
    """Of the columns that reading this label gives, if there are any."""
    is_known = label in labels or (isinstance(label, str) and label in map(str, labels))
    return column_positions(labels, [label]) if is_known else []


def alter_column(edit: Transaction, context: Context, change: Change) -> None:
    """Set the one column that the change names, in the table as it is now."""
    node = resolve(edit.volume, change.path)
    with_view(node, None, partial(_set_column, edit, context, node, change.columns[0], change.value))


def _set_column(edit: Transaction, context: Context, node: Node, label: Any, values: Any, view: View) -> None:
    """As `frame[label] = values`: it replaces every column with the label, or else adds one at the end."""
    view = _with_columns(view)
    labels = labels_of(view)
    with About(part=f"column {label!r}"):
        array = _as_column(view, values)
    places = places_of(labels, label)
    if not places:
        places, labels = [len(labels)], labels.insert(len(labels), label)
    if isinstance(view, ColumnTableView):
        _set_by_column(edit, context, view, labels, places, array)
        return
    assert isinstance(view, TableView)
    sources = [NewMember(array) if place in places else view.levels + place for place in range(len(labels))]
    change_members(edit, context, node, view, labels, [*range(view.levels), *sources], view.described)


def _as_column(view: ColumnsView, values: Any) -> Any:
    """A Series or a dict is lined up with the index, and a single value goes into every row."""
    import pandas as pd

    rows = view.rows[0]
    if is_pandas(values, "DataFrame") or (getattr(values, "ndim", 1) > 1 and view.container == "frame"):
        raise ConversionError("a column has one axis, and these values have more", "Assign one column at a time")
    if isinstance(values, set | frozenset):
        raise ConversionError("a set has no order, so it makes no column", "Assign a list")
    if isinstance(values, dict) or is_pandas(values, "Series"):
        return values_of(_lined_up(view, pd.Series(values)))
    if not pd.api.types.is_list_like(values):
        frame = pd.DataFrame(index=range(rows))
        frame[0] = values
        return values_of(frame[0])
    array = _as_array(values)
    if len(array) != rows:
        raise ConversionError(f"the table has {rows} rows, and these are {len(array)} values", "Give one for each")
    return array


def _as_array(values: Any) -> Any:
    import pandas as pd

    if is_pandas(values, "MultiIndex"):
        values = values.to_flat_index()
    array = column_values(values if hasattr(values, "dtype") else list(values))
    if isinstance(array, pd.api.extensions.ExtensionArray):
        return array
    needs_converting = np.ma.isMaskedArray(array) or (array.dtype.kind in "UTMm" and array.ndim == 1)
    return values_of(pd.Series(array)) if needs_converting else np.asarray(array)


def _lined_up(view: ColumnsView, series: Any) -> Any:
    index = view.read_with_index([], Pick.everything(view.rows))[0]
    if series.index.equals(index):
        return series
    if not series.index.is_unique:
        raise ConversionError("this Series repeats a label, so it can't be lined up", "Assign its .array instead")
    is_partial = not index.isin(series.index).all()
    return (series.convert_dtypes() if is_partial and series.dtype.kind in "iub" else series).reindex(index)


def delete_columns(edit: Transaction, context: Context, node: Node, view: View, doomed: list[Any]) -> None:
    view = _with_columns(view)
    labels = labels_of(view)
    places = set(column_positions(labels, doomed))
    kept = [place for place in range(len(labels)) if place not in places]
    if places and isinstance(view, ColumnTableView):
        _keep_by_column(edit, context, view, kept)
    elif places and isinstance(view, TableView):
        sources = [*range(view.levels), *(view.levels + place for place in kept)]
        change_members(edit, context, node, view, labels[kept], sources, view.described)


def _set_by_column(
    edit: Transaction, context: Context, view: ColumnTableView, labels: Any, places: list[int], values: Any
) -> None:
    """Make the values the columns at these places. `labels` has one more than the table if the column is new."""
    change, names = TableEdit(edit, context, view, view.rows[0]), view.members[view.levels :]
    order = list(view.table.order)
    for place in places:
        if place < len(names):
            change.remove_column(names[place])
        else:
            (name,) = column_names([labels[place]], view.table.link_names)
            names, order = [*names, name], [*order, name]
        with About(part=f"column {labels[place]!r}"):
            change.add_column(names[place], plan_column(cells_of(values, change.context), AUTO, change.context))
    change.finish(order, with_labels(view.hint, labels, names))


def _keep_by_column(edit: Transaction, context: Context, view: ColumnTableView, kept: list[int]) -> None:
    change, names = TableEdit(edit, context, view, view.rows[0]), view.members[view.levels :]
    kept_names = [names[place] for place in kept]
    gone = set(names) - set(kept_names)
    for name in filter(gone.__contains__, names):
        change.remove_column(name)
    order = [name for name in view.table.order if name not in gone]
    change.finish(order, with_labels(view.hint, view.labels[kept], kept_names))
