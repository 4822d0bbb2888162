"""From an object in a file to a Python value: choosing its view, and walking groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from h5lite._errors import About, H5Error, NotADatasetError, add_way_out, warn
from h5lite._format.links import Link
from h5lite._hints.hint import NO_HINT, Hint, StaleHintError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import current_hint, read_hint
from h5lite._objects.nodes.node import BrokenLinkError, Node, check_nesting, join_path
from h5lite._objects.nodes.source import Source
from h5lite._values import recognition
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.columns import literals
from h5lite._values.convention import ReadNode
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.picks import Window
from h5lite._values.view import SKIPPED, View

Result = TypeVar("Result")
_AS_STORED = Scope.of("stored", is_reading=True)


def _read_whole(node: Node) -> Any:
    return Reader(Request()).read_referenced(node)


def with_view(
    node: Node,
    attr: str | None,
    use: Callable[[View], Result],
    as_stored: bool = False,
    read_node: ReadNode = _read_whole,
) -> Result:
    """Use the view of a dataset or an attribute."""
    if attr is None and not as_stored and (special := recognition.special_view(node, read_node)):
        with suppress(StaleHintError):
            return use(special)
        raise NotADatasetError("another program has changed this frame's blocks. Read them one by one")
    source: Source = StoredDataset(node) if attr is None else node.require_attribute(attr)
    return recognition.use_source(source, current_hint(node, source), use, as_stored)


def is_leaf(node: Node) -> bool:
    """Whether it is read as one value with a shape, and not as a container."""
    kind = node.kind
    return kind == "dataset" or (kind == "group" and recognition.special_view(node, _read_whole) is not None)


def members_of(
    group: Node, with_bookkeeping: bool = False, most: int | None = None
) -> Iterator[tuple[Link, Node | H5Error]]:
    """Each member that a listing shows, with its object, or with the reason why that can't be reached."""
    for link in group.preloaded_links(None if most is None else group.links.first(most)):
        try:
            node = group.follow(link)
            if with_bookkeeping or not recognition.is_hidden(node):
                yield link, node
        except H5Error as error:
            yield link, About(join_path((*group.path, link.name))).tell(error)


class Request(NamedTuple):
    """What a call asks of every dataset that it reads."""

    window: Window | None = None
    columns: list[Any] | None = None


class Reader:
    """One call's walk. A group that several links lead to is read once."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._ancestors: list[object] = []
        self._containers: dict[object, Any] = {}

    def read(self, node: Node, attr: str | None, scope: Scope) -> Any:
        """SKIPPED if `as_` leaves nothing."""
        as_stored = scope.rules is not None and scope.overall.word == "stored"
        if attr is None and node.kind == "group" and (as_stored or not is_leaf(node)):
            return self._read_group(node, scope, as_stored)

        def use(view: View) -> Any:
            value = self._read_view(view, scope)
            if view.has_attrs and attr is None and is_pandas(value, "DataFrame", "Series"):
                value.attrs = read_attributes(node, scope, for_pandas=True)
            return value

        return with_view(node, attr, use, as_stored, self.read_referenced)

    def read_referenced(self, node: Node) -> Any:
        """An object that a convention's value refers to. It is read whole, whatever part of that was asked for."""
        if self._request != Request():
            return Reader(Request()).read_referenced(node)
        if node.identity in self._containers:
            return self._containers[node.identity]
        value = self.read(node, None, NO_CHOICES)
        if isinstance(value, list) and value:
            self._containers[node.identity] = value
        return value

    def _read_view(self, view: View, scope: Scope) -> Any:
        window, columns = self._request
        if window is not None and (view.shape or not self._ancestors):
            try:
                return view.read(window.pick(view.shape), scope, columns)
            except IndexError as error:
                place = (
                    f"{view.source.volume.location.label}: {join_path(view.source.node.path)}: "
                    if isinstance(view.source, StoredDataset)
                    else ""
                )
                raise IndexError(f"{place}{error}") from None
        return view.read(None, scope, columns)

    def _read_group(self, group: Node, scope: Scope, as_stored: bool) -> Any:
        if self._request.columns is not None:
            raise NotADatasetError("`columns` picks the columns of a frame, and this is a group. Name the frame")
        key = group.identity, scope.named, scope.inherited
        if key not in self._containers:
            check_nesting(len(self._ancestors))
            self._ancestors.append(group.identity)
            hint = NO_HINT if as_stored else read_hint(group)
            if not as_stored and recognition.reads_as_stored(group):
                scope = _AS_STORED
            keys, values = _keys_in(hint), {}
            for link, member in members_of(group):
                value = self._read_member(group, link, member, scope.member(keys.get(link.name, link.name), link.name))
                if value is not SKIPPED:
                    values[link.name] = value
            self._ancestors.pop()
            if not as_stored:
                values = recognition.in_order(group, values)
            self._containers[key] = _container(values, hint, keys, group)
        return self._containers[key]

    def _read_member(self, group: Node, link: Link, member: Node | H5Error, scope: Scope) -> Any:
        if scope.named is not None and scope.named.word == "skip":
            return SKIPPED
        if isinstance(member, BrokenLinkError) or (
            isinstance(member, Node) and member.kind == "group" and member.identity in self._ancestors
        ):
            cause = member._cause if isinstance(member, H5Error) else "it leads back to a group that holds it"
            warn(f"{group.volume.location.label}: {join_path((*group.path, link.name))} is skipped: {cause}")
            return SKIPPED
        try:
            if isinstance(member, H5Error):
                raise member
            return SKIPPED if member.kind == "datatype" else self.read(member, None, scope)
        except H5Error as error:
            add_way_out(error, f"To read the rest, pass as_={{{link.name!r}: 'skip'}}")
            raise About(join_path((*group.path, link.name))).tell(error) from error.__cause__


def _keys_in(hint: Hint) -> dict[str, Any]:
    """The mapping keys that are not their members' names."""
    with suppress(StaleHintError):
        return {name: literals.from_literal(key) for name, key in hint.keys.listed.items()}
    return {}


def list_class(group: Node) -> type | None:
    """list or tuple, if the group still holds exactly what one was stored as."""
    kind = read_hint(group).container
    if kind not in ("list", "tuple"):
        return None
    found = {link.name for link, _ in members_of(group)}
    if found != set(map(str, range(len(found)))):
        return None
    return list if kind == "list" else tuple


def _container(values: dict[str, Any], hint: Hint, keys: dict[str, Any], group: Node) -> Any:
    if hint.container and (kind := list_class(group)):
        return kind(values[name] for name in sorted(values, key=int))
    keyed = {keys.get(name, name): value for name, value in values.items()} if keys else values
    return keyed if len(keyed) == len(values) else values
