"""What a dataset or an attribute will be read as. A view knows that from metadata, and reads any part of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import NotADatasetError
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType
from h5lite._format.layout import Chunked
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import not_found
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import Scope, Traits
from h5lite._values.columns.indexes import as_list
from h5lite._values.columns.slots import read_labels, scale_of
from h5lite._values.picks import Pick

SKIPPED: Any = object()  # what `as_="skip"` reads


class View:
    """The base class is the view of a null dataspace."""

    source: Source
    shape: Shape = ()  # as `h5_dim` gives it
    has_attrs = False  # whether the value has an `.attrs`
    class_name = "NoneType"
    may_mask = False  # whether a part with gaps is a MaskedArray, though the others are plain
    is_transposed = False  # whether its axes are the reverse of the stored ones

    def __init__(self, source: Source) -> None:
        self.source = source

    @property
    def sources(self) -> list[Source]:
        return [self.source]

    @property
    def stored_type(self) -> types.StoredType:
        """As `h5_typeof` names it. Compounds that each hold some of the columns count as one."""
        blocks = [source.type for source in self.sources if isinstance(source.type, types.CompoundType)]
        if len(blocks) < 2:
            return self.source.type
        return types.packed([(member.name, member.type) for block in blocks for member in block.members])

    @property
    def chunk_shape(self) -> Shape | None:
        """Of the stored chunks, along the axes of `lazy_shape`. None if there are none."""
        source = self.source
        if not (isinstance(source, StoredDataset) and isinstance(source.layout, Chunked)):
            return None
        return source.layout.shape[:: -1 if self.is_transposed else 1]

    @property
    def lazy_shape(self) -> Shape:
        """The axes that a Dataset's index addresses."""
        return self.shape

    @property
    def dtype(self) -> DType:
        return value_dtype(self.source.type).base

    @property
    def length(self) -> int:
        return 0

    def value_class(self) -> str:
        return self.class_name

    def dimnames(self) -> list[list[Any] | None]:
        scales = [scale_of(self.source, axis, size, text_only=False) for axis, size in enumerate(self.shape)]
        return [as_list(read_labels(scale, range(size))) if scale else None for scale, size in zip(scales, self.shape)]

    def names(self) -> list[Any]:
        """A vector's labels, or, as in R, those of the second axis."""
        axis = min(1, len(self.shape) - 1)
        scale = scale_of(self.source, axis, self.shape[axis]) if self.shape else None
        return as_list(read_labels(scale, range(self.shape[axis]))) if scale else []

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        refuse_columns(columns)
        return SKIPPED if scope.pick(Traits("none")).word == "skip" else None


def refuse_columns(columns: list[Any] | None) -> None:
    if columns is not None:
        raise NotADatasetError("`columns` picks the columns of a frame, and this is not one. Use `start` and `count`")


def read_picked(source: Source, pick: Pick | None) -> Array:
    """The raw elements, in the order that was asked for. Axes that an int picks are kept."""
    if pick is None:
        return source.read_raw()
    rank = len(source.shape)
    return pick.in_order(source.read_raw(pick.selection(rank)), rank)


def numpy_dtype(dtype: Any) -> DType:
    """pandas' own dtypes are objects to numpy."""
    return dtype if isinstance(dtype, np.dtype) else np.dtype(object)


class StoredView(View):
    """No conventions: what h5py would read."""

    def __init__(self, source: Source) -> None:
        self.source, self.shape = source, source.shape + value_dtype(source.type).shape

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        source, rank = self.source, len(self.source.shape)
        values = decode(
            source.volume, read_picked(source, pick), source.type, text=not isinstance(source, StoredDataset)
        )
        if columns is not None:
            known = list(values.dtype.names or ())
            refuse_columns(None if known else columns)
            for name in set(columns) - set(known):
                raise not_found(f"column as {name!r}", str(name), known, "h5_names")
            values = values[columns].astype([(name, values.dtype[name]) for name in columns])
        values = pick.finish(values, rank) if pick else values
        return values[()] if isinstance(values, np.ndarray) and values.ndim == 0 else values
