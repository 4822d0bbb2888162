"""Adding to a plan whose value may be in the spool already."""

from __future__ import annotations

from collections.abc import Callable

from h5lite._edit.transaction import Transaction
from h5lite._filters.compression import Compression
from h5lite._interop.lazy.spool import session_of
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, resolve
from h5lite._objects.nodes.plan import CopyPlan, DataPlan, Elements, GroupPlan, Plan
from h5lite._values.changes.headers import attach_labels

Amendment = Callable[[DataPlan | GroupPlan], DataPlan | GroupPlan]


def amended(plan: Plan, change: Amendment, compression: Compression) -> Plan:
    """Add labels and attributes to a plan, or change its hint, whether or not it has been spooled already."""
    if isinstance(plan, DataPlan | GroupPlan):
        return change(plan)
    assert isinstance(plan, CopyPlan)

    def amend(edit: Transaction) -> None:
        node = resolve(edit.volume, (plan.name,))
        wanted = change(_outline(node, compression))
        pointers = {}
        if isinstance(wanted, DataPlan):
            pointers = attach_labels(edit, node, len(wanted.elements.shape or ()), wanted.labels)
        update_attributes(edit, node, pointers | wanted.attributes, wanted.hint)

    session_of(plan).edit(amend)
    return plan


def _outline(node: Node, compression: Compression) -> DataPlan | GroupPlan:
    """A stored object as a plan with no contents."""
    if node.kind == "group":
        return GroupPlan({}, read_hint(node), {})
    dataset = StoredDataset(node)
    return DataPlan(Elements(dataset.type, dataset.shape, []), compression, read_hint(node), {})
