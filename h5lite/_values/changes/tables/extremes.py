"""Keeping a column's index of minima and maxima true, from its chunks as they are stored."""

from __future__ import annotations

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._format.cursor import steps_to_cover
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import Axis, chunk_numbers
from h5lite._values.tables.h5col import minmax
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.form import Form


def refresh_index(
    edit: Transaction, index: Node, old: DatasetColumn, new: DatasetColumn, form: Form, changed_rows: Axis | None
) -> None:
    """With no `changed_rows`, any row may have changed."""
    dataset, stored, step = StoredDataset(index), minmax.entry_type(form.type), new.indexed_rows
    editor, count = DatasetEditor(edit, dataset), steps_to_cover(new.rows, step)
    is_alike = (old.type, old.indexed_rows, dataset.type) == (new.type, step, stored)
    if changed_rows is not None and is_alike and old.entries_in(index) is not None:
        chunks = np.array(chunk_numbers(changed_rows, step), np.int64)
        editor.resize((count,))
        editor.assign((chunks,), minmax.as_elements(_entries(new, form, chunks), stored))
    else:
        blocks = [minmax.as_elements(_entries(new, form, np.arange(count)), stored)] if count else []
        editor.replace(stored, count, blocks)
    editor.publish()


def _entries(column: DatasetColumn, form: Form, chunks: Array) -> Array:
    step, rows = column.indexed_rows, range(column.rows)
    return minmax.entries_of(form, (column.raw(rows[start : start + step]) for start in (chunks * step).tolist()))
