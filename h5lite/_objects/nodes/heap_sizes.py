"""How much variable-length data a dataset has in the global heap, told from its pointers alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, raw_dtype, viewed
from h5lite._objects.nodes.selection import Selection
from h5lite._objects.nodes.source import Source, field_view
from h5lite._structures.global_heap import as_pointers
from h5lite._structures.volume import Volume


def heap_sizes(source: Source, selection: Selection | None) -> Iterator[Array]:
    """The bytes that each pointer of the selected elements points to. Pointers within those are not followed."""
    if types.has_pointers(source.type):
        yield from _pointed_to(source.volume, source.read_raw(selection), source.type)


def item_size(stored: types.StoredType) -> int:
    """Of what a variable-length type's length counts."""
    return stored.base.size if isinstance(stored, types.SequenceType) else 1


def run_bytes(volume: Volume, raw: Array, stored: types.StoredType) -> Array:
    """How many bytes each element points to, in C order."""
    total = np.zeros(raw.size, np.int64)
    if raw.size and types.has_pointers(stored):
        for sizes in _pointed_to(volume, raw, stored):
            total += sizes.reshape(raw.size, -1).sum(axis=1)
    return total


def _pointed_to(volume: Volume, raw: Array, stored: types.StoredType) -> Iterator[Array]:
    if isinstance(stored, types.CompoundType):
        for _, offset, member in stored.members:
            if types.has_pointers(member):
                yield from _pointed_to(volume, field_view(raw, offset, raw_dtype(member)), member)
    elif isinstance(stored, types.ArrayType):
        yield from _pointed_to(volume, viewed(raw, stored.base, (prod(stored.shape),)), stored.base)
    else:
        yield as_pointers(volume, raw)["length"].reshape(raw.shape).astype(np.int64) * item_size(stored)


def rows_within(sources: Sequence[Source], rows: range, most_bytes: int) -> range:
    """The first of the rows, and one at least, whose variable-length data takes no more than `most_bytes`."""
    total = np.zeros(len(rows), np.int64)
    for source in sources:
        if rows and source.space.size and source.shape[:1] >= (rows.stop,):
            for sizes in heap_sizes(source, (rows, *map(range, source.shape[1:]))):
                total += sizes.reshape(len(rows), -1).sum(axis=1)
    return rows[: max(1, int(np.searchsorted(total.cumsum(), most_bytes, "right")))]
