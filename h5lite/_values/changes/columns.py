"""Changing the columns of one dataset, and keeping its hint and its lists of categories true."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.header import LARGEST_MESSAGE
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import Hint
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import current_hint, read_hint
from h5lite._objects.nodes.plan import Elements, Label
from h5lite._objects.nodes.selection import Selection
from h5lite._objects.nodes.source import Source, field_view
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.arrays.writer import plan_levels
from h5lite._values.cells import Cells, values_of
from h5lite._values.changes.headers import publish
from h5lite._values.changes.wider_types.column import Fitted, OldColumn
from h5lite._values.changes.wider_types.fit import fit
from h5lite._values.columns.natural import natural_spec
from h5lite._values.columns.slots import Slot, label_slot, levels_dataset, scale_of
from h5lite._values.context import Context
from h5lite._values.python_types import registry
from h5lite._values.tables.h5col.view import ColumnTableView
from h5lite._values.tables.reader import TableView

Table = TableView | ColumnTableView  # the views of h5lite's own two forms

_SPARE_BYTES, _OFFSET_BYTES = 32, 4  # of a type's message. The members' offsets may get wider
_WITHOUT_HINTS = ("matrix_frame",)  # containers that only a dataset with no hint is read as
_MIXING = ("frame", "series", "index", "list", "tuple")  # not arrays, whose text is of dtype object for want of another


class ColumnsEdit:
    """`fit` new cells to each column that changes, `append` or `assign` them, and `publish`.

    `container` is the hint's, should the dataset need a hint now.
    """

    def __init__(self, edit: Transaction, context: Context, dataset: Source, container: str) -> None:
        assert isinstance(dataset, StoredDataset)
        self._edit, self._context, self._dataset, self._container = edit, context, dataset, container
        self._fits: dict[str, tuple[Slot, Fitted]] = {}  # by member. "" is the whole element
        self._new_levels: list[Label] = []
        self._type = dataset.type
        self._members = dataset.type.members if isinstance(dataset.type, types.CompoundType) else ()
        self._room = LARGEST_MESSAGE - len(dataset.type_message) - _OFFSET_BYTES * len(self._members) - _SPARE_BYTES
        self._editor: DatasetEditor | None = None

    def fit(self, slot: Slot, cells: Cells, *, may_change: bool, is_level: bool = False) -> None:
        old, joins = OldColumn(slot, self._dataset, self._room), is_level or self._context.joins_pieces
        may_mix = self._container in _MIXING or (self._container == "ndarray" and self._context.joins_pieces)
        with About(part=f"column {slot.name!r}" if slot.name else ""):
            fitted = fit(old, cells, may_change=may_change, may_mix=may_mix, joins=joins)
            if fitted.column.levels is not None:
                fitted = self._with_levels(slot, fitted)
        stored = fitted.column.elements.type
        if stored != slot.type:
            self._room -= len(encode_datatype(stored)) - len(encode_datatype(slot.type))
        self._fits[slot.name] = slot, fitted

    def _with_levels(self, slot: Slot, fitted: Fitted) -> Fitted:
        """Extend the column's list of categories, or give it one."""
        node, column = self._dataset.node, fitted.column
        if slot.spec.levels is not None:
            known = slot.spec.level_count or 0
            put_labels(self._edit, self._context, levels_dataset(node, slot.spec.levels), known, column.levels)
            return fitted
        number = len(labels.level_addresses(node)) + len(self._new_levels)
        self._new_levels.append(plan_levels(column.levels, self._context))
        return fitted._replace(column=column._replace(spec=column.spec._replace(levels=number)))

    @property
    def _has_members(self) -> bool:
        return bool(self._members) and all(slot.type != self._dataset.type for slot, _ in self._fits.values())

    @property
    def editor(self) -> DatasetEditor:
        """The dataset, widened as far as the fitted cells need. No more can be fitted after this."""
        if self._editor is None:
            self._editor, self._type = DatasetEditor(self._edit, self._dataset), self._widened_type()
            fits = [fitted for _, fitted in self._fits.values()]
            if any(fitted.convert for fitted in fits):
                self._editor.convert(self._type, self._converted, self._elements().exact)
            elif self._type != self._dataset.type:
                self._editor.retype(self._type)
        return self._editor

    def _widened_type(self) -> types.StoredType:
        """A compound keeps its layout unless a member's size changes."""
        new = {name: fitted.column.elements.type for name, (_, fitted) in self._fits.items()}
        if not self._has_members:
            return next(iter(new.values()), self._dataset.type)
        if all(new[name] == slot.type for name, (slot, _) in self._fits.items()):
            return self._dataset.type
        members = tuple(member._replace(type=new.get(member.name, member.type)) for member in self._members)
        stored = types.CompoundType(self._dataset.type.size, members)
        if any(member.type.size != old.type.size for member, old in zip(members, self._members)):
            stored = types.packed([(member.name, member.type) for member in members])
        if len(encode_datatype(stored)) > LARGEST_MESSAGE:
            raise ConversionError("the wider columns take over 64 KiB to describe", "Read, change and write the frame")
        return stored

    def _converted(self, raw: Array) -> Elements:
        if not self._has_members:
            ((_, fitted),) = self._fits.values()
            assert fitted.convert is not None
            return fitted.convert(raw)
        assert isinstance(self._type, types.CompoundType)
        parts = []
        for old, new in zip(self._members, self._type.members):
            column = field_view(raw, old.offset, raw_dtype(old.type))
            convert = self._fits[old.name][1].convert if old.name in self._fits else None
            parts.append(convert(column) if convert else Elements(new.type, raw.shape, column))
        return Elements(self._type, raw.shape, parts)

    def _elements(self) -> Elements:
        """The fitted cells. They all have one shape."""
        parts = {name: fitted.column.elements for name, (_, fitted) in self._fits.items()}
        first = next(iter(parts.values()))
        if not self._has_members:
            return first
        assert isinstance(self._type, types.CompoundType)
        members = [member for member in self._type.members if member.name in parts]
        stored = self._type
        if len(members) < len(self._members):
            stored = types.packed([(member.name, member.type) for member in members])
        return Elements(stored, first.shape, [parts[member.name] for member in members], True)

    def append(self, start: int, count: int) -> None:
        """A frame with no columns has only a count of rows."""
        editor = self.editor
        elements = self._elements() if self._fits else Elements(self._type, (count, 0), np.empty((count, 0), np.uint8))
        editor.append(elements, start, self._context.compression)

    def assign(self, selection: Selection) -> None:
        editor = self.editor
        editor.assign(selection, self._elements())

    def assign_points(self, points: Array) -> None:
        editor = self.editor
        editor.assign_points(points, self._elements())

    def resize(self, shape: Shape) -> None:
        self.editor.resize(shape)

    def publish(self) -> None:
        editor = self.editor
        publish(editor, self._hint(), self._new_levels)

    def _hint(self) -> Hint:
        dataset, whole = self._dataset, read_hint(self._dataset.node)
        if self._type == dataset.type and all(new.column.spec == slot.spec for slot, new in self._fits.values()):
            return whole
        old, kept = current_hint(dataset.node, dataset), Hint(attrs=whole.attrs)
        specs = {member.name: old.columns[at] for at, member in enumerate(self._members) if at in old.columns}
        for name, (slot, (column, _)) in self._fits.items():
            specs[name] = column.spec
            if column.spec == natural_spec(column.elements.type, slot.place):
                del specs[name]
        if not (old or specs) or self._container in _WITHOUT_HINTS:
            return kept
        hint = (old or kept)._replace(
            stored=fingerprint(self._type, len(dataset.shape)), container=old.container or self._container
        )
        if self._has_members:
            numbered = {at: specs[member.name] for at, member in enumerate(self._members) if member.name in specs}
            return hint._replace(columns=numbered)
        ((_, fitted),) = self._fits.values()
        return hint._replace(values=fitted.column.spec)


def put_labels(edit: Transaction, context: Context, dataset: StoredDataset, start: int, index: Any) -> None:
    """Make these the labels from `start` on, in a scale or a list of categories."""
    if len(index):
        change = ColumnsEdit(edit, context, dataset, "labels")
        change.fit(label_slot(dataset), registry.unpack(values_of(index)), may_change=True)
        change.append(start, len(index))
        change.publish()


def table_edits(edit: Transaction, context: Context, view: TableView) -> dict[int, ColumnsEdit]:
    """One for each of a table's blocks, by the identity of its source."""
    container = view.container or "frame"
    if len(view.sources) > 1:
        container = "frame" if view.is_pandas else "ndarray"
    return {id(block): ColumnsEdit(edit, context, block, container) for block in view.sources}


def column_specs(view: Table) -> list[Spec]:
    """Without the index's levels."""
    return [view.spec_of(number) for number in range(view.levels, len(view.members))]


def own_scale(view: ArrayView | Table, axis: int = 0) -> StoredDataset | None:
    """Another program's scale of numbers, or a shared one, is its user's to change."""
    scale = scale_of(view.source, axis, view.shape[axis], text_only=view.has_attrs or not view.hint)
    return scale if scale is not None and len(labels.owners(scale.node)) == 1 else None
