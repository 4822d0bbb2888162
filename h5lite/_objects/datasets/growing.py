"""Adding rows to a dataset along its first axis, in one publish of its header.

The last chunk stays raw, so new rows are written in place, past the extent, where no reader looks. It is encoded
once it is full.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np

from h5lite._edit.chunk_index import Chunks, is_growable, update_index, write_index
from h5lite._edit.draft import Draft
from h5lite._edit.global_heap import resume_collection
from h5lite._edit.transaction import Patch, Transaction
from h5lite._errors import ConversionError, SettingError, UnsupportedError
from h5lite._filters.compression import Compression
from h5lite._filters.pipeline import Pipeline, default_pipeline, refit
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Dataspace, Shape, encode_dataspace
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.header import CONSTANT, Kind
from h5lite._format.layout import Chunk, Chunked, Fill, Virtual
from h5lite._objects.datasets.chunk_reader import decode_chunk
from h5lite._objects.datasets.dataset import SLAB_BYTES, StoredDataset, chunk_spec
from h5lite._objects.datasets.planes import Part, blank_chunk, put_rows
from h5lite._objects.datasets.storing import (
    cut,
    fitted_type,
    lay_out,
    pipeline_for,
    put_storage,
    raw_bytes,
    write_chunks,
)
from h5lite._objects.datasets.transplanting import Transplanter
from h5lite._objects.hierarchy.removal import Removal
from h5lite._objects.nodes.labels import is_linked
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, boxes, rows_of, shape_of, slab_shape
from h5lite._objects.nodes.source import field_view
from h5lite._structures.chunk_index import ChunkIndex
from h5lite._structures.global_heap import as_pointers

_CHUNK_BYTES = 1 << 16
# Set in a raw chunk's filter mask, beyond any filter, once its rows have been through a lossy codec: a second pass
# could break the codec's bound.
_ROUNDED = 1 << 31
# Shuffle, szip, n-bit, LZF and Blosc may leave a chunk at its raw size. When libhdf5 overwrites a chunk with one of
# the same size it keeps the old filter mask, so under these a raw chunk would be misread afterwards.
_MAY_KEEP_SIZE = {2, 4, 5, 32000, 32001, 32026}

Convert = Callable[[Selection], Elements]  # some of the old rows, in the new type


def growing_chunk_shape(row_shape: Shape, element_size: int, most_bytes: int) -> Shape:
    row = slab_shape(row_shape, element_size, most_bytes)
    return max(1, most_bytes // (prod(row) * element_size)), *row


class _WideningError(SettingError, ConversionError):
    """The rows don't fit, and the settings forbid the remedy."""


class Grower:
    def __init__(self, edit: Transaction, pipeline: Pipeline, row_shape: Shape, fill: bytes = b"") -> None:
        self.edit, self.pipeline, self.row_shape, self.fill = edit, pipeline, row_shape, fill
        self.shape = pipeline.spec.shape
        self.rows = 0
        self.rounded_rows = 0  # how many of the first rows a lossy codec has already changed
        self.chunks: Chunks = {}
        self.old: tuple[StoredDataset, ChunkIndex] | None = None
        self._in_place: list[Patch] = []
        filters = pipeline.filters
        self._rounds = pipeline.lossy and pipeline.spec.kind not in "iu"
        # Packed integers are exact or refused, and the call that brings a value must be the one to refuse it.
        must_encode = pipeline.lossy or pipeline.checksummed or (filters and filters[-1].id in _MAY_KEEP_SIZE)
        self._keeps_tail_raw = self._rounds or not must_encode

    def add(self, parts: Sequence[Part]) -> None:
        count, step = len(parts[0].values), self.shape[0]
        row_boxes = list(boxes(self.row_shape, self.shape[1:]))
        head = min(count, -self.rows % step)
        rounded = min(count, max(head, -(-(self.rounded_rows - self.rows - head) // step) * step + head))
        stop = max(rounded, count - (count - head) % step)
        whole = [(at, *box) for at in range(rounded, stop, step) for box in row_boxes]
        jobs = (
            (((self.rows + at) // step, *place), cut(parts, (range(at, at + step), *box))) for at, place, box in whole
        )
        written = write_chunks(self.edit, self.pipeline, jobs, len(whole), self.fill)
        self.edit.free([chunk[:2] for chunk in map(self._old_chunk, written) if chunk])
        self.chunks |= written
        edges = sorted({0, *range(head, rounded, step), rounded})
        for start, end in [*zip(edges, edges[1:]), *([(stop, count)] if stop < count else [])]:
            for place, box in row_boxes:
                number, first_row = divmod(self.rows + start, step)
                self._add_to_chunk((number, *place), first_row, cut(parts, (range(start, end), *box)))
        self.rows += count
        self._write_in_place()

    def _old_chunk(self, position: Shape) -> Chunk | None:
        """Past the extent, an index that computes its slots may answer with a chunk that is another's."""
        is_in_extent = self.old and position[0] * self.shape[0] < self.old[0].shape[0]
        return self.old[1].find(position) if self.old and is_in_extent else None

    def _write_in_place(self) -> None:
        patches, self._in_place = self._in_place, []
        if patches and self.old and self.pipeline.spec.has_pointers:
            # libhdf5 frees what a row points to before it overwrites it, so even past the extent none may dangle.
            self.edit.publish(*patches, first=True)
        else:
            for patch in patches:
                self.edit.prepare(*patch)

    def _add_to_chunk(self, position: Shape, first_row: int, parts: Sequence[Part]) -> None:
        pipeline, count = self.pipeline, len(parts[0].values)
        old = self.chunks.get(position) or self._old_chunk(position)
        is_raw = (
            old is not None and old.mask & pipeline.skip_all == pipeline.skip_all and old.size == pipeline.chunk_bytes
        )
        was_rounded = old is not None and first_row > 0 and (old.mask & _ROUNDED or not is_raw)
        is_rounded = self._rounds and (was_rounded or position[0] * self.shape[0] < self.rounded_rows)
        stays_raw = is_rounded or not pipeline.filters or (self._keeps_tail_raw and first_row + count < self.shape[0])
        if old is not None and first_row and is_raw and stays_raw:
            shape = (count, *self.shape[1:])
            rows = put_rows(blank_chunk(shape, pipeline.spec.itemsize, self.fill), shape, parts)
            self._in_place.append((old.address + first_row * (len(rows) // count), rows.tobytes()))
            return
        chunk = blank_chunk(self.shape, pipeline.spec.itemsize, self.fill)
        if old is not None:
            kept = first_row * (len(chunk) // self.shape[0])
            chunk[:kept] = self._rows_in(position, old)[:kept]
            self.edit.free([old[:2]])
        put_rows(chunk, self.shape, parts, first_row)
        data, mask = (chunk, pipeline.skip_all | _ROUNDED * bool(is_rounded)) if stays_raw else pipeline.encode(chunk)
        self.chunks[position] = Chunk(self.edit.add(bytes(data)), len(data), mask)

    def _rows_in(self, position: Shape, chunk: Chunk) -> Array:
        if self.old and position not in self.chunks:
            data, shuffled = decode_chunk(self.old[0], self.pipeline, position, chunk)
        else:
            data, shuffled = self.pipeline.decode(self.edit.volume.read(chunk.address, chunk.size, "chunk"), chunk.mask)
        return data.reshape(self.pipeline.spec.itemsize, -1).T.reshape(-1) if shuffled else data

    def layout(self, space: Dataspace) -> Chunked:
        if self.old:
            return update_index(self.edit, self.old[1], space, self.chunks)
        return write_index(
            self.edit, space, self.shape, self.pipeline.spec.itemsize, bool(self.pipeline.filters), self.chunks
        )


def store_growable(
    edit: Transaction, elements: Elements, stored: types.StoredType, compression: Compression
) -> tuple[Dataspace, Chunked, Pipeline]:
    """The storage of a new dataset that is meant to be appended to."""
    shape = elements.shape or ()
    _check_swmr(edit, stored)
    is_bulk = prod(shape) * stored.size >= 4 * compression.chunk_size
    chunk_shape = growing_chunk_shape(
        shape[1:], stored.size, compression.chunk_size if is_bulk else min(compression.chunk_size, _CHUNK_BYTES)
    )
    grower = Grower(edit, pipeline_for(compression, elements, stored, chunk_shape), shape[1:])
    grower.add(lay_out(edit, elements, stored))
    space = Dataspace(shape, (None, *(size or None for size in shape[1:])))
    return space, grower.layout(space), grower.pipeline


def _check_swmr(edit: Transaction, stored: types.StoredType) -> None:
    if edit.volume.access.swmr and any(map(types.is_variable, types.parts(stored))):
        raise SettingError("SWMR readers can't follow variable-length data. Use a fixed length: as_='utf8[40]'")


def append_rows(
    draft: Draft,
    dataset: StoredDataset,
    row: int,
    elements: Elements,
    convert: Convert | None,
    compression: Compression,
    removal: Removal,
) -> None:
    """Make `elements` the dataset's rows from `row` on. With `convert`, earlier rows are rewritten in their type."""
    edit, layout = draft.edit, dataset.layout
    stored = dataset.type if elements.type == dataset.type else fitted_type(edit, elements.type)
    space = _grown_space(dataset, row + (elements.shape or (0,))[0])
    _check_can_grow(edit, dataset, stored)
    fill = _converted_fill(dataset, stored) if convert else dataset.fill
    fill_bytes = fill.value if fill.value and not types.has_addresses(stored) else b""
    if not convert and _keeps_its_chunks(dataset, row):
        grower = Grower(edit, dataset.pipeline, dataset.shape[1:], fill_bytes)
        grower.rows, grower.old = row, (dataset, dataset.index)
    else:
        grower = Grower(edit, _next_pipeline(dataset, elements, stored, compression), dataset.shape[1:], fill_bytes)
        grower.rounded_rows = row if grower.pipeline.lossy and dataset.filters else 0
        for box in _slabs(dataset, row, grower):
            old = convert(box) if convert else Elements(stored, None, dataset.read_raw(box))
            grower.add(
                _unshared(edit, old, stored, box) if _fills_with_address(dataset) else lay_out(edit, old, stored)
            )
        edit.free(dataset.storage_blocks())
    if row and not convert and grower.pipeline.spec.has_pointers:
        _resume_heap(edit, dataset, row)
    grower.add(lay_out(edit, elements, stored))
    draft.put(Kind.DATASPACE, encode_dataspace(space, edit.widths))
    if stored != dataset.type:
        draft.put(Kind.DATATYPE, encode_datatype(stored), CONSTANT)
        if dataset.committed is not None and not edit.is_one_step:  # there, the count could fall before the switch
            removal.unlink(dataset.committed)
    if grower.chunks or not (grower.old and isinstance(layout, Chunked) and is_growable(edit, layout)):
        put_storage(draft, grower.layout(space), grower.pipeline.filters, fill)


def _fills_with_address(dataset: StoredDataset) -> bool:
    return types.has_addresses(dataset.type) and bool(dataset.fill_bytes)


def _keeps_its_chunks(dataset: StoredDataset, row: int) -> bool:
    layout = dataset.layout
    if not isinstance(layout, Chunked) or layout.raw_edges:
        return False
    if _fills_with_address(dataset) and row % layout.shape[0]:  # we can't fill a chunk's earlier rows with that
        places = (place for place, _ in boxes(dataset.shape[1:], layout.shape[1:]))
        if not all(dataset.index.find((row // layout.shape[0], *place)) for place in places):
            return False
    return dataset.space.maximum is not None or layout.shape[0] < dataset.shape[0]


def _unshared(edit: Transaction, old: Elements, stored: types.StoredType, box: Selection) -> list[Part]:
    """Unwritten rows all point to the fill value's heap object, which libhdf5 would free on overwriting one."""
    shape = shape_of(box)
    raw = np.frombuffer(raw_bytes(edit, old._replace(shape=shape), stored), raw_dtype(stored)).reshape(shape)
    return [Part(0, raw.dtype, Transplanter(edit, edit.volume, lambda address: address, None).translate(raw, stored))]


def _check_can_grow(edit: Transaction, dataset: StoredDataset, stored: types.StoredType) -> None:
    _check_swmr(edit, stored)
    if isinstance(dataset.layout, Virtual) or dataset.external_files is not None:
        raise UnsupportedError("this dataset's elements are kept in other datasets or files. Append to those")
    if stored != dataset.type and edit.volume.access.swmr:
        raise _WideningError("these rows need a wider type, which SWMR readers can't follow. Start with one")
    if dataset.node.link is None and not is_linked(dataset.node):
        raise ConversionError("another program deleted this value's labels or categories. Write it anew with h5_write")


def _grown_space(dataset: StoredDataset, rows: int) -> Dataspace:
    most, *others = dataset.space.limits
    if most is not None and dataset.shape[0] < most < rows:
        raise ConversionError(f"the dataset was made to hold at most {most} rows. Write a larger one with h5_write")
    limit = most if most is not None and most > dataset.shape[0] else None
    return Dataspace((rows, *dataset.shape[1:]), (limit, *(size or None for size in others)))


def _converted_fill(dataset: StoredDataset, stored: types.StoredType) -> Fill:
    fill, old, new = dataset.fill, chunk_spec(dataset.type, (1,)).dtype, chunk_spec(stored, (1,)).dtype
    if fill.value and old is not None and new is not None:
        return fill._replace(value=np.frombuffer(dataset.fill_bytes or bytes(old.itemsize), old).astype(new).tobytes())
    return fill._replace(value=b"")


def _next_pipeline(
    dataset: StoredDataset, elements: Elements, stored: types.StoredType, compression: Compression
) -> Pipeline:
    layout = dataset.layout
    is_large = isinstance(layout, Chunked) and layout.shape[0] < dataset.shape[0]
    most_bytes = max(_CHUNK_BYTES, layout.chunk_bytes) if isinstance(layout, Chunked) and is_large else _CHUNK_BYTES
    spec = chunk_spec(stored, growing_chunk_shape(dataset.shape[1:], stored.size, most_bytes))
    if not isinstance(layout, Chunked):  # a dataset with no elements had nowhere to record its compression
        return Pipeline((), spec) if dataset.space.size else pipeline_for(compression, elements, stored, spec.shape)
    pipeline = refit(dataset.filters, dataset.pipeline.spec, spec)
    return default_pipeline(spec, pipeline.checksummed) if pipeline.lossy and elements.exact else pipeline


def _slabs(dataset: StoredDataset, rows: int, grower: Grower) -> Iterator[Selection]:
    step = grower.shape[0] * max(
        1, 4 * SLAB_BYTES // max(1, grower.shape[0] * prod(grower.row_shape) * grower.pipeline.spec.itemsize)
    )
    return (rows_of(dataset.shape, start, min(rows, start + step)) for start in range(0, rows, step))


def _resume_heap(edit: Transaction, dataset: StoredDataset, row: int) -> None:
    """Go on in the collection that holds the newest text. The last rows' may all be missing, so look back a little."""
    stored = dataset.type
    members = stored.members if isinstance(stored, types.CompoundType) else [types.Member("", 0, stored)]
    raw = dataset.read_raw(rows_of(dataset.shape, max(0, row - max(1, 256 // max(1, prod(dataset.shape[1:])))), row))
    columns = [field_view(raw, m.offset, np.dtype(f"V{m.type.size}")) for m in members if types.is_variable(m.type)]
    addresses = np.array([as_pointers(edit.volume, column)["address"] for column in columns]).T.reshape(-1)
    if addresses.any():
        resume_collection(edit, int(addresses[addresses != 0][-1]))
