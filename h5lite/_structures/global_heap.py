"""Following variable-length pointers into the global heap."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5lite._errors import damaged
from h5lite._format.collection import (
    HEAD,
    SIGNATURE,
    Contents,
    decode_contents,
    decode_short,
    guess_starts,
    pointer_dtype,
    verify_objects,
)
from h5lite._format.ragged import Ragged, byte_table, gather
from h5lite._structures.volume import Volume

_WHAT = "global heap collection"
_FEW = 16  # fewer pointers than this are followed faster without numpy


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


def _read_sorted(
    volume: Volume, addresses: NDArray[Any], indexes: NDArray[Any], sizes: NDArray[np.int64]
) -> NDArray[np.uint8]:
    bounds = [0, *(np.flatnonzero(addresses[1:] != addresses[:-1]) + 1).tolist(), len(addresses)]
    runs = [(int(addresses[start]), slice(start, stop)) for start, stop in zip(bounds, bounds[1:])]
    volume.prefetch((address, 2 * HEAD * (run.stop - run.start) + int(sizes[run].sum())) for address, run in runs)

    def read(job: tuple[int, slice]) -> NDArray[np.uint8]:
        address, run = job
        block = volume.read(address, collection_size(volume, address), _WHAT)
        if (data := decode_short(block, indexes[run], sizes[run])) is not None:
            return data
        starts = guess_starts(block, indexes[run], sizes[run])
        if starts is None:
            contents = read_collection(volume, address, block)[1]
            if indexes[run].max() >= len(contents.sizes) or (contents.sizes[indexes[run]] < sizes[run]).any():
                raise damaged(f"the {_WHAT} lacks an object, or one is too short", address)
            starts = contents.starts[indexes[run]]
        verify_objects(block, starts, sizes[run], address)
        return gather(np.frombuffer(block, np.uint8), starts, sizes[run])

    return np.concatenate(list(map(read, runs)))  # its steps are too short for threads to gain
