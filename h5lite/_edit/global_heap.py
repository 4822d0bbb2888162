"""Putting variable-length data in the global heap, and giving its space back."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5lite._edit.free_space import straddles
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, FormatError
from h5lite._format import collection as codec
from h5lite._format.collection import DEAD, HEAD, SMALLEST_COLLECTION
from h5lite._format.ragged import Ragged
from h5lite._runtime.workers import in_order
from h5lite._structures.global_heap import collection_size, read_collection

# Small enough that a partial read stays cheap, and that a collection never reaches 65,535 objects.
_LARGEST_COLLECTION = 1 << 18
_LARGEST_RESUMED = 1 << 16


class _OpenCollection:
    """A collection with room, which the small values of one transaction share."""

    def __init__(self, edit: Transaction, address: int, block: bytes, used: int, next_index: int) -> None:
        self.address, self.block = address, bytearray(block)
        self.start = self.used = used
        self.next_index = next_index
        edit.show(address, self.block)

    def has_room(self, size: int) -> bool:
        return size <= len(self.block) - self.used and self.next_index + size // HEAD < 0xFFFF

    def add(self, edit: Transaction, data: NDArray[np.uint8], sizes: NDArray[np.int64]) -> int:
        first, objects = self.next_index, codec.encode_objects(data, sizes, self.next_index).tobytes()
        self.next_index += len(sizes)
        end = self.used + len(objects)
        if straddles(self.address + end, HEAD) and end + HEAD <= len(self.block):
            objects += codec.object_head(self.next_index, 0, DEAD)  # so that a later append can overwrite the next head
            self.next_index += 1
        tail = objects + codec.free_space_head(len(self.block) - self.used - len(objects))
        self.block[self.used : self.used + len(tail)] = tail
        self.used += len(objects)
        edit.volume.cache.forget(("collection", self.address))
        return first

    def extend_in_place(self, edit: Transaction) -> None:
        """The new objects hide in the old free space, until one write replaces that space's head."""
        if self.used > self.start:
            edit.prepare(self.address + self.start + HEAD, bytes(self.block[self.start + HEAD : self.used + HEAD]))
            edit.publish((self.address + self.start, bytes(self.block[self.start : self.start + HEAD])), first=True)


class _HeapState:
    """What one transaction has under way in the global heap."""

    def __init__(self, edit: Transaction) -> None:
        self.edit = edit
        self.resumed: _OpenCollection | None = None
        self.fresh: list[_OpenCollection] = []
        self.departed: dict[int, list[NDArray[np.int64]]] = {}  # (index, size) of objects, by collection

    def finish(self) -> None:
        for collection in self.fresh:
            self.edit.write(collection.address, collection.block)
        if self.resumed:
            self.resumed.extend_in_place(self.edit)
        for address, parts in self.departed.items():
            with suppress(FormatError):  # when unsure whether space is free, leave it
                _settle(self.edit, address, np.concatenate(parts))


def resume_collection(edit: Transaction, address: int) -> None:
    """Let the next small values go into an existing collection, so that one-row appends don't bloat the file."""
    if collection_size(edit.volume, address) <= _LARGEST_RESUMED:
        block, contents = read_collection(edit.volume, address)
        if not straddles(address + contents.used, HEAD):
            state = edit.helper(_HeapState)
            state.resumed = state.resumed or _OpenCollection(edit, address, block, contents.used, len(contents.sizes))


def _shared_collection(edit: Transaction, size: int) -> _OpenCollection | None:
    state = edit.helper(_HeapState)
    current = state.fresh[-1] if state.fresh else state.resumed
    if current is not None and current.has_room(size):
        return current
    if size > SMALLEST_COLLECTION - HEAD:
        return None
    block = codec.collection_head(SMALLEST_COLLECTION).ljust(SMALLEST_COLLECTION, b"\0")
    state.fresh.append(_OpenCollection(edit, edit.allocate(len(block)), block, HEAD, 1))
    return state.fresh[-1]


def store_runs(edit: Transaction, runs: Ragged, item_size: int) -> NDArray[Any]:
    """Store each run as an object of its own, since libhdf5 frees one when it overwrites its pointer."""
    pointers = np.zeros(runs.lengths.size, codec.pointer_dtype(edit.widths))
    present = slice(None) if runs.missing is None else np.flatnonzero(~runs.missing)
    sizes = runs.lengths.reshape(-1)[present]
    if len(sizes):
        if sizes.max() >> 32:
            raise ConversionError("one element is 4 GiB or more, which HDF5 can't point to. Split it, or use bytes")
        ends = np.cumsum(codec.footprints(sizes))
        if shared := _shared_collection(edit, int(ends[-1])):
            addresses: Any = shared.address
            indexes = shared.add(edit, runs.data, sizes) + np.arange(len(sizes))
        else:
            addresses, indexes = _write_collections(edit, runs.data, sizes, ends)
        pointers["length"][present] = sizes if item_size == 1 else sizes // item_size
        pointers["address"][present], pointers["index"][present] = addresses, indexes
    return pointers.view(f"V{pointers.itemsize}").reshape(runs.shape)


def _write_collections(
    edit: Transaction, data: NDArray[np.uint8], sizes: NDArray[np.int64], ends: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    cuts = np.searchsorted(ends, np.arange(0, ends[-1], _LARGEST_COLLECTION), "right")
    bounds = sorted({0, *cuts.tolist(), len(sizes)})
    offsets = [0, *np.cumsum(np.add.reduceat(sizes, bounds[:-1])).tolist()]

    def build(number: int) -> bytes:
        objects = codec.encode_objects(
            data[offsets[number] : offsets[number + 1]], sizes[bounds[number] : bounds[number + 1]], 1
        )
        size = max(SMALLEST_COLLECTION, HEAD + len(objects))
        parts = codec.collection_head(size), objects.data, codec.free_space_head(size - HEAD - len(objects))
        return b"".join(parts).ljust(size, b"\0")

    counts = np.diff(bounds)
    addresses = [edit.add(block) for block in in_order(build, range(len(counts)), len(counts), _LARGEST_COLLECTION)]
    return np.repeat(addresses, counts), np.arange(1, len(sizes) + 1) - np.repeat(bounds[:-1], counts)


def release_runs(edit: Transaction, pointers: NDArray[Any], item_size: int) -> None:
    """Let go of what these pointers point to."""
    pointers = pointers[pointers["address"] != 0]
    pointers = pointers[np.argsort(pointers["address"], kind="stable")]
    addresses, starts = np.unique(pointers["address"], return_index=True)
    objects = np.stack([pointers["index"], pointers["length"].astype(np.int64) * item_size], axis=1)
    departed = edit.helper(_HeapState).departed
    for address, part in zip(addresses.tolist(), np.split(objects, starts[1:])):
        departed.setdefault(address, []).append(part)


def _settle(edit: Transaction, address: int, objects: NDArray[np.int64]) -> None:
    """Free a collection that holds nothing else. In one that does, mark these objects as dead."""
    block = edit.volume.read(address, collection_size(edit.volume, address), "global heap collection")
    indexes, sizes = objects.T
    is_full = HEAD + codec.footprints(sizes).sum() == len(block)
    if not (is_full and codec.guess_starts(block, indexes, sizes) is not None):
        contents = read_collection(edit.volume, address, block)[1]
        leaving = contents.live.intersection(indexes.tolist())
        if leaving != contents.live:
            marked = np.frombuffer(bytearray(block), "<u2", len(block) // 2)
            marked[(contents.starts[list(leaving)] - HEAD) // 2 + 1] = DEAD
            edit.tidy(address, marked.tobytes())
            return
    edit.free([(address, len(block))])
