"""The views of what the ordinary ones can't read: a VLArray, and an attribute that is a pickle."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from h5lite._conventions.errors import malformed
from h5lite._conventions.parts import text_of
from h5lite._conventions.pickles.unpickler import MalformedPickleError, unpickle
from h5lite._conventions.pytables.attributes import value_of
from h5lite._conventions.pytables.times import time_dtype
from h5lite._conventions.pytables.types import meant_type, to_seconds
from h5lite._conventions.views import DecodedView
from h5lite._format import datatypes as types
from h5lite._format.cursor import to_text
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.ragged import Ragged, object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Attribute
from h5lite._objects.nodes.plain_values import decode, split_runs
from h5lite._structures.global_heap import read_runs
from h5lite._values.picks import Pick
from h5lite._values.view import read_picked

LIBRARY = "PyTables"
_OLD_FLAVORS = {"VLString": "vlstring", "Object": "object"}  # of the format's version 1


class VLArrayView(DecodedView):
    """Each row is an array, a text, or a pickled object."""

    source: StoredDataset

    def __init__(self, dataset: StoredDataset) -> None:
        if not isinstance(dataset.type, types.SequenceType) or len(dataset.shape) != 1:
            raise malformed(LIBRARY, "a VLArray is not a vector of sequences")
        self.source, self.shape, self._base = dataset, dataset.shape, dataset.type.base
        node = dataset.node
        self.kind = text_of(node, "PSEUDOATOM") or _OLD_FLAVORS.get(text_of(node, "FLAVOR") or "")

    def decode(self, pick: Pick) -> Any:
        raw = read_picked(self.source, pick)
        return pick.finish(self._rows(read_runs(self.source.volume, raw, self._base.size)), 1)

    def _rows(self, runs: Ragged) -> Array:
        self.source.volume.afford(100 * runs.lengths.size)
        if self.kind == "vlstring":
            return object_array(list(map(to_text, runs.to_bytes())))
        if self.kind in ("vlunicode", "object"):
            try:
                return object_array(list(map(self._object, runs.to_bytes())))
            except (MalformedPickleError, UnicodeDecodeError) as error:
                raise malformed(LIBRARY, str(error)) from None
        items, meant = np.array(runs.data).view(raw_dtype(self._base)), meant_type(self._base)
        to_seconds(items, self._base)
        values = decode(self.source.volume, items.view(raw_dtype(meant)), meant)
        if (dtype := time_dtype(self.source)) is not None:
            values = values.astype(np.int64, copy=False).view(dtype)
        return split_runs(values, runs, meant.size)

    def _object(self, data: bytes) -> Any:
        if self.kind == "object":
            return unpickle(data, self.source.volume.afford) if data else None
        is_big = isinstance(self._base, types.IntegerType) and self._base.big_endian
        return data.decode("utf-32-be" if is_big else "utf-32-le", "surrogatepass")


class AttributeView(DecodedView):
    source: Attribute

    def __init__(self, attribute: Attribute) -> None:
        self.source, self.shape = attribute, attribute.shape

    @cached_property
    def _value(self) -> Any:
        return value_of(self.source)

    @property
    def value_dtype(self) -> Any:
        is_number = isinstance(self._value, np.ndarray | np.generic | bool | float | int)
        return np.asarray(self._value).dtype if is_number else np.dtype(object)

    def value_class(self) -> str:
        return type(self._value).__name__

    def decode(self, pick: Pick) -> Any:
        return pick.finish(self._value, 0)
