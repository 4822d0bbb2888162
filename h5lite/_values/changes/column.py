"""A stored column as an append sees it, and what fitting new cells to it comes to."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import rows_of
from h5lite._objects.nodes.source import Field
from h5lite._values.cells import Column, Data
from h5lite._values.columns.natural import COLUMN
from h5lite._values.columns.reader import fetch_cells
from h5lite._values.columns.slots import Slot
from h5lite._values.python_types.registry import family_of


class Fitted(NamedTuple):
    column: Column  # the new rows, with the spec and the type that the whole column now has
    convert: Callable[[Array], Elements] | None = None  # old raw rows into that type, unless their bytes can stay


class OldColumn(NamedTuple):
    slot: Slot
    rows: int  # how many stay
    room: int  # bytes by which its type's message may grow

    @property
    def spec(self) -> Spec:
        return self.slot.spec

    @property
    def type(self) -> StoredType:
        return self.slot.type

    def fetch(self, raw: Array) -> Data:
        return fetch_cells(self.slot.stored(raw), self.spec)

    def fetch_none(self) -> Data:
        return self.fetch(np.zeros(0, raw_dtype(self.type)))

    def fetch_first(self) -> Data:
        return self._replace(rows=min(1, self.rows)).fetch_all()

    def fetch_all(self) -> Data:
        source, dtype = self.slot.source, raw_dtype(self.type)
        (raw,) = source.read_fields(rows_of(source.shape, 0, self.rows), [Field(self.slot.offset, dtype, dtype)])
        return self.fetch(raw)

    def mismatch(self, new: Spec) -> ConversionError:
        ours, theirs = (" ".join(filter(None, (spec.type, spec.freq))) for spec in (self.spec, new))
        theirs = "over-64-bit integer" if theirs == "integer" else theirs
        return ConversionError(f"{theirs} values can't be appended to these {ours} values. Convert them first")

    def check_may_widen(self, misfit: ConversionError) -> None:
        if self.spec.fixed:
            raise ConversionError(
                f"{misfit._cause}, and a type chosen with as_ is never widened. Write the data anew"
            ) from None

    def able_to_miss(self, spec: Spec) -> Spec:
        """The spec of the nearest kind of array that can hold a missing value."""
        family, holder = family_of(spec), spec.holder
        if holder == "unicode" or (holder == "strings" and spec.na is None):
            return Spec("text", "object")
        if family not in ("int", "uint", "bool") or holder not in (None, "sparse"):
            return spec
        if self.slot.place == COLUMN:
            return spec._replace(holder="nullable")
        return spec._replace(holder="object") if family == "bool" else spec._replace(type="float64")
