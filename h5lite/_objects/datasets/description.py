"""What a dataset's header says: its type, shape, filters and fill value, and where its elements are."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from math import prod
from operator import lt

import numpy as np

from h5lite._errors import NotADatasetError, damaged
from h5lite._filters.codec import ChunkSpec
from h5lite._filters.pipeline import Pipeline
from h5lite._format import layout as layouts
from h5lite._format.dataspace import Shape, decode_dataspace
from h5lite._format.datatype_message import decode_datatype
from h5lite._format.datatypes import FloatType, IntegerType, StoredType, has_pointers
from h5lite._format.dtypes import Array, number_dtype, raw_dtype
from h5lite._format.filters import Filter, decode_filters
from h5lite._format.header import SHARED, Kind
from h5lite._format.layout import Chunked, Compact, Contiguous, Fill, Virtual
from h5lite._objects.datasets.held_chunks import held_in
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import Selection, box_at, boxes, slab_shape
from h5lite._objects.nodes.source import Field, Source, split_fields
from h5lite._structures.chunk_index import ChunkIndex, grid, open_index
from h5lite._structures.extension import body_of, shared_body

SLAB_BYTES = 1 << 22  # of a dataset that is worked through piece by piece


@lru_cache(256)
def chunk_spec(stored: StoredType, shape: Shape) -> ChunkSpec:
    dtype = number_dtype(stored) if isinstance(stored, IntegerType | FloatType) and stored.size <= 8 else None
    return ChunkSpec(shape, stored.size, dtype, has_pointers(stored))


@lru_cache(256)
def _pipeline(filters: bytes, datatype: bytes, shape: Shape) -> Pipeline:
    return Pipeline(decode_filters(filters) if filters else (), chunk_spec(decode_datatype(datatype), shape))


class Description(Source):
    """A dataset without the means to read it, which the reader of each layout builds on."""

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
    def held(self) -> Mapping[Shape, Array]:
        """The chunks that a transaction has changed in memory. They stand in for what the index says."""
        return held_in(self.volume, self.node.address)

    @property
    def holds_its_elements(self) -> bool:
        """As opposed to having them in other datasets or files."""
        return self.external_files is None and not isinstance(self.layout, Virtual)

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
        return fill.shown

    @property
    def data_bytes(self) -> int:
        return self.space.size * self.type.size

    def filled(self, shape: Shape, fields: Sequence[Field]) -> list[Array]:
        fill = self.fill_bytes
        if not fill:
            return [np.zeros(shape, field.result) for field in fields]
        values = split_fields(np.frombuffer(fill, raw_dtype(self.type)), fields)
        return [np.broadcast_to(value[0:1].reshape(()), shape).copy() for value in values]

    def check_flat(self, layout: Compact | Contiguous) -> None:
        size = len(layout.data) if isinstance(layout, Compact) else layout.size
        if size is not None and size < self.data_bytes and (isinstance(layout, Compact) or self.external_files is None):
            raise damaged(f"a dataset of {self.data_bytes:,} bytes is stored in {size:,}", self.node.address)
        if isinstance(layout, Contiguous) and layout.address is not None:
            self.volume.check_range(layout.address, self.data_bytes, "data")

    def chunk_positions(self) -> list[Shape]:
        """Of the chunks within the extent that were ever written, in order."""
        assert isinstance(self.layout, Chunked)
        counts = grid(self.shape, self.layout.shape)
        written = {position for position, _ in self.index.items()}.union(self.held)
        return sorted(position for position in written if all(map(lt, position, counts)))

    def is_sparse(self) -> bool:
        """Whether some elements were never written."""
        if isinstance(self.layout, Chunked):
            return len(self.chunk_positions()) < prod(grid(self.shape, self.layout.shape))
        return isinstance(self.layout, Contiguous) and self.layout.address is None and self.external_files is None

    def stored_boxes(self) -> Iterator[tuple[Shape, Selection]]:
        """Pieces of bounded size that cover all that was ever written, each with its position in their grid."""
        layout = self.layout
        if isinstance(layout, Chunked):
            for position in self.chunk_positions():
                yield position, box_at(position, layout.shape, self.shape)
        elif self.space.size and not self.is_sparse():
            if not isinstance(layout, Virtual):
                self.check_flat(layout)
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
