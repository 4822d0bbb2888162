"""Raw elements as another file, or another place in the same file, must spell them: with addresses of their own."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from h5lite._edit.global_heap import store_runs
from h5lite._edit.transaction import Transaction
from h5lite._format import datatypes as types
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype, viewed
from h5lite._format.ragged import Ragged
from h5lite._objects.datasets.parts import fitted_type
from h5lite._objects.datasets.runs import batches
from h5lite._objects.nodes.references import NEW_OBJECT, decode_target, heap_object
from h5lite._objects.nodes.source import field_view
from h5lite._structures.global_heap import read_object, read_runs
from h5lite._structures.volume import Volume


class Translator:
    """`new_address` gives the object that a reference is to lead to, or None for a null reference."""

    def __init__(self, edit: Transaction, source: Volume, new_address: Callable[[int], int | None]) -> None:
        self.edit, self._source, self._new_address = edit, source, new_address

    def fitted(self, stored: StoredType) -> StoredType:
        """A type of the source file as the target file spells it."""
        widths = self.edit.widths
        return fitted_type(self.edit, stored if widths == self._source.widths else types.adapted(stored, widths))

    def translate(self, raw: Array, stored: StoredType) -> Array:
        new = self.fitted(stored)
        if not types.has_addresses(stored):
            return raw.view(raw_dtype(new))
        if isinstance(stored, types.CompoundType):
            result = np.zeros(raw.shape, raw_dtype(new))
            for name, offset, member in stored.members:
                result[name] = self.translate(field_view(raw, offset, raw_dtype(member)), member)
            return result
        if isinstance(stored, types.ArrayType):
            pieces = [self.translate(viewed(raw, stored.base, stored.shape), stored.base).tobytes()]
        elif isinstance(stored, types.ReferenceType):
            pieces = [self._reference(element, stored).ljust(new.size, b"\0") for element in raw.reshape(-1).tolist()]
        else:
            pieces = [self._runs(batch, stored) for batch in batches(self._source, raw, stored)]
        return np.frombuffer(b"".join(pieces), raw_dtype(new)).reshape(raw.shape)

    def _runs(self, pointers: Array, stored: StoredType) -> bytes:
        base = stored.base if isinstance(stored, types.SequenceType) else types.UINT8
        runs = read_runs(self._source, pointers, base.size)
        items = self.translate(np.ascontiguousarray(runs.data).view(raw_dtype(base)), base)
        moved = Ragged(items.view(np.uint8), runs.lengths // base.size * items.itemsize, runs.missing)
        return store_runs(self.edit, moved, items.itemsize).tobytes()

    def add_object(self, data: bytes) -> bytes:
        """The length, collection and index of a new object in the global heap."""
        return store_runs(self.edit, Ragged.of([data]), 1).tobytes()

    def _reference(self, element: bytes, stored: types.ReferenceType) -> bytes:
        widths, target = self.edit.widths, decode_target(self._source, element, stored)
        if target is None:
            return b""
        address = target.address if target.file else self._new_address(target.address)
        if address is None:
            return b""
        if stored.kind == types.OBJECT_REFERENCE:
            return widths.address(address)
        place = heap_object(self._source, element, stored)
        if place is None:
            return bytes([NEW_OBJECT, 0, widths.offsets]) + widths.address(address)
        body = read_object(self._source, *place)
        if stored.kind == types.REGION_REFERENCE:
            return self.add_object(widths.address(address) + body[self._source.widths.offsets :])[4:]
        token = body[: 1 + body[0]] if target.file else bytes([widths.offsets]) + widths.address(address)
        return element[:2] + self.add_object(token + body[1 + body[0] :])


def fill_copies(edit: Transaction, fill: bytes, stored: StoredType, count: int) -> Array:
    """Elements that each own a copy of a variable-length fill value, since overwriting one frees what it points to."""
    shared = np.frombuffer(fill * count, raw_dtype(stored))
    return Translator(edit, edit.volume, lambda address: address).translate(shared, stored).view(f"V{stored.size}")
