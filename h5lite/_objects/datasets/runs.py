"""The variable-length data behind raw elements: going through it in bounded memory, and freeing it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from h5lite._edit.global_heap import release_runs
from h5lite._edit.transaction import Transaction
from h5lite._format import datatypes as types
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype, viewed
from h5lite._objects.datasets.description import SLAB_BYTES, Description
from h5lite._objects.nodes.heap_sizes import item_size, run_bytes
from h5lite._objects.nodes.source import field_view
from h5lite._structures.global_heap import as_pointers, read_runs
from h5lite._structures.volume import Volume


def _member(raw: Array, member: types.Member) -> Array:
    return field_view(raw, member.offset, raw_dtype(member.type))


def batches(volume: Volume, raw: Array, stored: StoredType) -> Iterator[Array]:
    """The elements in C order, in flat pieces that each point to a bounded number of bytes, or are one element."""
    if raw.size:
        numbers = np.cumsum(run_bytes(volume, raw, stored)) // SLAB_BYTES
        yield from np.split(raw.reshape(-1), np.flatnonzero(np.diff(numbers)) + 1)


def release_elements(edit: Transaction, raw: Array, stored: StoredType) -> None:
    """Free the variable-length data behind these elements."""
    if not (raw.size and types.has_pointers(stored)):
        return
    if isinstance(stored, types.CompoundType):
        for member in stored.members:
            release_elements(edit, _member(raw, member), member.type)
    elif isinstance(stored, types.ArrayType):
        release_elements(edit, viewed(raw, stored.base, stored.shape), stored.base)
    else:
        if isinstance(stored, types.SequenceType) and types.has_pointers(stored.base):
            items = np.array(read_runs(edit.volume, raw, stored.base.size).data)
            release_elements(edit, items.view(raw_dtype(stored.base)), stored.base)
        release_runs(edit, as_pointers(edit.volume, raw), item_size(stored))


def release_values(edit: Transaction, dataset: Description) -> None:
    """Free all the variable-length data that a dataset's own elements point to."""
    if types.has_pointers(dataset.type) and dataset.holds_its_elements:
        for _, box in dataset.stored_boxes():
            release_elements(edit, dataset.read_raw(box), dataset.type)


def release_replaced(edit: Transaction, old: Array, old_type: StoredType, new: Array, new_type: StoredType) -> None:
    """Free what the old elements point to, except where the new ones in their places carry the same pointers."""
    if not types.has_pointers(old_type):
        return
    if isinstance(old_type, types.CompoundType) and isinstance(new_type, types.CompoundType):
        successors = {member.name: member for member in new_type.members}
        for member in old_type.members:
            if successor := successors.get(member.name):
                release_replaced(edit, _member(old, member), member.type, _member(new, successor), successor.type)
    elif old_type.size == new_type.size:
        opaque = f"V{old_type.size}"
        release_elements(edit, old[old.view(opaque) != new.view(opaque)], old_type)
    elif not types.has_pointers(new_type):
        release_elements(edit, old, old_type)
