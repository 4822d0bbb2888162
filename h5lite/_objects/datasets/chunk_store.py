"""The stored chunks of one dataset during a change: those that it had, and those that were added or dropped."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from operator import lt
from typing import TypeVar

from h5lite._edit.chunk_index import Changes, is_keyed, update_index, write_index
from h5lite._edit.transaction import Transaction
from h5lite._filters.codec import as_bytes
from h5lite._filters.pipeline import Pipeline
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.dtypes import Array
from h5lite._format.layout import Chunk, Chunked
from h5lite._objects.datasets.chunk_codec import Encoded
from h5lite._objects.datasets.chunk_reader import decode_chunk
from h5lite._objects.datasets.description import Description
from h5lite._objects.datasets.planes import blank_elements, scatter
from h5lite._objects.nodes.selection import box_at, shape_of
from h5lite._objects.nodes.source import Field
from h5lite._runtime.progress import meter
from h5lite._runtime.workers import in_order
from h5lite._structures.chunk_index import ChunkIndex, grid

Job = TypeVar("Job")


class ChunkStore:
    """A chunk is never overwritten: its next state goes into new space, and the header's publish switches to it."""

    def __init__(self, edit: Transaction, pipeline: Pipeline, old: Description | None = None) -> None:
        self.edit, self.pipeline, self._old = edit, pipeline, old
        self._changes: Changes = {}

    @cached_property
    def _index(self) -> ChunkIndex:
        assert self._old is not None
        return self._old.index

    @property
    def is_empty(self) -> bool:
        return self._old is None and not self._changes

    def find(self, position: Shape) -> Chunk | None:
        old = self._old
        if position in self._changes or old is None:
            return self._changes.get(position)
        # Past the extent, an index that computes its slots may answer with a chunk that is another's.
        is_inside = all(map(lt, position, grid(old.shape, self.pipeline.spec.shape)))
        return self._index.find(position) if is_inside else None

    def positions(self) -> set[Shape]:
        """Where there may be a chunk."""
        return {*self._changes, *(self._old.chunk_positions() if self._old else ())}

    def read(self, position: Shape, chunk: Chunk, fill: bytes) -> Array:
        """A new array of the chunk's elements, with `fill` past the extent whatever is stored there."""
        pipeline, old, spec = self.pipeline, self._old, self.pipeline.spec
        if old and position not in self._changes:
            data, shuffled = decode_chunk(old, pipeline, position, chunk)
            inside = shape_of(box_at(position, spec.shape, old.shape))
        else:
            data, shuffled = pipeline.decode(self.edit.volume.read(chunk.address, chunk.size, "chunk"), chunk.mask)
            inside = spec.shape
        elements, corner = blank_elements(spec.shape, spec.itemsize, fill), tuple(map(slice, inside))
        scatter(data, spec.shape, shuffled, corner, [Field(0, elements.dtype, elements.dtype)], [elements[corner]])
        return elements

    def add(self, position: Shape, encoded: Encoded) -> None:
        data = as_bytes(encoded.data).data
        self._replace(position, Chunk(self.edit.add(data), len(data), encoded.mask))

    def add_all(self, encode: Callable[[Job], tuple[Shape, Encoded]], jobs: Iterable[Job], count: int) -> None:
        """Encode on the thread pool, and place in order, so that the same call gives the same bytes."""
        progress, size = meter.get(), self.pipeline.chunk_bytes
        progress.expect(count * size)
        for position, encoded in in_order(encode, jobs, count, size):
            self.add(position, encoded)
            progress.advance(size)

    def drop(self, position: Shape) -> None:
        self._replace(position, None)

    def _replace(self, position: Shape, chunk: Chunk | None) -> None:
        old = self.find(position)
        if old is not None:
            self.edit.free([(old.address, old.size)])
        if old is not None or chunk is not None:
            self._changes[position] = chunk

    def write_index(self, space: Dataspace, like: Chunked | None = None) -> Chunked | None:
        """The layout for a dataset of this space, or None if the old one still holds. Call it last, and once."""
        old, pipeline = self._old, self.pipeline
        if old is None:
            chunks = {position: chunk for position, chunk in self._changes.items() if chunk}
            spec = pipeline.spec
            return write_index(self.edit, space, spec.shape, spec.itemsize, bool(pipeline.filters), chunks, like)
        if not self._changes and (space == old.space or is_keyed(self._index.layout)):
            return None
        layout = update_index(self.edit, self._index, space, self._changes)
        return None if layout == old.layout else layout
