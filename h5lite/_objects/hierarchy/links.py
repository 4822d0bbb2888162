"""Deleting, moving, linking and copying by name. A dataset's own labels follow it."""

from __future__ import annotations

from collections.abc import Callable

from h5lite._edit.draft import Draft, change_link_count
from h5lite._edit.moves import Moves
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, NotFoundError
from h5lite._format.links import HARD, SOFT, Link
from h5lite._hints.hint import NO_HINT
from h5lite._objects.hierarchy.copy import Copier
from h5lite._objects.hierarchy.create import Companions, create
from h5lite._objects.hierarchy.group_edit import GroupEdit, relink, require_own_file
from h5lite._objects.hierarchy.merge import name_taken
from h5lite._objects.hierarchy.removal import Removal, update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.labels import companions
from h5lite._objects.nodes.node import Node, Path, descend, join_path, resolve, root, split_path
from h5lite._objects.nodes.plan import ExistingPlan, GroupPlan, Plan
from h5lite._objects.nodes.walk import path_of, walk_hard_links
from h5lite._structures.volume import Volume

_SETTLING_BYTES = 4096  # that moving one link must win back


def _find_link(volume: Volume, path: Path, verb: str) -> tuple[Node, Link]:
    if not path:
        raise About("/").tell(ConversionError(f"the root group can't be {verb}. Name one of its members"))
    group = resolve(volume, path[:-1])
    link = group.links.find(path[-1])
    if link is None:
        raise group.missing(path[-1:])
    return group, link


def delete(edit: Transaction, path: Path) -> None:
    group, link = _find_link(edit.volume, path, "deleted")
    removal = Removal(edit)
    change = GroupEdit(edit, group, removal)
    change.remove(link)
    change.forget_key(link.name)
    removal.detach()
    change.publish()
    removal.finish()


def settle_group(edit: Transaction, path: Path, stranded: int) -> None:
    """Move a group's own blocks down into space that a deletion freed, so that the file's tail can be cut."""
    try:
        group = resolve(edit.volume, path)
    except NotFoundError:  # the path led through the deleted link
        return
    draft = Draft(edit, group.address)
    if stranded >= _SETTLING_BYTES * (len(group.links) if group.links.dense is not None else 1):
        relink(draft, group, {}, rebuild=True)
        draft.publish()


def delete_attribute(edit: Transaction, path: Path, name: str) -> None:
    node = require_own_file(edit, resolve(edit.volume, path))
    if node.attribute_list.find(name) is None:
        node.require_attribute(name)
    update_attributes(edit, node, {name: None}, read_hint(node).with_attrs({name: NO_HINT}))


def _add_new(
    edit: Transaction, path: Path, make: Callable[[], tuple[Link, Companions]], change: GroupEdit | None = None
) -> GroupEdit:
    """Link something at a free path, creating its parents. `change` is reused if it is for the same group."""
    group, missing = descend(edit.volume, path[:-1])
    if change is None or change.group.identity != group.identity:
        change = GroupEdit(edit, group, Removal(edit))
    name, *inner = (*missing, *path[-1:]) or [""]
    if not path:
        raise name_taken(path, "Choose a name below the root. To copy a whole file, use h5_repack with `to_file`")
    if change.make_way(name):
        raise name_taken(path, "Delete that first, or choose another name")
    plan: Plan = ExistingPlan(*make())
    for part in reversed(inner):
        plan = GroupPlan({part: plan}, NO_HINT, {})
    change.add(*create(edit, plan, (*group.path, name)))
    return change


def _check_not_inside(source: Node, target: Path, verb: str) -> None:
    if source.kind == "group" and _holds(source, descend(source.volume, target[:-1])[0]):
        error = ConversionError(
            f"a group can't be {verb} into itself ({join_path(target)}). Choose a target outside it"
        )
        raise source.about.tell(error)


def _holds(group: Node, node: Node) -> bool:
    """Whether `node` is `group` or lies in it. Only a soft link on its path calls for a walk."""
    ancestor = resolve(group.volume, ())
    for name in node.path:
        link = ancestor.links.find(name)
        if ancestor.address == group.address or link is None:
            break
        if link.kind != HARD:
            return any(member.identity == node.identity for member in walk_hard_links(group))
        ancestor = ancestor.follow(link)
    return ancestor.address == group.address


def move(edit: Transaction, source: Path, target: Path) -> None:
    group, link = _find_link(edit.volume, source, "moved")
    if source == target:
        raise name_taken(target, "It is the source's own name")
    if link.kind == HARD:
        _check_not_inside(group.follow(link), target, "moved")
    origin = GroupEdit(edit, group, Removal(edit))
    owned = origin.take_out(link)
    origin.forget_key(link.name)
    if target[: len(source)] == source:
        raise About(join_path(source)).tell(
            ConversionError("this can't be moved to a path that leads through it. Choose another target")
        )
    destination = _add_new(edit, target, lambda: (link, [(own.suffix, own.link.address) for own in owned]), origin)
    _note_route(edit, source, origin)
    if destination is origin:
        origin.publish()
    else:
        # Each count covers both names for as long as both may exist.
        moved = [each.address for each in (link, *(own.link for own in owned)) if each.kind == HARD]
        for address in moved:
            change_link_count(edit, address, 1)
            change_link_count(edit, address, -1)
        destination.publish()
        origin.publish()
    _note_route(edit, target, destination)


def _note_route(edit: Transaction, path: Path, change: GroupEdit | None = None) -> None:
    """Have the commit keep the links on this path, and those in the change, in an order that loses no object."""
    moves, node = edit.helper(Moves), root(edit.volume)
    if change:
        for name in change.changes:
            moves.note(change.group.address, name)
    for depth, name in enumerate(path, 1):
        link = node.links.find(name) if node.volume is edit.volume and node.kind == "group" else None
        if link is None:
            return
        moves.note(node.address, name)
        if depth == len(path):
            return
        node = node.follow(link)
        if link.kind == SOFT and node.volume is edit.volume:  # the group is held by the hard links to it
            _note_route(edit, split_path(path_of(edit.volume, node.address) or "/"))


def add_symbolic_link(edit: Transaction, path: Path, link: Link) -> None:
    _add_new(edit, path, lambda: (link, [])).publish()


def add_hard_link(edit: Transaction, path: Path, target: Path) -> None:
    node = require_own_file(edit, resolve(edit.volume, target))
    owned = companions(resolve(edit.volume, target[:-1]), node)
    change = _add_new(edit, path, lambda: (Link("", node.address), owned))
    for address in (node.address, *(address for _, address in owned)):
        change_link_count(edit, address, 1)
    change.publish()
    _note_route(edit, target)  # deleting the old name would make this a move
    _note_route(edit, path, change)


def copy(edit: Transaction, volume: Volume | None, source: Path, target: Path) -> None:
    """Copy from another file's volume, or with None within the file."""
    with About(file=(volume or edit.volume).location.label):
        node = resolve(volume or edit.volume, source)
    if node.volume is edit.volume:
        _check_not_inside(node, target, "copied")
    copier = Copier(edit, node.volume, is_same_file=node.volume is edit.volume)

    def make() -> tuple[Link, Companions]:
        address, owned = copier.copy(node, resolve(volume or edit.volume, source[:-1]))
        return Link("", address), owned

    with About(file=edit.volume.location.label):  # whichever file's call is the inner one
        _add_new(edit, target, make).publish()
        copier.attach_to_shared_scales()
