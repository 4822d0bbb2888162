"""Putting a plan at a path: creating parents, replacing or merging, all as one atomic change."""

from __future__ import annotations

from collections.abc import Iterator

from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ExistsError
from h5lite._format.links import HARD, Link
from h5lite._hints.hint import NO_HINT
from h5lite._hints.keys import key_identity
from h5lite._hints.specs import Literal
from h5lite._objects.hierarchy.create import create, free_name
from h5lite._objects.hierarchy.group_edit import GroupEdit, relink
from h5lite._objects.hierarchy.removal import Removal
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import BrokenLinkError, Node, Path, descend, join_path, resolve
from h5lite._objects.nodes.plan import GroupPlan, Plan


def name_taken(path: Path, way_out: str) -> ExistsError:
    error = ExistsError(f"the name is taken. {way_out}")
    About(join_path(path)).tell(error)
    return error


def place(edit: Transaction, path: Path, plan: Plan, if_exists: str, into: bool = False) -> None:
    """With `into`, and always at the root, the plan's members go into the group that is there."""
    parent = path if into else path[:-1]
    group, missing = descend(edit.volume, parent)
    names = (*missing, *path[len(parent) :])
    for name in reversed(names):
        plan = GroupPlan({name: plan}, NO_HINT, {})
    assert isinstance(plan, GroupPlan)
    _place_in(edit, group, plan, if_exists, by_key=not names)


def _place_in(edit: Transaction, group: Node, plan: GroupPlan, if_exists: str, by_key: bool) -> None:
    removal = Removal(edit)
    with group.about:
        top = _Merge(GroupEdit(edit, group, removal), plan, if_exists, by_key)
        removal.detach()
        top.publish()
        removal.finish()
    # These can't have stand-ins. Each path is followed afresh, since the steps before may have changed its end.
    for path, inner in [shared for part in top.parts() for shared in part.shared]:
        parent = resolve(edit.volume, path[:-1])
        link = parent.links.find(path[-1])
        if link and (node := _group_to_merge_into(parent, link)):
            _place_in(edit, node, inner, "merge", by_key=True)
        else:
            place(edit, path, inner, "replace")


def _group_to_merge_into(parent: Node, link: Link) -> Node | None:
    try:
        node = parent.follow(link)
    except BrokenLinkError:
        return None
    return node if node.kind == "group" and not read_hint(node).is_split_table else None


class _Merge:
    """The changes to one existing group, and to the existing groups in it that are merged into."""

    def __init__(self, target: GroupEdit, plan: GroupPlan, if_exists: str, by_key: bool = True) -> None:
        self.target, self.inner = target, dict[str, _Merge]()
        self.shared: list[tuple[Path, GroupPlan]] = []  # groups that other paths lead to as well
        edit, group = target.edit, target.group
        members = _named_by_key(target, plan) if by_key else plan.members
        target.reserved.update(members)
        target.attributes |= plan.attributes
        target.hint = target.hint.with_attrs({name: plan.hint.of_attribute(name) for name in plan.attributes})
        new = {}
        for name, member in members.items():
            link = target.make_way(name)
            if link and if_exists == "error":
                raise name_taken((*group.path, name), "Choose another, or pass if_exists='replace'")
            if not (link and if_exists == "merge" and self._merge_into(link, member)):
                new[name] = member
                if link:
                    target.remove(link)
                    edit.space.is_roomy = True
        for name, member in new.items():
            target.add(*create(edit, member, (*group.path, name)))

    def _merge_into(self, link: Link, plan: Plan) -> bool:
        if not isinstance(plan, GroupPlan) or not plan.hint.is_plain_mapping:
            return False
        node = _group_to_merge_into(self.target.group, link)
        if node is None:
            return False
        if link.kind == HARD and node.header.link_count == 1:
            self.inner[link.name] = _Merge(GroupEdit(self.target.edit, node, self.target.removal), plan, "merge")
        else:
            self.shared.append((node.path, plan))
        return True

    def parts(self) -> Iterator[_Merge]:
        yield self
        for inner in self.inner.values():
            yield from inner.parts()

    @property
    def _changed(self) -> dict[str, _Merge]:
        return {
            name: inner for name, inner in self.inner.items() if any(part.target.has_changes for part in inner.parts())
        }

    def publish(self) -> None:
        """Several headers change, yet paths must switch at once, and headers must keep their addresses.

        So the top group first switches to stand-ins, new headers that hold the inner groups' next states. Out of
        sight, the real headers catch up. Then each parent switches back.
        """
        changed = self._changed
        if not changed:
            self.target.publish()
        elif len(changed) == 1 and not self.target.has_changes:
            next(iter(changed.values())).publish()
        else:
            steps: list[tuple[_Merge, Draft, list[str]]] = []
            self._draft_with_stand_ins(steps).publish()
            for merge, draft, names in steps:
                if merge is not self:
                    draft.publish()
                if names:
                    merge._switch_back(names)

    def _draft_with_stand_ins(self, steps: list[tuple[_Merge, Draft, list[str]]]) -> Draft:
        links = {
            name: Link(name, inner._draft_with_stand_ins(steps).create_stand_in())
            for name, inner in self._changed.items()
        }
        draft = self.target.draft(links)
        steps.append((self, draft, list(links)))
        return draft

    def _switch_back(self, names: list[str]) -> None:
        edit, address = self.target.edit, self.target.group.address
        draft = Draft(edit, address)
        relink(
            draft,
            Node(edit.volume, address),
            {name: Link(name, self.inner[name].target.group.address) for name in names},
        )
        draft.publish()


def _named_by_key(target: GroupEdit, plan: GroupPlan) -> dict[str, Plan]:
    """The plan's members under the names that their keys have, or get, in the group. 1 and "1" are two keys."""
    old, new = target.hint.keys, plan.hint.keys
    if not old and not new:
        return plan.members
    listed = {key_identity(key): name for name, key in old.listed.items()}
    members: dict[str, Plan] = {}
    keys: dict[str, Literal] = {}

    def is_taken(name: str) -> bool:
        return name in members or name in old.listed or target.is_taken(name)

    for wanted, member in plan.members.items():
        key = new.key_of(wanted)
        name = listed.get(key_identity(key)) or _plain_name(target, key)
        if name is None:
            is_clear = key == wanted and old.key_of(wanted) == wanted and wanted not in members
            name = wanted if is_clear else free_name(wanted, is_taken)
        members[name], keys[name] = member, key
    target.set_keys(keys)
    return members


def _plain_name(target: GroupEdit, key: Literal) -> str | None:
    """The member that stands for this key without being listed, if there is one."""
    identity = key_identity(key)
    if not isinstance(identity, str | int):
        return None
    name = str(identity)
    return name if target.hint.keys.key_of(name) == identity and target.find(name) else None
