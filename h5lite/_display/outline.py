"""What a tree shows, as plain records. The text and the HTML are both drawn from them."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import numpy as np

from h5lite._display.info import byte_count, sizes_of
from h5lite._errors import H5Error
from h5lite._format import datatypes as types
from h5lite._format.layout import Chunked
from h5lite._format.links import EXTERNAL, HARD, SOFT, Link
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.nodes.node import MAX_NESTING, Node, join_path
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.source import Source
from h5lite._structures.chunk_index import grid
from h5lite._values.groups.attribute_reader import attribute_names
from h5lite._values.groups.descriptions import joined_type, stored_sources
from h5lite._values.groups.reader import members_of, with_view
from h5lite._values.tables.blocks import table_in

_MOST_DETAILED = 1000  # items that get sizes and values, which only the HTML shows
_MOST_CHUNKS_COUNTED = 20_000
_MOST_PREVIEWED, _LONGEST_PREVIEW = 8, 80


class Item(NamedTuple):
    role: str  # "group", "dataset", "attribute", "column", "link" or "more"
    name: str
    summary: str = ""  # the type and shape, or where a link leads
    detail: str = ""
    children: tuple[Item, ...] = ()


def _summary(sources: list[Source], is_reversed: bool = False) -> str:
    shape = sources[0].space.shape
    if shape is None:
        return "<null>"
    sizes = "".join(f" × {size}" for size in shape[:: -1 if is_reversed else 1])
    return f"<{types.type_name(joined_type(sources))}{sizes or ' scalar'}>"


def _preview(source: Source) -> str:
    """The value of something small and simple."""
    is_simple = isinstance(source.type, types.IntegerType | types.FloatType | types.StringType) or types.is_boolean(
        source.type
    )
    if not is_simple or not 0 < source.space.size <= _MOST_PREVIEWED or source.type.size > 1 << 16:
        return ""
    values = decode(source.volume, source.read_raw(), source.type, text=True)
    text = repr((np.char.decode(values, "utf-8", "surrogateescape") if values.dtype.kind == "S" else values).tolist())
    return "= " + (text if len(text) <= _LONGEST_PREVIEW else text[: _LONGEST_PREVIEW - 1] + "…")


def _sizes(datasets: list[StoredDataset]) -> str:
    first, size = datasets[0], sum(dataset.data_bytes for dataset in datasets)
    if not first.shape:
        return _preview(first) if not first.external_files else ""
    if (
        not (isinstance(first.layout, Chunked) and first.filters)
        or prod(grid(first.shape, first.layout.shape)) > _MOST_CHUNKS_COUNTED
    ):
        return byte_count(size)
    stored = sizes_of(datasets).on_disk
    ratio = f" ({size / stored:.1f}×)" if 0 < stored < size else ""
    return f"{byte_count(size)}, {byte_count(stored)} on disk{ratio}"


class Outliner:
    """`most` bounds the items in all, and a tenth of it the items in one list."""

    def __init__(self, attrs: bool = True, members: bool = True, scales: bool = False, most: int | None = None) -> None:
        self._attrs, self._members, self._scales, self._most = attrs, members, scales, most
        self._count = 0
        self._seen: dict[object, str] = {}

    def _room(self) -> int | None:
        return None if self._most is None else max(0, min(self._most // 10, self._most - self._count))

    def _bounded(self, items: list[Item], total: int) -> list[Item]:
        return [*items, Item("more", f"… {total - len(items):,} more")] if total > len(items) else items

    def item(self, node: Node, name: str, depth: int = 0) -> Item:
        try:
            return self._item(node, name, depth)
        except H5Error as error:
            return Item("link", name, f"(unreadable: {error._cause})")

    def _item(self, node: Node, name: str, depth: int) -> Item:
        self._count += 1
        is_detailed = self._count <= _MOST_DETAILED
        attributes = self._attributes(node) if self._attrs else []
        if node.kind == "datatype":
            return Item("dataset", name, f"<datatype {types.type_name(committed_type(node))}>", "", tuple(attributes))
        if node.kind == "dataset" or (not self._scales and node.kind == "group" and table_in(node)):
            sources = stored_sources(node, None)
            detail = _sizes([source for source in sources if isinstance(source, StoredDataset)]) if is_detailed else ""
            summary = _summary(
                sources, len(sources[0].shape) > 1 and with_view(node, None, lambda view: view.is_transposed)
            )
            return Item("dataset", name, summary, detail, (*attributes, *self._columns(joined_type(sources))))
        if node.identity in self._seen:
            return Item("link", name, f"-> {self._seen[node.identity]} (the same group)")
        self._seen[node.identity] = join_path(node.path)
        children = self._children(node, depth) if depth < MAX_NESTING else [Item("more", "…")]
        return Item("group", name, "", "", (*attributes, *children))

    def _children(self, group: Node, depth: int) -> list[Item]:
        room, children = self._room(), list[Item]()
        for link, member in members_of(group, self._scales, room and 3 * room) if room != 0 else ():
            if room is not None and (len(children) >= room or self._count >= 2 * (self._most or 0)):
                return self._bounded(children, len(group.links))
            children.append(self._member(link, member, depth))
        return self._bounded(children, len(group.links) if room is not None and len(group.links) > 3 * room else 0)

    def _member(self, link: Link, member: Node | H5Error, depth: int) -> Item:
        if link.kind == HARD and isinstance(member, Node):
            return self.item(member, link.name, depth + 1)
        self._count += 1
        target = f"-> {':'.join(filter(None, link.target))}" if link.kind in (SOFT, EXTERNAL) else ""
        fault = f"(unreadable: {member._cause})" if isinstance(member, H5Error) else ""
        return Item("link", link.name, f"{target} {fault}".strip())

    def _attributes(self, node: Node) -> list[Item]:
        names = [record.name for record in node.attribute_records()] if self._scales else attribute_names(node)
        items = []
        for name in names[: self._room()]:
            source, self._count = node.require_attribute(name), self._count + 1
            detail = _preview(source) if self._count <= _MOST_DETAILED else ""
            items.append(Item("attribute", name, _summary([source]), detail, tuple(self._columns(source.type))))
        return self._bounded(items, len(names))

    def _columns(self, stored: types.StoredType) -> list[Item]:
        members = stored.members if self._members and isinstance(stored, types.CompoundType) else ()
        items = [
            Item("column", name, f"<{types.type_name(own)}>", "", tuple(self._columns(own)))
            for name, _, own in members[: self._room()]
        ]
        self._count += len(items)
        return self._bounded(items, len(members))
