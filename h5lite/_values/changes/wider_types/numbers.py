"""The stored type of numbers and durations after a change."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.datatypes import FloatType
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Numbers, mask_of
from h5lite._values.changes.gaps import flags_of
from h5lite._values.changes.promotion import has_minus_zero
from h5lite._values.changes.wider_types.column import Fitted, OldColumn, rewritten, stored_as
from h5lite._values.choices import KEEP, Choice
from h5lite._values.stored_types import numbers
from h5lite._values.stored_types.missing import zeroed


def fit_numbers(old: OldColumn, spec: Spec, data: Numbers) -> Fitted:
    if spec.fixed:
        return _in_chosen_type(old, spec, data)
    if not old.has_rows and numbers.store(spec, data, KEEP).spec.na == numbers.OWN_NAN:
        spec = spec._replace(na=numbers.OWN_NAN)
    if _may_keep_its_bytes(old, spec, data):
        with suppress(ConversionError):
            return Fitted(stored_as(Cells(spec, data), old.type))
    deciding = [data, *_deciding_values(old, spec, data)]
    values = np.concatenate([zeroed(part).reshape(-1) for part in deciding])
    missing = np.concatenate([flags_of(part).reshape(-1) for part in deciding])
    whole = numbers.store(spec, Numbers(values, mask_of(missing)), KEEP)
    return rewritten(old, Cells(whole.spec, data), whole.elements.type)


def _in_chosen_type(old: OldColumn, spec: Spec, data: Numbers) -> Fitted:
    try:
        column = numbers.store(spec, data, Choice("type", old.type))
    except ConversionError as misfit:
        old.check_may_widen(misfit)
    return Fitted(column._replace(spec=spec))


def _may_keep_its_bytes(old: OldColumn, spec: Spec, data: Numbers) -> bool:
    if spec.unit != old.spec.unit or (spec.type == "timedelta") != (old.spec.type == "timedelta"):
        return False
    if isinstance(old.type, FloatType):
        return True
    return spec.type == old.spec.type and not has_minus_zero(zeroed(data))


def _deciding_values(old: OldColumn, spec: Spec, new: Numbers) -> Iterator[Numbers]:
    """The few old integers that decide how a gap is stored: as a float's NaN, or as a value that none of them is."""
    had_no_gaps = old.spec.mark is None and not isinstance(old.type, FloatType) and old.spec.type != "datetime"
    if new.values.dtype.kind in "fc" or (had_no_gaps and new.missing is None):
        return
    for raw in old.raw_blocks():
        data = old.conformed(raw, spec).data
        assert isinstance(data, Numbers)
        values = zeroed(data)
        is_deciding = np.zeros(values.shape, np.bool_)
        is_deciding[[values.argmin(), values.argmax(), flags_of(data).argmax()]] = True
        if values.itemsize == 8:
            limits, reach = np.iinfo(values.dtype), old.dataset.space.size + new.values.size
            is_deciding |= values <= limits.min + reach if limits.min else values >= limits.max - reach
        yield Numbers(values[is_deciding], mask_of(flags_of(data)[is_deciding]))
