"""Putting a plan at a path: creating parents, replacing or merging, all as one atomic change."""

from __future__ import annotations

from typing import TypeGuard

from h5lite._edit.draft import can_take_over
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, ExistsError
from h5lite._format.links import Link
from h5lite._hints.hint import NO_HINT
from h5lite._hints.keys import key_identity
from h5lite._hints.specs import Literal
from h5lite._objects.hierarchy.create import create, free_name
from h5lite._objects.hierarchy.group_edit import GroupEdit, is_table
from h5lite._objects.hierarchy.removal import Removal
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import BrokenLinkError, Node, Path, descend, join_path, resolve
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Plan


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


def take_over(edit: Transaction, node: Node, plan: DataPlan | GroupPlan) -> None:
    """Make the plan this object's next form, which its hard links and the references to it then lead to."""
    if not node.path or not can_take_over(edit, node.header):
        if node.header.link_count > 1:
            raise ConversionError(
                "this change needs a new object, which its other hard links would lose", "Write it anew"
            )
        place(edit, node.path, plan, "replace")
        return
    removal = Removal(edit)
    parent = GroupEdit(edit, resolve(edit.volume, node.path[:-1]), removal, inside_table=True)
    for own in labels.own_labels(parent.group, node.path[-1], node):
        parent.remove(own.link)
    removal.empty(node)
    parent.add_labels(node.path[-1], create(edit, plan, node.path, node.address)[1])
    removal.detach()
    parent.publish()
    removal.finish()


def _place_in(edit: Transaction, group: Node, plan: GroupPlan, if_exists: str, by_key: bool) -> None:
    with group.about:
        removal = Removal(edit)
        target = GroupEdit(edit, group, removal)
        members = _named_by_key(target, plan) if by_key else plan.members
        target.set_attributes(plan)
        merged = _put_members(target, members, if_exists)
        removal.detach()
        target.publish()
        removal.finish()
    for name, inner in merged.items():  # each is looked up afresh, since several paths may lead to one group
        parent = Node(edit.volume, group.address, group.path, group.link)
        link = parent.links.find(name)
        if link and (node := _group_to_merge_into(parent, link)):
            _place_in(edit, node, inner, "merge", by_key=True)
        else:
            _place_in(edit, parent, GroupPlan({name: inner}, NO_HINT, {}), "replace", by_key=False)


def _put_members(target: GroupEdit, members: dict[str, Plan], if_exists: str) -> dict[str, GroupPlan]:
    """Returns those that are yet to be merged into the groups that have their names."""
    edit, group = target.edit, target.group
    target.reserved.update(members)
    merged: dict[str, GroupPlan] = {}
    emptied: dict[str, int] = {}
    for name, member in members.items():
        link = target.make_way(name)
        if link is None:
            continue
        if if_exists == "error":
            raise name_taken((*group.path, name), "Choose another, or pass if_exists='replace'")
        if if_exists == "merge" and _is_mapping(member) and _group_to_merge_into(group, link):
            merged[name] = member
            continue
        edit.space.is_roomy = True
        if isinstance(member, DataPlan) and target.empty(link):
            emptied[name] = link.address
        else:
            target.remove(link)
    for name, member in members.items():
        if name in emptied:
            target.add_labels(name, create(edit, member, (*group.path, name), emptied[name])[1])
        elif name not in merged:
            target.add(*create(edit, member, (*group.path, name)))
    return merged


def _is_mapping(plan: Plan) -> TypeGuard[GroupPlan]:
    return isinstance(plan, GroupPlan) and plan.hint.is_plain_mapping and not plan.pointers


def _group_to_merge_into(parent: Node, link: Link) -> Node | None:
    try:
        node = parent.follow(link)
    except BrokenLinkError:
        return None
    return node if node.kind == "group" and not is_table(node) else None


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
