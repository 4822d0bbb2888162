"""Fitting new cells to a stored column: first to its kind, and then to its stored type."""

from __future__ import annotations

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Cells, Codes, Numbers, Runs, Text, Whole
from h5lite._values.changes.kinds import conform
from h5lite._values.changes.stored_kind import Kind
from h5lite._values.changes.wider_types.codes import fit_codes, known_categories
from h5lite._values.changes.wider_types.column import Fitted, OldColumn, rewritten, stored_as
from h5lite._values.changes.wider_types.numbers import fit_numbers
from h5lite._values.changes.wider_types.text import fit_bytes, fit_text
from h5lite._values.choices import GROW, KEEP
from h5lite._values.columns.writer import store_cells
from h5lite._values.python_types import registry, times
from h5lite._values.python_types.iso8601 import DIGITS, from_iso, to_iso
from h5lite._values.stored_types import codes, text


def fit(old: OldColumn, cells: Cells, *, may_change: bool, may_mix: bool, joins: bool) -> Fitted:
    """The flags are those of `conform` and `Kind`."""
    given = _as_opaque(old.type, cells)
    known = known_categories(old, given) if old.spec.type == "category" else None
    has_own_axes = isinstance(old.type, types.ArrayType)
    kind = Kind(
        _with_known_digits(old),
        known and known.labels,
        old.blocks,
        old.has_gaps,
        old.has_rows,
        old.slot.place,
        may_mix and not has_own_axes,
        joins,
    )
    spec, data = cells = conform(kind, given, may_change=may_change)
    if has_own_axes or spec.type == "foreign":  # these never widen
        return Fitted(stored_as(given if spec.type == "foreign" else cells, old.type)._replace(spec=old.spec))
    if known is not None and isinstance(data, Codes):
        return fit_codes(old, spec, data, known)
    if isinstance(data, Numbers):
        return fit_numbers(old, spec, data)
    if spec.type != old.spec.type:
        return _in_new_form(old, cells)
    if isinstance(data, Text):
        return fit_text(old, spec, data)
    if text.is_text(old.type):
        return fit_bytes(old, cells)
    if spec.type == "sequence" and spec.inner.type != old.spec.inner.type:
        return rewritten(old, cells, store_cells(cells, KEEP).elements.type)
    return Fitted(stored_as(cells, old.type))


def _as_opaque(stored: types.StoredType, cells: Cells) -> Cells:
    """A frame gives another program's opaque cells as bytes."""
    spec, data = cells
    if not (isinstance(data, Runs) and spec.cell == "bytes" and isinstance(stored, types.OpaqueType)):
        return cells
    if data.missing is not None or (data.values != stored.size).any():
        raise ConversionError(f"each of these cells holds {stored.size} bytes", "Give that many in every row")
    return Cells(Spec("void"), Whole(data.items.view(f"V{stored.size}").reshape(data.values.shape)))


def _with_known_digits(old: OldColumn) -> Spec:
    """Release 1.0.0 gave each time as many fraction digits as it needed. The first change gives all the most."""
    spec = old.spec
    if spec.type != "datetime" or spec.digits is not None or not DIGITS.get(spec.unit or ""):
        return spec
    if spec.fixed or old.dataset.volume.access.swmr:  # neither allows a wider type
        return spec
    most = 0
    for raw in old.raw_blocks():
        data = old.fetch(raw)
        assert isinstance(data, Text)
        most = max(most, to_iso(from_iso(data, times.time_dtype(spec)))[1] or 0)
    return spec._replace(digits=most)


def _in_new_form(old: OldColumn, cells: Cells) -> Fitted:
    """The column has only had gaps so far, or becomes one of mixed values."""
    if registry.family_of(cells.spec) in registry.TEXT_FAMILIES and old.has_rows:
        return rewritten(old, cells, types.VARIABLE_TEXT)
    column = store_cells(cells, GROW)
    if not (isinstance(cells.data, Codes) and old.has_rows):
        return rewritten(old, cells._replace(spec=column.spec), column.elements.type)._replace(column=column)
    stored: types.StoredType = codes.INT32
    if isinstance(enum := column.elements.type, types.EnumType):
        stored = types.EnumType(codes.INT32.size, codes.INT32, enum.labels, enum.codes)

    def missing_codes(raw: Array) -> Elements:
        return Elements(stored, raw.shape, np.full(raw.shape, codes.MISSING_CODE))

    return Fitted(column._replace(elements=column.elements._replace(type=stored)), missing_codes)
