"""Putting variable-length data in the global heap, and giving its space back."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5lite._edit.free_space import straddles
from h5lite._edit.patches import Phase
from h5lite._edit.transaction import Helper, Transaction
from h5lite._errors import ConversionError, FormatError
from h5lite._format import collection as codec
from h5lite._format.collection import DEAD, HEAD, SMALLEST_COLLECTION
from h5lite._format.ragged import Ragged
from h5lite._structures.global_heap import collection_size, read_collection

# Small enough that a partial read stays cheap, and that a collection never reaches 65,535 objects.
_LARGEST_COLLECTION = 1 << 18
_LARGEST_RESUMED = 1 << 16
_MOST_HELD_DEPARTURES = 1 << 19


class _OpenCollection(NamedTuple):
    """A collection with room, which the small values of one transaction share."""

    address: int
    size: int
    used: int
    next_index: int
    is_live_head: bool = False  # whether the committed file has the head of its free space at `used`

    def has_room(self, size: int) -> bool:
        return size <= self.size - self.used and self.next_index + size // HEAD < 0xFFFF


class _Collections(Helper):
    """What one transaction has under way in the global heap."""

    rank = 1

    def __init__(self, edit: Transaction) -> None:
        super().__init__(edit)
        self._open: dict[None, _OpenCollection] = {}  # at most one
        self._departed: dict[int, tuple[int, NDArray[np.int64]]] = {}  # a collection, and (index, size) of objects
        self._serial = itertools.count()
        self._unsettled = 0

    def resume(self, address: int) -> None:
        volume = self.edit.volume
        if not self._open and collection_size(volume, address) <= _LARGEST_RESUMED:
            block, contents = read_collection(volume, address)
            if not straddles(address + contents.used, HEAD):
                resumed = _OpenCollection(address, len(block), contents.used, len(contents.sizes), is_live_head=True)
                self.edit.undo.put(self._open, None, resumed)

    def with_room(self, size: int) -> _OpenCollection | None:
        """None if objects of this size need collections of their own."""
        current = self._open.get(None)
        if current is not None and current.has_room(size):
            return current
        if size > SMALLEST_COLLECTION - HEAD:
            return None
        address = self.edit.add(codec.collection_head(SMALLEST_COLLECTION).ljust(SMALLEST_COLLECTION, b"\0"))
        return _OpenCollection(address, SMALLEST_COLLECTION, HEAD, 1)

    def add(self, collection: _OpenCollection, objects: bytes, count: int) -> None:
        """The new objects hide in the old free space, until one write replaces that space's head."""
        edit, at, next_index = self.edit, collection.address + collection.used, collection.next_index + count
        room = collection.size - collection.used - len(objects)
        if room >= HEAD and straddles(at + len(objects), HEAD):  # so that a later append can overwrite the next head
            objects += codec.object_head(next_index, 0, DEAD)
            next_index, room = next_index + 1, room - HEAD
        tail = objects + codec.free_space_head(room)
        if collection.is_live_head:
            edit.patch(at, tail[:HEAD], Phase.HEAPS)
            edit.patch(at + HEAD, tail[HEAD:], Phase.UNSEEN)
        else:
            edit.patch(at, tail, Phase.UNSEEN)
        edit.volume.cache.forget(("collection", collection.address))
        filled = _OpenCollection(collection.address, collection.size, collection.size - room, next_index)
        edit.undo.put(self._open, None, filled)

    def release(self, address: int, objects: NDArray[np.int64]) -> None:
        self.edit.undo.put(self._departed, next(self._serial), (address, objects))
        self._unsettled += len(objects) + 32

    def trim(self) -> None:
        if self._unsettled >= _MOST_HELD_DEPARTURES:
            self.finish()

    def finish(self) -> None:
        edit, by_address = self.edit, dict[int, list[NDArray[np.int64]]]()
        for key, (address, objects) in list(self._departed.items()):
            by_address.setdefault(address, []).append(objects)
            edit.undo.pop(self._departed, key)
        self._unsettled = 0
        for address, parts in by_address.items():
            with suppress(FormatError):  # when unsure whether space is free, leave it
                is_freed = _settle(edit, address, np.concatenate(parts))
                if is_freed and any(current.address == address for current in self._open.values()):
                    edit.undo.pop(self._open, None)


def resume_collection(edit: Transaction, address: int) -> None:
    """Let the next small values go into an existing collection, so that one-row appends don't bloat the file."""
    edit.helper(_Collections).resume(address)


def store_runs(edit: Transaction, runs: Ragged, item_size: int) -> NDArray[Any]:
    """Store each run as an object of its own, since libhdf5 frees one when it overwrites its pointer."""
    lengths = runs.lengths.reshape(-1)
    present = None if runs.missing is None else ~runs.missing.reshape(-1)
    sizes = lengths if present is None else lengths[present]
    pointers = np.zeros(len(sizes), codec.pointer_dtype(edit.widths))
    if len(sizes):
        if sizes.max() >> 32:
            raise ConversionError("one element is 4 GiB or more, which HDF5 can't point to. Split it, or use bytes")
        pointers["length"] = sizes if item_size == 1 else sizes // item_size
        first = 0
        for address, indexes in _store_objects(edit, runs.data, sizes):
            own = pointers[first : first + len(indexes)]
            own["address"], own["index"] = address, indexes
            first += len(indexes)
    elements = pointers.view(f"V{pointers.itemsize}")
    if present is not None:
        elements, stored = np.zeros(len(lengths), elements.dtype), elements
        elements[present] = stored
    return elements.reshape(runs.shape)


def _store_objects(
    edit: Transaction, data: NDArray[np.uint8], sizes: NDArray[np.int64]
) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """For each collection that they go into, its address and their indexes there."""
    ends, collections = np.cumsum(codec.footprints(sizes)), edit.helper(_Collections)
    shared = collections.with_room(int(ends[-1]))
    if shared is not None:
        collections.add(shared, codec.encode_objects(data, sizes, shared.next_index).tobytes(), len(sizes))
        yield shared.address, shared.next_index + np.arange(len(sizes))
        return
    cuts = np.searchsorted(ends, np.arange(0, ends[-1], _LARGEST_COLLECTION), "right")
    start = 0
    for first, stop in itertools.pairwise(sorted({0, *cuts.tolist(), len(sizes)})):
        own_sizes = sizes[first:stop]
        end = start + int(own_sizes.sum())
        yield edit.add(_collection_of(data[start:end], own_sizes)), np.arange(1, len(own_sizes) + 1)
        start = end


def _collection_of(data: NDArray[np.uint8], sizes: NDArray[np.int64]) -> bytes:
    objects = codec.encode_objects(data, sizes, 1)
    size = max(SMALLEST_COLLECTION, HEAD + len(objects))
    parts = codec.collection_head(size), objects.data, codec.free_space_head(size - HEAD - len(objects))
    return b"".join(parts).ljust(size, b"\0")


def release_runs(edit: Transaction, pointers: NDArray[Any], item_size: int) -> None:
    """Let go of what these pointers point to."""
    pointers = pointers[pointers["address"] != 0]
    pointers = pointers[np.argsort(pointers["address"], kind="stable")]
    addresses, starts = np.unique(pointers["address"], return_index=True)
    objects = np.stack([pointers["index"], pointers["length"].astype(np.int64) * item_size], axis=1)
    for address, part in zip(addresses.tolist(), np.split(objects, starts[1:])):
        edit.helper(_Collections).release(address, part)


def _settle(edit: Transaction, address: int, objects: NDArray[np.int64]) -> bool:
    """Free a collection that holds nothing else, and say so. In one that does, mark these objects as dead."""
    block = edit.volume.read(address, collection_size(edit.volume, address), "global heap collection")
    indexes, sizes = objects.T
    is_full = HEAD + codec.footprints(sizes).sum() == len(block)
    if not (is_full and codec.guess_starts(np.frombuffer(block, np.uint8, offset=HEAD), indexes, sizes) is not None):
        contents = read_collection(edit.volume, address, block)[1]
        leaving = contents.live.intersection(indexes.tolist())
        if leaving != contents.live:
            _mark_dead(edit, address, block, contents.starts[list(leaving)])
            return False
    edit.free([(address, len(block))])
    return True


def _mark_dead(edit: Transaction, address: int, block: bytes, starts: NDArray[np.int64]) -> None:
    if len(starts):
        words = np.frombuffer(bytearray(block), "<u2", len(block) // 2)
        counts = (starts - HEAD) // 2 + 1  # the reference count is the second word of an object's head
        words[counts] = DEAD
        first, last = int(counts.min()), int(counts.max())
        edit.patch(address + 2 * first, words[first : last + 1].tobytes(), Phase.TIDY)
        edit.volume.cache.forget(("collection", address))
