"""Finding and reading the datasets and attributes that another library's object is made of."""

from __future__ import annotations

from typing import Any

from h5lite._conventions.errors import malformed
from h5lite._format.cursor import to_text
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import attribute_text, current_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.source import Source
from h5lite._values.picks import Pick
from h5lite._values.recognition import has_mark
from h5lite._values.view import read_picked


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
    return decode(source.volume, read_picked(source, pick), source.type, text=True)


def plain_attribute(node: Node, name: str) -> Any:
    """As a Python number, string or list. None if it is absent."""
    attribute = node.attribute(name)
    return None if attribute is None else read_plain(attribute).tolist()


def is_ours(dataset: StoredDataset) -> bool:
    """Whether h5lite wrote it, with a hint that says what value it is."""
    return bool(current_hint(dataset.node, dataset)._replace(attrs={}, stored=None))
