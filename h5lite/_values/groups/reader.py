"""From an object in a file to a Python value, group by group."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from h5lite._errors import About, H5Error, NotADatasetError, add_way_out, warn
from h5lite._format.links import Link
from h5lite._hints.hint import NO_HINT, Hint, StaleHintError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import BrokenLinkError, Node, check_nesting, join_path
from h5lite._values.cells import is_pandas
from h5lite._values.choices import Scope
from h5lite._values.columns import literals
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.lookup import is_leaf, members_of, with_view
from h5lite._values.picks import Window
from h5lite._values.view import SKIPPED, View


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

        return with_view(node, attr, use, as_stored)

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
            keys, values = _keys_in(hint), {}
            for link, member in members_of(group, as_stored=as_stored):
                value = self._read_member(group, link, member, scope.member(keys.get(link.name, link.name), link.name))
                if value is not SKIPPED:
                    values[link.name] = value
            self._ancestors.pop()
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


# For modules that still import them from here.
__all__ = ["Reader", "Request", "is_leaf", "list_class", "members_of", "with_view"]
