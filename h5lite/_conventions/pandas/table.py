"""`to_hdf(format="table")`: one compound, with a member for the index, each data column, and each block of others."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from h5lite._conventions.errors import malformed
from h5lite._conventions.frames import FrameView, Rows, as_text, take_rows
from h5lite._conventions.pandas import columns
from h5lite._conventions.pandas.columns import Encoding, judged_by_pandas
from h5lite._conventions.pandas.notes import LIBRARY, OWN_CLASS, as_label, as_zone, expect, note
from h5lite._conventions.parts import dataset_in, member_of
from h5lite._conventions.pytables.types import Leaf
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, viewed
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.source import Field
from h5lite._values.picks import Pick

_UNNAMED_LEVEL = re.compile(r"level_\d+")


@dataclass(frozen=True, eq=False)
class Block:
    """A member of the compound: one or more columns of one dtype."""

    name: str
    offset: int
    type: types.StoredType  # of one column
    width: int
    dtype: str  # as pandas noted it
    gap: str | None  # the text that stands for a missing one
    zone: dt.tzinfo | None
    is_categorical: bool
    is_ordered: bool


@dataclass(frozen=True)
class Column:
    block: Block
    number: int = 0
    label: Any = None


def _as_given(index: Any, info: dict[str, Any]) -> Any:
    """What pandas would lose of labels that h5lite wrote: that they are a range, and a frequency in a time zone."""
    if OWN_CLASS not in info:
        return index
    if info[OWN_CLASS] not in ("RangeIndex",) or index.dtype != np.int64:
        return columns.with_frequency(index, info.get("freq"))
    start = int(index[0]) if len(index) else 0
    step = (int(index[1]) - start if len(index) > 1 else 0) or 1
    counted = pd.RangeIndex(start, start + step * len(index), step, name=index.name)
    return counted if counted.equals(index) else index


class Layout:
    """What the attributes say of a table's members."""

    def __init__(self, group: Node) -> None:
        self.group, self.encoding = group, Encoding.of(group)
        self.leaf = Leaf(dataset_in(group, "table", LIBRARY))
        stored = self.leaf.type
        if not isinstance(stored, types.CompoundType) or len(self.leaf.shape) != 1:
            raise malformed(LIBRARY, "its table is not a vector of records")
        self._members = {member.name: member for member in stored.members}
        self._info = note(group, "info", dict, {})
        levels = note(group, "levels")
        self.levels: list[Any] = list(map(as_label, levels)) if isinstance(levels, list) else []
        match note(group, "index_cols", list), note(group, "non_index_axes", list):
            case [(0 | 1 as axis, str(name))], [(0 | 1 as other, list(labels))]:
                self.is_transposed, self.index = axis == 1, Column(self._index_block(name))
                self.labels = self._as_labels(labels, self.info(other))
            case _:
                raise malformed(LIBRARY, "its attributes don't describe two axes")
        self.columns = self._in_order(
            [column for name in note(group, "values_cols", list) for column in self._columns_of(name)], self.info(other)
        )

    def info(self, key: str | int) -> dict[str, Any]:
        found: dict[str, Any] = expect(self._info.get(key, {}), dict, "the description of an axis")
        return found

    def _block(self, name: str, dtype: str, gap: str | None) -> Block:
        member = self._members.get(expect(name, str, "a column's name"))
        if member is None:
            raise malformed(LIBRARY, f"its table has no column {name!r}")
        stored, width = member.type, 1
        if isinstance(member.type, types.ArrayType):
            stored, width = member.type.base, prod(member.type.shape)
        if value_dtype(stored).kind not in "iufcbS":
            raise malformed(LIBRARY, f"the column {name!r} holds neither numbers nor text")
        is_categorical = note(self.leaf.node, f"{name}_meta", str, "") == "category"
        zone, is_ordered = as_zone(self.info(name).get("tz")), self.info(name).get("ordered") in (True,)
        return Block(name, member.offset, stored, width, dtype, gap, zone, is_categorical, is_ordered)

    def _index_block(self, name: str) -> Block:
        table = self.leaf.node
        return self._block(name, note(table, f"{name}_kind", str), note(table, f"{name}_nan_rep", str, "nan") or None)

    def _columns_of(self, name: Any) -> list[Column]:
        group, table = self.group, self.leaf.node
        expect(name, str, "a column's name")
        # Since version 3.1 a column has a mark for gaps only if it has any, and one that none of its values equals.
        has_own_gap = note(group, "data_col_nan_rep", int, 0) or (
            name in self.levels and note(group, "mi_level_nan_rep", int, 0)
        )
        gap = note(table, f"{name}_nan_rep", str | None) if has_own_gap else note(group, "nan_rep", str, "nan")
        block = self._block(name, note(table, f"{name}_dtype", str), gap)
        labels = note(table, f"{name}_kind", list)
        if len(labels) != block.width:
            raise malformed(LIBRARY, f"{name!r} has {block.width} columns and {len(labels)} labels")
        return [Column(block, number, label) for number, label in enumerate(labels)]

    @staticmethod
    def _as_labels(labels: list[Any], info: dict[str, Any]) -> Any:
        labels = list(map(as_label, labels))
        with judged_by_pandas():
            index = pd.MultiIndex.from_tuples(labels) if info.get("type") in ("MultiIndex",) else pd.Index(labels)
            return _as_given(index.set_names(info["names"]) if "names" in info else index, info)

    def _in_order(self, stored: list[Column], info: dict[str, Any]) -> list[Column]:
        """As in pandas, columns that share a label come together, since nothing says which of them was where."""
        labels = self._as_labels([column.label for column in stored], info)
        if labels.equals(self.labels):
            return stored
        with judged_by_pandas():
            order = labels.get_indexer_for(self.labels.unique()).tolist()
        if sorted(order) != list(range(len(stored))):
            raise malformed(LIBRARY, "the table doesn't hold the columns that its attributes list")
        self.labels = self.labels if self.labels.is_unique else labels.take(order)
        return [stored[at] for at in order]


class TableView(FrameView):
    def __init__(self, layout: Layout, is_nested: bool = False) -> None:
        """A table that `is_nested` holds another's categories."""
        self.layout, self._is_nested, self._categories = layout, is_nested, dict[str, Any]()
        by_label = {column.label: column for column in layout.columns}
        if not by_label.keys() >= set(layout.levels):
            raise malformed(LIBRARY, "the table doesn't hold each level of its index")
        self.levels = [by_label[name] for name in layout.levels]
        places = [at for at, column in enumerate(layout.columns) if column.label not in layout.levels]
        self.columns = [layout.columns[at] for at in places]
        super().__init__(layout.leaf.stored, layout.leaf.shape[0], layout.labels.take(places))

    def categories(self, block: Block) -> Any:
        if block.name not in self._categories:
            self._categories[block.name] = self._read_categories(block.name)
        return self._categories[block.name]

    def _read_categories(self, name: str) -> Any:
        meta = self.layout.group.child("meta")
        if meta is None or meta.kind != "group" or not meta.links.find(name):  # pandas stores no empty table
            return pd.Index([], np.float64)
        table = TableView(Layout(member_of(member_of(meta, name, LIBRARY), "meta", LIBRARY)), is_nested=True)
        if self._is_nested or table.shape[1] != 1:
            raise malformed(LIBRARY, f"the categories of {name!r} are not a plain vector")
        return columns.as_index(table.read_columns([0], range(table.shape[0]))[0])

    def _read_stored(self, wanted: list[Column], rows: Rows) -> list[Array]:
        """One pass over the chunks, which takes from each block the span of its wanted columns."""
        spans: dict[Block, range] = {}
        for column in wanted:
            span = spans.get(column.block, range(column.number, column.number))
            spans[column.block] = range(min(span.start, column.number), max(span.stop, column.number + 1))
        sizes = [np.dtype(f"V{len(span) * block.type.size}") for block, span in spans.items()]
        starts = [block.offset + span.start * block.type.size for block, span in spans.items()]
        pick, leaf, by_column = Pick((rows,)), self.layout.leaf, {}
        raws = leaf.read_fields(pick.selection(1), list(map(Field, starts, sizes, sizes)))
        for (block, span), raw in zip(spans.items(), raws):
            values = decode(leaf.volume, viewed(pick.in_order(raw, 1), block.type, (len(span),)), block.type)
            by_column[block] = np.ascontiguousarray(values.T)
        return [by_column[column.block][column.number - spans[column.block].start] for column in wanted]

    def _decode(self, column: Column, values: Array) -> Any:
        block = column.block
        if block.is_categorical:
            return columns.categorical(values, self.categories(block), block.is_ordered)
        if values.dtype.kind != "S":
            return columns.typed(values, block.dtype, block.zone)
        is_nullable = column.label == block.name and note(self.layout.leaf.node, f"{block.name}_meta") in ("string",)
        return as_text(self.layout.encoding.decode(values, block.gap), "string" if is_nullable else "str")

    def _single_index(self, values: Array) -> Any:
        column = self.layout.index
        block, info = column.block, self.layout.info(column.block.name)
        is_time = not block.is_categorical and columns.time_dtype(block.dtype) is not None
        values = columns.typed(values, block.dtype) if is_time else self._decode(column, values)
        index = columns.with_frequency(columns.as_index(values, as_label(info.get("index_name"))), info.get("freq"))
        if block.zone and index.dtype.kind == "M":
            index = index.tz_localize("UTC").tz_convert(block.zone)
        return _as_given(index, info)

    def _multi_index(self, stored: list[Array]) -> Any:
        levels = [columns.as_index(self._decode(*pair), pair[0].label) for pair in zip(self.levels, stored)]
        if note(self.layout.group, "pandas_type") == "frame_table":
            levels = [level.rename(None) if _UNNAMED_LEVEL.fullmatch(str(level.name)) else level for level in levels]
        return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]

    def read_part(self, places: list[int], rows: Rows) -> tuple[Any, list[Any]]:
        leading, wanted = self.levels or [self.layout.index], [self.columns[at] for at in places]
        stored = self._read_stored(leading + wanted, rows)
        index = self._multi_index(stored) if self.levels else self._single_index(stored[0])
        return index, list(map(self._decode, wanted, stored[len(leading) :]))

    def read_index(self, rows: Rows) -> Any:
        return self.read_part([], rows)[0]

    def read_columns(self, places: list[int], rows: Rows) -> list[Any]:
        wanted = [self.columns[at] for at in places]
        return list(map(self._decode, wanted, self._read_stored(wanted, rows)))


class TransposedView(FrameView):
    """A table written with `axes=["columns"]`, each of whose records is a column of the frame."""

    def __init__(self, table: TableView) -> None:
        self._table = table
        super().__init__(table.source, table.shape[1], table.read_index(range(table.shape[0])))

    @cached_property
    def _stored(self) -> Any:
        table = self._table
        return pd.DataFrame(dict(enumerate(table.read_columns(list(range(table.shape[1])), range(table.shape[0]))))).T

    def read_index(self, rows: Rows) -> Any:
        return take_rows(self._table.labels, rows)

    def read_columns(self, places: list[int], rows: Rows) -> list[Any]:
        return [take_rows(self._stored[at].array, rows).copy() for at in places]
