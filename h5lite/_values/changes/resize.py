"""Giving a dataset another shape. What is new shows the fill value, and labels are cut with their axis."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, NotADatasetError
from h5lite._format.dataspace import Shape
from h5lite._hints.hint import StaleHintError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import resize_dataset
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import resolve
from h5lite._objects.nodes.selection import Selection
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import Cells
from h5lite._values.changes.columns import ColumnsEdit, Table, table_edits
from h5lite._values.changes.gaps import able_to_miss, gaps
from h5lite._values.changes.lists import check_length, length_of_list, resize_list
from h5lite._values.changes.markers import marker_name, with_marker
from h5lite._values.changes.tables.rows import resize_by_column
from h5lite._values.changes.wider_types.column import OldColumn
from h5lite._values.columns.slots import Slot, scale_of
from h5lite._values.context import Context
from h5lite._values.edits import Change
from h5lite._values.libraries.guard import guarded
from h5lite._values.lookup import with_view
from h5lite._values.python_types import registry
from h5lite._values.tables.reader import TableView
from h5lite._values.view import View


def resize_value(edit: Transaction, context: Context, shape: Shape | int) -> None:
    def proceed(change: Change) -> None:
        node = require_own_file(edit, resolve(edit.volume, change.path))
        own, length = context._replace(path=change.path), length_of_list(node)
        with node.about:
            if length is None:
                with_view(node, None, partial(_resize, edit, own, change.value))
            else:
                resize_list(edit, own, node, length, _stored_shape(change.value, (length,), (length,))[0])
            check_length(edit, node)

    guarded(edit, Change("resize", context.path, value=shape), proceed)


def _resize(edit: Transaction, context: Context, asked: Shape | int, view: View) -> None:
    if not isinstance(view, ArrayView | Table) or not _extent(view):
        raise NotADatasetError("this value has no axes that h5lite can resize", "Write it anew")
    old = _extent(view)
    shape = _stored_shape(asked, old, view.shape)
    if shape == old:
        return
    described = view.hint.row_index
    if shape[0] > old[0] and (described.columns or described.numbering or described.names):
        raise _unlabelled(0)
    if isinstance(view, ArrayView):
        changes = {id(view.source): ColumnsEdit(edit, context, view.source, view.container)}
    elif isinstance(view, TableView):
        changes = table_edits(edit, context, view)
    else:
        resize_by_column(edit, context, view, shape[0])
        return
    _cut_labels(edit, view, old, shape)
    slots = [view.slot] if isinstance(view, ArrayView) else view.slots
    for source in view.sources:
        assert isinstance(source, StoredDataset)
        own = [slot for slot in slots if slot.source is source]
        _resize_columns(changes[id(source)], source, own, old, shape)


def _extent(view: ArrayView | Table) -> Shape:
    return view.rows if isinstance(view, Table) else view.source.shape


def _stored_shape(asked: Shape | int, old: Shape, shown: Shape) -> Shape:
    """A frame's columns, and the axes of an element that is an array, may be named but not changed."""
    if isinstance(asked, int):
        return (asked, *old[1:])
    if len(asked) == len(old) or (len(asked) == len(shown) and asked[len(old) :] == shown[len(old) :]):
        return asked[: len(old)]
    what = "its number of axes" if len(asked) != len(shown) else "its columns, and the shape of each element"
    raise ConversionError(f"the shape {shown} can't become {asked}: a resize keeps {what}", "Write it anew")


def _unlabelled(axis: int) -> ConversionError:
    return ConversionError(f"axis {axis} has labels, and its new items would have none", "Use h5_append, with labels")


def _cut_labels(edit: Transaction, view: View, old: Shape, shape: Shape) -> None:
    """A scale that other datasets share stays as it is, and may have been extended beforehand."""
    for axis, (before, after) in enumerate(zip(old, shape)):
        scale = scale_of(view.source, axis, before, text_only=False) if before != after else None
        if scale is None:
            continue
        is_own = len(labels.owners(scale.node)) == 1
        if after > (before if is_own else scale.shape[0]):
            raise _unlabelled(axis)
        if is_own:
            resize_dataset(edit, scale, (after,))


def _resize_columns(change: ColumnsEdit, dataset: StoredDataset, slots: list[Slot], old: Shape, shape: Shape) -> None:
    new_parts = list(_new_parts(old, shape))
    blank = [slot for slot in slots if new_parts and not _can_show_its_fill(OldColumn(slot, dataset))]
    for slot in blank:
        change.fit(slot, _blank_cell(slot, len(shape)), may_change=False)
    own_axes = dataset.shape[len(shape) :]  # a frame with no columns is a matrix with none
    if dataset.shape[: len(old)] != old:  # release 1.0.0 could leave one block of a table longer
        change.resize((*old, *own_axes))
    change.resize((*shape, *own_axes))
    if blank:
        for selection in new_parts:
            change.assign(selection)
    change.publish()


def _new_parts(old: Shape, shape: Shape) -> Iterator[Selection]:
    """Boxes that together cover what only the new shape has."""
    kept = [range(min(sizes)) for sizes in zip(old, shape)]
    for axis in range(len(shape)):
        part = (*kept[:axis], range(old[axis], shape[axis]), *map(range, shape[axis + 1 :]))
        if all(part):
            yield part


def _can_show_its_fill(old: OldColumn) -> bool:
    """Zero bytes are no time and no decimal, for example. Left there, they would turn the whole column into text."""
    try:
        registry.pack(old.spec, old.fetch(old.raw_fill()))
    except (StaleHintError, ConversionError):
        return False
    return True


def _blank_cell(slot: Slot, rank: int) -> Cells:
    if able_to_miss(slot.spec, slot.place) == slot.spec:
        return with_marker(gaps((1,) * rank), marker_name(slot.spec))
    return registry.unpack(np.full((1,) * rank, "" if slot.spec.type == "text" else 0))
