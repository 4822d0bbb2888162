"""PyTables' types: a bit field is a boolean, a time is a count of seconds, and text goes on after a NUL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from h5lite._conventions.retyped import Retyped
from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._format import datatypes as types
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, number_type, raw_dtype
from h5lite._format.header import CONSTANT, Kind
from h5lite._format.ragged import Ragged
from h5lite._hints.fingerprint import fingerprint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.removal import change_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Path, resolve
from h5lite._objects.nodes.plan import CopyPlan, DataPlan, Elements, GroupPlan, Plan
from h5lite._objects.nodes.selection import Selection
from h5lite._objects.nodes.source import Field, field_view, split_fields
from h5lite._values.choices import BOOLEAN

BOOLEAN_BYTE = replace(types.UINT8, role="bitfield")
_BOOLEAN_BIT = replace(BOOLEAN_BYTE, precision=1)


def _is_time64(stored: StoredType) -> bool:
    return isinstance(stored, types.IntegerType) and (stored.role, stored.size) == ("time", 8)


@lru_cache(256)
def meant_type(stored: StoredType) -> StoredType:
    """The ordinary type, of the same size, that PyTables means by this one."""
    if isinstance(stored, types.CompoundType):
        members = [types.Member(member.name, member.offset, meant_type(member.type)) for member in stored.members]
        return replace(stored, members=tuple(members))
    if isinstance(stored, types.ArrayType):
        return replace(stored, base=meant_type(stored.base))
    if isinstance(stored, types.StringType) and not stored.variable and stored.padding == types.NULL_TERMINATED:
        return replace(stored, utf8=True, padding=types.NULL_PADDED)  # it holds any bytes, whatever its mark says
    if not isinstance(stored, types.IntegerType) or stored.role == "integer":
        return stored
    if stored.role == "bitfield":
        return BOOLEAN if stored.size == 1 else stored
    if _is_time64(stored):
        return number_type(np.dtype("<f8"))
    return types.integer(stored.size, signed=True, big_endian=stored.big_endian)


def _time64_places(stored: StoredType, offset: int = 0) -> list[tuple[int, np.dtype[np.int64]]]:
    """The offset and dtype of each 64-bit time in an element."""
    if isinstance(stored, types.CompoundType):
        return [place for member in stored.members for place in _time64_places(member.type, offset + member.offset)]
    if isinstance(stored, types.ArrayType) and has_time64(stored):
        starts = range(offset, offset + stored.size, stored.base.size)
        return [place for start in starts for place in _time64_places(stored.base, start)]
    if isinstance(stored, types.IntegerType) and _is_time64(stored):
        return [(offset, np.dtype(">i8" if stored.big_endian else "<i8"))]
    return []


def to_seconds(raw: Array, stored: StoredType) -> None:
    """Turn each 64-bit time into a float, in place. Its high half is seconds, and its low half microseconds."""
    for offset, dtype in _time64_places(stored):
        halves = field_view(raw, offset, dtype).astype(np.int64)
        field_view(raw, offset, np.dtype("<f8"))[...] = 1e-6 * halves.astype(np.int32) + (halves >> 32)


def has_time64(stored: StoredType) -> bool:
    return any(map(_is_time64, types.parts(stored)))


class Leaf(Retyped):
    """A dataset with the types that PyTables means."""

    def __init__(self, stored: StoredDataset) -> None:
        super().__init__(stored, meant_type(stored.type))

    def read_fields(self, selection: Selection | None, fields: Sequence[Field]) -> list[Array]:
        if not has_time64(self.stored.type):
            return super().read_fields(selection, fields)
        raw = self.stored.read_raw(selection)
        to_seconds(raw, self.stored.type)
        return split_fields(raw.view(raw_dtype(self.type)), fields)


def _fixed(elements: Elements) -> Elements:
    stored, values = elements.type, elements.values
    if isinstance(stored, types.StringType) and isinstance(values, Ragged) and values.missing is None:
        width = max(1, int(values.lengths.max(initial=0)))
        return elements._replace(
            type=types.StringType(width, stored.utf8, types.NULL_PADDED), values=values.to_fixed(width)
        )
    if isinstance(stored, types.CompoundType) and isinstance(values, list) and values and types.has_addresses(stored):
        members = list(map(_fixed, values))
        packed = types.packed([(old.name, new.type) for old, new in zip(stored.members, members)])
        return elements._replace(type=packed, values=members)
    return elements


def _has_chosen_text(plan: DataPlan) -> bool:
    specs = filter(None, (plan.hint.values, *plan.hint.columns.values()))
    return plan.fill is not None or any(spec.fixed and spec.type == "text" for spec in specs)


def with_its_types(plan: Plan) -> Plan:
    """PyTables opens no dataset with text of variable length. Text with gaps has no other form.

    Since 3.12, it takes an array of 8-bit fields for numbers. Columns and attributes stay so, for h5py's sake.
    """
    if isinstance(plan, GroupPlan):
        return plan._replace(members={name: with_its_types(member) for name, member in plan.members.items()})
    if not isinstance(plan, DataPlan):
        return plan
    elements = plan.elements if _has_chosen_text(plan) else _fixed(plan.elements)
    if elements.type == BOOLEAN_BYTE:
        elements = elements._replace(type=_BOOLEAN_BIT)
    stored = plan.hint.stored and fingerprint(elements.type, len(elements.shape or ()))
    return plan._replace(elements=elements, hint=plan.hint._replace(stored=stored))


def retype_copied_booleans(edit: Transaction, path: Path, plan: Plan | None) -> None:
    """A lazy value is stored before `with_its_types` sees it. Once it is in the file, only its header has to change."""
    if isinstance(plan, GroupPlan):
        for name, member in plan.members.items():
            retype_copied_booleans(edit, (*path, name), member)
    if not isinstance(plan, CopyPlan):
        return
    node = resolve(edit.volume, path)
    if node.kind == "dataset" and (dataset := StoredDataset(node)).type == BOOLEAN_BYTE:
        draft, hint = Draft(edit, node.address), read_hint(node)
        draft.put(Kind.DATATYPE, encode_datatype(_BOOLEAN_BIT), CONSTANT)
        stored = hint.stored and fingerprint(_BOOLEAN_BIT, len(dataset.shape))
        change_attributes(draft, node, {}, hint._replace(stored=stored))
        draft.publish()
