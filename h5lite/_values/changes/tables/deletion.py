"""Deleting some rows or some columns of a table in either form."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, NotADatasetError
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import Node, resolve
from h5lite._values.changes.slabs import drop_rows
from h5lite._values.changes.tables.columns import delete_columns
from h5lite._values.changes.tables.members import NewMember, change_members
from h5lite._values.changes.tables.rows import delete_rows_by_column
from h5lite._values.choices import NO_CHOICES
from h5lite._values.context import Context
from h5lite._values.lookup import with_view
from h5lite._values.picks import Pick
from h5lite._values.queries.search import Query, matching_rows
from h5lite._values.tables.h5col.view import ColumnTableView
from h5lite._values.tables.indexes import describe_as_columns
from h5lite._values.tables.reader import TableView
from h5lite._values.view import View


def delete_from_table(
    edit: Transaction, context: Context, node: Node, query: Query | None, columns: list[Any] | None
) -> None:
    if query is not None and columns is not None:
        raise ValueError("`where` deletes whole rows, and `columns` whole columns. Use one in each call")

    def delete(view: View) -> None:
        if query is None:
            delete_columns(edit, context, node, view, columns or [])
        elif not isinstance(view, ColumnTableView | TableView):
            raise NotADatasetError("h5lite deletes rows only from a compound or a table by column", "Write it anew")
        elif len(doomed := matching_rows(view, query, NO_CHOICES)):
            _delete_rows(edit, context, node, view, doomed)

    with require_own_file(edit, node).about:
        with_view(node, None, delete)


def _delete_rows(
    edit: Transaction, context: Context, node: Node, view: ColumnTableView | TableView, doomed: Array
) -> None:
    if isinstance(view, ColumnTableView):
        delete_rows_by_column(edit, context, view, doomed)
    elif view.described.numbering:  # a range that release 1.0.0 kept in the hint, which is about to have holes
        index = view.read_with_index([], Pick.everything(view.rows))[0]
        wanted = [NewMember(np.asarray(index)), *range(len(view.members))]
        change_members(edit, context, node, view, view.labels, wanted, describe_as_columns(index))
        node = resolve(edit.volume, node.path)
        with_view(node, None, lambda new: _delete_from_compounds(edit, new, doomed))
    else:
        _delete_from_compounds(edit, view, doomed)


def _delete_from_compounds(edit: Transaction, view: View, doomed: Array) -> None:
    rows = view.lazy_shape[0]
    blocks = [source for source in view.sources if isinstance(source, StoredDataset)]
    for dataset in (*blocks, *_row_scales(blocks[0], rows)):
        drop_rows(edit, dataset, rows, doomed)


def _row_scales(dataset: StoredDataset, rows: int) -> list[StoredDataset]:
    """The dimension scales that label the rows, and so have to lose the same ones."""
    addresses = next(iter(labels.scale_addresses(dataset.node)), [])
    nodes = filter(None, (labels.linked_node(dataset.node, address) for address in dict.fromkeys(addresses)))
    scales = [StoredDataset(node) for node in nodes if labels.is_scale(node)]
    if any(len(labels.owners(scale.node)) > 1 for scale in scales):
        raise ConversionError("other datasets share this table's row labels", "Write the rows that stay as a new table")
    return [scale for scale in scales if scale.shape >= (rows,)]
