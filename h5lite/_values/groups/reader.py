"""From an object in a file to a Python value: choosing its view, and walking groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np

from h5lite._conventions.matlab import views as matlab
from h5lite._errors import About, H5Error, NotADatasetError, warn
from h5lite._format import datatypes as types
from h5lite._format.links import Link
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint import is_split_table, read_hint
from h5lite._objects.nodes.node import Attribute, BrokenLinkError, Node, check_nesting, join_path
from h5lite._objects.nodes.plan import Hint
from h5lite._objects.nodes.source import Source
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import StaleHintError, advice, is_pandas
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_list
from h5lite._values.fingerprint import if_current
from h5lite._values.picks import Window
from h5lite._values.tables.reader import TableView
from h5lite._values.tables.writer import block_name
from h5lite._values.view import SKIPPED, StoredView, View

Result = TypeVar("Result")
_AS_STORED = Scope.of("stored", is_reading=True)


def source_view(source: Source, hint: Hint) -> View:
    """`hint` is current, or empty."""
    if source.space.shape is None:
        return View(source)
    stored = source.type
    is_complex = types.complex_part(stored) and ("values" in hint or "class" not in hint)
    if (isinstance(stored, types.CompoundType) and not is_complex) or hint.get("width") == 0:
        return TableView([(source, hint)], hint)
    return ArrayView(source, hint)


def _split_table(group: Node, hint: Hint) -> TableView:
    blocks: list[tuple[Source, Hint]] = []
    with advice:
        for number in range(hint["blocks"]):
            node = group.child(block_name(number))
            if node is None or node.kind != "dataset":
                raise StaleHintError
            dataset = StoredDataset(node)
            blocks.append((dataset, if_current(read_hint(node), dataset)))
    if not blocks or not all(own for _, own in blocks) or len({block.shape[1:] for block, _ in blocks}) > 1:
        raise StaleHintError
    return TableView(blocks, hint)


def table_in(group: Node) -> TableView | None:
    """The frame that a group stands for, if it stands for one."""
    hint = read_hint(group)
    with suppress(StaleHintError):
        return _split_table(group, hint) if is_split_table(hint) else None
    return None


def _special_view(node: Node, read_node: matlab.ReadNode | None = None) -> View | None:
    """The view of a MATLAB value, or of a group that is read as one value."""
    name = matlab.class_of(node)
    if name is not None and node.kind != "datatype":
        return matlab.view_of(node, name, read_node or Reader(Request()).read_referenced)
    return table_in(node) if node.kind == "group" else None


def with_view(
    node: Node,
    attr: str | None,
    use: Callable[[View], Result],
    as_stored: bool = False,
    read_node: matlab.ReadNode | None = None,
) -> Result:
    """Use the view of a dataset or an attribute. If its hint proves stale on the way, start over without."""
    if attr is not None:
        source: Source = node.require_attribute(attr)
        hint = if_current(read_hint(node).get("attrs", {}).get(attr), source)
    elif not as_stored and (special := _special_view(node, read_node)):
        with suppress(StaleHintError):
            return use(special)
        raise NotADatasetError("another program has changed this frame's blocks. Read them one by one")
    else:
        source = StoredDataset(node)
        hint = if_current(read_hint(node), source)
    return _with_source(source, hint, use, as_stored)


def _with_source(source: Source, hint: Hint, use: Callable[[View], Result], as_stored: bool) -> Result:
    if as_stored and source.space.shape is not None:
        return use(StoredView(source))
    if hint:
        try:
            return use(source_view(source, hint))
        except StaleHintError:
            pass
    return use(source_view(source, {}))


def is_leaf(node: Node) -> bool:
    """Whether it is read as one value with a shape, and not as a container."""
    kind = node.kind
    return kind == "dataset" or (kind == "group" and _special_view(node) is not None)


def members_of(
    group: Node, with_bookkeeping: bool = False, most: int | None = None
) -> Iterator[tuple[Link, Node | H5Error]]:
    """Each member that a listing shows, with its object, or with the reason why that can't be reached."""
    for link in group.preloaded_links(None if most is None else group.links.first(most)):
        try:
            node = group.follow(link)
            if with_bookkeeping or not (labels.is_bookkeeping(node) or matlab.is_hidden(node)):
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
        """An item of a MATLAB cell or struct array. It is read whole, whatever part of the array was asked for."""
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
            hint, saved_as = ({}, None) if as_stored else (read_hint(group), matlab.class_of(group))
            if saved_as not in (None, "struct"):
                matlab.warn_undecoded(group, saved_as or "")
                scope = _AS_STORED
            keys, values = _keys_in(hint), {}
            for link, member in members_of(group):
                value = self._read_member(group, link, member, scope.member(keys.get(link.name, link.name), link.name))
                if value is not SKIPPED:
                    values[link.name] = value
            self._ancestors.pop()
            if saved_as == "struct":
                values = matlab.in_field_order(group, values)
            self._containers[key] = _container(values, hint, keys, group)
        return self._containers[key]

    def _read_member(self, group: Node, link: Link, member: Node | H5Error, scope: Scope) -> Any:
        if scope.named is not None and scope.named.word == "skip":
            return SKIPPED
        if isinstance(member, BrokenLinkError) or (
            isinstance(member, Node) and member.kind == "group" and member.identity in self._ancestors
        ):
            cause = (
                member.args[0].partition(". ")[0]
                if isinstance(member, H5Error)
                else "it leads back to a group that holds it"
            )
            warn(f"{group.volume.location.label}: {join_path((*group.path, link.name))} is skipped: {cause}")
            return SKIPPED
        try:
            if isinstance(member, H5Error):
                raise member
            return SKIPPED if member.kind == "datatype" else self.read(member, None, scope)
        except H5Error as error:
            if "To read the rest" not in error.args[0]:
                error.args = (f"{error.args[0]}. To read the rest, pass as_={{{link.name!r}: 'skip'}}",)
            raise About(join_path((*group.path, link.name))).tell(error) from error.__cause__


def _keys_in(hint: Hint) -> dict[str, Any]:
    """The mapping keys that are not their members' names."""
    with suppress(StaleHintError), advice:
        return {name: literals.from_literal(key[0]) for name, key in hint.get("keys", {}).items()}
    return {}


def list_class(group: Node) -> type | None:
    """list or tuple, if the group still holds exactly what one was stored as."""
    kind = read_hint(group).get("class")
    if kind not in ("list", "tuple"):
        return None
    found = {link.name for link, _ in members_of(group)}
    return None if found != set(map(str, range(len(found)))) else list if kind == "list" else tuple


def _container(values: dict[str, Any], hint: Hint, keys: dict[str, Any], group: Node) -> Any:
    if "class" in hint and (kind := list_class(group)):
        return kind(values[name] for name in sorted(values, key=int))
    keyed = {keys.get(name, name): value for name, value in values.items()} if keys else values
    return keyed if len(keyed) == len(values) else values


def attribute_names(node: Node) -> list[str]:
    records = node.attribute_records()
    hidden = labels.hidden_attributes(node) if records else set()
    return [record.name for record in records if record.name not in hidden]


def read_attributes(node: Node, scope: Scope, for_pandas: bool = False) -> dict[Any, Any]:
    """For a frame's `.attrs`, arrays with no hint become lists: pandas can't compare arrays there."""
    records, values = node.attribute_records(), dict[Any, Any]()
    hidden, hints = labels.hidden_attributes(node) if records else set(), read_hint(node).get("attrs", {})
    for record in records:
        name = key = record.name
        if name in hidden:
            continue
        with suppress(StaleHintError), advice:
            key = literals.from_literal(hints[name]["key"]) if name in hints and "key" in hints[name] else name
        own = scope.attribute(key) if for_pandas else scope.member(key, f"@{key}")
        if own.named is not None and own.named.word == "skip":
            continue
        with About(part=f"attribute {name!r}"):
            source = Attribute(node.volume, record)
            hint = if_current(hints.get(name), source)
            value = _with_source(source, hint, lambda view: view.read(None, own), own.overall.word == "stored")  # noqa: B023
        if (
            for_pandas
            and not hint
            and own.overall.word == "auto"
            and (isinstance(value, np.ndarray) or is_pandas(value, "Categorical"))
        ):
            value = _as_lists(value)
        if value is not SKIPPED:
            values[name if key in values else key] = value
    return values


def _as_lists(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [_as_lists(item) for item in value] if value.dtype == object else value.tolist()
    return as_list(value) if is_pandas(value, "Categorical") else value
