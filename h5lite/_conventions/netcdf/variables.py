"""A netCDF variable: its elements at the full length of its dimensions, and the views that give them meaning."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from h5lite._conventions.netcdf.attributes import is_characters, items_of
from h5lite._conventions.netcdf.dimensions import Dimension, dimensions_of
from h5lite._conventions.netcdf.marks import malformed
from h5lite._conventions.netcdf.packing import APPLIED, FILL, Packing, default_fill
from h5lite._conventions.views import DecodedView
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Dataspace, Shape
from h5lite._format.dtypes import Array, DType, number_dtype, raw_dtype
from h5lite._format.layout import Chunked
from h5lite._format.ragged import object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import current_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.selection import Selection, everything, positions, shape_of
from h5lite._objects.nodes.source import Field, Source, split_fields
from h5lite._values.choices import NO_CHOICES
from h5lite._values.columns.indexes import as_list
from h5lite._values.lookup import source_view, with_view
from h5lite._values.picks import Pick
from h5lite._values.view import View, read_picked

ENCODING = "_Encoding"
_TEXT_BYTES = 64  # what a short str costs, for the memory check


class Variable(Source):
    """A dataset may be shorter than an unlimited dimension. What it lacks reads as its fill value."""

    def __init__(self, node: Node, lengths: Shape | None = None) -> None:
        """`lengths` are its dimensions', if they are known. Finding one means looking at all its variables."""
        dataset = self.dataset = StoredDataset(node)
        self.node, self.volume, self.committed = node, node.volume, dataset.committed
        self.type, self.type_message, self.space = dataset.type, dataset.type_message, dataset.space
        if lengths is None and None in dataset.space.limits:
            lengths = tuple(each.length if each and each.is_unlimited else 0 for each in self.dimensions)
        if lengths and len(lengths) == len(dataset.shape):
            self.space = Dataspace(tuple(map(max, dataset.shape, lengths)), dataset.space.maximum)

    @cached_property
    def dimensions(self) -> list[Dimension | None]:
        return dimensions_of(self.dataset)

    def _fill(self) -> Array:
        stored, declared = raw_dtype(self.type), self.node.attribute(FILL)
        if declared and declared.type == self.type and declared.space.size == 1:
            return declared.read_raw().reshape(1)
        if self.dataset.fill.value or not len(default_fill(stored)):
            return np.frombuffer(self.dataset.fill_bytes or bytes(stored.itemsize), stored)
        return default_fill(stored)

    def read_fields(self, selection: Selection | None, fields: Sequence[Field]) -> list[Array]:
        if self.shape == self.dataset.shape:
            return self.dataset.read_fields(selection, fields)
        selection = everything(self.shape) if selection is None else selection
        self.volume.afford(prod(shape_of(selection)) * sum(field.result.itemsize for field in fields))
        written = tuple(axis[: bisect_left(axis, extent)] for axis, extent in zip(selection, self.dataset.shape))
        results = [np.full(shape_of(selection), fill[0], fill.dtype) for fill in split_fields(self._fill(), fields)]
        for result, part in zip(results, self.dataset.read_fields(written, fields)):
            result[tuple(map(slice, part.shape))] = part
        return results

    def unwritten(self, pick: Pick) -> Array | None:
        """Where the part lies past the dataset's extent. None if no part can."""
        if self.shape == self.dataset.shape:
            return None
        is_unwritten = np.zeros([len(pick.kept(axis)) for axis in range(len(self.shape))], np.bool_)
        for axis, extent in enumerate(self.dataset.shape):
            np.moveaxis(is_unwritten, axis, 0)[positions(pick.kept(axis)) >= extent] = True
        return is_unwritten


class VariableView(DecodedView):
    """A subclass writes `elements`. A variable with no dimensions is one Python value."""

    applied: frozenset[str] = frozenset()  # the attributes that it has taken into account

    def __init__(self, variable: Variable) -> None:
        self.source, self.variable, self.shape = variable.dataset, variable, variable.shape

    def elements(self, pick: Pick) -> Any:
        """Axes that an int picks are kept."""
        raise NotImplementedError

    def decode(self, pick: Pick) -> Any:
        values = self.elements(pick)
        if self.shape:
            return pick.finish(values, len(self.shape))
        return np.ma.masked if np.ma.is_masked(values) else values.item()

    @property
    def value_dtype(self) -> Any:
        return self.elements(Pick.nothing(self.shape)).dtype

    def value_class(self) -> str:
        return type(self.decode(Pick.nothing(self.shape))).__name__

    @property
    def chunk_shape(self) -> Shape | None:
        layout = self.variable.dataset.layout
        return layout.shape[: len(self.shape)] if isinstance(layout, Chunked) else None

    def _coordinates(self, axis: int) -> list[Any] | None:
        dimension = self.variable.dimensions[axis]
        if dimension is None or dimension.is_placeholder or dimension.address == self.variable.node.address:
            return None

        def labels_in(view: View) -> list[Any] | None:
            if view.shape != (self.shape[axis],):
                return None
            values = view.read(None, NO_CHOICES)
            return as_list(values) if hasattr(values, "dtype") else list(values)

        return with_view(dimension.scale.node, None, labels_in)

    def dimnames(self) -> list[list[Any] | None]:
        return [self._coordinates(axis) for axis in range(len(self.shape))]

    def names(self) -> list[Any]:
        """A vector's coordinates, or, as in R, those of the second axis."""
        return (self._coordinates(min(1, len(self.shape) - 1)) if self.shape else None) or []


class Numbers(VariableView):
    applied = APPLIED

    def __init__(self, variable: Variable) -> None:
        super().__init__(variable)
        self.may_mask = value_dtype(variable.type).kind in "iu"

    @cached_property
    def packing(self) -> Packing:
        return Packing.of(self.variable.dataset)

    def elements(self, pick: Pick) -> Array:
        raw = read_picked(self.variable, pick).astype(self.packing.stored, copy=False)
        self.source.volume.afford(raw.size * self.packing.dtype.itemsize)
        return self.packing.unpack(raw, self.variable.unwritten(pick))


class Strings(VariableView):
    applied = frozenset({FILL})

    @cached_property
    def fill(self) -> str | None:
        """The text that stands for a missing one. netCDF's default, no text, is just that."""
        declared = self.variable.node.attribute(FILL)
        return next((item for item in items_of(declared) if isinstance(item, str) and item), None) if declared else None

    def elements(self, pick: Pick) -> Array:
        texts = decode(self.source.volume, read_picked(self.variable, pick), self.source.type, text=True)
        if self.fill is not None:
            texts[texts == self.fill] = None
        return texts


class Characters(VariableView):
    """The last axis spells each string, unless its dimension means something else too."""

    applied = frozenset({FILL, ENCODING})

    def __init__(self, variable: Variable) -> None:
        super().__init__(variable)
        self.is_joined = bool(variable.shape) and _is_string_length(variable.dimensions[-1])
        self.shape = variable.shape[:-1] if self.is_joined else variable.shape
        self.width = variable.shape[-1] if self.is_joined else 1
        declared = variable.node.attribute(ENCODING)
        self.encoding = str(items_of(declared)[0]) if declared and declared.space.size else "utf-8"
        self.encoding = "utf-8" if self.encoding.lower() in ("none", "bytes") else self.encoding

    @property
    def value_dtype(self) -> DType:
        return np.dtype(object)

    def elements(self, pick: Pick) -> Array:
        shape = tuple(len(pick.kept(axis)) for axis in range(len(self.shape)))
        self.source.volume.afford(prod(shape) * _TEXT_BYTES)
        raw = read_picked(self.variable, Pick((*pick.axes, range(self.width))) if self.is_joined else pick)
        data, width = raw.tobytes(), self.width
        rows = [data[row * width : (row + 1) * width].rstrip(b"\0") for row in range(prod(shape))]
        try:
            return object_array([row.decode(self.encoding, "surrogateescape") for row in rows], shape)
        except (LookupError, ValueError):
            raise malformed(f"its characters can't be read in its {ENCODING}, {self.encoding!r}") from None


def _is_string_length(dimension: Dimension | None) -> bool:
    if dimension is None:
        return True
    return dimension.is_placeholder and all(
        is_characters(use.variable.type) and use.axis == len(use.variable.shape) - 1 for use in dimension.uses
    )


class Labels(VariableView):
    """An enum. A vector is a Categorical, and any other shape an array of the labels. Its fill value is missing."""

    applied = frozenset({FILL})

    def __init__(self, variable: Variable, enum: types.EnumType) -> None:
        super().__init__(variable)
        self._base, fill = enum.base, variable.node.attribute(FILL)
        self.numbers = {name: number for number, name in sorted(zip(enum.codes, enum.labels))}
        self.gap = next(iter(items_of(fill).tolist()), None) if fill else None

    def elements(self, pick: Pick) -> Any:
        import pandas as pd

        numbers = decode(self.source.volume, read_picked(self.variable, pick), self._base)
        known = pd.Index(np.array(list(self.numbers.values()), numbers.dtype))
        if not known.is_unique:
            raise malformed("two labels of its enum have one number")
        codes = np.where(numbers.reshape(-1) == self.gap, -1, known.get_indexer(numbers.reshape(-1)))
        if len(self.shape) == 1:
            return pd.Categorical.from_codes(codes, list(self.numbers))
        return object_array([*self.numbers, None])[codes].reshape(numbers.shape)


def own_view(node: Node) -> View | None:
    """None for a group, and for a value that h5lite wrote with a hint, which says how to read it."""
    if node.kind != "dataset" or current_hint(node, StoredDataset(node)):
        return None
    variable = Variable(node)
    stored = variable.type
    if variable.space.shape is None:
        return View(variable.dataset)
    if is_characters(stored):
        return Characters(variable)
    if isinstance(stored, types.StringType) and stored.variable:
        return Strings(variable)
    if isinstance(stored, types.EnumType) and not types.is_boolean(stored):
        return Labels(variable, stored)
    if number_dtype(stored) is not None and value_dtype(stored).kind in "iuf":
        return Numbers(variable)
    return source_view(variable.dataset if variable.shape == variable.dataset.shape else variable)
