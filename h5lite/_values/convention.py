"""What h5lite knows of another library's files: how to spot them, to read them, and to keep them true."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, TypeAlias

from h5lite._edit.transaction import Transaction
from h5lite._format.links import Link
from h5lite._objects.nodes.node import Attribute, Node
from h5lite._objects.nodes.plan import Plan
from h5lite._structures.volume import Volume
from h5lite._values.choices import Scope
from h5lite._values.edits import Change, Write
from h5lite._values.view import View

Action: TypeAlias = Callable[[Transaction], None]
Proceed: TypeAlias = Callable[[Change], None]
Planner: TypeAlias = Callable[[Write, Scope], "Plan | None"]


class Convention:
    """Each answer here is that of a stranger to the object."""

    types: Mapping[str, Any] = MappingProxyType({})  # class keys of `as_` that hold where the caller's are silent
    user_block = b""  # that a new file in its format starts with

    def view(self, node: Node) -> View | None:
        """The view of a dataset or a group that the library reads as one value."""
        return None

    def is_value(self, group: Node) -> bool:
        """Whether the group has a view. Listings ask this, also of what is malformed."""
        return self.view(group) is not None

    def members(self, group: Node, links: list[Link]) -> list[Link]:
        """The links that listings and whole-group reads show, in their order, under the names that they show."""
        return links

    def hides(self, node: Node) -> bool:
        """Whether a member is bookkeeping, where only its own marks can tell."""
        return False

    def stored_name(self, group: Node, name: str) -> str:
        """The name of the link that `members` shows as this. Asked only in a file that is the library's."""
        return name

    def hidden_attributes(self, node: Node) -> set[str]:
        return set()

    def attribute_view(self, node: Node, attribute: Attribute) -> View | None:
        """Not asked about an attribute that has a hint."""
        return None

    def plan(self, write: Write, scope: Scope, ordinary: Planner) -> Plan | None:
        """What is stored for a value or an attribute. None if `as_` skips all of it."""
        return ordinary(write, scope)

    def writer(self, write: Write) -> Action | None:
        """For a value that no plan can describe: all of the write, which then passes through no `edit`."""
        return None

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        """Refuse the change, pass it on as it is or altered and then mend what it left untrue, or make it here."""
        proceed(change)


@dataclass(frozen=True, eq=False)
class Library:
    """The marks of a convention, whose code is imported only when one of them is seen."""

    load: Callable[[], Convention]
    marks: tuple[str, ...] = ()  # attributes that make an object, and edits below it, the convention's
    heeded: tuple[str, ...] = ()  # further attributes that it acts on, but which say too little to be marks
    type_mark: bytes | None = None  # the same, as bytes in the message of a dataset's or an attribute's type
    container: str | None = None  # the same, as the class in one of h5lite's own hints
    file_marks: tuple[str, ...] = ()  # attributes of the root that make everything in the file the convention's
    claims: Callable[[Volume], bool] | None = None  # the same, by another test. Every call on every file pays for it
    store: str | None = None  # a hidden group at the root, which writing in its format adds to any file
    format: str | None = None  # h5_write's name for it
    suffixes: tuple[str, ...] = ()  # of new files that are written in that format
    name: str = ""  # for errors
    codecs: tuple[str, ...] = ()  # how the names start of those that it reads, if it can't be given more
    typed_attributes: tuple[str, ...] = ()  # held against the data's stored type
    local_attributes: tuple[str, ...] = ()  # the prefixes of those that describe an object's place, and not its value
