"""The handle on a group: a mutable mapping of its members."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import Any

from h5lite._api import describe, organise, read, write
from h5lite._api.dataset import Dataset
from h5lite._api.handle import Handle
from h5lite._api.target import Name, Target
from h5lite._errors import NotAGroupError, NotFoundError
from h5lite._objects.nodes.node import Node, join_path
from h5lite._values.datatype import Datatype
from h5lite._values.groups import descriptions
from h5lite._values.lookup import is_leaf, members_of

_REQUIRED: Any = object()


class Group(Handle, MutableMapping[str, Any]):
    """A group, as a mutable mapping. Indexing gives a `Group` or a lazy `Dataset`; assigning is `h5_write`.

    >>> run = h5_open("example.h5")["run"]
    >>> run["rate"] = 0.5
    >>> run.attrs["by"] = "cron"
    >>> list(run), run["rate"][()]
    (['seed', 'rate'], 0.5)
    """

    def _below(self, name: Name) -> str:
        return join_path(Target.of(self._file)._replace(start=self._path).path(name))

    def _handle(self, node: Node) -> Group | Dataset | Datatype:
        if node.kind == "datatype":
            return descriptions.datatype_of(node, None)
        return Dataset(self._file, node.path) if is_leaf(node) else Group(self._file, node.path)

    def __getitem__(self, name: Name) -> Any:
        return Target.of(self._file).look(self._below(name), None, self._handle)

    def __setitem__(self, name: str, value: Any) -> None:
        write.h5_write(value, self._file, self._below(name))

    def __delitem__(self, name: str) -> None:
        organise.delete(Target.of(self._file), self._below(name), None)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and describe.h5_exists(self._file, self._below(name))

    def _handles(self) -> dict[str, Group | Dataset | Datatype]:
        """Links that lead nowhere are left out."""

        def handles(group: Node) -> dict[str, Group | Dataset | Datatype]:
            return {link.name: self._handle(member) for link, member in members_of(group) if isinstance(member, Node)}

        return {} if self._file._session.is_yet_to_be_created and not self._path else self._look(handles)

    def __iter__(self) -> Iterator[str]:
        return iter(self._handles())

    def __len__(self) -> int:
        return len(self._handles())

    def __bool__(self) -> bool:
        return not self._file._is_closed

    def get(self, name: Name, default: Any = None) -> Any:
        try:
            return self[name]
        except (NotFoundError, NotAGroupError):
            return default

    def pop(self, name: str, default: Any = _REQUIRED) -> Any:
        """Delete a member and return its value, since a handle on it would lead nowhere."""
        if default is not _REQUIRED and name not in self:
            return default
        value = read.h5_read(self._file, self._below(name))
        del self[name]
        return value

    def popitem(self) -> tuple[str, Any]:
        """Delete the last member, and return its name and value."""
        name, _ = self._handles().popitem()
        return name, self.pop(name)

    def clear(self) -> None:
        """Delete every member."""
        for name in list(self):
            del self[name]

    def groups(self) -> dict[str, Group]:
        """The members that are groups, by name."""
        return {name: handle for name, handle in self._handles().items() if isinstance(handle, Group)}

    def datasets(self) -> dict[str, Dataset]:
        """The members that are datasets, by name."""
        return {name: handle for name, handle in self._handles().items() if isinstance(handle, Dataset)}

    def _ipython_key_completions_(self) -> list[str]:
        return list(self)
