"""The groups that are one table: by column, or with too many columns for one compound."""

from __future__ import annotations

from typing import TYPE_CHECKING

from h5lite._hints.hint import Hint, StaleHintError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import current_hint, read_hint
from h5lite._objects.nodes.labels import is_column_table
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.source import Source

if TYPE_CHECKING:
    from h5lite._values.tables.frames import ColumnsView
    from h5lite._values.tables.reader import TableView


def table_in(group: Node) -> ColumnsView | None:
    """The frame that a group stands for, if it stands for one."""
    if not is_column_table(group):
        return _table_in_blocks(group)
    from h5lite._values.tables.h5col.view import ColumnTableView

    return ColumnTableView(group)


def is_table(group: Node) -> bool:
    """Listings ask this, also of a table that can't be read."""
    return is_column_table(group) or _table_in_blocks(group) is not None


def _table_in_blocks(group: Node) -> TableView | None:
    hint, blocks = read_hint(group), list[tuple[Source, Hint]]()
    if not hint.blocks:
        return None
    from h5lite._values.tables.compounds import block_name
    from h5lite._values.tables.reader import TableView

    for number in range(hint.blocks):
        node = group.child(block_name(number))
        if node is None or node.kind != "dataset":
            return None
        dataset = StoredDataset(node)
        blocks.append((dataset, current_hint(node, dataset)))
    if not all(own for _, own in blocks) or len({block.shape[1:] for block, _ in blocks}) > 1:
        return None
    try:
        return TableView(blocks, hint)
    except StaleHintError:
        return None
