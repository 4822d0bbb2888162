"""Old-style groups: a B-tree of symbol table nodes (III.B, III.C) over a local heap of names (III.D)."""

from __future__ import annotations

from typing import NamedTuple

from h5lite._errors import damaged
from h5lite._format.cursor import Cursor, from_text, to_text
from h5lite._format.links import SOFT, Link
from h5lite._structures.extension import tree_ranks
from h5lite._structures.old_tree import GROUP_NODES, OldTree
from h5lite._structures.volume import Volume

_CACHES_TABLE, _IS_SOFT_LINK = 1, 2
_NODE = "symbol table node"


class LocalHeap(NamedTuple):
    data: bytes
    blocks: tuple[tuple[int, int], ...]

    def name(self, offset: int) -> bytes:
        end = self.data.find(b"\0", min(offset, len(self.data)))
        if end < 0:
            raise damaged("a name lies outside its local heap", self.blocks[0][0])
        return self.data[offset:end]


def read_local_heap(volume: Volume, address: int) -> LocalHeap:
    heap: LocalHeap | None = volume.cache.get(("local heap", address))
    if heap is None:
        cursor = volume.cursor(address, 8 + 2 * volume.widths.lengths + volume.widths.offsets, "local heap")
        cursor.signature(b"HEAP\0")
        cursor.take(3)
        size, _, start = cursor.length(), cursor.length(), cursor.address()
        heap = LocalHeap(volume.read(start, size, "local heap"), ((address, cursor.at), (start, size)))
        volume.cache.put(("local heap", address), heap, size)
    return heap


class SymbolTable:
    def __init__(self, volume: Volume, message: bytes) -> None:
        cursor = Cursor(message, volume.widths, "symbol table message")
        self.volume = volume
        self.tree = OldTree(volume, cursor.address(), GROUP_NODES, volume.widths.lengths)
        self.heap = read_local_heap(volume, cursor.address())
        self.entry_size = volume.widths.lengths + volume.widths.offsets + 24

    def _entry_count(self, address: int) -> int:
        head = self.volume.read(address, 8, _NODE)
        if not head.startswith(b"SNOD\1"):
            raise damaged(f"the {_NODE} is not where the file says it is", address)
        return int.from_bytes(head[6:], "little")

    def _node_links(self, address: int) -> list[Link]:
        count = self._entry_count(address)
        cursor, links = self.volume.cursor(address + 8, count * self.entry_size, _NODE), []
        for _ in range(count):
            name, target = to_text(self.heap.name(cursor.length())), cursor.optional_address()
            cache_at = address + 8 + cursor.at
            cache, _, scratch, *_ = cursor.uints(6, 4)
            if not name or (target is None and cache != _IS_SOFT_LINK):
                raise cursor.damaged("has an entry with no name or no object")
            if cache == _IS_SOFT_LINK:
                links.append(Link(name, 0, SOFT, self.heap.name(scratch)))
            else:
                links.append(Link(name, target or 0, cache_at=cache_at if cache == _CACHES_TABLE else None))
        return links

    def _nodes(self) -> list[int]:
        return list(dict.fromkeys(address for _, address in self.tree.leaves()))

    def count(self) -> int:
        return sum(map(self._entry_count, self._nodes()))

    def names(self) -> list[str]:
        size, width, offsets = self.entry_size, self.volume.widths.lengths, list[int]()
        for address in self._nodes():
            data = self.volume.read(address + 8, self._entry_count(address) * size, _NODE)
            offsets += [int.from_bytes(data[at : at + width], "little") for at in range(0, len(data), size)]
        names = list(map(to_text, map(self.heap.name, offsets)))
        if not all(names):
            raise damaged(f"a {_NODE} has an entry with no name", self.tree.root)
        return names

    def links(self, most: int | None = None) -> list[Link]:
        return [link for address in self._nodes()[:most] for link in self._node_links(address)][:most]

    def find(self, name: str) -> Link | None:
        wanted = from_text(name)
        leaf = self.tree.descend(lambda key: self.heap.name(int.from_bytes(key, "little")) >= wanted)
        return next((link for link in self._node_links(leaf[1]) if link.name == name), None) if leaf else None

    def blocks(self) -> list[tuple[int, int]]:
        ranks = tree_ranks(self.volume)
        leaves = [(address, 8 + 2 * ranks.group_leaf * self.entry_size) for address in self._nodes()]
        return [*self.heap.blocks, *self.tree.blocks(ranks.group_node), *leaves]
