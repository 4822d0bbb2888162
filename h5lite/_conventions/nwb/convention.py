"""Keeping an NWB file valid: the rules are tried on an edit's outcome, which is dropped if it breaks one."""

from __future__ import annotations

import uuid
from types import MappingProxyType

from h5lite._conventions.errors import refusal
from h5lite._conventions.h5py_forms import (
    adds_missing_text,
    attribute_elements,
    has_missing_text,
    kept_attributes,
    names_array,
    refuse_narrowed_copy,
)
from h5lite._conventions.nwb.schema import TYPE, Schema
from h5lite._conventions.nwb.ties import COLUMNS, column_names, column_parts, loose_ends, table_faults
from h5lite._conventions.parts import text_of
from h5lite._edit.transaction import Transaction
from h5lite._format import datatypes as types
from h5lite._objects.hierarchy import links
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.lineage import existing, lineage
from h5lite._objects.nodes.node import Node, Path, resolve
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.plan import DataPlan, Plan
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.volume import Volume
from h5lite._values.convention import Convention, Proceed
from h5lite._values.edits import Change

LIBRARY = "NWB"
_IDENTITY = (TYPE, "namespace", "nwb_version", ".specloc")
_OBJECT_ID = "object_id"
_WAY_OUT = "Give a value that fits, change all that must agree in one merge, or use pynwb"


class Nwb(Convention):
    types = MappingProxyType({".": "keep", ".str": "utf8", "@.": "keep"})

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        volume, schema = edit.volume, Schema(edit.volume)
        refuse_narrowed_copy(change, LIBRARY)
        parts = list(change.parts(volume))
        for part in parts:
            _check(volume, part, bool(schema))
        checks = _Checks(volume, schema, parts)
        before = checks.faults()
        added = [part.path for part in parts if _adds_column(volume, part)]
        if change.verb == "delete":
            _drop_column(edit, change.path)
        proceed(change.with_plans(volume, lambda part: _completed(volume, part)))
        for path in added:
            _list_column(edit, path)
        if change.verb == "copy":
            _renew_identities(edit, change.path)
        elif change.verb == "move" and change.origin[:-1] == change.path[:-1]:
            _rename_column(edit, change.origin, change.path)
        if faults := checks.faults() - before:
            raise refusal(LIBRARY, min(faults), _WAY_OUT)


class _Checks:
    def __init__(self, volume: Volume, schema: Schema, parts: list[Change]) -> None:
        self._volume, self._schema = volume, schema
        self._paths = {path for part in parts for path in part.paths}
        self._may_cut_ties = any(_takes_away(volume, part) for part in parts)
        # A table's columns are separate datasets, so they can only grow one after another.
        self._counts_rows = all(part.verb != "append" for part in parts)

    def faults(self) -> set[str]:
        faults = set(loose_ends(self._volume) if self._may_cut_ties else ())
        for nodes in (lineage(self._volume, path) for path in self._paths):
            faults.update(self._schema.faults(nodes))
            if self._counts_rows:
                faults.update(*map(table_faults, nodes))
        return faults


def _takes_away(volume: Volume, change: Change) -> bool:
    """A dataset that another replaces keeps its address, and so what refers to it."""
    if change.verb != "write":
        return change.verb in ("delete", "move", "link")
    old = existing(volume, change.path)
    return old is not None and not (old.kind == "dataset" and isinstance(change.plan, DataPlan))


def _family(stored: types.StoredType) -> object:
    return str if isinstance(stored, types.StringType) else value_dtype(stored).kind


def _check(volume: Volume, change: Change, has_schema: bool) -> None:
    if any(path[:1] == ("specifications",) for path in change.paths):
        raise refusal(LIBRARY, "this is its schema", "Change that with pynwb")
    node = existing(volume, change.origin or change.path)
    old = node.attribute(change.attribute) if node and change.attribute else None
    if old and old.name in _IDENTITY:
        raise refusal(LIBRARY, f"the attribute {old.name!r} says what this is", "Choose another name")
    is_added = change.verb in ("append", "assign") and node and adds_missing_text(node, change.value)
    if is_added or has_missing_text(change.plan):
        raise refusal(LIBRARY, "it has no missing text", "Give each item as text")
    if has_schema or node is None:
        return
    # With no schema to say what is optional, all of a typed object is taken to be required.
    if change.verb == "delete_attribute" or (_takes_away(volume, change) and not node.attribute(TYPE)):
        raise refusal(LIBRARY, "this may be required, and the file has no schema to say", "Use pynwb")
    if old and isinstance(change.plan, DataPlan) and _family(old.type) != _family(change.plan.elements.type):
        raise refusal(LIBRARY, f"the attribute {old.name!r} is {types.type_name(old.type)}", _WAY_OUT)


def _table_of(volume: Volume, column: Path) -> Node | None:
    table = existing(volume, column[:-1]) if column else None
    return table if table and column_names(table) is not None else None


def _adds_column(volume: Volume, change: Change) -> bool:
    is_copied = change.verb == "copy" and change.source is not None and text_of(change.source, TYPE) == "VectorData"
    is_new = (is_copied or isinstance(change.plan, DataPlan)) and not existing(volume, change.path)
    return is_new and _table_of(volume, change.path) is not None


def _completed(volume: Volume, change: Change) -> Plan | None:
    """A dataset's attributes say what it is, so they outlive its values. A new column gets those of one."""
    plan, old = change.plan, existing(volume, change.path)
    if not isinstance(plan, DataPlan):
        return plan
    if isinstance(plan.elements.type, types.EnumType) and not types.is_boolean(plan.elements.type):
        raise refusal(LIBRARY, "it would read categories as their codes", "Convert them to text")
    if old and old.kind == "dataset":
        return plan._replace(attributes=kept_attributes(old) | plan.attributes)
    if table := _table_of(volume, change.path):
        ids = column_parts(table, "id")
        namespace = (text_of(ids[0], "namespace") if ids else None) or "hdmf-common"
        own = {TYPE: "VectorData", "namespace": namespace, _OBJECT_ID: str(uuid.uuid4()), "description": ""}
        return plan._replace(attributes=attribute_elements(own) | plan.attributes)
    return plan


def _set_columns(edit: Transaction, table: Node, names: list[str]) -> None:
    update_attributes(edit, table, attribute_elements({COLUMNS: names_array(names)}))


def _list_column(edit: Transaction, path: Path) -> None:
    if table := _table_of(edit.volume, path):
        _set_columns(edit, table, [*(column_names(table) or ()), path[-1]])


def _rename_column(edit: Transaction, old: Path, new: Path) -> None:
    """After a column has moved within its table, its indexes do, and its name in the table's list."""
    table = _table_of(edit.volume, old)
    if table is None or old[-1] not in (names := column_names(table) or []):
        return
    indexes = column_parts(table, f"{old[-1]}_index")
    _set_columns(edit, table, [new[-1] if name == old[-1] else name for name in names])
    for index in indexes:
        links.move(edit, index.path, (*new[:-1], new[-1] + index.path[-1].removeprefix(old[-1])))


def _renew_identities(edit: Transaction, copy: Path) -> None:
    """pynwb opens no file in which two objects have the same."""
    for node in list(walk_hard_links(resolve(edit.volume, copy))):
        if node.attribute(_OBJECT_ID):
            update_attributes(edit, node, attribute_elements({_OBJECT_ID: str(uuid.uuid4())}))


def _drop_column(edit: Transaction, path: Path) -> None:
    """Before a column goes, its indexes do, and its name in the table's list."""
    table = _table_of(edit.volume, path)
    if table is None or path[-1] not in (names := column_names(table) or []):
        return
    indexes = column_parts(table, path[-1])[1:]
    _set_columns(edit, table, [name for name in names if name != path[-1]])
    for index in indexes:
        links.delete(edit, index.path)
