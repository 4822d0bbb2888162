"""Fitting new cells to a stored column: as it is if they can, by widening it exactly if not, or else refusing."""

from __future__ import annotations

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Cells, Codes, Column, Data, Numbers, Runs, Text, Whole, mask_of
from h5lite._values.changes.categories import fit_categories
from h5lite._values.changes.column import Fitted, OldColumn
from h5lite._values.changes.numbers import fit_durations, fit_numbers, place_numbers
from h5lite._values.changes.text import fit_bytes, fit_text
from h5lite._values.choices import GROW, exactly
from h5lite._values.columns.natural import COLUMN
from h5lite._values.columns.writer import labels_as_text, store_cells
from h5lite._values.python_types.registry import family_of, is_number
from h5lite._values.stored_types import codes
from h5lite._values.stored_types.text import from_strings


def fit(old: OldColumn, cells: Cells) -> Fitted:
    family = family_of(old.spec)
    if _has_no_kind_yet(old, cells):
        return _fit_first_values(old, cells)
    if family == "category" and cells.spec.type == "category":
        return fit_categories(old, cells)
    spec, data = cells = _in_old_kind(old, cells)
    if family == "category":
        return fit_categories(old, cells)
    if spec.type == "bytes" and old.spec.type in ("bytes", "text") and isinstance(data, Whole):
        return fit_bytes(old, cells, data.values.dtype.itemsize)
    if not _is_same_kind(old, cells):
        raise old.mismatch(spec)
    if isinstance(old.type, types.ArrayType) or isinstance(data, Whole | Runs | Codes):  # these never widen
        return Fitted(store_cells(cells, exactly(old.type))._replace(spec=old.spec))
    if isinstance(data, Text):
        return fit_text(old, spec, data)
    if family == "timedelta":
        return fit_durations(old, spec, data)
    return place_numbers(old, old.spec, data) if family == "none" else fit_numbers(old, data)


def _is_plain_time(spec: Spec) -> bool:
    return spec == Spec("datetime", unit=spec.unit)


def _has_no_kind_yet(old: OldColumn, cells: Cells) -> bool:
    """Whether only gaps are stored. For those, pandas guesses float64, or times without a zone."""
    ours, theirs = old.spec, cells.spec
    if ours.fixed or theirs.type == "none":
        return False
    if ours == Spec("float64"):
        is_guess = not is_number(theirs) or family_of(theirs) == "bool"
    else:
        is_guess = _is_plain_time(ours) and not _is_plain_time(theirs)
    return ours.type == "none" or (
        is_guess
        and old.slot.place == COLUMN
        and not _is_all_missing(cells.data)
        and _is_all_missing(old.fetch_first())  # as good as always, this spares reading the rest
        and _is_all_missing(old.fetch_all())
    )


def _is_same_kind(old: OldColumn, cells: Cells) -> bool:
    ours, theirs = old.spec, cells.spec
    if is_number(ours) and is_number(theirs):
        return family_of(ours) != "bool" or family_of(theirs) == "bool"
    if ours.type == "foreign":  # another program's type, which only storing can judge
        return isinstance(cells.data, Whole | Runs)
    return (ours.type, ours.freq, ours.closed) == (theirs.type, theirs.freq, theirs.closed)


def _in_old_kind(old: OldColumn, cells: Cells) -> Cells:
    """The cells as the column's own kind, where they have an exact form in it."""
    spec, data = cells
    takes_nan = is_number(spec) and is_number(old.spec) and family_of(old.spec) != "bool"
    if _is_all_missing(data) and not takes_nan and (spec.type != old.spec.type or isinstance(data, Text)):
        return Cells(old.spec, _blank_like(old.fetch_none(), data.values.shape))
    if isinstance(data, Runs) and spec.cell == "bytes" and isinstance(old.type, types.OpaqueType):
        if data.missing is not None or (data.values != old.type.size).any():
            raise ConversionError(f"each of these cells holds {old.type.size} bytes. Give that many in every row")
        return Cells(Spec("void"), Whole(data.items.view(f"V{old.type.size}").reshape(data.values.shape)))
    if isinstance(data, Codes) and old.spec.type == "text" and data.labels.inferred_type in ("string", "empty"):
        return Cells(old.spec, labels_as_text(data))
    if isinstance(data, Numbers) and old.spec.type == "integer" and family_of(spec) in ("int", "uint"):
        digits = from_strings(data.values.reshape(-1).astype(str).tolist()).runs.reshape(data.values.shape)
        return Cells(old.spec, Text(digits.with_missing(data.missing), data.missing))
    return cells


def _fit_first_values(old: OldColumn, cells: Cells) -> Fitted:
    """A column that has only been missing takes the kind of its first values."""
    spec, data = cells
    if old.slot.place != COLUMN and is_number(spec):  # a list of None stays a list of Python objects
        spec = spec._replace(holder="object")
    if old.rows or data.missing is not None:
        spec = old.able_to_miss(spec)
    column = store_cells(Cells(spec, data), GROW)
    if old.rows and column.levels is not None:
        column = column._replace(elements=column.elements._replace(type=codes.INT32))
    elif old.rows and column.spec.mark is None:
        column = _with_room_for_gaps(Cells(spec, data), column)
    stored = column.elements.type

    def convert(raw: Array) -> Elements:
        if isinstance(data, Codes):
            return Elements(stored, raw.shape, np.full(raw.shape, codes.MISSING_CODE))
        return store_cells(Cells(column.spec, _blank_like(data, raw.shape)), exactly(stored)).elements

    return Fitted(column, convert)


def _with_room_for_gaps(cells: Cells, plain: Column) -> Column:
    """The cells in the type that they would get beside a missing value."""
    spec, data = cells
    if isinstance(data, Numbers):  # it depends on their size
        gaps = np.zeros(data.values.shape, np.bool_) if data.missing is None else data.missing
        both = Numbers(np.append(data.values, data.values.dtype.type(0)), np.append(gaps, True))
        wider = store_cells(Cells(spec, both), GROW)
    else:
        wider = store_cells(Cells(spec, _blank_like(data, (1,))), GROW)._replace(spec=plain.spec)
    return store_cells(Cells(wider.spec, data), exactly(wider.elements.type))._replace(spec=wider.spec)


def _is_all_missing(data: Data) -> bool:
    if isinstance(data, Numbers) and data.missing is None and data.values.dtype.kind == "f":
        return bool(np.isnan(data.values).all())
    return 0 in data.values.shape or (data.missing is not None and bool(data.missing.all()))


def _blank_like(data: Data, shape: tuple[int, ...]) -> Data:
    """Data in the same form, all missing."""
    missing = mask_of(np.ones(shape, np.bool_))
    if isinstance(data, Text):
        return Text(Ragged(np.zeros(0, np.uint8), np.zeros(shape, np.int64)), missing)
    if isinstance(data, Codes):
        return Codes(np.full(shape, -1), data.labels)
    if isinstance(data, Runs):
        return Runs(np.zeros(shape, np.int64), data.items[:0], missing)
    if isinstance(data, Numbers):
        return Numbers(np.zeros(shape, data.values.dtype), missing)
    raise ConversionError("raw bytes and records can't be missing. Fill the gaps first")
