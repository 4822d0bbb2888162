"""Changes to one existing group's members, which all appear with one publish of its header."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from h5lite._edit.draft import Draft, can_take_over
from h5lite._edit.lists import change_list
from h5lite._edit.patches import Phase
from h5lite._edit.transaction import Transaction
from h5lite._errors import FormatError, NotAGroupError, UnsupportedError
from h5lite._format.links import HARD, Link
from h5lite._hints.specs import Literal
from h5lite._objects.hierarchy.create import Companions, free_name
from h5lite._objects.hierarchy.removal import Removal, change_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.labels import OwnLabel
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import Elements, GroupPlan
from h5lite._structures.list_forms import LINKS


def require_own_file(edit: Transaction, node: Node) -> Node:
    if node.volume is not edit.volume:
        label = node.volume.location.label
        raise node.about.tell(UnsupportedError(f"this lies behind an external link. Make the change in {label} itself"))
    return node


def is_table(group: Node) -> bool:
    """Whether the group is one value, whose members are no business of the user's."""
    return read_hint(group).is_split_table or labels.is_column_table(group)


class GroupEdit:
    def __init__(self, edit: Transaction, group: Node, removal: Removal, *, inside_table: bool = False) -> None:
        require_own_file(edit, group).require_group()
        self.edit, self.group, self.removal = edit, group, removal
        self.hint = self._old_hint = read_hint(group)
        if not inside_table and is_table(group):
            raise group.about.tell(NotAGroupError("this is a frame, stored as a group of columns. Write it as a whole"))
        self.changes: dict[str, Link | None] = {}
        self.attributes: dict[str, Elements | None] = {}
        self.reserved: set[str] = set()  # names that labels must keep clear of

    def find(self, name: str) -> Link | None:
        return self.changes[name] if name in self.changes else self.group.links.find(name)

    def is_taken(self, name: str) -> bool:
        return name in self.reserved or self.find(name) is not None

    def labels_of(self, link: Link) -> list[OwnLabel]:
        """The own labels beside a member, under the names that they have by now."""
        found = []
        if link.kind == HARD:
            with suppress(FormatError, UnsupportedError):
                found = labels.own_labels(self.group, link.name, self.group.follow(link))
        if not any(own.link.name in self.changes for own in found):
            return found
        moved = {now.address: now for now in self.changes.values() if now}
        current = []
        for own in found:
            now = moved.get(own.link.address) if own.link.name in self.changes else own.link
            if now:
                current.append(OwnLabel(now, own.suffix))
        return current

    def take_out(self, link: Link) -> list[OwnLabel]:
        """Remove a name, and the names of its own labels unless another link to it still needs them."""
        owned = self.labels_of(link)
        if owned and self.group.follow(link).header.link_count > 1:
            owned = [own for own in owned if self.group.follow(own.link).header.link_count > 1]
        for gone in (link, *(own.link for own in owned)):
            self.changes[gone.name] = None
        return owned

    def remove(self, link: Link) -> None:
        for gone in (link, *(own.link for own in self.take_out(link))):
            if gone.kind == HARD:
                self.removal.unlink(gone.address)

    def empty(self, link: Link) -> bool:
        """Let go of all of a dataset but its name and its header, so that references lead to what replaces it.

        False, with nothing done, unless it is a dataset with one name that is neither a scale nor a list of categories.
        """
        try:
            node = self.group.follow(link) if link.kind == HARD else None
            if node is None or node.kind != "dataset" or node.header.link_count != 1 or labels.owner_addresses(node):
                return False
        except (FormatError, UnsupportedError):
            return False
        if not can_take_over(self.edit, node.header):
            return False
        for own in self.labels_of(link):
            self.changes[own.link.name] = None
            self.removal.unlink(own.link.address)
        self.removal.empty(node)
        return True

    def is_label(self, link: Link) -> bool:
        with suppress(FormatError, UnsupportedError):
            if link.kind == HARD and labels.sole_owner(node := self.group.follow(link), link.name) is not None:
                return labels.is_bookkeeping(node)
        return False

    def make_way(self, name: str) -> Link | None:
        """What has this name, if anything. Another dataset's own labels don't count: they move to a free name."""
        link = self.find(name)
        if link is None or not self.is_label(link):
            return link
        moved = free_name(labels.unnumbered(name), lambda other: other == name or self.is_taken(other))
        self.changes[moved], self.changes[name] = link._replace(name=moved), None
        return None

    def add(self, link: Link, companions: Companions) -> None:
        self.changes[link.name] = link
        self.add_labels(link.name, companions)

    def add_labels(self, name: str, companions: Companions) -> None:
        for suffix, address in companions:
            label = free_name(f"{name}_{suffix}", self.is_taken)
            self.changes[label] = Link(label, address)

    def set_keys(self, keys: Mapping[str, Literal]) -> None:
        """Record the mapping keys that these names stand for."""
        self.hint = self.hint._replace(keys=self.hint.keys.with_keys(keys))

    def forget_key(self, name: str) -> None:
        self.hint = self.hint._replace(keys=self.hint.keys.without(name))

    def set_attributes(self, plan: GroupPlan) -> None:
        if plan.attributes:
            self.attributes |= plan.attributes
            self.hint = self.hint.with_attrs({name: plan.hint.of_attribute(name) for name in plan.attributes})

    def publish(self) -> None:
        has_new_attributes = bool(self.attributes) or self.hint != self._old_hint
        if not (self.changes or has_new_attributes):
            return
        draft = Draft(self.edit, self.group.address)
        if self.changes:
            relink(draft, self.group, self.changes)
        if has_new_attributes:
            change_attributes(draft, self.group, self.attributes, self.hint, self.removal)
        draft.publish()


def relink(draft: Draft, group: Node, changes: Mapping[str, Link | None], rebuild: bool = False) -> None:
    edit, superblock = draft.edit, draft.edit.volume.superblock
    if group.links.table:  # it is about to go, so nothing may point to it
        cache_at = superblock.root_cache_at if group.address == superblock.root else group.link and group.link.cache_at
        if cache_at:
            edit.patch(cache_at, bytes(4), Phase.UNSEEN)
    change_list(draft, LINKS, changes, rebuild=rebuild)
