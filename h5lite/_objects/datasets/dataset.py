"""A dataset's description, and reading any selection from it, whatever its layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod

import numpy as np

from h5lite._errors import NotADatasetError, UnsupportedError, damaged
from h5lite._filters.pipeline import ChunkSpec, Pipeline
from h5lite._format import layout as layouts
from h5lite._format.dataspace import Shape, decode_dataspace
from h5lite._format.datatype_message import decode_datatype
from h5lite._format.datatypes import FloatType, IntegerType, StoredType, is_variable, parts
from h5lite._format.dtypes import Array, number_dtype, raw_dtype
from h5lite._format.filters import Filter, decode_filters
from h5lite._format.header import SHARED, Kind
from h5lite._format.layout import Chunked, Compact, Contiguous, Fill, Virtual
from h5lite._objects.datasets import chunk_reader, flat_reader
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import Selection, box_at, boxes, everything, shape_of, slab_shape, subscript, take
from h5lite._objects.nodes.source import Field, Source, split_fields
from h5lite._structures.chunk_index import ChunkIndex, open_index
from h5lite._structures.extension import body_of, shared_body

SLAB_BYTES = 1 << 22  # of a dataset that is worked through piece by piece


@lru_cache(256)
def chunk_spec(stored: StoredType, shape: Shape) -> ChunkSpec:
    dtype = number_dtype(stored) if isinstance(stored, IntegerType | FloatType) and stored.size <= 8 else None
    return ChunkSpec(shape, stored.size, dtype, any(map(is_variable, parts(stored))))


@lru_cache(256)
def _pipeline(filters: bytes, datatype: bytes, shape: Shape) -> Pipeline:
    return Pipeline(decode_filters(filters) if filters else (), chunk_spec(decode_datatype(datatype), shape))


class StoredDataset(Source):
    def __init__(self, node: Node) -> None:
        volume = self.volume = node.volume
        self.node, self.committed, bodies = node, None, {}
        for kind, body, flags, _ in node.header.messages:
            if flags & SHARED and kind != Kind.ATTRIBUTE:
                body, address = shared_body(volume, kind, body)
                self.committed = address if kind == Kind.DATATYPE else self.committed
            bodies[kind] = body
        if Kind.LAYOUT not in bodies or Kind.DATASPACE not in bodies or Kind.DATATYPE not in bodies:
            if node.kind in ("group", "datatype"):
                raise node.about.tell(
                    NotADatasetError(f"this is a {node.kind}, not a dataset. h5_str shows what is where")
                )
            raise damaged("an object is neither a group, a dataset nor a datatype", node.address)
        self.type_message, self._filters = bodies[Kind.DATATYPE], bodies.get(Kind.FILTERS, b"")
        self.external_files = bodies.get(Kind.EXTERNAL_FILES)
        self.type, self.space = (
            decode_datatype(self.type_message),
            decode_dataspace(bodies[Kind.DATASPACE], volume.widths),
        )
        self.layout = layout = layouts.decode_layout(bodies[Kind.LAYOUT], volume.widths)
        if isinstance(layout, Chunked) and (len(layout.shape), layout.element_size) != (
            len(self.shape),
            self.type.size,
        ):
            raise damaged("a dataset's chunks don't match its rank or type", node.address)
        if isinstance(layout, Virtual) and None in self.space.limits:
            from h5lite._objects.datasets.virtual import current_shape

            self.space = self.space._replace(shape=current_shape(self))

    @property
    def filters(self) -> tuple[Filter, ...]:
        return decode_filters(self._filters) if self._filters else ()

    @property
    def pipeline(self) -> Pipeline:
        assert isinstance(self.layout, Chunked)
        return _pipeline(self._filters, self.type_message, self.layout.shape)

    @property
    def index(self) -> ChunkIndex:
        assert isinstance(self.layout, Chunked)
        return open_index(self.volume, self.layout, self.space, bool(self.filters))

    @property
    def fill(self) -> Fill:
        body = body_of(self.volume, self.node.header, Kind.FILL)
        if body is not None:
            return layouts.decode_fill(body)
        old = body_of(self.volume, self.node.header, Kind.OLD_FILL)
        allocation = {Compact: layouts.EARLY, Contiguous: layouts.LATE}.get(type(self.layout), layouts.INCREMENTAL)
        return Fill(allocation, value=layouts.decode_old_fill(old) if old else b"")

    @property
    def fill_bytes(self) -> bytes:
        """What an element that was never written reads as. Empty is all zeros."""
        fill = self.fill
        if fill.value and len(fill.value) != self.type.size:
            raise damaged("a fill value doesn't match its dataset's type", self.node.address)
        return fill.value if fill.value and any(fill.value) and fill.when != layouts.NEVER else b""

    @property
    def data_bytes(self) -> int:
        return self.space.size * self.type.size

    def filled(self, shape: Shape, fields: Sequence[Field]) -> list[Array]:
        fill = self.fill_bytes
        if not fill:
            return [np.zeros(shape, field.result) for field in fields]
        values = split_fields(np.frombuffer(fill, raw_dtype(self.type)), fields)
        return [np.broadcast_to(value[0:1].reshape(()), shape).copy() for value in values]

    def read_fields(self, selection: Selection | None, fields: Sequence[Field]) -> list[Array]:
        layout, selection = self.layout, everything(self.shape) if selection is None else selection
        shape = (0,) if self.space.shape is None else shape_of(selection)
        if isinstance(layout, Compact | Contiguous):
            self._check_flat(layout)
        self.volume.afford(prod(shape) * sum([field.result.itemsize for field in fields]))
        if 0 in shape or not fields:
            if prod(filter(None, shape)) * max([field.result.itemsize for field in fields], default=1) >> 56:
                raise UnsupportedError(f"numpy can't make an array of shape {shape}. Read a part of it")
            return [np.empty(shape, field.result) for field in fields]
        if isinstance(layout, Chunked):
            return chunk_reader.read_chunks(self, layout, selection, fields)
        if isinstance(layout, Compact):
            whole = np.frombuffer(layout.data, raw_dtype(self.type), self.space.size).reshape(self.shape)
            return split_fields(take(whole, tuple(map(subscript, selection))), fields)
        if isinstance(layout, Virtual):
            from h5lite._objects.datasets.virtual import read_virtual

            return split_fields(read_virtual(self, selection), fields)
        if self.external_files is None and layout.address is None:
            return self.filled(shape, fields)
        return flat_reader.read_flat(self, layout.address or 0, selection, fields)

    def _check_flat(self, layout: Compact | Contiguous) -> None:
        size = len(layout.data) if isinstance(layout, Compact) else layout.size
        if size is not None and size < self.data_bytes and (isinstance(layout, Compact) or self.external_files is None):
            raise damaged(f"a dataset of {self.data_bytes:,} bytes is stored in {size:,}", self.node.address)
        if isinstance(layout, Contiguous) and layout.address is not None:
            self.volume.check_range(layout.address, self.data_bytes, "data")

    def stored_boxes(self) -> Iterator[tuple[Shape, Selection]]:
        """Pieces of bounded size that cover all that was ever written, each with its position in their grid."""
        layout = self.layout
        if isinstance(layout, Chunked):
            for position in sorted(position for position, _ in self.index.items()):
                if all(box := box_at(position, layout.shape, self.shape)):
                    yield position, box
        elif self.space.size and not (
            isinstance(layout, Contiguous) and layout.address is None and not self.external_files
        ):
            if not isinstance(layout, Virtual):
                self._check_flat(layout)
            yield from boxes(self.shape, slab_shape(self.shape, self.type.size, SLAB_BYTES))

    def data_blocks(self) -> list[tuple[int, int]]:
        """Where the elements are in this file, outside the header."""
        if isinstance(self.layout, Chunked):
            return [chunk[:2] for _, chunk in self.index.items()]
        if isinstance(self.layout, Contiguous) and self.layout.address is not None:
            return [(self.layout.address, self.data_bytes if self.layout.size is None else self.layout.size)]
        return []

    def storage_blocks(self) -> list[tuple[int, int]]:
        return [*self.data_blocks(), *(self.index.blocks() if isinstance(self.layout, Chunked) else ())]


def committed_type(node: Node) -> StoredType:
    return decode_datatype(body_of(node.volume, node.header, Kind.DATATYPE) or b"")
