"""Reading any selection from a dataset, whatever its layout."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np

from h5lite._errors import UnsupportedError
from h5lite._format.datatype_message import decode_datatype
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.header import Kind
from h5lite._format.layout import Chunked, Compact, Contiguous, Virtual
from h5lite._objects.datasets.chunk_reader import ChunkRead, afford_chunk, read_chunks
from h5lite._objects.datasets.description import Description
from h5lite._objects.datasets.flat_reader import read_flat
from h5lite._objects.datasets.virtual import check_extent, current_shape, read_virtual
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import Selection, everything, shape_of, subscript, take
from h5lite._objects.nodes.source import Field, split_fields
from h5lite._structures.extension import body_of


class StoredDataset(Description):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if isinstance(self.layout, Virtual) and None in self.space.limits:
            self.space = self.space._replace(shape=current_shape(self))

    def read_fields(self, selection: Selection | None, fields: Sequence[Field]) -> list[Array]:
        layout, selection = self.layout, everything(self.shape) if selection is None else selection
        shape = (0,) if self.space.shape is None else shape_of(selection)
        if isinstance(layout, Compact | Contiguous):
            self.check_flat(layout)
        elif isinstance(layout, Virtual):
            check_extent(self, selection)
        self.volume.afford(prod(shape) * sum([field.result.itemsize for field in fields]))
        if 0 in shape or not fields:
            if prod(filter(None, shape)) * max([field.result.itemsize for field in fields], default=1) >> 56:
                raise UnsupportedError(f"numpy can't make an array of shape {shape}. Read a part of it")
            return [np.empty(shape, field.result) for field in fields]
        if isinstance(layout, Chunked):
            return read_chunks(self, layout, selection, fields)
        if isinstance(layout, Compact):
            whole = np.frombuffer(layout.data, raw_dtype(self.type), self.space.size).reshape(self.shape)
            return split_fields(take(whole, tuple(map(subscript, selection))), fields)
        if isinstance(layout, Virtual):
            return split_fields(read_virtual(self, selection), fields)
        if self.is_sparse():
            return self.filled(shape, fields)
        return read_flat(self, layout.address or 0, selection, fields)

    def prepared_read(self, selection: Selection) -> Callable[[], Array]:
        """`read_raw`, with its chunks found now and decoded when the result is called."""
        count = prod(shape_of(selection))
        if not (count and isinstance(self.layout, Chunked)):
            return partial(self.read_raw, selection)
        dtype = raw_dtype(self.type)
        self.volume.afford(count * dtype.itemsize)
        afford_chunk(self.volume, self.pipeline)
        read = ChunkRead(self, self.layout, selection, [Field(0, dtype, dtype)])
        return lambda: read.run()[0]


def committed_type(node: Node) -> StoredType:
    return decode_datatype(body_of(node.volume, node.header, Kind.DATATYPE) or b"")
