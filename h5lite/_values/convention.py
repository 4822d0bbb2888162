"""What h5lite knows of another library's files. Each answer here is that of a stranger to the object."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from h5lite._objects.nodes.node import Node
from h5lite._values.view import View

Member = TypeVar("Member")
ReadNode = Callable[[Node], Any]  # reads an object that a value refers to


class Convention:
    typed_attributes: tuple[str, ...] = ()  # which the library holds against the data's stored type
    local_attributes: tuple[str, ...] = ()  # the prefixes of those that describe an object's place, and not its value

    def view(self, node: Node, read_node: ReadNode) -> View | None:
        """The view of a dataset or a group that the library reads as one value."""
        return None

    def hides(self, node: Node) -> bool:
        """Whether it is the library's bookkeeping, which listings and whole-group reads leave out."""
        return False

    def in_order(self, group: Node, members: dict[str, Member]) -> dict[str, Member]:
        return members

    def reads_as_stored(self, group: Node) -> bool:
        """Whether a group is the library's, but has no other reading than its raw one."""
        return False
