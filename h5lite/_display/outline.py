"""What a tree shows of a file, as plain records."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from h5lite._display.item import Item, Preview
from h5lite._errors import H5Error
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.links import EXTERNAL, HARD, SOFT, Link
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.nodes.node import MAX_NESTING, Node, join_path
from h5lite._values.groups.attribute_reader import attribute_names
from h5lite._values.lookup import is_leaf, members_of, special_view


class Shown(NamedTuple):
    """The options of `h5_str`."""

    attrs: bool = True
    members: bool = True
    scales: bool = False


def _summary(stored: types.StoredType, shape: Shape | None) -> str:
    if shape is None:
        return "<null>"
    sizes = "".join(f" × {size}" for size in shape)
    return f"<{types.type_name(stored)}{sizes or ' scalar'}>"


def _type_and_shape(node: Node) -> tuple[types.StoredType, Shape | None]:
    """With the axes of the value, where another library's convention gives it others than the stored ones."""
    if view := special_view(node):
        return view.stored_type, view.lazy_shape
    dataset = StoredDataset(node)
    return dataset.type, dataset.space.shape


def _no_preview(node: Node, attr: str | None) -> Preview:
    return Preview()


class Outliner:
    """`most` bounds the items in all, and a tenth of it the items in one list."""

    def __init__(
        self, shown: Shown, most: int | None = None, preview: Callable[[Node, str | None], Preview] = _no_preview
    ) -> None:
        self._attrs, self._members, self._scales = shown
        self._most, self._preview = most, preview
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
        attributes = self._attributes(node) if self._attrs else []
        if node.kind == "datatype":
            return Item("dataset", name, f"<datatype {types.type_name(committed_type(node))}>", tuple(attributes))
        if node.kind == "dataset" or (not self._scales and is_leaf(node)):
            return self._value("dataset", name, *_type_and_shape(node), self._preview(node, None), attributes)
        if node.identity in self._seen:
            return Item("link", name, f"-> {self._seen[node.identity]} (the same group)")
        self._seen[node.identity] = join_path(node.path)
        children = self._children(node, depth) if depth < MAX_NESTING else [Item("more", "…")]
        return Item("group", name, "", (*attributes, *children), self._preview(node, None))

    def _value(
        self, role: str, name: str, stored: types.StoredType, shape: Shape | None, preview: Preview, above: list[Item]
    ) -> Item:
        if not self._members:
            preview = preview._replace(columns=())
        columns = [] if preview.columns else self._columns(stored)
        return Item(role, name, _summary(stored, shape), (*above, *columns), preview)

    def _children(self, group: Node, depth: int) -> list[Item]:
        room, children = self._room(), list[Item]()
        if self._most is None or room is None:
            return [self._member(link, member, depth) for link, member in members_of(group, self._scales)]
        if room == 0:
            return self._bounded(children, len(group.links))
        surveyed = 3 * room  # some links may lead to bookkeeping
        for link, member in members_of(group, self._scales, surveyed):
            if len(children) >= room or self._count >= 2 * self._most:
                return self._bounded(children, len(group.links))
            children.append(self._member(link, member, depth))
        return self._bounded(children, len(group.links)) if len(group.links) > surveyed else children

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
            items.append(self._value("attribute", name, source.type, source.space.shape, self._preview(node, name), []))
        return self._bounded(items, len(names))

    def _columns(self, stored: types.StoredType) -> list[Item]:
        members = stored.members if self._members and isinstance(stored, types.CompoundType) else ()
        items = [
            Item("column", name, f"<{types.type_name(own)}>", tuple(self._columns(own)))
            for name, _, own in members[: self._room()]
        ]
        self._count += len(items)
        return self._bounded(items, len(members))
