"""Putting cells into a column's dataset. Where its form can't hold them, the column is rewritten in one that can."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.datasets.parts import fitted_type, raw_bytes
from h5lite._objects.datasets.runs import release_elements
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Axis
from h5lite._values.cells import Cells, Codes, Data, Numbers, brief
from h5lite._values.changes.gaps import is_all_missing
from h5lite._values.changes.kinds import Kind, conform, never_widened
from h5lite._values.changes.tables.slabs import slabs
from h5lite._values.changes.tables.table_edit import TableEdit, reopened
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col import counts
from h5lite._values.tables.h5col.choice import Wishes, choose_form, holding, holds
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.form import Form, fetch, gaps_in, store
from h5lite._values.tables.h5col.lists import ListColumn
from h5lite._values.tables.h5col.writer import chunk_rows_for, column_attributes, column_hint

_LOG_CHUNK_ROWS = 1 << 14  # where chunks stop growing under small appends, each of which encodes the last one anew
_CHUNK_GROWTH = 8


def kind_of(column: DatasetColumn | ListColumn, may_mix: bool = True) -> Kind:
    if isinstance(column, ListColumn):
        return Kind(column.spec, has_rows=column.rows > 0)

    def is_blank() -> bool:
        return all(is_all_missing(column.cells(slab).data) for slab in slabs(column.dataset, column.rows))

    categories = column.form.categories if column.spec.type == "category" else None
    return Kind(column.spec, categories, is_blank, column.rows > 0, may_mix=may_mix)


def append_cells(change: TableEdit, column: DatasetColumn, cells: Cells) -> Form:
    """The cells, which conform to the column, follow its first `column.rows` rows. Gives its form from now on."""
    cells, added = counts.counted(cells), cells.data.values.shape[0]
    telling_rows = max(added, min(column.rows + added, _LOG_CHUNK_ROWS))
    wanted = chunk_rows_for(telling_rows, column.type, change.context.compression)
    is_outgrown = column.hinted is not None and wanted >= _CHUNK_GROWTH * column.chunk_rows
    form, editor = _make_room(change, column, cells, added, wanted if is_outgrown else None)
    editor.append(store(form, cells.data), column.rows, change.context.compression)
    editor.publish()
    return form


def assign_cells(change: TableEdit, column: DatasetColumn, rows: Axis, cells: Cells) -> Form:
    """The cells conform to the column, and are one for each row or one for all."""
    cells = counts.counted(cells)
    form, editor = _make_room(change, column, cells, 0, None)
    editor.assign((rows,), store(form, cells.data))
    editor.publish()
    return form


def _make_room(
    change: TableEdit, column: DatasetColumn, cells: Cells, added: int, chunk_rows: int | None
) -> tuple[Form, DatasetEditor]:
    _check_valid_range(column, cells)
    form = holding(column.form, cells, column.rows + added)
    if form is None or chunk_rows is not None:
        form = form or _wider_form(change, column, cells)
        _rewrite(change, column, form, chunk_rows)
    if form.spec != column.spec or form.type != column.type or form.categories is not column.form.categories:
        _describe(change, column, form)
    return form, DatasetEditor(change.edit, StoredDataset(reopened(column.node)))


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


def _old_data(column: DatasetColumn, rows: range, kind: Kind) -> Data:
    """Stored rows as cells of this kind."""
    if column.spec == kind.spec:
        return fetch(column.form, column.node.volume, column.raw(rows))
    return counts.counted(conform(kind, column.cells(rows), may_change=False)).data


def _wider_form(change: TableEdit, column: DatasetColumn, cells: Cells) -> Form:
    spec, data = cells
    if spec.type == "foreign":
        store(column.form, data)  # which says why, unless a value is the one that marks a gap
        raise ConversionError("this column takes one of these values for a gap, or has no mark for one", "Replace it")
    old, kind = column.form, Kind(spec, data.labels if isinstance(data, Codes) else None)

    def batches() -> Iterator[Data]:
        yield data
        yield from (_old_data(column, slab, kind) for slab in slabs(column.dataset, column.rows))

    is_narrowed = isinstance(old.type, types.IntegerType) and spec.type not in ("datetime", "timedelta")
    wishes = Wishes(
        pinned=old.type if spec.fixed else None,
        narrows=is_narrowed,
        least_size=old.type.size if old.categories is None else 1,
        may_code_text=not old.is_text,
        growing=True,
    )
    form = choose_form(spec, batches, wishes)
    if form.categories is None and not holds(form, data):
        misfit = ConversionError(f"a value does not fit {types.type_name(form.type)}", "Convert it first")
        raise never_widened(misfit) if spec.fixed else misfit
    return replace(form, type=fitted_type(change.edit, form.type))


def _rewrite(change: TableEdit, column: DatasetColumn, form: Form, chunk_rows: int | None) -> None:
    edit, fill = change.edit, form.fill_elements()
    kind = Kind(form.spec, form.categories if form.spec.type == "category" else None)

    def blocks() -> Iterator[Elements]:
        for slab in slabs(column.dataset, column.rows):
            elements = store(form, _old_data(column, slab, kind))
            if types.has_addresses(column.type):
                release_elements(edit, column.raw(slab), column.type)
            yield elements

    most_rows = max(1, change.context.compression.chunk_size // form.type.size)
    if chunk_rows is None and column.hinted is not None:  # wider elements must not make the chunks huge
        chunk_rows = column.chunk_rows
    chunks = None if chunk_rows is None else (min(chunk_rows, most_rows),)
    editor = DatasetEditor(edit, column.dataset)
    editor.replace(form.type, column.rows, blocks(), raw_bytes(edit, fill, form.type) if fill else b"", chunks)
    editor.publish()
    if editor.dropped_type is not None:
        change.removal.unlink(editor.dropped_type)


def _describe(change: TableEdit, column: DatasetColumn, form: Form) -> None:
    """Make the column's hint, units and categories those of the form."""
    attributes: dict[str, Elements | None] = {}
    if counts.units_of(form.spec) != counts.units_of(column.spec):
        attributes |= {h5col.UNITS: None, **column_attributes(form)}
    leaves_an_enum = isinstance(column.type, types.EnumType) and form.type != column.type
    if form.categories is not column.form.categories or leaves_an_enum:
        attributes |= change.replace_categories(column, form)
    node = reopened(column.node)
    update_attributes(change.edit, node, attributes, column_hint(form)._replace(attrs=read_hint(node).attrs))
