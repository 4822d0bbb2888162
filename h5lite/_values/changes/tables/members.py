"""Giving a compound other members. Those that stay keep their bytes, and the dataset its address and its codec."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, NotADatasetError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._hints.specs import IndexHint, RecordLayout, Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.datasets.parts import fitted_type, raw_bytes
from h5lite._objects.datasets.runs import release_elements
from h5lite._objects.hierarchy.create import create_label
from h5lite._objects.hierarchy.group_edit import GroupEdit
from h5lite._objects.hierarchy.merge import take_over
from h5lite._objects.hierarchy.removal import Removal, change_attributes
from h5lite._objects.nodes import labels as scales
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, resolve
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Label
from h5lite._objects.nodes.source import field_view
from h5lite._values import names
from h5lite._values.arrays.writer import finish_column
from h5lite._values.cells import Column
from h5lite._values.changes.slabs import slabs
from h5lite._values.changes.tables.codecs import lossless_like
from h5lite._values.choices import AUTO, NO_CHOICES
from h5lite._values.columns.natural import ARRAY, COLUMN, natural_spec
from h5lite._values.columns.slots import Slot
from h5lite._values.columns.writer import store_cells, store_field
from h5lite._values.context import Context, Notes
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.writer import plan_value
from h5lite._values.picks import Pick
from h5lite._values.python_types import registry
from h5lite._values.tables.compounds import ROOM, is_flat, member_cost
from h5lite._values.tables.frames import build_frame
from h5lite._values.tables.labels import with_labels
from h5lite._values.tables.reader import TableView


@dataclass(frozen=True, eq=False)
class NewMember:
    values: Any


Wanted: TypeAlias = Sequence[int | NewMember]  # the number of a member that stays, or a new one


@dataclass(frozen=True)
class _Member:
    name: str
    type: types.StoredType
    spec: Spec
    origin: Slot | Elements


def change_members(
    edit: Transaction, context: Context, node: Node, view: TableView, labels: Any, wanted: Wanted, described: IndexHint
) -> None:
    """`wanted` has the levels of the index that is `described`, and then a member for each label."""
    dataset = view.source
    if not isinstance(dataset, StoredDataset):
        raise NotADatasetError("an attribute is written as a whole", "Write the value anew")
    context = context._replace(compression=lossless_like(dataset.filters))
    new_levels: list[Label] = []
    members = _members(view, labels, wanted, context, new_levels)
    is_one_compound = len(view.blocks) == 1 and view.slots and members
    if not is_one_compound or sum(member_cost(member.name, member.type) for member in members) > ROOM:
        _write_anew(edit, context, node, view, labels, wanted, described)
        return
    stored = fitted_type(edit, types.packed([(member.name, member.type) for member in members]))
    editor, removal = DatasetEditor(edit, dataset), Removal(edit)
    editor.replace(stored, view.rows[0], _blocks(edit, view, dataset, members, stored))
    hint = _hint(view, labels, members, stored, described)._replace(attrs=read_hint(node).attrs)
    pointers = _change_levels(edit, node, members, new_levels, removal)
    change_attributes(editor.draft, node, pointers, hint, removal)
    editor.publish()
    if editor.dropped_type is not None:
        removal.unlink(editor.dropped_type)
    removal.finish()


def _members(view: TableView, labels: Any, wanted: Wanted, context: Context, new_levels: list[Label]) -> list[_Member]:
    all_labels = [*["index"] * (len(wanted) - len(labels)), *labels]
    taken = [view.members[source] for source in wanted if isinstance(source, int)]
    members = []
    for label, source in zip(all_labels, wanted):
        if isinstance(source, int):
            slot = view.slots[source]
            members.append(_Member(slot.name, slot.type, slot.spec, slot))
            continue
        taken += names.member_names([label], taken)
        with About(part=f"column {label!r}"):
            column = _stored(view, source.values, context, new_levels)
        members.append(_Member(taken[-1], column.elements.type, column.spec, column.elements))
    return members


def _stored(view: TableView, values: Any, context: Context, new_levels: list[Label]) -> Column:
    column = store_field(values, 1, AUTO) if values.ndim > 1 else store_cells(registry.unpack(values), AUTO)
    column = finish_column(column, COLUMN if view.is_pandas else ARRAY, AUTO, context, new_levels)
    if column.spec.levels is None or not isinstance(view.source, StoredDataset):
        return column
    number = len(scales.level_addresses(view.source.node)) + column.spec.levels
    return column._replace(spec=column.spec._replace(levels=number))


def _blocks(
    edit: Transaction, view: TableView, dataset: StoredDataset, members: list[_Member], stored: types.StoredType
) -> Iterator[Elements]:
    assert isinstance(stored, types.CompoundType)
    kept = {member.origin.offset for member in members if isinstance(member.origin, Slot)}
    added = {
        at: _raw(edit, member.origin, stored.members[at].type)
        for at, member in enumerate(members)
        if isinstance(member.origin, Elements)
    }
    for slab in slabs(dataset, view.rows[0]):
        raw = dataset.read_raw((slab,))
        for slot in view.slots:
            if slot.offset not in kept:
                release_elements(edit, _field(raw, slot), slot.type)
        parts = [
            _field(raw, member.origin) if isinstance(member.origin, Slot) else added[at][slab.start : slab.stop]
            for at, member in enumerate(members)
        ]
        shape = (len(slab),)
        yield Elements(stored, shape, [Elements(own.type, shape, part) for own, part in zip(stored.members, parts)])


def _field(raw: Array, slot: Slot) -> Array:
    return field_view(raw, slot.offset, raw_dtype(slot.type))


def _raw(edit: Transaction, elements: Elements, stored: types.StoredType) -> Array:
    return np.frombuffer(raw_bytes(edit, elements, stored), raw_dtype(stored))


def _hint(view: TableView, labels: Any, members: list[_Member], stored: types.StoredType, described: IndexHint) -> Hint:
    place = COLUMN if view.is_pandas else ARRAY
    specs = {at: member.spec for at, member in enumerate(members) if member.spec != natural_spec(member.type, place)}
    hint = view.hint._replace(stored=fingerprint(stored, 1), container=view.container, columns=specs, attrs={})
    stored_names = [member.name for member in members[described.columns :]]
    if view.is_pandas:
        hint = with_labels(hint._replace(row_index=described), labels, stored_names)
    else:
        fields = list(map(str, labels))
        hint = hint._replace(layout=RecordLayout(None if fields == stored_names else tuple(fields)))
    natural = Hint(hint.stored, "frame" if is_flat(stored) else "ndarray")
    return NO_HINT if hint == natural else hint


def _change_levels(
    edit: Transaction, node: Node, members: list[_Member], new: list[Label], removal: Removal
) -> dict[str, Elements | None]:
    """Link the lists of categories that no enum can hold, and unlink those whose member goes."""
    old = scales.level_addresses(node)
    used = {member.spec.levels for member in members}
    kept = [address if number in used else 0 for number, address in enumerate(old)]
    if kept == old and not new:
        return {}
    group = GroupEdit(edit, resolve(edit.volume, node.path[:-1]), removal, inside_table=True)
    for own in scales.own_labels(group.group, node.path[-1], node):
        if own.link.address in old and own.link.address not in kept:
            group.remove(own.link)
    added = [create_label(edit, label, node.address) for label in new]
    group.add_labels(node.path[-1], [("levels", address) for address in added])
    group.publish()
    return {scales.LEVELS: scales.reference_elements(kept + added, edit.widths) if any(kept + added) else None}


def _write_anew(
    edit: Transaction, context: Context, node: Node, view: TableView, labels: Any, wanted: Wanted, described: IndexHint
) -> None:
    """For a frame that is, or is to be, no single compound: one with no columns, or with thousands."""
    if view.container != "frame":
        raise ConversionError("these records would have no field, or too many for one type", "Write the value anew")
    sources = wanted[described.columns :]
    kept = [(source, AUTO) for source in sources if isinstance(source, int)]
    index, arrays = view.read_with_index(kept, Pick.everything(view.rows))
    read = iter(arrays)
    frame = build_frame(index, [next(read) if isinstance(source, int) else source.values for source in sources], labels)
    plan = plan_value(frame, NO_CHOICES, context._replace(by_column=False), Notes(read_attributes(node, NO_CHOICES)))
    assert isinstance(plan, DataPlan | GroupPlan)
    take_over(edit, node, plan)
