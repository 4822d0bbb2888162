"""The form of a column of a table by column after a change. Its gaps are a fill value, so that may change too."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.rewrite import Convert
from h5lite._values.cells import Cells, Codes, Data
from h5lite._values.changes.kinds import never_widened, restated
from h5lite._values.changes.slabs import slabs
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.tables.h5col import counts
from h5lite._values.tables.h5col.choice import Wishes, choose_form, holding, holds
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.form import Form, fetch, store


class FittedForm(NamedTuple):
    form: Form  # that the whole column now has
    convert: Convert | None = None  # old raw elements into that form, unless their bytes can stay


def fit_form(column: DatasetColumn, cells: Cells, added: int) -> FittedForm:
    """The cells conform to the column, which gains so many rows."""
    form = holding(column.form, cells, column.rows + added)
    if form is not None:
        return FittedForm(form)
    wider = _wider_form(column, cells)
    kind = Kind(wider.spec, wider.categories if wider.spec.type == "category" else None)
    return FittedForm(wider, lambda raw: store(wider, _conformed(column, raw, kind)))


def _conformed(column: DatasetColumn, raw: Array, kind: Kind) -> Data:
    """Stored elements as cells of this kind."""
    if column.spec == kind.spec:
        return fetch(column.form, column.node.volume, raw)
    return counts.counted(restated(kind, column.cells_in(raw))).data


def _wider_form(column: DatasetColumn, cells: Cells) -> Form:
    spec, data = cells
    if spec.type == "foreign":
        store(column.form, data)  # which says why, unless a value is the one that marks a gap
        raise ConversionError("this column takes one of these values for a gap, or has no mark for one", "Replace it")
    old, kind = column.form, Kind(spec, data.labels if isinstance(data, Codes) else None)

    def batches() -> Iterator[Data]:
        yield data
        yield from (_conformed(column, column.raw(slab), kind) for slab in slabs(column.dataset, column.rows))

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
    return form
