"""Giving a dataset new storage under its old header: for another type, or for chunks that suit a change."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._filters.compression import DEFAULT_COMPRESSION, Compression, choose_pipeline
from h5lite._filters.pipeline import Pipeline, default_pipeline
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.datatypes import StoredType, has_pointers
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.layout import Chunked, Fill
from h5lite._objects.datasets.chunk_codec import keeps_size, rounds
from h5lite._objects.datasets.chunk_shapes import (
    SMALL_CHUNK_BYTES,
    checked_chunk_shape,
    editable,
    growing_chunk_shape,
    pipeline_for,
    refitted,
)
from h5lite._objects.datasets.chunk_writer import ChunkWriter
from h5lite._objects.datasets.description import SLAB_BYTES, Description, chunk_spec
from h5lite._objects.datasets.parts import raw_bytes
from h5lite._objects.datasets.runs import release_replaced
from h5lite._objects.datasets.translator import fill_copies
from h5lite._objects.nodes.heap_sizes import run_bytes
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, boxes, shape_of, slab_shape
from h5lite._structures.chunk_index import grid

Convert = Callable[[Array], Elements]  # from some old raw elements to the same in the new type


class FirstRows(NamedTuple):
    """What decides the codec of a dataset that has had neither elements nor chunks."""

    elements: Elements
    compression: Compression | None


class Storage(NamedTuple):
    """A fill value, and perhaps a shape of chunks, in place of those that would follow from the old ones."""

    fill: bytes
    chunk_shape: Shape | None = None


def keeps_its_chunks(dataset: Description, space: Dataspace) -> bool:
    """Whether the dataset's own chunks will do for a change that gives it this space."""
    layout = dataset.layout
    if not isinstance(layout, Chunked) or layout.raw_edges or keeps_size(dataset.pipeline):
        return False
    return not _outgrows_its_chunks(dataset, layout, space)


def _outgrows_its_chunks(dataset: Description, layout: Chunked, space: Dataspace) -> bool:
    """A dataset that was never meant to grow may be one chunk that was cut to its size, however tiny."""
    return dataset.space.maximum is None and layout.shape == dataset.shape and space != dataset.space


def written_pieces(dataset: Description, chunk_shape: Shape, element_size: int) -> Iterator[Selection]:
    """Boxes of bounded size that cover what was ever written, and suit a writer of such chunks."""
    if dataset.is_sparse():
        return (box for _, box in dataset.stored_boxes())
    return _all_pieces(dataset, chunk_shape, element_size)


def _all_pieces(dataset: Description, chunk_shape: Shape, element_size: int) -> Iterator[Selection]:
    chunk_bytes = prod(chunk_shape) * max(element_size, dataset.type.size)
    counts = slab_shape(grid(dataset.shape, chunk_shape), chunk_bytes, 4 * SLAB_BYTES)
    return (box for _, box in boxes(dataset.shape, tuple(n * step for n, step in zip(counts, chunk_shape))))


class Rewrite:
    """Nothing happens until one of `carry_over`, `carry_over_scalar` and `start` is called."""

    def __init__(
        self,
        edit: Transaction,
        dataset: Description,
        stored: StoredType,
        convert: Convert | None = None,
        exact: bool = False,
        storage: Storage | None = None,
    ) -> None:
        self._storage, self.is_needed = storage, convert is not None or storage is not None
        self._edit, self._dataset, self.type, self.convert, self._exact = edit, dataset, stored, convert, exact
        self.first_rows: FirstRows | None = None
        self.fill = Fill()
        self.is_done = False

    def start(self, space: Dataspace) -> ChunkWriter:
        """A writer with no chunks yet, and the dataset's codec."""
        storage = self._storage
        self.fill = self._new_fill() if storage is None else Fill(value=storage.fill)
        if storage is None or storage.chunk_shape is None:
            chunks = self._chunk_shape(space)
        else:
            chunks = checked_chunk_shape(storage.chunk_shape, space.shape or (), self.type.size)
        return ChunkWriter(self._edit, self.type, editable(self._pipeline(chunks)), space, self.fill.shown)

    def free_old(self) -> None:
        self._edit.free(self._dataset.storage_blocks())
        self._edit.forget(self._dataset.node.address)
        self.is_done = True

    def carry_over(self, space: Dataspace) -> ChunkWriter:
        """A writer that has the dataset's elements, in chunks that suit `space`, which it has yet to be given."""
        dataset, writer = self._dataset, self.start(space)
        kept = dataset.shape
        if not has_pointers(dataset.type):  # or the writer has to see what a shrink cuts off, to free it
            kept = tuple(map(min, kept, space.shape or ()))
        writer.space, exact = space._replace(shape=kept), rounds(writer.pipeline)
        pieces = written_pieces if self._storage is None else _all_pieces  # a new fill can't stand for the unwritten
        for whole in pieces(dataset, writer.pipeline.spec.shape, self.type.size):
            box = tuple(axis[: max(0, size - int(axis[0]))] for axis, size in zip(whole, kept))
            for part, raw in self._read(box):
                writer.put(part, self._converted(raw)._replace(exact=exact))
        self.free_old()
        return writer

    def carry_over_scalar(self) -> Array:
        """The one element of a dataset with no axes, which can't have chunks."""
        dataset, self.fill = self._dataset, self._new_fill()
        if dataset.space.shape is None:
            data = bytes(self.type.size)
        elif dataset.is_sparse():
            data = fill_copies(self._edit, self.fill.shown or bytes(self.type.size), self.type, 1).tobytes()
        else:
            data = raw_bytes(self._edit, self._converted(dataset.read_raw().reshape(1)), self.type)
        self.free_old()
        return np.frombuffer(bytearray(data), raw_dtype(self.type)).reshape(())

    def _read(self, box: Selection) -> Iterator[tuple[Selection, Array]]:
        """The box in pieces that each point to a bounded number of bytes."""
        dataset, shape = self._dataset, shape_of(box)
        if 0 in shape:
            return
        raw = dataset.read_raw(box)
        longest = int(run_bytes(dataset.volume, raw, dataset.type).max()) if has_pointers(dataset.type) else 0
        if self.convert is None or not longest:
            yield box, raw
            return
        for _, part in boxes(shape, slab_shape(shape, longest, 4 * SLAB_BYTES)):
            index = tuple(slice(axis.start, axis.stop) for axis in part)
            yield tuple(axis[own] for axis, own in zip(box, index)), raw[index]

    def _converted(self, raw: Array) -> Elements:
        if self.convert is None:
            return Elements(self.type, raw.shape, raw)
        elements = self.convert(raw)._replace(shape=raw.shape)
        old_type = self._dataset.type
        if not has_pointers(old_type):
            return elements
        data = raw_bytes(self._edit, elements, self.type)
        new = np.frombuffer(data, raw_dtype(self.type)).reshape(raw.shape)
        release_replaced(self._edit, raw, old_type, new, self.type)
        return Elements(self.type, raw.shape, new)

    def _new_fill(self) -> Fill:
        dataset = self._dataset
        if self.convert is None:
            return dataset.fill
        if not (dataset.fill.value or (dataset.space.size and dataset.is_sparse())):
            return dataset.fill
        old = np.frombuffer(dataset.fill_bytes or bytes(dataset.type.size), raw_dtype(dataset.type))
        value = raw_bytes(self._edit, self._converted(old), self.type)
        return Fill(value=value if dataset.fill.value or any(value) else b"")

    def _chunk_shape(self, space: Dataspace) -> Shape:
        dataset, layout, size = self._dataset, self._dataset.layout, self.type.size
        if isinstance(layout, Chunked) and not _outgrows_its_chunks(dataset, layout, space):
            return slab_shape(layout.shape, size, max(layout.chunk_bytes, SMALL_CHUNK_BYTES))
        if space.maximum is None and not dataset.is_sparse():
            return slab_shape(dataset.shape, size, DEFAULT_COMPRESSION.chunk_size)
        compression = self._first_compression()
        largest = compression.chunk_size if compression else SMALL_CHUNK_BYTES
        return growing_chunk_shape(space, size, largest)

    def _first_compression(self) -> Compression | None:
        """For a dataset with no elements and no chunks, which had nowhere to record its own."""
        if self._dataset.space.size or isinstance(self._dataset.layout, Chunked):
            return None
        return (self.first_rows and self.first_rows.compression) or DEFAULT_COMPRESSION

    def _pipeline(self, chunk_shape: Shape) -> Pipeline:
        spec, compression = chunk_spec(self.type, chunk_shape), self._first_compression()
        if compression and self.first_rows:
            return pipeline_for(compression, self.first_rows.elements, self.type, chunk_shape)
        if compression:
            return choose_pipeline(compression, spec)
        if not isinstance(self._dataset.layout, Chunked):
            return Pipeline((), spec)
        pipeline = refitted(self._dataset.pipeline, self.type, chunk_shape)
        return default_pipeline(spec, pipeline.checksummed) if self._exact and pipeline.lossy else pipeline
