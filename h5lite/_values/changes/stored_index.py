"""Turning an index that is only a count of rows, or a range in the hint, into stored data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import raw_dtype
from h5lite._format.header import LARGEST_MESSAGE
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import Hint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.description import SLAB_BYTES
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import current_hint, read_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import DataPlan, Elements
from h5lite._objects.nodes.selection import rows_of
from h5lite._objects.nodes.source import Field
from h5lite._values import names
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.changes.alignment import index_names
from h5lite._values.changes.headers import publish
from h5lite._values.choices import NO_CHOICES
from h5lite._values.columns.slots import Slot, scale_of
from h5lite._values.context import Context
from h5lite._values.groups.writer import plan_value
from h5lite._values.tables.frames import ColumnsView
from h5lite._values.tables.reader import TableView


def row_numbers(hint: Hint, count: int) -> Any:
    """The index of a value that stores none."""
    import pandas as pd

    start, step = hint.row_index.numbering or (0, 1)
    return pd.RangeIndex(start, start + step * count, step, name=index_names(hint.row_index)[0])


def is_only_in_hint(view: ArrayView | ColumnsView) -> bool:
    """Whether its labels are a range that no dataset holds, as release 1.0.0 kept any."""
    described = view.hint.row_index
    if described.columns or (described.numbering is None and described.names is None):
        return False
    return scale_of(view.source, 0, view.shape[0]) is None


def store_index(edit: Transaction, context: Context, node: Node, view: ArrayView | TableView, given: Any) -> None:
    """A value with no rows yet takes the form of the `given` labels. Any other's row numbers become a column."""
    import pandas as pd

    dataset, count = view.source, view.shape[0]
    assert isinstance(dataset, StoredDataset)
    numbers = row_numbers(view.hint, count)
    sample = given[:1] if not count and given is not None else pd.RangeIndex(-1, 0, name=numbers.name)
    if sample.nlevels == 1 and sample.name is None:
        sample = sample.rename(numbers.name)
    slots = view.slots if isinstance(view, TableView) else [view.slot]
    plan = plan_value(pd.DataFrame(index=sample), NO_CHOICES, context._replace(by_column=False))
    assert isinstance(plan, DataPlan)
    described = plan.hint.row_index
    if count:
        described = described._replace(step=numbers.step if view.hint.row_index.numbering else None)
    editor = DatasetEditor(edit, dataset)
    own = current_hint(dataset.node, dataset)._replace(attrs=read_hint(dataset.node).attrs)
    if described.columns:
        own = _with_leading_columns(editor, [slot for slot in slots if slot.source is dataset], own, plan, numbers)
    own = own._replace(stored=own.stored or fingerprint(dataset.type, 1), container=own.container or view.container)
    if node.kind == "group":  # a table in several blocks
        update_attributes(edit, node, {}, view.hint._replace(row_index=described, width=len(slots) + described.columns))
    else:
        own = own._replace(row_index=described)
    publish(editor, own, plan.labels)


def _with_leading_columns(editor: DatasetEditor, slots: list[Slot], hint: Hint, plan: DataPlan, numbers: Any) -> Hint:
    """Rewrite the dataset with the plan's members before its own, and give its new hint."""
    dataset, leading = editor.dataset, plan.elements.type
    assert isinstance(leading, types.CompoundType)
    own_names = [slot.name or "values" for slot in slots]
    new_names = names.member_names([member.name for member in leading.members], own_names)
    members = [member.type for member in leading.members] + [slot.type for slot in slots]
    stored = types.packed(list(zip(new_names + own_names, members)))
    if len(encode_datatype(stored)) > LARGEST_MESSAGE:
        raise ConversionError("the columns leave no room for an index", "Use reset_index, or write the frame anew")
    blocks = _blocks(dataset, slots, stored, numbers)
    if slots:
        editor.replace(stored, len(numbers), blocks)
    else:  # a frame with no columns has been a matrix with none
        editor.start_over(plan.elements._replace(type=stored), plan.compression)
        editor.resize((0,))
        for block in blocks:
            editor.append(block)
    lists = len(labels.level_addresses(dataset.node))
    specs = {
        at: spec if spec.levels is None else spec._replace(levels=lists + spec.levels)
        for at, spec in plan.hint.columns.items()
    }
    specs |= {len(new_names) + at: slot.hinted for at, slot in enumerate(slots) if slot.hinted is not None}
    return hint._replace(stored=fingerprint(stored, 1), values=None, columns=specs, width=None)


def _blocks(dataset: StoredDataset, slots: list[Slot], stored: types.CompoundType, numbers: Any) -> Iterator[Elements]:
    fields = [Field(slot.offset, raw_dtype(slot.type), raw_dtype(slot.type)) for slot in slots]
    step = max(1, SLAB_BYTES // stored.size)
    for start in range(0, len(numbers), step):
        rows = range(start, min(start + step, len(numbers)))
        arrays = [
            np.asarray(numbers[start : rows.stop]),
            *dataset.read_fields(rows_of(dataset.shape, start, rows.stop), fields),
        ]
        parts = [Elements(member.type, (len(rows),), array) for member, array in zip(stored.members, arrays)]
        yield Elements(stored, (len(rows),), parts)
