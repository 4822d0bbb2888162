"""Searching and walking a version 2 B-tree."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from h5lite._errors import damaged
from h5lite._format.tree import (
    Node,
    Pointer,
    TreeHeader,
    decode_node,
    decode_tree_header,
    tree_header_size,
    used_node_size,
)
from h5lite._structures.volume import Volume

_FEW, _BATCH = 16, 256


class Search(NamedTuple):
    """What to look for, and how a record compares with it."""

    target: Any
    key: Callable[[bytes], Any]

    def place(self, records: Sequence[bytes]) -> tuple[int, bool]:
        """Where the target belongs, and whether it is there."""
        at = bisect_left(records, self.target, key=self.key)
        return at, at < len(records) and self.key(records[at]) == self.target


class Tree:
    def __init__(self, volume: Volume, address: int, record_size: int) -> None:
        self.volume, self.address = volume, address
        header: TreeHeader | None = volume.cache.get(("tree", address))
        if header is None:
            header = decode_tree_header(volume.checked(address, tree_header_size(volume.widths), "B-tree header"))
            volume.cache.put(("tree", address), header, 300)
        if header.record_size != record_size:
            raise damaged(f"a B-tree has records of {header.record_size} bytes, not {record_size}", address)
        self.header = header

    def __len__(self) -> int:
        return min(self.header.root.total, self.volume.end) if self.header.root else 0

    def node(self, pointer: Pointer, depth: int) -> Node:
        key = "node", pointer.address, pointer.records, depth, self.header.record_size
        node: Node | None = self.volume.cache.get(key)
        if node is None:
            level = self.header.level(depth, self.volume.widths)
            size = used_node_size(self.header, level, pointer)
            cursor = self.volume.checked(pointer.address, size, "B-tree node")
            node = decode_node(cursor, self.header, level, pointer.records)
            self.volume.cache.put(key, node, 4 * size)
        return node

    def child(self, pointer: bytes, depth: int) -> Pointer:
        """What a pointer says, in a node at this depth."""
        return self.header.level(depth, self.volume.widths).decode(pointer)

    def find(self, search: Search) -> bytes | None:
        pointer, depth = self.header.root, self.header.depth
        while pointer is not None:
            records, children = self.node(pointer, depth)
            at, is_there = search.place(records)
            if is_there:
                return records[at]
            pointer, depth = self.child(children[at], depth) if children else None, depth - 1
        return None

    def _nodes(self) -> Iterator[tuple[Pointer, tuple[bytes, ...]]]:
        level, seen = [self.header.root] if self.header.root else [], set()
        for depth in range(self.header.depth, -1, -1):
            below: list[bytes] = []
            for pointer in level:
                if pointer.address in seen:
                    raise damaged("a B-tree holds one node twice", pointer.address)
                seen.add(pointer.address)
            for pointer, (records, children) in zip(level, self._level(level, depth)):
                below += children
                yield pointer, records
            level = list(map(self.header.level(depth, self.volume.widths).decode, below))

    def _level(self, pointers: list[Pointer], depth: int) -> Iterator[Node]:
        """Many nodes are read past the cache, and their checksums verified together."""
        header, volume, level = self.header, self.volume, self.header.level(depth, self.volume.widths)
        extents = [(pointer.address, used_node_size(header, level, pointer)) for pointer in pointers]
        volume.prefetch(extents)
        if len(pointers) < _FEW:
            yield from (self.node(pointer, depth) for pointer in pointers)
            return
        for start in range(0, len(pointers), _BATCH):
            cursors = volume.checked_many(extents[start : start + _BATCH], "B-tree node")
            for pointer, cursor in zip(pointers[start : start + _BATCH], cursors):
                yield decode_node(cursor, header, level, pointer.records)

    def in_order(self, pointer: Pointer | None = None, depth: int = 0) -> Iterator[bytes]:
        """Lazily, for a caller who stops early."""
        pointer, depth = (pointer, depth) if pointer else (self.header.root, self.header.depth)
        records, children = self.node(pointer, depth) if pointer else ((), ())
        for at in range(len(records) + bool(records)):
            yield from self.in_order(self.child(children[at], depth), depth - 1) if children else ()
            yield from records[at : at + 1]

    def records(self) -> list[bytes]:
        """All of them, in no useful order."""
        return [record for _, records in self._nodes() for record in records]

    def blocks(self) -> list[tuple[int, int]]:
        nodes = [(pointer.address, self.header.node_size) for pointer, _ in self._nodes()]
        return [(self.address, tree_header_size(self.volume.widths)), *nodes]
