"""Reading PyTables' objects, and keeping their row counts and indexes true."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from types import MappingProxyType

import numpy as np

from h5lite._conventions.errors import own_attribute, refusal
from h5lite._conventions.h5py_forms import attribute_elements, kept_attributes
from h5lite._conventions.parts import is_ours, text_of
from h5lite._conventions.pytables.attributes import bookkeeping_of, is_special, is_system
from h5lite._conventions.pytables.times import UNIT, TimesView, as_counts, time_dtype
from h5lite._conventions.pytables.types import (
    BOOLEAN_BYTE,
    Leaf,
    has_time64,
    meant_type,
    retype_copied_booleans,
    with_its_types,
)
from h5lite._conventions.pytables.views import LIBRARY, AttributeView, VLArrayView
from h5lite._edit.transaction import Transaction
from h5lite._format import datatypes as types
from h5lite._format.dtypes import DType
from h5lite._format.links import Link
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy import links
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.lineage import existing, lineage
from h5lite._objects.nodes.node import Attribute, Node, Path, resolve, root
from h5lite._objects.nodes.plan import DataPlan, Plan, fixed_text
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.volume import Volume
from h5lite._values.choices import exactly
from h5lite._values.convention import Convention, Proceed
from h5lite._values.edits import Change
from h5lite._values.lookup import source_view
from h5lite._values.recognition import has_mark
from h5lite._values.view import View

_CLASSES = ("GROUP", "TABLE", "ARRAY", "CARRAY", "EARRAY", "VLARRAY")
_NOT_ITS_OWN = "UNIMPLEMENTED"
_INDEX = "_i_"  # the prefix of the group, beside a table, that holds its indexes
_BOOLEAN = exactly(BOOLEAN_BYTE)
_WRITE_ANEW = "Make this change with PyTables, or write the whole value anew"


def _class_of(node: Node | None) -> str | None:
    name = text_of(node, "CLASS") if node else None
    if node is None or name not in _CLASSES:
        return None
    # HDF5's own table API marks its tables alike, but its text ends at a NUL.
    is_sure = name != "TABLE" or node.attribute("NROWS") or has_mark(root(node.volume), "PYTABLES_FORMAT_VERSION")
    return name if is_sure else None


def _is_index(node: Node) -> bool:
    return node.kind == "group" and text_of(node, "CLASS") in ("TINDEX", "CINDEX")


def _index_path(table: Path) -> Path:
    return (*table[:-1], _INDEX + table[-1])


def _index_of(volume: Volume, table: Path) -> Node | None:
    node = existing(volume, _index_path(table)) if table else None
    return node if node and _is_index(node) else None


class PyTables(Convention):
    types = MappingProxyType({".": "keep", ".bool": _BOOLEAN, "@.": "keep", "@.bool": _BOOLEAN})

    def view(self, node: Node) -> View | None:
        name = _class_of(node) if node.kind == "dataset" else None
        if name is None or is_ours(dataset := StoredDataset(node)):
            return None
        if name == "VLARRAY":
            return VLArrayView(dataset)
        if (dtype := time_dtype(dataset)) is not None:
            return TimesView(dataset, dtype)
        return None if meant_type(dataset.type) == dataset.type else source_view(Leaf(dataset))

    def is_value(self, group: Node) -> bool:
        return False

    def members(self, group: Node, links: list[Link]) -> list[Link]:
        return [link for link in links if not (link.name.startswith(_INDEX) and _is_index(group.follow(link)))]

    def hidden_attributes(self, node: Node) -> set[str]:
        if _class_of(node):
            return bookkeeping_of(node)
        return {"CLASS"} if text_of(node, "CLASS") == _NOT_ITS_OWN else set()

    def attribute_view(self, node: Node, attribute: Attribute) -> View | None:
        return AttributeView(attribute) if is_special(attribute) and _class_of(node) else None

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        parts = list(change.parts(edit.volume))
        for part in parts:
            _check_bookkeeping(edit.volume, part)
        node = existing(edit.volume, change.path)
        if change.is_of_elements and node and _class_of(node) not in (None, "GROUP"):
            _change_rows(edit, node, change, proceed)
            return
        proceed(change.with_plans(edit.volume, partial(_for_pytables, edit.volume)))
        for part in parts:
            retype_copied_booleans(edit, part.path, part.plan)
            if part.verb in ("write", "delete", "move", "copy") and _index_of(edit.volume, part.path):
                links.delete(edit, _index_path(part.path))
            if part.verb == "move" and _index_of(edit.volume, part.origin):
                links.move(edit, _index_path(part.origin), _index_path(part.path))


def _for_pytables(volume: Volume, change: Change) -> Plan | None:
    plan = _growable(volume, change)
    old = existing(volume, change.path) if change.if_exists == "merge" else None
    if isinstance(plan, DataPlan) and old and old.kind == "dataset" and StoredDataset(old).type == plan.elements.type:
        return plan
    return plan and with_its_types(plan)


def _growable(volume: Volume, change: Change) -> Plan | None:
    """PyTables appends to any table, and to an array that takes the place of an EArray.

    It would crash on a table with lists in its cells, so that is marked as none of its own.
    """
    plan = change.plan
    if not isinstance(plan, DataPlan) or not plan.elements.shape:
        return plan
    is_table = types.is_record(plan.elements.type)
    if is_table and any(isinstance(part, types.SequenceType) for part in types.parts(plan.elements.type)):
        plan = plan._replace(attributes={"CLASS": fixed_text(_NOT_ITS_OWN)} | plan.attributes)
    return plan._replace(growable=True) if is_table or _class_of(existing(volume, change.path)) == "EARRAY" else plan


def _check_bookkeeping(volume: Volume, change: Change) -> None:
    for path in change.paths:
        nodes = lineage(volume, path)
        if any(_is_index(node) and (node.path != path or change.verb != "delete") for node in nodes):
            raise refusal(LIBRARY, "this is part of a table's index", "Change the table, or delete the whole index")
        if change.attribute and is_system(change.attribute) and len(nodes) > len(path) and _class_of(nodes[-1]):
            raise own_attribute(LIBRARY, change.attribute)


def _check_rows(dataset: StoredDataset, change: Change) -> None:
    name = _class_of(dataset.node)
    if name == "VLARRAY" or has_time64(dataset.type):
        raise refusal(LIBRARY, "h5lite doesn't write its VLArray and Time64 types", _WRITE_ANEW)
    if change.verb == "alter" and change.columns:
        raise refusal(LIBRARY, "a table's columns are fixed when it is made", "Write the whole table anew")
    limits = dataset.space.limits
    if change.verb == "append" and name == "EARRAY" and None in limits[1:]:
        raise refusal(LIBRARY, f"this array grows along axis {limits.index(None)}, not the first", _WRITE_ANEW)


def _change_times(edit: Transaction, node: Node, change: Change, proceed: Proceed, dtype: DType) -> None:
    """While it has no unit, the dataset is one of integers, which the ordinary edits can change."""
    unit = kept_attributes(node)[UNIT]
    if change.verb in ("append", "assign"):
        change = replace(change, value=as_counts(change.value, dtype))
    update_attributes(edit, node, {UNIT: None})
    proceed(change)
    update_attributes(edit, resolve(edit.volume, change.path), {UNIT: unit})


def _change_rows(edit: Transaction, node: Node, change: Change, proceed: Proceed) -> None:
    before = StoredDataset(node)
    _check_rows(before, change)
    if (dtype := time_dtype(before)) is not None:
        _change_times(edit, node, change, proceed, dtype)
        return
    members = before.type.members if isinstance(before.type, types.CompoundType) else ()
    if isinstance(change.index, str) and any(member.name == change.index for member in members):
        change = replace(change, index=(slice(None), change.index))  # the column keeps its type
    proceed(change)
    after = StoredDataset(resolve(edit.volume, change.path))
    is_widened = meant_type(before.type) == before.type and not types.has_addresses(after.type)  # plain numbers
    if after.type != before.type and not is_widened:
        raise refusal(LIBRARY, "these values don't fit the stored type", _WRITE_ANEW)
    if after.node.attribute("NROWS") and after.shape != before.shape:
        update_attributes(edit, after.node, attribute_elements({"NROWS": np.int64(after.shape[0])}))
    indexes = _index_of(edit.volume, change.path)
    if indexes is None:
        return
    # A dirty index is not used by queries, until it is rebuilt.
    for index in list(walk_hard_links(indexes)):
        if text_of(index, "CLASS") in ("INDEX", "CINDEX"):
            update_attributes(edit, index, attribute_elements({"DIRTY": np.int32(1)}))
