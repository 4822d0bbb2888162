"""The header of a fractal heap (III.G), and the geometry that follows from it."""

from __future__ import annotations

import struct
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5lite._format.cursor import Cursor, Widths, bytes_for, field_sizes
from h5lite._format.layout import Chunk

CHECKSUMMED_BLOCKS = 2
MANAGED, HUGE, TINY = 0x00, 0x10, 0x20  # the first byte of a heap ID
LARGEST_MANAGED = 4096  # as in libhdf5. The format has no checksum for a larger, "huge", object
OUR_WIDTH = 2
_TRAILER, _TRAILER_MAGIC = struct.Struct("<4sH?x"), b"h5lt"
TRAILER_SIZE = _TRAILER.size
_HEADER_FIELDS = "2214LOLOLLLLLLLL2LL22O2"


class HeapHeader(NamedTuple):
    """The fields, in the order of the specification."""

    id_size: int
    filters_size: int = 0
    flags: int = 0
    largest_managed: int = LARGEST_MANAGED
    last_huge_id: int = 0
    huge_tree: int | None = None
    free_bytes: int = 0
    free_space_manager: int | None = None
    managed_bytes: int = 0
    allocated_bytes: int = 0
    iterator_offset: int = 0
    managed_count: int = 0
    huge_bytes: int = 0
    huge_count: int = 0
    tiny_bytes: int = 0
    tiny_count: int = 0
    width: int = 4
    first_block_size: int = 512
    largest_block_size: int = 65536
    offset_bits: int = 32
    first_root_rows: int = 1
    root: int | None = None
    root_rows: int = 0  # 0 if the root is a direct block

    @property
    def offset_bytes(self) -> int:
        return (self.offset_bits + 7) // 8

    @property
    def length_bytes(self) -> int:
        return min((self.largest_block_size.bit_length() + 6) // 8, bytes_for(self.largest_managed))

    def block_size(self, row: int) -> int:
        return self.first_block_size << max(0, row - 1)

    def encode(self, widths: Widths) -> bytes:
        """Without the checksum."""
        sizes = field_sizes(_HEADER_FIELDS, widths)
        fields = [
            b"\xff" * size if value is None else value.to_bytes(size, "little") for value, size in zip(self, sizes)
        ]
        return b"FRHP\0" + b"".join(fields)


def is_huge(heap_id: bytes) -> bool:
    return bool(heap_id) and heap_id[0] & 0xF0 == HUGE


def managed_place(header: HeapHeader, heap_id: bytes) -> tuple[int, int]:
    """A managed object's offset in the heap, and its size."""
    middle = 1 + header.offset_bytes
    size = heap_id[middle : middle + header.length_bytes]
    return int.from_bytes(heap_id[1:middle], "little"), int.from_bytes(size, "little")


def managed_places(
    header: HeapHeader, heap_ids: list[bytes]
) -> tuple[NDArray[np.bool_], NDArray[np.int64], NDArray[np.int64]]:
    """Whether each object is managed and, if so, its offset and its size. The IDs have one length."""
    table = np.frombuffer(b"".join(heap_ids), np.uint8).reshape(len(heap_ids), -1)
    middle = 1 + header.offset_bytes

    def numbers(columns: NDArray[np.uint8]) -> NDArray[np.int64]:
        padded = np.zeros((len(table), 8), np.uint8)
        padded[:, : columns.shape[1]] = columns
        return padded.view("<i8")[:, 0]

    sizes = numbers(table[:, middle : middle + header.length_bytes])
    return table[:, 0] & 0xF0 == MANAGED, numbers(table[:, 1:middle]), sizes


def heap_header_size(widths: Widths) -> int:
    """With the checksum, for a heap without filters."""
    return 26 + 3 * widths.offsets + 12 * widths.lengths


def decode_heap_header(cursor: Cursor) -> HeapHeader:
    cursor.signature(b"FRHP\0")
    header = HeapHeader._make(cursor.fields(_HEADER_FIELDS))
    powers = header.width, header.first_block_size, header.largest_block_size
    if {*map(int.bit_count, powers)} != {1} or not header.root_rows <= header.offset_bits <= 64:
        raise cursor.damaged("has impossible sizes")
    return header


class HeapBlock(NamedTuple):
    """A direct block, or, if it has rows, an indirect one: a table."""

    stored: Chunk
    offset: int  # in the heap's own address space
    size: int
    rows: int


class Geometry(NamedTuple):
    """What it takes to decode a heap's tables."""

    widths: Widths
    head_size: int  # of a block, without a direct block's checksum
    width: int
    first_block_size: int
    largest_block_size: int
    is_filtered: bool

    def entry_at(self, number: int) -> int:
        """Where a table has this child's entry. That of a filtered direct block also has its size and mask."""
        at = self.head_size + number * self.widths.offsets
        if not self.is_filtered:
            return at
        ratio = self.largest_block_size // self.first_block_size
        direct = self.width * (ratio.bit_length() + 1) if ratio else 0
        return at + min(number, direct) * (self.widths.lengths + 4)


def _entries(data: bytes, table: HeapBlock, geometry: Geometry, first: int) -> Cursor:
    cursor = Cursor(data, geometry.widths, "fractal heap", table.stored.address)
    cursor.signature(b"FHIB\0")
    cursor.at = geometry.entry_at(first)
    return cursor


def decode_table(data: bytes, table: HeapBlock, geometry: Geometry) -> list[HeapBlock]:
    cursor = _entries(data, table, geometry, 0)
    places = product(range(table.rows), range(geometry.width))
    return [child for row, column in places if (child := _child(cursor, table, geometry, row, column))]


@lru_cache(32)  # each addition goes the same way to the last block
def decode_child(data: bytes, table: HeapBlock, geometry: Geometry, offset: int) -> HeapBlock | None:
    """The one of a table's children that holds this offset of the heap's."""
    within, width = offset - table.offset, geometry.width
    row = (within // (width * geometry.first_block_size)).bit_length()
    if within < 0 or row >= table.rows:
        return None
    column = within // (geometry.first_block_size << max(0, row - 1)) % width
    return _child(_entries(data, table, geometry, row * width + column), table, geometry, row, column)


def _child(cursor: Cursor, table: HeapBlock, geometry: Geometry, row: int, column: int) -> HeapBlock | None:
    size = geometry.first_block_size << max(0, row - 1)
    # An indirect block has fewer rows than its parent, so every descent ends.
    rows = max(1, row - geometry.width.bit_length() + 1) if size > geometry.largest_block_size else 0
    if rows >= table.rows:
        raise cursor.damaged("has impossible sizes")
    address = cursor.optional_address()
    stored = (cursor.length(), cursor.uint(4)) if geometry.is_filtered and not rows else (size, 0)
    if address is None:
        return None
    before = geometry.width + column if row else column  # the rows above one, together, are as large as it is
    return HeapBlock(Chunk(address, *stored), table.offset + before * size, size, rows)


class Trailer(NamedTuple):
    """The last bytes of each direct block in a heap of h5lite's."""

    filled: int  # how many of the block's bytes are in use
    has_noted_word: bool  # in this block or an earlier one

    def encode(self) -> bytes:
        return _TRAILER.pack(_TRAILER_MAGIC, *self)


def decode_trailer(block: bytes) -> Trailer | None:
    magic, filled, is_noted = _TRAILER.unpack(block[-TRAILER_SIZE:].rjust(TRAILER_SIZE))
    return Trailer(filled, is_noted) if magic == _TRAILER_MAGIC and filled <= len(block) - TRAILER_SIZE else None


def has_noted_word(data: bytes | bytearray) -> bool:
    """The name of every label has one. So a group's labels can be ruled out, and its members counted, at once."""
    return b"names" in data or b"levels" in data
