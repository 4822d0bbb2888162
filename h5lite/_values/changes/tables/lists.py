"""Putting cells into a list column. Its items lie end to end, so it is rewritten from the first changed row."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.cursor import from_text
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged, object_array
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.hierarchy.create import create
from h5lite._objects.hierarchy.group_edit import GroupEdit
from h5lite._values.cells import Mask, Numbers, Runs, brief, mask_of
from h5lite._values.changes.kinds import conform
from h5lite._values.changes.tables.cells import append_cells, kind_of
from h5lite._values.changes.tables.table_edit import TableEdit, reopened
from h5lite._values.choices import exactly
from h5lite._values.python_types import registry
from h5lite._values.stored_types import numbers
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.lists import ListColumn
from h5lite._values.tables.h5col.writer import plan_dataset, presence


def append_lists(change: TableEdit, column: ListColumn, values: Any) -> None:
    """The values follow the column's first `column.rows` rows. In a column with a hint, they must have its spec."""
    if column.hinted is not None:
        data = conform(kind_of(column), registry.unpack(values), may_change=False).data
        assert isinstance(data, Runs)
        _append_numbers(change, column.items, data.items)
        _append_spans(change, column, data.values, data.missing)
        return
    import pandas as pd

    missing = np.asarray(pd.isna(values))
    cells = [_items_of(cell, column) for cell in np.asarray(values, object)[~missing]]
    lengths = np.zeros(len(values), np.int64)
    lengths[~missing] = list(map(len, cells))
    if column.holds_text:
        _append_numbers(change, column.items, Ragged.of(cells).data)
    elif lengths.any():
        _append_items(change, column.items, object_array(list(chain.from_iterable(cells))))
    _append_spans(change, column, lengths, mask_of(missing))


def _items_of(cell: Any, column: ListColumn) -> Any:
    if column.holds_text and isinstance(cell, str):
        return from_text(cell)
    if not column.holds_text and isinstance(cell, list | tuple | np.ndarray):
        return cell
    wanted = "text" if column.holds_text else "a list"
    raise ConversionError(f"{brief(cell)} stands where this list column has {wanted}", "Convert it first")


def _append_items(change: TableEdit, items: DatasetColumn | ListColumn, values: Array) -> None:
    import pandas as pd

    if isinstance(items, ListColumn):
        append_lists(change, items, values)
        return
    are_numbers = pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float")
    cells = registry.unpack(pd.array(values) if are_numbers else values)
    append_cells(change, items, conform(kind_of(items, may_mix=False), cells, may_change=True))


def _append_numbers(change: TableEdit, items: DatasetColumn | ListColumn, values: Array) -> None:
    if not isinstance(items, DatasetColumn):
        raise h5col.malformed(items.node, "the bytes of a list column's text are no dataset")
    _append_exactly(change, items.dataset, items.rows, values)


def _append_exactly(change: TableEdit, dataset: StoredDataset, start: int, values: Array) -> None:
    elements = numbers.store(Spec(values.dtype.name), Numbers(values), exactly(dataset.type)).elements
    editor = DatasetEditor(change.edit, dataset)
    editor.append(elements._replace(exact=True), start, change.context.compression)
    editor.publish()


def _append_spans(change: TableEdit, column: ListColumn, lengths: Array, missing: Mask) -> None:
    _append_exactly(change, column.offsets, column.rows + 1, column.items.rows + np.cumsum(lengths))
    is_present = np.ones(len(lengths), np.bool_) if missing is None else ~missing
    if column.mask is not None:
        _append_exactly(change, column.mask, column.rows, is_present)
    elif missing is not None:
        mask = presence(np.append(np.zeros(column.rows, np.bool_), missing), column.rows + len(lengths))
        link, _ = create(change.edit, plan_dataset(mask, change.context), (*column.node.path, h5col.MASK))
        group = GroupEdit(change.edit, reopened(column.node), change.removal, inside_table=True)
        group.add(link, [])
        group.publish()


def rewrite_from(change: TableEdit, column: ListColumn, start: int, values: Array) -> None:
    append_lists(change, ListColumn(column.table, column.node, start), values)
