"""From an object with a `MATLAB_class` to its view, and one call's walk through cells, structs and objects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from h5lite._conventions.errors import unsupported
from h5lite._conventions.matlab import arrays, cells, forms, labels, marks, objects, tables, times
from h5lite._conventions.matlab.subsystem import Fields, Pointer, Subsystem, pointer_in
from h5lite._errors import warn
from h5lite._format import datatypes as types
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node, join_path
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.lookup import source_view
from h5lite._values.picks import Pick
from h5lite._values.view import StoredView, View

_CLASSES: dict[str, Callable[[Source, Fields], View]] = {
    "string": lambda _, fields: labels.Strings(fields),
    "categorical": lambda _, fields: labels.Categories(fields),
    "datetime": lambda source, fields: times.Times(source, fields, "M"),
    "duration": lambda source, fields: times.Times(source, fields, "m"),
    "table": tables.Table,
    "timetable": tables.Timetable,
    "containers.Map": lambda source, fields: objects.Map(source, fields.struct("serialization"), "keys", "values"),
    "dictionary": lambda source, fields: objects.Map(source, fields.struct("data"), "Key", "Value"),
}


@dataclass
class _Walk:
    """What a call has read. An item or an object that is met again is shared, so the work follows the file's size."""

    values: dict[tuple[int, bool], Any] = field(default_factory=dict)
    objects: dict[int, dict[str, Any]] = field(default_factory=dict)
    unfilled: list[int] = field(default_factory=list)
    is_filling: bool = False


class Reader:
    """Inside the subsystem nothing marks an object but the tag that its numbers start with."""

    def __init__(self, walk: _Walk, is_inside: bool) -> None:
        self._walk, self._is_inside = walk, is_inside

    @classmethod
    def start(cls) -> Reader:
        return cls(_Walk(), is_inside=False)

    def view(self, node: Node) -> View | None:
        """None for a single struct, which is an ordinary group, and for what has no class."""
        if len(node.path) > marks.DEEPEST:
            raise unsupported(
                marks.LIBRARY, f"values that are nested over {marks.DEEPEST} deep, or contain themselves,"
            )
        name = marks.class_of(node)
        if name is None:
            return None
        if node.kind == "group":
            return self._group_view(node, name)
        dataset = StoredDataset(node)
        if dataset.space.shape is None:
            return View(dataset)
        may_be_object = name not in marks.NUMBERS or (self._is_inside and name == "uint32")
        if may_be_object and (pointer := pointer_in(dataset)):
            return self._object_view(dataset, pointer)
        if array := self._array_view(dataset, name):
            return forms.restored(node, array)
        return None if name == "char" and isinstance(dataset.type, types.StringType) else _Opaque(dataset, name)

    def _group_view(self, group: Node, name: str) -> View | None:
        if group.attribute(marks.SPARSE):
            return forms.sparse_view(group, name)
        if (self._is_inside or name != "struct") and marks.is_enumeration(group):
            fields = Fields(dict(marks.fields_of(group)), self, "enumeration")
            return labels.Members(fields, Subsystem.of(group.volume).catalog)
        columns = cells.array_fields(group)
        return cells.Structs(columns, self) if columns else None

    def _array_view(self, dataset: StoredDataset, name: str) -> arrays.MatlabView | None:
        stored = dataset.type
        if name in marks.NUMBERS and marks.number_in(dataset.node, marks.EMPTY):
            return arrays.NoNumbers(dataset, name)
        if name in marks.NUMBERS:
            return arrays.Numbers(dataset, name) if arrays.holds_numbers(stored) else None
        if marks.number_in(dataset.node, marks.EMPTY):
            return arrays.NoItems(dataset, name)
        if name == "char" and value_dtype(stored).kind in "iu" and stored.size in arrays.ENCODINGS:
            return arrays.Characters(dataset)
        return cells.Cells(dataset, self) if name == "cell" and isinstance(stored, types.ReferenceType) else None

    def _object_view(self, dataset: StoredDataset, pointer: Pointer) -> View:
        node = dataset.node
        make = _CLASSES.get(Subsystem.of(node.volume).catalog.class_name(pointer.class_number))
        if make is None or pointer.size != (1, 1) or not pointer.numbers.item():
            return objects.Objects(dataset, pointer, self)
        return make(dataset, self.fields(int(pointer.numbers.item()), node))

    def value(self, node: Node) -> Any:
        """An item is read whole, whatever part of its container was asked for."""
        key, values = (node.address, self._is_inside), self._walk.values
        if key not in values:
            values[key] = self._read(node)
        return values[key]

    def _read(self, node: Node) -> Any:
        view = self.view(node)
        if view is not None:
            return view.read(None, NO_CHOICES)
        if node.kind == "group":
            return {name: self.value(member) for name, member in marks.fields_of(node).items()}
        return source_view(StoredDataset(node)).read(None, NO_CHOICES)

    def fields(self, number: int, near: Node) -> Fields:
        subsystem = Subsystem.of(near.volume)
        instance = subsystem.catalog.instance(number)
        return Fields(subsystem.properties(instance, near.path), Reader(self._walk, True), instance.class_name)

    def properties(self, numbers: list[int], near: Node) -> list[dict[str, Any] | None]:
        """Handles may lead to each other, in loops and long chains. So dicts are made first, and filled in turn."""
        walk = self._walk
        for number in numbers:
            if number and number not in walk.objects:
                walk.objects[number] = {}
                walk.unfilled.append(number)
        if not walk.is_filling:
            walk.is_filling = True
            try:
                while walk.unfilled:
                    number = walk.unfilled.pop()
                    walk.objects[number].update(self._read_properties(number, near))
            finally:
                walk.is_filling = False
        return [walk.objects.get(number) for number in numbers]

    def _read_properties(self, number: int, near: Node) -> dict[str, Any]:
        instance = Subsystem.of(near.volume).catalog.instance(number)
        fields = self.fields(number, near)
        values = {name: fields.value(name) for name in fields.names}
        if instance.is_custom and "any" in fields and marks.class_of(fields.node("any")) == "struct":
            values = dict(values["any"]) if isinstance(values["any"], dict) else values
        for added in instance.added:
            described = self.fields(added, near)
            values["".join(described.texts("DynamicName_"))] = described.value("DynamicValue_")
        return values


class _Opaque(StoredView):
    """A Java or COM object, which only its own system can make sense of."""

    class_name = "ndarray"

    def __init__(self, dataset: StoredDataset, name: str) -> None:
        super().__init__(dataset)
        self._node, self._name = dataset.node, name

    @property
    def length(self) -> int:
        return self.source.space.size

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        place = f"{self._node.volume.location.label}: {join_path(self._node.path)}"
        warn(f"{place}: h5lite doesn't decode the MATLAB class {self._name!r}, so this is read as stored")
        return super().read(pick, NO_CHOICES, columns)
