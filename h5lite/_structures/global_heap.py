"""Following variable-length pointers into the global heap."""

from __future__ import annotations

from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5lite._errors import damaged
from h5lite._format.collection import (
    HEAD,
    SIGNATURE,
    Contents,
    decode_contents,
    decode_objects,
    footprints,
    pointer_dtype,
    verify_objects,
)
from h5lite._format.ragged import Ragged, byte_table, gather
from h5lite._structures.volume import Volume

_WHAT = "global heap collection"
_FEW = 16  # fewer pointers than this are followed faster without numpy
_BATCH_BYTES = 1 << 20  # of collections that are taken apart as one, in steps long enough for other threads to run


def collection_size(volume: Volume, address: int) -> int:
    cursor = volume.cursor(address, HEAD, _WHAT)
    cursor.signature(SIGNATURE)
    cursor.take(3)
    return max(HEAD, cursor.length())


def read_collection(volume: Volume, address: int, block: bytes | None = None) -> tuple[bytes, Contents]:
    found: tuple[bytes, Contents] | None = volume.cache.get(("collection", address))
    if found is None:
        block = block or volume.read(address, collection_size(volume, address), _WHAT)
        found = block, decode_contents(block, volume.widths, address)
        volume.cache.put(("collection", address), found, len(block) + 80 * len(found[1].sizes))
    return found


def read_object(volume: Volume, address: int, index: int, size: int | None = None) -> bytes:
    block, contents = read_collection(volume, address)
    if index >= len(contents.sizes) or contents.sizes[index] < (size or 0):
        raise damaged(f"the {_WHAT} lacks object {index}, or it is too short", address)
    start = int(contents.starts[index])
    size = int(contents.sizes[index]) if size is None else size
    verify_objects(block[start - HEAD : start + size], np.array([HEAD]), np.array([size]), address)
    return block[start : start + size]


def as_pointers(volume: Volume, raw: NDArray[Any]) -> NDArray[Any]:
    """Raw variable-length elements as a flat array with the fields length, address and index."""
    dtype = pointer_dtype(volume.widths)
    if raw.itemsize < dtype.itemsize:
        raise damaged(f"a variable-length type has elements of {raw.itemsize} bytes")
    return np.ascontiguousarray(byte_table(raw)[:, : dtype.itemsize]).reshape(-1).view(dtype)


def read_runs(volume: Volume, raw: NDArray[Any], item_size: int) -> Ragged:
    """What the pointers in `raw` point to. A null pointer is missing."""
    pointers = as_pointers(volume, raw)
    missing, sizes = pointers["address"] == 0, pointers["length"].astype(np.int64)
    sizes *= item_size
    sizes[missing] = 0
    if sizes.max(initial=0) > volume.end:
        volume.check_range(0, int(sizes.max()), "variable-length element")
    volume.afford(int(sizes.sum()))
    filled = slice(None) if sizes.all() else sizes > 0
    addresses, indexes = (np.ascontiguousarray(pointers[name][filled]) for name in ("address", "index"))
    lengths = sizes[filled]
    if len(lengths) < _FEW:
        wanted = zip(addresses.tolist(), indexes.tolist(), lengths.tolist())
        data = np.frombuffer(b"".join([read_object(volume, *pointer) for pointer in wanted]), np.uint8)
    elif (addresses[1:] >= addresses[:-1]).all():
        data = _read_sorted(volume, addresses, indexes, lengths)
    else:
        order = np.argsort(addresses, kind="stable")
        by_address = Ragged(_read_sorted(volume, addresses[order], indexes[order], lengths[order]), lengths[order])
        data = by_address.take(np.argsort(order, kind="stable")).data
    return Ragged(data, sizes, missing if missing.any() else None).reshape(raw.shape)


class _Share(NamedTuple):
    """The pointers into one collection."""

    address: int
    pointers: slice
    room: int  # that their objects take


def _read_sorted(
    volume: Volume, addresses: NDArray[Any], indexes: NDArray[Any], sizes: NDArray[np.int64]
) -> NDArray[np.uint8]:
    firsts = np.append(0, np.flatnonzero(addresses[1:] != addresses[:-1]) + 1)
    rooms = np.add.reduceat(footprints(sizes), firsts)
    slices = starmap(slice, pairwise([*firsts.tolist(), len(sizes)]))
    shares = list(map(_Share, addresses[firsts].tolist(), slices, rooms.tolist()))
    volume.prefetch((share.address, HEAD + share.room) for share in shares)
    bounds = [0, *np.flatnonzero(np.diff(np.cumsum(rooms) // _BATCH_BYTES)) + 1, len(shares)]
    batches = [shares[start:stop] for start, stop in pairwise(bounds)]
    return np.concatenate([data for batch in batches for data in _read_batch(volume, batch, indexes, sizes)])


def _read_batch(
    volume: Volume, batch: list[_Share], indexes: NDArray[Any], sizes: NDArray[np.int64]
) -> list[NDArray[np.uint8]]:
    """As one if it can be, and otherwise a collection at a time."""
    own = slice(batch[0].pointers.start, batch[-1].pointers.stop)
    if (data := _read_leading(volume, batch, indexes[own], sizes[own])) is not None:
        return [data]
    if len(batch) > 1:
        return [data for share in batch for data in _read_batch(volume, [share], indexes, sizes)]
    return [_read_anywhere(volume, batch[0].address, indexes[own], sizes[own])]


def _read_leading(
    volume: Volume, shares: list[_Share], indexes: NDArray[Any], sizes: NDArray[np.int64]
) -> NDArray[np.uint8] | None:
    """None unless the objects are sound, and are each collection's first ones in order. That spares walking it."""
    for address, _, room in shares:
        if HEAD + room > min(collection_size(volume, address), volume.end - address):
            return None
    objects, at = np.empty(sum(share.room for share in shares), np.uint8), 0
    for address, _, room in shares:
        volume.read_into(address + HEAD, objects[at : at + room].data, _WHAT)
        at += room
    return decode_objects(objects, indexes, sizes)


def _read_anywhere(volume: Volume, address: int, indexes: NDArray[Any], sizes: NDArray[np.int64]) -> NDArray[np.uint8]:
    block, contents = read_collection(volume, address)
    if indexes.max() >= len(contents.sizes) or (contents.sizes[indexes] < sizes).any():
        raise damaged(f"the {_WHAT} lacks an object, or one is too short", address)
    starts = contents.starts[indexes]
    verify_objects(block, starts, sizes, address)
    return gather(np.frombuffer(block, np.uint8), starts, sizes)
