"""A collection of the global heap (III.E), built and taken apart with numpy."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5lite._errors import UnsupportedError, damaged
from h5lite._format.cursor import Widths
from h5lite._format.ragged import Ragged, gather, leading_bytes, run_mask

SIGNATURE = b"GCOL\1"
SMALLEST_COLLECTION = 4096
HEAD = 16  # of the collection, and of each object: both are padded to this for lengths of up to 8 bytes
DEAD = 0xFFFF  # h5lite's reference count for an object that nothing points to. libhdf5 keeps the field and ignores it
_FEW_WORDS = 32
_WEIGHTS = np.tril(1 + 2 * np.subtract.outer(np.arange(_FEW_WORDS + 1), np.arange(_FEW_WORDS)), -1).astype(np.uint32)
_SHORT = np.dtype([("index", "<u2"), ("references", "<u2"), ("checksum", "<u4"), ("size", "<i8"), ("data", "<u8")])
_OBJECT_HEAD = struct.Struct("<HH4xQ")


def pointer_dtype(widths: Widths) -> np.dtype[Any]:
    """A variable-length element: how many items, and where they are. Address 0 is a null pointer."""
    if widths.lengths > 8:
        raise UnsupportedError("variable-length data can't be read from a file whose lengths have over 8 bytes")
    return np.dtype(
        {
            "names": ["length", "address", "index"],
            "formats": ["<u4", f"<u{min(8, widths.offsets)}", "<u4"],
            "offsets": [0, 4, 4 + widths.offsets],
        }
    )


def footprints(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """The room that objects of these sizes take."""
    rooms = sizes + (HEAD + 7)
    rooms &= ~7
    return rooms


def object_head(index: int, size: int, references: int = 0) -> bytes:
    return _OBJECT_HEAD.pack(index, references, size)


def free_space_head(size: int) -> bytes:
    """Object 0 covers the rest, its own head included. Less than a head is left bare."""
    return object_head(0, size) if size >= HEAD else b""


def collection_head(size: int) -> bytes:
    return SIGNATURE + struct.pack("<3xQ", size)


def encode_objects(data: NDArray[np.uint8], sizes: NDArray[np.int64], first_index: int) -> NDArray[np.uint8]:
    indexes = np.arange(first_index, first_index + len(sizes))
    if _are_short(sizes):
        return _encode_short(data, sizes, indexes)
    rooms = footprints(sizes)
    ends = np.cumsum(rooms)
    starts = ends - rooms
    block = np.zeros(int(ends[-1]), np.uint8)
    words = block.view("<u8")
    words[starts >> 3], words[(starts >> 3) + 1] = indexes, sizes
    block[run_mask(starts + HEAD, sizes, len(block))] = data
    block.view("<u4")[(starts >> 2) + 1] = _checksums(block.view("<u4"), starts + HEAD, sizes)
    return block


def _are_short(sizes: NDArray[np.int64]) -> bool:
    """Whether each fills one word, as codes do. Such objects are the rows of a table, which is quicker to work on."""
    return bool(sizes.min() > 0 and sizes.max() <= _SHORT["data"].itemsize)


def _encode_short(data: NDArray[np.uint8], sizes: NDArray[np.int64], indexes: NDArray[np.int64]) -> NDArray[np.uint8]:
    rows, words = np.zeros(len(sizes), _SHORT), Ragged(data, sizes).to_fixed(8).view("<u8")
    rows["index"], rows["size"], rows["data"] = indexes, sizes, words
    rows["checksum"] = _short_checksums(words, indexes, sizes)
    return rows.view(np.uint8)


def decode_objects(
    objects: NDArray[np.uint8], indexes: NDArray[Any], sizes: NDArray[np.int64]
) -> NDArray[np.uint8] | None:
    """The bytes of objects that lie end to end. None unless they are the ones expected, with no wrong checksum."""
    if _are_short(sizes):
        return _decode_short(objects.view(_SHORT), indexes, sizes)
    starts = guess_starts(objects, indexes, sizes)
    if starts is None or not _are_sound(objects.view("<u4"), starts, sizes):
        return None
    return gather(objects, starts, sizes)


def _decode_short(rows: NDArray[Any], indexes: NDArray[Any], sizes: NDArray[np.int64]) -> NDArray[np.uint8] | None:
    words, checksums = rows["data"].copy(), rows["checksum"].copy()
    if not (np.array_equal(rows["index"], indexes) and np.array_equal(rows["size"], sizes)):
        return None
    if checksums.any() and not np.array_equal(checksums, _short_checksums(words, indexes, sizes)):
        return None
    return leading_bytes(words, sizes)


def _short_checksums(words: NDArray[np.uint64], indexes: NDArray[Any], sizes: NDArray[np.int64]) -> NDArray[np.uint32]:
    """What `_checksums` gives: the last 32-bit word counts 3 times, and one before it 5 times."""
    low, high, lengths = words.astype(np.uint32), (words >> np.uint64(32)).astype(np.uint32), sizes.astype(np.uint32)
    sums = 3 * (low + high) + 2 * low * (lengths > 4) + indexes.astype(np.uint32) + lengths
    checksums: NDArray[np.uint32] = np.maximum(sums, 1)
    return checksums


def _checksums(words: NDArray[np.uint32], starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.uint32]:
    """Of the objects whose data starts at these bytes. The format has none, so this is h5lite's own.

    It goes in the four reserved bytes of an object's head, which libhdf5 zeroes, ignores and carries along. It is the
    sum of the object's index, its size and its 32-bit words, weighted 3, 5, 7 ... from the last, or 1 in place of 0.
    """
    before, counts = (starts >> 2) - 1, (sizes + 3) >> 2
    weigh = _weighed_in_rows if counts.max(initial=0) <= _FEW_WORDS else _weighed_by_running_sums
    indexes = words[before - 3] & 0xFFFF
    checksums: NDArray[np.uint32] = np.maximum(weigh(words, before, counts) + indexes + sizes.astype(np.uint32), 1)
    return checksums


def _weighed_in_rows(words: NDArray[np.uint32], before: NDArray[np.int64], counts: NDArray[np.int64]) -> NDArray[Any]:
    """Quicker for short objects. Each gets a row of its words, with those after it at a weight of 0."""
    width = int(counts.max(initial=1))
    padded = np.concatenate([words, np.zeros(width, words.dtype)])
    windows = np.ndarray((len(words) + 1,), f"V{4 * width}", padded, strides=(4,))
    rows = windows[before + 1].view("<u4").reshape(-1, width)
    sums: NDArray[Any] = np.einsum("ij,ij->i", rows, np.ascontiguousarray(_WEIGHTS[:, :width]).take(counts, axis=0))
    return sums


def _weighed_by_running_sums(
    words: NDArray[np.uint32], before: NDArray[np.int64], counts: NDArray[np.int64]
) -> NDArray[Any]:
    sums = np.cumsum(words, dtype=np.uint32)
    sums_of_sums = np.cumsum(sums, dtype=np.uint32)
    plain = sums[before + counts] - sums[before]
    weighted = sums_of_sums[before + counts] - sums_of_sums[before] - counts.astype(np.uint32) * sums[before]
    result: NDArray[Any] = plain + 2 * weighted
    return result


def _are_sound(words: NDArray[np.uint32], starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> bool:
    """Check those that have a checksum, among the objects whose data starts at these bytes."""
    stored = words[(starts >> 2) - 3]
    return not (stored.any() and ((stored != 0) & (stored != _checksums(words, starts, sizes))).any())


def verify_objects(block: bytes, starts: NDArray[np.int64], sizes: NDArray[np.int64], address: int) -> None:
    if not _are_sound(np.frombuffer(block + bytes(-len(block) % 4), "<u4"), starts, sizes):
        raise damaged("variable-length data fails its checksum", address)


class Contents(NamedTuple):
    """Where a collection's objects are, by index. A size of -1 marks an index that is not in use."""

    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]
    used: int  # where the free space begins
    live: frozenset[int]


def decode_contents(block: bytes, widths: Widths, address: int) -> Contents:
    found, at, dead = {}, HEAD, set()
    mask, unpack, last = (1 << 8 * widths.lengths) - 1, _OBJECT_HEAD.unpack_from, len(block) - HEAD
    while at <= last:
        index, references, size = unpack(block, at)
        if not index:
            break
        size &= mask
        if size > last - at:
            raise damaged("an object runs past the end of its global heap collection", address)
        found[index] = at + HEAD, size
        if references == DEAD:
            dead.add(index)
        at += HEAD + ((size + 7) & ~7)
    table = np.full((max(found, default=0) + 1, 2), -1, np.int64)
    if found:
        table[list(found)] = list(found.values())
    return Contents(table[:, 0], table[:, 1], at, frozenset(found.keys() - dead))


def guess_starts(
    objects: NDArray[np.uint8], indexes: NDArray[np.int64], sizes: NDArray[np.int64]
) -> NDArray[np.int64] | None:
    """Where each object's data starts, if they lie end to end in this order. The bytes must be just enough for that."""
    rooms, words = footprints(sizes), objects.view("<i8")
    starts = np.cumsum(rooms) - rooms
    is_right = np.array_equal(words[starts >> 3] & 0xFFFF, indexes) and np.array_equal(words[(starts >> 3) + 1], sizes)
    return starts + HEAD if is_right else None
