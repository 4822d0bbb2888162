"""What datasets and attributes have in common: a type, a shape, and raw elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, DType, raw_dtype
from h5lite._objects.nodes.selection import Selection
from h5lite._storage.cache import Cache
from h5lite._structures.volume import Volume


class Field(NamedTuple):
    """Some bytes of each element, and the dtype to cast them to on the way into the result."""

    offset: int
    dtype: DType
    result: DType


class Source:
    volume: Volume
    type: StoredType
    type_message: bytes
    space: Dataspace
    committed: int | None  # the address of its type, if that is an object of its own
    chunk_cache: int | None = None  # bytes, if it has a cache of its own
    call_cache: Cache | None = None  # for its decoded chunks, where none outlives the call

    @property
    def shape(self) -> Shape:
        return self.space.shape or ()

    def read_fields(self, selection: Selection | None, fields: Sequence[Field]) -> list[Array]:
        """One new array for each field. None selects everything."""
        raise NotImplementedError

    def read_raw(self, selection: Selection | None = None) -> Array:
        dtype = raw_dtype(self.type)
        return self.read_fields(selection, [Field(0, dtype, dtype)])[0]


def field_view(elements: Array, offset: int, dtype: DType) -> Array:
    """Some bytes of each element, without a copy."""
    if dtype.itemsize == elements.itemsize:
        return elements.view(dtype)
    return elements[..., None].view(np.uint8)[..., offset : offset + dtype.itemsize].view(dtype)[..., 0]


def split_fields(elements: Array, fields: Sequence[Field]) -> list[Array]:
    return [field_view(elements, offset, dtype).astype(result, order="C") for offset, dtype, result in fields]
