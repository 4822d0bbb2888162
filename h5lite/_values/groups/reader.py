"""From an object in a file to a Python value, group by group."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Set
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from h5lite._errors import About, H5Error, NotADatasetError, add_way_out, warn
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import BrokenLinkError, Node, check_nesting, join_path
from h5lite._structures.volume import Volume
from h5lite._values.cells import is_pandas
from h5lite._values.choices import Scope
from h5lite._values.columns import literals
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.containers import container, key_of, list_length
from h5lite._values.groups.siblings import read_siblings
from h5lite._values.lookup import followed, is_leaf, shown_links, with_view
from h5lite._values.picks import Pick, Window
from h5lite._values.view import SKIPPED, View

if TYPE_CHECKING:
    from h5lite._values.queries.search import Query

_MANY_MEMBERS = 16
_MANY_ELEMENTS = 1 << 12  # with fewer, it isn't worth finding their dtype to know their size in advance


class Request(NamedTuple):
    """What a call asks of a value. A dict passes its window on to each member that has an axis."""

    window: Window | None = None
    columns: list[Any] | None = None
    query: Query | None = None
    is_passed_on: bool = False


class Reader:
    """One call's walk. A group that several links lead to is read once, and `max_read_bytes` bounds all together."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._ancestors: list[object] = []
        self._containers: dict[object, Any] = {}
        self._result_bytes = 0

    def read(self, node: Node, attr: str | None, scope: Scope) -> Any:
        """SKIPPED if `as_` leaves nothing."""
        return self._read(node, attr, scope, self._request)

    def _read(self, node: Node, attr: str | None, scope: Scope, request: Request) -> Any:
        as_stored = scope.rules is not None and scope.overall.word == "stored"
        if attr is None and node.kind == "group" and (as_stored or not is_leaf(node)):
            value = self._read_group(node, scope, request, as_stored)
        else:
            value = self._read_leaf(node, attr, scope, request, as_stored)
        return value if value is SKIPPED else scope.built(value)

    def _read_leaf(self, node: Node, attr: str | None, scope: Scope, request: Request, as_stored: bool) -> Any:
        def use(view: View) -> Any:
            value = self._read_view(view, _pick(view, request, scope), scope, request.columns)
            if view.has_attrs and attr is None and is_pandas(value, "DataFrame", "Series"):
                value.attrs = read_attributes(node, scope, for_pandas=True)
            return value

        return with_view(node, attr, use, as_stored)

    def _read_view(self, view: View, pick: Pick | None, scope: Scope, columns: list[Any] | None) -> Any:
        volume = view.source.volume
        if self._result_bytes and columns is None and scope.rules is None:
            volume.afford(self._result_bytes + _size_in_advance(view, pick))
        value = view.read(pick, scope, columns)
        self._count(volume, _size_of(value, exactly=volume.access.max_read_bytes is not None))
        return value

    def _count(self, volume: Volume, size: int) -> None:
        self._result_bytes += size
        volume.afford(self._result_bytes)

    def _read_group(self, group: Node, scope: Scope, request: Request, as_stored: bool) -> Any:
        hint = NO_HINT if as_stored else read_hint(group)
        if request.window and hint.container and (count := list_length(group)) is not None:
            return self._read_window_of_list(group, count, scope, request)
        if request.columns is not None or request.query is not None:
            wanted = "`columns` picks the columns" if request.query is None else "`where` picks the rows"
            raise NotADatasetError(f"{wanted} of a frame, and this is a group. Name the frame")
        key = group.identity, scope.named, scope.inherited, request.window
        if key not in self._containers:
            values = self._read_all_members(group, hint, scope, request._replace(is_passed_on=True), as_stored)
            body = container(values, hint, group)
            self._containers[key] = body if request.window else literals.wrapped(body, hint)
        return self._containers[key]

    def _read_all_members(
        self, group: Node, hint: Hint, scope: Scope, request: Request, as_stored: bool
    ) -> dict[str, Any]:
        links, values = group.all_links(), dict[str, Any]()
        if not as_stored:
            links = shown_links(group, links)
        if len(links) >= _MANY_MEMBERS and scope.rules is None and request.window is None:
            for some in read_siblings(group, links):
                values |= some
                self._count(group.volume, _size_of(next(iter(some.values())), False) * len(some))
        rest = followed(group, [link for link in links if link.name not in values], as_stored=as_stored)
        values |= self._read_members(group, ((link.name, member) for link, member in rest), hint, scope, request)
        return {link.name: values[link.name] for link in links if link.name in values}

    def _read_window_of_list(self, group: Node, count: int, scope: Scope, request: Request) -> Any:
        """A list that is stored as a group is picked from as one that is a dataset."""
        assert request.window is not None
        first, within = request.window.split()
        (picked,) = first.pick((count,)).axes
        inner = request._replace(window=within, is_passed_on=False)
        if isinstance(picked, int):
            return next(iter(self.read_items(group, [picked], scope, inner)), SKIPPED)
        return self.read_items(group, picked, scope, inner)

    def read_items(self, group: Node, positions: Iterable[int], scope: Scope, request: Request) -> Any:
        """These items of a list or a tuple that is stored as a group."""
        names = list(map(str, positions))
        values = self._read_members(group, ((name, _member(group, name)) for name in names), NO_HINT, scope, request)
        items = [values[name] for name in names if name in values]
        return tuple(items) if read_hint(group).container == "tuple" else items

    def _read_members(
        self,
        group: Node,
        members: Iterable[tuple[str, Node | H5Error]],
        hint: Hint,
        scope: Scope,
        request: Request,
    ) -> dict[str, Any]:
        check_nesting(len(self._ancestors))
        self._ancestors.append(group.identity)
        values = {}
        for name, member in members:
            own = scope if scope.rules is None else scope.member(key_of(hint, name), name)
            if (own.named is not None and own.named.word == "skip") or self._is_passed_over(group, name, member):
                continue
            try:
                if isinstance(member, H5Error):
                    raise member
                value = self._read(member, None, own, request)
            except H5Error as error:
                add_way_out(error, f"To read the rest, pass as_={{{name!r}: 'skip'}}")
                raise About(join_path((*group.path, name))).tell(error) from error.__cause__
            if value is not SKIPPED:
                values[name] = value
        self._ancestors.pop()
        return values

    def _is_passed_over(self, group: Node, name: str, member: Node | H5Error) -> bool:
        """Whether the link stands for no value."""
        if isinstance(member, BrokenLinkError):
            cause = member._cause
        elif isinstance(member, Node) and member.kind == "group" and member.identity in self._ancestors:
            cause = "it leads back to a group that holds it"
        else:
            return isinstance(member, Node) and member.kind == "datatype"
        warn(f"{group.volume.location.label}: {join_path((*group.path, name))} is skipped: {cause}")
        return True


def _member(group: Node, name: str) -> Node:
    child = group.child(name)
    if child is None:
        raise group.missing((name,))
    return child


def _pick(view: View, request: Request, scope: Scope) -> Pick | None:
    pick = None
    if request.window is not None and (view.shape or not request.is_passed_on):
        pick = request.window.pick(view.shape)
    if request.query is None:
        return pick
    from h5lite._values.queries.search import narrowed

    return narrowed(view, request.query, pick, scope, request.columns)


def _size_in_advance(view: View, pick: Pick | None) -> int:
    """The least that a large value will take. A sparse matrix has fewer elements than its shape says."""
    shape = view.lazy_shape
    elements = prod(shape if pick is None else Pick(pick.axes[: len(shape)]).shape)
    return elements * view.dtype.itemsize if _MANY_ELEMENTS < elements <= view.source.space.size else 0


def _size_of(value: Any, exactly: bool) -> int:
    """The bytes of its elements. Going through Python objects takes time, which only a limit that was set is worth."""
    if isinstance(value, np.ndarray) and not (exactly and value.dtype.hasobject):
        return value.nbytes
    if isinstance(value, str | bytes | bytearray):
        return len(value)
    if isinstance(value, list | tuple | np.ndarray):
        items = value.flat if isinstance(value, np.ndarray) else value
        return sum(_size_of(item, True) for item in items) if exactly else 8 * len(value)
    if exactly and isinstance(value, Mapping | Set | deque):  # in a mixed cell
        return _size_of(list(value.items() if isinstance(value, Mapping) else value), True)
    if is_pandas(value, "DataFrame"):
        return sum(_size_of(column, True) for _, column in value.items()) if exactly else 8 * int(value.size)
    if is_pandas(value, "Series", "Index") and exactly and value.dtype.kind == "O":
        return _size_of(value.tolist(), True)
    width = getattr(getattr(value, "dtype", None), "itemsize", 8)
    return int(width * getattr(value, "size", 1)) if hasattr(value, "dtype") and not isinstance(value, type) else 8
