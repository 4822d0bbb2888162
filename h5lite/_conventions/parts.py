"""Finding and reading the datasets and attributes that another library's object is made of."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._conventions.errors import malformed
from h5lite._filters.compression import as_compression
from h5lite._format import datatypes as types
from h5lite._format.cursor import to_text
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged, object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import attribute_text, current_hint
from h5lite._objects.nodes.labels import hidden_attributes
from h5lite._objects.nodes.node import Attribute, Node
from h5lite._objects.nodes.plain_values import decode, read_text
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import Scope
from h5lite._values.context import Context, Notes
from h5lite._values.groups.writer import plan_value
from h5lite._values.picks import Pick
from h5lite._values.recognition import has_mark


def member_of(group: Node, name: str, library: str) -> Node:
    member = group.child(name) if group.kind == "group" else None
    if member is None:
        raise malformed(library, f"it has no member {name!r}")
    return member


def dataset_in(group: Node, name: str, library: str) -> StoredDataset:
    member = member_of(group, name, library)
    if member.kind != "dataset":
        raise malformed(library, f"its member {name!r} is not a dataset")
    return StoredDataset(member)


def text_of(node: Node, name: str) -> str | None:
    """An attribute that is one string, unless it came from a caller of `h5_write`."""
    text = attribute_text(node.attribute(name)) if has_mark(node, name) else None
    return None if text is None else to_text(text)


def read_plain(source: Source, pick: Pick | None = None) -> Array:
    """The elements as h5py gives them, but variable-length text as `str`. Axes that an int picks are kept."""
    rank = len(source.shape)
    raw = pick.in_order(source.read_raw(pick.selection(rank)), rank) if pick else source.read_raw()
    return decode(source.volume, raw, source.type, text=True)


def plain_attribute(node: Node, name: str) -> Any:
    """As a Python number, string or list. None if it is absent."""
    attribute = node.attribute(name)
    return None if attribute is None else read_plain(attribute).tolist()


def is_ours(dataset: StoredDataset) -> bool:
    """Whether h5lite wrote it, with a hint that says what value it is."""
    return bool(current_hint(dataset.node, dataset)._replace(attrs={}, stored=None))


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
        elif not any(map(types.is_variable, types.parts(stored))):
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
