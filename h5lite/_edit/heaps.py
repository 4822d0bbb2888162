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
        self.added_count = self._added_bytes = 0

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
        self.added_count += 1
        self._added_bytes += len(item)
        offset_bytes = self._header.offset_bytes
        return b"\0" + uint(offset, offset_bytes) + uint(len(item), self._header.id_size - 1 - offset_bytes)

    def bodies(self) -> list[bytes]:
        """With zeros for their checksums, as they are hashed."""
        room, is_noted, bodies = self._size - TRAILER_SIZE, self._has_noted_word, []
        for content in self._contents:
            is_noted = is_noted or has_noted_word(content)
            bodies.append(bytes(content).ljust(room, b"\0") + Trailer(len(content), is_noted).encode())
        return bodies

    def sealed(self, body: bytes, checksum: int) -> bytes:
        return body[: self._head_size - 4] + uint(checksum, 4) + body[self._head_size :]

    def allocate(self) -> int:
        return self._edit.allocate(self._size, SECTOR if self._size == SECTOR else 0)

    def counted(self, header: HeapHeader) -> HeapHeader:
        """The header with the totals that the added objects and blocks make."""
        size, count = self._size, self._count
        new_room = (count - header.allocated_bytes // size) * (size - self._head_size)
        return header._replace(
            free_bytes=max(0, header.free_bytes + new_room - self._added_bytes),
            managed_bytes=size << (count - 1).bit_length(),
            allocated_bytes=count * size,
            iterator_offset=count * size if count > 1 else 0,
            managed_count=header.managed_count + self.added_count,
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
    bodies = blocks.bodies()
    addresses = [blocks.allocate() for _ in bodies]
    for at, body, checksum in zip(addresses, bodies, lookup3_many(bodies)):
        edit.write(at, blocks.sealed(body, checksum))
    header = blocks.rooted(blocks.counted(header), addresses, None)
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
        self._last = last = heap.last_block()
        self._blocks = _Blocks(edit, heap.address, heap.header, last.offset // last.size, heap.direct(last))

    def add(self, item: bytes) -> bytes:
        """Returns its ID. The object can't be read before `write`."""
        return self._blocks.add(item) if len(item) <= LARGEST_MANAGED else self._add_huge(item)

    def write(self, removed: Sequence[bytes]) -> None:
        """Store what was added, and discount the managed objects among the IDs in `removed`."""
        edit, blocks, old = self._edit, self._blocks, self._heap.header
        bodies = blocks.bodies() if blocks.added_count else []
        addresses = self._places(len(bodies))
        new = blocks.counted(self._header)
        if addresses and addresses != [self._last.stored.address]:
            new = blocks.rooted(new, addresses, self._heap)
        if sizes := [managed_place(old, heap_id)[1] for heap_id in removed if heap_id and not is_huge(heap_id)]:
            count = max(0, new.managed_count - len(sizes))
            new = new._replace(free_bytes=new.free_bytes + sum(sizes), managed_count=count)
        self._header, header = new, new.encode(edit.widths)
        *checksums, header_checksum = edit.staging.checksums([*bodies, header])
        for address, body, checksum in zip(addresses, bodies, checksums):
            if address == self._last.stored.address:
                edit.patch(address, blocks.sealed(body, checksum), Phase.UNSEEN)
                edit.volume.cache.forget(("heap block", address))
            else:
                edit.write(address, blocks.sealed(body, checksum))
        leads_to_new_blocks = (new.root, new.huge_tree) != (old.root, old.huge_tree)
        self._patch_header(header + uint(header_checksum, 4), Phase.HEAPS if leads_to_new_blocks else Phase.UNSEEN)

    def _places(self, count: int) -> list[int]:
        """For the last block and those after it. The last stays where it is, if one write can replace it whole."""
        last = self._last.stored.address, self._last.size
        kept = [last[0]] if count and not straddles(*last) else []
        if count and not kept:
            self._edit.free([last])
        return kept + [self._blocks.allocate() for _ in range(count - len(kept))]

    def _patch_header(self, header: bytes, phase: Phase) -> None:
        self._edit.patch(self._heap.address, header, phase)
        self._edit.volume.cache.forget(("heap", self._heap.address))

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
        self._patch_header(sealed(self._header.encode(edit.widths)), Phase.COUNTS_DOWN)
