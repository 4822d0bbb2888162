"""Where a dataset's elements are: the Data Layout, Fill Value and External Data Files messages (IV.A.2.e-i)."""

from __future__ import annotations

import struct
from enum import IntEnum
from functools import lru_cache
from math import prod
from typing import NamedTuple, TypeAlias

from h5lite._format.checksum import verified
from h5lite._format.cursor import STANDARD_WIDTHS, Cursor, Widths, bytes_for, uint
from h5lite._format.dataspace import Region, Shape, decode_region

FIXED_ARRAY_PAGE_BITS = 10


class Index(IntEnum):
    OLD_TREE = 0
    SINGLE = 1
    IMPLICIT = 2
    FIXED_ARRAY = 3
    EXTENSIBLE_ARRAY = 4
    TREE = 5


_INDEX_PARAMETER_BYTES = {Index.FIXED_ARRAY: 1, Index.EXTENSIBLE_ARRAY: 5, Index.TREE: 6}


class Compact(NamedTuple):
    data: bytes


class Contiguous(NamedTuple):
    address: int | None
    size: int | None  # old versions leave it to be worked out


class Chunked(NamedTuple):
    shape: Shape
    element_size: int
    indexing: Index
    address: int | None
    parameters: bytes = b""  # of the index, which repeats them in its own header
    single: tuple[int, int] | None = None  # the size and filter mask of a filtered single chunk
    raw_edges: bool = False  # chunks that cross the extent are unfiltered
    version: int = 4

    @property
    def chunk_bytes(self) -> int:
        return prod(self.shape) * self.element_size


class Virtual(NamedTuple):
    collection: int | None
    number: int
    version: int


Layout: TypeAlias = Compact | Contiguous | Chunked | Virtual


class Chunk(NamedTuple):
    address: int
    size: int
    mask: int = 0  # the filters that were skipped


_SINGLE_TAIL = struct.Struct("<QIQ")  # a filtered single chunk's size, mask and address


def decode_layout(body: bytes, widths: Widths) -> Layout:
    # Small datasets come in thousands, and differ only in where their one chunk is.
    if body[:3] == b"\4\2\2" and widths == STANDARD_WIDTHS and (like := _single_chunk_form(body[: -_SINGLE_TAIL.size])):
        size, mask, address = _SINGLE_TAIL.unpack_from(body, len(body) - _SINGLE_TAIL.size)
        return Chunked(
            like.shape,
            like.element_size,
            Index.SINGLE,
            None if address == (1 << 64) - 1 else address,
            b"",
            (size, mask),
        )
    if body[:2] == b"\3\0" and len(body) == 4 + int.from_bytes(body[2:4], "little"):  # and scalars, in their value
        return Compact(body[4:])
    return _decode_layout(body, widths)


@lru_cache(256)
def _single_chunk_form(head: bytes) -> Chunked | None:
    is_single = len(head) > 5 and len(head) == 6 + head[3] * head[4] and head[-1] == Index.SINGLE
    if not is_single:
        return None
    return _decode_indexed(Cursor(head[2:] + bytes(_SINGLE_TAIL.size), STANDARD_WIDTHS, "data layout"), 4)


@lru_cache(64)
def _decode_layout(body: bytes, widths: Widths) -> Layout:
    cursor = Cursor(body, widths, "data layout")
    version = cursor.version(1, 5)
    if version < 3:
        rank, kind = cursor.take(7)[:2]
        address = cursor.optional_address() if kind else None
        sizes = cursor.uints(rank, 4)
        if kind == 2:
            return _chunked(cursor, sizes, Index.OLD_TREE)._replace(address=address)
        return Contiguous(address, None) if kind else Compact(cursor.take(cursor.uint(4)))
    kind = cursor.uint(1)
    if kind == 0:
        return Compact(cursor.take(cursor.uint(2)))
    if kind == 1:
        return Contiguous(cursor.optional_address(), cursor.length())
    if kind == 2 and version == 3:
        rank, address = cursor.uint(1), cursor.optional_address()
        return _chunked(cursor, cursor.uints(rank, 4), Index.OLD_TREE)._replace(address=address)
    if kind == 2:
        return _decode_indexed(cursor, version)
    if kind == 3:
        return Virtual(cursor.optional_address(), cursor.uint(4), version)
    raise cursor.damaged(f"has the unknown class {kind}")


def _chunked(cursor: Cursor, sizes: tuple[int, ...], indexing: Index) -> Chunked:
    if len(sizes) < 2 or 0 in sizes:
        raise cursor.damaged(f"has chunks of shape {sizes}")
    return Chunked(sizes[:-1], sizes[-1], indexing, None)


def _decode_indexed(cursor: Cursor, version: int) -> Chunked:
    flags, rank, width = cursor.take(3)
    sizes, number = cursor.uints(rank, width or 1), cursor.uint(1)
    if not Index.SINGLE <= number <= Index.TREE:
        raise cursor.damaged(f"has the unknown chunk index {number}")
    shape, element_size, indexing, *_ = _chunked(cursor, sizes, Index(number))
    single = (cursor.length(), cursor.uint(4)) if indexing == Index.SINGLE and flags & 2 else None
    parameters = cursor.take(_INDEX_PARAMETER_BYTES.get(indexing, 0))
    address = cursor.optional_address()
    return Chunked(shape, element_size, indexing, address, parameters, single, bool(flags & 1), version)


def encode_layout(layout: Layout, widths: Widths) -> bytes:
    if isinstance(layout, Compact):
        return b"\3\0" + uint(len(layout.data), 2) + layout.data
    if isinstance(layout, Contiguous):
        return b"\3\1" + widths.address(layout.address) + widths.length(layout.size)
    if isinstance(layout, Virtual):
        return bytes([layout.version, 3]) + widths.address(layout.collection) + uint(layout.number, 4)
    sizes, address = (*layout.shape, layout.element_size), widths.address(layout.address)
    if layout.indexing == Index.OLD_TREE:
        return bytes([3, 2, len(sizes)]) + address + b"".join([uint(size, 4) for size in sizes])
    flags = layout.raw_edges | (2 if layout.single else 0)
    head = bytes([layout.version, 2, flags]) + _encode_sizes(sizes) + bytes([layout.indexing])
    if layout.single:
        return head + encode_single_chunk(layout.address, *layout.single, widths)
    return head + layout.parameters + address


def encode_single_chunk(address: int | None, size: int, mask: int, widths: Widths) -> bytes:
    """How the layout of a dataset that is one filtered chunk ends."""
    return widths.length(size) + uint(mask, 4) + widths.address(address)


@lru_cache(256)
def _encode_sizes(sizes: Shape) -> bytes:
    width = bytes_for(max(sizes))  # HDF5 2 insists on the smallest
    return bytes([len(sizes), width]) + b"".join([size.to_bytes(width, "little") for size in sizes])


class ChunkEntries(NamedTuple):
    """How the array and B-tree indexes spell one chunk: an address, then, if filtered, a size and a mask."""

    widths: Widths
    size_bytes: int  # 0 if unfiltered
    chunk_bytes: int

    @classmethod
    def of(cls, layout: Chunked, filtered: bool, widths: Widths) -> ChunkEntries:
        size_bytes = widths.lengths if layout.version >= 5 else min(8, 1 + bytes_for(layout.chunk_bytes))
        return cls(widths, size_bytes if filtered else 0, layout.chunk_bytes)

    @property
    def size(self) -> int:
        return self.widths.offsets + (self.size_bytes + 4 if self.size_bytes else 0)

    def decode(self, entry: bytes) -> Chunk | None:
        size_at = self.widths.offsets
        address = int.from_bytes(entry[:size_at], "little")
        if address == (1 << 8 * size_at) - 1:
            return None
        if not self.size_bytes:
            return Chunk(address, self.chunk_bytes)
        mask_at = size_at + self.size_bytes
        size, mask = entry[size_at:mask_at], entry[mask_at : mask_at + 4]
        return Chunk(address, int.from_bytes(size, "little"), int.from_bytes(mask, "little"))

    def encode(self, chunk: Chunk | None) -> bytes:
        if chunk is None:
            return self.widths.address(None).ljust(self.size, b"\0")
        filtered = uint(chunk.size, self.size_bytes) + uint(chunk.mask, 4) if self.size_bytes else b""
        return self.widths.address(chunk.address) + filtered


EARLY, LATE, INCREMENTAL = 1, 2, 3
ON_ALLOCATION, NEVER, IF_SET = range(3)
_UNDEFINED_FILL, _USERS_FILL = 16, 32


class Fill(NamedTuple):
    allocation: int = INCREMENTAL
    when: int = IF_SET
    value: bytes | None = b""  # None is undefined; empty is the default, all zeros

    @property
    def shown(self) -> bytes:
        """What an element that was never written reads as. Empty is all zeros."""
        return self.value if self.value and any(self.value) and self.when != NEVER else b""


@lru_cache(64)
def decode_fill(body: bytes) -> Fill:
    cursor = Cursor(body, STANDARD_WIDTHS, "fill value")
    if cursor.version(1, 3) < 3:
        allocation, when, defined = cursor.take(3)
        size = cursor.uint(4) if defined else None
        return Fill(allocation & 3, when & 3, None if size is None or size >> 31 else cursor.take(size))
    flags = cursor.uint(1)
    fill = Fill(flags & 3, flags >> 2 & 3)
    if flags & _UNDEFINED_FILL:
        return fill._replace(value=None)
    return fill._replace(value=cursor.take(cursor.uint(4))) if flags & _USERS_FILL else fill


def decode_old_fill(body: bytes) -> bytes:
    cursor = Cursor(body, STANDARD_WIDTHS, "fill value")
    return cursor.take(cursor.uint(4))


def encode_fill(fill: Fill) -> bytes:
    flags = fill.allocation | fill.when << 2
    if fill.value:
        return bytes([3, flags | _USERS_FILL]) + uint(len(fill.value), 4) + fill.value
    return bytes([3, flags | _UNDEFINED_FILL if fill.value is None else flags])


def decode_external_files(body: bytes, widths: Widths) -> tuple[int, list[tuple[int, ...]]]:
    """The local heap of names, and for each file its name's offset there, its first byte and its size."""
    cursor = Cursor(body, widths, "external file list")
    cursor.version(1, 1)
    cursor.take(5)
    count, heap = cursor.uint(2), cursor.address()
    return heap, [cursor.uints(3, widths.lengths) for _ in range(count)]


def encode_external_files(heap: int, files: list[tuple[int, ...]], widths: Widths) -> bytes:
    fields = b"".join(widths.length(field) for file in files for field in file)
    return b"\1\0\0\0" + uint(len(files), 2) * 2 + widths.address(heap) + fields


class Mapping(NamedTuple):
    """One part of a virtual dataset."""

    file: str  # "." is the same file
    dataset: str
    source: Region
    target: Region


def decode_mappings(block: bytes, widths: Widths, address: int) -> list[Mapping]:
    """The Global Heap Block for Virtual Datasets (III.F)."""
    what = "list of virtual sources"
    cursor = Cursor(verified(block, what, address), widths, what, address)
    version, mappings = cursor.version(0, 1), list[Mapping]()

    def name_or_earlier(is_shared: int, field: str) -> str:
        if not is_shared:
            return cursor.name()
        number = cursor.length()
        if number >= len(mappings):
            raise cursor.damaged("shares a name with an entry that it lacks")
        return str(getattr(mappings[number], field))

    for _ in range(cursor.length()):
        flags = cursor.uint(1) if version else 0
        file = "." if flags & 4 else name_or_earlier(flags & 1, "file")
        dataset = name_or_earlier(flags & 2, "dataset")
        mappings.append(Mapping(file, dataset, decode_region(cursor), decode_region(cursor)))
    return mappings
