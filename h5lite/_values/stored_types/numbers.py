"""Numbers in a file: the narrowest exact type, missing values, and casts that refuse to change a value."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress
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
from h5lite._runtime.workers import all_results, in_order
from h5lite._values.cells import Column, Mask, Numbers, Raw, brief, mask_of
from h5lite._values.choices import BOOLEAN, Choice

# A NaN that means "missing". In 64 bits it is R's NA, whose low word is 1954. R's own is a signalling NaN, which makes
# np.nanmax and np.fmax wrong, so ours is the quiet one that R also takes as NA.
_NA_BITS = {2: 0x7FA2, 4: 0x7FC007A2, 8: 0x7FF80000000007A2}
_QUIET_BITS = {2: 1 << 9, 4: 1 << 22, 8: 1 << 51}
_SIGNALLING_NA = 0x7FF00000000007A2
_SIGNALLING_BYTES = np.uint64(_SIGNALLING_NA).tobytes()
OWN_NAN = "never"  # a spec's `na`: the caller's NaNs happen to have those bits, and keep them
PLAIN_NAN = "plain"  # likewise: NA is handed out as a NaN, even where the holder has missing values
_LARGEST_EXACT = 1 << 53
_BLOCK = 1 << 16  # elements that stay in the cache
_FEW = 1024  # elements, whose bytes are searched in less time than numpy takes to start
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


def _are_whole(block: Array) -> bool:
    """Whether integers hold these floats. They don't hold infinity or minus zero."""
    if not float(block.flat[0]).is_integer():
        return False
    with np.errstate(invalid="ignore"):
        return bool(
            (np.rint(block) == block).all() and np.isfinite(block).all() and not np.signbit(block[block == 0]).any()
        )


def _whole_range(values: Array) -> tuple[int, int] | None:
    """The least and the greatest value, unless one is not a whole number. It stops at the first such block."""
    ends: list[int] = []
    for block in _blocks(values, _BLOCK) if values.size > _BLOCK else [values]:
        if block.dtype.kind == "f" and not _are_whole(block):
            return None
        ends += int(np.minimum.reduce(block, None)), int(np.maximum.reduce(block, None))
    return min(ends), max(ends)


def whole_range(values: Array) -> tuple[int, int] | None:
    if values.size == 1 and values.dtype.kind in "iu":
        return values.item(), values.item()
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
    position = at[0] if len(at) == 1 else at
    place = f" (at position {position})" if at else ""
    raise ConversionError(f"{brief(values[at])} does not fit {name}{place}", "Choose a type that holds it")


def is_widening(source: DType, target: DType) -> bool:
    """Whether every value of one dtype is a value of the other."""
    is_int64_to_float = source.kind in "iu" and target.kind in "fc" and source.itemsize == 8
    return source.kind != "O" and np.can_cast(source, target, "safe") and not is_int64_to_float


def cast(values: Array, dtype: DType, rounds: bool = False) -> Array:
    """The same numbers in another dtype. With `rounds`, floats may round to narrower floats, but not to infinity."""
    if is_widening(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    if values.dtype.kind == "c" and dtype.kind != "c":
        if values.imag.any():
            _refuse(values, np.asarray(values.imag != 0), dtype.name)
        return cast(values.real, dtype, rounds)
    with np.errstate(all="ignore"):
        if values.dtype.kind == "O":
            result, is_bad = _cast_huge_integers(values, dtype)
        elif values.dtype.kind in "fc" and dtype.kind in "fc":
            result, is_bad = _cast_floats(values, dtype, rounds)
        else:
            result, is_bad = _cast_with_integers(values, dtype)
    if np.any(is_bad):
        _refuse(values, np.asarray(is_bad), dtype.name)
    return result


def _cast_huge_integers(values: Array, dtype: DType) -> tuple[Array, Array]:
    limits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(np.promote_types(dtype, np.float16))
    is_in_range = np.asarray((values >= int(limits.min)) & (values <= int(limits.max)), bool)
    result = np.where(is_in_range, values, 0).astype(dtype)
    return result, result.astype(object) != values


def _cast_floats(values: Array, dtype: DType, rounds: bool) -> tuple[Array, Array]:
    result = values.astype(dtype)
    if rounds:
        return result, np.isfinite(values) > np.isfinite(result)
    return result, (result != values) & (values == values)


def _cast_with_integers(values: Array, dtype: DType) -> tuple[Array, Array]:
    result = values.astype(dtype)
    is_bad = (result.real.astype(values.dtype) != values) | ((result.real < 0) != (values < 0))
    for integers, floats in ((result, values), (values, result.real)):  # a cast that saturates can look exact
        if integers.dtype.kind in "iu" and floats.dtype.kind == "f":
            is_too_large = floats.astype(np.float64) >= float(np.iinfo(integers.dtype).max + 1)
            is_bad |= ~np.isfinite(floats) | is_too_large
    return result, is_bad


def _float_bits(values: Array) -> Array:
    part = values.real
    if part.itemsize not in _NA_BITS:
        raise ConversionError(f"{values.dtype} has no mark for a missing value. Convert it to float64")
    return part.view(part.dtype.str.replace("f", "u"))


def is_na(values: Array) -> Array:
    """Arithmetic may flip the sign or quiet the NaN, so those bits don't count."""
    bits = _float_bits(values)
    sign_bit, quiet_bit = 1 << (8 * bits.itemsize - 1), _QUIET_BITS[bits.itemsize]
    ignored = bits.dtype.type(sign_bit | quiet_bit)
    flags: Array = np.asarray((bits | ignored) == (bits.dtype.type(_NA_BITS[bits.itemsize]) | ignored))
    return flags


def _has_nan(block: Array) -> bool:
    with np.errstate(invalid="ignore"):
        return bool(np.isnan(block.min()))


def _signalling_blocks(values: Array) -> list[Array]:
    """The bits of the blocks that hold R's NA as R and release 1.0.0 wrote it."""
    if values.dtype != np.float64 or not values.size:
        return []
    if values.size <= _FEW:
        suspects = [values] if _SIGNALLING_BYTES in values.tobytes() else []
    elif values.size <= 8 * _BLOCK:
        suspects = [values] if _has_nan(values) else []
    else:
        blocks = list(_blocks(values, 8 * _BLOCK))
        suspects = list(compress(blocks, all_results(_has_nan, blocks, blocks[0].nbytes)))
    return [block.view(np.uint64) for block in suspects if (block.view(np.uint64) == _SIGNALLING_NA).any()]


def has_signalling_na(values: Array) -> bool:
    return bool(_signalling_blocks(values))


def with_na(values: Array, missing: Mask) -> Array:
    if missing is None:
        return values
    values = np.array(values)
    values[missing] = 0
    _float_bits(values)[missing] = _NA_BITS[values.real.itemsize]
    return values


def zeroed(data: Numbers) -> Array:
    return data.values if data.missing is None else np.where(data.missing, np.zeros((), data.values.dtype), data.values)


def with_gaps_as_nan(data: Numbers, dtype: DType, rounds: bool = False) -> Array:
    if data.missing is not None and dtype.kind not in "fc":
        position = int(np.argmax(data.missing))
        raise ConversionError(f"{dtype} can't hold the missing value at position {position}", "Choose a float type")
    return with_na(cast(zeroed(data), dtype, rounds), data.missing)


def floats_of(items: Array) -> Array:
    """Python's ints and floats as float64, unless that would change an int."""
    is_int = np.array([type(item) is int for item in items.flat], np.bool_).reshape(items.shape)
    cast(np.where(is_int, items, 0), np.dtype(np.float64))
    return items.astype(np.float64)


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
        _refuse(np.full(data.missing.shape, None), data.missing, name)
    values = zeroed(data) if dtype.kind == "O" else cast(zeroed(data), dtype, rounds=not is_strict)
    values = with_na(values, data.missing) if mark is None else _with_mark(values, data.missing, mark, name)
    if isinstance(stored, types.EnumType) and not np.isin(values, stored.codes).all():
        _refuse(values, ~np.isin(values, stored.codes), "the enum")
    raw, plain = values, stored.base if isinstance(stored, types.EnumType) else stored
    if number_dtype(plain) is None:
        raw = _encode_odd(values, plain, is_strict or data.values.dtype.kind != "f")
    if not is_strict:
        spec = spec._replace(type=_widest_name(dtype) if spec.holder == "object" else dtype.name)
    is_exact = data.missing is not None or mark is not None or not spec.type.startswith(("float", "int", "uint"))
    return Column(spec, Elements(stored, values.shape, raw, is_exact))


def _with_mark(values: Array, missing: Mask, mark: int, name: str) -> Array:
    if (values == mark).any():
        _refuse(values, values == mark, f"{name}, where it marks a missing value")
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
    for bits in _signalling_blocks(values) if spec.na != OWN_NAN else ():
        bits[bits == _SIGNALLING_NA] = _NA_BITS[8]
    if values.dtype.kind in "fc":
        if not spec.type.startswith(("float", "complex", "bfloat")):
            return Numbers(values, mask_of(np.isnan(values)))
        if spec.holder not in (None, "sparse") and values.real.itemsize <= 8 and spec.na not in (OWN_NAN, PLAIN_NAN):
            return Numbers(values, mask_of(is_na(values)))
    return Numbers(values)
