"""An edit as a convention sees it, before it is made."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from h5lite._objects.nodes.lineage import child_of, existing
from h5lite._objects.nodes.node import Node, Path
from h5lite._objects.nodes.plan import GroupPlan, Plan
from h5lite._structures.volume import Volume
from h5lite._values.context import Context, Notes
from h5lite._values.picks import Subscript
from h5lite._values.view import View

Verb = Literal[
    "write",
    "append",
    "assign",
    "resize",
    "alter",
    "delete",
    "move",
    "copy",
    "link",
    "set_attribute",
    "delete_attribute",
]


@dataclass(frozen=True)
class Write:
    """One call of `h5_write`, before it is planned. Its path is in the context."""

    value: Any
    as_: Any
    context: Context
    notes: Notes
    attribute: str | None = None
    if_exists: str = "replace"
    into: bool = False  # whether a mapping's members go into the group that is there
    format: str | None = None


@dataclass(frozen=True)
class Change:
    """The verb "alter" changes which rows or columns a table has."""

    verb: Verb
    path: Path  # for "move", "copy" and "link", the new name
    attribute: str | None = None
    value: Any = None  # what is written, appended or assigned; the new shape
    plan: Plan | None = None  # of what is written. An attribute's is a DataPlan
    source: Node | None = None  # what is moved, copied or hard-linked, unless it is a broken link
    origin: Path = ()  # the name that a move takes away
    if_exists: str = "replace"
    into: bool = False
    index: Any = None  # of an assignment
    locate: Callable[[View], Subscript] | None = None  # what that index means for a view
    columns: tuple[Any, ...] = ()  # that "alter" deletes, or, with a value, sets
    call: Write | None = None  # of `h5_write`, that the plan was made for

    @property
    def paths(self) -> tuple[Path, ...]:
        """The names whose meaning changes."""
        return (self.origin, self.path) if self.verb == "move" else (self.path,)

    @property
    def is_of_elements(self) -> bool:
        """Whether it changes part of a value, and not a name, an attribute or the whole."""
        return self.verb in ("append", "assign", "resize", "alter")

    def parts(self, volume: Volume) -> Iterator[Change]:
        """A write as one "write" for each object that it creates or replaces, and one "set_attribute" for each
        attribute that it gives a group that stays. These have plans, and no values. Any other change is itself.
        """
        if self.verb == "write":
            yield from self._parts(existing(volume, self.path))
        else:
            yield self

    def _parts(self, node: Node | None) -> Iterator[Change]:
        plan = self._merged_plan(node)
        if node is None or plan is None:
            yield self
            return
        for name in plan.attributes:
            yield Change("set_attribute", self.path, name)
        for name in plan.members:
            yield from self._member(plan, name)._parts(child_of(node, name))

    def with_plans(self, volume: Volume, replan: Callable[[Change], Plan | None]) -> Change:
        """The same change, with what `replan` gives for each "write" among its parts."""
        if self.verb != "write":
            return self
        plan = self._merged_plan(existing(volume, self.path))
        if plan is None:
            return replace(self, plan=replan(self))
        members = {name: self._member(plan, name).with_plans(volume, replan).plan for name in plan.members}
        return replace(self, plan=plan._replace(members={name: own for name, own in members.items() if own}))

    def _merged_plan(self, node: Node | None) -> GroupPlan | None:
        """The plan, if its members go into the group that is there."""
        plan = self.plan
        if node is None or node.kind != "group" or not isinstance(plan, GroupPlan):
            return None
        return plan if self.into or (self.if_exists == "merge" and plan.hint.is_plain_mapping) else None

    def _member(self, plan: GroupPlan, name: str) -> Change:
        return replace(self, path=(*self.path, name), value=None, plan=plan.members[name], into=False)
