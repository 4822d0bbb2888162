"""A table with too many columns for one compound: a group of several."""

from __future__ import annotations

from h5lite._hints.hint import Hint, StaleHintError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import current_hint, read_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.source import Source
from h5lite._values.tables.compounds import block_name
from h5lite._values.tables.reader import TableView


def table_in(group: Node) -> TableView | None:
    """The frame that a group stands for, if it stands for one."""
    hint, blocks = read_hint(group), list[tuple[Source, Hint]]()
    for number in range(hint.blocks or 0):
        node = group.child(block_name(number))
        if node is None or node.kind != "dataset":
            return None
        dataset = StoredDataset(node)
        blocks.append((dataset, current_hint(node, dataset)))
    if not blocks or not all(own for _, own in blocks) or len({block.shape[1:] for block, _ in blocks}) > 1:
        return None
    try:
        return TableView(blocks, hint)
    except StaleHintError:
        return None
