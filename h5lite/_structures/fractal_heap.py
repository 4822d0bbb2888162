"""Reading objects from a fractal heap (III.G)."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np

from h5lite._errors import FormatError, damaged
from h5lite._filters.codec import ChunkSpec
from h5lite._filters.pipeline import Pipeline
from h5lite._format.checksum import lookup3_many, verified
from h5lite._format.cursor import Cursor
from h5lite._format.filters import Filter, decode_filters
from h5lite._format.heap import (
    CHECKSUMMED_BLOCKS,
    HUGE,
    MANAGED,
    OUR_WIDTH,
    TINY,
    Geometry,
    HeapBlock,
    Trailer,
    decode_child,
    decode_heap_header,
    decode_table,
    decode_trailer,
    has_noted_word,
    heap_header_size,
    managed_place,
    managed_places,
)
from h5lite._format.layout import Chunk
from h5lite._structures.tree import Search, Tree
from h5lite._structures.volume import Volume

_WHAT = "fractal heap"
_LARGEST_FILTERED = 1 << 26
_FEW = 12  # fewer objects than this are fetched faster without numpy
_OFFSET = attrgetter("offset")


def read_heap(volume: Volume, address: int) -> FractalHeap:
    heap: FractalHeap | None = volume.cache.get(("heap", address))
    if heap is None:
        heap = FractalHeap(volume, address)
        volume.cache.put(("heap", address), heap, 1000)
    return heap


class FractalHeap:
    def __init__(self, volume: Volume, address: int) -> None:
        self.volume, self.address = volume, address
        widths = volume.widths
        self.header_size = heap_header_size(widths)
        block = volume.read(address, self.header_size, _WHAT)
        filters_size = int.from_bytes(block[7:9], "little")
        if filters_size:
            self.header_size += widths.lengths + 4 + filters_size  # the root's stored size and mask, then the filters
            block = volume.read(address, self.header_size, _WHAT)
        cursor = Cursor(verified(block, _WHAT, address), widths, _WHAT, address)
        self.header = header = decode_heap_header(cursor)
        stored = (cursor.length(), cursor.uint(4)) if filters_size else (header.first_block_size, 0)
        self.filters: tuple[Filter, ...] = decode_filters(cursor.take(filters_size)) if filters_size else ()
        self.block_head = 5 + widths.offsets + header.offset_bytes
        sizes = header.width, header.first_block_size, header.largest_block_size
        self._geometry = Geometry(widths, self.block_head, *sizes, bool(self.filters))
        self.root: HeapBlock | None = None
        self._last: HeapBlock | None = None
        if header.root is not None:
            size = header.width * header.block_size(header.root_rows) if header.root_rows else header.first_block_size
            self.root = HeapBlock(Chunk(header.root, *stored), 0, size, header.root_rows)

    def get(self, heap_id: bytes) -> bytes:
        kind = heap_id[0] & 0xF0
        if kind == MANAGED:
            offset, size = managed_place(self.header, heap_id)
            block = self.block_at(offset)
            start = self._start_in(block, offset, size)
            if self.filters or self.header.flags & CHECKSUMMED_BLOCKS:
                return self.direct(block)[start : start + size]
            return self.volume.read(block.stored.address + start, size, _WHAT)
        if kind == HUGE:
            return self._unfiltered(*self.huge_place(heap_id))
        if kind == TINY:
            return heap_id[1 : 2 + (heap_id[0] & 15)]
        raise damaged("a heap ID is of an unknown kind", self.address)

    def get_many(self, heap_ids: list[bytes]) -> list[bytes]:
        """Each block is found and read once, and their checksums are verified together."""
        if len(heap_ids) < _FEW or self.header.offset_bytes > 7:
            return list(map(self.get, heap_ids))
        is_managed, offsets, sizes = managed_places(self.header, heap_ids)
        blocks = self._blocks_holding(np.sort(offsets[is_managed]).tolist())
        if not blocks:
            return list(map(self.get, heap_ids))
        data = b"".join(self._read_direct(blocks))
        block_offsets, block_sizes = np.array([(block.offset, block.size) for block in blocks]).T
        which = np.searchsorted(block_offsets, offsets, "right") - 1
        within = offsets - block_offsets[which]
        if (is_managed & ((within < self.block_head) | (within + sizes > block_sizes[which]))).any():
            raise self._outside()
        starts = (np.cumsum(block_sizes) - block_sizes)[which] + within
        objects = [data[start:stop] for start, stop in zip(starts.tolist(), (starts + sizes).tolist())]
        for at in np.flatnonzero(~is_managed).tolist():
            objects[at] = self.get(heap_ids[at])
        return objects

    def huge_tree(self, address: int | None) -> Tree:
        """The index of huge objects, which the header says is at this address."""
        if address is None:
            raise damaged("a fractal heap lacks its index of huge objects", self.address)
        size = self._huge_fields() + (0 if self.has_direct_ids else self.volume.widths.lengths)
        return Tree(self.volume, address, size)

    def _huge_fields(self) -> int:
        offsets, lengths = self.volume.widths
        return offsets + lengths + (4 + lengths if self.filters else 0)

    @property
    def has_direct_ids(self) -> bool:
        return self._huge_fields() < self.header.id_size

    def huge_search(self, heap_id: bytes) -> Search:
        start = self._huge_fields()
        return Search(int.from_bytes(heap_id[1:9], "little"), lambda record: int.from_bytes(record[start:], "little"))

    def huge_place(self, heap_id: bytes) -> tuple[Chunk, int]:
        """Where a huge object is stored, and its size once unfiltered."""
        if self.has_direct_ids:
            return self._place_in(heap_id[1:])
        return self._place_in(self.huge_tree(self.header.huge_tree).find(self.huge_search(heap_id)))

    def _place_in(self, record: bytes | None) -> tuple[Chunk, int]:
        cursor = Cursor(record or b"", self.volume.widths, "index of huge objects", self.address)
        address, size = cursor.address(), cursor.length()
        return (Chunk(address, size, cursor.uint(4)), cursor.length()) if self.filters else (Chunk(address, size), size)

    def _unfiltered(self, stored: Chunk, size: int) -> bytes:
        data = self.volume.read(stored.address, stored.size, _WHAT)
        if not self.filters:
            return data
        if size > _LARGEST_FILTERED:
            raise damaged(f"a fractal heap has a filtered block of {size} bytes", stored.address)
        return np.asarray(Pipeline(self.filters, ChunkSpec((size,), 1)).decode(data, stored.mask)[0]).tobytes()

    def _outside(self) -> FormatError:
        return damaged("a heap ID points outside its fractal heap", self.address)

    def _start_in(self, block: HeapBlock, offset: int, size: int) -> int:
        if not self.block_head <= offset - block.offset <= block.size - size:
            raise self._outside()
        return offset - block.offset

    def block_at(self, offset: int) -> HeapBlock:
        """The direct block that holds this offset."""
        block = self.root
        while block is not None and block.rows:
            block = decode_child(self._table(block), block, self._geometry, offset)
        if block is None or not 0 <= offset - block.offset < block.size:
            raise self._outside()
        return block

    def _blocks_holding(self, offsets: list[int]) -> list[HeapBlock]:
        """For offsets in ascending order. The tables are read a level at a time."""
        found, level = [], [self.root] if self.root else []
        while level:
            needed = [
                block
                for block in level
                if bisect_left(offsets, block.offset) < bisect_left(offsets, block.offset + block.size)
            ]
            found += [block for block in needed if not block.rows]
            level = self._children_of([block for block in needed if block.rows])
        return sorted(found, key=_OFFSET)

    def _children_of(self, tables: list[HeapBlock]) -> list[HeapBlock]:
        cursors = self.volume.checked_many(list(map(self.extent_of, tables)), _WHAT)
        return [
            child
            for table, cursor in zip(tables, cursors)
            for child in decode_table(cursor.data, table, self._geometry)
        ]

    def _managed_blocks(self) -> Iterator[HeapBlock]:
        level, seen = [self.root] if self.root else [], set[int]()
        while level:
            fresh = {block.stored.address: block for block in level if block.stored.address not in seen}
            seen.update(fresh)
            yield from fresh.values()
            level = self._children_of([block for block in fresh.values() if block.rows])

    def last_trailer(self) -> Trailer | None:
        """None unless the heap is in h5lite's form, as `_edit.heaps` describes it."""
        header = self.header
        form = header.flags, header.width, header.largest_block_size, header.free_space_manager
        if form != (CHECKSUMMED_BLOCKS, OUR_WIDTH, header.first_block_size, None) or self.filters or not self.root:
            return None
        return decode_trailer(self.direct(self.last_block()))

    def last_block(self) -> HeapBlock:
        if self._last is None:
            self._last = self.block_at(self.header.allocated_bytes - 1)
        return self._last

    def may_mention(self, words: Sequence[bytes]) -> bool:
        """False only if no object has any of these words in it."""
        if self.filters or self.header.huge_count or self.header.tiny_count:
            return True
        trailer = self.last_trailer()
        if trailer and all(map(has_noted_word, words)):
            return trailer.has_noted_word
        extents = [block.stored[:2] for block in self._managed_blocks() if not block.rows]
        self.volume.prefetch(extents)
        blocks = (self.volume.read(*extent, _WHAT) for extent in extents)
        return any(word in block for block in blocks for word in words)

    def direct(self, block: HeapBlock) -> bytes:
        key = "heap block", block.stored.address
        data: bytes | None = self.volume.cache.get(key)
        if data is None or len(data) != block.size:
            (data,) = self._read_direct([block])
            self.volume.cache.put(key, data, len(data))
        return data

    def _read_direct(self, blocks: list[HeapBlock]) -> list[bytes]:
        self.volume.afford(sum([block.size for block in blocks]), "a fractal heap")
        self.volume.prefetch(block.stored[:2] for block in blocks)
        found, at = [self._unfiltered(block.stored, block.size) for block in blocks], self.block_head
        for block, data in zip(blocks, found):
            if len(data) != block.size or not data.startswith(b"FHDB"):
                raise damaged("a fractal heap block is not where the file says it is", block.stored.address)
        if self.header.flags & CHECKSUMMED_BLOCKS:
            checksums = lookup3_many([data[:at] + bytes(4) + data[at + 4 :] for data in found])
            for block, data, checksum in zip(blocks, found, checksums):
                if checksum != int.from_bytes(data[at : at + 4], "little"):
                    raise damaged("a fractal heap block fails its checksum", block.stored.address)
        return found

    def extent_of(self, block: HeapBlock) -> tuple[int, int]:
        size = self._geometry.entry_at(block.rows * self.header.width) + 4 if block.rows else block.stored.size
        return block.stored.address, size

    def _table(self, block: HeapBlock) -> bytes:
        key = "heap table", block.stored.address, block.rows
        data: bytes | None = self.volume.cache.get(key)
        if data is None:
            address, size = self.extent_of(block)
            data = verified(self.volume.read(address, size, _WHAT), _WHAT, address)
            self.volume.cache.put(key, data, 100 + size)
        return data

    def children(self, block: HeapBlock) -> list[HeapBlock]:
        return decode_table(self._table(block), block, self._geometry)

    def blocks(self) -> Iterator[tuple[int, int]]:
        """With its huge objects. A free-space manager is left alone."""
        yield self.address, self.header_size
        if self.header.huge_tree is not None:
            tree = self.huge_tree(self.header.huge_tree)
            yield from tree.blocks()
            yield from (self._place_in(record)[0][:2] for record in tree.records())
        yield from map(self.extent_of, self._managed_blocks())
