"""Finding a dataset's chunks through any of the six indexes. A position counts chunks along each axis."""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from math import prod

from h5lite._errors import damaged
from h5lite._format.cursor import steps_to_cover
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.layout import Chunk, Chunked, ChunkEntries, Index
from h5lite._structures.array_index import ExtensibleArray, FixedArray
from h5lite._structures.extension import tree_ranks
from h5lite._structures.old_tree import CHUNK_NODES, OldTree
from h5lite._structures.tree import Search, Tree
from h5lite._structures.volume import Volume


def grid(shape: Iterable[int | None], chunk_shape: Shape) -> Shape:
    """How many chunks cover each axis. An unlimited one counts as 0."""
    return tuple([steps_to_cover(size or 0, step) for size, step in zip(shape, chunk_shape)])


class ChunkIndex:
    """The base class is the index of a dataset that has no chunks yet."""

    def __init__(self, volume: Volume, layout: Chunked, space: Dataspace, filtered: bool) -> None:
        self.volume, self.layout, self.space, self.filtered = volume, layout, space, filtered
        self.address = layout.address or 0

    @property
    def entries(self) -> ChunkEntries:
        return ChunkEntries.of(self.layout, self.filtered, self.volume.widths)

    def find(self, position: Shape) -> Chunk | None:
        return None

    def find_all(self, positions: Sequence[Shape]) -> list[Chunk | None]:
        """Walking the index is quicker than looking up a quarter of it."""
        if len(positions) > 1 and 4 * len(positions) >= prod(grid(self.space.shape or (), self.layout.shape)):
            return list(map(dict(self.items()).get, positions))
        return list(map(self.find, positions))

    def items(self) -> Iterator[tuple[Shape, Chunk]]:
        return iter(())

    def blocks(self) -> Iterable[tuple[int, int]]:
        """The index's own blocks, without the chunks."""
        return ()


class _Single(ChunkIndex):
    def find(self, position: Shape) -> Chunk | None:
        return None if any(position) else Chunk(self.address, *(self.layout.single or (self.layout.chunk_bytes,)))

    def items(self) -> Iterator[tuple[Shape, Chunk]]:
        position = (0,) * len(self.layout.shape)
        yield position, self.find(position) or Chunk(0, 0)


class _BySlot(ChunkIndex):
    """Slots run through the grid of the maximum shape, with an unlimited axis slowest."""

    def __init__(self, volume: Volume, layout: Chunked, space: Dataspace, filtered: bool) -> None:
        super().__init__(volume, layout, space, filtered)
        self.grid = grid(space.limits, layout.shape)
        self.axes = sorted(range(len(self.grid)), key=lambda axis: space.limits[axis] is not None)

    def slot(self, position: Shape) -> int:
        slot = 0
        for axis in self.axes:
            slot = slot * self.grid[axis] + position[axis]
        return slot

    def position(self, slot: int) -> Shape:
        position = [0] * len(self.axes)
        for axis in self.axes[:0:-1]:
            slot, position[axis] = divmod(slot, self.grid[axis] or 1)
        position[self.axes[0]] = slot
        return tuple(position)


class _Implicit(_BySlot):
    def find(self, position: Shape) -> Chunk | None:
        return Chunk(self.address + self.slot(position) * self.layout.chunk_bytes, self.layout.chunk_bytes)

    def items(self) -> Iterator[tuple[Shape, Chunk]]:
        size = self.layout.chunk_bytes
        self.volume.check_range(self.address, prod(self.grid) * size, "run of chunks")
        return ((self.position(slot), Chunk(self.address + slot * size, size)) for slot in range(prod(self.grid)))


class _InArray(_BySlot):
    def __init__(self, volume: Volume, layout: Chunked, space: Dataspace, filtered: bool) -> None:
        super().__init__(volume, layout, space, filtered)
        form = FixedArray if layout.indexing == Index.FIXED_ARRAY else ExtensibleArray
        self.array = form(volume, self.address, self.entries)

    def find(self, position: Shape) -> Chunk | None:
        return self.array.get(self.slot(position))

    def items(self) -> Iterator[tuple[Shape, Chunk]]:
        return ((self.position(slot), chunk) for slot, chunk in self.array.items())

    def blocks(self) -> Iterable[tuple[int, int]]:
        return self.array.blocks()


class TreeRecords:
    """A chunk's record in a version 2 B-tree: its entry, then its position."""

    def __init__(self, entries: ChunkEntries, rank: int) -> None:
        self.entries, self._position, self._start = entries, struct.Struct(f"<{rank}Q"), entries.size
        self.size = entries.size + 8 * rank

    def position(self, record: bytes) -> Shape:
        return self._position.unpack_from(record, self._start)

    def search(self, position: Shape) -> Search:
        return Search(position, self.position)

    def encode(self, position: Shape, chunk: Chunk) -> bytes:
        return self.entries.encode(chunk) + self._position.pack(*position)


class InTree(ChunkIndex):
    def __init__(self, volume: Volume, layout: Chunked, space: Dataspace, filtered: bool) -> None:
        super().__init__(volume, layout, space, filtered)
        self.records = TreeRecords(self.entries, len(layout.shape))
        self.tree = Tree(volume, self.address, self.records.size)

    def find(self, position: Shape) -> Chunk | None:
        record = self.tree.find(self.records.search(position))
        return self.records.entries.decode(record) if record else None

    def items(self) -> Iterator[tuple[Shape, Chunk]]:
        for record in self.tree.records():
            if chunk := self.records.entries.decode(record):
                yield self.records.position(record), chunk

    def blocks(self) -> Iterable[tuple[int, int]]:
        return self.tree.blocks()


def old_key_layout(rank: int) -> struct.Struct:
    """The size, the filter mask, and the first element along each axis and within the element."""
    return struct.Struct(f"<II{rank + 1}Q")


class InOldTree(ChunkIndex):
    def __init__(self, volume: Volume, layout: Chunked, space: Dataspace, filtered: bool) -> None:
        super().__init__(volume, layout, space, filtered)
        self.key = old_key_layout(len(layout.shape))
        self.tree = OldTree(volume, self.address, CHUNK_NODES, self.key.size)

    def _item(self, key: bytes, address: int) -> tuple[Shape, Chunk]:
        size, mask, *corner = self.key.unpack(key)
        if any(start % step for start, step in zip(corner, self.layout.shape)):
            raise damaged("a chunk starts off the grid of chunks", self.address)
        return tuple([start // step for start, step in zip(corner, self.layout.shape)]), Chunk(address, size, mask)

    def corner(self, position: Shape) -> Shape:
        return tuple([number * step for number, step in zip(position, self.layout.shape)])

    def entry_address(self, position: Shape) -> int:
        """Where the key of a chunk that exists is, with the chunk's address after it."""
        corner, node = self.corner(position), self.tree.node(self.address)
        while True:
            at = bisect_right(node.keys, corner, 1, len(node.children), key=lambda key: self.key.unpack(key)[2:-1]) - 1
            if node.level == 0:
                return node.address + self.tree.node_size(at) - self.key.size
            node = self.tree.node(node.children[at], node.level - 1)

    def find(self, position: Shape) -> Chunk | None:
        corner = self.corner(position)
        leaf = self.tree.descend(lambda key: self.key.unpack(key)[2:-1] > corner)
        found, chunk = self._item(*leaf) if leaf else (None, None)
        return chunk if found == position else None

    def items(self) -> Iterator[tuple[Shape, Chunk]]:
        return (self._item(*leaf) for leaf in self.tree.leaves())

    def blocks(self) -> Iterable[tuple[int, int]]:
        return self.tree.blocks(tree_ranks(self.volume).chunk_node)


_FORMS: dict[Index, type[ChunkIndex]] = {
    Index.OLD_TREE: InOldTree,
    Index.SINGLE: _Single,
    Index.IMPLICIT: _Implicit,
    Index.FIXED_ARRAY: _InArray,
    Index.EXTENSIBLE_ARRAY: _InArray,
    Index.TREE: InTree,
}


def open_index(volume: Volume, layout: Chunked, space: Dataspace, filtered: bool) -> ChunkIndex:
    return (ChunkIndex if layout.address is None else _FORMS[layout.indexing])(volume, layout, space, filtered)
