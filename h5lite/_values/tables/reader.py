"""The view of a table: one compound dataset or attribute, or a group of column blocks."""

from __future__ import annotations

from functools import cached_property
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import DType
from h5lite._hints.hint import Hint, StaleHintError
from h5lite._hints.specs import RecordLayout
from h5lite._objects.nodes.node import not_found
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import AUTO, NO_CHOICES, Choice, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_list, as_series, column_positions, read_index
from h5lite._values.columns.natural import ARRAY, COLUMN
from h5lite._values.columns.reader import text_index
from h5lite._values.columns.records import build_record
from h5lite._values.columns.slots import Slot, read_slots, scale_of
from h5lite._values.picks import Pick
from h5lite._values.python_types.strings import PANDAS_DEFAULT
from h5lite._values.tables.writer import is_flat
from h5lite._values.view import SKIPPED, View, refuse_columns

PANDAS_CONTAINERS = ("frame", "series", "index")
_CLASS_NAMES = {
    "frame": "DataFrame",
    "series": "Series",
    "index": "MultiIndex",
    "ndarray": "ndarray",
    "recarray": "recarray",
    "scalar": "void",
}
_MOST_BLOCKS = 100  # pandas calls a frame with more blocks fragmented, and warns at the next insert


def _natural_container(source: Source) -> str:
    if not source.shape:
        return "scalar"
    return "frame" if len(source.shape) == 1 and is_flat(source.type) else "ndarray"


class TableView(View):
    def __init__(self, blocks: list[tuple[Source, Hint]], hint: Hint) -> None:
        self.blocks, self.hint, self.source = blocks, hint, blocks[0][0]
        self.container = hint.container or _natural_container(self.source)
        if self.container not in _CLASS_NAMES:
            raise StaleHintError
        self.class_name, self.is_pandas = _CLASS_NAMES[self.container], self.container in PANDAS_CONTAINERS
        self.described, self.levels = hint.row_index, hint.row_index.columns
        self.slots = [
            Slot.of(block, member, own.columns.get(at), COLUMN if self.is_pandas else ARRAY)
            for block, own in blocks
            for at, member in enumerate(block.type.members if isinstance(block.type, types.CompoundType) else ())
        ]
        # A crash between two blocks' appends leaves one longer.
        self.rows: Shape = min(block.shape for block, _ in blocks)[: None if self.slots else 1]
        self._check_hint()
        self.shape = (*self.rows, len(self.data_slots)) if self.container == "frame" else self.rows
        self.has_attrs = self.container in ("frame", "series")

    def _check_hint(self) -> None:
        width = len(self.slots) - self.levels
        if self.hint.width not in (None, len(self.slots)) or width < 0 or (self.is_pandas and len(self.rows) != 1):
            raise StaleHintError
        if width != {"series": 1, "index": 0}.get(self.container, width):
            raise StaleHintError
        if len(self.hint.layout.names or self.slots) != len(self.slots):
            raise StaleHintError

    @property
    def sources(self) -> list[Source]:
        return [block for block, _ in self.blocks]

    @property
    def lazy_shape(self) -> Shape:
        return self.rows

    @property
    def length(self) -> int:
        return self.shape[1] if self.container == "frame" else prod(self.rows)

    @property
    def data_slots(self) -> list[Slot]:
        return self.slots[self.levels :]

    @property
    def dtype(self) -> DType:
        if not self.is_pandas:
            dtype: DType = (
                self._read_records(Pick(tuple(range(0) for _ in self.rows)), NO_CHOICES, None).dtype
                if self.rows
                else self.read(None, NO_CHOICES).dtype
            )
            return dtype
        dtypes = [own if isinstance(own := slot.empty().dtype, np.dtype) else object for slot in self.data_slots]
        return np.dtype(
            dtypes[0]
            if self.container == "series"
            else [(slot.name, own) for slot, own in zip(self.data_slots, dtypes)]
        )

    @cached_property
    def labels(self) -> Any:
        """The columns, as a pandas Index."""
        if self.hint.column_index is not None:
            labels = literals.index_from(self.hint.column_index)
        else:
            labels = text_index([slot.name for slot in self.data_slots], self.hint.column_text or PANDAS_DEFAULT)
        if len(labels) != len(self.data_slots):
            raise StaleHintError
        return labels

    def names(self) -> list[Any]:
        if self.container == "series":
            return as_list(self._index(Pick.everything(self.rows)))
        if self.is_pandas and self.hint.column_index is not None:
            return as_list(self.labels)
        return list(self.hint.layout.names or [slot.name for slot in self.data_slots])

    def dimnames(self) -> list[list[Any] | None]:
        if not self.is_pandas:
            return super().dimnames()
        has_labels = self.levels or self.described.numbering or scale_of(self.source, 0, self.rows[0])
        rows = as_list(self._index(Pick.everything(self.rows))) if has_labels else None
        return [rows, self.names()] if self.container == "frame" else [rows]

    def _read_columns(self, wanted: list[tuple[Slot, Choice]], pick: Pick) -> list[Any]:
        order = sorted(range(len(wanted)), key=lambda at: id(wanted[at][0].source))
        values: list[Any] = [None] * len(wanted)
        for _, group in groupby(order, key=lambda at: id(wanted[at][0].source)):
            places = list(group)
            for at, column in zip(places, read_slots([wanted[at] for at in places], pick)):
                values[at] = column
        return values

    def _index(self, pick: Pick, levels: list[Any] | None = None) -> Any:
        if levels is None:
            levels = self._read_columns([(slot, AUTO) for slot in self.slots[: self.levels]], pick)
        return read_index(self.source, self.described, self.rows[0], pick.kept(0), levels)

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        pick = pick or Pick.everything(self.shape)
        if not self.is_pandas:
            values = self._read_records(pick, scope, columns)
            if values is SKIPPED:
                return values
            values = pick.finish(values.view(np.recarray) if self.container == "recarray" else values, len(self.rows))
            return values[()] if self.container == "scalar" else values
        if self.container == "frame":
            return self._read_frame(pick, scope, columns)
        refuse_columns(columns)
        chosen = [
            (slot, slot.choose(own if (own := scope.member(slot.name)).named else scope)) for slot in self.data_slots
        ]
        if any(choice.word == "skip" for _, choice in chosen):
            return SKIPPED
        arrays = self._read_columns([(slot, AUTO) for slot in self.slots[: self.levels]] + chosen, pick)
        value = index = self._index(pick, arrays[: self.levels])
        if self.container == "series":
            value = as_series(arrays[-1], index, literals.from_literal(self.hint.name))
        return next(iter(value)) if isinstance(pick.axes[0], int) else value

    def _read_frame(self, pick: Pick, scope: Scope, columns: list[Any] | None) -> Any:
        import pandas as pd

        labels, slots = self.labels, self.data_slots
        if columns is not None:
            places = column_positions(labels, columns)
        else:
            places = list(map(int, pick.kept(1) if len(pick.axes) > 1 else range(len(slots))))
        scopes = (
            [scope.member(label, slot.name) for label, slot in zip(labels, slots)]
            if scope.rules
            else [scope] * len(slots)
        )
        chosen = [(at, choice) for at in places if (choice := slots[at].choose(scopes[at])).word != "skip"]
        rows = Pick(pick.axes[:1])
        arrays = self._read_columns(
            [(slot, AUTO) for slot in self.slots[: self.levels]] + [(slots[at], choice) for at, choice in chosen], rows
        )
        index, arrays = self._index(rows, arrays[: self.levels]), arrays[self.levels :]
        # A Series keeps pandas from guessing at what the objects are.
        data = {at: as_series(array) if array.dtype == object else array for at, array in enumerate(arrays)}
        frame = pd.DataFrame(data, pd.RangeIndex(len(index)), copy=len(data) > _MOST_BLOCKS)
        places = [at for at, _ in chosen]
        frame.index, frame.columns = index, labels if places == list(range(len(slots))) else labels.take(places)
        return frame

    def _read_records(self, pick: Pick, scope: Scope, columns: list[Any] | None) -> Any:
        known = self.names()
        for name in columns or ():
            if name not in known:
                raise not_found(f"column as {name!r}", str(name), known, "h5_names")
        by_name = dict(zip(known, self.slots))
        choices = {name: slot.choose(scope.member(name)) for name, slot in by_name.items()}
        wanted = [name for name in (known if columns is None else columns) if choices[name].word != "skip"]
        if not wanted:
            return SKIPPED
        fields = self._read_columns([(by_name[name], choices[name]) for name in wanted], pick)
        shape = tuple(len(pick.kept(axis)) for axis in range(len(self.rows)))
        layout = self.hint.layout if wanted == known else RecordLayout()
        return build_record(layout, wanted, list(map(np.asarray, fields)), shape)
