"""Telling what an object is read as: by a convention, by its hint, or by its stored type alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from h5lite._format import datatypes as types
from h5lite._hints.hint import NO_HINT, Hint, StaleHintError
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.source import Source
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.convention import Convention, Member, ReadNode
from h5lite._values.tables.blocks import table_in
from h5lite._values.tables.reader import TableView
from h5lite._values.view import StoredView, View

Result = TypeVar("Result")

_conventions: list[Convention] = []


def use_conventions(conventions: Iterable[Convention]) -> None:
    """The verbs hand them in, since they lie above this layer."""
    _conventions[:] = conventions


def fixes_stored_type(attrs: Mapping[Any, Any]) -> bool:
    return any(name in attrs for convention in _conventions for name in convention.typed_attributes)


def is_local_attribute(name: str) -> bool:
    return any(name.startswith(convention.local_attributes) for convention in _conventions)


def is_hidden(node: Node) -> bool:
    return labels.is_bookkeeping(node) or any(convention.hides(node) for convention in _conventions)


def in_order(group: Node, members: dict[str, Member]) -> dict[str, Member]:
    for convention in _conventions:
        members = convention.in_order(group, members)
    return members


def reads_as_stored(group: Node) -> bool:
    return any(convention.reads_as_stored(group) for convention in _conventions)


def source_view(source: Source, hint: Hint) -> View:
    """`hint` is current."""
    if source.space.shape is None:
        return View(source)
    is_complex = types.complex_part(source.type) and (hint.values is not None or hint.container is None)
    if (isinstance(source.type, types.CompoundType) and not is_complex) or hint.width == 0:
        return TableView([(source, hint)], hint)
    return ArrayView(source, hint)


def special_view(node: Node, read_node: ReadNode) -> View | None:
    """The view of a convention's value, or of a group that is read as one table."""
    for convention in _conventions if node.kind != "datatype" else ():
        if view := convention.view(node, read_node):
            return view
    return table_in(node) if node.kind == "group" else None


def use_source(source: Source, hint: Hint, use: Callable[[View], Result], as_stored: bool) -> Result:
    """If the hint proves stale on the way, start over without."""
    if as_stored and source.space.shape is not None:
        return use(StoredView(source))
    if hint:
        with suppress(StaleHintError):
            return use(source_view(source, hint))
    return use(source_view(source, NO_HINT))
