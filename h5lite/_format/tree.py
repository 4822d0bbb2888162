"""The header and nodes of a version 2 B-tree (III.A.2). Records and pointers stay bytes until needed."""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import NamedTuple

from h5lite._errors import damaged
from h5lite._format.cursor import Cursor, Widths, bytes_for, uint

HUGE_OBJECTS, LINK_NAMES, LINK_ORDER, ATTRIBUTE_NAMES, ATTRIBUTE_ORDER, CHUNKS, FILTERED_CHUNKS = 1, 5, 6, 8, 9, 10, 11
_FIELDS = struct.Struct("<BIHHBB")
_NODE_OVERHEAD = 10  # signature, version, type and checksum
_MAX_DEPTH = 32

Node = tuple[tuple[bytes, ...], tuple[bytes, ...]]  # its records, and the pointers to its children


class Pointer(NamedTuple):
    address: int
    records: int  # in that node
    total: int  # in it and below it


class Level(NamedTuple):
    """The sizes of a node at one depth, and the form of its pointers."""

    capacity: int
    address_bytes: int = 0
    count_bytes: int = 0  # of each child's `records`
    total_bytes: int = 0  # of each child's `total`; 0 just above the leaves, where that equals `records`
    pointer_bytes: int = 0  # the three together

    def decode(self, pointer: bytes) -> Pointer:
        count_at, total_at = self.address_bytes, self.address_bytes + self.count_bytes
        records = int.from_bytes(pointer[count_at:total_at], "little")
        total = int.from_bytes(pointer[total_at:], "little") if self.total_bytes else records
        return Pointer(int.from_bytes(pointer[:count_at], "little"), records, total)

    def encode(self, pointer: Pointer) -> bytes:
        address, records, total = pointer
        start = address.to_bytes(self.address_bytes, "little") + records.to_bytes(self.count_bytes, "little")
        return start + total.to_bytes(self.total_bytes, "little") if self.total_bytes else start

    def total(self, pointers: list[bytes]) -> int:
        """How many records lie below them. The counts are summed a byte at a time."""
        joined, size = b"".join(pointers), self.total_bytes or self.count_bytes
        first = self.pointer_bytes - size
        return sum([sum(joined[first + at :: self.pointer_bytes]) << 8 * at for at in range(size)])


class TreeHeader(NamedTuple):
    kind: int
    node_size: int
    record_size: int
    depth: int = 0
    split_percent: int = 100
    merge_percent: int = 40
    root: Pointer | None = None

    def level(self, depth: int, widths: Widths) -> Level:
        return _level(self.node_size, self.record_size, depth, widths.offsets)[0]

    def encode(self, widths: Widths) -> bytes:
        address, records, total = self.root or (None, 0, 0)
        return b"BTHD\0" + _FIELDS.pack(*self[:6]) + widths.address(address) + uint(records, 2) + widths.length(total)


@lru_cache(256)
def _level(node_size: int, record_size: int, depth: int, address_bytes: int) -> tuple[Level, int]:
    """Also returns the most records in and below such a node."""
    leaf_capacity = (node_size - _NODE_OVERHEAD) // record_size
    if depth == 0:
        return Level(leaf_capacity), leaf_capacity
    below = _level(node_size, record_size, depth - 1, address_bytes)[1]
    count_bytes, total_bytes = bytes_for(leaf_capacity), bytes_for(below) if depth > 1 else 0
    pointer = address_bytes + count_bytes + total_bytes
    capacity = max(0, (node_size - _NODE_OVERHEAD - pointer) // (record_size + pointer))
    return Level(capacity, address_bytes, count_bytes, total_bytes, pointer), (capacity + 1) * below + capacity


def tree_header_size(widths: Widths) -> int:
    return 22 + widths.offsets + widths.lengths


def decode_tree_header(cursor: Cursor) -> TreeHeader:
    cursor.signature(b"BTHD\0")
    *fields, address, records, total = cursor.fields("142211O2L")
    header = TreeHeader._make((*fields, Pointer(address, records, total) if address is not None and records else None))
    if not 0 < header.record_size <= header.node_size - _NODE_OVERHEAD or header.depth > _MAX_DEPTH:
        raise cursor.damaged("has impossible sizes")
    return header


def used_node_size(header: TreeHeader, level: Level, pointer: Pointer) -> int:
    if pointer.records > level.capacity:
        raise damaged(f"a B-tree node can't hold the {pointer.records} records that it is said to", pointer.address)
    return _NODE_OVERHEAD + pointer.records * header.record_size + (pointer.records + 1) * level.pointer_bytes


def decode_node(cursor: Cursor, header: TreeHeader, level: Level, count: int) -> Node:
    cursor.signature(b"%b\0%c" % (b"BTIN" if level.pointer_bytes else b"BTLF", header.kind))
    records = cursor.unpack(_row_of(count, header.record_size))
    return records, cursor.unpack(_row_of(count + 1, level.pointer_bytes)) if level.pointer_bytes else ()


@lru_cache(256)
def _row_of(count: int, size: int) -> struct.Struct:
    return struct.Struct(f"{size}s" * count)


def encode_node(kind: int, records: list[bytes], pointers: list[bytes]) -> bytes:
    return b"".join([b"%b\0%c" % (b"BTIN" if pointers else b"BTLF", kind), *records, *pointers])
