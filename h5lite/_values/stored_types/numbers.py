"""Numbers in a file: from cells to stored elements, and back."""

from __future__ import annotations

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format import odd_numbers
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, DType, number_dtype, number_type
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Column, Mask, Numbers, Raw, mask_of
from h5lite._values.choices import BOOLEAN, Choice
from h5lite._values.stored_types.casts import cast, refuse_misfit
from h5lite._values.stored_types.missing import has_signalling_na, is_na, quieten_na, with_na, zeroed
from h5lite._values.stored_types.narrowing import narrowest, whole_range

OWN_NAN = "never"  # a spec's `na`: the caller's NaNs happen to have those bits, and keep them
PLAIN_NAN = "plain"  # likewise: NA is handed out as a NaN, even where the holder has missing values
_LARGEST_EXACT = 1 << 53


def _unused_value(values: Array) -> int:
    """The free value that is nearest to the least signed integer, or to the greatest unsigned one."""
    limits, is_signed = np.iinfo(values.dtype), values.dtype.kind == "i"
    mark, step = (int(limits.min), 1) if is_signed else (int(limits.max), -1)
    for used in np.unique(values)[::step]:
        if int(used) != mark:
            break
        mark += step
    return mark


def store(spec: Spec, data: Numbers, choice: Choice) -> Column:
    if choice.word == "complex_pair":
        choice = Choice("type", types.complex_pair(_own_type(data.values.real)))
    if choice.type is not None:
        return _store_as(spec, data, choice.type, choice.is_strict)
    spec = spec._replace(mark=None) if spec.mark is not None else spec
    return _store_whole(spec, data.values, choice) if data.missing is None else _store_with_gaps(spec, data)


def _own_type(values: Array) -> StoredType:
    return number_type(values.dtype.newbyteorder("<"))


def _store_whole(spec: Spec, values: Array, choice: Choice) -> Column:
    if spec.type == "bfloat16" and (choice.word != "auto" or narrowest(values).itemsize > 1):
        raw = (np.asarray(values, np.float32).view(np.uint32) >> 16).astype("<u2")
        return Column(spec, Elements(types.BFLOAT16, values.shape, np.asarray(raw).view("V2")))
    if values.dtype.kind == "b" and choice.like_h5py:
        return Column(spec, Elements(BOOLEAN, values.shape, values, True))
    dtype = narrowest(values) if choice.word == "auto" or values.dtype.kind == "b" else values.dtype.newbyteorder("<")
    if dtype.kind == "f" and spec.holder in (None, "sparse") and has_signalling_na(values):
        spec = spec._replace(na=OWN_NAN)
    is_exact = dtype.kind != "f" and not spec.type.startswith(("int", "uint"))
    return Column(spec, Elements(number_type(dtype), values.shape, values, is_exact))


def _store_with_gaps(spec: Spec, data: Numbers) -> Column:
    values = zeroed(data)
    bounds = whole_range(values) if values.dtype.kind in "iu" else None
    if bounds and max(map(abs, bounds)) > _LARGEST_EXACT:
        spec = spec._replace(mark=_unused_value(values))
        values[data.missing] = spec.mark
    else:
        values = with_na(values if values.dtype.kind in "fc" else values.astype(np.float64), data.missing)
    return Column(spec, Elements(_own_type(values), values.shape, values, True))


def _store_as(spec: Spec, data: Numbers, stored: StoredType, is_strict: bool) -> Column:
    name, dtype = types.type_name(stored), value_dtype(stored)
    if dtype.kind not in "iufcb" and not isinstance(stored, types.IntegerType):
        raise ConversionError(f"numbers can't be stored as {name}", "Choose a number type")
    mark = spec.mark if is_strict and dtype.kind in "iu" else None
    has_own_nan = dtype.kind in "fc" and not (isinstance(stored, types.FloatType) and number_dtype(stored) is None)
    if data.missing is not None and mark is None and not has_own_nan:
        refuse_misfit(np.full(data.missing.shape, None), data.missing, name)
    values = zeroed(data) if dtype.kind == "O" else cast(zeroed(data), dtype, rounds=not is_strict)
    values = with_na(values, data.missing) if mark is None else _with_mark(values, data.missing, mark, name)
    if isinstance(stored, types.EnumType) and not np.isin(values, stored.codes).all():
        refuse_misfit(values, ~np.isin(values, stored.codes), "the enum")
    raw, plain = values, stored.base if isinstance(stored, types.EnumType) else stored
    if number_dtype(plain) is None:
        raw = _encode_odd(values, plain, is_strict or data.values.dtype.kind != "f")
    if not is_strict:
        spec = spec._replace(type=_widest_name(dtype) if spec.holder == "object" else dtype.name)
    is_exact = data.missing is not None or mark is not None or not spec.type.startswith(("float", "int", "uint"))
    return Column(spec, Elements(stored, values.shape, raw, is_exact))


def _with_mark(values: Array, missing: Mask, mark: int, name: str) -> Array:
    if (values == mark).any():
        refuse_misfit(values, values == mark, f"{name}, where it marks a missing value")
    return values if missing is None else np.where(missing, values.dtype.type(mark), values)


def _widest_name(dtype: DType) -> str:
    """The type in which Python's own numbers come back."""
    if dtype.kind in "iu":
        return "uint64" if dtype == np.uint64 else "int64"
    return {"f": "float64", "c": "complex128"}.get(dtype.kind, dtype.name)


def _encode_odd(values: Array, stored: StoredType, is_strict: bool) -> Array:
    name = types.type_name(stored)
    if isinstance(stored, types.IntegerType):
        values = cast(values, np.dtype(np.int64)) if values.dtype.kind == "f" else values
        span = 1 << stored.precision
        least = -span // 2 if stored.signed else 0
        is_bad = np.asarray((values < least) | (values >= least + span), bool)
        raw = odd_numbers.encode_integers(values, stored)
    elif isinstance(stored, types.FloatType) and odd_numbers.can_encode(stored):
        raw = odd_numbers.encode_floats(values, stored)
        back = odd_numbers.decode_floats(raw, stored)
        is_bad = (back != values) & (values == values) if is_strict else np.isfinite(values) > np.isfinite(back)
    else:
        raise ConversionError(f"h5lite reads this unusual kind of {name}, but can't write it. Choose a standard type")
    if is_bad.any():
        refuse_misfit(values, np.asarray(is_bad), name)
    return raw


def fetch(stored: Raw, spec: Spec) -> Numbers:
    values = stored.raw
    if values.dtype.kind not in "iufc" or isinstance(stored.type, types.EnumType):
        values = decode(stored.volume, values, stored.type)
    if values.dtype.kind not in "iufcb" and not isinstance(stored.type, types.IntegerType):
        raise StaleHintError
    if spec.mark is not None:
        return Numbers(values, mask_of(values == spec.mark))
    if spec.na != OWN_NAN:
        quieten_na(values)
    if values.dtype.kind in "fc":
        if not spec.type.startswith(("float", "complex", "bfloat")):
            return Numbers(values, mask_of(np.isnan(values)))
        if spec.holder not in (None, "sparse") and values.real.itemsize <= 8 and spec.na not in (OWN_NAN, PLAIN_NAN):
            return Numbers(values, mask_of(is_na(values)))
    return Numbers(values)
