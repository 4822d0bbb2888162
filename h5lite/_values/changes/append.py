"""One call of `h5_append`: which datasets get which rows, and in what order."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, NotADatasetError
from h5lite._format.ragged import object_array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import Node, descend, join_path
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import is_pandas
from h5lite._values.changes.extending import Extension, extend_labels
from h5lite._values.changes.rows import cells_of, frame_of_records, is_records, labels_of, matching, table_columns
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.columns.slots import scale_of
from h5lite._values.context import Context, Notes
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.reader import Reader, Request, list_class, members_of, with_view
from h5lite._values.groups.writer import plan_value
from h5lite._values.python_types import registry
from h5lite._values.tables.reader import TableView
from h5lite._values.view import View


def append_value(edit: Transaction, rows: Any, scope: Scope, context: Context) -> None:
    node, missing = descend(edit.volume, context.path)
    is_list = not missing and node.kind == "group" and list_class(node) is not None
    if is_list and not isinstance(rows, list | tuple | np.ndarray):
        raise About(join_path(context.path)).tell(NotADatasetError("this is a list. Append a list of its new items"))
    if is_list:
        items = enumerate(rows.tolist() if isinstance(rows, np.ndarray) else rows, sum(1 for _ in members_of(node)))
        _write(edit, {str(at): item for at, item in items}, NO_CHOICES, context._replace(growing=False), "merge")
        return
    rows = frame_of_records(rows) if is_records(rows) else rows
    if missing:
        _write(edit, rows, scope, context)
        return
    with require_own_file(edit, node).about:
        with_view(node, None, lambda view: _append_to(edit, context, node, view, rows))


def _write(
    edit: Transaction,
    value: Any,
    scope: Scope,
    context: Context,
    if_exists: str = "replace",
    attrs: Mapping[Any, Any] | None = None,
) -> None:
    plan = plan_value(value, scope, context, Notes(attrs))
    scope.check_all_used()
    if plan is not None:
        place(edit, context.path, plan, if_exists)


def _append_to(edit: Transaction, context: Context, node: Node, view: View, rows: Any) -> None:
    if not view.source.shape:
        raise NotADatasetError("this is a single value, with no axis to append along. Write it as a list first")
    if not isinstance(view, ArrayView | TableView):
        raise NotADatasetError("h5lite can't append to this value of another library. Write it anew")
    if isinstance(rows, bytes | bytearray):
        rows = np.frombuffer(rows, "V1") if view.container in ("bytes", "bytearray") else object_array([rows])
    if _is_blank(view):
        _write(edit, rows, NO_CHOICES, context, attrs=read_attributes(node, NO_CHOICES))
    elif _must_store_its_index(view, rows):
        old = Reader(Request()).read(node, None, NO_CHOICES)
        old.index = old.index if len(old) else rows.index[:0]
        _write(edit, old, NO_CHOICES, context)  # the same value, so a crash after this step changes nothing
        append_value(edit, rows, NO_CHOICES, context)
    elif isinstance(view, TableView):
        _append_table(edit, context, view, rows)
    else:
        _append_array(edit, context, view, rows)


def _is_blank(view: ArrayView | TableView) -> bool:
    """Whether it is an empty list or frame, which has neither a type nor a row shape yet."""
    if isinstance(view, TableView):
        return view.shape == (0, 0)
    return view.shape == (0,) and view.slot.spec.type == "none"


def _must_store_its_index(view: ArrayView | TableView, rows: Any) -> bool:
    """Whether its index is only a range in the hint, and has to go on with the rows' labels."""
    described = view.hint.row_index
    if not view.has_attrs or described.columns or labels_of(rows) is None or is_pandas(rows, "MultiIndex"):
        return False
    return scale_of(view.source, 0, view.shape[0]) is None and (described.names is not None or not view.shape[0])


def _own_row_labels(view: ArrayView | TableView) -> StoredDataset | None:
    """Another program's scale of numbers, or a shared one, is its user's to extend."""
    scale = scale_of(view.source, 0, view.shape[0], text_only=view.has_attrs or not view.hint)
    return scale if scale is not None and len(labels.owners(scale.node)) == 1 else None


def _append_labels(edit: Transaction, context: Context, view: ArrayView | TableView, rows: Any) -> None:
    """Labels go in before their data. Readers cut them to the data's length."""
    scale = _own_row_labels(view)
    with About(part="the index"):
        if scale is not None:
            if not is_pandas(rows, "DataFrame", "Series") or rows.index.nlevels > 1:
                raise ConversionError(
                    "the stored rows have labels, and these have none. Append a Series or a DataFrame"
                )
            extend_labels(edit, context, scale, view.shape[0], rows.index)
        elif labels_of(rows) is not None and not view.hint.row_index.columns:
            raise ConversionError(
                "the stored rows have no labels of their own, so these would be lost. Use reset_index"
            )


def _check_row_shape(stored: tuple[int, ...], given: tuple[int, ...]) -> None:
    if stored != given:
        raise ConversionError(
            f"the stored rows have shape {stored}, and these have {given}. "
            "An array must include the first axis: for one row, use row[None]"
        )


def _append_array(edit: Transaction, context: Context, view: ArrayView, rows: Any) -> None:
    if is_pandas(rows, "DataFrame", "MultiIndex") and len(view.shape) != 2:
        raise ConversionError("the stored value is not a table. Append an array, a list or a Series")
    if is_pandas(rows, "DataFrame") and view.names():
        rows = rows.iloc[:, matching(view.names(), list(rows.columns))]
    if len(rows):
        cells = cells_of(rows)
        _check_row_shape(view.shape[1:], cells.data.values.shape[1:])
        _append_labels(edit, context, view, rows)
        extension = Extension(edit, context, view.source, view.shape[0], view.container)
        extension.add(view.slot, cells)
        extension.publish(len(rows))


def _append_table(edit: Transaction, context: Context, view: TableView, rows: Any) -> None:
    if not len(rows):
        return
    arrays = table_columns(view, rows)
    _check_row_shape(view.rows[1:], rows.shape[1:] if isinstance(rows, np.ndarray) else ())
    _append_labels(edit, context, view, rows)
    holder = view.container if len(view.sources) == 1 else "frame" if view.is_pandas else "ndarray"
    extensions = {id(block): Extension(edit, context, block, view.rows[0], holder) for block in view.sources}
    for slot, array in zip(view.slots, arrays):
        with About(part=f"column {slot.name!r}"):
            extensions[id(slot.source)].add(slot, registry.unpack(array))
    for extension in extensions.values():
        extension.publish(len(rows))
