"""Extending one dataset with fitted columns, and keeping its hint and its lists of categories true."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import raw_dtype
from h5lite._format.header import LARGEST_MESSAGE
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import Hint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.growing import append_rows
from h5lite._objects.hierarchy.create import create_label
from h5lite._objects.hierarchy.group_edit import GroupEdit
from h5lite._objects.hierarchy.removal import Removal, change_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import current_hint, read_hint
from h5lite._objects.nodes.node import resolve
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, shape_of
from h5lite._objects.nodes.source import Field, Source
from h5lite._values.arrays.writer import plan_levels
from h5lite._values.cells import Cells
from h5lite._values.changes.column import Fitted, OldColumn
from h5lite._values.changes.fitting import fit
from h5lite._values.changes.rows import cells_of
from h5lite._values.columns.natural import natural_spec
from h5lite._values.columns.slots import Slot, label_slot, levels_dataset
from h5lite._values.context import Context


class Extension:
    """New rows for one dataset, from row `start` on. `holder` is its hint's class, should it need a hint now."""

    def __init__(self, edit: Transaction, context: Context, dataset: Source, start: int, holder: str) -> None:
        assert isinstance(dataset, StoredDataset)
        self._edit, self._context, self._dataset, self._start, self.container = edit, context, dataset, start, holder
        self._slots: list[Slot] = []
        self._fits: list[Fitted] = []
        self._levels = labels.level_addresses(dataset.node)
        self._pointers: dict[str, Elements | None] = {}
        members = dataset.type.members if isinstance(dataset.type, types.CompoundType) else ()
        self._room = LARGEST_MESSAGE - len(dataset.type_message) - 4 * len(members) - 32  # offsets may get wider

    def add(self, slot: Slot, cells: Cells) -> None:
        with About(part=f"column {slot.name!r}" if slot.name else ""):
            fitted = fit(OldColumn(slot, self._start, self._room), cells)
        stored = fitted.column.elements.type
        if stored != slot.type:
            self._room -= len(encode_datatype(stored)) - len(encode_datatype(slot.type))
        self._slots.append(slot)
        self._fits.append(fitted if fitted.column.levels is None else self._with_levels(slot, fitted))

    def _with_levels(self, slot: Slot, fitted: Fitted) -> Fitted:
        """Extend or create the list of categories, before the codes that need it."""
        edit, node, column = self._edit, self._dataset.node, fitted.column
        if slot.spec.levels is not None:
            known = slot.spec.level_count or 0
            extend_labels(edit, self._context, levels_dataset(node, slot.spec.levels), known, column.levels[known:])
            return fitted
        self._levels.append(create_label(edit, plan_levels(column.levels, self._context), node.address))
        self._pointers[labels.LEVELS] = labels.reference_elements(self._levels, edit.widths)
        group = GroupEdit(edit, resolve(edit.volume, node.path[:-1]), Removal(edit), inside_table=True)
        group.add_labels(node.path[-1], [("levels", self._levels[-1])])
        group.publish()
        return fitted._replace(column=column._replace(spec=column.spec._replace(levels=len(self._levels) - 1)))

    @property
    def _has_members(self) -> bool:
        return bool(self._slots) and self._slots[0].type != self._dataset.type

    def _elements(self, count: int) -> Elements:
        """A compound keeps its layout unless a member's size changes."""
        stored, parts = self._dataset.type, [fitted.column.elements for fitted in self._fits]
        if not (self._has_members and isinstance(stored, types.CompoundType)):
            return parts[0] if parts else Elements(stored, (count, 0), np.empty((count, 0), np.uint8))
        members = tuple(member._replace(type=part.type) for member, part in zip(stored.members, parts))
        if all(new.type.size == old.type.size for new, old in zip(members, stored.members)):
            stored = types.CompoundType(stored.size, members)
        else:
            stored = types.packed([(member.name, member.type) for member in members])
        if stored != self._dataset.type and len(encode_datatype(stored)) > LARGEST_MESSAGE:
            raise ConversionError("the wider columns take over 64 KiB to describe. Read, extend and write the frame")
        return Elements(stored, parts[0].shape, parts, True)

    def _old_rows(self, box: Selection, stored: types.StoredType) -> Elements:
        fields = [Field(slot.offset, raw_dtype(slot.type), raw_dtype(slot.type)) for slot in self._slots]
        parts = [
            fitted.convert(raw) if fitted.convert else Elements(fitted.column.elements.type, raw.shape, raw)
            for fitted, raw in zip(self._fits, self._dataset.read_fields(box, fields))
        ]
        return Elements(stored, shape_of(box), parts) if self._has_members else parts[0]

    def _hint(self, stored: types.StoredType) -> Hint:
        dataset, columns = self._dataset, [fitted.column for fitted in self._fits]
        whole = read_hint(dataset.node)
        if stored == dataset.type and all(column.spec == slot.spec for slot, column in zip(self._slots, columns)):
            return whole
        old, kept = current_hint(dataset.node, dataset), Hint(attrs=whole.attrs)
        specs = {
            at: column.spec
            for at, (slot, column) in enumerate(zip(self._slots, columns))
            if column.spec != natural_spec(column.elements.type, slot.place)
        }
        if not (old or specs) or self.container == "matrix_frame":
            return kept
        hint = (old or kept)._replace(
            stored=fingerprint(stored, len(dataset.shape)), container=old.container or self.container
        )
        return hint._replace(columns=specs) if self._has_members else hint._replace(values=columns[0].spec)

    def publish(self, count: int) -> None:
        edit, dataset, elements = self._edit, self._dataset, self._elements(count)
        is_rewritten = any(fitted.convert for fitted in self._fits)
        convert = (lambda box: self._old_rows(box, elements.type)) if is_rewritten else None
        draft, removal = Draft(edit, dataset.node.address), Removal(edit)
        append_rows(draft, dataset, self._start, elements, convert, self._context.compression, removal)
        change_attributes(draft, dataset.node, self._pointers, self._hint(elements.type), removal)
        draft.publish()
        removal.finish()


def extend_labels(edit: Transaction, context: Context, dataset: StoredDataset, start: int, index: Any) -> None:
    if len(index):
        extension = Extension(edit, context, dataset, start, "labels")
        extension.add(label_slot(dataset), cells_of(index))
        extension.publish(len(index))
