"""Finding an object's view, and a group's members: by a convention, by a hint, or by what is stored alone."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

from h5lite._errors import About, H5Error, NotADatasetError
from h5lite._format import datatypes as types
from h5lite._format.links import Link
from h5lite._hints.hint import NO_HINT, Hint, StaleHintError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.virtual import missing_sources_as_fill
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import current_hint
from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import Attribute, Node, join_path
from h5lite._objects.nodes.source import Source
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.recognition import conventions_of, conventions_of_attribute, is_plain
from h5lite._values.tables.blocks import is_table, table_in
from h5lite._values.tables.h5col.member import column_in_table
from h5lite._values.view import StoredView, View

Result = TypeVar("Result")


def source_view(source: Source, hint: Hint = NO_HINT) -> View:
    """With no convention. `hint` is current."""
    if source.space.shape is None:
        return View(source)
    is_complex = types.complex_part(source.type) and (hint.values is not None or hint.container is None)
    if (isinstance(source.type, types.CompoundType) and not is_complex) or hint.width == 0:
        from h5lite._values.tables.reader import TableView

        return TableView([(source, hint)], hint)
    return ArrayView(source, hint)


def special_view(node: Node) -> View | None:
    """The view of a convention's value, or of a group that is read as one table."""
    if node.kind != "datatype":
        for convention in conventions_of(node):
            if view := convention.view(node):
                return view
    return table_in(node) if node.kind == "group" else column_in_table(node)


def _use_source(source: Source, hint: Hint, use: Callable[[View], Result], as_stored: bool) -> Result:
    """If the hint proves stale on the way, start over without."""
    if as_stored and source.space.shape is not None:
        with missing_sources_as_fill():
            return use(StoredView(source))
    if hint:
        with suppress(StaleHintError):
            return use(source_view(source, hint))
    return use(source_view(source))


def use_attribute(node: Node, attribute: Attribute, use: Callable[[View], Result], as_stored: bool = False) -> Result:
    hint = current_hint(node, attribute)
    if not (as_stored or hint):
        for convention in conventions_of_attribute(node, attribute):
            if view := convention.attribute_view(node, attribute):
                return use(view)
    return _use_source(attribute, hint, use, as_stored)


def with_view(node: Node, attr: str | None, use: Callable[[View], Result], as_stored: bool = False) -> Result:
    """Use the view of an attribute, or of an object that is a leaf."""
    if attr is not None:
        return use_attribute(node, node.require_attribute(attr), use, as_stored)
    if not as_stored and (special := special_view(node)):
        with suppress(StaleHintError):
            return use(special)
        raise NotADatasetError("another program has changed this frame's blocks. Read them one by one")
    dataset = StoredDataset(node)
    return _use_source(dataset, current_hint(node, dataset), use, as_stored)


def is_leaf(node: Node) -> bool:
    """Whether it is read as one value with a shape, and not as a container."""
    if node.kind != "group":
        return node.kind == "dataset"
    return any(convention.is_value(node) for convention in conventions_of(node)) or is_table(node)


def shown_links(group: Node, links: list[Link]) -> list[Link]:
    """As the group's conventions show them. Those to h5lite's own labels are still among them."""
    for convention in conventions_of(group):
        links = convention.members(group, links)
    return links


def _is_hidden(node: Node, as_stored: bool) -> bool:
    if labels.is_bookkeeping(node):
        return True
    return not as_stored and any(convention.hides(node) for convention in conventions_of(node))


def members_of(
    group: Node, with_bookkeeping: bool = False, most: int | None = None, as_stored: bool = False
) -> Iterator[tuple[Link, Node | H5Error]]:
    """Each member that a listing shows, in order, with its object, or with the reason why that can't be reached."""
    links = group.all_links() if most is None else group.links.first(most)
    shown = links if with_bookkeeping or as_stored else shown_links(group, links)
    return followed(group, shown, with_bookkeeping, as_stored)


def followed(
    group: Node, links: list[Link], with_bookkeeping: bool = False, as_stored: bool = False
) -> Iterator[tuple[Link, Node | H5Error]]:
    """As `members_of`, for some of the links."""
    for link in group.preloaded_links(links):
        try:
            node = group.follow(link)
            if with_bookkeeping or not _is_hidden(node, as_stored):
                yield link, node
        except H5Error as error:
            yield link, About(join_path((*group.path, link.name))).tell(error)


def shown_names(group: Node) -> list[str]:
    """As `members_of` gives them. Without a convention, only the headers of what may be labels are read."""
    if not is_plain(group):
        return [link.name for link, _ in members_of(group)]
    names = group.links.names()
    likely = (name for name in names if ("names" in name or "_levels" in name) and labels.may_be_label(name))
    hidden = {name for name in likely if (node := child_of(group, name)) and labels.is_bookkeeping(node)}
    return [name for name in names if name not in hidden] if hidden else names


def member_count(group: Node) -> int:
    if group.links.may_mention(b"names", b"_levels") or not is_plain(group):
        return len(shown_names(group))
    return len(group.links)


def hidden_attributes(node: Node, as_stored: bool = False) -> set[str]:
    conventions = [] if as_stored else conventions_of(node)
    return labels.hidden_attributes(node).union(*(convention.hidden_attributes(node) for convention in conventions))
