"""Appending text, whatever is spelled as text, and numpy's bytes."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Cells, Text
from h5lite._values.changes.column import Fitted, OldColumn
from h5lite._values.choices import exactly
from h5lite._values.columns.writer import store_cells
from h5lite._values.python_types import registry, times
from h5lite._values.stored_types import text


def fit_text(old: OldColumn, new: Spec, data: Text) -> Fitted:
    if old.spec.type == "text":
        spec = old.spec if data.missing is None else old.able_to_miss(old.spec)
    else:
        spec = _spec_for_both(old, new, data)
    try:
        return Fitted(text.store(spec, data, exactly(old.type)))
    except ConversionError as misfit:
        old.check_may_widen(misfit)
    if types.is_variable(old.type):  # only the character set was too narrow
        return Fitted(text.store(spec, data, exactly(replace(types.VARIABLE_TEXT, size=old.type.size))))
    longest = max(old.type.size, int(text.lengths_of(data).max(initial=0)))
    choice = exactly(text.roomy_type(longest, data.missing is not None))

    def convert(raw: Array) -> Elements:
        return text.store(spec, text.fetch(old.slot.stored(raw)), choice).elements

    return Fitted(text.store(spec, data, choice), convert)


def _spec_for_both(old: OldColumn, new: Spec, data: Text) -> Spec:
    """The spec under which both the stored and the new text read back exactly."""
    spec = wider = old.spec
    if ((spec.of or spec).zone is None) != ((new.of or new).zone is None):
        raise ConversionError("times with a zone and times without one can't share a column. Use tz_localize first")
    with suppress(StaleHintError, ConversionError):
        registry.pack(spec, data)
        return spec
    if spec.type == "datetime":
        wider = spec._replace(unit=times.unit_of(np.promote_types(times.time_dtype(spec), times.time_dtype(new))))
    elif spec.type == "interval" and new.inner.type == "float64" and spec.inner.type.startswith("int"):
        wider = spec._replace(of=new.inner)
    with suppress(StaleHintError, ConversionError):
        registry.pack(wider, data)
        registry.pack(wider, old.fetch_all())
        return wider
    raise ConversionError(f"no {spec.type} type holds both the new rows and the stored ones. Convert them first")


def fit_bytes(old: OldColumn, cells: Cells, size: int) -> Fitted:
    try:
        return Fitted(store_cells(cells, exactly(old.type))._replace(spec=old.spec))
    except ConversionError as misfit:
        old.check_may_widen(misfit)
        if types.is_variable(old.type) or size <= old.type.size:
            raise
    stored = replace(old.type, size=size)
    column = store_cells(cells, exactly(stored))._replace(spec=old.spec)
    return Fitted(column, lambda raw: store_cells(Cells(old.spec, old.fetch(raw)), exactly(stored)).elements)
