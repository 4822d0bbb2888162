"""What `h5_read` would return for an object, told from metadata and labels."""

from __future__ import annotations

from collections.abc import Iterator

from h5lite._errors import H5Error, NotFoundError, UnsupportedError
from h5lite._format import datatypes as types
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, Path
from h5lite._objects.nodes.source import Source
from h5lite._objects.nodes.walk import path_of
from h5lite._values.columns import literals
from h5lite._values.datatype import Datatype
from h5lite._values.groups.containers import list_class
from h5lite._values.lookup import is_leaf, members_of, shown_names, special_view, with_view

_MOST_REVISITED = 100_000  # names listed again, under further links to groups that were listed already


def is_container(node: Node, attr: str | None = None) -> bool:
    return attr is None and node.kind == "group" and not is_leaf(node)


def class_of(node: Node, attr: str | None) -> str:
    if is_container(node, attr):
        wrapper = read_hint(node).wrapper
        return literals.wrapper_name(wrapper) if wrapper else (list_class(node) or dict).__name__
    return with_view(node, attr, lambda view: view.value_class())


def stored_sources(node: Node, attr: str | None) -> list[Source]:
    """One, except for a group that is read as one value."""
    if attr is not None:
        return [node.require_attribute(attr)]
    view = special_view(node) if node.kind == "group" else None
    return view.sources if view else [StoredDataset(node)]


def stored_type(node: Node, attr: str | None) -> types.StoredType:
    """Of a frame in several datasets, a compound of its columns."""
    view = special_view(node) if node.kind == "group" and attr is None else None
    return view.stored_type if view else stored_sources(node, attr)[0].type


def datatype_of(node: Node, attr: str | None) -> Datatype:
    if attr is None and node.kind == "datatype":
        return Datatype(committed_type(node), path_of(node.volume, node.address))
    committed = None if node.kind == "group" and attr is None else stored_sources(node, attr)[0].committed
    return Datatype(stored_type(node, attr), None if committed is None else path_of(node.volume, committed))


def type_name_of(node: Node, attr: str | None) -> str:
    if attr is None and node.kind == "datatype":
        return types.type_name(committed_type(node))
    is_null = (attr is not None or node.kind != "group") and stored_sources(node, attr)[0].space.shape is None
    return "null" if is_null else types.type_name(stored_type(node, attr))


def list_paths(group: Node, recursive: bool, with_bookkeeping: bool) -> Iterator[Path]:
    """A link that leads nowhere is listed. One that leads back up is listed, but not entered."""
    if not (is_container(group) or (with_bookkeeping and group.kind == "group")):
        return iter(())
    if recursive or with_bookkeeping:
        return _walk(group, recursive, with_bookkeeping)
    return ((*group.path, name) for name in shown_names(group))


def _walk(group: Node, recursive: bool, with_bookkeeping: bool) -> Iterator[Path]:
    entered, revisited = set[object](), 0
    pending: list[tuple[Node, tuple[object, ...]]] = [(group, (group.identity,))]
    while pending:
        node, ancestors = pending.pop()
        is_again = node.identity in entered
        entered.add(node.identity)
        with node.about:
            for link, member in members_of(node, with_bookkeeping):
                yield (*node.path, link.name)
                revisited += is_again
                if isinstance(member, H5Error):
                    if recursive and not isinstance(member, NotFoundError | UnsupportedError):
                        raise member
                elif recursive and member.kind == "group" and member.identity not in ancestors:
                    is_new = member.identity not in entered or revisited < _MOST_REVISITED
                    if is_new and (with_bookkeeping or is_container(member)):
                        pending.append((member, (*ancestors, member.identity)))
