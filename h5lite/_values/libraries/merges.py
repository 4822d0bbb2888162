"""Merging back what was read: another library's value that hasn't changed stays as it is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from h5lite._errors import H5Error, NotAGroupError
from h5lite._format.datatypes import CompoundType
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.lineage import child_of, existing
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.slashed_keys import keyed_path
from h5lite._structures.volume import Volume
from h5lite._values.choices import NO_CHOICES
from h5lite._values.edits import Write
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.libraries.sameness import is_same
from h5lite._values.lookup import is_leaf, members_of, with_view
from h5lite._values.recognition import conventions_of, stored_path
from h5lite._values.tables.blocks import is_table

_UNCHANGED: Any = object()


def merged_into(volume: Volume, write: Write) -> Node | None:
    """What is at the path, if the write is a merge that leaves the types to us."""
    is_plain = isinstance(write.as_, str) and write.as_ == "auto" and write.notes.dimnames is None
    if write.if_exists != "merge" or write.attribute is not None or not is_plain:
        return None
    return existing(volume, keyed_path(volume, stored_path(volume, write.context.path)))


def _is_in_memory(value: Any, write: Write) -> bool:
    """A lazy value may need the file, which is locked by now."""
    adapter = write.context.adapter
    return adapter is None or not adapter.takes(value)


def _reads_as(node: Node, value: Any) -> bool:
    try:
        if isinstance(value, np.ndarray) and value.shape != with_view(node, None, lambda view: view.shape):
            return False
        return with_view(node, None, lambda view: is_same(view.read(None, NO_CHOICES), value))
    except H5Error:  # what can't be read can still be replaced
        return False


def _changes(node: Node, value: Any, write: Write) -> Any:
    """The value, less the members that the file has already. It is the same object if there are none."""
    if is_leaf(node):
        if not conventions_of(node) or not _reads_as(node, value):
            return value
        attrs = getattr(value, "attrs", None)
        return value if attrs and not is_same(attrs, read_attributes(node, NO_CHOICES, True)) else _UNCHANGED
    if node.kind != "group" or not isinstance(value, Mapping) or not _is_in_memory(value, write):
        return value
    members = {link.name: member for link, member in members_of(node) if link.name in value}
    changed = {
        key: _changes(member, item, write) if isinstance(member := members.get(key), Node) else item
        for key, item in value.items()
    }
    if all(changed[key] is item for key, item in value.items()):
        return value
    return {key: item for key, item in changed.items() if item is not _UNCHANGED} or _UNCHANGED


def without_unchanged(volume: Volume, write: Write) -> Write | None:
    """The same write if nothing of it is in the file yet, and None if all is."""
    node = merged_into(volume, write)
    if node is None:
        return write
    value, attrs = _changes(node, write.value, write), write.notes.attrs
    if attrs and (value is _UNCHANGED or (isinstance(value, Mapping) and not is_leaf(node))):
        stored = read_attributes(node, NO_CHOICES)
        attrs = {key: item for key, item in attrs.items() if key not in stored or not is_same(stored[key], item)}
    if value is _UNCHANGED and not attrs:
        return None
    if value is _UNCHANGED:
        return write if is_leaf(node) else replace(write, value={}, notes=write.notes._replace(attrs=attrs))
    is_whole = value is write.value and len(attrs or ()) == len(write.notes.attrs or ())
    return write if is_whole else replace(write, value=value, notes=write.notes._replace(attrs=attrs))


def _has_columns(node: Node) -> bool:
    if node.kind == "group":
        return is_table(node)
    return node.kind == "dataset" and isinstance(StoredDataset(node).type, CompoundType)


def refuse_merge_into_table(volume: Volume, write: Write) -> None:
    """It would replace the table, and so drop the columns that the mapping doesn't have."""

    def check(node: Node | None, value: Any) -> None:
        if node is None or not isinstance(value, Mapping) or not _is_in_memory(value, write):
            return
        if _has_columns(node):
            cause = "this is a table, so a mapping can't be merged into it"
            raise node.about.tell(NotAGroupError(cause, "Set a column with file[name][column] = values"))
        for key, item in value.items():
            if isinstance(key, str) and isinstance(item, Mapping):
                check(child_of(node, key), item)

    if write.if_exists == "merge" and write.attribute is None:
        check(existing(volume, write.context.path), write.value)
