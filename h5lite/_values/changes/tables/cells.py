"""Putting cells into a column's dataset. It is widened if need be, and its attributes kept true."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor, resize_dataset
from h5lite._objects.datasets.parts import fitted_type, raw_bytes
from h5lite._objects.datasets.rewrite import Storage
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Axis
from h5lite._values.cells import Cells, Data, Numbers, brief
from h5lite._values.changes.slabs import slabs
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.changes.tables.table_edit import TableEdit, reopened
from h5lite._values.changes.wider_types.forms import fit_form
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col import counts
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.form import Form, gaps_in, store
from h5lite._values.tables.h5col.lists import ListColumn
from h5lite._values.tables.h5col.writer import chunk_rows_for, column_attributes, column_hint

_LOG_CHUNK_ROWS = 1 << 14  # where chunks stop growing under small appends, each of which encodes the last one anew
_CHUNK_GROWTH = 8


def kind_of(column: DatasetColumn | ListColumn, may_mix: bool = True) -> Kind:
    def blocks() -> Iterator[Data]:
        if isinstance(column, ListColumn):
            yield column.cells(range(column.rows)).data
        else:
            yield from (column.cells(slab).data for slab in slabs(column.dataset, column.rows))

    def has_gaps() -> bool:
        return any(data.missing is not None for data in blocks())

    categories = None
    if isinstance(column, DatasetColumn) and column.spec.type == "category":
        categories = column.form.categories
    return Kind(column.spec, categories, blocks, has_gaps, column.rows > 0, may_mix=may_mix)


def append_cells(change: TableEdit, column: DatasetColumn, cells: Cells) -> Form:
    """The cells, which conform to the column, follow its first `column.rows` rows. Gives its form from now on."""
    cells, added = counts.counted(cells), cells.data.values.shape[0]
    telling_rows = max(added, min(column.rows + added, _LOG_CHUNK_ROWS))
    wanted = chunk_rows_for(telling_rows, column.type, change.context.compression)
    is_outgrown = column.hinted is not None and wanted >= _CHUNK_GROWTH * column.chunk_rows
    form, editor = _make_room(change, column, cells, added, wanted if is_outgrown else None)
    editor.append(store(form, cells.data), column.rows, change.context.compression)
    _publish(change, editor)
    return form


def assign_cells(change: TableEdit, column: DatasetColumn, rows: Axis, cells: Cells) -> Form:
    """The cells conform to the column, and are one for each row or one for all."""
    cells = counts.counted(cells)
    form, editor = _make_room(change, column, cells, 0, None)
    editor.assign((rows,), store(form, cells.data))
    _publish(change, editor)
    return form


def _publish(change: TableEdit, editor: DatasetEditor) -> None:
    editor.publish()
    if editor.dropped_type is not None:
        change.removal.unlink(editor.dropped_type)


def _make_room(
    change: TableEdit, column: DatasetColumn, cells: Cells, added: int, chunk_rows: int | None
) -> tuple[Form, DatasetEditor]:
    """`chunk_rows` asks for other chunks."""
    edit = change.edit
    _check_valid_range(column, cells)
    form, convert = fit_form(column, cells, added)
    if convert is not None:
        form = replace(form, type=fitted_type(edit, form.type))
    old = column.form
    if (form.spec, form.type, form.unit) != (old.spec, old.type, old.unit) or form.categories is not old.categories:
        _describe(change, column, form)
    if convert is None and chunk_rows is None:
        return form, DatasetEditor(edit, StoredDataset(reopened(column.node)))
    change.rewritten.add(column.node.address)
    # Past its rows, a list column may have items that the new form can't hold.
    resize_dataset(edit, StoredDataset(reopened(column.node)), (column.rows,))
    editor, fill = DatasetEditor(edit, StoredDataset(reopened(column.node))), form.fill_elements()
    shape = _chunk_shape(change, column, form, chunk_rows)
    editor.convert(form.type, convert, storage=Storage(raw_bytes(edit, fill, form.type) if fill else b"", shape))
    return form, editor


def _chunk_shape(change: TableEdit, column: DatasetColumn, form: Form, chunk_rows: int | None) -> Shape | None:
    """Another program's column is cut as any dataset is. In ours, wider elements must not make the chunks huge."""
    if column.hinted is None:
        return None
    most_rows = max(1, change.context.compression.chunk_size // form.type.size)
    return (min(chunk_rows or column.chunk_rows, most_rows),)


def _check_valid_range(column: DatasetColumn, cells: Cells) -> None:
    spec, data = cells
    for name, is_outside in ((h5col.VALID_MIN, np.less), (h5col.VALID_MAX, np.greater)):
        attribute = column.node.attribute(name)
        if attribute is None or not isinstance(data, Numbers) or attribute.space.size != 1:
            continue
        limit, gaps = decode(attribute.volume, attribute.read_raw(), attribute.type), gaps_in(spec, data)
        values = data.values if gaps is None else data.values[~gaps]
        if limit.dtype.kind in "iuf" and len(outside := values[is_outside(values, limit.item())]):
            cause = f"{brief(outside[0])} is beyond this column's {name} of {limit.item()}"
            raise ConversionError(cause, "Replace the column to lift the limit")


def _describe(change: TableEdit, column: DatasetColumn, form: Form) -> None:
    """Make the column's hint, units and categories those of the form."""
    attributes: dict[str, Elements | None] = {}
    if form.units != column.form.units:
        attributes |= {h5col.UNITS: None, **column_attributes(form)}
    leaves_an_enum = isinstance(column.type, types.EnumType) and form.type != column.type
    if form.categories is not column.form.categories or leaves_an_enum:
        attributes |= change.replace_categories(column, form)
    node = reopened(column.node)
    update_attributes(change.edit, node, attributes, column_hint(form)._replace(attrs=read_hint(node).attrs))
