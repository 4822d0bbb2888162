"""Appending numbers and durations."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.datatypes import FloatType
from h5lite._format.dtypes import Array, DType
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Data, Numbers, mask_of
from h5lite._values.changes.column import Fitted, OldColumn
from h5lite._values.choices import KEEP, Choice, exactly
from h5lite._values.python_types import registry, times
from h5lite._values.python_types.iso8601 import exact_cast
from h5lite._values.python_types.numbers import dtype_named
from h5lite._values.stored_types import numbers

_WORKING_DTYPES = {"bfloat16": "float32", "object": "int64"}


def _gaps(data: Numbers) -> Array:
    return np.zeros(data.values.shape, np.bool_) if data.missing is None else data.missing


def _has_minus_zero(values: Array) -> bool:
    """It equals 0, so a cast to an integer looks exact."""
    return values.dtype.kind == "f" and bool(np.signbit(values[values == 0]).any())


def _first_that_holds(own: DType, values: Array) -> DType:
    """The column's own dtype, or the next generous step up from it."""
    steps = [np.dtype(name) for name in ("i8", "u8") if own.kind in "iu" and values.dtype.kind in "iub"]
    floats = ("f8", "c16", *("gG" if values.dtype.char in "gG" else ""))
    steps += [np.dtype(name) for name in floats if own.kind in "iu" or np.can_cast(own, name)]
    for dtype in steps if own.kind in "iu" and _has_minus_zero(values) else (own, *steps):
        with suppress(ConversionError):
            numbers.cast(values, dtype)
            return dtype
    return own  # the caller's cast names the value at fault


def fit_numbers(old: OldColumn, data: Numbers) -> Fitted:
    spec = old.spec
    own = dtype_named(_WORKING_DTYPES.get(spec.type, spec.type))
    if own.kind in "iub" and data.values.dtype.kind == "f" and spec.holder in ("nullable", "arrow"):
        data = Numbers(data.values, mask_of(np.isnan(data.values) | _gaps(data)))
    if spec.fixed:
        try:
            column = numbers.store(spec, data, Choice("type", old.type))
        except ConversionError as misfit:
            old.check_may_widen(misfit)
        return Fitted(column._replace(spec=spec))
    present = numbers.zeroed(data)
    dtype = _first_that_holds(own, present)
    is_past_bfloat16 = spec.type == "bfloat16" and (
        data.missing is not None or (present.astype(np.float32).view(np.uint32) & 0xFFFF).any()
    )
    if dtype != own or is_past_bfloat16:
        spec = spec._replace(type=dtype.name)
    if data.missing is not None:
        spec = old.able_to_miss(spec)
        dtype = dtype_named(_WORKING_DTYPES.get(spec.type, spec.type))
    data = Numbers(numbers.cast(present, dtype), data.missing)
    return place_numbers(old, spec, data, lambda values: numbers.cast(values, dtype))


def fit_durations(old: OldColumn, new: Spec, data: Numbers) -> Fitted:
    values, old_dtype = times.pack_durations(new, data), times.time_dtype(old.spec)
    if not np.can_cast(values.dtype, old_dtype, "same_kind"):
        raise ConversionError(f"{values.dtype} has no exact length in {old_dtype}. Convert it first")
    try:
        spec, values = old.spec, exact_cast(values, old_dtype)
    except ConversionError:
        finer = np.promote_types(values.dtype, old_dtype)
        spec, values = old.spec._replace(unit=times.unit_of(finer)), exact_cast(values, finer)
    data = Numbers(values.view(np.int64), data.missing)
    registry.pack(spec, data)  # Python's own durations stop at microseconds

    def rescale(counts: Array) -> Array:
        return exact_cast(numbers.cast(counts, np.dtype(np.int64)).view(old_dtype), values.dtype).view(np.int64)

    return (place_numbers if values.dtype == old_dtype else _rewrite)(old, spec, data, rescale)


def place_numbers(old: OldColumn, spec: Spec, data: Numbers, adapt: Callable[[Array], Array] = np.asarray) -> Fitted:
    """`adapt` brings stored values into the dtype of the new ones, should they have to be rewritten."""
    is_same_type = spec.type == old.spec.type
    if isinstance(old.type, FloatType) or (is_same_type and not _has_minus_zero(numbers.zeroed(data))):
        with suppress(ConversionError):
            return Fitted(numbers.store(spec, data, exactly(old.type)))
    return _rewrite(old, spec, data, adapt)


def _rewrite(old: OldColumn, spec: Spec, data: Numbers, adapt: Callable[[Array], Array]) -> Fitted:
    def adapted(stored: Data) -> Numbers:
        assert isinstance(stored, Numbers)
        try:
            return Numbers(adapt(numbers.zeroed(stored)), stored.missing)
        except ConversionError as error:
            raise ConversionError(f"no type holds both the new rows and the stored ones: {error._cause}") from None

    before = adapted(old.fetch_all())
    both = Numbers(np.concatenate([before.values, data.values]), mask_of(np.concatenate([_gaps(before), _gaps(data)])))
    spec, whole, _ = numbers.store(spec, both, KEEP)
    choice = exactly(whole.type)

    def convert(raw: Array) -> Elements:
        return numbers.store(spec, adapted(old.fetch(raw)), choice).elements

    return Fitted(numbers.store(spec, data, choice), convert)
