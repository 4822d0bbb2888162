"""The views of MATLAB's plain arrays: numbers, logicals, characters and empties. The file has their axes reversed."""

from __future__ import annotations

from math import prod
from typing import Any, TypeAlias

import numpy as np

from h5lite._conventions.frames import Rows
from h5lite._conventions.matlab.marks import LIBRARY, NUMBERS, SPARSE, malformed, number_in
from h5lite._conventions.sparse import SparseView
from h5lite._conventions.views import DecodedView
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType
from h5lite._format.ragged import object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.selection import Axis
from h5lite._values.picks import Pick
from h5lite._values.stored_types.casts import is_widening
from h5lite._values.view import read_picked

Axes: TypeAlias = tuple[Rows, ...]

ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}  # by the size of a character
MOST_AXES = 32
OBJECT_BYTES = 256  # what a small Python object may cost, for the memory check


def flat_shape(size: Shape) -> Shape:
    """A row or a column is one flat sequence, and so is whatever is empty."""
    return (prod(size),) if 0 in size or (len(size) == 2 and 1 in size) else size


def checked_size(lengths: list[int]) -> Shape:
    """A size that the file states in numbers. Even with no elements, numpy can't make every shape."""
    size = tuple(lengths)
    if len(size) > MOST_AXES or min(size, default=0) < 0 or prod(filter(None, size)) >> 48:
        raise malformed(f"an array has the size {size[:MOST_AXES]}")
    return size


def read_reversed(dataset: StoredDataset, axes: Axes) -> Array:
    """The raw elements at these places of MATLAB's axes, in the file's order."""
    return read_picked(dataset, Pick(axes[::-1]))


def take(array: Array, axes: Axes) -> Array:
    """The part of an array that had to be read whole."""
    part: Array = Pick(axes).finish(array, 0)
    return part


class MatlabView(DecodedView):
    """`size` is MATLAB's own. `shape` is the value's, which may lack axes of length 1. A subclass writes `block`."""

    size: Shape
    is_transposed = True

    @property
    def chunk_shape(self) -> Shape | None:
        chunk = super().chunk_shape
        if chunk is None or self.source.shape[::-1] != self.size:
            return None
        return tuple(chunk[axis] for axis in self.shown_axes())

    def shown_axes(self) -> list[int]:
        """The axes of `size` that the value has."""
        shown: list[int] = []
        for axis, length in enumerate(self.size):
            if self.shape[len(shown) : len(shown) + 1] == (length,):
                shown.append(axis)
        return shown

    def axes_of(self, pick: Pick) -> Axes:
        picked = {axis: pick.kept(at) for at, axis in enumerate(self.shown_axes())}
        return tuple(picked.get(axis, range(length)) for axis, length in enumerate(self.size))

    def block(self, axes: Axes) -> Array:
        """The elements at these places of each axis of `size`."""
        raise NotImplementedError

    def present(self, elements: Array) -> Any:
        """The value that some of the elements make."""
        return elements[()]

    def as_column(self, elements: Array) -> Any:
        """A vector of the elements, as a frame holds it."""
        return elements

    def whole(self) -> Array:
        return self.block(tuple(map(range, self.size)))

    def decode(self, pick: Pick) -> Any:
        return self.present(self.block(self.axes_of(pick)).reshape(pick.shape))


class ListView(MatlabView):
    """Its elements are Python objects, in nested lists."""

    class_name = "list"

    @property
    def value_dtype(self) -> DType:
        return np.dtype(object)

    def present(self, elements: Array) -> Any:
        return elements.tolist()

    def as_column(self, elements: Array) -> Any:
        return text_column(elements)


def text_column(elements: Array) -> Any:
    """pandas' default type for text, if the elements are that."""
    import pandas as pd

    if not all(item is None or (isinstance(item, str) and _is_unicode(item)) for item in elements):
        return elements
    dtype = pd.Series([""]).dtype
    return elements if isinstance(dtype, np.dtype) else pd.array(elements, dtype)


def _is_unicode(text: str) -> bool:
    """MATLAB's text may hold half of a surrogate pair, which Arrow's can't."""
    return text.isascii() or not any("\ud800" <= character <= "\udfff" for character in text)


def holds_numbers(stored: types.StoredType) -> bool:
    dtype = value_dtype(stored)
    if dtype.names == ("real", "imag"):
        return dtype[0] == dtype[1] and dtype[0].kind in "iuf"
    return dtype.kind in "iufbc"


def _number_dtype(stored: types.StoredType, class_name: str) -> DType:
    own, wanted = value_dtype(stored), np.dtype(NUMBERS[class_name])
    if not own.names:
        return wanted if wanted.kind == "b" or is_widening(own, wanted) else own
    if own[0].kind == "f":
        return np.promote_types(own[0], np.complex64)
    return np.dtype(np.complex128) if own[0].itemsize < 8 else own  # no complex type holds 64-bit integers


def _decode_numbers(dataset: StoredDataset, raw: Array, class_name: str) -> Array:
    values, dtype = decode(dataset.volume, raw, dataset.type), _number_dtype(dataset.type, class_name)
    if not values.dtype.names or dtype.names:
        return values.astype(dtype, copy=False)
    numbers = np.empty(values.shape, dtype)
    numbers.real, numbers.imag = values["real"], values["imag"]
    return numbers


class Numbers(MatlabView):
    def __init__(self, dataset: StoredDataset, class_name: str) -> None:
        self.source = self.dataset = dataset
        self.shape = self.size = dataset.shape[::-1]
        self._class_name = class_name

    @property
    def value_dtype(self) -> DType:
        return _number_dtype(self.source.type, self._class_name)

    def block(self, axes: Axes) -> Array:
        return _decode_numbers(self.dataset, read_reversed(self.dataset, axes), self._class_name).T


class Characters(ListView):
    """Each row is one string, so the second axis counts as 1."""

    def __init__(self, dataset: StoredDataset) -> None:
        self.source = self.dataset = dataset
        rank = max(2, len(dataset.shape))
        rows, self._width, *pages = (1, 1, *dataset.shape[::-1])[-rank:]
        self.size = (rows, 1, *pages)
        self.shape = () if self.size == (1, 1) else (rows, *pages)
        self.class_name = "list" if self.shape else "str"

    def block(self, axes: Axes) -> Array:
        dataset, shape = self.dataset, tuple(map(len, axes))
        dataset.volume.afford(OBJECT_BYTES * prod(shape))
        wanted = (axes[0], range(self._width), *axes[2:])
        raw = read_reversed(dataset, wanted[len(wanted) - len(dataset.shape) :])
        codes = decode(dataset.volume, raw, dataset.type).T.reshape(tuple(map(len, wanted)))
        unit = dataset.type.size
        rows = np.moveaxis(codes, 1, -1).astype(f"<u{unit}").reshape(prod(shape), self._width)
        try:
            return object_array([row.tobytes().decode(ENCODINGS[unit], "surrogatepass") for row in rows], shape)
        except UnicodeDecodeError:
            raise malformed("a character lies outside Unicode") from None


def size_of_empty(dataset: StoredDataset, class_name: str) -> Shape:
    """Its dataset holds the size in place of elements. A struct with no fields is stored so at any size."""
    if value_dtype(dataset.type).kind not in "iu" or dataset.space.size > MOST_AXES:
        raise malformed("an empty array doesn't hold its size")
    size = checked_size(decode(dataset.volume, dataset.read_raw(), dataset.type).reshape(-1).tolist())
    if prod(size) and class_name != "struct":
        raise malformed(f"an empty array has the size {size}")
    return size


class NoNumbers(MatlabView):
    def __init__(self, dataset: StoredDataset, class_name: str) -> None:
        self.source, self._dtype = dataset, np.dtype(NUMBERS[class_name])
        self.shape = self.size = size_of_empty(dataset, class_name)

    def block(self, axes: Axes) -> Array:
        return np.empty(tuple(map(len, axes)), self._dtype)


class NoItems(ListView):
    """Empty text, an empty cell or struct array, or structs with no fields."""

    def __init__(self, dataset: StoredDataset, class_name: str) -> None:
        self.source, self.size = dataset, size_of_empty(dataset, class_name)
        self._make: type = str if class_name == "char" else dict
        if class_name == "char":
            self.size = (max(1, self.size[0]), 1)
        self.shape = () if prod(self.size) == 1 else flat_shape(self.size)
        self.class_name = "list" if self.shape else self._make.__name__

    def block(self, axes: Axes) -> Array:
        shape = tuple(map(len, axes))
        self.source.volume.afford(OBJECT_BYTES * prod(shape))
        return object_array([self._make() for _ in range(prod(shape))], shape)


class Sparse(SparseView):
    """Compressed columns. One that is all zeros has only `jc`."""

    library = LIBRARY

    def __init__(self, group: Node, class_name: str) -> None:
        members = [group.child(name) for name in ("data", "ir", "jc")]
        data, indices, pointers = (StoredDataset(member) if member else None for member in members)
        if pointers is None or class_name not in NUMBERS or (data and not holds_numbers(data.type)):
            raise malformed("a sparse matrix lacks its column pointers, or doesn't hold numbers")
        self._data, self._class_name = data, class_name
        shape = (number_in(group, SPARSE) or 0, pointers.space.size - 1)
        super().__init__(data or pointers, "csc", shape, data, indices, pointers)

    def values(self, entries: Axis) -> Array:
        if self._data is None:
            return np.zeros(0, NUMBERS[self._class_name])
        values = _decode_numbers(self._data, self._data.read_raw((entries,)), self._class_name)
        if values.dtype.names or values.dtype == np.float16:
            raise malformed("a sparse matrix holds numbers of a type that it can't have")
        return values
