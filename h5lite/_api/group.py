"""The handle on a group: a mutable mapping of its members."""

from __future__ import annotations

import operator
from collections.abc import ItemsView, Iterator, KeysView, MutableMapping, ValuesView
from contextlib import suppress
from functools import partial
from typing import Any

from h5lite._api import describe, organise, read, write
from h5lite._api.change import h5_append
from h5lite._api.dataset import Dataset
from h5lite._api.handle import Handle, refuse_pandas
from h5lite._api.keys import is_plain_name, member_keys, name_of
from h5lite._api.replacement import as_taken, holds_handle, replacing
from h5lite._api.target import Name, Target
from h5lite._errors import BadIndexError, NotFoundError
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import BrokenLinkError, Node, join_path, not_found
from h5lite._objects.nodes.references import Reference
from h5lite._values.choices import NO_CHOICES
from h5lite._values.columns import literals
from h5lite._values.groups import descriptions
from h5lite._values.groups.containers import container, keys_of, list_length
from h5lite._values.groups.reader import Reader, Request
from h5lite._values.lookup import is_leaf, member_count, members_of, shown_names
from h5lite._values.names import link_name
from h5lite._values.picks import pick_of

_REQUIRED: Any = object()
_NO_CONTAINERS = (type(None), str, bytes, int, float)  # a group needn't be read to differ from these


class Group(Handle, MutableMapping[Any, Any]):
    """A group, as a mutable mapping. Indexing gives a `Group` or a lazy `Dataset`; assigning is `h5_write`.

    A key is a path, or a key of the dict that was stored.

    >>> run = h5_open("example.h5")["run"]
    >>> run["rate"] = 0.5
    >>> run.attrs["by"] = "cron"
    >>> list(run), run["rate"][()]
    (['seed', 'rate'], 0.5)
    """

    @property
    def _target(self) -> Target:
        return Target(Target.of(self._file).session, self._path)

    def _stored_name(self, key: Any) -> str | None:
        """The member that was stored under a key that can't be a name."""
        with suppress(FileNotFoundError, NotFoundError):
            return self._look(lambda group: name_of(group, key))
        return None

    def _below(self, key: Any) -> Name:
        """The absolute name that a key stands for."""
        if isinstance(key, Reference):
            return key
        if is_plain_name(key):
            return join_path((*self._path, key))
        if name := self._stored_name(key):
            return join_path((*self._path, name))
        if key == ".":
            return f"{self._name}/"
        if _is_name(key):
            return str(key) if key.startswith("/") else f"{self._name}/{key}"
        known = self._look(shown_names)
        raise self._about().tell(not_found(f"key as {key!r}", str(key), known, "list() of the group"))

    def _handle(self, node: Node) -> Any:
        if node.kind == "datatype":
            return descriptions.datatype_of(node, None)
        if is_leaf(node):
            return Dataset(self._file, node.path)
        return (Group if list_length(node) is None else ListGroup)(self._file, node.path)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, Reference) and key.path is None:  # a handle needs a path
            return read.h5_read(self._file, key)
        return Target.of(self._file).look(self._below(key), None, self._handle)

    def __setitem__(self, key: Any, value: Any) -> None:
        if not _is_name(key):
            self.update({key: value})
            return
        name = self._below(key)
        is_into = isinstance(name, str) and name.endswith("/")
        with replacing(self, [] if is_into else [self._target.path(name)], holds_handle(value)):
            write.h5_write(as_taken(value), self._file, name)

    def update(self, other: Any = (), /, **more: Any) -> None:
        """Assign all of these, in one commit: after an error, none is stored."""
        changes = {**dict(other.items() if isinstance(other, Group) else other), **more}
        if any(map(self._is_path, changes)):
            with self._target.transaction():
                for key, value in changes.items():
                    self[key] = value
        elif changes:  # one write computes lazy values before it takes the lock, which their tasks may need
            members = {key: as_taken(value) for key, value in changes.items()}
            with replacing(self, [(*self._path, link_name(key)) for key in changes], False):
                write.h5_write(members, self._file, f"{self._name}/")

    def _is_path(self, key: Any) -> bool:
        if isinstance(key, Reference):
            return True
        return _is_name(key) and not is_plain_name(key) and self._stored_name(key) is None

    def __delitem__(self, key: Any) -> None:
        organise.delete(Target.of(self._file), self._below(key), None)

    def __contains__(self, key: object) -> bool:
        if _is_name(key):
            return describe.h5_exists(self._file, self._below(key))
        return self._stored_name(key) is not None

    def _members(self, group: Node) -> dict[str, Any]:
        """Handles by name. A link that leads nowhere has none."""
        handles = {}
        for link, member in members_of(group):
            if isinstance(member, Node):
                handles[link.name] = self._handle(member)
            elif not isinstance(member, BrokenLinkError):
                raise member
        return handles

    def _handles(self) -> dict[Any, Any]:
        """By key, from one look at the file."""

        def by_key(group: Node) -> dict[Any, Any]:
            handles = self._members(group)
            return dict(zip(keys_of(read_hint(group), list(handles)), handles.values()))

        return self._look(by_key)

    def _lazy_value(self) -> Any:
        """What `h5_write` stores for this handle: the container that `h5_read` gives, with handles for members."""

        def value(group: Node) -> Any:
            hint = read_hint(group)
            if hint.wrapper and hint.container:  # a set can't hold handles
                return Reader(Request()).read(group, None, NO_CHOICES)
            return literals.wrapped(container(self._members(group), hint, group), hint)

        return self._look(value)

    def __eq__(self, other: object) -> Any:
        return not isinstance(other, _NO_CONTAINERS) and super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return isinstance(other, _NO_CONTAINERS) or super().__ne__(other)

    def __iter__(self) -> Iterator[Any]:
        refuse_pandas(f"the values in {self._name}", "Read them first, with h5_read")
        return iter(self._look(member_keys))

    def __len__(self) -> int:
        return self._look(member_count)

    def items(self) -> ItemsView[Any, Any]:
        return self._handles().items()

    def values(self) -> ValuesView[Any]:
        refuse_pandas(f"the values in {self._name}", "Read them first, with h5_read")
        return self._handles().values()

    def get(self, key: Any, default: Any = None) -> Any:
        if _is_name(key):
            return self._target.look_if_there(self._below(key), self._handle, default)
        with suppress(NotFoundError):
            return self[key]
        return default

    def setdefault(self, key: Any, default: Any = None) -> Any:
        """Store the default unless the key is there, and return the member's handle."""
        if not Group.__contains__(self, key):
            self[key] = default
        return self[key]

    def pop(self, key: Any, default: Any = _REQUIRED) -> Any:
        """Delete a member and return its value, since a handle on it would lead nowhere."""
        if default is not _REQUIRED and key not in self:
            return default
        value = read.h5_read(self._file, self._below(key))
        del self[key]
        return value

    def popitem(self) -> tuple[Any, Any]:
        """Delete the last member, and return its key and value."""
        for key in self._look(member_keys)[-1:]:
            return key, self.pop(key)
        raise self._about().tell(NotFoundError("the group is empty, so it has no last member"))

    def clear(self) -> None:
        """Delete every member, in one commit."""
        if len(self):
            with self._target.transaction():
                for name in self._look(shown_names):
                    organise.delete(self._target, name, None)

    def groups(self) -> dict[Any, Group]:
        """The members that are groups, by key."""
        return {key: handle for key, handle in self._handles().items() if isinstance(handle, Group)}

    def datasets(self) -> dict[Any, Dataset]:
        """The members that are datasets, by key."""
        return {key: handle for key, handle in self._handles().items() if isinstance(handle, Dataset)}

    def _ipython_key_completions_(self) -> list[Any]:
        return self._look(member_keys)


class ListGroup(Group):
    """A list or a tuple that is stored as a group. It is indexed, iterated and searched as one that is a dataset.

    Its members' names, "0", "1" and so on, still give handles, and are its `keys()`.
    """

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str | Reference):
            return super().__getitem__(key)
        if isinstance(key, tuple) and len(key) > 1:
            return read.h5_read(self._file, self._name, start=key)

        def items(group: Node) -> Any:
            (picked,) = pick_of(key, (member_count(group),)).axes
            if isinstance(picked, int):
                return _items(group, [picked])[0]
            return _items(group, picked)

        return self._look(items)

    def _below(self, key: Any) -> Name:
        return super()._below(key if isinstance(key, str | Reference) else str(self._position(key)))

    def _position(self, index: Any) -> int:
        with self._about():
            if not hasattr(index, "__index__"):
                raise BadIndexError("a list that is stored as a group is changed one item at a time. Give an int")
            return int(pick_of(operator.index(index), (len(self),)).kept(0)[0])

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(self._below(key), value)

    def __delitem__(self, key: Any) -> None:
        """By position, the later items move up."""
        if isinstance(key, str | Reference):
            super().__delitem__(key)
            return
        with self._target.transaction():
            position, count = self._position(key), len(self)
            super().__delitem__(str(position))
            for later in range(position + 1, count):
                organise.h5_move(self._file, self._below(str(later)), self._below(str(later - 1)))

    def __iter__(self) -> Iterator[Any]:
        return (self._look(partial(_items, positions=[at]))[0] for at in range(len(self)))

    def __reversed__(self) -> Iterator[Any]:
        return (self[at] for at in reversed(range(len(self))))

    def __contains__(self, item: object) -> bool:
        return item in iter(self)

    def keys(self) -> KeysView[Any]:
        return dict.fromkeys(map(str, range(len(self)))).keys()

    def pop(self, key: Any = -1) -> Any:  # type: ignore[override]
        return super().pop(key)

    def append(self, item: Any, **options: Any) -> None:
        """`h5_append` on this list."""
        h5_append(item, self._file, self._name, **options)


def _is_name(key: Any) -> bool:
    """As a path, empty text would be the group itself, and `del runs[run_id]` would delete every run."""
    return isinstance(key, Reference) or (isinstance(key, str) and key != "")


def _items(group: Node, positions: Any) -> Any:
    return Reader(Request()).read_items(group, positions, NO_CHOICES, Request())
