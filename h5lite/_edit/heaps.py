"""Writing the fractal heap of a dense list, in a form that is checksummed throughout and yet cheap to add to.

All its direct blocks have one size, the smallest that holds its largest object, and its table is two wide. It has no
free-space manager: objects only ever go at the end, and a trailer in each block says how much of it is filled.
So the heap's next state holds all that this one does, and a block of one sector can be patched in place.
Once libhdf5 has changed a heap it is no longer in this form, and is rebuilt.
"""

from __future__ import annotations

from collections.abc import Sequence

from h5lite._edit.free_space import SECTOR, Extent, straddles
from h5lite._edit.patches import Patch, Phase
from h5lite._edit.transaction import Transaction
from h5lite._edit.trees import TreeEditor, build_tree
from h5lite._format.checksum import lookup3_many, sealed
from h5lite._format.cursor import uint
from h5lite._format.heap import (
    CHECKSUMMED_BLOCKS,
    HUGE,
    LARGEST_MANAGED,
    OUR_WIDTH,
    TRAILER_SIZE,
    HeapBlock,
    HeapHeader,
    Trailer,
    decode_trailer,
    has_noted_word,
    heap_header_size,
    is_huge,
    managed_place,
)
from h5lite._format.tree import HUGE_OBJECTS
from h5lite._structures.fractal_heap import FractalHeap, read_heap

_DIRECT_ROWS = 2  # the first two rows of any table have blocks of the starting size
_DIRECT_HUGE_OBJECTS = 3  # the B-tree type where an ID is wide enough to say where its object is


def _head_size(edit: Transaction, header: HeapHeader) -> int:
    """Of a direct block, with its checksum."""
    return 9 + edit.widths.offsets + header.offset_bytes


class _Blocks:
    """A heap's direct blocks from `first` on, as they are filled, and the tables that lead to them."""

    def __init__(self, edit: Transaction, heap: int, header: HeapHeader, first: int = 0, last: bytes = b"") -> None:
        """`last` is the block numbered `first`, if that is partly filled."""
        self._edit, self._heap, self._header, self._first = edit, heap, header, first
        self._size, self._head_size = header.first_block_size, _head_size(edit, header)
        filled, self._has_noted_word = decode_trailer(last) or Trailer(0, False)
        self._contents = [bytearray(self._head(b"FHDB", first) + bytes(4) + last[self._head_size : filled])]
        self._added_count = self._added_bytes = 0

    def _head(self, signature: bytes, number: int) -> bytes:
        offset = uint(number * self._size, self._header.offset_bytes)
        return signature + b"\0" + self._edit.widths.address(self._heap) + offset

    @property
    def _count(self) -> int:
        return self._first + len(self._contents)

    def add(self, item: bytes) -> bytes:
        """Returns its ID."""
        if len(self._contents[-1]) + len(item) > self._size - TRAILER_SIZE:
            self._contents.append(bytearray(self._head(b"FHDB", self._count) + bytes(4)))
        offset = (self._count - 1) * self._size + len(self._contents[-1])
        self._contents[-1] += item
        self._added_count += 1
        self._added_bytes += len(item)
        offset_bytes = self._header.offset_bytes
        return b"\0" + uint(offset, offset_bytes) + uint(len(item), self._header.id_size - 1 - offset_bytes)

    def encode(self) -> list[bytes]:
        room, end, is_noted, blocks = self._size - TRAILER_SIZE, self._head_size, self._has_noted_word, []
        for content in self._contents:
            is_noted = is_noted or has_noted_word(content)
            blocks.append(bytes(content).ljust(room, b"\0") + Trailer(len(content), is_noted).encode())
        return [block[: end - 4] + uint(hashed, 4) + block[end:] for block, hashed in zip(blocks, lookup3_many(blocks))]

    def store(self, block: bytes) -> int:
        address = self._edit.allocate(len(block), SECTOR if len(block) == SECTOR else 0)
        self._edit.write(address, block)
        return address

    def counted(self, header: HeapHeader) -> HeapHeader:
        """The header with the totals that the added objects and blocks make."""
        size, count = self._size, self._count
        new_room = (count - header.allocated_bytes // size) * (size - self._head_size)
        return header._replace(
            free_bytes=max(0, header.free_bytes + new_room - self._added_bytes),
            managed_bytes=size << (count - 1).bit_length(),
            allocated_bytes=count * size,
            iterator_offset=count * size if count > 1 else 0,
            managed_count=header.managed_count + self._added_count,
        )

    def rooted(self, header: HeapHeader, addresses: list[int], old: FractalHeap | None) -> HeapHeader:
        """The header with a root that leads to the blocks at these addresses. Only the tables above them are new."""
        rows = (self._count - 1).bit_length()
        if not rows:
            return header._replace(root=addresses[0])
        return header._replace(root=self._table(0, rows, addresses, old, old.root if old else None), root_rows=rows)

    def _table(
        self, number: int, rows: int, addresses: list[int], heap: FractalHeap | None, old: HeapBlock | None
    ) -> int:
        """Write the indirect block that starts at the direct block `number`, in place of `old`."""
        parts, known = [self._head(b"FHIB", number)], self._replaced(heap, old)
        for row in range(rows):
            span = self._header.block_size(row) // self._size
            for _ in range(OUR_WIDTH):
                if number >= self._count:
                    child = None
                elif number + span <= self._first:
                    child = known[number].stored.address
                elif row < _DIRECT_ROWS:
                    child = addresses[number - self._first]
                else:
                    child = self._table(number, row - 1, addresses, heap, known.get(number))
                parts.append(self._edit.widths.address(child))
                number += span
        return self._edit.add_sealed(b"".join(parts))

    def _replaced(self, heap: FractalHeap | None, table: HeapBlock | None) -> dict[int, HeapBlock]:
        """Free a table, and give its children by the number of their first direct block."""
        if heap is None or table is None or not table.rows:
            return {}
        self._edit.free([heap.extent_of(table)])
        return {child.offset // self._size: child for child in heap.children(table)}


def _huge_entry(edit: Transaction, id_size: int, number: int, block: Extent) -> tuple[bytes, bytes]:
    """A huge object's heap ID, and its record in the heap's own B-tree."""
    place = edit.widths.address(block[0]) + edit.widths.length(block[1])
    if len(place) < id_size:
        return (b"%c" % HUGE + place).ljust(id_size, b"\0"), place
    return b"%c" % HUGE + uint(number, id_size - 1), place + edit.widths.length(number)


def _empty_header(edit: Transaction, id_size: int, offset_bits: int, largest: int) -> HeapHeader:
    header = HeapHeader(id_size, flags=CHECKSUMMED_BLOCKS, offset_bits=min(offset_bits, 8 * edit.widths.lengths))
    overhead = _head_size(edit, header) + TRAILER_SIZE
    size = max(SECTOR, 1 << (largest + overhead - 1).bit_length())
    largest_managed = min(LARGEST_MANAGED, size - overhead)
    return header._replace(
        width=OUR_WIDTH, first_block_size=size, largest_block_size=size, largest_managed=largest_managed
    )


def build_heap(
    edit: Transaction, id_size: int, offset_bits: int, objects: Sequence[bytes | Extent]
) -> tuple[int, list[bytes]]:
    """A new heap, and the ID of each object. An extent is a huge object that is already stored."""
    sizes = [len(item) for item in objects if isinstance(item, bytes) and len(item) <= LARGEST_MANAGED]
    header = _empty_header(edit, id_size, offset_bits, max(sizes, default=0))
    address = edit.allocate(heap_header_size(edit.widths), heap_header_size(edit.widths))
    blocks, ids, huge = _Blocks(edit, address, header), [], list[tuple[Extent, bytes]]()
    for item in objects:
        if isinstance(item, bytes) and len(item) <= LARGEST_MANAGED:
            ids.append(blocks.add(item))
        else:
            extent = (edit.add(item), len(item)) if isinstance(item, bytes) else item
            heap_id, record = _huge_entry(edit, id_size, len(huge) + 1, extent)
            ids.append(heap_id)
            huge.append((extent, record))
    header = blocks.rooted(blocks.counted(header), list(map(blocks.store, blocks.encode())), None)
    if huge:
        is_direct = sum(edit.widths) < id_size
        records = [record for _, record in (sorted(huge) if is_direct else huge)]
        tree = build_tree(edit, _DIRECT_HUGE_OBJECTS if is_direct else HUGE_OBJECTS, len(records[0]), records)
        total = sum(size for (_, size), _ in huge)
        header = header._replace(huge_tree=tree, last_huge_id=len(huge), huge_count=len(huge), huge_bytes=total)
    edit.write_sealed(address, header.encode(edit.widths))
    return address, ids


def can_change(edit: Transaction, heap: FractalHeap, added: Sequence[bytes]) -> bool:
    """Whether the heap is in our form, can take these objects, and is not mostly filled with removed ones."""
    header, size = heap.header, heap.header.first_block_size
    if heap.has_direct_ids or straddles(heap.address, heap.header_size):
        return False
    if any(header.largest_managed < len(item) <= LARGEST_MANAGED for item in added):
        return False
    is_mostly_removed = 3 * (header.free_bytes - size) > 2 * header.allocated_bytes
    return not is_mostly_removed and heap.last_trailer() is not None


class HeapEditor:
    """Changes a heap that `can_change` allows. Removed objects stay where they are until the heap is rebuilt."""

    def __init__(self, edit: Transaction, heap: FractalHeap) -> None:
        self._edit, self._heap, self._header = edit, heap, heap.header

    def change(self, added: Sequence[bytes], removed: Sequence[bytes]) -> list[bytes]:
        """Add objects, and discount the managed ones among the IDs in `removed`. Returns the new IDs."""
        old = self._header
        managed = iter(self._add_managed([item for item in added if len(item) <= LARGEST_MANAGED]))
        ids = [next(managed) if len(item) <= LARGEST_MANAGED else self._add_huge(item) for item in added]
        sizes = [managed_place(old, heap_id)[1] for heap_id in removed if heap_id and not is_huge(heap_id)]
        new = self._header = self._header._replace(
            free_bytes=self._header.free_bytes + sum(sizes),
            managed_count=max(0, self._header.managed_count - len(sizes)),
        )
        leads_to_new_blocks = (new.root, new.huge_tree) != (old.root, old.huge_tree)
        self._patch_header(Phase.HEAPS if leads_to_new_blocks else Phase.UNSEEN)
        return ids

    def _patch_header(self, phase: Phase) -> None:
        edit, address = self._edit, self._heap.address
        edit.patch(address, sealed(self._header.encode(edit.widths)), phase)
        edit.volume.cache.forget(("heap", address))

    def _add_managed(self, items: list[bytes]) -> list[bytes]:
        if not items:
            return []
        edit, heap, last = self._edit, self._heap, self._heap.last_block()
        address = last.stored.address
        blocks = _Blocks(edit, heap.address, self._header, last.offset // last.size, heap.direct(last))
        ids = list(map(blocks.add, items))
        refilled, *more = blocks.encode()
        if straddles(address, last.size):
            edit.free([(address, last.size)])
            address = blocks.store(refilled)
        else:
            edit.patch(address, refilled, Phase.UNSEEN)
            edit.volume.cache.forget(("heap block", address))
        self._header = blocks.counted(self._header)
        if more or address != last.stored.address:
            self._header = blocks.rooted(self._header, [address, *map(blocks.store, more)], heap)
        return ids

    def _add_huge(self, item: bytes) -> bytes:
        edit, header, number = self._edit, self._header, self._header.last_huge_id + 1
        heap_id, record = _huge_entry(edit, header.id_size, number, (edit.add(item), len(item)))
        if header.huge_tree is None:
            tree = build_tree(edit, HUGE_OBJECTS, len(record), [record])
        else:
            editor = TreeEditor(edit, self._heap.huge_tree(header.huge_tree))
            editor.put(self._heap.huge_search(heap_id), record)
            tree = editor.write()
        self._header = header._replace(
            huge_tree=tree,
            last_huge_id=number,
            huge_count=header.huge_count + 1,
            huge_bytes=header.huge_bytes + len(item),
        )
        return heap_id

    def remove_huge(self, heap_ids: Sequence[bytes]) -> None:
        """They stay findable for as long as an index names them. So this must be the heap's last change."""
        edit, header = self._edit, self._header
        heap = read_heap(edit.volume, self._heap.address)
        if not edit.is_new(heap.address):
            edit.interim.append(Patch(Phase.HEAPS, heap.address, sealed(header.encode(edit.widths))))
        tree, extents = heap.huge_tree(header.huge_tree), [heap.huge_place(heap_id)[0][:2] for heap_id in heap_ids]
        edit.free(extents)
        count, size = len(tree) - len(extents), header.huge_bytes - sum(size for _, size in extents)
        if count:
            editor = TreeEditor(edit, tree)
            for heap_id in heap_ids:
                editor.remove(heap.huge_search(heap_id))
            self._header = header._replace(huge_tree=editor.write(), huge_count=count, huge_bytes=size)
        else:  # libhdf5 deletes an empty index whenever it closes a heap, and fails if read-only
            edit.free(tree.blocks())
            self._header = header._replace(huge_tree=None, last_huge_id=0, huge_count=0, huge_bytes=0)
        self._patch_header(Phase.COUNTS_DOWN)
