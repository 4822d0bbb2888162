"""What goes into a dataset's header beside its elements: its hint, and the pointers to its labels."""

from __future__ import annotations

from collections.abc import Sequence

from h5lite._edit.transaction import Transaction
from h5lite._hints.hint import Hint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.hierarchy.create import create_label
from h5lite._objects.hierarchy.group_edit import GroupEdit
from h5lite._objects.hierarchy.removal import Removal, change_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, resolve
from h5lite._objects.nodes.plan import DataPlan, Elements, Label


def publish(editor: DatasetEditor, hint: Hint, new_labels: Sequence[Label] = ()) -> None:
    edit, node = editor.edit, editor.dataset.node
    removal = Removal(edit)
    if new_labels or hint != read_hint(node):
        pointers = attach_labels(edit, node, len(editor.space.shape or ()), new_labels)
        change_attributes(editor.draft, node, pointers, hint, removal)
    if editor.dropped_type is not None:
        removal.unlink(editor.dropped_type)
    editor.publish()
    removal.finish()


def attach_labels(edit: Transaction, node: Node, rank: int, new: Sequence[Label]) -> dict[str, Elements | None]:
    """Create labels beside a dataset that exists. The attributes that point to them are the caller's to write."""
    if not new:
        return {}
    axes = labels.scale_addresses(node) or [[] for _ in range(rank)]
    levels = labels.level_addresses(node)
    group = GroupEdit(edit, resolve(edit.volume, node.path[:-1]), Removal(edit), inside_table=True)
    for label in new:
        address = create_label(edit, label, node.address)
        (levels if label.axis is None else axes[label.axis]).append(address)
        group.add_labels(node.path[-1], [(label.suffix, address)])
    group.publish()
    pointers: dict[str, Elements | None] = {}
    if any(label.axis is None for label in new):
        pointers[labels.LEVELS] = labels.reference_elements(levels, edit.widths)
    if any(label.axis is not None for label in new):
        pointers[labels.SCALES] = labels.scales_elements(axes, edit.widths)
    return pointers


def start_over(edit: Transaction, dataset: StoredDataset, plan: DataPlan) -> None:
    """Give a dataset other contents. It keeps its address, and so its links and references, and its attributes."""
    editor = DatasetEditor(edit, dataset)
    editor.start_over(plan.elements, plan.compression)
    publish(editor, plan.hint._replace(attrs=read_hint(dataset.node).attrs), plan.labels)
