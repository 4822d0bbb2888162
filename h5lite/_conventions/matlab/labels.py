"""The views of MATLAB's classes that hold text: string, categorical, and enumerations."""

from __future__ import annotations

from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from h5lite._conventions.errors import unsupported
from h5lite._conventions.matlab.arrays import (
    MOST_AXES,
    OBJECT_BYTES,
    Axes,
    MatlabView,
    checked_size,
    flat_shape,
    take,
    text_column,
)
from h5lite._conventions.matlab.catalog import Catalog
from h5lite._conventions.matlab.marks import LIBRARY
from h5lite._conventions.matlab.subsystem import Fields
from h5lite._format.cursor import steps_to_cover
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType
from h5lite._format.ragged import object_array

_MISSING = (1 << 64) - 1  # the length of a missing string
_UNITS_IN_WORD = 4


class _Texts(MatlabView):
    """One text is a str, and more are an array of objects."""

    def _set_size(self, size: Shape) -> None:
        self.size, self.shape = size, () if size == (1, 1) else size

    @property
    def value_dtype(self) -> DType:
        return np.dtype(object)

    def value_class(self) -> str:
        return "ndarray" if self.shape else type(self.whole().item()).__name__

    def as_column(self, elements: Array) -> Any:
        return text_column(elements)


class Strings(_Texts):
    """A row of uint64: a version, the rank, the size, each string's length, and then all their UTF-16 units."""

    def __init__(self, fields: Fields) -> None:
        self._fields, self._words = fields, fields.numbers("any", "u")
        self.source = self._words.source
        if self._words.dtype != np.uint64 or len(self._words.size) != 2 or min(self._words.size) != 1:
            raise fields.wrong("any")
        version, *rest = self._read(0, min(prod(self._words.size), 2 + MOST_AXES)).tolist()
        if version != 1:
            raise unsupported(LIBRARY, f"a string in version {version} of its format")
        if not rest or not 2 <= rest[0] < len(rest):
            raise fields.wrong("any")
        self._set_size(checked_size(rest[1 : 1 + rest[0]]))
        self._lengths_at = 2 + len(self.size)
        self._units_at = self._lengths_at + prod(self.size)
        if self._units_at > prod(self._words.size):
            raise fields.wrong("any")

    def _read(self, start: int, stop: int) -> Array:
        axes = (range(1), range(start, stop))
        return self._words.block(axes if self._words.size[0] == 1 else axes[::-1]).reshape(-1)

    @cached_property
    def _extents(self) -> tuple[Array, Array]:
        """Where each string starts among the units, and where it ends, which is -1 if it is missing."""
        lengths = self._read(self._lengths_at, self._units_at)
        is_missing = lengths == _MISSING
        lengths = np.where(is_missing, 0, lengths)
        if lengths.sum(dtype=np.float64) > _UNITS_IN_WORD * (prod(self._words.size) - self._units_at):
            raise self._fields.wrong("any")
        ends = np.cumsum(lengths, dtype=np.int64)
        extents = ends - lengths.astype(np.int64), np.where(is_missing, -1, ends)
        return extents[0].reshape(self.size, order="F"), extents[1].reshape(self.size, order="F")

    def block(self, axes: Axes) -> Array:
        shape = tuple(map(len, axes))
        if 0 in shape:
            return np.empty(shape, object)
        self.source.volume.afford(OBJECT_BYTES * prod(shape))
        starts, ends = (take(bounds, axes).reshape(-1) for bounds in self._extents)
        first = int(starts.min()) // _UNITS_IN_WORD
        last = max(first, steps_to_cover(int(ends.max()), _UNITS_IN_WORD))
        data = self._read(self._units_at + first, self._units_at + last).astype("<u8", copy=False).tobytes()
        skipped = first * _UNITS_IN_WORD
        texts = [
            None if end < 0 else data[2 * (start - skipped) : 2 * (end - skipped)].decode("utf-16-le", "surrogatepass")
            for start, end in zip(starts.tolist(), ends.tolist())
        ]
        return object_array(texts, shape)


def _checked_codes(codes: Array, count: int, fields: Fields, name: str) -> Array:
    if codes.size and not 0 <= int(codes.min()) <= int(codes.max()) < count:
        raise fields.wrong(name)
    return codes.astype(np.int64)


class Members(_Texts):
    """An array of an enumeration's members, read as their names."""

    def __init__(self, fields: Fields, catalog: Catalog) -> None:
        self._fields, self._codes = fields, fields.numbers("ValueIndices", "iu")
        numbers = fields.numbers("ValueNames", "iu").whole().reshape(-1).tolist()
        self.source, self._names = self._codes.source, object_array(list(map(catalog.name, numbers)))
        self._set_size(self._codes.size)

    def block(self, axes: Axes) -> Array:
        codes = _checked_codes(self._codes.block(axes), len(self._names), self._fields, "ValueIndices")
        return self._names[codes.reshape(-1)].reshape(codes.shape)


class Categories(MatlabView):
    """A row or a column is a Categorical, which has one axis. Any other shape is an array of the labels."""

    def __init__(self, fields: Fields) -> None:
        self._fields, self._codes = fields, fields.numbers("codes", "iu")
        self._labels = fields.texts("categoryNames")
        if len(set(self._labels)) < len(self._labels):
            raise fields.wrong("categoryNames")
        self.source, self.size, self.shape = self._codes.source, self._codes.size, flat_shape(self._codes.size)
        self.class_name = "Categorical" if len(self.shape) == 1 else "ndarray"

    def block(self, axes: Axes) -> Array:
        """0 is undefined."""
        return _checked_codes(self._codes.block(axes), 1 + len(self._labels), self._fields, "codes")

    def present(self, elements: Array) -> Any:
        if elements.ndim == len(self.shape) == 1:
            return self.as_column(elements)
        return object_array([None, *self._labels])[elements]

    def as_column(self, elements: Array) -> Any:
        import pandas as pd

        labels = text_column(object_array(self._labels))
        categories = pd.Index(labels, labels.dtype)
        return pd.Categorical.from_codes(elements - 1, categories, self._fields.flag("isOrdinal"))
