"""MATLAB's v7.3 conventions: the `MATLAB_class` attribute says what was saved, and the axes are reversed."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from h5lite._errors import UnsupportedError, damaged, warn
from h5lite._format import datatypes as types
from h5lite._format.cursor import to_text
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType
from h5lite._format.ragged import object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import attribute_text
from h5lite._objects.nodes.node import Node, join_path
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.references import decode_targets
from h5lite._structures.headers import preload_headers
from h5lite._values.cells import Raw
from h5lite._values.choices import NO_CHOICES, Scope, Traits
from h5lite._values.convention import Convention, Member, ReadNode
from h5lite._values.picks import Pick
from h5lite._values.stored_types import text
from h5lite._values.stored_types.numbers import cast, is_widening
from h5lite._values.view import SKIPPED, StoredView, View, refuse_columns

_NUMBERS = {"double": "f8", "single": "f4", "logical": "?", "canonical empty": "f8"}
_NUMBERS |= {f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}
_BATCH = 512
_DEEPEST = 64  # a level takes about ten of Python's thousand frames


def class_of(node: Node) -> str | None:
    name = attribute_text(node.attribute("MATLAB_class"))
    if name is None:
        return None
    return "sparse" if node.kind == "group" and node.attribute("MATLAB_sparse") else to_text(name)


def is_hidden(node: Node) -> bool:
    """MATLAB's own stores. A group of ours with such a name differs in that it tracks creation order."""
    return (
        node.path in (("#refs#",), ("#subsystem#",))
        and node.kind == "group"
        and not (node.links.info and node.links.info.tracked)
    )


def in_field_order(group: Node, members: dict[str, Member]) -> dict[str, Member]:
    """A struct's members in MATLAB's order. Any other group's stay as they are."""
    fields = group.attribute("MATLAB_fields")
    if fields is None or class_of(group) != "struct" or not text.is_text(fields.type) or fields.space.shape is None:
        return members
    order = text.fetch(Raw(group.volume, fields.type, fields.read_raw())).to_list()
    return {name: members[name] for name in (*order, *members) if name in members}


def warn_undecoded(node: Node, name: str) -> None:
    warn(
        f"{node.volume.location.label}: {join_path(node.path)}: "
        f"h5lite doesn't decode the MATLAB class {name!r}, so this is read as stored"
    )


def view_of(node: Node, name: str, read_node: ReadNode) -> View | None:
    """None for a single struct, which is an ordinary group, and for any group that isn't decoded."""
    if node.kind == "group":
        return _struct_array(node, read_node) if name == "struct" else None
    dataset = StoredDataset(node)
    stored, kind = dataset.type, value_dtype(dataset.type).kind
    if dataset.space.shape is None:
        return View(dataset)
    if (
        node.attribute("MATLAB_empty")
        and kind in "iu"
        and dataset.space.size <= 32
        and name in (*_NUMBERS, "char", "cell", "struct")
    ):
        return _Empty(dataset, name)
    is_complex = isinstance(stored, types.CompoundType) and value_dtype(stored).names == ("real", "imag")
    if name in _NUMBERS and (kind in "iufbc" or is_complex):
        return _Numbers(dataset, name)
    if name == "char" and kind in "iu" and stored.size in _ENCODINGS:
        return _Characters(dataset)
    if name == "cell" and isinstance(stored, types.ReferenceType):
        return _Cells({"": dataset}, read_node)
    return None if name == "char" and text.is_text(stored) else _Undecoded(dataset, name)


def _struct_array(group: Node, read_node: ReadNode) -> View | None:
    """Each field of a struct array is an array of references with no class of its own."""
    fields = {}
    for link in group.all_links():
        member = group.follow(link)
        if member.kind != "dataset" or class_of(member) is not None:
            return None
        fields[link.name] = StoredDataset(member)
    is_array = fields and all(isinstance(field.type, types.ReferenceType) and field.shape for field in fields.values())
    if not is_array or len({field.shape for field in fields.values()}) > 1:
        return None
    return _Cells(in_field_order(group, fields), read_node)


def _read_reversed(dataset: StoredDataset, pick: Pick) -> Array:
    """The raw elements in MATLAB's axis order. Axes that an int picks are kept."""
    flipped, rank = Pick(pick.axes[::-1]), len(pick.axes)
    return flipped.in_order(dataset.read_raw(flipped.selection(rank)), rank)


class _MatlabView(View):
    source: StoredDataset
    class_name = "list"
    is_transposed = True

    @property
    def length(self) -> int:
        return prod(self.shape)

    def dimnames(self) -> list[list[Any] | None]:
        return [None] * len(self.shape)

    def names(self) -> list[Any]:
        return []

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        refuse_columns(columns)
        choice = scope.pick(self._traits())
        if choice.word == "stored":
            return StoredView(self.source).read(None, scope)
        if choice.word == "skip":
            return SKIPPED
        value = self._read(pick or Pick.everything(self.shape))
        return (
            cast(np.asarray(value), choice.dtype, rounds=True)
            if choice.dtype is not None and hasattr(value, "dtype")
            else value
        )

    def _traits(self) -> Traits:
        return Traits("matlab")

    def _read(self, pick: Pick) -> Any:
        raise NotImplementedError


class _Numbers(_MatlabView):
    class_name = "ndarray"

    def __init__(self, dataset: StoredDataset, name: str) -> None:
        self.source, self.shape, self._dtype = dataset, dataset.shape[::-1], np.dtype(_NUMBERS[name])

    @property
    def dtype(self) -> DType:
        own = value_dtype(self.source.type)
        if own.names:
            is_exact = own[0].kind == "f" or own[0].itemsize < 8
            return np.promote_types(own[0], np.complex64 if own[0].kind == "f" else np.complex128) if is_exact else own
        return self._dtype if self._dtype.kind == "b" or is_widening(own, self._dtype) else own

    def _traits(self) -> Traits:
        name = self.dtype.name
        return Traits(name.rstrip("0123456789"), lambda: (name,))

    def _read(self, pick: Pick) -> Any:
        values = decode(self.source.volume, _read_reversed(self.source, pick), self.source.type)
        if values.dtype.names and not self.dtype.names:
            parts, values = values, np.empty(values.shape, self.dtype)
            values.real, values.imag = parts["real"], parts["imag"]
        return pick.finish(values.astype(self.dtype, copy=False).T, len(self.shape))


class _Characters(_MatlabView):
    """Each row is one string."""

    def __init__(self, dataset: StoredDataset) -> None:
        self.source, self._whole = dataset, (1, 1, *dataset.shape[::-1])[-max(2, len(dataset.shape)) :]
        rows = (self._whole[0], *self._whole[2:])
        self.shape = () if rows == (1,) else rows
        self.class_name = "list" if self.shape else "str"

    @property
    def dtype(self) -> DType:
        return np.dtype(object)

    def _read(self, pick: Pick) -> Any:
        size = self.source.type.size
        codes = np.moveaxis(
            decode(self.source.volume, self.source.read_raw(), self.source.type).T.reshape(self._whole), 1, -1
        )
        rows = codes.astype(f"<u{size}").reshape(prod(self.shape), self._whole[1])
        texts = [row.tobytes().decode(_ENCODINGS[size], "surrogatepass" if size < 4 else "replace") for row in rows]
        return _as_lists(pick.finish(object_array(texts, self.shape), 0))


def _list_shape(shape: Shape) -> Shape:
    """A row or a column is one flat list."""
    return (prod(shape),) if len(shape) == 2 and (1 in shape or shape == (0, 0)) else shape


def _as_lists(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


class _Cells(_MatlabView):
    """A cell array, or, with named fields, a struct array."""

    def __init__(self, fields: dict[str, StoredDataset], read_node: ReadNode) -> None:
        self.source, self._fields, self._read_node = next(iter(fields.values())), fields, read_node
        self._whole = self.source.shape[::-1]
        self.shape = _list_shape(self._whole)

    @property
    def dtype(self) -> DType:
        return np.dtype(object)

    def names(self) -> list[Any]:
        return list(filter(None, self._fields))

    def _read(self, pick: Pick) -> Any:
        axes = pick.axes if self.shape == self._whole else (range(1), *pick.axes)[:: 1 if self._whole[0] == 1 else -1]
        if not prod(self._whole):
            return np.empty(self.shape).tolist() if len(self.shape) > 1 and self.shape[0] < 1 << 20 else []
        columns = {
            name: self._follow(field, _read_reversed(field, Pick(axes)).T) for name, field in self._fields.items()
        }
        items = columns[""] if "" in columns else [dict(zip(columns, row)) for row in zip(*columns.values())]
        cells = object_array(items, tuple(len(pick.kept(axis)) for axis in range(len(self.shape))))
        is_one = all(isinstance(axis, int) for axis in pick.axes)
        return items[0] if is_one else pick.finish(cells, len(self.shape)).tolist()

    def _follow(self, field: StoredDataset, raw: Array) -> list[Any]:
        volume, values = field.volume, []
        assert isinstance(field.type, types.ReferenceType)
        targets = decode_targets(volume, raw, field.type)
        if len(field.node.path) > _DEEPEST:  # each item adds a part to the path, so this also ends a cycle
            raise UnsupportedError(
                f"MATLAB cells and structs are nested over {_DEEPEST} deep here, or contain themselves. "
                "Follow the references yourself, with as_='stored'"
            )
        for start in range(0, len(targets), _BATCH):
            batch = targets[start : start + _BATCH]
            preload_headers(volume, [target.address for target in batch if target])
            for number, target in enumerate(batch, start):
                values.append(
                    target and self._read_node(Node(volume, target.address, (*field.node.path, f"{{{number}}}")))
                )
        return values


class _Empty(_MatlabView):
    """Its dataset holds the shape instead of elements."""

    def __init__(self, dataset: StoredDataset, name: str) -> None:
        self.source, self._name = dataset, name
        shape = tuple(map(int, dataset.read_raw().reshape(-1)))
        count, reach = prod(shape), prod([size or 1 for size in shape])
        if min(shape, default=0) < 0 or (count and name != "struct") or reach >> 32:
            raise damaged(f"an empty MATLAB array has the shape {shape}", dataset.node.address)
        is_single = name == "char" or (name == "struct" and prod(shape) == 1)
        self.shape = shape if name in _NUMBERS else () if is_single else _list_shape(shape) if prod(shape) else (0,)
        self.class_name = (
            "ndarray" if name in _NUMBERS else "str" if name == "char" else "dict" if is_single else "list"
        )

    @property
    def dtype(self) -> DType:
        return np.dtype(_NUMBERS.get(self._name, object))

    def _read(self, pick: Pick) -> Any:
        if self._name in _NUMBERS:
            return pick.finish(np.empty(self.shape, self.dtype), 0)
        self.source.volume.afford(100 * prod(self.shape))
        structs = object_array([{} for _ in range(prod(self.shape))], self.shape)  # structs with no fields
        return "" if self._name == "char" else _as_lists(pick.finish(structs, 0))


class _Undecoded(StoredView):
    is_transposed = True
    class_name = "ndarray"

    def __init__(self, dataset: StoredDataset, name: str) -> None:
        super().__init__(dataset)
        self._node, self._name = dataset.node, name

    @property
    def length(self) -> int:
        return prod(self.shape)

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        warn_undecoded(self._node, self._name)
        return super().read(pick, NO_CHOICES, columns)


class Matlab(Convention):
    typed_attributes = ("MATLAB_class",)
    local_attributes = ("MATLAB_",)

    def view(self, node: Node, read_node: ReadNode) -> View | None:
        name = class_of(node)
        return None if name is None else view_of(node, name, read_node)

    def hides(self, node: Node) -> bool:
        return is_hidden(node)

    def in_order(self, group: Node, members: dict[str, Member]) -> dict[str, Member]:
        return in_field_order(group, members)

    def reads_as_stored(self, group: Node) -> bool:
        name = class_of(group)
        if name is None or name == "struct":
            return False
        warn_undecoded(group, name)
        return True
