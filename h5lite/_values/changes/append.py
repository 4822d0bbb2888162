"""One call of `h5_append`: what the name stands for, and so what counts as its new rows."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, NotADatasetError
from h5lite._hints.hint import Hint
from h5lite._hints.keys import Keys, key_identity
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.hierarchy.merge import take_over
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, Path, descend, join_path, resolve
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Plan
from h5lite._values import names
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import MixedError, is_pandas
from h5lite._values.changes import lists
from h5lite._values.changes.attributes import set_attributes, unstored_attributes
from h5lite._values.changes.columns import Table
from h5lite._values.changes.headers import start_over
from h5lite._values.changes.new_rows import append_to_array, append_to_table
from h5lite._values.changes.rows import as_rows, has_rows, is_records, nest_array, series_of
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.columns.literals import to_literal
from h5lite._values.context import NO_NOTES, Context, Notes
from h5lite._values.edits import Change
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.reader import Reader, Request
from h5lite._values.groups.writer import plan_value
from h5lite._values.libraries.guard import guarded, owners_of, scope_for
from h5lite._values.libraries.writes import put
from h5lite._values.lookup import is_leaf, with_view
from h5lite._values.picks import Pick
from h5lite._values.recognition import check_codec
from h5lite._values.view import View


class Append(NamedTuple):
    """How to append, and where."""

    context: Context
    as_: Any = "auto"  # for what the call creates
    is_union: bool = False  # whether rows may lack and add columns
    attrs: Mapping[Any, Any] = MappingProxyType({})

    def at(self, path: Path) -> Append:
        return self._replace(context=self.context._replace(path=path))


def append_value(edit: Transaction, data: Any, call: Append) -> None:
    context = call.context
    is_new = bool(call.attrs and descend(edit.volume, context.path)[1])  # it is then planned with them
    change = Change("append", context.path, value=data)
    guarded(edit, change, lambda change: _append(edit, change.value, call.at(change.path)))
    if not is_new:
        set_attributes(edit, context, call.attrs)


def _append(edit: Transaction, data: Any, call: Append) -> None:
    node, missing = descend(edit.volume, call.context.path)
    if missing:
        scope = _scope_of(edit, call)
        plan = _first_plan(data, scope, call.context, Notes(call.attrs))
        scope.check_all_used()
        if plan is not None:
            guarded(edit, Change("write", call.context.path, plan=plan), partial(put, edit))
        return
    with require_own_file(edit, node).about:
        own = unstored_attributes(node, data, call.attrs)
        length = lists.length_of_list(node)
        if length is not None:
            _append_to_group_of_items(edit, node, length, data, call)
            own = {}
        elif isinstance(data, Mapping) and node.kind == "group" and not is_leaf(node):
            _append_to_members(edit, data, call)
        elif not call.context.path and not is_leaf(node):
            raise ConversionError("the root is a group, so it has no rows", "Give the dataset a name")
        else:
            with_view(node, None, partial(_append_to_value, edit, node, data, call))
        lists.check_length(edit, node)
        set_attributes(edit, call.context, own, are_a_frames=True)


def _scope_of(edit: Transaction, call: Append) -> Scope:
    check_codec(edit.volume, call.context.compression)
    return scope_for(owners_of(edit.volume, call.context.path), call.as_)


def _first_plan(data: Any, scope: Scope, context: Context, notes: Notes = NO_NOTES) -> Plan | None:
    if not _is_batch(data):
        try:
            return plan_value(as_rows(data), scope, context, notes)
        except MixedError:  # a list that is no array is a group, whose members don't grow
            return plan_value(as_rows(data), scope, context._replace(growing=False), notes)
    group = plan_value({}, scope, context, notes)
    if not isinstance(group, GroupPlan):
        return None
    members = _plan_members(data, scope, context)
    return group._replace(members=members.members, hint=group.hint._replace(keys=members.hint.keys))


def _is_batch(data: Any) -> bool:
    """Whether a mapping is of arrays or frames, some of which can't be a column."""
    if not isinstance(data, Mapping) or not all(has_rows(item) or _is_batch(item) for item in data.values()):
        return False
    return any(isinstance(item, Mapping) or getattr(item, "ndim", 1) > 1 for item in data.values())


def _plan_members(batches: Mapping[Any, Any], scope: Scope, context: Context) -> GroupPlan:
    keys, members, literals = list(batches), {}, {}
    for key, name in zip(keys, names.unique(keys, list(map(names.link_name, keys)))):
        path = (*context.path, name)
        with About(join_path(path)):
            plan = _first_plan(batches[key], scope.member(key, name), context._replace(path=path))
        if plan is not None:
            members[name], literals[name] = plan, to_literal(key)
    return GroupPlan(members, Hint(keys=Keys.of(literals)), {})


def _append_to_members(edit: Transaction, batches: Mapping[Any, Any], call: Append) -> None:
    path, new = call.context.path, {}
    for key, batch in batches.items():
        name = _member_name(resolve(edit.volume, path), key)
        if name is None:
            new[key] = batch
        else:
            append_value(edit, batch, Append(call.context, is_union=call.is_union).at((*path, name)))
    if new:
        plan = _plan_members(new, _scope_of(edit, call), call.context)
        guarded(edit, Change("write", path, plan=plan, if_exists="error", into=True), partial(put, edit))


def _member_name(group: Node, key: Any) -> str | None:
    keys, identity = read_hint(group).keys, key_identity(to_literal(key))
    for name in (names.link_name(key), *keys.listed):
        if key_identity(keys.key_of(name)) == identity and group.links.find(name):
            return name
    return None


def _append_to_group_of_items(edit: Transaction, group: Node, length: int, data: Any, call: Append) -> None:
    last = group.child(str(length - 1)) if hasattr(data, "ndim") else None
    is_like = last is not None and lists.is_like(Reader(Request()).read(last, None, NO_CHOICES), data)
    lists.put_items(edit, call.context, length, lists.new_items(data, is_like))


def _append_to_value(edit: Transaction, node: Node, data: Any, call: Append, view: View) -> None:
    if not view.shape:
        raise NotADatasetError("this is a single value, with no axis to append along", "Write it as a list first")
    if not isinstance(view, ArrayView | Table):
        raise NotADatasetError("h5lite can't append to this value of another library", "Write it anew")
    if view.container == "series" and isinstance(data, Mapping):
        data = series_of(data, view.slot.spec if isinstance(view, ArrayView) else view.spec_of(view.levels))
    if _is_blank(view):
        _start_over(edit, node, view, data, call)
    elif isinstance(view, Table):
        append_to_table(edit, call.context, node, view, data, call.is_union)
    elif view.container in lists.LIST_CONTAINERS:
        _append_to_dataset_of_items(edit, node, view, data, call.context)
    else:
        append_to_array(edit, call.context, node, view, data)


def _is_blank(view: ArrayView | Table) -> bool:
    """Whether it is an empty list or frame, which has neither a type nor a row shape yet."""
    if isinstance(view, Table):
        return view.shape == (0, 0) and not view.levels
    return view.shape == (0,) and view.slot.spec.type == "none"


def _start_over(edit: Transaction, node: Node, view: ArrayView | Table, data: Any, call: Append) -> None:
    context, scope = call.context._replace(by_column=node.kind == "group"), _scope_of(edit, call)
    brings_its_class = hasattr(data, "ndim") or isinstance(data, Mapping) or is_records(data)
    plan: Plan | None
    if view.container in lists.LIST_CONTAINERS and not brings_its_class:
        plan = lists.plan_in_one_dataset(lists.new_items(data, False), view.hint, scope, context)
    else:
        plan = plan_value(as_rows(data), scope, context)
    if isinstance(plan, DataPlan) and node.kind == "dataset":
        start_over(edit, StoredDataset(node), plan)
    elif isinstance(plan, DataPlan | GroupPlan):  # a table that takes several datasets
        attrs = read_attributes(node, NO_CHOICES)
        take_over(edit, node, plan)
        set_attributes(edit, context, attrs)


def _append_to_dataset_of_items(edit: Transaction, node: Node, view: ArrayView, data: Any, context: Context) -> None:
    length, is_boxed = view.shape[0], view.slot.spec.type in ("sequence", "mixed")
    is_like = is_boxed and hasattr(data, "ndim") and length > 0
    is_like = is_like and lists.is_like(view.read(Pick((length - 1, *map(range, view.shape[1:]))), NO_CHOICES), data)
    if isinstance(data, np.ndarray) and not is_boxed:
        append_to_array(edit, context, node, view, data)
        return
    if is_pandas(data, "DataFrame") and not is_boxed:
        raise ConversionError("the stored value is not a table", "Append a list of its new items")
    items = lists.new_items(data, is_like)
    rows = nest_array(items, len(view.shape))
    is_ragged = rows.shape[1:] != view.shape[1:] and all(type(item) in (list, tuple) for item in items)
    if not (items and is_ragged) or view.slot.spec.fixed:
        append_to_array(edit, context, node, view, rows)
        return
    plan = lists.plan_in_one_dataset([*view.read(None, NO_CHOICES), *items], view.hint, NO_CHOICES, context)
    assert plan is not None
    start_over(edit, StoredDataset(node), plan)
