"""A column whose cells are lists: a group with each list's offset into one run of items, which may be lists again."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from h5lite._errors import UnsupportedError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged, object_array
from h5lite._hints.fingerprint import if_current
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, check_nesting
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.selection import Axis, positions
from h5lite._values.cells import Cells, Mask, Runs, mask_of
from h5lite._values.choices import AUTO, Choice
from h5lite._values.columns.indexes import as_list
from h5lite._values.columns.natural import COLUMN
from h5lite._values.columns.slots import as_dtype
from h5lite._values.python_types import registry
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.group import TableGroup

_ANY_LISTS = Spec("sequence", "object", cell="list", of=Spec("float64"))


class ListColumn:
    """One level of lists. In a STRING_VALUES group each is a text, and the items are its bytes."""

    chunk_rows = 1

    def __init__(self, table: TableGroup, node: Node, rows: int) -> None:
        check_nesting(len(node.path) - len(table.node.path))
        self.table, self.node, self.rows = table, node, rows
        kind = h5col.text_of(node, h5col.CLASS), h5col.text_of(node, h5col.KIND)
        self.holds_text = kind[0] == h5col.STRING_VALUES
        if not self.holds_text and kind != (h5col.LIST_COLUMN, h5col.OFFSETS):
            cause = "h5lite doesn't know how this column is stored. Leave it out with columns="
            raise node.about.tell(UnsupportedError(cause))
        self.offsets = self._counts(h5col.OFFSETS, rows + 1)
        self.mask = self._counts(h5col.MASK, rows) if node.links.find(h5col.MASK) else None

    def _member(self, name: str) -> Node:
        member = self.node.child(name)
        if member is None:
            raise h5col.malformed(self.node, f"a list column has no {name}")
        return member

    def _counts(self, name: str, least: int) -> StoredDataset:
        dataset = StoredDataset(self._member(name))
        is_count = isinstance(dataset.type, types.IntegerType | types.EnumType) and dataset.type.size <= 8
        if not is_count or len(dataset.shape) != 1 or dataset.shape[0] < least:
            raise h5col.malformed(self.node, f"a list column's {name} are too few, or no integers")
        return dataset

    def offsets_at(self, entries: Axis) -> Array:
        offsets = decode(self.node.volume, self.offsets.read_raw((entries,)), self.offsets.type).astype(np.int64)
        if offsets.min(initial=0) < 0 or (np.diff(offsets) < 0).any():
            raise h5col.malformed(self.node, "a list column's OFFSETS fall")
        return offsets

    @cached_property
    def items(self) -> DatasetColumn | ListColumn:
        count = int(self.offsets_at(range(self.rows, self.rows + 1))[0])
        return open_column(self.table, self._member(h5col.CHARS if self.holds_text else h5col.VALUES), count)

    @property
    def type(self) -> types.StoredType:
        return types.VARIABLE_TEXT if self.holds_text else types.SequenceType(types.POINTER_SIZE, self.items.type)

    @property
    def datasets(self) -> list[StoredDataset]:
        return [*self.items.datasets, self.offsets, *([self.mask] if self.mask else [])]

    @cached_property
    def hinted(self) -> Spec | None:
        hint = read_hint(self.node)
        if hint.values is None or hint.values.type != "sequence" or not isinstance(self.items, DatasetColumn):
            return None
        return if_current(hint, self.items.type, 1).values

    @property
    def spec(self) -> Spec:
        return self.hinted or _ANY_LISTS

    def _spans(self, rows: Axis) -> tuple[Array, Axis, Mask]:
        """Each list's length, the items of them all, and which are missing."""
        missing = None
        if self.mask is not None:
            missing = mask_of(decode(self.node.volume, self.mask.read_raw((rows,)), self.mask.type) == 0)
        if isinstance(rows, range) and rows.step == 1 and rows:
            offsets = self.offsets_at(range(rows.start, rows.stop + 1))
            starts, stops = offsets[:-1], offsets[1:]
        else:
            starts, stops = self.offsets_at(positions(rows)), self.offsets_at(positions(rows) + 1)
        lengths = stops - starts
        if lengths.min(initial=0) < 0 or stops.max(initial=0) > self.items.rows:
            raise h5col.malformed(self.node, "a list column's OFFSETS fall")
        total = int(lengths.sum())
        if total and total == stops[-1] - starts[0]:
            return lengths, range(int(starts[0]), int(stops[-1])), missing
        self.node.volume.afford(8 * total)
        return lengths, np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(total), missing

    def cells(self, rows: Axis) -> Cells:
        if self.hinted is None:
            return registry.unpack(self.read(rows))
        lengths, item_rows, missing = self._spans(rows)
        assert isinstance(self.items, DatasetColumn)
        items = decode(self.node.volume, self.items.raw(item_rows), self.items.type)
        return Cells(self.hinted, Runs(lengths, items, missing))

    def read(self, rows: Axis, choice: Choice = AUTO) -> Any:
        if choice.dtype is not None and choice.dtype.kind != "O":
            return as_dtype(*self.cells(rows), choice.dtype, COLUMN)
        if self.hinted is not None:
            return registry.pack(*self.cells(rows))
        lengths, item_rows, missing = self._spans(rows)
        if self.holds_text and isinstance(self.items, DatasetColumn) and self.items.type.size == 1:
            cells = object_array(Ragged(self.items.raw(item_rows).view(np.uint8), lengths).to_texts())
        else:
            items, ends = as_list(self.items.read(item_rows)), np.cumsum(lengths).tolist()
            cells = object_array([items[start:stop] for start, stop in zip([0, *ends], ends)])
        if missing is not None:
            cells[missing] = None
        return cells

    def to_search(self, rows: range) -> Any:
        return self.read(rows)

    def bounds(self) -> None:
        return None


def open_column(table: TableGroup, node: Node, rows: int) -> DatasetColumn | ListColumn:
    return ListColumn(table, node, rows) if node.kind == "group" else DatasetColumn(table, node, rows)
