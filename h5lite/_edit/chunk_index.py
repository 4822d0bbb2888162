"""Writing the index of a dataset's chunks."""

from __future__ import annotations

import struct
from itertools import product
from math import prod
from operator import lt

import numpy as np

from h5lite._edit.free_space import straddles
from h5lite._edit.patches import Phase
from h5lite._edit.transaction import Transaction
from h5lite._edit.trees import TreeEditor, build_tree, node_size_for
from h5lite._errors import UnsupportedError
from h5lite._format import tree
from h5lite._format.checksum import sealed
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.layout import FIXED_ARRAY_PAGE_BITS, Chunk, Chunked, ChunkEntries, Index
from h5lite._structures.chunk_index import ChunkIndex, InOldTree, InTree, TreeRecords, grid, old_key_layout
from h5lite._structures.extension import tree_ranks
from h5lite._structures.old_tree import CHUNK_NODES, OldTree

Chunks = dict[Shape, Chunk]
Changes = dict[Shape, Chunk | None]  # None drops a chunk
_HUGE_CHUNK = 1 << 32  # needs version 5 of the layout message, and so HDF5 2.0


def write_index(
    edit: Transaction,
    space: Dataspace,
    shape: Shape,
    element_size: int,
    filtered: bool,
    chunks: Chunks,
    like: Chunked | None = None,
) -> Chunked:
    """The layout of these chunks, with the smallest index that the dataset and the version bounds allow.

    Chunks that were copied from the layout `like` stay as readable to old programs as they were.
    """
    layout = _bare_layout(edit, shape, element_size, like)
    if layout.indexing == Index.OLD_TREE or space.maximum is not None:
        return _write_tree(edit, layout, filtered, chunks)
    if len(chunks) == 1 and shape == space.shape:
        (chunk,) = chunks.values()
        single = chunk[1:] if filtered else None
        return Chunked(shape, element_size, Index.SINGLE, chunk.address, b"", single, False, layout.version)
    slots = grid(space.limits, shape)
    if not 0 < prod(slots) <= 4 * len(chunks):
        return _write_tree(edit, layout, filtered, chunks)
    entries = ChunkEntries.of(layout, filtered, edit.widths)
    address = _write_fixed_array(edit, entries, [chunks.get(position) for position in product(*map(range, slots))])
    return layout._replace(indexing=Index.FIXED_ARRAY, address=address, parameters=bytes([FIXED_ARRAY_PAGE_BITS]))


def can_index(edit: Transaction, chunk_bytes: int) -> bool:
    """Whether the version bounds allow chunks of this size."""
    return chunk_bytes < _HUGE_CHUNK or edit.newest >= 200


def _bare_layout(edit: Transaction, shape: Shape, element_size: int, like: Chunked | None) -> Chunked:
    """With the kind of tree that the version bounds allow, and no chunks."""
    chunk_bytes = prod(shape) * element_size
    if not can_index(edit, chunk_bytes):
        raise UnsupportedError("chunks of 4 GiB need HDF5 2.0. Raise libver's upper bound, or repack the file first")
    if edit.newest < 110 or (like and like.indexing == Index.OLD_TREE):
        return Chunked(shape, element_size, Index.OLD_TREE, None)
    version = 4 if chunk_bytes < _HUGE_CHUNK else 5
    return Chunked(shape, element_size, Index.TREE, None, b"", None, bool(like and like.raw_edges), version)


def _write_tree(edit: Transaction, layout: Chunked, filtered: bool, chunks: Chunks) -> Chunked:
    if layout.indexing == Index.OLD_TREE:
        return layout._replace(address=_write_old_tree(edit, layout, chunks)) if chunks else layout
    records = TreeRecords(ChunkEntries.of(layout, filtered, edit.widths), len(layout.shape))
    encoded = [records.encode(*item) for item in sorted(chunks.items())]
    kind = tree.FILTERED_CHUNKS if filtered else tree.CHUNKS
    address = build_tree(edit, kind, records.size, encoded) if chunks else None  # as libhdf5 leaves it until then
    return layout._replace(address=address, parameters=struct.pack("<IBB", node_size_for(records.size), 100, 40))


def is_keyed(layout: Chunked) -> bool:
    """Whether the index finds chunks by their position, and so needs no change when the dataset's shape does."""
    return layout.indexing in (Index.OLD_TREE, Index.TREE)


def update_index(edit: Transaction, index: ChunkIndex, space: Dataspace, changes: Changes) -> Chunked:
    """The layout of a dataset that now has `space`. An array becomes a tree, of which a change copies only a path."""
    layout = index.layout
    if isinstance(index, InTree):
        editor = TreeEditor(edit, index.tree)
        for position, chunk in changes.items():
            if chunk is None:
                editor.remove(index.records.search(position))
            else:
                editor.put(index.records.search(position), index.records.encode(position, chunk))
        return layout._replace(address=editor.write())
    if isinstance(index, InOldTree) and edit.newest < 110 and _switch_one_chunk(edit, index, space, changes):
        return layout
    # A version 1 B-tree can't be path-copied, since its nodes point to their siblings.
    kept = chunks_in_extent(index)
    edit.free([*index.blocks(), *(chunk[:2] for position, chunk in index.items() if position not in kept)])
    chunks = {position: chunk for position, chunk in (kept | changes).items() if chunk is not None}
    if layout.shape == space.shape:
        return write_index(edit, space, layout.shape, layout.element_size, index.filtered, chunks)
    return _write_tree(edit, _bare_layout(edit, layout.shape, layout.element_size, None), index.filtered, chunks)


def _switch_one_chunk(edit: Transaction, index: InOldTree, space: Dataspace, changes: Changes) -> bool:
    """Point one entry of a large tree at its chunk's next state, if that one small write is the whole change.

    The dataset may also grow: the new chunk goes first, and differs only past the old extent.
    """
    if edit.spans_calls or len(changes) != 1 or any(map(lt, space.shape or (), index.space.shape or ())):
        return False
    ((position, chunk),) = changes.items()
    if chunk is None or index.find(position) is None or index.tree.node(index.address).level == 0:
        return False
    address = index.entry_address(position)
    entry = index.key.pack(chunk.size, chunk.mask, *index.corner(position), 0) + edit.widths.address(chunk.address)
    if straddles(edit.volume.base + address, len(entry)):
        return False
    edit.patch(address, entry, Phase.HEAPS)
    edit.volume.empty_cache()
    return True


def chunks_in_extent(index: ChunkIndex) -> Chunks:
    """An implicit index also has chunks past the extent. They hold no fill value, and only it may keep them."""
    counts = grid(index.space.shape or (), index.layout.shape)
    return {position: chunk for position, chunk in index.items() if all(map(lt, position, counts))}


def _write_fixed_array(edit: Transaction, entries: ChunkEntries, chunks: list[Chunk | None]) -> int:
    widths, page = edit.widths, 1 << FIXED_ARRAY_PAGE_BITS
    address, client = edit.allocate(12 + widths.lengths + widths.offsets), entries.size_bytes > 0
    head = b"FADB\0%c%b" % (client, widths.address(address))
    pages = [b"".join(map(entries.encode, chunks[at : at + page])) for at in range(0, len(chunks), page)]
    if len(pages) == 1:
        data = sealed(head + pages[0])
    else:
        bitmap = np.packbits(np.ones(len(pages), np.bool_)).tobytes()  # every page exists
        data = b"".join(map(sealed, [head + bitmap, *pages]))
    fields = bytes([client, entries.size, FIXED_ARRAY_PAGE_BITS]) + widths.length(len(chunks))
    edit.write_sealed(address, b"FAHD\0" + fields + widths.address(edit.add(data)))
    return address


def _write_old_tree(edit: Transaction, layout: Chunked, chunks: Chunks) -> int:
    key, address = old_key_layout(len(layout.shape)), edit.widths.address
    capacity = 2 * max(1, tree_ranks(edit.volume).chunk_node)
    node_size = OldTree(edit.volume, 0, CHUNK_NODES, key.size).node_size(capacity)
    items = sorted(chunks.items())
    keys = [
        key.pack(*chunk[1:], *(n * step for n, step in zip(position, layout.shape)), 0) for position, chunk in items
    ]
    keys.append(key.pack(0, 0, *((n + 1) * step for n, step in zip(items[-1][0], layout.shape)), layout.element_size))
    children, level = [chunk.address for _, chunk in items], 0
    while True:
        starts = range(0, len(children), capacity)
        nodes = [edit.allocate(node_size) for _ in starts]
        for start, left, node, right in zip(starts, [None, *nodes], nodes, [*nodes[1:], None]):
            own = children[start : start + capacity]
            head = b"TREE" + struct.pack("<BBH", CHUNK_NODES, level, len(own)) + address(left) + address(right)
            body = b"".join([keys[at] + address(child) for at, child in enumerate(own, start)])
            edit.write(node, (head + body + keys[start + len(own)]).ljust(node_size, b"\0"))
        if len(nodes) == 1:
            return nodes[0]
        keys, children, level = [*(keys[start] for start in starts), keys[-1]], nodes, level + 1
