"""Appending, assigning and deleting the rows of a table by column."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About
from h5lite._format.dtypes import Array
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.editor import resize_dataset
from h5lite._objects.nodes.selection import Axis, positions
from h5lite._values.cells import Cells, Runs
from h5lite._values.changes.kinds import conform, restated
from h5lite._values.changes.slabs import drop_rows, is_kept
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.changes.tables.cells import append_cells, assign_cells, kind_of
from h5lite._values.changes.tables.lists import append_lists, rewrite_from
from h5lite._values.changes.tables.table_edit import TableEdit
from h5lite._values.choices import AUTO
from h5lite._values.context import Context
from h5lite._values.python_types import registry
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.lists import ListColumn
from h5lite._values.tables.h5col.view import ColumnTableView
from h5lite._values.tables.h5col.writer import cells_of, column_names, plan_column
from h5lite._values.tables.indexes import describe_as_columns, index_levels, level_labels


def _about(name: str) -> About:
    return About(part=f"column {name!r}")


def append_by_column(edit: Transaction, context: Context, view: ColumnTableView, arrays: list[Any], count: int) -> None:
    """There is an array for each level of the index and each column. There may be none."""
    if not count:
        return
    change = TableEdit(edit, context, view, view.rows[0] + count)
    for number, (name, values) in enumerate(zip(view.members, arrays, strict=True)):
        with _about(name):
            _append(change, change.column(name), values, is_level=number < view.levels)
    change.finish()


def _append(change: TableEdit, column: DatasetColumn | ListColumn, values: Any, is_level: bool) -> None:
    if isinstance(column, ListColumn) and column.hinted is None:
        append_lists(change, column, values)
        return
    kind = kind_of(column)._replace(joins=is_level or change.context.joins_pieces)
    cells = conform(kind, registry.unpack(values), may_change=True)
    if isinstance(column, ListColumn) and cells.spec == column.spec:
        append_lists(change, column, values)
    elif isinstance(column, DatasetColumn) and (is_level or not _becomes_lists(column, cells)):
        change.reindex(column, append_cells(change, column, cells), range(column.rows, change.rows))
    else:
        _replace(change, column, _joined(_all_as(column, cells), registry.pack(*cells)))


def _joined(old: Any, new: Any) -> Any:
    if isinstance(old, np.ndarray):
        return np.concatenate([old, new])
    return old._concat_same_type([old, new])  # public, despite its name: pandas' ExtensionArray interface


def _becomes_lists(column: DatasetColumn, cells: Cells) -> bool:
    return isinstance(cells.data, Runs) and column.spec.type not in ("sequence", "foreign")


def _all_as(column: DatasetColumn | ListColumn, cells: Cells) -> Any:
    """The stored rows as the cells' kind of array, which here holds objects or Arrow's lists."""
    return registry.pack(*restated(Kind(cells.spec), column.cells(range(column.rows))))


def _replace(change: TableEdit, column: DatasetColumn | ListColumn, values: Any) -> None:
    """For a column that changes between a dataset and a group."""
    name = column.node.path[-1]
    change.remove_column(name)
    change.add_column(name, plan_column(cells_of(values, change.context), AUTO, change.context._replace(growing=True)))


def assign_by_column(
    edit: Transaction, context: Context, view: ColumnTableView, number: int, rows: Axis, values: Any
) -> None:
    """`rows` increase, and `values` has one item for each or one for all. `number` counts the levels first."""
    if not len(rows):
        return
    change, name = TableEdit(edit, context, view, view.rows[0]), view.members[number]
    column = change.column(name)
    with _about(name):
        _assign(change, column, rows, values)
    change.finish()


def _assign(change: TableEdit, column: DatasetColumn | ListColumn, rows: Axis, values: Any) -> None:
    if isinstance(column, ListColumn) and column.hinted is None:
        _assign_lists(change, column, rows, values)
        return
    cells = conform(kind_of(column), registry.unpack(values), may_change=False)
    if isinstance(column, ListColumn) and cells.spec == column.spec:
        _assign_lists(change, column, rows, registry.pack(*cells))
    elif isinstance(column, DatasetColumn) and not _becomes_lists(column, cells):
        change.reindex(column, assign_cells(change, column, rows, cells), rows)
    else:
        whole = _all_as(column, cells)
        whole[positions(rows)] = registry.pack(*cells)
        _replace(change, column, whole)


def _assign_lists(change: TableEdit, column: ListColumn, rows: Axis, values: Any) -> None:
    start = int(rows[0])
    tail = column.read(range(start, column.rows))
    tail[positions(rows) - start] = np.asarray(values, object)
    rewrite_from(change, column, start, tail)


def delete_rows_by_column(edit: Transaction, context: Context, view: ColumnTableView, doomed: Array) -> None:
    rows = view.rows[0]
    change = TableEdit(edit, context, view, rows - len(doomed))
    for name in view.members:
        column = change.column(name)
        with _about(name):
            if isinstance(column, ListColumn):
                tail = range(int(doomed[0]), rows)
                rewrite_from(change, column, tail.start, column.read(positions(tail)[is_kept(tail, doomed)]))
            else:
                drop_rows(edit, column.dataset, rows, doomed)
                change.reindex(column, column.form, None)
    change.finish()


def resize_by_column(edit: Transaction, context: Context, view: ColumnTableView, rows: int) -> None:
    """New rows are gaps, which is what a column's fill value means."""
    added = rows - view.rows[0]
    if added >= 0:
        blanks = [_blanks(view.spec_of(number), added) for number in range(len(view.members))]
        append_by_column(edit, context, view, blanks, added)
        return
    change = TableEdit(edit, context, view, rows)
    for column in map(change.column, view.members):
        if isinstance(column, DatasetColumn):  # a list column's offsets past the last row mean nothing
            resize_dataset(edit, column.dataset, (rows,))
            change.reindex(column, column.form, range(rows - 1, rows) if rows else None)
    change.finish()


def _blanks(spec: Spec, count: int) -> Array:
    """Zeros where a gap would change the column's dtype."""
    if spec.holder is None and registry.family_of(spec) in ("int", "uint", "bool") and spec.type != "object":
        return np.zeros(count, spec.type)
    return np.full(count, None)


def store_index_by_column(edit: Transaction, context: Context, view: ColumnTableView, index: Any) -> None:
    """Give a table with a default index this one, which has a label for each of its rows."""
    change = TableEdit(edit, context, view, view.rows[0])
    names = column_names(level_labels(index), view.table.link_names)
    with About(part="the index"):
        for name, level in zip(names, index_levels(index)):
            change.add_column(name, plan_column(cells_of(level, change.context), AUTO, change.context, is_level=True))
        hint = view.hint._replace(row_index=describe_as_columns(index))
    change.name_index_columns(names)
    change.finish([*names, *view.table.order], hint)
