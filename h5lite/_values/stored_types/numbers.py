"""Numbers in a file: the narrowest exact type, missing values, and casts that refuse to change a value."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import NoReturn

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
from h5lite._runtime.workers import in_order
from h5lite._values.cells import Column, Mask, Numbers, Raw, brief, mask_of
from h5lite._values.choices import Choice

# A NaN that means "missing". In 64 bits it is R's NA, whose low word is 1954.
_NA_BITS = {2: 0x7FA2, 4: 0x7FC007A2, 8: 0x7FF00000000007A2}
_LARGEST_EXACT = 1 << 53
_BLOCK = 1 << 16  # elements that stay in the cache
_NARROW = [
    (np.dtype(name), int(np.iinfo(name).min), int(np.iinfo(name).max)) for name in ("u1", "i1", "u2", "i2", "u4", "i4")
]


def _blocks(values: Array, size: int) -> Iterator[Array]:
    """Views that cover the array, in the order that suits memory."""
    values = values.T if values.flags.f_contiguous else values
    if values.flags.c_contiguous:
        values = values.reshape(-1)
    step = max(1, size * len(values) // values.size)
    for start in range(0, len(values), step):
        block = values[start : start + step]
        yield from _blocks(block[0], size) if block.size > size and len(block) == 1 else [block]


def _whole_range(values: Array) -> tuple[int, int] | None:
    """The least and the greatest value, unless one is not a whole number. It stops at the first such block."""
    low = high = None
    for block in _blocks(values, _BLOCK) if values.size > _BLOCK else [values]:
        if block.dtype.kind == "f":
            if not float(block.flat[0]).is_integer():
                return None
            with np.errstate(invalid="ignore"):
                if not (np.rint(block) == block).all():
                    return None
        least, most = np.minimum.reduce(block, None), np.maximum.reduce(block, None)
        if block.dtype.kind == "f" and (
            np.isinf([least, most]).any() or (least <= 0 and np.signbit(block[block == 0]).any())
        ):
            return None
        low, high = (
            (int(least), int(most)) if low is None or high is None else (min(low, int(least)), max(high, int(most)))
        )
    return None if low is None or high is None else (low, high)


def whole_range(values: Array) -> tuple[int, int] | None:
    if values.size <= 16 * _BLOCK:
        return _whole_range(values) if values.size else None
    pieces, ranges = list(_blocks(values, 8 * _BLOCK)), list[int]()
    if _whole_range(next(_blocks(values, _BLOCK))) is None:
        return None
    for found in in_order(_whole_range, pieces, len(pieces), 8 * _BLOCK):
        if found is None:
            return None
        ranges += found
    return min(ranges), max(ranges)


def narrowest(values: Array) -> DType:
    dtype = values.dtype
    if dtype.kind == "b":
        return _NARROW[0][0]
    bounds = whole_range(values) if dtype.kind != "c" and dtype.itemsize > 1 else None
    if bounds:
        for candidate, least, most in _NARROW:
            if least <= bounds[0] and bounds[1] <= most and candidate.itemsize < dtype.itemsize:
                return candidate
    return dtype if dtype.str[0] != ">" else dtype.newbyteorder("<")


def _refuse(values: Array, is_bad: Array, name: str) -> NoReturn:
    at = tuple(map(int, np.unravel_index(int(np.argmax(is_bad)), is_bad.shape)))
    place = f" (at position {at[0] if len(at) == 1 else at})" if at else ""
    raise ConversionError(f"{brief(values[at])} does not fit {name}{place}", "Choose a type that holds it")


def is_widening(source: DType, target: DType) -> bool:
    """Whether every value of one dtype is a value of the other."""
    is_int64_to_float = source.kind in "iu" and target.kind in "fc" and source.itemsize == 8
    return source.kind != "O" and np.can_cast(source, target, "safe") and not is_int64_to_float


def cast(values: Array, dtype: DType, rounds: bool = False) -> Array:
    """The same numbers in another dtype. With `rounds`, floats may round to narrower floats, but not to infinity."""
    if is_widening(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        if values.dtype.kind == "O":  # integers past 64 bits
            limits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(np.float64 if dtype.kind == "b" else dtype)
            result = np.where(
                np.asarray((values >= int(limits.min)) & (values <= int(limits.max)), bool), values, 0
            ).astype(dtype)
            is_bad = result.astype(object) != values
        elif values.dtype.kind in "fc" and dtype.kind in "fc":
            result = values.astype(dtype)
            is_bad = (np.isfinite(values) > np.isfinite(result)) if rounds else (result != values) & (values == values)
            is_bad |= (values.imag != 0) if (values.dtype.kind, dtype.kind) == ("c", "f") else False
        else:
            result = values.astype(dtype)
            is_bad = (result.astype(values.dtype) != values) | ((result.real < 0) != (values.real < 0))
            for integers, floats in ((result, values), (values, result)):  # a cast that saturates can look exact
                if integers.dtype.kind in "iu" and floats.dtype.kind in "fc":
                    is_bad |= ~np.isfinite(floats) | (
                        floats.real.astype(np.float64) >= float(np.iinfo(integers.dtype).max + 1)
                    )
    if np.any(is_bad):
        _refuse(values, np.asarray(is_bad), dtype.name)
    return result


def _float_bits(values: Array) -> Array:
    part = values.real
    if part.itemsize not in _NA_BITS:
        raise ConversionError(f"{values.dtype} has no mark for a missing value. Convert it to float64")
    return part.view(part.dtype.str.replace("f", "u"))


def is_na(values: Array) -> Array:
    """Arithmetic may flip the sign or quiet the NaN, so those bits don't count."""
    bits = _float_bits(values)
    ignored = 1 << 8 * bits.itemsize - 1 | 1 << np.finfo(values.dtype).nmant - 1
    flags: Array = np.asarray((bits | bits.dtype.type(ignored)) == bits.dtype.type(_NA_BITS[bits.itemsize] | ignored))
    return flags


def with_na(values: Array, missing: Mask) -> Array:
    if missing is None:
        return values
    values = np.array(values)
    values[missing] = 0
    _float_bits(values)[missing] = _NA_BITS[values.real.itemsize]
    return values


def zeroed(data: Numbers) -> Array:
    return data.values if data.missing is None else np.where(data.missing, np.zeros((), data.values.dtype), data.values)


def _unused_value(values: Array) -> int:
    limits = np.iinfo(values.dtype)
    mark = int(limits.min if limits.min else limits.max)
    for used in np.unique(values)[:: 1 if limits.min else -1]:
        if int(used) != mark:
            break
        mark += 1 if limits.min else -1
    return mark


def store(spec: Spec, data: Numbers, choice: Choice) -> Column:
    values, missing = data
    if choice.word == "complex_pair":
        stored = types.complex_pair(number_type(values.real.dtype.newbyteorder("<")))
        choice = Choice("type", stored)
    if choice.type is not None:
        return _store_as(spec, data, choice.type, choice.is_strict)
    spec = spec._replace(mark=None) if spec.mark is not None else spec
    if spec.type == "bfloat16" and missing is None and (choice.word != "auto" or narrowest(values).itemsize > 1):
        raw = (np.asarray(values, np.float32).view(np.uint32) >> 16).astype("<u2")
        return Column(spec, Elements(types.BFLOAT16, values.shape, np.asarray(raw).view("V2")))
    is_float = values.dtype.kind in "fc"
    if missing is None:
        dtype = (
            narrowest(values) if choice.word == "auto" or values.dtype.kind == "b" else values.dtype.newbyteorder("<")
        )
        return Column(
            spec,
            Elements(
                number_type(dtype), values.shape, values, dtype.kind != "f" and spec.type[:3] not in ("int", "uin")
            ),
        )
    values = zeroed(data)
    if (
        not is_float
        and max(map(abs, whole_range(values.view(np.uint8) if values.dtype.kind == "b" else values) or [0]))
        > _LARGEST_EXACT
    ):
        mark = _unused_value(values)
        values[missing] = mark
        return Column(
            spec._replace(mark=mark), Elements(number_type(values.dtype.newbyteorder("<")), values.shape, values, True)
        )
    values = with_na(values if is_float else values.astype(np.float64), missing)
    return Column(spec, Elements(number_type(values.dtype.newbyteorder("<")), values.shape, values, True))


def _store_as(spec: Spec, data: Numbers, stored: StoredType, is_strict: bool) -> Column:
    name, dtype, missing = types.type_name(stored), value_dtype(stored), data.missing
    if missing is not None and isinstance(stored, types.FloatType) and number_dtype(stored) is None:
        _refuse(np.full(missing.shape, None), missing, name)  # no NaN of its own marks one
    if dtype.kind not in "iufcb" and not isinstance(stored, types.IntegerType):
        raise ConversionError(f"numbers can't be stored as {name}. Choose a number type")
    mark = spec.mark if is_strict and dtype.kind in "iu" else None
    if missing is not None and dtype.kind not in "fc" and mark is None:
        _refuse(np.full(missing.shape, None), missing, name)
    values = zeroed(data) if dtype.kind == "O" else cast(zeroed(data), dtype, rounds=not is_strict)
    if mark is not None:
        if (values == mark).any():
            _refuse(values, values == mark, f"{name}, where it marks a missing value")
        values = values if missing is None else np.where(missing, dtype.type(mark), values)
    elif missing is not None:
        values = with_na(values, missing)
    if isinstance(stored, types.EnumType) and not np.isin(values, stored.codes).all():
        _refuse(values, ~np.isin(values, stored.codes), "the enum")
    plain = stored.base if isinstance(stored, types.EnumType) else stored
    raw = (
        values
        if number_dtype(plain) is not None
        else _encode_odd(values, plain, is_strict or data.values.dtype.kind != "f")
    )
    if not is_strict:  # it comes back in the chosen type, which for Python's own numbers is its kind's widest
        wide = {"i": "int64", "u": "uint64" if dtype.itemsize == 8 else "int64", "f": "float64", "c": "complex128"}
        spec = spec._replace(type=wide.get(dtype.kind, dtype.name) if spec.holder == "object" else dtype.name)
    is_exact = missing is not None or mark is not None or not spec.type.startswith(("float", "int", "uint"))
    return Column(spec, Elements(stored, values.shape, raw, is_exact))


def _encode_odd(values: Array, stored: StoredType, is_strict: bool) -> Array:
    name = types.type_name(stored)
    if isinstance(stored, types.IntegerType):
        values, least = (
            cast(values, np.dtype(np.int64)) if values.dtype.kind == "f" else values,
            -(stored.signed << stored.precision - 1),
        )
        is_bad = np.asarray((values < least) | (values > least + (1 << stored.precision) - 1), bool)
        raw = odd_numbers.encode_integers(values, stored)
    elif isinstance(stored, types.FloatType) and odd_numbers.can_encode(stored):
        raw = odd_numbers.encode_floats(values, stored)
        back = odd_numbers.decode_floats(raw, stored)
        is_bad = (back != values) & (values == values) if is_strict else np.isfinite(values) > np.isfinite(back)
    else:
        raise ConversionError(f"h5lite reads this unusual kind of {name}, but can't write it. Choose a standard type")
    if is_bad.any():
        _refuse(values, np.asarray(is_bad), name)
    return raw


def fetch(stored: Raw, spec: Spec) -> Numbers:
    values = stored.raw
    if values.dtype.kind not in "iufc" or isinstance(stored.type, types.EnumType):
        values = decode(stored.volume, values, stored.type)
    if values.dtype.kind not in "iufcb" and not isinstance(stored.type, types.IntegerType):
        raise StaleHintError
    if spec.mark is not None:
        return Numbers(values, mask_of(values == spec.mark))
    if values.dtype.kind in "fc":
        if not spec.type.startswith(("float", "complex", "bfloat")):
            return Numbers(values, mask_of(np.isnan(values)))
        if spec.holder not in (None, "sparse") and values.real.itemsize <= 8 and spec.na != "never":
            return Numbers(values, mask_of(is_na(values)))
    return Numbers(values)
