"""The header and nodes of a version 2 B-tree (III.A.2). Records stay bytes."""

from __future__ import annotations

import struct
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from h5lite._errors import damaged
from h5lite._format.cursor import Cursor, Widths, bytes_for, uint

HUGE_OBJECTS, LINK_NAMES, LINK_ORDER, ATTRIBUTE_NAMES, ATTRIBUTE_ORDER, CHUNKS, FILTERED_CHUNKS = 1, 5, 6, 8, 9, 10, 11
_FIELDS = struct.Struct("<BIHHBB")
_NODE_OVERHEAD = 10  # signature, version, type and checksum
_MAX_DEPTH = 32


class Pointer(NamedTuple):
    address: int
    records: int  # in that node
    total: int  # in it and below it


class Level(NamedTuple):
    """The sizes of a node at one depth."""

    capacity: int
    count_bytes: int  # of each child's `records`
    total_bytes: int  # of each child's `total`; 0 just above the leaves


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
        return Level(leaf_capacity, 0, 0), leaf_capacity
    below = _level(node_size, record_size, depth - 1, address_bytes)[1]
    count_bytes, total_bytes = bytes_for(leaf_capacity), bytes_for(below) if depth > 1 else 0
    pointer = address_bytes + count_bytes + total_bytes
    capacity = max(0, (node_size - _NODE_OVERHEAD - pointer) // (record_size + pointer))
    return Level(capacity, count_bytes, total_bytes), (capacity + 1) * below + capacity


def tree_header_size(widths: Widths) -> int:
    return 22 + widths.offsets + widths.lengths


def decode_tree_header(cursor: Cursor) -> TreeHeader:
    cursor.signature(b"BTHD\0")
    header = TreeHeader(*cursor.unpack(_FIELDS))
    address, records, total = cursor.optional_address(), cursor.uint(2), cursor.length()
    if not 0 < header.record_size <= header.node_size - _NODE_OVERHEAD or header.depth > _MAX_DEPTH:
        raise cursor.damaged("has impossible sizes")
    return header._replace(root=Pointer(address, records, total) if address is not None and records else None)


def used_node_size(header: TreeHeader, pointer: Pointer, depth: int, widths: Widths) -> int:
    level = header.level(depth, widths)
    if pointer.records > level.capacity:
        raise damaged(f"a B-tree node can't hold the {pointer.records} records that it is said to", pointer.address)
    children = (pointer.records + 1) * (widths.offsets + level.count_bytes + level.total_bytes) if depth else 0
    return _NODE_OVERHEAD + pointer.records * header.record_size + children


def decode_node(cursor: Cursor, header: TreeHeader, count: int, depth: int) -> tuple[list[bytes], list[Pointer]]:
    cursor.signature(b"%b\0%c" % (b"BTIN" if depth else b"BTLF", header.kind))
    records = list(cursor.unpack(_row_of(count, header.record_size)))
    if not depth:
        return records, []
    _, count_bytes, total_bytes = header.level(depth, cursor.widths)
    sizes = cursor.widths.offsets, count_bytes
    pointers = cursor.unpack(_row_of(count + 1, sum(sizes) + total_bytes))
    return records, list(map(_decode_pointer, pointers, repeat(sizes)))


@lru_cache(256)
def _row_of(count: int, size: int) -> struct.Struct:
    return struct.Struct(f"{size}s" * count)


@lru_cache(2048)  # from one edit to the next, only one of a node's pointers changes
def _decode_pointer(data: bytes, sizes: tuple[int, int]) -> Pointer:
    address, records, total = data[: sizes[0]], data[sizes[0] : sum(sizes)], data[sum(sizes) :]
    return Pointer._make(int.from_bytes(field, "little") for field in (address, records, total or records))


@lru_cache(2048)
def _encode_pointer(pointer: Pointer, sizes: tuple[int, int, int]) -> bytes:
    """Just above the leaves, the total has no bytes."""
    return b"".join([uint(field, size) for field, size in zip(pointer, sizes) if size])


def encode_node(header: TreeHeader, records: list[bytes], children: list[Pointer], depth: int, widths: Widths) -> bytes:
    _, count_bytes, total_bytes = header.level(depth, widths)
    pointers = map(_encode_pointer, children, repeat((widths.offsets, count_bytes, total_bytes)))
    return b"".join([b"%b\0%c" % (b"BTIN" if depth else b"BTLF", header.kind), *records, *pointers])
