"""H5Col's tables, which h5lite reads and writes itself. Their parts change only together."""

from __future__ import annotations

from h5lite._conventions.errors import refusal
from h5lite._edit.transaction import Transaction
from h5lite._objects.nodes.labels import COLUMN_TABLE_ATTRIBUTES, is_column_table
from h5lite._objects.nodes.lineage import lineage
from h5lite._objects.nodes.node import Node
from h5lite._values.convention import Convention, Proceed
from h5lite._values.edits import Change


class H5Col(Convention):
    def hidden_attributes(self, node: Node) -> set[str]:
        return set(COLUMN_TABLE_ATTRIBUTES) if is_column_table(node) else set()

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        for part in change.parts(edit.volume):
            for path in part.paths:
                for node in filter(is_column_table, lineage(edit.volume, path)):
                    if len(node.path) < len(path) or part.attribute in COLUMN_TABLE_ATTRIBUTES:
                        raise refusal(
                            "H5Col",
                            "this is a part of a table that is stored by column",
                            "Change the table through its own name, as in file[table][column] = values",
                        )
        proceed(change)
