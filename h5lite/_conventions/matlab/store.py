"""`#refs#`, the group that holds the items of cells and struct arrays: adding new ones, and sweeping out old ones."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from h5lite._conventions.matlab import marks
from h5lite._conventions.matlab.writer import empty_plan
from h5lite._edit.transaction import Transaction
from h5lite._errors import FormatError, UnsupportedError
from h5lite._format import datatypes as types
from h5lite._format.links import HARD, Link
from h5lite._hints.hint import NO_HINT
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.create import create, free_name
from h5lite._objects.hierarchy.group_edit import GroupEdit
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.hierarchy.removal import Removal
from h5lite._objects.nodes.labels import reference_elements
from h5lite._objects.nodes.node import Node, root
from h5lite._objects.nodes.plan import DataPlan, ExistingPlan, GroupPlan, Plan, fixed_text
from h5lite._objects.nodes.references import decode_targets
from h5lite._objects.nodes.source import Source
from h5lite._objects.nodes.walk import walk_hard_links

_IN_SUBSYSTEM = 3  # a value of MATLAB_object_decode


def with_items_written(edit: Transaction, plan: Plan) -> Plan:
    """The plan with references in its cells. The items are linked first, so a crash can only leave unused ones."""
    written: list[Link] = []
    plan = _write_items(edit, plan, written)
    if not written:
        return plan
    store = root(edit.volume).child(marks.ITEMS)
    members: dict[str, Plan] = {}
    if store is None:  # MATLAB starts its own so
        members["a"] = empty_plan((0, 0), "canonical empty")
    for link in written:  # MATLAB's names have no underscore, so those that it adds later can't meet these
        name = free_name(f"h_{link.address:x}", lambda name: bool(store and store.links.find(name)))
        members[name] = ExistingPlan(link, [])
    own = {} if marks.has_header(edit.volume) else {marks.FORM: fixed_text("items")}  # by which it is hidden
    place(edit, (marks.ITEMS,), GroupPlan(members, NO_HINT, own), "merge")
    return plan


def _write_items(edit: Transaction, plan: Plan, written: list[Link]) -> Plan:
    if isinstance(plan, GroupPlan):
        return plan._replace(members={name: _write_items(edit, own, written) for name, own in plan.members.items()})
    if not isinstance(plan, DataPlan) or not isinstance(plan.elements.type, types.ReferenceType):
        return plan
    items = plan.elements.values
    if not isinstance(items, np.ndarray) or items.dtype != object:
        return plan
    links = [create(edit, _write_items(edit, item, written), (marks.ITEMS,))[0] for item in items.flat]
    written += links
    references = reference_elements([link.address for link in links], edit.widths)
    assert isinstance(references.values, np.ndarray)
    return plan._replace(elements=references._replace(shape=items.shape, values=references.values.reshape(items.shape)))


def _targets(source: Source | None) -> list[int]:
    if source is None or not isinstance(source.type, types.ReferenceType):
        return []
    return [target.address for target in decode_targets(source.volume, source.read_raw(), source.type) if target]


def reached_from(starts: Iterable[Node]) -> dict[int, Node]:
    """These objects, and all that they hold or refer to, by address."""
    found = {node.address: node for node in starts}
    pending = list(found.values())
    while pending:
        node = pending.pop()
        addresses = _targets(node.attribute(marks.FIELDS))
        if node.kind == "group":
            addresses += [link.address for link in node.preloaded_links() if link.kind == HARD]
        elif node.kind == "dataset":
            addresses += _targets(StoredDataset(node))
        for address in {address for address in addresses if address not in found}:
            found[address] = Node(node.volume, address, node.path)
            pending.append(found[address])
    return found


def _has_references(node: Node) -> bool:
    return node.kind == "dataset" and isinstance(StoredDataset(node).type, types.ReferenceType)


def stands_alone(value: Node) -> bool:
    """Whether nothing in it lies in `#refs#` or in the subsystem."""
    return not any(
        _has_references(node)
        or _targets(node.attribute(marks.FIELDS))
        or marks.number_in(node, marks.OBJECT_DECODE) == _IN_SUBSYSTEM
        for node in walk_hard_links(value)
    )


def items_of(value: Node) -> set[int]:
    """The addresses of the items that a value uses. Ask before it goes. What is damaged can still go."""
    with suppress(FormatError, UnsupportedError):
        if any(map(_has_references, walk_hard_links(value))):
            return {at for at, node in reached_from([value]).items() if marks.class_of(node) != "canonical empty"}
    return set()


def sweep(edit: Transaction, suspects: set[int]) -> None:
    """Delete those of these items that no variable uses any more. A copy of a cell shares its items."""
    top = root(edit.volume)
    store = top.child(marks.ITEMS) if suspects else None
    if store is None:
        return
    variables = [top.follow(link) for link in top.all_links() if link.kind == HARD and link.name != marks.ITEMS]
    try:
        unused, removal = suspects - reached_from(variables).keys(), Removal(edit)
    except (FormatError, UnsupportedError):  # what a damaged variable uses can't be told, so all must stay
        return
    change = GroupEdit(edit, store, removal)
    for link in store.all_links():
        if link.kind == HARD and link.address in unused:
            change.remove(link)
    removal.detach()
    change.publish()
    removal.finish()
