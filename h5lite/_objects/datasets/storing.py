"""Putting elements into a file: as an attribute's record, or as a dataset's contiguous block or chunks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import prod

import numpy as np

from h5lite._edit.chunk_index import Chunks, write_index
from h5lite._edit.draft import Draft
from h5lite._edit.global_heap import store_runs
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, UnsupportedError
from h5lite._filters.compression import Compression, choose_pipeline, needs_chunks
from h5lite._filters.pipeline import Pipeline
from h5lite._format import datatypes as types
from h5lite._format import layout as layouts
from h5lite._format.attribute import AttributeRecord
from h5lite._format.cursor import STANDARD_WIDTHS
from h5lite._format.dataspace import Dataspace, Shape, encode_dataspace
from h5lite._format.datatype_message import encode_datatype, oldest_reader
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.filters import Filter, encode_filters
from h5lite._format.header import CONSTANT, LARGEST_MESSAGE, Kind, Message
from h5lite._format.layout import Chunk, Compact, Contiguous, Fill, Layout
from h5lite._format.ragged import Ragged
from h5lite._objects.datasets.dataset import SLAB_BYTES, chunk_spec
from h5lite._objects.datasets.planes import Part, assemble
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, boxes, slab_shape, subscript
from h5lite._runtime.workers import in_order, meter
from h5lite._structures.chunk_index import grid

Fetch = Callable[[Selection], Sequence[Part]]  # the parts of one box
_LARGEST_COMPACT = 256  # a scalar this small lives in its header
_FILLS: dict[type, Message] = {
    form: Message(Kind.FILL, layouts.encode_fill(Fill(allocation)), CONSTANT)
    for form, allocation in (
        (Compact, layouts.EARLY),
        (Contiguous, layouts.LATE),
        (layouts.Chunked, layouts.INCREMENTAL),
    )
}


def fitted_type(edit: Transaction, stored: StoredType) -> StoredType:
    """The type as this file, within its version bounds, can hold it."""
    if edit.widths == STANDARD_WIDTHS and edit.newest >= 200:
        return stored
    stored = types.adapted(stored, edit.widths, edit.newest >= 200)
    if oldest_reader(stored) > edit.newest:
        raise UnsupportedError("this type needs a newer HDF5 than libver allows. Raise the upper bound")
    if len(encode_datatype(stored)) > LARGEST_MESSAGE:
        raise ConversionError("within these libver bounds the type takes over 64 KiB to describe. Store fewer columns")
    return stored


def lay_out(edit: Transaction, elements: Elements, stored: StoredType, offset: int = 0) -> list[Part]:
    """The elements as parts of `stored`, their fitted type. Variable-length data goes to the heap on the way."""
    values = elements.values
    if isinstance(values, Ragged):
        values = store_runs(edit, values, stored.base.size if isinstance(stored, types.SequenceType) else 1)
    elif isinstance(values, list) and isinstance(stored, types.CompoundType):
        return [
            part
            for own, member in zip(values, stored.members)
            for part in lay_out(edit, own, member.type, offset + member.offset)
        ]
    elif isinstance(values, list):
        assert isinstance(stored, types.ArrayType)
        values = np.frombuffer(raw_bytes(edit, values[0], stored.base), raw_dtype(stored)).reshape(elements.shape or ())
    return [Part(offset, raw_dtype(stored), values)]


def raw_bytes(edit: Transaction, elements: Elements, stored: StoredType) -> bytes:
    if elements.shape is None or 0 in elements.shape:
        return b""
    return assemble(elements.shape, stored.size, lay_out(edit, elements, stored), False).tobytes()


def attribute_record(edit: Transaction, name: str, elements: Elements) -> AttributeRecord:
    stored = fitted_type(edit, elements.type)
    space = encode_dataspace(Dataspace(elements.shape), edit.widths)
    return AttributeRecord(name, encode_datatype(stored), space, raw_bytes(edit, elements, stored))


def cut(parts: Sequence[Part], box: Selection) -> list[Part]:
    index = (*map(subscript, box), ...)
    return [Part(offset, dtype, values[index]) for offset, dtype, values in parts]


def encode_chunk(pipeline: Pipeline, parts: Sequence[Part], fill: bytes = b"") -> tuple[memoryview, int]:
    spec, shuffles = pipeline.spec, pipeline.shuffles
    data, mask = pipeline.encode(assemble(spec.shape, spec.itemsize, parts, shuffles, fill), shuffled=shuffles)
    return memoryview(data), mask


def write_chunks(
    edit: Transaction, pipeline: Pipeline, jobs: Iterable[tuple[Shape, Sequence[Part]]], count: int, fill: bytes = b""
) -> Chunks:
    """Encode on the thread pool, and place in order, so that the same call gives the same bytes."""
    chunks, progress = {}, meter.get()
    progress.expect(count * pipeline.chunk_bytes)
    for position, (data, mask) in in_order(
        lambda job: (job[0], encode_chunk(pipeline, job[1], fill)), jobs, count, pipeline.chunk_bytes
    ):
        chunks[position] = Chunk(edit.add(data), len(data), mask)
        progress.advance(pipeline.chunk_bytes)
    return chunks


def write_contiguous(edit: Transaction, shape: Shape, element_size: int, fetch: Fetch) -> Contiguous:
    size, progress = prod(shape) * element_size, meter.get()
    at = address = edit.allocate(size)
    progress.expect(size)
    for _, box in boxes(shape, slab_shape(shape, element_size, SLAB_BYTES)):
        data = assemble(tuple(map(len, box)), element_size, fetch(box), False)
        edit.write(at, data.data)
        at += len(data)
        progress.advance(len(data))
    return Contiguous(address, size)


def pipeline_for(compression: Compression, elements: Elements, stored: StoredType, chunk_shape: Shape) -> Pipeline:
    spec = chunk_spec(stored, chunk_shape)
    values: Array | None = (
        elements.values if spec.dtype is not None and isinstance(elements.values, np.ndarray) else None
    )
    return choose_pipeline(compression, spec, values, exact=elements.exact)


def store_elements(
    edit: Transaction, elements: Elements, stored: StoredType, compression: Compression
) -> tuple[Layout, tuple[Filter, ...]]:
    shape = elements.shape
    if shape is None or 0 in shape:
        return Contiguous(None, 0), ()
    if not shape and stored.size <= _LARGEST_COMPACT:
        return Compact(raw_bytes(edit, elements, stored)), ()
    parts = lay_out(edit, elements, stored)
    if not (shape and needs_chunks(compression)):
        return write_contiguous(edit, shape, stored.size, lambda box: cut(parts, box)), ()
    is_one_chunk = prod(shape) * stored.size <= compression.chunk_size
    chunk_shape = shape if is_one_chunk else slab_shape(shape, stored.size, compression.chunk_size)
    pipeline = pipeline_for(compression, elements, stored, chunk_shape)
    if is_one_chunk:
        data, mask = encode_chunk(pipeline, parts)
        chunks = {(0,) * len(shape): Chunk(edit.add(data), len(data), mask)}
        meter.get().advance(pipeline.chunk_bytes)
    else:
        jobs = ((position, cut(parts, box)) for position, box in boxes(shape, chunk_shape))
        chunks = write_chunks(edit, pipeline, jobs, prod(grid(shape, chunk_shape)))
    return write_index(
        edit, Dataspace(shape), chunk_shape, stored.size, bool(pipeline.filters), chunks
    ), pipeline.filters


def describe_dataset(
    draft: Draft, stored: StoredType, space: Dataspace, layout: Layout, filters: tuple[Filter, ...]
) -> None:
    """Give a new header the messages that make it a dataset."""
    widths = draft.edit.widths
    draft.messages += [
        Message(Kind.DATASPACE, encode_dataspace(space, widths)),
        Message(Kind.DATATYPE, encode_datatype(stored), CONSTANT),
        _FILLS[type(layout)],
        *([Message(Kind.FILTERS, encode_filters(filters), CONSTANT)] if filters else ()),
        Message(Kind.LAYOUT, layouts.encode_layout(layout, widths)),
    ]


def put_storage(draft: Draft, layout: Layout, filters: tuple[Filter, ...], fill: Fill) -> None:
    """Replace a header's storage. When space is allocated follows from the kind of layout."""
    allocation = layouts.decode_fill(_FILLS[type(layout)].body).allocation
    draft.drop(Kind.OLD_FILL, Kind.FILTERS)
    draft.put(Kind.FILL, layouts.encode_fill(fill._replace(allocation=allocation)), CONSTANT)
    if filters:
        draft.put(Kind.FILTERS, encode_filters(filters), CONSTANT)
    draft.put(Kind.LAYOUT, layouts.encode_layout(layout, draft.edit.widths))
