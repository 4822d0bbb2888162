"""Where a file keeps its objects. A variable holds only their numbers, and `#subsystem#/MCOS` their properties."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

import numpy as np

from h5lite._conventions.frames import Rows
from h5lite._conventions.matlab.arrays import MOST_AXES, OBJECT_BYTES, MatlabView, checked_size
from h5lite._conventions.matlab.catalog import Catalog, Instance, Place
from h5lite._conventions.matlab.cells import Cells, Items, follow
from h5lite._conventions.matlab.marks import SUBSYSTEM, fields_of, malformed
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node, Path, descend
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._structures.volume import Volume
from h5lite._values.view import View

TAG = 0xDD000000  # starts the numbers that stand for objects
_FIRST_PROPERTY = 2  # among the cells. The first is the catalog, and the last has each class's defaults

Stored: TypeAlias = "Node | str | int"


@dataclass(frozen=True)
class Pointer:
    """An array of objects, all of one class. The number 0 is a handle whose object was deleted."""

    numbers: Array
    class_number: int

    @property
    def size(self) -> Shape:
        return self.numbers.shape


def pointer_in(dataset: StoredDataset) -> Pointer | None:
    """A column of uint32: the tag, the rank, the size, each object's number, and the class's."""
    if value_dtype(dataset.type) != np.uint32 or len(dataset.shape) != 2 or dataset.shape[0] != 1:
        return None
    head = dataset.read_raw((range(1), range(min(dataset.shape[1], 2 + MOST_AXES))))[0].tolist()
    if len(head) < 5 or head[0] != TAG or not 2 <= head[1] <= MOST_AXES:
        return None
    size = head[2 : 2 + head[1]]
    if dataset.shape[1] != 3 + head[1] + prod(size):
        return None
    words = dataset.read_raw()[0]
    return Pointer(words[2 + len(size) : -1].reshape(checked_size(size), order="F"), int(words[-1]))


class Subsystem:
    def __init__(self, volume: Volume) -> None:
        node, missing = descend(volume, (SUBSYSTEM, "MCOS"))
        if missing or node.kind != "dataset":
            raise malformed(f"the file has no {SUBSYSTEM}/MCOS, which would hold the object's properties")
        self._volume, self._cells = volume, StoredDataset(node)
        first = _item(self._cells, 0)
        if first.kind != "dataset" or (listed := StoredDataset(first)).type.size != 1:
            raise malformed("the list of objects is not bytes")
        volume.afford(OBJECT_BYTES // 4 * listed.space.size)
        self.catalog = Catalog(listed.read_raw().tobytes())

    @classmethod
    def of(cls, volume: Volume) -> Subsystem:
        if "MATLAB subsystem" not in volume.memo:
            volume.memo["MATLAB subsystem"] = cls(volume)
        subsystem: Subsystem = volume.memo["MATLAB subsystem"]
        return subsystem

    def properties(self, instance: Instance, path: Path) -> dict[str, Stored]:
        """What was saved, over the class's defaults. `path` is where the object was met."""
        found = {} if instance.is_custom else self._defaults(instance.class_number)
        for saved in instance.properties:
            if saved.place == Place.CELL:
                found[saved.name] = _item(self._cells, _FIRST_PROPERTY + saved.number)
            else:
                found[saved.name] = self.catalog.name(saved.number) if saved.place == Place.NAME else saved.number
        return {
            name: Node(self._volume, value.address, (*path, name)) if isinstance(value, Node) else value
            for name, value in found.items()
        }

    def _defaults(self, class_number: int) -> dict[str, Stored]:
        classes = _item(self._cells, self._cells.space.size - 1)
        if classes.kind != "dataset":
            raise malformed("the defaults of the classes are not a cell")
        defaults = _item(StoredDataset(classes), class_number)
        return dict(fields_of(defaults)) if defaults.kind == "group" else {}


def _item(column: StoredDataset, number: int) -> Node:
    if len(column.shape) != 2 or column.shape[0] != 1 or not 0 <= number < column.shape[1]:
        raise malformed(f"an object uses cell {number} of the subsystem, which has no such cell")
    place: tuple[Rows, Rows] = range(number, number + 1), range(1)
    node = next(follow(column, place))
    if node is None:
        raise malformed(f"cell {number} of the subsystem leads nowhere")
    return node


class Fields:
    """The properties of an object, or the fields of a struct in one. Each is read on demand, and checked."""

    def __init__(self, stored: dict[str, Stored], items: Items, class_name: str) -> None:
        self._stored, self.items, self._class_name = stored, items, class_name

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    @property
    def names(self) -> list[str]:
        return list(self._stored)

    def wrong(self, name: str) -> Exception:
        return malformed(f"the {name!r} of a {self._class_name} is missing, or is not what it should be")

    def node(self, name: str) -> Node:
        node = self._stored.get(name)
        if not isinstance(node, Node):
            raise self.wrong(name)
        return node

    def value(self, name: str) -> Any:
        stored = self._stored.get(name)
        return self.items.value(stored) if isinstance(stored, Node) else stored

    def view(self, name: str) -> View | None:
        return self.items.view(self.node(name))

    def array(self, name: str) -> MatlabView:
        view = self.view(name)
        if not isinstance(view, MatlabView):
            raise self.wrong(name)
        return view

    def numbers(self, name: str, kinds: str) -> MatlabView:
        """An array with one of these kinds of dtype."""
        view = self.array(name)
        if view.class_name != "ndarray" or view.dtype.kind not in kinds:
            raise self.wrong(name)
        return view

    def number(self, name: str) -> float:
        view = self.numbers(name, "biuf")
        if prod(view.size) != 1:
            raise self.wrong(name)
        return float(view.whole().item())

    def count(self, name: str) -> int:
        number = self.number(name)
        if not (number.is_integer() and 0 <= number < 1 << 48):
            raise self.wrong(name)
        return int(number)

    def flag(self, name: str) -> bool:
        return name in self and bool(self.value(name) if isinstance(self._stored[name], int) else self.number(name))

    def texts(self, name: str) -> list[str]:
        texts = self.array(name).whole().reshape(-1).tolist() if name in self else []
        if not all(isinstance(text, str) for text in texts):
            raise self.wrong(name)
        return list(texts)

    def nodes(self, name: str) -> list[Node]:
        """The items of a cell, not yet read."""
        view = self.array(name)
        if not prod(view.size):
            return []
        nodes = list(follow(view.references)) if isinstance(view, Cells) else [None]
        if None in nodes:
            raise self.wrong(name)
        return list(filter(None, nodes))

    def struct(self, name: str) -> Fields:
        node = self.node(name)
        if node.kind != "group":
            raise self.wrong(name)
        return Fields(dict(fields_of(node)), self.items, self._class_name)
