"""What the guards share: attributes in h5py's form, and values that a library built on h5py would misread."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._conventions.errors import refusal
from h5lite._filters.compression import as_compression
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged, object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.labels import hidden_attributes
from h5lite._objects.nodes.node import Attribute, Node, join_path
from h5lite._objects.nodes.plain_values import read_text
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._values.choices import Scope
from h5lite._values.context import Context, Notes
from h5lite._values.edits import Change
from h5lite._values.groups.writer import plan_value


def attribute_elements(attributes: Mapping[str, Any]) -> dict[str, Elements]:
    """As h5py would store them, and with no hints."""
    plan = plan_value({}, Scope.of("keep", is_reading=False), Context(as_compression(None)), Notes(attributes))
    assert isinstance(plan, GroupPlan)
    return plan.attributes


def names_array(names: list[str]) -> Array:
    """As an attribute. With no names, h5py stores floats."""
    return object_array(names) if names else np.zeros(0)


def kept_attributes(node: Node) -> dict[str, Elements]:
    """Its attributes, for the object that replaces it. Those that hold heap data other than text can't be kept."""
    kept = {}
    for record in node.attribute_records():
        attribute = Attribute(node.volume, record)
        stored, raw = attribute.type, attribute.read_raw()
        if isinstance(stored, types.StringType) and stored.variable:
            kept[record.name] = Elements(stored, attribute.space.shape, read_text(node.volume, raw, stored))
        elif not types.has_pointers(stored):
            kept[record.name] = Elements(stored, attribute.space.shape, raw)
    return {name: elements for name, elements in kept.items() if name not in hidden_attributes(node)}


def has_missing_text(plan: Plan | None) -> bool:
    """It is stored as a null string, which h5py reads as an empty one."""
    if not isinstance(plan, DataPlan) or not isinstance(plan.elements.type, types.StringType):
        return False
    return isinstance(plan.elements.values, Ragged) and plan.elements.values.missing is not None


def adds_missing_text(node: Node, value: Any) -> bool:
    """Whether appending or assigning this would store anything but text in a dataset of text."""
    if node.kind != "dataset" or not isinstance(StoredDataset(node).type, types.StringType):
        return False
    return not all(isinstance(item, str | bytes) for item in np.asarray(value, object).flat)


def refuse_narrowed_copy(change: Change, library: str) -> None:
    """A copy keeps its stored types. Without h5lite's hints, booleans and whole floats would be small integers."""
    if change.verb != "copy" or change.source is None:
        return
    for node in walk_hard_links(change.source):
        spec = read_hint(node).values if node.kind == "dataset" else None
        if spec and spec.type.startswith(("bool", "float")) and isinstance(StoredDataset(node).type, types.IntegerType):
            cause = f"{join_path(node.path)} is {spec.type}, narrowed to integers on disk"
            raise refusal(library, cause, "Store it with h5_write, which takes a handle too")
