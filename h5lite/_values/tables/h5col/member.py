"""The view of one column that is asked for by its own path. Its dataset alone would give codes and fill values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from h5lite._format.dtypes import DType
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.labels import is_column_table
from h5lite._objects.nodes.node import Node, descend
from h5lite._values.choices import AUTO, Scope
from h5lite._values.columns.indexes import as_series
from h5lite._values.picks import Pick
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.view import SKIPPED, View, numpy_dtype, refuse_columns

if TYPE_CHECKING:
    from h5lite._values.tables.h5col.view import ColumnTableView


class MemberView(View):
    class_name = "Series"

    def __init__(self, table: ColumnTableView, number: int) -> None:
        self._table, self._number = table, number
        self.source, self.shape = table.column(number).datasets[0], table.rows

    @property
    def length(self) -> int:
        return self.shape[0]

    @property
    def dtype(self) -> DType:
        (empty,) = self._table.read_columns([(self._number, AUTO)], Pick((range(0),)))
        return numpy_dtype(empty.dtype)

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        refuse_columns(columns)
        table, pick = self._table, pick or Pick.everything(self.shape)
        choice = table.choose(self._number, scope)
        if choice.word == "skip":
            return SKIPPED
        index, (values,) = table.read_with_index([(self._number, choice)], pick)
        is_level = self._number < table.levels
        name = table.members[self._number] if is_level else table.labels[self._number - table.levels]
        series = as_series(values, index, name)
        return series.iloc[0] if isinstance(pick.axes[0], int) else series


def column_in_table(dataset: Node) -> MemberView | None:
    """Only a dataset with a mark of its own is looked into, since this is asked of every one that is read."""
    if dataset.attribute(h5col.CATEGORIES) is None and read_hint(dataset).container != "column":
        return None
    group = _parent(dataset) if dataset.path else None
    if group is None or not is_column_table(group):
        return None
    from h5lite._values.tables.h5col.view import ColumnTableView

    table = ColumnTableView(group)
    return MemberView(table, table.members.index(dataset.path[-1])) if dataset.path[-1] in table.members else None


def _parent(dataset: Node) -> Node | None:
    """None where an external link has led into this file, so that the path is another's."""
    group, rest = descend(dataset.volume, dataset.path[:-1])
    link = None if rest or group.kind != "group" else group.links.find(dataset.path[-1])
    return group if link is not None and link.address == dataset.address else None
