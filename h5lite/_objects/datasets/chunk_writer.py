"""The one way in which elements get into chunks: for creating, appending, assigning, resizing and copying.

Chunks that a large write covers are encoded straight from its values. The others are opened: decoded, changed in
memory, and encoded when they are closed, or else handed to the transaction, which holds them for later calls.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from math import prod
from operator import contains
from typing import Any, NamedTuple

import numpy as np

from h5lite._edit.patches import Phase
from h5lite._edit.transaction import Transaction
from h5lite._filters.pipeline import Pipeline
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array
from h5lite._format.layout import Chunk
from h5lite._objects.datasets.chunk_codec import Encoded, Rounding, encode_chunk, encode_elements, is_rounded, rounds
from h5lite._objects.datasets.chunk_reader import afford_chunk
from h5lite._objects.datasets.chunk_store import ChunkStore
from h5lite._objects.datasets.cuts import Cut, Cuts, chunks_at_the_edge, cut_points
from h5lite._objects.datasets.description import Description
from h5lite._objects.datasets.held_chunks import CHUNK_OVERHEAD, MOST_HELD_BYTES, OpenChunks, held_for, move_out
from h5lite._objects.datasets.parts import is_complete, lay_out, picked
from h5lite._objects.datasets.planes import Part, blank_elements, corner_mask, wipe_margin
from h5lite._objects.datasets.runs import release_elements, release_replaced
from h5lite._objects.datasets.translator import fill_copies
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, box_at, boxes, shape_of, slab_shape
from h5lite._objects.nodes.source import field_view
from h5lite._runtime.workers import in_order
from h5lite._structures.chunk_index import grid

_LARGEST_GATHERED = 8 << 20  # a smaller assignment's chunks wait for more, to be compressed side by side
_MOST_BROADCAST = 1 << 12  # variable-length elements that are spelled out at a time
_MOST_LOOKUPS = 4096  # past this, walking the index is bounded by the file's size, and lookups aren't
_MOST_FILLED = 1 << 20  # elements
_ENDLESS = 1 << 63


class _Values(NamedTuple):
    parts: Sequence[Part]
    is_complete: bool  # whether they have every member
    exact: bool

    def at(self, cut: Cut) -> list[Part]:
        return [Part(offset, dtype, values[cut.outside]) for offset, dtype, values in self.parts]


class ChunkWriter:
    """Without `old`, the dataset starts with no chunks. When done, `close` or hand on `open`, and write the index."""

    def __init__(
        self,
        edit: Transaction,
        stored: StoredType,
        pipeline: Pipeline,
        space: Dataspace,
        fill: bytes = b"",
        old: Description | None = None,
    ) -> None:
        self.edit, self.type, self.pipeline, self.space, self.fill = edit, stored, pipeline, space, fill
        self.store, self.open = ChunkStore(edit, pipeline, old), OpenChunks()
        self._held = (old and held_for(edit.volume, old.node.address)) or OpenChunks()
        self._is_new, self._spec = old is None, pipeline.spec
        self._padding = b"" if self._spec.has_pointers else fill  # a pointer can't be shared
        self._appending_at: Shape | None = None  # the extent before the append that is under way
        self._is_logging = False  # whether the extent comes from an append to a dataset that was there before

    @property
    def shape(self) -> Shape:
        return self.space.shape or ()

    def put(self, selection: Selection, elements: Elements) -> None:
        """Assign elements that broadcast to the selection's shape."""
        shape = shape_of(selection)
        if 0 in shape:
            return
        if self._spec.has_pointers and elements.shape != shape:
            self._put_copies(selection, elements)
            return
        values = self._values(elements, shape)
        # In a log, and under a lossy codec, the last chunk isn't whole until its last row has come.
        awaits_rows = self._appending_at is not None and (self._is_logging or rounds(self.pipeline))
        extent = (_ENDLESS, *self.shape[1:]) if awaits_rows else self.shape
        cuts = Cuts(selection, self._spec.shape, extent)
        if self._may_stream(values, prod(shape)):
            self._stream(*cuts.whole(), values)
            self._change((cut for cut in cuts if not cut.is_whole), values)
        else:
            self._change(cuts, values)

    def put_points(self, points: Array, elements: Elements) -> None:
        """Assign one element to each point, or one to all."""
        if len(points):
            order, cuts = cut_points(points, self._spec.shape)
            numbers = order if elements.shape == (len(points),) else np.zeros_like(order)
            self._change(cuts, self._values(picked(elements, numbers), order.shape))

    def append(self, space: Dataspace, elements: Elements) -> None:
        """Grow the first axis to this space, and put the elements in the new rows."""
        self._appending_at, self.space, self._is_logging = self.shape, space, not self._is_new
        self.put((range(self._appending_at[0], self.shape[0]), *map(range, self.shape[1:])), elements)
        self._appending_at = None

    def extend_in_place(self, row: int) -> None:
        """Write rows that were just appended into unfiltered chunks, past the committed extent, where nobody looks.

        This is for SWMR, under which the space of a rewritten chunk is never used again.
        """
        if self.pipeline.filters or self.edit.spans_calls:
            return
        number, first = divmod(row, self._spec.shape[0])
        for position in [position for position in self.open.elements if position[0] == number]:
            if chunk := self.store.find(position):
                elements = self.open.elements.pop(position)
                rows = elements[first : first + self.shape[0] - row]
                self.edit.patch(chunk.address + elements[:first].nbytes, rows.tobytes(), Phase.UNSEEN)

    def resize(self, space: Dataspace) -> None:
        new_shape, self._is_logging = space.shape or (), False
        for batch in self._batches(self._written_in(chunks_at_the_edge(self.shape, new_shape, self._spec.shape))):
            kept = [position for position in batch if 0 not in self._inside(position, new_shape)]
            self._open_all([Cut(at, (), ()) for at in (batch if self._spec.has_pointers else kept)], False)
            for position in batch:
                self._resize_chunk(position, self._inside(position, new_shape))
        self.space = space

    def write_out_text_fill(self) -> None:
        """Give a variable-length fill value to the unwritten chunks too, unless the dataset is large.

        To make one up, libhdf5 copies the fill within the file, so it can't read one from a file that is read-only.
        """
        counts = grid(self.shape, self._spec.shape)
        if self.fill == self._padding or self.space.size > _MOST_FILLED or prod(counts) > _MOST_LOOKUPS:
            return
        written = set(self._written_in([tuple(map(range, counts))]))
        for batch in self._batches(at for at in product(*map(range, counts)) if at not in written):
            self._open_all([Cut(position, (), ()) for position in batch], False)

    def close(self) -> None:
        """Store the chunks that this writer has open."""
        chunks, self.open = self.open, OpenChunks()

        def encode(position: Shape) -> tuple[Shape, Encoded]:
            elements, rounding = chunks.elements[position], chunks.roundings.get(position)
            rows = self._inside(position, self.shape)[0]
            if self._is_logging and rounding is None and rows < len(elements):  # the next append replaces it
                parts = [Part(0, elements.dtype, elements[:rows])]
                return position, encode_chunk(self.pipeline, parts, self._padding, hastily=True)
            return position, encode_elements(self.pipeline, elements, rounding)

        self.store.add_all(encode, sorted(chunks.elements), len(chunks.elements))

    def _values(self, elements: Elements, shape: Shape) -> _Values:
        parts = lay_out(self.edit, elements, self.type)
        if elements.shape != shape:
            parts = [part._replace(values=np.broadcast_to(part.values, shape)) for part in parts]
        return _Values(parts, is_complete(elements, self.type), elements.exact)

    def _put_copies(self, selection: Selection, elements: Elements) -> None:
        """Broadcast variable-length data, of which each element needs its own copy."""
        given, shape = elements.shape or (), shape_of(selection)
        numbers = np.broadcast_to(np.arange(prod(given)).reshape(given), shape)
        for _, box in boxes(shape, slab_shape(shape, 1, _MOST_BROADCAST)):
            index = tuple(slice(axis.start, axis.stop) for axis in box)
            self.put(tuple(axis[part] for axis, part in zip(selection, index)), picked(elements, numbers[index]))

    def _may_stream(self, values: _Values, count: int) -> bool:
        if not values.is_complete or (values.exact and rounds(self.pipeline)):
            return False
        if self._spec.has_pointers:  # what is overwritten has to be read, to be freed
            return self._appending_at is not None or (self.store.is_empty and not self.open.elements)
        return self._is_new or not self.edit.spans_calls or count * self._spec.itemsize > _LARGEST_GATHERED

    def _stream(self, cuts: Iterable[Cut], count: int, values: _Values) -> None:
        def jobs() -> Iterator[Cut]:
            for cut in cuts:
                self._discard(cut.position)
                yield cut

        def encode(cut: Cut) -> tuple[Shape, Encoded]:
            return cut.position, encode_chunk(self.pipeline, values.at(cut), self._padding)

        self.store.add_all(encode, jobs(), count)

    def _batches(self, items: Iterable[Any]) -> Iterator[list[Any]]:
        """As many chunks at a time as may be open, with room made for each batch."""
        remaining, size = iter(items), self.pipeline.chunk_bytes + CHUNK_OVERHEAD
        while batch := list(islice(remaining, max(1, MOST_HELD_BYTES // 2 // size))):
            if self.open.nbytes + len(batch) * size > MOST_HELD_BYTES:
                self.close()
            yield batch

    def _change(self, cuts: Iterable[Cut], values: _Values) -> None:
        for batch in self._batches(cuts):
            self._open_all(batch, values.is_complete)
            for cut in batch:
                self._change_chunk(cut, values)

    def _change_chunk(self, cut: Cut, values: _Values) -> None:
        elements = self._to_change(cut.position, cut.inside)
        before = elements[cut.inside].copy() if self._spec.has_pointers else None
        for offset, dtype, own in values.parts:
            field_view(elements, offset, dtype)[cut.inside] = own[cut.outside]
        if before is not None:
            release_replaced(self.edit, before, self.type, elements[cut.inside], self.type)
        self._settle(cut.position, cut.inside, values.exact, is_final=values.exact)

    def _resize_chunk(self, position: Shape, inside: Shape) -> None:
        if position in self._holder(position).elements:
            elements = self._to_change(position, ...)
            was_inside = corner_mask(self._spec.shape, self._inside(position, self.shape))
            is_inside = corner_mask(self._spec.shape, inside)
            release_elements(self.edit, elements[was_inside & ~is_inside], self.type)
            wipe_margin(elements, inside, self._padding)
            self._fill_with_copies(elements, is_inside & ~was_inside)
            self._settle(position, is_inside & ~was_inside, True, is_final=False)
        if 0 in inside:
            self._discard(position)
            self.store.drop(position)

    def _inside(self, position: Shape, extent: Shape) -> Shape:
        """The shape of the chunk's part that lies within the extent."""
        return shape_of(box_at(position, self._spec.shape, extent))

    def _written_in(self, blocks: list[tuple[range, ...]]) -> list[Shape]:
        """The positions in these blocks of the grid that have a chunk."""
        if sum(prod(map(len, block)) for block in blocks) <= _MOST_LOOKUPS:
            candidates = {position for block in blocks if all(block) for position in product(*block)}
        else:
            known = self.store.positions().union(self.open.elements, self._held.elements)
            candidates = {at for at in known if any(all(map(contains, block, at)) for block in blocks)}
        return sorted(at for at in candidates if at in self._holder(at).elements or self.store.find(at))

    def _holder(self, position: Shape) -> OpenChunks:
        return self._held if position in self._held.elements else self.open

    def _to_change(self, position: Shape, index: Any) -> Array:
        """An open chunk's elements, of which those at `index` are about to change."""
        holder = self._holder(position)
        if holder is self._held:
            self.edit.undo.keep(holder.elements, position, index)
        return holder.elements[position]

    def _discard(self, position: Shape) -> None:
        if position in self._held.elements:
            move_out(self.edit, self._held, position, OpenChunks())
        self.open.elements.pop(position, None)
        self.open.roundings.pop(position, None)

    def _open_all(self, cuts: list[Cut], is_complete: bool) -> None:
        """Open the chunks that these cuts are about to overwrite, with every member or with only some."""
        closed = [cut for cut in cuts if cut.position not in self._holder(cut.position).elements]
        if not closed:
            return
        afford_chunk(self.edit.volume, self.pipeline)
        is_replaced = is_complete and not self._spec.has_pointers
        jobs = [(cut, None if cut.is_whole and is_replaced else self.store.find(cut.position)) for cut in closed]
        for (cut, chunk), elements in zip(jobs, in_order(self._read, jobs, len(jobs), self.pipeline.chunk_bytes)):
            self.open.elements[cut.position] = elements
            if rounds(self.pipeline):
                self.open.roundings[cut.position] = self._rounding(cut.position, chunk, elements)
            if chunk is None and self.fill != self._padding:
                unwritten = corner_mask(self._spec.shape, self._inside(cut.position, self.shape))
                unwritten[cut.inside] &= not is_complete
                self._fill_with_copies(elements, unwritten)

    def _read(self, job: tuple[Cut, Chunk | None]) -> Array:
        cut, chunk = job
        if chunk is None:
            return blank_elements(self._spec.shape, self._spec.itemsize, self._padding)
        return self.store.read(cut.position, chunk, self._padding)

    def _fill_with_copies(self, elements: Array, mask: Array) -> None:
        if self.fill != self._padding and mask.any():
            elements[mask] = fill_copies(self.edit, self.fill, self.type, int(mask.sum()))

    def _rounding(self, position: Shape, chunk: Chunk | None, elements: Array) -> Rounding:
        """For a chunk that has just been opened."""
        shape = self._spec.shape
        written = corner_mask(shape, self._inside(position, self._appending_at or self.shape))
        if chunk is not None and is_rounded(self.pipeline, chunk.mask):
            return Rounding(written, True)
        if self._appending_at is not None:
            to_come = corner_mask(shape, self._inside(position, (_ENDLESS, *self.shape[1:])))
            return Rounding(to_come if chunk is None else to_come & ~written, False)
        return Rounding(written & (elements == blank_elements((1,), self._spec.itemsize, self.fill)), False)

    def _settle(self, position: Shape, index: Any, is_settled: bool, is_final: bool) -> None:
        """Say whether a lossy codec must keep off these elements, and whether that is for good."""
        holder = self._holder(position)
        old = holder.roundings.get(position)
        if old is None:
            return
        new = Rounding(old.settled.copy(), old.is_rounded or is_final)
        new.settled[index] = is_settled
        if holder is self._held:
            self.edit.undo.put(holder.roundings, position, new)
        else:
            holder.roundings[position] = new
