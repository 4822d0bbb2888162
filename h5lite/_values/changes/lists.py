"""Changing a list, which behaves as one whether it is stored as a dataset or as a group of its items."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError
from h5lite._format.ragged import object_array
from h5lite._hints.hint import Hint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.group_edit import GroupEdit
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.hierarchy.removal import Removal
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, resolve
from h5lite._objects.nodes.plan import DataPlan
from h5lite._values.arrays.lists import plan_list
from h5lite._values.arrays.writer import plan_cells
from h5lite._values.cells import MixedError, is_pandas
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.columns.literals import from_literal
from h5lite._values.columns.natural import ARRAY
from h5lite._values.context import Context
from h5lite._values.groups.writer import plan_value
from h5lite._values.python_types.mixed import as_mixed

LIST_CONTAINERS = ("list", "tuple")


def length_of_list(group: Node) -> int | None:
    """None unless the group is a list. No item is read, and as a rule only two names."""
    if group.kind != "group" or read_hint(group).container not in LIST_CONTAINERS:
        return None
    count = len(group.links)
    if not count or (group.links.find("0") and group.links.find(str(count - 1))):
        return count
    numbers = {name for name in group.links.names() if name.isdecimal()}  # the others are its items' labels
    return len(numbers) if numbers == set(map(str, range(len(numbers)))) else None


def check_length(edit: Transaction, before: Node) -> None:
    """After a change. A full deque would drop its oldest items, and neither an append nor a resize loses any."""
    wrapper = read_hint(before).wrapper
    longest = from_literal(wrapper.parts[0]) if wrapper and wrapper.tag == "deque" and wrapper.parts else None
    if not isinstance(longest, int):
        return
    node = resolve(edit.volume, before.path)
    length = StoredDataset(node).shape[0] if node.kind == "dataset" else length_of_list(node) or 0
    if length > longest:
        raise ConversionError(f"this deque holds at most {longest} items", "Read it, add to it and write it anew")


def new_items(data: Any, holds_arrays_like_it: bool) -> list[Any]:
    """A list or a tuple brings its items, and an array its rows, unless the stored items are such arrays."""
    if type(data) in (list, tuple, range, deque):
        return list(data)
    if isinstance(data, np.ndarray) and data.ndim and not holds_arrays_like_it:
        return list(data) if data.dtype.kind in "mMV" else data.tolist()
    if is_pandas(data, "Series", "Index") and not holds_arrays_like_it:
        return list(data.tolist())
    return [data]


def is_like(item: Any, data: Any) -> bool:
    """Whether an array or a Series is of the same class and rank as an item."""
    return type(item) is type(data) and not isinstance(data, Mapping) and item.ndim == data.ndim


def plan_in_one_dataset(items: list[Any], old: Hint, scope: Scope, context: Context) -> DataPlan | None:
    """For a list that is a dataset already. As a group it would lose its links, its references and its codec."""
    container = old.container or "list"
    try:
        plan = plan_list(tuple(items) if container == "tuple" else items, scope, context)
    except MixedError:
        plan = plan_cells(as_mixed(object_array(items)), container, ARRAY, NO_CHOICES, context)
    return plan and plan._replace(hint=plan.hint._replace(wrapper=old.wrapper))


def put_items(edit: Transaction, context: Context, start: int, items: Sequence[Any]) -> None:
    """Make these the members of a list's group from `start` on."""
    members = {str(number): item for number, item in enumerate(items, start)}
    plan = plan_value(members, NO_CHOICES, context._replace(growing=False))
    assert plan is not None
    place(edit, context.path, plan, "replace", into=True)


def resize_list(edit: Transaction, context: Context, group: Node, length: int, wanted: int) -> None:
    """New items are None."""
    if wanted >= length:
        put_items(edit, context, length, [None] * (wanted - length))
        return
    removal = Removal(edit)
    members = GroupEdit(edit, group, removal)
    for link in filter(None, map(group.links.find, map(str, range(wanted, length)))):
        members.remove(link)
    removal.detach()
    members.publish()
    removal.finish()
