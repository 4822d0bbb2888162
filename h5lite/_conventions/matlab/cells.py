"""The views of cell arrays and struct arrays, whose elements are references to their items."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import Any, Protocol

from h5lite._conventions.matlab.arrays import OBJECT_BYTES, Axes, ListView, flat_shape, read_reversed
from h5lite._conventions.matlab.marks import class_of, in_field_order, malformed
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.references import decode_targets
from h5lite._structures.headers import preload_headers
from h5lite._values.view import View

_BATCH = 512  # headers that are read ahead


class Items(Protocol):
    """Reads what references lead to."""

    def view(self, node: Node) -> View | None: ...

    def value(self, node: Node) -> Any: ...


def follow(references: StoredDataset, axes: Axes | None = None) -> Iterator[Node | None]:
    """The items at these places, row by row. Each gets a path one part longer, by which nesting is measured."""
    volume, stored = references.volume, references.type
    if not isinstance(stored, types.ReferenceType):
        raise malformed("a cell doesn't hold references")
    axes = tuple(map(range, references.shape[::-1])) if axes is None else axes
    volume.afford(OBJECT_BYTES * prod(map(len, axes)))
    targets = decode_targets(volume, read_reversed(references, axes).T, stored)
    for start in range(0, len(targets), _BATCH):
        batch = targets[start : start + _BATCH]
        preload_headers(volume, [target.address for target in batch if target])
        for number, target in enumerate(batch, start):
            yield target and Node(volume, target.address, (*references.node.path, f"{{{number}}}"))


def _values(references: StoredDataset, axes: Axes, items: Items) -> list[Any]:
    return [node and items.value(node) for node in follow(references, axes)]


class Cells(ListView):
    def __init__(self, references: StoredDataset, items: Items) -> None:
        self.source, self.references, self._items = references, references, items
        self.size = references.shape[::-1]
        self.shape = flat_shape(self.size)

    def block(self, axes: Axes) -> Array:
        return object_array(_values(self.references, axes, self._items), tuple(map(len, axes)))


class Structs(ListView):
    def __init__(self, fields: dict[str, StoredDataset], items: Items) -> None:
        self.source, self._fields, self._items = next(iter(fields.values())), fields, items
        self.size = self.source.shape[::-1]
        self.shape = flat_shape(self.size)

    def names(self) -> list[Any]:
        return list(self._fields)

    def block(self, axes: Axes) -> Array:
        columns = [_values(field, axes, self._items) for field in self._fields.values()]
        return object_array([dict(zip(self._fields, row)) for row in zip(*columns)], tuple(map(len, axes)))


def array_fields(group: Node) -> dict[str, StoredDataset]:
    """The fields of a struct array, which are references with no class of their own. Empty for a single struct."""
    fields = {}
    for link in group.all_links():
        member = group.follow(link)
        if member.kind != "dataset" or class_of(member) is not None:
            return {}
        field = fields[link.name] = StoredDataset(member)
        if not isinstance(field.type, types.ReferenceType) or not field.shape:
            return {}
    if len({field.shape for field in fields.values()}) > 1:
        raise malformed("the fields of a struct array differ in size")
    return in_field_order(group, fields)
