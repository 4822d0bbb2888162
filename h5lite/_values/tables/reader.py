"""The view of a compound: one dataset or attribute, or a group of column blocks."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dtypes import DType
from h5lite._format.layout import Chunked
from h5lite._hints.hint import Hint, StaleHintError
from h5lite._hints.specs import RecordLayout, Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import not_found
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import NO_CHOICES, Choice, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_series
from h5lite._values.columns.natural import ARRAY, COLUMN
from h5lite._values.columns.records import build_record
from h5lite._values.columns.slots import Slot, read_slots
from h5lite._values.picks import Pick
from h5lite._values.tables.compounds import PANDAS_CONTAINERS, is_flat
from h5lite._values.tables.frames import ColumnsView
from h5lite._values.view import SKIPPED, View, refuse_columns

_CLASS_NAMES = {
    "frame": "DataFrame",
    "series": "Series",
    "index": "MultiIndex",
    "ndarray": "ndarray",
    "recarray": "recarray",
    "scalar": "void",
}


def _natural_container(source: Source) -> str:
    if not source.shape:
        return "scalar"
    return "frame" if len(source.shape) == 1 and is_flat(source.type) else "ndarray"


class TableView(ColumnsView):
    def __init__(self, blocks: list[tuple[Source, Hint]], hint: Hint) -> None:
        self.blocks, self.source = blocks, blocks[0][0]
        container = hint.container or _natural_container(self.source)
        if container not in _CLASS_NAMES:
            raise StaleHintError
        self.class_name, self.is_pandas = _CLASS_NAMES[container], container in PANDAS_CONTAINERS
        self.slots = [
            Slot.of(block, member, own.columns.get(at), COLUMN if self.is_pandas else ARRAY)
            for block, own in blocks
            for at, member in enumerate(block.type.members if isinstance(block.type, types.CompoundType) else ())
        ]
        rows = min(block.shape for block, _ in blocks)  # in a file of 1.0.0, a crash may have left a block longer
        super().__init__(hint, rows if self.slots else rows[:1], [slot.name for slot in self.slots])
        self.container = container
        self._check_hint()
        if container != "frame":
            self.shape, self.has_attrs = self.rows, container == "series"

    def _check_hint(self) -> None:
        width = len(self.slots) - self.levels
        if self.hint.width not in (None, len(self.slots)) or width < 0 or (self.is_pandas and len(self.rows) != 1):
            raise StaleHintError
        if (self.container == "series" and width != 1) or (self.container == "index" and width):
            raise StaleHintError
        if len(self.hint.layout.names or self.slots) != len(self.slots):
            raise StaleHintError

    @property
    def sources(self) -> list[Source]:
        return [block for block, _ in self.blocks]

    def spec_of(self, number: int) -> Spec:
        return self.slots[number].spec

    def type_of(self, number: int) -> types.StoredType:
        return self.slots[number].type

    def source_of(self, number: int) -> Source:
        return self.slots[number].source

    def chunk_rows(self, number: int) -> int:
        source = self.slots[number].source
        return source.layout.shape[0] if isinstance(source, StoredDataset) and isinstance(source.layout, Chunked) else 1

    @property
    def stored_type(self) -> types.StoredType:
        return self.source.type if len(self.blocks) == 1 else super().stored_type

    @property
    def length(self) -> int:
        return super().length if self.container == "frame" else prod(self.rows)

    @property
    def dtype(self) -> DType:
        if self.is_pandas:
            return super().dtype[0] if self.container == "series" else super().dtype
        dtype: DType = self._read_records(Pick.nothing(self.rows), NO_CHOICES, None).dtype
        return dtype

    def names(self) -> list[Any]:
        if self.container == "series":
            return self.row_labels()
        return super().names() if self.is_pandas else list(self.hint.layout.names or self.members)

    def dimnames(self) -> list[list[Any] | None]:
        if not self.is_pandas:
            return View.dimnames(self)
        if self.container == "frame":
            return super().dimnames()
        return [self.row_labels() if self.has_row_labels else None]

    def read_columns(self, wanted: Sequence[tuple[int, Choice]], pick: Pick) -> list[Any]:
        """Each block's chunks are decoded once for all its columns."""
        values: dict[int, Any] = {}
        slots = [(self.slots[number], choice) for number, choice in wanted]
        for block in self.sources:
            places = [at for at, (slot, _) in enumerate(slots) if slot.source is block]
            if places:
                values.update(zip(places, read_slots([slots[at] for at in places], pick)))
        return [values[at] for at in range(len(wanted))]

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        if self.container == "frame":
            return super().read(pick, scope, columns)
        pick = pick or Pick.everything(self.shape)
        if self.is_pandas:
            refuse_columns(columns)
            return self._read_vector(pick, scope)
        values = self._read_records(pick, scope, columns)
        if values is SKIPPED:
            return values
        values = pick.finish(values.view(np.recarray) if self.container == "recarray" else values, len(self.rows))
        return values[()] if self.container == "scalar" else values

    def _read_vector(self, pick: Pick, scope: Scope) -> Any:
        """A Series, or a MultiIndex."""
        if self.container == "index":
            value = self.read_with_index([], pick)[0]
        else:
            own = scope.member(self.members[-1])
            choice = self.choose(self.levels, own if own.named else scope)
            if choice.word == "skip":
                return SKIPPED
            index, (values,) = self.read_with_index([(self.levels, choice)], pick)
            value = as_series(values, index, literals.key_from(self.hint.name))
        return next(iter(value)) if isinstance(pick.axes[0], int) else value

    def _read_records(self, pick: Pick, scope: Scope, columns: list[Any] | None) -> Any:
        known = self.names()
        for name in columns or ():
            if name not in known:
                raise not_found(f"column as {name!r}", str(name), known, "h5_names")
        numbers = {name: number for number, name in enumerate(known)}
        choices = {name: self.choose(number, scope.member(name)) for name, number in numbers.items()}
        wanted = [name for name in (known if columns is None else columns) if choices[name].word != "skip"]
        if not wanted:
            return SKIPPED
        fields = self.read_columns([(numbers[name], choices[name]) for name in wanted], pick)
        shape = tuple(len(pick.kept(axis)) for axis in range(len(self.rows)))
        layout = self.hint.layout if wanted == known else RecordLayout()
        return build_record(layout, wanted, list(map(np.asarray, fields)), shape)
