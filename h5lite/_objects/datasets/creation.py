"""The storage of a new dataset: in its header, in one block, or in chunks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from h5lite._edit.chunk_index import write_index
from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, SettingError
from h5lite._filters.compression import Compression, choose_pipeline, needs_chunks
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.datatypes import StoredType, has_pointers
from h5lite._format.layout import Chunk, Chunked, Compact, Contiguous
from h5lite._objects.datasets.chunk_codec import encode_chunk
from h5lite._objects.datasets.chunk_shapes import (
    checked_chunk_shape,
    editable,
    growable_space,
    growing_chunk_shape,
    pipeline_for,
)
from h5lite._objects.datasets.chunk_store import ChunkStore
from h5lite._objects.datasets.chunk_writer import ChunkWriter
from h5lite._objects.datasets.description import SLAB_BYTES, chunk_spec
from h5lite._objects.datasets.messages import describe_dataset
from h5lite._objects.datasets.parts import cut, fitted_type, lay_out, raw_bytes
from h5lite._objects.datasets.planes import Part, assemble
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, boxes, everything, shape_of, slab_shape
from h5lite._runtime.progress import meter

_LARGEST_COMPACT = 4096  # a scalar this small lives in its header, whose checksum covers it
_SWMR_CHUNK_BYTES = 1 << 12  # each append leaves the last chunk's old state behind, for readers that lag
_LARGEST_FILL = 65_000  # it has to fit a header message


def store_dataset(draft: Draft, elements: Elements, compression: Compression) -> None:
    """Make a new header a dataset of these elements."""
    edit, shape = draft.edit, elements.shape
    stored, space = fitted_type(edit, elements.type), Dataspace(shape)
    if shape and space.size and needs_chunks(compression):
        _store_chunked(draft, elements, stored, compression)
    else:
        describe_dataset(draft, stored, space, flat_layout(edit, elements, stored), ())


def _store_chunked(draft: Draft, elements: Elements, stored: StoredType, compression: Compression) -> None:
    edit, space, shape = draft.edit, Dataspace(elements.shape), elements.shape or ()
    if space.size * stored.size <= compression.chunk_size:  # these come in thousands, and need no cutting
        pipeline = pipeline_for(compression, elements, stored, shape)
        data, mask = encode_chunk(pipeline, lay_out(edit, elements, stored))
        data = bytes(data)
        chunks = {(0,) * len(shape): Chunk(edit.add(data), len(data), mask)}
        meter.get().advance(pipeline.chunk_bytes)
        layout = write_index(edit, space, shape, stored.size, bool(pipeline.filters), chunks)
        describe_dataset(draft, stored, space, layout, pipeline.filters)
        return
    pipeline = pipeline_for(compression, elements, stored, slab_shape(shape, stored.size, compression.chunk_size))
    writer = ChunkWriter(edit, stored, pipeline, space)
    writer.put(everything(shape), elements)
    writer.close()
    finish_dataset(draft, stored, space, writer.store)


def store_growable(
    draft: Draft, elements: Elements, compression: Compression, fill_value: Elements | None, chunks: Shape | None
) -> ChunkStore:
    """Like `store_dataset`, for one that can grow by rows."""
    edit, shape = draft.edit, elements.shape or ()
    stored = fitted_type(edit, elements.type)
    fill = b"" if fill_value is None else raw_bytes(edit, fill_value, stored)
    check_swmr(edit, stored)
    space = growable_space(shape)
    pipeline = editable(
        pipeline_for(compression, elements, stored, _chunk_shape(edit, space, stored, compression, chunks))
    )
    writer = ChunkWriter(edit, stored, pipeline, space._replace(shape=(0, *shape[1:])), fill if any(fill) else b"")
    writer.append(space, elements)
    writer.close()
    finish_dataset(draft, stored, space, writer.store, fill)
    return writer.store


def declare_dataset(
    draft: Draft,
    stored: StoredType,
    shape: Shape,
    compression: Compression,
    fill: Elements | None = None,
    chunks: Shape | None = None,
    exact: bool = False,
) -> None:
    """Make a new header a dataset with no elements yet, of which every axis can be resized."""
    edit = draft.edit
    stored = fitted_type(edit, stored)
    check_swmr(edit, stored)
    fill_bytes = b"" if fill is None else raw_bytes(edit, fill, stored)
    if not any(fill_bytes):
        fill_bytes = b""
    elif stored.size > _LARGEST_FILL:
        raise ConversionError(f"a fill value can have at most {_LARGEST_FILL:,} bytes. Leave `fill` out")
    if not shape:
        describe_dataset(draft, stored, Dataspace(()), Contiguous(None, stored.size), (), fill_bytes)
        return
    space = growable_space(shape)
    spec = chunk_spec(stored, _chunk_shape(edit, space, stored, compression, chunks))
    pipeline = editable(choose_pipeline(compression, spec, exact=exact))
    finish_dataset(draft, stored, space, ChunkStore(edit, pipeline), fill_bytes)


def _chunk_shape(
    edit: Transaction, space: Dataspace, stored: StoredType, compression: Compression, chunks: Shape | None
) -> Shape:
    shape, largest = space.shape or (), compression.chunk_size
    if chunks is not None:
        return checked_chunk_shape(chunks, shape, stored.size)
    if edit.volume.access.swmr and needs_chunks(compression):
        largest = min(largest, max(_SWMR_CHUNK_BYTES, prod(shape[1:]) * stored.size))
    return growing_chunk_shape(space, stored.size, largest)


def finish_dataset(draft: Draft, stored: StoredType, space: Dataspace, store: ChunkStore, fill: bytes = b"") -> None:
    """Make a new header the dataset of these chunks."""
    layout = store.write_index(space)
    assert isinstance(layout, Chunked)
    describe_dataset(draft, stored, space, layout, store.pipeline.filters, fill)


def check_swmr(edit: Transaction, stored: StoredType) -> None:
    if edit.volume.access.swmr and has_pointers(stored):
        raise SettingError("SWMR readers can't follow variable-length data. Use a fixed length: as_='utf8[40]'")


def flat_layout(edit: Transaction, elements: Elements, stored: StoredType) -> Compact | Contiguous:
    shape = elements.shape
    if shape is None or 0 in shape:
        return Contiguous(None, 0)
    if not shape and stored.size <= _LARGEST_COMPACT:
        return Compact(raw_bytes(edit, elements, stored))
    parts = lay_out(edit, elements, stored)
    return write_contiguous(edit, shape, stored.size, lambda box: cut(parts, box))


def write_contiguous(
    edit: Transaction, shape: Shape, element_size: int, fetch: Callable[[Selection], Sequence[Part]]
) -> Contiguous:
    """`fetch` gives the parts of one box."""
    size, progress = prod(shape) * element_size, meter.get()
    at = address = edit.allocate(size)
    progress.expect(size)
    for _, box in boxes(shape, slab_shape(shape, element_size, SLAB_BYTES)):
        data = assemble(shape_of(box), element_size, fetch(box), False)
        edit.write(at, data.data)
        at += len(data)
        progress.advance(len(data))
    return Contiguous(address, size)
