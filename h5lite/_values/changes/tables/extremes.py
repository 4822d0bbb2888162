"""Keeping a column's index of minima and maxima true, from its chunks as they are stored."""

from __future__ import annotations

import numpy as np

from h5lite._edit.transaction import Helper, Transaction
from h5lite._format.cursor import steps_to_cover
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.datasets.seals import is_sealed, renewed_seals
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.labels import SEALS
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
        chunks = np.arange(count)
        editor.replace(stored, count, [minmax.as_elements(_entries(new, form, chunks), stored)] if count else [])
    editor.publish()
    if is_sealed(new.dataset):
        edit.helper(_Resealing).add(new.node.address, chunks)


class _Resealing(Helper):
    """The chunks whose entries have been made anew. They are sealed last, once the transaction has stored them."""

    rank = 1

    def __init__(self, edit: Transaction) -> None:
        super().__init__(edit)
        self._chunks: dict[int, frozenset[int]] = {}  # by the address of the column's header

    def add(self, address: int, chunks: Array) -> None:
        self.edit.undo.put(self._chunks, address, self._chunks.get(address, frozenset()).union(chunks.tolist()))

    def forget(self, address: int) -> None:
        self.edit.undo.pop(self._chunks, address)

    def finish(self) -> None:
        for address, chunks in self._chunks.items():
            column = Node(self.edit.volume, address)
            update_attributes(self.edit, column, {SEALS: renewed_seals(StoredDataset(column), chunks)})


def _entries(column: DatasetColumn, form: Form, chunks: Array) -> Array:
    step, rows = column.indexed_rows, range(column.rows)
    return minmax.entries_of(form, (column.raw(rows[start : start + step]) for start in (chunks * step).tolist()))
