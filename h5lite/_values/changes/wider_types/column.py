"""A stored column as a change sees it, and what fitting new cells to it comes to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.datatypes import StoredType, StringType
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.rewrite import Convert
from h5lite._objects.nodes.source import Field
from h5lite._structures.global_heap import as_pointers
from h5lite._values.cells import Cells, Column, Data
from h5lite._values.changes.kinds import never_widened, restated
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.choices import exactly
from h5lite._values.columns.reader import fetch_cells
from h5lite._values.columns.slots import Slot
from h5lite._values.columns.writer import store_cells
from h5lite._values.python_types import registry
from h5lite._values.stored_types.text import EMPTY


class Fitted(NamedTuple):
    column: Column  # the new cells, with the spec and the type that the whole column now has
    convert: Convert | None = None  # old raw elements into that type, unless their bytes can stay


class OldColumn(NamedTuple):
    slot: Slot
    dataset: StoredDataset
    room: int = 0  # bytes by which its type's message may grow

    @property
    def spec(self) -> Spec:
        return self.slot.spec

    @property
    def type(self) -> StoredType:
        return self.slot.type

    @property
    def has_rows(self) -> bool:
        return bool(self.dataset.space.size)

    @property
    def _field(self) -> Field:
        return Field(self.slot.offset, raw_dtype(self.type), raw_dtype(self.type))

    def raw_fill(self) -> Array:
        """What an element that was never written holds, in shape (1,)."""
        return self.dataset.filled((1,), [self._field])[0]

    def raw_blocks(self) -> Iterator[Array]:
        """All its elements, a bounded piece at a time. Those that were never written come as one."""
        unseen = self.dataset.space.size
        for _, box in self.dataset.stored_boxes():
            (raw,) = self.dataset.read_fields(box, [self._field])
            unseen -= raw.size
            yield raw.reshape(-1)
        if unseen:
            yield self.raw_fill()

    def fetch(self, raw: Array) -> Data:
        return fetch_cells(self.slot.stored(raw), self.spec)

    def fetch_none(self) -> Data:
        return self.fetch(np.zeros(0, raw_dtype(self.type)))

    def blocks(self) -> Iterator[Data]:
        return map(self.fetch, self.raw_blocks())

    def has_gaps(self) -> bool:
        if not isinstance(self.type, StringType):
            return any(data.missing is not None for data in self.blocks())
        if not self.type.variable or self.spec.na == EMPTY:
            return False
        return not all(as_pointers(self.dataset.volume, raw)["address"].all() for raw in self.raw_blocks())

    def conformed(self, raw: Array, spec: Spec) -> Cells:
        """Some of the old elements under the column's new spec."""
        try:
            return restated(Kind(spec, place=self.slot.place), Cells(self.spec, self.fetch(raw)))
        except StaleHintError:  # by now it is too late to go on without the hint
            raise ConversionError("another program has stored other values here", "Read and write it anew") from None
        except ConversionError as error:
            kind = "type" if registry.is_number(spec) else f"{spec.type} type"
            cause = f"no {kind} holds both the new rows and the stored ones: {error._cause}"
            raise ConversionError(cause, "Convert them first") from None

    def check_may_widen(self, misfit: ConversionError) -> None:
        if self.spec.fixed:
            raise never_widened(misfit) from None


def stored_as(cells: Cells, stored: StoredType) -> Column:
    return store_cells(cells, exactly(stored))._replace(spec=cells.spec)


def rewritten(old: OldColumn, cells: Cells, stored: StoredType) -> Fitted:
    """The new cells and the old ones, both under the new cells' spec and in this type."""
    return Fitted(stored_as(cells, stored), lambda raw: stored_as(old.conformed(raw, cells.spec), stored).elements)
