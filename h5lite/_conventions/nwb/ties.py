"""What ties an NWB file's objects together: references, soft links, and the rows of a table."""

from __future__ import annotations

from collections.abc import Iterator

from h5lite._conventions.parts import plain_attribute, read_plain
from h5lite._format import datatypes as types
from h5lite._format.dtypes import raw_dtype
from h5lite._format.links import SOFT
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import Attribute, Node, join_path, root
from h5lite._objects.nodes.references import decode_targets
from h5lite._objects.nodes.source import Field, Source
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.volume import Volume
from h5lite._values.picks import Pick

COLUMNS = "colnames"


def _referenced(source: Source) -> Iterator[int]:
    stored = source.type
    members = stored.members if isinstance(stored, types.CompoundType) else [types.Member("", 0, stored)]
    for _, offset, member in members:
        if isinstance(member, types.ReferenceType):
            (raw,) = source.read_fields(None, [Field(offset, raw_dtype(member), raw_dtype(member))])
            yield from (to.address for to in decode_targets(source.volume, raw, member) if to and not to.file)


def loose_ends(volume: Volume) -> Iterator[str]:
    """The references and soft links that lead to nothing."""
    nodes = {node.address: node for node in walk_hard_links(root(volume))}
    for node in nodes.values():
        sources: list[Source] = [Attribute(volume, record) for record in node.attribute_records()]
        sources += [StoredDataset(node)] if node.kind == "dataset" else []
        if any(address not in nodes for source in sources for address in _referenced(source)):
            yield f"{join_path(node.path)} refers to what would go"
        if node.kind != "group":
            continue
        for link in node.all_links():
            if link.kind == SOFT and child_of(node, link.name) is None:
                yield f"the link {join_path((*node.path, link.name))} would lead nowhere"


def column_names(node: Node) -> list[str] | None:
    """None if it is no table."""
    names = plain_attribute(node, COLUMNS) if node.kind == "group" else None
    if not isinstance(names, list):
        return None
    return [name.decode(errors="surrogateescape") if isinstance(name, bytes) else str(name) for name in names]


def column_parts(table: Node, name: str) -> list[Node]:
    """A column's values, and then each index that cuts the one before into rows."""
    parts = []
    while (part := child_of(table, name)) and part.kind == "dataset":
        parts.append(part)
        name += "_index"
    return parts


def _length(node: Node) -> int | None:
    shape = StoredDataset(node).shape
    return shape[0] if shape else None


def _last(index: Node) -> object:
    dataset = StoredDataset(index)
    if len(dataset.shape) != 1 or not dataset.shape[0]:
        return 0
    return read_plain(dataset, Pick((dataset.shape[0] - 1,))).item()


def table_faults(table: Node) -> Iterator[str]:
    ids = column_parts(table, "id")
    for name in column_names(table) or ():
        parts, place = column_parts(table, name), join_path((*table.path, name))
        if not parts or (ids and _length(parts[-1]) != _length(ids[0])):
            yield f"the column {place} must have a row for each id"
        if any(_last(index) != _length(values) for values, index in zip(parts, parts[1:])):
            yield f"the index of the column {place} must end where its values do"
