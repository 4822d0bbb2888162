"""The views of objects that read as dicts: maps, and the classes that have no Python counterpart."""

from __future__ import annotations

from math import prod
from typing import Any, Protocol

import numpy as np

from h5lite._conventions.errors import unsupported
from h5lite._conventions.matlab.arrays import OBJECT_BYTES, Axes, ListView, MatlabView, flat_shape, take
from h5lite._conventions.matlab.marks import LIBRARY, malformed
from h5lite._conventions.matlab.subsystem import Fields, Pointer
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.source import Source


class Instances(Protocol):
    """Reads objects by their numbers. `near` is the variable that names them."""

    def fields(self, number: int, near: Node) -> Fields: ...

    def properties(self, numbers: list[int], near: Node) -> list[dict[str, Any] | None]: ...


class Objects(ListView):
    """Each is a dict of its properties. An array of them is shaped like a cell."""

    def __init__(self, dataset: StoredDataset, pointer: Pointer, instances: Instances) -> None:
        self.source, self._node, self._numbers, self._instances = dataset, dataset.node, pointer.numbers, instances
        self.size = pointer.size
        self.shape = () if self.size == (1, 1) else flat_shape(self.size)
        self.class_name = "list" if self.shape else "dict"

    def fields(self) -> Fields:
        if self.shape:
            raise malformed("an array of objects stands where one is expected")
        return self._instances.fields(int(self._numbers.item()), self._node)

    def names(self) -> list[Any]:
        return [] if self.shape else list(self.whole().item() or ())

    def block(self, axes: Axes) -> Array:
        numbers = take(self._numbers, axes)
        self.source.volume.afford(OBJECT_BYTES * numbers.size)
        return object_array(self._instances.properties(numbers.reshape(-1).tolist(), self._node), numbers.shape)


def _elements(view: MatlabView) -> list[Any]:
    """One Python value for each element, in MATLAB's linear order."""
    view.source.volume.afford(OBJECT_BYTES * prod(view.size))
    column = view.as_column(view.whole().reshape(-1, order="F"))
    is_number = isinstance(column, np.ndarray) and column.dtype.kind in "biufc"
    return list(column.tolist() if is_number else column)


def _key(element: Any) -> Any:
    key = element.item() if isinstance(element, np.ndarray) and element.size == 1 else element
    if getattr(key, "__hash__", None) is None:
        raise unsupported(LIBRARY, f"a map with a key that is a {type(key).__name__}")
    return key


class Map(ListView):
    """A containers.Map, or a dictionary. It is read whole."""

    class_name = "dict"
    size = (1, 1)

    def __init__(self, source: Source, saved: Fields, keys: str, values: str) -> None:
        self.source, self._saved, self._keys, self._values = source, saved, keys, values

    def _column(self, name: str) -> list[Any]:
        if name not in self._saved:  # a dictionary that was never given its types
            return []
        view = self._saved.view(name)
        return _elements(view) if isinstance(view, MatlabView) else [self._saved.value(name)]

    def names(self) -> list[Any]:
        return list(map(_key, self._column(self._keys)))

    def block(self, axes: Axes) -> Array:
        keys, values = self.names(), self._column(self._values)
        if len(keys) != len(values):
            raise self._saved.wrong(self._values)
        entries = dict(zip(keys, values))
        if len(entries) < len(keys):
            raise unsupported(LIBRARY, "a map with keys that Python takes as equal")
        return take(object_array([entries], self.size), axes)
